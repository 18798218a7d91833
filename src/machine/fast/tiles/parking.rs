//! Long queues, whose lanes would otherwise be evaluated at every step that they wait.
//!
//! Lanes of one processor and class ask for the same seats, so in a few steps only the best few can
//! win. The others are parked in a heap until the next review.

use super::code::passes::Bound;
use super::code::{CLASS_WORDS, MOVED, NODE, SERIAL};
use super::tile::{BidBits, Scratch, Tile, batches};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::packets::Counts;
use rustc_hash::FxHashMap;
use std::collections::BinaryHeap;

/// The steps from one review to the next.
pub const PERIOD: Threshold = Threshold::new(8, 1);

#[derive(Clone, Default)]
pub struct Parking {
    /// By processor and class.
    groups: FxHashMap<[i32; 1 + CLASS_WORDS], Group>,
    /// By processor of the tile: the parked lanes that are in no list. Empty if none is parked.
    counts: Vec<u32>,
}

#[derive(Clone, Default)]
struct Group {
    /// Each with its merit.
    parked: BinaryHeap<(u64, Box<[i32]>)>,
    /// During a review, the merits and places of its lanes.
    awake: Vec<(u64, usize)>,
}

impl Parking {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn count(&self, counts: &mut [u32]) {
        if self.is_empty() { counts.fill(0) } else { counts.copy_from_slice(&self.counts) }
    }

    pub fn rows(&self) -> impl Iterator<Item = &[i32]> {
        self.groups.values().flat_map(|group| &group.parked).map(|(_, row)| &row[..])
    }
}

impl Tile {
    pub fn wake_all(&mut self) {
        std::mem::take(&mut self.parking).rows().for_each(|row| self.push(row));
    }
    /// Leaves the best `kept` lanes of each group awake.
    pub fn review(
        &mut self,
        classify: &Bound,
        bits: BidBits,
        kept: usize,
        counts: Counts,
        scratch: &mut Scratch,
    ) {
        // A review costs about as much as a few steps.
        if self.parking.is_empty() && self.len() <= PERIOD.get() / 2 * self.hops {
            return;
        }
        let (vectors, outputs) = (&mut scratch.vectors, &classify.passes.outputs);
        classify.prepare(vectors);
        for batch in batches(self.len()) {
            classify.run(vectors, &self.columns, batch.clone());
            let output = |index: usize| outputs[index].lanes(vectors, batch.len());
            for (place, lane) in batch.clone().enumerate() {
                let mut key = [self.columns[NODE][lane]; 1 + CLASS_WORDS];
                if counts.at(key[0] as u32 as usize) as usize > kept {
                    (1..outputs.len()).for_each(|index| key[index] = output(index)[place]);
                    let merit = bits.merit(output(0)[place], self.columns[SERIAL][lane]);
                    self.parking.groups.entry(key).or_default().awake.push((merit, lane));
                }
            }
        }

        let (mut woken, mut to_park) = (Vec::new(), Vec::new());
        let mut groups: Vec<&mut Group> = self.parking.groups.values_mut().collect();
        for (index, Group { parked, awake }) in groups.iter_mut().map(|it| &mut **it).enumerate() {
            awake.sort_unstable();
            for _ in 0..kept {
                match (parked.peek().map(|it| it.0), awake.last().map(|it| it.0)) {
                    (best_parked, best_awake) if best_parked > best_awake => {
                        woken.extend(parked.pop())
                    }
                    _ => _ = awake.pop(),
                }
            }
            to_park.extend(awake.drain(..).map(|(merit, lane)| (lane, merit, index)));
        }
        let counts = &mut self.parking.counts;
        counts.resize(self.nodes.len(), 0);
        let place = |row: &[i32]| row[NODE] as u32 as usize - self.nodes.start;
        to_park.sort_unstable();
        for (lane, merit, group) in to_park.into_iter().rev() {
            let row: Box<[i32]> = Tile::remove(&mut self.columns, lane).collect();
            counts[place(&row)] += u32::from(row[MOVED] != 0);
            groups[group].parked.push((merit, row));
        }
        woken.iter().for_each(|(_, row)| counts[place(row)] -= u32::from(row[MOVED] != 0));
        woken.iter().for_each(|(_, row)| self.push(row));
        self.parking.groups.retain(|_, group| !group.parked.is_empty());
    }
}
