//! The network as it stands: the machine's links, less those that were cut.

mod paths;
mod search;

use super::World;
use super::event::Event;
use super::fault::Cause;
use crate::ir::{Domain, Link, NO_LINK, Query, Topology, Word};
use paths::RoutingTable;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Network {
    /// By processor, in ascending order.
    cuts: FxHashMap<u32, Vec<u32>>,
    /// By processor, since that is quicker to ask. Empty while there are none.
    has_cuts: Vec<bool>,
    /// Belongs to these cuts, and is shared by the clones of a run until one of them cuts more.
    table: Arc<RoutingTable>,
}

impl Network {
    pub fn is_whole(&self) -> bool {
        self.cuts.is_empty()
    }

    #[inline]
    fn cuts_at(&self, node: u32) -> &[u32] {
        let has_any = self.has_cuts.get(node as usize) == Some(&true);
        has_any.then(|| self.cuts.get(&node)).flatten().map_or(&[], Vec::as_slice)
    }

    /// The processors whose link of this number has been cut.
    pub fn lacking(&self, link: Word) -> Domain {
        let lacks = |cuts: &[u32]| cuts.iter().any(|&cut| Word::from(cut) == link);
        let mut nodes: Vec<u32> =
            self.cuts.iter().filter(|it| lacks(it.1)).map(|it| *it.0).collect();
        nodes.sort_unstable();
        Domain::from_nodes(nodes)
    }

    #[inline]
    pub fn is_cut(&self, link: Link) -> bool {
        self.cuts_at(link.from).binary_search(&link.number).is_ok()
    }

    /// Where `link` leads from `node`, if it is still there.
    #[inline]
    pub fn neighbour(&self, topology: &Topology, node: u32, link: Word) -> Option<u32> {
        let far = topology.neighbour(node, link)?;
        (!self.is_cut(Link { from: node, number: link as u32 })).then_some(far)
    }

    pub fn answer(
        &self,
        topology: &Topology,
        query: Query,
        node: u32,
        operand: Word,
    ) -> Result<Word, Cause> {
        let called = |node, link: u32| topology.called(node, link.into());
        let port = || topology.graph.as_ref()?.port(node, operand);
        Ok(match query {
            Query::Neighbour => self.neighbour(topology, node, operand).map_or(-1, Word::from),
            Query::Degree => (topology.links_at(node) - self.cuts_at(node).len()) as Word,
            Query::NthLink => {
                self.nth_link(topology, node, operand).map_or(NO_LINK, |link| called(node, link))
            }
            Query::Port => port().map_or(operand, Word::from),
            Query::Opposite => match port().zip(topology.neighbour(node, operand)) {
                Some((port, far)) => called(far, topology.back(node, port.into()) as u32),
                None => NO_LINK,
            },
            Query::ShortestLink => {
                let target = u32::try_from(operand).ok();
                let target = target.filter(|&target| (target as usize) < topology.size());
                let course = self.course(topology, node, target.ok_or(Cause::NotANode(operand))?);
                course.map_or(NO_LINK, |course| called(node, course.link))
            }
        })
    }

    fn nth_link(&self, topology: &Topology, node: u32, n: Word) -> Option<u32> {
        let n = u32::try_from(n).ok().filter(|&n| (n as usize) < topology.links_at(node))?;
        // Cut number i has `cuts[i] - i` links before it, which never falls as i grows.
        let cuts = self.cuts_at(node);
        let mut passed = 0..cuts.len();
        while !passed.is_empty() {
            let middle = passed.start.midpoint(passed.end);
            if cuts[middle] - middle as u32 <= n {
                passed.start = middle + 1;
            } else {
                passed.end = middle;
            }
        }
        Some(n + passed.start as u32).filter(|&link| (link as usize) < topology.links_at(node))
    }
}

impl World {
    /// Removes links that are there, and those that lead back. `is_signal` says that state chose them.
    pub fn cut(&mut self, links: &[Link], is_signal: bool) {
        let program = self.program.clone();
        let topology = &program.topology;
        let far_end = |link: Link| topology.neighbour(link.from, link.number.into());
        let back = |&link: &Link| {
            let number = u32::try_from(topology.back(link.from, link.number.into())).ok()?;
            Some(Link { from: far_end(link)?, number })
        };
        let mut all: Vec<Link> = links.iter().filter_map(back).collect();
        let directions = if all.is_empty() { 1 } else { 2 };
        all.extend(links);
        all.sort_unstable_by_key(|link| (link.from, link.number));
        all.dedup();

        self.tally.figures.links_cut += all.len() as u64 / directions;
        // No processor could know the new ways at once.
        self.tally.figures.barriers += u64::from(topology.has_routing_table || is_signal);
        for &link in &all {
            let to = far_end(link).unwrap_or(link.from);
            self.trace(|| Event::Cut { from: link.from, to, link: link.number.into() });
        }
        let network = Arc::make_mut(&mut self.state.network);
        network.table = Arc::default();
        network.has_cuts.resize(topology.size(), false);
        for own in all.chunk_by(|a, b| a.from == b.from) {
            network.has_cuts[own[0].from as usize] = true;
            let cuts = network.cuts.entry(own[0].from).or_default();
            cuts.extend(own.iter().map(|link| link.number));
            cuts.sort();
        }
    }
}
