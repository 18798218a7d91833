//! Where processors, memory cells and links are drawn. Every format uses the same layout.
//!
//! The unit is the distance between neighbours on a grid, and y points down.

mod graph;

use super::film::{Buffering, Memory};
use super::links::{Links, MAX_WIRED_DIMENSIONS};
use crate::ir::{Graph, Kind, Topology};
use crate::picture::{Anchor, Point};
use serde::Serialize;
use std::f64::consts::TAU;

/// Beyond this, processors are folded into rows.
const MAX_IN_LINE: usize = 32;
const MAX_IN_CIRCLE: usize = 64;
/// A larger graph has no labels.
const MAX_LABELLED: usize = 2048;

#[derive(Default, Serialize)]
pub struct Layout {
    pub size: Point,
    /// The processors, then the cells of each memory.
    #[serde(skip)]
    pub sites: Vec<Point>,
    /// The width of a site.
    pub side: f64,
    /// Whether sites are squares that may grow until they touch; else they are discs.
    pub tiled: bool,
    /// Empty unless links are drawn.
    #[serde(skip)]
    pub links: Links,
    /// One for each of `links`.
    #[serde(skip)]
    pub wires: Vec<Option<Wire>>,
    /// Whether a wire is a whole link; else it is the sender's half, or a stub.
    pub whole: bool,
    pub labels: Vec<Label>,
    pub notation: Notation,
    pub buffering: Option<Buffering>,
}

/// How the labels name a processor. A value that is a `node` is written the same way.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Notation {
    #[default]
    Number,
    Binary,
    Coordinates,
    /// As the graph's file does.
    Vertex,
}

impl Notation {
    pub fn of(topology: &Topology) -> Self {
        match (topology.kind, topology.dims.len()) {
            (Kind::Hypercube, 1..=MAX_WIRED_DIMENSIONS) => Self::Binary,
            (Kind::Grid { .. } | Kind::Butterfly { .. }, 2..) => Self::Coordinates,
            _ if !topology.vertices().is_empty() => Self::Vertex,
            _ => Self::Number,
        }
    }

    pub fn write(self, topology: &Topology, node: u32) -> String {
        let axes = topology.dims.len();
        match self {
            Self::Number => node.to_string(),
            Self::Vertex => topology.vertices()[node as usize].to_string(),
            Self::Binary => format!("{node:0axes$b}"),
            Self::Coordinates => {
                let place = (0..axes).map(|axis| topology.coordinate(node, axis).to_string());
                place.collect::<Vec<_>>().join(",")
            }
        }
    }
}

/// A directed link, drawn from its sender to `end`.
#[derive(Clone, Copy)]
pub struct Wire {
    pub near: u32,
    pub end: Point,
    pub far: u32,
}

#[derive(Serialize)]
pub struct Label {
    pub at: Point,
    pub text: String,
    /// The height that is free for it.
    pub size: f64,
    pub anchor: Anchor,
}

impl Layout {
    pub fn new(topology: &Topology, memories: &[Memory]) -> Self {
        let notation = Notation::of(topology);
        let buffering = Buffering::of(topology);
        let mut layout = Self { side: 0.76, tiled: true, notation, buffering, ..Self::default() };
        let size = topology.size();
        match (topology.kind, &topology.dims[..]) {
            (Kind::Graph, _) => topology.graph.iter().for_each(|it| layout.graph(topology, it)),
            (Kind::Grid { wrap: true, .. }, [3..=MAX_IN_CIRCLE]) => layout.circle(topology),
            (Kind::Complete, [..=MAX_IN_CIRCLE]) => layout.circle(topology),
            (Kind::Grid { .. }, _) => layout.grid(topology),
            (Kind::Complete, _) => layout.sites = folded(size, row_length(size), 0.0).collect(),
            (Kind::Hypercube, dims) if dims.len() <= MAX_WIRED_DIMENSIONS => layout.cube(topology),
            (Kind::Hypercube, dims) => layout.nested_subcubes(dims.len()),
            (Kind::Butterfly { .. }, _) => layout.butterfly(topology),
            (Kind::Pram { .. }, _) => layout.pram(size, memories),
        }
        if layout.buffering.is_some() {
            // Buffers lie along the links, and need room between the processors.
            layout.side *= if layout.tiled { 0.55 } else { 0.75 };
        }
        layout.frame(topology);
        layout
    }

    /// Slices of the last two axes, side by side.
    fn grid(&mut self, topology: &Topology) {
        let (size, axes) = (topology.size(), topology.dims.len());
        let (rows, columns) = match topology.dims[..] {
            [.., rows, columns] => (rows, columns),
            _ => (size.div_ceil(row_length(size)), row_length(size)),
        };
        let slices = size.div_ceil(rows * columns);
        let across = match topology.dims[..] {
            [_, .., side, _, _] => side,
            _ => slices_across(slices, rows, columns),
        };
        let text = ((across * columns) as f64 / 36.0).max(0.45);
        let pitch = [columns as f64 + text.max(1.0), rows as f64 + (2.4 * text).max(1.0)];
        for slice in 0..slices {
            let corner = [(slice % across) as f64 * pitch[0], (slice / across) as f64 * pitch[1]];
            let sites = folded(size.min(rows * columns), columns, corner[1]);
            self.sites.extend(sites.map(|[x, y]| [x + corner[0], y]));
            if axes > 2 {
                let first = (slice * rows * columns) as u32;
                let place = (0..axes - 2).map(|axis| topology.coordinate(first, axis).to_string());
                let name = format!("({}, ·, ·)", place.collect::<Vec<_>>().join(", "));
                let at = [corner[0] + (columns - 1) as f64 / 2.0, corner[1] - 0.6 - 0.6 * text];
                self.label(at, name, text, Anchor::Center);
            }
        }
        let edge = -0.3 - self.rim(topology);
        if axes == 2 && rows.max(columns) <= MAX_IN_LINE {
            (0..rows).for_each(|k| self.label([edge, k as f64], k, 0.36, Anchor::Center));
        }
        if axes <= 2 && columns <= MAX_IN_LINE && (axes == 2 || rows == 1) {
            (0..columns).for_each(|k| self.label([k as f64, edge], k, 0.36, Anchor::Center));
        }
        self.wire(topology, |[x, y], _, link| {
            topology.moves(link).fold([x, y], |[x, y], (axis, offset)| {
                let half = offset as f64 / 2.0;
                match axes - axis {
                    1 => [x + half, y],
                    2 => [x, y + half],
                    // Links to other slices are stubs that point into the page and out of it.
                    depth if depth % 2 == 1 => [x + half * 0.9, y - half * 0.9],
                    _ => [x + half * 0.9, y + half * 0.9],
                }
            })
        });
    }

    fn circle(&mut self, topology: &Topology) {
        let size = topology.size();
        let radius = (size as f64 * 1.5 / TAU).max(1.6);
        for node in 0..size {
            let (sin, cos) = libm::sincos(TAU * node as f64 / size as f64);
            self.sites.push([radius * sin, -radius * cos]);
            self.label([(radius + 0.9) * sin, -(radius + 0.9) * cos], node, 0.4, Anchor::Center);
        }
        self.join_discs(topology);
    }

    /// Each dimension has its own direction, so that no link runs along another.
    fn cube(&mut self, topology: &Topology) {
        const DIRECTIONS: [Point; MAX_WIRED_DIMENSIONS] = [
            [2.4, 0.0],
            [0.0, 2.4],
            [1.1, -0.95],
            [5.0, 1.25],
            [-1.3, 5.6],
            [10.8, -1.7],
            [1.8, 12.2],
        ];
        let dimensions = topology.dims.len();
        for node in 0..topology.size() {
            let set = (0..dimensions).filter(|bit| node >> bit & 1 == 1).map(|bit| DIRECTIONS[bit]);
            let [x, y] = set.fold([0.0; 2], |[x, y], [dx, dy]| [x + dx, y + dy]);
            self.sites.push([x, y]);
            self.label(
                [x - 0.3, y - 0.55],
                self.notation.write(topology, node as u32),
                0.24,
                Anchor::Right,
            );
        }
        self.join_discs(topology);
    }

    fn graph(&mut self, topology: &Topology, graph: &Graph) {
        self.sites = graph::places(graph);
        for node in (0..graph.size()).filter(|_| graph.size() <= MAX_LABELLED) {
            let [x, y] = self.sites[node];
            let name = self.notation.write(topology, node as u32);
            self.label([x, y - 0.68], name, 0.32, Anchor::Center);
        }
        self.whole = graph.directed;
        self.join_discs(topology);
    }

    /// Even bits go across and odd bits down, with wider gaps between larger subcubes.
    fn nested_subcubes(&mut self, dimensions: usize) {
        let mut strides = vec![1.0];
        for level in 1..dimensions.div_ceil(2) {
            let is_spaced = level + 3 >= dimensions.div_ceil(2) && level >= 2;
            let gap = if is_spaced { (strides[level - 1] / 6.0f64).ceil() } else { 0.0 };
            strides.push(strides.iter().sum::<f64>() + 1.0 + gap);
        }
        let along = |node: usize, axis: usize| {
            let set = (axis..dimensions).step_by(2).filter(|bit| node >> bit & 1 == 1);
            set.map(|bit| strides[bit / 2]).sum()
        };
        self.sites = (0..1 << dimensions).map(|node| [along(node, 0), along(node, 1)]).collect();
    }

    /// Levels run downwards; the last level's links end where level 0 would stand again.
    fn butterfly(&mut self, topology: &Topology) {
        let (rows, levels) = (topology.dims[0], topology.dims[1]);
        let pitch = if rows <= MAX_IN_LINE { 1.4 } else { 1.0 };
        let drop = (rows as f64 * pitch * 0.55 / levels as f64).max(2.0).round();
        let place = |node: usize| [(node / levels) as f64 * pitch, (node % levels) as f64 * drop];
        self.sites = (0..rows * levels).map(place).collect();
        let text = (rows as f64 * pitch / 40.0).max(0.36);
        for level in 0..=levels {
            let at = [-0.5 - text / 2.0, level as f64 * drop];
            self.label(at, format!("level {}", level % levels), text, Anchor::Right);
        }
        if rows <= MAX_IN_LINE {
            for y in [-0.9, levels as f64 * drop + 0.35] {
                (0..rows).for_each(|k| self.label([k as f64 * pitch, y], k, 0.4, Anchor::Center));
            }
        }
        (self.side, self.tiled, self.whole) = (0.95, false, true);
        self.wire(topology, |[_, y], [x, _], _| [x, y + drop]);
    }

    /// ROM above the processors and shared memory below, with room between for the accesses.
    fn pram(&mut self, processors: usize, memories: &[Memory]) {
        let counts = || memories.iter().map(|memory| memory.cells).chain([processors]);
        let longest = counts().max().unwrap_or(1);
        let width = longest.min(row_length(counts().sum::<usize>()).max(MAX_IN_LINE));
        let text = (width as f64 / 40.0).max(0.4);
        let gap = (width as f64 / 5.0).max(2.0).round();
        let (mut bands, mut top) = (vec![Vec::new(); memories.len() + 1], 0.0);
        let of_kind = |rom| (0..memories.len()).filter(move |&k| memories[k].rom == rom).map(Some);
        for band in of_kind(true).chain([None]).chain(of_kind(false)) {
            let (name, count) = match band.map(|k| &memories[k]) {
                Some(memory) if memory.rom => (format!("rom {}", memory.name), memory.cells),
                Some(memory) => (memory.name.clone(), memory.cells),
                None => ("processors".into(), processors),
            };
            let indent = (width.saturating_sub(count) / 2) as f64;
            let sites = folded(count, width, top).map(|[x, y]| [x + indent, y]);
            bands[band.map_or(0, |k| k + 1)] = sites.collect();
            let rows = count.div_ceil(width) as f64;
            self.label([-0.5 - text / 2.0, top + (rows - 1.0) / 2.0], name, text, Anchor::Right);
            top += rows + gap;
        }
        if longest <= MAX_IN_LINE && counts().all(|count| count == longest) {
            (0..longest).for_each(|k| self.label([k as f64, -0.8], k, 0.36, Anchor::Center));
        }
        self.sites = bands.concat();
        self.side = 0.88;
    }

    fn join_discs(&mut self, topology: &Topology) {
        (self.side, self.tiled) = (0.95, false);
        let share = if self.whole { 1.0 } else { 0.5 };
        self.wire(topology, |near, far, _| [0, 1].map(|k| near[k] + (far[k] - near[k]) * share));
    }

    /// `end` gets the places of a link's two processors, and its number.
    fn wire(&mut self, topology: &Topology, end: impl Fn(Point, Point, usize) -> Point) {
        if !Links::are_drawn(topology) {
            return;
        }
        self.links = Links::new(topology);
        for (node, &place) in self.sites.iter().enumerate() {
            self.wires.extend(self.links.of(node).enumerate().map(|(number, link)| {
                let far = self.links.far(link)?;
                Some(Wire {
                    near: node as u32,
                    end: end(place, self.sites[far as usize], number),
                    far,
                })
            }));
        }
    }

    fn label(&mut self, at: Point, text: impl ToString, size: f64, anchor: Anchor) {
        self.labels.push(Label { at, text: text.to_string(), size, anchor });
    }

    /// The room round a site's centre. The buffers of a link that wraps reach beyond its stub.
    fn rim(&self, topology: &Topology) -> f64 {
        let is_mesh = matches!(topology.kind, Kind::Grid { wrap: false, .. });
        if self.buffering.is_some() && !is_mesh { 0.8 } else { 0.5 }
    }

    /// Moves everything into a box from the origin to `size`.
    fn frame(&mut self, topology: &Topology) {
        let rim = self.rim(topology);
        let sites = self.sites.iter().flat_map(|&[x, y]| [[x - rim, y - rim], [x + rim, y + rim]]);
        let labels =
            self.labels.iter().flat_map(|&Label { at: [x, y], ref text, size, anchor }| {
                let width = crate::picture::text_width(text, size);
                let left = x - width * anchor.share();
                [[left, y - size * 0.6], [left + width, y + size * 0.6]]
            });
        let points = sites.chain(labels).chain(self.wires.iter().flatten().map(|wire| wire.end));
        let (low, high) = points.fold(([f64::MAX; 2], [f64::MIN; 2]), |(low, high), [x, y]| {
            ([low[0].min(x), low[1].min(y)], [high[0].max(x), high[1].max(y)])
        });
        let ends = self.wires.iter_mut().flatten().map(|wire| &mut wire.end);
        let labels = self.labels.iter_mut().map(|label| &mut label.at);
        for point in self.sites.iter_mut().chain(ends).chain(labels) {
            *point = [point[0] - low[0], point[1] - low[1]];
        }
        self.size = [high[0] - low[0], high[1] - low[1]];
    }
}

/// A short line stays a line; a long one is folded at a power of two.
fn row_length(count: usize) -> usize {
    if count <= MAX_IN_LINE { count } else { (count.isqrt() * 5 / 4).next_power_of_two() }
}

fn folded(count: usize, width: usize, top: f64) -> impl Iterator<Item = Point> {
    (0..count).map(move |k| [(k % width) as f64, top + (k / width) as f64])
}

/// How many slices in a row come closest to a full landscape picture.
fn slices_across(slices: usize, rows: usize, columns: usize) -> usize {
    let extent = |&across: &usize| {
        let down = slices.div_ceil(across);
        ((across * (columns + 1) * 2).max(down * (rows + 2) * 3) * 4
            + (across * down - slices) * columns * 3) as u64
    };
    (1..=slices).min_by_key(extent).unwrap_or(1)
}
