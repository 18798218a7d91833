//! Proves that routes cannot deadlock in their buffers, or finds a circle of channels.
//!
//! For each set of `routes` that may run at once, the itineraries are cut down to the `code` that decides
//! their way (`lower`). That is `run` for every source and destination, taking both ways whatever is not
//! known, which gives all the `states` that a head can be in, and the channels that it asks for in each.
//! The verdict comes from the `waits` between them.

mod code;
mod lower;
mod routes;
mod run;
mod states;
mod strays;
mod waits;

pub use states::Channel;

use crate::ir::{Program, Span};
use crate::source::Diagnostic;
use indexmap::IndexSet;
use states::States;
use waits::{Rule, Waits};

/// The states are at least the pairs of processors, for any router that reads a destination.
const MAX_PROCESSORS: usize = 2048;

/// Of the places in [`Finding::strays`].
pub const STRAY: &str =
    "a `node` field may get a number that is no processor; `node_of` rules that out";

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub verdict: Verdict,
    /// How many channels some packet may ask for.
    pub channels: usize,
    pub states: usize,
    /// Where some packets would stop the run with an error.
    pub failures: IndexSet<Span>,
    /// Where a packet may get a `node` that is no processor, so that every way had to be allowed for.
    pub strays: IndexSet<Span>,
}

#[derive(Clone, Debug, Default)]
pub enum Verdict {
    /// The dependencies between channels have no circle.
    #[default]
    Acyclic,
    /// They have, but every packet has a way out of it.
    Escapes,
    /// The buffers of a circle can be filled with packets that have no other link to take.
    Refuted(Circle),
    /// A circle that may rest on a guess, or on choices that packets could avoid.
    Unproved(Circle),
}

/// Each channel waits for the next, and comes with a travel that asks for it.
pub type Circle = Vec<(Channel, Span)>;

/// Whether there is anything to prove.
pub fn applies_to(program: &Program) -> bool {
    program.topology.buffers.is_some() && !routes::groups(program).is_empty()
}

/// An error says why it cannot decide.
pub fn prove(program: &Program) -> Result<Finding, Diagnostic> {
    let size = program.topology.size();
    if size > MAX_PROCESSORS {
        let fact = format!(
            "`{}` is too large to decide: it has {size} processors, and the limit is {MAX_PROCESSORS}",
            program.name
        );
        return Err(Diagnostic::new(fact).hint("choose a smaller size"));
    }
    let mut finding = Finding::default();
    let mut channels = IndexSet::new();
    let mut budget = states::Budget::default();
    for group in routes::groups(program) {
        let states = States::explore(program, &group, &mut budget).map_err(|why| {
            group.strays.values().fold(why, |why, &writer| why.label(writer, STRAY))
        })?;
        finding.strays.extend(group.strays.values());
        finding.states += states.len();
        finding.failures.extend(&states.failures);
        channels.extend(states.channels.iter().copied());
        let verdict = judge(&states, group.routes.len());
        if verdict.gravity() > finding.verdict.gravity() {
            finding.verdict = verdict;
        }
    }
    finding.channels = channels.len();
    Ok(finding)
}

fn judge(states: &States, routes: usize) -> Verdict {
    let circle = |rule| Waits::new(states, rule).circle();
    if circle(Rule::EveryChoice).is_none() {
        return Verdict::Acyclic;
    }
    let Some(possible) = circle(Rule::Escape) else { return Verdict::Escapes };
    // Whether two routes ever do run at once is not known, so a sure circle is one route's own.
    match (0..routes as u32).find_map(|route| circle(Rule::Forced { route })) {
        Some(forced) => Verdict::Refuted(forced),
        None => Verdict::Unproved(possible),
    }
}

impl Verdict {
    fn gravity(&self) -> u8 {
        match self {
            Self::Acyclic => 0,
            Self::Escapes => 1,
            Self::Unproved(_) => 2,
            Self::Refuted(_) => 3,
        }
    }
}
