// Makes pages with the `mesh` binary, and opens them in the browser that BROWSER names.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const root = resolve(import.meta.dirname, "../..");
const binary = process.env.MESH ?? join(root, "target/debug/mesh");
const folder = mkdtempSync(join(tmpdir(), "mesh-page-"));
/** In milliseconds; only a hang takes this long, even on a busy computer. */
const PATIENCE = 90_000;

function onPath(...names) {
  const folders = process.env.PATH.split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

const BROWSERS = {
  chromium: {
    browser: "chrome",
    executablePath: process.env.CHROMIUM ?? onPath("chromium"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  },
  firefox: {
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? onPath("firefox-esr", "firefox"),
  },
};
export const browserName = process.env.BROWSER in BROWSERS ? process.env.BROWSER : "chromium";
export const browser = await puppeteer.launch({ ...BROWSERS[browserName], timeout: PATIENCE });

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Runs `mesh` beside the Rust tests' programs. A run may fail, but not be refused. */
export function mesh(words, ...more) {
  const cwd = join(root, "tests/suite/view");
  const options = { cwd, encoding: "utf8" };
  const { status, stdout, stderr } = spawnSync(binary, [...words.split(" "), ...more], options);
  assert.ok(status === 0 || status === 1, stderr);
  return stdout;
}

/** By command: the file that it has written. */
const files = new Map();

/** The file that `mesh WORDS FILE` writes. */
export function made(words, extension) {
  const key = `${words} ${extension}`;
  if (!files.has(key)) {
    files.set(key, join(folder, `${files.size}.${extension}`));
    mesh(words, files.get(key));
  }
  return files.get(key);
}

/** The events of a run. */
export function trace(words) {
  const lines = readFileSync(made(`run ${words} --trace`, "jsonl"), "utf8");
  return lines.trim().split("\n").slice(1).map(JSON.parse);
}

/** The page of `mesh view WORDS`. The test fails if it logs an error or asks for anything else. */
export async function open(test, words, { hash = "", ...viewport } = {}) {
  const url = pathToFileURL(made(`view ${words} -o`, "html")).href;
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE);
  await page.setViewport({ width: 1366, height: 768, ...viewport });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on(
    "request",
    (request) => /^(file|data):/.test(request.url()) || faults.push(request.url()),
  );
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url + hash);
  await loaded(page);
  return page;
}

export async function loaded(page) {
  await page.waitForFunction(
    () => !document.getElementById("status")?.textContent.startsWith("Loading"),
  );
  assert.deepEqual(await texts(page, "#status"), []);
  await settle(page);
  await settle(page);
}

/** Waits until the page has drawn what was asked of it. */
export function settle(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

/** Presses keys such as `End` or `Shift+ArrowRight`. */
export async function press(page, ...keys) {
  for (const key of keys) {
    const isShifted = key.startsWith("Shift+");
    if (isShifted) await page.keyboard.down("Shift");
    await page.keyboard.press(key.replace("Shift+", "").replace("Space", " "));
    if (isShifted) await page.keyboard.up("Shift");
    await settle(page);
  }
}

export async function click(page, selector) {
  await page.click(selector);
  await settle(page);
}

/** Types a number into one of the page's fields. */
export async function enter(page, field, number) {
  await page.focus(`#${field}`);
  await page.keyboard.type(String(number));
  await press(page, "Enter");
}

export function reaches(page, step) {
  return page.waitForFunction(
    (step) => document.getElementById("step").value === `${step}`,
    {},
    step,
  );
}

export function value(page, field) {
  return page.$eval(`#${field}`, (field) => field.value);
}

// Unlike `$$eval`, this finds and reads in one go, so a run that plays replaces nothing in between.
export function texts(page, selector) {
  const read = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
  return page.evaluate(read, selector);
}

export async function text(page, selector) {
  return (await texts(page, selector)).join("\n");
}

/** Where each of these elements is, unless it is hidden. */
export function boxes(page, selector) {
  const read = (selector) =>
    [...document.querySelectorAll(selector)]
      .filter((it) => it.checkVisibility())
      .map((it) => ({ name: it.id || it.textContent, ...it.getBoundingClientRect().toJSON() }));
  return page.evaluate(read, selector);
}

export function overlap(a, b) {
  const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
  return Math.min(across, Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top)) > 1;
}

/** Whether an element is in the window, and neither covered nor scrolled out of its list. */
export function isInSight(page, selector) {
  return page.$eval(selector, (it) => {
    const { left, top, width, height } = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(left + width / 2, top + Math.min(height / 2, 8)));
  });
}

/** The inspector's rows, as an object. */
export async function details(page) {
  const [names, values] = await Promise.all(
    ["dt", "dd"].map((it) => texts(page, `#details ${it}`)),
  );
  return Object.fromEntries(names.map((name, k) => [name, values[k]]));
}

export function picture(page) {
  return page.$eval(".stage", (canvas) => canvas.toDataURL());
}
