// Where programs come from. An address is `program=NAME`, `tour=NAME`, `own=NAME` or `link=DATA`.

import { byId, make } from "./dom.ts";
import { Draft, drafts, plainWork } from "./draft.ts";
import type { Engine } from "./engine.ts";
import { MAX_SOURCE_BYTES, plainName, unpack } from "./link.ts";
import type { Work } from "./protocol.ts";
import { lessons } from "./tour.ts";

export const FIRST_ADDRESS = "program=sort/shearsort";

/** What an address stands for before the user changes it. */
export async function original(address: string, engine: Engine): Promise<Work> {
  const [kind, name = ""] = address.split("=");
  const lesson = lessons.find((it) => it.address === address);
  if (lesson) return plainWork(lesson.name, lesson.start);
  if (kind === "link") return unpack(name);
  if (kind === "own") return plainWork(plainName(name), "");
  const { programs } = await engine.ask("catalogue", {});
  if (kind !== "program" || !programs.includes(name))
    throw new Error("This address names no program or lesson. Choose one from the list.");
  return plainWork(name.replace(/.*\//, ""), await engine.ask("source", { name }));
}

/** Stores a text as a program of the user's own, under a name that is free. Gives its address. */
export function add(wanted: string, text: string): string {
  const taken = new Set(drafts().map(([address]) => address));
  const stem = plainName(wanted).slice(0, 50);
  let name = stem;
  for (let number = 2; taken.has(`own=${name}`); number += 1) name = `${stem}_${number}`;
  new Draft(`own=${name}`, plainWork(name, "")).change({ text });
  return `own=${name}`;
}

/** As `mesh` reads one: UTF-8, or UTF-16 after its mark. */
export async function readSource(file: File): Promise<string> {
  if (file.size > MAX_SOURCE_BYTES) throw new Error(`${file.name} is over the limit of 4 MiB.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]];
  return new TextDecoder(encoding).decode(bytes);
}

/** Fills the list with the user's own programs, and the bundled ones by folder. */
export function list(programs: string[], current: Draft) {
  const groups = new Map<string, HTMLOptGroupElement>();
  const put = (label: string, address: string, name: string) => {
    if (!groups.has(label)) groups.set(label, make("optgroup", { label }));
    groups.get(label)?.append(new Option(name, address, false, address === current.address));
  };
  const stored = new Map(drafts());
  for (const [address, name] of new Map([...stored, [current.address, current.work.name]])) {
    if (address.startsWith("own=")) put("yours", address, name);
    if (address.startsWith("link=")) put("from links", address, name);
  }
  for (const program of programs) {
    const [folder, name] = program.split("/");
    const address = `program=${program}`;
    put(folder, address, stored.has(address) ? `${name} (changed)` : name);
  }
  byId("programs", HTMLSelectElement).replaceChildren(...groups.values());
}
