//! One block's part in the steps of the whole machine: its hops to other blocks.

use super::contest::{Scratch, Waiting};
use super::inside::History;
use super::loads::Border;
use super::parcel::{BLOCK_BITS, Cube, MOST_DIMENSIONS, Parcel};
use super::parcels::Parcels;
use fearless_simd::Simd;

pub struct Subcube {
    pub inside: History,
    pub border: Border,
    waiting: Waiting,
    /// For each 64 processors: which are the target of several packets. Empty if none is.
    shared: Vec<u64>,
    /// The packets that have reached those, with their steps.
    pub delivered: Vec<(Parcel, u32)>,
    pub hops: u64,
}

/// What a block sent in one step, across each higher dimension in turn.
#[derive(Clone, Default)]
pub struct Outbox {
    pub parcels: Parcels,
    starts: [u32; (1 + MOST_DIMENSIONS - BLOCK_BITS) as usize],
}

impl Subcube {
    pub fn new(cube: Cube, inside: History, shared: Vec<u64>) -> Self {
        // A packet usually crosses half of the dimensions, and each hop has two ends.
        let ends = inside.finished.len() * (cube.dimensions - cube.block_bits) as usize;
        let (border, hops) = (Border::with_room(ends + ends / 8), inside.hops.len() as u64);
        let shared = if shared.iter().any(|&bits| bits != 0) { shared } else { Vec::new() };
        Self { inside, border, waiting: Waiting::default(), shared, delivered: Vec::new(), hops }
    }

    /// Takes in the packets of step `step` from the outboxes that were `sent`, and sends the next.
    #[inline(always)]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        cube: Cube,
        (index, step): (usize, u32),
        sent: &[Outbox],
        outbox: &mut Outbox,
        scratch: &mut Scratch,
    ) {
        let (trays, first_node) =
            ((cube.dimensions - cube.block_bits) as usize, (index as u32) << cube.block_bits);
        let arrivals = &mut scratch.winners;
        arrivals.clear();
        for tray in 0..trays {
            let Outbox { parcels, starts } = &sent[index ^ 1 << tray];
            arrivals.append(parcels, starts[tray] as usize..starts[tray + 1] as usize);
        }
        self.border.came(step, arrivals);
        self.inside.hand_over(step, arrivals);
        scratch.parcels.clear();
        arrivals.sift::<S, false>(simd, cube, cube.dimensions, &mut scratch.parcels);
        if !self.shared.is_empty() {
            let shares = |parcel: &&Parcel| {
                self.shared[parcel.at() as usize / 64] >> (parcel.at() % 64) & 1 == 1
            };
            self.delivered.extend(arrivals.iter().filter(shares).map(|&parcel| (parcel, step)));
        }

        outbox.parcels.clear();
        outbox.starts = [0; _];
        if scratch.parcels.is_empty() && self.waiting.is_empty() {
            return;
        }
        self.waiting.contest(simd, cube, first_node, scratch);
        self.border.going(step, &scratch.winners);
        for tray in 0..trays {
            scratch.winners.sift::<S, true>(
                simd,
                cube,
                cube.block_bits + 1 + tray as u32,
                &mut outbox.parcels,
            );
            outbox.starts[tray + 1] = outbox.parcels.len() as u32;
        }
        self.hops += outbox.parcels.len() as u64;
    }
}
