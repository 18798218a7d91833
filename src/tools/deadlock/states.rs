//! Every state that a head can be in, and what it may ask for there.
//!
//! Packets with the same future share their states, so these grow with processors × destinations, and
//! not with paths.

use super::code::{Code, Value};
use super::lower::lower;
use super::routes::Group;
use super::run::{Request, Runner, Stop};
use crate::ir::{Link, Program, Span};
use crate::source::Diagnostic;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::ops::Range;

/// The most cases to go through: one for each channel that is asked for in each state, and a few others.
const MAX_CASES: usize = 1 << 24;

/// So many instructions count as another case.
const INSTRUCTIONS_PER_CASE: usize = 256;

type Numbering<T> = IndexSet<T, FxBuildHasher>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub link: Link,
    pub number: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    route: u32,
    at: u32,
    node: u32,
    /// Numbers the values of the variables that are live there.
    memory: u32,
}

/// What a head may ask for in one step.
pub struct Ask {
    pub state: u32,
    choices: Range<u32>,
    pub is_list: bool,
    /// Whether it follows from the state without a guess.
    pub is_sure: bool,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub channel: u32,
    /// The state of a head that has taken it.
    pub next: u32,
}

/// From one state to another without crossing a link.
pub struct Pass {
    pub state: u32,
    pub next: u32,
    pub lands: bool,
    pub is_sure: bool,
}

#[derive(Default)]
pub struct States {
    /// The first `starts` are where packets set out.
    all: Numbering<State>,
    starts: usize,
    memories: Numbering<Box<[Value]>>,
    pub channels: Numbering<Channel>,
    /// In order of state, as are `passes`.
    pub asks: Vec<Ask>,
    pub passes: Vec<Pass>,
    choices: Vec<Choice>,
    pub failures: Numbering<Span>,
}

/// The cases gone through so far.
#[derive(Default)]
pub struct Budget(usize);

impl States {
    pub fn explore(
        program: &Program,
        group: &Group,
        budget: &mut Budget,
    ) -> Result<Self, Diagnostic> {
        let codes: Vec<Code> =
            group.routes.iter().map(|&(route, span)| lower(program, group, route, span)).collect();
        let variables = codes.iter().map(|code| code.variables).max().unwrap_or(0);
        let mut runner = Runner::new(program, variables);
        let mut search = Search { program, codes: &codes, found: Self::default(), budget };
        for (number, (route, _)) in (0..).zip(&group.routes) {
            for node in route.domain.nodes() {
                search.number(number, 0, node, &runner.values);
            }
        }
        search.found.starts = search.found.len();
        let mut done = 0;
        while let Some(&state) = search.found.all.get_index(done) {
            loop {
                search.follow(done as u32, state, &mut runner)?;
                if search.budget.0 > MAX_CASES {
                    return Err(too_large(group.routes[state.route as usize].1));
                }
                if !runner.turn() {
                    break;
                }
            }
            done += 1;
        }
        Ok(search.found)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn choices(&self, ask: &Ask) -> &[Choice] {
        &self.choices[ask.choices.start as usize..ask.choices.end as usize]
    }

    pub fn asks_in(&self, state: u32) -> impl Iterator<Item = &Ask> {
        let first = self.asks.partition_point(|ask| ask.state < state);
        self.asks[first..].iter().take_while(move |ask| ask.state == state)
    }

    fn passes_from(&self, state: u32) -> impl Iterator<Item = &Pass> {
        let first = self.passes.partition_point(|pass| pass.state < state);
        self.passes[first..].iter().take_while(move |pass| pass.state == state)
    }

    /// By state: whether packets of this route get there without any guess.
    pub fn surely_reached(&self, route: u32) -> Vec<bool> {
        let mut is_reached = vec![false; self.len()];
        let starts = 0..self.starts as u32;
        let mut pending: Vec<u32> =
            starts.filter(|&it| self.all[it as usize].route == route).collect();
        while let Some(state) = pending.pop() {
            if std::mem::replace(&mut is_reached[state as usize], true) {
                continue;
            }
            for ask in self.asks_in(state).filter(|ask| ask.is_sure) {
                pending.extend(self.choices(ask).iter().map(|choice| choice.next));
            }
            pending.extend(self.passes_from(state).filter(|it| it.is_sure).map(|it| it.next));
        }
        is_reached
    }
}

struct Search<'a> {
    program: &'a Program,
    codes: &'a [Code<'a>],
    found: States,
    budget: &'a mut Budget,
}

impl Search<'_> {
    /// A new state waits for its turn at the end of the list.
    fn number(&mut self, route: u32, at: usize, node: u32, values: &[Value]) -> u32 {
        let live = &self.codes[route as usize].live[at];
        let (memory, is_new) =
            self.found.memories.insert_full(live.iter().map(|&it| values[it]).collect());
        if is_new {
            self.budget.0 += live.len();
        }
        let state = State { route, at: at as u32, node, memory: memory as u32 };
        self.found.all.insert_full(state).0 as u32
    }

    /// Takes one of the ways on from a state.
    fn follow(&mut self, number: u32, state: State, runner: &mut Runner) -> Result<(), Diagnostic> {
        let code = &self.codes[state.route as usize];
        let memory = &self.found.memories[state.memory as usize];
        for (&variable, &value) in code.live[state.at as usize].iter().zip(memory) {
            runner.values[variable] = value;
        }
        let stop = runner.run(code, state.at as usize, state.node)?;
        let is_sure = runner.is_sure;
        let mut cases = 1;
        match stop {
            Stop::Asks { requests, is_list, span } => {
                let first = self.found.choices.len();
                for request in requests {
                    self.add_choices(state.route, request, &mut runner.values);
                }
                cases = self.found.choices.len() - first;
                let choices = first as u32..self.found.choices.len() as u32;
                self.found.asks.push(Ask { state: number, choices, is_list, is_sure, span });
            }
            Stop::Passes { resume, lands } => {
                let next = self.number(state.route, resume, state.node, &runner.values);
                self.found.passes.push(Pass { state: number, next, lands, is_sure });
            }
            Stop::Fails(span) => _ = self.found.failures.insert(span),
            Stop::Ends => {}
        }
        self.budget.0 += cases + runner.instructions_run / INSTRUCTIONS_PER_CASE;
        Ok(())
    }

    fn add_choices(&mut self, route: u32, request: Request, values: &mut [Value]) {
        let Request { link, far, channels, resume, crossed } = request;
        if let Some(crossed) = crossed {
            values[crossed] =
                Value::Known(self.program.topology.called(link.from, link.number.into()));
        }
        let next = self.number(route, resume, far, values);
        for number in channels {
            let channel = self.found.channels.insert_full(Channel { link, number }).0 as u32;
            self.found.choices.push(Choice { channel, next });
        }
    }
}

fn too_large(route: Span) -> Diagnostic {
    let fact =
        format!("this route is too large to decide: its packets have over {MAX_CASES} cases");
    let hint = "choose a smaller size, or let the way depend on less: each value that a packet \
                remembers for it multiplies the cases, and a count must have a bound";
    Diagnostic::at(route, fact).hint(hint)
}
