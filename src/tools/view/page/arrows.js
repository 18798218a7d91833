// What happened in a step: moves, memory accesses and failures. `still/arrows.rs` draws the same.

import { css } from "./colour.js";
import { clamp } from "./dom.js";
import { CARRIED, CLASH, HOP, SWAP, WORDS } from "./film.js";
import { DETAILED } from "./stage.js";
/** @import { Stage } from "./stage.js" */
/** @import { Point, Style } from "./types.js" */

/** More arrows of one kind than this are a blur, so a sample is drawn. */
const MAX_PASSES = 700;

/**
 * The point `distance` from `from` on the way to `to`.
 * @param {Point} from
 * @param {Point} to
 * @param {number} distance
 * @returns {Point}
 */
export function towards([x, y], [toX, toY], distance) {
  const share = distance / (Math.hypot(toX - x, toY - y) || 1);
  return [x + (toX - x) * share, y + (toY - y) * share];
}

/** Arrows that look alike, and are drawn at once. */
export class Quiver {
  /**
   * @param {number} width
   * @param {number} head
   */
  constructor(width, head) {
    this.width = width;
    this.head = head;
    this.shafts = new Path2D();
    this.heads = new Path2D();
  }

  /**
   * @param {Point} from
   * @param {Point} to
   */
  line(from, to) {
    this.shafts.moveTo(...from);
    this.shafts.lineTo(...to);
  }

  /**
   * @param {Point} tail
   * @param {Point} tip
   */
  arrow(tail, tip) {
    const { head, heads } = this;
    const isLong = Math.hypot(tip[0] - tail[0], tip[1] - tail[1]) > head;
    if (isLong) this.line(tail, towards(tip, tail, head * 0.8));
    const [x, y] = towards(tip, tail, head);
    const [across, down] = [(tip[1] - y) * 0.45, (x - tip[0]) * 0.45];
    heads.moveTo(...tip);
    heads.lineTo(x + across, y + down);
    heads.lineTo(x - across, y - down);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} colour
   * @param {boolean} dashed
   */
  draw(context, colour, dashed) {
    context.strokeStyle = context.fillStyle = colour;
    context.lineWidth = this.width;
    context.setLineDash(dashed ? [4, 3] : []);
    context.stroke(this.shafts);
    context.setLineDash([]);
    context.fill(this.heads);
  }
}

/**
 * Arrows on the wires that the step used. Those of a stencil would only hide the picture.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 */
export function drawMoves(context, stage) {
  const { film, camera, layout } = stage;
  if (!stage.showsWires || stage.showsLoads || film.isStencil) return;
  const radius = stage.side / 2;
  const width = clamp(camera.unit * 0.045, 0.8, 1.5);
  const head = Math.min(camera.unit * (layout.tiled ? 0.15 : 0.28), Math.max(9, camera.unit / 9));
  const [carried, read] = [new Quiver(width, head), new Quiver(width, head)];
  const swapped = new Set();
  film.passes(SWAP, (a, b) => swapped.add(film.wire(a, b)).add(film.wire(b, a)));
  film.moves((wire, uses) => {
    const [near, far] = [film.near[wire], film.far[wire]];
    const [start, target] = [stage.centre(near), stage.centre(far)];
    const isInSight = camera.sees(...start, camera.unit) || camera.sees(...target, camera.unit);
    if (layout.tiled && !isInSight) return;
    const quiver = uses & CARRIED || swapped.has(wire) ? carried : read;
    const end = stage.wireEnd(wire);
    const back = layout.whole ? -1 : film.wire(far, near);
    if (back < 0) {
      quiver.arrow(towards(start, end, radius), towards(end, start, radius));
      return;
    }
    // The head stands on the receiver's half, which may be elsewhere if the link wraps.
    quiver.line(towards(start, end, radius), end);
    quiver.arrow(stage.wireEnd(back), towards(target, stage.wireEnd(back), radius));
  });
  read.draw(context, stage.style.marks[WORDS].colour, false);
  carried.draw(context, stage.style.marks[HOP].colour, false);
}

/**
 * Arrows straight from site to site: memory accesses, and moves where links are not drawn.
 * A selected site's stand out.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 * @param {number} selected A site, or -1.
 * @returns {boolean} Whether some were left out.
 */
export function drawPasses(context, stage, selected) {
  const { film, camera } = stage;
  const showsLinks = !film.isWired && camera.unit >= DETAILED;
  let isThinned = false;
  stage.style.marks.forEach((style, mark) => {
    if (mark <= WORDS && !showsLinks) return;
    /** @type {number[][]} */
    const [own, others] = [[], []];
    film.passes(mark, (from, to) => {
      (from === selected || to === selected ? own : others).push(from, to);
    });
    for (const ends of [others, own].filter((ends) => ends.length > 0)) {
      const stride = Math.ceil(ends.length / 2 / MAX_PASSES) | 1;
      isThinned ||= stride > 1;
      const usual = ends === own ? 2 : clamp(camera.unit * 0.05, 0.5, 1.4);
      const width = mark === CLASH ? 2.5 : usual;
      const quiver = new Quiver(width, Math.min(camera.unit * 0.25, 7) + width);
      for (let k = 0; k < ends.length; k += 2 * stride) {
        addPass(quiver, stage, mark, style, [ends[k], ends[k + 1]]);
      }
      const crowding = clamp(12 / Math.sqrt(ends.length / stride), 0.3, 1);
      const isFaint = ends === others && selected >= 0 && mark !== CLASH;
      context.globalAlpha = crowding * (isFaint ? 0.3 : 1);
      quiver.draw(context, style.colour, style.dashed && ends.length < 300);
    }
  });
  context.globalAlpha = 1;
  return isThinned;
}

/**
 * @param {Quiver} quiver
 * @param {Stage} stage
 * @param {number} mark
 * @param {Style["marks"][number]} style
 * @param {[number, number]} sites
 */
function addPass(quiver, stage, mark, { dashed }, sites) {
  const radius = stage.side / 2;
  const [from, to] = sites.map((site) => stage.centre(site));
  if (mark <= WORDS) {
    const [tail, tip] = [towards(from, to, radius * 0.7), towards(to, from, radius * 0.7)];
    quiver.arrow(tail, tip);
    if (mark === SWAP) quiver.arrow(tip, tail);
    return;
  }
  // Reads and writes of one cell run side by side.
  const shift = stage.camera.unit * (dashed ? -0.14 : 0.14);
  const reach = Math.sign(to[1] - from[1]) * radius;
  const [x, y] = [from[0] + shift, from[1] + reach];
  const [across, down] = [to[0] + shift - x, to[1] - reach - y];
  quiver.arrow([x, y], [x + across * stage.progress, y + down * stage.progress]);
}

/**
 * A cross on each link that has failed.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 */
export function drawCuts(context, stage) {
  const { film, camera, layout, palette } = stage;
  const reach = clamp(camera.unit * 0.1, 1.5, 6);
  const width = clamp(camera.unit * 0.04, 0.8, 2);
  const [wires, crosses] = [new Quiver(2 * width, 0), new Quiver(width, 0)];
  // A butterfly's links cross each other in the middle.
  const share = layout.whole ? 0.35 : 1;
  for (const wire of film.cuts) {
    const [start, end] = [stage.centre(film.near[wire]), stage.wireEnd(wire)];
    const [x, y] = start.map((part, k) => part + (end[k] - part) * share);
    const radius = stage.side / 2;
    wires.line(towards(start, end, radius), layout.whole ? towards(end, start, radius) : end);
    crosses.line([x - reach, y - reach], [x + reach, y + reach]);
    crosses.line([x - reach, y + reach], [x + reach, y - reach]);
  }
  wires.draw(context, css(palette.background), false);
  wires.width = width / 2;
  wires.draw(context, css(palette.alarm), true);
  crosses.draw(context, css(palette.alarm), false);
}

/**
 * A ring round each processor at which something failed in this step.
 * @param {CanvasRenderingContext2D} context
 * @param {Stage} stage
 */
export function drawFailures(context, stage) {
  context.strokeStyle = css(stage.palette.alarm);
  context.lineWidth = 3;
  for (const { node } of stage.film.failures) {
    if (node === null) continue;
    context.beginPath();
    context.arc(...stage.centre(node), Math.max(stage.side * 0.72, 7), 0, 2 * Math.PI);
    context.stroke();
  }
}
