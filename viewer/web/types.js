// What the program tells the page about a run.

/** @typedef {any} Json A value from a pipeline, a record or a table. */
/** @typedef {[number, number]} Point Metres east and north, or pixels right and down. */
/** @typedef {{name: string, kind: string, unit: string, doc: string, default?: Json}} Field */
/** @typedef {{name: string, shape: string, doc: string, tunable: boolean, minor: boolean, fields: Field[]}} Port */

/**
 * @typedef {object} Component
 * @property {string | null} type
 * @property {number | null} step
 * @property {Record<string, string>} units Those of its metrics.
 * @property {string[]} [uses] The components whose resources it uses.
 * @property {string[]} [files]
 * @property {Port[]} [inputs]
 * @property {Port[]} [outputs]
 */

/** @typedef {{from: string, output: string, to: string, input: string, shape?: string, minor?: boolean}} Connection */
/** @typedef {{components: Record<string, Component>, connections: Connection[]}} Graph */

/**
 * @typedef {object} Source A logged table, or an output of a live run.
 * @property {string} name
 * @property {string} shape
 * @property {string | null} role What its fields let it be shown as.
 * @property {Field[]} fields
 * @property {[string, string][]} ports The component and the output of each port that it comes from.
 * @property {boolean} minor
 * @property {boolean} logged
 * @property {number | null} step
 */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} source
 * @property {string} style
 * @property {string[]} y
 * @property {string | null} [x]
 * @property {string | null} [by]
 * @property {[string, string] | null} [only]
 * @property {[number, number] | null} [range]
 */

/**
 * @typedef {object} Run
 * @property {string} title
 * @property {Json} record Its `run.json`.
 * @property {number} start
 * @property {number | null} end
 * @property {Point} origin What positions in packets are relative to.
 * @property {boolean} has_map
 * @property {string[]} notices
 * @property {Source[]} sources
 * @property {Chart[]} charts
 */

/** @typedef {{time: number, paused: boolean, speed: number | null, actions: number, latest: Record<string, number>}} Status */

/** @typedef {{element: HTMLElement, update: () => void, dispose?: () => void}} View `update` comes at each frame. */

export {};
