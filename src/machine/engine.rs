//! The executors, and who holds which part of the state.
//!
//! Fast paths take state out of the world and put work off. So before any code runs, the engine
//! has them *expose* what that code can touch.

use super::clock::Verb;
use super::event::Event;
use super::exchange::{Backlog, Exchanging};
use super::fault::Outcome;
use super::kernel::{Kernel, Offers};
use super::ledger::Ledger;
use super::memory::Arbiter;
use super::observe::Observations;
use super::route::Router;
use super::stencil::{Stencils, Stretch};
use super::step;
use super::world::World;
use crate::ir::{
    Domain, Exchange, Expr, Op, OpId, OpKind, Role, Rows, Rule, Span, Stmt, Storage, Uses,
};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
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
    pub backlog: Backlog,
    pub stencils: Stencils,
    /// Whether the domains of two ops share a processor.
    overlaps: FxHashMap<[OpId; 2], bool>,
    pub router: Router,
    pub ledger: Ledger,
    pub arbiter: Arbiter,
}

impl Engine {
    pub fn new(world: World) -> Self {
        let (observations, inputs, untimed, profile, attributed, router, ledger, arbiter) =
            Default::default();
        let (backlog, stencils, overlaps) = Default::default();
        Self {
            world,
            observations,
            inputs,
            untimed,
            profile,
            attributed,
            backlog,
            stencils,
            overlaps,
            router,
            ledger,
            arbiter,
        }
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
    pub fn catch_up(&mut self) {
        self.pay_owed_steps();
        self.router.materialise(&mut self.world);
    }

    /// The part of catching up that is safe even after a fault.
    pub fn pay_owed_steps(&mut self) {
        self.stencils.catch_up(&mut self.world);
        self.backlog.catch_up(&mut self.world);
    }

    /// Opens a phase, whose `max_queue` starts from the queues as they are.
    pub fn open_phase(&mut self, span: Span, name: &str) -> Outcome<usize> {
        let (now, world) = (self.world.state.now, &mut self.world);
        world.trace(|| Event::Phase { name: name.into(), open: true });
        if world.tally.depth(name) > 0 {
            return Ok(world.tally.open_phase(name, now, 0));
        }
        self.backlog.settle_loads(world);
        let index = world.tally.open_phase(name, now, world.fullest().packets);
        self.router.measure_step(world, span).map(|()| index)
    }

    pub fn close_phase(&mut self, index: usize) {
        let world = &mut self.world;
        let name = world.tally.figures.phases[index].name.clone();
        if world.tally.depth(&name) == 1 {
            self.backlog.settle_loads(world);
        }
        world.tally.close_phase(index, world.state.now);
        world.trace(|| Event::Phase { name, open: false });
    }

    /// Makes exact whatever code with these uses can touch on `domain`.
    pub fn expose(&mut self, domain: &Domain, uses: &Uses) {
        self.stencils.expose(&mut self.world, uses);
        self.backlog.expose(&mut self.world, domain, uses);
        self.router.expose(&mut self.world, domain, uses);
    }

    pub fn declare_words(&mut self, span: Span, words: u64) -> Outcome {
        let world = &mut self.world;
        self.backlog.prepare_for_words(world, world.tally.declared_words + words);
        let raises = world.might_raise_memory(words);
        world.declare_words(words);
        if raises { self.router.measure_step(world, span) } else { Ok(()) }
    }

    pub fn declare(&mut self, storage: Storage) {
        if !(self.world.may_leap() && self.stencils.declare(&mut self.world, storage)) {
            self.world.declare(storage);
        }
    }

    pub fn release(&mut self, storage: Storage) {
        self.stencils.release(&mut self.world, storage);
        match storage {
            Storage::Field(field) => {
                let uses = Uses { fields_written: [field].into(), ..Uses::default() };
                let everywhere = Domain::first(self.world.program().topology.size());
                self.backlog.expose(&mut self.world, &everywhere, &uses);
                self.router.expose(&mut self.world, &everywhere, &uses);
            }
            Storage::Queue(_) => self.backlog.settle_loads(&mut self.world),
            Storage::Memory(_) => {}
        }
        self.world.release(storage);
    }

    pub fn remember(&mut self, span: Span, from: Storage, to: Storage) -> Outcome {
        if super::storage::role(self.world.program(), to) == (Role::Initial { used: false }) {
            return Ok(());
        }
        self.catch_up();
        self.untimed(|engine| engine.world.remember(span, from, to))
    }

    /// Runs an op on the lattice, if it is one of its stages and nothing else holds the state.
    fn run_packed(&mut self, op: &Op, most_words: usize) -> Option<bool> {
        (self.world.may_leap() && !self.router.is_routing()).then_some(())?;
        self.stencils.run(&mut self.world, op, most_words)
    }

    pub fn barrier(&mut self, op: &Op, domain: &Domain, condition: &Expr) -> Outcome<bool> {
        self.world.tally.figures.barriers += 1;
        if let Some(holds) = self.run_packed(op, 0) {
            return Ok(holds);
        }
        let kernel = self.world.executable.plan(op.id, 0, || Kernel::new(&[], [condition]));
        self.expose(domain, &kernel.uses);
        if !kernel.uses.random {
            return Ok(self.world.first_where(op.id, domain, condition, true)?.is_some());
        }
        // A draw changes the drawer, so the condition has to run as a rule.
        let holds = Stmt::If(
            condition.clone(),
            vec![Stmt::Emit { index: None, values: Vec::new() }],
            Vec::new(),
        );
        let (kernel, mut effects) = (
            self.world.executable.plan(op.id, 1, || Kernel::new(&[holds], [])),
            self.world.effects(),
        );
        self.world.run_rule(&kernel, domain, Offers::NONE, &mut effects);
        self.world.settle(&mut effects).map(|()| !effects.rows.is_empty())
    }

    pub fn each(&mut self, op: &Op, rule: &Rule) -> Outcome {
        if self.run_packed(op, 0).is_some() {
            return Ok(());
        }
        let kernel = self.world.executable.plan(op.id, 0, || Kernel::new(&rule.body, []));
        self.expose(&rule.domain, &kernel.uses);
        let mut effects = self.world.effects();
        self.world.run_rule(&kernel, &rule.domain, Offers::NONE, &mut effects);
        self.world.settle(&mut effects)?;
        self.router.measure_loads(&mut self.world, op.span)
    }

    /// Takes a step that is alone on the clock on the lattice, if that is possible.
    pub fn step_packed(&mut self, op: &Op, verb: &mut Verb, within: Option<&Stretch>) -> bool {
        if let Some(within) = within
            .filter(|within| self.world.may_leap() && self.stencils.wants(&self.world, op, within))
        {
            self.stencils.close(&mut self.world);
            self.backlog.catch_up(&mut self.world);
            self.stencils.open(&self.world, within);
        }
        let taken = match (&op.kind, verb) {
            (OpKind::Step(step), Verb::Step { done }) => {
                let most_words = step::Plan::of(&self.world, op, step).most_words;
                *done = self.run_packed(op, most_words).is_some();
                *done
            }
            (OpKind::Exchange(exchange), Verb::Exchange(exchanging))
                if self.stencils.serves(op) =>
            {
                self.stencils.expose(&mut self.world, exchanging.pairing_uses());
                let words = exchanging.link_words(&mut self.world, op, exchange);
                let Some(words) = words.filter(|_| self.run_packed(op, 0).is_some()) else {
                    return false;
                };
                self.world.tally.note_link_words(words);
                exchanging.count_step();
                true
            }
            _ => false,
        };
        self.world.state.now += u64::from(taken);
        taken
    }

    /// Whether another of a step's verbs runs on any of this one's processors.
    pub fn shares_processors(
        &mut self,
        (op, own): (OpId, &Domain),
        verbs: &[(OpId, &Domain)],
    ) -> bool {
        verbs.iter().any(|&(other, domain)| {
            other != op && *self.overlaps.entry([op, other]).or_insert_with(|| domain.overlaps(own))
        })
    }

    /// Lets an exchange run behind if no other verb of the step can get in its way.
    pub fn owe(
        &mut self,
        op: &Op,
        exchange: &Exchange,
        exchanging: &mut Exchanging,
        verbs: &[(OpId, &Domain)],
    ) -> Outcome<bool> {
        if !self.world.may_leap()
            || self.shares_processors((op.id, &exchange.domain), verbs)
            || !self.router.clear_of(&self.world, &exchange.domain)
        {
            return Ok(false);
        }
        self.stencils.expose(&mut self.world, exchanging.uses());
        self.router.expose(&mut self.world, &exchange.domain, exchanging.uses());
        self.backlog.owe(&mut self.world, op, exchange, exchanging)
    }
}
