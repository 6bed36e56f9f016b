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

/** The form for a sweep's metric against one of its keys. @param {Session} session @param {string[]} keys */
function meansForm(session, keys) {
  const runs = session.run.sources.find(({ name }) => name === 'runs');
  const metrics =
    runs?.fields.filter(({ name, kind }) => name.includes('.') && kind !== 'text' && !keys.includes(name)) ?? [];
  const metric = select(
    'Metric',
    metrics.map(({ name }) => name.replace(/^metrics\.(?=.*\.)/, '')),
  );
  const key = select('Against', [...keys, 'variant']);
  const add = () =>
    session.charts.push({
      title: `${metric.value} against ${key.value}`,
      source: 'summary',
      style: 'means',
      y: [metric.value],
      x: key.value,
    });
  return h('div', 'toolbar', labelled('Metric', metric), labelled('Against', key), button('Add plot', add, 'primary'));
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
  const keys = session.run.record.sweep?.keys;
  return { element: h('div', 'page', keys ? meansForm(session, keys) : chartForm(session), grid), update };
}
