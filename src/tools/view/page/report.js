// A run's figures, checks and phases.

import { byId, counted, element, linkButton, table } from "./dom.js";
import { phaseColour } from "./phases.js";
/** @import { Palette, Run } from "./types.js" */

/**
 * @param {Run} run
 * @param {Palette} palette
 * @param {(step: number) => void} goToStep
 */
export function showReport(run, palette, goToStep) {
  const steps = run.length - Number(run.isBroken);
  const whole = run.isExcerpt ? "the whole run: " : "";
  byId("summary", HTMLElement).textContent = whole + counted(steps, "step");
  const phases = run.phases.map(({ name, spans }, phase) => {
    const swatch = element("i", "swatch");
    swatch.style.color = phaseColour(phase, palette);
    const [first, last] = [spans[0][0], spans[spans.length - 1][1]];
    const when = first === last ? `step ${first}` : `steps ${first}–${last}`;
    const link = linkButton(when, () => goToStep(first));
    return /** @type {[Node, Node]} */ ([link, element("span", "", swatch, name)]);
  });
  const title = run.isExcerpt ? "Phases in this excerpt" : "Phases";
  byId("figures", HTMLElement).replaceChildren(
    table(run.report),
    ...(phases.length > 0 ? [element("h4", "", title), table(phases)] : []),
  );
}
