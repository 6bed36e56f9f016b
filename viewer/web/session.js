// One run on the page, and the time at which it is shown.

import { ask, Feed } from './api.js';

/** @import {Chart, Component, Graph, Json, Port, Run, Source, Status} from './types.js' */

/** The most seconds of the wall clock by which the page goes on beyond what a live run has reported. */
const FORESIGHT = 0.15;

export class Session {
  /** Whether the page itself is playing, through results or through a live run's past. */
  playing = false;
  speed = 1;
  /** @type {Chart[]} Those that the user has asked for. */
  charts = [];
  #heard = 0;
  #ticked = 0;

  /** @param {Run} run @param {Status | null} live */
  constructor(run, live) {
    this.run = run;
    this.live = live;
    /** Whether the time is a live run's own. */
    this.following = live !== null;
    this.time = live?.time ?? run.start;
    /** @type {Graph} */
    this.graph = run.record.graph ?? { components: {}, connections: [] };
    this.figures = new Feed(
      'figures',
      400,
      (figures) => Object.assign(run.record, figures),
      () => {},
    );
  }

  /** The latest time that there is anything to see of. */
  get edge() {
    return this.live?.time ?? this.run.end ?? this.run.start;
  }

  get isMoving() {
    return this.following ? !this.live?.paused : this.playing;
  }

  /** How many times faster than real time it is shown; `null` for a run at full speed. */
  get pace() {
    return this.following ? (this.live?.speed ?? null) : this.speed;
  }

  /** The seconds of a single step: those between two samples of what moves, or else of the quickest component. */
  get step() {
    const steps = (/** @type {(number | null | undefined)[]} */ all) => all.flatMap((step) => (step ? [step] : []));
    const own = (/** @type {Source} */ source) => source.step ?? this.graph.components[source.ports[0]?.[0]]?.step;
    const all = steps(Object.values(this.graph.components).map((component) => component.step));
    const found = [steps(this.sources('bodies').map(own)), all].find((some) => some.length) ?? [0.01];
    return Math.max(0.001, Math.min(...found));
  }

  /** @param {...string} roles */
  sources(...roles) {
    return this.run.sources.filter((source) => roles.includes(source.role ?? ''));
  }

  /** The inputs of a live run that `fit`, each with its name in a change. @param {(port: Port, owner: Component) => boolean} fit */
  inputs(fit) {
    return Object.entries(this.live ? this.graph.components : {}).flatMap(([component, owner]) =>
      (owner.inputs ?? [])
        .filter((port) => fit(port, owner))
        .map((port) => ({ component, port, name: `${component}.${port.name}` })),
    );
  }

  /** For a feed: `null` in results, and else a number that changes when a source has more. @param {string} name */
  version(name) {
    return this.live && (this.following ? (this.live.latest[name] ?? 0) : 0);
  }

  /** Keeps the record's metrics, times and actions up to date for as long as it is called. */
  wantFigures() {
    if (this.live) this.figures.want(null, Math.floor(performance.now() / 400));
  }

  /** @param {Status} live */
  hear(live) {
    [this.live, this.#heard] = [live, performance.now()];
  }

  /** @param {number} now */
  tick(now) {
    const elapsed = Math.min((now - this.#ticked) / 1000, 0.25);
    this.#ticked = now;
    if (this.following && this.live) {
      const speed = this.live.paused ? 0 : (this.live.speed ?? 0);
      const reported = this.live.time + speed * Math.min((now - this.#heard) / 1000, FORESIGHT);
      // Reports come unevenly, and the time is drawn towards them instead of jumping.
      const expected = this.time + speed * elapsed;
      const isNear = Math.abs(reported - expected) < speed * FORESIGHT;
      this.time = isNear ? Math.max(this.time, expected + (reported - expected) * 0.1) : reported;
    } else if (this.playing) {
      this.seek(this.time + this.speed * elapsed);
      this.playing = this.time < this.edge;
    }
  }

  /** @param {number} time */
  seek(time) {
    this.time = Math.min(Math.max(time, this.run.start), this.edge);
    this.following = this.live !== null && time >= this.edge;
  }

  async togglePlay() {
    if (this.following) return ask('command', this.live?.paused ? 'play' : 'pause');
    if (this.time >= this.edge) this.time = this.run.start;
    this.playing = !this.playing;
  }

  /** @param {number} steps */
  async stepBy(steps) {
    if (this.following && steps > 0) return ask('command', { step: this.step });
    const { start } = this.run;
    this.playing = false;
    this.seek(start + (Math.round((this.time - start) / this.step) + steps) * this.step);
  }

  /** @param {number | null} speed */
  async setSpeed(speed) {
    if (this.following) await ask('command', { speed });
    else this.speed = speed ?? 1000;
  }

  /** Makes a timed change in the live run. @param {Json} change */
  act(change) {
    return ask('command', { act: change });
  }
}
