// Sends an alert from a vehicle, within a region that is drawn on the map.

import { ask } from '../api.js';
import { button, h, has, input, labelled, select, toast } from '../dom.js';

/** @import {Pen, Region} from '../scene/pen.js' */
/** @import {Stage} from '../scene/stage.js' */
/** @import {Session} from '../session.js' */
/** @import {Point} from '../types.js' */

const COLOUR = '#f472b6';
const HALF_CORRIDOR = 40;

/** For each shape: what to click, and how many points. @type {Record<string, [string, number]>} */
const SHAPES = {
  circle: ['Click the centre, and then the edge.', 2],
  rectangle: ['Click two opposite corners.', 2],
  corridor: ['Click along the middle of the corridor.', Infinity],
  direction: ['Click where it begins, and then where it leads.', 2],
};

/** @param {string} region @param {Point[]} clicked @returns {Region} */
function regionOf(region, clicked) {
  const points = clicked.map((point) => point.map((value) => Math.round(10 * value) / 10));
  const [[x, y], [toX, toY] = [x, y]] = points;
  if (region === 'circle') return { region, points: [x, y], radius: Math.ceil(Math.hypot(toX - x, toY - y)) || 1 };
  if (region === 'direction')
    return { region, points: [x, y], heading: Number(Math.atan2(toY - y, toX - x).toFixed(3)) };
  return { region, points: points.flat(), radius: region === 'corridor' ? HALF_CORRIDOR : undefined };
}

export class AlertForm {
  /** @type {Region | undefined} */
  #region;
  /** @type {Promise<Point[] | null> | undefined} The points of a region that is being drawn. */
  #drawing;
  sender = input('Sender', { placeholder: 'Click a vehicle' });
  #text = input('Message', { value: 'Hazard ahead' });
  #lifetime = input('Lifetime', { type: 'number', value: '60', min: '1', max: '86400', required: true });
  #destination = input('Destination', { placeholder: 'An address, if it has one' });

  /** @param {Session} session @param {Stage} stage */
  constructor(session, stage) {
    this.session = session;
    this.stage = stage;
    this.radios = session.inputs(
      (port) => port.shape === 'events' && has(port, 'id', 'text', 'region', 'points', 'lifetime'),
    );
    this.radio = select(
      'Radio',
      this.radios.map(({ name }) => name),
    );
    const shapes = Object.keys(SHAPES).map((shape) => button(shape, () => this.#draw(shape)));
    this.element = h(
      'section',
      { hidden: !this.radios.length },
      h('h3', {}, 'Send an alert'),
      this.radios.length > 1 && labelled('Radio', this.radio),
      labelled('From', this.sender),
      labelled('Message', this.#text),
      labelled('Lifetime [s]', this.#lifetime),
      labelled('Destination', this.#destination),
      h('div', 'labelled', h('span', {}, 'Draw a region'), h('div', 'row wrap small', ...shapes)),
      h(
        'div',
        'row end',
        button('Send', () => this.#send(), 'primary'),
      ),
    );
  }

  /** @param {string} shape */
  async #draw(shape) {
    this.#region = undefined;
    const drawing = this.stage.collect(...SHAPES[shape], (pen, clicked) =>
      pen.region(regionOf(shape, clicked), clicked[0], COLOUR),
    );
    this.#drawing = drawing;
    const points = await drawing;
    if (this.#drawing === drawing) this.#drawing = undefined;
    this.stage.isStale = true;
    if (!points) return;
    const isFlat = shape === 'rectangle' && points[0].some((value, axis) => Math.abs(value - points[1][axis]) < 0.2);
    if (points.length < 2 || isFlat) throw new Error(`That is no ${shape}. Draw it again.`);
    this.#region = regionOf(shape, points);
  }

  async #send() {
    const [id, destination] = [this.sender.value.trim(), this.#destination.value.trim() || undefined];
    if (!id) throw new Error('Choose the vehicle that sends it.');
    if (!this.#lifetime.reportValidity()) return;
    if (this.#drawing && !this.stage.finish()) throw new Error('Finish the region on the map, or cancel it with Esc.');
    await this.#drawing;
    // The radio would end the run over an address that does not exist.
    if (destination) await ask('locate', { text: destination });
    await this.#checkEquipped(id);
    const { heading, ...region } = this.#region ?? {};
    const event = { id, text: this.#text.value, lifetime: this.#lifetime.valueAsNumber, destination, ...region };
    await this.session.act({
      input: this.radio.value,
      event: { ...event, heading: typeof heading === 'number' ? `${heading}rad` : undefined },
    });
    [this.#region, this.stage.isStale] = [undefined, true];
    toast(`${id} sends the alert.`);
  }

  /** @param {string} id */
  async #checkEquipped(id) {
    const { component } = this.radios[this.radio.selectedIndex];
    const table = this.session.sources('bodies').find(({ ports }) => ports[0]?.[0] === component);
    if (!table || !this.session.live?.latest[table.name]) return;
    const { total } = await ask('rows', { source: table.name, time: this.session.edge, limit: 1, id });
    if (!total) throw new Error(`${id} has no radio. Those that have one are in the table ${table.name}.`);
  }

  /** @param {Pen} pen */
  write(pen) {
    if (this.#region) pen.region(this.#region, [0, 0], COLOUR);
  }
}
