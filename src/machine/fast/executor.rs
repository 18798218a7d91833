//! What every fast executor has.

use crate::ir::{Domain, Features, Needs, Storage, Uses};
use crate::machine::state::World;
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::Stepper;

/// A fast way to run some verbs. It may take state out of the world, or put work off.
pub trait Executor {
    /// As `--profile` and the manual call it.
    const NAME: &str;

    /// It is given no machine, run or code with any other feature.
    const SUPPORTS: Features;

    /// Makes exact whatever it holds or has put off of what is needed.
    fn give_back(&mut self, stepper: &mut Stepper, need: Need);

    /// Refuses what it does not support.
    #[inline]
    fn admit(world: &World, code: &Needs) -> Result<(), Refusal> {
        if let Some(feature) = world.features().beyond(Self::SUPPORTS) {
            return refuse(feature.reason());
        }
        match code.beyond(Self::SUPPORTS) {
            Some((feature, span)) => Err(Refusal { reason: feature.reason(), span: Some(span) }),
            None => Ok(()),
        }
    }
}

/// What the clock is about to use.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    /// Between steps: all state and figures, to be read.
    Everything,
    /// The same but for the packets under way, also after a fault in mid-step.
    AllButTraffic,
    /// Whatever code with these uses can read or change on this domain.
    Code { domain: &'a Domain, uses: &'a Uses },
    /// Storage that is to be freed or filled.
    Storage(Storage),
    /// The loads so far, as a phase opens or closes.
    Loads,
    /// The most memory so far, if it matters once every processor holds this many words in variables.
    Words(u64),
    /// Every message, in the router's own lists.
    Messages,
    /// Likewise those whose link or rank was evaluated once and is kept.
    Choices,
}

/// Refuses for this reason, unless the condition holds.
pub fn require(holds: bool, reason: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { refuse(reason) }
}
