// The Stop button, which is live while any job is.

import { byId } from "./dom.ts";

const button = byId("stop", HTMLButtonElement);
const jobs = new Set<() => void>();

export function stopAll() {
  jobs.forEach((stop) => stop());
}

export async function whileBusy<T>(job: Promise<T>, stop: () => void): Promise<T> {
  jobs.add(stop);
  button.disabled = false;
  try {
    return await job;
  } finally {
    jobs.delete(stop);
    button.disabled = jobs.size === 0;
  }
}

button.onclick = stopAll;
