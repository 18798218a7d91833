//! The first half of a step: the lanes of all tiles choose their links, and the best get them.

use super::code::{Code, NO_SEAT, NODE, SEAT, SERIAL, UNSOUND};
use super::columns::Columns;
use super::contest::{Contest, Merits};
use super::lanes::{Lanes, sweep};
use super::reading::Reader;
use super::tile::{Scratch, Tile};
use crate::ir::Topology;
use crate::machine::base::simd::prefetch;
use crate::machine::verbs::ledger::{Cargo, Ledger};
use smallvec::SmallVec;

impl Lanes {
    /// Has the lanes choose, and gives out the links unless other verbs may yet claim some. Returns
    /// how many numbers were drawn; or `None` if some lane needs the interpreter.
    pub fn choose(&mut self, reader: &Reader, others_claim_links: bool) -> Option<u64> {
        let is_review_due = self.is_review_due();
        let Self { code, uniforms, .. } = self;
        let classify = code.classify.as_ref().filter(|_| is_review_due);
        let classify = classify.map(|it| reader.bind(it, &mut uniforms.classify));
        let choose = reader.bind(&code.choose, &mut uniforms.choose);
        let counts: SmallVec<[_; 2]> =
            self.queues.iter().map(|&queue| reader.world.state.packets.counts(queue)).collect();
        self.awaits_claims = others_claim_links;
        sweep(&mut self.tiles, |tile, scratch| {
            classify.iter().for_each(|classify| tile.review(code, classify, &counts, scratch));
            let Scratch { space, results, contest, .. } = scratch;
            // The contest reads these at random, so the processor cannot tell that it needs them.
            tile.lanes[SERIAL].chunks(16).for_each(|line| prefetch(line.as_ptr()));
            choose.run(&tile.lanes, results, space);
            if let Some(drawn) = code.drawn {
                tile.lanes.replace(drawn, results, code.choices + code.rank_digits);
            }
            if others_claim_links {
                std::mem::swap(&mut tile.requests, results);
                (!tile.requests[0].contains(&UNSOUND)).then_some(())?;
            } else {
                tile.give_seats(code, results, contest)?;
            }
            Some(tile.draws(code))
        })
    }

    /// Gives out the links that the other verbs have left, if that was put off.
    pub fn yield_to_claims(&mut self, topology: &Topology, ledger: &Ledger) {
        if !std::mem::take(&mut self.awaits_claims) {
            return;
        }
        let Self { code, layout, tiles, .. } = self;
        for claim in ledger.claims().iter().filter(|claim| claim.cargo != Cargo::Offer) {
            tiles[layout.tile_of(claim.from)].is_claimed = true;
        }
        sweep(tiles, |tile, scratch| {
            let mut requests = std::mem::take(&mut tile.requests);
            for choice in 0..if std::mem::take(&mut tile.is_claimed) { code.choices } else { 0 } {
                for (seat, &node) in requests[choice].iter_mut().zip(&tile.lanes[NODE]) {
                    let usage =
                        || ledger.usage(topology, node as u32, layout.link_of(*seat).into());
                    if *seat >= 0 && usage().packets > 0 {
                        *seat = NO_SEAT;
                    }
                }
            }
            tile.give_seats(code, &mut requests, &mut scratch.contest)
                .expect("all lanes are sound");
            tile.requests = requests;
            Some(0)
        });
    }
}

impl Tile {
    /// `None` if some lane needs the interpreter.
    fn give_seats(
        &mut self,
        code: &Code,
        requests: &mut Columns,
        contest: &mut Contest,
    ) -> Option<()> {
        let (won, others) = requests.split_first_mut();
        let (later, others) = others.split_at(code.choices - 1);
        let merits = Merits::new(&others[..code.rank_digits], &self.lanes[SERIAL]);
        self.hops = contest.hold(merits, won, later)?;
        self.lanes.replace(SEAT, requests, 0);
        Some(())
    }
}
