//! The IR's meaning, written to be obviously right and never to be fast.
//!
//! It walks the tree for one processor or packet at a time, takes every step, and looks at every
//! processor for every figure. Of the machine it uses only the types of its results, and the
//! random number function. It shares the IR's analyses of the model, which the tests of the light cone check.

mod arithmetic;
mod buffers;
mod control;
mod exchange;
mod grant;
mod links;
mod liveness;
mod memory;
mod merge;
mod network;
mod observe;
mod ongoing;
mod route;
mod rule;
mod step;
mod world;

use meshlang::ir::{Program, Rows, Span, Word};
use meshlang::machine::{Event, Figures, Packet};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use world::World;

/// Everything that a user can learn from a run.
#[derive(Debug)]
pub struct Run {
    /// The state before each step that was asked for, and then at the end.
    pub states: Vec<State>,
    pub events: Vec<(u64, Event)>,
    pub ending: Result<Results, Failure>,
}

/// Only storage with `Role::State`.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub figures: Figures,
    pub fields: Vec<Vec<Word>>,
    pub memories: Vec<Vec<Word>>,
    pub collections: Vec<Vec<Word>>,
    /// By queue, then by processor and place in the queue.
    pub packets: Vec<Vec<(u32, Packet)>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    pub figures: BTreeMap<String, Option<Word>>,
    /// For each `check` that ever failed: its place, and the first processor at which it first did.
    pub failed_checks: BTreeMap<Span, Option<u32>>,
    pub prints: Vec<(String, Option<Rows>)>,
    /// `None` for one that cannot be evaluated.
    pub outputs: Vec<Option<Rows>>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub reason: &'static str,
    pub step: u64,
    /// The processor to blame, where the IR leaves no choice.
    pub node: Option<u32>,
}

/// Why something cannot be evaluated.
type Reason = &'static str;

pub fn evaluate(
    program: &Program,
    inputs: &[Option<Rows>],
    seed: u64,
    max_steps: u64,
    pauses: &[u64],
) -> Run {
    let world = RefCell::new(World::new(program, inputs, seed));
    let mut states = Vec::new();
    let mut controller = pin!(control::keeping_storage(&world, &program.body));
    let ending = loop {
        let progress = controller.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        let mut world = world.borrow_mut();
        if let Poll::Ready(Err(failure)) = progress {
            break Err(failure);
        }
        if progress.is_pending() {
            match world.tend_ongoing_routes() {
                Err(failure) => break Err(failure),
                Ok(true) => {
                    world.verbs.clear();
                    continue;
                }
                Ok(false) => {}
            }
        }
        world.announce();
        if progress.is_ready() {
            states.push(world.state());
            break Ok(world.final_results());
        }
        if pauses.contains(&world.now) {
            states.push(world.state());
        }
        if let Err(failure) = world.tend_buffers() {
            break Err(failure);
        }
        if world.now >= max_steps {
            break Err(world.failure("too many steps"));
        }
        if let Err(failure) = world.take_step() {
            break Err(failure);
        }
    };
    let events = std::mem::take(&mut world.borrow_mut().events);
    Run { states, events, ending }
}
