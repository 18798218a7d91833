// One instance of the engine, with a folder that exists only in memory.

import * as shim from "@bjorn3/browser_wasi_shim";
import type { Files, Question, Reply } from "./protocol.ts";

const root = new shim.PreopenDirectory("/", new Map());
const [stdin, stdout, stderr] = [[], [], []].map((it) => new shim.OpenFile(new shim.File(it)));
const wasi = new shim.WASI([], [], [stdin, stdout, stderr, root], { debug: false });
/** The contents that the page has sent or been sent. */
const known = new WeakSet<Uint8Array>();

let serve: () => void;
/** Questions are answered in the order in which they come. */
let turn = Promise.resolve();

onmessage = ({ data }: MessageEvent<WebAssembly.Module | Question>) => {
  turn = turn
    .then(async () => ("request" in data ? postMessage(await answer(data)) : start(data)))
    .catch((error) => postMessage({ crash: `${drain(stderr)}\n${error}`.trim() } satisfies Reply));
};

async function start(module: WebAssembly.Module) {
  const instance = await WebAssembly.instantiate(module, {
    wasi_snapshot_preview1: wasi.wasiImport,
  });
  const exports = instance.exports as { memory: WebAssembly.Memory; serve: () => void };
  wasi.initialize({ exports });
  serve = exports.serve;
}

async function answer({ request, files }: Question): Promise<Reply> {
  await place(files);
  // Mesh's strings are Unicode, and half of a pair is not.
  const mend = (_: string, it: unknown) => (typeof it === "string" ? it.toWellFormed() : it);
  drain(stdin);
  stdin.file.data = new TextEncoder().encode(JSON.stringify(request, mend));
  serve();
  return { ...JSON.parse(drain(stdout)), written: written() };
}

async function place(files: Files) {
  for (const [path, blob] of Object.entries(files)) {
    const file = new shim.File(await blob.arrayBuffer());
    known.add(file.data);
    const [first, second] = path.split("/");
    root.dir.contents.set(first, second ? new shim.Directory([[second, file]]) : file);
  }
}

function written(): File[] {
  return [...root.dir.contents].flatMap(([name, file]) => {
    if (!(file instanceof shim.File) || known.has(file.data)) return [];
    known.add(file.data);
    return [new File([file.data.slice()], name)];
  });
}

function drain(stream: shim.OpenFile): string {
  const text = new TextDecoder().decode(stream.file.data.slice());
  stream.file.data = new Uint8Array();
  stream.file_pos = 0n;
  return text;
}
