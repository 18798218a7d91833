// What the user has made of a program, kept in the browser under the program's address.

import { validated } from "./link.ts";
import type { Files, Job, Work } from "./protocol.ts";
import { keys, recall, recallFiles, remember, rememberFiles } from "./storage.ts";

const PREFIX = "mesh:draft:";
const MAX_INPUT_BYTES = 256 << 20;

/** Every draft's address and name. */
export function drafts(): [address: string, name: string][] {
  return keys().flatMap((key) => {
    const work = key.startsWith(PREFIX) && recall(key, validated);
    return work ? [[key.slice(PREFIX.length), work.name]] : [];
  });
}

export function plainWork(name: string, text: string): Work {
  return { name, text, params: {}, pattern: null, seed: 0 };
}

export class Draft {
  readonly address: string;
  readonly original: Work;
  work: Work;
  /** By input. */
  inputs = new Map<string, File>();

  constructor(address: string, original: Work) {
    this.address = address;
    this.original = original;
    this.work = recall(this.#key, validated) ?? original;
  }

  static async open(address: string, original: Work): Promise<Draft> {
    const draft = new Draft(address, original);
    draft.inputs = await recallFiles(draft.#key);
    return draft;
  }

  get #key() {
    return PREFIX + this.address;
  }

  get isChanged() {
    return !isSame(this.work, this.original);
  }

  /** Takes over what another tab has stored, which the next change here would overwrite. */
  catchUp(key: string | null): boolean {
    if (key === this.#key) this.work = recall(key, validated) ?? this.original;
    return key === this.#key;
  }

  change(part: Partial<Work>) {
    const work = { ...this.work, ...part };
    if (isSame(work, this.work)) return;
    this.work = work;
    remember(this.#key, this.isChanged ? this.work : undefined);
  }

  /** Gives an input a file, or takes its file away. */
  async attach(input: string, file?: File) {
    if (file && file.size > MAX_INPUT_BYTES)
      throw new Error(`${file.name} is over ${MAX_INPUT_BYTES >> 20} MiB. Use the mesh command.`);
    // A copy, since the one on the disk may change. The REPL cannot quote a quote.
    const copy = file && new File([await file.arrayBuffer()], file.name.replaceAll('"', "'"));
    const inputs = new Map(this.inputs);
    if (copy) inputs.set(input, copy);
    else inputs.delete(input);
    await this.setInputs(inputs);
  }

  setInputs(inputs: Map<string, File>) {
    this.inputs = inputs;
    return rememberFiles(this.#key, inputs);
  }

  /** What the engine needs for a run. Each input has a folder, since two files may share a name. */
  job(): { job: Job; files: Files } {
    const job: Job = { ...this.work, inputs: {} };
    const files: Files = {};
    for (const [input, file] of this.inputs) {
      job.inputs[input] = `${input}/${file.name}`;
      files[job.inputs[input]] = file;
    }
    return { job, files };
  }
}

function isSame(one: Work, other: Work): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}
