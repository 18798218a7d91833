//! The values that a run has `observe`d, in bins that widen as the values spread.

use super::number;
use crate::data::counted;
use crate::ir::{Type, Word};
use crate::tools::view::colouring::brief;
use serde::Serialize;
use std::collections::BTreeMap;

const MAX_BINS: i64 = 64;
/// The width that bins of floats start from; it only ever doubles.
const FINEST: f64 = 1.0 / (1u64 << 60) as f64;

pub struct Bins {
    ty: Type,
    width: f64,
    /// By a bin's lower end, in widths.
    counts: BTreeMap<i64, u64>,
    count: u64,
    mean: f64,
    least: f64,
    greatest: f64,
}

#[derive(Serialize)]
pub struct Histogram {
    pub name: String,
    /// The count, the mean and the extremes, in words.
    pub summary: String,
    /// The lower end of the first bin, and the upper end of the last.
    pub ends: [String; 2],
    /// Each bin's values in words, and its count.
    pub bins: Vec<(String, u64)>,
}

impl Bins {
    pub fn new(ty: Type) -> Self {
        Self {
            ty,
            width: if ty == Type::Float { FINEST } else { 1.0 },
            counts: BTreeMap::new(),
            count: 0,
            mean: 0.0,
            least: f64::MAX,
            greatest: f64::MIN,
        }
    }

    pub fn add(&mut self, word: Word) {
        let value = number(self.ty, word);
        self.count += 1;
        self.mean += value / self.count as f64 - self.mean / self.count as f64;
        self.least = self.least.min(value);
        self.greatest = self.greatest.max(value);
        // The second test keeps each bin's number exact.
        while self.bin(self.greatest).saturating_sub(self.bin(self.least)) >= MAX_BINS
            || value.abs() / self.width > 1e15
        {
            self.width *= 2.0;
            for (bin, count) in std::mem::take(&mut self.counts) {
                *self.counts.entry(bin >> 1).or_default() += count;
            }
        }
        *self.counts.entry(self.bin(value)).or_default() += 1;
    }

    fn bin(&self, value: f64) -> i64 {
        (value / self.width).floor() as i64
    }

    /// `None` if nothing was observed.
    pub fn histogram(&self, name: &str) -> Option<Histogram> {
        let first = *self.counts.keys().next()?;
        let last = *self.counts.keys().next_back()?;
        let low = |bin: i64| brief(bin as f64 * self.width);
        let high =
            |bin: i64| brief((bin + 1) as f64 * self.width - f64::from(self.ty != Type::Float));
        let bins = (first..=last).map(|bin| {
            let values = if low(bin) == high(bin) {
                low(bin)
            } else {
                format!("{} to {}", low(bin), high(bin))
            };
            (values, self.counts.get(&bin).copied().unwrap_or(0))
        });
        let [mean, least, greatest] = [self.mean, self.least, self.greatest].map(brief);
        let values = counted(self.count as usize, "value");
        Some(Histogram {
            name: name.into(),
            summary: format!("{values} from {least} to {greatest}, mean {mean}"),
            ends: [low(first), high(last)],
            bins: bins.collect(),
        })
    }
}
