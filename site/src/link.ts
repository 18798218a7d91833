// A program and its settings as part of an address.

import type { Work } from "./protocol.ts";

/** Mesh's limit for a source file. */
export const MAX_SOURCE_BYTES = 4 << 20;

export async function pack(work: Work): Promise<string> {
  const packed = new Blob([JSON.stringify(work)])
    .stream()
    .pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(link: string): Promise<Work> {
  try {
    const binary = atob(link.replaceAll("-", "+").replaceAll("_", "/"));
    const packed = new Blob([Uint8Array.from(binary, (it) => it.charCodeAt(0))]).stream();
    const bytes = packed.pipeThrough(new DecompressionStream("deflate")).pipeThrough(limited());
    return validated(await new Response(bytes).json());
  } catch {
    throw new Error("This link is cut off, damaged or too large. Ask for it again, whole.");
  }
}

function limited(): TransformStream<Uint8Array, Uint8Array> {
  let size = 0;
  return new TransformStream({
    transform(chunk, stream) {
      size += chunk.length;
      if (size > 2 * MAX_SOURCE_BYTES) throw new RangeError();
      stream.enqueue(chunk);
    },
  });
}

/** Throws unless `value`, which anybody may have written, has the shape of a `Work`. */
export function validated(value: Work): Work {
  const { name, text, params, pattern, seed } = value;
  const strings = [name, text, pattern ?? "", ...Object.values(params)];
  if (strings.some((it) => typeof it !== "string") || !Number.isSafeInteger(seed) || seed < 0)
    throw new TypeError();
  return { name: plainName(name), text, params: { ...params }, pattern: pattern ?? null, seed };
}

/** One that is safe in a path and in an address. */
export function plainName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 60) || "program";
}
