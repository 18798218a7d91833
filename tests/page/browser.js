// Makes pages with the `mesh` binary, and opens them in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = resolve(import.meta.dirname, "../..");
const binary = process.env.MESH ?? join(root, "target/debug/mesh");
export const folder = mkdtempSync(join(tmpdir(), "mesh-page-"));

const onPath = process.env.PATH.split(delimiter).map((directory) => join(directory, "chromium"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Runs `mesh` beside the Rust tests' programs. */
export function mesh(words, ...more) {
  const cwd = join(root, "tests/suite/view");
  return execFileSync(binary, [...words.split(" "), ...more], { cwd, stdio: "pipe" });
}

let pages = 0;

/** The page of `mesh view WORDS`. The test fails if it logs an error or asks for anything else. */
export async function open(test, words, options = {}) {
  const file = join(folder, `${pages++}.html`);
  mesh(`view ${words} -o`, file);
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const url = pathToFileURL(file).href;
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await page.locator("#status").waitFor({ state: "detached" });
  await settle(page);
  return { page, file };
}

/** Waits until the page has drawn what was asked of it. */
export function settle(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settle(page);
  }
}

/** Types a number into one of the page's fields. */
export async function enter(page, field, number) {
  await page.fill(`#${field}`, "");
  await page.fill(`#${field}`, String(number));
  await press(page, "Enter");
}

export function reaches(page, step) {
  return page.waitForFunction((step) => document.getElementById("step").value === `${step}`, step);
}

/** The inspector's rows, as an object. */
export async function details(page) {
  const [names, values] = await Promise.all(
    ["dt", "dd"].map((tag) => page.locator(`#details ${tag}`).allTextContents()),
  );
  return Object.fromEntries(names.map((name, k) => [name, values[k]]));
}

export function picture(page) {
  return page.locator("#stage").evaluate((canvas) => canvas.toDataURL());
}
