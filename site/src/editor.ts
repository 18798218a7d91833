// The text of the program.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import * as commands from "@codemirror/commands";
import { bracketMatching, indentService } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { byId } from "./dom.ts";
import { highlighting } from "./highlighting.ts";

/** A new line is indented as the one above, and further after an opening bracket. */
const indentation = indentService.of((context, at) => {
  const above = context.lineAt(at, -1);
  const opens = /[{([]\s*$/.test(above.text) && !/^\s*[})\]]/.test(context.textAfterPos(at));
  return context.lineIndent(above.from) + (opens ? context.unit : 0);
});

// Tab is left to move the focus, so that the keyboard is never trapped here.
const BASICS = [
  lineNumbers(),
  highlightActiveLine(),
  commands.history(),
  bracketMatching(),
  closeBrackets(),
  indentation,
  highlighting,
  EditorView.lineWrapping,
  EditorView.contentAttributes.of({ "aria-label": "Program" }),
  keymap.of([
    ...closeBracketsKeymap,
    ...commands.defaultKeymap,
    ...commands.historyKeymap,
    ...searchKeymap,
    ...lintKeymap,
  ]),
];

export class Editor {
  #view = new EditorView({ parent: byId("editor", HTMLElement) });
  #help = new Compartment();
  #assistance: Extension;
  #listener: Extension;

  constructor(assistance: Extension, onChange: (text: string) => void) {
    this.#assistance = assistance;
    this.#listener = EditorView.updateListener.of((update) => {
      if (!update.docChanged) return;
      onChange(update.state.doc.toString());
      this.assist();
    });
  }

  /** Starts on another text, which Mesh does not look at until `assist` or an edit. */
  open(doc: string) {
    const extensions = [BASICS, this.#listener, this.#help.of([])];
    this.#view.setState(EditorState.create({ doc, extensions }));
  }

  assist() {
    if (this.#help.get(this.#view.state) === this.#assistance) return;
    this.#view.dispatch({ effects: this.#help.reconfigure(this.#assistance) });
  }

  /** An edit that can be undone. */
  replace(text: string) {
    const { doc, selection } = this.#view.state;
    const insert = this.#view.state.toText(text);
    if (insert.eq(doc)) return;
    this.#view.dispatch({
      changes: { from: 0, to: doc.length, insert },
      selection: { anchor: Math.min(selection.main.head, insert.length) },
      annotations: commands.isolateHistory.of("full"),
    });
  }
}
