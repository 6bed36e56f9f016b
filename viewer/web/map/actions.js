// What can be done to a live run. The forms follow from its inputs' own descriptions.

import { ask, parse } from '../api.js';
import { button, complain, fill, h, has, heading, input, labelled, select, shown, toast } from '../dom.js';

/** @import {Stage} from '../scene/stage.js' */
/** @import {Session} from '../session.js' */
/** @import {Field, Json, View} from '../types.js' */
/** @import {AlertForm} from './alert.js' */
/** @import {Streets} from './streets.js' */

const MOST_TUNABLES_LISTED = 8;
const MOST_ACTIONS_LISTED = 8;

/** What was typed, as a change takes it. A quantity keeps its unit. @param {string} text @param {Field} field @returns {Json} */
function valueOf(text, { kind, unit }) {
  if (kind === 'text') return text;
  try {
    const value = parse(text.trim().replace(/^\./, '0.'));
    // The form names the unit, which a pipeline's bare number would not have.
    return ['number', 'bigint'].includes(typeof value) && unit && kind === 'float' ? `${value}${unit}` : value;
  } catch {
    return text;
  }
}

/** @param {Session} session @param {Stage | undefined} stage */
function closures(session, stage) {
  const traffic = session.inputs((port) => has(port, 'command', 'road'));
  const list = h('div');
  const command = (/** @type {string} */ command, /** @type {string} */ road) =>
    Promise.all(traffic.map(({ name }) => session.act({ input: name, event: { command, road } })));
  const pick = async () => {
    const [point] = (await stage?.collect('Click the side of the road to close.', 1)) ?? [];
    if (!point) return;
    const [road] = (await ask('locate', { point })).roads;
    await command('close', road.id);
    toast(`${road.name || road.id} is closed in that direction.`);
  };
  const street = input('Street to close', { placeholder: 'Or a whole street by name' });
  const close = async () => {
    // The traffic would end the run over a street that does not exist.
    await ask('locate', { text: street.value });
    await command('close', street.value);
    street.value = '';
  };
  street.onkeydown = (event) => void (event.key === 'Enter' && close().catch(complain));
  const line = (/** @type {string} */ road) =>
    h(
      'div',
      'row',
      h('span', 'grow', road),
      button('Open', () => command('open', road), 'small'),
    );
  return {
    element:
      traffic.length > 0 &&
      h('section', {}, h('h3', {}, 'Close a road'), h('div', 'row', button('Pick on the map', pick), street), list),
    show: (/** @type {string[]} */ closed) => fill(list, ...closed.map(line)),
  };
}

/** @param {Session} session */
function tunables(session) {
  const all = session.inputs((port) => port.tunable);
  const line = (/** @type {typeof all[0]} */ { name, port }) => {
    const [field] = port.fields;
    const last = session.run.record.actions?.findLast((/** @type {Json} */ action) => action.input === name);
    const box = input(name, { value: shown(last?.value ?? field.default ?? ''), title: port.doc });
    const done = () => toast(`${name} is now ${box.value}.`);
    box.onchange = () => session.act({ input: name, value: valueOf(box.value, field) }).then(done, complain);
    return labelled(heading({ ...field, name }), box);
  };
  const list = h('div', 'wide', ...all.slice(0, MOST_TUNABLES_LISTED).map(line));
  const filter = input('Find a setting', { type: 'search', placeholder: `Find among ${all.length}` });
  filter.oninput = () =>
    fill(
      list,
      ...all
        .filter(({ name }) => name.includes(filter.value))
        .slice(0, MOST_TUNABLES_LISTED)
        .map(line),
    );
  return all.length > 0 && h('section', {}, h('h3', {}, 'Tune'), all.length > MOST_TUNABLES_LISTED && filter, list);
}

/** A form for any input of events or any signal. @param {Session} session */
function anyInput(session) {
  const all = session.inputs(
    (port, { files }) => !port.minor && !files?.length && ['events', 'signal'].includes(port.shape),
  );
  const form = h('div');
  const choose = (/** @type {string} */ chosen) => {
    const { name, port } = all.find((it) => it.name === chosen) ?? all[0];
    const boxes = port.fields.map((field) =>
      input(field.name, { title: field.doc, placeholder: 'default' in field ? '' : 'required' }),
    );
    const send = async () => {
      const given = port.fields.flatMap((field, index) =>
        boxes[index].value ? [[field.name, valueOf(boxes[index].value, field)]] : [],
      );
      await session.act({
        input: name,
        ...(port.shape === 'signal' ? { value: given[0]?.[1] } : { event: Object.fromEntries(given) }),
      });
      toast(`Sent to ${name}.`);
    };
    const lines = port.fields.map((field, index) => labelled(heading(field), boxes[index]));
    fill(form, h('p', 'muted', port.doc), ...lines, h('div', 'row end', button('Apply', send)));
  };
  if (all.length) choose('');
  const inputs = select(
    'Input',
    all.map(({ name }) => name),
    choose,
  );
  return all.length > 0 && h('details', {}, h('summary', {}, 'Send to any input'), inputs, form);
}

/** @param {Json} record */
function bridges({ components = {}, pipeline }) {
  const linked = Object.entries(components).filter(([, metrics]) => 'connected' in metrics && 'peers' in metrics);
  return linked.map(([name, metrics]) => {
    const { listen, connect } = pipeline.components[name] ?? {};
    const keys = ['connected', 'messages_received', 'messages_sent', 'lost', 'disconnects', 'last_problem'];
    const facts = [
      ['listens on', [listen].flat().join()],
      ['connects to', [connect].flat().join()],
      ...keys.map((key) => [key, shown(metrics[key])]),
    ];
    const lines = facts
      .filter(([, value]) => value)
      .map(([key, value]) => h('tr', {}, h('td', 'muted', key.replace('_', ' ')), h('td', 'number', value)));
    return h('section', {}, h('h3', {}, `Bridge ${name}`), h('table', {}, ...lines));
  });
}

/** @param {Json} action */
export function described({ input, event, value }) {
  const fields = event && Object.entries(event).map(([name, given]) => `${name}: ${shown(given)}`);
  return `${input} ${fields ? `{${fields.join(', ')}}` : `= ${shown(value)}`}`;
}

/** @param {Session} session @param {{stage: Stage, alert: AlertForm, streets: Streets}} [map] @returns {View} */
export function actionPanel(session, map) {
  const [roads, links, log] = [closures(session, map?.stage), h('div'), h('div', 'log')];
  const note = 'Each action is recorded. replay.yaml in the result folder will repeat the run.';
  const recorded = h('section', {}, h('h3', {}, 'Recorded'), h('p', 'muted', note), log);
  const element = h(
    'div',
    'actions',
    map?.alert.element,
    map && roads.element,
    tunables(session),
    links,
    anyInput(session),
    recorded,
  );
  let [figures, count] = [undefined, -1];
  const update = () => {
    session.wantFigures();
    const { record } = session.run;
    if (record.components !== figures) fill(links, ...bridges(record));
    figures = record.components;
    /** @type {Json[]} */
    const actions = record.actions ?? [];
    if (actions.length === count) return;
    count = actions.length;
    roads.show(map?.streets.closed() ?? []);
    fill(
      log,
      ...actions
        .slice(-MOST_ACTIONS_LISTED)
        .reverse()
        .map((action) => h('div', {}, h('b', {}, action.at), ' ', described(action))),
    );
    if (map) map.stage.isStale = true;
  };
  return { element, update };
}
