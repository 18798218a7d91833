//! Which processors face each other in an exchange.
//!
//! A pairing usually repeats across the machine, so only one tile of it is evaluated and stored.

use super::lines::Lines;
use super::tiling::{Cuboid, Ranks, Tiling};
use crate::ir::{Domain, Exchange, Link, NO_LINK, Order, Span, Topology, Word};
use crate::ir::{Variable, repeats};
use crate::machine::rules::Kernel;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::link_loads::Wires;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub low: u32,
    pub high: u32,
    /// The low byte of the link from the low end.
    link: u8,
    /// Under `Order::Swap`, whether the pair trades.
    pub swap: bool,
}

/// What one processor says about its part in an exchange.
#[derive(Clone, Copy, Debug, Default)]
struct End {
    /// One more than the partner's number; 0 for a processor that sits out.
    partner: u32,
    link: u8,
    low: bool,
    swap: bool,
}

#[derive(Debug)]
pub struct Pairing {
    /// The pairs of the first tile, by rank, in order of the lower-numbered end.
    pub tile: Vec<Pair>,
    pub tiling: Tiling,
    pub ranks: Ranks,
    /// Every pair: in order, and as they come.
    pairs: [OnceLock<Arc<Vec<Pair>>>; 2],
    was_listed: AtomicBool,
    /// This pairing alone, as lines of two.
    pub(super) lines: OnceLock<Arc<Lines>>,
    /// The last pairing that this one alternated with, and the lines that they make, if any.
    pub(super) woven: Mutex<(Weak<Pairing>, Option<Arc<Lines>>)>,
}

impl Pair {
    pub fn link(&self, topology: &Topology) -> Word {
        // Elsewhere a byte may be too small, but no two links have the same ends.
        match topology.links_follow_axes() {
            true => self.link.into(),
            false => topology.link_to(self.low, self.high).unwrap_or(NO_LINK),
        }
    }
}

impl Pairing {
    pub fn evaluate(
        world: &World,
        span: Span,
        exchange: &Exchange,
        kernel: &Kernel,
    ) -> Outcome<Self> {
        let (topology, domain) = (&world.program().topology, &exchange.domain);
        let regular =
            world.settings.fast_paths && topology.links_follow_axes() && !topology.may_fail;
        let Some(cuboid) = Cuboid::of(topology, domain).filter(|_| regular) else {
            let ends = evaluate_ends(world, exchange, kernel, domain)?;
            return Self::pair_up(world, span, exchange, domain, &ends, Tiling::default());
        };
        let mut sides: Vec<usize> = (0..topology.dims.len())
            .map(|axis| period(world, exchange, axis, cuboid.extents[axis]))
            .collect();
        loop {
            let tile = cuboid.corner(topology, &sides);
            let ends = evaluate_ends(world, exchange, kernel, &tile)?;
            let open = (sides != cuboid.extents)
                .then(|| open_axis(topology, &tile, &ends, &sides, &cuboid.extents));
            match open.flatten() {
                Some(axis) => sides[axis] = cuboid.extents[axis],
                None => {
                    return Self::pair_up(
                        world,
                        span,
                        exchange,
                        &tile,
                        &ends,
                        Tiling { extents: cuboid.extents, sides },
                    );
                }
            }
        }
    }

    fn pair_up(
        world: &World,
        span: Span,
        exchange: &Exchange,
        tile: &Domain,
        ends: &[End],
        tiling: Tiling,
    ) -> Outcome<Self> {
        let (topology, in_tile, ranks) =
            (&world.program().topology, Ranks::new(tile), Ranks::new(&exchange.domain));
        let mut pairs = Vec::with_capacity(ends.len() / 2);
        for (node, near) in tile.nodes().zip(ends) {
            let Some(partner) = near.partner.checked_sub(1) else { continue };
            let far = in_tile.rank(partner).map(|rank| ends[rank as usize]).unwrap_or_default();
            let is_one_link = match &topology.graph {
                Some(graph) => !graph.directed,
                None => far.link == topology.back(node, near.link.into()) as u8,
            };
            let (problem, hint) = if far.partner != node + 1 || !is_one_link {
                (
                    "the second does not point back",
                    "both ends must name the link between them; use `link: none` to sit out",
                )
            } else if far.low == near.low {
                (
                    if near.low { "both are `low`" } else { "neither is `low`" },
                    "`low` must hold at exactly one end of each pair",
                )
            } else if far.swap != near.swap {
                ("only one wants to swap", "`swap` must be the same at both ends of a pair")
            } else {
                if node < partner {
                    let [node, partner] =
                        [node, partner].map(|node| ranks.rank(node).unwrap_or_default());
                    let (low, high, link) = if near.low {
                        (node, partner, near.link)
                    } else {
                        (partner, node, far.link)
                    };
                    pairs.push(Pair { low, high, link, swap: near.swap });
                }
                continue;
            };
            let message = format!(
                "exchange partners disagree: {} points at {}, but {problem}",
                topology.describe(node),
                topology.describe(partner)
            );
            return Err(world.fault(span, Some(node), message, hint));
        }
        let (all, was_listed, lines, woven) = Default::default();
        Ok(Self { tile: pairs, tiling, ranks, pairs: all, was_listed, lines, woven })
    }

    /// No fewer than its pairs.
    pub fn count(&self) -> usize {
        self.tile.len() * self.tiling.copies(&self.tiling.extents, 0).count()
    }

    /// The pairs in the domain's corner of these sides, by rank.
    pub fn ranked_pairs(&self, corner: &[usize]) -> Vec<Pair> {
        self.ranked_runs(corner, 1)
    }

    /// Only one in `run` of each pair's copies.
    fn ranked_runs(&self, corner: &[usize], run: usize) -> Vec<Pair> {
        let mut all = Vec::new();
        for (copies, pairs) in self.tiling.group(corner, self.tile.iter().map(|it| (it.low, it))) {
            all.reserve(copies.count() / run * pairs.len());
            for offset in copies.offsets().into_iter().step_by(run) {
                let moved = |&&pair: &&Pair| Pair {
                    low: pair.low + offset,
                    high: pair.high + offset,
                    ..pair
                };
                all.extend(pairs.iter().map(moved));
            }
        }
        all
    }

    /// By processor.
    pub fn first_pair(&self) -> Option<Pair> {
        self.tile.first().map(|&pair| self.by_node(pair))
    }

    fn by_node(&self, pair: Pair) -> Pair {
        Pair { low: self.ranks.node(pair.low), high: self.ranks.node(pair.high), ..pair }
    }

    /// Every pair by processor, in runs of at most `longest`: the first of each run, and their one
    /// length, a power of two. The other pairs of a run have the next processors at both ends.
    pub fn runs(&self, longest: usize) -> (Arc<Vec<Pair>>, usize) {
        let run = match self.ranks.are_nodes() && self.tiling.has_whole_tiles(&self.tiling.extents)
        {
            true => self.tiling.copies(&self.tiling.extents, 0).consecutive(),
            false => 1,
        };
        match 1 << run.trailing_zeros().min(longest.ilog2()) {
            1 => (self.pairs(false), 1),
            run => (Arc::new(self.ranked_runs(&self.tiling.extents, run)), run),
        }
    }

    /// Every pair, by processor; if `ordered`, in order of the lower-numbered end.
    pub fn pairs(&self, ordered: bool) -> Arc<Vec<Pair>> {
        let list = || {
            let mut pairs = self.ranked_pairs(&self.tiling.extents);
            if !self.ranks.are_nodes() {
                pairs.iter_mut().for_each(|pair| *pair = self.by_node(*pair));
            }
            let lower = |pair: &Pair| pair.low.min(pair.high) as usize;
            if ordered && !pairs.is_sorted_by_key(lower) {
                let mut slots = vec![None; pairs.iter().map(lower).max().unwrap_or(0) + 1];
                pairs.drain(..).for_each(|pair| slots[lower(&pair)] = Some(pair));
                pairs.extend(slots.into_iter().flatten());
            }
            Arc::new(pairs)
        };
        // Many pairings serve only once, and their lists would fill the memory.
        match self.was_listed.swap(true, Ordering::Relaxed) {
            true => self.pairs[usize::from(ordered)].get_or_init(list).clone(),
            false => list(),
        }
    }
}

impl Wires for Pairing {
    fn visit(&self, topology: &Topology, visit: &mut dyn FnMut(Link)) {
        for pair @ &Pair { low, high, .. } in self.pairs(false).iter() {
            let link = pair.link(topology);
            visit(Link { from: low, number: link as u32 });
            topology.way_back(low, link, high).into_iter().for_each(&mut *visit);
        }
    }
}

/// The shortest side along `axis` after which the ends provably repeat.
fn period(world: &World, exchange: &Exchange, axis: usize, extent: usize) -> usize {
    let input = Variable::axis(&world.program().topology, axis);
    let mut sides: Vec<usize> = (1..=extent.isqrt())
        .filter(|&side| extent.is_multiple_of(side))
        .flat_map(|side| [side, extent / side])
        .chain(2..=4)
        .collect();
    sides.sort_unstable();
    let repeats = |&side: &usize| {
        side < extent && repeats(&exchange.at_ends(), input, side as Word, Some(world.moment()))
    };
    sides.into_iter().find(repeats).unwrap_or(extent)
}

/// By rank in `tile`.
fn evaluate_ends(
    world: &World,
    exchange: &Exchange,
    kernel: &Kernel,
    tile: &Domain,
) -> Outcome<Vec<End>> {
    let (replays, links) =
        (matches!(exchange.order, Order::Swap(_)), world.program().topology.links() as u64);
    let parts = world.try_fold(kernel, tile, Vec::new, |ends, batch| {
        let [link, partner, low, swap] =
            [0, 1, 2, 2 + usize::from(replays)].map(|output| batch.output(kernel, output));
        ends.extend((0..link.len()).map(|lane| End {
            partner: (partner[lane] + 1) as u32,
            link: if (link[lane] as u64) < links { link[lane] } else { NO_LINK } as u8,
            low: low[lane] != 0,
            swap: replays && swap[lane] != 0,
        }));
    })?;
    Ok(parts.concat())
}

/// An axis along which a link points out of the tile, although the domain goes on. Such a link may
/// be absent here and present in other tiles. So may any link along an axis whose last tile is short.
fn open_axis(
    topology: &Topology,
    tile: &Domain,
    ends: &[End],
    sides: &[usize],
    extents: &[usize],
) -> Option<usize> {
    let origin = tile.nodes().next()?;
    let pointing = tile.nodes().zip(ends).filter(|(_, end)| end.link != NO_LINK as u8);
    pointing.into_iter().find_map(|(node, end)| {
        let leaves = |&(axis, way): &(usize, isize)| {
            let at = || topology.coordinate(node, axis) - topology.coordinate(origin, axis);
            let is_outside = || at().checked_add_signed(way).is_none_or(|to| to >= sides[axis]);

            sides[axis] < extents[axis]
                && (is_outside() || !extents[axis].is_multiple_of(sides[axis]))
        };
        topology.moves(end.link.into()).find(leaves).map(|(axis, _)| axis)
    })
}
