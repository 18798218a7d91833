//! Runs an instruction as one pass over a tile, on any processor.

use super::code::Action;
use super::lane::{Lane, TILE_ROWS};
use super::memory::{Memory, Outside};
use super::native::{Native, Part};
use super::program::{Address, FAILING, Instruction, Spacing, TileCode};
use super::tables::{is_canonical, lookup};
use crate::ir::{Binary, Divider, ToUsize, Word};
use crate::machine::base::{random, simd};
use crate::machine::rules::arithmetic::{self, Side};
use fearless_simd::{Level, f64x8, prelude::*};

/// The lanes that the interpreter's routines are given at a time.
const WORDS: usize = <Word as Lane>::PER_TILE;

/// Computes each vector of an instruction's result from those of its operands, which get the given names.
macro_rules! each_vector {
    ($memory:ident, $simd:ident, $instruction:ident, |$($name:ident),*| $value:expr) => {
        for row in 0..TILE_ROWS {
            // SAFETY: a result is never one of its own operands.
            let out = unsafe { &mut *$memory.lanes($instruction.result, row) };
            let mut operands = $instruction.operands.iter();
            $(let $name = $memory.row(*operands.next().expect("an operand"), row);)*
            for at in (0..T::PER_ROW).step_by(T::PER_VECTOR) {
                $(let $name = T::Vector::<S>::from_slice($simd, &$name[at..][..T::PER_VECTOR]);)*
                $value.bitcast::<T::Vector<S>>().store_slice(&mut out[at..][..T::PER_VECTOR]);
            }
        }
    };
}

/// One tile's view of the memory that programs address.
pub struct TileMemory<'a, T> {
    spacing: Spacing,
    bases: &'a [*mut T],
    start: usize,
    outside: Outside<'a, T>,
}

impl<'a, T: Lane> TileMemory<'a, T> {
    /// # Safety
    /// The memory is alive, and was checked for the code that will run. No other thread may use its
    /// temps, or this tile of the next states, and none may write the rest.
    #[inline(always)]
    pub unsafe fn new(memory: &'a Memory<'a, T>, start: usize) -> Self {
        assert!(memory.starts.contains(&start));
        Self { spacing: memory.spacing, bases: &memory.bases, start, outside: memory.outside }
    }

    /// The table of memory, and the bytes from the start of a plane to this tile.
    pub fn arguments(&self) -> (*const *mut u8, usize) {
        (self.bases.as_ptr().cast(), self.start * size_of::<T>())
    }

    #[inline(always)]
    fn lanes(&self, address: Address, row: usize) -> *mut [T] {
        let start = if address.moves() { self.start as isize } else { 0 };
        let offset = start + address.offset(self.spacing, row);
        // SAFETY: in bounds, as `Memory::new` has checked.
        let first = unsafe { self.bases[address.base()].offset(offset) };
        std::ptr::slice_from_raw_parts_mut(first, T::PER_ROW)
    }

    #[inline(always)]
    pub fn row(&self, address: Address, row: usize) -> &[T] {
        // SAFETY: only `execute` writes, which needs `&mut self`.
        unsafe { &*self.lanes(address, row) }
    }

    /// Runs one of the programs, as machine code if they have any. Returns whether it fails.
    ///
    /// # Safety
    /// The machine code was made for these programs and spacing, and its temps have room.
    #[inline(always)]
    pub unsafe fn run<S: Simd>(
        &mut self,
        simd: S,
        programs: &[TileCode],
        native: Option<&Native>,
        index: usize,
    ) -> bool {
        let instructions = &programs[index].instructions;
        let Some(native) = native else { return self.run_passes(simd, instructions) };
        let mut failed = false;
        for part in native.parts(index) {
            failed |= match part {
                // SAFETY: the caller's promise.
                Part::Function(at) => unsafe { native.call(*at, self) },
                Part::Passes(range) => self.run_passes(simd, &instructions[range.clone()]),
            };
        }
        failed
    }

    #[inline(always)]
    fn run_passes<S: Simd>(&mut self, simd: S, instructions: &[Instruction]) -> bool {
        simd::with(
            simd,
            #[inline(always)]
            |_| {
                let mut failed = false;
                for instruction in instructions {
                    failed |= self.execute(simd, instruction);
                }
                failed
            },
        )
    }

    #[inline(always)]
    fn execute<S: Simd>(&mut self, simd: S, instruction: &Instruction) -> bool {
        let Instruction { action, ref operands, result } = *instruction;

        macro_rules! map {
            ($($function:tt)*) => { each_vector!(self, simd, instruction, $($function)*) };
        }
        let splat = |word| T::Vector::<S>::splat(simd, T::wrap(word));
        let (is_wide, float) = (size_of::<T>() == 8, T::Vector::<S>::bitcast::<f64x8<S>>);
        let (no, yes) = (splat(0), splat(if T::IS_BITS { -1 } else { 1 }));
        // Each table gets a loop of its own, whose body is one instruction where the processor has it.
        macro_rules! tables {
            ($table:ident: $($high:literal)*) => {{$(tables!($table, $high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);)*}};
            ($table:ident, $high:literal: $($low:literal)*) => {$(
                if const { T::IS_BITS && is_canonical($high << 4 | $low) } {
                    if $table == $high << 4 | $low {
                        self.gate::<S, { $high << 4 | $low }>(simd, instruction);
                    }
                }
            )*};
        }
        match action {
            Action::Copy => map!(|a| a),
            Action::Table(table) => tables!(table: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
            _ if T::IS_BITS => unreachable!("bit planes have only gates"),
            Action::Plain(Binary::Add) => map!(|a, b| a + b),
            Action::Plain(Binary::Sub) => map!(|a, b| a - b),
            Action::Plain(Binary::Mul) => map!(|a, b| a * b),
            Action::Plain(Binary::Min) => map!(|a, b| a.min(b)),
            Action::Plain(Binary::Max) => map!(|a, b| a.max(b)),
            Action::Plain(Binary::And) => map!(|a, b| a & b),
            Action::Plain(Binary::Or) => map!(|a, b| a | b),
            Action::Plain(Binary::Xor) => map!(|a, b| a ^ b),
            Action::Plain(Binary::Eq) => map!(|a, b| a.simd_eq(b).select(yes, no)),
            Action::Plain(Binary::Ne) => map!(|a, b| a.simd_eq(b).select(no, yes)),
            Action::Plain(Binary::Lt) => map!(|a, b| a.simd_lt(b).select(yes, no)),
            Action::Plain(Binary::Le) => map!(|a, b| a.simd_le(b).select(yes, no)),
            Action::Select => map!(|holds, a, b| holds.simd_eq(no).select(b, a)),
            Action::Reduce => map!(|a, b| a.simd_lt(b).select(a, a - b)),
            Action::By(op @ (Binary::Shl | Binary::Shr), bits) => {
                let bits = (bits as u32).min(8 * size_of::<T>() as u32 - 1);
                if op == Binary::Shl { map!(|a| a << bits) } else { map!(|a| a >> bits) }
            }
            Action::Plain(op @ (Binary::Shl | Binary::Shr)) => {
                let most = splat(8 * size_of::<T>() as Word - 1);
                match op {
                    Binary::Shl => map!(|a, bits| a << (bits & most)),
                    _ => map!(|a, bits| a >> (bits.min(most) & most)),
                }
            }
            Action::Plain(Binary::FloatAdd) if is_wide => map!(|a, b| float(a) + float(b)),
            Action::Plain(Binary::FloatSub) if is_wide => map!(|a, b| float(a) - float(b)),
            Action::Plain(Binary::FloatMul) if is_wide => map!(|a, b| float(a) * float(b)),
            Action::By(Binary::Div, by) if !is_wide => {
                let divider = Divider::new(by.to_usize());
                for row in 0..TILE_ROWS {
                    // SAFETY: as in `map`.
                    let out = unsafe { &mut *self.lanes(result, row) };
                    for (out, lane) in out.iter_mut().zip(self.row(operands[0], row)) {
                        *out = T::wrap(divider.quotient(lane.word() as u32).into());
                    }
                }
            }
            Action::Gather(number) => {
                assert_eq!(self.spacing.pitch, T::PER_ROW, "only lines gather");
                let whole = |address| {
                    std::ptr::slice_from_raw_parts_mut(self.lanes(address, 0).cast(), T::PER_TILE)
                };
                // SAFETY: on a line the rows of a tile lie end to end; otherwise as in `map`.
                let (out, indices) = unsafe { (&mut *whole(result), &*whole(operands[0])) };
                (self.outside.gather)(number, self.start, out, indices);
            }
            _ => {
                if self.on_words(instruction) {
                    return true;
                }
            }
        }
        let mut symptoms = no;
        for row in (0..TILE_ROWS).filter(|_| result == FAILING) {
            for lanes in self.row(result, row).chunks_exact(T::PER_VECTOR) {
                symptoms |= T::Vector::<S>::from_slice(simd, lanes);
            }
        }
        symptoms.simd_ne(no).any_true()
    }

    /// On bit planes: the function of three operands that has this truth table. Each stays a
    /// function of its own, as LLVM takes far longer over all of them in one.
    fn gate<S: Simd, const TABLE: u8>(&mut self, simd: S, instruction: &Instruction) {
        simd::with(
            simd,
            #[inline(always)]
            |simd| {
                let no = T::Vector::<S>::splat(simd, T::wrap(0));
                let yes = T::Vector::<S>::splat(simd, T::wrap(-1));
                each_vector!(self, simd, instruction, |a, b, c| lookup(
                    TABLE,
                    [a, b, c],
                    [no, yes]
                ));
            },
        );
    }

    /// What the interpreter has routines for, which take whole words. Returns whether it fails.
    #[inline(always)]
    fn on_words(&mut self, Instruction { action, operands, result }: &Instruction) -> bool {
        let (level, mut failed) = (Level::new(), false);
        for first in (0..T::PER_ROW).step_by(WORDS / TILE_ROWS) {
            // Most instructions need few of these, so none is filled beforehand.
            let (mut a_copy, mut b_copy, mut c_copy, mut out) = (None, None, None, [0; WORDS]);
            let words = |operand: usize, copy| self.words(operands[operand], first, copy);
            let a = words(0, &mut a_copy);
            match *action {
                Action::Draw => {
                    let ((seed, stream), b) = (self.outside.random, words(1, &mut b_copy));
                    random::draw_all(seed, stream, &mut out, [a, b, words(2, &mut c_copy)])
                }
                Action::CheckedUnary(op) => {
                    if arithmetic::unary(level, op, &mut out, a) {
                        let guard = words(1, &mut b_copy);
                        failed |= (0..WORDS).any(|at| guard[at] != 0 && op.flagged(a[at]).1)
                    }
                }
                Action::By(op, by) => {
                    _ = arithmetic::binary(level, op, &mut out, Side::Lanes(a), Side::Uniform(by))
                }
                Action::Plain(op) | Action::Checked(op) => {
                    let b = words(1, &mut b_copy);
                    let is_uniform = matches!(operands[1], Address::Uniform(_));
                    let side = if is_uniform { Side::Uniform(b[0]) } else { Side::Lanes(b) };
                    let is_flagged = arithmetic::binary(level, op, &mut out, Side::Lanes(a), side);
                    if is_flagged && *action == Action::Checked(op) {
                        let guard = words(2, &mut c_copy);
                        failed |= (0..WORDS).any(|at| guard[at] != 0 && op.flagged(a[at], b[at]).1)
                    }
                }
                _ => unreachable!("the rest have loops of their own"),
            }
            for (row, words) in out.chunks(WORDS / TILE_ROWS).enumerate() {
                // SAFETY: no operand is borrowed any more.
                let lanes = unsafe { &mut *self.lanes(*result, row) };
                lanes[first..]
                    .iter_mut()
                    .zip(words)
                    .for_each(|(lane, &word)| *lane = T::wrap(word));
            }
        }
        failed
    }

    /// The same few lanes of each row, from `first` on. They are copied unless they lie so already.
    #[inline(always)]
    fn words<'w>(
        &'w self,
        address: Address,
        first: usize,
        copy: &'w mut Option<[Word; WORDS]>,
    ) -> &'w [Word] {
        if T::PER_TILE == WORDS && (!address.moves() || self.spacing.pitch == T::PER_ROW) {
            // SAFETY: the lanes are words, and the rows lie end to end; otherwise as in `row`.
            return unsafe { std::slice::from_raw_parts(self.lanes(address, 0).cast(), WORDS) };
        }
        let copy = copy.insert([0; WORDS]);
        for (row, words) in copy.chunks_mut(WORDS / TILE_ROWS).enumerate() {
            let lanes = &self.row(address, row)[first..][..words.len()];
            words.iter_mut().zip(lanes).for_each(|(word, lane)| *word = lane.word());
        }
        copy
    }
}

/// The words at these indices, or nonsense for one that is outside. Plain loads keep more cache misses
/// in flight than a vector gather does, so this must not be inlined into vector code.
#[inline(never)]
pub fn gather<T: Lane, W: Copy>(out: &mut [T], words: &[W], indices: &[T], lane: impl Fn(W) -> T) {
    let Some(last) = words.len().checked_sub(1) else { return };
    for (out, at) in out.iter_mut().zip(indices) {
        *out = lane(words[last.min(at.word().to_usize())]);
    }
}
