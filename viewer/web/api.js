// Requests to the program.

import { complain } from './dom.js';

/** @import {Json} from './types.js' */

const decoder = new TextDecoder();

/** As `JSON.parse`, but an integer beyond 2^53 keeps its digits, as a BigInt. @param {string} text @returns {Json} */
export function parse(text) {
  /** @type {(key: string, value: Json, written?: {source?: string}) => Json} */
  const exact = (_, value, { source = '' } = {}) =>
    !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  return JSON.parse(text, /(^|[^.\d])\d{16}/.test(text) ? exact : undefined);
}

Object.defineProperty(BigInt.prototype, 'toJSON', {
  value() {
    return /** @type {Json} */ (JSON).rawJSON(String(this));
  },
});

/** The program no longer answers. The page says so once, and not for each request. */
export class Gone extends Error {}

/**
 * Gives a value, or a packet's header with its arrays as further properties.
 * @param {string} name
 * @param {unknown} [request]
 * @returns {Promise<Json>}
 */
export async function ask(name, request = null) {
  const response = await fetch(`api/${name}`, { method: 'POST', body: JSON.stringify(request) }).catch(() => null);
  if (!response?.ok) throw new Gone(response ? await response.text() : 'Simbraid is no longer running.');
  if (response.headers.get('content-type') !== 'application/json') return unpack(await response.arrayBuffer());
  const { value, error, help } = parse(await response.text());
  if (error) throw new Error(help ? `${error}; ${help}` : error);
  return value;
}

/** @param {ArrayBuffer} buffer */
function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const header = JSON.parse(decoder.decode(new Uint8Array(buffer, 4, length)));
  for (const [name, [kind, offset, count]] of Object.entries(header.arrays ?? {})) {
    const type = kind === 'f32' ? Float32Array : kind === 'u32' ? Uint32Array : Uint8Array;
    header[name] = new type(buffer, 4 + length + offset, count);
  }
  return header;
}

/** One of a packet's texts. @param {Uint8Array} bytes @param {Uint32Array} ends @param {number} index */
export function textAt(bytes, ends, index) {
  return decoder.decode(bytes.subarray(index ? ends[index - 1] : 0, ends[index]));
}

/** A live run supplies only what is asked for again and again. */
const RENEWAL = 1000;

/** Keeps one answer up to date, with one request under way at most. */
export class Feed {
  #key = '';
  #busy = false;
  #answered = -Infinity;
  #took = 0;

  /**
   * @param {string} name
   * @param {number} rest The least milliseconds between two requests. Slow ones rest for as long as they took.
   * @param {(answer: Json, request: Json) => void} show
   * @param {(error: Error) => void} [fail]
   */
  constructor(name, rest, show, fail = complain) {
    this.name = name;
    this.rest = rest;
    this.show = show;
    this.fail = fail;
  }

  /**
   * Call this at each frame.
   * @param {Json} request
   * @param {number | null} [version] Of a live source: it changes when there is more to see.
   */
  want(request, version = null) {
    const since = performance.now() - this.#answered;
    if (this.#busy || since < (this.rest && Math.max(this.rest, this.#took))) return;
    const key = JSON.stringify([request, version]);
    if (key === this.#key && (version === null || since < RENEWAL)) return;
    const began = performance.now();
    [this.#key, this.#busy] = [key, true];
    const failed = (/** @type {Error} */ error) => {
      // A run that has just been replaced has other tables.
      if (!(error instanceof Gone) && !(version !== null && error.message.includes('table'))) this.fail(error);
    };
    ask(this.name, request)
      .then((answer) => this.show(answer, request), failed)
      .finally(() => {
        this.#answered = performance.now();
        [this.#busy, this.#took] = [false, this.#answered - began];
      });
  }
}
