// Finding and making elements. Strings only ever become text.

/** More than this would make the page slow. */
const MAX_SHOWN = 200_000;

export function byId<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page lacks #${id}`);
  return found;
}

export function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** What Mesh has printed. Of a long text it shows the start and the end. */
export function printed(text: string, className = ""): HTMLElement {
  const gap = `\n… ${text.length - MAX_SHOWN} characters are left out …\n`;
  const ends = () => text.slice(0, MAX_SHOWN / 2) + gap + text.slice(-MAX_SHOWN / 2);
  return make("pre", { className, hidden: !text }, text.length > MAX_SHOWN ? ends() : text);
}

export function onClick(id: string, act: () => unknown) {
  byId(id, HTMLElement).onclick = () => attempt(act);
}

/** Tells the user if `act` fails. */
export async function attempt(act: () => unknown) {
  try {
    await act();
  } catch (error) {
    notify(messageOf(error));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Shows a line across the page, until it is dismissed or replaced. */
export function notify(text: string, undo?: () => void) {
  const button = byId("undo", HTMLButtonElement);
  button.hidden = !undo;
  button.onclick = () => {
    notify("");
    undo?.();
  };
  byId("notice-text", HTMLElement).textContent = text;
}

export function download(file: File) {
  const href = URL.createObjectURL(file);
  make("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Asks the user for a file. */
export function pickFile(take: (file: File) => unknown, accept = "") {
  const input = byId("picker", HTMLInputElement);
  Object.assign(input, { accept, value: "" });
  input.onchange = () => attempt(() => input.files?.length && take(input.files[0]));
  input.click();
}
