// Loads the films, and connects the page's controls to the player.

import { connectAddress } from "./address.js";
import { unpack } from "./codec.js";
import { byId } from "./dom.js";
import { connectFields } from "./fields.js";
import { Film } from "./film.js";
import { connectKeys } from "./keys.js";
import { Player } from "./player.js";
/** @import { Show } from "./types.js" */

async function start() {
  /** @type {Show} */
  const show = JSON.parse(byId("show", HTMLScriptElement).text);
  const packed = byId("films", HTMLScriptElement);
  const bytes = await Promise.all(packed.text.split(" ").map(unpack));
  packed.remove();
  const films = show.runs.map((run, k) => new Film(run, bytes[k]));
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  const theme = () => show.theme ?? (darkness.matches ? "dark" : "light");
  const player = new Player(show, films, theme());
  darkness.addEventListener("change", () => player.restyle(player.colouring, theme()));
  connectKeys(player);
  connectFields(player);
  connectAddress(player);
}

start().then(
  () => byId("status", HTMLElement).remove(),
  (error) => (byId("status", HTMLElement).textContent = `This page cannot play: ${error}`),
);
