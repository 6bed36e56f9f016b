// Puts the boxes of a graph on a grid. Pipelines are full of loops, so instead of layering them, boxes are swapped
// until arrows are short, lead rightwards, and cross neither boxes nor each other.

/** @import {Point} from '../types.js' */
/** @typedef {{from: number, to: number, weight: number, isOneWay: boolean}} Edge Between the boxes with these numbers. */

/** About how many pairs of things may be compared in all, which keeps a large graph quick. */
const EFFORT = 12_000_000;
const MOST_TRIES = 30_000;

/** Positive on one side of the line from `a` to `b`, and negative on the other. @param {Point} a @param {Point} b @param {Point} point */
const side = (a, b, point) => (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0]);

/** @param {Point[]} cells @param {Edge[]} edges */
function ugliness(cells, edges) {
  let sum = 0;
  edges.forEach(({ from, to, weight, isOneWay }, index) => {
    const [a, b] = [cells[from], cells[to]];
    const [across, down] = [b[0] - a[0], b[1] - a[1]];
    let own = across ** 2 + 0.45 * down ** 2 + (isOneWay ? 1.6 * Math.max(0, 1 - across) : 0);
    for (const cell of cells) {
      const isBetween = (cell[0] - a[0]) * (cell[0] - b[0]) + (cell[1] - a[1]) * (cell[1] - b[1]) < 0;
      if (isBetween && Math.abs(side(a, b, cell)) < 0.33 * (Math.abs(across) + Math.abs(down))) own += 14;
    }
    for (let other = 0; other < index; other++) {
      const [c, d] = [cells[edges[other].from], cells[edges[other].to]];
      if (side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0) own += 4 * edges[other].weight;
    }
    sum += weight * own;
  });
  return sum;
}

/** The column and the row of each box. The same graph always gives the same. @param {number} count @param {Edge[]} edges @returns {Point[]} */
export function arrange(count, edges) {
  const columns = Math.ceil(Math.sqrt(count)) + 1;
  /** @type {Point[]} Those after the first `count` are free. */
  const cells = Array.from({ length: columns * columns }, (_, index) => [index % columns, Math.floor(index / columns)]);
  const tries = Math.min(MOST_TRIES, EFFORT / (1 + edges.length * (edges.length / 2 + count)));
  let [seed, present] = [1, ugliness(cells.slice(0, count), edges)];
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  for (let attempt = 0; attempt < tries && edges.length; attempt++) {
    const [one, other] = [Math.floor(random() * count), Math.floor(random() * cells.length)];
    const swap = () => ([cells[one], cells[other]] = [cells[other], cells[one]]);
    swap();
    const next = ugliness(cells.slice(0, count), edges);
    // Early on, a swap for the worse is often kept, to get out of dead ends.
    if (next - present < -4 * (1 - attempt / tries) ** 2 * Math.log(random())) present = next;
    else swap();
  }
  const used = [0, 1].map((axis) =>
    [...new Set(cells.slice(0, count).map((cell) => cell[axis]))].sort((a, b) => a - b),
  );
  return cells.slice(0, count).map(([column, row]) => [used[0].indexOf(column), used[1].indexOf(row)]);
}
