// Buffers with their flits, and the circle of a deadlock. `still/buffers.rs` draws the same.

import { Quiver, towards } from "./arrows.js";
import { css } from "./colour.js";
import { clamp } from "./dom.js";
import { FLITS } from "./film.js";
/** @import { Stage } from "./stage.js" */
/** @import { Point } from "./types.js" */

/**
 * Each buffer that holds a flit lies on the right of its link, with its front at the receiver.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 */
export function drawBuffers(context, stage) {
  const { film, camera, layout, palette, now } = stage;
  if (!layout.buffering || !stage.showsWires || stage.showsLoads) return;
  const { channels, cells } = layout.buffering;
  const pitch = (camera.unit * 0.17) / channels;
  context.lineWidth = pitch * 0.85;
  for (let buffer = 0; buffer < film.far.length * channels; buffer++) {
    if (film.small(FLITS, buffer * cells) === 0) continue;
    const [back, front] = approach(stage, Math.floor(buffer / channels));
    if (!camera.sees(...front, camera.unit)) continue;
    const length = Math.hypot(back[0] - front[0], back[1] - front[1]) || 1;
    const aside = (camera.unit * 0.05 + pitch * ((buffer % channels) + 0.5)) / length;
    /** @type {(share: number) => Point} */
    const along = (share) => {
      const [x, y] = towards(front, back, (Math.min(length, camera.unit) * share) / cells);
      return [x + (back[1] - front[1]) * aside, y + (front[0] - back[0]) * aside];
    };
    for (let cell = 0; cell < cells; cell++) {
      const slot = film.small(FLITS, buffer * cells + cell) - 1;
      const colour = now.packetIsColoured[slot]
        ? stage.shade(now.packetValues[slot])
        : palette.muted;
      context.strokeStyle = css(slot < 0 ? palette.rule : colour);
      context.beginPath();
      context.moveTo(...along(cell + 0.08));
      context.lineTo(...along(cell + 0.92));
      context.stroke();
    }
  }
}

/**
 * The length of a link, from rim to rim, as its receiver sees it come in.
 * @param {Stage} stage
 * @param {number} wire
 */
function approach(stage, wire) {
  const { film } = stage;
  const back = stage.layout.whole ? -1 : film.wire(film.far[wire], film.near[wire]);
  let [start, end] = [stage.centre(film.near[wire]), stage.wireEnd(wire)];
  if (back >= 0) {
    const middle = stage.wireEnd(back);
    end = stage.centre(film.far[wire]);
    start = [2 * middle[0] - end[0], 2 * middle[1] - end[1]];
  }
  return [towards(start, end, stage.side / 2), towards(end, start, stage.side / 2)];
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 */
export function drawDeadlock(context, stage) {
  const width = clamp(stage.camera.unit * 0.05, 1.5, 3);
  const quiver = new Quiver(width, 4 * width);
  for (const { node, to } of stage.film.failures.flatMap((failure) => failure.circle)) {
    const wire = stage.film.wire(node, to);
    const start = stage.centre(node);
    const [tail, tip] = wire < 0 ? [start, stage.centre(to)] : approach(stage, wire);
    if (wire >= 0 && !stage.layout.whole) {
      quiver.line(towards(start, stage.wireEnd(wire), stage.side / 2), stage.wireEnd(wire));
    }
    quiver.arrow(tail, tip);
  }
  quiver.draw(context, css(stage.palette.alarm), false);
}
