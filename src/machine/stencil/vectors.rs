//! A lattice's instructions, as loops over vectors.

use super::code::{Action, Operand};
use super::gates::{is_canonical, lookup};
use super::lane::{Buffer, Lane};
use super::sweep::{Change, MOST_SEGMENTS, RESULT_BYTES, Segment, Sweep, Tally, Target};
use crate::ir::{Binary, Word};
use crate::machine::kernel::arithmetic::{self, Divider, Side};
use crate::machine::simd;
use fearless_simd::prelude::*;
use std::marker::PhantomData;

/// One instruction's view of up to [`MOST_SEGMENTS`] segments.
pub struct Batch<'a, S, T, const N: usize> {
    pub simd: S,
    pub sweep: &'a Sweep<'a>,
    pub segments: &'a [Segment],
    pub operands: &'a [Operand],
    /// Those before the instruction's own, and those after.
    pub temps: [&'a [Buffer]; 2],
    pub runs: &'a [Run],
    pub lane: PhantomData<T>,
}

/// Segments that follow each other in memory, and so share one loop.
#[derive(Clone, Copy)]
pub struct Run {
    /// Its first lane in a plane, and in a temp.
    pub starts: [usize; 2],
    pub len: usize,
}

pub const IN_PLANE: usize = 0;
const IN_TEMP: usize = 1;

/// An operand's lanes.
#[derive(Clone, Copy)]
struct Input<'a, T, const N: usize> {
    lanes: &'a [T],
    /// Which of a run's starts applies.
    start: usize,
    offset: isize,
}

impl<'a, T, const N: usize> Input<'a, T, N> {
    #[inline(always)]
    fn at(self, run: &Run) -> &'a [[T; N]] {
        let start = run.starts[self.start % 2].wrapping_add_signed(self.offset);
        &self.lanes[start..].as_chunks().0[..run.len]
    }
}

/// Computes each vector of `out` from the instruction's operands, which get the given names.
macro_rules! map {
    ($batch:ident, $out:ident, |$($name:ident),*| $value:expr) => {{
        let mut operands = $batch.operands.iter();
        $(let $name = $batch.input(*operands.next().expect("the planner gives every operand"));)*
        for run in $batch.runs {
            $(let $name = $name.at(run);)*
            let out = &mut $out[run.starts[IN_TEMP] / N..][..run.len];
            for segment in 0..run.len {
                for vector in 0..N / Self::WIDTH {
                    $(let $name = $batch.load(&$name[segment], vector);)*
                    $value.store_slice(&mut out[segment][vector * Self::WIDTH..][..Self::WIDTH]);
                }
            }
        }
    }};
}

impl<'a, S: Simd, T: Lane, const N: usize> Batch<'a, S, T, N> {
    const WIDTH: usize = 64 / size_of::<T>();

    #[inline(always)]
    fn input(&self, operand: Operand) -> Input<'a, T, N> {
        match operand {
            Operand::Temp(temp, result) => {
                let [before, after] = self.temps;
                let temp = if (temp as usize) < before.len() {
                    &before[temp as usize]
                } else {
                    &after[temp as usize - before.len() - 1]
                };
                Input {
                    lanes: &temp.lanes()[result * RESULT_BYTES / size_of::<T>()..],
                    start: IN_TEMP,
                    offset: 0,
                }
            }
            Operand::Uniform(index) => {
                Input { lanes: self.sweep.uniforms[index].lanes(), start: IN_TEMP, offset: 0 }
            }
            Operand::Plane { plane, link } => {
                let offset =
                    if let Some(link) = link { self.sweep.geometry.offsets[link] } else { 0 };
                Input { lanes: self.sweep.planes[plane].lanes(), start: IN_PLANE, offset }
            }
        }
    }

    #[inline(always)]
    fn load(&self, segment: &[T], vector: usize) -> T::Vector<S> {
        SimdBase::from_slice(self.simd, &segment[vector * Self::WIDTH..][..Self::WIDTH])
    }

    #[inline(always)]
    fn splat(&self, word: Word) -> T::Vector<S> {
        SimdBase::splat(self.simd, T::wrap(word))
    }

    #[inline(always)]
    fn mask(&self, segment: &Segment) -> &'a [T] {
        &self.sweep.masks.lanes()[segment.mask as usize * N..][..N]
    }

    #[inline(always)]
    pub fn execute(
        &self,
        action: Action,
        results: &mut [[T; N]],
        targets: &mut [Target<T>],
        tally: &mut Tally,
    ) {
        let is_wide = size_of::<T>() == 8;
        let out = &mut results[..self.segments.len()];
        match action {
            Action::Store(plane) => {
                if let Some(target) = targets.iter_mut().find(|target| target.plane == plane) {
                    self.store(target, tally);
                }
            }
            Action::Count | Action::Fail => match self.count() {
                count if action == Action::Count => tally.count += count,
                count => tally.failed |= count > 0,
            },
            Action::Table(table) if T::IS_BITS => self.table(table, out),
            Action::SumOfEight if T::IS_BITS => self.sum_of_eight(results),
            _ if T::IS_BITS => unreachable!("bit planes have only gates"),
            Action::Select => {
                map!(self, out, |holds, a, b| holds.simd_eq(self.splat(0)).select(b, a))
            }
            Action::Gather(plane) => {
                let (lanes, indices) = (
                    &self.sweep.planes[plane].lanes::<T>()[self.sweep.geometry.origin..],
                    self.input(self.operands[0]),
                );
                for run in self.runs {
                    gather(
                        &mut out.as_flattened_mut()[run.starts[IN_TEMP]..],
                        lanes,
                        indices.at(run).as_flattened(),
                    );
                }
            }
            _ if is_wide => {
                tally.failed |= self.wide(action, bytemuck::cast_slice_mut(out.as_flattened_mut()))
            }
            Action::Narrow(op) => self.narrow(op, out),
            Action::By(op, by) => self.by_constant(op, by, out),
            _ => unreachable!("the plan is for another kind of lane"),
        }
    }

    #[inline(always)]
    fn narrow(&self, op: Binary, out: &mut [[T; N]]) {
        let (no, yes) = (self.splat(0), self.splat(1));
        match (op, self.operands.len()) {
            (Binary::Add, 4) => map!(self, out, |a, b, c, d| (a + b) + (c + d)),
            (Binary::Min, 4) => map!(self, out, |a, b, c, d| a.min(b).min(c.min(d))),
            (Binary::Max, 4) => map!(self, out, |a, b, c, d| a.max(b).max(c.max(d))),
            (Binary::Add, _) => map!(self, out, |a, b| a + b),
            (Binary::Sub, _) => map!(self, out, |a, b| a - b),
            (Binary::Mul, _) => map!(self, out, |a, b| a * b),
            (Binary::Min, _) => map!(self, out, |a, b| a.min(b)),
            (Binary::Max, _) => map!(self, out, |a, b| a.max(b)),
            (Binary::And, _) => map!(self, out, |a, b| a & b),
            (Binary::Or, _) => map!(self, out, |a, b| a | b),
            (Binary::Xor, _) => map!(self, out, |a, b| a ^ b),
            (Binary::Eq, _) => map!(self, out, |a, b| a.simd_eq(b).select(yes, no)),
            (Binary::Ne, _) => map!(self, out, |a, b| a.simd_eq(b).select(no, yes)),
            (Binary::Lt, _) => map!(self, out, |a, b| a.simd_lt(b).select(yes, no)),
            (Binary::Le, _) => map!(self, out, |a, b| a.simd_le(b).select(yes, no)),
            _ => unreachable!("other operators get wide lanes"),
        }
    }

    #[inline(always)]
    fn by_constant(&self, op: Binary, by: Word, out: &mut [[T; N]]) {
        let is_shift = matches!(op, Binary::Shl | Binary::Shr);
        let bits =
            (if is_shift { by as u32 } else { by.ilog2() }).min(8 * size_of::<T>() as u32 - 1);
        match (op, is_shift || by.count_ones() == 1) {
            (Binary::Shl, _) => map!(self, out, |a| a << bits),
            (Binary::Rem, true) => map!(self, out, |a| a & self.splat(by - 1)),
            (_, true) => map!(self, out, |a| a >> bits),
            (_, false) => {
                map!(self, out, |a| a);
                let divider = Divider::new(by as usize);
                for lane in out.as_flattened_mut() {
                    let value = lane.word() as u32;
                    *lane = T::wrap(
                        if op == Binary::Div {
                            divider.quotient(value)
                        } else {
                            divider.remainder(value)
                        }
                        .into(),
                    );
                }
            }
        }
    }

    /// Each table gets a loop of its own, whose body is one instruction where the processor has it.
    fn table(&self, table: u8, out: &mut [[T; N]]) {
        macro_rules! tables {
            ($($high:literal)*) => { $(tables!(@row $high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);)* };
            (@row $high:literal: $($low:literal)*) => {$(
                if const { T::IS_BITS && is_canonical($high << 4 | $low) } {
                    if table == $high << 4 | $low {
                        return self.look_up::<{ $high << 4 | $low }>(out);
                    }
                }
            )*};
        }
        tables!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }

    /// A tree of full adders, which keeps its partial sums in registers.
    #[inline(always)]
    fn sum_of_eight(&self, results: &mut [[T; N]]) {
        macro_rules! add {
            ($a:expr, $b:expr, $c:expr) => {
                ($a ^ $b ^ $c, ($a & $b) | ($c & ($a | $b)))
            };
        }
        let (zero, per_result) = (self.splat(0), RESULT_BYTES / size_of::<[T; N]>());
        let inputs: [_; 8] = std::array::from_fn(|k| self.input(self.operands[k]));
        for run in self.runs {
            let inputs = inputs.map(
                #[inline(always)]
                |input| input.at(run),
            );
            for segment in 0..run.len {
                for vector in 0..N / Self::WIDTH {
                    let mut bits = [zero; 8];
                    for (bit, input) in bits.iter_mut().zip(&inputs) {
                        *bit = self.load(&input[segment], vector);
                    }
                    let [a, b, c, d, e, f, g, h] = bits;
                    let ((abc, first), (def, second), (gh, third)) =
                        (add!(a, b, c), add!(d, e, f), add!(g, h, zero));
                    let ((ones, fourth), (carries, low_four)) =
                        (add!(abc, def, gh), add!(first, second, third));
                    let (twos, high_four) = add!(carries, fourth, zero);
                    let (fours, eights) = add!(low_four, high_four, zero);
                    for (place, bit) in [ones, twos, fours, eights].iter().enumerate() {
                        let out =
                            &mut results[place * per_result + run.starts[IN_TEMP] / N + segment];
                        bit.store_slice(&mut out[vector * Self::WIDTH..][..Self::WIDTH]);
                    }
                }
            }
        }
    }

    fn look_up<const TABLE: u8>(&self, out: &mut [[T; N]]) {
        simd::with(
            self.simd,
            #[inline(always)]
            |_| {
                map!(self, out, |a, b, c| lookup(TABLE, [a, b, c], [self.splat(0), self.splat(-1)]))
            },
        );
    }

    /// Returns whether a lane that counts has failed.
    fn wide(&self, action: Action, out: &mut [Word]) -> bool {
        let (operands, level) = (self.operands, self.simd.level());
        let inputs = [0, 1, operands.len() - 1].map(|k| self.input(operands[k]));
        self.runs.iter().any(|run| {
            let [a, b, guard]: [&[Word]; 3] =
                inputs.map(|input| bytemuck::cast_slice(input.at(run).as_flattened()));
            let (first, is_uniform) =
                (run.starts[IN_TEMP], matches!(operands[1], Operand::Uniform(_)));
            let out = &mut out[first..][..a.len()];
            let (flagged, fails): (bool, &dyn Fn(usize) -> bool) = match action {
                Action::WideUnary(op) => {
                    (arithmetic::unary(level, op, out, a), &move |at| op.flagged(a[at]).1)
                }
                Action::Wide(op) => {
                    let side = if is_uniform { Side::Uniform(b[0]) } else { Side::Lanes(b) };
                    (arithmetic::binary(level, op, out, a, side), &move |at| {
                        op.flagged(a[at], b[at]).1
                    })
                }
                _ => unreachable!("narrow code runs on narrow lanes"),
            };
            let counts = |at: usize| {
                guard[at] & self.mask(&self.segments[(first + at) / N])[at % N].word() != 0
            };
            flagged && (0..a.len()).any(|at| counts(at) && fails(at))
        })
    }

    /// On bit planes, only whether it is zero.
    #[inline(always)]
    fn count(&self) -> u64 {
        let (input, mut sum) = (self.input(self.operands[0]), self.splat(0));
        for run in self.runs {
            for (holds, segment) in
                input.at(run).iter().zip(&self.segments[run.starts[IN_TEMP] / N..])
            {
                for vector in 0..N / Self::WIDTH {
                    let holds = self.load(holds, vector) & self.load(self.mask(segment), vector);
                    // A temp has 64 vectors, so even byte lanes do not overflow.
                    sum = if T::IS_BITS { sum | holds } else { sum + holds };
                }
            }
        }
        sum.as_slice().iter().map(|lane| (lane.word() as u64).min(u8::MAX.into())).sum()
    }

    #[inline(always)]
    fn store(&self, target: &mut Target<T>, tally: &mut Tally) {
        let (new, old) = (
            self.input(self.operands[0]),
            self.input(Operand::Plane { plane: target.plane, link: None }),
        );
        let (mut changes, mut count) = ([Change::default(); MOST_SEGMENTS], 0);
        for run in self.runs {
            let (new, old, segments) =
                (new.at(run), old.at(run), &self.segments[run.starts[IN_TEMP] / N..][..run.len]);
            let out = &mut target.lanes[run.starts[IN_PLANE] - target.from..]
                .as_chunks_mut::<N>()
                .0[..run.len];
            // Within a run, only the last segment can have another mask than the first.
            if !self.sweep.noting_changes && segments[run.len - 1].mask == 0 {
                out.copy_from_slice(new);
                continue;
            }
            for (((new, old), out), segment) in new.iter().zip(old).zip(out).zip(segments) {
                let (mask, mut changed) = (self.mask(segment), self.splat(0));
                // In a short segment the last processor is not in the last lane.
                let ends = [new[0] != old[0], (new[N - 1] != old[N - 1]) | (segment.mask != 0)];
                for vector in 0..N / Self::WIDTH {
                    let change =
                        (self.load(new, vector) ^ self.load(old, vector)) & self.load(mask, vector);
                    (self.load(old, vector) ^ change)
                        .store_slice(&mut out[vector * Self::WIDTH..][..Self::WIDTH]);
                    changed |= change;
                }
                changes[count % MOST_SEGMENTS] = Change { number: segment.number, ends };
                count += usize::from(!changed.simd_eq(self.splat(0)).all_true());
            }
        }
        if self.sweep.noting_changes {
            tally.changes.extend_from_slice(&changes[..count]);
        }
    }
}

/// Plain loads keep more cache misses in flight than a vector gather does.
#[inline(never)]
fn gather<T: Lane>(out: &mut [T], lanes: &[T], indices: &[T]) {
    for (out, index) in out.iter_mut().zip(indices) {
        *out = lanes.get(index.word() as usize).copied().unwrap_or(*out);
    }
}
