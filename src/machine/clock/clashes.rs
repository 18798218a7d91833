//! The access rule among the virtual processors of a `pardo`.

use crate::ir::{AccessLogs, ToUsize, Word};
use crate::machine::state::State;
use rustc_hash::FxHashMap;

/// See [`OpKind::FirstClash`](crate::ir::OpKind).
pub fn first_clash(state: &State, logs: &AccessLogs) -> usize {
    let cells = |log: usize| {
        let cell = |&entry: &Word| (entry ^ AccessLogs::MARK).to_usize().min(logs.cells);
        state.fields[logs.entries[log].index()].iter().map(cell)
    };
    // A bit for each cell: whether it has an access, and whether it has another.
    let (mut once, mut twice) = (vec![0u64; logs.cells / 64 + 1], vec![0; logs.cells / 64 + 1]);
    for log in 0..logs.entries.len() {
        for cell in cells(log).filter(|&cell| cell < logs.cells) {
            let bit = 1 << (cell % 64);
            twice[cell / 64] |= once[cell / 64] & bit;
            once[cell / 64] |= bit;
        }
    }
    if logs.words.is_empty() {
        let first = twice.iter().position(|&bits| bits != 0);
        return first.map_or(logs.cells, |at| 64 * at + twice[at].trailing_zeros() as usize);
    }
    let mut written = FxHashMap::default();
    let writes = logs.words.iter().enumerate();
    let writes = writes.flat_map(|(log, words)| cells(log).zip(state.fields[words.index()].iter()));
    let rivalled = writes.filter(|(cell, _)| twice[cell / 64] >> (cell % 64) & 1 == 1);
    let clashing = rivalled.filter(|&(cell, word)| *written.entry(cell).or_insert(word) != word);
    clashing.map(|(cell, _)| cell).min().unwrap_or(logs.cells)
}
