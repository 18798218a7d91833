// The run's state at any frame. `film/codec.rs` describes the bytes.

/** @import { Run, Stop, Variable } from "./types.js" */

export const QUEUE = 0;
export const NODE = 1;
export const SERIAL = 2;
export const SOURCE = 3;
export const WAITS = 4;
export const LOAD = 5;
export const SWAP_MARK = 1;

/** Places are stored as whole numbers of this part of a unit. */
const GRAIN = 1 / 256;

class Reader {
  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  unsigned() {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.at++];
      value |= (byte & 0x7f) << shift;
      if (!(byte & 0x80)) return value;
    }
  }

  signed() {
    const value = this.unsigned();
    return (value >>> 1) ^ -(value & 1);
  }

  /** @param {number} period */
  series(period) {
    const values = new Int32Array(this.unsigned());
    for (let k = 0; k < values.length; k++) {
      values[k] = this.signed() + (k < period ? 0 : values[k - period]);
    }
    return values;
  }

  /** Skips a list of pairs. @returns {Section} */
  section() {
    const length = this.unsigned();
    this.at += length;
    return [this.at - length, this.at];
  }
}

/** @typedef {[start: number, end: number]} Section */

/** @param {string} base64 */
export async function unpack(base64) {
  const text = atob(base64.trim());
  const packed = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) packed[k] = text.charCodeAt(k);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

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
    /** How many wires each processor has. */
    this.degree = reader.unsigned();
    this.x = places(1);
    this.y = places(1);
    this.wireX = places(this.degree);
    this.wireY = places(this.degree);
    /** By wire: the processor that it leads to, or -1. */
    this.far = reader.series(this.degree);

    this.frames = run.frames.steps.map(() => ({
      changes: new Map(
        Array.from({ length: reader.unsigned() }, () => [reader.unsigned(), reader.section()]),
      ),
      marks: run.marks.map(() => reader.section()),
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
    return this.run.contexts[this.run.frames.contexts[this.frame]];
  }

  /**
   * The last frame that is not after this step.
   * @param {number} step
   */
  frameAt(step) {
    return Math.max(
      0,
      this.run.frames.steps.findLastIndex((own) => own <= step),
    );
  }

  /** @param {number} frame */
  seek(frame) {
    while (this.frame !== frame) {
      const sign = Math.sign(frame - this.frame);
      for (const [track, section] of this.frames[sign > 0 ? this.frame + 1 : this.frame].changes) {
        this.apply(section, this.halves[track], sign);
      }
      this.frame += sign;
    }
  }

  /**
   * @param {Section} section
   * @param {Int32Array} halves
   * @param {number} sign
   */
  apply([start, end], halves, sign) {
    const reader = new Reader(this.bytes, start);
    for (let place = 0; reader.at < end;) {
      place += reader.signed();
      halves[place] += sign * reader.signed();
    }
  }

  /**
   * @param {Section | undefined} section
   * @param {(place: number, number: number) => void} visit
   */
  pairs([start, end] = [0, 0], visit) {
    const reader = new Reader(this.bytes, start);
    for (let place = 0; reader.at < end;) {
      place += reader.signed();
      visit(place, reader.signed());
    }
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

  /** @param {number} link */
  linkName(link) {
    const { kind, links } = this.run.machine;
    return kind === "complete" && link >= 0 ? `to(${link})` : (links[link] ?? "none");
  }

  /** @param {number} node */
  nodeName(node) {
    const { kind, dims, size } = this.run.machine;
    if (dims.length < 2 || node < 0 || node >= size) return String(node);
    if (kind === "hypercube") return `${node} (${node.toString(2).padStart(dims.length, "0")})`;
    let stride = size;
    const place = dims.map((side) => Math.floor(node / (stride /= side)) % side);
    return `${node} (${place.join(", ")})`;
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
    for (let wire = from * this.degree; wire < (from + 1) * this.degree; wire++) {
      if (this.far[wire] === to) return wire;
    }
    return -1;
  }

  /**
   * The slot in which a packet stands at some time, or -1.
   * @param {number} serial
   */
  slotOf(serial) {
    const serials = new Int32Array(2 * this.slots);
    let slot = serial === 0 && this.slots > 0 ? 0 : -1;
    for (let frame = 0; slot < 0 && frame <= this.last; frame++) {
      this.pairs(this.frames[frame].changes.get(SERIAL), (place, change) => {
        if ((serials[place] += change) === serial) slot = place / 2;
      });
    }
    return slot;
  }

  /**
   * Where a packet appears, and each place that it moves to.
   * @param {number} slot
   * @param {number} serial
   */
  path(slot, serial) {
    /** @type {Stop[]} */
    const stops = [];
    const words = [0, 0, 0];
    this.frames.forEach(({ changes }, frame) => {
      for (const track of [QUEUE, NODE, SERIAL]) {
        this.pairs(changes.get(track), (place, change) => {
          if (place === 2 * slot) words[track] += change;
        });
      }
      const node = words[NODE];
      const hasAppeared = words[QUEUE] !== 0 || stops.length > 0;
      if (words[SERIAL] === serial && hasAppeared && stops.at(-1)?.node !== node) {
        stops.push({ frame, node });
      }
    });
    return stops;
  }
}
