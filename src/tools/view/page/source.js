// The program's text, with the running lines, the calls that led to them and failures marked.

import { byId, element, linkButton, scrollTo } from "./dom.js";
/** @import { Failure, Lines, Run } from "./types.js" */

/** Of branches that work at once, only this many have their calls spelt out. */
const MAX_CHAINS = 2;

const KEYWORDS =
  "after and assume break bundles case channel check const continue copy counter cut decode " +
  "drop each else exchange figure flits fn for hop if in input land lasting let machine move " +
  "multicast not observe ongoing open or order output override param pardo phase print priority " +
  "private proc queue record repeat require return rom route send shared step together toward " +
  "use var wait where while within";
const TOKEN = new RegExp(
  String.raw`(//.*|"(?:[^"\\]|\\.)*"|\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
);

/** @param {string} line */
function highlighted(line) {
  return line.split(TOKEN).map((piece, k) => {
    if (k % 2 === 0) return piece;
    const kind = piece.startsWith("//") ? "comment" : piece.startsWith('"') ? "string" : "keyword";
    return element("span", kind, piece);
  });
}

export class SourceView {
  constructor() {
    this.list = byId("source", HTMLOListElement);
    this.calls = byId("calls", HTMLElement);
    this.chooser = byId("file", HTMLSelectElement);
    this.chooser.addEventListener("change", () => this.choose(this.chooser.selectedIndex));
    /** @type {Run["sources"]} */
    this.sources = [];
    /** Each line to mark, with its class; the most telling first. @type {[Lines, string][]} */
    this.marks = [];
    this.shown = "";
    this.file = -1;
    /** The file that is shown whenever it has a marked line. */
    this.preferred = 0;
    new ResizeObserver(() => this.reveal()).observe(this.list);
  }

  /** @param {Run["sources"]} sources */
  load(sources) {
    if (sources === this.sources) return;
    this.sources = sources;
    this.chooser.replaceChildren(...sources.map(({ name }) => new Option(name)));
    this.marks = [];
    this.shown = "";
    this.file = -1;
    this.choose(0);
  }

  /**
   * @param {Lines[][]} chains For each verb at work, the calls that led to it and then the verb.
   * @param {Failure[]} failures
   */
  follow(chains, failures) {
    const failed = failures.flatMap(({ lines }) => (lines ? [lines] : []));
    const key = JSON.stringify([chains, failed]);
    if (key === this.shown) return;
    this.shown = key;
    this.marks = failed.map((lines) => [lines, "failed"]);
    for (const chain of chains) {
      this.marks.push([chain[chain.length - 1], "running"]);
      for (const [file, line] of chain.slice(0, -1).reverse()) {
        this.marks.push([[file, line, line], "calling"]);
      }
    }
    const all = chains.map((chain) => this.chainRow(chain));
    const rows = [...new Map(all.map((row) => [row.textContent, row])).values()];
    if (rows.length > MAX_CHAINS) rows[MAX_CHAINS - 1].append(` +${rows.length - MAX_CHAINS}`);
    this.calls.replaceChildren(...rows.slice(0, MAX_CHAINS));

    const files = this.marks.map(([[file]]) => file);
    const isMarked = files.length === 0 || files.includes(this.preferred);
    this.open(failed[0]?.[0] ?? (isMarked ? this.preferred : Math.min(...files)));
  }

  /**
   * The last call in the user's own file, and the verb that it led to.
   * @param {Lines[]} chain
   */
  chainRow(chain) {
    const call = chain.findLast(([file]) => file === 0) ?? chain[0];
    const links = [...new Set([call, chain[chain.length - 1]])].flatMap(([file, line], k) => {
      const { name } = this.sources[file];
      const link = linkButton(`${name}:${line}`, () => {
        this.choose(file);
        scrollTo(this.list, this.list.children[line - 1]);
      });
      return k === 0 ? [link] : [" › ", link];
    });
    return element("p", "", ...links);
  }

  /** @param {number} file */
  choose(file) {
    this.preferred = file;
    this.open(file);
  }

  /** @param {number} file */
  open(file) {
    const { list } = this;
    if (file !== this.file) {
      this.file = this.chooser.selectedIndex = file;
      list.replaceChildren();
      for (const line of (this.sources[file]?.text ?? "").trimEnd().split(/\r?\n/)) {
        list.append(element("li", "", ...highlighted(line)));
      }
    }
    for (const line of list.querySelectorAll("li[class]")) line.removeAttribute("class");
    for (const [[own, first, last], kind] of this.marks) {
      for (let line = first; own === file && line <= last; line++) {
        list.children[line - 1]?.classList.add(kind);
      }
    }
    this.reveal();
  }

  reveal() {
    const [lines] = this.marks.find(([[file]]) => file === this.file) ?? [];
    const line = lines && this.list.children[lines[1] - 1];
    if (line) scrollTo(this.list, line);
  }
}
