// WebGL: compiles the programs, and draws buffers with them.

import { MESHES } from './meshes.js';
import { channels, GROUND, PROGRAMS } from './shaders.js';

/** @import {Camera} from './camera.js' */
/** @import {Point} from '../types.js' */
/** @typedef {{buffer: WebGLBuffer, length: number}} Numbers An array on the GPU. */

const TEXTURE_WIDTH = 2048;

export class Painter {
  /** @type {Map<string, {program: WebGLProgram, uniforms: Map<string, WebGLUniformLocation | null>}>} */
  #programs = new Map();
  /** @type {Record<string, number[]>} */
  #view = {};

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.meshes = new Map(
      Object.entries(MESHES).map(([name, corners]) => [name, this.upload(new Float32Array(corners))]),
    );
    for (const [name, { vertex, fragment }] of Object.entries(PROGRAMS)) {
      const program = gl.createProgram();
      for (const [type, source] of /** @type {const} */ ([
        [gl.VERTEX_SHADER, vertex],
        [gl.FRAGMENT_SHADER, fragment],
      ])) {
        const shader = /** @type {WebGLShader} */ (gl.createShader(type));
        gl.shaderSource(shader, source);
        gl.compileShader(shader);
        if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS))
          throw new Error(`${name}: ${gl.getShaderInfoLog(shader)}`);
        gl.attachShader(program, shader);
      }
      gl.linkProgram(program);
      const names = ['eye', 'turn', 'lens', 'colour', 'style', 'range'];
      this.#programs.set(name, {
        program,
        uniforms: new Map(names.map((it) => [it, gl.getUniformLocation(program, it)])),
      });
    }
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER].forEach((filter) =>
      gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST),
    );
    this.setMeasures(new Float32Array(2).fill(-1));
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {Float32Array} values @param {Numbers} [reused] @returns {Numbers} */
  upload(values, reused) {
    const { gl } = this;
    const buffer = reused?.buffer ?? gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, values, reused ? gl.DYNAMIC_DRAW : gl.STATIC_DRAW);
    return { buffer, length: values.length };
  }

  /** @param {Numbers | undefined} numbers */
  discard(numbers) {
    if (numbers) this.gl.deleteBuffer(numbers.buffer);
  }

  /** @param {Float32Array} measures Two for each road. */
  setMeasures(measures) {
    const { gl } = this;
    const rows = Math.ceil(measures.length / 2 / TEXTURE_WIDTH) || 1;
    const padded = new Float32Array(2 * TEXTURE_WIDTH * rows).fill(-1);
    padded.set(measures);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RG32F, TEXTURE_WIDTH, rows, 0, gl.RG, gl.FLOAT, padded);
  }

  /** Begins a picture. @param {Camera} camera @param {Point} origin What the buffers' positions are relative to. */
  clear({ x, y, scale, bearing, pitch, focus, width, height }, origin) {
    const { gl } = this;
    this.#view = {
      eye: [x - origin[0], y - origin[1], scale * focus, scale],
      turn: [Math.cos(bearing), Math.sin(bearing), Math.cos(pitch), Math.sin(pitch)],
      lens: [(2 * focus) / width, (2 * focus) / height],
    };
    const [red, green, blue] = channels(GROUND);
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clearColor(red, green, blue, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.setDepth(false);
  }

  /** Whether nearer things hide further ones; if not, later ones hide earlier ones. @param {boolean} isOn */
  setDepth(isOn) {
    if (isOn) this.gl.enable(this.gl.DEPTH_TEST);
    else this.gl.disable(this.gl.DEPTH_TEST);
  }

  /**
   * @param {keyof typeof PROGRAMS} name
   * @param {Numbers | undefined} numbers Corners; with a `mesh`, its instances.
   * @param {{colour: string, opacity?: number, mesh?: keyof typeof MESHES, style?: number[], range?: number[]}} look
   */
  draw(name, numbers, { colour, opacity = 1, mesh, style, range }) {
    const [{ gl }, compiled, corners] = [this, this.#programs.get(name), mesh ? this.meshes.get(mesh) : numbers];
    if (!numbers?.length || !compiled || !corners) return;
    gl.useProgram(compiled.program);
    for (const [uniform, values] of Object.entries({
      ...this.#view,
      colour: [...channels(colour), opacity],
      style,
      range,
    })) {
      if (values) gl[values.length === 2 ? 'uniform2fv' : 'uniform4fv'](compiled.uniforms.get(uniform) ?? null, values);
    }
    const { corner, instance } = PROGRAMS[name];
    const count = this.#bind(corners, corner, 0, 0);
    gl.drawArraysInstanced(gl.TRIANGLES, 0, count, mesh ? this.#bind(numbers, instance, 1, 1) : 1);
    instance.forEach((_, index) => gl.disableVertexAttribArray(1 + index));
  }

  /** Gives the number of records. @param {Numbers} numbers @param {number[]} sizes @param {number} first @param {number} divisor */
  #bind({ buffer, length }, sizes, first, divisor) {
    const [{ gl }, stride] = [this, sizes.reduce((sum, size) => sum + size)];
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    sizes.reduce((offset, size, index) => {
      gl.enableVertexAttribArray(first + index);
      gl.vertexAttribPointer(first + index, size, gl.FLOAT, false, 4 * stride, 4 * offset);
      gl.vertexAttribDivisor(first + index, divisor);
      return offset + size;
    }, 0);
    return length / stride;
  }
}
