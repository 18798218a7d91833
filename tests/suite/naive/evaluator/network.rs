//! Where links lead once some are cut, and the shortest paths along them.

use super::Reason;
use super::links::Wire;
use super::rule::below;
use super::world::World;
use meshlang::ir::model::cuts_by_state;
use meshlang::ir::{NO_LINK, Query, Rule, Word};
use meshlang::machine::Event;
use std::collections::BTreeSet;

#[derive(Clone, Default)]
pub struct Cuts {
    gone: BTreeSet<Wire>,
    /// What the running `each` or step has cut so far.
    pending: Vec<Wire>,
}

impl World<'_> {
    pub fn neighbour(&self, node: u32, link: Word) -> Option<u32> {
        let far = self.program.topology.neighbour(node, link);
        far.filter(|_| !self.cuts.gone.contains(&(node, link)))
    }

    /// Each with its far end.
    fn links_of(&self, node: u32) -> Vec<(Word, u32)> {
        let topology = &self.program.topology;
        let ports =
            topology.graph.as_ref().map_or(topology.links(), |it| it.neighbours(node).len());
        (0..ports as Word).filter_map(|link| Some((link, self.neighbour(node, link)?))).collect()
    }

    fn distance(&self, from: u32, to: u32) -> Option<Word> {
        let mut reached = BTreeSet::from([from]);
        let mut hops = 0;
        while !reached.contains(&to) {
            let before = reached.clone();
            reached.extend(before.iter().flat_map(|&node| self.links_of(node)).map(|(_, far)| far));
            if reached == before {
                return None;
            }
            hops += 1;
        }
        Some(hops)
    }

    /// The first link of a shortest path, and the path's length.
    pub fn shortest_way(&self, node: u32, target: u32) -> Option<(Word, Word)> {
        let length = self.distance(node, target)?;
        let mut links = self.links_of(node).into_iter();
        let (link, _) = links.find(|&(_, far)| self.distance(far, target) == Some(length - 1))?;
        Some((link, length))
    }

    /// On a graph: the first name of the link to that neighbour, or else its port.
    fn link_between(&self, node: u32, far: u32) -> Word {
        let topology = &self.program.topology;
        let all = topology.links() as Word;
        let ports = all - topology.graph.as_ref().unwrap().names.len() as Word;
        (ports..all).chain(0..ports).find(|&it| topology.neighbour(node, it) == Some(far)).unwrap()
    }

    pub fn ask_network(&self, query: Query, node: u32, operand: Word) -> Result<Word, Reason> {
        let topology = &self.program.topology;
        let as_called = |link| match topology.graph {
            Some(_) => self.link_between(node, self.far_end((node, link))),
            None => link,
        };
        let far = topology.neighbour(node, operand);
        Ok(match query {
            Query::Neighbour => self.neighbour(node, operand).map_or(-1, Word::from),
            Query::Degree => self.links_of(node).len() as Word,
            Query::NthLink => {
                let links = self.links_of(node);
                below(operand, links.len()).map_or(NO_LINK, |k| as_called(links[k].0))
            }
            Query::Port => match far {
                Some(_) => (0..).find(|&port| topology.neighbour(node, port) == far).unwrap(),
                None => operand,
            },
            Query::Opposite => far.map_or(NO_LINK, |far| self.link_between(far, node)),
            Query::ShortestLink => {
                let target = below(operand, topology.size())? as u32;
                self.shortest_way(node, target).map_or(NO_LINK, |(link, _)| as_called(link))
            }
        })
    }

    pub fn cut(&mut self, node: u32, link: Word) {
        if self.neighbour(node, link).is_some() {
            self.cuts.pending.push((node, link));
        }
    }

    pub fn remove_cut_links(&mut self, rules: &[&Rule]) {
        let topology = &self.program.topology;
        let before = self.cuts.gone.clone();
        for wire @ (node, link) in std::mem::take(&mut self.cuts.pending) {
            self.figures.links_cut += u64::from(self.cuts.gone.insert(wire));
            if topology.back(node, link) != NO_LINK {
                self.cuts.gone.insert((self.far_end(wire), topology.back(node, link)));
            }
        }
        let new = &self.cuts.gone - &before;
        let is_signal = rules.iter().any(|rule| cuts_by_state(&rule.body, !before.is_empty()));
        if !new.is_empty() && (topology.has_routing_table || is_signal) {
            self.figures.barriers += 1;
        }
        for wire @ (from, link) in new {
            self.trace(Event::Cut { from, to: self.far_end(wire), link });
        }
    }
}
