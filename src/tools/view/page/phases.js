// Where a run's phases stand on the timeline. Each has one row and one colour throughout.

import { css, mix } from "./colour.js";
import { clamp } from "./dom.js";
/** @import { Palette, Phase } from "./types.js" */

/** With more rows than this, only names that fit in their bands are written. */
const MAX_NAMED_ROWS = 11;
/** Phases that need yet more rows are only listed. */
const MAX_ROWS = 16;

/** @typedef {[left: number, right: number]} Stretch In whole pixels. */
/** @typedef {{phase: number, row: number, bands: Stretch[], labels: Stretch[]}} Placing */

/**
 * @param {number} phase Its place in order of appearance.
 * @param {Palette} palette
 */
export function phaseColour(phase, palette) {
  return css(mix(palette.background, palette.series[phase % 6], 0.42));
}

/**
 * @param {Phase[]} phases
 * @param {number} width
 * @param {(step: number) => number} x
 * @param {(name: string) => number} measure The room that a name needs.
 */
export function placePhases(phases, width, x, measure) {
  const fitted = phases.map(({ name, spans }) => {
    // A step is drawn over the stretch that leads to it.
    const bands = spans.map(([first, last]) => {
      const left = clamp(Math.round(x(first - 1)), 0, width - 1);
      return /** @type {Stretch} */ ([left, Math.max(left + 1, Math.round(x(last)))]);
    });
    const room = Math.min(measure(name), width);
    const wide = bands.filter(([left, right]) => right - left >= room);
    return { bands, room, labels: wide.map(([left]) => labelAt(left, room, width)) };
  });
  // A name that fits in none of its bands runs on past the first, and keeps others out of its way.
  const named = fitted.map(({ bands, room, labels }) => {
    return { bands, labels: labels.length > 0 ? labels : [labelAt(bands[0][0], room, width)] };
  });
  const placed = stack(named, width, MAX_NAMED_ROWS);
  return placed.length === phases.length ? placed : stack(fitted, width, MAX_ROWS);
}

/**
 * @param {number} left
 * @param {number} room
 * @param {number} width
 * @returns {Stretch}
 */
function labelAt(left, room, width) {
  const start = Math.min(left, width - room);
  return [start, start + room];
}

/**
 * Gives each phase the first row in which it meets no other, if there is one.
 * @param {{bands: Stretch[], labels: Stretch[]}[]} phases
 * @param {number} width
 * @param {number} count The rows.
 */
function stack(phases, width, count) {
  const rows = Array.from({ length: count }, () => new Uint8Array(width));
  /** @type {Placing[]} */
  const placed = [];
  phases.forEach(({ bands, labels }, phase) => {
    const needed = [...bands, ...labels];
    const row = rows.findIndex((taken) => needed.every((it) => !taken.subarray(...it).includes(1)));
    if (row < 0) return;
    for (const stretch of needed) rows[row].fill(1, ...stretch);
    placed.push({ phase, row, bands, labels });
  });
  return placed;
}
