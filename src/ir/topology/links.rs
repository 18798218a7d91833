//! Where links lead.

use super::map::{Axis, Link};
use super::{Kind, NO_LINK, Topology};
use crate::ir::{Query, ToUsize, Word};

/// Row and column offsets of links 4 to 7.
const DIAGONALS: [[isize; 2]; 4] = [[1, 1], [-1, -1], [1, -1], [-1, 1]];

/// Where a processor stands along one axis.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub position: u32,
    pub side: u32,
    pub stride: u32,
}

impl Spot {
    /// What one hop adds to the processor's number, and whether it goes round the edge.
    #[inline(always)]
    fn hop(self, minus: bool) -> (Word, bool) {
        let at_edge = self.position == if minus { 0 } else { self.side - 1 };
        let stride = Word::from(self.stride);
        let forward = if at_edge { -stride * Word::from(self.side - 1) } else { stride };
        (if minus { -forward } else { forward }, at_edge)
    }
}

impl Topology {
    /// Where `link` leads from `node`, if it is there.
    #[inline]
    pub fn neighbour(&self, node: u32, link: Word) -> Option<u32> {
        self.neighbour_by(node, link, |axis| Spot {
            position: self.coordinate(node, axis) as u32,
            side: self.dims[axis] as u32,
            stride: self.stride(axis) as u32,
        })
    }

    #[inline(always)]
    pub(super) fn neighbour_by(
        &self,
        node: u32,
        link: Word,
        spot: impl Fn(usize) -> Spot,
    ) -> Option<u32> {
        if let Some(graph) = &self.graph {
            return graph.neighbour(node, link);
        }
        let number = u32::try_from(link).ok().filter(|&link| (link as usize) < self.links())?;
        self.far_end(Link { from: node, number }, spot)
    }

    /// The one definition of where a link leads. Callers differ in how fast they find a `spot`.
    #[inline(always)]
    pub(super) fn far_end(&self, link: Link, spot: impl Fn(usize) -> Spot) -> Option<u32> {
        let Link { from, number } = link;
        match self.kind {
            Kind::Grid { wrap, .. } => {
                let mut to = Word::from(from);
                for (axis, way) in self.moves(number as usize) {
                    let (offset, at_edge) = spot(axis).hop(way < 0);
                    if at_edge && !wrap {
                        return None;
                    }
                    to += offset;
                }
                Some(to as u32)
            }
            Kind::Hypercube => Some(from ^ (1 << number)),
            Kind::Butterfly { .. } => {
                let level = spot(1);
                let row = spot(0).position ^ (number << level.position);
                Some(row * level.side + (level.position + 1) % level.side)
            }
            Kind::Complete => (number != from).then_some(number),
            Kind::Graph => self.edges().neighbours(from).get(number as usize).copied(),
            Kind::Pram { .. } => None,
        }
    }

    /// [`Self::neighbour`] or −1 for many at once, in loops that vectorise where they are inlined.
    /// Nodes outside the machine give nonsense.
    #[inline(always)]
    pub fn neighbours(&self, out: &mut [Word], nodes: &[Word], links: &[Word]) {
        let count = self.links() as u64;
        let lanes = out.iter_mut().zip(nodes).zip(links);
        match self.kind {
            Kind::Grid { .. } => {
                for ((out, &node), &link) in lanes {
                    *out = if (link as u64) < count { node } else { -1 };
                }
                self.move_along_axes(out, nodes, links);
            }
            Kind::Hypercube => {
                for ((out, &node), &link) in lanes {
                    *out = if (link as u64) < count { node ^ (1 << (link & 63)) } else { -1 };
                }
            }
            Kind::Graph => self.edges().ask_all(Query::Neighbour, out, nodes, links),
            Kind::Complete => {
                for ((out, &node), &link) in lanes {
                    *out = if (link as u64) < count && link != node { link } else { -1 };
                }
            }
            Kind::Butterfly { .. } => {
                let axes = [0, 1].map(|axis| Axis::new(self, axis));
                for ((out, &node), &link) in lanes {
                    let (from, number) = (node as u32, link as u32 & 1);
                    let far = self.far_end(Link { from, number }, |axis| axes[axis].spot(from));
                    *out = far.filter(|_| (link as u64) < count).map_or(-1, Word::from);
                }
            }
            Kind::Pram { .. } => out.fill(-1),
        }
    }

    /// The same over one link of a grid, for the processors from `first` on. Only those at an edge differ.
    #[inline(always)]
    pub fn neighbours_in_turn(&self, out: &mut [Word], first: usize, link: usize) {
        let offset: isize =
            self.moves(link).map(|(axis, way)| way * self.stride(axis) as isize).sum();
        out.iter_mut().zip(first as Word + offset as Word..).for_each(|(out, far)| *out = far);
        let end = first + out.len();
        for (axis, way) in self.moves(link) {
            let (stride, round) = (self.stride(axis), self.stride(axis) * self.dims[axis]);
            let first_edge = first - first % round + if way < 0 { 0 } else { round - stride };
            for edge in (first_edge..end).step_by(round) {
                let [from, to] = [edge, edge + stride].map(|node| node.clamp(first, end) - first);
                for out in &mut out[from..to] {
                    *out = if self.wraps() { *out - way as Word * round as Word } else { -1 };
                }
            }
        }
    }

    /// Takes a grid's links an axis at a time, so that no lane branches.
    #[inline(always)]
    fn move_along_axes(&self, out: &mut [Word], nodes: &[Word], links: &[Word]) {
        let wraps = self.wraps();
        let diagonals = self.has_diagonals();
        let used = links[..out.len()].iter().fold(0u64, |used, link| used | 1 << (link & 63));
        for number in 0..self.dims.len() {
            // Bit l is set if link l moves that way along this axis.
            let ways = |way: isize| {
                let links = if diagonals { 0..8 } else { 2 * number..2 * number + 2 };
                let moving = links.filter(|&link| self.moves(link).any(|it| it == (number, way)));
                moving.fold(0u64, |set, link| set | 1 << (link & 63))
            };
            let minus = ways(-1);
            let moving = ways(1) | minus;
            if moving & used == 0 {
                continue;
            }
            let axis = Axis::new(self, number).dividing();
            for ((out, &node), &link) in out.iter_mut().zip(nodes).zip(links) {
                let on_axis = diagonals | (link >> 1 == number as Word);
                let moves = on_axis & (moving >> (link & 63) & 1 != 0);
                let (offset, at_edge) = axis.spot(node as u32).hop(minus >> (link & 63) & 1 != 0);
                let moved = *out + if moves { offset } else { 0 };
                *out = if (*out < 0) | (moves & at_edge & !wraps) { -1 } else { moved };
            }
        }
    }

    /// The axes along which a link of a grid or hypercube moves. On a grid, each comes with its
    /// offset of 1 or −1.
    #[inline(always)]
    pub fn moves(&self, link: usize) -> impl Iterator<Item = (usize, isize)> + use<> {
        let axes = self.dims.len();
        let (first, second) = match link.checked_sub(2 * axes) {
            _ if self.kind == Kind::Hypercube => ((axes - 1 - link, 1), None),
            None => ((link / 2, 1 - 2 * (link % 2) as isize), None),
            Some(diagonal) => ((0, DIAGONALS[diagonal][0]), Some((1, DIAGONALS[diagonal][1]))),
        };
        std::iter::once(first).chain(second)
    }

    /// The link that leads back to `node` from the far end of its `link`.
    pub fn back(&self, node: u32, link: Word) -> Word {
        match self.kind {
            Kind::Grid { .. } => link ^ 1,
            Kind::Hypercube => link,
            Kind::Complete => node.into(),
            Kind::Graph if !self.edges().directed => {
                let back = self.neighbour(node, link).and_then(|far| self.link_to(far, node));
                back.unwrap_or(NO_LINK)
            }
            Kind::Butterfly { .. } | Kind::Graph | Kind::Pram { .. } => NO_LINK,
        }
    }

    /// The link by which `reader` hears the `neighbour` over its `link`; none against a one-way link.
    #[inline]
    pub fn way_back(&self, reader: u32, link: Word, neighbour: u32) -> Option<Link> {
        Some(Link { from: neighbour, number: self.back(reader, link).try_into().ok()? })
    }

    /// The first link from one processor to another.
    pub fn link_to(&self, from: u32, to: u32) -> Option<Word> {
        match self.kind {
            Kind::Graph => self.edges().port_to(from, to).map(Word::from),
            Kind::Complete => (from != to).then_some(to.into()),
            _ => (0..self.links() as Word).find(|&link| self.neighbour(from, link) == Some(to)),
        }
    }

    /// Wires carry words one way, and are numbered below this.
    pub fn wires(&self) -> usize {
        match &self.graph {
            Some(graph) => graph.arcs() * (1 + usize::from(graph.directed)),
            None => self.wire(self.size() as u32, 0),
        }
    }

    /// The wire that leaves `from` along its `link`.
    #[inline]
    pub fn wire(&self, from: u32, link: Word) -> usize {
        match self.kind {
            // With one port, a processor uses one of its many links at a time.
            Kind::Complete => from as usize,
            Kind::Graph => self.edges().arc(from, link),
            Kind::Butterfly { .. } => from as usize * 4 + link.to_usize(),
            _ => from as usize * self.links() + link.to_usize(),
        }
    }

    /// The wire on which `reader` hears `neighbour`, which is over its `link`.
    pub fn wire_to(&self, reader: u32, link: Word, neighbour: u32) -> usize {
        match self.back(reader, link) {
            // Data flows against a one-way link only by `@`, so such words have wires of their own.
            NO_LINK => self.wire(reader, link) + self.graph.as_ref().map_or(2, |it| it.arcs()),
            back => self.wire(neighbour, back),
        }
    }
}
