//! The range of every value in a graph, which decides how narrow its lanes can be.

use super::{Graph, Id, Node};
pub use crate::ir::Range;
use crate::ir::{Binary, Topology, Word};
use rustc_hash::FxHashMap;

/// What is known, or assumed and then checked, about the leaves of a graph.
#[derive(Clone)]
pub struct Assumptions {
    pub sources: Vec<Range>,
    /// For positional nodes and scalars.
    pub leaves: FxHashMap<Id, Range>,
}

/// Ranges by node, under some assumptions.
pub struct Ranges {
    pub assumed: Assumptions,
    pub nodes: Vec<Range>,
    /// By node: whether it may be an infinite ghost, which its range leaves out.
    pub infinite: Vec<bool>,
    /// The lanes that every needed node fits.
    pub lane_bits: u32,
}

/// A ghost at the end of the range of ints acts as infinity, so a narrow lane's own end will do for
/// it, provided that a `min` or `max` removes it before anything else sees it.
#[derive(Clone, Copy, Default)]
struct Infinity {
    /// `Min` for plus infinity and `Max` for minus; `None` if the value is finite.
    removed_by: Option<Binary>,
    /// The value is infinite only where all these links are absent.
    links: u64,
}

impl Ranges {
    /// Looks for ranges that the stages keep. Values that may grow get as much room as the lanes
    /// that they need anyway can give; the caller has to check them.
    pub fn find(
        graph: &Graph,
        topology: &Topology,
        needed: &[bool],
        measured: Assumptions,
    ) -> Self {
        let under = |assumed| Self::under(graph, topology, needed, assumed);
        let ranges = under(measured.clone()).settled(graph, under, |_| true);
        let scalars: Vec<Id> = measured
            .leaves
            .keys()
            .copied()
            .filter(|&id| matches!(graph.nodes[id], Node::Scalar(_)))
            .collect();
        let stored = ranges.after_stores(graph);
        if scalars.is_empty() && stored == ranges.assumed.sources && ranges.lane_bits < 64 {
            return ranges;
        }
        let grows: Vec<bool> = stored
            .iter()
            .zip(&ranges.assumed.sources)
            .map(|(stored, assumed)| stored != assumed || stored.lane_bits() == 64)
            .collect();
        let with_room = |bits: u32| {
            let mut assumed = measured.clone();
            for (source, range) in assumed.sources.iter_mut().enumerate() {
                let sinks = stored[source].least < 0 && stored[source] != Range::ANY;
                *range = if grows[source] {
                    range.join(Range::of(-Word::from(sinks))).widened(bits)
                } else {
                    stored[source]
                };
            }
            let widened = |&id: &Id| (id, graph.confine(id, measured.leaves[&id].widened(bits)));
            assumed.leaves.extend(scalars.iter().map(widened));
            // What is stored from a scalar, as in `when = now`, needs the same room.
            under(assumed).settled(graph, under, |source| !grows[source])
        };
        let growing = measured
            .sources
            .iter()
            .zip(&grows)
            .filter(|(_, grows)| **grows)
            .map(|(range, _)| range);
        let size = growing
            .chain(scalars.iter().map(|id| &measured.leaves[id]))
            .map(|range| range.least.unsigned_abs().max(range.most.unsigned_abs()))
            .max();
        let least_bits = (66 - size.unwrap_or(0).leading_zeros()).clamp(5, 62);
        let narrowest = with_room(least_bits);
        let lane_bits = narrowest.lane_bits;
        if lane_bits == 64 {
            return Self::unchecked(graph, under, ranges.assumed, &scalars);
        }
        (least_bits + 1..lane_bits)
            .map(with_room)
            .take_while(|wider| wider.lane_bits == lane_bits)
            .last()
            .unwrap_or(narrowest)
    }

    /// Lets some sources take in what is stored to them, for a few rounds.
    fn settled(
        mut self,
        graph: &Graph,
        under: impl Fn(Assumptions) -> Self,
        may_widen: impl Fn(usize) -> bool,
    ) -> Self {
        for _ in 0..16 {
            let (stored, assumed) = (self.after_stores(graph), &self.assumed.sources);
            let pick = |source| if may_widen(source) { stored[source] } else { assumed[source] };
            let sources: Vec<Range> = (0..stored.len()).map(pick).collect();
            if sources == *assumed {
                break;
            }
            self = under(Assumptions { sources, ..self.assumed });
        }
        self
    }

    /// On the widest lanes there is nothing to outgrow, so whatever may grow is taken to be anything.
    fn unchecked(
        graph: &Graph,
        under: impl Fn(Assumptions) -> Self,
        mut assumed: Assumptions,
        scalars: &[Id],
    ) -> Self {
        assumed.leaves.extend(scalars.iter().map(|&id| (id, graph.confine(id, Range::ANY))));
        // What is stored from a bounded counter is bounded too.
        assumed = under(assumed).settled(graph, &under, |_| true).assumed;
        loop {
            let ranges = under(assumed.clone());
            let stored = ranges.after_stores(graph);
            if stored == assumed.sources {
                return ranges;
            }
            for (assumed, stored) in assumed.sources.iter_mut().zip(stored) {
                *assumed = if *assumed == stored { stored } else { Range::ANY };
            }
        }
    }

    fn after_stores(&self, graph: &Graph) -> Vec<Range> {
        let mut sources = self.assumed.sources.clone();
        for (&source, &value) in graph.stages.iter().flat_map(|stage| &stage.stores) {
            sources[source] = sources[source].join(self.nodes[value]);
        }
        sources
    }

    fn under(graph: &Graph, topology: &Topology, needed: &[bool], assumed: Assumptions) -> Self {
        let (mut nodes, mut infinities) = (Vec::<Range>::new(), Vec::<Infinity>::new());
        let mut lane_bits =
            assumed.sources.iter().map(|range| range.lane_bits()).max().unwrap_or(8);
        for (id, &node) in graph.nodes.iter().enumerate() {
            let mut infinity = Infinity::default();
            let mut range = match node {
                _ if assumed.leaves.contains_key(&id) => assumed.leaves[&id],
                Node::Const(word) => Range::of(word),
                Node::Present(_) => Range::BOOL,
                Node::Entry(.., entries) => entries,
                Node::Load { source, link: Some(link) } => match graph.sources[source] {
                    Some(ghost @ (Word::MIN | Word::MAX)) if link < 64 => {
                        infinity = Infinity {
                            removed_by: Some(if ghost > 0 { Binary::Min } else { Binary::Max }),
                            links: 1 << link,
                        };
                        assumed.sources[source]
                    }
                    None if topology.wraps() => assumed.sources[source],
                    ghost => assumed.sources[source].join(Range::of(ghost.unwrap_or(0))),
                },
                Node::Load { source, .. } | Node::Gather { source, .. } => assumed.sources[source],
                Node::Binary(Binary::FloatEq | Binary::FloatLt | Binary::FloatLe, ..) => {
                    lane_bits = if needed[id] { 64 } else { lane_bits };
                    Range::BOOL
                }
                Node::Draw(.., bound) => Range { least: 0, most: nodes[bound].most.max(1) - 1 },
                Node::Select(_, a, b) => nodes[a].join(nodes[b]),
                Node::Binary(op, a, b) => binary(op, nodes[a], nodes[b]).unwrap_or(Range::ANY),
                _ => Range::ANY,
            };
            let infinite: Vec<Infinity> = node
                .operands()
                .map(|operand| infinities[operand])
                .filter(|operand| operand.removed_by.is_some())
                .collect();
            match node {
                _ if infinite.is_empty() => {}
                Node::Binary(op, a, b)
                    if infinite.iter().all(|operand| operand.removed_by == Some(op)) =>
                {
                    // Where one side is infinite the other is the result, whatever its size.
                    let side = |own: Id, other: Id| {
                        if infinities[other].removed_by.is_some() { nodes[own] } else { range }
                    };
                    range = side(a, b).join(side(b, a));
                    let links = infinite.iter().fold(0, |links, operand| links | operand.links);
                    let one_is_there = |axis: usize| {
                        axis < 32 && links >> (2 * axis) & 3 == 3 && topology.dims[axis] > 1
                    };
                    if infinite.len() == 2 && !(0..topology.dims.len()).any(one_is_there) {
                        infinity = Infinity { removed_by: Some(op), links };
                    }
                }
                _ => range = Range::ANY,
            }
            let mut stored = graph.stages.iter().flat_map(|stage| stage.stores.values());
            if infinity.removed_by.is_some() && stored.any(|&value| value == id) {
                range = Range::ANY;
            }
            if needed[id] {
                lane_bits = lane_bits.max(range.lane_bits());
            }
            nodes.push(range);
            infinities.push(infinity);
        }
        let infinite = infinities.iter().map(|it| it.removed_by.is_some()).collect();
        Self { assumed, nodes, infinite, lane_bits }
    }
}

/// `None` for what narrow lanes cannot do, and for whatever might fail.
fn binary(op: Binary, a: Range, b: Range) -> Option<Range> {
    let is_possible = match (op, b.constant()) {
        (Binary::Shl | Binary::Shr, bits) => bits != Some(63),
        (Binary::Div | Binary::Rem, divisor) => {
            divisor.is_some_and(|divisor| a.least >= 0 || divisor.count_ones() == 1)
        }
        _ => true,
    };
    op.on_ranges(a, b).filter(|_| is_possible)
}
