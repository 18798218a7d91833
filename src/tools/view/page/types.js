// The shape of what `page/mod.rs` writes into the page. This file holds types only.

/** @typedef {[number, number]} Point */
/** @typedef {[number, number, number]} Rgb */

/**
 * @typedef {object} Variable
 * @property {string} name
 * @property {"int" | "float" | "bool" | "node" | "link"} type
 * @property {number} len The words that each holder has.
 * @property {number} track
 */

/**
 * @typedef {{kind: "ramp", low: number, high: number, clipped: boolean}
 *   | {kind: "heat", high: number}
 *   | {kind: "place", rows: number, columns: number}
 *   | {kind: "kinds", first: number, names: string[]}} Scale
 */

/**
 * @typedef {object} Colouring
 * @property {string} name
 * @property {string} title
 * @property {"sites" | "packets" | "queues" | "links"} subject
 * @property {Variable} values
 * @property {Layer[]} layers
 * @property {Scale} scale
 * @property {string} numbers Says what the numbers in the picture are.
 */

/** @typedef {{site: number, values: Variable, coloured: boolean}} Layer */

/**
 * @typedef {Record<"background" | "ink" | "muted" | "rule" | "surface" | "alarm", Rgb>
 *   & Record<"series" | "ramp" | "heat" | "corners", Rgb[]>} Palette
 */

/**
 * @typedef {object} Layout
 * @property {Point} size
 * @property {number} side
 * @property {boolean} tiled
 * @property {boolean} whole
 * @property {{channels: number, cells: number, depth: number} | null} buffering
 * @property {"number" | "binary" | "coordinates" | "vertex"} notation
 * @property {{at: Point, text: string, size: number, anchor: CanvasTextAlign}[]} labels
 */

/**
 * @typedef {object} Cast
 * @property {Variable[]} variables
 * @property {Variable[]} columns
 * @property {{name: string, tracks: number[]}[]} queues
 * @property {{name: string, rom: boolean, cells: number, site: number, columns: Variable[]}[]} memories
 */

/** @typedef {[file: number, first: number, last: number]} Lines */
/** @typedef {{packet: number, node: number, to: number, channel: number}} Blocked */
/** @typedef {{text: string, step: number, node: number | null, lines: Lines | null, circle: Blocked[]}} Failure */
/** @typedef {{name: string, spans: [first: number, last: number][]}} Phase */
/** @typedef {{queue: number, traffic: number, words: number}} Reading */
/** @typedef {{name: string, summary: string, ends: string[], bins: [string, number][]}} Histogram */
/** @typedef {"light" | "dark"} Theme */

/**
 * @typedef {object} Context
 * @property {string[]} phases
 * @property {Lines[][]} verbs For each, the calls that led to it and then the verb.
 * @property {number[]} live
 */

/**
 * @typedef {object} Run
 * @property {string} name
 * @property {{kind: string, dims: number[], size: number, links: string[], vertices: string[], hasBuffers: boolean}} machine
 * @property {Layout} layout
 * @property {Cast} cast
 * @property {number[]} tracks The words in each track.
 * @property {Context[]} contexts
 * @property {{steps: number[], contexts: number[], queue: number[], traffic: number[], words: number[]}} frames
 * @property {{packets: number, node: number, step: number}} peak
 * @property {number} last The last step that was recorded, whether or not it has a frame.
 * @property {number} length The run's last step: a trace may stop early.
 * @property {boolean} isBroken Whether the last step failed under way.
 * @property {boolean} isExcerpt
 * @property {[first: number, last: number, highest: Reading][]} bars
 * @property {Phase[]} phases
 * @property {boolean[]} has By mark.
 * @property {[step: number, wire: number][]} cuts
 * @property {Histogram[]} histograms
 * @property {Failure[]} failures
 * @property {[string, string][]} report
 * @property {Colouring[]} colourings
 * @property {{name: string, text: string}[]} sources
 */

/**
 * @typedef {object} Comparison
 * @property {string} verdict
 * @property {number | null} step
 * @property {number | null} site
 * @property {number | null} packet
 */

/**
 * @typedef {object} Show
 * @property {Run[]} runs
 * @property {Comparison | null} comparison
 * @property {{name: string, colour: Record<Theme, Rgb>, dashed: boolean}[]} marks
 * @property {string} colouring
 * @property {Record<Theme, Palette>} palettes
 * @property {Theme | null} theme
 * @property {number | null} fps
 */

/**
 * The colours of one theme.
 * @typedef {{palette: Palette, marks: {name: string, colour: string, dashed: boolean}[]}} Style
 */

/**
 * What the reader has picked: a processor or cell, or a packet.
 * @typedef {{site: number} | {serial: number}} Selection
 */

export {};
