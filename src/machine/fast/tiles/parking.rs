//! Long queues, whose lanes would otherwise be evaluated at every step that they wait.
//!
//! Lanes of one processor and class ask for the same seats, so in a few steps only the best few can
//! win. The others are parked in a heap until the next review.

use super::code::routine::Bound;
use super::code::{CLASS_WORDS, Code, NODE, SERIAL};
use super::contest::{Merit, Merits};
use super::tile::{Scratch, Tile};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::packets::Counts;
use rustc_hash::FxHashMap;
use std::collections::BinaryHeap;

/// The steps from one review to the next.
pub const PERIOD: Threshold = Threshold::new(8, 1);

/// By processor and class.
#[derive(Clone, Default)]
pub struct Parking(FxHashMap<[i32; 1 + CLASS_WORDS], Group>);

#[derive(Clone, Default)]
struct Group {
    /// Each with its merit.
    parked: BinaryHeap<(Merit, Box<[i32]>)>,
    /// During a review, the merits and places of its lanes.
    awake: Vec<(Merit, u32)>,
}

impl Parking {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Tile {
    pub fn wake_all(&mut self) {
        let groups = std::mem::take(&mut self.parking.0).into_values();
        groups.flat_map(|group| group.parked).for_each(|(_, row)| self.lanes.push(row.into_iter()));
    }

    /// Leaves awake as many lanes of each group as can win before the next review.
    pub fn review(
        &mut self,
        code: &Code,
        classify: &Bound,
        counts: &[Counts],
        Scratch { space, results, .. }: &mut Scratch,
    ) {
        // A review costs about as much as a few steps.
        if self.parking.is_empty() && self.lanes.len() <= PERIOD.get() / 2 * self.hops {
            return;
        }
        let kept = PERIOD.get() * code.choices;
        classify.run(&self.lanes, results, space);
        let (ranks, class) = results.several(0..classify.outputs()).split_at(code.rank_digits);
        let merits = Merits::new(ranks, &self.lanes[SERIAL]);
        for (lane, &node) in self.lanes[NODE].iter().enumerate() {
            if counts.iter().map(|it| it.at(node as u32 as usize) as usize).sum::<usize>() > kept {
                let mut key = [node; 1 + CLASS_WORDS];
                key[1..].iter_mut().zip(class).for_each(|(word, words)| *word = words[lane]);
                self.parking.0.entry(key).or_default().awake.push((merits.of(lane), lane as u32));
            }
        }

        let (mut woken, mut to_park) = (Vec::new(), Vec::new());
        let mut groups: Vec<&mut Group> = self.parking.0.values_mut().collect();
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
        to_park.sort_unstable();
        for &(lane, merit, group) in &to_park {
            groups[group].parked.push((merit, self.lanes.row(lane as usize).collect()));
        }
        let parked: Vec<u32> = to_park.iter().rev().map(|&(lane, ..)| lane).collect();
        self.lanes.take(&parked, results);
        woken.into_iter().for_each(|(_, row)| self.lanes.push(row.into_iter()));
        self.parking.0.retain(|_, group| !group.parked.is_empty());
    }
}
