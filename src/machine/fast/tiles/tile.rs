//! The lanes of one tile, and the sweep in which they advance.

use super::census::Census;
use super::code::routine::{Bound, Space};
use super::code::{Code, Effect, HAPPENED, LEAVES_LIST, NODE, PACKET, SERIAL, Target};
use super::columns::Columns;
use super::contest::Contest;
use super::parking::Parking;
use crate::ir::Word;
use crate::machine::rules::Observed;
use std::cell::RefCell;

#[derive(Clone, Default)]
pub struct Tile {
    pub lanes: Columns,
    pub parking: Parking,
    /// What the lanes ask for, while other verbs claim links.
    pub requests: Columns,
    /// Whether those have claimed one of its links.
    pub is_claimed: bool,
    /// After [`Self::advance`]: the lanes that have left.
    pub leavers: Columns,
    /// What has happened to each of those.
    pub fates: Vec<i32>,
    /// Likewise, the packets that have made their first hop.
    pub unlisted: Vec<u32>,
    /// Likewise, by effect: the words to store, each with its place in its variable.
    pub stores: Vec<Vec<(u32, Word)>>,
    /// Likewise, what lanes have observed.
    pub observed: Vec<Observed>,
    /// Likewise, the processors at which a figure may have grown.
    pub crowded: Vec<u32>,
    /// In the step of the last contest.
    pub hops: usize,
}

/// What a thread needs for one tile at a time.
#[derive(Default)]
pub struct Scratch {
    pub space: Space,
    pub results: Columns,
    pub contest: Contest,
    pub notable: Vec<u32>,
}

thread_local! {
    pub static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Tile {
    pub fn new(columns: usize) -> Self {
        Self { lanes: Columns::new(columns), ..Self::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.lanes.len() == 0 && self.parking.is_empty()
    }

    /// Moves the winners and runs them on, and takes out the lanes that leave. Returns how many
    /// numbers they draw. The `census`, if they have not been counted ahead, lacks those that leave.
    ///
    /// # Safety
    /// No other thread may use the counts of this tile's processors.
    pub unsafe fn advance(
        &mut self,
        code: &Code,
        advance: &Bound,
        census: Option<&Census>,
        Scratch { space, results, notable, .. }: &mut Scratch,
    ) -> u64 {
        advance.run(&self.lanes, results, space);
        // SAFETY: until they advance, all lanes are in the tile.
        census.inspect(|census| unsafe { census.count_out(&self.lanes[NODE]) });
        for (result, &column) in (HAPPENED + 1..).zip(&code.changed) {
            self.lanes.replace(column, results, result);
        }
        let draws = self.draws(code);
        self.stores.resize(code.effects.len(), Vec::new());
        for (&Effect { on, is_made, word }, stores) in code.effects.iter().zip(&mut self.stores) {
            results.find(is_made, notable);
            let made = notable.iter().map(|&it| (it as usize, word.word(results, it as usize)));
            match on {
                Target::Collection(collection) => {
                    let serials = &self.lanes[SERIAL];
                    let observed = |(lane, value): (usize, Word)| Observed {
                        rank: serials[lane] as u32,
                        collection,
                        value,
                    };
                    self.observed.extend(made.map(observed))
                }
                Target::Field(_, places, _) => {
                    let places = &results[places];
                    stores.extend(made.map(|(lane, word)| (places[lane] as u32, word)))
                }
            }
        }

        results.find(HAPPENED, notable);
        let happened = &results[HAPPENED];
        notable.retain(|&lane| {
            let happened = happened[lane as usize];
            if happened & LEAVES_LIST != 0 {
                self.unlisted.push(self.lanes[PACKET][lane as usize] as u32);
            }
            happened != LEAVES_LIST
        });
        self.fates.extend(notable.iter().map(|&lane| happened[lane as usize]));
        self.lanes.take(notable, &mut self.leavers);
        // SAFETY: those that are left are in the tile again.
        census.inspect(|census| unsafe { census.count_in(&self.lanes[NODE], &mut self.crowded) });
        draws
    }

    /// How many random numbers the lanes have drawn in the latest sweep.
    pub fn draws(&self, code: &Code) -> u64 {
        code.drawn.map_or(0, |drawn| self.lanes[drawn].iter().map(|&count| count as u64).sum())
    }
}
