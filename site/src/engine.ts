// Mesh in a worker. Ending the worker stops any job at once, and the next request starts another.

import { XzReadableStream } from "xz-decompress";
import type { Files, Question, Reply, Requests } from "./protocol.ts";

/** The worker has ended, and with it whatever it remembered. */
export class Ended extends Error {}
export class Stopped extends Ended {}

const compiled = compile();

/** The file is packed already, so that it is small on any server, and xz saves a quarter on gzip. */
async function compile(): Promise<WebAssembly.Module> {
  if (location.protocol === "file:")
    throw new Error("it needs a file server. Run python3 -m http.server in its folder.");
  const { ok, status, body } = await fetch("engine.wasm.xz");
  if (!ok || !body) throw new Error(`engine.wasm.xz is missing (${status}). Build the site again.`);
  const bytes = await new Response(new XzReadableStream(body)).arrayBuffer().catch(() => {
    throw new Error("engine.wasm.xz came cut off or damaged. Reload the page.");
  });
  return WebAssembly.compile(bytes);
}

export class Engine {
  #worker?: Worker;
  /** In the order of their questions. */
  #waiting: ((reply: Reply | Ended) => void)[] = [];

  async ask<K extends keyof Requests>(kind: K, fields: Requests[K][0], files: Files = {}) {
    return (await this.exchange(kind, fields, files)).answer;
  }

  /** The answer, and the files that were written for it. */
  async exchange<K extends keyof Requests>(kind: K, fields: Requests[K][0], files: Files) {
    const module = await compiled;
    this.#worker ??= this.#start(module);
    this.#worker.postMessage({ request: { kind, ...fields }, files } satisfies Question);
    const reply = await new Promise<Reply | Ended>((settle) => this.#waiting.push(settle));
    if (reply instanceof Ended) throw reply;
    if ("answer" in reply) return reply as { answer: Requests[K][1]; written: File[] };
    throw new Error("error" in reply ? reply.error : reply.crash);
  }

  /** Does nothing to an engine that is idle. */
  stop() {
    if (this.#waiting.length > 0) this.#end(new Stopped("Stopped."));
  }

  #start(module: WebAssembly.Module): Worker {
    const worker = new Worker("worker.js");
    worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if ("crash" in data) this.#end(new Ended(explain(data.crash)));
      else this.#waiting.shift()?.(data);
    };
    worker.onerror = (event) => this.#end(new Ended(explain(event.message ?? "it did not load")));
    worker.postMessage(module);
    return worker;
  }

  #end(reason: Ended) {
    if (this.#worker) this.#worker.onmessage = null;
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const settle of this.#waiting.splice(0)) settle(reason);
  }
}

function explain(crash: string): string {
  const way = "or use the mesh command. Your work is safe, and you can run again.";
  if (/memory allocation|capacity overflow|out of memory/i.test(crash))
    return `This job needs more memory than the browser gives. Choose a smaller size, ${way}`;
  if (/call stack|too much recursion/.test(crash))
    return `This program nests too deeply for the browser. Recurse less deeply, ${way}`;
  return `Mesh has crashed, and your program is not to blame. Report this, ${way}\n\n${crash}`;
}
