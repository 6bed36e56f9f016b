// Adds, copies, removes and connects components.

import { button, h, input, labelled, offer, select } from '../dom.js';
import { prose } from './form.js';

/** @import {Json} from '../types.js' */
/** @import {Draft, Edit} from './draft.js' */

const OTHER = 'another…';

/** The form that adds one. @param {Draft} draft @param {(name: string) => void} choose */
export function additionForm(draft, choose) {
  const [name, help] = [input('Name of the new component'), h('div')];
  const propose = (/** @type {string} */ chosen) => {
    name.value = draft.freeName(['components'], chosen.split('-').at(-1) ?? chosen);
    help.replaceChildren(prose(draft.schema.definitions[chosen].description));
  };
  const type = select('Type of the new component', Object.keys(draft.examples), propose);
  propose(type.value);
  const add = async () => {
    const chosen = name.value.trim();
    if (!chosen || draft.names().includes(chosen)) throw new Error('Give it a name that no other component has.');
    // An example's values are only a start, but those that name a component can name one of this pipeline.
    const first = (/** @type {string[]} */ ...types) =>
      draft.names().find((other) => types.includes(draft.typeOf(other)));
    const settings = type.value === 'logger' ? {} : { ...draft.examples[type.value] };
    if ('map' in (draft.schema.definitions[type.value].properties ?? {}) && type.value !== 'logger')
      settings.map = first('road-map') ?? settings.map;
    if (settings.traffic) settings.traffic = first('traffic', 'mobility') ?? settings.traffic;
    await draft.apply([{ path: ['components', chosen], value: { type: type.value, ...settings } }]);
    choose(chosen);
  };
  return h(
    'div',
    'form',
    h('h2', {}, 'Add a component'),
    labelled('Type', type),
    labelled('Name', name),
    help,
    h('div', 'row end', button('Add', add, 'primary')),
  );
}

/** @param {Draft} draft @param {string} name */
export async function copyComponent(draft, name) {
  const copy = draft.freeName(['components'], name.replace(/\d+$/, ''));
  const value = draft.at(['components', name], draft.merged ?? draft.tree);
  await draft.apply([{ path: ['components', copy], value }]);
  return copy;
}

/** With its connections and its timed changes. @param {Draft} draft @param {string} name */
export function removeComponent(draft, name) {
  const wires = draft
    .connections()
    .flatMap(({ from, to }, index) => ([from, to].includes(name) ? [{ path: ['connections', index] }] : []));
  const isAimed = (/** @type {Json} */ change) => String(change?.input).split('.')[0] === name;
  const [own, all] = [draft.tree, draft.merged].map((tree) => [draft.at(['changes'], tree) ?? []].flat());
  // A list replaces the inherited one.
  const changes =
    !own.length && all.some(isAimed)
      ? [{ path: ['changes'], value: all.filter((change) => !isAimed(change)) }]
      : own.flatMap((change, index) => (isAimed(change) ? [{ path: ['changes', index] }] : []));
  /** @type {Edit[]} */
  const edits = [
    ...wires.reverse(),
    ...changes.reverse(),
    { path: ['components', name], value: draft.inherits(name) ? null : undefined },
  ];
  return draft.apply(edits);
}

/** The connections of one component, or all of them, and a form for another. @param {Draft} draft @param {string} [only] */
export function connectionForm(draft, only) {
  const end = (/** @type {string} */ name, /** @type {string} */ port) => (port ? `${name}.${port}` : name);
  const lines = draft.connections().flatMap(({ from, output, to, input }, index) => {
    const text = `${end(from, output)} → ${end(to, input)}`;
    const faults = draft.faults
      .filter(({ path }) => path?.[0] === 'connections' && path[1] === index)
      .map(({ message }) => prose(message));
    const remove = button('×', () => draft.apply([{ path: ['connections', index] }]), 'plain', `Remove ${text}`);
    remove.disabled = draft.at(['connections', index]) === undefined;
    if (remove.disabled) remove.title = 'It is inherited, and goes only with one of its components';
    return only && only !== from && only !== to
      ? []
      : [h('div', 'row', h('code', 'grow', text), remove), h('div', 'faults', ...faults)];
  });
  const ports = (/** @type {'inputs' | 'outputs'} */ side) =>
    Object.entries(draft.components).flatMap(([name, component]) =>
      (component[side] ?? []).map((port) => ({ name, port, text: end(name, port.name) })),
    );
  const outputs = ports('outputs')
    .filter(({ port }) => !port.minor)
    .concat(ports('outputs').filter(({ port }) => port.minor));
  const inputs = h('datalist', { id: 'inputs' });
  // A logger or a bridge takes its inputs from what is connected, so a target can also be typed.
  const target = input('To', { placeholder: 'component.input' });
  target.setAttribute('list', inputs.id);
  // A nested pipeline's ports are not known here, and are typed.
  const typed = input('Output', { placeholder: 'component.output', hidden: true });
  const suggest = (/** @type {string} */ chosen) => {
    [typed.hidden, source.hidden] = [chosen !== OTHER, chosen === OTHER];
    const output = outputs.find(({ text }) => text === chosen);
    const fitting = ports('inputs').filter(
      ({ name, port }) => port.shape === output?.port.shape && name !== output.name && draft.typeOf(name) !== 'logger',
    );
    const open = draft.names().filter((name) => draft.typeOf(name) === 'logger');
    offer(inputs, [...fitting.map(({ text }) => text), ...open]);
  };
  const source = select(
    'From',
    [...outputs.map(({ text }) => text), OTHER],
    suggest,
    outputs.find(({ name }) => name === only)?.text ?? outputs[0]?.text ?? OTHER,
  );
  if (only && !outputs.some(({ name }) => name === only)) target.value = only;
  suggest(source.value);
  const connect = () => {
    if (!target.value.trim()) throw new Error('Choose where it goes to.');
    return draft.apply([
      {
        path: draft.endOf(['connections']),
        value: `${typed.hidden ? source.value : typed.value.trim()} -> ${target.value.trim()}`,
      },
    ]);
  };
  return h(
    'section',
    'connections',
    h('h3', {}, 'Connections'),
    ...lines,
    h('div', 'row', source, typed, '→', target, inputs, button('Connect', connect)),
  );
}
