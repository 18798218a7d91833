// The program's text, with the running lines marked.

import { byId, element } from "./dom.js";
/** @import { Context, Run } from "./types.js" */

const KEYWORDS =
  "and break case check const continue copy counter decode drop each else exchange figure fn for " +
  "hop if in input lasting let machine move multicast not or output param phase print priority " +
  "proc queue record repeat require return rom route send shared step together toward use var " +
  "wait where while within";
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
  /** @param {Run["sources"]} sources */
  constructor(sources) {
    this.sources = sources;
    this.list = byId("source", HTMLOListElement);
    this.chooser = byId("file", HTMLSelectElement);
    this.chooser.append(...sources.map(({ name }) => new Option(name)));
    this.chooser.addEventListener("change", () => this.open(this.chooser.selectedIndex));
    /** @type {Context["verbs"]} */
    this.verbs = [];
    this.file = -1;
    this.open(0);
    new ResizeObserver(() => this.reveal()).observe(this.list);
  }

  /** @param {Context["verbs"]} verbs */
  follow(verbs) {
    if (verbs === this.verbs) return;
    this.verbs = verbs;
    const isHere = verbs.length === 0 || verbs.some(([file]) => file === this.file);
    this.open(isHere ? this.file : verbs[0][0]);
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
    for (const line of list.querySelectorAll(".running")) line.classList.remove("running");
    for (const [own, first, last] of this.verbs) {
      for (let line = first; own === file && line <= last; line++) {
        list.children[line - 1]?.classList.add("running");
      }
    }
    this.reveal();
  }

  reveal() {
    const { list } = this;
    const running = list.querySelector(".running");
    if (!(running instanceof HTMLElement)) return;
    const above = running.offsetTop - list.scrollTop;
    if (above < 0 || above > list.clientHeight - 40) {
      list.scrollTop = running.offsetTop - list.clientHeight / 3;
    }
  }
}
