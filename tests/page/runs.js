// What the page says of a run, held against its JSONL trace and its report.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "node:test";
import { boxes, click, details, enter, isInSight, made, mesh, open, overlap } from "./browser.js";
import { picture, press, reaches, text, texts, trace, value } from "./browser.js";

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

for (const options of ["", " --frames 9"]) {
  test(`state and traffic agree with the trace, forwards and backwards${options}`, async (t) => {
    const events = trace("shearsort -p n=8");
    const swaps = Array(57).fill(0);
    for (const { ev, t } of events) swaps[t] += Number(ev === "swap");
    const page = await open(t, `shearsort -p n=8${options}`);
    assert.equal((await text(page, "#sampling")) !== "", options !== "");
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
      assert.equal(
        await text(page, ".traffic"),
        `swaps ${swaps[step]} (peak ${Math.max(...swaps)})`,
      );
    }
  });
}

test("a step without a frame is not passed off as another", async (t) => {
  const page = await open(t, "shearsort -p n=8 --frames 9", { hash: "#step=13" });
  assert.equal(await text(page, ".note"), "Step 13 is not in this page; this is 14.");
});

test("an excerpt says so wherever it could pass for the run", async (t) => {
  const page = await open(t, "greedy -p n=16 --pattern bitrev --steps 10..=20", {
    hash: "#packet=15",
  });
  assert.equal(await text(page, "#excerpt"), "excerpt: steps 10 to 20 of 30");
  assert.equal(await text(page, "#steps"), "of 30");
  assert.match(await text(page, "header .about"), /pattern bitrev/);
  assert.match(await text(page, ".queue"), /in this excerpt/);
  assert.match(await text(page, "#details h4"), /^Path in this excerpt/);
});

for (const [words, width] of [
  ["suel_route -p n=32", 1366],
  ["suel_sort -p n=16 --frames 20", 1366],
  ["suel_sort -p n=16 --frames 20", 390],
]) {
  test(`each phase of ${words} has one row and can be read at ${width} pixels`, async (t) => {
    const { phases } = JSON.parse(mesh(`run ${words.split(" --")[0]} --json`));
    const page = await open(t, words, { width });
    const labels = await boxes(page, ".phases span");
    for (const { name } of phases.filter(({ steps }) => steps > 0)) {
      const rows = new Set(labels.filter((it) => it.name === name).map((it) => it.top));
      assert.equal(rows.size, 1, name);
    }
    assert.ok(
      labels.every((a, k) => a.right <= width && !labels.slice(0, k).some((b) => overlap(a, b))),
    );
    assert.ok(
      await page.$$eval(".phases span", (all) =>
        all.every((it) => it.scrollWidth <= it.clientWidth),
      ),
    );
  });
}

test("the running line and the phase follow the step", async (t) => {
  const page = await open(t, "markup.mesh");
  assert.deepEqual(await texts(page, ".running"), []);
  await enter(page, "step", 1);
  assert.match(await text(page, ".running"), /big = -big/);
  await enter(page, "step", 2);
  assert.match(await text(page, ".running"), /ratio = ratio/);
  assert.equal(await text(page, "#phase"), "\\input{x} 5% $a_b^c$ & #1 ~ λ 字 {{film}}");
});

test("the source shows the working branch, from its call in the user's file", async (t) => {
  const page = await open(t, "branches.mesh", { hash: "#step=2" });
  assert.equal(await value(page, "file"), "branches.mesh");
  assert.deepEqual(await texts(page, ".calling"), ["  sort_block(key)"]);
  assert.ok(await isInSight(page, ".calling"));
  assert.doesNotMatch(await text(page, "#calls"), /clock/);
  await click(page, "#calls button:last-of-type");
  assert.match(await text(page, ".running"), /exchange/);
});

test("a failed step shows the state before it, and who clashed", async (t) => {
  const events = trace("forest_roots -p n=8 -p access=erew");
  const [{ step, node, place }] = events.at(-1).failures;
  const page = await open(t, "forest_roots -p n=8 -p access=erew");
  assert.equal(await value(page, "step"), String(step));
  assert.match(await text(page, ".note"), /failed. This is the state before it/);
  assert.match(await text(page, ".traffic"), /^accesses – /);
  assert.match(await text(page, `#source li.failed:nth-child(${place.line})`), /pointer\[parent\]/);
  assert.match((await details(page)).clash, /^pointer\[/);
  assert.equal(await value(page, "processor"), String(node));
  for (let other = 0; other < 8; other++) {
    await enter(page, "processor", other);
    assert.equal((await details(page)).found, String(replay(events, "found", step - 1)[other]));
  }
});

test("a failed check has its line, processor and step marked, even among few frames", async (t) => {
  const page = await open(t, "failing.mesh --frames 3", { hash: "#step=0" });
  assert.match(
    await text(page, ".failure"),
    /x stays small.*failing.mesh:8, processor 3 \(1, 1\), step 334/,
  );
  await click(page, ".failure");
  assert.equal(await value(page, "step"), "334");
  assert.equal(await text(page, "#details h3"), "processor 3 (1, 1)");
  assert.match(await text(page, ".failed"), /check x < 1000/);
  assert.ok(await isInSight(page, ".failed"));
});

test("a program's text stays text, and its numbers exact", async (t) => {
  const page = await open(t, "markup.mesh", { hash: "#step=1&processor=0" });
  assert.match(await text(page, "#phase"), /^<\/script><img src=x/);
  assert.match(await text(page, "#report"), /<b>bold<\/b> & "quoted"/);
  assert.deepEqual(await texts(page, "img, #report b"), []);
  assert.equal(await page.evaluate(() => window.escaped), undefined);
  assert.deepEqual(await details(page), { big: "-9007199254740993", ratio: "0.5" });
});

test("a click finds a packet's path, and another its processor", async (t) => {
  const hops = trace("greedy -p n=5").filter(({ ev, packet }) => ev === "hop" && packet === 12);
  const page = await open(t, "greedy -p n=5");
  await click(page, ".stage");
  assert.equal(await text(page, "#details h3"), "packet #12");
  const rows = await details(page);
  assert.ok(hops.length > 0);
  for (const { t, to } of hops) assert.equal(parseInt(rows[`step ${t}`]), to);
  await click(page, ".stage");
  assert.equal(await text(page, "#details h3"), "processor 12 (2, 2)");
});

test("a packet tells where it waited and for whom, with now in sight", async (t) => {
  const words = "greedy -p n=16 --pattern bitrev";
  const { t: step, packet, node, behind } = trace(words).findLast(({ ev }) => ev === "wait");
  const page = await open(t, words);
  await press(page, "+", "+", "+", "+", "+");
  await enter(page, "step", step);
  await enter(page, "packet", packet);
  assert.match(await text(page, ".now"), new RegExp(`^waits at ${node} .* for #`));
  assert.equal((await details(page))["waits for"], `#${behind}`);
  assert.ok(await isInSight(page, ".now"));
  // The picture has been panned to it.
  await click(page, ".stage");
  assert.equal(
    (await details(page)).at?.split(" ")[0] ?? (await value(page, "processor")),
    String(node),
  );
});

test("the peak queue is one key away, even among sampled frames", async (t) => {
  const words = "greedy -p n=16 --pattern uniform";
  const report = JSON.parse(mesh(`run ${words} --json`));
  const page = await open(t, `${words} --frames 4`);
  await press(page, "p");
  await reaches(page, report.max_queue_at.step);
  assert.equal((await texts(page, "#details h4"))[0], `Packets: ${report.max_queue}`);
});

test("words that are read over links count as traffic and as load", async (t) => {
  const page = await open(t, "shift.mesh", { hash: "#step=2&processor=1" });
  assert.equal(await text(page, ".words"), "values read or compared 6 (peak 6)");
  const rows = await details(page);
  assert.deepEqual([rows["read from"], rows.west], ["processor 2 (0, 2)", "2"]);
});

test("observed values have a histogram", async (t) => {
  const page = await open(t, "observing.mesh");
  assert.ok(await isInSight(page, ".bars"));
  assert.match(await text(page, "#histograms"), /^distance 16 values from 2 to 6, mean 4/);
  const bars = await boxes(page, "#histograms > :first-child i");
  assert.deepEqual(
    bars.map((bar) => Math.round((8 * bar.height) / bars[2].height)),
    [4, 0, 8, 0, 4],
  );
});

test("a processor in a deadlock says who waits, and what its buffers hold", async (t) => {
  const page = await open(t, "worms.mesh -p channels=1", { hash: "#processor=5" });
  assert.equal(await value(page, "step"), "3");
  assert.ok((await texts(page, "#details dd")).includes("waits for channel 0 to 6 (1, 2)"));
  assert.equal((await details(page))["from 4 (1, 0), channel 0"], "#0 #0 ");
});

test("a head that stands behind another, or before a full buffer, is waiting", async (t) => {
  const page = await open(t, "worms.mesh -p channels=1", { hash: "#step=3&packet=0" });
  const rows = await details(page);
  assert.deepEqual([rows["steps waited"], rows["waits for"]], ["2", "a free channel"]);

  const queued = await open(t, "queued.mesh", { hash: "#step=5&packet=1" });
  assert.equal((await details(queued))["steps waited"], "4");
  assert.ok((await texts(queued, "#details dd")).includes("waits at 0 for #0"));
});

test("several histograms leave the path and the report in sight", async (t) => {
  const words = "xy -p n=4 -p rate=0.5 -p warm_up=5 -p window=30 -p cool_down=0";
  const page = await open(t, words, { hash: "#step=20" });
  assert.ok(await isInSight(page, "#histograms > :last-child .bars"));
  await enter(page, "packet", 30);
  for (const part of [".now", "#report summary"]) assert.ok(await isInSight(page, part), part);
});

test("a cell lists who reads it", async (t) => {
  const page = await open(t, "one_word -p p=4", { hash: "#step=last&processor=2" });
  assert.deepEqual(Object.keys(await details(page)), ["known", "decode"]);
  await click(page, "#details button");
  assert.equal(await text(page, "#details h3"), "channel[0]");
  const readers = (await texts(page, "#details dd")).filter((it) => /^processor [1-3]$/.test(it));
  assert.deepEqual(readers, ["processor 1", "processor 2", "processor 3"]);
});

test("two runs share the timeline, and one click finds where they part", async (t) => {
  const page = await open(t, "shift.mesh variant.mesh");
  assert.deepEqual(await texts(page, ".tab"), ["shift", "variant"]);
  await click(page, "#difference");
  assert.equal(await value(page, "step"), "2");
  assert.equal(await text(page, "#details h3"), "processor 4 (1, 1)");
  assert.equal((await details(page)).x, "0");
  await click(page, "figure + figure .tab");
  assert.equal((await details(page)).x, "7");
  assert.equal(await value(page, "file"), "variant.mesh");
  await press(page, "End");
  assert.deepEqual(await texts(page, ".note"), ["Ended at step 3.", ""]);
});

const machines = "life bitfix list_rank one_word sort_sum slices.mesh torus.mesh ring.mesh";
for (const program of `${machines} butterfly.mesh complete.mesh tree.mesh cycles.mesh`.split(" ")) {
  test(`${program} moves and has a legend in every colouring`, async (t) => {
    const page = await open(t, program);
    const first = await picture(page);
    await page.select("#speed", "30");
    await click(page, "#play");
    await page.waitForSelector("#play:not(.playing)");
    assert.notEqual(await picture(page), first);
    const pictures = new Set();
    for (const title of await texts(page, "#colour option")) {
      assert.ok((await text(page, "#legend")).includes(`numbers: ${title}`));
      pictures.add(await picture(page));
      await press(page, "c");
    }
    assert.ok(pictures.size > 1);
  });
}

test("suel_route at n = 64 has every step in under 20 MB", async (t) => {
  const page = await open(t, "suel_route -p n=64", { hash: "#step=last&packet=4095" });
  assert.ok(statSync(made("view suel_route -p n=64 -o", "html")).size < 20e6);
  assert.equal(await text(page, "#sampling"), "");
  const { at, dest } = await details(page);
  assert.equal(at, dest);
});
