//! Exchanges that run behind the clock.
//!
//! An exchange that cannot fail is only counted when its step comes. The work is done when something
//! needs its items, by which time a whole loop of steps is usually owed, and can be done at once.

use super::Exchanging;
use super::plan::Subject;
use super::stream::Stream;
use crate::ir::{Domain, Exchange, Op, RegisterId, Uses};
use crate::machine::fault::Outcome;
use crate::machine::world::World;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Backlog {
    streams: Vec<Stream>,
}

impl Backlog {
    /// Counts an exchange's next step without taking it, if that is possible. Nothing else may use
    /// its domain in this step.
    pub fn owe(
        &mut self,
        world: &mut World,
        op: &Op,
        exchange: &Exchange,
        exchanging: &mut Exchanging,
    ) -> Outcome<bool> {
        let plan = exchanging.plan.clone();
        if !plan.may_run_behind {
            return Ok(false);
        }
        let subject = Subject::of(world, op, exchange, exchanging.slots)?;
        if exchanging.pairing.is_none() {
            self.expose(world, &exchange.domain, &plan.ends.uses);
        }
        let pairing = exchanging.pairing(world, op, exchange)?;
        let goes_on = |stream: &Stream| {
            let same_memory = stream.declared_words == world.tally.declared_words
                || !might_raise_memory(
                    world,
                    stream,
                    stream.declared_words.max(world.tally.declared_words),
                );
            let same_keys = Arc::ptr_eq(&stream.plan, &plan) || stream.plan.has_keys_of(&plan);
            stream.subject == subject
                && stream.domain == exchange.domain
                && same_keys
                && same_memory
                && stream.key_inputs == plan.key_inputs(world)
        };
        let index = match self.streams.iter().position(goes_on) {
            Some(index) => index,
            None if exchanging.taken > 0 => return Ok(false),
            None => {
                self.expose(world, &exchange.domain, &plan.uses);
                let Some(stream) = Stream::open(world, exchange, &plan, subject) else {
                    return Ok(false);
                };
                self.streams.push(stream);
                self.streams.len() - 1
            }
        };
        if let Some(pair) = pairing.tile.first().map(|&pair| pairing.by_node(pair)) {
            world.note_link_words(op.span, pair.low, pair.high, plan.words)?;
        }
        self.streams[index].owe(&pairing);
        exchanging.taken += 1;
        Ok(true)
    }

    /// A loop over `counter` has just ended a round, whose one exchange was owed. Owes as many of
    /// the `rounds` to come as provably repeat the last two, and returns how many. The loop has taken
    /// `steps.start` steps, and may take `steps.end`.
    pub fn repeat(
        &mut self,
        world: &mut World,
        exchange: &Exchange,
        exchanging: &Exchanging,
        counter: RegisterId,
        steps: Range<u64>,
        rounds: u64,
    ) -> u64 {
        let slots = exchanging.slots as u64;
        let is_latest = |stream: &&mut Stream| {
            exchanging.pairing.as_ref().is_some_and(|pairing| stream.alternates_with(pairing))
        };
        if !exchanging.is_done()
            || steps.start < 3 * slots
            || !exchanging.plan.alternates(exchange, counter)
        {
            return 0;
        }
        let Some(stream) = self.streams.iter_mut().find(is_latest) else { return 0 };
        let rounds = rounds.min((steps.end - steps.start) / slots) / 2 * 2;
        stream.repeat(rounds * slots);
        world.state.now += rounds * slots;
        rounds
    }

    /// Makes exact whatever code with these uses can touch on `domain`.
    pub fn expose(&mut self, world: &mut World, domain: &Domain, uses: &Uses) {
        self.close(world, |_, stream| {
            stream.subject.is_touched_by(uses) && stream.domain.overlaps(domain)
        });
    }

    /// Makes the loads and the figures exact.
    pub fn settle_loads(&mut self, world: &mut World) {
        self.close(world, |_, stream| matches!(stream.subject, Subject::Queue { .. }));
    }

    /// Every processor is about to hold this many words in variables.
    pub fn prepare_for_words(&mut self, world: &mut World, words: u64) {
        self.close(world, |world, stream| {
            words > stream.declared_words && might_raise_memory(world, stream, words)
        });
    }

    /// Closes the streams whose domains routed packets may enter.
    pub fn close_unless(
        &mut self,
        world: &mut World,
        mut is_clear: impl FnMut(&World, &Domain) -> bool,
    ) {
        self.close(world, |world, stream| !is_clear(world, &stream.domain));
    }

    pub fn catch_up(&mut self, world: &mut World) {
        self.close(world, |_, _| true);
    }

    fn close(&mut self, world: &mut World, mut due: impl FnMut(&World, &Stream) -> bool) {
        while let Some(index) = self.streams.iter().position(|stream| due(world, stream)) {
            self.streams.remove(index).close(world);
        }
    }
}

fn might_raise_memory(world: &World, stream: &Stream, declared_words: u64) -> bool {
    stream.most_load.words > 0
        && declared_words + u64::from(stream.most_load.words) > world.tally.figures.max_memory
}
