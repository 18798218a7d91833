// Draws the machine at a frame, or part of the way there. `still/panel.rs` draws the same picture.

import { PLAIN, css, pack, shading } from "./colour.js";
import { clamp, font, surface } from "./dom.js";
import { LOAD, QUEUE, SWAP } from "./film.js";
import { LEGIBLE, PixelPainter, SmoothPainter } from "./painter.js";
import { Pose, spot } from "./pose.js";
/** @import { Camera } from "./camera.js" */
/** @import { Film } from "./film.js" */
/** @import { Colouring, Point, Style } from "./types.js" */
/** @typedef {SmoothPainter | PixelPainter} Painter */

/** Pixels between neighbours from which links and rounded shapes can be made out. */
export const DETAILED = 14;
/** With more packets than this in sight, smooth drawing would stutter. */
const MAX_SMOOTH = 12000;
/** The longest array that is drawn word by word; a longer one shows its mean. */
const MAX_MOSAIC = 64;

export class Stage {
  /**
   * @param {Film} film
   * @param {Camera} camera
   * @param {Colouring} colouring
   * @param {Style} style
   */
  constructor(film, camera, colouring, style) {
    this.film = film;
    this.camera = camera;
    this.layout = film.run.layout;
    this.colouring = colouring;
    this.style = style;
    this.palette = style.palette;
    this.shade = shading(colouring.scale, style.palette);
    this.before = new Pose(film);
    this.now = new Pose(film);
    /** How far the picture has come from `before` to `now`. */
    this.progress = 1;
    /** What never changes is drawn once for each position of the camera. */
    this.backdrop = { canvas: document.createElement("canvas"), key: "" };
    /** @type {{clean: ImageData, painted: ImageData} | undefined} */
    this.images = undefined;
    /** The results of `travel` and `locate`, which would otherwise allocate for every packet. */
    this.x = this.y = this.width = 0;
  }

  /** @param {number} site */
  siteX(site) {
    return this.camera.left + this.film.x[site] * this.camera.unit;
  }

  /** @param {number} site */
  siteY(site) {
    return this.camera.top + this.film.y[site] * this.camera.unit;
  }

  /**
   * @param {number} site
   * @returns {Point}
   */
  centre(site) {
    return [this.siteX(site), this.siteY(site)];
  }

  /**
   * @param {number} wire
   * @returns {Point}
   */
  wireEnd(wire) {
    const { film, camera } = this;
    const [x, y] = this.centre(film.near[wire]);
    return [x + film.wireX[wire] * camera.unit, y + film.wireY[wire] * camera.unit];
  }

  get showsWires() {
    const least = this.colouring.subject === "links" ? 4 : DETAILED;
    return this.film.isWired && (!this.layout.tiled || this.camera.unit >= least);
  }

  get showsLoads() {
    return this.colouring.subject === "links" && this.showsWires;
  }

  get showsPackets() {
    const { subject, values } = this.colouring;
    return values.len === 1 && !["queues", "links"].includes(subject);
  }

  /** The width of a site in pixels. */
  get side() {
    const { unit } = this.camera;
    if (this.showsLoads) return (this.layout.tiled ? 0.34 : 0.55) * unit;
    return this.layout.tiled && unit < DETAILED ? unit : this.layout.side * unit;
  }

  /**
   * @param {number} position A frame, or a fraction between two.
   * @returns {CanvasRenderingContext2D} The canvas, to draw more on.
   */
  draw(position) {
    const { camera, film } = this;
    const frame = Math.ceil(position);
    this.progress = 1 - (frame - position);
    if (this.now.frame === frame - 1) [this.before, this.now] = [this.now, this.before];
    if (this.progress < 1 && this.before.frame !== frame - 1) {
      this.before.take(frame - 1, this.colouring);
    }
    if (this.now.frame !== frame) this.now.take(frame, this.colouring);
    film.seek(frame);

    const context = surface(camera.canvas, camera.width, camera.height);
    const backdrop = this.drawBackdrop();
    const isSmooth = this.showsLoads || (camera.unit >= DETAILED && this.inSight() <= MAX_SMOOTH);
    /** @type {Painter} */
    let painter = new SmoothPainter(context);
    if (isSmooth) {
      context.save();
      context.resetTransform();
      context.drawImage(backdrop.canvas, 0, 0);
      context.restore();
    } else {
      const { width, height } = backdrop.canvas;
      this.images ??= {
        clean: backdrop.getImageData(0, 0, width, height),
        painted: new ImageData(width, height),
      };
      this.images.painted.data.set(this.images.clean.data);
      painter = new PixelPainter(context, this.images.painted);
    }
    if (this.showsLoads) {
      this.drawLoads(context);
      this.drawIdleSites(painter);
    } else {
      if (camera.unit < DETAILED) this.drawIdleSites(painter);
      this.drawSites(painter);
      if (this.showsPackets) this.drawPackets(painter);
    }
    painter.finish();
    return context;
  }

  inSight() {
    const { counts } = this.now;
    if (this.film.slots <= MAX_SMOOTH || !this.showsPackets) return 0;
    let packets = 0;
    for (let node = 0; node < counts.length; node++) {
      if (this.camera.sees(this.siteX(node), this.siteY(node), 0)) packets += counts[node];
    }
    return packets;
  }

  drawBackdrop() {
    const { camera, film, palette, backdrop } = this;
    const { width, height, unit, left, top } = camera;
    const context = surface(backdrop.canvas, width, height);
    const key = [width, height, unit, left, top, devicePixelRatio].join();
    if (key === backdrop.key) return context;
    backdrop.key = key;
    this.images = undefined;

    context.fillStyle = css(palette.background);
    context.fillRect(0, 0, width + 1, height + 1);
    if (this.showsWires) {
      context.beginPath();
      for (let wire = 0; wire < film.far.length; wire++) this.traceWire(context, wire);
      context.lineWidth = clamp(unit * 0.045, 0.4, 1.5);
      context.strokeStyle = css(palette.rule);
      context.stroke();
    }
    if (unit >= DETAILED) this.drawIdleSites(new SmoothPainter(context));
    context.fillStyle = css(palette.muted);
    for (const { at, text, size, anchor } of this.layout.labels) {
      if (size * unit < LEGIBLE - 1) continue;
      context.font = font(Math.min(size * unit, 13));
      context.textAlign = anchor;
      context.fillText(text, left + at[0] * unit, top + at[1] * unit);
    }
    return context;
  }

  /**
   * @param {CanvasPath} path
   * @param {number} wire
   */
  traceWire(path, wire) {
    const { film, camera } = this;
    if (film.far[wire] < 0) return;
    const node = film.near[wire];
    const [x, y] = [this.siteX(node), this.siteY(node)];
    if (this.layout.tiled && !camera.sees(x, y, camera.unit)) return;
    path.moveTo(x, y);
    path.lineTo(...this.wireEnd(wire));
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLoads(context) {
    const { film, colouring } = this;
    const high = colouring.scale.kind === "heat" ? colouring.scale.high : 1;
    const levels = Math.min(high, 48);
    const paths = Array.from({ length: levels }, () => new Path2D());
    for (let wire = 0; wire < film.far.length; wire++) {
      const load = film.small(LOAD, wire);
      if (load > 0) this.traceWire(paths[Math.ceil((load * levels) / high) - 1], wire);
    }
    context.lineWidth = Math.max(0.8, this.camera.unit * (this.layout.tiled ? 0.24 : 0.12));
    paths.forEach((path, level) => {
      context.strokeStyle = css(this.shade(((level + 1) * high) / levels));
      context.stroke(path);
    });
  }

  /** @param {Painter} painter */
  drawIdleSites(painter) {
    const { side, camera } = this;
    const rule = pack(this.palette.rule);
    const fill = this.showsLoads ? rule : pack(this.palette.surface);
    for (let site = 0; site < this.film.x.length; site++) {
      const x = this.siteX(site);
      const y = this.siteY(site);
      if (!camera.sees(x, y, side)) continue;
      if (this.layout.tiled) {
        painter.square(x, y, side, fill);
      } else {
        painter.disc(x, y, side + Math.min(2, side * 0.08), rule);
        painter.disc(x, y, side, fill);
      }
    }
  }

  /** @param {Painter} painter */
  drawSites(painter) {
    const { film, camera, side, before, now, progress } = this;
    const { subject, values: variable } = this.colouring;
    const idle = pack(this.palette.surface);
    const pose = progress < 0.5 ? before : now;
    if (subject === "packets" && pose.layers.length === 0) return;
    const isMosaic =
      variable.len > 1 && variable.len <= MAX_MOSAIC && side >= 2 * Math.sqrt(variable.len);

    /** Where each value on its way comes from. @type {Map<number, number>} */
    const arrivals = new Map();
    if (progress < 1 && subject === "sites" && !isMosaic) {
      film.passes(SWAP, (a, b) => {
        if (now.values[a] === before.values[b] && now.values[b] === before.values[a]) {
          arrivals.set(a, b).set(b, a);
        }
      });
    }
    /**
     * @param {number} x
     * @param {number} y
     * @param {number} width
     * @param {number} site
     * @param {Pose} source
     */
    const paint = (x, y, width, site, source) => {
      const value = source.values[site];
      const colour = this.shade(value);
      if (source.isColoured[site] && colour === PLAIN) return;
      if (source.isColoured[site] && this.layout.tiled) painter.square(x, y, width, colour);
      else if (source.isColoured[site]) painter.disc(x, y, width, colour);
      const isCovered = this.showsPackets && source.counts[site] > 0;
      if (isCovered || width * 0.46 < LEGIBLE) return;
      const layer = source.layerAt(site);
      if (layer ? layer.values.len === 1 : source.isColoured[site]) {
        const label = () => film.label(layer?.values.type ?? "int", value);
        painter.number(x, y, width, label, source.isColoured[site] ? colour : idle);
      }
    };

    for (let site = 0; site < film.x.length; site++) {
      const x = this.siteX(site);
      const y = this.siteY(site);
      if (!camera.sees(x, y, side) || (arrivals.size > 0 && arrivals.has(site))) continue;
      if (isMosaic && pose.isColoured[site]) this.drawMosaic(painter, site);
      else paint(x, y, side, site, pose);
    }
    const squeeze = camera.unit < DETAILED ? 1 : 1 - 0.25 * Math.sin(Math.PI * progress);
    for (const [site, origin] of arrivals) {
      if (!now.isColoured[site]) continue;
      this.travel(origin, site);
      paint(this.x, this.y, side * squeeze, site, now);
    }
  }

  /**
   * @param {Painter} painter
   * @param {number} node
   */
  drawMosaic(painter, node) {
    const { values } = this.colouring;
    const room = this.side * (this.layout.tiled ? 1 : 0.76) * 0.86;
    const place = new Float32Array(3);
    for (let k = 0; k < values.len; k++) {
      spot(k, values.len, place, 0);
      const value = this.film.number(values, node * values.len + k);
      const [x, y] = [this.siteX(node) + place[0] * room, this.siteY(node) + place[1] * room];
      const label = () => this.film.label(values.type, value);
      painter.square(x, y, place[2] * room, this.shade(value), false);
      painter.number(x, y, place[2] * room, label, this.shade(value));
    }
  }

  /** @param {Painter} painter */
  drawPackets(painter) {
    const { camera, now, before } = this;
    const isSubject = this.colouring.subject === "packets";
    const fills = this.layout.tiled && camera.unit < DETAILED ? 1 : 0.92;
    const hasNumbers = this.colouring.values.track !== QUEUE && this.side * 0.4 >= LEGIBLE;
    const plain = pack(this.palette.muted);
    for (let slot = 0; slot < this.film.slots; slot++) {
      if (!this.locate(slot) || !camera.sees(this.x, this.y, this.width)) continue;
      const pose = now.spots[3 * slot + 2] > 0 ? now : before;
      const value = pose.packetValues[slot];
      const colour = pose.packetIsColoured[slot] ? this.shade(value) : plain;
      painter.disc(this.x, this.y, this.width * (isSubject ? fills : 0.4), colour);
      if (hasNumbers && pose.packetIsColoured[slot]) {
        const label = () => this.film.label(this.colouring.values.type, value);
        painter.number(this.x, this.y, this.width * 0.88, label, colour);
      }
    }
  }

  /**
   * Sets `x`, `y` and `width` to where a slot's packet is drawn. Gives whether there is one.
   * @param {number} slot
   */
  locate(slot) {
    const { before, now, side } = this;
    const at = 3 * slot;
    const wasThere =
      this.progress < 1 && before.spots[at + 2] > 0 && before.serials[slot] === now.serials[slot];
    if (!wasThere && now.spots[at + 2] === 0) return false;
    const old = wasThere ? 1 - this.progress : 0;
    const fresh = wasThere ? this.progress : 1;
    this.travel(wasThere ? before.nodes[slot] : now.nodes[slot], now.nodes[slot]);
    this.x += (before.spots[at] * old + now.spots[at] * fresh) * side;
    this.y += (before.spots[at + 1] * old + now.spots[at + 1] * fresh) * side;
    this.width = (before.spots[at + 2] * old + now.spots[at + 2] * this.progress) * side;
    return true;
  }

  /**
   * Sets `x` and `y` to the place that `progress` has reached between two processors. A link that
   * wraps leaves by one stub and arrives by another.
   * @param {number} from
   * @param {number} to
   */
  travel(from, to, progress = this.progress) {
    const { film } = this;
    let origin = from;
    let across = (film.x[to] - film.x[from]) * progress;
    let down = (film.y[to] - film.y[from]) * progress;
    const out = from === to ? -1 : film.wire(from, to);
    if (out >= 0) {
      const isArriving = !this.layout.whole && progress > 0.5;
      const wire = isArriving ? film.wire(to, from) : out;
      const share = this.layout.whole ? progress : 2 * Math.min(progress, 1 - progress);
      origin = isArriving ? to : from;
      across = film.wireX[wire] * share;
      down = film.wireY[wire] * share;
    }
    this.x = this.siteX(origin) + across * this.camera.unit;
    this.y = this.siteY(origin) + down * this.camera.unit;
  }

  /**
   * The site and the packet under a point, each -1 if there is none.
   * @param {number} x
   * @param {number} y
   */
  pick(x, y) {
    const found = { site: -1, slot: -1 };
    let nearest = Math.max(this.camera.unit * 0.72, 5) ** 2;
    for (let site = 0; site < this.film.x.length; site++) {
      const distance = (this.siteX(site) - x) ** 2 + (this.siteY(site) - y) ** 2;
      if (distance < nearest) [nearest, found.site] = [distance, site];
    }
    const reach = this.colouring.subject === "packets" ? 0.46 : 0.2;
    nearest = Infinity;
    for (let slot = 0; this.showsPackets && slot < this.film.slots; slot++) {
      if (!this.locate(slot)) continue;
      const distance = (this.x - x) ** 2 + (this.y - y) ** 2;
      if (distance < Math.min(nearest, Math.max(this.width * reach, 2) ** 2)) {
        [nearest, found.slot] = [distance, slot];
      }
    }
    return found;
  }
}
