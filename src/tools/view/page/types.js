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
 * @property {{kind: "processors" | "packets" | "queues" | "links"} | {kind: "cells", site: number}} subject
 * @property {Variable} values
 * @property {Scale} scale
 */

/**
 * @typedef {Record<"background" | "ink" | "muted" | "rule" | "surface", Rgb>
 *   & Record<"series" | "ramp" | "heat" | "corners", Rgb[]>} Palette
 */

/**
 * @typedef {object} Layout
 * @property {Point} size
 * @property {number} side
 * @property {boolean} tiled
 * @property {boolean} whole
 * @property {{at: Point, text: string, size: number, anchor: CanvasTextAlign}[]} labels
 */

/**
 * @typedef {object} Cast
 * @property {Variable[]} variables
 * @property {Variable[]} columns
 * @property {{name: string, tracks: number[]}[]} queues
 * @property {{name: string, rom: boolean, cells: number, site: number, columns: Variable[]}[]} memories
 */

/**
 * @typedef {object} Context
 * @property {string[]} phases
 * @property {[file: number, first: number, last: number][]} verbs
 * @property {number[]} live
 */

/**
 * @typedef {object} Run
 * @property {{kind: string, dims: number[], size: number, links: string[]}} machine
 * @property {Layout} layout
 * @property {Cast} cast
 * @property {number[]} tracks The words in each track.
 * @property {Context[]} contexts
 * @property {{steps: number[], contexts: number[], queue: number[], traffic: number[]}} frames
 * @property {{packets: number, node: number, step: number}} peak
 * @property {{name: string, colour: Record<"light" | "dark", Rgb>, dashed: boolean}[]} marks
 * @property {Colouring[]} colourings
 * @property {number} colouring
 * @property {Record<"light" | "dark", Palette>} palettes
 * @property {"light" | "dark" | null} theme
 * @property {number | null} fps
 * @property {{name: string, text: string}[]} sources
 */

/**
 * What the reader has picked: a processor or cell, or a packet with its stops.
 * @typedef {{site: number} | {slot: number, serial: number, path: Stop[]}} Selection
 */

/** @typedef {{frame: number, node: number}} Stop */

export {};
