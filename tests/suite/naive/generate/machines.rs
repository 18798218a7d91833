//! Machines, and views of them.

use super::{Author, Scale};
use std::ops::Range;

/// A machine, or what a view leaves of it.
#[derive(Clone)]
pub struct Part {
    pub kind: Kind,
    pub sides: Vec<usize>,
    /// The `within …` that lead to it, outermost first.
    pub views: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Grid { wraps: bool, diagonals: bool },
    Hypercube,
    Butterfly,
    Complete,
    Graph { directed: bool, named: bool },
}

const MESH: Kind = Kind::Grid { wraps: false, diagonals: false };

impl Part {
    pub fn size(&self) -> usize {
        self.sides.iter().product()
    }

    pub fn is_grid(&self) -> bool {
        matches!(self.kind, Kind::Grid { .. })
    }

    /// Whether every processor has all of [`Self::links`].
    pub fn has_no_edge(&self) -> bool {
        match self.kind {
            Kind::Grid { wraps, .. } => wraps,
            Kind::Complete => self.size() > 1,
            Kind::Graph { .. } => false,
            _ => true,
        }
    }

    pub fn links(&self) -> Vec<String> {
        let axes = 0..self.sides.len();
        match self.kind {
            Kind::Grid { diagonals, .. } => {
                let corners =
                    ["southeast", "northwest", "southwest", "northeast"].map(String::from);
                let straight = axes.flat_map(|k| [format!("plus({k})"), format!("minus({k})")]);
                straight.chain(corners.into_iter().filter(|_| diagonals)).collect()
            }
            Kind::Hypercube => axes.map(|k| format!("dim({k})")).collect(),
            Kind::Graph { named: true, .. } => {
                ["ahead", "left", "port(0)"].map(String::from).into()
            }
            Kind::Graph { .. } => (0..3).map(|k| format!("port({k})")).collect(),
            Kind::Butterfly => vec!["straight".into(), "cross".into()],
            Kind::Complete => {
                vec!["to((id + 1) % size)".into(), "to((id + size - 1) % size)".into()]
            }
        }
    }

    /// Slab `k` of `slabs` that do not overlap, or `None` if it is empty.
    pub fn slab(&self, axis: usize, k: usize, slabs: usize) -> Option<Part> {
        let mut ranges: Vec<_> = self.sides.iter().map(|&side| 0..side).collect();
        ranges[axis] = self.sides[axis] * k / slabs..self.sides[axis] * (k + 1) / slabs;
        (!ranges[axis].is_empty()).then(|| self.region(&ranges))
    }

    fn region(&self, ranges: &[Range<usize>]) -> Self {
        let view = format!("region({})", commas(ranges.iter().map(|range| format!("{range:?}"))));
        self.within(view, MESH, ranges.iter().map(ExactSizeIterator::len).collect())
    }

    fn within(&self, view: String, kind: Kind, sides: Vec<usize>) -> Self {
        Self { kind, sides, views: [self.views.clone(), vec![format!("within {view}")]].concat() }
    }
}

fn commas(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Author<'_> {
    fn sides(&mut self) -> Vec<usize> {
        if self.scale == Scale::Wide {
            return vec![self.between(1, 5), self.pick(&[129, 256, 257, 300])];
        }
        let dimensions = self.pick(&[2, 2, 2, 2, 2, 2, 1, 1, 3, 3, 4]);
        let sides: &[usize] = match (self.scale, dimensions) {
            (Scale::Small, 1) => &[1, 2, 3, 5, 8, 9, 16, 17, 33, 70],
            (Scale::Small, 2) => &[1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12],
            (Scale::Small, 4) => &[1, 2, 3],
            (Scale::Medium, 4) => &[2, 4, 5, 7],
            (Scale::Large, 4) => &[12],
            (Scale::Small, _) => &[1, 2, 3, 4, 5],
            (Scale::Medium, 1) => &[64, 65, 127, 130, 257],
            (Scale::Medium, 2) => &[3, 16, 17, 31, 32, 33, 48, 64, 65, 70],
            (Scale::Medium | Scale::Wide, _) => &[2, 7, 8, 9, 16, 17],
            (Scale::Large, 1) => &[16_384, 17_001],
            (Scale::Large, 2) => &[128, 129, 136],
            (Scale::Large, _) => &[26, 27, 32],
        };
        (0..dimensions).map(|_| self.pick(sides)).collect()
    }

    /// Declares a mesh or a torus. `options` is empty or starts with a comma.
    pub fn grid(&mut self, options: &str) -> Part {
        let sides = self.sides();
        let (wraps, diagonals) = (self.one_in(3), self.one_in(4) && sides.len() == 2);
        let name = if wraps { "torus" } else { "mesh" };
        let corners = if diagonals { ", diagonals: true" } else { "" };
        self.line(format!("machine {name}({}{corners}{options})", commas(&sides)));
        Part { kind: Kind::Grid { wraps, diagonals }, sides, views: Vec::new() }
    }

    pub fn hypercube(&mut self, options: &str) -> Part {
        let d = match self.scale {
            Scale::Small => self.between(1, 5),
            Scale::Medium | Scale::Wide => self.between(6, 12),
            Scale::Large => 14,
        };
        let ports = if self.scale == Scale::Large {
            "all"
        } else {
            self.pick(&["all", "all", "one", "weak"])
        };
        self.line(format!("machine hypercube({d}, ports: {ports}{options})"));
        Part { kind: Kind::Hypercube, sides: vec![2; d], views: Vec::new() }
    }

    /// Declares any machine that has links.
    pub fn network(&mut self, options: &str) -> Part {
        match self.below(10) {
            5 => self.graph(options),
            6 | 7 => self.hypercube(options),
            8 => {
                let (d, dilation) = (self.between(1, 3), self.between(1, 3));
                let ports = self.pick(&["all", "all", "one", "weak"]);
                self.line(format!(
                    "machine butterfly({d}, dilation: {dilation}, ports: {ports}{options})"
                ));
                Part { kind: Kind::Butterfly, sides: vec![1 << d, d], views: Vec::new() }
            }
            9 => {
                let n = self.between(1, 9);
                self.line(format!("machine complete({n}{options})"));
                Part { kind: Kind::Complete, sides: vec![n], views: Vec::new() }
            }
            _ => self.grid(options),
        }
    }

    pub fn one_port_network(&mut self, options: &str) -> Part {
        if self.one_in(2) {
            let n = self.between(3, 9);
            self.line(format!("machine complete({n}{options})"));
            return Part { kind: Kind::Complete, sides: vec![n], views: Vec::new() };
        }
        if self.one_in(3) {
            return self.graph_with("one", options);
        }
        let d = self.between(2, 4);
        self.line(format!("machine hypercube({d}, ports: one{options})"));
        Part { kind: Kind::Hypercube, sides: vec![2; d], views: Vec::new() }
    }

    /// The part itself, or blocks, a region or subcubes of it.
    pub fn sometimes_smaller(&mut self, part: &Part) -> Part {
        match (self.below(6), part.kind) {
            (4, Kind::Grid { .. }) => {
                let mut divisor = |&side: &usize| {
                    self.pick(&(1..=side).rev().filter(|k| side % k == 0).collect::<Vec<_>>())
                };
                let sides: Vec<_> = part.sides.iter().map(&mut divisor).collect();
                part.within(format!("blocks({})", commas(&sides)), MESH, sides)
            }
            (5, Kind::Grid { .. }) => self.region(part),
            (5, Kind::Hypercube) => {
                let d = self.between(1, part.sides.len());
                part.within(format!("subcubes({d})"), Kind::Hypercube, vec![2; d])
            }
            _ => part.clone(),
        }
    }

    pub fn region(&mut self, part: &Part) -> Part {
        let mut range = |&side: &usize| {
            let start = self.below(side.div_ceil(2));
            start..side - self.below((side - start).div_ceil(2))
        };
        let ranges: Vec<_> = part.sides.iter().map(&mut range).collect();
        part.region(&ranges)
    }

    /// A one-dimensional view of a grid.
    pub fn lines(&mut self, part: &Part) -> Part {
        let axis = part.sides.len() - 1 - self.below(part.sides.len());
        let sides = vec![part.sides[axis]];
        match (self.below(5), part.sides.len()) {
            (3, 2) if part.size() <= 300 => part.within("snake".into(), MESH, vec![part.size()]),
            (4, _) if part.has_no_edge() => part.within(
                format!("axes({axis}, wrap: true)"),
                Kind::Grid { wraps: true, diagonals: false },
                sides,
            ),
            (_, 2) => part.within(["columns", "rows"][axis].into(), MESH, sides),
            _ => part.within(format!("axes({axis})"), MESH, sides),
        }
    }

    pub fn any_view(&mut self, machine: &Part) -> Part {
        let part = self.sometimes_smaller(machine);
        if self.one_in(6) && part.is_grid() { self.lines(&part) } else { part }
    }
}
