// What changes on the streets themselves: their colours, their signals and their closures.

import { ask, Feed } from '../api.js';
import { fill, h, has, select, toggle } from '../dom.js';
import { FLOW_RAMP, LINE, RAMP } from '../scene/shaders.js';
import { ramp } from './bodies.js';

/** @import {Pen} from '../scene/pen.js' */
/** @import {Plan, Scenery} from '../scene/scenery.js' */
/** @import {Stage} from '../scene/stage.js' */
/** @import {Session} from '../session.js' */
/** @import {Json, Point} from '../types.js' */

/** The phase of a plan that nothing has interfered with. @param {Plan} plan @param {number} time */
function planned({ durations, offset, fixed }, time) {
  const cycle = durations.reduce((sum, duration) => sum + duration);
  let left = (((time - offset) % cycle) + cycle) % cycle;
  return fixed ? durations.findIndex((duration) => (left -= duration) < 0) : undefined;
}

export class Streets {
  #legend = h('div', 'legend');
  /** @type {Map<string, number>} */
  #phases = new Map();
  /** @type {Map<string, Point[][]>} The lines of each road that has been closed. */
  #lines = new Map();

  /** @param {Session} session @param {Stage} stage @param {Scenery} scenery */
  constructor(session, stage, scenery) {
    this.session = session;
    this.stage = stage;
    this.scenery = scenery;
    this.lights = session.sources('lights').at(0);
    scenery.shows.signals = scenery.plans.length > 0;
    this.phaseFeed = new Feed(
      'rows',
      100,
      ({ rows }) => (this.#phases = new Map(rows.map((/** @type {Json} */ row) => [row.id, row.phase]))),
    );
    this.roadFeed = new Feed('roads', 500, ({ measures }) => this.#colour(measures));
  }

  controls() {
    const { scenery, stage, session } = this;
    const shows = (/** @type {keyof Scenery['shows']} */ what, /** @type {string} */ text) =>
      toggle(text, scenery.shows[what], (isShown) => ([scenery.shows[what], stage.isStale] = [isShown, true]));
    const chosen = (/** @type {string} */ mode) => {
      [scenery.roadMode, stage.isStale] = [Number(mode), true];
      this.#explain();
    };
    const isMeasured =
      session.sources('roads').length || session.sources('bodies').some((source) => has(source, 'speed'));
    const modes = select(
      'Colour roads by',
      [
        ['0', 'one colour'],
        [`${LINE.speed}`, 'speed'],
        [`${LINE.flow}`, 'flow'],
      ],
      chosen,
    );
    return [
      session.run.has_map && Boolean(isMeasured) && h('div', 'layer', h('div', 'row', 'Roads', modes), this.#legend),
      scenery.plans.length > 0 && shows('signals', this.lights ? 'Signals' : 'Signals, by their fixed plans'),
      scenery.packet.roofs.length > 0 && shows('buildings', session.run.has_map ? 'Buildings' : 'Obstacles'),
      session.run.has_map && shows('names', 'Names'),
    ];
  }

  update() {
    const { session, scenery, stage, lights } = this;
    if (scenery.roadMode) this.roadFeed.want({ time: Math.floor(session.time) }, session.live && 0);
    if (!scenery.showsSignals(stage.camera)) return;
    const columns = ['id', 'phase'];
    if (lights)
      this.phaseFeed.want(
        { source: lights.name, time: session.time, limit: 20000, columns },
        session.version(lights.name),
      );
    if (scenery.setLights((plan) => (lights ? this.#phases.get(plan.id) : planned(plan, session.time))))
      stage.isStale = true;
  }

  /** @param {Float32Array} measures */
  #colour(measures) {
    const flow = measures.reduce((most, value, index) => (index % 2 ? Math.max(most, value) : most), 0);
    this.scenery.greatestFlow = Math.max(this.scenery.greatestFlow, 100 * Math.ceil(flow / 100));
    this.stage.painter?.setMeasures(measures);
    this.stage.isStale = true;
    this.#explain();
  }

  #explain() {
    const { roadMode, greatestFlow } = this.scenery;
    const entries =
      roadMode === LINE.speed
        ? ramp(RAMP.slice(0, 4), 'standing', 'the limit')
        : ramp(FLOW_RAMP, '0', `${greatestFlow} an hour`);
    fill(this.#legend, ...(roadMode ? entries : []));
  }

  /** The roads that timed changes have closed by now. */
  closed() {
    const { record } = this.session.run;
    /** @type {Set<string>} */
    const closed = new Set();
    // A finished run's pipeline has the actions too.
    for (const { at, event } of [
      ...(record.pipeline?.changes ?? []),
      ...((this.session.live && record.actions) || []),
    ]) {
      if (typeof event?.road !== 'string' || (parseFloat(at) > this.session.time && !this.session.following)) continue;
      if (event.command === 'close') closed.add(event.road);
      if (event.command === 'open') closed.delete(event.road);
    }
    return [...closed];
  }

  /** @param {Pen} pen */
  write(pen) {
    // From behind a car, they would be drawn through the buildings.
    for (const road of pen.camera.pitch > 1.1 ? [] : this.closed()) {
      if (!this.#lines.has(road)) {
        this.#lines.set(road, []);
        const found = (/** @type {Json} */ { roads }) => {
          this.#lines.set(
            road,
            roads.map((/** @type {Json} */ { line }) => line),
          );
          this.stage.isStale = true;
        };
        // A road that is not on the map has failed the run, which says so itself.
        ask('locate', { text: road }).then(found, () => {});
      }
      pen.lines(this.#lines.get(road) ?? [], '#ffffff', 5);
      pen.lines(this.#lines.get(road) ?? [], '#ef4444', 5, true);
    }
  }
}
