// What stands still: streets with their markings and names, stop lines, parks, buildings and fields.

import { LINE } from './shaders.js';

/** @import {Camera} from './camera.js' */
/** @import {Numbers, Painter} from './painter.js' */
/** @import {Pen} from './pen.js' */
/** @import {Json, Point} from '../types.js' */
/** @typedef {{id: string, lights: number[][], durations: number[], offset: number, fixed: boolean}} Plan */

const ASPHALT = '#394251';
const MOST_LABELS = 30;
/** The metres per pixel beyond which markings and signals would only blur the streets. */
const [MARKINGS_UNTIL, SIGNALS_UNTIL] = [0.45, 1.6];

export class Scenery {
  /** How roads are coloured. */
  roadMode = LINE.plain;
  /** The vehicles an hour at the end of the ramp. */
  greatestFlow = 1;
  shows = { buildings: true, names: true, signals: false };
  /** @type {number[]} The roads that have their names shown. */
  #labelled = [];
  #chosen = { at: -Infinity, camera: '' };

  /** @param {Painter} painter @param {Json} packet */
  constructor(painter, packet) {
    this.painter = painter;
    this.packet = packet;
    /** @type {Point} */
    this.origin = packet.origin;
    /** @type {Plan[]} */
    this.plans = packet.plans ?? [];
    const floors = packet.fields.flatMap((/** @type {Point[]} */ corners) =>
      [0, 1, 2, 0, 2, 3].flatMap((index) => [
        corners[index][0] - this.origin[0],
        corners[index][1] - this.origin[1],
        0,
        1,
      ]),
    );
    const arrays = { ...packet, floors: new Float32Array(floors) };
    const names = ['ways', 'marks', 'stops', 'green', 'roofs', 'walls', 'floors'].filter((name) => arrays[name]);
    /** @type {Record<string, Numbers | undefined>} */
    this.buffers = Object.fromEntries(names.map((name) => [name, painter.upload(arrays[name])]));
    /** @type {string[]} */
    const roads = packet.names ?? [];
    /** The roads that have names, the longest first. */
    this.named = [...roads.keys()]
      .filter((road) => roads[road])
      .sort((a, b) => packet.labels[5 * b + 4] - packet.labels[5 * a + 4]);
  }

  dispose() {
    Object.values(this.buffers).forEach((numbers) => this.painter.discard(numbers));
  }

  /** Says whether any light has changed. @param {(plan: Plan) => number | undefined} phaseOf */
  setLights(phaseOf) {
    const { stops } = this.packet;
    let [at, changed] = [5, false];
    for (const plan of this.plans) {
      const lights = plan.lights[phaseOf(plan) ?? -1];
      for (let line = 0; line < plan.lights[0].length; line++, at += 7) {
        changed ||= stops[at] !== (lights?.[line] ?? -1);
        stops[at] = lights?.[line] ?? -1;
      }
    }
    if (changed) this.buffers.stops = this.painter.upload(stops, this.buffers.stops);
    return changed;
  }

  /** @param {Camera} camera */
  showsSignals(camera) {
    return this.shows.signals && camera.scale < SIGNALS_UNTIL;
  }

  /** @param {Camera} camera */
  paintGround(camera) {
    const { painter, buffers } = this;
    /** @type {(name: string, colour: string, style: number[], opacity?: number) => void} */
    const lines = (name, colour, style, opacity) =>
      painter.draw('line', buffers[name], { mesh: 'strip', colour, style, opacity });
    painter.draw('solid', buffers.floors, { colour: '#202836' });
    painter.draw('solid', buffers.green, { colour: '#182b26' });
    if (!camera.pitch) this.paintBuildings(camera);
    if (camera.scale < 1) lines('ways', '#566175', [LINE.plain, 2, 1, 0]);
    lines('ways', camera.scale < 1 ? ASPHALT : '#465062', [LINE.plain, 0.6, 0.8, 0]);
    if (this.roadMode) lines('ways', ASPHALT, [this.roadMode, 0, 2, this.greatestFlow]);
    if (camera.scale < MARKINGS_UNTIL) lines('marks', '#c3cad6', [LINE.dashed, 0, 0.7, 0], 0.6);
    if (this.showsSignals(camera)) lines('stops', ASPHALT, [LINE.light, 0, 2.5, 0]);
  }

  /** @param {Camera} camera */
  paintBuildings(camera) {
    if (!this.shows.buildings) return;
    const colour = camera.pitch || this.packet.fields.length ? '#4b566b' : '#232a37';
    if (camera.pitch) this.painter.draw('solid', this.buffers.walls, { colour });
    this.painter.draw('solid', this.buffers.roofs, { colour });
  }

  /** Says whether it needs another picture soon. @param {Pen} pen */
  write(pen) {
    const { camera } = pen;
    if (!this.shows.names || camera.pitch > 1.1) return false;
    if (camera.key !== this.#chosen.camera && performance.now() - this.#chosen.at > 250) this.#chooseLabels(camera);
    for (const road of this.#labelled) {
      const [from, to] = this.#ends(road, camera);
      if (!from || !to) continue;
      const angle = Math.atan((to[1] - from[1]) / (to[0] - from[0]));
      pen.label(this.packet.names[road], from, {
        angle,
        colour: '#a7b1c2',
        yields: true,
        above: Math.min(9 + 3 / camera.scale, 40),
      });
    }
    for (const [name, x, y] of this.packet.places ?? [])
      pen.label(name, camera.project(x, y), { colour: '#7d889c', yields: true });
    return camera.key !== this.#chosen.camera;
  }

  /** @param {number} road @param {Camera} camera */
  #ends(road, camera) {
    const [{ labels }, [x, y]] = [this.packet, this.origin];
    return [0, 2].map((at) => camera.project(x + labels[5 * road + at], y + labels[5 * road + at + 1]));
  }

  /** @param {Camera} camera */
  #chooseLabels(camera) {
    const { labels, names } = this.packet;
    const reach = camera.scale * (camera.width + camera.height);
    /** @type {Map<string, Point>} */
    const placed = new Map();
    [this.#labelled, this.#chosen] = [[], { at: performance.now(), camera: camera.key }];
    for (const road of this.named) {
      if (labels[5 * road + 4] < 55 * camera.scale || placed.size === MOST_LABELS) break;
      if (Math.abs(labels[5 * road] + this.origin[0] - camera.x) > reach || placed.has(names[road])) continue;
      const [at] = this.#ends(road, camera);
      if (!at || at[0] < 40 || at[1] < 40 || at[0] > camera.width - 40 || at[1] > camera.height - 40) continue;
      if ([...placed.values()].some(([x, y]) => Math.hypot(x - at[0], y - at[1]) < 110)) continue;
      placed.set(names[road], at);
      this.#labelled.push(road);
    }
  }
}
