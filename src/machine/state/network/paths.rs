//! The routing table: for each target that is asked for, every processor's way there.
//!
//! A packet only gets nearer its target. So if the first to ask is close, the search stops there, and
//! is done in full only once a processor farther off asks.

use super::Network;
use crate::ir::{Course, Leg, Link, Map, Topology, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::fault::Cause;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Processors × targets: 1 GiB, which holds all pairs of 11,585 processors.
pub const MAX_TABLE_ENTRIES: usize = 1 << 27;

/// A search stops early only while it has reached fewer than one processor in so many.
const NEAR: Threshold = Threshold::new(16, 2);

const UNREACHED: Course = Course { link: 0, left: u32::MAX };

#[derive(Debug, Default)]
pub struct RoutingTable {
    /// Nothing for those that were asked for when the table was full.
    by_target: OnceLock<Vec<OnceLock<Option<Box<Ways>>>>>,
    /// How many have been asked for.
    targets: AtomicUsize,
    inlets: OnceLock<Inlets>,
}

/// To one target.
#[derive(Clone, Debug)]
struct Ways {
    /// From the processors within some distance, in order of their numbers.
    near: Vec<(u32, Course)>,
    /// By processor.
    all: OnceLock<Vec<Course>>,
}

/// The links that lead to each processor, and are not cut. Every search goes over all of them.
#[derive(Debug)]
struct Inlets {
    /// By processor: where its links begin. A last entry ends the list.
    first: Vec<usize>,
    links: Vec<Link>,
}

impl Network {
    /// The first link that begins a shortest path, and the length of that path.
    #[inline]
    pub fn course(
        &self,
        topology: &Topology,
        node: u32,
        target: u32,
    ) -> Result<Option<Course>, Cause> {
        if self.is_whole() && topology.links_follow_axes() {
            return Ok(course_on_grid(topology, node, target));
        }
        let by_target = self.table.by_target.get_or_init(|| vec![OnceLock::new(); topology.size()]);
        let ways = by_target[target as usize].get_or_init(|| {
            let targets = self.table.targets.fetch_add(1, Ordering::Relaxed);
            let has_room = targets < MAX_TABLE_ENTRIES / topology.size();
            has_room.then(|| Box::new(self.begin_ways(topology, node, target)))
        });
        let Ways { near, all } = &**ways.as_ref().ok_or(Cause::TooManyTargets)?;
        let course = match near.binary_search_by_key(&node, |&(from, _)| from) {
            Ok(place) => near[place].1,
            Err(_) => all.get_or_init(|| self.search(topology, target, None).0)[node as usize],
        };
        Ok(Some(course).filter(|course| course.left != 0 && course.left != UNREACHED.left))
    }

    fn inlets(&self, topology: &Topology) -> Inlets {
        let (mut first, mut links) = (vec![0], Vec::new());
        for node in 0..topology.size() as u32 {
            topology.links_into(node, |link| links.extend((!self.is_cut(link)).then_some(link)));
            first.push(links.len());
        }
        Inlets { first, links }
    }

    #[cold]
    fn begin_ways(&self, topology: &Topology, asker: u32, target: u32) -> Ways {
        match self.search(topology, target, Some(asker)) {
            (ways, None) => Ways { near: Vec::new(), all: ways.into() },
            (ways, Some(mut reached)) => {
                reached.sort_unstable();
                let near = reached.iter().map(|&node| (node, ways[node as usize])).collect();
                Ways { near, all: OnceLock::new() }
            }
        }
    }

    /// Searches breadth first, against the direction of the links. If it stops at `asker`, it also
    /// returns the processors whose ways are known.
    fn search(
        &self,
        topology: &Topology,
        target: u32,
        asker: Option<u32>,
    ) -> (Vec<Course>, Option<Vec<u32>>) {
        let mut ways = vec![UNREACHED; topology.size()];
        ways[target as usize].left = 0;
        if topology.links_name_nodes() {
            self.search_complete(&mut ways, target);
            return (ways, None);
        }
        let Inlets { first, links } = self.table.inlets.get_or_init(|| self.inlets(topology));
        // Each far end is written down, and kept only if it is new: a branch would often guess wrong.
        let mut found = vec![target; ways.len() + 1];
        let (mut done, mut count) = (0, 1);
        let key = |way: Course| u64::from(way.left) << 32 | u64::from(way.link);
        while done < count {
            let near = found[done] as usize;
            // All that are nearer have had their turns, so no way up to here can improve.
            if asker == Some(found[done]) && done * NEAR.get() < ways.len() {
                found.truncate(done + 1);
                return (ways, Some(found));
            }
            done += 1;
            let left = ways[near].left + 1;
            for link in &links[first[near]..first[near + 1]] {
                let way = &mut ways[link.from as usize];
                found[count] = link.from;
                count += usize::from(way.left == UNREACHED.left);
                let best = key(*way).min(key(Course { link: link.number, left }));
                *way = Course { link: best as u32, left: (best >> 32) as u32 };
            }
        }
        (ways, None)
    }

    /// Where nearly all pairs are linked, it is quicker to ask each processor that is still
    /// unreached: every link that it tries in vain is a cut.
    fn search_complete(&self, ways: &mut [Course], target: u32) {
        let mut unreached: Vec<u32> = (0..ways.len() as u32).filter(|&it| it != target).collect();
        let mut nearer = vec![target];
        let mut left = 0;
        while !nearer.is_empty() {
            left += 1;
            let reaches = |&mut from: &mut u32| {
                let link = nearer.iter().find(|&&number| !self.is_cut(Link { from, number }));
                link.map(|&link| ways[from as usize] = Course { link, left }).is_some()
            };
            nearer = unreached.extract_if(.., reaches).collect();
        }
    }
}

/// A whole grid or hypercube needs no table, since distances follow from positions.
fn course_on_grid(topology: &Topology, node: u32, target: u32) -> Option<Course> {
    let distance = |from: u32| {
        let gaps = topology.dims.iter().enumerate().map(|(axis, &side)| {
            let [from, to] = [from, target].map(|it| topology.coordinate(it, axis) as u32);
            Map::way(&Leg { axis, wrap: topology.wraps() }, side as u32, from, to).0
        });
        if topology.has_diagonals() { gaps.max().unwrap_or(0) } else { gaps.sum() }
    };
    let left = distance(node);
    let leads_nearer =
        |&link: &Word| topology.neighbour(node, link).is_some_and(|far| distance(far) < left);
    (0..topology.links() as Word).find(leads_nearer).map(|link| Course { link: link as u32, left })
}
