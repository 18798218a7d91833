//! Tables made from the state: outputs, printed grids, and the test that `sorted` makes.

use super::Kernel;
use crate::ir::{Expr, Listing, Node, Rows, Sorted, Stmt, ToUsize, Word};
use crate::machine::base::counting::Grouped;
use crate::machine::base::tasks::sort;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;

impl World {
    pub fn list(&self, listing: &Listing) -> Outcome<Rows> {
        let mut columns = match listing.rule.body.split_last() {
            Some((Stmt::Emit { index, values }, before)) if !emits(before) => {
                let outputs = values.iter().chain([index.as_ref().unwrap_or(&Expr::Const(0))]);
                self.one_row_each(listing, &Kernel::new(before, outputs))?
            }
            _ => self.emitted_rows(listing)?,
        };
        if let Some(order) = columns.pop().and_then(order_by) {
            columns.iter_mut().for_each(|column| *column = permuted(column, &order));
        }
        Ok(Rows { columns, sources: None })
    }

    /// The columns, and then the indices.
    fn one_row_each(&self, listing: &Listing, kernel: &Kernel) -> Outcome<Vec<Vec<Word>>> {
        let start = || vec![Vec::new(); listing.width + 1];
        let mut parts = self.try_fold(kernel, &listing.rule.domain, start, |columns, batch| {
            for (output, column) in columns.iter_mut().enumerate() {
                column.extend_from_slice(batch.output(kernel, output));
            }
        })?;
        let join = |k: usize| {
            parts.iter_mut().map(|part| std::mem::take(&mut part[k])).collect::<Vec<_>>().concat()
        };
        Ok((0..=listing.width).map(join).collect())
    }

    /// The columns, and then the indices.
    fn emitted_rows(&self, listing: &Listing) -> Outcome<Vec<Vec<Word>>> {
        let kernel = Kernel::new(&listing.rule.body, []);
        let (_, effects) = self.fold(&kernel, &listing.rule.domain, || (), |(), _| {});
        self.check(&effects)?;
        // Each row starts with its processor and its index. Lanes emit in turn, so rows are mixed.
        let column = |k: usize| effects.rows.chunks_exact(listing.width + 2).map(move |row| row[k]);
        let order = order_by(column(0).collect());
        let ordered = |k: usize| match &order {
            Some(order) => order
                .iter()
                .map(|&row| effects.rows[row as usize * (listing.width + 2) + k])
                .collect(),
            None => column(k).collect(),
        };
        Ok((2..listing.width + 2).chain([1]).map(ordered).collect())
    }

    pub fn is_sorted(&self, sorted: &Sorted) -> Outcome<bool> {
        fn row(rows: &Rows, at: usize) -> impl Iterator<Item = Word> {
            rows.columns.iter().map(move |column| column[at])
        }
        let mut items = self.list(&sorted.items)?;
        let key = |at: usize| row(&items, at).take(sorted.keys);
        if (1..items.len()).any(|at| key(at - 1).gt(key(at))) {
            return Ok(false);
        }
        let mut original = self.list(&sorted.original)?;
        // A plain key is its own item, and one column of it is enough.
        let repeats = |rows: &Rows| rows.columns.windows(2).all(|pair| pair[0] == pair[1]);
        if sorted.keys > 0 && repeats(&items) && repeats(&original) {
            original.columns.truncate(1);
            sort(&mut original.columns[0]);
            return Ok(original.columns[0] == items.columns[0]);
        }
        for rows in [&mut items, &mut original] {
            let mut order: Vec<_> =
                rows.columns.first().into_iter().flatten().copied().zip(0u32..).collect();
            sort(&mut order);
            for ties in order.chunk_by_mut(|a, b| a.0 == b.0) {
                ties.sort_unstable_by(|a, b| row(rows, a.1 as usize).cmp(row(rows, b.1 as usize)));
            }
            let order: Vec<u32> = order.into_iter().map(|(_, row)| row).collect();
            rows.columns.iter_mut().for_each(|column| *column = permuted(column, &order));
        }
        Ok(items == original)
    }
}

fn emits(body: &[Stmt]) -> bool {
    body.iter().any(|it| Node::Stmt(it).any(|node| matches!(node, Node::Stmt(Stmt::Emit { .. }))))
}

fn permuted(column: &[Word], order: &[u32]) -> Vec<Word> {
    order.iter().map(|&row| column[row as usize]).collect()
}

/// The rows in stable order of their indices, unless they are in that order already.
pub fn order_by(indices: Vec<Word>) -> Option<Vec<u32>> {
    if indices.is_sorted() {
        return None;
    }
    // Indices are nearly always small, and then they can be counted instead of compared.
    if indices.iter().all(|&index| index.to_usize() < 4 * indices.len()) {
        let keys = indices.iter().max().map_or(0, |&most| most.to_usize() + 1);
        let mut order = Grouped::default();
        order.sort(keys, indices.iter().map(|&index| index.to_usize()).zip(0..));
        return Some(order.into_items());
    }
    let mut order: Vec<(Word, u32)> = indices.into_iter().zip(0..).collect();
    sort(&mut order);
    Some(order.into_iter().map(|(_, row)| row).collect())
}
