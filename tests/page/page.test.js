// The player, driven as a reader drives it. What it shows is held against the JSONL trace.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { details, enter, folder, mesh, open, picture, press, reaches, settle } from "./browser.js";

function trace(words) {
  const file = join(folder, "trace.jsonl");
  mesh(`run ${words} --trace`, file);
  return readFileSync(file, "utf8").trim().split("\n").slice(1).map(JSON.parse);
}

/** Each processor's value of a variable after a step, by replaying a trace. */
function replay(events, variable, step) {
  const values = [];
  for (const { ev, t, var: name, node, value, a, b } of events) {
    if (t > step || name !== variable) continue;
    if (ev === "set") values[node] = value;
    if (ev === "swap") [values[a], values[b]] = [values[b], values[a]];
  }
  return values;
}

test("keys and buttons play, pause, step and scrub", async (t) => {
  const { page } = await open(t, "shearsort -p n=4");
  const first = await picture(page);
  for (const [key, step] of [
    ["ArrowRight", 1],
    ["Shift+ArrowRight", 11],
    ["ArrowLeft", 10],
    ["]", 12],
    ["[", 8],
    ["End", 20],
  ]) {
    await press(page, key);
    await reaches(page, step);
  }
  assert.notEqual(await picture(page), first);
  await press(page, "Home");
  assert.equal(await picture(page), first);

  await page.click("#forward");
  await reaches(page, 1);
  await page.click("#scrubber");
  await reaches(page, 10);
  await press(page, "Space");
  await page.waitForFunction(() => document.getElementById("step").valueAsNumber > 10);
  await press(page, "Space");
  const paused = await page.inputValue("#step");
  await page.waitForTimeout(700);
  assert.equal(await page.inputValue("#step"), paused);
  await page.selectOption("#speed", "60");
  await page.click("#play");
  await reaches(page, 20);
});

for (const options of ["", " --frames 9"]) {
  test(`state agrees with the trace, forwards and backwards${options}`, async (t) => {
    const events = trace("shearsort -p n=8");
    const { page } = await open(t, `shearsort -p n=8${options}`);
    assert.equal(await page.isVisible("#sampling"), options !== "");
    for (const [step, node] of [
      [56, 0],
      [7, 63],
      [42, 17],
      [0, 30],
      [21, 9],
    ]) {
      await enter(page, "step", step);
      await enter(page, "processor", node);
      assert.equal((await details(page)).key, String(replay(events, "key", step)[node]));
    }
  });
}

test("the running line and the phase follow the step", async (t) => {
  const { page } = await open(t, "markup.mesh");
  assert.equal(await page.locator(".running").count(), 0);
  await enter(page, "step", 1);
  assert.match(await page.textContent(".running"), /big = -big/);
  await enter(page, "step", 2);
  assert.match(await page.textContent(".running"), /ratio = ratio/);
  assert.equal(await page.textContent("#phase"), "\\input{x} 5% $a_b^c$ & #1 ~ λ 字 {{film}}");
});

test("a program's text stays text, and its numbers exact", async (t) => {
  const { page } = await open(t, "markup.mesh");
  await enter(page, "step", 1);
  await enter(page, "processor", 0);
  assert.match(await page.textContent("#phase"), /^<\/script><img src=x/);
  assert.match(await page.textContent("#report"), /<b>bold<\/b> & "quoted"/);
  assert.equal(await page.locator("img, #report b").count(), 0);
  assert.equal(await page.evaluate(() => window.escaped), undefined);
  assert.deepEqual(await details(page), { big: "-9007199254740993", ratio: "0.5" });
});

test("a click finds a packet's path, and another its processor", async (t) => {
  const hops = trace("greedy -p n=5").filter(({ ev, packet }) => ev === "hop" && packet === 12);
  const { page } = await open(t, "greedy -p n=5");
  await page.click("#stage");
  await settle(page);
  assert.equal(await page.textContent("#details h3"), "packet #12");
  const rows = await details(page);
  assert.ok(hops.length > 0);
  for (const { t, to } of hops) assert.equal(parseInt(rows[`step ${t}`]), to);
  await page.click("#stage");
  await settle(page);
  assert.equal(await page.textContent("#details h3"), "processor 12 (2, 2)");
});

test("the peak queue is one key away, even among sampled frames", async (t) => {
  const words = "greedy -p n=16 --pattern uniform";
  const report = JSON.parse(mesh(`run ${words} --json`));
  const { page } = await open(t, `${words} --frames 4`);
  await press(page, "p");
  await reaches(page, report.max_queue_at.step);
  assert.equal(await page.textContent("#details h4"), `Packets: ${report.max_queue}`);
});

test("zooming and panning move the picture, and fitting brings it back", async (t) => {
  const { page } = await open(t, "greedy -p n=8");
  const pictures = [await picture(page)];
  await page.mouse.move(300, 300);
  await page.mouse.wheel(0, -400);
  await settle(page);
  pictures.push(await picture(page));
  await page.mouse.down();
  await page.mouse.move(400, 350);
  await page.mouse.up();
  await settle(page);
  pictures.push(await picture(page));
  assert.equal(new Set(pictures).size, 3);
  await press(page, "0");
  assert.equal(await picture(page), pictures[0]);
});

test("the theme follows the reader's, and can be switched", async (t) => {
  const { page } = await open(t, "greedy -p n=4", { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(15, 18, 24)");
  await press(page, "t");
  assert.equal(await background(), "rgb(255, 255, 255)");
});

const machines = "life bitfix list_rank one_word sort_sum slices.mesh torus.mesh ring.mesh";
for (const program of `${machines} butterfly.mesh complete.mesh`.split(" ")) {
  test(`${program} moves and has a legend in every colouring`, async (t) => {
    const { page } = await open(t, program);
    const first = await picture(page);
    await page.selectOption("#speed", "15");
    await page.click("#play");
    await page.locator("#play:not(.playing)").waitFor();
    await press(page, "End");
    assert.notEqual(await picture(page), first);
    const pictures = new Set();
    for (let left = await page.locator("#colour option").count(); left > 0; left--) {
      assert.ok((await page.locator("#legend .key").count()) > 0);
      pictures.add(await picture(page));
      await press(page, "c");
    }
    assert.ok(pictures.size > 1);
  });
}

test("a cell lists who reads it", async (t) => {
  const { page } = await open(t, "one_word -p p=4");
  await press(page, "End");
  await enter(page, "processor", 2);
  assert.deepEqual(Object.keys(await details(page)), ["known", "decode"]);
  await page.click("#details button:text('channel[0]')");
  await settle(page);
  const readers = await page.locator("#details dt:text('decode') + dd").allTextContents();
  assert.deepEqual(readers, ["processor 1", "processor 2", "processor 3"]);
});

test("suel_route at n = 64 has every step in under 20 MB", async (t) => {
  const { page, file } = await open(t, "suel_route -p n=64");
  assert.ok(statSync(file).size < 20e6);
  assert.equal(await page.isVisible("#sampling"), false);
  await press(page, "End");
  await enter(page, "packet", 4095);
  const { at, dest } = await details(page);
  assert.equal(at, `processor ${dest}`);
});
