// A run's state at any frame. `film/mod.rs` describes the tracks and the marks.

import { Reader, visitPairs } from "./codec.js";
import { brief, lastUpTo } from "./dom.js";
/** @import { Section } from "./codec.js" */
/** @import { Run, Variable } from "./types.js" */

export const QUEUE = 0;
export const NODE = 1;
export const SERIAL = 2;
export const SOURCE = 3;
export const WAITS = 4;
export const LOAD = 5;
export const FLITS = 6;

export const HOP = 0;
export const SWAP = 1;
export const WORDS = 2;
export const CLASH = 7;

/** The bit which says that a wire carried a packet, rather than only values. */
export const CARRIED = 1;

/** Places are stored as whole numbers of this part of a unit. */
const GRAIN = 1 / 256;

export class Film {
  /**
   * @param {Run} run
   * @param {Uint8Array} bytes
   */
  constructor(run, bytes) {
    this.run = run;
    this.bytes = bytes;
    const reader = new Reader(bytes, 0);
    /** @param {number} period */
    const places = (period) => Float64Array.from(reader.series(period), (grains) => grains * GRAIN);
    const period = reader.unsigned();
    /** By processor: its first wire. A last entry ends the list. */
    this.first = reader.series(1);
    this.x = places(1);
    this.y = places(1);
    this.wireX = places(period);
    this.wireY = places(period);
    /** By wire: the processor that it leads to, or -1; and the one that it starts at. */
    this.far = reader.series(period);
    this.near = new Int32Array(this.far.length);
    this.first.forEach((wire, node) => this.near.fill(node, wire, this.first[node + 1]));
    this.isWired = this.far.length > 0;
    this.wires = this.far.reduce((count, far) => count + Number(far >= 0), 0);

    this.frames = run.frames.steps.map(() => ({
      changes: new Map(
        Array.from({ length: reader.unsigned() }, () => [reader.unsigned(), reader.section()]),
      ),
      marks: run.has.map(() => reader.section()),
      moves: reader.section(),
      waits: reader.section(),
    }));
    /** By track: the low and the high half of each word. */
    this.halves = run.tracks.map((words) => new Int32Array(2 * words));
    this.floats = this.halves.map((halves) => new Float64Array(halves.buffer));
    this.frame = -1;
    this.last = this.frames.length - 1;
    this.slots = run.tracks[QUEUE];
    this.seek(0);
  }

  get step() {
    return this.run.frames.steps[this.frame];
  }

  get context() {
    return this.contextOf(this.frame);
  }

  /** Whether this frame's step failed under way, so that it shows the state before. */
  get isBroken() {
    return this.run.isBroken && this.step === this.run.last;
  }

  /** Whether all that this frame's step did on a grid was to read over every link. */
  get isStencil() {
    const { frames, layout } = this.run;
    const readsAll = frames.words[this.frame] === this.wires && frames.traffic[this.frame] === 0;
    return layout.tiled && this.isWired && readsAll;
  }

  /** The wires that have failed by this frame's step. */
  get cuts() {
    return this.run.cuts.filter(([step]) => step <= this.step).map(([, wire]) => wire);
  }

  /** What failed at this frame's step. */
  get failures() {
    return this.run.failures.filter(({ step }) => step === this.step);
  }

  /** @param {number} frame */
  contextOf(frame) {
    return this.run.contexts[this.run.frames.contexts[frame]];
  }

  /**
   * The last frame that is not after this step.
   * @param {number} step
   */
  frameAt(step) {
    return lastUpTo(this.run.frames.steps, step);
  }

  /** @param {number} frame */
  seek(frame) {
    while (this.frame !== frame) {
      const sign = Math.sign(frame - this.frame);
      for (const [track, section] of this.frames[sign > 0 ? this.frame + 1 : this.frame].changes) {
        const halves = this.halves[track];
        this.pairs(section, (place, change) => (halves[place] += sign * change));
      }
      this.frame += sign;
    }
  }

  /**
   * @param {Section | undefined} section
   * @param {(place: number, number: number) => void} visit
   */
  pairs(section, visit) {
    if (section) visitPairs(this.bytes, section, visit);
  }

  /**
   * Visits the wires that this frame's step used.
   * @param {(wire: number, uses: number) => void} visit
   */
  moves(visit) {
    this.pairs(this.frames[this.frame].moves, visit);
  }

  /**
   * Visits what passed between two sites in this frame's step.
   * @param {number} mark
   * @param {(from: number, to: number) => void} visit
   */
  passes(mark, visit) {
    this.pairs(this.frames[this.frame].marks[mark], (from, apart) => visit(from, from + apart));
  }

  /**
   * A word of one of the film's own tracks, which are all small.
   * @param {number} track
   * @param {number} index
   */
  small(track, index) {
    return this.halves[track][2 * index];
  }

  /**
   * @param {Variable} variable
   * @param {number} index
   */
  number({ type, track }, index) {
    if (type === "float") return this.floats[track][index];
    const halves = this.halves[track];
    return halves[2 * index + 1] * 2 ** 32 + (halves[2 * index] >>> 0);
  }

  /**
   * A word in full, as a program would write it.
   * @param {Variable} variable
   * @param {number} index
   */
  text(variable, index) {
    const value = this.number(variable, index);
    switch (variable.type) {
      case "int":
        return String(new BigInt64Array(this.halves[variable.track].buffer)[index]);
      case "float":
        return Number.isInteger(value) && Math.abs(value) < 1e21 ? value.toFixed(1) : String(value);
      case "bool":
        return String(value !== 0);
      case "node":
        return this.nodeName(value);
      case "link":
        return this.linkName(value);
    }
  }

  /** @param {number} wire */
  wireName(wire) {
    if (this.run.machine.kind === "graph") return `to ${this.nodeName(this.far[wire])}`;
    return this.linkName(wire - this.first[this.near[wire]]);
  }

  /** @param {number} link */
  linkName(link) {
    const { kind, links } = this.run.machine;
    return kind === "complete" && link >= 0 ? `to(${link})` : (links[link] ?? "none");
  }

  /**
   * A value as it stands in a picture. The number of a link would mean nothing there.
   * @param {Variable["type"]} type
   * @param {number} value
   */
  label(type, value) {
    if (type === "link") return "";
    const { machine, layout } = this.run;
    const isNode = type === "node" && value >= 0 && value < machine.size;
    if (!isNode || layout.notation === "number") return brief(value);
    if (layout.notation === "vertex") return machine.vertices[value];
    return this.coordinates(value).join(layout.notation === "binary" ? "" : ",");
  }

  /** @param {number} node */
  coordinates(node) {
    const { dims, size } = this.run.machine;
    let stride = size;
    return dims.map((side) => Math.floor(node / (stride /= side)) % side);
  }

  /** @param {number} node */
  nodeName(node) {
    const { kind, dims, size, vertices } = this.run.machine;
    if (node in vertices) return `${node} (${vertices[node]})`;
    if (dims.length < 2 || node < 0 || node >= size) return String(node);
    return `${node} (${this.coordinates(node).join(kind === "hypercube" ? "" : ", ")})`;
  }

  /** @param {number} slot */
  queueOf(slot) {
    return this.run.cast.queues[this.small(QUEUE, slot) - 1];
  }

  /** @param {number} site */
  memoryAt(site) {
    return this.run.cast.memories.findLast((memory) => memory.site <= site);
  }

  /** @param {number} site */
  siteName(site) {
    const memory = this.memoryAt(site);
    return memory ? `${memory.name}[${site - memory.site}]` : `processor ${this.nodeName(site)}`;
  }

  /**
   * The wire from one processor to another, or -1.
   * @param {number} from
   * @param {number} to
   */
  wire(from, to) {
    for (let wire = this.first[from]; wire < this.first[from + 1]; wire++) {
      if (this.far[wire] === to) return wire;
    }
    return -1;
  }
}
