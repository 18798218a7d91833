// The whole run from left to right: its phases, its longest queue and its traffic.

import { css, mix } from "./colour.js";
import { brief, byId, element, font, surface } from "./dom.js";
/** @import { Film } from "./film.js" */
/** @import { Palette } from "./types.js" */

/** Heights in pixels. */
const PHASE_ROW = 17;
const CURVE_ROW = 34;
const AXIS_ROW = 15;
const MAX_PHASE_DEPTH = 3;

export class Timeline {
  /** @param {Film} film */
  constructor(film) {
    const { frames, contexts, cast } = film.run;
    this.film = film;
    this.canvas = byId("timeline", HTMLCanvasElement);
    this.phases = frames.contexts.map((context) => contexts[context].phases);
    const deepest = this.phases.reduce((most, open) => Math.max(most, open.length), 0);
    this.depth = Math.min(deepest, MAX_PHASE_DEPTH);
    const traffic = cast.memories.length > 0 ? "accesses" : "hops and swaps";
    const curves = [
      { name: "longest queue", values: frames.queue, series: 1 },
      { name: traffic, values: frames.traffic, series: 0 },
    ].map((curve) => {
      const most = curve.values.reduce((a, b) => Math.max(a, b));
      return { ...curve, most, reading: element("b", "") };
    });
    this.curves = curves.filter(({ most }) => most > 0);
    const labels = byId("curves", HTMLElement);
    labels.style.paddingTop = `${this.depth * PHASE_ROW + 2}px`;
    for (const { name, most, reading } of this.curves) {
      const label = element("p", "", `${name}\n`, reading, ` (peak ${brief(most)})`);
      label.style.height = `${CURVE_ROW}px`;
      labels.append(label);
    }
    this.height = this.depth * PHASE_ROW + this.curves.length * CURVE_ROW + AXIS_ROW + 4;
    this.canvas.style.height = `${this.height}px`;
  }

  /**
   * The frame at which the next or the last change of phase is complete.
   * @param {number} frame
   * @param {number} direction
   */
  phaseBoundary(frame, direction) {
    const name = (/** @type {number} */ k) => JSON.stringify(this.phases[k]);
    let next = frame + direction;
    while (next > 0 && next < this.film.last && name(next) === name(next + 1)) next += direction;
    return next;
  }

  /** @param {number} frame */
  showValues(frame) {
    for (const { values, reading } of this.curves) reading.textContent = brief(values[frame]);
  }

  /** @param {Palette} palette */
  draw(palette) {
    const width = this.canvas.clientWidth;
    const context = surface(this.canvas, width, this.height);
    context.clearRect(0, 0, width, this.height);
    context.font = font(11);
    const pitch = width / Math.max(1, this.film.last);
    for (let depth = 0; depth < this.depth; depth++)
      this.drawPhases(context, palette, depth, pitch);

    let top = this.depth * PHASE_ROW + 2;
    for (const { values, most, series } of this.curves) {
      const bottom = top + CURVE_ROW;
      // A step is drawn over the stretch that leads to its frame.
      const line = new Path2D();
      values.forEach((value, frame) => {
        const y = bottom - (value / most) * (CURVE_ROW - 5);
        line.lineTo(Math.max(0, frame - 1) * pitch, y);
        line.lineTo(frame * pitch, y);
      });
      const area = new Path2D(line);
      area.lineTo(width, bottom);
      area.lineTo(0, bottom);
      context.fillStyle = css(mix(palette.background, palette.series[series], 0.2));
      context.fill(area);
      context.strokeStyle = css(palette.series[series]);
      context.lineWidth = 1.2;
      context.stroke(line);
      top = bottom;
    }
    this.drawAxis(context, palette, top, pitch);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {number} depth
   * @param {number} pitch
   */
  drawPhases(context, palette, depth, pitch) {
    const names = this.phases.map((open) => open.at(depth));
    const known = [...new Set(names)].filter((name) => name !== undefined);
    context.textAlign = "left";
    for (let first = 1, next = 1; first < names.length; first = next) {
      const name = names[first];
      while (next < names.length && names[next] === name) next++;
      if (name === undefined) continue;
      const [x, y, width] = [(first - 1) * pitch, depth * PHASE_ROW, (next - first) * pitch];
      const hue = palette.series[(known.indexOf(name) + 2 * depth) % 6];
      context.fillStyle = css(mix(palette.background, hue, 0.38));
      context.fillRect(x, y, width > 3 ? width - 1 : width, PHASE_ROW - 2);
      if (width < 26) continue;
      context.save();
      context.beginPath();
      context.rect(x, y, width - 4, PHASE_ROW);
      context.clip();
      context.fillStyle = css(palette.ink);
      context.fillText(name, x + 4, y + PHASE_ROW / 2 - 0.5);
      context.restore();
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {number} top
   * @param {number} pitch
   */
  drawAxis(context, palette, top, pitch) {
    const { steps } = this.film.run.frames;
    const width = this.canvas.clientWidth;
    const rough = Math.max(1, ((steps[this.film.last] - steps[0]) * 90) / width);
    const decade = 10 ** Math.floor(Math.log10(rough));
    const interval = decade * ([1, 2, 5].find((k) => k * decade >= rough) ?? 10);
    context.fillStyle = css(palette.muted);
    context.fillRect(0, top, width, 1);
    context.textAlign = "left";
    let free = 0;
    steps.forEach((step, frame) => {
      const x = frame * pitch;
      const isRound = Math.floor(step / interval) !== Math.floor(steps[frame - 1] / interval);
      const room = isRound ? context.measureText(String(step)).width + 6 : 0;
      if (!isRound || x < free || x + room > width) return;
      context.fillRect(x, top, 1, 5);
      context.fillText(String(step), x + 3, top + 10);
      free = x + room;
    });
  }
}
