// Running and verifying, and what comes of it: the verdict, the player, the report and downloads.

import { whileBusy } from "./busy.ts";
import { attempt, byId, download, make, messageOf, printed } from "./dom.ts";
import { Engine, Stopped } from "./engine.ts";
import type { Files, Job, Ran, Report, Requests } from "./protocol.ts";
import { showTab } from "./tabs.ts";

/** A larger run is drawn only when asked, since that takes far longer than the run. */
const MAX_DRAWN = { processors: 1 << 14, processorSteps: 1 << 23 };
const OUTPUT_FORMATS = ["csv", "txt", "json", "npy"];
const PICTURES = { html: "Player", svg: "Picture", tex: "Picture for TikZ" };

type Mood = "idle" | "busy" | "good" | "bad";
type Setup = { job: Job; files: Files };

const engine = new Engine();
const verdict = byId("verdict", HTMLElement);
const figures = byId("figures", HTMLElement);
const picture = byId("picture", HTMLElement);
const report = byId("report", HTMLElement);
const downloads = byId("downloads", HTMLElement);
const downloadButton = byId("download", HTMLButtonElement);
/** Counts the jobs, so that one which was replaced says nothing more. */
let latest = 0;

/** Ends any job, and takes its results away. */
export function clear(text: string, mood: Mood = "idle") {
  latest += 1;
  engine.stop();
  say(mood, text);
  for (const part of [figures, report, downloads]) part.replaceChildren();
  downloadButton.disabled = true;
  blank(mood === "idle" ? "Run the program to watch it here." : "");
}

/** Gives whether the run has ended with every check holding. */
export function run(setup: Setup): Promise<boolean> {
  return alone("Running…", async () => {
    const { answer: ran } = await ask("run", setup, {});
    const counts: Report = JSON.parse(ran.report);
    present(ran, counts);
    offer(setup, ran);
    const { processors, steps } = counts;
    if (processors <= MAX_DRAWN.processors && processors * steps <= MAX_DRAWN.processorSteps)
      void draw(setup);
    else blank("This run is large, and drawing it takes a while.", drawButton(setup));
    // A failed check is best seen in the picture, and any other error beside its source line.
    showTab(ran.error && counts.checks.every((it) => it.ok) ? "report" : "picture");
    return !ran.error;
  });
}

/** Gives whether the proof holds. */
export function verify(setup: Setup): Promise<boolean> {
  return alone("Verifying…", async () => {
    const { holds, text } = (await ask("verify", { ...setup, files: {} }, {})).answer;
    say(holds ? "good" : "bad", holds ? "Proved for every input" : "Not proved");
    report.append(printed(text));
    blank("Run the program to watch it here.");
    showTab("report");
    return holds;
  });
}

async function alone(doing: string, job: () => Promise<boolean>): Promise<boolean> {
  clear(doing, "busy");
  const own = latest;
  try {
    return await job();
  } catch (error) {
    if (own !== latest) return false;
    if (error instanceof Stopped) clear(error.message);
    else {
      say(
        "bad",
        messageOf(error)
          .replace(/^\s*× /, "")
          .split(/\n|(?<=\.) /)[0],
      );
      report.append(printed(messageOf(error), "error"));
      showTab("report");
    }
    return false;
  }
}

function ask<K extends "run" | "verify" | "draw" | "output">(
  kind: K,
  { job, files }: Setup,
  fields: Omit<Requests[K][0], "job">,
) {
  const question = { job, ...fields } as Requests[K][0];
  return whileBusy(engine.exchange(kind, question, files), () => engine.stop());
}

function say(mood: Mood, text: string) {
  verdict.className = mood;
  verdict.textContent = text;
}

function blank(text: string, ...more: Node[]) {
  picture.replaceChildren(make("div", { className: "blank" }, make("p", {}, text), ...more));
}

function present(ran: Ran, counts: Report) {
  const passed = ["Finished", "The check holds"][counts.checks.length] ?? "Every check holds";
  const failed = counts.error?.replace(/^a /, "A ") ?? "Failed";
  say(ran.error ? "bad" : "good", ran.error ? failed : passed);
  const names = ["steps", "processors", "hops", "max_queue", "barriers"] as const;
  for (const name of names.filter((it) => it === "steps" || counts[it] > 0)) {
    const value = counts[name].toLocaleString("en");
    figures.append(make("div", {}, make("dt", {}, name), make("dd", {}, value)));
  }
  report.append(printed(ran.error ?? "", "error"), printed(ran.text));
}

async function draw(setup: Setup) {
  const own = latest;
  blank("Drawing…");
  try {
    const [page] = (await ask("draw", setup, { file: "run.html" })).written;
    const player = make("iframe", { title: "The run, step by step", srcdoc: await page.text() });
    // It gets no access to this page or its storage.
    player.sandbox.add("allow-scripts", "allow-forms");
    if (own === latest) picture.replaceChildren(player);
  } catch (error) {
    if (own === latest) blank(messageOf(error), drawButton(setup));
  }
}

function drawButton(setup: Setup): HTMLElement {
  return make("button", { onclick: () => draw(setup) }, "Draw it");
}

/** A run repeats exactly, so each file is made by another, and a Stop in between loses nothing. */
function offer(setup: Setup, ran: Ran) {
  const row = (title: string, files: string[], write: (file: string) => Promise<File>) => {
    const buttons = files.map((file) => {
      const onclick = () => attempt(async () => download(await write(file)));
      return make("button", { onclick, ariaLabel: file }, file.slice(file.lastIndexOf(".")));
    });
    downloads.append(make("div", {}, make("span", {}, title), ...buttons));
  };
  for (const name of ran.error ? [] : ran.outputs) {
    const files = OUTPUT_FORMATS.map((format) => `${name}.${format}`);
    row(
      `Output ${name}`,
      files,
      async (file) => (await ask("output", setup, { name, file })).written[0],
    );
  }
  for (const [format, title] of Object.entries(PICTURES)) {
    const files = [`${setup.job.name}.${format}`];
    row(title, files, async (file) => (await ask("draw", setup, { file })).written[0]);
  }
  const reports = ["report.txt", "report.json"];
  row(
    "Report",
    reports,
    async (file) => new File([file === reports[0] ? ran.text : ran.report], file),
  );
  downloadButton.disabled = false;
}
