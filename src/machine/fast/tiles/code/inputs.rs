//! What lane code reads, and the ranges that it was compiled for.

use crate::ir::{FieldId, LocalId, Query, QueueId, Range, RegisterId, Slot, TableId};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Few enough that sums of counts fit a column. A lane that has made half as many draws no more.
pub const MOST_DRAWS: usize = 1 << 28;

/// A word that each lane has of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    Packet,
    Serial,
    Node,
    /// The step of its last hop; 0 if it has made none as a lane, and so is still in its queue's list.
    Moved,
    /// In a step: the seat that it has won, or −1.
    Seat,
    /// How many random numbers it has drawn, and how many in the latest sweep.
    Draws,
    Drawn,
    /// Its place among the sites of the code.
    Site,
    /// The queue that it is in, if lanes are in several.
    Queue,
    Target,
    Local(LocalId),
    Part(Slot),
    /// The upper halves of those two, where 32 bits are too few.
    UpperLocal(LocalId),
    UpperPart(Slot),
}

impl Column {
    pub fn upper(self) -> Option<Self> {
        match self {
            Self::Local(local) => Some(Self::UpperLocal(local)),
            Self::Part(slot) => Some(Self::UpperPart(slot)),
            _ => None,
        }
    }
}

/// A word that is the same in all lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Now,
    Register(RegisterId),
    /// False in this route's first step.
    HasOffers(usize),
    /// Whether lanes may use variables as they run on. They may not if the rules of this step have left
    /// one outside its range, or if the interpreter has yet to run a message that comes first.
    ArePlanesSound,
}

/// Words that lanes pick from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Plane {
    Field(FieldId),
    Table(TableId),
    Count(QueueId),
    Offer {
        route: usize,
        offer: usize,
    },
    FarEnds,
    /// See [`Layout::answers`](crate::machine::fast::tiles::layout::Layout::answers).
    Answers(Query),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Column(Column),
    Scalar(Scalar),
    Plane(Plane),
}

/// The range of every input that the code reads. An input that outgrows it calls for new code.
#[derive(Clone, Debug, Default)]
pub struct Assumptions(pub IndexMap<Input, Range, FxBuildHasher>);

impl Input {
    /// Whether its range is known for good once it has been measured.
    pub fn is_bounded(self) -> bool {
        use Column::*;
        matches!(
            self,
            Self::Column(Packet | Serial | Node | Moved | Seat | Draws | Drawn | Site | Target)
                | Self::Scalar(Scalar::HasOffers(_) | Scalar::ArePlanesSound)
                | Self::Plane(
                    Plane::Table(_) | Plane::Count(_) | Plane::FarEnds | Plane::Answers(_)
                )
        )
    }
}

impl Assumptions {
    pub fn of(&mut self, input: Input, measure: &dyn Fn(Input) -> Range) -> Range {
        *self.0.entry(input).or_insert_with(|| match measure(input) {
            range if input.is_bounded() => range,
            range => with_room(range, 0),
        })
    }

    /// Makes room for what an input has come to be, and for as much again. Returns whether it had none.
    pub fn outgrow(&mut self, input: Input, found: Range) -> bool {
        let Some(range) = self.0.get_mut(&input).filter(|range| !range.contains(found)) else {
            return false;
        };
        *range = with_room(range.join(found), 1);
        true
    }
}

/// A range that is never a constant, and has this many bits to spare unless they call for a wider lane.
fn with_room(range: Range, spare: u32) -> Range {
    match range {
        // Probably a choice of two opposite links, which is cheaper to follow than any link.
        Range { least: least @ 0..8, most } if least | 1 == most | 1 => {
            Range { least: least & !1, most: most | 1 }
        }
        _ if range.bits() < 32 => range.widened((range.bits() + spare).clamp(1, 31)),
        _ => range.widened((range.bits() + spare).min(63)),
    }
}
