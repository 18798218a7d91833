//! Exchanges that compare keys in packets.
//!
//! Each place in a queue is a wire. How many packets a processor holds never depends on the keys, so
//! a step is a comparator between two ends, or a move into a free slot, and then a sort of each queue.
//! In the labelled run such an exchange orders the labels themselves. Before it starts, its ends
//! report what they hold, and [`Queues`] then takes the same steps as the machine.

use super::follow::Follower;
use super::oblivious::refusal;
use crate::ir::{QueueId, Span, ToUsize, Word};
use crate::source::Diagnostic;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// The collections to which the labelled run reports, after the program's own.
#[derive(Clone, Copy)]
pub enum Port {
    /// The exchange's number. The next four are about the same end.
    Exchange,
    Queue,
    Slots,
    /// The partner, from a low end only.
    Above,
    /// Each word of the keys that the end holds.
    Word,
    /// An exchange's number, if it is about to order packets by a field that is [`SHUFFLED`].
    Shuffled,
}

impl Port {
    pub const ALL: [Self; 6] =
        [Self::Exchange, Self::Queue, Self::Slots, Self::Above, Self::Word, Self::Shuffled];
}

/// Stands for a field that has travelled with a key, and so depends on the input.
pub const SHUFFLED: Word = Word::MIN + 0x5eed;

/// What one end of an exchange has reported.
#[derive(Default)]
struct End {
    exchange: usize,
    node: u32,
    queue: u32,
    slots: usize,
    above: Option<u32>,
    words: Vec<Word>,
}

/// A queue at one processor.
type Place = (QueueId, u32);

struct Running {
    exchange: usize,
    slots: usize,
    taken: usize,
    /// The low end and the high one.
    pairs: Vec<[Place; 2]>,
}

#[derive(Default)]
pub struct Queues {
    reported: Option<End>,
    running: Vec<Running>,
    /// The tokens, in the queue's order.
    held: FxHashMap<Place, Vec<usize>>,
}

impl Queues {
    pub fn hear(
        &mut self,
        follower: &mut Follower,
        node: u32,
        port: Port,
        value: Word,
    ) -> Result<(), Diagnostic> {
        match (port, &mut self.reported) {
            (Port::Shuffled, _) => {
                let reason = "it orders packets by a field that has travelled with the keys";
                return Err(refusal(follower.origins.span(value.to_usize()), reason));
            }
            (Port::Exchange, _) => {
                self.enrol(follower)?;
                self.reported = Some(End { exchange: value.to_usize(), node, ..End::default() });
            }
            (Port::Queue, Some(end)) => end.queue = value as u32,
            (Port::Slots, Some(end)) => end.slots = value.to_usize(),
            (Port::Above, Some(end)) => end.above = Some(value as u32),
            (Port::Word, Some(end)) => end.words.push(value),
            (_, None) => {}
        }
        Ok(())
    }

    /// Takes in the last report.
    fn enrol(&mut self, follower: &mut Follower) -> Result<(), Diagnostic> {
        let Some(End { exchange, node, queue, slots, above, words }) = self.reported.take() else {
            return Ok(());
        };
        let items = words.chunks(follower.labels.width).map(|words| follower.age(words));
        let Some(tokens) = items.collect() else {
            let reason = "it compares a copy, a part of an item or a constant";
            return Err(refusal(follower.origins.span(exchange), reason));
        };
        let place = (QueueId(queue), node);
        self.held.insert(place, tokens);
        if self.running.last().is_none_or(|last| last.exchange != exchange || last.taken > 0) {
            self.running.push(Running { exchange, slots, taken: 0, pairs: Vec::new() });
        }
        if let (Some(running), Some(above)) = (self.running.last_mut(), above) {
            running.pairs.push([place, (place.0, above)]);
        }
        Ok(())
    }

    /// Takes step `t` of every exchange that is under way.
    pub fn step(&mut self, follower: &mut Follower, t: u64) -> Result<(), Diagnostic> {
        self.enrol(follower)?;
        let mut running = std::mem::take(&mut self.running);
        self.tidy(follower, t, running.iter().filter(|it| it.taken == 0))?;
        // All pairs choose from the queues as they were before the step.
        let (mut faced, mut choices) = (FxHashSet::default(), Vec::new());
        for &Running { exchange, slots, ref pairs, .. } in &running {
            for &[low, high] in pairs {
                let largest = self.queue(low).get(slots.wrapping_sub(1)).copied();
                let Some(&smallest) = self.queue(high).first() else { continue };
                if !largest.into_iter().chain([smallest]).all(|token| faced.insert(token)) {
                    return Err(compared_twice(follower.origins.span(exchange), t));
                }
                choices.push((exchange, [low, high], largest, smallest));
            }
        }
        for (exchange, [low, high], largest, smallest) in choices {
            match largest {
                None => {
                    self.queue(high).retain(|&token| token != smallest);
                    self.queue(low).push(smallest);
                }
                Some(largest) => {
                    let mut pair = [largest, smallest];
                    follower.order_pair(t, exchange, [low.1, high.1], &mut pair)?;
                    self.replace(low, largest, pair[0]);
                    self.replace(high, smallest, pair[1]);
                }
            }
        }
        self.tidy(follower, t, running.iter())?;
        running.iter_mut().for_each(|it| it.taken += 1);
        running.retain(|it| it.taken < it.slots);
        self.running = running;
        Ok(())
    }

    fn queue(&mut self, place: Place) -> &mut Vec<usize> {
        self.held.entry(place).or_default()
    }

    fn replace(&mut self, place: Place, old: usize, new: usize) {
        self.queue(place).iter_mut().filter(|token| **token == old).for_each(|token| *token = new);
    }

    /// Puts the queue at each end in order, by odd-even transposition.
    fn tidy<'a>(
        &mut self,
        follower: &mut Follower,
        t: u64,
        running: impl Iterator<Item = &'a Running>,
    ) -> Result<(), Diagnostic> {
        let (mut ends, mut rounds) = (IndexMap::new(), 0);
        for Running { exchange, pairs, .. } in running {
            for &place in pairs.iter().flatten() {
                rounds = rounds.max(self.queue(place).len());
                let other = ends.insert(place, *exchange).unwrap_or(*exchange);
                if !follower.order_alike(other, *exchange) {
                    return Err(compared_twice(follower.origins.span(*exchange), t));
                }
            }
        }
        for round in 0..rounds {
            for (&place, &exchange) in &ends {
                let queue = self.queue(place);
                if round < queue.len() {
                    for pair in queue[round % 2..].as_chunks_mut().0 {
                        follower.order_pair(t, exchange, [place.1; 2], pair)?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn compared_twice(span: Span, t: u64) -> Diagnostic {
    refusal(span, format!("in step {t} another branch compares the same packets"))
}
