//! The common clock: takes each step with all the verbs that wait for it.
//!
//! Within a step, every verb first reads the old state. Then rules run in written order, exchanges
//! trade, sends and routes claim links, packets cross, and shared memory is written. Last, routed
//! packets run on.

use super::controller::Thread;
use super::engine::Engine;
use super::event::Event;
use super::exchange::Exchanging;
use super::fault::Outcome;
use super::kernel::Effects;
use super::route::RouteId;
use super::step::{self, Overlap};
use super::world::World;
use crate::ir::{Kind, Op, OpKind, Ports, Span, Uses};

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
    pub fn start(&mut self, op: &Op) -> Outcome<Verb> {
        Ok(match &op.kind {
            OpKind::Exchange(exchange) => {
                Verb::Exchange(Exchanging::start(&self.world, op, exchange)?)
            }
            OpKind::Route(route) => {
                let uses = self.world.executable.plan(op.id, 0, || Uses::of_route(route));
                self.stencils.close(&mut self.world);
                self.backlog.expose(&mut self.world, &route.domain, &uses);
                Verb::Route(self.router.start(&mut self.world, op, route)?)
            }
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
        let within = controller.lasting_loop(&self.world);
        let mut verbs = Vec::new();
        controller.verbs(&mut verbs);
        let spans: Vec<Span> = verbs.iter().map(|(op, _)| op.span).collect();
        let (now, limit) =
            (self.world.state.now, self.world.settings.max_steps.unwrap_or(u64::MAX));
        if now >= limit {
            self.catch_up();
            let message = format!("the run has not ended within its limit of {limit} steps");
            return Err(self.world.fault(
                spans[0],
                None,
                message,
                "look for a loop that never ends, or raise `--max-steps`",
            ));
        }
        // A branch that only idles takes none of the time, unless all do.
        let idles = |op: &Op| matches!(&op.kind, OpKind::Step(step) if step.rule.body.is_empty());
        let working = verbs.iter().filter(|(op, _)| self.world.settings.profile && !idles(op));
        let working: Vec<Span> = working.map(|(op, _)| op.span).collect();
        self.profiled(if working.is_empty() { &spans } else { &working }, |engine| {
            if engine.router.is_routing() {
                let router = &mut engine.router;
                engine.backlog.close_unless(&mut engine.world, |world, domain| {
                    router.clear_of(world, domain)
                });
            }
            let only_routes = verbs.iter().all(|(_, verb)| matches!(verb, Verb::Route(_)));
            if only_routes && engine.router.leap(&mut engine.world, until.min(limit) - now)? > 0 {
                return Ok(());
            }
            if let [(op, verb)] = &mut verbs[..]
                && engine.step_packed(op, verb, within.as_ref())
            {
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
        let domains = exchanges.iter().map(|(op, exchange, _)| (op.id, &exchange.domain));
        let domains: Vec<_> =
            rules.iter().map(|rule| (rule.op.id, &rule.step.rule.domain)).chain(domains).collect();
        for (op, exchange, exchanging) in std::mem::take(&mut exchanges) {
            if !self.owe(op, exchange, exchanging, &domains)? {
                self.expose(&exchange.domain, exchanging.uses());
                exchanges.push((op, exchange, exchanging));
            }
        }
        rules.iter().for_each(|rule| self.expose(rule.domain(), rule.uses()));
        // Links stay inside a view, so verbs in separate ones can get in each other's way only in memory.
        let (is_routing, program) = (self.router.is_routing(), self.world.program());
        let crowded = rules.len() + exchanges.len() + usize::from(is_routing) > 1
            && (is_routing
                || !matches!(program.topology.kind, Kind::Grid { .. } | Kind::Hypercube)
                || domains.iter().any(|&verb| self.shares_processors(verb, &domains)));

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
        self.router.measure_step(world, spans[0])?;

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
