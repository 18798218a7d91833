//! The vector interpreter: each value is one pass over a batch of 32-bit lanes.

use super::inputs::{Column, Plane, Scalar};
use super::values::{Id, Value, Values};
use crate::ir::{Binary, Divider, Unary, Word};
use crate::machine::base::simd::vectorised;
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::Columns;
use crate::machine::state::packets::Counts;
use fearless_simd::Level;
use indexmap::IndexSet;
use std::cell::Cell;
use std::ops::Range;

const WIDTH: usize = 64;
const VECTORS: usize = 4;

/// Few enough for the live values of a batch to stay in the first cache.
pub const BATCH: Threshold = Threshold::new(WIDTH * VECTORS, 3);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Vector([i32; WIDTH]);

/// Where a value's vectors are. One that is the same in all lanes has a single vector, and stride 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Register {
    first: usize,
    stride: usize,
}

#[derive(Clone, Copy, Debug)]
enum Pass {
    Load(usize),
    Gather(usize),
    Unary(Unary),
    Binary(Binary),
    Quotient(Divider),
    Remainder(Divider),
    Select,
}

#[derive(Clone, Copy)]
pub enum PlaneWords<'a> {
    Narrow(&'a [i32]),
    Wide(&'a [Word]),
    Counts(Counts<'a>),
}

#[derive(Debug, Default)]
pub struct Passes {
    /// One for each of the roots that it was made for.
    pub outputs: Vec<Register>,
    pub scalars: Vec<Scalar>,
    pub planes: IndexSet<Plane>,
    /// They take the first vectors, and the scalars the next.
    constants: Vec<i32>,
    /// Each with its result and its operands.
    passes: Vec<(Pass, Register, [Register; 3])>,
    vectors: usize,
}

/// A program with what it reads in one step.
pub struct Bound<'a> {
    pub passes: &'a Passes,
    pub scalars: Vec<i32>,
    pub planes: Vec<PlaneWords<'a>>,
}

impl Register {
    /// The first `lanes` of an output.
    #[inline]
    pub fn lanes(self, vectors: &[Vector], lanes: usize) -> &[i32] {
        &bytemuck::cast_slice(&vectors[self.first..])[..lanes]
    }
}

impl Passes {
    pub fn new(values: &Values, roots: &[Id], columns: &mut IndexSet<Column>) -> Self {
        let needed = values.needed_by(roots);
        let all = || values.all.keys().copied().enumerate().filter(|&(id, _)| needed[id]);
        let mut program = Self::default();
        let mut registers = vec![Register::default(); needed.len()];
        for (id, value) in all() {
            if let Value::Const(word) = value {
                registers[id].first = program.constants.len();
                program.constants.push(word);
            }
        }
        let mut last_use = vec![None; needed.len()];
        for (id, value) in all() {
            value.operands().for_each(|operand| last_use[operand] = Some(id));
            if let Value::Scalar(scalar) = value {
                registers[id].first = program.constants.len() + program.scalars.len();
                program.scalars.push(scalar);
            }
        }
        roots.iter().for_each(|&root| last_use[root] = Some(usize::MAX));

        let uniforms = program.constants.len() + program.scalars.len();
        let batch = |number: usize| Register { first: uniforms + number * VECTORS, stride: 1 };
        let mut batches = Columns::default();
        for (id, value) in all() {
            let Some(pass) = program.pass(values, value, columns) else { continue };
            let mut operands = [Register::default(); 3];
            operands.iter_mut().zip(value.operands()).for_each(|(to, id)| *to = registers[id]);
            let varying = value.operands().filter(|&operand| registers[operand].stride > 0);
            let (mut varying, mut result) =
                (varying.map(|id| id as u32).collect::<Vec<_>>(), id as u32);
            batches.assign(id, &mut result, varying.iter_mut(), |id| last_use[id as usize]);
            registers[id] = batch(result as usize);
            program.passes.push((pass, registers[id], operands));
        }
        let mut count = batches.count;
        for &root in roots {
            // An output is read as a slice, so it needs all its lanes.
            if registers[root].stride == 0 {
                program.passes.push((Pass::Binary(Binary::Or), batch(count), [registers[root]; 3]));
                registers[root] = batch(count);
                count += 1;
            }
            program.outputs.push(registers[root]);
        }
        Self { vectors: uniforms + count * VECTORS, ..program }
    }

    fn pass(
        &mut self,
        values: &Values,
        value: Value,
        columns: &mut IndexSet<Column>,
    ) -> Option<Pass> {
        let divider =
            |id| values.range(id).constant().map(|word| Divider::new(word as u32 as usize));
        Some(match value {
            Value::Const(_) | Value::Scalar(_) => return None,
            Value::Column(column) => Pass::Load(columns.insert_full(column).0),
            Value::Gather(plane, _) => Pass::Gather(self.planes.insert_full(plane).0),
            Value::Unary(op, _) => Pass::Unary(op),
            Value::Binary(op @ Binary::Div, _, b) => {
                divider(b).map_or(Pass::Binary(op), Pass::Quotient)
            }
            Value::Binary(op @ Binary::Rem, _, b) => {
                divider(b).map_or(Pass::Binary(op), Pass::Remainder)
            }
            Value::Binary(op, ..) => Pass::Binary(op),
            Value::Select(..) => Pass::Select,
        })
    }
}

impl Bound<'_> {
    /// Must come before [`Self::run`], and again if another program has used the vectors.
    pub fn prepare(&self, vectors: &mut Vec<Vector>) {
        vectors.resize(vectors.len().max(self.passes.vectors), Vector([0; WIDTH]));
        let uniforms = self.passes.constants.iter().chain(&self.scalars);
        vectors
            .iter_mut()
            .zip(uniforms)
            .for_each(|(vector, &word)| *vector = Vector([word; WIDTH]));
    }

    /// Runs at most a batch of lanes.
    pub fn run(&self, vectors: &mut [Vector], columns: &[Vec<i32>], lanes: Range<usize>) {
        let count = lanes.len().div_ceil(WIDTH);
        vectorised!(Level::new(), _simd => for (pass, out, operands) in &self.passes.passes {
            let frame = Frame { vectors: &mut *vectors, count, out, operands };
            match *pass {
                Pass::Load(column) => frame.load(&columns[column][lanes.clone()]),
                Pass::Gather(plane) => frame.gather(self.planes[plane]),
                Pass::Unary(op) => frame.slowly(&|a, _| op.flagged(a).0),
                Pass::Binary(op) => frame.binary(op),
                Pass::Quotient(by) => frame.map(|a, _, _| by.quotient(a as u32) as i32),
                Pass::Remainder(by) => frame.map(|a, _, _| by.remainder(a as u32) as i32),
                Pass::Select => frame.map(|holds, a, b| if holds != 0 { a } else { b }),
            }
        })
    }
}

/// One pass. Lanes that are off or past the end hold nonsense, so nothing here may fail.
struct Frame<'a> {
    vectors: &'a mut [Vector],
    count: usize,
    out: &'a Register,
    operands: &'a [Register; 3],
}

impl Frame<'_> {
    #[inline(always)]
    fn map(self, op: impl Fn(i32, i32, i32) -> i32) {
        let vectors = Cell::from_mut(&mut *self.vectors).as_slice_of_cells();
        // With arrays and masks, the loop needs no check of bounds.
        let batch = |register: Register| {
            let batch: &[_; VECTORS] =
                vectors[register.first..].first_chunk().expect("a batch follows");
            (batch, register.stride * (VECTORS - 1))
        };
        let [a, b, c] = *self.operands;
        let ((out, _), a, b, c) = (batch(*self.out), batch(a), batch(b), batch(c));
        for (index, out) in out.iter().enumerate().take(self.count) {
            let read =
                |(batch, mask): (&[Cell<Vector>; VECTORS], usize)| batch[index & mask].get().0;
            let (a, b, c) = (read(a), read(b), read(c));
            let mut result = [0; WIDTH];
            for lane in 0..WIDTH {
                result[lane] = op(a[lane], b[lane], c[lane]);
            }
            out.set(Vector(result));
        }
    }

    #[inline(always)]
    fn binary(self, op: Binary) {
        match op {
            Binary::Add => self.map(|a, b, _| a.wrapping_add(b)),
            Binary::Sub => self.map(|a, b, _| a.wrapping_sub(b)),
            Binary::Mul => self.map(|a, b, _| a.wrapping_mul(b)),
            Binary::Min => self.map(|a, b, _| a.min(b)),
            Binary::Max => self.map(|a, b, _| a.max(b)),
            Binary::And => self.map(|a, b, _| a & b),
            Binary::Or => self.map(|a, b, _| a | b),
            Binary::Xor => self.map(|a, b, _| a ^ b),
            Binary::Shl => self.map(|a, b, _| a << (b & 31)),
            Binary::Shr => self.map(|a, b, _| a >> (b as u32).min(31)),
            Binary::Eq => self.map(|a, b, _| (a == b).into()),
            Binary::Ne => self.map(|a, b, _| (a != b).into()),
            Binary::Lt => self.map(|a, b, _| (a < b).into()),
            Binary::Le => self.map(|a, b, _| (a <= b).into()),
            _ => self.slowly(&|a, b| op.flagged(a, b).0),
        }
    }

    #[inline(never)]
    fn slowly(self, op: &dyn Fn(Word, Word) -> Word) {
        self.map(|a, b, _| op(a.into(), b.into()) as i32)
    }

    #[inline(always)]
    fn load(self, words: &[i32]) {
        bytemuck::cast_slice_mut(&mut self.vectors[self.out.first..])[..words.len()]
            .copy_from_slice(words)
    }

    /// Not inlined, and so not vectorised: the processors' own gathers were measured to be slower.
    #[inline(never)]
    fn gather(self, plane: PlaneWords) {
        let (indices, out) = (self.operands[0], self.out.first);
        for index in 0..self.count {
            let pair = [indices.first + index * indices.stride, out + index];
            let Ok([indices, out]) = self.vectors.get_disjoint_mut(pair) else { return };
            match plane {
                PlaneWords::Narrow(words) => pick(out, indices, words, |word| word),
                PlaneWords::Wide(words) => pick(out, indices, words, |word| word as i32),
                PlaneWords::Counts(counts) => {
                    out.0 = indices.0.map(|at| counts.at(at as u32 as usize) as i32)
                }
            }
        }
    }
}

#[inline(always)]
fn pick<T: Copy>(out: &mut Vector, indices: &Vector, words: &[T], narrow: impl Fn(T) -> i32) {
    let Some(last) = words.len().checked_sub(1) else { return };
    for (out, &at) in out.0.iter_mut().zip(&indices.0) {
        *out = narrow(words[(at as u32 as usize).min(last)]);
    }
}
