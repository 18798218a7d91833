//! The lanes of one tile, and the two sweeps over them that make a step.

use super::census::Census;
use super::code::routine::{Bound, Space};
use super::code::{Code, HAPPENED, LEAVES_LIST, NODE, Observation, PACKET, SEAT, SERIAL};
use super::columns::Columns;
use super::contest::{Contest, Merits};
use super::parking::Parking;
use crate::machine::rules::Observed;
use std::cell::RefCell;

#[derive(Clone, Default)]
pub struct Tile {
    pub lanes: Columns,
    pub parking: Parking,
    /// After [`Self::advance`]: the lanes that have left.
    pub leavers: Columns,
    /// What has happened to each of those.
    pub fates: Vec<i32>,
    /// Likewise, the packets that have made their first hop.
    pub unlisted: Vec<u32>,
    /// Likewise, a column of places and one of shares for each tally.
    pub shares: Columns,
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
    contest: Contest,
    notable: Vec<u32>,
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

    /// Gives each lane the seat that it wins, and changes nothing that lasts. Returns `None` if some
    /// lane needs the interpreter.
    pub fn contest(
        &mut self,
        code: &Code,
        choose: &Bound,
        Scratch { space, results, contest, .. }: &mut Scratch,
    ) -> Option<()> {
        choose.run(&self.lanes, results, space);
        let (won, others) = results.split_first_mut();
        let (later, others) = others.split_at(code.choices - 1);
        let merits = Merits::new(&others[..code.rank_digits], &self.lanes[SERIAL]);
        self.hops = contest.hold(merits, won, later)?;
        self.lanes.replace(SEAT, results, 0);
        if let Some(drawn) = code.drawn {
            self.lanes.replace(drawn, results, code.choices + code.rank_digits);
        }
        Some(())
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
        let first_share = HAPPENED + 1 + code.changed.len();
        for (result, &column) in (HAPPENED + 1..).zip(&code.changed) {
            self.lanes.replace(column, results, result);
        }
        self.shares.reshape(2 * code.tallies.len(), results.len());
        (0..2 * code.tallies.len())
            .for_each(|it| self.shares.replace(it, results, first_share + it));
        let draws = self.draws(code);
        for &Observation { collection, is_made, value } in &code.observations {
            results.find(is_made, notable);
            self.observed.extend(notable.iter().map(|&lane| {
                let (rank, value) =
                    (self.lanes[SERIAL][lane as usize] as u32, value.word(results, lane as usize));
                Observed { rank, collection, value }
            }));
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
