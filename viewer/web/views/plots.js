// The charts that suit a run, and a form for one of any column.

import { button, h, heading, labelled, offer, select } from '../dom.js';
import { ChartCard } from './chart.js';

/** @import {Session} from '../session.js' */
/** @import {Chart, Field, View} from '../types.js' */

const MOST_SUITED = 24;

/** @param {Session} session */
function chartForm(session) {
  const { sources } = session.run;
  const [y, x, by] = [select('Column', []), select('Against', []), select('Split by', [])];
  const options = (/** @type {Field[]} */ fields) =>
    fields.map((field) => /** @type {[string, string]} */ ([field.name, heading(field)]));
  const choose = (/** @type {string} */ name) => {
    const fields = sources.find((source) => source.name === name)?.fields.filter(({ kind }) => kind !== 'array') ?? [];
    const numbers = fields.filter(({ kind }) => kind !== 'text');
    offer(y, [
      ...options([...numbers.slice(1), ...fields.filter(({ kind }) => kind === 'text')]),
      ['', 'number of rows'],
    ]);
    offer(x, options(numbers));
    offer(by, [['', 'nothing'], ...options(fields.slice(1))]);
  };
  const source = select(
    'Table',
    sources
      .filter(({ minor }) => !minor)
      .concat(sources.filter(({ minor }) => minor))
      .map(({ name }) => name),
    choose,
  );
  const style = select('Style', ['line', 'points', 'histogram']);
  choose(source.value);
  const add = () => {
    const title = `${source.value}: ${y.value || 'rows'}${x.value === 'time' || style.value === 'histogram' ? '' : ` against ${x.value}`}`;
    session.charts.push({
      title,
      source: source.value,
      style: style.value,
      y: y.value ? [y.value] : [],
      x: x.value,
      by: by.value || null,
    });
  };
  const controls = [
    labelled('Table', source),
    labelled('Column', y),
    labelled('Against', x),
    labelled('Split by', by),
    labelled('As', style),
  ];
  return h('div', 'toolbar', ...controls, button('Add plot', add, 'primary'));
}

/** @param {Session} session @returns {View} */
export function plotsView(session) {
  /** @type {Map<Chart, ChartCard>} */
  const cards = new Map();
  const grid = h('div', 'charts');
  const add = (/** @type {Chart} */ chart) => {
    const remove = () => {
      cards.get(chart)?.element.remove();
      cards.delete(chart);
      session.charts = session.charts.filter((other) => other !== chart);
    };
    const card = new ChartCard(session, chart, { remove });
    cards.set(chart, card);
    grid.prepend(card.element);
  };
  session.run.charts.slice(0, MOST_SUITED).reverse().forEach(add);
  const update = () => {
    const isKnown = (/** @type {Chart} */ chart) => session.run.sources.some(({ name }) => name === chart.source);
    session.charts.filter((chart) => !cards.has(chart) && isKnown(chart)).forEach(add);
    cards.forEach((card) => card.update());
  };
  return { element: h('div', 'page', chartForm(session), grid), update };
}
