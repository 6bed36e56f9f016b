// A map on the page: its canvases, its camera, and what the pointer does there.

import { ask } from '../api.js';
import { button, complain, h, input, isTyping, write } from '../dom.js';
import { Camera } from './camera.js';
import { Painter } from './painter.js';
import { Pen } from './pen.js';
import { Scenery } from './scenery.js';

/** @import {Json, Point} from '../types.js' */

/**
 * @typedef {object} Cast What a view puts on the stage.
 * @property {() => void} [paintGround] Draws with the painter, under everything that stands.
 * @property {() => void} [paint]
 * @property {(pen: Pen) => void} [write]
 * @property {(pixel: Point) => void} [click]
 * @property {() => void} [release] The user moves the camera.
 * @property {() => number[] | null} [bounds] What to show all of, without a map.
 */

/** @typedef {{points: Point[], count: number, preview?: (pen: Pen, points: Point[]) => void, end: (points: Point[] | null) => void}} Tool */

export class Stage {
  camera = new Camera();
  /** @type {Cast} */
  cast = {};
  /** @type {Scenery | undefined} */
  scenery;
  /** Whether something other than the camera has changed since the last picture. */
  isStale = true;
  #drawn = '';
  #mustFit = false;
  /** @type {Tool | null} */
  #tool = null;
  /** @type {Point | null} */
  #pointer = null;
  /** @type {Json} What was last searched for. */
  #found = null;
  #hint = h('div', 'hint');
  #ruler = h('span', 'ruler');
  #credit = h('span');
  #tilt = button('3D', () => this.setTilted(!this.camera.pitch), '', 'Switch between 2D and 3D');

  /** @param {string} locate The request that finds addresses. */
  constructor(locate = 'locate') {
    this.canvases = [h('canvas'), h('canvas', { ariaLabel: 'Map' })];
    const gl = this.canvases[0].getContext('webgl2', { alpha: false });
    this.painter = gl && new Painter(gl);
    this.pen = new Pen(/** @type {CanvasRenderingContext2D} */ (this.canvases[1].getContext('2d')), this.camera);
    const search = input('Search', { type: 'search', className: 'search', placeholder: 'Find an address or a street' });
    search.onchange = () => this.#search(locate, search.value.trim()).catch(complain);
    const zoom = (/** @type {number} */ factor) => () => this.camera.zoom(factor);
    const buttons = [button('+', zoom(1.6), '', 'Zoom in'), button('−', zoom(1 / 1.6), '', 'Zoom out')];
    this.element = h(
      'div',
      'stage',
      ...this.canvases,
      search,
      h(
        'div',
        'camera',
        ...buttons,
        button('All', () => this.fit(), '', 'Show everything'),
        this.#tilt,
      ),
      h('div', 'credit', this.#ruler, this.#credit),
      this.#hint,
    );
    if (!gl) write(this.#hint, 'This browser has no WebGL 2, which the map needs.');
    new ResizeObserver(([{ contentRect }]) => this.#resize(contentRect)).observe(this.element);
    this.#listen(this.canvases[1]);
  }

  /** @param {Json} packet @param {boolean} mustFit */
  show(packet, mustFit) {
    this.scenery?.dispose();
    this.scenery = this.painter ? new Scenery(this.painter, packet) : undefined;
    write(this.#credit, packet.credit);
    this.element.classList.toggle('unmapped', !packet.ways);
    this.isStale = true;
    if (mustFit) this.fit();
  }

  fit() {
    this.cast.release?.();
    Object.assign(this.camera, { bearing: 0, pitch: 0 });
    this.#mustFit = true;
  }

  /** @param {boolean} isTilted */
  setTilted(isTilted) {
    if (!isTilted) this.cast.release?.();
    Object.assign(this.camera, isTilted ? { pitch: 0.95 } : { pitch: 0, bearing: 0 });
  }

  /**
   * Lets the user click some points. It gives `null` if they give up.
   * @param {string} hint
   * @param {number} count With `Infinity`, until Enter or a double click.
   * @param {Tool['preview']} [preview]
   * @returns {Promise<Point[] | null>}
   */
  collect(hint, count, preview) {
    this.cancel();
    write(this.#hint, `${hint}${count === Infinity ? ' Enter or a double click ends it.' : ''} Esc cancels.`);
    this.element.classList.add('picking');
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    return new Promise((resolve) => {
      const end = (/** @type {Point[] | null} */ points) => {
        [this.#tool, this.isStale] = [null, true];
        write(this.#hint, '');
        this.element.classList.remove('picking');
        resolve(points);
      };
      this.#tool = { points: [], count, preview, end };
    });
  }

  /** Ends a line as Enter does, and says whether there was one to end. */
  finish() {
    const tool = this.#tool;
    if (tool?.count !== Infinity || tool.points.length < 2) return false;
    tool.end(tool.points);
    return true;
  }

  cancel() {
    this.#tool?.end(null);
  }

  /** Draws a picture if anything has changed. */
  update() {
    const { camera, painter, scenery, cast, pen } = this;
    if (!painter || !scenery || camera.width === 1) return;
    const bounds = this.#mustFit && (scenery.packet.bounds ?? cast.bounds?.());
    if (bounds) {
      camera.fit(bounds);
      this.#mustFit = false;
    }
    if (!this.isStale && camera.key === this.#drawn) return;
    this.#drawn = camera.key;
    painter.clear(camera, scenery.origin);
    scenery.paintGround(camera);
    cast.paintGround?.();
    painter.setDepth(camera.pitch > 0);
    if (camera.pitch) scenery.paintBuildings(camera);
    cast.paint?.();
    pen.clear();
    this.isStale = scenery.write(pen);
    if (this.#found && camera.pitch < 1.1) {
      pen.lines(
        this.#found.roads.map((/** @type {Json} */ road) => road.line),
        '#38bdf8b0',
        4,
      );
      pen.dots([[this.#found.x, this.#found.y]], 9, '#ffffff', 2.5);
    }
    cast.write?.(pen);
    if (this.#tool && this.#pointer) this.#tool.preview?.(pen, [...this.#tool.points, camera.unproject(this.#pointer)]);
    this.#measure();
  }

  #measure() {
    const decade = 10 ** Math.floor(Math.log10(120 * this.camera.scale));
    const metres = decade * ([5, 2].find((factor) => factor * decade < 120 * this.camera.scale) ?? 1);
    write(this.#ruler, metres >= 1000 ? `${metres / 1000} km` : `${Number(metres.toPrecision(1))} m`);
    write(this.#tilt, this.camera.pitch ? '2D' : '3D');
    this.#ruler.style.width = `${Math.round(metres / this.camera.scale)}px`;
  }

  /** @param {DOMRectReadOnly} size */
  #resize({ width, height }) {
    if (!width || !height) return;
    Object.assign(this.camera, { width, height });
    for (const canvas of this.canvases)
      Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.pen.context.scale(devicePixelRatio, devicePixelRatio);
    this.isStale = true;
  }

  /** @param {string} locate @param {string} text */
  async #search(locate, text) {
    [this.#found, this.isStale] = [null, true];
    if (!text) return;
    this.#found = await ask(locate, { text });
    this.cast.release?.();
    Object.assign(this.camera, { x: this.#found.x, y: this.#found.y, scale: Math.min(this.camera.scale, 0.35) });
    this.isStale = true;
  }

  /** @param {HTMLCanvasElement} canvas */
  #listen(canvas) {
    const { camera } = this;
    const pixel = (/** @type {MouseEvent} */ event) => /** @type {Point} */ ([event.offsetX, event.offsetY]);
    /** @type {{pixel: Point, point: Point, turns: boolean, moved: boolean} | null} */
    let grip = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      grip = {
        pixel: pixel(event),
        point: camera.unproject(pixel(event)),
        turns: event.button > 0 || event.shiftKey,
        moved: false,
      };
    };
    canvas.onpointermove = (event) => {
      const [left, top] = (this.#pointer = pixel(event));
      this.isStale ||= this.#tool !== null;
      if (!grip || !(grip.moved ||= Math.hypot(left - grip.pixel[0], top - grip.pixel[1]) > 4)) return;
      if (grip.turns) return camera.turn(-0.006 * event.movementX, -0.005 * event.movementY);
      this.cast.release?.();
      camera.pin(grip.point, [left, top]);
    };
    canvas.onpointerup = () => setTimeout(() => (grip = null));
    canvas.onclick = (event) => {
      const [tool, moved] = [this.#tool, grip?.moved];
      grip = null;
      if (moved) return;
      if (!tool) return this.cast.click?.(pixel(event));
      const isRepeated = event.detail > 1 && tool.count === Infinity;
      if (isRepeated || tool.points.push(camera.unproject(pixel(event))) === tool.count) tool.end(tool.points);
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    const wheel = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      camera.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pixel(event));
    };
    canvas.addEventListener('wheel', wheel, { passive: false });
    addEventListener('keydown', (event) => {
      if (event.key === 'Escape') this.cancel();
      if (event.key === 'Enter' && !isTyping(event) && this.#tool?.count === Infinity)
        this.#tool.end(this.#tool.points);
    });
  }
}
