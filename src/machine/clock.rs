//! The common clock: takes each step with all the verbs that wait for it.
//!
//! Within a step, every verb first reads the old state. Then rules run in written order, exchanges
//! trade, sends and routes claim links, packets cross, and shared memory is written. Last, routed
//! packets run on.

use super::controller::Thread;
use super::event::Event;
use super::exchange::{self, Exchanging};
use super::fault::Outcome;
use super::kernel::{Effects, Kernel, Offers};
use super::ledger::Ledger;
use super::memory::Arbiter;
use super::observe::Observations;
use super::route::{RouteId, Router};
use super::step::{self, Overlap};
use super::world::World;
use crate::ir::{
    Domain, Expr, Op, OpId, OpKind, Ports, Role, Rows, Rule, Span, Storage, Uses, Word,
};
use indexmap::IndexMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The world, and the executors that work on it.
#[derive(Clone)]
pub struct Engine {
    pub world: World,
    pub observations: Observations,
    pub inputs: Vec<Option<Arc<Rows>>>,
    pub untimed: Duration,
    pub profile: IndexMap<Span, Duration>,
    /// The sum of `profile`.
    attributed: Duration,
    router: Router,
    ledger: Ledger,
    arbiter: Arbiter,
}

/// A verb that has started.
#[derive(Clone)]
pub enum Verb {
    Step { done: bool },
    Exchange(Exchanging),
    Route(RouteId),
}

/// A packet that crosses a link in this step.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub packet: u32,
    pub to: u32,
}

impl Engine {
    pub fn new(world: World) -> Self {
        let (observations, inputs, untimed, profile, attributed, router, ledger, arbiter) =
            Default::default();
        Self { world, observations, inputs, untimed, profile, attributed, router, ledger, arbiter }
    }

    pub fn untimed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (start, before) = (Instant::now(), self.untimed);
        let result = work(self);
        self.untimed = before + start.elapsed();
        result
    }

    /// Shares the time of `work` among `spans`, but for what it attributes itself.
    pub fn profiled<T>(&mut self, spans: &[Span], work: impl FnOnce(&mut Self) -> T) -> T {
        if !self.world.settings.profile {
            return work(self);
        }
        let (start, before) = (Instant::now(), self.attributed);
        let result = work(self);
        let own = start.elapsed().saturating_sub(self.attributed - before);
        self.attributed += own;
        spans
            .iter()
            .for_each(|&span| *self.profile.entry(span).or_default() += own / spans.len() as u32);
        result
    }

    /// Makes all state and figures exact, whatever executors had put off.
    pub fn catch_up(&mut self) -> Outcome {
        self.router.materialise(&mut self.world)
    }

    /// Makes the figures and the loads exact.
    pub fn settle_figures(&mut self) -> Outcome {
        self.catch_up()
    }

    /// Makes exact whatever code with these uses can touch on `domain`.
    fn expose(&mut self, domain: &Domain, uses: &Uses) -> Outcome {
        self.router.expose(&mut self.world, domain, uses)
    }

    pub fn declare_words(&mut self, words: u64) -> Outcome {
        if self.world.might_raise_memory(words) {
            self.settle_figures()?;
        }
        self.world.declare_words(words);
        Ok(())
    }

    pub fn release_words(&mut self, words: u64) -> Outcome {
        self.world.tally.declared_words -= words;
        Ok(())
    }

    pub fn release(&mut self, storage: Storage) -> Outcome {
        if let Storage::Queue(_) = storage {
            self.catch_up()?;
        }
        self.world.release(storage);
        Ok(())
    }

    pub fn remember(&mut self, span: Span, from: Storage, to: Storage) -> Outcome {
        if super::storage::role(self.world.program(), to) == (Role::Initial { used: false }) {
            return Ok(());
        }
        self.catch_up()?;
        self.untimed(|engine| engine.world.remember(span, from, to))
    }

    pub fn barrier(&mut self, op: OpId, domain: &Domain, condition: &Expr) -> Outcome<bool> {
        self.expose(domain, &self.world.executable.plan(op, 0, || Uses::of_exprs([condition])))?;
        self.world.tally.figures.barriers += 1;
        Ok(self.world.first_where(op, domain, condition, true)?.is_some())
    }

    pub fn each(&mut self, op: &Op, rule: &Rule) -> Outcome {
        let kernel = self.world.executable.plan(op.id, 0, || Kernel::new(&rule.body, []));
        self.expose(&rule.domain, &kernel.uses)?;
        let mut effects = self.world.effects();
        self.world.run_rule(&kernel, &rule.domain, Offers::NONE, &mut effects);
        self.world.settle(&mut effects)?;
        self.world.measure_loads(op.span)
    }

    pub fn start(&mut self, op: &Op) -> Outcome<Verb> {
        Ok(match &op.kind {
            OpKind::Exchange(exchange) => {
                Verb::Exchange(Exchanging::start(&self.world, op, exchange)?)
            }
            OpKind::Route(route) => Verb::Route(self.router.start(&mut self.world, op, route)?),
            _ => Verb::Step { done: false },
        })
    }

    /// Whether the verb is over.
    pub fn finish(&mut self, verb: &Verb) -> Outcome<bool> {
        match verb {
            Verb::Step { done } => Ok(*done),
            Verb::Exchange(exchanging) => Ok(exchanging.is_done()),
            Verb::Route(route) => self.router.finish(&mut self.world, *route),
        }
    }

    /// Takes at least one step, and none past `until`.
    pub fn advance(&mut self, controller: &mut Thread, until: u64) -> Outcome {
        let mut verbs = Vec::new();
        controller.verbs(&mut verbs);
        let spans: Vec<Span> = verbs.iter().map(|(op, _)| op.span).collect();
        let (now, limit) =
            (self.world.state.now, self.world.settings.max_steps.unwrap_or(u64::MAX));
        if now >= limit {
            self.catch_up()?;
            let message = format!("the run has not ended within its limit of {limit} steps");
            return Err(self.world.fault(
                spans[0],
                None,
                message,
                "look for a loop that never ends, or raise `--max-steps`",
            ));
        }
        self.profiled(&spans, |engine| {
            let only_routes = verbs.iter().all(|(_, verb)| matches!(verb, Verb::Route(_)));
            if only_routes && engine.router.leap(&mut engine.world, until.min(limit) - now)? > 0 {
                return Ok(());
            }
            engine.step(&mut verbs, &spans)
        })
    }

    fn step(&mut self, verbs: &mut [(&Op, &mut Verb)], spans: &[Span]) -> Outcome {
        self.world.stepping = true;
        self.world.trace(|| Event::Step { verbs: spans.to_vec() });
        let (mut rules, mut exchanges) = (Vec::new(), Vec::new());
        for (op, verb) in verbs.iter_mut() {
            match (&op.kind, &mut **verb) {
                (OpKind::Step(step), Verb::Step { done }) => {
                    *done = true;
                    if !step.rule.body.is_empty() {
                        rules.push(step::Ready::new(&self.world, op, step));
                    }
                }
                (OpKind::Exchange(exchange), Verb::Exchange(exchanging)) => {
                    exchanges.push((*op, &**exchange, exchanging))
                }
                _ => {}
            }
        }
        let routing = spans.len() > rules.len() + exchanges.len() && self.router.is_routing();
        let crowded = rules.len() + exchanges.len() + usize::from(routing) > 1;
        rules.iter().try_for_each(|rule| self.expose(rule.domain(), rule.uses()))?;
        for (op, exchange, _) in &exchanges {
            self.expose(&exchange.domain, &exchange::Plan::of(&self.world, op, exchange).uses)?;
        }

        let (world, ledger) = (&mut self.world, &mut self.ledger);
        self.router.plan(world)?;
        rules.iter_mut().try_for_each(|rule| rule.read_offers(world))?;
        let decided = exchanges
            .into_iter()
            .map(|(op, exchange, exchanging)| exchanging.decide(world, op, exchange));
        let trades = decided.collect::<Outcome<Vec<_>>>()?;

        let mut overlap = Overlap::new(world, &rules, &trades);
        let mut effects = Effects::default();
        let every_read = crowded || world.program().topology.ports != Ports::All;
        for rule in &rules {
            effects.absorb(overlap.run(
                world,
                rule.span(),
                rule.domain(),
                rule.uses(),
                |world| rule.run(world, every_read),
            )?);
        }
        let mut crossings = Vec::new();
        for trades in &trades {
            trades.claim(world, crowded.then_some(&mut *ledger))?;
            overlap.run(world, trades.span(), trades.domain(), trades.uses(), |world| {
                trades.apply(world, &mut crossings)
            })?;
        }
        step::claim_links(world, ledger, &mut effects, &mut crossings)?;
        self.router.choose(world, ledger, &mut crossings)?;
        world.cross(spans[0], &mut crossings)?;
        trades.iter().try_for_each(|trades| trades.tidy(world))?;
        self.arbiter.commit(world, &mut effects, crowded)?;
        ledger.clear(&world.program().topology);
        world.measure_loads(spans[0])?;

        world.stepping = false;
        world.state.now += 1;
        self.router.run_on(world)
    }
}

impl World {
    /// Moves packets over their links, in order of serial.
    fn cross(&mut self, span: Span, crossings: &mut [Crossing]) -> Outcome {
        if crossings.is_empty() {
            return Ok(());
        }
        let packets = &self.state.packets;
        crossings.sort_unstable_by_key(|crossing| packets.serial[crossing.packet as usize]);
        let twice =
            crossings.windows(2).find(|pair| pair[0].packet == pair[1].packet).map(|pair| &pair[0]);
        if let Some(&Crossing { packet, .. }) = twice
            .or_else(|| crossings.iter().find(|crossing| packets.queue(crossing.packet).is_none()))
        {
            let (serial, node) = (packets.serial[packet as usize], packets.node(packet));
            let message = format!(
                "two claims on packet {serial} at {}",
                self.program().topology.describe(node)
            );
            return Err(self.fault(span, Some(node), message, "in one step a packet is sent once, exchanged or dropped; `push` a copy to send it twice"));
        }
        let time = self.time();
        self.tally.figures.hops += crossings.len() as u64;
        let packets = self.state.packets_mut();
        for &mut Crossing { packet, to } in crossings {
            if let Some(events) = &mut self.events {
                events.push((
                    time,
                    Event::Hop {
                        packet: packets.serial[packet as usize],
                        from: packets.node(packet),
                        to,
                    },
                ));
            }
            packets.carry(packet, to);
        }
        Ok(())
    }
}
