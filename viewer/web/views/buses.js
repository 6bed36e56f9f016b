// A bus: its trace with decoded signals, when each node sent, and the nodes' states.

import { Feed } from '../api.js';
import { fill, h, has, input, labelled, select, shown } from '../dom.js';
import { Grid } from '../grid.js';
import { ChartCard } from './chart.js';

/** @import {Session} from '../session.js' */
/** @import {Json, Source, View} from '../types.js' */

const TRACED = 100;

/** @type {[string, (frame: Json) => string][]} Each column of the trace, by the field that it needs. */
const COLUMNS = [
  ['time', (frame) => frame.time.toFixed(6)],
  [
    'id',
    (frame) =>
      `0x${frame.id
        .toString(16)
        .toUpperCase()
        .padStart(frame.extended ? 8 : 3, '0')}`,
  ],
  ['slot', (frame) => String(frame.slot)],
  ['cycle', (frame) => String(frame.cycle)],
  ['channel', (frame) => frame.channel],
  ['sender', (frame) => frame.sender],
  ['message', (frame) => frame.message ?? ''],
  ['data', (frame) => frame.data.replace(/(..)(?=.)/g, '$1 ').toUpperCase()],
  ['signals', (frame) => (frame.signals ?? []).map(signalText).join(',  ')],
];

/** @param {Json[]} signal */
function signalText([name, value, unit, label]) {
  return `${name} = ${label || `${shown(value)} ${unit}`.trim()}`;
}

/** @param {Session} session @returns {View} */
export function busView(session) {
  const sources = session.sources('frames', 'states');
  const busOf = (/** @type {Source} */ source) => source.ports[0]?.[0] ?? source.name;
  const [grid, charts, filter] = [
    new Grid(),
    h('div', 'charts buses'),
    input('Filter frames', { type: 'search', placeholder: 'Id, node, message or signal' }),
  ];
  const windows = select(
    'Window',
    [
      ['0.01', '10 ms'],
      ['0.1', '100 ms'],
      ['1', '1 s'],
      ['10', '10 s'],
    ],
    undefined,
    '1',
  );
  const instance = input('Instance');
  const whose = labelled('Instance', instance);
  /** @type {{frames?: Source, cards: ChartCard[], columns: typeof COLUMNS}} */
  const state = { cards: [], columns: [] };
  const trace = h(
    'section',
    'card trace',
    h('div', 'row', h('h3', 'grow', 'Trace, the latest first'), filter),
    grid.element,
  );
  const choose = (/** @type {string} */ bus) => {
    const [frames, states] = ['frames', 'states'].map((role) =>
      sources.find((source) => source.role === role && busOf(source) === bus),
    );
    const card = (/** @type {Source | undefined} */ source, /** @type {string} */ title) =>
      source
        ? [new ChartCard(session, { title, source: source.name, style: 'timeline', y: [] }, { height: 140, rest: 100 })]
        : [];
    state.frames = frames;
    [whose.hidden, instance.value] = [![frames, states].some((source) => source && has(source, 'instance')), ''];
    state.cards = [...card(frames, 'Frames of each node'), ...card(states, 'States and network management')];
    state.columns = COLUMNS.filter(([name]) => ['message', 'signals'].includes(name) || (frames && has(frames, name)));
    grid.setColumns(state.columns.map(([text]) => ({ text, isNumber: text === 'time' })));
    fill(
      charts,
      h('div', 'stack', ...state.cards.map(({ element }) => element)),
      frames ? trace : h('p', 'muted', `To see a trace, connect ${bus}.frames to a logger.`),
    );
  };
  const buses = select('Bus', [...new Set([...session.sources('frames'), ...sources].map(busOf))], choose);
  choose(buses.value);
  const feed = new Feed('trace', 150, (/** @type {Json[]} */ frames, request) => {
    if (!instance.value && document.activeElement !== instance) instance.value = frames[0]?.instance ?? '';
    if (request.source === state.frames?.name)
      grid.setRows(frames.map((frame) => state.columns.map(([, text]) => text(frame))));
  });
  const update = () => {
    const [{ frames, cards }, { time }] = [state, session];
    if (frames) {
      const from = Math.max(time - Number(windows.value), session.run.start);
      cards[0].chart.range = [from, from + Number(windows.value)];
      feed.want(
        { source: frames.name, time, limit: TRACED, filter: filter.value, instance: instance.value || null },
        session.version(frames.name),
      );
    }
    const states = cards.at(frames ? 1 : 0);
    if (states) states.chart.range = [session.run.start, session.edge];
    for (const card of cards) {
      card.chart.only = instance.value ? ['instance', instance.value] : null;
      card.update();
    }
  };
  return {
    element: h(
      'div',
      'page',
      h('div', 'toolbar', labelled('Bus', buses), whose, labelled('Frames of the last', windows)),
      charts,
    ),
    update,
  };
}
