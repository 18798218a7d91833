//! Buffers with their flits, and the circle of a deadlock. `page/buffers.js` draws the same.

use super::arrows::arrow;
use super::panel::{Panel, Remarks};
use crate::picture::{Point, Scene, towards};
use crate::tools::view::film::{Buffering, FLITS, Mark};
use crate::tools::view::layout::Wire;

impl Panel<'_> {
    /// Each buffer that holds a flit lies on the right of its link, with its front at the receiver.
    pub fn buffers(&self, scene: &mut Scene, remarks: &mut Remarks) {
        let Some(Buffering { channels, cells, .. }) = self.layout.buffering else { return };
        let buffers = self.state[FLITS].chunks(cells).enumerate();
        let used: Vec<_> = buffers.filter(|(_, flits)| flits[0] != 0).collect();
        if !self.shows_wires() || self.shows_loads() || used.len() * cells > self.max_shapes {
            return;
        }
        remarks.has_flits |= !used.is_empty();
        let pitch = self.unit * 0.17 / channels as f64;
        for (buffer, flits) in used {
            let Some(wire) = self.layout.wires[buffer / channels] else { continue };
            let [back, front] = self.approach(wire);
            let length = libm::hypot(back[0] - front[0], back[1] - front[1]).max(1e-9);
            let aside = (self.unit * 0.05 + pitch * ((buffer % channels) as f64 + 0.5)) / length;
            let shift = [(back[1] - front[1]) * aside, (front[0] - back[0]) * aside];
            let along = |share: f64| {
                let [x, y] = towards(front, back, length.min(self.unit) * share / cells as f64);
                [x + shift[0], y + shift[1]]
            };
            for (cell, &word) in flits.iter().enumerate() {
                let slot = (word as usize).checked_sub(1);
                let colour = slot.map_or(self.palette.rule, |slot| self.packet_colour(slot));
                scene.line(
                    along(cell as f64 + 0.08),
                    along(cell as f64 + 0.92),
                    pitch * 0.85,
                    colour,
                );
            }
        }
    }

    /// The length of a link, from rim to rim, as its receiver sees it come in.
    fn approach(&self, wire: Wire) -> [Point; 2] {
        let layout = self.layout;
        let back = layout.links.between(wire.far, wire.near).filter(|_| !layout.whole);
        let [start, end] = match back.and_then(|back| layout.wires[back]) {
            Some(back) => {
                let end = self.centre(wire.far as usize);
                let middle = self.place(back.end);
                [[0, 1].map(|k| 2.0 * middle[k] - end[k]), end]
            }
            None => [self.centre(wire.near as usize), self.place(wire.end)],
        };
        let radius = self.side() / 2.0;
        [towards(start, end, radius), towards(end, start, radius)]
    }

    pub fn deadlock(&self, scene: &mut Scene, remarks: &mut Remarks) {
        let now = self.film.failures.iter().filter(|failure| failure.step == self.frame.step);
        for blocked in now.flat_map(|failure| &failure.circle) {
            remarks.arrows[Mark::Deadlock as usize] = true;
            let links = Some(&self.layout.links).filter(|_| !self.layout.wires.is_empty());
            let wire =
                links.and_then(|it| self.layout.wires[it.between(blocked.node, blocked.to)?]);
            let start = self.centre(blocked.node as usize);
            let [tail, tip] =
                wire.map_or([start, self.centre(blocked.to as usize)], |it| self.approach(it));
            let width = (self.unit * 0.05).clamp(1.5, 3.0);
            if let Some(wire) = wire.filter(|_| !self.layout.whole) {
                let end = self.place(wire.end);
                scene.line(towards(start, end, self.side() / 2.0), end, width, self.palette.alarm);
            }
            arrow(scene, tail, tip, [width, 4.0 * width], (self.palette.alarm, false));
        }
    }
}
