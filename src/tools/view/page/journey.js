// All that happens to one packet.

import { NODE, QUEUE, SERIAL } from "./film.js";
/** @import { Film } from "./film.js" */

/**
 * From the frame `first` to the frame `last`, at one processor.
 * @typedef {object} Leg
 * @property {"arrival" | "wait" | "drop"} kind
 * @property {number} first
 * @property {number} last
 * @property {number} node
 * @property {Set<number>} behind The packets that it waits for; -1 stands for a free channel.
 */

/** @typedef {{serial: number, slot: number, legs: Leg[]}} Journey */

/**
 * @param {Film} film
 * @param {number} serial
 * @returns {Journey | undefined} Nothing if no frame shows that packet.
 */
export function journeyOf(film, serial) {
  const slot = slotOf(film, serial);
  if (slot < 0) return undefined;
  const { steps } = film.run.frames;
  /** @type {Leg[]} */
  const legs = [];
  const words = [0, 0, 0];
  for (let frame = 0; frame <= film.last && legs.at(-1)?.kind !== "drop"; frame++) {
    const { changes, waits } = film.frames[frame];
    for (const track of [QUEUE, NODE, SERIAL]) {
      film.pairs(changes.get(track), (place, change) => {
        if (place === 2 * slot) words[track] += change;
      });
    }
    const before = legs.at(-1);
    const isOwn = words[SERIAL] === serial;
    const exists = isOwn && words[QUEUE] !== 0;
    if (!before && !exists) continue;
    const node = isOwn || !before ? words[NODE] : before.node;
    /** @param {Leg["kind"]} kind */
    const add = (kind) => legs.push({ kind, first: frame, last: frame, node, behind: new Set() });

    if (before?.node !== node) add("arrival");
    film.pairs(isOwn ? waits : undefined, (loser, winner) => {
      if (loser !== slot) return;
      const latest = legs[legs.length - 1];
      if (latest.kind !== "wait" || steps[latest.last] + 1 < steps[frame]) add("wait");
      legs[legs.length - 1].last = frame;
      legs[legs.length - 1].behind.add(winner);
    });
    if (!exists) add("drop");
  }
  return legs.length > 0 ? { serial, slot, legs } : undefined;
}

/**
 * The slot in which a packet stands at some time, or -1.
 * @param {Film} film
 * @param {number} serial
 */
function slotOf(film, serial) {
  const serials = new Int32Array(2 * film.slots);
  // The first packet's serial and slot are both zero, which no frame needs to say.
  let slot = serial === 0 && film.slots > 0 ? 0 : -1;
  for (let frame = 0; slot < 0 && frame <= film.last; frame++) {
    film.pairs(film.frames[frame].changes.get(SERIAL), (place, change) => {
      if ((serials[place] += change) === serial) slot = place / 2;
    });
  }
  return slot;
}
