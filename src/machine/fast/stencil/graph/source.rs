//! The state behind a graph's sources.

use super::Source;
use super::ranges::Range;
use crate::ir::{Storage, Word};
use crate::machine::rules::arithmetic::bounds;
use crate::machine::state::World;
use std::sync::Arc;

/// A word for each processor, every `stride` words.
#[derive(Clone, Copy)]
pub struct Strided<W> {
    pub words: W,
    pub stride: usize,
}

impl Strided<&[Word]> {
    pub const ZEROS: Self = Self { words: &[0], stride: 0 };

    /// Of these words and those between them, which is much faster to find.
    pub fn range(self) -> Range {
        let (least, most) = bounds(self.words);
        Range { least, most }
    }
}

impl Source {
    pub fn storage(self) -> Option<Storage> {
        match self {
            Self::Field(field, _) => Some(Storage::Field(field)),
            Self::Cells(memory, _) => Some(Storage::Memory(memory)),
            Self::Draws | Self::Reads | Self::Note(_) => None,
        }
    }

    /// What does not exist yet is zero.
    pub fn words(self, world: &World) -> Strided<&[Word]> {
        let (words, stride) = match self {
            Self::Field(field, index) => {
                let stride = world.program().fields[field.index()].len.unwrap_or(1);
                (&world.state.fields[field.index()][index..], stride)
            }
            Self::Cells(memory, column) => {
                let stride = world.program().memories[memory.index()].columns.len();
                (&world.state.memories[memory.index()].words[column..], stride)
            }
            Self::Draws => (&world.state.draws[..], 1),
            Self::Reads | Self::Note(_) => return Strided::ZEROS,
        };
        if words.is_empty() { Strided::ZEROS } else { Strided { words, stride } }
    }

    /// The caller writes them all.
    pub fn words_mut(self, world: &mut World) -> Strided<&mut [Word]> {
        let (stride, size) = (self.words(world).stride.max(1), world.program().topology.size());
        let words = match self {
            Self::Field(field, _) if stride == 1 => world.state.field_to_overwrite(field),
            Self::Field(field, index) => &mut world.state.field_mut(field)[index..],
            Self::Cells(memory, column) => {
                &mut Arc::make_mut(&mut world.state.memories[memory.index()]).words[column..]
            }
            Self::Draws => world.state.draws_mut(size),
            Self::Reads | Self::Note(_) => unreachable!("it is never unpacked"),
        };
        Strided { words, stride }
    }
}
