//! Deferred exchanges.
//!
//! An exchange that cannot fail is only counted when its step comes. The work is done when something
//! needs its items, by which time a whole loop of steps is usually owed, and can be done at once.

mod backlog;
mod bitonic;
mod items;
mod odd_even;
mod one_step;
mod packed;
mod sort;

use super::executor::{Executor, Need};
use crate::ir::{Domain, Exchange, Feature, Features, RegisterId, Storage, Uses};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::Stepper;
use crate::machine::verbs::exchange::lines::Lines;
use crate::machine::verbs::exchange::{Exchanging, Running, Subject};
use backlog::Backlog;
use std::ops::Range;
use std::sync::Arc;

pub const SHARED: Refusal =
    Refusal { reason: "another branch or a routed packet uses its processors", span: None };

#[derive(Clone, Default)]
pub struct Deferred {
    backlogs: Vec<Backlog>,
}

impl Executor for Deferred {
    const NAME: &str = "deferred exchanges";

    const SUPPORTS: Features = {
        use Feature::*;
        Features::of(&[
            Grid,
            Hypercube,
            Complete,
            OnePort,
            WeakNodes,
            LinkLoads,
            ExchangePackets,
            ReadPacket,
            Loop,
        ])
    };

    fn give_back(&mut self, stepper: &mut Stepper, need: Need) {
        self.pay(stepper, |stepper, backlog| match (need, &backlog.subject) {
            (Need::Everything | Need::AllButTraffic, _) => true,
            (Need::Code { domain, uses }, _) => backlog.is_touched_by(domain, uses),
            (Need::Storage(Storage::Field(field)), Subject::Words(words)) => {
                words.iter().any(|&(held, _)| held == field)
            }
            // Any queue that goes changes the loads that this one adds to.
            (Need::Loads | Need::Storage(Storage::Queue(_)), Subject::Queue { .. }) => true,
            (Need::Words(words), _) => {
                words > backlog.declared_words && backlog.might_raise_memory(&stepper.world, words)
            }
            (Need::Loads | Need::Storage(_) | Need::Messages | Need::Choices, _) => false,
        });
    }
}

impl Deferred {
    pub fn is_idle(&self) -> bool {
        self.backlogs.is_empty()
    }

    /// Counts the next step of one exchange, or of twins, without taking it. Nothing else may use
    /// their domain in this step.
    pub fn owe(
        &mut self,
        stepper: &mut Stepper,
        running: &mut [Running],
    ) -> Outcome<Result<(), Refusal>> {
        if running.iter().any(|(.., exchanging)| !exchanging.plan.only_reorders) {
            return Ok(refuse("its keys read `now`, or its pairs depend on its items"));
        }
        let (op, exchange, exchanging) = &running[0];
        let (op, exchange, plan, taken) =
            (*op, *exchange, exchanging.plan.clone(), exchanging.taken);
        let subject = Subject::of(&stepper.world, &plan, exchange, exchanging.slots)?;
        for (op, exchange, exchanging) in running.iter_mut() {
            if exchanging.pairing.is_none() {
                self.pay_for(stepper, &exchange.domain, &exchanging.plan.ends.uses);
                exchanging.pairing(&stepper.world, &mut stepper.pairings, op, exchange)?;
            }
        }
        let pairings = || running.iter().filter_map(|(.., exchanging)| exchanging.pairing.as_ref());
        let lines = match pairings().next().zip(pairings().nth(1)) {
            Some((first, second)) => match Lines::woven(first, second) {
                None => return Ok(Err(SHARED)),
                lines => lines,
            },
            None => None,
        };
        let world = &stepper.world;
        let goes_on = |backlog: &Backlog| {
            let words = world.tally.declared_words;
            let same_memory = backlog.declared_words == words
                || !backlog.might_raise_memory(world, backlog.declared_words.max(words));
            let same_keys = Arc::ptr_eq(&backlog.plan, &plan) || backlog.plan.has_keys_of(&plan);
            backlog.subject == subject
                && backlog.domain == exchange.domain
                && same_keys
                && same_memory
                && backlog.key_inputs == plan.key_inputs(world)
        };
        let index = match self.backlogs.iter().position(goes_on) {
            Some(index) => index,
            None if taken > 0 => return Ok(refuse("its first step was not deferred")),
            None => {
                self.pay_for(stepper, &exchange.domain, &plan.uses);
                match Backlog::open(&stepper.world, op.span, exchange, &plan, subject) {
                    Ok(backlog) => self.backlogs.push(backlog),
                    Err(refusal) => return Ok(Err(refusal)),
                }
                self.backlogs.len() - 1
            }
        };
        let backlog = &mut self.backlogs[index];
        match lines {
            Some(lines) => backlog.owe_at_once(lines),
            None => pairings().for_each(|pairing| backlog.owe(pairing)),
        }
        backlog.span = op.span;
        for (op, _, exchanging) in running {
            if let Some(pair) = exchanging.pairing.as_ref().and_then(|it| it.first_pair()) {
                let words = exchanging.plan.words;
                stepper.world.note_link_words(op.span, pair.low, pair.high, words)?;
            }
            exchanging.pairing.iter().for_each(|it| stepper.world.note_wires(it.clone(), 1));
            exchanging.taken += 1;
        }
        Ok(Ok(()))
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
        let is_latest = |backlog: &&mut Backlog| {
            exchanging.pairing.as_ref().is_some_and(|pairing| backlog.alternates_with(pairing))
        };
        if !exchanging.is_done()
            || steps.start < 3 * slots
            || !exchanging.plan.alternates(exchange, counter)
        {
            return 0;
        }
        let Some(backlog) = self.backlogs.iter_mut().find(is_latest) else { return 0 };
        let rounds = rounds.min((steps.end - steps.start) / slots) / 2 * 2;
        backlog.repeat(world, rounds * slots);
        world.state.now += rounds * slots;
        world.profile.ran(backlog.span, Self::NAME, rounds * slots);
        rounds
    }

    /// Does what is owed, but for domains that pass the test.
    pub fn pay_unless(
        &mut self,
        stepper: &mut Stepper,
        mut may_wait: impl FnMut(&Stepper, &Domain) -> bool,
    ) {
        self.pay(stepper, |stepper, backlog| !may_wait(stepper, &backlog.domain));
    }

    fn pay_for(&mut self, stepper: &mut Stepper, domain: &Domain, uses: &Uses) {
        self.give_back(stepper, Need::Code { domain, uses });
    }

    fn pay(&mut self, stepper: &mut Stepper, mut is_due: impl FnMut(&Stepper, &Backlog) -> bool) {
        while let Some(index) = self.backlogs.iter().position(|backlog| is_due(stepper, backlog)) {
            let backlog = self.backlogs.remove(index);
            // The time belongs to the exchange, and not to whatever needs its items.
            let asker = stepper.world.profile.turn_to(backlog.span);
            backlog.close(&mut stepper.world);
            stepper.world.profile.share(|| asker);
        }
    }
}
