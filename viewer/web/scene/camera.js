// Looks at a point of the ground: from straight above, or tilted and with perspective.

/** @import {Point} from '../types.js' */

/** The focal length, in heights of the picture. */
const FOCUS = 1.3;
const STEEPEST = 1.36;

export class Camera {
  x = 0;
  y = 0;
  /** Metres per pixel at the middle. */
  scale = 1;
  /** Counter-clockwise from north, of what is up on the screen. */
  bearing = 0;
  /** 0 looks straight down. */
  pitch = 0;
  width = 1;
  height = 1;

  get focus() {
    return FOCUS * this.height;
  }

  /** It changes whenever the picture does. */
  get key() {
    return [this.x, this.y, this.scale, this.bearing, this.pitch, this.width, this.height].join();
  }

  /** Where a point is on the screen, unless it is behind the camera. @param {number} x @param {number} y @returns {Point | null} */
  project(x, y) {
    const [east, north, cos, sin] = [x - this.x, y - this.y, Math.cos(this.bearing), Math.sin(this.bearing)];
    const ahead = north * cos - east * sin;
    const scale = this.scale + (ahead * Math.sin(this.pitch)) / this.focus;
    if (scale < 0.05 * this.scale) return null;
    return [
      this.width / 2 + (east * cos + north * sin) / scale,
      this.height / 2 - (ahead * Math.cos(this.pitch)) / scale,
    ];
  }

  /** The parts of a line that are in front of the camera. @param {Point[]} line @returns {Point[][]} */
  clip(line) {
    if (!this.pitch) return [line];
    const [cos, sin] = [Math.cos(this.bearing), Math.sin(this.bearing)];
    const room = line.map(
      ([x, y]) => 0.9 * this.scale + (((y - this.y) * cos - (x - this.x) * sin) * Math.sin(this.pitch)) / this.focus,
    );
    /** @type {Point[][]} */
    const parts = [[]];
    line.forEach(([x, y], index) => {
      if (index && room[index] > 0 !== room[index - 1] > 0) {
        const [[fromX, fromY], share] = [line[index - 1], room[index - 1] / (room[index - 1] - room[index])];
        if (room[index] > 0) parts.push([]);
        parts[parts.length - 1].push([fromX + (x - fromX) * share, fromY + (y - fromY) * share]);
      }
      if (room[index] > 0) parts[parts.length - 1].push([x, y]);
    });
    return parts;
  }

  /** The point of the ground at a pixel. @param {Point} pixel @returns {Point} */
  unproject([left, top]) {
    const [right, up, cos, sin] = [
      left - this.width / 2,
      this.height / 2 - top,
      Math.cos(this.bearing),
      Math.sin(this.bearing),
    ];
    const ahead = (up * this.scale) / Math.max(Math.cos(this.pitch) - (up * Math.sin(this.pitch)) / this.focus, 0.05);
    const aside = right * (this.scale + (ahead * Math.sin(this.pitch)) / this.focus);
    return [this.x + aside * cos - ahead * sin, this.y + aside * sin + ahead * cos];
  }

  /** Moves so that a point of the ground is at a pixel. @param {Point} point @param {Point} pixel */
  pin([x, y], pixel) {
    const [nowX, nowY] = this.unproject(pixel);
    this.x += x - nowX;
    this.y += y - nowY;
  }

  /** @param {number} factor @param {Point} [pixel] The one that stays. */
  zoom(factor, pixel = [this.width / 2, this.height / 2]) {
    const point = this.unproject(pixel);
    this.scale = Math.min(Math.max(this.scale / factor, 1e-4), 2e4);
    this.pin(point, pixel);
  }

  /** @param {number} bearing @param {number} pitch */
  turn(bearing, pitch) {
    this.bearing += bearing;
    this.pitch = Math.min(Math.max(this.pitch + pitch, 0), STEEPEST);
  }

  /** @param {number[]} bounds West, south, east and north. */
  fit([west, south, east, north]) {
    [this.x, this.y] = [(west + east) / 2, (south + north) / 2];
    this.scale = 1.12 * Math.max((east - west) / this.width, (north - south) / this.height) || 0.3;
  }
}
