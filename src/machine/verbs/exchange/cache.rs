//! Pairings that may be needed again.

use super::pairing::Pairing;
use crate::ir::{OpId, Word};
use crate::machine::base::thresholds::Threshold;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::sync::{Arc, Mutex};

/// The op, and everything that its pairing depends on.
pub type Key = (OpId, Vec<Word>);

/// About 200 MB, were every pairing spelt out.
const MOST_PAIRS: Threshold = Threshold::new(1 << 24, 16);
/// Kept whatever their size, as loops alternate between them.
const FEWEST: Threshold = Threshold::new(8, 1);
const MOST: Threshold = Threshold::new(4096, 4);

/// Those that depend on no run, and serve all runs of a program.
pub type SharedPairings = Arc<Mutex<Pairings>>;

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
        if self.known.len() >= MOST.get()
            || (self.pairs > MOST_PAIRS.get() && self.known.len() > 2 * FEWEST.get())
        {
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
