// What lies over the machine: memory accesses, and the selection with a packet's path.

import { css } from "./colour.js";
import { clamp } from "./dom.js";
import { SWAP_MARK } from "./film.js";
/** @import { Stage } from "./stage.js" */
/** @import { Selection, Stop } from "./types.js" */

/** More lines than this are a blur, so a sample is drawn. */
const MAX_ACCESSES = 700;

/**
 * Arrows between processors and cells; a selected site's stand out.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 * @param {"light" | "dark"} theme
 * @param {number} selected A site, or -1.
 * @returns {boolean} Whether some were left out.
 */
export function drawAccesses(context, stage, theme, selected) {
  const { film, camera, side } = stage;
  if (film.run.cast.memories.length === 0) return false;
  const head = Math.min(camera.unit * 0.25, 9);
  let isThinned = false;
  film.run.marks.forEach(({ colour, dashed }, mark) => {
    if (mark <= SWAP_MARK) return;
    /** @type {number[][]} */
    const [own, others] = [[], []];
    film.passes(mark, (from, to) => {
      (from === selected || to === selected ? own : others).push(from, to);
    });
    context.strokeStyle = context.fillStyle = css(colour[theme]);
    for (const ends of [others, own]) {
      const stride = Math.ceil(ends.length / 2 / MAX_ACCESSES) | 1;
      isThinned ||= stride > 1;
      const [shafts, heads] = [new Path2D(), new Path2D()];
      const shift = camera.unit * (dashed ? -0.14 : 0.14);
      for (let k = 0; k < ends.length; k += 2 * stride) {
        const [from, to] = [ends[k], ends[k + 1]];
        const reach = (Math.sign(stage.siteY(to) - stage.siteY(from)) * side) / 2;
        const [x, y] = [stage.siteX(from) + shift, stage.siteY(from) + reach];
        const [across, down] = [stage.siteX(to) + shift - x, stage.siteY(to) - reach - y];
        const [tipX, tipY] = [x + across * stage.progress, y + down * stage.progress];
        const [backX, backY] = [across, down].map(
          (way) => (-way * head) / Math.hypot(across, down),
        );
        shafts.moveTo(x, y);
        shafts.lineTo(tipX + backX * 0.8, tipY + backY * 0.8);
        heads.moveTo(tipX, tipY);
        heads.lineTo(tipX + backX + backY * 0.45, tipY + backY - backX * 0.45);
        heads.lineTo(tipX + backX - backY * 0.45, tipY + backY + backX * 0.45);
      }
      const crowding = clamp(12 / Math.sqrt(ends.length / stride), 0.3, 1);
      context.globalAlpha = crowding * (ends === others && selected >= 0 ? 0.3 : 1);
      context.lineWidth = ends === own ? 2 : clamp(camera.unit * 0.05, 0.7, 1.6);
      context.setLineDash(dashed && ends.length < 300 ? [5, 3] : []);
      context.stroke(shafts);
      context.fill(heads);
    }
  });
  context.globalAlpha = 1;
  context.setLineDash([]);
  return isThinned;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 * @param {Selection} selection
 */
export function drawSelection(context, stage, selection) {
  /**
   * A line in ink with a rim, so that it shows on any colour.
   * @param {Path2D} path
   * @param {number[]} dashes
   */
  const outline = (path, dashes = []) => {
    context.lineJoin = "round";
    context.lineWidth = 5;
    context.strokeStyle = css(stage.palette.background);
    context.stroke(path);
    context.lineWidth = 2;
    context.strokeStyle = css(stage.palette.ink);
    context.setLineDash(dashes);
    context.stroke(path);
    context.setLineDash([]);
  };
  const ring = new Path2D();
  if ("site" in selection) {
    const [x, y] = [stage.siteX(selection.site), stage.siteY(selection.site)];
    const side = Math.max(stage.side + 5, 10);
    ring.roundRect(x - side / 2, y - side / 2, side, side, side * (stage.layout.tiled ? 0.2 : 0.5));
  } else {
    const { path, slot, serial } = selection;
    const reached = path.findLastIndex((stop) => stop.frame <= stage.film.frame);
    outline(route(stage, path.slice(Math.max(0, reached))), [4, 4]);
    outline(route(stage, path.slice(0, reached + 1)));
    if (stage.now.serials[slot] === serial && stage.locate(slot)) {
      ring.arc(stage.x, stage.y, Math.max(stage.width / 2 + 2, 6), 0, 2 * Math.PI);
    }
  }
  outline(ring);
}

/**
 * @param {Stage} stage
 * @param {Stop[]} stops
 */
function route(stage, stops) {
  const { film } = stage;
  const path = new Path2D();
  stops.forEach(({ node }, k) => {
    const wire = k === 0 ? -1 : film.wire(stops[k - 1].node, node);
    if (wire >= 0) {
      const from = stops[k - 1].node;
      stage.travel(from, node, stage.layout.whole ? 1 : 0.5);
      path.lineTo(stage.x, stage.y);
      const [endX, endY] = [stage.x, stage.y];
      stage.travel(node, from, stage.layout.whole ? 0 : 0.5);
      if (Math.hypot(stage.x - endX, stage.y - endY) > 2) path.moveTo(stage.x, stage.y);
    }
    path.lineTo(stage.siteX(node), stage.siteY(node));
  });
  return path;
}
