// Which part of the layout the stage shows, and the pointer gestures that change it.

import { clamp } from "./dom.js";
/** @import { Point } from "./types.js" */

const PADDING = 10;
/** Pixels between neighbours: the most when the picture is fitted, and when zoomed. */
const MAX_FITTED_UNIT = 96;
const MAX_UNIT = 600;
/** A press that moves no further than this is a click. */
const CLICK_SLACK = 4;

export class Camera {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Point} size
   * @param {{move: () => void, click: (x: number, y: number) => void}} on
   */
  constructor(canvas, size, on) {
    this.canvas = canvas;
    this.size = size;
    this.on = on;
    this.width = this.height = this.unit = this.fittedUnit = 1;
    /** Where the layout's origin is on the canvas. */
    this.left = this.top = 0;
    this.isFitted = true;
    new ResizeObserver(() => this.resize()).observe(canvas);
    this.listen();
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.left += (width - this.width) / 2;
    this.top += (height - this.height) / 2;
    [this.width, this.height] = [width, height];
    const fits = [width, height].map((room, k) => Math.max(1, room - 2 * PADDING) / this.size[k]);
    this.fittedUnit = Math.min(...fits, MAX_FITTED_UNIT);
    if (this.isFitted) this.fit();
    else this.on.move();
  }

  /** @param {Camera} other Is followed if it shows a layout of the same size. */
  copy({ size, unit, left, top, isFitted }) {
    if (size.every((side, k) => side === this.size[k]))
      Object.assign(this, { unit, left, top, isFitted });
  }

  fit() {
    this.unit = this.fittedUnit;
    this.left = (this.width - this.size[0] * this.unit) / 2;
    this.top = (this.height - this.size[1] * this.unit) / 2;
    this.isFitted = true;
    this.on.move();
  }

  /**
   * @param {number} factor
   * @param {number} x The point that stays where it is.
   * @param {number} y
   */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const growth = clamp(this.unit * factor, this.fittedUnit / 2, MAX_UNIT) / this.unit;
    this.unit *= growth;
    this.pan((x - this.left) * (1 - growth), (y - this.top) * (1 - growth));
  }

  /**
   * Never loses the picture altogether.
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    const margin = 4 * PADDING;
    this.left = clamp(this.left + right, margin - this.size[0] * this.unit, this.width - margin);
    this.top = clamp(this.top + down, margin - this.size[1] * this.unit, this.height - margin);
    this.isFitted = false;
    this.on.move();
  }

  /**
   * Pans to a place of the layout if it is out of sight.
   * @param {number} x
   * @param {number} y
   */
  reveal(x, y) {
    const [left, top] = [this.left + x * this.unit, this.top + y * this.unit];
    if (!this.isFitted && !this.sees(left, top, -Math.min(this.unit, 4 * PADDING)))
      this.pan(this.width / 2 - left, this.height / 2 - top);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} reach
   */
  sees(x, y, reach) {
    return x > -reach && y > -reach && x < this.width + reach && y < this.height + reach;
  }

  listen() {
    const { canvas } = this;
    /** @type {Map<number, Point>} */
    const pressed = new Map();
    let travelled = 0;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      travelled = pressed.size === 0 ? 0 : Infinity;
      pressed.set(event.pointerId, [event.offsetX, event.offsetY]);
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
      const before = pressed.get(pointerId);
      if (!before) return;
      pressed.set(pointerId, [x, y]);
      travelled += Math.hypot(x - before[0], y - before[1]);
      const other = [...pressed].find(([id]) => id !== pointerId)?.[1];
      if (other) {
        const apart = Math.hypot(before[0] - other[0], before[1] - other[1]) || 1;
        this.zoom(Math.hypot(x - other[0], y - other[1]) / apart, ...other);
      } else if (travelled > CLICK_SLACK) {
        this.pan(x - before[0], y - before[1]);
      }
    });
    canvas.addEventListener("pointerup", (event) => {
      const isClick = pressed.delete(event.pointerId) && travelled <= CLICK_SLACK;
      if (isClick) this.on.click(event.offsetX, event.offsetY);
    });
    canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
        this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), event.offsetX, event.offsetY);
      },
      { passive: false },
    );
  }
}
