//! Inputs that an answer cannot have learnt by heart.

use crate::ir::{Input, InputTarget, OpKind, Program, Rows, Storage, ToUsize, Type, Word};
use sha2::{Digest, Sha256};

const SEEDS: usize = 3;

/// They follow from the answer's text. So marks can be repeated, but to write down the results for
/// these seeds is to get others.
pub fn seeds(answer: &str) -> impl Iterator<Item = u64> {
    let digest = Sha256::digest(answer);
    let first = u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]]);
    (u64::from(first)..).take(SEEDS)
}

/// Every permutation sorts to the same result. So where one is to be sorted, this puts gaps between its
/// keys, and keeps their order. Returns whether there was any.
pub fn spread_keys(program: &Program, inputs: &mut [Option<Rows>], seed: u64) -> bool {
    let mut has_spread = false;
    for (input, rows) in program.inputs.iter().zip(inputs) {
        let Some(keys) = rows.as_mut().and_then(|rows| rows.columns.first_mut()) else { continue };
        let mut in_order = keys.clone();
        in_order.sort_unstable();
        if !is_sorted(program, input) || !in_order.iter().copied().eq(0..keys.len() as Word) {
            continue;
        }
        let mut last = 0;
        for key in &mut in_order {
            let digest = Sha256::digest([seed.to_le_bytes(), key.to_le_bytes()].concat());
            last += 1 + Word::from(digest[0] % 16);
            *key = last;
        }
        keys.iter_mut().for_each(|key| *key = in_order[key.to_usize()]);
        has_spread = true;
    }
    has_spread
}

/// Whether a `sorted` is about the ints in its first column.
fn is_sorted(program: &Program, input: &Input) -> bool {
    let storage = match &input.target {
        InputTarget::Fields(fields) => fields.first().copied().map(Storage::Field),
        InputTarget::Queue(queue) => Some(Storage::Queue(*queue)),
        InputTarget::Memory(memory) => Some(Storage::Memory(*memory)),
    };
    let mut found = false;
    for op in program.body.iter() {
        op.walk(&mut |op| {
            if let OpKind::Sorted(_, sorted) = &op.kind {
                found |= storage.is_some_and(|it| sorted.storage.contains(&it));
            }
        });
    }
    found && input.columns[0].ty == Type::Int
}
