// The state of the selected processor, cell or packet, in words.

import { byId, counted, element, linkButton, scrollTo, table } from "./dom.js";
import { CARRIED, FLITS, HOP, LOAD, NODE } from "./film.js";
import { QUEUE, SERIAL, SOURCE, SWAP, WAITS, WORDS } from "./film.js";
/** @import { Film } from "./film.js" */
/** @import { Journey, Leg } from "./journey.js" */
/** @import { Screen } from "./screen.js" */
/** @import { Selection, Show, Variable } from "./types.js" */
/** @typedef {[Node | string, Node | string]} Row */

/** Longer lists are cut short, and say so. */
const MAX_LISTED = 64;
const MAX_WINNERS = 6;

export class Inspector {
  /**
   * @param {Show} show
   * @param {{select: (it: Selection) => void, step: (step: number) => void, pause: () => void}} go
   */
  constructor(show, go) {
    this.marks = show.marks;
    this.go = go;
    this.details = byId("details", HTMLElement);
    this.shown = "";
    // A link must stay from the press to the click, and each new step would replace it.
    for (const event of ["pointerdown", "focusin"]) {
      this.details.addEventListener(event, ({ target }) => {
        if (target instanceof HTMLButtonElement) go.pause();
      });
    }
  }

  /**
   * @param {Screen} screen
   * @param {Selection | undefined} selection
   */
  update(screen, selection) {
    const { film, journey } = screen;
    const key = JSON.stringify([film.run.name, film.frame, selection]);
    if (key === this.shown) return;
    this.shown = key;
    const site = screen.siteOf(selection);
    if (journey) {
      this.details.replaceChildren(...this.packet(film, journey));
      const now = this.details.querySelector(".now");
      if (now?.parentElement) scrollTo(now.parentElement, now);
      if (now) scrollTo(this.details, now);
    } else if (site >= 0) {
      this.details.replaceChildren(...this.site(film, site));
    } else {
      const hint = `Click a processor for its state${film.slots ? ", or a packet for its path" : ""}.`;
      this.details.replaceChildren(
        element("p", "hint", selection ? "Only the other run has it." : hint),
      );
    }
  }

  /**
   * @param {Film} film
   * @param {number} site
   */
  site(film, site) {
    const memory = film.memoryAt(site);
    const variables = memory ? memory.columns : film.run.cast.variables;
    const live = variables.filter(({ track }) => film.context.live.includes(track));
    live.sort((a, b) => Number(a.len > 1) - Number(b.len > 1));

    const slots = [];
    for (let slot = 0; slot < film.slots; slot++) {
      if (film.small(NODE, slot) === site && film.small(QUEUE, slot)) slots.push(slot);
    }
    const blocked = film.failures.flatMap((it) => it.circle).filter(({ node }) => node === site);
    /** @type {Row[]} */
    const loads = [];
    for (let wire = film.first[site]; wire < film.first[site + 1]; wire++) {
      const load = film.small(LOAD, wire);
      if (load > 0) loads.push([film.wireName(wire), String(load)]);
    }
    return [
      element("h3", "", film.siteName(site)),
      table(live.map((variable) => valueRow(film, variable, site - (memory?.site ?? 0)))),
      ...listing("Deadlock", blocked, ({ packet, to, channel }) => {
        const way = this.siteLink(film.nodeName(to), to);
        return [
          this.packetLink(packet),
          element("span", "", `waits for channel ${channel} to `, way),
        ];
      }),
      ...listing(`Packets: ${slots.length}`, slots, (slot) => {
        const fields = fieldRows(film, slot).map((row) => row.join(" "));
        const name = this.packetLink(film.small(SERIAL, slot));
        return [name, `${film.queueOf(slot).name}: ${fields.join(", ")}`];
      }),
      ...listing("Flits in buffers, front first", this.buffers(film, site), (row) => row),
      ...listing("In this step", this.dealings(film, site), ([name, other]) => {
        return [name, this.siteLink(film.siteName(other), other)];
      }),
      ...listing(
        "Failed links",
        film.cuts.filter((wire) => film.near[wire] === site),
        (wire) => {
          return [
            film.wireName(wire),
            this.siteLink(film.siteName(film.far[wire]), film.far[wire]),
          ];
        },
      ),
      ...listing("Link loads so far", loads, (row) => row),
    ];
  }

  /**
   * Those of a processor that are not empty.
   * @param {Film} film
   * @param {number} node
   */
  buffers(film, node) {
    const { channels = 0, cells = 0 } = film.run.layout.buffering ?? {};
    /** @type {Row[]} */
    const rows = [];
    for (let buffer = 0; buffer < film.far.length * channels; buffer++) {
      const wire = Math.floor(buffer / channels);
      if (film.far[wire] !== node || film.small(FLITS, buffer * cells) === 0) continue;
      const words = Array.from({ length: cells }, (_, k) => film.small(FLITS, buffer * cells + k));
      const serials = words.filter(Boolean).map((word) => film.small(SERIAL, word - 1));
      const name = `from ${film.nodeName(film.near[wire])}, channel ${buffer % channels}`;
      rows.push([
        name,
        element("span", "", ...serials.flatMap((it) => [this.packetLink(it), " "])),
      ]);
    }
    return rows;
  }

  /**
   * What passed between a site and others in this step.
   * @param {Film} film
   * @param {number} site
   */
  dealings(film, site) {
    /** @type {[string, number][]} */
    const dealings = [];
    const partners = new Set();
    /**
     * @param {boolean} isCarried
     * @param {number} from
     * @param {number} to
     */
    const cross = (isCarried, from, to) => {
      if (from === site) dealings.push([isCarried ? "sent to" : "read by", to]);
      if (to === site) dealings.push([isCarried ? "received from" : "read from", from]);
    };
    this.marks.forEach(({ name }, mark) => {
      film.passes(mark, (from, to) => {
        if (from !== site && to !== site) return;
        if (mark === SWAP) partners.add(from + to - site);
        if (mark === HOP || mark === WORDS) cross(mark === HOP, from, to);
        else dealings.push([name, from + to - site]);
      });
    });
    film.moves((wire, uses) => {
      const [from, to] = [film.near[wire], film.far[wire]];
      if (uses & CARRIED) cross(true, from, to);
      if (uses & ~CARRIED && !partners.has(from + to - site)) cross(false, from, to);
    });
    return dealings;
  }

  /**
   * @param {Film} film
   * @param {Journey} journey
   */
  packet(film, { slot, serial, legs }) {
    const reached = legs.findLastIndex((leg) => leg.first <= film.frame);
    const exists = film.small(QUEUE, slot) !== 0 && film.small(SERIAL, slot) === serial;
    const absence = reached < 0 ? "It has not appeared yet." : "It has been dropped.";
    const state = exists ? this.packetState(film, slot) : element("p", "hint", absence);

    const first = Math.max(0, Math.min(reached - MAX_LISTED / 2, legs.length - MAX_LISTED));
    const listed = legs.slice(first, first + MAX_LISTED);
    const path = table(listed.map((leg) => this.legRow(film, leg)));
    path.className = "path";
    path.children[2 * (reached - first) + 1]?.classList.add("now");
    const cut = listed.length < legs.length ? "; those nearest in time" : "";
    return [
      element("h3", "", `packet #${serial}`),
      state,
      element("h4", "", pathTitle(film, legs) + cut),
      path,
    ];
  }

  /**
   * @param {Film} film
   * @param {number} slot
   */
  packetState(film, slot) {
    const [node, source] = [NODE, SOURCE].map((track) => film.small(track, slot));
    /** @type {Row[]} */
    const rows = [
      ["at", this.siteLink(film.nodeName(node), node)],
      ["source", this.siteLink(film.nodeName(source), source)],
      ...fieldRows(film, slot),
      ["queue", film.queueOf(slot).name],
      ["steps waited", String(film.small(WAITS, slot))],
    ];
    film.pairs(film.frames[film.frame].waits, (loser, winner) => {
      if (loser === slot) rows.push(["waits for", this.obstacle(winner)]);
    });
    const pairs = rows.map(([name, value]) => {
      return element("div", "", element("dt", "", name), element("dd", "", value));
    });
    return element("dl", "flowing", ...pairs);
  }

  /**
   * @param {Film} film
   * @param {Leg} leg
   * @returns {Row}
   */
  legRow(film, leg) {
    const [first, last] = [leg.first, leg.last].map((frame) => film.run.frames.steps[frame]);
    const when = first === last ? `step ${first}` : `steps ${first}–${last}`;
    const link = linkButton(when, () => this.go.step(first));
    const where = film.nodeName(leg.node);
    if (leg.kind === "arrival") return [link, where];
    if (leg.kind === "drop") return [link, `dropped at ${where}`];
    const winners = [...leg.behind].slice(0, MAX_WINNERS);
    const names = winners.flatMap((serial, k) => [k ? ", " : "", this.obstacle(serial)]);
    const more = leg.behind.size > MAX_WINNERS ? ` and ${leg.behind.size - MAX_WINNERS} more` : "";
    return [link, element("span", "", `waits at ${where} for `, ...names, more)];
  }

  /**
   * @param {string} name
   * @param {number} site
   */
  siteLink(name, site) {
    return linkButton(name, () => this.go.select({ site }));
  }

  /** @param {number} serial Negative for a head that finds no channel with room. */
  obstacle(serial) {
    return serial < 0 ? "a free channel" : this.packetLink(serial);
  }

  /** @param {number} serial */
  packetLink(serial) {
    return linkButton(`#${serial}`, () => this.go.select({ serial }));
  }
}

/**
 * Hops are counted only if every step has its frame.
 * @param {Film} film
 * @param {Leg[]} legs
 */
function pathTitle(film, legs) {
  const { steps } = film.run.frames;
  if (steps[film.last] - steps[0] > film.last) return "Path, at the steps in this page";
  const hops = counted(legs.filter((leg) => leg.kind === "arrival").length - 1, "hop");
  return film.run.isExcerpt ? `Path in this excerpt: ${hops}` : `Path: ${hops}`;
}

/**
 * @param {Film} film
 * @param {number} slot
 */
function fieldRows(film, slot) {
  const { columns } = film.run.cast;
  const own = film
    .queueOf(slot)
    .tracks.flatMap((it) => columns.filter(({ track }) => track === it));
  return own.map((column) => valueRow(film, column, slot));
}

/**
 * @param {Film} film
 * @param {Variable} variable
 * @param {number} holder
 * @returns {[string, string]}
 */
function valueRow(film, variable, holder) {
  const { name, len } = variable;
  const words = Array.from({ length: Math.min(len, MAX_LISTED) }, (_, k) =>
    film.text(variable, holder * len + k),
  );
  if (len > MAX_LISTED) words.push(`and ${len - MAX_LISTED} more`);
  return [name, len === 1 ? words[0] : `[${words.join(", ")}]`];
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
