//! One array of words that changes over a run.

use super::codec::Pairs;
use crate::ir::{Type, Word};

pub struct Track {
    pub ty: Type,
    now: Vec<Word>,
    /// The words as of the latest frame.
    shown: Vec<Word>,
    /// One bit for each word that was set since then.
    touched: Vec<u64>,
    /// What each word that was set in this step held before; nothing is kept before the first step.
    undo: Option<Vec<(usize, Word)>>,
    pub extent: Extent,
    /// Whether a step has changed it.
    pub varies: bool,
}

impl Track {
    pub fn new(ty: Type, len: usize) -> Self {
        Self {
            ty,
            now: vec![0; len],
            shown: vec![0; len],
            touched: vec![0; len.div_ceil(64)],
            undo: None,
            extent: Extent::default(),
            varies: false,
        }
    }

    pub fn len(&self) -> usize {
        self.now.len()
    }

    pub fn grow(&mut self, len: usize) {
        self.now.resize(len, 0);
        self.shown.resize(len, 0);
        self.touched.resize(len.div_ceil(64), 0);
    }

    pub fn get(&self, index: usize) -> Word {
        self.now[index]
    }

    pub fn words(&self) -> &[Word] {
        &self.now
    }

    pub fn set(&mut self, index: usize, value: Word) {
        let old = std::mem::replace(&mut self.now[index], value);
        self.touched[index / 64] |= 1 << (index % 64);
        if let Some(undo) = &mut self.undo {
            undo.push((index, old));
        }
    }

    /// Whether this step may have changed it.
    pub fn was_set(&self) -> bool {
        self.undo.as_ref().is_none_or(|undo| !undo.is_empty())
    }

    /// Takes the words that were set into the extent, whether or not the step has a frame.
    pub fn end_step(&mut self) {
        if self.undo.is_none() {
            let is_set = |&index: &usize| self.touched[index / 64] >> (index % 64) & 1 == 1;
            for index in (0..self.now.len()).filter(is_set) {
                self.extent.include(number(self.ty, self.now[index]));
            }
        }
        for (index, old) in self.undo.get_or_insert_default().drain(..) {
            self.varies |= old != self.now[index];
            self.extent.include(number(self.ty, self.now[index]));
        }
    }

    pub fn undo_step(&mut self) {
        for (index, old) in self.undo.iter_mut().flat_map(|undo| undo.drain(..).rev()) {
            self.now[index] = old;
        }
    }

    pub fn clear(&mut self) {
        (0..self.len()).for_each(|index| self.set(index, 0));
    }

    /// What changed since the last call: place 2i is word i's low half, and 2i + 1 its high half.
    pub fn cut(&mut self) -> Pairs {
        let mut changes = Pairs::default();
        for (block, bits) in self.touched.iter_mut().enumerate() {
            while *bits != 0 {
                let index = block * 64 + bits.trailing_zeros() as usize;
                *bits &= *bits - 1;
                let new = self.now[index];
                let old = std::mem::replace(&mut self.shown[index], new);
                for half in 0..2 {
                    let [old, new] = [old, new].map(|word| (word >> (32 * half)) as i32);
                    if old != new {
                        changes.push(2 * index as u32 + half, new.wrapping_sub(old));
                    }
                }
            }
        }
        changes
    }
}

/// Plays the result of [`Track::cut`].
pub fn apply(words: &mut [Word], changes: &Pairs) {
    for (place, difference) in changes.iter() {
        let (word, shift) = (&mut words[place as usize / 2], 32 * (place % 2));
        let half = ((*word >> shift) as u32).wrapping_add_signed(difference);
        *word = (*word & !(0xffff_ffff << shift)) | (Word::from(half) << shift);
    }
}

pub fn number(ty: Type, word: Word) -> f64 {
    if ty == Type::Float { f64::from_bits(word as u64) } else { word as f64 }
}

/// Binary orders of magnitude told apart on either side of zero.
const ORDERS: usize = 65;

/// A value this many orders beyond all others stands for something like infinity.
const SENTINEL_GAP: usize = 8;

/// The values that a track has held: the least and greatest of each order of magnitude.
pub struct Extent([Option<(f64, f64)>; 2 * ORDERS + 1]);

impl Default for Extent {
    fn default() -> Self {
        Self([None; _])
    }
}

impl Extent {
    fn include(&mut self, value: f64) {
        if value.is_finite() {
            let order = (u64::BITS - (value.abs() as u64).leading_zeros()) as usize;
            let bucket = &mut self.0[if value < 0.0 { ORDERS - order } else { ORDERS + order }];
            *bucket = Some(
                bucket.map_or((value, value), |(low, high)| (low.min(value), high.max(value))),
            );
        }
    }

    pub fn greatest(&self) -> f64 {
        self.0.iter().flatten().last().map_or(0.0, |&(_, high)| high)
    }

    /// The range to spread colours over, and whether it leaves out a sentinel such as `1 << 30`,
    /// next to which all other values would look alike.
    pub fn range(&self) -> (f64, f64, bool) {
        let filled = self.0.iter().enumerate().filter_map(|(k, range)| Some((k, (*range)?)));
        let all: Vec<_> = filled.collect();
        let is_sentinel = |&(order, (low, high)): &(usize, (f64, f64)), next: usize| {
            low == high && order.abs_diff(ORDERS) >= next.abs_diff(ORDERS) + SENTINEL_GAP
        };
        let mut kept = &all[..];
        if matches!(kept, [.., _, next, top] if is_sentinel(top, next.0)) {
            kept = &kept[..kept.len() - 1];
        }
        if matches!(kept, [bottom, next, _, ..] if is_sentinel(bottom, next.0)) {
            kept = &kept[1..];
        }
        match (kept.first(), kept.last()) {
            (Some((_, (low, _))), Some((_, (_, high)))) => (*low, *high, kept.len() < all.len()),
            _ => (0.0, 0.0, false),
        }
    }
}
