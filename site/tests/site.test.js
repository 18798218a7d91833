// The playground in the browser that BROWSER names, against the binary that MESH names.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { chord, download, downloaded, drop, enter, fill, folder, idle } from "./driver.js";
import { isInSight, mesh, player, press, reload, run, shows, text, texts } from "./driver.js";
import { browserName, settle, visit, write } from "./driver.js";

const ENDLESS = "machine mesh(4)\nvar x = id\nwhile true { step { x = x@next ?? random(9) } }\n";
const SMALL = "machine mesh(4)\nvar x = id\ncheck x < 4\n";

function nativeReport(words) {
  const report = JSON.parse(mesh(`run ${words} --json --threads 1`));
  delete report.seconds;
  return report;
}

const source = async (page) => (await texts(page, ".cm-line")).join("\n");

test("all of it is at most 2 MB, compressed", (t) => {
  const sizes = readdirSync(folder).map((it) => gzipSync(readFileSync(join(folder, it))).length);
  const total = sizes.reduce((sum, size) => sum + size);
  t.diagnostic(`${total} bytes`);
  assert.ok(total <= 2_000_000);
});

test("a first visit plays a program, which takes settings and gives its files", async (t) => {
  const page = await visit(t);
  assert.equal(await idle(page), "Every check holds");
  assert.match(await text(await player(page), "#steps"), /56/);
  // Only printed, since it depends on what else the computer is doing.
  t.diagnostic(
    `first picture after ${Math.round(await page.evaluate(() => performance.now()))} ms`,
  );

  await fill(page, "#param-n", "4");
  await fill(page, "#seed", "7");
  await page.select("#pattern", "reverse");
  await run(page);
  const words = "shearsort -p n=4 --seed 7 --pattern reverse";
  assert.deepEqual(JSON.parse(await download(page, "report.json")), nativeReport(words));
  assert.equal(await download(page, "key.txt"), mesh(`run ${words} -o -`));
  assert.match(await download(page, "shearsort.svg"), /<svg/);
  assert.equal(await run(page, "#verify"), "Proved for every input");

  await page.select("#programs", "program=route/greedy");
  await shows(page, "#figures", "max_queue");
  await page.click("#enlarge");
  await page.waitForFunction(() => document.getElementById("picture").clientWidth === innerWidth);
  await page.click("#enlarge");
  await page.waitForFunction(() => !document.fullscreenElement);
});

test("every bundled program gives the native report", async (t) => {
  const page = await visit(t, "own=empty");
  // Straight to the worker that Run starts, since the page would also draw each run.
  await page.evaluate(() => {
    window.Worker = class extends Worker {
      constructor(address) {
        super(address);
        window.ask = (request) =>
          new Promise((settle) => {
            this.onmessage = ({ data }) => settle(data);
            this.postMessage({ request, files: {} });
          });
      }
    };
  });
  await run(page);
  const ask = async (request) => {
    const reply = await page.evaluate((request) => window.ask(request), request);
    assert.ok("answer" in reply, `${request.job?.name}: ${JSON.stringify(reply)}`);
    return reply.answer;
  };
  const programs = JSON.parse(mesh("list --json")).map((it) => it.name);
  assert.deepEqual((await ask({ kind: "catalogue" })).programs, programs);
  for (const name of programs) {
    const text = await ask({ kind: "source", name });
    const job = { name: name.split("/").at(-1), text, params: {}, seed: 0, inputs: {} };
    assert.deepEqual(JSON.parse((await ask({ kind: "run", job })).report), nativeReport(name));
  }
});

test("the editor marks errors, explains, completes and formats", async (t) => {
  const page = await visit(t, "own=empty");
  await write(page, "// 𝒏 é\nmachine mesh(4)\nvar x = id + nothing\n");
  await page.waitForSelector(".cm-lintRange-error");
  assert.equal(await text(page, ".cm-lintRange-error"), "nothing");
  assert.match(await run(page), /nothing/);
  assert.match(await text(page, "#report"), /empty\.mesh:3/);

  await write(page, "machine   mesh(4)\nvar x=");
  await page.keyboard.type("log2_c");
  await shows(page, ".cm-completionLabel", "log2_ceil");
  await page.click(".cm-completionLabel");
  await page.keyboard.type("(9)");
  await page.click("#format");
  await shows(page, ".cm-line", "var x = log2_ceil(9)");
  assert.match(await source(page), /^machine mesh\(4\)/);

  await page.hover(".cm-line ::-p-text(log2_ceil)");
  await shows(page, ".cm-tooltip-hover", "fn log2_ceil");
});

test("a dropped file is the input, and work survives a reload", async (t) => {
  const page = await visit(t, "program=sort/odd_even");
  await page.waitForSelector("#input-key");
  await drop(page, "my keys.csv", "5\r\nmany\r\n1\r\n");
  await shows(page, "#input-key", "my keys.csv");
  assert.match(await run(page), /my keys\.csv/);
  await drop(page, "good.txt", "30 10 20");
  await shows(page, "#input-key", "good.txt");
  await fill(page, "#seed", "5");
  await page.focus(".cm-content");
  await page.keyboard.type("// mine\n");

  assert.equal(await reload(page), "Ready");
  assert.match(await source(page), /^\/\/ mine\n/);
  await run(page);
  assert.match(await text(page, "#report"), /seed 5/);
  assert.deepEqual((await download(page, "key.txt")).trim().split(/\s+/), ["10", "20", "30"]);

  for (const name of ["mine", "mine_2"]) {
    await drop(page, "mine.mesh", `// ${name}\n${SMALL}`);
    await shows(page, "#programs :checked", name);
  }
  await page.select("#programs", "own=mine");
  await page.waitForFunction(() => document.title.startsWith("mine ·"));
  assert.equal(await downloaded(page, () => page.click("#save")), `// mine\n${SMALL}`);
});

// Firefox cannot be told to drag a file.
if (browserName === "chromium") {
  test("a file can be dropped on the player", async (t) => {
    const page = await visit(t);
    await player(page);
    const session = await page.createCDPSession();
    const data = { items: [], files: [join(folder, "licences.txt")], dragOperationsMask: 1 };
    const drag = (type, x) => session.send("Input.dispatchDragEvent", { type, x, y: 300, data });
    await drag("dragEnter", 300);
    await drag("dragOver", 300);
    await page.waitForSelector("#picture[inert]");
    await settle(page);
    await drag("dragOver", 1000);
    await drag("dragOver", 1001);
    await drag("drop", 1001);
    await shows(page, "#input-key", "licences.txt");
    await page.waitForSelector("#picture:not([inert])");
  });
}

test("Reset can be undone, and two tabs keep one draft", async (t) => {
  const page = await visit(t, "tour=steps");
  await write(page, SMALL);
  await page.click("#reset");
  assert.match(await source(page), /news/);
  await page.click("#undo");
  assert.equal(await source(page), SMALL);

  const other = await page.browserContext().newPage();
  await other.goto(page.url());
  await idle(other);
  await write(other, "// from the other tab");
  await page.bringToFront();
  await shows(page, ".cm-line", "from the other tab");
});

test("work is kept for the visit if the browser refuses to store it", async (t) => {
  const page = await visit(t, "own=empty");
  await page.evaluate(() => {
    Storage.prototype.setItem = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
  });
  await drop(page, "mine.mesh", SMALL);
  await shows(page, ".cm-line", "check x < 4");
  await write(page, ENDLESS);
  await shows(page, "#notice", "a reload would lose it");
});

test("a link is only text until it is run, and its strings stay text", async (t) => {
  const markup = "</script><img src=x onerror=alert(1)>";
  const program = `machine mesh(2)\nprint "${markup}"\nphase "${markup}" { wait 1 }\ncheck false, "${markup}"`;
  const author = await visit(t, "own=empty");
  await write(author, program);
  await fill(author, "#seed", "3");
  await author.click("#share");
  await author.waitForSelector("#sharing[open]");
  const address = (await author.$eval("#link", (it) => it.value)).split("#")[1];

  const page = await visit(t, address);
  assert.match(await idle(page), /came by link/);
  assert.equal(await source(page), program);
  assert.equal(await text(page, "#report"), "");
  assert.equal(await run(page), `A check failed: ${markup}`);
  assert.match(await text(page, "#report"), /seed 3/);
  assert.deepEqual(
    [await texts(page, "main img"), await texts(await player(page), "img")],
    [[], []],
  );

  await page.evaluate((address) => (location.hash = address), address.slice(0, -9));
  await shows(page, "#notice", "cut off");
});

test("it recovers from Stop and from a job that is too large", async (t) => {
  const page = await visit(t, "own=empty");
  await write(page, ENDLESS);
  await page.click("#run");
  await page.waitForSelector("#stop:enabled");
  // The editor is still served.
  await write(page, `${SMALL}check nothing`);
  await page.waitForSelector(".cm-lintRange-error");
  assert.equal(await run(page, "#stop"), "Stopped.");

  await write(page, "machine mesh(4096, 4096)\nrecord P { a: [int; 8] }\nqueue q: P = [P(); 8]\n");
  assert.match(await run(page), /more memory than the browser gives/);
  await write(page, SMALL);
  assert.equal(await run(page), "The check holds");
});

test("the REPL gathers lines, outlives Stop, and steps through the program", async (t) => {
  const page = await visit(t, "own=empty");
  await page.click("#repl-tab");
  await enter(page, "machine mesh(3, 4)", "var x = id", "each {");
  await page.waitForFunction(() => document.getElementById("entry").value === "each {\n");
  await enter(page, "x *= 100 }", "total(x)");
  await shows(page, "#log", "6600");
  await enter(page, "while true { step { x = random(9) } }");
  await shows(page, "#log .entry", "while true");
  await page.click("#stop");
  await shows(page, "#log", "The entry was undone");
  await enter(page, "total(x) + 1");
  await shows(page, "#log", "6601");
  assert.match(await downloaded(page, () => enter(page, ":save kept.mesh")), /x \*= 100/);

  await page.select("#programs", "program=sort/odd_even");
  await page.waitForSelector("#input-key");
  await idle(page);
  await drop(page, "three keys.txt", "777 555 666");
  await shows(page, "#input-key", "three keys");
  await page.click("#repl-tab");
  await page.click("#load");
  await enter(page, ":run");
  await shows(page, "#log", "555 666 777");
});

test("every lesson is unsolved until it has its answer", async (t) => {
  const page = await visit(t, "tour");
  const titles = await page.$$eval("#progress a", (all) => all.map((it) => it.title));
  assert.ok(titles.length >= 10);
  await write(page, "machine mesh(8, 8)");
  await run(page);
  assert.match(await text(page, "#mark"), /needs this line back/);
  await page.click("#reset");
  for (const title of titles) {
    await shows(page, "#prose h1", title);
    await idle(page);
    const button = (await text(page, "#prose strong")) === "Verify" ? "#verify" : "#run";
    await run(page, button);
    assert.equal(await text(page, "#mark"), "Not solved yet.", title);
    await page.click("#answer");
    await run(page, button);
    assert.equal(await text(page, "#mark"), "Solved!", title);
    if (title !== titles.at(-1)) await page.click("#next");
  }
  await reload(page);
  assert.equal((await texts(page, "#progress .solved")).length, titles.length);
});

test("a player that loads behind another tab is drawn when it is shown", async (t) => {
  const page = await visit(t, "tour=hypercubes");
  await page.waitForSelector("#picture[hidden] iframe");
  await page.click("#picture-tab");
  assert.deepEqual(await texts(await player(page), "#status"), []);
});

test("the keyboard alone edits, runs and reads the report", async (t) => {
  const page = await visit(t, "own=empty");
  const tabTo = async (selector) => {
    for (let presses = 0; presses < 30; presses += 1) {
      await press(page, "Tab");
      if (await page.$(`${selector}:focus`)) return;
    }
    assert.fail(`Tab never reaches ${selector}`);
  };
  await tabTo(".cm-content");
  await page.keyboard.type("machine mesh(5)");
  await chord(page, "Control", "Enter");
  assert.equal(await idle(page), "Finished");
  await tabTo("#picture-tab");
  await press(page, "ArrowRight");
  assert.ok(await isInSight(page, "#report pre:not([hidden])"));
});

test("a phone shows Run at all times, and then the result", async (t) => {
  for (const address of ["program=traffic/xy", "tour=steps"]) {
    const page = await visit(t, address, { width: 360, height: 700 });
    await page.waitForSelector("#param-n");
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    assert.ok(await isInSight(page, "#run"));
    await run(page);
    await page.waitForFunction(
      () => document.getElementById("result").getBoundingClientRect().top < 9,
    );
    await player(page);
    assert.ok(await isInSight(page, "iframe"));
  }
});
