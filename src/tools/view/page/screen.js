// One run's picture, with the line of text above it.

import { drawCuts, drawFailures, drawMoves, drawPasses } from "./arrows.js";
import { drawBuffers, drawDeadlock } from "./buffers.js";
import { Camera } from "./camera.js";
import { brief, element } from "./dom.js";
import { NODE, SERIAL } from "./film.js";
import { journeyOf } from "./journey.js";
import { drawJourney, drawRing } from "./overlay.js";
import { Stage } from "./stage.js";
/** @import { Film } from "./film.js" */
/** @import { Journey } from "./journey.js" */
/** @import { Selection, Style } from "./types.js" */

export class Screen {
  /**
   * @param {Film} film
   * @param {Style} style
   * @param {{move: () => void, click: (x: number, y: number) => void, choose: () => void}} on
   */
  constructor(film, style, on) {
    this.film = film;
    const canvas = element("canvas", "stage");
    canvas.role = "img";
    canvas.ariaLabel = `The machine of ${film.run.name} at the current step`;
    /** Only one of two runs has its name here. */
    this.tab = element("button", "tab", film.run.name);
    this.tab.title = "Show this run's state, source and report";
    this.tab.addEventListener("click", on.choose);
    this.note = element("span", "note");
    const caption = element("figcaption", "", this.tab, this.note);
    this.figure = element("figure", "", caption, canvas);
    this.camera = new Camera(canvas, film.run.layout.size, on);
    this.stage = new Stage(film, this.camera, film.run.colourings[0], style);
    /** That of the selected packet. @type {Journey | undefined} */
    this.journey = undefined;
    this.isThinned = false;
  }

  /**
   * A run that has no colouring of this name keeps its most telling one.
   * @param {string} name
   * @param {Style} style
   */
  restyle(name, style) {
    const { colourings } = this.film.run;
    const colouring = colourings.find((it) => it.name === name) ?? colourings[0];
    this.stage = new Stage(this.film, this.camera, colouring, style);
  }

  /**
   * @param {Selection | undefined} selection
   * @returns {boolean} Whether this run has such a thing.
   */
  select(selection) {
    const isPacket = selection && "serial" in selection;
    this.journey = isPacket ? journeyOf(this.film, selection.serial) : undefined;
    return this.journey !== undefined || this.siteOf(selection) >= 0;
  }

  /**
   * The selected processor or cell, or -1.
   * @param {Selection | undefined} selection
   */
  siteOf(selection) {
    const site = selection && "site" in selection ? selection.site : -1;
    return site < this.film.x.length ? site : -1;
  }

  /**
   * Pans to the selection if it is out of sight.
   * @param {Selection | undefined} selection
   */
  reveal(selection) {
    const { film, journey } = this;
    const leg = journey?.legs.findLast((leg) => leg.first <= film.frame) ?? journey?.legs[0];
    const site = leg?.node ?? this.siteOf(selection);
    if (site >= 0) this.camera.reveal(film.x[site], film.y[site]);
  }

  /**
   * @param {number} step
   * @param {number} progress How far things have moved on their way into that step.
   * @param {Selection | undefined} selection
   * @param {boolean} showsMoves
   */
  draw(step, progress, selection, showsMoves) {
    const { film, stage } = this;
    const frame = film.frameAt(step);
    const { steps } = film.run.frames;
    const isOnWay = steps[frame] === step && steps[frame - 1] === step - 1;
    const context = stage.draw(isOnWay ? frame - 1 + progress : frame);
    const site = this.siteOf(selection);
    drawBuffers(context, stage);
    drawCuts(context, stage);
    // A run that has ended moves no more.
    if (step <= film.run.last) {
      if (showsMoves) drawMoves(context, stage);
      this.isThinned = drawPasses(context, stage, site);
    }
    drawDeadlock(context, stage);
    if (site >= 0) drawRing(context, stage, site);
    if (this.journey) drawJourney(context, stage, this.journey);
    drawFailures(context, stage);
  }

  /**
   * Says what the picture does not.
   * @param {number} step
   * @param {string} colouring The name of the one that the reader chose.
   * @param {string} notice
   */
  explain(step, colouring, notice) {
    const { film, stage } = this;
    const ending = film.run.last < film.run.length ? "Its trace stops" : "Ended";
    const notes = [
      notice,
      film.isBroken && `Step ${film.step} failed. This is the state before it.`,
      !film.isBroken && step > film.run.last && `${ending} at step ${film.run.last}.`,
      stage.colouring.name !== colouring && `Coloured by ${stage.colouring.title}.`,
      film.isStencil && step <= film.run.last && "Every link was read in this step.",
      this.isThinned && "A sample of the arrows; select a cell or processor for its own.",
    ];
    const text = notes.filter(Boolean).join(" ");
    if (this.note.textContent !== text) this.note.textContent = text;
  }

  /**
   * What is under a point, in a line or two.
   * @param {number} x
   * @param {number} y
   */
  tip(x, y) {
    const { film, stage } = this;
    const { site, slot } = stage.pick(x, y);
    const { title, values } = stage.colouring;
    if (slot >= 0) {
      const at = film.nodeName(film.small(NODE, slot));
      const value = stage.now.packetIsColoured[slot] ? `\n${title} ${film.text(values, slot)}` : "";
      return `packet #${film.small(SERIAL, slot)} at ${at}${value}`;
    }
    if (site < 0) return "";
    const layer = stage.now.layerAt(site);
    const name = film.siteName(site);
    if (layer?.values.len === 1) {
      return `${name}\n${layer.values.name} ${film.text(layer.values, site - layer.site)}`;
    }
    if (!stage.now.isColoured[site]) return name;
    return `${name}\n${layer ? `mean of ${title}` : title} ${brief(stage.now.values[site])}`;
  }
}
