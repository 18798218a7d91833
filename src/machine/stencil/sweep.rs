//! Runs a stage's code over a list of segments, an instruction at a time.

use super::code::{Action, Code, Instruction};
use super::geometry::Geometry;
use super::lane::{Buffer, Lane};
use super::vectors::{Batch, IN_PLANE, Run};
use crate::machine::simd::vectorised;
use fearless_simd::{Level, Simd};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;

/// The bytes in one temp: a few of them, and the rows being read, fit in the first cache.
pub const TEMP_BYTES: usize = 4096;
pub const MOST_SEGMENTS: usize = TEMP_BYTES / 128;
const MOST_RESULTS: usize = 4;
/// A little more than a temp, so that results do not all fall on the same sets of the cache.
pub const RESULT_BYTES: usize = TEMP_BYTES + 256;
/// Less work than this, in instructions times segments, is not worth handing to another thread.
const SHARE: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: u32,
    /// Its index among all segments.
    pub number: u32,
    /// Which mask tells its processors from the padding; mask 0 is full.
    pub mask: u32,
}

/// A segment that changed, and whether its first and its last lane did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    pub number: u32,
    pub ends: [bool; 2],
}

#[derive(Default)]
pub struct Tally {
    pub failed: bool,
    pub count: u64,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub code: &'a Code,
    pub geometry: &'a Geometry,
    pub planes: &'a [Arc<Buffer>],
    /// Each is as long as a temp.
    pub uniforms: &'a [Buffer],
    pub masks: &'a Buffer,
    pub noting_changes: bool,
    /// Whether a count of 1 is as good as any more.
    pub any_will_do: bool,
}

/// The next state of a plane, from lane `from` on.
pub struct Target<'a, T> {
    pub plane: usize,
    pub from: usize,
    pub lanes: &'a mut [T],
}

thread_local! {
    static TEMPS: RefCell<Vec<Buffer>> = const { RefCell::new(Vec::new()) };
}

impl Sweep<'_> {
    /// `N` is `T::SEGMENT`. The segments ascend. The work is halved up to `splits` times.
    pub fn run<T: Lane, const N: usize>(
        self,
        segments: &[Segment],
        mut targets: Vec<Target<T>>,
        splits: u32,
    ) -> Tally {
        if splits > 0
            && segments.len() > 1
            && segments.len() * self.code.instructions.len() >= 2 * SHARE
        {
            let (first, second) = segments.split_at(segments.len() / 2);
            let from = second[0].start as usize;
            let halves = targets.into_iter().map(|Target { plane, from: start, lanes }| {
                let (low, high) = lanes.split_at_mut(from - start);
                (Target { plane, from: start, lanes: low }, Target { plane, from, lanes: high })
            });
            let (low, high) = halves.unzip();
            let (mut tally, later) = rayon::join(
                || self.run::<T, N>(first, low, splits - 1),
                || self.run::<T, N>(second, high, splits - 1),
            );
            (tally.failed, tally.count) = (tally.failed | later.failed, tally.count + later.count);
            tally.changes.extend(later.changes);
            return tally;
        }
        let mut tally = Tally::default();
        TEMPS.with_borrow_mut(|temps| {
            temps.resize_with(temps.len().max(self.code.temps), || Buffer::filled(MOST_RESULTS * RESULT_BYTES, 0i8));
            vectorised!(Level::new(), simd => self.run_here::<_, T, N>(simd, segments, temps, &mut targets, &mut tally));
        });
        tally
    }

    #[inline(always)]
    fn run_here<S: Simd, T: Lane, const N: usize>(
        self,
        simd: S,
        segments: &[Segment],
        temps: &mut [Buffer],
        targets: &mut [Target<T>],
        tally: &mut Tally,
    ) {
        let may_fail = |step: &Instruction| {
            matches!(step.action, Action::Fail | Action::Wide(_) | Action::WideUnary(_))
        };
        let may_stop = self.any_will_do && !self.code.instructions.iter().any(may_fail);
        let mut runs = Vec::<Run>::with_capacity(MOST_SEGMENTS);
        for segments in segments.chunks(TEMP_BYTES / size_of::<[T; N]>()) {
            runs.clear();
            for (index, segment) in segments.iter().enumerate() {
                match runs.last_mut() {
                    Some(run) if run.starts[IN_PLANE] + run.len * N == segment.start as usize => {
                        run.len += 1
                    }
                    _ => runs.push(Run { starts: [segment.start as usize, index * N], len: 1 }),
                }
            }
            for instruction in &self.code.instructions {
                let (before, rest) = temps.split_at_mut(instruction.result as usize);
                let Some((out, after)) = rest.split_first_mut() else { return };
                let (temps, operands) = ([&*before, &*after], &instruction.operands[..]);
                let batch = Batch::<S, T, N> {
                    simd,
                    sweep: &self,
                    segments,
                    operands,
                    temps,
                    runs: &runs,
                    lane: PhantomData,
                };
                batch.execute(
                    instruction.action,
                    out.lanes_mut().as_chunks_mut().0,
                    targets,
                    tally,
                );
            }
            if tally.failed || (may_stop && tally.count > 0) {
                return;
            }
        }
    }
}
