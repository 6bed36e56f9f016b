// The map of a run, with its panel of layers, entities and actions.

import { Feed } from '../api.js';
import { button, fill, h, has, tabs, toggle } from '../dom.js';
import { PALETTE } from '../scene/shaders.js';
import { actionPanel } from './actions.js';
import { AlertForm } from './alert.js';
import { Bodies } from './bodies.js';
import { Driver } from './driver.js';
import { entityList } from './entities.js';
import { EVENT_ROLES, Events } from './events.js';
import { Focus } from './focus.js';
import { Streets } from './streets.js';

/** @import {Stage} from '../scene/stage.js' */
/** @import {Session} from '../session.js' */
/** @import {Point, Source, View} from '../types.js' */

/** How near to a body a click must be, in pixels. */
const REACH = 10;

/** Later tables are drawn over earlier ones. @param {Source} source */
const height = (source) =>
  source.role === 'driven'
    ? 2
    : Number(has(source, 'length') || has(source, 'radius')) + Number(source.ports[0]?.[1] === 'vehicles') / 2;

/** @param {Point[]} points */
function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
  return points.length ? [xs[0] - 20, ys[0] - 20, xs[xs.length - 1] + 20, ys[ys.length - 1] + 20] : null;
}

/** @param {Session} session @param {Stage} stage @param {(tab: string) => void} open @returns {View} */
export function mapView(session, stage, open) {
  if (!stage.scenery) return { element: h('div', 'map', stage.element), update() {} };
  const sources = session.sources('beams', 'bodies', 'driven').sort((a, b) => height(a) - height(b));
  const colour = (/** @type {Source} */ source, /** @type {number} */ index) =>
    source.role === 'driven' ? '#f8fafc' : PALETTE[index % PALETTE.length];
  const layers = sources.map((source, index) => new Bodies(session, stage, source, colour(source, index)));
  const solid = layers.filter(({ source }) => source.role !== 'beams');
  // A radio's further ports tell of the same hops again.
  const isRepeated = (/** @type {Source} */ source) =>
    source.role === 'reached' &&
    session.sources('reached').find(({ ports }) => ports[0]?.[0] === source.ports[0]?.[0]) !== source;
  const events = session
    .sources(...EVENT_ROLES)
    .filter((source) => !isRepeated(source))
    .map((source) => new Events(session, stage, source));
  const [streets, focus] = [new Streets(session, stage, stage.scenery), new Focus(session, stage, solid, open)];
  const [alert, driver] = [new AlertForm(session, stage), new Driver(session, focus)];
  let showsReached = session.sources('reached').length > 0;

  const reached =
    showsReached &&
    toggle('Who alerts have reached', true, (isShown) => ([showsReached, stage.isStale] = [isShown, true]));
  const [tables, happenings, others] = [
    layers.toReversed().filter(({ isShown }) => isShown),
    events.filter(({ isShown }) => isShown),
    [...layers, ...events].filter(({ isShown }) => !isShown),
  ].map((some) => some.map((layer) => layer.controls()));
  const nothing =
    !layers.length &&
    h('p', 'muted', 'Nothing that moves was logged. Connect a table such as traffic.vehicles to a logger.');
  const controls = h(
    'div',
    'layers',
    nothing,
    ...tables,
    ...streets.controls(),
    reached,
    ...happenings,
    others.length > 0 && h('details', {}, h('summary', 'muted', 'More layers'), h('div', 'layers', ...others)),
  );
  /** @type {Map<string, View>} */
  const panels = new Map([
    ['Layers', { element: controls, update() {} }],
    ['Entities', entityList(session, focus)],
  ]);
  if (session.live) panels.set('Act', actionPanel(session, { stage, alert, streets }));
  const body = h('div', 'panel');
  let panel = 'Layers';
  const menu = tabs([...panels.keys()], (name) => fill(body, panels.get((panel = name))?.element));
  menu.choose(panel);

  focus.offers = (source, id) => {
    const seat = driver.seatFor(source);
    alert.sender.value = id;
    const offers = [
      alert.radios.length > 0 && button('Alert', () => menu.choose('Act')),
      seat && button('Drive', () => driver.take(seat, id), 'primary'),
    ];
    return offers.flatMap((offer) => (offer ? [offer] : []));
  };
  stage.cast = {
    paintGround: () => layers.forEach((layer) => layer.paintGround(showsReached)),
    paint: () => layers.forEach((layer) => layer.paint()),
    write: (pen) => [streets, ...events, alert, focus].forEach((layer) => layer.write(pen)),
    release: () => focus.setMode(''),
    click(pixel) {
      const point = stage.camera.unproject(pixel);
      const [hit] = solid
        .map((layer) => ({ layer, ...layer.nearest(point) }))
        .reverse()
        .sort((a, b) => a.distance - b.distance);
      if (hit?.distance < REACH * stage.camera.scale) focus.choose(hit.layer.source, { id: hit.layer.id(hit.row) });
      else if (!focus.mode) focus.clear();
    },
    bounds() {
      const bodies = solid.flatMap((layer) => Array.from({ length: layer.count }, (_, row) => layer.pose(row).point));
      return boundsOf([...bodies, ...events.flatMap((layer) => layer.points())]);
    },
  };

  /** @type {number | undefined} */
  let speed;
  const speedometer = new Feed('rows', 100, ({ rows }) => (speed = rows[0]?.speed));
  const update = () => {
    const driven = solid.find((layer) => layer.source.role === 'driven' && layer.count);
    for (const layer of layers) {
      const isDriven = layer.source.role === 'driven';
      const find = isDriven || layer.source === focus.source ? focus.id : undefined;
      // A filtered copy of a table, or a radio's list of its nodes, has the same bodies again.
      const above =
        find === undefined && !isDriven && solid.includes(layer) ? solid.slice(solid.indexOf(layer) + 1) : [];
      const covers = above.filter(({ count }) => count).map(({ source }) => source.name);
      layer.update({
        find,
        covers,
        hide: isDriven ? undefined : driven?.id(0),
        reached: showsReached && solid.includes(layer),
      });
    }
    if (driven && session.live) speedometer.want({ source: driven.source.name, time: session.edge, limit: 1 });
    events.forEach((layer) =>
      layer.update(
        solid
          .filter(({ count }) => count)
          .map(({ source }) => source.name)
          .reverse(),
      ),
    );
    streets.update();
    focus.update();
    driver.update(driven && speed);
    if (session.live && session.live.actions !== (session.run.record.actions?.length ?? 0)) session.wantFigures();
    panels.get(panel)?.update();
    stage.update();
  };
  const dispose = () => {
    stage.cancel();
    [driver, ...layers].forEach((part) => part.dispose());
  };
  const scene = h('div', 'scene', stage.element, focus.element, driver.element);
  return { element: h('div', 'map', scene, h('aside', {}, menu.element, body)), update, dispose };
}
