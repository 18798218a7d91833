//! The machine at one step. `page/stage.js` draws the same picture, and moves it.

use crate::ir::{Type, Word};
use crate::picture::{Anchor, Colour, Palette, Point, Scene, Shape, text_width};
use crate::tools::view::colouring::{Colouring, Layer, Subject, label};
use crate::tools::view::film::{Film, Frame, LOAD, NODE, QUEUE, Variable, number};
use crate::tools::view::layout::Layout;

/// Pixels between neighbours from which links and rounded shapes can be made out.
pub const DETAILED: f64 = 14.0;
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

/// What a reader must be told of a panel.
#[derive(Clone, Copy, Default)]
pub struct Remarks {
    /// The side of the blocks that were averaged.
    pub block: Option<usize>,
    pub has_numbers: bool,
    pub thinned_marks: bool,
    pub has_stencil: bool,
    pub has_flits: bool,
    /// By mark: whether there are such arrows.
    pub arrows: [bool; crate::tools::view::film::Mark::ALL.len()],
}

/// Where the packets are.
struct Crowd {
    /// By processor: their slots.
    slots: Vec<Vec<usize>>,
    count: usize,
}

impl Panel<'_> {
    /// Adds to `remarks`.
    pub fn draw(&self, scene: &mut Scene, remarks: &mut Remarks) {
        let crowd = self.crowd();
        if self.layout.sites.len() + crowd.count > self.max_shapes || self.unit < 1.0 {
            if !self.layout.tiled && self.layout.wires.len() <= self.max_shapes {
                self.wires(scene);
            }
            remarks.block = remarks.block.max(Some(self.blocks(scene, &crowd)));
        } else {
            if self.shows_wires() {
                self.wires(scene);
            }
            let first = scene.shapes.len();
            for site in 0..self.layout.sites.len() {
                self.site(scene, site, &crowd);
            }
            for (node, slots) in crowd.slots.iter().enumerate() {
                self.packets(scene, node, slots);
            }
            let mut shapes = scene.shapes[first..].iter();
            remarks.has_numbers |= shapes.any(|(shape, _)| matches!(shape, Shape::Text { .. }));
            self.buffers(scene, remarks);
            self.moves(scene, remarks);
        }
        self.cuts(scene, remarks);
        self.passes(scene, remarks);
        self.deadlock(scene, remarks);
        self.failures(scene);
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
    }

    pub fn place(&self, [x, y]: Point) -> Point {
        [self.origin[0] + x * self.unit, self.origin[1] + y * self.unit]
    }

    pub fn centre(&self, site: usize) -> Point {
        self.place(self.layout.sites[site])
    }

    pub fn shows_loads(&self) -> bool {
        self.colouring.subject == Subject::Links && self.shows_wires()
    }

    pub fn shows_wires(&self) -> bool {
        let is_subject = self.colouring.subject == Subject::Links;
        (1..=self.max_shapes).contains(&self.layout.wires.len())
            && (!self.layout.tiled || self.unit >= if is_subject { 4.0 } else { DETAILED })
    }

    /// The width of a site in pixels.
    pub fn side(&self) -> f64 {
        self.unit
            * match self.layout.tiled {
                true if self.shows_loads() => 0.34,
                false if self.shows_loads() => 0.55,
                true if self.unit < DETAILED => 1.0,
                _ => self.layout.side,
            }
    }

    fn crowd(&self) -> Crowd {
        let mut crowd =
            Crowd { slots: vec![Vec::new(); self.film.program.topology.size()], count: 0 };
        for slot in (0..self.state[QUEUE].len()).filter(|&slot| self.state[QUEUE][slot] != 0) {
            crowd.slots[self.state[NODE][slot] as usize].push(slot);
            crowd.count += 1;
        }
        crowd
    }

    /// The layer that a site shows, if any.
    fn layer(&self, site: usize, crowd: &Crowd) -> Option<&Layer> {
        let layer = self.colouring.layers.iter().rfind(|layer| layer.site <= site)?;
        let Variable { track, len, .. } = layer.values;
        let is_hidden =
            self.colouring.subject == Subject::Packets && layer.coloured && crowd.count > 0;
        let exists = self.film.contexts[self.frame.context].live.contains(&track);
        (exists && !is_hidden && (site - layer.site) * len < self.state[track].len())
            .then_some(layer)
    }

    /// The numbers that a processor, cell or packet holds.
    fn numbers(&self, values: &Variable, holder: usize) -> impl Iterator<Item = f64> {
        let Variable { ty, len, track, .. } = *values;
        self.state[track][holder * len..][..len].iter().map(move |&word| number(ty, word))
    }

    /// The number that gives a site its colour.
    fn site_value(&self, site: usize, crowd: &Crowd) -> Option<f64> {
        match (self.colouring.subject, crowd.slots.get(site)) {
            (Subject::Queues, Some(slots)) => Some(slots.len() as f64),
            (Subject::Links, Some(_)) => {
                let own = if self.layout.wires.is_empty() {
                    site..site + 1
                } else {
                    self.layout.links.of(site)
                };
                self.state[LOAD][own].iter().max().map(|&load| load as f64)
            }
            _ => {
                let layer = self.layer(site, crowd).filter(|layer| layer.coloured)?;
                let total: f64 = self.numbers(&layer.values, site - layer.site).sum();
                Some(total / layer.values.len as f64)
            }
        }
    }

    fn packet_value(&self, slot: usize) -> Option<f64> {
        let (cast, track) = (&self.film.cast, self.colouring.values.track);
        let queue = &cast.queues[self.state[QUEUE][slot] as usize - 1];
        let has_it = track < LOAD || queue.tracks.contains(&track);
        (self.colouring.subject == Subject::Packets && has_it)
            .then(|| self.numbers(&self.colouring.values, slot).sum())
    }

    pub fn packet_colour(&self, slot: usize) -> Colour {
        self.colour(self.packet_value(slot)).unwrap_or(self.palette.muted)
    }

    fn colour(&self, value: Option<f64>) -> Option<Colour> {
        self.colouring.scale.colour(value?, self.palette)
    }

    fn wires(&self, scene: &mut Scene) {
        let thin = (self.unit * 0.045).clamp(0.4, 1.5);
        let wires = || {
            let all = self.layout.wires.iter().enumerate();
            all.filter_map(|(k, wire)| {
                wire.map(|it| (k, self.centre(it.near as usize), self.place(it.end)))
            })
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

    fn site(&self, scene: &mut Scene, site: usize, crowd: &Crowd) {
        let (centre, side) = (self.centre(site), self.side());
        let value = self.site_value(site, crowd).filter(|_| !self.shows_loads());
        let idle = if self.shows_loads() { self.palette.rule } else { self.palette.surface };
        let colour = self.colour(value).unwrap_or(idle);
        if !self.layout.tiled {
            scene.disc(centre, side / 2.0 + (side * 0.04).min(1.0), self.palette.rule);
        }
        self.body(scene, centre, colour);
        match self.layer(site, crowd) {
            Some(Layer { values, .. }) if values.len > 1 => self.mosaic(scene, site, values, idle),
            _ if self.shows_packets() && crowd.slots.get(site).is_some_and(|it| !it.is_empty()) => {
            }
            Some(Layer { values, site: first, .. }) => {
                let value = self.numbers(values, site - first).next();
                self.number(scene, centre, side, values.ty, value, colour);
            }
            None => {
                self.number(scene, centre, side, Type::Int, value.filter(|&it| it > 0.0), colour)
            }
        }
    }

    fn mosaic(&self, scene: &mut Scene, node: usize, values: &Variable, idle: Colour) {
        let len = values.len;
        let side = self.side();
        let is_legible = len <= MAX_MOSAIC && side / (len as f64).sqrt() >= 2.0;
        if !is_legible || self.layout.sites.len() * len > self.max_shapes {
            return;
        }
        self.body(scene, self.centre(node), idle);
        for (k, value) in self.numbers(values, node).enumerate() {
            let (at, pitch) = spot(self.centre(node), self.room() * 0.86, k, len);
            let colour = self.colour(Some(value)).unwrap_or(idle);
            scene.square(at, pitch, 0.0, colour);
            self.number(scene, at, pitch, values.ty, Some(value), colour);
        }
    }

    fn body(&self, scene: &mut Scene, centre: Point, colour: Colour) {
        let side = self.side();
        if self.layout.tiled {
            scene.square(centre, side, if side < DETAILED { 0.0 } else { side * 0.16 }, colour);
        } else {
            scene.disc(centre, side / 2.0, colour);
        }
    }

    fn number(
        &self,
        scene: &mut Scene,
        at: Point,
        room: f64,
        ty: Type,
        value: Option<f64>,
        on: Colour,
    ) {
        let topology = &self.film.program.topology;
        let Some(text) = value.and_then(|value| label(topology, ty, value)) else { return };
        let size = (room * 0.86 / text_width(&text, 1.0)).min(room * 0.46).min(15.0);
        if size >= LEGIBLE {
            scene.text(at, &text, size, Anchor::Center, on.contrasting());
        }
    }

    fn shows_packets(&self) -> bool {
        self.colouring.values.len == 1
            && matches!(self.colouring.subject, Subject::Sites | Subject::Packets)
    }

    /// The side of the square inside a site that its packets share.
    fn room(&self) -> f64 {
        self.side() * if self.layout.tiled { 1.0 } else { 0.76 }
    }

    fn packets(&self, scene: &mut Scene, node: usize, slots: &[usize]) {
        let is_subject = self.colouring.subject == Subject::Packets;
        if !self.shows_packets() {
            return;
        }
        for (k, &slot) in slots.iter().enumerate() {
            let room = if slots.len() == 1 { self.side() } else { self.room() };
            let (at, pitch) = spot(self.centre(node), room, k, slots.len());
            let value = self.packet_value(slot);
            let colour = self.packet_colour(slot);
            if is_subject && self.unit < DETAILED && self.layout.tiled {
                scene.square(at, pitch, 0.0, colour);
            } else {
                scene.disc(at, pitch * if is_subject { 0.46 } else { 0.2 }, colour);
                let is_number = self.colouring.values.track != QUEUE;
                let ty = self.colouring.values.ty;
                self.number(scene, at, pitch * 0.88, ty, value.filter(|_| is_number), colour);
            }
        }
    }

    /// Draws square blocks of sites in their mean colour, and gives the blocks' side.
    fn blocks(&self, scene: &mut Scene, crowd: &Crowd) -> usize {
        let crowding = (self.layout.sites.len() as f64 / self.max_shapes as f64).sqrt();
        let block = crowding.max(1.0 / self.unit).ceil();
        let mut sums = indexmap::IndexMap::<[i64; 2], ([u64; 3], u64, Point)>::new();
        for (site, &[x, y]) in self.layout.sites.iter().enumerate() {
            let key = [x, y].map(|place| (place / block) as i64);
            let centre = if block == 1.0 { [x, y] } else { key.map(|k| (k as f64 + 0.5) * block) };
            let (sum, count, _) = sums.entry(key).or_insert(([0; 3], 0, centre));
            let slots =
                crowd.slots.get(site).filter(|_| self.colouring.subject == Subject::Packets);
            let slots = slots.map_or(&[][..], Vec::as_slice);
            let own = slots.is_empty().then(|| self.site_value(site, crowd));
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
