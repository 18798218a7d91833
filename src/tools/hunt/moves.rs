//! Changes to an input that keep it in its class.

use super::class::{Class, Space};
use super::dice::Dice;
use crate::ir::{Rows, Type, Word};

/// Far beyond any machine's size, yet sums and small products of such values do not overflow.
const LARGEST_VALUE: usize = 1 << 24;

impl Space<'_> {
    /// Makes one small change, or now and then several.
    pub fn mutate(&self, rows: &mut Rows, dice: &mut Dice) {
        let changes = if dice.one_in(2) { 1 } else { dice.magnitude(8) };
        for _ in 0..changes {
            let (a, b) = (dice.below(rows.len()), dice.below(rows.len()));
            match (self.class, dice.below(16)) {
                (Class::Drawn, _) => self.redraw(rows, a, dice),
                (Class::Links, _) | (_, 0..4) => self.trade(rows, a, b),
                (_, 4) => self.shift(rows, dice),
                (Class::Permutation, _) => self.imitate(rows, a, dice),
                (Class::Values, 5..9) => rows.columns[0][a] = rows.columns[0][b],
                (Class::Values, 9..12) => {
                    rows.columns[0][a] = rows.columns[0][self.near(a, rows, dice)]
                }
                (Class::Values, _) => {
                    rows.columns[0][a] = self.word(dice.below(rows.len()) as Word)
                }
            }
            if rows.is_empty() {
                return;
            }
        }
    }

    /// Rows `a` and `b` change places; links to them follow.
    pub fn trade(&self, rows: &mut Rows, a: usize, b: usize) {
        rows.columns.iter_mut().for_each(|column| column.swap(a, b));
        if self.class == Class::Links {
            let (a, b) = (a as Word, b as Word);
            for link in rows.columns[0].iter_mut().filter(|link| **link == a || **link == b) {
                *link = a + b - *link;
            }
        }
    }

    /// Takes row `a` from another draw; or all of it, if the draws differ in where their rows start.
    fn redraw(&self, rows: &mut Rows, a: usize, dice: &mut Dice) {
        let sample = &self.samples[dice.below(self.samples.len())];
        if sample.sources == rows.sources && sample.len() == rows.len() {
            rows.columns.iter_mut().zip(&sample.columns).for_each(|(to, from)| to[a] = from[a]);
        } else {
            rows.clone_from(sample);
        }
    }

    /// Gives row `a` a value close to that of a row close to it. Congestion needs such company.
    fn imitate(&self, rows: &mut Rows, a: usize, dice: &mut Dice) {
        let model = rows.columns[0][self.near(a, rows, dice)];
        let size = self.program().topology.size();
        let wanted = match usize::try_from(model) {
            Ok(node) if node < size => self.in_line_with(node, dice) as Word,
            _ => model,
        };
        let from = dice.below(rows.len());
        let mut places = (from..rows.len()).chain(0..from);
        let b = places.find(|&b| rows.columns[0][b] == wanted).unwrap_or(from);
        self.trade(rows, a, b);
    }

    /// A row that starts in line with row `a`.
    fn near(&self, a: usize, rows: &Rows, dice: &mut Dice) -> usize {
        let per = rows.len().div_ceil(self.program().topology.size());
        (self.in_line_with(a / per, dice) * per + dice.below(per)).min(rows.len() - 1)
    }

    /// A processor that differs from `node` along one axis, more often by little than by much.
    fn in_line_with(&self, node: usize, dice: &mut Dice) -> usize {
        let Some((side, stride)) = self.axis(dice) else { return node };
        let distance = dice.magnitude(side - 1);
        moved(node, side, stride, if dice.one_in(2) { distance } else { side - distance % side })
    }

    /// The side and stride of a random axis.
    fn axis(&self, dice: &mut Dice) -> Option<(usize, usize)> {
        let topology = &self.program().topology;
        let axis = (!topology.dims.is_empty()).then(|| dice.below(topology.dims.len()))?;
        Some((topology.dims[axis], topology.stride(axis)))
    }

    /// Moves all rows one place along an axis, or all their destinations, or both: a hot spot that
    /// has no room where it grew can then go on growing elsewhere.
    fn shift(&self, rows: &mut Rows, dice: &mut Dice) {
        let size = self.program().topology.size();
        let Some((side, stride)) = self.axis(dice).filter(|_| rows.len().is_multiple_of(size))
        else {
            return;
        };
        let (per, by) = (rows.len() / size, if dice.one_in(2) { 1 } else { side - 1 });
        let (moves_rows, moves_values) =
            [(true, true), (true, false), (false, true)][dice.below(3)];
        for column in rows.columns.iter_mut().filter(|_| moves_rows) {
            let old = column.clone();
            for (node, values) in old.chunks(per).enumerate() {
                column[moved(node, side, stride, by) * per..][..per].copy_from_slice(values);
            }
        }
        if moves_values && self.first_type() == Type::Node {
            let shifted = |&node: &Word| moved(node as usize, side, stride, by) as Word;
            let (mut old, new): (_, Vec<Word>) =
                (rows.columns[0].clone(), rows.columns[0].iter().map(shifted).collect());
            let mut sorted = new.clone();
            old.sort_unstable();
            sorted.sort_unstable();
            if old == sorted && rows.columns.len() == 1 || self.class == Class::Values {
                rows.columns[0] = new;
            }
        }
    }

    /// New values, from one of the families that sorts and scans are known to trip on.
    pub fn fill(&self, rows: &mut Rows, dice: &mut Dice) {
        let count = rows.len();
        let (kinds, ones) = (1 + dice.magnitude(2 * count), dice.magnitude(count));
        let mut values: Vec<Word> = match dice.below(6) {
            0 => (0..count).map(|_| Word::from(dice.below(count) < ones)).collect(),
            1 => (0..count).map(|_| Word::from(dice.below(count) >= ones)).collect(),
            2 => (0..count).map(|_| dice.below(kinds) as Word - kinds as Word / 2).collect(),
            3 => (0..count).map(|_| dice.magnitude(LARGEST_VALUE) as Word).collect(),
            _ => (0..count).map(|_| dice.below(kinds) as Word).collect(),
        };
        if dice.one_in(4) {
            values.sort_unstable();
            if dice.one_in(2) {
                values.reverse();
            }
            values.rotate_left(if dice.one_in(2) { 0 } else { dice.magnitude(count) });
            values.swap(dice.below(count), dice.below(count));
        }
        rows.columns[0] = values.into_iter().map(|value| self.word(value)).collect();
    }

    /// An integer as a value of the first field.
    pub fn word(&self, value: Word) -> Word {
        match self.first_type() {
            Type::Float => (value as f64).to_bits() as Word,
            Type::Bool => value & 1,
            Type::Node => value.rem_euclid(self.program().topology.size() as Word),
            Type::Int | Type::Link => value,
        }
    }
}

/// `node` after `by` places along an axis, which wraps.
fn moved(node: usize, side: usize, stride: usize, by: usize) -> usize {
    let place = node / stride % side;
    node - place * stride + (place + by) % side * stride
}
