// Serves the site in the folder that SITE names, and uses it as a visitor would.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { after } from "node:test";
import sirv from "sirv";
import { browser, text } from "../../tests/page/browser.js";

export * from "../../tests/page/browser.js";

export const folder = process.env.SITE ?? join(import.meta.dirname, "../dist");
/** In milliseconds; only a hang takes this long, even on a busy computer. */
const PATIENCE = 120_000;

// Below the root, as most hosts would put it.
const files = sirv(folder);
const server = createServer((request, response) => {
  request.url = request.url.startsWith("/mesh/") ? request.url.slice("/mesh".length) : "/nothing";
  files(request, response);
}).listen(0, "127.0.0.1");
await once(server, "listening");
const home = `http://127.0.0.1:${server.address().port}/mesh/`;
after(() => server.close().closeAllConnections());

/** A first visit. The test fails if the page logs an error or asks for anything from elsewhere. */
export async function visit(test, address = "", viewport = { width: 1366, height: 768 }) {
  const context = await browser.createBrowserContext();
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE);
  await page.setViewport(viewport);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    const url = request.url();
    if (!url.startsWith(home) && !/^(data|blob|about):/.test(url)) faults.push(url);
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${home}#${address}`);
  await idle(page);
  return page;
}

/** Waits until no job is running, and gives the verdict. */
export async function idle(page) {
  await page.waitForSelector("#verdict:not(.busy)");
  await page.waitForSelector("#stop:disabled");
  return text(page, "#verdict");
}

export async function run(page, button = "#run") {
  await page.click(button);
  return idle(page);
}

export async function reload(page) {
  await page.reload();
  return idle(page);
}

/** Waits until some element that matches holds these words. */
export function shows(page, selector, words) {
  const holds = (selector, words) =>
    [...document.querySelectorAll(selector)].some((it) => it.textContent.includes(words));
  return page.waitForFunction(holds, {}, selector, words);
}

export async function chord(page, modifier, key) {
  await page.keyboard.down(modifier);
  await page.keyboard.press(key);
  await page.keyboard.up(modifier);
}

/** Replaces the program at once, as pasting does. */
export async function write(page, program) {
  await page.focus(".cm-content");
  await chord(page, "Control", "a");
  await page.evaluate((program) => {
    const paste = new Event("paste", { bubbles: true, cancelable: true });
    Object.assign(paste, { clipboardData: { getData: () => program } });
    document.querySelector(".cm-content").dispatchEvent(paste);
  }, program);
}

export async function fill(page, field, value) {
  await (await page.waitForSelector(field)).focus();
  await chord(page, "Control", "a");
  await page.keyboard.type(value);
}

export function drop(page, name, contents) {
  const onPage = (name, contents) => {
    const dataTransfer = { files: [new File([contents], name)] };
    document.body.dispatchEvent(
      Object.assign(new Event("drop", { bubbles: true }), { dataTransfer }),
    );
  };
  return page.evaluate(onPage, name, contents);
}

/** The text of the file that `act` makes the page offer. */
export async function downloaded(page, act) {
  await page.evaluate(() => {
    window.offered = undefined;
    URL.createObjectURL = (file) => ((window.offered = file), "");
    HTMLAnchorElement.prototype.click = () => {};
  });
  await act();
  await page.waitForFunction(() => window.offered);
  return page.evaluate(() => window.offered.text());
}

/** One of the files under Download. */
export async function download(page, file) {
  await page.click("#download");
  const contents = await downloaded(page, () => page.click(`[aria-label="${file}"]`));
  await page.keyboard.press("Escape");
  return contents;
}

/** The player's frame, once it has drawn. */
export async function player(page) {
  const frame = await (await page.waitForSelector("#picture iframe")).contentFrame();
  await frame.waitForFunction(() => document.querySelector(".stage")?.width > 100, { polling: 50 });
  return frame;
}

export async function enter(page, ...lines) {
  for (const line of lines) {
    await page.focus("#entry");
    await page.keyboard.type(`${line}\n`);
  }
}
