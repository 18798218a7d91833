// What the page asks of the engine, and what it answers. engine/src/lib.rs is the other end.

/** Something to say about a part of the text. */
export interface Remark {
  from: number;
  to: number;
  text: string;
  doc: string | null;
}

export interface Candidate {
  word: string;
  role: "keyword" | "function" | "value" | "field" | "quoted";
  detail: string | null;
  doc: string | null;
}

export interface Param {
  name: string;
  default: string;
  choices?: string[];
  doc: string | null;
}

/** What can be set for a run. */
export interface Outline {
  params: Param[];
  inputs: string[];
}

/** A program and its settings: what is stored, and what a link carries. */
export interface Work {
  name: string;
  text: string;
  params: Record<string, string>;
  pattern: string | null;
  seed: number;
}

export interface Job extends Work {
  /** By input, the path of its file. */
  inputs: Record<string, string>;
}

/** The part of `mesh run --json` that the page reads. */
export interface Report {
  status: string;
  error: string | null;
  processors: number;
  steps: number;
  hops: number;
  max_queue: number;
  barriers: number;
  checks: { ok: boolean; message: string }[];
}

export interface Ran {
  text: string;
  /** A `Report`, as JSON. */
  report: string;
  error: string | null;
  outputs: string[];
}

/** By kind: a request's fields, and its answer. */
export interface Requests {
  catalogue: [object, { programs: string[]; patterns: string[] }];
  source: [{ name: string }, string];
  check: [{ text: string }, { errors: Remark[]; outline: Outline | null }];
  hover: [{ text: string; at: number }, Remark | null];
  complete: [{ text: string; at: number }, { from: number; candidates: Candidate[] }];
  format: [{ text: string }, string];
  run: [{ job: Job }, Ran];
  draw: [{ job: Job; file: string }, null];
  output: [{ job: Job; name: string; file: string }, null];
  verify: [{ job: Job }, { holds: boolean; text: string }];
  isUnfinished: [{ entry: string }, boolean];
  enter: [{ entry: string }, { text: string; error: string | null }];
}

/** By path, which is a name or `folder/name`. */
export type Files = Record<string, Blob>;

/** A worker is first sent the compiled module, and then these. */
export interface Question {
  request: object;
  /** To be put in the engine's folder first. */
  files: Files;
}

export type Reply = { answer: unknown; written: File[] } | { error: string } | { crash: string };
