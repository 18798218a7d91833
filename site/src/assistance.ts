// Errors as you type, completion and hover, from an engine that no run keeps busy.

import { autocompletion } from "@codemirror/autocomplete";
import type { CompletionContext } from "@codemirror/autocomplete";
import { lintGutter, linter } from "@codemirror/lint";
import type { Diagnostic } from "@codemirror/lint";
import type { Extension } from "@codemirror/state";
import { hoverTooltip } from "@codemirror/view";
import type { EditorView } from "@codemirror/view";
import { make, messageOf } from "./dom.ts";
import type { Engine } from "./engine.ts";
import type { Outline } from "./protocol.ts";

/** Milliseconds without a key after which the text is checked. */
const PAUSE = 200;

const ICONS = {
  keyword: "keyword",
  function: "function",
  value: "variable",
  field: "property",
  quoted: "text",
};

export function assistance(engine: Engine, onOutline: (outline: Outline) => void): Extension {
  async function check(view: EditorView): Promise<Diagnostic[]> {
    const { doc } = view.state;
    try {
      const { errors, outline } = await engine.ask("check", { text: doc.toString() });
      if (outline && view.state.doc === doc) onOutline(outline);
      return errors.map(({ from, to, text }) => ({ from, to, message: text, severity: "error" }));
    } catch (error) {
      return [{ from: 0, to: 0, message: messageOf(error), severity: "warning" }];
    }
  }

  async function complete(context: CompletionContext) {
    if (!context.explicit && !context.matchBefore(/[A-Za-z_]\w*|[^.\d]\.|[@"]/)) return null;
    const question = { text: context.state.doc.toString(), at: context.pos };
    const found = await engine.ask("complete", question).catch(() => null);
    const options = (found?.candidates ?? []).map(({ word, role, detail, doc }) => ({
      label: word,
      type: ICONS[role],
      info: detail ? () => explanation(detail, doc) : undefined,
    }));
    return found && { from: found.from, options, validFor: /^\w*$/ };
  }

  async function hover(view: EditorView, at: number) {
    const text = view.state.doc.toString();
    const name = await engine.ask("hover", { text, at }).catch(() => null);
    if (!name) return null;
    const create = () => ({ dom: explanation(name.text, name.doc) });
    return { pos: name.from, end: name.to, above: true, create };
  }

  return [
    linter(check, { delay: PAUSE }),
    lintGutter(),
    autocompletion({ override: [complete] }),
    hoverTooltip(hover),
  ];
}

function explanation(declaration: string, doc: string | null): HTMLElement {
  const parts = (doc ?? "").split("`").map((it, k) => (k % 2 ? make("code", {}, it) : it));
  const lines = [make("code", {}, declaration), make("p", { hidden: !doc }, ...parts)];
  return make("div", { className: "explanation" }, ...lines);
}
