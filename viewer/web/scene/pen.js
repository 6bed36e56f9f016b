// Draws the few things that lie over the scene: names, regions, packets and marks.

/** @import {Camera} from './camera.js' */
/** @import {Point} from '../types.js' */

/**
 * @typedef {object} Region As an alert has it.
 * @property {string} region `rectangle`, `circle`, `corridor` or `direction`.
 * @property {number[]} points As x, y, x, y and so on.
 * @property {number | null} [radius]
 * @property {number | null} [heading]
 */

/** @param {Point} centre @param {number} radius @returns {Point[]} */
export function circle([x, y], radius, from = 0, turn = 2 * Math.PI) {
  const angles = Array.from({ length: 97 }, (_, index) => from + (turn * index) / 96);
  return angles.map((angle) => [x + radius * Math.cos(angle), y + radius * Math.sin(angle)]);
}

/** @param {Point} corner @param {Point} opposite @returns {Point[]} */
export function rectangle([x, y], [farX, farY]) {
  return [
    [x, y],
    [farX, y],
    [farX, farY],
    [x, farY],
  ];
}

export class Pen {
  /** @type {number[][]} The middle, half the width and half the height of each name in this picture. */
  #taken = [];

  /** @param {CanvasRenderingContext2D} context @param {Camera} camera */
  constructor(context, camera) {
    this.context = context;
    this.camera = camera;
  }

  clear() {
    this.context.clearRect(0, 0, this.camera.width, this.camera.height);
    this.#taken = [];
  }

  /** @param {Point[][]} lines */
  #trace(lines, isClosed = false) {
    const { context } = this;
    context.beginPath();
    for (const line of lines.flatMap((line) => this.camera.clip(line))) {
      const pixels = line.map(([x, y]) => this.camera.project(x, y)).filter((pixel) => pixel !== null);
      pixels.forEach(([left, top], index) => (index ? context.lineTo(left, top) : context.moveTo(left, top)));
      if (isClosed) context.closePath();
    }
  }

  /** @param {Point[][]} lines @param {string} colour @param {number} width In pixels. */
  lines(lines, colour, width, isDashed = false) {
    this.#trace(lines);
    Object.assign(this.context, {
      strokeStyle: colour,
      lineWidth: width,
      lineCap: isDashed ? 'butt' : 'round',
      lineJoin: 'round',
    });
    this.context.setLineDash(isDashed ? [7, 5] : []);
    this.context.stroke();
    this.context.setLineDash([]);
  }

  /** @param {Point[][]} outlines @param {string} colour As `#rrggbb`. */
  area(outlines, colour) {
    const { pitch, scale, width } = this.camera;
    const [[x, y], ...rest] = outlines[0] ?? [[0, 0]];
    // A tint over the whole picture would say nothing, and in perspective it would lie over the buildings.
    const isBare = pitch > 0 || rest.some(([farX, farY]) => Math.hypot(farX - x, farY - y) > 1.5 * width * scale);
    if (isBare || outlines.length === 1)
      this.lines(
        outlines.map((outline) => [...outline, outline[0]]),
        colour,
        1.5,
      );
    if (isBare) return;
    this.#trace(outlines, true);
    this.context.fillStyle = `${colour}${outlines.length === 1 ? '1c' : '38'}`;
    this.context.fill();
  }

  /** @param {Region} region @param {Point} sender @param {string} colour */
  region({ region, points: numbers, radius, heading }, sender, colour) {
    const points = numbers.flatMap((x, index) => (index % 2 ? [] : [/** @type {Point} */ ([x, numbers[index + 1]])]));
    const first = points[0] ?? sender;
    if (region === 'rectangle' && points[1]) this.area([rectangle(first, points[1])], colour);
    if (region === 'circle') this.area([circle(first, radius ?? 0)], colour);
    if (region === 'direction')
      this.area([circle(first, radius || 400 * this.camera.scale, (heading ?? 0) - Math.PI / 2, Math.PI)], colour);
    if (region !== 'corridor') return;
    const stretch = (/** @type {Point} */ to, /** @type {number} */ index) => {
      const angle = Math.atan2(to[1] - points[index][1], to[0] - points[index][0]) - Math.PI / 2;
      return [
        ...circle(to, radius ?? 0, angle, Math.PI),
        ...circle(points[index], radius ?? 0, angle + Math.PI, Math.PI),
      ];
    };
    this.area(points.slice(1).map(stretch), colour);
  }

  /** @param {Point[]} points @param {number} radius In pixels. @param {string} colour @param {number} [width] Makes them rings. */
  dots(points, radius, colour, width) {
    const { context } = this;
    context.beginPath();
    for (const [x, y] of points) {
      const pixel = this.camera.project(x, y);
      if (!pixel) continue;
      context.moveTo(pixel[0] + radius, pixel[1]);
      context.arc(...pixel, radius, 0, 2 * Math.PI);
    }
    Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: width ?? 1 });
    if (width) context.stroke();
    else context.fill();
  }

  /** @param {string} text @param {Point | null} pixel @param {{colour: string, angle?: number, above?: number, yields?: boolean}} look */
  label(text, pixel, { colour, angle = 0, above = 0, yields = false }) {
    if (
      !pixel ||
      pixel[0] < -200 ||
      pixel[1] < -200 ||
      pixel[0] > this.camera.width + 200 ||
      pixel[1] > this.camera.height + 200
    )
      return;
    const [x, y] = pixel;
    const [wide, high] = [Math.cos(angle), Math.sin(angle)].map((share) => 3.4 * text.length * Math.abs(share) + 12);
    if (
      yields &&
      this.#taken.some((box) => Math.abs(box[0] - x) < box[2] + wide && Math.abs(box[1] - y) < box[3] + high)
    )
      return;
    this.#taken.push([x, y, wide, high]);
    const { context } = this;
    context.save();
    context.translate(...pixel);
    context.rotate(angle);
    Object.assign(context, {
      font: '500 12px Inter, system-ui, sans-serif',
      textAlign: 'center',
      textBaseline: 'middle',
    });
    Object.assign(context, { fillStyle: colour, strokeStyle: '#141922d0', lineWidth: 3, lineJoin: 'round' });
    context.strokeText(text.slice(0, 80), 0, -above);
    context.fillText(text.slice(0, 80), 0, -above);
    context.restore();
  }
}
