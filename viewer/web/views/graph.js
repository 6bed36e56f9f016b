// The pipeline as boxes and arrows, with each component's step and the time that it has taken.

import { button, duration, fill, h, svg } from '../dom.js';
import { arrange } from './arrange.js';

/** @import {Session} from '../session.js' */
/** @import {Connection, Graph, Json, Point, View} from '../types.js' */

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [176, 66, 104, 58];

/** The last arrangement, and what it is of. @type {{key: string, cells: Point[]}} */
const last = { key: '', cells: [] };

/** @param {string} text @param {number} most */
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/**
 * From the edge of one box to that of another.
 * @param {number[]} from
 * @param {number[]} to
 * @param {{className?: string, label?: string, title: string, isMutual?: boolean}} look
 */
function arrow([x, y], [toX, toY], { className = '', label = '', title, isMutual }) {
  const [across, down] = [toX - x, toY - y];
  const inside = Math.min((WIDTH / 2 + 3) / Math.abs(across), (HEIGHT / 2 + 3) / Math.abs(down));
  const at = (/** @type {number} */ share) => [x + WIDTH / 2 + across * share, y + HEIGHT / 2 + down * share];
  const line = svg('path', {
    d: `M${at(inside)}L${at(1 - inside)}`,
    'marker-end': 'url(#tip)',
    'marker-start': isMutual ? 'url(#tip)' : 'none',
  });
  const text = svg('text', { x: at(0.5)[0], y: at(0.5)[1] + (down ? 4 : -7) }, clipped(label, down ? 24 : 17));
  return svg('g', { class: `arrow ${className}` }, svg('title', {}, title), line, text);
}

/**
 * @param {Graph} graph
 * @param {{spent?: Record<string, number>, work?: Json, chosen?: string, faulty?: string[], choose?: (name: string) => void}} extras
 */
export function drawGraph({ components, connections }, { spent, work, chosen, faulty, choose }) {
  const names = Object.keys(components);
  const known = connections.filter(({ from, to }) => names.includes(from) && names.includes(to) && from !== to);
  const pairs = [...Map.groupBy(known, ({ from, to }) => [from, to].sort().join('\n')).values()];
  const uses = names.flatMap((name) =>
    (components[name].uses ?? [])
      .filter((used) => names.includes(used) && !components[name].files?.length)
      .map((used) => [used, name]),
  );
  const isMutual = (/** @type {Connection[]} */ all) => all.some(({ from }) => from !== all[0].from);
  const edges = [
    ...pairs.map((all) => ({
      from: names.indexOf(all[0].from),
      to: names.indexOf(all[0].to),
      weight: 1,
      isOneWay: !isMutual(all),
    })),
    ...uses.map(([used, name]) => ({
      from: names.indexOf(used),
      to: names.indexOf(name),
      weight: 0.3,
      isOneWay: true,
    })),
  ];
  const key = JSON.stringify([names.length, edges]);
  if (key !== last.key) Object.assign(last, { key, cells: arrange(names.length, edges) });
  const at = (/** @type {string} */ name) => {
    const [column, row] = last.cells[names.indexOf(name)];
    return [20 + column * (WIDTH + GAP_X), 20 + row * (HEIGHT + GAP_Y)];
  };
  const timeOf = (/** @type {string} */ name) => spent?.[name] ?? 0;
  const total = names.reduce((sum, name) => sum + timeOf(name), 0);
  const box = (/** @type {string} */ name) => {
    const [{ type, step }, time, counts] = [components[name], timeOf(name), work?.[name]];
    const className = `box${type === 'pipeline' ? ' opens' : ''}${name === chosen ? ' chosen' : ''}${faulty?.includes(name) ? ' faulty' : ''}`;
    const element = svg(
      'g',
      { class: className, transform: `translate(${at(name)})` },
      svg(
        'title',
        {},
        counts
          ? `${name}: ${Object.entries(counts)
              .map(([what, count]) => `${count} ${what}`)
              .join(', ')}`
          : name,
      ),
      svg('rect', { width: WIDTH, height: HEIGHT, rx: 8 }),
      svg('text', { class: 'name', x: 12, y: 21 }, clipped(name, 20)),
      svg(
        'text',
        { x: 12, y: 38 },
        `${type ?? ''} · ${type === 'pipeline' ? 'nested' : step ? `every ${duration(step)}` : 'on events'}`,
      ),
      spent && svg('rect', { class: 'track', x: 12, y: 49, width: 62, height: 6, rx: 3 }),
      spent && svg('rect', { class: 'share', x: 12, y: 49, width: total && (62 * time) / total, height: 6, rx: 3 }),
      spent && svg('text', { x: 82, y: 56 }, `${duration(time)}, ${total ? Math.round((100 * time) / total) : 0}%`),
    );
    element.addEventListener('click', () => choose?.(name));
    return element;
  };
  const wires = pairs.map((all) => {
    const title = all.map(({ from, output, to, input }) => `${from}.${output} → ${to}.${input}`).join('\n');
    const outputs = [...new Set(all.map(({ output }) => output))];
    const label = outputs.length > 2 ? `${all.length} ports` : outputs.join(', ');
    return arrow(at(all[0].from), at(all[0].to), { label, title, isMutual: isMutual(all) });
  });
  const [width, height] = [WIDTH, HEIGHT].map(
    (size, axis) => Math.max(0, ...names.map((name) => at(name)[axis])) + size + 20,
  );
  const tip = svg(
    'marker',
    { id: 'tip', viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: 'auto-start-reverse' },
    svg('path', { d: 'M0 0L8 4L0 8z' }),
  );
  const resources = uses.map(([used, name]) =>
    arrow(at(used), at(name), { className: 'uses', title: `${name} uses ${used}` }),
  );
  const picture = svg(
    'svg',
    { class: 'graph', viewBox: `0 0 ${width} ${height}` },
    tip,
    ...resources,
    ...wires,
    ...names.map(box),
  );
  Object.assign(picture.style, { maxWidth: `${1.15 * width}px`, minWidth: `${0.55 * width}px` });
  return picture;
}

/**
 * What lies directly within a nested pipeline, or within the whole. A pipeline in it is one box, with the time of all its parts.
 * @param {Graph} graph
 * @param {Json} record
 * @param {string} prefix That of the paths within it.
 */
function within({ components, connections }, { timing, work }, prefix) {
  const boxOf = (/** @type {string} */ path) =>
    path.startsWith(prefix) ? path.slice(prefix.length).split('.')[0] : '';
  const boxes = [...Map.groupBy(Object.keys(components), boxOf)].filter(([name]) => name);
  /** @type {(value: (name: string, paths: string[]) => Json) => Json} */
  const each = (value) => Object.fromEntries(boxes.map(([name, paths]) => [name, value(name, paths)]));
  const own = each((name) => {
    const component = components[prefix + name] ?? { type: 'pipeline' };
    return { ...component, uses: component.uses?.map(boxOf).filter((used) => used !== name) };
  });
  return {
    graph: {
      components: own,
      connections: connections.map((one) => ({ ...one, from: boxOf(one.from), to: boxOf(one.to) })),
    },
    spent: each((_, paths) => paths.reduce((sum, path) => sum + (timing?.components?.[path] ?? 0), 0)),
    work: each((name) => work?.[prefix + name]),
  };
}

/** @param {Session} session @returns {View} */
export function pipelineView(session) {
  const element = h('div', 'page centred');
  /** @type {{drawn: Json, prefix: string}} */
  const state = { drawn: null, prefix: '' };
  const enter = (/** @type {string} */ prefix) => Object.assign(state, { drawn: null, prefix });
  const update = () => {
    session.wantFigures();
    const [{ record }, { prefix }] = [session.run, state];
    if (record.timing === state.drawn) return;
    state.drawn = record.timing;
    const { graph, spent, work } = within(session.graph, record, prefix);
    const choose = (/** @type {string} */ name) =>
      graph.components[name].type === 'pipeline' && enter(`${prefix}${name}.`);
    const leave = button(`Leave ${prefix.slice(0, -1)}`, () => enter(prefix.replace(/[^.]+\.$/, '')), 'corner');
    fill(element, prefix && leave, drawGraph(graph, { spent, work, choose }));
  };
  return { element, update };
}
