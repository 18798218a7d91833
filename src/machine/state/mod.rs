//! What a run holds: the state that programs change, its figures, its trace and its faults.

pub mod event;
pub mod fault;
pub mod figures;
pub mod link_loads;
pub mod network;
pub mod packets;
pub mod profile;
mod settings;
pub mod storage;
mod world;

pub use settings::{Control, Settings};
pub use world::World;

use crate::ir::{FieldId, Word};
use link_loads::LinkLoads;
use packets::Packets;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Everything that a program can change. Clones share their columns until one side writes.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// The steps completed.
    pub now: u64,
    pub registers: Vec<Word>,
    /// By field, then processor, then index; empty while the field is not declared.
    pub fields: Vec<Arc<Vec<Word>>>,
    pub memories: Vec<Arc<Cells>>,
    pub packets: Arc<Packets>,
    pub network: Arc<network::Network>,
    /// How often each processor has drawn a random number; empty before the first draw.
    pub draws: Arc<Vec<Word>>,
    /// What each pattern gives, by `id`.
    pub destinations: Vec<Arc<[Word]>>,
    pub collections: Vec<Arc<Vec<Word>>>,
    /// There only if they have been counted from the first step.
    pub link_loads: Option<LinkLoads>,
    /// By field: changes whenever the field may have.
    pub versions: Vec<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Cells {
    /// By cell, then column.
    pub words: Vec<Word>,
    /// The sorted terms of each cell whose last write was a multicast.
    pub terms: FxHashMap<u32, Vec<Word>>,
}

impl State {
    #[inline]
    pub fn field_mut(&mut self, field: FieldId) -> &mut Vec<Word> {
        self.versions[field.index()] += 1;
        Arc::make_mut(&mut self.fields[field.index()])
    }

    /// Like [`Self::field_mut`], but a field that a clone shares is not copied first.
    pub fn field_to_overwrite(&mut self, field: FieldId) -> &mut Vec<Word> {
        let words = &mut self.fields[field.index()];
        if Arc::strong_count(words) > 1 {
            *words = Arc::new(vec![0; words.len()]);
        }
        self.field_mut(field)
    }

    pub fn replace_field(&mut self, field: FieldId, words: Arc<Vec<Word>>) -> Arc<Vec<Word>> {
        self.versions[field.index()] += 1;
        std::mem::replace(&mut self.fields[field.index()], words)
    }

    /// With a count for at least this many drawers.
    pub fn draws_mut(&mut self, drawers: usize) -> &mut Vec<Word> {
        let draws = Arc::make_mut(&mut self.draws);
        draws.resize(draws.len().max(drawers), 0);
        draws
    }

    /// Costs an atomic operation, so take it outside loops.
    #[inline]
    pub fn packets_mut(&mut self) -> &mut Packets {
        Arc::make_mut(&mut self.packets)
    }
}
