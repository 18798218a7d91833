//! The routes whose processors send values for `@` in a step, found by processor.
//!
//! A `together` may have a route for each block of the machine, so no link may ask them all.

use crate::ir::Word;
use crate::ir::model::Offering;
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Offerings {
    pub all: Vec<Arc<Offering>>,
    /// No link carries more.
    pub most_words: u32,
    /// From each of these processors up to the next: the places in `all` of those that have them.
    stretches: Vec<(u32, SmallVec<[u32; 2]>)>,
}

impl Offerings {
    pub fn new(all: Vec<Arc<Offering>>) -> Self {
        // At one processor, runs end before others begin.
        let mut changes = Vec::new();
        for (place, offering) in (0..).zip(&all) {
            for run in offering.domain.runs() {
                changes.extend([(run.start, true, place), (run.end, false, place)]);
            }
        }
        changes.sort_unstable();
        let (mut stretches, mut present) = (Vec::new(), SmallVec::new());
        for changes in changes.chunk_by(|a, b| a.0 == b.0) {
            for &(_, begins, place) in changes {
                if begins { present.push(place) } else { present.retain(|&mut it| it != place) }
            }
            stretches.push((changes[0].0, present.clone()));
        }
        let words = |places: &[u32]| places.iter().map(|&it| all[it as usize].most_words()).sum();
        let most_words: usize = stretches.iter().map(|it| words(&it.1)).max().unwrap_or(0);
        Self { all, most_words: most_words as u32, stretches }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// By place in `all`: whether it shares a processor with another.
    pub fn overlapping(&self) -> Vec<bool> {
        let mut overlapping = vec![false; self.all.len()];
        for (_, places) in self.stretches.iter().filter(|it| it.1.len() > 1) {
            places.iter().for_each(|&place| overlapping[place as usize] = true);
        }
        overlapping
    }

    /// The words that `reader` gets from the `neighbour` over its `link`.
    #[inline]
    pub fn words(&self, reader: u32, link: Word, neighbour: u32) -> u32 {
        let begun = &self.stretches[..self.stretches.partition_point(|it| it.0 <= reader)];
        let places = begun.last().into_iter().flat_map(|it| &it.1);
        places.map(|&it| self.all[it as usize].words(reader, link, neighbour) as u32).sum()
    }
}
