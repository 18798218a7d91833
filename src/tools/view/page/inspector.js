// The state of the selected processor, cell or packet, in words.

import { element, linkButton, table } from "./dom.js";
import { LOAD, NODE, QUEUE, SERIAL, SOURCE, SWAP_MARK, WAITS } from "./film.js";
/** @import { Film } from "./film.js" */
/** @import { Selection, Stop, Variable } from "./types.js" */
/** @typedef {[Node | string, Node | string]} Row */

/** Longer lists are cut short, and say so. */
const MAX_LISTED = 64;

export class Inspector {
  /**
   * @param {Film} film
   * @param {Record<"site" | "slot" | "frame", (number: number) => void>} go
   */
  constructor(film, go) {
    this.film = film;
    this.go = go;
  }

  /** @param {Selection} selection */
  describe(selection) {
    return "site" in selection ? this.site(selection.site) : this.packet(selection);
  }

  /** @param {number} site */
  site(site) {
    const { film } = this;
    const memory = film.memoryAt(site);
    const variables = memory ? memory.columns : film.run.cast.variables;
    const live = variables.filter(({ track }) => film.context.live.includes(track));
    live.sort((a, b) => Number(a.len > 1) - Number(b.len > 1));

    /** @type {Row[]} */
    const packets = [];
    for (let slot = 0; slot < film.slots; slot++) {
      if (film.small(NODE, slot) !== site || !film.small(QUEUE, slot)) continue;
      const name = linkButton(`#${film.small(SERIAL, slot)}`, () => this.go.slot(slot));
      const fields = this.fields(slot).map((row) => row.join(" "));
      packets.push([name, `${this.queue(slot).name}: ${fields.join(", ")}`]);
    }
    /** @type {[string, number][]} */
    const accesses = [];
    film.run.marks.forEach(({ name }, mark) => {
      if (mark < SWAP_MARK) return;
      film.passes(mark, (from, to) => {
        if (from === site || to === site) accesses.push([name, from + to - site]);
      });
    });
    /** @type {Row[]} */
    const loads = [];
    for (let link = 0; link < film.degree; link++) {
      const load = film.small(LOAD, site * film.degree + link);
      if (load > 0) loads.push([film.linkName(link), String(load)]);
    }
    return [
      element("h3", "", film.siteName(site)),
      table(live.map((variable) => this.row(variable, site - (memory?.site ?? 0)))),
      ...listing(`Packets: ${packets.length}`, packets, (row) => row),
      ...listing("In this step", accesses, ([name, other]) => [name, this.siteLink(other)]),
      ...listing("Link loads so far", loads, (row) => row),
    ];
  }

  /** @param {{slot: number, serial: number, path: Stop[]}} packet */
  packet({ slot, serial, path }) {
    const { film } = this;
    const reached = path.findLastIndex((stop) => stop.frame <= film.frame);
    const exists = film.small(QUEUE, slot) !== 0 && film.small(SERIAL, slot) === serial;
    const state = exists
      ? table([
          ["at", this.siteLink(film.small(NODE, slot))],
          ["source", this.siteLink(film.small(SOURCE, slot))],
          ["queue", this.queue(slot).name],
          ...this.fields(slot),
          ["steps waited", String(film.small(WAITS, slot))],
        ])
      : element("p", "hint", reached < 0 ? "It has not appeared yet." : "It has been dropped.");

    const first = Math.max(0, Math.min(reached - MAX_LISTED / 2, path.length - MAX_LISTED));
    const stops = path.slice(first, first + MAX_LISTED).map(({ frame, node }, k) => {
      const when = linkButton(`step ${film.run.frames.steps[frame]}`, () => this.go.frame(frame));
      const where = element(first + k === reached ? "b" : "span", "", film.nodeName(node));
      return /** @type {Row} */ ([when, where]);
    });
    const { steps } = film.run.frames;
    const hasGaps = steps[film.last] - steps[0] > film.last;
    const hops = Math.max(0, path.length - 1);
    const title = hasGaps
      ? "Path, at the sampled steps"
      : `Path: ${hops} hop${hops === 1 ? "" : "s"}`;
    const cut =
      path.length > MAX_LISTED ? [element("p", "hint", "The stops nearest in time:")] : [];
    return [
      element("h3", "", `packet #${serial}`),
      state,
      element("h4", "", title),
      ...cut,
      table(stops),
    ];
  }

  /** @param {number} slot */
  queue(slot) {
    return this.film.run.cast.queues[this.film.small(QUEUE, slot) - 1];
  }

  /** @param {number} slot */
  fields(slot) {
    const { columns } = this.film.run.cast;
    const own = this.queue(slot).tracks.flatMap((track) =>
      columns.filter((it) => it.track === track),
    );
    return own.map((column) => this.row(column, slot));
  }

  /**
   * @param {Variable} variable
   * @param {number} holder
   * @returns {[string, string]}
   */
  row(variable, holder) {
    const { name, len } = variable;
    const words = Array.from({ length: Math.min(len, MAX_LISTED) }, (_, k) =>
      this.film.text(variable, holder * len + k),
    );
    if (len > MAX_LISTED) words.push(`and ${len - MAX_LISTED} more`);
    return [name, len === 1 ? words[0] : `[${words.join(", ")}]`];
  }

  /** @param {number} site */
  siteLink(site) {
    return linkButton(this.film.siteName(site), () => this.go.site(site));
  }
}

/**
 * @template T
 * @param {string} title
 * @param {T[]} items
 * @param {(item: T) => Row} row
 */
function listing(title, items, row) {
  if (items.length === 0) return [];
  const more = items.length - MAX_LISTED;
  const rest = more > 0 ? [element("p", "hint", `and ${more} more`)] : [];
  return [element("h4", "", title), table(items.slice(0, MAX_LISTED).map(row)), ...rest];
}
