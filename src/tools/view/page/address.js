// Keeps the page's state in its address, such as `run.html#step=12&colour=queue&packet=3`.

/** @import { Player } from "./player.js" */

/** Milliseconds between two changes of address; browsers refuse many more. */
const INTERVAL = 400;

/** @param {Player} player */
export function connectAddress(player) {
  readAddress(player);
  /** A page that is only opened keeps the address that it was opened at. */
  let written = addressOf(player);
  let isResting = false;
  const keepUp = () => {
    const address = addressOf(player);
    if (isResting || address === written) return;
    written = address;
    try {
      history.replaceState(null, "", `#${address}`);
    } catch {
      // A page inside another may have no address of its own.
    }
    isResting = true;
    setTimeout(catchUp, INTERVAL);
  };
  const catchUp = () => {
    isResting = false;
    keepUp();
  };
  player.addEventListener("change", keepUp);
  addEventListener("hashchange", () => {
    readAddress(player);
    written = addressOf(player);
  });
}

/** @param {Player} player */
function addressOf(player) {
  const { selection, screen } = player;
  const parts = new URLSearchParams({ step: String(player.step) });
  if (player.colouring !== player.show.colouring) parts.set("colour", player.colouring);
  if (screen !== player.screens[0]) parts.set("run", "2");
  if (selection && "serial" in selection) parts.set("packet", String(selection.serial));
  const site = screen.siteOf(selection);
  if (screen.film.memoryAt(site)) parts.set("cell", screen.film.siteName(site));
  else if (site >= 0) parts.set("processor", String(site));
  return String(parts);
}

/**
 * What the address leaves out goes back to how the page opens: at its first failure, if any.
 * @param {Player} player
 */
function readAddress(player) {
  const parts = new URLSearchParams(location.hash.slice(1));
  const { screens, show } = player;
  const wanted = parts.get("colour") ?? parts.get("color");
  const colourings = show.runs.flatMap((run) => run.colourings);
  const colouring = colourings.find((it) => it.name === wanted || it.title === wanted);
  player.colouring = colouring?.name ?? show.colouring;
  player.choose(screens[Number(parts.get("run")) - 1] ?? screens[0]);
  player.jump(0);

  const { film } = player.screen;
  const [failure] = film.run.failures;
  const step = parts.get("step")?.toLowerCase();
  const selection = selectionIn(parts, player);
  player.select(undefined);
  if (step === "last") player.jump(player.last);
  else if (step === "difference") player.showDifference();
  else if (step === "peak" && player.hasPeak) player.showPeak();
  else if (step === "peak") player.goToStep(film.run.peak.step);
  else if (step && /^\d+$/.test(step)) player.goToStep(Number(step));
  else if (!step && player.steps.includes(failure?.step))
    player.showFailure(player.screen, failure);
  if (selection) player.select(selection);
}

/**
 * @param {URLSearchParams} parts
 * @param {Player} player
 */
function selectionIn(parts, { screen }) {
  const { machine, cast } = screen.film.run;
  const [serial, node] = ["packet", "processor"].map((key) => parseInt(parts.get(key) ?? ""));
  if (serial >= 0) return { serial };
  if (node >= 0 && node < machine.size) return { site: node };
  const [, name, cell] = /^(.*)\[(\d+)\]$/.exec(parts.get("cell") ?? "") ?? [];
  const memory = cast.memories.find((memory) => memory.name === name);
  return memory && Number(cell) < memory.cells ? { site: memory.site + Number(cell) } : undefined;
}
