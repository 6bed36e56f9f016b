// The driver's seat: the arrow keys or a gamepad work the throttle and the steering of one car.

import { ask } from '../api.js';
import { button, complain, h, isTyping, write } from '../dom.js';

/** @import {Session} from '../session.js' */
/** @import {Source} from '../types.js' */
/** @import {Focus} from './focus.js' */

/** A stick is taken in these steps, which also makes its dead zone. Each new position is recorded. */
const NOTCHES = 10;

export class Driver {
  #speed = h('b');
  element = h(
    'div',
    { className: 'dashboard', hidden: true },
    this.#speed,
    'Arrow keys or a gamepad',
    button('Leave the car', () => this.leave()),
  );
  /** @type {Set<string>} */
  #keys = new Set();
  #sent = '0,0';
  #isSending = false;
  #listening = new AbortController();
  /** @type {string | undefined} The seat's component, while a car is driven. */
  #seat;

  /** @param {Session} session @param {Focus} focus */
  constructor(session, focus) {
    this.session = session;
    this.focus = focus;
    const press = (/** @type {KeyboardEvent} */ event) => {
      if (!this.#seat || !event.key.startsWith('Arrow') || (event.type === 'keydown' && isTyping(event))) return;
      event.preventDefault();
      this.#keys[event.type === 'keydown' ? 'add' : 'delete'](event.key);
      this.#send();
    };
    const { signal } = this.#listening;
    addEventListener('keydown', press, { signal });
    addEventListener('keyup', press, { signal });
    addEventListener('blur', () => (this.#keys.clear(), this.#send()), { signal });
  }

  /** The seat that can take the vehicles of a table. @param {Source} source */
  seatFor({ ports: [[component, port] = ['', '']] }) {
    const { connections } = this.session.graph;
    const seats = this.session.inputs(
      ({ name }, { inputs = [] }) => name === 'take' && inputs.some((it) => it.name === 'controls'),
    );
    const isJoined = (/** @type {string} */ seat) =>
      connections.some(({ from, to }) => from === seat && to === component);
    return port === 'vehicles' ? seats.map((seat) => seat.component).find(isJoined) : undefined;
  }

  /** @param {string} seat @param {string} id */
  async take(seat, id) {
    await this.session.act({ input: `${seat}.take`, event: { id } });
    this.session.seek(Infinity);
    await ask('command', { speed: 1 });
    await ask('command', 'play');
    [this.#seat, this.#sent, this.element.hidden] = [seat, '0,0', false];
    this.focus.setMode('chase');
  }

  async leave() {
    await this.session.act({ input: `${this.#seat}.take`, event: {} });
    [this.#seat, this.element.hidden] = [undefined, true];
    this.focus.clear();
  }

  /** @param {number | undefined} speed In metres per second. */
  update(speed) {
    if (!this.#seat) return;
    write(this.#speed, speed === undefined ? '…' : `${Math.round(3.6 * speed)} km/h`);
    this.#send();
  }

  #send() {
    const key = (/** @type {string} */ name) => Number(this.#keys.has(`Arrow${name}`));
    // In the standard layout, buttons 7 and 6 are the triggers.
    const pad = navigator.getGamepads?.().find((it) => it?.connected);
    const pedals = (pad?.buttons[7]?.value ?? 0) - (pad?.buttons[6]?.value ?? 0) || -(pad?.axes[1] ?? 0);
    const notched = (/** @type {number} */ value) => Math.trunc(value * NOTCHES) / NOTCHES;
    const [throttle, steering] = [
      key('Up') - key('Down') || notched(pedals),
      key('Left') - key('Right') || notched(-(pad?.axes[0] ?? 0)),
    ];
    if (!this.#seat || this.#isSending || this.#sent === `${throttle},${steering}`) return;
    [this.#sent, this.#isSending] = [`${throttle},${steering}`, true];
    const sent = this.session.act({ input: `${this.#seat}.controls`, event: { throttle, steering } });
    sent.catch(complain).finally(() => ((this.#isSending = false), this.#send()));
  }

  dispose() {
    this.#listening.abort();
  }
}
