//! Takes each step with all the verbs that wait for it.
//!
//! Within a step, every verb sees the old state. Rules run in written order, exchanges
//! trade, sends and routes claim links, packets cross, and shared memory is written. Last, routed
//! packets run on.

use super::{Engine, Thread};
use crate::ir::{Domain, Items, Op, OpId, OpKind, Ports, Span, ToUsize};
use crate::machine::base::tasks::append;
use crate::machine::fast::{Executors, Need, Others};
use crate::machine::rules::Effects;
use crate::machine::state::event::{Doing, Event};
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::STEPPING;
use crate::machine::verbs::crossing::Crossing;
use crate::machine::verbs::exchange::{Exchanging, Running, Trades};
use crate::machine::verbs::overlap::{Overlap, refuse_shared_meeting};

use crate::machine::verbs::step::{self, Ready};
use crate::machine::verbs::{Stepper, Verb, Waiting};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// Loops bring the same verbs together again and again, but not many different sets of them.
const REMEMBERED_STEPS: usize = 256;

/// What must be recorded in a step, even if no verb alone needs it.
#[derive(Clone, Copy)]
struct Noting {
    /// Every read over a link, rather than the rules' footprint.
    links: bool,
    /// Whether two rules may use one link.
    overlap: bool,
    /// Every read of a cell, and the links of exchanges.
    is_crowded: bool,
}

impl Engine {
    pub(super) fn start(&mut self, op: &Op) -> Outcome<Verb> {
        Ok(match &op.kind {
            OpKind::Step(step) => {
                Verb::Step { plan: self.stepper.step_plan(op, step), done: false }
            }
            OpKind::Exchange(exchange) => {
                let plan = self.stepper.exchange_plan(op, exchange);
                Verb::Exchange(Exchanging::start(self.world(), op, plan)?)
            }
            OpKind::Route(route) => Verb::Route(self.start_route(op, route)?),
            _ => unreachable!("the controller runs the other ops"),
        })
    }

    /// Whether the verb is over.
    pub(super) fn finish(&mut self, verb: &Verb) -> Outcome<bool> {
        match verb {
            Verb::Step { done, .. } => Ok(*done),
            Verb::Exchange(exchanging) => Ok(exchanging.is_done()),
            Verb::Route(route) => self.finish_route(*route),
        }
    }

    /// Takes at least one step, and none past `until`.
    pub fn advance(&mut self, controller: &mut Thread, until: u64) -> Outcome {
        let world = self.world();
        let within = controller.lasting_loop(world, &|verb| Executors::fewest_rounds(world, verb));
        let mut verbs = Vec::new();
        controller.verbs(&mut verbs);
        let first = verbs[0].0.span;
        self.tend_buffers()?;
        let world = self.world();
        let limit = world.settings.max_steps.unwrap_or(u64::MAX);
        if world.state.now >= limit {
            self.ask_back(Need::Everything);
            let message = format!("the run has not ended within its limit of {limit} steps");
            let hint = "look for a loop that never ends, or raise `--max-steps`";
            return Err(self.world().fault(first, None, message, hint));
        }
        let most = until.min(limit) - world.state.now;
        self.world_mut().profile.turn_to(first);
        if self.executors.take_steps(&mut self.stepper, &mut verbs, within.as_ref(), most) {
            return Ok(());
        }
        let only_routes = verbs.iter().all(|(_, verb)| matches!(verb, Verb::Route(_)));
        if only_routes && self.skip_quiet_steps(most)? {
            return Ok(());
        }
        self.step(&mut verbs, first, only_routes)
    }

    /// `first` is blamed for what no one verb did.
    fn step(&mut self, verbs: &mut Waiting, first: Span, only_routes: bool) -> Outcome {
        let world = self.world_mut();
        world.stepping = true;
        if world.is_tracing() {
            let verbs = verbs.iter().map(|(op, _)| Doing::of(world.program(), op)).collect();
            world.trace(|| Event::Step { verbs });
        }

        let has_exchange = verbs.iter().any(|(_, verb)| matches!(verb, Verb::Exchange(_)));
        let seconds = self.second_twins(verbs);
        let sharing = self.sharing_processors(verbs, &[]);
        let but_twins = match seconds[..] {
            [] => sharing.clone(),
            _ => self.sharing_processors(verbs, &seconds),
        };
        let shares = |op: &Op| but_twins.as_ref().is_some_and(|sharing| sharing.contains(&op.id));

        let (mut rules, mut finished) = (Vec::new(), 0);
        let mut exchanges = Vec::new();
        for (index, (op, verb)) in verbs.iter_mut().enumerate() {
            match (&op.kind, &mut **verb) {
                (OpKind::Step(step), Verb::Step { plan, done }) => {
                    let is_done = std::mem::replace(done, true);
                    if !step.rule.body.is_empty() {
                        rules.push(Ready::new(op, step, plan.clone()));
                        // Stencils may have done the first few, but for counting what they read.
                        finished += usize::from(is_done);
                    }
                }
                (OpKind::Exchange(exchange), Verb::Exchange(exchanging)) => {
                    exchanges.push((*op, &**exchange, exchanging));
                    let is_second = |index| seconds.binary_search(&index).is_ok();
                    if !is_second(index + 1) {
                        let from = exchanges.len() - 1 - usize::from(is_second(index));
                        let is_shared = shares(exchanges[from].0);
                        if self.defer(&mut exchanges[from..], is_shared)? {
                            exchanges.truncate(from);
                        }
                    }
                }
                _ => {}
            }
        }
        rules[finished..].iter().for_each(|rule| self.prepare(rule.domain(), rule.uses()));
        self.check_meetings(&rules, &exchanges)?;
        // Where links follow axes they stay inside a view, so verbs in separate views cannot meet.
        let may_meet = sharing.is_some() || !self.world().program().topology.links_follow_axes();
        let stepped = rules.len() + exchanges.len();
        let is_crowded =
            if self.stepper.router.is_routing() { stepped > 0 } else { stepped > 1 && may_meet };

        // Everything that reads the state before the step.
        let others = Others {
            send: rules.iter().any(|rule| rule.uses().sends),
            exchange: has_exchange,
            cut: rules.iter().any(|rule| rule.uses().cuts),
        };
        let among_traffic = self.among_traffic(&rules, sharing.is_some());
        let routing = self.choose_links(others)?;
        let Stepper { world, pairings, .. } = &mut self.stepper;
        let mut trades = Vec::new();
        for (op, exchange, exchanging) in exchanges {
            world.profile.turn_to(op.span);
            trades.push(exchanging.decide(world, pairings, (op, exchange), shares(op))?);
        }

        let mut crossings = Vec::new();
        let overlap = match sharing {
            Some(_) => Overlap::new(self.world(), &rules[finished..], &trades),
            None => Overlap::default(),
        };
        let links = self.do_link_reads_matter(&rules, &among_traffic, &trades, may_meet);
        let noting = Noting { links, overlap: may_meet, is_crowded };
        let mut effects = self.act((&rules, finished), &trades, overlap, noting, &mut crossings)?;
        self.give_out_links(routing, only_routes, &mut crossings)?;
        let Stepper { world, ledger, arbiter, .. } = &mut self.stepper;
        world.cross(first, &crossings, &mut effects.held)?;
        trades.iter().try_for_each(|trades| trades.tidy(world))?;
        arbiter.commit(world, &mut effects, is_crowded)?;
        ledger.clear(&world.program().topology);
        self.executors.measure_all_loads(&mut self.stepper, first)?;
        self.cut(&effects.cuts, rules.iter().map(|rule| &rule.step.rule));

        let world = self.world_mut();
        if !world.state.packets.is_settled() {
            world.state.packets_mut().recycle();
        }
        world.stepping = false;
        world.state.now += 1;
        self.run_on()
    }

    /// Offers one exchange, or twins, to the executors. If they decline, it is to be stepped.
    fn defer(&mut self, running: &mut [Running], is_shared: bool) -> Outcome<bool> {
        self.world_mut().profile.turn_to(running[0].0.span);
        let is_deferred = self.executors.defer(&mut self.stepper, running, is_shared)?;
        for (_, exchange, exchanging) in running {
            if is_deferred {
                self.warn_router(&exchange.domain, &exchanging.plan.uses);
            } else {
                self.prepare(&exchange.domain, &exchanging.plan.uses);
            }
        }
        Ok(is_deferred)
    }

    /// The places of the verbs that are twins of the verb before them.
    fn second_twins(&self, verbs: &Waiting) -> Vec<usize> {
        let mut seconds = Vec::new();
        for index in 1..verbs.len() {
            if seconds.last() != Some(&(index - 1))
                && Executors::are_twins(self.world(), [&verbs[index - 1], &verbs[index]])
            {
                seconds.push(index);
            }
        }
        seconds
    }

    /// Runs the rules and makes the trades, and claims their links.
    fn act(
        &mut self,
        (rules, finished): (&[Ready], usize),
        trades: &[Trades],
        mut overlap: Overlap,
        noting: Noting,
        crossings: &mut Vec<Crossing>,
    ) -> Outcome<Effects> {
        let Stepper { world, ledger, router, footprints, .. } = &mut self.stepper;

        let mut effects = Effects::default();
        for (index, rule) in rules[finished..].iter().enumerate() {
            world.profile.turn_to(rule.span());
            world.profile.ran(rule.span(), STEPPING, 1);
            effects.absorb(overlap.run_rule(world, index, rule, noting.is_crowded)?);
        }
        for trades in trades {
            world.profile.turn_to(trades.span());
            world.profile.ran(trades.span(), STEPPING, 1);
            trades.claim(world, noting.is_crowded.then_some(&mut *ledger))?;
            overlap.trade(world, trades, crossings)?;
        }
        overlap.finish(world);
        let mut reads = Vec::new();
        match (!noting.links).then(|| footprints.of(world, rules, noting.overlap)).flatten() {
            Some(footprint) => footprint.count(world),
            None => {
                for rule in rules.iter().filter(|rule| rule.uses().across) {
                    append(&mut reads, rule.reads(world)?);
                }
            }
        }
        step::claim_links(world, ledger, router.is_routing(), &reads, &mut effects, crossings)?;
        if world.tracing_words {
            let reads = reads.iter().map(|read| (read.from, read.reader, 1));
            world.trace_words(reads.chain(trades.iter().flat_map(Trades::compared_only)).collect());
        }
        Ok(effects)
    }

    /// By rule: whether a routed packet may come to its processors. That is worth asking only if
    /// rules `overlap`, since one alone soon sets the record that it can.
    fn among_traffic(&mut self, rules: &[Ready], overlap: bool) -> Vec<bool> {
        let mut is_clear = |rule: &Ready| {
            overlap
                && rule.uses().across
                && self.executors.is_clear_of(&self.stepper, rule.domain())
        };
        rules.iter().map(|rule| !is_clear(rule)).collect()
    }

    /// Whether every `@` must be entered in the ledger, where it may meet a packet or an exchange.
    /// Mostly, no link can set a record even so.
    fn do_link_reads_matter(
        &self,
        rules: &[Ready],
        among_traffic: &[bool],
        trades: &[Trades],
        overlap: bool,
    ) -> bool {
        let Stepper { world, router, ledger, .. } = &self.stepper;
        if world.tracing_words || !world.settings.fast_paths {
            return true;
        } else if !router.is_routing()
            && (trades.is_empty() || !overlap)
            && !rules.iter().any(|rule| rule.uses().sends)
        {
            return false;
        } else if world.program().topology.ports != Ports::All || world.counts_link_loads() {
            return true;
        }
        let stops = router.routes.under_way().flat_map(|route| &route.plan.stops);
        let routed = stops.map(|stop| stop.words as usize).max().unwrap_or(0);
        let traded = trades.iter().map(Trades::words).max().unwrap_or(0);
        let offered = ledger.offerings.most_words as usize;
        let room = world.tally.figures.max_words.to_usize().saturating_sub(offered);
        let busy =
            rules.iter().zip(among_traffic).filter_map(|(rule, &is_busy)| is_busy.then_some(rule));
        step::may_exceed(&Vec::from_iter(rules), overlap, traded, room)
            || step::may_exceed(&Vec::from_iter(busy), overlap, routed, room)
    }

    /// No other verb may use the packets of an exchange that has a `meet`.
    fn check_meetings(&self, rules: &[Ready], exchanges: &[Running]) -> Outcome {
        for (op, exchange, _) in exchanges {
            let (Items::Packets { queue, .. }, Some(_)) = (&exchange.items, &exchange.meet) else {
                continue;
            };
            let others = exchanges.iter().filter(|(other, ..)| other.id != op.id);
            let others =
                others.map(|(_, other, exchanging)| (&other.domain, &exchanging.plan.uses));
            let mut others = others.chain(rules.iter().map(|rule| (rule.domain(), rule.uses())));
            if others.any(|(domain, uses)| {
                uses.queues_read.contains(queue) && domain.overlaps(&exchange.domain)
            }) {
                return refuse_shared_meeting(self.world(), op.span, *queue);
            }
        }
        Ok(())
    }

    /// The verbs of a step that work on some of the same processors as another, if there are any.
    /// Those at the places `left_out` do not count.
    fn sharing_processors(
        &mut self,
        verbs: &Waiting,
        left_out: &[usize],
    ) -> Option<Arc<FxHashSet<OpId>>> {
        let counted = || (0..verbs.len()).filter(|index| left_out.binary_search(index).is_err());
        let working = || counted().filter_map(|index| working_domain(verbs[index].0));
        working().nth(1)?;
        if self.sharing.len() > REMEMBERED_STEPS {
            self.sharing.clear();
        }
        let sharing =
            self.sharing.entry(working().map(|(op, _)| op).collect()).or_insert_with_key(|ops| {
                let overlapping =
                    Domain::overlapping(&working().map(|(_, domain)| domain).collect::<Vec<_>>());
                Arc::new(
                    ops.iter()
                        .zip(overlapping)
                        .filter_map(|(&op, overlaps)| overlaps.then_some(op))
                        .collect(),
                )
            });
        (!sharing.is_empty()).then(|| sharing.clone())
    }
}

/// The processors of a rule that does anything, or of an exchange.
fn working_domain(op: &Op) -> Option<(OpId, &Domain)> {
    match &op.kind {
        OpKind::Step(step) if !step.rule.body.is_empty() => Some((op.id, &step.rule.domain)),
        OpKind::Exchange(exchange) => Some((op.id, &exchange.domain)),
        _ => None,
    }
}
