//! What lane code reads, and the ranges that it was compiled for.

use crate::ir::{FieldId, LocalId, QueueId, Range, RegisterId, Slot, TableId};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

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
    /// Its place among the sites of the code.
    Site,
    Target,
    Local(LocalId),
    Part(Slot),
}

/// A word that is the same in all lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Now,
    Register(RegisterId),
    /// Whether the rules of this step have left all planes within their ranges.
    ArePlanesSound,
}

/// Words that lanes pick from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Plane {
    Field(FieldId),
    Table(TableId),
    Count(QueueId),
    Offer { route: usize, offer: usize },
    LinkRows,
    LinkOffsets,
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
            Self::Column(Packet | Node | Moved | Seat | Site | Target)
                | Self::Scalar(Scalar::ArePlanesSound)
                | Self::Plane(Plane::Table(_) | Plane::LinkRows | Plane::LinkOffsets)
        )
    }
}

impl Assumptions {
    pub fn of(&mut self, input: Input, measure: &dyn Fn(Input) -> Range) -> Range {
        *self.0.entry(input).or_insert_with(|| match measure(input) {
            range if input.is_bounded() => range,
            range => range.widened(range.bits().max(1)),
        })
    }

    /// Makes room for what an input has come to be, and for as much again. Returns whether it had none.
    pub fn outgrow(&mut self, input: Input, found: Range) -> bool {
        let Some(range) = self.0.get_mut(&input).filter(|range| !range.contains(found)) else {
            return false;
        };
        let both = range.join(found);
        *range = both.widened((both.bits() + 1).min(31).max(both.bits()));
        true
    }
}
