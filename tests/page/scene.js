// The page and the stills each have their own code for drawing. This holds one to the other.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { made, open, press, settle } from "./browser.js";

/** Pixels by which the page's picture stands off its canvas's edge. */
const PADDING = 10;
/** A few pixels at the corners of lines come out otherwise. */
const MAX_STRAYS = 12;

/**
 * In the page: fits the stage to the SVG's first panel, and notes its texts instead of drawing
 * them, since the two have different fonts.
 */
function prepare(svg, padding) {
  const still = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const [x, y, width, height] = still
    .querySelector("view")
    .getAttribute("viewBox")
    .split(" ")
    .map(Number);
  const stage = document.querySelector(".stage");
  stage.style.width = `${Math.ceil(width + 2 * padding)}px`;
  stage.style.height = `${Math.ceil(height + 2 * padding)}px`;
  const written = [];
  CanvasRenderingContext2D.prototype.fillText = function (text) {
    if (this.canvas.height === stage.height) written.push(text);
  };
  const texts = [];
  for (const text of still.querySelectorAll("text")) {
    const baseline = Number(text.getAttribute("y"));
    if (baseline > y && baseline < y + height) texts.push(text.textContent);
    text.remove();
  }
  window.scene = { still, stage, written, texts, panel: { x, y, width, height } };
}

/** In the page: counts the pixels of either picture that are like none near them in the other. */
async function compare(padding) {
  const { still, stage, written, texts, panel } = window.scene;
  const room = [stage.clientWidth, stage.clientHeight].map((side) => side - 2 * padding);
  const scale = Math.min(room[0] / panel.width, room[1] / panel.height) * devicePixelRatio;
  const [width, height] = [panel.width, panel.height].map((side) => Math.floor(side * scale));
  still.setAttribute("viewBox", [panel.x, panel.y, width / scale, height / scale].join(" "));
  still.setAttribute("width", width);
  still.setAttribute("height", height);
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(still))}`;
  await image.decode();

  const pixels = (source) => {
    const context = new OffscreenCanvas(width, height).getContext("2d");
    context.drawImage(
      source,
      Math.round((width - source.width) / 2),
      Math.round((height - source.height) / 2),
    );
    return context.getImageData(0, 0, width, height).data;
  };
  // An edge may be smoothed otherwise, but then lies between the colours on its two sides.
  const strays = (own, other) => {
    const found = new Set();
    for (let at = 8 * (width + 1); at < own.length - 8 * (width + 1); at++) {
      if (Math.abs(own[at] - other[at]) <= 12) continue;
      let [low, high] = [255, 0];
      for (let near = 0; near < 25; near++) {
        const value = other[at + 4 * ((Math.floor(near / 5) - 2) * width + (near % 5) - 2)];
        [low, high] = [Math.min(low, value), Math.max(high, value)];
      }
      const slack = 12 + (high - low) * 0.6;
      if (own[at] < low - slack || own[at] > high + slack) found.add(at);
    }
    // A hairline is only the seam between two shapes that touch.
    return [...found].filter((at) => found.has(at + 4 * (width + 1))).length;
  };
  const [drawn, printed] = [pixels(stage), pixels(image)];
  return {
    strays: strays(drawn, printed) + strays(printed, drawn),
    written: written.sort(),
    texts: texts.sort(),
  };
}

async function differences(t, words, { pageStep, stillStep = pageStep, colour }) {
  const options = `--step ${stillStep} --colour ${colour} --width 480`;
  const svg = readFileSync(made(`view ${words.split(" --steps")[0]} ${options} -o`, "svg"), "utf8");
  const hash = `#step=${pageStep}&colour=${encodeURIComponent(colour)}`;
  const page = await open(t, `${words} --theme light`, { hash, deviceScaleFactor: 2 });
  await page.evaluate(prepare, svg, PADDING);
  await settle(page);
  await press(page, "t");
  // The page draws everything once more when it turns light again.
  await page.evaluate(() => (window.scene.written.length = 0));
  await press(page, "t");
  return page.evaluate(compare, PADDING);
}

for (const [words, step, colour] of [
  ["bitfix -p d=4", 1, "dest"],
  ["greedy -p n=6", 2, "dest"],
  ["greedy -p n=6", 4, "load"],
  ["greedy -p n=6", 2, "queue"],
  ["shearsort -p n=32 --steps 0..9", 8, "key"],
  ["shift.mesh", 1, "x"],
  ["life -p n=6", 1, "alive"],
  ["torus.mesh", 1, "source"],
  ["tree.mesh", 2, "dest"],
  ["cycles.mesh", 1, "dest"],
  ["worms.mesh", 3, "dest"],
  ["worms.mesh -p channels=1", 3, "source"],
  ["butterfly.mesh", 1, "dest"],
  ["list_rank -p n=8", 2, "rank"],
  ["forest_roots -p n=8 -p access=erew", 2, "found"],
  ["suel_sort -p n=16 --steps 0", 0, "key#2"],
]) {
  test(`page and still agree on ${words} at step ${step}, by ${colour}`, async (t) => {
    const { strays, written, texts } = await differences(t, words, { pageStep: step, colour });
    assert.deepEqual(written, texts);
    assert.ok(strays <= MAX_STRAYS, `${strays} strays`);
  });
}

test("the comparison notices a few arrows", async (t) => {
  // The state is the same at both steps, and only the first has arrows.
  const steps = { pageStep: 3, stillStep: 4, colour: "x" };
  assert.ok((await differences(t, "variant.mesh", steps)).strays > 10 * MAX_STRAYS);
});
