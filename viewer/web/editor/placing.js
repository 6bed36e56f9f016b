// Places many vehicles, roadside units or robots in a region that is drawn on the map.

import { button, h, input, select, toast } from '../dom.js';
import { rectangle } from '../scene/pen.js';

/** @import {Pen} from '../scene/pen.js' */
/** @import {Stage} from '../scene/stage.js' */
/** @import {Json, Point} from '../types.js' */
/** @import {Draft, Edit} from './draft.js' */

const MOST_PLACED = 5000;
/** Lanes are tried at this many points at most. */
const MOST_CANDIDATES = 200_000;

/** @param {Point} point */
const written = ([x, y]) => `x=${Number(x.toFixed(1))}, y=${Number(y.toFixed(1))}`;

/** Points on the lanes within a rectangle. @param {Json} scenery @param {Point[]} corners @returns {Point[]} */
function onLanes({ ways = [], origin: [east, north] }, [[west, south], [farEast, farNorth]]) {
  const pieces = [];
  for (let at = 0; at < ways.length; at += 7) {
    const [x, y, toX, toY] = [ways[at] + east, ways[at + 1] + north, ways[at + 2] + east, ways[at + 3] + north];
    const isNear =
      Math.max(x, toX) >= west &&
      Math.min(x, toX) <= farEast &&
      Math.max(y, toY) >= south &&
      Math.min(y, toY) <= farNorth;
    if (isNear && ways[at + 5] >= 0) pieces.push({ x, y, toX, toY, length: Math.hypot(toX - x, toY - y) });
  }
  const spacing = Math.max(2, pieces.reduce((sum, { length }) => sum + length, 0) / MOST_CANDIDATES);
  /** @type {Point[]} */
  const points = [];
  let along = spacing / 2;
  for (const { x, y, toX, toY, length } of pieces) {
    for (; along < length; along += spacing)
      points.push([x + ((toX - x) * along) / length, y + ((toY - y) * along) / length]);
    along -= length;
  }
  return points.filter(([x, y]) => x >= west && x <= farEast && y >= south && y <= farNorth);
}

/** Each next point is the furthest from those before, so that they cover the region. @param {Point[]} points @param {number} count */
function scattered(points, count) {
  const some = points.filter((_, index) => index % Math.ceil(points.length / 20_000) === 0);
  const distances = some.map(() => Infinity);
  let next = some.length >> 1;
  return Array.from({ length: count }, () => {
    const chosen = some[next];
    some.forEach(
      ([x, y], index) => (distances[index] = Math.min(distances[index], (x - chosen[0]) ** 2 + (y - chosen[1]) ** 2)),
    );
    next = distances.reduce((best, distance, index) => (distance > distances[best] ? index : best), 0);
    return chosen;
  });
}

/** @typedef {{draft: Draft, name: string, count: number, corners: Point[], points: () => Point[]}} Order */

/** For each type of component: what it takes, and the edits that give it some. @type {Record<string, [string, (order: Order) => Edit[]]>} */
const TARGETS = {
  mobility: [
    'vehicles',
    ({ draft, name, points }) => {
      const path = draft.endOf(['components', name, 'groups']);
      const starts = points().map((point, index) => [`placed${path.at(-1)}.${index + 1}`, written(point)]);
      return [{ path, value: { starts: Object.fromEntries(starts) } }];
    },
  ],
  traffic: [
    'vehicles',
    ({ draft, name, points }) => {
      const [at, changes] = [draft.at(['start']) ?? '0s', [draft.at(['changes']) ?? []].flat()];
      const trip = (/** @type {Point} */ point, /** @type {number} */ index) => ({
        id: `placed.${changes.length + index + 1}`,
        from: written(point),
        roam: 'walk',
      });
      const values = points().map((point, index) => ({ at, input: `${name}.trips`, event: trip(point, index) }));
      return [{ path: ['changes'], extend: values }];
    },
  ],
  v2v: [
    'roadside units',
    ({ draft, name, points }) => {
      const group = draft.freeName(['components', name, 'groups'], 'roadside');
      const places = points().map((point, index) => [`${group}.${index + 1}`, written(point)]);
      return [{ path: ['components', name, 'groups', group], value: { places: Object.fromEntries(places) } }];
    },
  ],
  swarm: [
    'robots',
    ({ draft, name, count, corners }) => {
      const area = corners.map((corner) => corner.map((value) => Number(value.toFixed(2))));
      return [
        {
          path: ['components', name, 'groups', draft.freeName(['components', name, 'groups'], 'placed')],
          value: { count, area },
        },
      ];
    },
  ],
};

/** @param {Draft} draft @param {Stage} stage */
export function placingTools(draft, stage) {
  const names = draft.names().filter((name) => Object.hasOwn(TARGETS, draft.typeOf(name)));
  const count = input('How many', { type: 'number', value: '20', min: '1', max: String(MOST_PLACED), required: true });
  const target = select(
    'What to place',
    names.map((name) => [name, `${TARGETS[draft.typeOf(name)][0]} in ${name}`]),
  );
  const place = async () => {
    if (!count.reportValidity()) return;
    const preview = (/** @type {Pen} */ pen, /** @type {Point[]} */ [a, b]) =>
      b && pen.area([rectangle(a, b)], '#fbbf24');
    const clicked = await stage.collect('Click two opposite corners of the region.', 2, preview);
    if (!clicked) return;
    const corners = [Math.min, Math.max].map(
      (end) => /** @type {Point} */ ([0, 1].map((axis) => end(clicked[0][axis], clicked[1][axis]))),
    );
    const points = () => {
      const room = onLanes(stage.scenery?.packet, corners);
      if (room.length < count.valueAsNumber) throw new Error(`The region has room on its roads for ${room.length}.`);
      return scattered(room, count.valueAsNumber);
    };
    const [what, edits] = TARGETS[draft.typeOf(target.value)];
    await draft.apply(edits({ draft, name: target.value, count: count.valueAsNumber, corners, points }));
    toast(`${count.value} ${what} are placed.`);
  };
  return names.length > 0 && h('div', 'row', 'Place', count, target, button('Draw the region', place));
}

/** The positions that a part of the pipeline gives as coordinates. @param {Json} value @returns {Point[]} */
export function placedIn(value) {
  if (value && typeof value === 'object') return Object.values(value).flatMap(placedIn);
  const found = typeof value === 'string' && /^x=([-\d.]+), *y=([-\d.]+)$/.exec(value);
  return found ? [[Number(found[1]), Number(found[2])]] : [];
}
