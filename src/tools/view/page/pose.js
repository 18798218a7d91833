// What one frame looks like under one colouring, kept so that the stage can move between two.

import { LOAD, NODE, QUEUE, SERIAL } from "./film.js";
/** @import { Film } from "./film.js" */
/** @import { Colouring, Layer } from "./types.js" */

/**
 * Where the `k`th of `count` things that share a square stands, and its width, as parts of a side.
 * @param {number} k
 * @param {number} count
 * @param {Float32Array} into Gets the three numbers.
 * @param {number} at
 */
export function spot(k, count, into, at) {
  if (count === 2) {
    // Side by side, pairs would line up in stripes.
    into[at] = into[at + 1] = (k - 0.5) * 0.42;
    into[at + 2] = 0.58;
    return;
  }
  const columns = Math.ceil(Math.sqrt(count));
  into[at] = ((k % columns) - (columns - 1) / 2) / columns;
  into[at + 1] = (Math.floor(k / columns) - (Math.ceil(count / columns) - 1) / 2) / columns;
  into[at + 2] = 1 / columns;
}

export class Pose {
  /** @param {Film} film */
  constructor(film) {
    this.film = film;
    this.frame = -1;
    /** By site: the number that colours it, if `isColoured`. */
    this.values = new Float64Array(film.x.length);
    this.isColoured = new Uint8Array(film.x.length);
    /** Those that this frame shows. @type {Layer[]} */
    this.layers = [];
    /** By processor: how many packets stand there. */
    this.counts = new Uint32Array(film.run.machine.size);
    this.placed = new Uint32Array(film.run.machine.size);
    /** By slot. A dropped packet keeps its node and serial, and has a spot of no width. */
    this.nodes = new Int32Array(film.slots);
    this.serials = new Int32Array(film.slots);
    this.spots = new Float32Array(3 * film.slots);
    this.packetValues = new Float64Array(film.slots);
    this.packetIsColoured = new Uint8Array(film.slots);
  }

  /**
   * @param {number} frame
   * @param {Colouring} colouring
   */
  take(frame, colouring) {
    this.film.seek(frame);
    this.frame = frame;
    this.arrangePackets(colouring);
    this.colourSites(colouring);
  }

  /** @param {Colouring} colouring */
  arrangePackets({ subject, values }) {
    const { film, counts, placed, nodes, spots } = this;
    const hasValue = film.run.cast.queues.map(
      ({ tracks }) =>
        subject === "packets" && (values.track < LOAD || tracks.includes(values.track)),
    );
    counts.fill(0);
    placed.fill(0);
    spots.fill(0);
    for (let slot = 0; slot < film.slots; slot++) {
      nodes[slot] = film.small(NODE, slot);
      this.serials[slot] = film.small(SERIAL, slot);
      if (film.small(QUEUE, slot)) counts[nodes[slot]]++;
    }
    // Several packets must fit inside a disc.
    const inset = film.run.layout.tiled ? 1 : 0.76;
    for (let slot = 0; slot < film.slots; slot++) {
      const queue = film.small(QUEUE, slot) - 1;
      if (queue < 0) continue;
      const count = counts[nodes[slot]];
      spot(placed[nodes[slot]]++, count, spots, 3 * slot);
      if (count > 1) for (let k = 0; k < 3; k++) spots[3 * slot + k] *= inset;
      this.packetIsColoured[slot] = Number(hasValue[queue]);
      if (hasValue[queue]) this.packetValues[slot] = film.number(values, slot);
    }
  }

  /** @param {Colouring} colouring */
  colourSites({ subject, layers }) {
    const { film, values, isColoured, counts } = this;
    isColoured.fill(0);
    if (subject === "queues") {
      values.set(counts);
      isColoured.fill(1, 0, counts.length);
    } else if (subject === "links") {
      values.fill(0);
      for (let wire = 0; wire < film.run.tracks[LOAD]; wire++) {
        const node = film.isWired ? film.near[wire] : wire;
        values[node] = Math.max(values[node], film.small(LOAD, wire));
      }
      isColoured.fill(1, 0, counts.length);
    }
    const showsPacketsInstead = subject === "packets" && counts.some((count) => count > 0);
    this.layers = layers.filter((layer) => {
      const exists = film.context.live.includes(layer.values.track);
      return exists && !(layer.coloured && showsPacketsInstead);
    });
    for (const { site, values: variable, coloured } of this.layers) {
      const { len } = variable;
      const holders = film.run.tracks[variable.track] / len;
      for (let holder = 0; holder < holders; holder++) {
        let total = 0;
        for (let k = 0; k < len; k++) total += film.number(variable, holder * len + k);
        values[site + holder] = total / len;
      }
      isColoured.fill(Number(coloured), site, site + holders);
    }
  }

  /** @param {number} site */
  layerAt(site) {
    const layer = this.layers.findLast((layer) => layer.site <= site);
    if (!layer) return undefined;
    const { len, track } = layer.values;
    return (site - layer.site) * len < this.film.run.tracks[track] ? layer : undefined;
  }
}
