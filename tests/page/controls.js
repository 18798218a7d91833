// The player's controls and layout, used as a reader uses them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { boxes, browserName, click, enter, isInSight, loaded, mesh, open } from "./browser.js";
import { overlap, picture, press, reaches, settle, text, value } from "./browser.js";

const ROUTING = "greedy -p n=16 --pattern bitrev";

function isPlaying(page) {
  return page.$eval("#play", (button) => button.classList.contains("playing"));
}

test("keys and buttons play, pause, step and scrub", async (t) => {
  const page = await open(t, "shearsort -p n=4");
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

  await click(page, "#forward");
  await reaches(page, 1);
  await click(page, "#scrubber");
  await reaches(page, 10);
  await press(page, "Space");
  await page.waitForFunction(() => document.getElementById("step").valueAsNumber > 10);
  await press(page, "Space");
  const paused = await value(page, "step");
  await sleep(700);
  assert.equal(await value(page, "step"), paused);
  await page.select("#speed", "60");
  await click(page, "#play");
  await reaches(page, 20);
});

test("the address keeps the state through a reload, and can name steps", async (t) => {
  const report = JSON.parse(mesh(`run ${ROUTING} --json`));
  const page = await open(t, ROUTING, { hash: "#step=2&processor=5" });
  const state = () =>
    Promise.all(["step", "packet", "processor", "colour"].map((it) => value(page, it)));
  await enter(page, "packet", 40);
  await press(page, "ArrowRight", "c");
  await page.waitForFunction(() => location.hash === "#step=3&colour=source&packet=40");
  await page.reload();
  await loaded(page);
  assert.deepEqual(await state(), ["3", "40", "", "source"]);

  const { step, node } = report.max_queue_at;
  for (const [hash, expected] of [
    ["step=peak&color=queue", [step, "", node, "queue"]],
    ["step=last&packet=7", [report.steps, 7, "", "dest"]],
    ["step=soon&packet=9999&colour=plaid", [0, "", "", "dest"]],
  ]) {
    await page.evaluate((hash) => (location.hash = hash), hash);
    await reaches(page, expected[0]);
    assert.deepEqual(await state(), expected.map(String));
  }
});

test("a typed step and a link in the inspector work while playing", async (t) => {
  const page = await open(t, "shearsort -p n=16 --fps 8", { hash: "#step=5&processor=17" });
  await press(page, "Space");
  await page.click("#step");
  await page.keyboard.type("123", { delay: 200 });
  await press(page, "Enter");
  assert.deepEqual([await value(page, "step"), await isPlaying(page)], ["123", false]);

  const routing = await open(t, `${ROUTING} --fps 4`, { hash: "#packet=15" });
  await press(routing, "Space");
  const [source] = await boxes(routing, ".flowing div:nth-child(2) button");
  await routing.mouse.click(source.left + source.width / 2, source.top + 8, { delay: 700 });
  await settle(routing);
  assert.equal(await text(routing, "#details h3"), "processor 15 (0, 15)");
});

test("the fields follow the selection, and Enter always counts", async (t) => {
  const page = await open(t, "greedy -p n=9");
  await enter(page, "packet", 3);
  await click(page, ".stage");
  assert.equal(await value(page, "packet"), "40");
  await enter(page, "packet", 3);
  assert.equal(await text(page, "#details h3"), "packet #3");
  await enter(page, "processor", 81);
  assert.match(await page.$eval("#processor", (it) => it.validationMessage), /no processor 81/);
  await press(page, "Escape", "Escape");
  assert.deepEqual([await value(page, "packet"), await value(page, "processor")], ["", ""]);
});

test("Home, End and Space steer the run after a menu or a button", async (t) => {
  const page = await open(t, ROUTING);
  for (const control of ["#colour", "#speed", "#file", "#theme", "#report summary"]) {
    const look = () =>
      page.$eval(control, (it) => [
        it.value,
        it.parentElement.open,
        document.documentElement.style.colorScheme,
      ]);
    await page.click("h1");
    const before = await look();
    for (const [key, step] of [
      ["End", "30"],
      ["Home", "0"],
      ["Space", undefined],
    ]) {
      await page.focus(control);
      await press(page, key);
      assert.equal(step ? await value(page, "step") : await isPlaying(page), step ?? true);
    }
    await press(page, "Space");
    assert.deepEqual(await look(), before);
  }
});

test("zooming and panning move the picture, and fitting brings it back", async (t) => {
  const page = await open(t, "greedy -p n=9");
  const pictures = [await picture(page)];
  await page.mouse.move(300, 300);
  await page.mouse.wheel({ deltaY: -400 });
  await page.waitForFunction(
    (old) => document.querySelector(".stage").toDataURL() !== old,
    {},
    pictures[0],
  );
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

test("the theme can be given, and switched", async (t) => {
  const page = await open(t, "greedy -p n=4 --theme dark");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(15, 18, 24)");
  await press(page, "t");
  assert.equal(await background(), "rgb(255, 255, 255)");
});

// Firefox cannot be told the reader's setting while it runs.
if (browserName === "chromium") {
  test("the theme follows the reader's", async (t) => {
    const page = await open(t, ROUTING);
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    await page.waitForFunction(
      () => getComputedStyle(document.body).backgroundColor === "rgb(15, 18, 24)",
    );
  });
}

test("a full side panel does not cut the inspector's hint", async (t) => {
  const page = await open(t, "failed_links -p n=6", { width: 1024, height: 640 });
  assert.ok(await page.$eval("#details", (it) => it.scrollHeight <= it.clientHeight));
});

for (const [width, height] of [
  [1366, 768],
  [1024, 640],
  [860, 700],
  [844, 390],
  [390, 664],
]) {
  test(`nothing is covered or cut off at ${width}×${height}`, async (t) => {
    const page = await open(t, ROUTING, { width, height, hash: "#step=9&packet=15" });
    await page.$eval("#report", (report) => (report.open = true));
    await settle(page);
    const parts = await boxes(
      page,
      "header, .stage, #colouring, #inspector, #program, #report, .controls, .track",
    );
    // A side panel that is too full scrolls.
    const [aside] = await boxes(page, "aside");
    for (const part of parts.filter((it) => aside?.width && it.left >= aside.left)) {
      part.bottom = Math.min(part.bottom, aside.bottom);
    }
    const controls = await boxes(page, "button:not(.link), select, input[type=number]");
    for (const group of [parts, [...controls, ...(await boxes(page, ".stage, .track"))]]) {
      group.forEach((box, k) => {
        assert.ok(box.left >= 0 && box.right <= width + 0.5, `${box.name} is cut off`);
        assert.equal(group.slice(0, k).find((it) => overlap(it, box))?.name, undefined, box.name);
      });
    }
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    if (height > 600) {
      for (const part of [".stage", "#play", "#legend .key"])
        assert.ok(await isInSight(page, part), part);
    }
    if (width === 1366) assert.ok(await isInSight(page, "#figures dd"));
    if (width === 390)
      assert.deepEqual(
        controls.filter((it) => Math.min(it.width, it.height) < 44),
        [],
      );
  });
}
