// Opens what the address names, and connects the page's controls.

import { assistance } from "./assistance.ts";
import { stopAll } from "./busy.ts";
import { attempt, byId, download, messageOf, notify, onClick, pickFile } from "./dom.ts";
import { Draft, plainWork } from "./draft.ts";
import { Editor } from "./editor.ts";
import { Engine } from "./engine.ts";
import { pack } from "./link.ts";
import type { Work } from "./protocol.ts";
import * as repl from "./repl.ts";
import * as result from "./result.ts";
import { Settings } from "./settings.ts";
import * as shelf from "./shelf.ts";
import { recall, remember } from "./storage.ts";
import * as tour from "./tour.ts";

const LAST_PROGRAM = "mesh:last";
const NEW_PROGRAM = "param n = 8\nmachine mesh(n, n)\n\nvar x = id\noutput x\n";

/** For short questions, so that they are answered during a run. */
const helper = new Engine();
const catalogue = helper.ask("catalogue", {});
let draft = new Draft("", plainWork("program", ""));
const settings = new Settings(draft);
const editor = new Editor(
  assistance(helper, (outline) => settings.follow(outline)),
  (text) => draft.change({ text }),
);

const lessonOf = ({ address }: Draft) => tour.lessons.find((it) => it.address === address);

function wantedAddress(): string {
  const address = location.hash.slice(1);
  if (address === "tour") return tour.firstUnsolved().address;
  return address || (recall(LAST_PROGRAM, String) ?? shelf.FIRST_ADDRESS);
}

async function navigate() {
  const { hash } = location;
  let address = wantedAddress();
  const { programs, patterns } = await catalogue;
  notify("");
  const original = await shelf.original(address, helper).catch((error) => {
    notify(messageOf(error));
    address = shelf.FIRST_ADDRESS;
    return shelf.original(address, helper);
  });
  const opened = await Draft.open(address, original);
  if (hash !== location.hash) return;
  draft = opened;
  history.replaceState(null, "", `#${address}`);

  const lesson = lessonOf(draft);
  document.body.className = lesson ? "touring" : "";
  document.title = `${lesson?.title ?? draft.work.name} · Mesh`;
  byId("to-tour", HTMLElement).ariaCurrent = lesson ? "page" : null;
  byId("to-playground", HTMLElement).ariaCurrent = lesson ? null : "page";
  byId("reset", HTMLElement).textContent = address.startsWith("own=") ? "Discard" : "Reset";
  if (lesson) tour.show(lesson);
  else remember(LAST_PROGRAM, address);
  shelf.list(programs, draft);
  settings.patterns = patterns;
  settings.open(draft);
  editor.open(draft.work.text);

  // Only what ships with the page runs unasked, so a reload never repeats a job that was too large.
  const isLinked = address.startsWith("link=");
  const isShipped = /^(program|tour)=/.test(address) && !draft.isChanged && !draft.inputs.size;
  result.clear(isLinked ? "This program came by link. Read it before you run it." : "Ready");
  if (!isLinked) editor.assist();
  if (isShipped) await result.run(draft.job());
}

async function start(how: "run" | "verify") {
  const [started, setup] = [draft, draft.job()];
  editor.assist();
  notify("");
  const outcome = result[how](setup);
  // On a phone the result lies below the program.
  byId("result", HTMLElement).scrollIntoView({ block: "start", behavior: "smooth" });
  const hasPassed = await outcome;
  const lesson = lessonOf(started);
  if (lesson && started === draft) tour.judge(lesson, setup.job.text, how, hasPassed);
}

async function format() {
  const { work } = draft;
  const formatted = await helper.ask("format", { text: work.text });
  if (draft.work === work) editor.replace(formatted);
}

function showDraft() {
  editor.replace(draft.work.text);
  settings.draw();
}

/** A phone has no key for undoing, so the notice has a button. */
function replaceWork(work: Work, notice: string) {
  const before = { work: draft.work, inputs: draft.inputs };
  const put = (to: typeof before) => {
    draft.change(to.work);
    void draft.setInputs(to.inputs);
    showDraft();
  };
  put({ work, inputs: new Map() });
  notify(notice, () => put(before));
}

function showAnswer() {
  const lesson = lessonOf(draft);
  if (lesson) replaceWork(plainWork(lesson.name, lesson.answer), "This is one answer. Try it.");
}

async function share() {
  const link = new URL(`#link=${await pack(draft.work)}`, location.href).href;
  const field = byId("link", HTMLInputElement);
  field.value = link;
  byId("sharing", HTMLDialogElement).showModal();
  field.select();
}

async function openFile(file: File) {
  location.hash = shelf.add(file.name.replace(/\.[^.]*$/, ""), await shelf.readSource(file));
}

const SHORTCUTS: [(event: KeyboardEvent) => boolean, () => unknown][] = [
  [(it) => it.key === "Enter" && (it.ctrlKey || it.metaKey), () => start("run")],
  [
    (it) => it.key === "Enter" && !!byId("settings", HTMLElement).querySelector("input:focus"),
    () => start("run"),
  ],
  [(it) => it.key === "." && (it.ctrlKey || it.metaKey), stopAll],
  [(it) => it.code === "KeyF" && it.shiftKey && it.altKey, format],
];

function takeKey(event: KeyboardEvent) {
  const [, act] = SHORTCUTS.find(([matches]) => matches(event)) ?? [];
  if (!act) return;
  event.preventDefault();
  event.stopPropagation();
  void attempt(act);
}

/** The player's frame would otherwise take a file that is dropped on it. */
function letDropsPass(isDragging: boolean) {
  byId("picture", HTMLElement).inert = isDragging;
}

function takeDrop(event: DragEvent) {
  letDropsPass(false);
  const files = [...(event.dataTransfer?.files ?? [])];
  if (files.length === 0) return;
  event.preventDefault();
  event.stopPropagation();
  void attempt(async () => {
    for (const file of files)
      await (/\.mesh$/i.test(file.name) ? openFile(file) : settings.attach(file));
  });
}

onClick("run", () => start("run"));
onClick("verify", () => start("verify"));
onClick("format", format);
onClick("reset", () => replaceWork(draft.original, "Your changes are discarded."));
onClick("share", share);
onClick("copy", async () => {
  byId("sharing", HTMLDialogElement).close();
  await navigator.clipboard.writeText(byId("link", HTMLInputElement).value);
  notify("The link is copied.");
});
onClick("new", () => (location.hash = shelf.add("untitled", NEW_PROGRAM)));
onClick("open", () => pickFile(openFile, ".mesh"));
onClick("save", () => download(new File([draft.work.text], `${draft.work.name}.mesh`)));
onClick("answer", showAnswer);
onClick("load", () => repl.load(draft.job()));
onClick("enlarge", () =>
  document.fullscreenElement
    ? document.exitFullscreen()
    : byId("result", HTMLElement).requestFullscreen(),
);
onClick("dismiss", () => notify(""));
// A server without HTTPS gets no clipboard, and the link is then copied from its field.
byId("copy", HTMLElement).hidden = !navigator.clipboard;
byId("enlarge", HTMLElement).hidden = !document.fullscreenEnabled;
repl.connect(helper);

const menu = byId("programs", HTMLSelectElement);
menu.onchange = () => (location.hash = menu.value);
addEventListener("keydown", takeKey, { capture: true });
addEventListener("dragenter", () => letDropsPass(true));
addEventListener("dragleave", ({ relatedTarget }) => letDropsPass(relatedTarget !== null));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", takeDrop, { capture: true });
addEventListener("storage", ({ key }) => draft.catchUp(key) && showDraft());
addEventListener("hashchange", () => attempt(navigate));
navigate().catch((error) => result.clear(`Mesh cannot start here: ${messageOf(error)}`, "bad"));
