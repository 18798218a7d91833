//! Which flit crosses each link.
//!
//! Each wire has a seat for the best bid so far. A head that loses its seat bids for its next choice.
//! All links rank flits alike, so this ends as choosing in order of rank would.
//!
//! Whether a flit can move is as hard to predict as a coin, so the passes do not branch on it. They
//! take 64 flits at a time, set a bit for each that needs more, and then deal with those.

use super::{BufferId, Buffers, Head, NONE, Stream, Wire};
use crate::ir::{Link, Map};
use crate::machine::base::bits::{WORD, ones_from_top};
use crate::machine::verbs::route::choices::Choice;
use crate::machine::verbs::route::rank::Bid;
use crate::machine::verbs::route::traveller::Table;
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

/// What the head at the front of a buffer asks for.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The one that it would begin, by its latest bid.
    pub(super) stream: Stream,
    first_choice: Outlet,
    /// How many of its other choices it has tried in this step.
    tried: u32,
    /// The most flits that a buffer may hold, and still take it.
    most_held: u32,
    /// Whether it stands until the head has a link.
    is_lasting: bool,
}

/// A choice, as a wire and some of its buffers.
#[derive(Clone, Copy, Debug)]
struct Outlet {
    wire: u32,
    first: u32,
    end: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Seats {
    /// By wire, during a step. Bids are numbered as the streams are, and then the requests.
    bids: Vec<u32>,
    first_request: usize,
    /// By the buffer that a flit would leave: its priority, if its rank is not exact.
    priorities: Table,
    /// Likewise a head's choices after the first, if it has any.
    other_choices: Vec<SmallVec<[Outlet; 2]>>,
}

impl Buffers {
    /// The head at the front of a buffer asks for some channels of a link, or else for one of `others`.
    /// It needs room for `wanted` flits.
    #[inline(always)]
    pub fn request(
        &mut self,
        map: &Map,
        (Bid { rank, serial, packet }, priorities): (Bid, &Table),
        (link, channels, others): (Link, Range<u8>, &[Choice]),
        wanted: u32,
        is_lasting: bool,
    ) {
        let worm = &self.worms[packet as usize];
        let (Head::In(from), flits) = (worm.head, worm.flits) else { return };
        if !rank.is_exact() {
            let priority = priorities.row(packet);
            self.seats.priorities.row_mut(from.0, priority.len()).copy_from_slice(priority);
        }
        let may_choose = !others.is_empty();
        if may_choose {
            self.keep_choices(map, from, others);
        }
        let first_choice = self.outlet(map, link, channels);
        let (wire, to) = (first_choice.wire, from);
        self.requests.push(Request {
            stream: Stream {
                rank,
                serial,
                packet,
                from,
                to,
                wire,
                flit: 0,
                flits,
                may_choose,
                is_landing: false,
            },
            first_choice,
            tried: 0,
            most_held: self.depth.saturating_sub(wanted),
            is_lasting,
        });
    }

    fn keep_choices(&mut self, map: &Map, BufferId(from): BufferId, choices: &[Choice]) {
        self.seats.other_choices.resize_with(self.lines.len(), SmallVec::new);
        self.seats.other_choices[from as usize].clear();
        for choice in choices {
            let outlet = self.outlet(map, choice.link, choice.channels.clone());
            self.seats.other_choices[from as usize].push(outlet);
        }
    }

    #[inline(always)]
    fn outlet(&mut self, map: &Map, link: Link, channels: Range<u8>) -> Outlet {
        let place = map.topology.wire(link.from, link.number.into());
        if self.link_places[place] == 0 {
            self.link_places[place] = self.add_wire(Wire { link, far: map.across(link) }, false);
        }
        let wire = self.link_places[place] - 1;
        let base = wire * self.channels;
        Outlet {
            wire,
            first: base + u32::from(channels.start),
            end: base + u32::from(channels.end),
        }
    }

    /// Gives each wire that `is_free` to its best flit.
    pub fn contest(&mut self, step: u64, is_free: impl Fn(&[Wire], u32) -> bool + Copy) {
        if self.unheard_in != step {
            self.unheard.clear();
        }
        self.unheard.iter().for_each(|id| self.counts[id.index()] += 1);
        self.seats.bids.resize(self.wires.len(), NONE);
        self.seats.first_request = self.streams.len();

        for piece in pieces(self.streams.len()) {
            let (counts, seats) = (&self.counts[..], &mut self.seats.bids[..]);
            let mut rivals = 0;
            for (bid, stream) in piece.clone().zip(&self.streams[piece.clone()]).rev() {
                let can_move = (counts[stream.from.index()] > 0)
                    & (counts[stream.to.index()] < self.depth)
                    & is_free(&self.wires, stream.wire);
                rivals = 2 * rivals + sit(&mut seats[stream.wire as usize], bid, can_move);
            }
            ones_from_top(rivals, piece.start).for_each(|bid| self.challenge(bid, is_free));
        }
        for piece in pieces(self.requests.len()) {
            let mut rivals = 0;
            for index in piece.clone().rev() {
                self.requests[index].tried = 0;
                let mut can_move = self.aim(index, self.requests[index].first_choice, is_free);
                if self.requests[index].stream.may_choose && !can_move {
                    can_move = self.aim_elsewhere(index, is_free);
                }
                let seat = &mut self.seats.bids[self.requests[index].stream.wire as usize];
                rivals = 2 * rivals + sit(seat, self.seats.first_request + index, can_move);
            }
            let rivals = ones_from_top(rivals, self.seats.first_request + piece.start);
            rivals.for_each(|bid| self.challenge(bid, is_free));
        }
        self.unheard.drain(..).for_each(|id| self.counts[id.index()] -= 1);
    }

    /// Turns a request to the emptiest channel of an outlet that is open to it. Returns whether any is.
    #[inline(always)]
    fn aim(
        &mut self,
        index: usize,
        outlet: Outlet,
        is_free: impl Fn(&[Wire], u32) -> bool,
    ) -> bool {
        let (Outlet { wire, first, end }, request) = (outlet, &mut self.requests[index]);
        let mut emptiest = u64::MAX;
        for id in first..end {
            let flits =
                self.counts[id as usize] | u32::from(self.is_held[id as usize]).wrapping_neg();
            emptiest = emptiest.min(u64::from(flits) << 32 | u64::from(id));
        }
        (request.stream.wire, request.stream.to) = (wire, BufferId(emptiest as u32));
        ((emptiest >> 32) as u32 <= request.most_held) & is_free(&self.wires, wire)
    }

    /// The same for the next of its other choices that has an open channel.
    fn aim_elsewhere(&mut self, index: usize, is_free: impl Fn(&[Wire], u32) -> bool) -> bool {
        loop {
            let request = &mut self.requests[index];
            let choices = &self.seats.other_choices[request.stream.from.0 as usize];
            let Some(&outlet) = choices.get(request.tried as usize) else { return false };
            request.tried += 1;
            if self.aim(index, outlet, &is_free) {
                return true;
            }
        }
    }

    /// A bid has found its seat taken. The better keeps it, and the other goes on if it has a choice.
    #[inline(always)]
    fn challenge(&mut self, mut bid: usize, is_free: impl Fn(&[Wire], u32) -> bool) {
        loop {
            let stream = self.bidder(bid);
            let (wire, seated) = (stream.wire as usize, self.seats.bids[stream.wire as usize]);
            if seated == NONE {
                return self.seats.bids[wire] = bid as u32;
            }
            let holder = self.bidder(seated as usize);
            let wins = self.order(stream, holder).is_lt();
            let may_choose = select_unpredictable(wins, holder, stream).may_choose;
            self.seats.bids[wire] = select_unpredictable(wins, bid as u32, seated);
            bid = select_unpredictable(wins, seated as usize, bid);
            if !(may_choose && self.aim_elsewhere(bid - self.seats.first_request, &is_free)) {
                return;
            }
        }
    }

    #[inline(always)]
    fn bidder(&self, bid: usize) -> &Stream {
        match bid.checked_sub(self.seats.first_request) {
            Some(index) => &self.requests[index].stream,
            None => &self.streams[bid],
        }
    }

    /// Winners first.
    #[inline(always)]
    fn order(&self, a: &Stream, b: &Stream) -> Ordering {
        let bid = |it: &Stream| Bid { rank: it.rank, serial: it.serial, packet: it.from.0 };
        bid(a).order(&bid(b), &self.seats.priorities).then(a.flit.cmp(&b.flit))
    }

    /// After the contest: the streams and heads that have a seat, or those that have none.
    pub fn bidders(&self, are_seated: bool) -> impl Iterator<Item = &Stream> {
        let heads = self.requests.iter().map(|request| &request.stream);
        let bids = (0..).zip(self.streams.iter().chain(heads));
        bids.filter(move |(bid, it)| (self.seats.bids[it.wire as usize] == *bid) == are_seated)
            .map(|(_, stream)| stream)
    }

    /// Those with a seat, best first.
    pub fn winners(&self) -> Vec<&Stream> {
        let mut winners: Vec<&Stream> = self.bidders(true).collect();
        winners.sort_unstable_by(|a, b| self.order(a, b));
        winners
    }

    /// Moves a flit of each stream that has a seat, and returns how many. The packets whose landing
    /// ends are added to `landed`.
    pub fn move_streams(&mut self, landed: &mut Vec<u32>) -> u64 {
        let mut moved = 0;
        // From the end, so that a stream that takes the place of another has had its turn.
        for piece in pieces(self.streams.len()).rev() {
            let (counts, seats) = (&mut self.counts[..], &mut self.seats.bids[..]);
            let mut tails = 0;
            for (bid, stream) in piece.clone().zip(&mut self.streams[piece.clone()]).rev() {
                let moves = rise(&mut seats[stream.wire as usize], bid);
                counts[stream.from.index()] -= u32::from(moves);
                counts[stream.to.index()] += u32::from(moves & !stream.is_landing);
                stream.flit += u32::from(moves);
                moved += u64::from(moves);
                tails = 2 * tails + u64::from(stream.flit == stream.flits);
            }
            for index in ones_from_top(tails, piece.start) {
                let stream = self.streams.swap_remove(index);
                self.end_stream(&stream);
                if stream.is_landing {
                    self.leave(stream.packet);
                    landed.push(stream.packet);
                }
            }
        }
        moved
    }

    /// Then moves the heads that have seats, and shows each to `cross` with its wire.
    #[inline]
    pub fn move_heads(&mut self, mut cross: impl FnMut(u32, Wire)) {
        for piece in pieces(self.requests.len()).rev() {
            let (mut winners, mut over) = (0, 0);
            for (index, request) in piece.clone().zip(&self.requests[piece.clone()]).rev() {
                let seat = &mut self.seats.bids[request.stream.wire as usize];
                let has_won = rise(seat, self.seats.first_request + index);
                winners = 2 * winners + u64::from(has_won);
                over = 2 * over + u64::from(has_won | !request.is_lasting);
            }
            for index in ones_from_top(winners, piece.start) {
                let stream = self.requests[index].stream;
                self.move_head(stream);
                cross(stream.packet, self.wires[stream.wire as usize]);
            }
            let losers = ones_from_top(over & !winners, piece.start);
            self.due.extend(losers.map(|index| self.requests[index].stream.from));
            ones_from_top(over, piece.start).for_each(|index| _ = self.requests.swap_remove(index));
        }
    }
}

/// The numbers below `count`, as many at a time as a word has bits.
#[inline]
fn pieces(count: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let length = WORD.get();
    (0..count).step_by(length).map(move |first| first..count.min(first + length))
}

/// Seats a bid that can move, unless the seat is taken: then returns 1.
#[inline(always)]
fn sit(seat: &mut u32, bid: usize, can_move: bool) -> u64 {
    let is_taken = *seat != NONE;
    *seat = select_unpredictable(can_move & !is_taken, bid as u32, *seat);
    u64::from(can_move & is_taken)
}

/// Whether a bid has this seat, which is then free for the next step.
#[inline(always)]
fn rise(seat: &mut u32, bid: usize) -> bool {
    let has_won = *seat == bid as u32;
    *seat = select_unpredictable(has_won, NONE, *seat);
    has_won
}
