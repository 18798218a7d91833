// The lessons, which bundle.js has put in the page as templates.

import { byId, make } from "./dom.ts";
import { recall, remember } from "./storage.ts";

export interface Lesson {
  address: string;
  name: string;
  title: string;
  prose: DocumentFragment;
  start: string;
  answer: string;
  /** The button that decides the exercise. */
  judge: "run" | "verify";
}

export const lessons = [...document.querySelectorAll<HTMLTemplateElement>("template.lesson")].map(
  ({ content, dataset }): Lesson => ({
    address: `tour=${dataset.name}`,
    name: dataset.name ?? "",
    title: content.querySelector("h1")?.textContent ?? "",
    prose: content,
    start: dataset.start ?? "",
    answer: dataset.answer ?? "",
    judge: dataset.judge === "verify" ? "verify" : "run",
  }),
);

const mark = byId("mark", HTMLElement);
const keyOf = (lesson: Lesson) => `mesh:solved:${lesson.name}`;

/** Where the tour goes on. */
export function firstUnsolved(): Lesson {
  return lessons.find((lesson) => !recall(keyOf(lesson))) ?? lessons[0];
}

export function show(lesson: Lesson) {
  const place = lessons.indexOf(lesson);
  byId("prose", HTMLElement).replaceChildren(lesson.prose.cloneNode(true));
  byId("lesson", HTMLElement).scrollTop = 0;
  const next = byId("next", HTMLAnchorElement);
  next.hash = lessons[place + 1]?.address ?? "program=route/suel_route";
  next.textContent = lessons[place + 1] ? "Next lesson →" : "To the playground →";
  say("", "");
  showProgress(lesson);
}

/** `text` has just been run or verified, and has passed or not. */
export function judge(lesson: Lesson, text: string, how: Lesson["judge"], hasPassed: boolean) {
  const lines = new Set(text.split("\n").map(compact));
  const goals = lesson.start.split("\n").filter((line) => line.startsWith("check "));
  const lost = goals.find((goal) => !lines.has(compact(goal)));
  if (lost) say("bad", `The exercise needs this line back: ${lost}`);
  else if (how !== lesson.judge)
    say("", hasPassed ? `Now press ${how === "run" ? "Verify" : "Run"}.` : "");
  else if (!hasPassed) say("", "Not solved yet.");
  else {
    say("good", "Solved!");
    remember(keyOf(lesson), true);
    showProgress(lesson);
  }
}

function compact(line: string): string {
  return line.replace(/\s/g, "");
}

function say(mood: string, text: string) {
  mark.className = mood;
  mark.textContent = text;
}

function showProgress(current: Lesson) {
  const links = lessons.map((lesson, place) => {
    const isSolved = recall(keyOf(lesson));
    const title = `${lesson.title}${isSolved ? " (solved)" : ""}`;
    const link = make("a", { href: `#${lesson.address}`, title, ariaLabel: title }, `${place + 1}`);
    link.className = isSolved ? "solved" : "";
    link.ariaCurrent = lesson === current ? "step" : null;
    return link;
  });
  byId("progress", HTMLElement).replaceChildren(...links);
}
