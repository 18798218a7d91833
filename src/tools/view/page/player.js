// The page's state: the time, the colours and the selection; and drawing it when it changes.

import { css } from "./colour.js";
import { byId, clamp, lastUpTo } from "./dom.js";
import { SERIAL } from "./film.js";
import { Inspector } from "./inspector.js";
import { legend } from "./legend.js";
import { showReport } from "./report.js";
import { Screen } from "./screen.js";
import { SourceView } from "./source.js";
import { Timeline } from "./timeline.js";
/** @import { Film } from "./film.js" */
/** @import { Failure, Selection, Show, Style, Theme } from "./types.js" */

/** Frames a second; any faster, and movement between two frames cannot be seen. */
const MAX_GLIDING_RATE = 30;
/** Any faster, and arrows would only flicker. */
const MAX_ARROW_RATE = 8;
/** The pace of a single step. */
const STEPPING_RATE = 6;

/** Sends `change` whenever its state has changed and been drawn. */
export class Player extends EventTarget {
  /**
   * @param {Show} show
   * @param {Film[]} films
   * @param {Theme} theme
   */
  constructor(show, films, theme) {
    super();
    this.show = show;
    this.theme = theme;
    this.colouring = show.colouring;
    this.steps = commonSteps(films);
    this.last = this.steps.length - 1;
    /** The place in `steps` that is shown, with a fraction while things move. */
    this.position = 0;
    /** The place that it is heading for. */
    this.goal = 0;
    this.isPlaying = false;
    this.rate = 1;
    /** When the last picture was drawn, while they follow one another. */
    this.drawnAt = 0;
    this.isScheduled = false;
    /** The step that the text around the picture describes, or -1. */
    this.described = -1;
    /** Says why the step shown is not the one that was asked for. */
    this.notice = "";
    /** @type {Selection | undefined} */
    this.selection = undefined;
    this.glides = !matchMedia("(prefers-reduced-motion: reduce)").matches;

    this.screens = films.map((film, k) => {
      return new Screen(film, this.style, {
        move: () => this.follow(this.screens[k]),
        click: (x, y) => this.click(this.screens[k], x, y),
        choose: () => this.choose(this.screens[k]),
      });
    });
    /** The one that the side panel describes. */
    this.screen = this.screens[0];
    byId("screens", HTMLElement).append(...this.screens.map((screen) => screen.figure));
    this.timeline = new Timeline(films, show, this.steps);
    this.source = new SourceView();
    this.inspector = new Inspector(show, {
      select: (selection) => this.select(selection),
      step: (step) => this.goToStep(step),
      pause: () => this.pause(),
    });
    this.choose(this.screen);
    for (const { camera } of this.screens) camera.resize();
    new ResizeObserver(() => {
      // Drawing may change the timeline's height, which an observer itself must not.
      requestAnimationFrame(() => this.restyle(this.colouring, this.theme));
    }).observe(this.timeline.axis);
  }

  /** The step that is shown, or into which things are moving. */
  get step() {
    return this.steps[Math.ceil(this.position)];
  }

  /** @returns {Style} */
  get style() {
    const { theme, show } = this;
    const marks = show.marks.map((mark) => ({ ...mark, colour: css(mark.colour[theme]) }));
    return { palette: show.palettes[theme], marks };
  }

  /**
   * @param {string} colouring
   * @param {Theme} theme
   */
  restyle(colouring, theme) {
    this.colouring = colouring;
    this.theme = theme;
    const { palette } = this.style;
    const { background, ink, muted, rule, surface, alarm, series } = palette;
    const [accent, warning, success] = series;
    const { style } = document.documentElement;
    const named = { background, ink, muted, rule, surface, alarm, accent, warning, success };
    for (const [name, colour] of Object.entries(named)) style.setProperty(`--${name}`, css(colour));
    style.colorScheme = theme;
    for (const screen of this.screens) screen.restyle(colouring, this.style);
    byId("legend", HTMLElement).replaceChildren(...legend(this.screen.stage));
    showReport(this.screen.film.run, palette, (step) => this.goToStep(step));
    this.timeline.draw(palette);
    this.refresh();
  }

  /** @param {Screen} screen */
  choose(screen) {
    this.screen = screen;
    for (const { tab } of this.screens) {
      tab.hidden = this.screens.length === 1;
      tab.ariaPressed = String(tab === screen.tab);
    }
    this.source.load(screen.film.run.sources);
    this.restyle(this.colouring, this.theme);
  }

  /**
   * Machines of one shape are seen from one place.
   * @param {Screen} leader
   */
  follow(leader) {
    for (const { camera } of this.screens) camera.copy(leader.camera);
    this.schedule();
  }

  /** @param {number} place */
  jump(place) {
    this.position = this.goal = clamp(place, 0, this.last);
    this.isPlaying = false;
    this.notice = "";
    this.refresh();
  }

  /**
   * Goes to the nearest step that has a frame, and says so if that is another.
   * @param {number} step
   */
  goToStep(step) {
    this.jump(this.nearest(step));
    if (this.step !== step) this.notice = `Step ${step} is not in this page; this is ${this.step}.`;
  }

  /** @param {number} step */
  nearest(step) {
    const before = lastUpTo(this.steps, step);
    return this.steps[before + 1] - step < step - this.steps[before] ? before + 1 : before;
  }

  /** @param {number} frames */
  move(frames) {
    const from = this.isPlaying ? Math.ceil(this.position) : this.goal;
    this.jump(from + frames);
    if (Math.abs(frames) === 1 && this.glidesInto(Math.max(from, this.goal))) this.position = from;
  }

  /**
   * Goes to the frame at which the next or the last change of phase is complete.
   * @param {number} direction
   */
  moveByPhase(direction) {
    const { film } = this.screen;
    /** @param {number} place */
    const phases = (place) =>
      JSON.stringify(film.contextOf(film.frameAt(this.steps[place])).phases);
    let next = Math.ceil(this.position) + direction;
    while (next > 0 && next < this.last && phases(next) === phases(next + 1)) next += direction;
    this.jump(next);
  }

  pause() {
    if (this.isPlaying) this.jump(Math.ceil(this.position));
  }

  togglePlay() {
    if (this.isPlaying) return this.pause();
    this.jump(this.goal === this.last ? 0 : this.goal);
    this.goal = this.last;
    this.isPlaying = true;
  }

  get hasPeak() {
    const { peak, last, length } = this.screen.film.run;
    return peak.packets > 0 && last === length && this.steps.includes(peak.step);
  }

  showPeak() {
    const { step, node } = this.screen.film.run.peak;
    if (!this.hasPeak) return;
    this.goToStep(step);
    this.select({ site: node });
  }

  showDifference() {
    const { step = null, site = null, packet = null } = this.show.comparison ?? {};
    if (step === null) return;
    this.goToStep(step);
    if (site !== null) this.select({ site });
    if (packet !== null) this.select({ serial: packet });
  }

  /**
   * @param {Screen} screen
   * @param {Failure} failure
   */
  showFailure(screen, { step, node }) {
    this.choose(screen);
    this.goToStep(step);
    this.select(node === null ? undefined : { site: node });
  }

  /**
   * @param {Selection | undefined} selection
   * @returns {boolean} Whether any run has such a thing; if not, nothing is selected.
   */
  select(selection) {
    const exists = this.screens.map((screen) => screen.select(selection)).includes(true);
    this.selection = exists ? selection : undefined;
    this.refresh();
    for (const screen of this.screens) screen.reveal(this.selection);
    return exists;
  }

  /**
   * A second click on a packet reaches the processor under it.
   * @param {Screen} screen
   * @param {number} x
   * @param {number} y
   */
  click(screen, x, y) {
    const { site, slot } = screen.stage.pick(x, y);
    const serial = slot >= 0 ? screen.film.small(SERIAL, slot) : -1;
    const isSelected = screen === this.screen && screen.journey?.serial === serial;
    if (screen !== this.screen) this.choose(screen);
    if (slot >= 0 && !isSelected) this.select({ serial });
    else this.select(site >= 0 ? { site } : undefined);
  }

  /**
   * Whether things move smoothly from the frame before to this one.
   * @param {number} place
   */
  glidesInto(place) {
    return this.glides && this.steps[place] - this.steps[place - 1] === 1;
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
    const reach = rate * seconds;
    this.position = clamp(this.goal, this.position - reach, this.position + reach);
    const hasArrived = this.position === this.goal;
    if (hasArrived && this.isPlaying) this.jump(this.goal);
    this.drawnAt = hasArrived ? 0 : time;

    const { step, selection } = this;
    const place = Math.ceil(this.position);
    const glides = rate <= MAX_GLIDING_RATE && this.glidesInto(place);
    const progress = glides ? 1 - (place - this.position) : 1;
    for (const screen of this.screens) {
      screen.film.seek(screen.film.frameAt(step));
      if (step !== this.described && screen.journey) screen.reveal(selection);
      screen.draw(step, progress, selection, !this.isPlaying || rate <= MAX_ARROW_RATE);
      screen.explain(step, this.colouring, this.notice);
    }
    if (step !== this.described) this.describe(step);
    if (!hasArrived) this.schedule();
  }

  /** @param {number} step */
  describe(step) {
    const { film } = this.screen;
    const hasEnded = step > film.run.last;
    this.described = step;
    this.timeline.showStep(step);
    byId("phase", HTMLElement).textContent = hasEnded ? "" : film.context.phases.join(" / ");
    this.source.follow(hasEnded ? [] : film.context.verbs, film.failures);
    this.inspector.update(this.screen, this.selection);
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * The steps at which every run has a frame, or has ended.
 * @param {Film[]} films
 */
function commonSteps(films) {
  const longest = films.reduce((a, b) => (b.run.last > a.run.last ? b : a));
  return longest.run.frames.steps.filter((step) => {
    return films.every((film) => {
      return step > film.run.last || film.run.frames.steps[film.frameAt(step)] === step;
    });
  });
}
