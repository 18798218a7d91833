//! The routing table: the ways to each target, found when they are asked for.
//!
//! Most targets are sought by a few packets, each of which keeps to its path. So at first only those
//! *trails* are found. Once they have cost as much as finding every processor's way would, that is done.

use super::Network;
use super::search::{Arcs, UNREACHED};
use crate::ir::{Course, Leg, Link, Map, Topology, Word};
use crate::machine::base::thresholds::Threshold;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

/// The ways of all processors are kept up to 1 GiB, and trails up to about half that. Beyond it,
/// searches are repeated.
const MOST_WAYS: Threshold = Threshold::new(1 << 27, 32);
const MOST_TRAIL_HOPS: Threshold = Threshold::new(1 << 25, 16);

/// A search for a trail costs as much as reaching this many processors, beside those that it does.
const SETTING_OUT: Threshold = Threshold::new(64, 1);

#[derive(Debug, Default)]
pub struct RoutingTable {
    by_target: OnceLock<Vec<OnceLock<Box<Ways>>>>,
    arcs: OnceLock<Arcs>,
    /// How many of each have been kept.
    ways: AtomicUsize,
    trail_hops: AtomicUsize,
}

/// To one target.
#[derive(Debug, Default)]
struct Ways {
    /// By processor.
    all: OnceLock<Vec<Course>>,
    trails: Mutex<Trails>,
}

#[derive(Debug, Default)]
struct Trails {
    by_node: FxHashMap<u32, Course>,
    /// How many processors their searches have reached.
    effort: usize,
}

impl Network {
    /// The first link that begins a shortest path, and the length of that path.
    #[inline]
    pub fn course(&self, topology: &Topology, node: u32, target: u32) -> Option<Course> {
        if self.is_whole() && topology.links_follow_axes() {
            return course_on_grid(topology, node, target);
        } else if node == target {
            return None;
        } else if topology.links_name_nodes() && !self.is_cut(Link { from: node, number: target }) {
            return Some(Course { link: target, left: 1 });
        }
        let empty = || (0..topology.size()).map(|_| OnceLock::new()).collect();
        let ways =
            self.table.by_target.get_or_init(empty)[target as usize].get_or_init(Box::default);
        let course = match ways.all.get() {
            Some(all) => all[node as usize],
            None => self.follow_trail(topology, ways, node, target),
        };
        (course.left != UNREACHED.left).then_some(course)
    }

    #[inline(never)]
    fn follow_trail(&self, topology: &Topology, ways: &Ways, node: u32, target: u32) -> Course {
        let Trails { by_node, effort } =
            &mut *ways.trails.lock().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have found all while this one waited.
        if let Some(&course) = by_node.get(&node).or(ways.all.get().map(|all| &all[node as usize]))
        {
            return course;
        }
        let (table, size) = (&self.table, topology.size());
        if *effort >= size && take_room(&table.ways, size, MOST_WAYS) {
            *by_node = FxHashMap::default();
            return ways.all.get_or_init(|| self.all_ways(topology, target))[node as usize];
        }
        let (trail, reached) = match topology.links_name_nodes() {
            true => (vec![(node, self.all_ways(topology, target)[node as usize])], size),
            false => self.arcs(topology).trail(node, target),
        };
        *effort = effort.saturating_add(SETTING_OUT.get() + reached);
        if !take_room(&table.trail_hops, trail.len(), MOST_TRAIL_HOPS) {
            by_node.clear();
        }
        by_node.extend(trail);
        by_node[&node]
    }

    fn arcs(&self, topology: &Topology) -> &Arcs {
        self.table.arcs.get_or_init(|| Arcs::new(topology, self))
    }

    /// By processor.
    fn all_ways(&self, topology: &Topology, target: u32) -> Vec<Course> {
        let mut ways = vec![UNREACHED; topology.size()];
        ways[target as usize].left = 0;
        match topology.links_name_nodes() {
            true => self.search_complete(&mut ways, target),
            false => self.arcs(topology).search(&mut ways, target),
        }
        ways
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

fn take_room(taken: &AtomicUsize, more: usize, most: Threshold) -> bool {
    let add = |taken| Some(taken + more).filter(|&sum| sum <= most.get());
    taken.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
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
