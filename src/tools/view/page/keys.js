// What the buttons and the keys do.

import { byId, clamp } from "./dom.js";
/** @import { Player } from "./player.js" */

const PAN = 60;

/**
 * What each button, named by its id, and each key does.
 * @param {Player} player
 * @returns {[id: string, keys: string[], act: (isLarge: boolean) => void][]}
 */
function actions(player) {
  const camera = () => player.screen.camera;
  /**
   * @param {string} id
   * @param {(place: number, count: number) => number} pick
   */
  const turn = (id, pick) => {
    const menu = byId(id, HTMLSelectElement);
    menu.selectedIndex = pick(menu.selectedIndex, menu.length);
    menu.dispatchEvent(new Event("change"));
  };
  /** @param {number} by */
  const changeSpeed = (by) => turn("speed", (place, count) => clamp(place + by, 0, count - 1));
  /** @param {number} by */
  const changeColouring = (by) => turn("colour", (place, count) => (place + by + count) % count);
  const switchTheme = () => {
    player.restyle(player.colouring, player.theme === "dark" ? "light" : "dark");
  };
  return [
    ["play", [" ", "k"], () => player.togglePlay()],
    ["back", ["arrowleft", ","], (isLarge) => player.move(isLarge ? -10 : -1)],
    ["forward", ["arrowright", "."], (isLarge) => player.move(isLarge ? 10 : 1)],
    ["first", ["home"], () => player.jump(0)],
    ["last", ["end"], () => player.jump(player.last)],
    ["", ["["], () => player.moveByPhase(-1)],
    ["", ["]"], () => player.moveByPhase(1)],
    ["peak", ["p"], () => player.showPeak()],
    ["difference", ["f"], () => player.showDifference()],
    ["", ["arrowup"], () => changeSpeed(1)],
    ["", ["arrowdown"], () => changeSpeed(-1)],
    ["zoom-in", ["+", "="], () => camera().zoom(1.5)],
    ["zoom-out", ["-"], () => camera().zoom(1 / 1.5)],
    ["fit", ["0"], () => camera().fit()],
    ["", ["w"], () => camera().pan(0, PAN)],
    ["", ["a"], () => camera().pan(PAN, 0)],
    ["", ["s"], () => camera().pan(0, -PAN)],
    ["", ["d"], () => camera().pan(-PAN, 0)],
    ["", ["c"], (isLarge) => changeColouring(isLarge ? -1 : 1)],
    ["theme", ["t"], switchTheme],
    ["help", ["?"], () => byId("keys", HTMLDialogElement).showModal()],
    ["", ["escape"], () => player.select(undefined)],
  ];
}

/** @param {Player} player */
export function connectKeys(player) {
  const all = actions(player);
  for (const [id, , act] of all.filter(([id]) => id)) {
    byId(id, HTMLButtonElement).addEventListener("click", (event) => act(event.shiftKey));
  }
  // A control keeps its own keys only for a reader who came to it with Tab.
  let isTabbing = false;
  addEventListener("pointerdown", () => (isTabbing = false), { capture: true });
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    isTabbing ||= key === "Tab";
    const act = all.find(([, keys]) => keys.includes(key.toLowerCase()))?.[2];
    if (!act || !(target instanceof HTMLElement)) return;
    // AltGr, which many keyboards need for [ and ], counts as both Ctrl and Alt.
    const isShortcut = event.metaKey || (event.ctrlKey !== event.altKey && !/[[\]]/.test(key));
    const isOwn = target.matches("select")
      ? /^Arrow(Up|Down)$/.test(key)
      : target.matches("button, summary") && key === " ";
    if (isShortcut || target.closest("input[type=number], dialog") || (isTabbing && isOwn)) return;
    // Some browsers open a menu or press a button even when the key is refused to it.
    if (!isTabbing) target.blur();
    event.preventDefault();
    act(event.shiftKey);
  });
}
