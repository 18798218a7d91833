//! Which segments a stage has to run on. Where nothing nearby has changed since it last ran, it
//! would only give the same values again.

use super::geometry::Geometry;
use super::sweep::{Change, Segment};
use crate::machine::kernel::arithmetic::Divider;

/// When most segments change, noting changes costs more than it saves: stop for this many runs.
const REST: u32 = 24;

#[derive(Clone)]
pub struct Activity {
    /// By stage: a bit for each segment that is due; `None` when all are.
    due: Vec<Option<Vec<u64>>>,
    resting: u32,
    /// For each row, the first segments of the rows beside it.
    beside: Vec<u32>,
    rows_beside: usize,
    per_row: u32,
    by_row: Divider,
    words: usize,
    wraps: bool,
    diagonals: bool,
}

impl Activity {
    pub fn new(geometry: &Geometry, stages: usize, diagonals: bool) -> Self {
        let (per_row, rows) = (geometry.segments_per_row, geometry.rows());
        let beside: Vec<u32> = (0..rows)
            .flat_map(|row| geometry.rows_beside(row))
            .map(|row| (row * per_row) as u32)
            .collect();
        Self {
            due: vec![None; stages],
            resting: 0,
            rows_beside: beside.len() / rows,
            beside,
            per_row: per_row as u32,
            by_row: Divider::new(per_row),
            words: geometry.segments().div_ceil(64),
            wraps: geometry.wraps(),
            diagonals,
        }
    }

    pub fn is_noting(&self) -> bool {
        self.resting == 0
    }

    pub fn wake_all(&mut self) {
        self.due.fill(None);
    }

    /// The segments that are due for `stage`, or `None` for all. Afterwards none are.
    pub fn take(&mut self, stage: usize, all: &[Segment]) -> Option<Vec<Segment>> {
        let Some(due) = &mut self.due[stage] else {
            self.due[stage] = self.is_noting().then(|| vec![0; self.words]);
            return None;
        };
        let mut segments =
            Vec::with_capacity(due.iter().map(|bits| bits.count_ones() as usize).sum());
        for (word, bits) in due.iter_mut().enumerate() {
            while *bits != 0 {
                segments.push(all[word * 64 + bits.trailing_zeros() as usize]);
                *bits &= *bits - 1;
            }
        }
        Some(segments)
    }

    /// Takes note of a run that stored something.
    pub fn note(&mut self, changes: &[Change]) {
        if !self.is_noting() || changes.len() > self.words * 24 {
            self.resting = self.resting.checked_sub(1).unwrap_or(REST);
            return self.wake_all();
        }
        for due in self.due.iter_mut().flatten() {
            let mut wake = |segment: u32| due[segment as usize / 64] |= 1 << (segment % 64);
            for &Change { number, ends } in changes {
                let (row, last) = (self.by_row.quotient(number), self.per_row - 1);
                let (own, column) = (row * self.per_row, number - row * self.per_row);
                let before = if column > 0 {
                    column - 1
                } else if self.wraps {
                    last
                } else {
                    column
                };
                let after = if column < last {
                    column + 1
                } else if self.wraps {
                    0
                } else {
                    column
                };
                let sides =
                    [if ends[0] { before } else { column }, if ends[1] { after } else { column }];
                [column, sides[0], sides[1]].into_iter().for_each(|column| wake(own + column));
                for &start in &self.beside[row as usize * self.rows_beside..][..self.rows_beside] {
                    wake(start + column);
                    if self.diagonals {
                        sides.into_iter().for_each(|column| wake(start + column));
                    }
                }
            }
        }
    }
}
