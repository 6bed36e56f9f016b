// The sortable list of a table's entities, or of the latest events.

import { Feed } from '../api.js';
import { button, h, has, heading, input, select, shown, write } from '../dom.js';
import { Grid } from '../grid.js';

/** @import {Session} from '../session.js' */
/** @import {Json, Source, View} from '../types.js' */
/** @import {Focus} from './focus.js' */

const PAGE = 50;

/** @param {Session} session @param {Focus} [focus] @returns {View} */
export function entityList(session, focus) {
  const rank = (/** @type {Source} */ it) =>
    Number(it.minor) * 4 +
    Number(it.shape !== 'table') * 2 +
    Number(it.role !== 'bodies') -
    Number(it.role === 'bodies' && has(it, 'length'));
  const sources = session.run.sources.filter(({ shape }) => shape !== 'signal').sort((a, b) => rank(a) - rank(b));
  /** @type {{source?: Source, sort?: string, descending: boolean, offset: number, total: number, rows: Json[]}} */
  const state = { descending: false, offset: 0, total: 0, rows: [] };
  const fields = () => state.source?.fields.slice(state.source.shape === 'table' ? 1 : 0) ?? [];
  const grid = new Grid({
    row: (index) => state.source && focus?.choose(state.source, state.rows[index], true),
    column(index) {
      const sort = fields()[index].name;
      Object.assign(state, { sort, descending: sort === state.sort && !state.descending, offset: 0 });
      grid.setSorted(index, state.descending);
    },
  });
  const choose = (/** @type {string | undefined} */ name) => {
    Object.assign(state, { source: sources.find((source) => source.name === name), sort: undefined, offset: 0 });
    grid.setColumns(
      fields().map((field) => ({
        text: heading(field),
        title: field.doc,
        isNumber: ['int', 'float'].includes(field.kind),
      })),
    );
  };
  const [filter, count] = [
    input('Filter', { type: 'search', placeholder: 'Filter', oninput: () => (state.offset = 0) }),
    h('span', 'muted grow'),
  ];
  const feed = new Feed('rows', 250, ({ rows, total }, request) => {
    if (request.source !== state.source?.name) return;
    Object.assign(state, { rows, total, offset: state.offset < total ? state.offset : 0 });
    const chosen = state.source?.shape === 'table' ? state.rows.findIndex((row) => focus && row.id === focus.id) : -1;
    grid.setRows(
      state.rows.map((row) => fields().map(({ name }) => shown(row[name]))),
      chosen,
    );
    write(count, total ? `${state.offset + 1} to ${state.offset + rows.length} of ${total}` : 'None at this time');
  });
  const turn = (/** @type {number} */ pages) => () => {
    const offset = state.offset + pages * PAGE;
    if (offset >= 0 && offset < state.total) state.offset = offset;
  };
  choose(sources[0]?.name);
  const element = h(
    'div',
    'entities',
    h(
      'div',
      'row',
      select(
        'Table',
        sources.map(({ name }) => name),
        choose,
      ),
      filter,
    ),
    grid.element,
    h('div', 'row', count, button('‹', turn(-1), '', 'Previous page'), button('›', turn(1), '', 'Next page')),
  );
  const update = () => {
    const { source, sort, descending, offset } = state;
    if (!source) return;
    const request = {
      source: source.name,
      time: session.time,
      limit: PAGE,
      offset,
      sort,
      descending,
      filter: filter.value,
    };
    feed.want({ ...request, chosen: focus?.id }, session.version(source.name));
  };
  return { element, update };
}
