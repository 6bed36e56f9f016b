// The pipeline as it is being edited. The program makes each change in the text, and checks the result.

import { ask } from '../api.js';

/** @import {Component, Connection, Json} from '../types.js' */
/** @typedef {(string | number)[]} Path */
/** @typedef {{path: Path, value?: Json, typed?: string, extend?: Json[]}} Edit Without a value, it removes what is there. */
/** @typedef {{message: string, help: string | null, place: [number, number] | null, path: Path | null}} Fault */

/** Typing within this many milliseconds is undone as one. */
const BURST = 1500;

export class Draft {
  /** @type {Json} Its values; `null` while the text is not valid YAML. */
  tree = null;
  /** @type {Json} The same over those of the files that it extends, if it extends any. */
  merged = null;
  /** @type {Record<string, Component>} */
  components = {};
  /** @type {Fault[]} */
  faults = [];
  /** It changes when the map does. */
  scenery = '';
  /** @type {(isTyped: boolean) => void} */
  changed = () => {};
  /** @type {string[]} */
  #history = [];
  #typedAt = -Infinity;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /** @param {{name: string, text: string, schema: Json, examples: Record<string, Json>}} opened */
  constructor({ name, text, schema, examples }) {
    this.name = name;
    this.text = text;
    this.saved = text;
    this.schema = schema;
    this.examples = examples;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /** @param {Path} path @param {Json} tree @returns {Json} */
  at(path, tree = this.tree) {
    return path.reduce(
      (within, step) =>
        within && typeof within === 'object' && Object.hasOwn(within, step) ? within[step] : undefined,
      tree,
    );
  }

  /** The path of a new item at the end of a list. @param {Path} path */
  endOf(path) {
    const list = this.at(path);
    return [...path, Array.isArray(list) ? list.length : 0];
  }

  /** Its own components, and those of the files that it extends. */
  names() {
    return this.#takenNames().filter((name) => this.at(['components', name]) !== null || name in this.components);
  }

  /** The same, and those that it removes with `null`. */
  #takenNames() {
    return [...new Set([...Object.keys(this.at(['components']) ?? {}), ...Object.keys(this.components)])];
  }

  /** Whether a component comes from a file that this one extends. @param {string} name */
  inherits(name) {
    return this.merged !== null && this.at(['components', name, 'type']) === undefined;
  }

  /** @param {string} name @returns {string} */
  typeOf(name) {
    return String(this.at(['components', name, 'type']) ?? this.components[name]?.type ?? '');
  }

  /** A name that a map lacks. @param {Path} path @param {string} stem */
  freeName(path, stem, number = 0) {
    const taken = path.join() === 'components' ? this.#takenNames() : Object.keys(this.at(path) ?? {});
    while (taken.includes(`${stem}${number || ''}`)) number = Math.max(number, 1) + 1;
    return `${stem}${number || ''}`;
  }

  /** Its own, and then those of the files that it extends. @returns {Connection[]} */
  connections() {
    const [own, all] = [this.tree, this.merged].map((tree) => [this.at(['connections'], tree) ?? []].flat());
    return [...own, ...all.slice(0, Math.max(all.length - own.length, 0))].map((written) => {
      const ends = typeof written === 'string' ? written.split('->') : [written?.from, written?.to];
      const [[from, ...output], [to, ...input]] = [0, 1].map((end) =>
        String(ends[end] ?? '')
          .trim()
          .split('.'),
      );
      return { from, output: output.join('.'), to, input: input.join('.') };
    });
  }

  /** One at a time, each on the text that the last has left. @template T @param {() => Promise<T>} work */
  #enqueue(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {string} text @param {Edit[]} edits */
  async #check(text, edits) {
    const { scenery, ...checked } = await ask('editor/edit', { text, edits });
    Object.assign(this, checked, { scenery: JSON.stringify(scenery) });
  }

  /**
   * @param {Edit[] | string} change Edits, or a whole new text.
   * @param {boolean} isTyped Whether it comes from a field that keeps the focus.
   */
  apply(change, isTyped = false) {
    return this.#enqueue(async () => {
      const before = this.text;
      await (typeof change === 'string' ? this.#check(change, []) : this.#check(before, change));
      if (this.text !== before && !(isTyped && performance.now() - this.#typedAt < BURST)) this.#history.push(before);
      this.#typedAt = isTyped ? performance.now() : -Infinity;
      this.changed(isTyped);
    });
  }

  undo() {
    return this.#enqueue(async () => {
      await this.#check(this.#history.pop() ?? this.text, []);
      this.changed(false);
    });
  }

  save() {
    return this.#enqueue(async () => {
      await ask('editor/save', { text: this.text, saved: this.saved });
      this.saved = this.text;
      this.changed(true);
    });
  }
}

/**
 * Calls `act` when the user pauses in a field, or leaves it.
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {() => void} act
 */
export function whenTyped(field, act) {
  /** @type {number | undefined} */
  let timer;
  const flush = () => {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    act();
  };
  field.addEventListener('input', () => {
    clearTimeout(timer);
    timer = setTimeout(flush, 250);
  });
  field.addEventListener('blur', flush);
}
