// The page's elements. Text from a program only ever enters them as text nodes.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page lacks #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {() => void} act
 */
export function linkButton(text, act) {
  const button = element("button", "link", text);
  button.addEventListener("click", act);
  return button;
}

/** @param {[Node | string, Node | string][]} rows */
export function table(rows) {
  const cells = rows.map(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  return element("dl", "", ...cells.flat());
}

/**
 * Brings an element into a list's sight. Unlike `scrollIntoView`, it leaves the page where it is.
 * @param {Element} list
 * @param {Element} item
 */
export function scrollTo(list, item) {
  const [outer, inner] = [list, item].map((it) => it.getBoundingClientRect());
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  list.scrollTop += inner.top - outer.top - Math.max(0, outer.height - inner.height) / 3;
}

/**
 * Gives a canvas one pixel for each of the screen's, and a context that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function surface(canvas, width, height) {
  const [wide, high] = [width, height].map((side) => Math.ceil(side * devicePixelRatio) || 1);
  if (canvas.width !== wide || canvas.height !== high) [canvas.width, canvas.height] = [wide, high];
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.textBaseline = "middle";
  return context;
}

/** @param {number} size */
export function font(size) {
  return `${size.toFixed(1)}px system-ui, sans-serif`;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * The place of the last of the ascending numbers that is at most `limit`, or else 0.
 * @param {number[]} numbers
 * @param {number} limit
 */
export function lastUpTo(numbers, limit) {
  let low = 0;
  for (let high = numbers.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle;
    else high = middle;
  }
  return low;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A number short enough to stand in a picture.
 * @param {number} value
 */
export function brief(value) {
  const size = Math.abs(value);
  let text = size >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));
  if (size < 1e-3 || size >= 1e5) text = value.toExponential(1).replace("+", "");
  if (!Number.isFinite(value) || (size < 1e7 && Number.isInteger(value))) text = String(value);
  return text.replaceAll("-", "−");
}
