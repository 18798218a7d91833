//! The routing table: for each target that is asked for, every processor's way there.

use super::Network;
use crate::ir::{Course, Link, Topology};
use crate::machine::state::fault::Cause;
use rustc_hash::FxHashMap;
use std::sync::{Arc, PoisonError, RwLock};

/// Processors × targets: 1 GiB, which holds all pairs of 11,585 processors.
pub const MAX_TABLE_ENTRIES: usize = 1 << 27;

const UNREACHED: Course = Course { link: 0, left: u32::MAX };

/// By target, then by processor.
#[derive(Debug, Default)]
pub struct RoutingTable(RwLock<FxHashMap<u32, Arc<[Course]>>>);

impl Network {
    /// The first link that begins a shortest path, and the length of that path.
    pub fn course(
        &self,
        topology: &Topology,
        node: u32,
        target: u32,
    ) -> Result<Option<Course>, Cause> {
        let table = &self.table.0;
        let entry = |ways: &Arc<[Course]>| ways[node as usize];
        let known = table.read().unwrap_or_else(PoisonError::into_inner).get(&target).map(entry);
        let course = match known {
            Some(course) => course,
            None => {
                let mut table = table.write().unwrap_or_else(PoisonError::into_inner);
                if table.len() >= MAX_TABLE_ENTRIES / topology.size()
                    && !table.contains_key(&target)
                {
                    return Err(Cause::TooManyTargets);
                }
                entry(table.entry(target).or_insert_with(|| self.ways_to(topology, target).into()))
            }
        };
        Ok(Some(course).filter(|course| course.left != 0 && course.left != UNREACHED.left))
    }

    /// Searches breadth first, against the direction of the links.
    fn ways_to(&self, topology: &Topology, target: u32) -> Vec<Course> {
        let mut ways = vec![UNREACHED; topology.size()];
        ways[target as usize].left = 0;
        if topology.links_name_nodes() {
            self.search_complete(&mut ways, target);
            return ways;
        }
        let mut found = vec![target];
        let mut done = 0;
        while let Some(&near) = found.get(done) {
            done += 1;
            let left = ways[near as usize].left + 1;
            topology.links_into(near, |link| {
                let way = &mut ways[link.from as usize];
                if (left, link.number) < (way.left, way.link) && !self.is_cut(link) {
                    if way.left == UNREACHED.left {
                        found.push(link.from);
                    }
                    *way = Course { link: link.number, left };
                }
            });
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
