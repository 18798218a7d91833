//! The frames kept so far. A run's length is not known ahead, so whenever the reel is full it
//! keeps every second frame and from then on takes half as many.

use super::codec::Pairs;
use super::{Frame, Steps};
use std::collections::BTreeMap;

/// The most bytes of frames in memory, unless the frames that must be kept need more.
const MAX_BYTES: usize = 96 << 20;

pub struct Reel {
    pub frames: Vec<Frame>,
    pub wanted: Vec<Steps>,
    /// Steps that keep their frames, however few are kept.
    pub pinned: Vec<u64>,
    /// The step of the longest queue so far.
    pub peak: u64,
    /// How many steps so far were wanted.
    pub candidates: u64,
    /// One in this many of them gets a frame.
    stride: u64,
    max_frames: usize,
    bytes: usize,
    /// Bytes beyond [`MAX_BYTES`] that no thinning can free.
    excess: usize,
}

impl Reel {
    pub fn new(wanted: Vec<Steps>, pinned: Vec<u64>, max_frames: usize) -> Self {
        Self {
            frames: Vec::new(),
            max_frames: max_frames + 2 * wanted.len() + pinned.len(),
            wanted,
            pinned,
            peak: 0,
            candidates: 0,
            stride: 1,
            bytes: 0,
            excess: 0,
        }
    }

    pub fn has(&self, step: u64) -> bool {
        self.frames.binary_search_by_key(&step, |frame| frame.step).is_ok()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn covers(&self, step: u64) -> bool {
        self.wanted.iter().any(|steps| steps.contains(step))
    }

    /// Counts a finished step; gives its place among the wanted steps if it is one.
    pub fn count(&mut self, step: u64) -> Option<u64> {
        self.covers(step).then(|| {
            self.candidates += 1;
            self.candidates - 1
        })
    }

    pub fn wants(&self, step: u64, ordinal: Option<u64>, is_last: bool) -> bool {
        ordinal.is_some_and(|ordinal| is_last || ordinal % self.stride == 0)
            || (is_last && self.wanted.contains(&Steps::Last))
            || (step == self.peak && (ordinal.is_some() || self.wanted.contains(&Steps::Peak)))
            || self.pinned.contains(&step)
            || self.wanted.iter().any(|steps| steps.is_bounded_by(step))
    }

    pub fn push(&mut self, frame: Frame) {
        self.bytes += frame.bytes();
        self.frames.push(frame);
        if self.frames.len() > self.max_frames || self.bytes > MAX_BYTES + self.excess {
            self.drop_unwanted();
            let is_crowded = |reel: &Self| {
                reel.frames.len() > reel.max_frames * 3 / 4 || reel.bytes > MAX_BYTES / 4 * 3
            };
            while is_crowded(self) && self.halve() {}
            self.excess = (2 * self.bytes).saturating_sub(MAX_BYTES / 2 * 3);
        }
    }

    /// Keeps every second frame, if any can still be spared.
    pub fn halve(&mut self) -> bool {
        let can = self.stride < self.candidates;
        if can {
            self.stride *= 2;
            self.drop_unwanted();
        }
        can
    }

    /// Drops the frames of earlier peaks, and those off the stride.
    pub fn drop_unwanted(&mut self) {
        let newest = self.frames.len().saturating_sub(1);
        let keep = self
            .frames
            .iter()
            .enumerate()
            .map(|(k, frame)| k == newest || self.wants(frame.step, frame.ordinal, false));
        self.retain(keep.collect());
    }

    /// Keeps at most `count` evenly spread frames, besides the steps that were named one by one.
    /// Each pinned step takes the place of the nearest, as long as there is one between the ends.
    pub fn spread(&mut self, count: usize) {
        if self.frames.len() <= count {
            return;
        }
        let is_named = |frame: &Frame| {
            frame.ordinal.is_none()
                || self.wanted.contains(&Steps::Range(frame.step..=frame.step))
                || (frame.step == self.peak && self.wanted.contains(&Steps::Peak))
        };
        let mut keep: Vec<bool> = self.frames.iter().map(is_named).collect();
        let free: Vec<usize> = (0..keep.len()).filter(|&k| !keep[k]).collect();
        let spare = count.saturating_sub(keep.len() - free.len());
        let mut picks: Vec<usize> = (0..spare)
            .map(|k| match spare - 1 {
                0 => free[free.len() - 1],
                gaps => free[(k * (free.len() - 1) + gaps / 2) / gaps],
            })
            .collect();
        let is_pinned = |&k: &usize| self.pinned.contains(&self.frames[k].step);
        for pinned in free.iter().copied().filter(is_pinned) {
            if !picks.contains(&pinned)
                && let [_, inner @ .., _] = &mut picks[..]
                && let Some(nearest) = inner
                    .iter_mut()
                    .filter(|pick| !is_pinned(pick))
                    .min_by_key(|pick| pick.abs_diff(pinned))
            {
                *nearest = pinned;
            }
        }
        for pick in picks {
            keep[pick] = true;
        }
        self.retain(keep);
    }

    /// Keeps the frames of the steps that `keeps` picks.
    pub fn keep(&mut self, keeps: impl Fn(u64) -> bool) {
        self.retain(self.frames.iter().map(|frame| keeps(frame.step)).collect());
    }

    /// Merges each dropped frame into the next one kept.
    fn retain(&mut self, keep: Vec<bool>) {
        let mut dropped: Vec<Frame> = Vec::new();
        for (mut frame, keep) in std::mem::take(&mut self.frames).into_iter().zip(keep) {
            if !keep {
                dropped.push(frame);
                continue;
            }
            if !dropped.is_empty() {
                let mut parts: BTreeMap<usize, Vec<&Pairs>> = BTreeMap::new();
                for (track, changes) in dropped.iter().chain([&frame]).flat_map(|f| &f.changes) {
                    parts.entry(*track).or_default().push(changes);
                }
                let sums = parts.into_iter().map(|(k, parts)| (k, Pairs::sum(parts.into_iter())));
                frame.changes = sums.collect();
                dropped.clear();
            }
            self.frames.push(frame);
        }
        self.bytes = self.frames.iter().map(Frame::bytes).sum();
    }
}
