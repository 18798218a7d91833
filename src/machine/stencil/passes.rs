//! Runs an instruction as one pass over a tile, on any processor.

use super::code::Action;
use super::geometry::Geometry;
use super::lane::{Lane, TILE_ROWS};
use super::program::{Address, FAILING, Instruction};
use super::tables::{is_canonical, lookup};
use crate::ir::{Binary, Word};
use crate::machine::kernel::arithmetic::{self, Divider, Side};
use fearless_simd::Level;

/// One tile's view of the memory that programs address.
pub struct Site<'a, T> {
    geometry: &'a Geometry,
    bases: &'a [*mut T],
    start: usize,
}

impl<'a, T: Lane> Site<'a, T> {
    /// # Safety
    /// `bases` is as [`Address::base`] describes, with room for every address of the programs that
    /// will run, and `start` is a tile of the geometry. No other thread may use the temps, or this
    /// tile of the next states, and none may write the rest.
    pub unsafe fn new(geometry: &'a Geometry, bases: &'a [*mut T], start: usize) -> Self {
        Self { geometry, bases, start }
    }

    /// The table of memory, and the bytes from the start of a plane to this tile.
    pub fn arguments(&self) -> (*const *mut u8, usize) {
        (self.bases.as_ptr().cast(), self.start * size_of::<T>())
    }

    #[inline(always)]
    fn lanes(&self, address: Address, row: usize) -> *mut [T] {
        let start = if address.moves() { self.start as isize } else { 0 };
        let offset = start + address.offset(self.geometry, row);
        // SAFETY: in bounds, as promised to `new`.
        let first = unsafe { self.bases[address.base()].offset(offset) };
        std::ptr::slice_from_raw_parts_mut(first, self.geometry.width)
    }

    #[inline(always)]
    pub fn row(&self, address: Address, row: usize) -> &[T] {
        // SAFETY: only `execute` writes, which needs `&mut self`.
        unsafe { &*self.lanes(address, row) }
    }

    /// Returns whether the stage fails.
    #[inline(always)]
    pub fn execute(&mut self, instruction: &Instruction) -> bool {
        let Instruction { action, ref operands, result } = *instruction;
        // Computes each lane from the operands' words, which get the given names.
        macro_rules! map {
            (|$($name:ident),*| $value:expr) => {
                for row in 0..TILE_ROWS {
                    // SAFETY: a result is never one of its own operands.
                    let (out, mut operands) = (unsafe { &mut *self.lanes(result, row) }, operands.iter());
                    $(let $name = &self.row(*operands.next().expect("an operand"), row)[..out.len()];)*
                    for (at, out) in out.iter_mut().enumerate() {
                        $(let $name = $name[at].word();)*
                        *out = T::wrap($value);
                    }
                }
            };
        }
        macro_rules! plain {
            ($op:ident: $($name:ident)*) => {
                match $op {
                    $(Binary::$name => map!(|a, b| Binary::$name.flagged(a, b).0),)*
                    _ => unreachable!("the operator is for other lanes"),
                }
            };
        }
        // Each table gets a loop of its own, whose body is one instruction where the processor has it.
        macro_rules! tables {
            ($table:ident: $($high:literal)*) => {{$(tables!($table, $high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);)*}};
            ($table:ident, $high:literal: $($low:literal)*) => {$(
                if const { T::IS_BITS && is_canonical($high << 4 | $low) } {
                    if $table == $high << 4 | $low {
                        map!(|a, b, c| lookup($high << 4 | $low, [a, b, c], [0, !0]));
                    }
                }
            )*};
        }
        match action {
            Action::Copy => map!(|a| a),
            Action::Table(table) => tables!(table: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
            _ if T::IS_BITS => unreachable!("bit planes have only gates"),
            Action::Plain(op) if size_of::<T>() == 8 && op.is_on_floats() => plain!(op:
                FloatAdd FloatSub FloatMul FloatDiv FloatMin FloatMax FloatEq FloatLt FloatLe),
            Action::Plain(op) => plain!(op: Add Sub Mul Min Max And Or Xor Eq Ne Lt Le),
            Action::Select => map!(|holds, a, b| if holds != 0 { a } else { b }),
            Action::Reduce => map!(|a, b| if a < b { a } else { a.wrapping_sub(b) }),
            Action::By(Binary::Shl, bits) => map!(|a| a << (bits & 63)),
            Action::By(Binary::Shr, bits) => map!(|a| a >> (bits & 63)),
            Action::By(op, by) => match Divider::new(by as usize) {
                by if op == Binary::Div => map!(|a| by.quotient(a as u32).into()),
                by => map!(|a| by.remainder(a as u32).into()),
            },
            Action::Gather(plane) => {
                let (first, len) = (self.bases[Address::Plane(plane, 0).base()], self.geometry.len);
                // SAFETY: the whole of a plane, which nothing writes.
                let lanes =
                    unsafe { &std::slice::from_raw_parts(first, len)[self.geometry.origin..] };
                for row in 0..TILE_ROWS {
                    // SAFETY: as in `map`.
                    gather(
                        unsafe { &mut *self.lanes(result, row) },
                        lanes,
                        self.row(operands[0], row),
                    );
                }
            }
            Action::Checked(_) | Action::CheckedUnary(_) => {
                if self.checked(instruction) {
                    return true;
                }
            }
        }
        let mut symptoms = 0;
        for row in (0..TILE_ROWS).filter(|_| result == FAILING) {
            symptoms = self.row(result, row).iter().fold(symptoms, |all, lane| all | lane.word());
        }
        symptoms != 0
    }

    /// The interpreter's own operators, which take all rows in one piece.
    #[inline(never)]
    fn checked(&mut self, Instruction { action, operands, result }: &Instruction) -> bool {
        let [mut a, mut b, mut counts, mut out] = [[0; <Word as Lane>::PER_TILE]; 4];
        let inputs = [operands[0], operands[1], operands[operands.len() - 1]];
        for (words, address) in [&mut a, &mut b, &mut counts].into_iter().zip(inputs) {
            for (row, words) in words.chunks_mut(T::PER_ROW).enumerate() {
                words.copy_from_slice(bytemuck::cast_slice(self.row(address, row)));
            }
        }
        let mut counting = (0..a.len()).filter(|&at| counts[at] != 0);
        let failed = match *action {
            Action::CheckedUnary(op) => {
                arithmetic::unary(Level::new(), op, &mut out, &a)
                    && counting.any(|at| op.flagged(a[at]).1)
            }
            Action::Checked(op) => {
                let is_uniform = matches!(operands[1], Address::Uniform(_));
                let side = if is_uniform { Side::Uniform(b[0]) } else { Side::Lanes(&b) };
                arithmetic::binary(Level::new(), op, &mut out, &a, side)
                    && counting.any(|at| op.flagged(a[at], b[at]).1)
            }
            _ => unreachable!("the rest cannot fail"),
        };
        for (row, words) in out.chunks(T::PER_ROW).enumerate() {
            // SAFETY: no operand is borrowed any more.
            unsafe { &mut *self.lanes(*result, row) }.copy_from_slice(bytemuck::cast_slice(words));
        }
        failed
    }
}

/// Plain loads keep more cache misses in flight than a vector gather does.
#[inline(never)]
fn gather<T: Lane>(out: &mut [T], lanes: &[T], indices: &[T]) {
    for (out, index) in out.iter_mut().zip(indices) {
        *out = lanes.get(index.word() as usize).copied().unwrap_or(*out);
    }
}
