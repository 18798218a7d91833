// Colours as 0xrrggbb numbers, and the scales of `colouring.rs`.

import { clamp } from "./dom.js";
/** @import { Palette, Rgb, Scale } from "./types.js" */

/** Stands for "no colour of its own". */
export const PLAIN = -1;

/** @param {Rgb} rgb */
export function pack([red, green, blue]) {
  return (Math.round(red) << 16) | (Math.round(green) << 8) | Math.round(blue);
}

/** @type {Map<number, string>} */
const spellings = new Map();

/** @param {number | Rgb} colour */
export function css(colour) {
  const packed = typeof colour === "number" ? colour : pack(colour);
  let text = spellings.get(packed);
  if (!text) spellings.set(packed, (text = `#${packed.toString(16).padStart(6, "0")}`));
  return text;
}

/**
 * Black or white, whichever reads better on this colour.
 * @param {number} colour
 */
export function contrasting(colour) {
  const lightness = 0.299 * (colour >> 16) + 0.587 * ((colour >> 8) & 255) + 0.114 * (colour & 255);
  return lightness > 130 ? "#000" : "#fff";
}

/**
 * @param {Rgb} from
 * @param {Rgb} to
 * @param {number} share
 */
export function mix(from, to, share) {
  return /** @type {Rgb} */ (from.map((part, k) => part + (to[k] - part) * share));
}

/**
 * @param {Rgb[]} stops
 * @param {number} low
 * @param {number} high
 * @returns {(value: number) => number}
 */
function gradient(stops, low, high) {
  const shades = Array.from({ length: 256 }, (_, k) => {
    const place = (k / 255) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return pack(mix(stops[below], stops[below + 1], place - below));
  });
  if (high <= low) return () => shades[128];
  return (value) => shades[Math.round(255 * clamp((value - low) / (high - low), 0, 1))];
}

/**
 * @param {Scale} scale
 * @param {Palette} palette
 * @returns {(value: number) => number}
 */
export function shading(scale, palette) {
  const beyond = pack(palette.rule);
  switch (scale.kind) {
    case "ramp": {
      const shade = gradient(palette.ramp, scale.low, scale.high);
      return (value) => (value >= scale.low && value <= scale.high ? shade(value) : beyond);
    }
    case "heat": {
      const shade = gradient(palette.heat, 0, scale.high);
      return (value) => (value > 0 ? shade(value) : PLAIN);
    }
    case "place": {
      const { rows, columns } = scale;
      const [a, b, c, d] = palette.corners;
      const shades = new Int32Array(rows * columns);
      for (let column = 0; column < columns; column++) {
        const [top, bottom] = [
          mix(a, b, column / (columns - 1)),
          mix(c, d, column / (columns - 1)),
        ];
        for (let row = 0; row < rows; row++) {
          shades[row * columns + column] = pack(mix(top, bottom, row / (rows - 1)));
        }
      }
      return (value) => shades[Math.floor(value)] ?? beyond;
    }
    case "kinds": {
      const shades = palette.series.map(pack);
      return (value) => shades[Math.floor(value - scale.first) % shades.length] ?? beyond;
    }
  }
}
