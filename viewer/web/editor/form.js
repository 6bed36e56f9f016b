// A form for any part of a pipeline, made from its JSON Schema.

import { button, complain, fill, h, input, select } from '../dom.js';
import { whenTyped } from './draft.js';

/** @import {Json} from '../types.js' */
/** @import {Draft, Edit, Path} from './draft.js' */

const MOST_ENTRIES = 200;

/** The schemas of which a value may fit any one, other than a parameter's. @param {Json} schema @returns {Json[]} */
function alternatives(schema) {
  if (!schema || typeof schema !== 'object') return [{}];
  if (schema.$ref || schema.type === 'null') return [];
  const inner = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  return inner && !schema.properties ? inner.flatMap(alternatives) : [schema];
}

/** @param {Json} schema @param {string} type */
const allows = (schema, type) => [schema.type].flat().includes(type);

/** A value as it would be typed. @param {Json} value @returns {string} */
function typedAs(value, isInside = false) {
  if (Array.isArray(value)) return `[${value.map((item) => typedAs(item, true)).join(', ')}]`;
  if (value && typeof value === 'object')
    return `{${Object.entries(value)
      .map(([key, it]) => `${typedAs(key, true)}: ${typedAs(it, true)}`)
      .join(', ')}}`;
  const isPlain =
    typeof value === 'string' &&
    (!isInside || (/^[\w$./][^,:#[\]{}\n]*$/.test(value) && !/^([\d.e+-]+|true|false|null)$/i.test(value)));
  return isPlain ? value : value === undefined || (value === null && !isInside) ? '' : JSON.stringify(value);
}

/** A description, with what is in backticks as code. @param {string} text */
export function prose(text = '') {
  return h(
    'p',
    'help',
    ...text
      .replace(/\s+/g, ' ')
      .split('`')
      .map((part, index) => (index % 2 ? h('code', {}, part) : part)),
  );
}

export class Form {
  /** @type {Map<string, HTMLElement>} Where the mistakes at each path are shown. */
  #slots = new Map();
  /** @type {Set<string>} */
  #opened = new Set();

  /** @param {Draft} draft */
  constructor(draft) {
    this.draft = draft;
  }

  /** The fields of an object, those that it has first. @param {Json} schema @param {Path} path @param {string[]} leftOut */
  of(schema, path, leftOut) {
    this.#slots.clear();
    return h('div', 'form', this.#slot(path), ...this.#properties(alternatives(schema), path, leftOut));
  }

  /** Shows each mistake at the nearest field. */
  showFaults() {
    this.#slots.forEach((slot) => fill(slot));
    for (const { path, message, help } of this.draft.faults) {
      const slots = (path ?? []).map((_, index) => this.#slots.get(JSON.stringify(path?.slice(0, index + 1))));
      slots.findLast(Boolean)?.append(prose(help ? `${message}; ${help}` : message));
    }
  }

  /** @param {Path} path */
  #slot(path) {
    const slot = h('div', 'faults');
    this.#slots.set(JSON.stringify(path), slot);
    return slot;
  }

  /** @param {Edit} edit */
  #apply(edit, isTyped = false) {
    this.draft.apply([edit], isTyped).catch(complain);
  }

  /** @param {Json[]} objects @param {Path} path @param {string[]} leftOut @returns {HTMLElement[]} */
  #properties(objects, path, leftOut = []) {
    const given = Object.keys(this.draft.at(path) ?? {});
    const names = new Set([...given, ...objects.flatMap((object) => Object.keys(object.properties ?? {}))]);
    return [...names]
      .filter((name) => !leftOut.includes(name))
      .map((name) => {
        const schemas = objects.flatMap((object) =>
          Object.hasOwn(object.properties ?? {}, name) ? [object.properties[name]] : [],
        );
        const isRequired = objects.length === 1 && objects[0].required?.includes(name);
        return this.#field(
          name,
          schemas.length === 1 ? schemas[0] : { ...schemas[0], anyOf: schemas.length ? schemas : [{}] },
          [...path, name],
          { isRequired },
        );
      });
  }

  /** @param {string} name @param {Json} schema @param {Path} path @param {{isRequired?: boolean, isEntry?: boolean}} options @returns {HTMLElement} */
  #field(name, schema, path, { isRequired, isEntry }) {
    const [value, all] = [this.draft.at(path) ?? undefined, alternatives(schema)];
    const objects = all.filter((one) => allows(one, 'object'));
    const lists = all.filter(
      (one) => allows(one, 'array') && alternatives(one.items).some((item) => allows(item, 'object')),
    );
    const isNested =
      value === undefined
        ? objects.length + lists.length === all.length
        : typeof value === 'object' && (Array.isArray(value) ? lists : objects).length > 0;
    const remove =
      (isEntry || (isNested && value !== undefined)) &&
      button('×', () => this.#apply({ path }), 'plain', `Remove ${name}`);
    const help = !isEntry && schema.description && prose(schema.description);
    if (!isNested) {
      const control = this.#control(
        path,
        all,
        typedAs(this.draft.at(path, this.draft.merged)) ||
          (isRequired ? 'required' : typedAs(schema.default).replace(/^(\[]|{})$/, '')),
      );
      return h(
        'div',
        `field${value === undefined ? '' : ' given'}`,
        h('label', 'labelled', h('span', {}, name), control),
        remove,
        help,
        this.#slot(path),
      );
    }
    const [key, body] = [JSON.stringify(path), h('div', 'nested')];
    const count = value !== undefined && h('span', 'muted', ` ${typedAs(value).slice(0, 80)}`);
    const details = h('details', { open: this.#opened.has(key) }, h('summary', { ariaLabel: name }, name, count), body);
    const isList = Array.isArray(value) || !objects.length;
    const build = () => fill(body, ...(isList ? this.#items(lists[0].items, path) : this.#members(objects, path)));
    details.ontoggle = () => {
      this.#opened[details.open ? 'add' : 'delete'](key);
      if (details.open && !body.firstChild) build();
      this.showFaults();
    };
    const element = h('div', `field${value === undefined ? '' : ' given'}`, details, remove, help, this.#slot(path));
    if (details.open) build();
    return element;
  }

  /** @param {Json} schema @param {Path} path */
  #items(schema, path) {
    /** @type {Json[]} */
    const items = this.draft.at(path) ?? [];
    const add = () => this.#add(schema, [...path, items.length]);
    return [
      ...items
        .slice(0, MOST_ENTRIES)
        .map((_, index) => this.#field(`${index + 1}`, schema, [...path, index], { isEntry: true })),
      button('Add an item', add, 'small'),
    ];
  }

  /** @param {Json[]} objects @param {Path} path */
  #members(objects, path) {
    if (objects.some((object) => object.properties)) {
      const use =
        this.draft.at(path) === undefined &&
        button('Use with its defaults', () => this.#apply({ path, value: {} }), 'small');
      return [use, ...this.#properties(objects, path)];
    }
    const [schema, keys] = [objects[0].additionalProperties, Object.keys(this.draft.at(path) ?? {})];
    const name = input(`New name in ${path.at(-1)}`, { placeholder: 'Name' });
    const add = () =>
      name.value.trim() && !keys.includes(name.value.trim()) && this.#add(schema, [...path, name.value.trim()]);
    const entries = keys
      .slice(0, MOST_ENTRIES)
      .map((key) => this.#field(key, schema, [...path, key], { isEntry: true }));
    const more = keys.length > MOST_ENTRIES && prose(`${keys.length - MOST_ENTRIES} more are in the YAML tab.`);
    return [...entries, more, h('div', 'row', name, button('Add', add, 'small', `Add to ${path.at(-1)}`))];
  }

  /** @param {Json} schema @param {Path} path */
  #add(schema, path) {
    this.#opened.add(JSON.stringify(path));
    this.#apply({ path, value: alternatives(schema).every((one) => allows(one, 'object')) ? {} : '' });
  }

  /** @param {Path} path @param {Json[]} all @param {string} placeholder */
  #control(path, all, placeholder) {
    const [text, label] = [typedAs(this.draft.at(path)), path.slice(path[0] === 'components' ? 1 : 0).join('.')];
    const choices = all.map((one) =>
      'const' in one ? [one.const] : (one.enum ?? (allows(one, 'boolean') ? [true, false] : null)),
    );
    const isText = all.every((one) => [one.type].flat().every((type) => ['string', 'null'].includes(type)));
    /** @type {(typed: string) => Edit} */
    const edit = (typed) =>
      !typed.trim() ? { path } : isText ? { path, value: typed } : { path, typed: typed.trim() };
    if (choices.every(Boolean)) {
      const options = [
        ...new Set([
          ...choices
            .flat()
            .filter((choice) => choice !== null)
            .map(String),
          text,
        ]),
      ].filter(Boolean);
      return select(
        label,
        [['', placeholder && `${placeholder} (default)`], ...options],
        (chosen) => this.#apply(edit(chosen), true),
        text,
      );
    }
    const isLong = text.includes('\n') || path.at(-1) === 'code';
    const rows = Math.min(text.split('\n').length + 1, 24);
    const field = isLong
      ? h('textarea', { ariaLabel: label, value: text, rows, spellcheck: false })
      : input(label, { value: text, placeholder });
    whenTyped(field, () => this.#apply(edit(field.value), true));
    return field;
  }
}
