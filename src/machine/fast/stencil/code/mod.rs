//! What a stage does on tiles of one shape, as vector code from [`words`] or from [`gates`].

mod gates;
pub mod routines;
mod words;

use super::graph::Id;
use super::layout::tiles::Mask;
use crate::ir::Word;
use crate::machine::vectors::code::Value;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A tile's worth of lanes that is the same for every tile.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    Const(Word),
    /// The word of a uniform node.
    Uniform(Id),
    Mask(Mask),
}

/// The first two are [`Value::FALSE`] and [`Value::TRUE`].
pub type Patterns = IndexSet<Pattern, FxBuildHasher>;

impl Pattern {
    pub fn among(self, patterns: &mut Patterns) -> Value {
        let value = if matches!(self, Self::Mask(_)) { Value::Mask } else { Value::Uniform };
        value(patterns.insert_full(self).0)
    }
}
