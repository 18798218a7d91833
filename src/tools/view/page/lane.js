// One run on the timeline: its phases, its longest queue and its traffic.

import { css, mix } from "./colour.js";
import { element, font, surface } from "./dom.js";
import { CLASH, WORDS } from "./film.js";
import { phaseColour, placePhases } from "./phases.js";
/** @import { Film } from "./film.js" */
/** @import { Palette, Reading, Show } from "./types.js" */

/** In pixels. */
const PHASE_ROW = 15;
const CURVE_ROW = 28;
const LABEL_PADDING = 4;

/** @typedef {{key: keyof Reading, most: number, series: number, reading: HTMLElement}} Curve */

export class Lane {
  /**
   * @param {Film} film
   * @param {Show} show
   */
  constructor(film, { marks, runs }) {
    const { run } = film;
    this.film = film;
    this.canvas = element("canvas", "");
    this.labels = element("div", "phases");
    const readings = element("p", "readings", element("b", "", runs.length > 1 ? run.name : ""));
    this.element = element("div", "lane", readings, element("div", "", this.canvas, this.labels));

    const kinds = marks.filter((_, mark) => mark < WORDS && run.has[mark]);
    const hasAccesses = run.has.some((has, mark) => has && mark > WORDS && mark < CLASH);
    const traffic = hasAccesses ? "accesses" : kinds.map(({ name }) => `${name}s`).join(" and ");
    /** @type {Curve[]} */
    this.curves = [];
    this.addCurve(readings, "queue", "longest queue", 1);
    this.addCurve(readings, "traffic", run.machine.hasBuffers ? "flit hops" : traffic, 0);
    this.addCurve(readings, "words", "values read or compared", 2);
  }

  /**
   * @param {HTMLElement} readings
   * @param {keyof Reading} key
   * @param {string} name
   * @param {number} series
   */
  addCurve(readings, key, name, series) {
    const { bars, frames, isExcerpt } = this.film.run;
    const values = [...bars.map((bar) => bar[2][key]), ...frames[key]];
    const most = values.reduce((a, b) => Math.max(a, b));
    if (most === 0) return;
    const reading = element("b", "");
    reading.style.minWidth = `${String(most).length}ch`;
    const peak = isExcerpt ? ` (at most ${most} in this excerpt)` : ` (peak ${most})`;
    readings.append(element("span", key, element("i", "swatch"), `${name} `, reading, peak));
    this.curves.push({ key, most, series, reading });
  }

  /** @param {number} step */
  showValues(step) {
    const { film } = this;
    const hasEnded = step > film.run.last;
    for (const { key, reading } of this.curves) {
      const isUnknown = key !== "queue" && (hasEnded || film.isBroken);
      reading.textContent = isUnknown ? "–" : String(film.run.frames[key][film.frame]);
    }
    for (const label of this.labels.children) {
      label.classList.toggle("open", !hasEnded && film.context.phases.includes(label.textContent));
    }
  }

  /**
   * @param {Palette} palette
   * @param {number} width
   * @param {(step: number) => number} x
   * @param {Lane[]} lanes Their curves share a scale.
   */
  draw(palette, width, x, lanes) {
    const { phases, failures } = this.film.run;
    const ruler = surface(this.canvas, 1, 1);
    ruler.font = font(11);
    /** @param {string} name */
    const measure = (name) => Math.ceil(ruler.measureText(name).width) + 2 * LABEL_PADDING;
    const placed = placePhases(phases, width, x, measure);
    let top = PHASE_ROW * placed.reduce((rows, { row }) => Math.max(rows, row + 1), 0);
    const pitch = Math.round(CURVE_ROW / Math.sqrt(lanes.length));
    const height = Math.max(top + this.curves.length * pitch, 8);
    this.canvas.style.height = `${height}px`;
    const context = surface(this.canvas, width, height);
    context.clearRect(0, 0, width, height);

    this.labels.replaceChildren();
    for (const { phase, row, bands, labels } of placed) {
      context.fillStyle = phaseColour(phase, palette);
      for (const [left, right] of bands) {
        context.fillRect(left, row * PHASE_ROW, Math.max(1, right - left - 1), PHASE_ROW - 1);
      }
      for (const [left, right] of labels) {
        const label = element("span", "", phases[phase].name);
        label.style.translate = `${left}px ${row * PHASE_ROW}px`;
        label.style.width = `${right - left}px`;
        this.labels.append(label);
      }
    }
    for (const { key, series } of this.curves) {
      const alike = lanes.flatMap((lane) => lane.curves).filter((curve) => curve.key === key);
      const scale = (pitch - 4) / Math.max(...alike.map((curve) => curve.most));
      top += pitch;
      const outline = this.outline(key, x, top - 0.5, scale);
      context.fillStyle = css(mix(palette.background, palette.series[series], 0.2));
      context.fill(outline);
      context.strokeStyle = css(palette.series[series]);
      context.lineWidth = 1.2;
      context.lineJoin = "round";
      context.stroke(outline);
    }
    context.fillStyle = css(palette.alarm);
    for (const { step } of failures) context.fillRect(x(step) - 3, 0, 6, height);
  }

  /**
   * @param {keyof Reading} key
   * @param {(step: number) => number} x
   * @param {number} bottom
   * @param {number} scale
   */
  outline(key, x, bottom, scale) {
    const path = new Path2D();
    const { bars } = this.film.run;
    bars.forEach(([first, last, reading], k) => {
      if (bars[k - 1]?.[1] !== first - 1) path.moveTo(x(first - 1), bottom);
      path.lineTo(x(first - 1), bottom - reading[key] * scale);
      path.lineTo(x(last), bottom - reading[key] * scale);
      if (bars[k + 1]?.[0] !== last + 1) path.lineTo(x(last), bottom);
    });
    return path;
  }
}
