// What outlasts a visit. A browser may refuse to store it, and then it lasts until the page is left.

import * as database from "idb-keyval";
import { notify } from "./dom.ts";

const refused = new Map<string, unknown>();

/** `read` throws if the value is of no use. */
export function recall<T>(key: string, read: (value: T) => T = (it) => it): T | undefined {
  try {
    if (refused.has(key)) return refused.get(key) as T;
    const stored = localStorage.getItem(key);
    return stored === null ? undefined : read(JSON.parse(stored));
  } catch {
    return undefined;
  }
}

/** Forgets it if the value is undefined. */
export function remember(key: string, value: unknown) {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    refused.delete(key);
  } catch {
    refused.set(key, value);
    warn();
  }
}

export function keys(): string[] {
  try {
    return [...refused.keys(), ...Object.keys(localStorage)];
  } catch {
    return [...refused.keys()];
  }
}

export async function recallFiles(key: string): Promise<Map<string, File>> {
  try {
    return (await database.get(key)) ?? new Map();
  } catch {
    return new Map();
  }
}

export async function rememberFiles(key: string, files: Map<string, File>) {
  try {
    await database.set(key, files);
  } catch {
    warn();
  }
}

function warn() {
  notify("This browser does not store your work, so a reload would lose it. Save keeps a copy.");
}
