// The fields for a run's parameters, pattern, seed and input files.

import { attempt, byId, make, pickFile } from "./dom.ts";
import type { Draft } from "./draft.ts";
import type { Outline, Param } from "./protocol.ts";

export class Settings {
  patterns: string[] = [];
  #form = byId("settings", HTMLElement);
  #outline: Outline = { params: [], inputs: [] };
  #draft: Draft;

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  open(draft: Draft) {
    this.#draft = draft;
    this.#outline = { params: [], inputs: [] };
    this.draw();
  }

  follow(outline: Outline) {
    if (JSON.stringify(outline) === JSON.stringify(this.#outline)) return;
    this.#outline = outline;
    this.draw();
  }

  /** For the first input that has no file yet, unless one is named. */
  async attach(file: File, input = this.#vacantInput()) {
    if (!input) throw new Error(`This program has no input for ${file.name}. Declare an input.`);
    const draft = this.#draft;
    await draft.attach(input, file);
    if (this.#outline.inputs.every((it) => draft.inputs.has(it))) draft.change({ pattern: null });
    this.draw();
  }

  #vacantInput(): string | undefined {
    const { inputs } = this.#outline;
    return inputs.find((it) => !this.#draft.inputs.has(it)) ?? inputs[0];
  }

  /** Whatever is set has a field, even if the program no longer declares it. */
  draw() {
    const { work, inputs: files } = this.#draft;
    const { params } = this.#outline;
    const strays = Object.keys(work.params).filter((name) =>
      params.every((it) => it.name !== name),
    );
    const inputs = [...new Set([...this.#outline.inputs, ...files.keys()])];
    const focused = this.#form.querySelector(":focus")?.id;
    this.#form.replaceChildren(
      ...params.map((param) => this.#param(param)),
      ...strays.map((name) => this.#param({ name, default: "", doc: null })),
      ...(inputs.length > 0 || work.pattern ? [this.#pattern()] : []),
      this.#seed(),
      ...inputs.map((input) => this.#input(input)),
    );
    if (focused) document.getElementById(focused)?.focus();
  }

  #param({ name, default: placeholder, choices, doc }: Param) {
    const draft = this.#draft;
    const value = Object.hasOwn(draft.work.params, name) ? draft.work.params[name] : "";
    const control = choices
      ? menu(placeholder, choices, value)
      : make("input", { value, placeholder: /^[\w.-]*$/.test(placeholder) ? placeholder : "auto" });
    control.oninput = () => {
      const all = Object.entries({ ...draft.work.params, [name]: control.value.trim() });
      draft.change({ params: Object.fromEntries(all.filter(([, it]) => it)) });
    };
    control.title = [doc, `By default ${placeholder}`].filter(Boolean).join("\n");
    return field(name, `param-${name}`, control);
  }

  #pattern() {
    const control = menu("default", this.patterns, this.#draft.work.pattern ?? "");
    control.oninput = () => this.#draft.change({ pattern: control.value || null });
    return field("pattern", "pattern", control);
  }

  #seed() {
    const value = String(this.#draft.work.seed || "");
    const control = make("input", { value, placeholder: "0", inputMode: "numeric", maxLength: 15 });
    control.oninput = () => {
      control.value = control.value.replace(/\D/g, "");
      this.#draft.change({ seed: Number(control.value) });
    };
    return field("seed", "seed", control);
  }

  #input(input: string) {
    const file = this.#draft.inputs.get(input);
    const control = make("button", { type: "button" }, file ? `${file.name} ×` : "Choose a file…");
    control.title = file ? "Take the file away" : "Or drop one on the page";
    control.onclick = () => {
      if (file) void attempt(() => this.#draft.attach(input).then(() => this.draw()));
      else pickFile((picked) => this.attach(picked, input));
    };
    return field(`input ${input}`, `input-${input}`, control);
  }
}

function menu(fallback: string, choices: string[], value: string): HTMLSelectElement {
  const others = new Set([...choices.filter((it) => it !== fallback), ...(value ? [value] : [])]);
  const options = [...others].map((it) => new Option(it, it, false, it === value));
  return make("select", {}, new Option(fallback, ""), ...options);
}

function field(name: string, id: string, control: HTMLElement): HTMLElement {
  Object.assign(control, { id, autocapitalize: "off", spellcheck: false });
  return make("label", {}, make("span", {}, name), control);
}
