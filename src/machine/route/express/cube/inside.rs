//! The hops inside one block. They come first in every path, so nothing else delays them, and all
//! their steps can be taken while the block is in cache.

use super::contest::{Desk, Waiting};
use super::flit::{BLOCK_BITS, Cube};
use super::flits::{BATCH, Flits};
use crate::machine::Settings;
use crate::machine::route::belts::warm;
use fearless_simd::Simd;
use std::ops::Range;

/// What happened inside a block, step by step.
pub struct History {
    /// The link of each hop.
    pub hops: Vec<u16>,
    /// The packets that have no more hops to make inside.
    pub finished: Flits,
    /// Where each step's begin in the two lists. Step 0 has no hops.
    starts: Vec<[usize; 2]>,
}

/// A slow route takes a few packets from each block in a step. Fetching this many from memory at once
/// costs hardly more than fetching those.
const READ_AHEAD: usize = 128;

const _: () = assert!(BLOCK_BITS << BLOCK_BITS <= 1 << u16::BITS);

impl History {
    /// `None` if the run is interrupted.
    #[inline(always)]
    pub fn of<S: Simd>(
        simd: S,
        cube: Cube,
        (first_node, mut moving): (u32, Flits),
        desk: &mut Desk,
        settings: &Settings,
    ) -> Option<Self> {
        let hops =
            moving.iter().map(|flit| (flit.wrong() & cube.last_node()).count_ones() as usize);
        let (hops, finished) =
            (Vec::with_capacity(hops.sum::<usize>() + BATCH), Flits::with_room(moving.len()));
        let (mut this, mut waiting) =
            (Self { hops, finished, starts: vec![[0; 2]] }, Waiting::default());
        while !settings.is_interrupted() {
            desk.flits.clear();
            moving.sift::<S, false>(simd, BLOCK_BITS, &mut desk.flits);
            this.finished.take(&mut moving);
            this.starts.push([this.hops.len(), this.finished.len()]);
            if desk.flits.is_empty() && waiting.is_empty() {
                return Some(this);
            }
            waiting.contest(simd, cube, first_node, desk);
            desk.winners.map_onto(
                &mut this.hops,
                #[inline(always)]
                |flit| cube.link(flit) as u16,
            );
            desk.winners.sift::<S, true>(simd, BLOCK_BITS, &mut moving);
        }
        None
    }

    /// Appends the packets that a step finished.
    #[inline(always)]
    pub fn hand_over(&self, step: u32, to: &mut Flits) {
        let [_, finished] = self.during(step);
        if finished.start / READ_AHEAD != finished.end / READ_AHEAD {
            let coming = self.finished[finished.end..].iter().take(READ_AHEAD).step_by(8);
            warm(coming.map(|flit| flit.at()));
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
