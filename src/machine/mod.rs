//! The synchronous machine: runs IR, enforces the model and counts.
//!
//! Results and figures never depend on the number of threads, on tracing, on where a run is paused,
//! or on whether fast paths are on. Nothing here does I/O. Each layer uses only those before it:
//! [`base`], [`state`], [`rules`], [`verbs`], [`vectors`], [`fast`], [`clock`].

mod base;
mod clock;
mod fast;
mod rules;
mod state;
pub mod vectors;
mod verbs;

pub use base::random;
pub use clock::{ActiveOp, Check, Executable, Observations, Position, Print};
pub use state::event::{Doing, Event, Sink};
pub use state::fault::{Blocked, Fault, show};
pub use state::figures::Figures;
#[cfg(feature = "tools")]
pub use state::network::Network;
pub use state::packets::Packet;
pub use state::profile::Cost;
pub use state::{Control, Settings};
pub use verbs::route::buffers::stays::HeldFlits;
#[cfg(feature = "internals")]
pub use {
    base::disjoint,
    base::thresholds::shrink_thresholds,
    state::figures::{Phase, QueuePeak},
};

use crate::ir::{
    Block, FieldId, InputId, MemoryId, Output, Program, QueueId, RegisterId, Rows, Span, Storage,
    Word,
};
use base::thresholds::Threshold;
use clock::{Engine, Thread};
use fast::Need;
use indexmap::IndexMap;
use state::World;
use state::fault::{Halt, Outcome};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use web_time::Instant;

/// From this many processors on, a run is likely to use several threads.
const LARGE: Threshold = Threshold::new(1 << 14, 8);

/// One run of a program. A clone is a checkpoint, which shares memory until either side changes.
#[derive(Clone)]
pub struct Machine {
    engine: Engine,
    controller: Thread,
    /// Set once the run cannot go on.
    halted: Option<Halt>,
    elapsed: Duration,
    what_ifs: Vec<WhatIf>,
    /// How many of them have run.
    what_ifs_done: usize,
}

/// Code from outside the program, which takes no step and runs when `step` steps are complete.
#[derive(Clone)]
pub struct WhatIf {
    pub step: u64,
    /// The program, with the scratch space that `block` needs.
    pub executable: Arc<Executable>,
    pub block: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The clock has reached the step that was asked for, and the next is about to start.
    Paused,
    Finished,
    /// Only the figures can be trusted. To go on, start again from a checkpoint.
    Interrupted,
}

impl Machine {
    /// `inputs` go by [`InputId`], and must fit the program: rows for every pattern, the right
    /// number of rows and columns, and nodes in range.
    pub fn new(executable: Arc<Executable>, inputs: Vec<Option<Rows>>, settings: Settings) -> Self {
        let controller = Thread::program(executable.program.body.clone());
        let world = World::new(executable.program.clone(), settings);
        let mut engine = Engine::new(executable, world);
        engine.inputs = inputs.into_iter().map(|rows| rows.map(Arc::new)).collect();
        Self {
            engine,
            controller,
            halted: None,
            elapsed: Duration::ZERO,
            what_ifs: Vec::new(),
            what_ifs_done: 0,
        }
    }

    /// Goes on with a program that begins as this one does, and has more statements after.
    pub fn extend(&mut self, executable: Arc<Executable>) {
        self.controller.extend(executable.program.body.clone());
        self.engine.adopt(executable);
    }

    /// All that the run is to have, in order of step, starting with those that it has had.
    pub fn set_what_ifs(&mut self, what_ifs: Vec<WhatIf>) {
        self.what_ifs = what_ifs;
    }

    /// Runs the what-ifs that are due, and gives the step of the next.
    fn run_what_ifs(&mut self) -> Outcome<u64> {
        while let Some(what_if) = self.what_ifs.get(self.what_ifs_done) {
            if what_if.step > self.now() {
                return Ok(what_if.step);
            }
            self.engine.ask_back(Need::Everything);
            let own = self.engine.executable.clone();
            self.engine.adopt(what_if.executable.clone());
            Thread::aside(&what_if.block, &mut self.engine)?;
            self.engine.ask_back(Need::Everything);
            self.engine.world_mut().announce();
            self.engine.adopt(own);
            self.what_ifs_done += 1;
        }
        Ok(u64::MAX)
    }

    /// Runs until `until` steps are complete and the next is about to start, or to the end.
    pub fn advance(&mut self, until: u64, sink: Option<&mut dyn Sink>) -> Result<Stop, Fault> {
        if self.halted.is_none() {
            let start = Instant::now();
            self.engine.world_mut().events = sink.is_some().then(Vec::new);
            self.engine.world_mut().tracing_words =
                sink.as_ref().is_some_and(|sink| sink.hears_words());
            if self.settings().profile {
                self.engine.world_mut().profile.start();
            }
            let mut sink = sink;
            // Within the pool, handing work to another thread costs a microsecond instead of ten.
            let stop = match sink.is_none() && self.program().topology.size() >= LARGE.get() {
                true => rayon::scope(|_| self.run(until, &mut None)),
                false => self.run(until, &mut sink),
            };
            if stop.is_err() {
                // What was put off had been done before the halt, and belongs in its figures.
                self.engine.ask_back(Need::AllButTraffic);
            }
            self.hand_over_events(&mut sink);
            self.engine.stepper.world.events = None;
            self.engine.world_mut().profile.stop();
            self.elapsed += start.elapsed();
            match stop {
                Ok(stop) => return Ok(stop),
                Err(halt) => self.halted = Some(halt),
            }
        }
        match &self.halted {
            Some(Halt::Fault(fault)) => Err(Fault::clone(fault)),
            _ => Ok(Stop::Interrupted),
        }
    }

    fn run(&mut self, until: u64, sink: &mut Option<&mut dyn Sink>) -> Outcome<Stop> {
        let stop = loop {
            let finished = self.controller.run_to_step(&mut self.engine)?;
            let next_pause = until.min(self.run_what_ifs()?);
            let world = self.engine.world_mut();
            world.announce();
            world.settings.control.steps.store(world.state.now, Ordering::Relaxed);
            if finished {
                break Stop::Finished;
            } else if world.state.now >= until {
                break Stop::Paused;
            } else if world.settings.is_interrupted() {
                self.engine.ask_back(Need::Everything);
                return Err(Halt::Interrupted);
            }
            self.hand_over_events(sink);
            self.engine.advance(&mut self.controller, next_pause)?;
            self.controller.skip_rounds(&mut self.engine, next_pause);
        };
        self.engine.ask_back(Need::Everything);
        Ok(stop)
    }

    fn hand_over_events(&mut self, sink: &mut Option<&mut dyn Sink>) {
        if let (Some(events), Some(sink)) = (&mut self.engine.stepper.world.events, sink) {
            events.drain(..).for_each(|(t, event)| sink.event(t, &event));
        }
    }

    pub fn executable(&self) -> &Arc<Executable> {
        &self.engine.executable
    }

    pub fn settings(&self) -> &Settings {
        &self.engine.stepper.world.settings
    }

    pub fn program(&self) -> &Program {
        self.engine.stepper.world.program()
    }

    /// The steps completed.
    pub fn now(&self) -> u64 {
        self.engine.stepper.world.state.now
    }

    pub fn figures(&self) -> Figures {
        self.engine.stepper.world.tally.figures(self.now())
    }

    pub fn observations(&self) -> &Observations {
        &self.engine.observations
    }

    /// The time spent simulating: not on observers, nor on making inputs.
    pub fn seconds(&self) -> f64 {
        self.elapsed.saturating_sub(self.engine.untimed).as_secs_f64()
    }

    /// By statement, if [`Settings::profile`] is on.
    pub fn profile(&self) -> &IndexMap<Span, Cost> {
        &self.engine.world().profile.costs
    }

    pub fn position(&self) -> Position {
        let phases = self.engine.stepper.world.tally.open_phases().map(String::from).collect();
        let mut position = Position { phases, ..Position::default() };
        self.controller.locate(&mut position, 0);
        position
    }

    /// The halt, if it came in the middle of a route: then packets are in no queue, or in the wrong one.
    fn torn_by(&self) -> Option<&Halt> {
        self.halted.as_ref().filter(|_| self.engine.stepper.router.is_routing())
    }

    /// Evaluates an output on the state as it is. Fails if the run has halted within a route.
    pub fn output(&self, output: &Output) -> Result<Rows, Fault> {
        let mut engine = Engine::new(self.executable().clone(), self.engine.world().clone());
        engine.stepper.world.stepping = false;
        // An interrupted run can still be looked at.
        if engine.stepper.world.settings.is_interrupted() {
            engine.stepper.world.settings.control = Arc::default();
        }
        let rows = self.torn_by().map_or(Ok(()), |halt| Err(halt.clone()));
        let rows = rows
            .and_then(|()| Thread::aside(&output.prepare, &mut engine))
            .and_then(|()| engine.stepper.world.list(&output.rows));
        rows.map_err(|halt| match halt {
            Halt::Fault(fault) => *fault,
            Halt::Interrupted => Fault {
                diagnostic: crate::source::Diagnostic::new("interrupted"),
                step: self.now(),
                node: None,
                circle: Vec::new(),
            },
        })
    }

    /// The rows that an input was loaded from or made with, if [`Settings::keep_inputs`] is on.
    pub fn input(&self, input: InputId) -> Option<&Rows> {
        self.engine.inputs.get(input.index())?.as_deref()
    }

    /// Roughly what a checkpoint would hold, if it shared nothing.
    pub fn bytes(&self) -> usize {
        let state = &self.engine.stepper.world.state;
        let cells = state.memories.iter().map(|cells| cells.words.len());
        let columns = state.fields.iter().chain(&state.collections);
        let words: usize = columns.map(|column| column.len()).chain(cells).sum();
        let packets = state.packets.handles() * (state.packets.columns.len() + 4);
        (words + packets + self.program().topology.size() * self.program().queues.len())
            * size_of::<Word>()
    }

    pub fn register(&self, register: RegisterId) -> Word {
        self.engine.world().state.registers[register.index()]
    }

    /// The values observed so far, in order.
    #[cfg(feature = "internals")]
    pub fn collection(&self, collection: crate::ir::CollectionId) -> &[Word] {
        &self.engine.world().state.collections[collection.index()]
    }

    pub fn is_declared(&self, storage: Storage) -> bool {
        self.engine.stepper.world.is_declared(storage)
    }

    /// By processor, then index; empty while the field is not declared.
    pub fn field(&self, field: FieldId) -> &[Word] {
        &self.engine.stepper.world.state.fields[field.index()]
    }

    /// By cell, then column.
    pub fn memory(&self, memory: MemoryId) -> &[Word] {
        &self.engine.stepper.world.state.memories[memory.index()].words
    }

    /// What the buffers hold. A packet enters its source buffer only as the next step begins.
    pub fn held_flits(&self) -> Vec<HeldFlits> {
        self.engine.stepper.router.held_flits()
    }

    /// Empty if the run has halted within a route.
    pub fn packets(&self, queue: QueueId, node: u32) -> Vec<Packet> {
        if self.torn_by().is_some() {
            return Vec::new();
        }
        let (packets, words) = (
            &self.engine.stepper.world.state.packets,
            self.program().queues[queue.index()].columns.len(),
        );
        packets.iter(queue, node).map(|packet| packets.describe(packet, words)).collect()
    }
}
