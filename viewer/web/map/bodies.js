// One table of things with positions. The GPU moves them between two samples, so a frame costs the page the same
// for fifty vehicles and for fifty thousand.

import { Feed, textAt } from '../api.js';
import { fill, h, has, select, shown, swatch, toggle } from '../dom.js';
import { BODY, PALETTE, RAMP } from '../scene/shaders.js';

/** @import {Numbers} from '../scene/painter.js' */
/** @import {Stage} from '../scene/stage.js' */
/** @import {Session} from '../session.js' */
/** @import {Json, Point, Source} from '../types.js' */

const STRIDE = 10;
/** With more bodies than this, those that are only a few pixels large are drawn as specks. */
const MANY = 3000;

export class Bodies {
  /** @type {Json} The frame that is shown. */
  frame = null;
  /** @type {Json} One that is still to come. */
  #next = null;
  /** @type {Numbers | undefined} */
  #numbers;
  #range = [Infinity, -Infinity];
  #legend = h('div', 'legend');
  #legendKey = '';
  #share = 0;

  /** @param {Session} session @param {Stage} stage @param {Source} source @param {string} colour */
  constructor(session, stage, source, colour) {
    this.session = session;
    this.stage = stage;
    this.source = source;
    this.colour = colour;
    this.isShown = !source.minor;
    const usual = source.role === 'bodies' && ['group', 'state', ...(has(source, 'length') ? ['speed'] : [])];
    /** The column that it is coloured by. */
    this.by = (usual && usual.find((name) => has(source, name))) || '';
    this.feed = new Feed('frame', 0, (frame, request) => {
      this.#next = Object.assign(frame, { options: JSON.stringify({ ...request, time: 0 }) });
    });
  }

  get count() {
    return this.isShown && this.frame ? this.frame.bodies.length / STRIDE : 0;
  }

  controls() {
    const { source, stage } = this;
    const columns = source.fields.filter(({ name, kind }) => kind !== 'array' && !['time', 'x', 'y'].includes(name));
    const chosen = (/** @type {string} */ name) => ([this.by, this.#range] = [name, [Infinity, -Infinity]]);
    const by = select(
      `Colour ${source.name} by`,
      [['', 'one colour'], ...columns.map(({ name }) => name)],
      chosen,
      this.by,
    );
    const shows = toggle(source.name, this.isShown, (isShown) => ([this.isShown, stage.isStale] = [isShown, true]));
    return h('div', 'layer', h('div', 'row', shows, source.role === 'bodies' && by), this.#legend);
  }

  /** @param {{find?: string, hide?: string, covers: string[], reached: boolean}} marks */
  update(marks) {
    if (!this.isShown) return;
    const { session, source } = this;
    const { time, following } = session;
    const wish = {
      source: source.name,
      time: 0,
      colour: this.by || null,
      ahead: following && session.pace !== null,
      ...marks,
    };
    const holds = (/** @type {Json} */ frame) =>
      frame && frame.from <= time + 1e-9 && time + 1e-9 < (frame.until ?? Infinity);
    const isEarly = this.#next && !following && session.playing && this.#next.from > time && holds(this.frame);
    if (this.#next && !isEarly) this.#take();
    const isCurrent = holds(this.frame) && this.frame.options === JSON.stringify(wish);
    if (following) {
      this.feed.want(
        { ...wish, time: session.live?.latest[source.name] ?? session.run.start },
        session.version(source.name),
      );
    } else if (!isCurrent) {
      this.feed.want({ ...wish, time });
    } else if (session.playing && !this.#next && this.frame.until !== null) {
      this.feed.want({ ...wish, time: this.frame.until });
    }
    const { from = 0, to = 0 } = this.frame ?? {};
    const share = to > from ? Math.min(Math.max((time - from) / (to - from), 0), following ? 3 : 1) : 0;
    this.stage.isStale ||= share !== this.#share;
    this.#share = share;
  }

  #take() {
    [this.frame, this.#next, this.stage.isStale] = [this.#next, null, true];
    this.#numbers = this.stage.painter?.upload(this.frame.bodies, this.#numbers);
    const [low, high] = this.frame.range ?? [];
    if (typeof low === 'number')
      this.#range = [Math.min(this.#range[0], low, this.by === 'speed' ? 0 : low), Math.max(this.#range[1], high)];
    const key = JSON.stringify([this.by, this.frame.categories, this.#range.map(shown), this.count > 0]);
    if (key !== this.#legendKey) fill(this.#legend, ...this.#entries());
    this.#legendKey = key;
  }

  #entries() {
    /** @type {string[] | null} */
    const categories = this.frame.categories;
    if (!this.by || !this.count || categories?.join() === '') return [];
    if (categories)
      return categories
        .slice(0, PALETTE.length)
        .map((name, index) => h('span', {}, swatch(PALETTE[index]), name || '–'));
    const unit = this.source.fields.find(({ name }) => name === this.by)?.unit ?? '';
    return ramp(RAMP, ...this.#range.map((end) => `${shown(Number(end.toPrecision(3)))} ${unit}`));
  }

  /** Beams, and halos round the bodies that alerts have reached. @param {boolean} hasHalos */
  paintGround(hasHalos) {
    if (!this.isShown) return;
    const [{ painter }, rest] = [this.stage, [this.#share, 3.5, 0.6]];
    if (this.source.role === 'beams') {
      painter?.draw('body', this.#numbers, {
        mesh: 'fan',
        colour: '#38bdf8',
        opacity: 0.11,
        style: [BODY.beam, ...rest],
      });
    } else if (hasHalos) {
      painter?.draw('body', this.#numbers, {
        mesh: 'disc',
        colour: '#f472b6',
        opacity: 0.5,
        style: [BODY.halo, ...rest],
      });
    }
  }

  paint() {
    const { source, stage, colour } = this;
    if (!this.count || source.role === 'beams') return;
    const isCrowd = this.count > MANY && stage.camera.scale > 0.4;
    const vehicle = stage.camera.pitch ? 'car' : stage.camera.scale < 0.7 ? 'flatCar' : 'speck';
    const round = has(source, 'radius') ? 'robot' : stage.camera.pitch ? 'person' : 'disc';
    const isVehicle = has(source, 'length');
    const mode = !this.by ? BODY.plain : this.frame.categories ? BODY.palette : BODY.ramp;
    const style = [
      mode,
      this.#share,
      isCrowd ? 1.5 : isVehicle ? 3.2 : 6,
      stage.scenery?.packet.fields.length ? 0.15 : 0.6,
    ];
    const range = [this.#range[0], Math.max(this.#range[1], this.#range[0] + 1e-6)];
    stage.painter?.draw('body', this.#numbers, {
      mesh: isCrowd ? 'speck' : isVehicle ? vehicle : round,
      colour,
      style,
      range,
    });
  }

  /** @param {number} row */
  pose(row) {
    const [x, y, heading, toX, toY, toHeading, length] = this.frame.bodies.subarray(row * STRIDE, (row + 1) * STRIDE);
    const [share, [east, north]] = [this.#share, this.session.run.origin];
    const turn = Math.atan2(Math.sin(toHeading - heading), Math.cos(toHeading - heading));
    /** @type {Point} */
    const point = [east + x + (toX - x) * share, north + y + (toY - y) * share];
    return { point, heading: heading + turn * share, length };
  }

  /** @param {number} row */
  id(row) {
    return textAt(this.frame.ids, this.frame.ids_ends, row);
  }

  /** The body that is nearest to a point, and how far its outline is from there. @param {Point} point */
  nearest([x, y]) {
    let best = { row: -1, distance: Infinity };
    for (let row = 0; row < this.count; row++) {
      const { point, length } = this.pose(row);
      const distance = Math.hypot(point[0] - x, point[1] - y) - length / 2;
      if (distance < best.distance && this.frame.bodies[row * STRIDE + 9] >= 0) best = { row, distance };
    }
    return best;
  }

  dispose() {
    this.stage.painter?.discard(this.#numbers);
  }
}

/** A legend's bar of colours between two texts. @param {string[]} colours @param {...string} ends */
export function ramp(colours, ...ends) {
  const bar = swatch(`linear-gradient(to right, ${colours.join()})`);
  bar.className = 'ramp';
  return [ends[0], bar, ends[1]];
}
