//! Tables made from the state: outputs, printed grids, and the test that `sorted` makes.

use super::Kernel;
use super::arithmetic::bounds;
use crate::ir::{Listing, Node, Rows, Sorted, Stmt, ToUsize, Word};
use crate::machine::base::counting::{count_out, sort_by_bits};
use crate::machine::base::tasks::{LONG, sort, tabulate};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;

/// Indices are counted out if they take at least one in so many of the numbers in their range.
const DENSE: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Kept,
    Any,
}

impl World {
    pub fn list(&self, listing: &Listing) -> Outcome<Rows> {
        let columns = self.list_columns(listing, listing.width, Order::Kept)?;
        Ok(Rows { columns, sources: None })
    }

    /// The first `width` columns.
    fn list_columns(
        &self,
        listing: &Listing,
        width: usize,
        order: Order,
    ) -> Outcome<Vec<Vec<Word>>> {
        let (kernel, domain) = (Kernel::new(&listing.rule.body, []), &listing.rule.domain);
        let has_index = order == Order::Kept && !all_emits(listing, |index, _| !index);
        let mut columns = Vec::new();
        columns.resize_with(usize::from(has_index) + width, || Vec::with_capacity(domain.len()));
        // A part at a time, since fresh memory is slow to touch.
        for part in domain.chunks(LONG.get()) {
            for ((), effects) in self.fold_apart(&kernel, &part, || (), |(), _| {}) {
                self.check(&effects)?;
                let Some((nodes, found)) = effects.rows.split_first() else { continue };
                // Lanes emit in turn, so the rows of processors are mixed.
                let order = (order == Order::Kept).then(|| order_by(nodes)).flatten();
                for (column, found) in columns.iter_mut().zip(&found[usize::from(!has_index)..]) {
                    match &order {
                        Some(order) => column.extend(order.iter().map(|&row| found[row as usize])),
                        None => column.extend_from_slice(found),
                    }
                }
            }
        }
        if let Some(order) = has_index.then(|| order_by(&columns.remove(0))).flatten() {
            columns.iter_mut().for_each(|column| *column = permuted(column, &order));
        }
        Ok(columns)
    }

    pub fn is_sorted(&self, sorted: &Sorted) -> Outcome<bool> {
        fn row(columns: &[Vec<Word>], at: usize) -> impl Iterator<Item = Word> {
            columns.iter().map(move |column| column[at])
        }
        // A plain key is its own item, and one column of it is enough.
        let is_plain = |listing| sorted.keys > 0 && all_emits(listing, |_, repeats| repeats);
        if is_plain(&sorted.items) && is_plain(&sorted.original) {
            let keys = self.list_columns(&sorted.items, 1, Order::Kept)?.remove(0);
            return Ok(keys.is_sorted()
                && sorts_to(self.list_columns(&sorted.original, 1, Order::Any)?.remove(0), &keys));
        }
        let mut items = self.list(&sorted.items)?;
        let key = |at: usize| row(&items.columns, at).take(sorted.keys);
        if (1..items.len()).any(|at| key(at - 1).gt(key(at))) {
            return Ok(false);
        }
        let mut original = self.list(&sorted.original)?;
        for Rows { columns, .. } in [&mut items, &mut original] {
            let Some(first) = columns.first() else { continue };
            let mut order = order_by(first).unwrap_or_else(|| (0..first.len() as u32).collect());
            for ties in order.chunk_by_mut(|&a, &b| first[a as usize] == first[b as usize]) {
                ties.sort_unstable_by(|&a, &b| {
                    row(columns, a as usize).cmp(row(columns, b as usize))
                });
            }
            columns.iter_mut().for_each(|column| *column = permuted(column, &order));
        }
        Ok(items == original)
    }
}

/// Tells the test whether a row has an index, and whether its values are all the same expression.
fn all_emits(listing: &Listing, test: impl Fn(bool, bool) -> bool) -> bool {
    let fails = |node| {
        matches!(node, Node::Stmt(Stmt::Emit { index, values })
            if !test(index.is_some(), values.windows(2).all(|pair| pair[0] == pair[1])))
    };
    !listing.rule.body.iter().any(|statement| Node::Stmt(statement).any(fails))
}

fn permuted(column: &[Word], order: &[u32]) -> Vec<Word> {
    tabulate(order.len(), |row| column[order[row] as usize])
}

/// The least word, and the bits that the others take beyond it, if those are at most 32.
fn narrow(words: &[Word]) -> Option<(Word, u32)> {
    let (least, most) = bounds(words);
    u32::try_from(most.abs_diff(least)).ok().map(|range| (least, 32 - range.leading_zeros()))
}

fn sorts_to(mut words: Vec<Word>, sorted: &[Word]) -> bool {
    let Some((least, bits)) = narrow(&words) else {
        sort(&mut words);
        return words == sorted;
    };
    let mut offsets = tabulate(words.len(), |row| (words[row] - least) as u32);
    drop(words);
    sort_by_bits(&mut offsets, bits, |offset| offset);
    offsets.iter().map(|&offset| least + Word::from(offset)).eq(sorted.iter().copied())
}

/// The rows in stable order of their indices, unless they are in that order already.
pub fn order_by(indices: &[Word]) -> Option<Vec<u32>> {
    if indices.is_sorted() {
        return None;
    }
    let range = narrow(indices);
    if let Some((least, bits)) = range.filter(|it| 1 << it.1 <= DENSE * indices.len() as u64) {
        return Some(count_out(indices.iter().map(|index| (index - least).to_usize()), 1 << bits));
    }
    let Some((least, bits)) = range else {
        let mut order: Vec<(Word, u32)> = indices.iter().copied().zip(0..).collect();
        sort(&mut order);
        return Some(order.into_iter().map(|(_, row)| row).collect());
    };
    let mut order = tabulate(indices.len(), |row| [(indices[row] - least) as u32, row as u32]);
    sort_by_bits(&mut order, bits, |[offset, _]| offset);
    Some(order.into_iter().map(|[_, row]| row).collect())
}
