// One chart. The program draws it; the page adds the legend, the values under the pointer, and zooming.

import { Feed } from '../api.js';
import { button, fill, h, shown, swatch, write } from '../dom.js';

/** @import {Session} from '../session.js' */
/** @import {Chart, Json} from '../types.js' */

export class ChartCard {
  #plot = h('div', 'plot');
  #legend = h('div', 'legend');
  #note = h('div', 'muted note');
  #cursor = h('div', 'cursor');
  #band = h('div', { className: 'band', hidden: true });
  #readout = h('span', 'muted');
  #width = 0;
  /** @type {Json} */
  #drawn = null;
  /** @type {[number, number] | null} */
  #zoom = null;

  /** @param {Session} session @param {Chart} chart @param {{height?: number, remove?: () => void, rest?: number}} options */
  constructor(session, chart, { height = 250, remove, rest = 500 } = {}) {
    this.session = session;
    this.chart = chart;
    this.height = height;
    this.feed = new Feed(
      'chart',
      session.live || chart.style === 'timeline' ? rest : 0,
      (drawn) => this.#show(drawn),
      (error) => write(this.#note, error.message),
    );
    const title = h(
      'div',
      'row',
      h('h3', 'grow', chart.title),
      this.#readout,
      remove && button('×', remove, 'plain', `Remove ${chart.title}`),
    );
    this.element = h('figure', 'card', title, this.#plot, this.#legend, this.#note);
    this.#plot.style.minHeight = `${height}px`;
    new ResizeObserver(([{ contentRect }]) => (this.#width = Math.round(contentRect.width) || this.#width)).observe(
      this.#plot,
    );
    this.#listen(this.#plot);
  }

  get #isOverTime() {
    return (
      ['line', 'points', 'timeline'].includes(this.chart.style) &&
      (this.chart.x ?? 'time') === 'time' &&
      (this.chart.style === 'timeline' || !this.#drawn?.rows.length)
    );
  }

  update() {
    const { chart, session } = this;
    if (!this.#width) return;
    this.feed.want(
      { ...chart, range: this.#zoom ?? chart.range, size: [this.#width, this.height] },
      session.version(chart.source),
    );
    const left = this.#drawn && this.#isOverTime ? this.#pixel(session.time) : NaN;
    const isWithin = left >= this.#drawn?.area[0] && left <= this.#drawn?.area[2];
    this.#cursor.style.transform = `translateX(${isWithin ? Math.round(left) : -9999}px)`;
  }

  /** @param {Json} drawn */
  #show(drawn) {
    this.#drawn = drawn;
    const picture = new DOMParser().parseFromString(drawn.svg, 'image/svg+xml').documentElement;
    picture.setAttribute('width', drawn.area[4]);
    picture.setAttribute('height', drawn.area[5]);
    fill(this.#plot, picture, this.#cursor, this.#band);
    const named = drawn.series.filter((/** @type {Json} */ { name }) => name);
    fill(this.#legend, ...named.map((/** @type {Json} */ { name, colour }) => h('span', {}, swatch(colour), name)));
    write(this.#note, [drawn.note, this.#zoom && 'Double-click to see all.'].filter(Boolean).join(' '));
  }

  /** @param {number} value */
  #pixel(value) {
    const { area, range } = this.#drawn;
    return area[0] + ((value - range[0]) / (range[1] - range[0])) * (area[2] - area[0]);
  }

  /** @param {number} pixel */
  #value(pixel) {
    const { area, range } = this.#drawn;
    return range[0] + Math.min(Math.max((pixel - area[0]) / (area[2] - area[0]), 0), 1) * (range[1] - range[0]);
  }

  /** @param {number} x */
  #read(x) {
    /** @type {number[][][]} */
    const series = this.#drawn.series
      .map((/** @type {Json} */ { points }) => points)
      .filter((/** @type {Json} */ points) => points.length);
    const nearest = series
      .slice(0, 4)
      .map((points) => points.reduce((best, it) => (Math.abs(it[0] - x) < Math.abs(best[0] - x) ? it : best)));
    write(
      this.#readout,
      nearest.length ? `${shown(nearest[0][0])}: ${nearest.map((point) => shown(point[1])).join(', ')}` : shown(x),
    );
  }

  /** A drag zooms in, and a click goes to that time. @param {HTMLElement} plot */
  #listen(plot) {
    let from = NaN;
    plot.onpointerdown = (event) => {
      plot.setPointerCapture(event.pointerId);
      from = event.offsetX;
    };
    plot.onpointermove = ({ offsetX }) => {
      if (this.#drawn) this.#read(this.#value(offsetX));
      this.#band.hidden = Number.isNaN(from);
      Object.assign(this.#band.style, { left: `${Math.min(from, offsetX)}px`, width: `${Math.abs(offsetX - from)}px` });
    };
    plot.onpointerup = ({ offsetX }) => {
      if (this.#drawn && Math.abs(offsetX - from) > 5)
        this.#zoom = [this.#value(Math.min(from, offsetX)), this.#value(Math.max(from, offsetX))];
      else if (this.#drawn && this.#isOverTime && !this.session.live) this.session.seek(this.#value(offsetX));
      [from, this.#band.hidden] = [NaN, true];
    };
    plot.onpointerleave = () => write(this.#readout, '');
    plot.ondblclick = () => (this.#zoom = null);
  }
}
