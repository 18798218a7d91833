//! One step's contests for the links of a block, in short passes without unpredictable branches.

use super::parcel::Cube;
use super::parcels::{BATCH, Parcels};
use super::queue::Queue;
use fearless_simd::{prelude::*, u32x16};
use std::hint::select_unpredictable;

/// The packets of a block that wait for links.
#[derive(Default)]
pub struct Waiting {
    /// Lost their links once. Most win the next time, so they are not worth a queue yet.
    lost: Parcels,
    /// Links with a queue.
    link_queues: Vec<(u32, Queue)>,
}

/// One thread's scratch space.
#[derive(Default)]
pub struct Scratch {
    /// The packets that ask for links, and after a contest those that won.
    pub parcels: Parcels,
    pub winners: Parcels,
    losers: Parcels,
    /// For each that asks: its link, its key, and the best key there.
    links: Vec<u32>,
    keys: Vec<u32>,
    rivals: Vec<u32>,
    /// By link, and zero between contests: the best key, and the number of its gate.
    best: Vec<u32>,
    gate: Vec<u32>,
    spare_queues: Vec<Queue>,
}

impl Scratch {
    pub fn new(cube: Cube) -> Self {
        let links = (cube.dimensions as usize) << cube.block_bits;
        Self { best: vec![0; links], gate: vec![0; links], ..Self::default() }
    }
}

impl Waiting {
    pub fn is_empty(&self) -> bool {
        self.lost.is_empty() && self.link_queues.is_empty()
    }

    /// Lets the scratch's packets, none of which is at its target, compete with those that wait.
    #[inline(always)]
    pub fn contest<S: Simd>(
        &mut self,
        simd: S,
        cube: Cube,
        first_node: u32,
        scratch: &mut Scratch,
    ) {
        let arrivals = scratch.parcels.len();
        scratch.parcels.take(&mut self.lost);
        self.bid(cube, first_node, scratch);
        let newcomers = judge(simd, arrivals, scratch);
        self.hold(simd, cube, newcomers, scratch);
    }

    /// Finds the best key at each link. The first of a queue joins in only if it is going to win.
    #[inline(always)]
    fn bid(&mut self, cube: Cube, first_node: u32, scratch: &mut Scratch) {
        let Scratch { best, gate, parcels, links, keys, rivals, .. } = scratch;
        let (count, room) = (parcels.len(), parcels.len() + self.link_queues.len() + BATCH);
        for list in [&mut *links, keys, rivals].into_iter().filter(|list| list.len() < room) {
            list.resize(room, 0);
        }
        let (best, links, keys) = (&mut best[..], &mut links[..], &mut keys[..]);
        for ((link, key), &parcel) in links.iter_mut().zip(&mut *keys).zip(parcels.batches()) {
            (*link, *key) = (cube.link(parcel), cube.key(parcel));
        }
        for (&link, &key) in links.iter().zip(&keys[..count]) {
            best[link as usize] = key.max(best[link as usize]);
        }
        let (opening, mut opened) = (&mut rivals[..], 0);
        for (number, &(link, ref queue)) in (0..).zip(&self.link_queues) {
            (gate[link as usize], opening[opened]) = (number + 1, number);
            opened += usize::from(queue.best > best[link as usize]);
        }
        for (at, &number) in (count..).zip(&opening[..opened]) {
            let (link, ref mut queue) = self.link_queues[number as usize];
            parcels.push(cube.parcel_with(queue.best, first_node | link & cube.last_node()));
            (links[at], keys[at], best[link as usize]) = (link, queue.best, queue.best);
            queue.pop();
        }
    }

    /// Puts the losers in their queues, but for the first `newcomers` at links that have none.
    #[inline(always)]
    fn hold<S: Simd>(&mut self, simd: S, cube: Cube, newcomers: usize, scratch: &mut Scratch) {
        for (index, &parcel) in scratch.losers.iter().enumerate() {
            let gate = &mut scratch.gate[cube.link(parcel) as usize];
            if *gate == 0 && index < newcomers {
                self.lost.push(parcel);
                continue;
            } else if *gate == 0 {
                self.link_queues
                    .push((cube.link(parcel), scratch.spare_queues.pop().unwrap_or_default()));
                *gate = self.link_queues.len() as u32;
            }
            self.link_queues[*gate as usize - 1].1.push(simd, cube.key(parcel));
        }
        let mut open = 0;
        while let Some((link, queue)) = self.link_queues.get(open) {
            scratch.gate[*link as usize] = 0;
            match queue.best {
                0 => scratch.spare_queues.push(self.link_queues.swap_remove(open).1),
                _ => open += 1,
            }
        }
    }
}

/// Parts the winners from the losers. Returns how many of the first `arrivals` lose.
#[inline(always)]
fn judge<S: Simd>(simd: S, arrivals: usize, scratch: &mut Scratch) -> usize {
    let Scratch { best, parcels, links, keys, rivals, winners, losers, .. } = scratch;
    let (best, links, mut newcomers) = (&mut best[..], &links[..parcels.len()], 0);
    // The winner clears its link. A loser that comes after it finds 0, which is not its key either.
    for ((rival, &link), &key) in rivals.iter_mut().zip(links).zip(&*keys) {
        let best = &mut best[link as usize];
        *rival = *best;
        *best = select_unpredictable(*rival == key, 0, *rival);
    }
    winners.clear();
    losers.clear();
    for first in (0..parcels.len()).step_by(BATCH) {
        let keys = u32x16::from_slice(simd, &keys[first..][..BATCH]);
        let wins = keys.simd_eq(u32x16::from_slice(simd, &rivals[first..][..BATCH])).to_bitmask();
        let before = |end: usize| (1 << end.saturating_sub(first).min(BATCH)) - 1;
        winners.pick(simd, parcels, first, wins & before(parcels.len()));
        losers.pick(simd, parcels, first, !wins & before(parcels.len()));
        newcomers += (!wins & before(arrivals)).count_ones() as usize;
    }
    newcomers
}
