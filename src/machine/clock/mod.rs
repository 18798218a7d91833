//! The common clock, and the controller that runs between its steps.
//!
//! Work is offered to the fast executors first, and done by stepping if they decline. Since they may
//! hold state or put work off, whatever code is about to touch is asked back from them first.

mod clashes;
mod controller;
mod executable;
mod input;
mod observe;
mod routes;
mod step;
mod summary;

pub use controller::{ActiveOp, Position, Thread};
pub use executable::Executable;
pub use observe::{Check, Observations, Print};

use crate::ir::model::cuts_by_state;
use crate::ir::{Domain, Expr, Link, Op, OpId, Role, Rows, Rule, Span, Stmt, Storage, Uses, Word};
use crate::machine::fast::{Executors, Need};
use crate::machine::rules::{Kernel, Offers, Uniform};
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::STEPPING;
use crate::machine::state::storage::role;
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::changing::Change;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use std::time::Duration;
use web_time::Instant;

/// All of a run but the controller's place in the program.
#[derive(Clone)]
pub struct Engine {
    pub executable: Arc<Executable>,
    pub stepper: Stepper,
    executors: Executors,
    pub observations: Observations,
    pub inputs: Vec<Option<Arc<Rows>>>,
    /// The time spent on observers and on making inputs.
    pub untimed: Duration,
    /// For verbs that have lately worked in one step: those that share a processor with another.
    sharing: FxHashMap<Vec<OpId>, Arc<FxHashSet<OpId>>>,
}

impl Engine {
    pub fn new(executable: Arc<Executable>, world: World) -> Self {
        let mut engine = Self {
            stepper: Stepper::new(world, executable.verbs.clone()),
            executable: executable.clone(),
            executors: Executors::default(),
            observations: Observations::default(),
            inputs: Vec::new(),
            untimed: Duration::ZERO,
            sharing: FxHashMap::default(),
        };
        engine.adopt(executable);
        engine
    }

    /// Goes on with a program that begins as this one does.
    pub fn adopt(&mut self, executable: Arc<Executable>) {
        self.stepper.world.program = executable.program.clone();
        self.stepper.world.make_room();
        self.stepper.plans = executable.verbs.clone();
        self.executors.use_code(&executable.fast);
        self.executable = executable;
    }

    pub fn world(&self) -> &World {
        &self.stepper.world
    }

    pub fn world_mut(&mut self) -> &mut World {
        &mut self.stepper.world
    }

    pub fn ask_back(&mut self, need: Need) {
        self.executors.give_back(&mut self.stepper, need);
        if matches!(need, Need::Everything | Need::AllButTraffic) {
            self.stepper.world.settle_link_loads();
        }
    }

    /// Code with these uses is about to run on `domain`.
    fn prepare(&mut self, domain: &Domain, uses: &Uses) {
        self.ask_back(Need::Code { domain, uses });
        self.warn_router(domain, uses);
    }

    /// The router evaluates some things only once, and must hear of changes to what they read.
    fn warn_router(&mut self, domain: &Domain, uses: &Uses) {
        if let Some(change) = self.stepper.router.changing.by(uses)
            && !self.executors.is_clear_of(&self.stepper, domain)
        {
            self.stepper.router.changing.upset(change);
        }
    }

    fn untimed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let before = self.untimed;
        let result = work(self);
        self.untimed = before + start.elapsed();
        result
    }

    fn uniform(&self, expr: &Expr) -> Outcome<Word> {
        match expr {
            Expr::Const(_) | Expr::Register(_) => Uniform::new(expr).value(self.world()),
            _ => self.executable.uniforms.get(expr, || Uniform::new(expr)).value(self.world()),
        }
    }

    /// Opens a phase, whose `max_queue` starts from the queues as they are.
    fn open_phase(&mut self, span: Span, name: &str) -> Outcome<usize> {
        let now = self.world().state.now;
        self.world_mut().trace(|| Event::Phase { name: name.into(), open: true });
        if self.world().tally.depth(name) > 0 {
            return Ok(self.world_mut().tally.open_phase(name, now, 0));
        }
        self.ask_back(Need::Loads);
        let queue = self.world().fullest().packets;
        let index = self.world_mut().tally.open_phase(name, now, queue);
        self.executors.measure_all_loads(&mut self.stepper, span).map(|()| index)
    }

    fn close_phase(&mut self, index: usize) {
        let name = self.world().tally.figures.phases[index].name.clone();
        if self.world().tally.depth(&name) == 1 {
            self.ask_back(Need::Loads);
        }
        let world = self.world_mut();
        world.tally.close_phase(index, world.state.now);
        world.trace(|| Event::Phase { name, open: false });
    }

    fn declare_words(&mut self, span: Span, words: u64) -> Outcome {
        self.ask_back(Need::Words(self.world().tally.declared_words + words));
        let raises = self.world().might_raise_memory(words);
        self.world_mut().declare_words(words);
        if raises { self.executors.measure_all_loads(&mut self.stepper, span) } else { Ok(()) }
    }

    fn declare(&mut self, storage: Storage) {
        if !self.executors.declare(&mut self.stepper, storage) {
            self.world_mut().declare(storage);
        }
    }

    fn release(&mut self, storage: Storage) {
        self.ask_back(Need::Storage(storage));
        if let Storage::Field(field) = storage
            && self.stepper.router.is_routing()
        {
            let uses = Uses { fields_written: [field].into(), ..Uses::default() };
            self.warn_router(&Domain::first(self.executable.program.topology.size()), &uses);
        }
        self.world_mut().release(storage);
    }

    fn remember(&mut self, span: Span, from: Storage, to: Storage) -> Outcome {
        if role(&self.executable.program, to) == (Role::Initial { used: false }) {
            return Ok(());
        }
        self.ask_back(Need::Everything);
        self.untimed(|engine| engine.world_mut().remember(span, from, to))
    }

    fn barrier(&mut self, op: &Op, domain: &Domain, condition: &Expr) -> Outcome<bool> {
        self.world_mut().tally.figures.barriers += 1;
        if let Some(holds) = self.executors.run_at_once(&mut self.stepper, op) {
            return Ok(holds);
        }
        let kernel = self.executable.kernels.get(&op.id, || {
            // A draw changes the drawer, so then the condition has to run as a rule.
            if !Uses::of_exprs([condition]).random {
                return Kernel::new(&[], [condition]);
            }
            let emit = Stmt::Emit { index: None, values: Vec::new() };
            Kernel::new(&[Stmt::If(condition.clone(), vec![emit], Vec::new())], [])
        });
        self.prepare(domain, &kernel.uses);
        let world = self.world_mut();
        world.profile.ran(op.span, STEPPING, 1);
        if !kernel.uses.random {
            return Ok(world.first_where(&kernel, domain, true)?.is_some());
        }
        let mut effects = world.effects();
        world.run_rule(&kernel, domain, Offers::NONE, &mut effects);
        world.settle(&mut effects).map(|()| !effects.rows.is_empty())
    }

    fn each(&mut self, op: &Op, rule: &Rule) -> Outcome {
        if self.executors.run_at_once(&mut self.stepper, op).is_some() {
            return Ok(());
        }
        let kernel = self.executable.kernels.get(&op.id, || Kernel::new(&rule.body, []));
        self.prepare(&rule.domain, &kernel.uses);
        let world = self.world_mut();
        world.profile.ran(op.span, STEPPING, 1);
        let mut effects = world.effects();
        world.run_rule(&kernel, &rule.domain, Offers::NONE, &mut effects);
        world.settle(&mut effects)?;
        self.cut(&effects.cuts, [rule]);
        self.executors.measure_grown_loads(&mut self.stepper, op.span)
    }

    /// Any cut may change the way of any message.
    fn cut<'a>(&mut self, links: &[Link], rules: impl IntoIterator<Item = &'a Rule>) {
        if links.is_empty() {
            return;
        }
        let after_cuts = !self.world().state.network.is_whole();
        let is_signal = rules.into_iter().any(|rule| cuts_by_state(&rule.body, after_cuts));
        let Stepper { world, router, .. } = &mut self.stepper;
        if router.is_routing() {
            // Who waited in this step did so before the links went.
            router.trace_waits(world);
            router.changing.upset(Change::Anything);
        }
        world.cut(links, is_signal);
    }
}
