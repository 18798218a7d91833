//! One block's part in the steps of the whole machine: its hops to other blocks.

use super::census::Border;
use super::contest::{Desk, Waiting};
use super::flit::{BLOCK_BITS, Cube, Flit, MOST_DIMENSIONS};
use super::flits::Flits;
use super::inside::History;
use fearless_simd::Simd;

pub struct Block {
    pub inside: History,
    pub border: Border,
    waiting: Waiting,
    /// For each 64 processors: which are the target of several packets. Empty if none is.
    shared: Vec<u64>,
    /// The packets that have reached those, with their steps.
    pub delivered: Vec<(Flit, u32)>,
    pub hops: u64,
}

/// What a block sent in one step, across each higher dimension in turn.
#[derive(Clone, Default)]
pub struct Post {
    pub flits: Flits,
    starts: [u32; (1 + MOST_DIMENSIONS - BLOCK_BITS) as usize],
}

impl Block {
    pub fn new(cube: Cube, inside: History, shared: &[u64]) -> Self {
        // A packet usually crosses half of the dimensions, and each hop has two ends.
        let ends = inside.finished.len() * (cube.dimensions - cube.block_bits) as usize;
        let (border, hops) = (Border::with_room(ends + ends / 8), inside.hops.len() as u64);
        let shared =
            if shared.iter().any(|&bits| bits != 0) { shared.to_vec() } else { Vec::new() };
        Self { inside, border, waiting: Waiting::default(), shared, delivered: Vec::new(), hops }
    }

    /// Takes in the packets of step `step` from the posts that were `sent`, and sends the next.
    #[inline(always)]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        cube: Cube,
        (index, step): (usize, u32),
        sent: &[Post],
        post: &mut Post,
        desk: &mut Desk,
    ) {
        let (trays, first_node) =
            ((cube.dimensions - cube.block_bits) as usize, (index as u32) << cube.block_bits);
        let arrivals = &mut desk.winners;
        arrivals.clear();
        for tray in 0..trays {
            let Post { flits, starts } = &sent[index ^ 1 << tray];
            arrivals.append(flits, starts[tray] as usize..starts[tray + 1] as usize);
        }
        self.border.came(step, arrivals);
        self.inside.hand_over(step, arrivals);
        desk.flits.clear();
        arrivals.sift::<S, false>(simd, cube.dimensions, &mut desk.flits);
        if !self.shared.is_empty() {
            let shares =
                |flit: &&Flit| self.shared[flit.at() as usize / 64] >> (flit.at() % 64) & 1 == 1;
            self.delivered.extend(arrivals.iter().filter(shares).map(|&flit| (flit, step)));
        }

        post.flits.clear();
        post.starts = [0; _];
        if desk.flits.is_empty() && self.waiting.is_empty() {
            return;
        }
        self.waiting.contest(simd, cube, first_node, desk);
        self.border.going(step, &desk.winners);
        for tray in 0..trays {
            desk.winners.sift::<S, true>(simd, BLOCK_BITS + 1 + tray as u32, &mut post.flits);
            post.starts[tray + 1] = post.flits.len() as u32;
        }
        self.hops += post.flits.len() as u64;
    }
}
