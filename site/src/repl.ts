// The REPL's pane.

import { whileBusy } from "./busy.ts";
import { byId, download, make, messageOf, printed } from "./dom.ts";
import { Ended, Engine } from "./engine.ts";
import type { Files, Job } from "./protocol.ts";
import { recall, remember } from "./storage.ts";

const HISTORY = { key: "mesh:history", length: 200 };

const engine = new Engine();
const log = byId("log", HTMLElement);
const field = byId("entry", HTMLTextAreaElement);
/** The entries that were carried out. Entering them again rebuilds the session in a new worker. */
const session: { entry: string; files: Files }[] = [];
/** How many of them the present worker has seen. */
let seen = 0;
let turn = Promise.resolve();
const history = recall<string[]>(HISTORY.key, (it) => it.map(String)) ?? [];
let place = history.length;

/** Starts a session on the program in the editor, paused before its first step. */
export function load({ job, files }: { job: Job; files: Files }) {
  const file = `${job.name}.mesh`;
  const words = [
    ...Object.entries(job.params).map(([name, value]) => `${name}=${value}`),
    ...Object.entries(job.inputs).map(([name, path]) => `--input=${name}=${path}`),
    ...(job.pattern ? [`--pattern=${job.pattern}`] : []),
    ...(job.seed ? [`--seed=${job.seed}`] : []),
  ].map((word) => (/\s/.test(word) ? `"${word}"` : word));
  enter([`:load ./${file}`, ...words].join(" "), { ...files, [file]: new Blob([job.text]) });
  field.focus();
}

function enter(entry: string, files: Files = {}) {
  turn = turn.then(async () => {
    show(printed(entry, "entry"));
    try {
      const { answer, written } = await whileBusy(carryOut(entry, files), () => engine.stop());
      show(printed(answer.text), printed(answer.error ?? "", "error"));
      written.forEach(download);
    } catch (error) {
      if (error instanceof Ended) seen = 0;
      show(make("p", { className: "error" }, `${messageOf(error)} The entry was undone.`));
    }
  });
}

async function carryOut(entry: string, files: Files) {
  for (const earlier of session.slice(seen)) {
    await engine.ask("enter", { entry: earlier.entry }, earlier.files);
    seen += 1;
  }
  const reply = await engine.exchange("enter", { entry }, files);
  seen = session.push({ entry, files });
  return reply;
}

function show(...parts: HTMLElement[]) {
  log.append(...parts);
  log.scrollTop = log.scrollHeight;
}

function setField(text: string) {
  field.value = text;
  field.rows = text.split("\n").length;
}

/** Lines are gathered for as long as a bracket is open. `judge` is never busy with a run. */
export function connect(judge: Engine) {
  const submit = async () => {
    const entry = field.value;
    if (!entry.trim()) return;
    setField("");
    if (await judge.ask("isUnfinished", { entry }).catch(() => false))
      return setField(`${entry}\n${field.value}`);
    place = history.push(entry);
    remember(HISTORY.key, history.slice(-HISTORY.length));
    enter(entry);
  };
  field.oninput = () => (field.rows = field.value.split("\n").length);
  field.onkeydown = (event) => {
    const { key, shiftKey, isComposing } = event;
    const [before, after] = [
      field.value.slice(0, field.selectionStart),
      field.value.slice(field.selectionEnd),
    ];
    if (key === "Enter" && !shiftKey && !isComposing) void submit();
    else if (key === "ArrowUp" && !before.includes("\n") && place > 0) setField(history[--place]);
    else if (key === "ArrowDown" && !after.includes("\n") && place < history.length)
      setField(history[++place] ?? "");
    else return;
    event.preventDefault();
  };
}
