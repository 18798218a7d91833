//! The hops inside one block. They come first in every path, so nothing else delays them, and all
//! their steps can be taken while the block is in cache.

use super::contest::{Scratch, Waiting};
use super::parcel::{BLOCK_BITS, Cube};
use super::parcels::{BATCH, Parcels};
use crate::machine::base::tasks::warm;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::Settings;
use fearless_simd::Simd;
use std::ops::Range;

/// What happened inside a block, step by step.
pub struct History {
    /// The link of each hop.
    pub hops: Vec<u16>,
    /// The packets that have no more hops to make inside.
    pub finished: Parcels,
    /// Where each step's begin in the two lists. Step 0 has no hops.
    starts: Vec<[usize; 2]>,
}

/// A slow route takes a few packets from each block in a step. Fetching this many from memory at once
/// costs hardly more than fetching those.
const READ_AHEAD: Threshold = Threshold::new(128, 2);

const _: () = assert!(BLOCK_BITS << BLOCK_BITS <= 1 << u16::BITS);

impl History {
    /// `None` if the run is interrupted.
    #[inline(always)]
    pub fn of<S: Simd>(
        simd: S,
        cube: Cube,
        (first_node, mut moving): (u32, Parcels),
        scratch: &mut Scratch,
        settings: &Settings,
    ) -> Option<Self> {
        let hops =
            moving.iter().map(|parcel| (parcel.wrong() & cube.last_node()).count_ones() as usize);
        let (hops, finished) =
            (Vec::with_capacity(hops.sum::<usize>() + BATCH), Parcels::with_room(moving.len()));
        let (mut this, mut waiting) =
            (Self { hops, finished, starts: vec![[0; 2]] }, Waiting::default());
        while !settings.is_interrupted() {
            scratch.parcels.clear();
            moving.sift::<S, false>(simd, cube, cube.block_bits, &mut scratch.parcels);
            this.finished.take(&mut moving);
            this.starts.push([this.hops.len(), this.finished.len()]);
            if scratch.parcels.is_empty() && waiting.is_empty() {
                return Some(this);
            }
            waiting.contest(simd, cube, first_node, scratch);
            scratch.winners.map_onto(
                &mut this.hops,
                #[inline(always)]
                |parcel| cube.link(parcel) as u16,
            );
            scratch.winners.sift::<S, true>(simd, cube, cube.block_bits, &mut moving);
        }
        None
    }

    /// Appends the packets that a step finished.
    #[inline(always)]
    pub fn hand_over(&self, step: u32, to: &mut Parcels) {
        let [_, finished] = self.during(step);
        if finished.start / READ_AHEAD.get() != finished.end / READ_AHEAD.get() {
            let coming = self.finished[finished.end..].iter().take(READ_AHEAD.get()).step_by(8);
            warm(coming.map(|parcel| parcel.at()));
        }
        to.append(&self.finished, finished);
    }

    /// The last step that has a hop.
    pub fn steps(&self) -> u32 {
        self.starts.len() as u32 - 2
    }

    /// Where a step's hops, and the packets that it finished, are in their lists.
    #[inline(always)]
    pub fn during(&self, step: u32) -> [Range<usize>; 2] {
        match self.starts.get(step as usize..step as usize + 2) {
            Some(&[start, end]) => [start[0]..end[0], start[1]..end[1]],
            _ => [0..0, 0..0],
        }
    }
}
