// Loads the film, and connects the page's controls and the keyboard to the player.

import { byId, clamp } from "./dom.js";
import { Film, unpack } from "./film.js";
import { Player } from "./player.js";
/** @import { Run } from "./types.js" */

const RATES = [0.5, 1, 2, 4, 8, 15, 30, 60, 120, 240, 480];
/** Unless told otherwise, a run plays for about this many seconds. */
const RUNNING_TIME = 30;
const PAN = 60;

/**
 * What each button, named by its id, and each key does.
 * @param {Player} player
 * @returns {[id: string, keys: string[], act: (isLarge: boolean) => void][]}
 */
function actions(player) {
  const { camera, film, timeline } = player;
  const help = byId("keys", HTMLDialogElement);
  /** @param {number} by */
  const changeSpeed = (by) => {
    const speed = byId("speed", HTMLSelectElement);
    speed.selectedIndex = clamp(speed.selectedIndex + by, 0, speed.length - 1);
    player.rate = Number(speed.value);
  };
  /** @param {number} by */
  const changeColouring = (by) => {
    const { length } = film.run.colourings;
    player.restyle((player.colouring + by + length) % length, player.theme);
  };
  return [
    ["play", [" ", "k"], () => player.togglePlay()],
    ["back", ["arrowleft", ","], (isLarge) => player.step(isLarge ? -10 : -1)],
    ["forward", ["arrowright", "."], (isLarge) => player.step(isLarge ? 10 : 1)],
    ["first", ["home"], () => player.jump(0)],
    ["last", ["end"], () => player.jump(film.last)],
    ["", ["["], () => player.jump(timeline.phaseBoundary(film.frame, -1))],
    ["", ["]"], () => player.jump(timeline.phaseBoundary(film.frame, 1))],
    ["peak", ["p"], () => player.showPeak()],
    ["", ["arrowup"], () => changeSpeed(1)],
    ["", ["arrowdown"], () => changeSpeed(-1)],
    ["zoom-in", ["+", "="], () => camera.zoom(1.5)],
    ["zoom-out", ["-"], () => camera.zoom(1 / 1.5)],
    ["fit", ["0"], () => camera.fit()],
    ["", ["w"], () => camera.pan(0, PAN)],
    ["", ["a"], () => camera.pan(PAN, 0)],
    ["", ["s"], () => camera.pan(0, -PAN)],
    ["", ["d"], () => camera.pan(-PAN, 0)],
    ["", ["c"], (isLarge) => changeColouring(isLarge ? -1 : 1)],
    [
      "theme",
      ["t"],
      () => player.restyle(player.colouring, player.theme === "dark" ? "light" : "dark"),
    ],
    ["help", ["?"], () => help.showModal()],
    ["", ["escape"], () => player.select(undefined)],
  ];
}

/** @param {Player} player */
function connectActions(player) {
  const all = actions(player);
  for (const [id, , act] of all.filter(([id]) => id)) {
    byId(id, HTMLButtonElement).addEventListener("click", (event) => act(event.shiftKey));
  }
  // A control used with the pointer gives up the focus, so that the keys go on working.
  addEventListener("click", ({ target, detail }) => {
    if (detail > 0 && target instanceof Element) target.closest("button")?.blur();
  });
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    const isTaken =
      !(target instanceof Element) ||
      target.closest("input[type=number], dialog") ||
      (target.matches("select") && /^(Arrow(Up|Down)|Home|End)$/.test(key)) ||
      (target.matches("button, summary") && key === " ");
    const act = all.find(([, keys]) => keys.includes(key.toLowerCase()))?.[2];
    if (isTaken || !act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act(event.shiftKey);
  });
}

/** @param {Player} player */
function connectFields(player) {
  const { film } = player;
  const { run } = film;

  const scrubber = byId("scrubber", HTMLInputElement);
  scrubber.max = String(film.last);
  scrubber.addEventListener("input", () => player.jump(scrubber.valueAsNumber));
  byId("steps", HTMLElement).textContent = `of ${run.frames.steps[film.last]}`;
  byId("peak", HTMLElement).hidden = !run.peak.packets || !run.frames.steps.includes(run.peak.step);

  const speed = byId("speed", HTMLSelectElement);
  player.rate =
    run.fps ?? RATES.find((rate) => rate >= Math.max(2, film.last / RUNNING_TIME)) ?? 60;
  const rates = [...new Set([...RATES, player.rate])].sort((a, b) => a - b);
  speed.append(...rates.map((rate) => new Option(`${rate} frames/s`, String(rate))));
  speed.value = String(player.rate);
  speed.addEventListener("change", () => (player.rate = Number(speed.value)));

  const colour = byId("colour", HTMLSelectElement);
  colour.append(...run.colourings.map(({ title }, k) => new Option(title, String(k))));
  colour.value = String(player.colouring);
  colour.addEventListener("change", () => player.restyle(Number(colour.value), player.theme));

  /**
   * @param {string} id
   * @param {(number: number) => boolean} use Gives whether there is such a thing.
   */
  const connectNumber = (id, use) => {
    const field = byId(id, HTMLInputElement);
    field.addEventListener("input", () => field.setCustomValidity(""));
    field.addEventListener("change", () => {
      if (field.value === "") return;
      const number = field.valueAsNumber;
      if (!Number.isInteger(number) || number < 0 || !use(number)) {
        field.setCustomValidity(`There is no ${id} ${field.value}.`);
        field.reportValidity();
      }
    });
    field.addEventListener("keydown", ({ key }) => key === "Enter" && field.blur());
  };
  connectNumber("step", (step) => {
    player.jump(film.frameAt(step));
    return true;
  });
  connectNumber("processor", (node) => {
    if (node < run.machine.size) player.selectSite(node);
    return node < run.machine.size;
  });
  connectNumber("packet", (serial) => {
    const slot = film.slotOf(serial);
    if (slot >= 0) player.selectPacket(slot, serial);
    return slot >= 0;
  });
  byId("find-packet", HTMLElement).hidden = film.slots === 0;
}

/** @param {Player} player */
function connectTip(player) {
  const { canvas } = player.camera;
  const tip = byId("tip", HTMLElement);
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y, buttons }) => {
    tip.textContent = buttons || player.isPlaying ? "" : player.tip(x, y);
    const left = clamp(x + 14, 0, canvas.clientWidth - tip.offsetWidth);
    const top = y + 60 > canvas.clientHeight ? y - 50 : y + 16;
    tip.style.translate = `${left}px ${top}px`;
  });
  for (const event of ["pointerleave", "pointerdown", "wheel", "keydown"]) {
    addEventListener(event, () => (tip.textContent = ""), { capture: true, passive: true });
  }
}

/**
 * Follows an address such as `run.html#step=12&colour=queue&packet=3`.
 * @param {Player} player
 */
function followAddress(player) {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const colouring = player.film.run.colourings.findIndex((it) => it.name === wanted.get("colour"));
  if (colouring >= 0) player.restyle(colouring, player.theme);
  for (const id of ["step", "processor", "packet"].filter((id) => wanted.has(id))) {
    const field = byId(id, HTMLInputElement);
    field.value = wanted.get(id) ?? "";
    field.dispatchEvent(new Event("change"));
  }
}

async function start() {
  /** @type {Run} */
  const run = JSON.parse(byId("run", HTMLScriptElement).text);
  const packed = byId("film", HTMLScriptElement);
  const film = new Film(run, await unpack(packed.text));
  packed.remove();
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  const theme = () => run.theme ?? (darkness.matches ? "dark" : "light");
  const player = new Player(film, theme());
  darkness.addEventListener("change", () => player.restyle(player.colouring, theme()));
  connectActions(player);
  connectFields(player);
  connectTip(player);
  followAddress(player);
  addEventListener("hashchange", () => followAddress(player));
}

start().then(
  () => byId("status", HTMLElement).remove(),
  (error) => (byId("status", HTMLElement).textContent = `This page cannot play: ${error}`),
);
