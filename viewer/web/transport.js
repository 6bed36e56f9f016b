// The bar with play, pause, step, speed and the time slider.

import { ask } from './api.js';
import { button, clockTime, complain, h, input, isTyping, select, write } from './dom.js';

/** @import {Session} from './session.js' */
/** @import {View} from './types.js' */

const SPEEDS = [0.001, 0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 100, 1000];

/** @param {Session} session @returns {View} */
export function transport(session) {
  const { run, live, step } = session;
  const play = button('', () => session.togglePlay(), 'play', 'Play');
  const speeds = [...new Set([...SPEEDS, live?.speed ?? 1])].sort((a, b) => a - b);
  /** @type {[string, string][]} */
  const options = speeds.map((speed) => [String(speed), `${speed}×`]);
  if (live) options.push(['null', 'Full speed']);
  const speed = select('Speed', options, (value) => session.setSpeed(JSON.parse(value)).catch(complain));
  const slider = input('Time', { type: 'range', step: 'any', min: String(run.start) });
  slider.oninput = () => session.seek(slider.valueAsNumber);
  const [time, end] = [h('output', { className: 'time', ariaLabel: 'Clock' }), h('span', 'muted')];
  const follow = button('Live', () => session.seek(Infinity), 'live', 'Go to the present');
  const element = h(
    'footer',
    {},
    button('', () => session.stepBy(-1), 'back', 'Step back'),
    play,
    button('', () => session.stepBy(1), 'forward', 'Step'),
    speed,
    time,
    slider,
    end,
    live && follow,
    live && button('Stop', () => ask('command', 'stop'), '', 'End the run here'),
  );
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    if (isTyping(event) || element.hidden || ![' ', ',', '.'].includes(event.key)) return;
    if (event.key === ' ' && event.target instanceof Element && event.target.matches('button, input, summary')) return;
    event.preventDefault();
    (event.key === ' ' ? session.togglePlay() : session.stepBy(event.key === '.' ? 1 : -1)).catch(complain);
  };
  addEventListener('keydown', onKey);
  let drawn = '';
  const update = () => {
    const last = run.end ?? session.edge;
    const state = [session.time, last, session.isMoving, session.pace, session.following].join();
    if (state === drawn) return;
    drawn = state;
    play.title = play.ariaLabel = session.isMoving ? 'Pause' : 'Play';
    play.classList.toggle('moving', session.isMoving);
    follow.classList.toggle('on', session.following);
    if (document.activeElement !== speed) speed.value = String(session.pace);
    [slider.max, slider.value] = [String(last), String(session.time)];
    write(time, clockTime(session.time, step < 0.1 || session.speed < 0.1 ? 3 : 1));
    write(end, clockTime(last));
  };
  return { element, update, dispose: () => removeEventListener('keydown', onKey) };
}
