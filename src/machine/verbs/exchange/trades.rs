//! One step of an exchange, taken plainly.

use super::Exchanging;
use super::evaluate::{LONGEST_RUN, as_words, each_run};
use super::pairing::{Pair, Pairing};
use super::plan::{ExchangePlan, Subject};
use crate::ir::{Domain, Exchange, FieldId, Items, Op, Order, QueueId, Role, Span, Uses, Word};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::convert;
use crate::machine::rules::{BATCH, Batch, Effects};
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::{Cause, Halt, Outcome};
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::ledger::{Cargo, Claim, Ledger};
use fearless_simd::Level;
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

/// A free slot, where a packet's handle would be.
const FREE: Word = -1;

/// What one step of an exchange is going to do.
pub struct Trades<'a> {
    op: &'a Op,
    exchange: &'a Exchange,
    plan: Arc<ExchangePlan>,
    pairing: Arc<Pairing>,
    slots: usize,
    is_first: bool,
    /// In order, if anything can tell. Empty if the step is over and done with.
    pairs: Arc<Vec<Pair>>,
    /// The field and index of each word of an item; empty for packets.
    words: Arc<[(FieldId, usize)]>,
    /// By word of the low item and then of the high one, and by pair: the items after `meet`.
    /// Empty if they are in their new places already.
    items: Vec<Vec<Word>>,
    /// By pair.
    trades: Vec<bool>,
}

impl<'a> Trades<'a> {
    pub fn decide(
        world: &mut World,
        (op, exchange): (&'a Op, &'a Exchange),
        exchanging: &Exchanging,
        pairing: Arc<Pairing>,
        is_shared: bool,
    ) -> Outcome<Self> {
        let (slots, is_first) = (exchanging.slots, exchanging.taken == 1);
        let mut step = Self {
            op,
            exchange,
            plan: exchanging.plan.clone(),
            pairs: Arc::default(),
            pairing,
            slots,
            is_first,
            words: Arc::new([]),
            items: Vec::new(),
            trades: Vec::new(),
        };
        match Subject::of(world, &step.plan, exchange, slots)? {
            Subject::Words(words) => {
                step.words = words;
                if !is_shared && !world.is_tracing() {
                    return step.trade_in_place(world).map(|()| step);
                }
                step.pairs = step.pairing.pairs(world.is_tracing());
                step.items = step.gather_words(world);
            }
            Subject::Queue { queue, .. } => {
                step.pairs = step.pairing.pairs(true);
                if is_first {
                    step.tidy(world)?;
                }
                step.items = step.gather_packets(world, queue)?;
            }
        }
        step.compare(world)?;
        Ok(step)
    }

    pub fn span(&self) -> Span {
        self.op.span
    }

    pub fn domain(&self) -> &Domain {
        &self.exchange.domain
    }

    pub fn uses(&self) -> &Uses {
        &self.plan.uses
    }

    /// In one item.
    pub fn words(&self) -> usize {
        self.plan.words
    }

    /// The field and index of each word that it may change.
    pub fn places(&self) -> impl Iterator<Item = (FieldId, usize)> {
        self.words.iter().copied().chain(self.exchange.traded.map(|field| (field, 0)))
    }

    fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// Nothing else needs the old items, so each batch of pairs trades while it is in cache.
    fn trade_in_place(&mut self, world: &mut World) -> Outcome {
        let mut fields: Vec<FieldId> = self.words.iter().map(|&(field, _)| field).collect();
        fields.sort_unstable();
        fields.dedup();
        let take = |&field: &FieldId| world.state.replace_field(field, Arc::default());
        let mut taken: Vec<_> = fields.iter().map(take).collect();
        let columns: Vec<_> =
            taken.iter_mut().map(|it| Disjoint::new(&mut Arc::make_mut(it)[..])).collect();
        let place = |&(field, index): &(FieldId, usize)| {
            let len = world.program().fields[field.index()].len.unwrap_or(1);
            (&columns[fields.partition_point(|&it| it < field)], len, index)
        };
        let (places, kernel): (Vec<_>, _) =
            (self.words.iter().map(place).collect(), &self.plan.pair);
        // The elements of arrays lie apart, and `traded` is set a pair at a time.
        let has_runs = self.exchange.traded.is_none() && places.iter().all(|&(_, len, _)| len == 1);
        let (pairs, run) =
            self.pairing.runs(if has_runs { LONGEST_RUN.min(BATCH.get()) } else { 1 });
        let load = |batch: &mut Batch, rows: Range<usize>| {
            for (locals, is_high) in [(&self.exchange.lo, false), (&self.exchange.hi, true)] {
                for (&place, &local) in places.iter().zip(locals) {
                    let (words_at, slots) = (words_of(place), batch.local_mut(kernel, local));
                    vectorised!(Level::new(), _simd => each_run(&pairs[rows.clone()], run, #[inline(always)] |pair, lanes| {
                        let words = words_at(if is_high { pair.high } else { pair.low }, lanes.len());
                        // SAFETY: no processor is in two pairs.
                        slots[lanes].copy_from_slice(unsafe { &*words });
                    }));
                }
            }
        };
        let store = |batch: &Batch, rows: Range<usize>| {
            let trades = batch.output(kernel, 0);
            for (word, &place) in places.iter().enumerate() {
                let words_at = words_of(place);
                let [lows, highs] =
                    [0, places.len()].map(|end| batch.output(kernel, 1 + end + word));
                vectorised!(Level::new(), _simd => each_run(&pairs[rows.clone()], run, #[inline(always)] |pair, lanes| {
                    // SAFETY: no processor is in two pairs.
                    let low_words = unsafe { &mut *words_at(pair.low, lanes.len()) };
                    // SAFETY: as above.
                    let high_words = unsafe { &mut *words_at(pair.high, lanes.len()) };
                    let items = [&trades[lanes.clone()], &lows[lanes.clone()], &highs[lanes]];
                    trade(low_words, high_words, items);
                }));
            }
        };
        let trades = self.plan.compare(world, self.exchange, (&pairs, run), load, store);
        fields
            .into_iter()
            .zip(taken)
            .for_each(|(field, it)| _ = world.state.replace_field(field, it));
        if self.exchange.traded.is_some() {
            self.pairs = pairs;
        }
        trades.map(|trades| self.trades = trades)
    }

    fn gather_words(&self, world: &World) -> Vec<Vec<Word>> {
        let column = |high: bool, (field, index): (FieldId, usize)| {
            let (words, len) = (
                &world.state.fields[field.index()][index..],
                world.program().fields[field.index()].len.unwrap_or(1),
            );
            let mut column = vec![0; self.pairs().len()];
            convert(&mut column, self.pairs(), |it| {
                words[if high { it.high } else { it.low } as usize * len]
            });
            column
        };
        [false, true]
            .into_iter()
            .flat_map(|high| self.words.iter().map(move |&word| column(high, word)))
            .collect()
    }

    /// The low ends' largest packets and the high ends' smallest.
    fn gather_packets(&self, world: &World, queue: QueueId) -> Outcome<Vec<Vec<Word>>> {
        let (packets, mut items) = (&world.state.packets, vec![Vec::new(); 2]);
        for &Pair { low, high, .. } in self.pairs() {
            for node in [low.min(high), low.max(high)] {
                if packets.count(queue, node) > self.slots {
                    return Err(self.overfull(world, queue, node));
                }
                if let Some(packet) =
                    packets.iter(queue, node).find(|&packet| packets.routed[packet as usize])
                {
                    let (message, hint) = Cause::Routed { serial: packets.serial[packet as usize] }
                        .explain(world.program());
                    return Err(world.fault(
                        self.span(),
                        Some(node),
                        format!("{message}, at {}", world.program().topology.describe(node)),
                        hint,
                    ));
                }
            }
            let full =
                packets.first(queue, low).filter(|_| packets.count(queue, low) == self.slots);
            items[0].push(full.map_or(FREE, |first| packets.previous(first).into()));
            items[1].push(packets.first(queue, high).map_or(FREE, Word::from));
        }
        Ok(items)
    }

    fn overfull(&self, world: &World, queue: QueueId, node: u32) -> Halt {
        let (program, count) = (world.program(), world.state.packets.count(queue, node));
        let name = &program.queues[queue.index()].name;
        let message = format!(
            "`{name}` holds {count} packets at {}, more than `slots: {}`",
            program.topology.describe(node),
            self.slots
        );
        world.fault(
            self.span(),
            Some(node),
            message,
            "raise `slots`, or spread the packets out first",
        )
    }

    fn compare(&mut self, world: &mut World) -> Outcome {
        let Self { exchange, plan, pairs, items, .. } = self;
        if let Items::Places { .. } = exchange.items {
            self.trades = plan.compare_columns(world, exchange, pairs, items)?;
            return Ok(());
        }
        let replays = matches!(exchange.order, Order::Swap(_));
        let trades = |pair: usize| if replays { pairs[pair].swap } else { items[1][pair] != FREE };
        self.trades = (0..pairs.len()).map(trades).collect();
        let is_full = |&pair: &usize| items[0][pair] != FREE && items[1][pair] != FREE;
        let full: Vec<usize> = (0..pairs.len()).filter(is_full).collect();
        let mut held = [0, 1].map(|end| full.iter().map(|&pair| items[end][pair]).collect());
        let pairs: Vec<Pair> = full.iter().map(|&pair| pairs[pair]).collect();
        for (pair, trades) in
            full.into_iter().zip(plan.compare_columns(world, exchange, &pairs, &mut held)?)
        {
            self.trades[pair] = trades;
        }
        Ok(())
    }

    /// Counts what is on each link. The ledger is needed only if other verbs share the step.
    pub fn claim(&self, world: &mut World, ledger: Option<&mut Ledger>) -> Outcome {
        let (span, words) = (self.span(), self.plan.words);
        let Some(ledger) = ledger else {
            world.note_wires(self.pairing.clone(), 1);
            let first = self.pairing.first_pair();
            return first.map_or(Ok(()), |it| world.note_link_words(span, it.low, it.high, words));
        };
        for pair @ &Pair { low, high, .. } in self.pairing.pairs(true).iter() {
            let (link, cargo) =
                (pair.link(&world.program().topology), Cargo::Exchange { words: words as u32 });
            let back = world.program().topology.back(low, link);
            ledger.claim(world, Claim { from: low, to: high, link, cargo, span })?;
            ledger.claim(world, Claim { from: high, to: low, link: back, cargo, span })?;
        }
        Ok(())
    }

    /// The ends that send their items only to have them compared: from, to, and the words.
    pub fn compared_only(&self) -> impl Iterator<Item = (u32, u32, u32)> + '_ {
        let are_packets = matches!(self.exchange.items, Items::Packets { .. });
        self.pairs().iter().zip(&self.trades).enumerate().flat_map(
            move |(index, (pair, &trades))| {
                let stays =
                    move |end: usize| !trades || (are_packets && self.items[end][index] == FREE);
                let ends = [(pair.low, pair.high), (pair.high, pair.low)].into_iter().enumerate();
                ends.filter(move |&(end, _)| stays(end))
                    .map(|(_, (from, to))| (from, to, self.plan.words as u32))
            },
        )
    }

    pub fn apply(&self, world: &mut World, crossings: &mut Vec<Crossing>) {
        let pairs = || self.pairs().iter().zip(&self.trades).enumerate();
        if let Some(field) = self.exchange.traded {
            let traded = world.state.field_mut(field);
            for run in self.domain().runs().iter().filter(|_| self.is_first) {
                traded[run.start as usize..run.end as usize].fill(0);
            }
            for (_, (pair, &trades)) in pairs() {
                traded[pair.low as usize] |= Word::from(trades);
                traded[pair.high as usize] |= Word::from(trades);
            }
        }
        if let Items::Packets { .. } = self.exchange.items {
            for (index, (pair, _)) in pairs().filter(|(_, (_, trades))| **trades) {
                let moves = [(self.items[0][index], pair.high), (self.items[1][index], pair.low)];
                crossings.extend(
                    moves
                        .into_iter()
                        .filter(|&(packet, _)| packet != FREE)
                        .map(|(packet, to)| Crossing { packet: packet as u32, to }),
                );
            }
            return;
        }
        if world.is_tracing() {
            self.trace(world);
        }
        let (lows, highs) = self.items.split_at(self.items.len() / 2);
        for (&(field, at), (lows, highs)) in self.words.iter().zip(lows.iter().zip(highs)) {
            let len = world.program().fields[field.index()].len.unwrap_or(1);
            let words = &mut world.state.field_mut(field)[at..];
            for ((_, (pair, &trades)), (&low, &high)) in pairs().zip(lows.iter().zip(highs)) {
                (words[pair.low as usize * len], words[pair.high as usize * len]) =
                    select_unpredictable(trades, (high, low), (low, high));
            }
        }
    }

    fn trace(&self, world: &mut World) {
        let Items::Places { name, .. } = &self.exchange.items else { return };
        let (name, program): (Arc<str>, _) = (name.as_str().into(), world.program.clone());
        let fields = &program.fields;
        if self.words.iter().any(|(field, _)| fields[field.index()].role != Role::State) {
            return;
        }
        for (pair, (&Pair { low, high, .. }, &trades)) in
            self.pairs().iter().zip(&self.trades).enumerate()
        {
            if trades {
                world.trace(|| Event::Swap {
                    a: low,
                    b: high,
                    name: name.clone(),
                    words: self.words.clone(),
                });
            } else if self.exchange.meet.is_some() {
                let places = [low, high]
                    .into_iter()
                    .flat_map(|node| self.words.iter().map(move |&word| (node, word)));
                for ((node, (field, index)), column) in places.zip(&self.items) {
                    let (len, value) = (fields[field.index()].len.unwrap_or(1), column[pair]);
                    if world.state.fields[field.index()][node as usize * len + index] != value {
                        world.trace(|| Event::Set { node, field, index, value });
                    }
                }
            }
        }
    }

    /// Puts the queue at each paired processor in order of key, then serial.
    pub fn tidy(&self, world: &mut World) -> Outcome {
        let (Items::Packets { queue, .. }, 2..) = (&self.exchange.items, self.slots) else {
            return Ok(());
        };
        let packets = &world.state.packets;
        let nodes = self.pairs().iter().flat_map(|pair| [pair.low, pair.high]);
        let nodes: Vec<u32> = nodes.filter(|&node| packets.count(*queue, node) > 1).collect();
        let handles: Vec<u32> = nodes.iter().flat_map(|&node| packets.iter(*queue, node)).collect();
        let mut effects = Effects::default();
        let keys = self.plan.keys(
            world,
            handles.len(),
            |_, rows| as_words(&handles[rows]),
            |row| packets.node(handles[row]),
            &mut effects,
        );
        world.check(&effects)?;
        let (packets, mut start, mut order) = (world.state.packets_mut(), 0, Vec::new());
        for node in nodes {
            order.clear();
            order.extend(start..start + packets.count(*queue, node) as u32);
            start += order.len() as u32;
            let rank = |row: u32| {
                keys.iter()
                    .map(move |key| key[row as usize])
                    .chain([packets.serial[handles[row as usize] as usize].into()])
            };
            order.sort_unstable_by(|&a, &b| rank(a).cmp(rank(b)));
            order.iter_mut().for_each(|row| *row = handles[*row as usize]);
            packets.reorder(*queue, node, &order);
        }
        Ok(())
    }
}

/// Stores each low item and each high one, at the other end where `trades` is 1.
#[inline(always)]
fn trade(low_words: &mut [Word], high_words: &mut [Word], [trades, lows, highs]: [&[Word]; 3]) {
    for lane in 0..trades.len() {
        let change = (lows[lane] ^ highs[lane]) & -trades[lane];
        low_words[lane] = lows[lane] ^ change;
        high_words[lane] = highs[lane] ^ change;
    }
}

/// By processor, where an element of a field is, with the words after it. It keeps its own copy of
/// the field's bounds, which would otherwise be loaded again after every store.
#[inline(always)]
fn words_of<'a>(
    (column, len, index): (&'a Disjoint<'a, Word>, usize, usize),
) -> impl Fn(u32, usize) -> *mut [Word] + 'a {
    let words = column.raw();
    #[inline(always)]
    move |node, count| {
        let at = node as usize * len + index;
        assert!(at + count <= words.len());
        if cfg!(debug_assertions) {
            column.claim(at, count);
        }
        std::ptr::slice_from_raw_parts_mut(words.cast::<Word>().wrapping_add(at), count)
    }
}
