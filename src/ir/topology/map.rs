//! Finding the way: a topology with its divisions done in advance.

use super::links::Spot;
use super::{Kind, Topology};
use crate::ir::{Divider, Leg, Word};

/// A directed link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub from: u32,
    pub number: u32,
}

#[derive(Clone, Debug)]
pub struct Map {
    pub topology: Topology,
    pub axes: Vec<Axis>,
    /// No path that `toward` takes is longer.
    pub diameter: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub side: u32,
    pub stride: u32,
    by_side: Divider,
    by_stride: Divider,
    /// The stride's logarithm, if it and the side are powers of two, as they usually are.
    shift: Option<u32>,
}

/// The way on from where a message stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    pub link: u32,
    /// The value of `left`; on a grid, also how far the way runs straight.
    pub left: u32,
}

impl Axis {
    pub(super) fn new(topology: &Topology, axis: usize) -> Self {
        let side = topology.dims[axis];
        let stride = topology.stride(axis);
        Self {
            side: side as u32,
            stride: stride as u32,
            by_side: Divider::new(side),
            by_stride: Divider::new(stride),
            shift: (side * stride).is_power_of_two().then(|| stride.ilog2()),
        }
    }

    /// The same axis, but known never to shift, so that a loop over it has no branch.
    #[inline(always)]
    pub(super) fn dividing(self) -> Self {
        Self { shift: None, ..self }
    }

    #[inline(always)]
    pub(super) fn spot(&self, node: u32) -> Spot {
        Spot { position: self.position(node), side: self.side, stride: self.stride }
    }

    #[inline(always)]
    pub fn position(&self, node: u32) -> u32 {
        match self.shift {
            Some(shift) => node >> shift & (self.side - 1),
            None => self.by_side.remainder(self.by_stride.quotient(node)),
        }
    }

    /// Sets each of `out` to what `find` gives for one of `nodes`, in a loop that vectorises.
    #[inline(always)]
    pub fn for_all(&self, out: &mut [u32], nodes: &[u32], find: impl Fn(&Self, u32) -> u32) {
        let rows = out.iter_mut().zip(nodes);
        // Each loop knows how it divides.
        if let Some(shift) = self.shift {
            let axis = Self { shift: Some(shift), ..*self };
            for (out, &node) in rows {
                *out = find(&axis, node);
            }
        } else {
            let axis = self.dividing();
            for (out, &node) in rows {
                *out = find(&axis, node);
            }
        }
    }

    /// The lines along an axis are numbered in the order of their first processors.
    #[inline(always)]
    pub fn line(&self, node: u32) -> u32 {
        match self.shift {
            Some(_) => {
                node >> self.side.trailing_zeros() & self.stride.wrapping_neg()
                    | node & (self.stride - 1)
            }
            None => {
                self.by_side.quotient(self.by_stride.quotient(node)) * self.stride
                    + self.by_stride.remainder(node)
            }
        }
    }

    /// The first processor of a line.
    pub fn origin(&self, line: u32) -> u32 {
        self.by_stride.quotient(line) * self.stride * self.side + self.by_stride.remainder(line)
    }
}

impl Map {
    pub fn new(topology: &Topology) -> Self {
        let axes: Vec<Axis> =
            (0..topology.dims.len()).map(|axis| Axis::new(topology, axis)).collect();
        let diameter = match topology.kind {
            Kind::Butterfly { .. } => 2 * axes[1].side,
            Kind::Complete => 1,
            _ => axes.iter().map(|axis| axis.side - 1).sum(),
        };
        Self { topology: topology.clone(), axes, diameter }
    }

    /// `node` is not `target`. On a graph this gives nothing of use: the way needs a routing table.
    #[inline]
    pub fn course(&self, legs: &[Leg], node: u32, target: u32) -> Course {
        match self.topology.kind {
            Kind::Grid { .. } => {
                legs.iter().find_map(|leg| self.along(leg, node, target)).unwrap_or_default()
            }
            Kind::Hypercube => {
                let wrong = node ^ target;
                // Where the bits come in ascending order, the first guess is right.
                let lowest = wrong.trailing_zeros() as usize;
                let link = match legs.get(lowest) {
                    Some(leg)
                        if leg.axis == lowest
                            && legs[..lowest].iter().all(|leg| leg.axis < lowest) =>
                    {
                        lowest
                    }
                    _ => legs
                        .iter()
                        .map(|leg| leg.axis)
                        .find(|bit| wrong >> bit & 1 == 1)
                        .unwrap_or(lowest),
                };
                Course { link: link as u32, left: wrong.count_ones() }
            }
            Kind::Butterfly { .. } => self.through_levels(node, target),
            Kind::Graph => Course::default(),
            Kind::Complete | Kind::Pram { .. } => Course { link: target, left: 1 },
        }
    }

    #[inline]
    fn along(&self, leg: &Leg, node: u32, target: u32) -> Option<Course> {
        let axis = &self.axes[leg.axis];
        let (left, minus) = Self::way(leg, axis.side, axis.position(node), axis.position(target));
        (left > 0).then_some(Course { link: 2 * leg.axis as u32 + u32::from(minus), left })
    }

    /// The hops from one position to another along an axis, and whether they go `minus`.
    #[inline(always)]
    pub fn way(leg: &Leg, side: u32, from: u32, to: u32) -> (u32, bool) {
        let (left, minus) = (from.abs_diff(to), to < from);
        let round = leg.wrap & (2 * left + u32::from(minus) > side);
        (if round { side - left } else { left }, minus ^ round)
    }

    fn through_levels(&self, node: u32, target: u32) -> Course {
        let (rows, levels) = (&self.axes[0], &self.axes[1]);
        let (level, count) = (levels.position(node), levels.side);
        let wrong = u64::from(rows.position(node) ^ rows.position(target));
        let ahead = (wrong | wrong << count) >> level & ((1 << count) - 1);
        let direct = (levels.position(target) + count - level) % count;
        let left = if ahead >> direct == 0 { direct } else { direct + count };
        Course { link: ahead as u32 & 1, left }
    }

    /// How many hops in the direction of a grid's link lead to the edge.
    #[inline]
    pub fn room(&self, Link { from, number }: Link) -> u32 {
        let axis = &self.axes[number as usize / 2];
        if number & 1 == 1 { axis.position(from) } else { axis.side - 1 - axis.position(from) }
    }

    /// [`Topology::neighbour`], without its divisions.
    #[inline]
    pub fn neighbour(&self, node: u32, link: Word) -> Option<u32> {
        self.topology.neighbour_by(node, link, |axis| self.axes[axis].spot(node))
    }

    /// The far end of a link that is there.
    #[inline]
    pub fn across(&self, link: Link) -> u32 {
        let spot = |axis: usize| self.axes[axis].spot(link.from);
        self.topology.far_end(link, spot).unwrap_or(link.from)
    }
}
