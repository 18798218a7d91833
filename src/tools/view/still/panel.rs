//! The machine at one step. `page/stage.js` draws the same picture, and moves it.

use crate::ir::Word;
use crate::picture::{Anchor, Colour, Palette, Point, Scene, text_width, towards};
use crate::tools::view::colouring::{Colouring, Subject, brief};
use crate::tools::view::film::{Film, Frame, LOAD, Mark, NODE, QUEUE, Variable, number};
use crate::tools::view::layout::Layout;

/// Pixels between neighbours from which links and rounded shapes can be made out.
const DETAILED: f64 = 14.0;
/// The smallest text worth drawing.
const LEGIBLE: f64 = 6.5;
/// The longest array that is drawn word by word; a longer one shows its mean.
const MAX_MOSAIC: usize = 64;

pub struct Panel<'a> {
    pub film: &'a Film,
    pub layout: &'a Layout,
    pub colouring: &'a Colouring,
    pub palette: &'static Palette,
    pub frame: &'a Frame,
    pub state: &'a [Vec<Word>],
    pub origin: Point,
    /// Pixels to the layout's unit.
    pub unit: f64,
    /// With more shapes than this, blocks of neighbours are drawn in their mean colour.
    pub max_shapes: usize,
}

/// How a panel left detail out.
#[derive(Clone, Copy, Default)]
pub struct Coarsening {
    /// The side of the blocks that were averaged.
    pub block: Option<usize>,
    pub thinned_marks: bool,
}

/// Reads and decodes are dashed, so colour is not all that tells them from writes.
pub fn mark_style(mark: Mark, palette: &Palette) -> (Colour, bool) {
    match mark {
        Mark::Hop | Mark::Swap => (palette.muted, false),
        Mark::Read => (palette.series[0], true),
        Mark::Write => (palette.series[1], false),
        Mark::Multicast => (palette.series[3], false),
        Mark::Decode => (palette.series[2], true),
    }
}

impl Panel<'_> {
    pub fn draw(&self, scene: &mut Scene) -> Coarsening {
        let packets = self.packets_by_node();
        let drawn = self.layout.sites.len() + packets.iter().map(Vec::len).sum::<usize>();
        let mut coarsening = Coarsening::default();
        if drawn > self.max_shapes || self.unit < 1.0 {
            if !self.layout.tiled && self.layout.wires.len() <= self.max_shapes {
                self.wires(scene);
            }
            coarsening.block = Some(self.blocks(scene, &packets));
            coarsening.thinned_marks = self.accesses(scene);
        } else {
            if self.shows_wires() {
                self.wires(scene);
            }
            (0..self.layout.sites.len()).for_each(|site| self.site(scene, site, &packets));
            coarsening.thinned_marks = self.accesses(scene);
            self.moves(scene);
            packets.iter().enumerate().for_each(|(node, slots)| self.packets(scene, node, slots));
        }
        for label in &self.layout.labels {
            let size = (label.size * self.unit).min(12.0);
            if size >= LEGIBLE - 1.0 {
                scene.text(
                    self.place(label.at),
                    &label.text,
                    size,
                    label.anchor,
                    self.palette.muted,
                );
            }
        }
        coarsening
    }

    fn place(&self, [x, y]: Point) -> Point {
        [self.origin[0] + x * self.unit, self.origin[1] + y * self.unit]
    }

    fn centre(&self, site: usize) -> Point {
        self.place(self.layout.sites[site])
    }

    fn shows_loads(&self) -> bool {
        self.colouring.subject == Subject::Links && self.shows_wires()
    }

    fn shows_wires(&self) -> bool {
        let is_subject = self.colouring.subject == Subject::Links;
        (1..=self.max_shapes).contains(&self.layout.wires.len())
            && (!self.layout.tiled || self.unit >= if is_subject { 4.0 } else { DETAILED })
    }

    /// The width of a site in pixels.
    fn side(&self) -> f64 {
        self.unit
            * match self.layout.tiled {
                true if self.shows_loads() => 0.34,
                false if self.shows_loads() => 0.55,
                true if self.unit < DETAILED => 1.0,
                _ => self.layout.side,
            }
    }

    fn packets_by_node(&self) -> Vec<Vec<usize>> {
        let mut packets = vec![Vec::new(); self.film.program.topology.size()];
        for slot in (0..self.state[QUEUE].len()).filter(|&slot| self.state[QUEUE][slot] != 0) {
            packets[self.state[NODE][slot] as usize].push(slot);
        }
        packets
    }

    fn exists(&self, track: usize) -> bool {
        self.film.contexts[self.frame.context].live.contains(&track)
    }

    /// Which holder of the coloured variable a site is, if any.
    fn holder(&self, site: usize) -> Option<usize> {
        let Variable { track, len, .. } = self.colouring.values;
        let holder = match self.colouring.subject {
            Subject::Processors => site,
            Subject::Cells { site: first } => site.checked_sub(first)?,
            _ => return None,
        };
        (holder * len < self.state[track].len() && self.exists(track)).then_some(holder)
    }

    /// The number that gives a site its colour.
    fn site_value(&self, site: usize, packets: &[Vec<usize>]) -> Option<f64> {
        match self.colouring.subject {
            Subject::Queues => packets.get(site).map(|slots| slots.len() as f64),
            Subject::Links if site < packets.len() => {
                let wires = self.state[LOAD].len() / packets.len();
                self.state[LOAD][site * wires..][..wires].iter().max().map(|&load| load as f64)
            }
            _ => {
                let total: f64 = self.colouring.numbers(self.state, self.holder(site)?).sum();
                Some(total / self.colouring.values.len as f64)
            }
        }
    }

    fn packet_value(&self, slot: usize) -> Option<f64> {
        let (cast, track) = (&self.film.cast, self.colouring.values.track);
        let queue = &cast.queues[self.state[QUEUE][slot] as usize - 1];
        let has_it = track < LOAD || queue.tracks.contains(&track);
        (self.colouring.subject == Subject::Packets && has_it)
            .then(|| self.colouring.numbers(self.state, slot).sum())
    }

    fn colour(&self, value: Option<f64>) -> Option<Colour> {
        self.colouring.scale.colour(value?, self.palette)
    }

    fn wires(&self, scene: &mut Scene) {
        let each = self.layout.wires.len() / self.film.program.topology.size();
        let thin = (self.unit * 0.045).clamp(0.4, 1.5);
        let wires = || {
            let all = self.layout.wires.iter().enumerate();
            all.filter_map(|(k, wire)| Some((k, self.centre(k / each), self.place((*wire)?.end))))
        };
        let load = |k: usize| self.shows_loads().then(|| self.state[LOAD][k] as f64);
        for (_, from, to) in wires().filter(|wire| self.colour(load(wire.0)).is_none()) {
            scene.line(from, to, thin, self.palette.rule);
        }
        let mut loaded: Vec<_> =
            wires().filter(|wire| self.colour(load(wire.0)).is_some()).collect();
        loaded.sort_by_key(|wire| self.state[LOAD][wire.0]);
        let thick = self.unit * if self.layout.tiled { 0.24 } else { 0.12 };
        for (k, from, to) in loaded {
            scene.line(from, to, thick.max(0.8), self.colour(load(k)).unwrap_or(self.palette.rule));
        }
    }

    fn site(&self, scene: &mut Scene, site: usize, packets: &[Vec<usize>]) {
        let (centre, side) = (self.centre(site), self.side());
        let value = self.site_value(site, packets).filter(|_| !self.shows_loads());
        let idle = if self.shows_loads() { self.palette.rule } else { self.palette.surface };
        let colour = self.colour(value).unwrap_or(idle);
        if !self.layout.tiled {
            scene.disc(centre, side / 2.0 + (side * 0.04).min(1.0), self.palette.rule);
            scene.disc(centre, side / 2.0, colour);
        } else {
            let rounding = if self.unit < DETAILED { 0.0 } else { side * 0.16 };
            scene.square(centre, side, rounding, colour);
        }
        let len = self.colouring.values.len;
        if let Some(holder) = self.holder(site).filter(|_| len > 1) {
            let count = self.layout.sites.len() * len;
            if len <= MAX_MOSAIC && side / (len as f64).sqrt() >= 2.0 && count <= self.max_shapes {
                scene.square(centre, side, side * if self.layout.tiled { 0.0 } else { 0.5 }, idle);
                for (k, value) in self.colouring.numbers(self.state, holder).enumerate() {
                    let (at, pitch) = spot(centre, self.room() * 0.86, k, len);
                    scene.square(at, pitch, 0.0, self.colour(Some(value)).unwrap_or(idle));
                }
            }
        } else if self.colouring.subject == Subject::Queues {
            self.number(scene, centre, side, value.filter(|&count| count > 0.0), colour);
        } else if packets.get(site).is_none_or(Vec::is_empty) {
            self.number(scene, centre, side, value.or_else(|| self.cell_value(site)), colour);
        }
    }

    /// A memory cell's first word.
    fn cell_value(&self, site: usize) -> Option<f64> {
        let memory = self.film.cast.memories.iter().rfind(|memory| memory.site <= site)?;
        let column = memory.columns.first().filter(|column| self.exists(column.track))?;
        Some(number(column.ty, self.state[column.track][site - memory.site]))
    }

    fn number(&self, scene: &mut Scene, at: Point, room: f64, value: Option<f64>, on: Colour) {
        let Some(text) = value.map(brief) else { return };
        let size = (room * 0.86 / text_width(&text, 1.0)).min(room * 0.46).min(15.0);
        if size >= LEGIBLE {
            scene.text(at, &text, size, Anchor::Center, on.contrasting());
        }
    }

    /// The side of the square inside a site that its packets share.
    fn room(&self) -> f64 {
        self.side() * if self.layout.tiled { 1.0 } else { 0.76 }
    }

    fn packets(&self, scene: &mut Scene, node: usize, slots: &[usize]) {
        let is_subject = self.colouring.subject == Subject::Packets;
        let is_mosaic = self.colouring.values.len > 1;
        if is_mosaic || matches!(self.colouring.subject, Subject::Queues | Subject::Links) {
            return;
        }
        for (k, &slot) in slots.iter().enumerate() {
            let room = if slots.len() == 1 { self.side() } else { self.room() };
            let (at, pitch) = spot(self.centre(node), room, k, slots.len());
            let value = self.packet_value(slot);
            let colour = self.colour(value).unwrap_or(self.palette.muted);
            if is_subject && self.unit < DETAILED && self.layout.tiled {
                scene.square(at, pitch, 0.0, colour);
            } else {
                scene.disc(at, pitch * if is_subject { 0.46 } else { 0.2 }, colour);
                let is_number = self.colouring.values.track != QUEUE;
                self.number(scene, at, pitch * 0.88, value.filter(|_| is_number), colour);
            }
        }
    }

    /// Arrowheads on the links that the step used.
    fn moves(&self, scene: &mut Scene) {
        let each = self.layout.wires.len() / self.film.program.topology.size();
        if self.unit < DETAILED || !self.shows_wires() || self.shows_loads() {
            return;
        }
        let swaps = || self.frame.passes(Mark::Swap);
        let both_ways = swaps().chain(swaps().map(|(a, b)| (b, a)));
        let length = (self.unit * if self.layout.tiled { 0.13 } else { 0.28 }).min(9.0);
        let wire = |from: usize, to: usize| {
            self.layout.wires[from * each..][..each].iter().flatten().find(|w| w.far as usize == to)
        };
        for (from, to) in self.frame.passes(Mark::Hop).chain(both_ways) {
            let Some(out) = wire(from, to) else { continue };
            let (start, end) = (self.centre(from), self.place(out.end));
            // The head stands on the receiver's half, which may be elsewhere if the link wraps.
            let (tail, target) = match wire(to, from).filter(|_| !self.layout.whole) {
                Some(back) => (self.place(back.end), self.centre(to)),
                None => (start, end),
            };
            let width = (self.unit * 0.045).clamp(0.8, 1.5);
            let tip = towards(target, tail, self.side() / 2.0);
            if !self.layout.whole {
                scene.line(towards(start, end, self.side() / 2.0), end, width, self.palette.muted);
            }
            let tail = if self.layout.whole { towards(tail, tip, self.side() / 2.0) } else { tail };
            if !self.layout.tiled {
                scene.line(tail, towards(tip, tail, length * 0.8), width, self.palette.muted);
            }
            scene.arrowhead(towards(target, tail, self.unit), tip, length, self.palette.muted);
        }
    }

    /// Lines between processors and cells. Gives whether some were left out.
    fn accesses(&self, scene: &mut Scene) -> bool {
        let kinds = [Mark::Read, Mark::Decode, Mark::Write, Mark::Multicast];
        let count: usize = kinds.iter().map(|&mark| self.frame.passes(mark).count()).sum();
        let most = (self.layout.size[0] * self.unit / 2.0).max(128.0) as usize;
        // An odd stride does not fall into step with powers of two.
        let stride = count.div_ceil(most) | 1;
        for (lane, mark) in kinds.into_iter().enumerate() {
            let (colour, dashed) = mark_style(mark, self.palette);
            let shift = self.unit * if lane < 2 { -0.14 } else { 0.14 };
            for (from, to) in self.frame.passes(mark).step_by(stride) {
                let [from, to] = [from, to].map(|site| self.centre(site));
                let reach = (to[1] - from[1]).signum() * self.side() / 2.0;
                let (from, to) =
                    ([from[0] + shift, from[1] + reach], [to[0] + shift, to[1] - reach]);
                let width = (self.unit * 0.05).clamp(0.35, 1.4);
                let head = (self.unit * 0.25).min(7.0);
                scene.stroke([from, towards(to, from, head * 0.8)], width, dashed, colour);
                if head >= 2.0 {
                    scene.arrowhead(from, to, head, colour);
                }
            }
        }
        stride > 1
    }

    /// Draws square blocks of sites in their mean colour, and gives the blocks' side.
    fn blocks(&self, scene: &mut Scene, packets: &[Vec<usize>]) -> usize {
        let crowding = (self.layout.sites.len() as f64 / self.max_shapes as f64).sqrt();
        let block = crowding.max(1.0 / self.unit).ceil();
        let mut sums = indexmap::IndexMap::<[i64; 2], ([u64; 3], u64, Point)>::new();
        for (site, &[x, y]) in self.layout.sites.iter().enumerate() {
            let key = [x, y].map(|place| (place / block) as i64);
            let centre = if block == 1.0 { [x, y] } else { key.map(|k| (k as f64 + 0.5) * block) };
            let (sum, count, _) = sums.entry(key).or_insert(([0; 3], 0, centre));
            let slots = packets.get(site).filter(|_| self.colouring.subject == Subject::Packets);
            let slots = slots.map_or(&[][..], Vec::as_slice);
            let own = slots.is_empty().then(|| self.site_value(site, packets));
            for value in slots.iter().map(|&slot| self.packet_value(slot)).chain(own) {
                let Colour(rgb) = self.colour(value).unwrap_or(self.palette.surface);
                (0..3).for_each(|k| sum[k] += u64::from(rgb[k]));
                *count += 1;
            }
        }
        for (sum, count, centre) in sums.into_values() {
            let colour = Colour(sum.map(|total| (total / count) as u8));
            scene.square(self.place(centre), block * self.unit, 0.0, colour);
        }
        block as usize
    }
}

/// The centre and width of the `k`th of `count` things that share a square.
fn spot(centre: Point, side: f64, k: usize, count: usize) -> (Point, f64) {
    if count == 2 {
        // Side by side, pairs would line up in stripes.
        return (centre.map(|middle| middle + (k as f64 - 0.5) * 0.42 * side), 0.58 * side);
    }
    let columns = (count as f64).sqrt().ceil() as usize;
    let pitch = side / columns as f64;
    let offset = |place: usize, of: usize| (place as f64 - (of - 1) as f64 / 2.0) * pitch;
    let [x, y] = [offset(k % columns, columns), offset(k / columns, count.div_ceil(columns))];
    ([centre[0] + x, centre[1] + y], pitch)
}
