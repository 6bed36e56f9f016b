// Builds elements. Every string becomes a text node or an attribute's value, so users' text stays text.

/** @import {Field, Json} from './types.js' */
/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Partial<HTMLElementTagNameMap[K]>} [properties] A string is its classes.
 * @param {...Child} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === 'string' ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  fill(element, ...children);
  return element;
}

/** Touches the page only if the text is new. @param {Node} node @param {string} text */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A button whose failure is shown. @param {string} text @param {() => unknown} act */
export function button(text, act, className = '', title = '') {
  const onclick = () => Promise.resolve().then(act).catch(complain);
  return h(
    'button',
    {
      type: 'button',
      className,
      title,
      onclick,
      ariaLabel: (/^\w{4}/.test(text) && className !== 'link' ? '' : title) || null,
    },
    text,
  );
}

/**
 * @param {string} label
 * @param {(string | [string, string])[]} options Values, or values with their texts.
 * @param {(value: string) => void} [chosen]
 * @param {string} [value]
 */
export function select(label, options, chosen, value) {
  const element = h('select', { ariaLabel: label, onchange: () => chosen?.(element.value) });
  offer(element, options);
  if (value !== undefined) element.value = value;
  return element;
}

/** @param {HTMLElement} element @param {(string | [string, string])[]} options */
export function offer(element, options) {
  const pairs = options.map((option) => (typeof option === 'string' ? [option, option] : option));
  fill(element, ...pairs.map(([value, text]) => h('option', { value }, text)));
}

/** @param {string} label @param {Partial<HTMLInputElement>} [properties] */
export function input(label, properties = {}) {
  return h('input', { ariaLabel: label, spellcheck: false, autocomplete: 'off', ...properties });
}

/** @param {string} text @param {...Child} controls */
export function labelled(text, ...controls) {
  return h('label', 'labelled', h('span', {}, text), ...controls);
}

/** @param {string} text @param {boolean} checked @param {(checked: boolean) => void} changed */
export function toggle(text, checked, changed) {
  const box = h('input', { type: 'checkbox', checked, onchange: () => changed(box.checked) });
  return h('label', 'toggle', box, text);
}

/** @param {string} colour */
export function swatch(colour) {
  const element = h('i', 'swatch');
  element.style.background = colour;
  return element;
}

/** A row of buttons of which one is pressed. @param {string[]} names @param {(name: string) => void} chosen */
export function tabs(names, chosen) {
  const choose = (/** @type {string} */ name) => {
    buttons.forEach((one, index) => (one.ariaSelected = String(names[index] === name)));
    chosen(name);
  };
  const buttons = names.map((name) => h('button', { role: 'tab', onclick: () => choose(name) }, name));
  return { element: h('nav', { className: 'tabs', role: 'tablist' }, ...buttons), choose };
}

/** Whether keys go to a field. @param {Event} event */
export function isTyping({ target }) {
  return target instanceof Element && target.matches('input:not([type=checkbox], [type=range]), textarea, select');
}

export const toasts = h('div', { className: 'toasts', role: 'status' });

/** @param {string} text */
export function toast(text, className = '') {
  if ([...toasts.children].some((shown) => shown.textContent === text)) return;
  const element = toasts.appendChild(h('div', className, text));
  if (toasts.children.length > 4) toasts.firstChild?.remove();
  setTimeout(() => element.remove(), className === 'bad' ? 8000 : 4000);
}

/** @param {unknown} error */
export function complain(error) {
  toast(error instanceof Error ? error.message : String(error), 'bad');
}

/** A value with the digits that are worth reading. @param {Json} value @returns {string} */
export function shown(value) {
  if (value === null || value === undefined) return '–';
  if (Array.isArray(value)) return `[${value.map(shown).join(', ')}]`;
  if (typeof value !== 'number' || Number.isInteger(value)) return String(value);
  const size = Math.abs(value);
  if (size < 1e-4) return value.toExponential(2);
  return String(Number(size >= 100 ? value.toFixed(1) : value.toPrecision(4)));
}

/** @param {number} seconds */
export function duration(seconds) {
  const [unit, size] = seconds >= 1 || seconds === 0 ? ['s', 1] : seconds >= 1e-3 ? ['ms', 1e-3] : ['µs', 1e-6];
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}

/** As `1:02:03.4`. @param {number} seconds */
export function clockTime(seconds, decimals = 1) {
  const rounded = Number(Math.abs(seconds).toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals + 3, '0');
  return `${seconds < 0 ? '-' : ''}${hours ? `${hours}:${String(minutes).padStart(2, '0')}` : minutes}:${rest}`;
}

/** @param {Field} field */
export function heading({ name, unit }) {
  return unit ? `${name} [${unit}]` : name;
}

/** @param {{fields: Field[]}} holder @param {...string} names */
export function has({ fields }, ...names) {
  return names.every((name) => fields.some((field) => field.name === name));
}
