// The page's fields, menus and badges: they change the player, and follow it.

import { byId, clamp, element } from "./dom.js";
/** @import { Player } from "./player.js" */

const RATES = [0.5, 1, 2, 4, 8, 15, 30, 60, 120, 240, 480];
/** Unless told otherwise, a run plays for about this many seconds. */
const RUNNING_TIME = 30;

/** @param {Player} player */
export function connectFields(player) {
  const { runs } = player.show;
  const last = Math.max(...runs.map((run) => run.length));
  const { scrubber } = player.timeline;
  scrubber.addEventListener("input", () => player.jump(player.nearest(scrubber.valueAsNumber)));
  byId("steps", HTMLElement).textContent = `of ${last}`;
  byId("find-packet", HTMLElement).hidden = player.screens.every(({ film }) => film.slots === 0);

  connectNumber(player, "step", {
    read: () => player.step,
    use(step) {
      if (step <= last) player.goToStep(step);
      return step <= last;
    },
  });
  connectNumber(player, "processor", {
    read() {
      const site = player.screen.siteOf(player.selection);
      return site >= 0 && site < player.screen.film.run.machine.size ? site : undefined;
    },
    use: (site) => site < player.screen.film.run.machine.size && player.select({ site }),
  });
  connectNumber(player, "packet", {
    read: ({ selection } = player) =>
      selection && "serial" in selection ? selection.serial : undefined,
    use: (serial) => player.select({ serial }),
  });
  connectMenus(player);
  connectBadges(player);
  connectTip(player);

  const play = byId("play", HTMLButtonElement);
  player.addEventListener("change", () => {
    play.ariaLabel = player.isPlaying ? "Pause" : "Play";
    play.classList.toggle("playing", player.isPlaying);
    byId("peak", HTMLElement).hidden = !player.hasPeak;
  });
}

/**
 * A field shows the player's value, except while the reader is changing it.
 * @param {Player} player
 * @param {string} id
 * @param {{read: () => number | undefined, use: (number: number) => boolean}} value `use` gives
 *   whether there is such a thing.
 */
function connectNumber(player, id, { read, use }) {
  const field = byId(id, HTMLInputElement);
  let isEdited = false;
  const follow = () => {
    const text = String(read() ?? "");
    if (!isEdited && field.value !== text) field.value = text;
  };
  const submit = () => {
    const number = field.valueAsNumber;
    const isFine = field.value === "" || (Number.isInteger(number) && number >= 0 && use(number));
    field.setCustomValidity(isFine ? "" : `This page has no ${id} ${field.value}.`);
    isEdited = !isFine;
    return isFine;
  };
  const abandon = () => {
    isEdited = false;
    field.setCustomValidity("");
    follow();
  };
  player.addEventListener("change", follow);
  field.addEventListener("focus", () => {
    if (id === "step") player.pause();
    follow();
    field.select();
  });
  field.addEventListener("input", () => {
    isEdited = true;
    field.setCustomValidity("");
  });
  field.addEventListener("blur", () => {
    if (isEdited) submit();
    abandon();
  });
  field.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") abandon();
    if (key === "Escape" || (key === "Enter" && submit())) field.blur();
    else if (key === "Enter") field.reportValidity();
  });
}

/** @param {Player} player */
function connectMenus(player) {
  const speed = byId("speed", HTMLSelectElement);
  const fitting = RATES.find((rate) => rate >= Math.max(2, player.last / RUNNING_TIME));
  player.rate = player.show.fps ?? fitting ?? 60;
  const rates = [...new Set([...RATES, player.rate])].sort((a, b) => a - b);
  speed.append(...rates.map((rate) => new Option(`${rate} frames/s`, String(rate))));
  speed.value = String(player.rate);
  speed.addEventListener("change", () => (player.rate = Number(speed.value)));

  const colour = byId("colour", HTMLSelectElement);
  const colourings = player.show.runs.flatMap((run) => run.colourings);
  const titles = new Map(colourings.map(({ name, title }) => [name, title]));
  for (const [name, title] of titles) colour.append(new Option(title, name));
  colour.addEventListener("change", () => player.restyle(colour.value, player.theme));
  player.addEventListener("change", () => {
    // Setting it would move an open menu's choice from under the pointer.
    if (colour.value !== player.colouring) colour.value = player.colouring;
  });
}

/** @param {Player} player */
function connectBadges(player) {
  const { comparison } = player.show;
  const difference = byId("difference", HTMLButtonElement);
  difference.textContent = comparison?.verdict ?? "";
  difference.disabled = comparison?.step === null;
  for (const screen of player.screens) {
    const { name, failures } = screen.film.run;
    for (const failure of failures) {
      const owner = comparison ? `${name}: ` : "";
      const badge = element("button", "badge failure", owner + failure.text);
      badge.addEventListener("click", () => player.showFailure(screen, failure));
      difference.before(badge);
    }
  }
}

/** @param {Player} player */
function connectTip(player) {
  const tip = byId("tip", HTMLElement);
  for (const screen of player.screens) {
    screen.camera.canvas.addEventListener("pointermove", (event) => {
      const isBusy = event.buttons || player.isPlaying;
      tip.textContent = isBusy ? "" : screen.tip(event.offsetX, event.offsetY);
      const left = clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth);
      tip.style.translate = `${left}px ${event.clientY + 16}px`;
    });
  }
  const hide = () => (tip.textContent = "");
  player.addEventListener("change", hide);
  for (const event of ["pointerleave", "pointerdown", "wheel", "keydown"]) {
    addEventListener(event, hide, { capture: true, passive: true });
  }
}
