// The chosen entity: its detail pane, and the camera that follows it.

import { Feed } from '../api.js';
import { button, fill, h, shown, write } from '../dom.js';

/** @import {Pen} from '../scene/pen.js' */
/** @import {Stage} from '../scene/stage.js' */
/** @import {Session} from '../session.js' */
/** @import {Json, Source} from '../types.js' */
/** @import {Bodies} from './bodies.js' */

export class Focus {
  element = h('section', { className: 'detail', hidden: true, ariaLabel: 'Details' });
  /** @type {Source | undefined} */
  source;
  /** @type {string | undefined} */
  id;
  /** @type {'' | 'follow' | 'chase'} */
  mode = '';
  /** @type {(source: Source, id: string) => HTMLElement[]} More buttons, for what can be done to it. */
  offers = () => [];
  /** @type {Map<string, HTMLElement>} */
  #cells = new Map();
  #note = h('span', 'muted');
  #modes = {
    follow: button('Follow', () => this.#toggle('follow')),
    chase: button('Chase', () => this.#toggle('chase')),
  };
  #updated = 0;

  /** @param {Session} session @param {Stage} stage @param {Bodies[]} layers @param {(tab: string) => void} open */
  constructor(session, stage, layers, open) {
    this.session = session;
    this.stage = stage;
    this.layers = layers;
    this.open = open;
    this.feed = new Feed('rows', 150, ({ rows }, request) => request.id === this.id && this.#show(rows[0]));
  }

  /** @param {Source} source @param {Json} row All or some of its fields. @param {boolean} isCentred */
  choose(source, row, isCentred = false) {
    const id = source.shape === 'table' ? row.id : undefined;
    [this.source, this.id, this.element.hidden, this.stage.isStale] = [source, id, false, true];
    if (isCentred && typeof row.x === 'number' && typeof row.y === 'number')
      Object.assign(this.stage.camera, { x: row.x, y: row.y });
    const fields = source.fields.filter(({ name }) => !id || !['time', 'id'].includes(name));
    this.#cells = new Map(fields.map(({ name }) => [name, h('td', 'number')]));
    const plot = (/** @type {string} */ name) => {
      this.session.charts.push({
        title: `${id}: ${name}`,
        source: source.name,
        style: 'line',
        y: [name],
        only: ['id', id],
      });
      this.open('Plots');
    };
    const lines = fields.map(({ name, unit, doc, kind }) => {
      const label = id && kind === 'float' ? button(name, () => plot(name), 'link', `Plot ${name}`) : name;
      return h('tr', { title: doc }, h('td', {}, label), this.#cells.get(name), h('td', 'muted', unit));
    });
    const isBody = id !== undefined && this.layers.some((layer) => layer.source === source);
    fill(
      this.element,
      h(
        'div',
        'row',
        h('h3', 'grow', id ?? source.name),
        this.#note,
        button('×', () => this.clear(), 'plain', 'Close'),
      ),
      isBody && h('div', 'row wrap', this.#modes.follow, this.#modes.chase, ...this.offers(source, id)),
      h('div', 'fields', h('table', {}, ...lines)),
    );
    this.#show(row);
  }

  clear() {
    [this.source, this.id, this.element.hidden, this.stage.isStale] = [undefined, undefined, true, true];
    this.setMode('');
  }

  /** @param {Json} row */
  #show(row) {
    write(this.#note, row ? '' : 'not there now');
    this.#cells.forEach((cell, name) => write(cell, shown(row?.[name])));
  }

  /** @param {'follow' | 'chase'} mode */
  #toggle(mode) {
    this.setMode(this.mode === mode ? '' : mode);
  }

  /** @param {Focus['mode']} mode */
  setMode(mode) {
    const { camera } = this.stage;
    const length = this.pose()?.length || (this.session.run.has_map ? 4.5 : 0.3);
    if (mode === 'chase') Object.assign(camera, { pitch: 1.22, scale: (7 * length) / camera.focus });
    if (mode === 'follow') camera.scale = Math.min(camera.scale, length / 16);
    this.mode = mode;
    Object.entries(this.#modes).forEach(([name, element]) => element.classList.toggle('on', name === mode));
  }

  /** Where it is. A car that is driven is where its seat has it. */
  pose() {
    const layers = this.layers.filter((layer) => layer.source === this.source || layer.source.role === 'driven');
    const isAt = (/** @type {Bodies} */ layer) =>
      layer.count && typeof layer.frame.found === 'number' && layer.id(layer.frame.found) === this.id;
    const layer = layers.findLast(isAt);
    return layer?.pose(layer.frame.found);
  }

  update() {
    const { session, source, id } = this;
    const [{ camera }, pose, now] = [this.stage, this.pose(), performance.now()];
    if (source && id !== undefined)
      this.feed.want({ source: source.name, time: session.time, limit: 1, id }, session.version(source.name));
    if (pose && this.mode) [camera.x, camera.y] = pose.point;
    if (pose && this.mode === 'chase') {
      const off = pose.heading - Math.PI / 2 - camera.bearing;
      const turn = Math.atan2(Math.sin(off), Math.cos(off));
      if (Math.abs(turn) > 1e-3) camera.bearing += turn * (1 - Math.exp((this.#updated - now) / 250));
    }
    this.#updated = now;
  }

  /** @param {Pen} pen */
  write(pen) {
    const pose = this.mode === 'chase' ? undefined : this.pose();
    if (!pose) return;
    const radius = Math.max(11, (0.7 * pose.length) / pen.camera.scale);
    pen.dots([pose.point], radius, '#ffffff', 2);
    pen.label(this.id ?? '', pen.camera.project(...pose.point), { colour: '#ffffff', above: -radius - 11 });
  }
}
