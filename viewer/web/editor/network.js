// Draws a small road network: roads with their lanes, signal phases, and places.

import { button, h, input, select } from '../dom.js';

/** @import {Pen} from '../scene/pen.js' */
/** @import {Stage} from '../scene/stage.js' */
/** @import {Json, Point} from '../types.js' */
/** @import {Draft, Edit, Path} from './draft.js' */

/** A click this many pixels from a node means that node. */
const SNAP = 14;
const COLOUR = '#fbbf24';

/** @param {Json} length */
const metres = (length) => parseFloat(length) * (/km$/.test(length) ? 1000 : 1);
/** @param {Json} thing @returns {Point} */
const position = (thing) => [metres(thing?.x), metres(thing?.y)];
/** @param {Point} point */
const coordinates = ([x, y]) => ({ x: Math.round(x), y: Math.round(y) });
/** @param {Point} from @param {Point} to */
const distance = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]);

export class Network {
  #lanes = select(
    'Lanes',
    [1, 2, 3, 4].map((count) => [`${count}`, `${count} lane${count > 1 ? 's' : ''}`]),
  );
  #ways = select('Directions', [
    ['both', 'each way'],
    ['one', 'one way'],
  ]);
  #class = input('Kind of place', {
    value: 'home',
    className: 'short',
    title: 'home, work, school, shop or any other kind',
  });

  /** @param {Draft} draft @param {Stage} stage */
  constructor(draft, stage) {
    this.draft = draft;
    this.stage = stage;
  }

  get #map() {
    return this.draft.names().find((name) => this.draft.typeOf(name) === 'road-map');
  }

  /** @param {...string} within @returns {Path} */
  #path(...within) {
    return ['components', this.#map ?? 'town', 'network', ...within];
  }

  /** @param {string} part @returns {[string, Json][]} */
  #all(part) {
    return Object.entries(this.draft.at(this.#path(part)) ?? {});
  }

  tools() {
    const begin = () =>
      this.draft.apply([
        {
          path: ['components', this.draft.freeName(['components'], 'town')],
          value: { type: 'road-map', network: { nodes: {}, roads: {} } },
        },
      ]);
    if (!this.#map) return h('div', 'row', button('Draw a road network', begin));
    if (!this.draft.at(this.#path())) return null;
    const roads = [
      button('Road', () => this.#drawRoad()),
      this.#lanes,
      this.#ways,
      button('Signals', () => this.#signal()),
    ];
    return h(
      'div',
      'row wrap',
      'Draw',
      ...roads,
      button('Place', () => this.#place()),
      this.#class,
      button('Move', () => this.#move()),
      button('Erase', () => this.#erase()),
    );
  }

  /** @param {Point} point @param {[string, Json][]} things */
  #near(point, things) {
    const [nearest] = things.toSorted((a, b) => distance(point, position(a[1])) - distance(point, position(b[1])));
    return nearest && distance(point, position(nearest[1])) < SNAP * this.stage.camera.scale ? nearest[0] : undefined;
  }

  async #drawRoad() {
    const hint = 'Click along the road. It joins others at their nodes.';
    const points = await this.stage.collect(hint, Infinity, (pen, line) => pen.lines([line], COLOUR, 4));
    if (!points || points.length < 2) return;
    const [nodes, roads] = [this.#all('nodes'), this.#all('roads')];
    /** @type {Edit[]} */
    const edits = [];
    /** @type {(part: string, all: [string, Json][], value: Json) => string} */
    const add = (part, all, value) => {
      const name =
        Array.from({ length: all.length + 1 }, (_, index) => `${part.slice(0, -1)}${index + 1}`).find((free) =>
          all.every(([taken]) => taken !== free),
        ) ?? '';
      all.push([name, value]);
      edits.push({ path: this.#path(part, name), value });
      return name;
    };
    const ends = points.map((point) => this.#near(point, nodes) ?? add('nodes', nodes, coordinates(point)));
    const lanes = { lanes: Number(this.#lanes.value), lanes_back: this.#ways.value === 'one' ? 0 : undefined };
    ends
      .slice(1)
      .forEach((to, index) => to !== ends[index] && add('roads', roads, { from: ends[index], to, ...lanes }));
    await this.draft.apply(edits);
  }

  /** @param {string} node */
  #roadsAt(node) {
    return this.#all('roads').filter(([, road]) => road?.from === node || road?.to === node);
  }

  /** Roads that face each other get green together. The form then shows the phases. */
  async #signal() {
    const [point] = (await this.stage.collect('Click a junction to give it signals, or to take them away.', 1)) ?? [];
    const node = point && this.#near(point, this.#all('nodes'));
    if (!node) return;
    const path = this.#path('nodes', node, 'phases');
    if (this.draft.at(path)) return this.draft.apply([{ path }]);
    const at = (/** @type {string} */ name) => position(this.draft.at(this.#path('nodes', name)));
    /** @type {{names: string[], angle: number}[]} */
    const groups = [];
    for (const [name, road] of this.#roadsAt(node).filter(([, road]) => road.to === node || road.lanes_back !== 0)) {
      const [x, y] = at(road.from === node ? road.to : road.from);
      const angle = Math.atan2(y - at(node)[1], x - at(node)[0]);
      const facing = groups.find((group) => group.names.length === 1 && Math.cos(group.angle - angle) < -0.7);
      if (facing) facing.names.push(name);
      else groups.push({ names: [name], angle });
    }
    if (groups.length === 1) groups.push({ names: [], angle: 0 });
    await this.draft.apply([
      {
        path,
        value: groups.flatMap(({ names }) => [
          { duration: '30s', green: names },
          { duration: '3s', yellow: names },
        ]),
      },
    ]);
  }

  async #place() {
    const [point] = (await this.stage.collect('Click where the place is.', 1)) ?? [];
    const kind = this.#class.value.trim();
    const name = this.draft.freeName(this.#path('places'), kind || 'place', 1);
    if (point)
      await this.draft.apply([{ path: this.#path('places', name), value: { ...coordinates(point), class: kind } }]);
  }

  /** The node or the place at a point, as its part and its name. @param {Point} point */
  #thingAt(point) {
    return ['nodes', 'places'].map((part) => [part, this.#near(point, this.#all(part)) ?? '']).find(([, name]) => name);
  }

  async #move() {
    const points = await this.stage.collect('Click a node or a place, and then where it goes.', 2, (pen, line) =>
      pen.lines([line], COLOUR, 2, true),
    );
    const thing = points && this.#thingAt(points[0]);
    if (thing)
      await this.draft.apply(
        Object.entries(coordinates(points[1])).map(([axis, value]) => ({ path: this.#path(...thing, axis), value })),
      );
  }

  async #erase() {
    const [point] =
      (await this.stage.collect('Click a place, a road’s name, or a node to erase it with its roads.', 1)) ?? [];
    if (!point) return;
    const [part, name] = this.#thingAt(point) ?? ['roads', this.#near(point, this.#middles()) ?? ''];
    if (!name) return;
    const roads =
      part === 'nodes' ? this.#roadsAt(name) : this.#all('roads').filter(([road]) => part === 'roads' && road === name);
    // Phases name the roads of their junction.
    const phases = roads.flatMap(([, { from, to }]) => [from, to]).map((node) => this.#path('nodes', node, 'phases'));
    await this.draft.apply(
      [...phases, ...roads.map(([road]) => this.#path('roads', road)), this.#path(part, name)].map((path) => ({
        path,
      })),
    );
  }

  /** @param {Json} road */
  #ends(road) {
    return [road?.from, road?.to].map((node) => position(this.draft.at(this.#path('nodes', node))));
  }

  /** @returns {[string, Json][]} */
  #middles() {
    return this.#all('roads').map(([name, road]) => {
      const [[x, y], [toX, toY]] = this.#ends(road);
      return [name, { x: (x + toX) / 2, y: (y + toY) / 2 }];
    });
  }

  /** @param {Pen} pen */
  write(pen) {
    const nodes = this.#all('nodes');
    pen.lines(
      this.#all('roads').map(([, road]) => this.#ends(road)),
      '#fbbf2470',
      1,
      true,
    );
    pen.dots(
      nodes.map(([, node]) => position(node)),
      4,
      COLOUR,
    );
    pen.dots(
      nodes.filter(([, node]) => node?.phases || node?.signals).map(([, node]) => position(node)),
      11,
      '#4ade80',
      2.5,
    );
    pen.dots(
      this.#all('places').map(([, place]) => position(place)),
      6,
      '#c084fc',
    );
    for (const [name, thing] of [...nodes, ...this.#all('places'), ...this.#middles()]) {
      pen.label(name, pen.camera.project(...position(thing)), { colour: '#dbe2ee', above: 20 });
    }
  }
}
