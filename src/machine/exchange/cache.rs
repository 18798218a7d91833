//! Pairings that may be needed again.

use super::pairing::Pairing;
use crate::ir::{OpId, Word};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::sync::Arc;

/// The op, and everything that its pairing depends on.
pub type Key = (OpId, Vec<Word>);

/// About 200 MB, were every pairing spelt out.
const MOST_PAIRS: usize = 1 << 24;
/// Kept whatever their size, as loops alternate between them.
const FEWEST: usize = 8;
const MOST: usize = 4096;

#[derive(Clone, Default)]
pub struct Pairings {
    /// Oldest first.
    known: IndexMap<Key, Arc<Pairing>, FxBuildHasher>,
    pairs: usize,
}

impl Pairings {
    pub fn get(&self, key: &Key) -> Option<Arc<Pairing>> {
        self.known.get(key).cloned()
    }

    pub fn insert(&mut self, key: Key, pairing: Pairing) -> Arc<Pairing> {
        if self.known.len() >= MOST || (self.pairs > MOST_PAIRS && self.known.len() > 2 * FEWEST) {
            let stale = self.known.drain(..self.known.len() / 2);
            self.pairs -= stale.map(|(_, pairing)| pairing.count()).sum::<usize>();
        }
        let entry = self.known.entry(key).or_insert_with(|| {
            self.pairs += pairing.count();
            Arc::new(pairing)
        });
        entry.clone()
    }
}
