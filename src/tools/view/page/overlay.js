// The selection: a ring round a processor or cell, or a packet with its path.

import { css } from "./colour.js";
/** @import { Journey, Leg } from "./journey.js" */
/** @import { Stage } from "./stage.js" */

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 * @param {number} site
 */
export function drawRing(context, stage, site) {
  const [x, y] = stage.centre(site);
  const side = Math.max(stage.side + 5, 10);
  const ring = new Path2D();
  ring.roundRect(x - side / 2, y - side / 2, side, side, side * (stage.layout.tiled ? 0.2 : 0.5));
  outline(context, stage, ring);
}

/**
 * The path is solid as far as the packet has come, and has a diamond wherever it waits.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 * @param {Journey} journey
 */
export function drawJourney(context, stage, { legs, slot, serial }) {
  const stops = legs.filter((leg) => leg.kind === "arrival");
  const reached = stops.findLastIndex((stop) => stop.first <= stage.film.frame);
  outline(context, stage, route(stage, stops.slice(Math.max(0, reached))), [4, 4]);
  outline(context, stage, route(stage, stops.slice(0, reached + 1)));
  for (const { node } of legs.filter((leg) => leg.kind === "wait")) {
    // On the rim, where it hides no packet.
    const [x, y] = stage.centre(node).map((middle) => middle - stage.side * 0.42);
    const diamond = new Path2D(`M${x} ${y - 5}l5 5l-5 5l-5 -5z`);
    outline(context, stage, diamond);
    context.fillStyle = css(stage.palette.series[4]);
    context.fill(diamond);
  }
  if (stage.now.serials[slot] === serial && stage.locate(slot)) {
    const ring = new Path2D();
    ring.arc(stage.x, stage.y, Math.max(stage.width / 2 + 2, 6), 0, 2 * Math.PI);
    outline(context, stage, ring);
  }
}

/**
 * A line in ink with a rim, so that it shows on any colour.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 * @param {Path2D} path
 * @param {number[]} dashes
 */
function outline(context, { palette }, path, dashes = []) {
  context.lineJoin = "round";
  context.lineWidth = 5;
  context.strokeStyle = css(palette.background);
  context.stroke(path);
  context.lineWidth = 2;
  context.strokeStyle = css(palette.ink);
  context.setLineDash(dashes);
  context.stroke(path);
  context.setLineDash([]);
}

/**
 * @param {Stage} stage
 * @param {Leg[]} stops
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
