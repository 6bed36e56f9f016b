// The pipeline as boxes and arrows, with each component's step and the time that it has taken.

import { duration, fill, h, svg } from '../dom.js';

/** @import {Session} from '../session.js' */
/** @import {Graph, Json, View} from '../types.js' */

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [176, 66, 110, 30];

/** Each component's column: after all that feed it, but for the connections that close a loop. @param {string[]} names @param {string[][]} edges */
function columnsOf(names, edges) {
  const feeders = Map.groupBy(edges, ([, to]) => to);
  /** @type {Map<string, number>} */
  const columns = new Map();
  const visit = (/** @type {string} */ name) => {
    if (columns.has(name)) return;
    columns.set(name, -1);
    const sources = (feeders.get(name) ?? []).map(([from]) => from);
    sources.forEach(visit);
    columns.set(name, 1 + Math.max(-1, ...sources.map((from) => columns.get(from) ?? -1)));
  };
  // Beginning at the ends keeps the way to the results straight.
  names
    .toSorted((a, b) => Number(edges.some(([from]) => from === a)) - Number(edges.some(([from]) => from === b)))
    .forEach(visit);
  // What nothing feeds stands just before the first that it feeds.
  for (const name of names.filter((name) => !feeders.has(name))) {
    const fed = edges.filter(([from]) => from === name).map(([, to]) => columns.get(to) ?? 0);
    if (fed.length) columns.set(name, Math.min(...fed) - 1);
  }
  return columns;
}

/** Each box's corner. It lies level with those that feed it, as far as there is room. @param {string[]} names @param {string[][]} edges */
function arrange(names, edges) {
  const columns = columnsOf(names, edges);
  /** @type {Map<string, number[]>} */
  const corners = new Map();
  const groups = [...Map.groupBy(names, (name) => columns.get(name) ?? 0)].sort(([a], [b]) => a - b);
  const tallest = Math.max(...groups.map(([, group]) => group.length));
  for (const [column, group] of groups) {
    const level = (/** @type {string} */ name) => {
      const levels = edges.flatMap(([from, to]) => (to === name ? (corners.get(from)?.slice(1) ?? []) : []));
      return levels.reduce((sum, y) => sum + y, 0) / (levels.length || 1);
    };
    // Neighbouring columns are staggered, so that an arrow that passes one does not hide behind its box.
    const first =
      (tallest - group.length) / 2 + (column % 2 ? 0.35 : 0) * (group.length < tallest || tallest === 1 ? 1.6 : 0);
    const sorted = group.map((name) => ({ name, level: level(name) })).sort((a, b) => a.level - b.level);
    sorted.forEach(({ name }, row) =>
      corners.set(name, [20 + column * (WIDTH + GAP_X), 20 + (first + row) * (HEIGHT + GAP_Y)]),
    );
  }
  return corners;
}

/** @param {string} text @param {number} most */
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {number[]} from @param {number[]} to @param {string} className @param {string} label @param {string} title */
function arrow([x, y], [toX, toY], className, label, title) {
  const [isBack, lean] = [toX <= x, Math.sign(toY - y) * 7];
  const [a, b] = isBack
    ? [
        [x, y + HEIGHT * 0.8],
        [toX + WIDTH, toY + HEIGHT * 0.8],
      ]
    : [
        [x + WIDTH, y + HEIGHT * 0.4 + lean],
        [toX, toY + HEIGHT * 0.4 - lean],
      ];
  const pull = (isBack ? -1 : 1) * GAP_X * 0.55;
  const d = `M${a}C${a[0] + pull},${a[1]} ${b[0] - pull},${b[1]} ${b}`;
  const text = svg('text', { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2 + (isBack ? 13 : -5) }, clipped(label, 20));
  return svg(
    'g',
    { class: `arrow ${className}` },
    svg('title', {}, title),
    svg('path', { d, 'marker-end': 'url(#tip)' }),
    text,
  );
}

/**
 * @param {Graph} graph
 * @param {{spent?: Record<string, number>, work?: Json, chosen?: string, faulty?: string[], choose?: (name: string) => void}} extras
 */
export function drawGraph({ components, connections }, { spent, work, chosen, faulty, choose }) {
  const names = Object.keys(components).filter((name) => !name.includes('.'));
  const known = connections.filter(({ from, to }) => names.includes(from) && names.includes(to) && from !== to);
  const pairs = [...Map.groupBy(known, ({ from, to }) => `${from}\n${to}`).values()];
  const uses = names.flatMap((name) =>
    (components[name].uses ?? [])
      .filter((used) => names.includes(used) && !components[name].files?.length)
      .map((used) => [used, name]),
  );
  const corners = arrange(names, [...pairs.map(([{ from, to }]) => [from, to]), ...uses]);
  const at = (/** @type {string} */ name) => corners.get(name) ?? [0, 0];
  const timeOf = (/** @type {string} */ name) =>
    Object.entries(spent ?? {}).reduce((sum, [path, time]) => sum + (path.split('.')[0] === name ? time : 0), 0);
  const total = names.reduce((sum, name) => sum + timeOf(name), 0);
  const box = (/** @type {string} */ name) => {
    const [{ type, step }, time, counts] = [components[name], timeOf(name), work?.[name]];
    const className = `box${name === chosen ? ' chosen' : ''}${faulty?.includes(name) ? ' faulty' : ''}`;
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
      svg('text', { x: 12, y: 38 }, `${type ?? ''} · ${step ? `every ${duration(step)}` : 'on events'}`),
      spent && svg('rect', { class: 'track', x: 12, y: 49, width: 62, height: 6, rx: 3 }),
      spent && svg('rect', { class: 'share', x: 12, y: 49, width: total && (62 * time) / total, height: 6, rx: 3 }),
      spent && svg('text', { x: 82, y: 56 }, `${duration(time)}, ${total ? Math.round((100 * time) / total) : 0}%`),
    );
    element.addEventListener('click', () => choose?.(name));
    return element;
  };
  const wires = pairs.map((all) => {
    const title = all.map(({ from, output, to, input }) => `${from}.${output} → ${to}.${input}`).join('\n');
    return arrow(
      at(all[0].from),
      at(all[0].to),
      '',
      all.length > 2 ? `${all.length} ports` : all.map(({ output }) => output).join(', '),
      title,
    );
  });
  const [width, height] = [WIDTH, HEIGHT].map(
    (size, axis) => Math.max(0, ...names.map((name) => at(name)[axis])) + size + 20,
  );
  const tip = svg(
    'marker',
    { id: 'tip', viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: 'auto' },
    svg('path', { d: 'M0 0L8 4L0 8z' }),
  );
  const resources = uses.map(([used, name]) => arrow(at(used), at(name), 'uses', '', `${name} uses ${used}`));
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

/** @param {Session} session @returns {View} */
export function pipelineView(session) {
  const element = h('div', 'page centred');
  /** @type {Json} */
  let drawn = null;
  const update = () => {
    session.wantFigures();
    const { timing, work } = session.run.record;
    if (timing !== drawn) fill(element, drawGraph(session.graph, { spent: timing?.components ?? {}, work }));
    drawn = timing;
  };
  return { element, update };
}
