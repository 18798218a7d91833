// The steps from left to right, with a lane for each run.

import { css } from "./colour.js";
import { byId, font, surface } from "./dom.js";
import { Lane } from "./lane.js";
/** @import { Film } from "./film.js" */
/** @import { Palette, Show } from "./types.js" */

/** The least number of pixels between two numbers on the axis. */
const TICK_ROOM = 70;

export class Timeline {
  /**
   * @param {Film[]} films
   * @param {Show} show
   * @param {number[]} steps Those that can be shown.
   */
  constructor(films, show, steps) {
    this.first = steps[0];
    this.last = steps[steps.length - 1];
    this.difference = show.comparison?.step ?? null;
    this.axis = byId("axis", HTMLCanvasElement);
    this.lanes = films.map((film) => new Lane(film, show));
    this.axis.before(...this.lanes.map((lane) => lane.element));
    this.scrubber = byId("scrubber", HTMLInputElement);
    this.scrubber.min = String(this.first);
    this.scrubber.max = String(this.last);
  }

  /** @param {number} step */
  showStep(step) {
    this.scrubber.value = String(step);
    this.scrubber.ariaValueText = `step ${step}`;
    for (const lane of this.lanes) lane.showValues(step);
  }

  /** @param {Palette} palette */
  draw(palette) {
    const width = Math.max(1, this.axis.clientWidth);
    const length = Math.max(1, this.last - this.first);
    /** @param {number} step */
    const x = (step) => ((step - this.first) / length) * width;
    for (const lane of this.lanes) lane.draw(palette, width, x, this.lanes);

    const context = surface(this.axis, width, this.axis.clientHeight);
    context.clearRect(0, 0, width, this.axis.clientHeight);
    context.font = font(11);
    context.fillStyle = css(palette.muted);
    context.fillRect(0, 0, width, 1);
    const rough = Math.max(1, (length * TICK_ROOM) / width);
    const decade = 10 ** Math.floor(Math.log10(rough));
    const interval = decade * ([1, 2, 5].find((k) => k * decade >= rough) ?? 10);
    const start = Math.ceil(this.first / interval) * interval;
    for (let step = start; step <= this.last; step += interval) {
      const room = context.measureText(String(step)).width + 3;
      context.fillRect(Math.min(x(step), width - 1), 0, 1, 5);
      context.fillText(String(step), x(step) + (x(step) + room > width ? -room : 3), 10);
    }
    if (this.difference !== null) {
      const at = x(this.difference);
      context.fillStyle = css(palette.series[0]);
      context.fill(new Path2D(`M${at} 0l6 8h-12z`));
    }
  }
}
