// Events on the map: packets, alerts' regions, collisions, and any others that have a position.

import { Feed } from '../api.js';
import { h, has, shown, toast, toggle } from '../dom.js';

/** @import {Pen} from '../scene/pen.js' */
/** @import {Stage} from '../scene/stage.js' */
/** @import {Session} from '../session.js' */
/** @import {Json, Point, Source} from '../types.js' */

/** For each role: what the layer is called, for how many seconds an event stays, and the most that are drawn. */
const LAYERS = new Map([
  ['receptions', { title: 'Packets', lasts: 0.1, limit: 0 }],
  ['reached', { title: 'Hops of alerts', lasts: 2, limit: 0 }],
  ['transmissions', { title: 'Transmissions', lasts: 0.02, limit: 400 }],
  ['regions', { title: 'Alerts', lasts: Infinity, limit: 100 }],
  ['collisions', { title: 'Collisions', lasts: 5, limit: 100 }],
  ['marks', { title: 'Events', lasts: 600, limit: 1500 }],
]);
export const EVENT_ROLES = [...LAYERS.keys()];
/** Beyond this speed a packet is gone long before the next picture, and a live run would pay for nothing. */
const FASTEST_WITH_PACKETS = 10;

/** @param {Json} row @returns {Point} */
const position = ({ x, y }) => [x, y];

export class Events {
  /** @type {Json[]} */
  #rows = [];
  /** @type {Point[][][]} The lines of other packets, and those of alerts. */
  #links = [[], []];
  #announced = Infinity;

  /** @param {Session} session @param {Stage} stage @param {Source} source */
  constructor(session, stage, source) {
    this.session = session;
    this.stage = stage;
    this.source = source;
    this.layer = LAYERS.get(source.role ?? '') ?? { title: '', lasts: 0, limit: 0 };
    const isAlone = !session.sources('bodies').length;
    this.isShown =
      !source.minor && (source.role === 'marks' ? isAlone : source.role !== 'transmissions' || source.logged);
    this.isBusy = ['receptions', 'transmissions'].includes(source.role ?? '');
    this.feed = new Feed(this.layer.limit ? 'rows' : 'links', 50, (answer, { time }) => {
      if (answer.links) this.#link(answer.links);
      else this.#rows = answer.rows;
      if (source.role === 'collisions') this.#announce(time);
      stage.isStale = true;
    });
  }

  controls() {
    const shows = toggle(
      this.layer.title,
      this.isShown,
      (isShown) => ([this.isShown, this.stage.isStale] = [isShown, true]),
    );
    return h('div', 'row', shows, h('span', 'muted', this.source.name));
  }

  get #isDrawn() {
    const { following, isMoving, pace } = this.session;
    return this.isShown && !(this.isBusy && following && (pace === null || (isMoving && pace > FASTEST_WITH_PACKETS)));
  }

  /** @param {string[]} bodies The tables that are shown. */
  update(bodies) {
    if (!this.#isDrawn) return;
    const { session, source, layer } = this;
    const time = Math.min(session.time, session.edge);
    const lasts = this.isBusy || !session.isMoving ? layer.lasts : Math.max(layer.lasts, 0.3 * (session.pace ?? 0));
    const request = { source: source.name, from: Math.max(time - lasts, -1e18), time };
    this.feed.want(
      layer.limit ? { ...request, limit: layer.limit } : { ...request, bodies },
      session.version(source.name),
    );
  }

  /** @param {Float32Array} links */
  #link(links) {
    const [x, y] = this.session.run.origin;
    this.#links = [[], []];
    for (let at = 0; at < links.length; at += 5) {
      this.#links[links[at + 4]].push([
        [x + links[at], y + links[at + 1]],
        [x + links[at + 2], y + links[at + 3]],
      ]);
    }
  }

  /** Tells a driver of each collision. @param {number} time */
  #announce(time) {
    const isSeat = this.session.sources('driven').some(({ ports }) => ports[0]?.[0] === this.source.ports[0]?.[0]);
    for (const row of this.#rows.filter((row) => isSeat && row.time > this.#announced && this.session.following)) {
      toast(`${row.id} has run into ${row.other} at ${shown(Math.round(3.6 * row.speed))} km/h`, 'bad');
    }
    this.#announced = time;
  }

  /** @param {Pen} pen */
  write(pen) {
    // From behind a car, lines across the town would be drawn through its buildings.
    if (!this.#isDrawn || (pen.camera.pitch > 1.1 && this.source.role !== 'collisions')) return;
    const [{ role }, rows] = [this.source, this.#rows];
    pen.lines(this.#links[0], `rgb(56 189 248 / ${Math.min(0.5, 0.1 + 25 / (this.#links[0].length + 1))})`, 1);
    pen.lines(this.#links[1], '#f472b6c0', 1.4);
    if (role === 'transmissions') pen.dots(rows.map(position), 12, '#7dd3fc90', 1.2);
    if (role === 'marks') pen.dots(rows.map(position), 2.5, '#fbbf24b0');
    if (role === 'collisions') {
      pen.dots(rows.map(position), 11, '#ef444450');
      pen.dots(rows.map(position), 11, '#ef4444', 2);
    }
    for (const row of role === 'regions' ? rows.filter((row) => row.time + row.lifetime > this.session.time) : []) {
      pen.region(row, position(row), '#f472b6');
      pen.dots([position(row)], 5, '#fbcfe8');
      if (has(this.source, 'text'))
        pen.label(row.text, pen.camera.project(row.x, row.y), { colour: '#fbcfe8', above: 18 });
    }
  }

  /** Where its events are. */
  points() {
    return this.#rows.map(position);
  }
}
