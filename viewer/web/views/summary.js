// How the run went: its status, its expectations, its metrics, and what was done in it.

import { duration, fill, h, shown } from '../dom.js';
import { actionPanel, described } from '../map/actions.js';

/** @import {Session} from '../session.js' */
/** @import {Json, View} from '../types.js' */

const MOST_ACTIONS = 200;

/** @param {Session} session */
function outcome({ run: { record, start, end, notices }, live }) {
  const wall = record.timing?.running + record.timing?.loading;
  const times = !live && wall > 0 && `: ${shown((end ?? start) - start)} s simulated in ${duration(wall)}`;
  const expectation = (/** @type {Json} */ { expression, holds, values }) => {
    const read = Object.entries(values).map(([name, value]) => `${name} is ${shown(value)}`);
    return h(
      'p',
      {},
      h('b', holds ? 'good' : 'bad', holds ? 'holds ' : 'fails '),
      h('code', {}, expression),
      h('span', 'muted', ` ${read.join(', ')}`),
    );
  };
  const { error, sweep, actions = [] } = record;
  if (sweep) {
    const design = `${sweep.variants} variants of ${sweep.pipeline}, each run ${sweep.replications} times`;
    return h(
      'section',
      'card',
      h('h3', {}, `${sweep.passed ?? 0} of ${sweep.runs} runs have passed`),
      h('p', 'muted', design),
    );
  }
  return h(
    'section',
    'card',
    h(
      'h3',
      {},
      `The run ${live ? 'has not ended yet' : record.status === 'interrupted' ? 'was stopped' : `has ${record.status}`}${times || ''}`,
    ),
    record.seed !== undefined && h('p', 'muted', `Seed ${record.seed}`),
    error && h('p', 'bad', `${error.component} failed at ${error.time} s: ${error.message}`),
    ...notices.map((notice) => h('p', 'bad', notice)),
    ...(record.expectations ?? []).map(expectation),
    !live && actions.length > 0 && h('p', {}, `${actions.length} actions are recorded in replay.yaml:`),
    !live &&
      h(
        'div',
        'log',
        ...actions
          .slice(0, MOST_ACTIONS)
          .map((/** @type {Json} */ it) => h('div', {}, h('b', {}, it.at), ' ', described(it))),
      ),
  );
}

/** @param {Session} session */
function metrics({ run, graph }) {
  const card = (/** @type {[string, Json]} */ [name, values]) => {
    const { units, type } = graph.components[name] ?? {};
    const lines = Object.entries(values).map(([metric, value]) =>
      h(
        'tr',
        {},
        h('td', {}, metric),
        h('td', 'number', `${shown(value)} ${(value !== null && units?.[metric]) || ''}`),
      ),
    );
    return (
      lines.length > 0 &&
      h('section', 'card', h('div', 'row', h('h3', 'grow', name), h('span', 'muted', type)), h('table', {}, ...lines))
    );
  };
  return Object.entries(run.record.components ?? {}).map(card);
}

/** @param {Session} session @param {boolean} hasActions Whether a live run is acted on here, for want of a map. @returns {View} */
export function summaryView(session, hasActions) {
  const [cards, actions] = [h('div', 'metrics'), session.live && hasActions ? actionPanel(session) : null];
  /** @type {Json} */
  let drawn = null;
  const update = () => {
    session.wantFigures();
    actions?.update();
    if (session.run.record.components !== drawn) fill(cards, ...metrics(session));
    drawn = session.run.record.components;
  };
  const page = h('div', 'page stack', outcome(session), cards);
  return {
    element: actions ? h('div', 'map', page, h('aside', {}, h('div', 'panel', actions.element))) : page,
    update,
  };
}
