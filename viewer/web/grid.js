// A table whose cells are changed in place, so that a row can be clicked while the run goes on.

import { fill, h, write } from './dom.js';

export class Grid {
  #head = h('tr');
  #body = h('tbody');
  element = h('div', 'grid', h('table', {}, h('thead', {}, this.#head), this.#body));

  /** @param {{row?: (index: number) => void, column?: (index: number) => void}} [clicked] */
  constructor(clicked = {}) {
    this.clicked = clicked;
    this.element.classList.toggle('clickable', Boolean(clicked.row));
  }

  /** @param {{text: string, title?: string, isNumber?: boolean}[]} columns */
  setColumns(columns) {
    this.columns = columns;
    const cell = (/** @type {typeof columns[0]} */ { text, title = '', isNumber }, /** @type {number} */ index) =>
      h('th', { title, className: isNumber ? 'number' : '', onclick: () => this.clicked.column?.(index) }, text);
    fill(this.#head, ...columns.map(cell));
    fill(this.#body);
  }

  /** @param {number} column @param {boolean} isDescending */
  setSorted(column, isDescending) {
    [...this.#head.cells].forEach(
      (cell, index) => (cell.ariaSort = index !== column ? null : isDescending ? 'descending' : 'ascending'),
    );
  }

  /** @param {string[][]} rows @param {number} [chosen] */
  setRows(rows, chosen) {
    const body = this.#body;
    while (body.rows.length > rows.length) body.deleteRow(-1);
    rows.forEach((texts, index) => {
      const cells = () => (this.columns ?? []).map(({ isNumber }) => h('td', isNumber ? 'number' : ''));
      const row =
        body.rows[index] ?? body.appendChild(h('tr', { onclick: () => this.clicked.row?.(index) }, ...cells()));
      row.classList.toggle('chosen', index === chosen);
      texts.forEach((text, column) => write(row.cells[column], text));
    });
  }
}
