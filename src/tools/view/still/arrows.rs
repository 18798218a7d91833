//! What happened in a panel's step: moves, memory accesses and failures. `page/arrows.js` draws
//! the same.

use super::panel::{DETAILED, Panel, Remarks};
use crate::picture::{Colour, Palette, Point, Scene, towards};
use crate::tools::view::film::{CARRIED, Mark, Reading};
use rustc_hash::FxHashSet;
use std::f64::consts::TAU;

/// A colour, and whether the line is dashed. Colour is not all that tells reads from writes.
pub fn mark_style(mark: Mark, palette: &Palette) -> (Colour, bool) {
    match mark {
        Mark::Hop | Mark::Swap => (palette.ink, false),
        Mark::Words => (palette.series[2], false),
        Mark::Read => (palette.series[0], true),
        Mark::Write => (palette.series[1], false),
        Mark::Multicast => (palette.series[3], false),
        Mark::Decode => (palette.series[2], true),
        Mark::Clash | Mark::Deadlock => (palette.alarm, false),
        Mark::Cut => (palette.alarm, true),
    }
}

impl Panel<'_> {
    /// Arrows on the wires that the step used.
    pub fn moves(&self, scene: &mut Scene, remarks: &mut Remarks) {
        if !self.shows_wires() || self.shows_loads() {
            return;
        }
        let layout = self.layout;
        // A stencil's arrows would only hide the picture.
        let Reading { traffic, words, .. } = self.frame.reading;
        if layout.tiled && traffic == 0 && words == layout.wires.iter().flatten().count() as u64 {
            remarks.has_stencil |= words > 0;
            return;
        }
        let radius = self.side() / 2.0;
        let width = (self.unit * 0.045).clamp(0.8, 1.5);
        let head = (self.unit * if layout.tiled { 0.15 } else { 0.28 }).min(9.0);
        let swaps = self.frame.passes(Mark::Swap).flat_map(|(a, b)| [(a, b), (b, a)]);
        let swapped: FxHashSet<_> = swaps.collect();
        // Each takes up to three shapes.
        let stride = (3 * self.frame.moves.iter().count()).div_ceil(self.max_shapes) | 1;
        remarks.thinned_marks |= stride > 1;
        for (wire, uses) in self.frame.moves.iter().step_by(stride) {
            let Some(out) = layout.wires[wire as usize] else { continue };
            let is_swap = swapped.contains(&(out.near as usize, out.far as usize));
            let mark = if is_swap || uses as u8 & CARRIED != 0 { Mark::Hop } else { Mark::Words };
            let (colour, _) = mark_style(mark, self.palette);
            remarks.arrows[mark as usize] = true;

            let start = self.centre(out.near as usize);
            let end = self.place(out.end);
            let back = layout.links.between(out.far, out.near).filter(|_| !layout.whole);
            // The head stands on the receiver's half, which may be elsewhere if the link wraps.
            let (tail, target) = match back.and_then(|back| layout.wires[back]) {
                Some(back) => {
                    scene.line(towards(start, end, radius), end, width, colour);
                    (self.place(back.end), self.centre(out.far as usize))
                }
                None => (towards(start, end, radius), end),
            };
            arrow(scene, tail, towards(target, tail, radius), [width, head], (colour, false));
        }
    }

    /// Arrows straight from site to site: memory accesses, and moves where links are not drawn.
    pub fn passes(&self, scene: &mut Scene, remarks: &mut Remarks) {
        let shows_links = self.layout.wires.is_empty() && self.unit >= DETAILED;
        let most = (self.layout.size[0] * self.unit / 2.0).max(128.0) as usize;
        let radius = self.side() / 2.0;
        for mark in Mark::ALL.into_iter().filter(|mark| shows_links || !mark.crosses_link()) {
            let count = self.frame.passes(mark).count();
            // An odd stride does not fall into step with powers of two.
            let stride = count.div_ceil(most) | 1;
            remarks.thinned_marks |= stride > 1;
            remarks.arrows[mark as usize] |= count > 0;
            let style = mark_style(mark, self.palette);
            let width = if mark == Mark::Clash { 2.5 } else { (self.unit * 0.05).clamp(0.5, 1.4) };
            let sizes = [width, (self.unit * 0.25).min(7.0) + width];
            for (from, to) in self.frame.passes(mark).step_by(stride) {
                let [from, to] = [from, to].map(|site| self.centre(site));
                if mark.crosses_link() {
                    let [from, to] =
                        [towards(from, to, radius * 0.7), towards(to, from, radius * 0.7)];
                    arrow(scene, from, to, sizes, style);
                    if mark == Mark::Swap {
                        arrow(scene, to, from, sizes, style);
                    }
                } else {
                    // Reads and writes of one cell run side by side.
                    let shift = self.unit * if style.1 { -0.14 } else { 0.14 };
                    let reach = (to[1] - from[1]).signum() * radius;
                    let tail = [from[0] + shift, from[1] + reach];
                    arrow(scene, tail, [to[0] + shift, to[1] - reach], sizes, style);
                }
            }
        }
    }

    /// A cross on each link that has failed.
    pub fn cuts(&self, scene: &mut Scene, remarks: &mut Remarks) {
        let Palette { background, alarm, .. } = *self.palette;
        let failed = self.film.cuts.iter().take_while(|&&(step, _)| step <= self.frame.step);
        let wires: Vec<_> = failed.filter_map(|&(_, wire)| self.layout.wires[wire]).collect();
        let reach = (self.unit * 0.1).clamp(1.5, 6.0);
        let width = (self.unit * 0.04).clamp(0.8, 2.0);
        // Each takes four shapes.
        let stride = (4 * wires.len()).div_ceil(self.max_shapes) | 1;
        remarks.thinned_marks |= stride > 1;
        remarks.arrows[Mark::Cut as usize] |= !wires.is_empty();
        let mut crosses = Vec::new();
        for wire in wires.into_iter().step_by(stride) {
            let start = self.centre(wire.near as usize);
            let mut end = self.place(wire.end);
            // A butterfly's links cross each other in the middle.
            let share = if self.layout.whole { 0.35 } else { 1.0 };
            crosses.push([0, 1].map(|k| start[k] + (end[k] - start[k]) * share));
            if self.layout.whole {
                end = towards(end, start, self.side() / 2.0);
            }
            let start = towards(start, end, self.side() / 2.0);
            scene.line(start, end, 2.0 * width, background);
            scene.stroke([start, end], width / 2.0, true, alarm);
        }
        for [x, y] in crosses {
            scene.line([x - reach, y - reach], [x + reach, y + reach], width, alarm);
            scene.line([x - reach, y + reach], [x + reach, y - reach], width, alarm);
        }
    }

    /// A ring round each processor at which something failed in this step.
    pub fn failures(&self, scene: &mut Scene) {
        let now = self.film.failures.iter().filter(|failure| failure.step == self.frame.step);
        for node in now.filter_map(|failure| failure.node) {
            let [x, y] = self.centre(node as usize);
            let radius = (self.side() * 0.72).max(7.0);
            let turns = (0..=32).map(|k| libm::sincos(TAU * f64::from(k) / 32.0));
            let ring: Vec<_> =
                turns.map(|(sin, cos)| [x + radius * cos, y + radius * sin]).collect();
            scene.stroke(ring, 3.0, false, self.palette.alarm);
        }
    }
}

pub fn arrow(
    scene: &mut Scene,
    tail: Point,
    tip: Point,
    [width, head]: [f64; 2],
    style: (Colour, bool),
) {
    let (colour, dashed) = style;
    if libm::hypot(tip[0] - tail[0], tip[1] - tail[1]) > head {
        scene.stroke([tail, towards(tip, tail, head * 0.8)], width, dashed, colour);
    }
    scene.arrowhead(tail, tip, head, colour);
}
