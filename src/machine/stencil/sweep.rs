//! Runs a stage's code over a list of segments, an instruction at a time.

use super::code::{Action, Code, Instruction, Operand};
use super::gates::{is_canonical, lookup};
use super::geometry::Geometry;
use super::lane::{Buffer, Lane};
use crate::ir::{Binary, Word};
use crate::machine::kernel::arithmetic::{self, Divider, Side};
use fearless_simd::{Level, dispatch};
use std::cell::RefCell;

/// The bytes in one temp: a few of them, and the rows being read, fit in the first cache.
const TEMP_BYTES: usize = 2048;
const MOST_SEGMENTS: usize = TEMP_BYTES / 128;
/// Less work than this, in instructions times segments, is not worth handing to another thread.
const SHARE: usize = 2500;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: u32,
    /// Its index among all segments.
    pub number: u32,
    /// Which mask tells its processors from the padding; mask 0 is full.
    pub mask: u32,
}

/// A segment that changed, and whether its first and its last lane did.
#[derive(Clone, Copy, Debug)]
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
    pub planes: &'a [Buffer],
    /// A segment for each.
    pub uniforms: &'a Buffer,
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
        let (mut tally, level) = (Tally::default(), Level::new());
        TEMPS.with_borrow_mut(|temps| {
            temps.resize_with(temps.len().max(self.code.temps), || Buffer::filled(TEMP_BYTES, 0i8));
            dispatch!(level, _simd => self.run_here::<T, N>(level, segments, temps, &mut targets, &mut tally));
        });
        tally
    }

    #[inline(always)]
    fn run_here<T: Lane, const N: usize>(
        self,
        level: Level,
        segments: &[Segment],
        temps: &mut [Buffer],
        targets: &mut [Target<T>],
        tally: &mut Tally,
    ) {
        let in_temp: [u32; MOST_SEGMENTS] = std::array::from_fn(|k| (k * N) as u32);
        for segments in segments.chunks(TEMP_BYTES / size_of::<[T; N]>()) {
            let mut in_plane = [0; MOST_SEGMENTS];
            in_plane.iter_mut().zip(segments).for_each(|(start, segment)| *start = segment.start);
            for instruction in &self.code.instructions {
                let mut out = std::mem::take(&mut temps[instruction.result as usize]);
                let batch = Batch::<T, N> {
                    sweep: &self,
                    level,
                    segments,
                    temps,
                    in_plane: &in_plane,
                    in_temp: &in_temp,
                    lane: [],
                };
                batch.execute(
                    instruction,
                    &mut out.lanes_mut().as_chunks_mut().0[..segments.len()],
                    targets,
                    tally,
                );
                temps[instruction.result as usize] = out;
            }
            if tally.failed
                || (self.any_will_do
                    && tally.count > 0
                    && !self.code.instructions.iter().any(|step| {
                        matches!(step.action, Action::Fail | Action::Wide(_) | Action::WideUnary(_))
                    }))
            {
                return;
            }
        }
    }
}

struct Batch<'a, T, const N: usize> {
    sweep: &'a Sweep<'a>,
    level: Level,
    segments: &'a [Segment],
    temps: &'a [Buffer],
    in_plane: &'a [u32; MOST_SEGMENTS],
    in_temp: &'a [u32; MOST_SEGMENTS],
    lane: [T; 0],
}

/// An operand's lanes, and where each segment of the batch starts in them.
#[derive(Clone, Copy)]
struct Input<'a, T, const N: usize> {
    lanes: &'a [T],
    starts: &'a [u32; MOST_SEGMENTS],
    offset: isize,
}

impl<'a, T, const N: usize> Input<'a, T, N> {
    #[inline(always)]
    fn at(self, segment: usize) -> &'a [T; N] {
        let start = self.starts[segment % MOST_SEGMENTS].wrapping_add(self.offset as u32) as usize;
        self.lanes[start..start + N].try_into().unwrap_or_else(|_| unreachable!())
    }
}

impl<'a, T: Lane, const N: usize> Batch<'a, T, N> {
    #[inline(always)]
    fn input(&self, operand: Operand) -> Input<'a, T, N> {
        match operand {
            Operand::Temp(temp) => {
                Input { lanes: self.temps[temp as usize].lanes(), starts: self.in_temp, offset: 0 }
            }
            Operand::Uniform(index) => Input {
                lanes: self.sweep.uniforms.lanes(),
                starts: &[0; MOST_SEGMENTS],
                offset: (index * N) as isize,
            },
            Operand::Plane { plane, link } => {
                let offset = link.map_or(0, |link| self.sweep.geometry.offsets[link]);
                Input { lanes: self.sweep.planes[plane].lanes(), starts: self.in_plane, offset }
            }
        }
    }

    #[inline(always)]
    fn mask(&self, segment: &Segment) -> &'a [T; N] {
        &self.sweep.masks.lanes().as_chunks().0[segment.mask as usize]
    }

    #[inline(always)]
    fn map<const K: usize>(
        &self,
        operands: &[Operand],
        out: &mut [[T; N]],
        op: impl Fn([T; K]) -> T,
    ) {
        let mut inputs = [self.input(operands[0]); K];
        (1..K).for_each(|k| inputs[k] = self.input(operands[k]));
        for (segment, out) in out.iter_mut().enumerate() {
            let mut lanes = [inputs[0].at(segment); K];
            (1..K).for_each(|k| lanes[k] = inputs[k].at(segment));
            let mut result = [T::zeroed(); N];
            for (lane, result) in result.iter_mut().enumerate() {
                let mut values = [T::zeroed(); K];
                (0..K).for_each(|k| values[k] = lanes[k][lane]);
                *result = op(values);
            }
            *out = result;
        }
    }

    #[inline(always)]
    fn execute(
        &self,
        instruction: &Instruction,
        out: &mut [[T; N]],
        targets: &mut [Target<T>],
        tally: &mut Tally,
    ) {
        let (operands, is_wide) = (&instruction.operands[..], size_of::<T>() == 8);
        match instruction.action {
            Action::Store(plane) => {
                let target = targets.iter_mut().find(|target| target.plane == plane);
                target.into_iter().for_each(
                    #[inline(always)]
                    |target| self.store(self.input(operands[0]), target, tally),
                );
            }
            Action::Count => tally.count += self.count(self.input(operands[0])),
            Action::Fail => tally.failed |= self.count(self.input(operands[0])) > 0,
            Action::Table(table) if T::IS_BITS => self.table(table, operands, out),
            _ if T::IS_BITS => unreachable!("bit planes have only gates"),
            Action::Select => {
                self.map(operands, out, |[holds, a, b]| if holds != T::zeroed() { a } else { b })
            }
            Action::Gather(plane) => {
                let lanes = &self.sweep.planes[plane].lanes::<T>()[self.sweep.geometry.origin..];
                let last = lanes.len().checked_sub(1).unwrap_or_else(|| unreachable!());
                self.map(operands, out, |[index]| lanes[(index.word() as usize).min(last)]);
            }
            Action::Copy if is_wide => self.map(operands, out, |[a]| a),
            action if is_wide => {
                tally.failed |=
                    self.wide(action, operands, bytemuck::cast_slice_mut(out.as_flattened_mut()))
            }
            Action::Narrow(op) => self.narrow(op, operands, out),
            Action::By(op, by) => self.by_constant(op, by, operands, out),
            _ => unreachable!("the plan is for another kind of lane"),
        }
    }

    #[inline(always)]
    fn narrow(&self, op: Binary, operands: &[Operand], out: &mut [[T; N]]) {
        match (op, operands.len()) {
            (Binary::Add, 4) => self.map(operands, out, |[a, b, c, d]| a.plus(b).plus(c.plus(d))),
            (Binary::Min, 4) => self.map(operands, out, |[a, b, c, d]| a.min(b).min(c.min(d))),
            (Binary::Max, 4) => self.map(operands, out, |[a, b, c, d]| a.max(b).max(c.max(d))),
            (Binary::Add, _) => self.map(operands, out, |[a, b]| a.plus(b)),
            (Binary::Sub, _) => self.map(operands, out, |[a, b]| a.minus(b)),
            (Binary::Mul, _) => self.map(operands, out, |[a, b]| a.times(b)),
            (Binary::Min, _) => self.map(operands, out, |[a, b]| a.min(b)),
            (Binary::Max, _) => self.map(operands, out, |[a, b]| a.max(b)),
            (Binary::And, _) => self.map(operands, out, |[a, b]| a & b),
            (Binary::Or, _) => self.map(operands, out, |[a, b]| a | b),
            (Binary::Xor, _) => self.map(operands, out, |[a, b]| a ^ b),
            (Binary::Eq, _) => self.map(operands, out, |[a, b]| (a == b).into()),
            (Binary::Ne, _) => self.map(operands, out, |[a, b]| (a != b).into()),
            (Binary::Lt, _) => self.map(operands, out, |[a, b]| (a < b).into()),
            (Binary::Le, _) => self.map(operands, out, |[a, b]| (a <= b).into()),
            _ => unreachable!("other operators get wide lanes"),
        }
    }

    #[inline(always)]
    fn by_constant(&self, op: Binary, by: Word, operands: &[Operand], out: &mut [[T; N]]) {
        let is_shift = matches!(op, Binary::Shl | Binary::Shr);
        let bits =
            (if is_shift { by as u32 } else { by.ilog2() }).min(8 * size_of::<T>() as u32 - 1);
        match (op, is_shift || by.count_ones() == 1) {
            (Binary::Shl, _) => self.map(operands, out, |[a]| a << bits),
            (Binary::Rem, true) => self.map(operands, out, |[a]| a & T::wrap(by - 1)),
            (_, true) => self.map(operands, out, |[a]| a >> bits),
            (_, false) => {
                let divider = Divider::new(by as usize);
                match op {
                    Binary::Div => self.map(operands, out, |[a]| {
                        T::wrap(divider.quotient(a.word() as u32).into())
                    }),
                    _ => self.map(operands, out, |[a]| {
                        T::wrap(divider.remainder(a.word() as u32).into())
                    }),
                }
            }
        }
    }

    /// Each table gets a loop of its own, which is one instruction where the processor has it.
    #[inline(always)]
    fn table(&self, table: u8, operands: &[Operand], out: &mut [[T; N]]) {
        macro_rules! tables {
            ($($high:literal)*) => { $(tables!(@row $high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);)* };
            (@row $high:literal: $($low:literal)*) => {$({
                const TABLE: u8 = $high << 4 | $low;
                if const { T::IS_BITS && is_canonical(TABLE) } && table == TABLE {
                    return self.map(operands, out, #[inline(always)] |[a, b, c]| T::wrap(lookup(TABLE, a.word() as u64, b.word() as u64, c.word() as u64) as Word));
                }
            })*};
        }
        tables!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }

    /// Returns whether a lane that counts has failed.
    fn wide(&self, action: Action, operands: &[Operand], out: &mut [Word]) -> bool {
        let side = |k: usize| match (operands[k], self.input(operands[k])) {
            (Operand::Temp(_), input) => {
                Side::Lanes(&bytemuck::cast_slice(input.lanes)[..self.segments.len() * N])
            }
            (_, input) => Side::Uniform(input.at(0)[0].word()),
        };
        let Side::Lanes(a) = side(0) else { unreachable!("the first operand is a temp") };
        let flagged = match action {
            Action::WideUnary(op) => arithmetic::unary(self.level, op, out, a),
            Action::Wide(op) => arithmetic::binary(self.level, op, out, a, side(1)),
            _ => unreachable!("narrow code runs on narrow lanes"),
        };
        let (b, guard) = (self.input(operands[1]), self.input(operands[operands.len() - 1]));
        let fails = |segment: usize, lane: usize| match action {
            Action::WideUnary(op) => op.flagged(a[segment * N + lane]).1,
            Action::Wide(op) => op.flagged(a[segment * N + lane], b.at(segment)[lane].word()).1,
            _ => false,
        };
        let counts = |segment: usize, lane: usize| {
            guard.at(segment)[lane] & self.mask(&self.segments[segment])[lane] != T::zeroed()
        };
        flagged
            && (0..self.segments.len())
                .any(|segment| (0..N).any(|lane| counts(segment, lane) && fails(segment, lane)))
    }

    #[inline(always)]
    fn count(&self, input: Input<T, N>) -> u64 {
        let mut count = 0;
        for (index, segment) in self.segments.iter().enumerate() {
            let lanes =
                input.at(index).iter().zip(self.mask(segment)).map(|(&holds, &mask)| holds & mask);
            count += match T::IS_BITS {
                true => lanes.map(|bits| u64::from(bits.word().count_ones())).sum(),
                false => u64::from(lanes.fold(T::zeroed(), T::plus).word() as u8),
            };
        }
        count
    }

    #[inline(always)]
    fn store(&self, input: Input<T, N>, target: &mut Target<T>, tally: &mut Tally) {
        let old = self.input(Operand::Plane { plane: target.plane, link: None });
        for (index, segment) in self.segments.iter().enumerate() {
            let (new, out) =
                (input.at(index), &mut target.lanes[segment.start as usize - target.from..][..N]);
            if segment.mask == 0 && !self.sweep.noting_changes {
                out.copy_from_slice(new);
                continue;
            }
            let (old, mask, mut result, mut changed) =
                (old.at(index), self.mask(segment), [T::zeroed(); N], T::zeroed());
            for lane in 0..N {
                let change = (new[lane] ^ old[lane]) & mask[lane];
                (result[lane], changed) = (old[lane] ^ change, changed | change);
            }
            out.copy_from_slice(&result);
            if self.sweep.noting_changes && changed != T::zeroed() {
                // In a short segment the last processor is not in the last lane.
                let ends = [new[0] != old[0], new[N - 1] != old[N - 1] || segment.mask != 0];
                tally.changes.push(Change { number: segment.number, ends });
            }
        }
    }
}
