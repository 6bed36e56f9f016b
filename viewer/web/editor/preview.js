// The map of the pipeline that is being edited, with the tools that draw on it.

import { Feed } from '../api.js';
import { fill, h, write } from '../dom.js';
import { rectangle } from '../scene/pen.js';
import { Stage } from '../scene/stage.js';
import { Network } from './network.js';
import { placedIn, placingTools } from './placing.js';

/** @import {Json, Point} from '../types.js' */
/** @import {Draft} from './draft.js' */

const BLANK = { origin: [0, 0], fields: [], credit: '', bounds: [-300, -200, 300, 200] };

/** @param {Draft} draft */
export function mapPreview(draft) {
  const stage = new Stage('editor/locate');
  const [network, tools, note] = [new Network(draft, stage), h('div', 'tools'), h('p', 'bad')];
  /** @type {{placed: Point[], areas: Point[][], components: string, source?: string}} */
  const state = { placed: [], areas: [], components: '' };
  const show = (/** @type {Json} */ packet) => {
    const [settings, fields] = JSON.parse(draft.scenery);
    // The camera stays where it is while a network is drawn.
    const source = JSON.stringify([settings?.file, settings?.grid, settings?.ring, fields.length]);
    stage.show({ ...packet, bounds: packet.bounds ?? BLANK.bounds }, source !== state.source);
    if (stage.scenery) stage.scenery.shows.names = !settings?.network;
    state.source = source;
  };
  const fail = (/** @type {Error} */ error) => {
    write(note, draft.faults.length ? '' : error.message);
    show(BLANK);
  };
  const feed = new Feed('editor/scenery', 0, (packet) => (write(note, ''), show(packet)), fail);
  stage.cast.write = (pen) => {
    state.areas.forEach(([corner, opposite]) => pen.area([rectangle(corner, opposite)], '#38bdf8'));
    network.write(pen);
    pen.dots(state.placed, 3.5, '#38bdf8');
  };
  const refresh = () => {
    const groups = draft.names().flatMap((name) => Object.values(draft.at(['components', name, 'groups']) ?? {}));
    state.areas = groups
      .map((group) => group?.area)
      .filter((area) => Array.isArray(area) && area.length === 2 && area.every(Array.isArray));
    [state.placed, stage.isStale] = [placedIn([draft.at(['components']), draft.at(['changes'])]), true];
    const components = JSON.stringify(
      draft.names().map((name) => [name, draft.typeOf(name), !draft.at(['components', name, 'network'])]),
    );
    if (components !== state.components) fill(tools, network.tools(), placingTools(draft, stage), note);
    state.components = components;
  };
  const update = () => {
    feed.want(draft.scenery);
    stage.update();
  };
  return { element: h('div', 'preview', tools, stage.element), refresh, update };
}
