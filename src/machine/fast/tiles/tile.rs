//! The lanes of one tile, and the two sweeps over them that make a step.

use super::code::routine::{Bound, Space};
use super::code::{Code, HAPPENED, LEAVES_LANES, LEAVES_LIST, NODE, PACKET, SEAT, SERIAL};
use super::columns::Columns;
use super::contest::{Contest, Merits};
use super::parking::Parking;
use crate::machine::base::disjoint::Disjoint;
use crate::machine::state::packets::Load;
use std::cell::RefCell;

#[derive(Clone, Default)]
pub struct Tile {
    pub lanes: Columns,
    pub parking: Parking,
    /// After [`Self::advance`]: the lanes that have left.
    pub outbox: Outbox,
    /// Likewise, the packets that have made their first hop.
    pub unlisted: Vec<u32>,
    /// Likewise, the processors at which a figure may have grown.
    pub crowded: Vec<u32>,
    /// In the step of the last contest.
    pub hops: usize,
}

#[derive(Clone, Default)]
pub struct Outbox {
    pub rows: Vec<i32>,
    /// By row: whether it goes to the router, or else to another tile.
    pub stops: Vec<bool>,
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

/// How many packets of the lanes' queue each processor has, and how many it takes to matter.
pub struct Census<'a> {
    pub counts: Disjoint<'a, u32>,
    pub crowding: Crowding<'a>,
}

#[derive(Clone, Copy)]
pub struct Crowding<'a> {
    /// By processor: what other queues hold. Empty if there are none.
    pub others: &'a [Load],
    pub weight: Load,
    pub limit: Load,
}

impl Crowding<'_> {
    #[inline]
    pub fn matters(self, node: u32, count: u32) -> bool {
        let others = self.others.get(node as usize).copied().unwrap_or_default();
        (others + self.weight * count).max(self.limit) != self.limit
    }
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

    /// Moves the winners and runs them on, and takes out the lanes that leave. Those are not counted.
    ///
    /// # Safety
    /// No other thread may use the counts of this tile's processors.
    pub unsafe fn advance(
        &mut self,
        code: &Code,
        advance: &Bound,
        census: &Census,
        Scratch { space, results, notable, .. }: &mut Scratch,
    ) -> u64 {
        // SAFETY: until they advance, and once those that leave are gone, all lanes are in the tile.
        let count = |node: i32| unsafe { &mut census.counts.part(node as u32 as usize, 1)[0] };
        advance.run(&self.lanes, results, space);
        in_fours(&self.lanes[NODE], |node| *count(node) -= 1);
        for (result, &column) in (HAPPENED + 1..).zip(&code.changed) {
            self.lanes.replace(column, results, result);
        }
        let draws = self.draws(code);

        results.find(HAPPENED, notable);
        let happened = &results[HAPPENED];
        notable.retain(|&lane| {
            let happened = happened[lane as usize];
            if happened & LEAVES_LIST != 0 {
                self.unlisted.push(self.lanes[PACKET][lane as usize] as u32);
            }
            happened != LEAVES_LIST
        });
        self.outbox
            .stops
            .extend(notable.iter().map(|&it| happened[it as usize] & LEAVES_LANES != 0));
        self.lanes.take(notable, &mut self.outbox.rows);

        let (nodes, crowding) = (&self.lanes[NODE], census.crowding);
        let mut most = 0;
        in_fours(nodes, |node| {
            let count = count(node);
            *count += 1;
            most = most.max(*count);
        });
        if !crowding.others.is_empty() || crowding.matters(0, most) {
            let crowded = nodes.iter().filter(|&&node| crowding.matters(node as u32, *count(node)));
            self.crowded.extend(crowded.map(|&node| node as u32));
        }
        draws
    }

    /// How many random numbers the lanes have drawn in the latest sweep.
    pub fn draws(&self, code: &Code) -> u64 {
        code.drawn.map_or(0, |drawn| self.lanes[drawn].iter().map(|&count| count as u64).sum())
    }
}

/// The compiler unrolls no loop that tests bounds.
#[inline(always)]
fn in_fours(words: &[i32], mut visit: impl FnMut(i32)) {
    let (fours, rest) = words.as_chunks::<4>();
    fours.iter().for_each(|four| four.iter().for_each(|&word| visit(word)));
    rest.iter().for_each(|&word| visit(word));
}
