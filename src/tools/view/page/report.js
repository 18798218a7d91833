// A run's figures, checks, phases and observed values.

import { byId, counted, element, linkButton, table } from "./dom.js";
import { phaseColour } from "./phases.js";
/** @import { Histogram, Palette, Run } from "./types.js" */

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
  byId("observed", HTMLElement).hidden = run.histograms.length === 0;
  byId("histograms", HTMLElement).replaceChildren(...run.histograms.map(histogram));
  const title = run.isExcerpt ? "Phases in this excerpt" : "Phases";
  byId("figures", HTMLElement).replaceChildren(
    table(run.report),
    ...(phases.length > 0 ? [element("h4", "", title), table(phases)] : []),
  );
}

/** @param {Histogram} histogram */
function histogram({ name, summary, ends, bins }) {
  const most = Math.max(...bins.map(([, count]) => count));
  const bars = bins.map(([values, count]) => {
    const bar = element("i", "");
    // A single value among thousands still shows.
    bar.style.height = count > 0 ? `max(1px, ${(100 * count) / most}%)` : "0";
    const column = element("span", "", bar);
    column.title = `${values}: ${counted(count, "value")}`;
    return column;
  });
  const chart = element("div", "bars", ...bars);
  chart.role = "img";
  chart.ariaLabel = `Histogram of ${name}`;
  return element(
    "div",
    "",
    element("p", "", element("b", "", name), element("span", "hint", ` ${summary}`)),
    chart,
    element("p", "ends hint", ...ends.map((end) => element("span", "", end))),
  );
}
