// Says what the colours mean.

import { PLAIN, css } from "./colour.js";
import { brief, element, surface } from "./dom.js";
import { SWAP } from "./film.js";
/** @import { Stage } from "./stage.js" */

/** @param {Stage} stage */
export function legend(stage) {
  const { film, palette } = stage;
  const { scale, values, subject, numbers } = stage.colouring;
  /** @param {number} value */
  const end = (value) => film.label(values.type, value) || brief(value);
  /** @param {number} value */
  const shade = (value) => css(stage.shade(value) === PLAIN ? palette.surface : stage.shade(value));
  /** @type {HTMLElement[]} */
  const parts = [];

  if (scale.kind === "kinds") {
    parts.push(...scale.names.map((name, k) => swatch("swatch", shade(scale.first + k), name)));
  } else if (scale.kind === "place") {
    const [down, across] = [scale.rows, scale.columns].map((side) => Math.min(side, 14));
    const map = patchwork(40, 40, across, down, (column, row) => {
      const place = Math.round((row * (scale.rows - 1)) / (down - 1)) * scale.columns;
      return shade(place + Math.round((column * (scale.columns - 1)) / (across - 1)));
    });
    parts.push(element("span", "key", map, "Each colour is a place on the grid, as on this map."));
  } else {
    const low = scale.kind === "ramp" ? scale.low : 0;
    const range = scale.high - low;
    const stops = values.type === "float" ? 100 : Math.min(100, range + 1);
    const bar = patchwork(160, 12, stops, 1, (k) =>
      shade(Math.min(scale.high, low + (range * k) / Math.max(1, stops - 1))),
    );
    parts.push(element("span", "key", end(low), bar, end(scale.high)));
    if (scale.kind === "ramp" && scale.clipped) {
      parts.push(swatch("swatch", css(palette.rule), "beyond this range"));
    }
  }
  if (subject === "links") {
    const note =
      "Crossings so far, on the sender's end. Seen from afar, a processor shows its busiest link.";
    parts.push(element("span", "key", note));
  }
  if (values.type !== "link") parts.push(element("span", "key", `numbers: ${numbers}`));
  if (stage.layout.buffering && subject !== "links") {
    const { cells, depth } = stage.layout.buffering;
    const part = cells < depth ? `, the first ${cells} of ${depth} places` : "";
    parts.push(element("span", "key", `beside links: flits in buffers${part}`));
  }
  /** By name, since hops and swaps look alike. @type {Map<string, HTMLElement>} */
  const arrows = new Map();
  stage.style.marks.forEach(({ name, colour, dashed }, mark) => {
    const title = mark <= SWAP ? "moved" : name;
    if (film.run.has[mark])
      arrows.set(title, swatch(dashed ? "stroke dashed" : "stroke", colour, title));
  });
  parts.push(...arrows.values());
  return parts;
}

/**
 * @param {string} className
 * @param {string} colour
 * @param {string} name
 */
function swatch(className, colour, name) {
  const sample = element("i", className);
  sample.style.color = colour;
  return element("span", "key", sample, name);
}

/**
 * @param {number} width
 * @param {number} height
 * @param {number} across
 * @param {number} down
 * @param {(column: number, row: number) => string} colour
 */
function patchwork(width, height, across, down, colour) {
  const canvas = element("canvas", "");
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = surface(canvas, width, height);
  for (let row = 0; row < down; row++) {
    for (let column = 0; column < across; column++) {
      context.fillStyle = colour(column, row);
      // On whole pixels, or the patches would have seams.
      const left = Math.round((column * width) / across);
      context.fillRect(left, Math.round((row * height) / down), width, height);
    }
  }
  return canvas;
}
