//! Breadth-first searches for shortest paths.

use super::Network;
use crate::ir::{Course, Topology};
use crate::machine::base::counting::Grouped;
use bytemuck::Zeroable;
use std::cell::RefCell;
use std::ops::Range;

const FAR: u32 = u32::MAX;
pub const UNREACHED: Course = Course { link: 0, left: FAR };

/// The links that are not cut.
#[derive(Debug)]
pub struct Arcs {
    size: usize,
    /// By the processor that they leave, in order of number.
    outlets: Grouped<Arc>,
    /// By the processor that they lead to.
    inlets: Grouped<Arc>,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
struct Arc {
    other_end: u32,
    /// At the processor that it leaves.
    link: u32,
}

/// The processors within some distance of one.
#[derive(Default)]
struct Ball {
    /// By processor; [`FAR`] outside.
    distance: Vec<u32>,
    /// Nearest first, up to the end of `rim`.
    inside: Vec<u32>,
    /// The places there of the farthest.
    rim: Range<usize>,
}

thread_local! {
    /// Kept, so that a search costs only what it reaches.
    static BALLS: RefCell<[Ball; 2]> = RefCell::default();
}

impl Arcs {
    pub fn new(topology: &Topology, network: &Network) -> Self {
        let (size, mut arcs) = (topology.size(), Vec::new());
        for node in 0..size as u32 {
            for link in 0..topology.links_at(node) as u32 {
                let far = network.neighbour(topology, node, link.into());
                arcs.extend(far.map(|far| ([node, far], link)));
            }
        }
        let [outlets, inlets] = [0, 1].map(|end| {
            let seen_from_end = |&(ends, link): &([u32; 2], u32)| {
                (ends[end] as usize, Arc { other_end: ends[1 - end], link })
            };
            let mut grouped = Grouped::default();
            grouped.sort(size, arcs.iter().map(seen_from_end));
            grouped
        });
        Self { size, outlets, inlets }
    }

    /// Fills in `ways`, by processor, where only the target is reached.
    pub fn search(&self, ways: &mut [Course], target: u32) {
        // Each far end is written down, and kept only if it is new: a branch would often guess wrong.
        let mut found = vec![target; ways.len() + 1];
        let (mut done, mut count) = (0, 1);
        let key = |way: Course| u64::from(way.left) << 32 | u64::from(way.link);
        while done < count {
            let left = ways[found[done] as usize].left + 1;
            for &Arc { other_end, link } in at(&self.inlets, found[done]) {
                let way = &mut ways[other_end as usize];
                found[count] = other_end;
                count += usize::from(way.left == FAR);
                let best = key(*way).min(key(Course { link, left }));
                *way = Course { link: best as u32, left: (best >> 32) as u32 };
            }
            done += 1;
        }
    }

    /// The processors that a packet leaves on its way, each with its course; and how many the search
    /// has reached. It grows a ball round each end until they touch, which takes far fewer than one ball.
    pub fn trail(&self, from: u32, target: u32) -> (Vec<(u32, Course)>, usize) {
        BALLS.with_borrow_mut(|[ahead, behind]| {
            ahead.shrink_to(from, self.size);
            behind.shrink_to(target, self.size);
            let trail = loop {
                let (ball, other, arcs) = match ahead.rim.len() <= behind.rim.len() {
                    true => (&mut *ahead, &*behind, &self.outlets),
                    false => (&mut *behind, &*ahead, &self.inlets),
                };
                ball.grow(arcs);
                if ball.rim.is_empty() {
                    break vec![(from, UNREACHED)];
                } else if ball.rim().iter().any(|&node| other.holds(node)) {
                    self.reach_back(behind, ahead);
                    break self.descend(from, behind);
                }
            };
            (trail, ahead.rim.end + behind.rim.end)
        })
    }

    /// Adds to `behind` the processors of `ahead` that lie on a shortest path. Their rims touch.
    fn reach_back(&self, behind: &mut Ball, ahead: &Ball) {
        let mut next = behind.rim.start;
        while next < behind.rim.end {
            let node = behind.inside[next];
            next += 1;
            for arc in at(&self.inlets, node).iter().take_while(|_| ahead.holds(node)) {
                let from = arc.other_end;
                let is_before = ahead.distance[from as usize] < ahead.distance[node as usize];
                if is_before && !behind.holds(from) {
                    behind.add(from, behind.distance[node as usize] + 1);
                }
            }
        }
    }

    /// Takes the first link that leads nearer the ball's centre, again and again.
    fn descend(&self, mut node: u32, ball: &Ball) -> Vec<(u32, Course)> {
        let hops = ball.distance[node as usize];
        let hop = |left| {
            let is_nearer = |arc: &&Arc| ball.distance[arc.other_end as usize] < left;
            let arc = at(&self.outlets, node).iter().find(is_nearer).expect("a search came by it");
            (std::mem::replace(&mut node, arc.other_end), Course { link: arc.link, left })
        };
        (1..=hops).rev().map(hop).collect()
    }
}

#[inline]
fn at(arcs: &Grouped<Arc>, node: u32) -> &[Arc] {
    arcs.with_keys(node as usize..node as usize + 1)
}

impl Ball {
    fn shrink_to(&mut self, centre: u32, size: usize) {
        self.inside[..self.rim.end].iter().for_each(|&node| self.distance[node as usize] = FAR);
        self.distance.resize(size, FAR);
        self.inside.resize(size + 1, 0);
        self.rim = 0..0;
        self.add(centre, 0);
    }

    fn holds(&self, node: u32) -> bool {
        self.distance[node as usize] != FAR
    }

    fn rim(&self) -> &[u32] {
        &self.inside[self.rim.clone()]
    }

    fn add(&mut self, node: u32, distance: u32) {
        (self.inside[self.rim.end], self.distance[node as usize]) = (node, distance);
        self.rim.end += 1;
    }

    /// By one link, and without a branch, as in [`Arcs::search`].
    fn grow(&mut self, arcs: &Grouped<Arc>) {
        let radius = self.distance[self.rim()[0] as usize] + 1;
        let (inside, distances, mut count) =
            (&mut self.inside[..], &mut self.distance[..], self.rim.end);
        for place in self.rim.clone() {
            for arc in at(arcs, inside[place]) {
                let distance = &mut distances[arc.other_end as usize];
                inside[count] = arc.other_end;
                count += usize::from(*distance == FAR);
                *distance = radius.min(*distance);
            }
        }
        self.rim = self.rim.end..count;
    }
}
