// Two ways to put squares and discs on a canvas: smoothly, or a million of them quickly.

import { contrasting, css } from "./colour.js";
import { font } from "./dom.js";

/** The smallest text worth drawing, in pixels. */
export const LEGIBLE = 6.5;

export class SmoothPainter {
  /** @param {CanvasRenderingContext2D} context */
  constructor(context) {
    this.context = context;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} side
   * @param {number} colour
   */
  square(x, y, side, colour, isRounded = side >= 14) {
    const { context } = this;
    context.fillStyle = css(colour);
    if (!isRounded) {
      context.fillRect(x - side / 2, y - side / 2, side, side);
      return;
    }
    context.beginPath();
    context.roundRect(x - side / 2, y - side / 2, side, side, side * 0.16);
    context.fill();
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} colour
   */
  disc(x, y, width, colour) {
    const { context } = this;
    if (width < 3) return this.square(x, y, width, colour);
    context.fillStyle = css(colour);
    context.beginPath();
    context.arc(x, y, width / 2, 0, 2 * Math.PI);
    context.fill();
  }

  /**
   * Writes a number on a shape, if it fits.
   * @param {number} x
   * @param {number} y
   * @param {number} room
   * @param {() => string} label
   * @param {number} on
   */
  number(x, y, room, label, on) {
    const text = room * 0.46 < LEGIBLE ? "" : label();
    const ems = 0.64 * text.length - 0.31 * (text.match(/[.,]/g)?.length ?? 0);
    const fitting = Math.min((room * 0.86) / ems, room * 0.46, 22);
    if (!text || fitting < LEGIBLE) return;
    // Few sizes, since a browser prepares each anew.
    const size = Math.floor(2 * fitting) / 2;
    this.context.font = font(size);
    this.context.textAlign = "center";
    this.context.fillStyle = contrasting(on);
    this.context.fillText(text, x, y + size * 0.05);
  }

  finish() {}
}

export class PixelPainter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {ImageData} image What to paint over; it is changed.
   */
  constructor(context, image) {
    this.context = context;
    this.image = image;
    this.pixels = new Uint32Array(image.data.buffer);
    this.width = image.width;
    this.height = image.height;
    this.ratio = devicePixelRatio;
  }

  /** @type {SmoothPainter["square"]} */
  square(x, y, side, colour) {
    const { pixels, width, height, ratio } = this;
    const left = Math.round((x - side / 2) * ratio);
    const top = Math.round((y - side / 2) * ratio);
    const right = Math.min(width, Math.max(left + 1, Math.round((x + side / 2) * ratio)));
    const bottom = Math.min(height, Math.max(top + 1, Math.round((y + side / 2) * ratio)));
    const pixel = 0xff000000 | ((colour & 255) << 16) | (colour & 0xff00) | (colour >> 16);
    for (let row = Math.max(0, top); row < bottom; row++) {
      for (let column = Math.max(0, left); column < right; column++) {
        pixels[row * width + column] = pixel;
      }
    }
  }

  /** @type {SmoothPainter["disc"]} */
  disc(x, y, width, colour) {
    this.square(x, y, width, colour);
  }

  /** @type {SmoothPainter["number"]} */
  number() {}

  finish() {
    this.context.putImageData(this.image, 0, 0);
  }
}
