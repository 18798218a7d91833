// The page's state: the time, the colours and the selection; and drawing it when it changes.

import { Camera } from "./camera.js";
import { css } from "./colour.js";
import { brief, byId, clamp, element } from "./dom.js";
import { NODE, SERIAL } from "./film.js";
import { Inspector } from "./inspector.js";
import { legend } from "./legend.js";
import { drawAccesses, drawSelection } from "./overlay.js";
import { SourceView } from "./source.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
/** @import { Film } from "./film.js" */
/** @import { Selection } from "./types.js" */

/** Frames a second; any faster, and movement between two frames cannot be seen. */
const MAX_GLIDING_RATE = 30;
/** The pace of a single step. */
const STEPPING_RATE = 6;

export class Player {
  /**
   * @param {Film} film
   * @param {"light" | "dark"} theme
   */
  constructor(film, theme) {
    const { run } = film;
    this.film = film;
    this.theme = theme;
    /** The frame that is shown, with a fraction while things move. */
    this.position = 0;
    /** The frame that it is heading for. */
    this.goal = 0;
    this.isPlaying = false;
    this.rate = 1;
    /** When the last picture was drawn, while they follow one another. */
    this.drawnAt = 0;
    this.isScheduled = false;
    /** The frame that the text around the picture describes. */
    this.described = -1;
    /** @type {Selection | undefined} */
    this.selection = undefined;
    this.glides = !matchMedia("(prefers-reduced-motion: reduce)").matches;

    this.camera = new Camera(byId("stage", HTMLCanvasElement), run.layout.size, {
      move: () => this.schedule(),
      click: (x, y) => this.click(x, y),
    });
    this.timeline = new Timeline(film);
    this.source = new SourceView(run.sources);
    this.inspector = new Inspector(film, {
      site: (site) => this.selectSite(site),
      slot: (slot) => this.selectPacket(slot, film.small(SERIAL, slot)),
      frame: (frame) => this.jump(frame),
    });
    this.stage = this.restyle(run.colouring, theme);
    new ResizeObserver(() => this.timeline.draw(this.stage.palette)).observe(this.timeline.canvas);
  }

  get colouring() {
    return this.film.run.colourings.indexOf(this.stage.colouring);
  }

  /**
   * @param {number} colouring
   * @param {"light" | "dark"} theme
   * @returns {Stage}
   */
  restyle(colouring, theme) {
    const { run } = this.film;
    const palette = run.palettes[theme];
    const { background, ink, muted, rule, surface, series } = palette;
    const { style } = document.documentElement;
    const named = { background, ink, muted, rule, surface, accent: series[0], warning: series[1] };
    for (const [name, colour] of Object.entries(named)) style.setProperty(`--${name}`, css(colour));
    style.colorScheme = this.theme = theme;
    this.stage = new Stage(this.film, this.camera, run.colourings[colouring], palette);
    byId("colour", HTMLSelectElement).value = String(colouring);
    byId("legend", HTMLElement).replaceChildren(...legend(this.stage, theme));
    this.timeline.draw(palette);
    this.refresh();
    return this.stage;
  }

  /** @param {number} frame */
  jump(frame) {
    this.position = this.goal = clamp(frame, 0, this.film.last);
    this.isPlaying = false;
    this.refresh();
  }

  /** @param {number} frames */
  step(frames) {
    const from = this.isPlaying ? Math.ceil(this.position) : this.goal;
    this.jump(from + frames);
    if (Math.abs(frames) === 1 && this.glidesInto(Math.max(from, this.goal))) this.position = from;
  }

  togglePlay() {
    if (this.isPlaying) return this.jump(Math.ceil(this.position));
    if (this.goal === this.film.last) this.position = 0;
    this.goal = this.film.last;
    this.isPlaying = true;
    this.refresh();
  }

  showPeak() {
    const { peak, frames } = this.film.run;
    if (peak.packets === 0 || !frames.steps.includes(peak.step)) return;
    this.jump(this.film.frameAt(peak.step));
    this.selectSite(peak.node);
  }

  /** @param {Selection | undefined} selection */
  select(selection) {
    this.selection = selection;
    this.refresh();
  }

  /** @param {number} site */
  selectSite(site) {
    this.select({ site });
    this.camera.reveal(this.film.x[site], this.film.y[site]);
  }

  /**
   * @param {number} slot
   * @param {number} serial
   */
  selectPacket(slot, serial) {
    this.select({ slot, serial, path: this.film.path(slot, serial) });
  }

  /**
   * A second click on a packet reaches the processor under it.
   * @param {number} x
   * @param {number} y
   */
  click(x, y) {
    const { site, slot } = this.stage.pick(x, y);
    const isSelected = this.selection && "slot" in this.selection && this.selection.slot === slot;
    if (slot >= 0 && !isSelected) this.selectPacket(slot, this.film.small(SERIAL, slot));
    else this.select(site >= 0 ? { site } : undefined);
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
    const name = values.len > 1 ? `mean of ${title}` : title;
    const value = stage.now.isColoured[site] ? `\n${name} ${brief(stage.now.values[site])}` : "";
    return film.siteName(site) + value;
  }

  /**
   * Whether things move smoothly from the frame before to this one.
   * @param {number} frame
   */
  glidesInto(frame) {
    const { steps } = this.film.run.frames;
    return this.glides && steps[frame] - steps[frame - 1] === 1;
  }

  refresh() {
    this.described = -1;
    this.schedule();
  }

  schedule() {
    if (this.isScheduled) return;
    this.isScheduled = true;
    requestAnimationFrame((time) => this.tick(time));
  }

  /** @param {number} time In milliseconds. */
  tick(time) {
    this.isScheduled = false;
    const seconds = this.drawnAt ? Math.min((time - this.drawnAt) / 1000, 0.25) : 1 / 60;
    const rate = this.isPlaying ? this.rate : STEPPING_RATE;
    this.position = clamp(
      this.goal,
      this.position - rate * seconds,
      this.position + rate * seconds,
    );
    const hasArrived = this.position === this.goal;
    if (hasArrived && this.isPlaying) [this.isPlaying, this.described] = [false, -1];
    this.drawnAt = hasArrived ? 0 : time;

    const frame = Math.ceil(this.position);
    const glides = rate <= MAX_GLIDING_RATE && this.glidesInto(frame);
    const context = this.stage.draw(glides ? this.position : frame);
    const site = this.selection && "site" in this.selection ? this.selection.site : -1;
    byId("thinned", HTMLElement).hidden = !drawAccesses(context, this.stage, this.theme, site);
    if (this.selection) drawSelection(context, this.stage, this.selection);
    if (frame !== this.described) this.describe(frame);
    if (!hasArrived) this.schedule();
  }

  /** @param {number} frame */
  describe(frame) {
    const { film, selection } = this;
    this.described = frame;
    const scrubber = byId("scrubber", HTMLInputElement);
    scrubber.value = String(frame);
    scrubber.ariaValueText = `step ${film.step}`;
    byId("step", HTMLInputElement).value = String(film.step);
    byId("phase", HTMLElement).textContent = film.context.phases.join(" / ");
    const play = byId("play", HTMLButtonElement);
    play.ariaLabel = this.isPlaying ? "Pause" : "Play";
    play.classList.toggle("playing", this.isPlaying);
    this.timeline.showValues(frame);
    this.source.follow(film.context.verbs);
    const hint = `Click a processor for its state${film.slots ? ", or a packet for its path" : ""}.`;
    byId("details", HTMLElement).replaceChildren(
      ...(selection ? this.inspector.describe(selection) : [element("p", "hint", hint)]),
    );
  }
}
