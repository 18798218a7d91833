//! Values as vector code, and running that on a tile's lanes.

use super::inputs::{Column, Plane, Scalar};
use super::values::{Id, Value, Values};
use crate::ir::{Binary, ToUsize, Word};
use crate::machine::base::random;
use crate::machine::base::simd::vectorised;
use crate::machine::fast::tiles::columns::Columns;
use crate::machine::state::packets::Counts;
use crate::machine::vectors::Warming;
use crate::machine::vectors::code::{self as vector, Action, Code};
use crate::machine::vectors::lane::{Buffer, Lane};
use crate::machine::vectors::memory::{Memory, Outside};
use crate::machine::vectors::passes::{TileMemory, gather};
use crate::machine::vectors::program::{Extents, Spacing, TileCode};
use fearless_simd::Level;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub struct Routine {
    pub planes: IndexSet<Plane>,
    /// The places of the columns that it reads.
    inputs: IndexSet<usize>,
    outputs: usize,
    /// Constants and scalars.
    uniforms: IndexSet<Value>,
    /// Whether it works on 64-bit lanes. Its inputs and outputs still have 32.
    is_wide: bool,
    program: [TileCode; 1],
    extents: Extents,
    warming: Warming,
}

/// A routine with what it reads in one step.
pub struct Bound<'a> {
    pub routine: &'a Routine,
    pub uniforms: &'a Buffer,
    pub planes: SmallVec<[PlaneWords<'a>; 4]>,
    pub seed: u64,
}

#[derive(Clone, Copy)]
pub enum PlaneWords<'a> {
    Bytes(&'a [u8]),
    Narrow(&'a [i32]),
    Wide(&'a [Word]),
    Counts(Counts<'a>),
}

/// The memory in which a thread runs routines.
#[derive(Default)]
pub struct Space {
    temps: Buffer,
    /// The inputs and then the outputs of a wide routine.
    wide: Vec<Word>,
}

/// The rows of a batch lie end to end.
const fn spacing<T: Lane>() -> Spacing {
    Spacing { width: T::PER_ROW, pitch: T::PER_ROW }
}

impl Routine {
    /// It has an output for each root. Adds to `columns` any that it needs.
    pub fn new(
        values: &Values,
        roots: &[Id],
        columns: &mut IndexSet<Column, FxBuildHasher>,
    ) -> Self {
        let (mut code, mut is_wide) = (Code::default(), false);
        let (mut planes, mut inputs) = (IndexSet::new(), IndexSet::new());
        let mut uniforms = IndexSet::from([0, 1].map(Value::Const));
        let mut done = vec![vector::Value::FALSE; values.all.len()];
        for (id, _) in values.needed_by(roots).iter().enumerate().filter(|(_, needed)| **needed) {
            let value = values.value(id);
            let operands: Vec<vector::Value> = value.operands().map(|id| done[id]).collect();
            // Lanes whose result matters cannot fail, so no failure counts.
            let unchecked = [&operands[..], &[vector::Value::FALSE]].concat();
            done[id] = match value {
                Value::Const(_) | Value::Scalar(_) => {
                    vector::Value::Uniform(uniforms.insert_full(value).0)
                }
                Value::Column(column) => {
                    let plane = inputs.insert_full(columns.insert_full(column).0).0;
                    vector::Value::Plane { plane, link: None }
                }
                Value::Known(..) => operands[0],
                Value::Gather(plane, _) => {
                    code.push(Action::Gather(planes.insert_full(plane).0), &operands)
                }
                Value::Draw(..) => code.push(Action::Draw, &operands),
                Value::Select(..) => code.push(Action::Select, &operands),
                Value::Unary(op, _) => code.push(Action::CheckedUnary(op), &unchecked),
                Value::Binary(
                    op @ (Binary::Shl | Binary::Shr | Binary::Div | Binary::Rem),
                    _,
                    b,
                ) => match values.range(b).constant() {
                    Some(by) => code.push(Action::By(op, by), &operands[..1]),
                    None if op == Binary::Div || op == Binary::Rem => {
                        code.push(Action::Checked(op), &unchecked)
                    }
                    None => code.push(Action::Plain(op), &operands),
                },
                Value::Binary(op, ..) => code.push(Action::Plain(op), &operands),
            };
            is_wide |= values.range(id).lane_bits() > 32 || value.is_on_floats();
        }
        code.stores = roots.iter().map(|&root| done[root]).enumerate().collect();
        let program = [TileCode::new(&code, &[])];
        let spacing = if is_wide { spacing::<Word>() } else { spacing::<i32>() };
        let (extents, warming) = (Extents::of(&program, &[], spacing), Warming::default());
        Self { planes, inputs, outputs: roots.len(), uniforms, is_wide, program, extents, warming }
    }

    /// Brings up to date the buffer that only this routine's uniforms have been in.
    pub fn fill(&self, uniforms: &mut Buffer, scalar: &dyn Fn(Scalar) -> Word) {
        let fill = if self.is_wide { Self::fill_as::<Word> } else { Self::fill_as::<i32> };
        fill(self, uniforms, scalar)
    }

    fn fill_as<T: Lane>(&self, uniforms: &mut Buffer, scalar: &dyn Fn(Scalar) -> Word) {
        if uniforms.lanes::<T>().is_empty() {
            *uniforms = Buffer::filled(self.uniforms.len() * T::PER_TILE, T::zeroed());
        }
        for (lanes, value) in uniforms.lanes_mut().chunks_mut(T::PER_TILE).zip(&self.uniforms) {
            let word = T::wrap(match *value {
                Value::Const(word) => word,
                Value::Scalar(it) => scalar(it),
                _ => unreachable!("nothing else is uniform"),
            });
            if lanes[0] != word {
                lanes.fill(word);
            }
        }
    }
}

impl Bound<'_> {
    pub fn outputs(&self) -> usize {
        self.routine.outputs
    }

    pub fn run(&self, lanes: &Columns, results: &mut Columns, space: &mut Space) {
        let Routine { inputs, outputs, is_wide, .. } = self.routine;
        results.reshape(*outputs, lanes.len());
        let inputs = inputs.iter().map(|&column| lanes.padded(column));
        if !is_wide {
            let results = results.padded_mut().take(*outputs);
            return self.run_on(lanes.len(), inputs, results, &mut space.temps);
        }
        let (padded, read) = (lanes.padded(0).len().max(1), inputs.len());
        space.wide.clear();
        inputs.for_each(|column| space.wide.extend(column.iter().map(|&word| Word::from(word))));
        space.wide.resize((read + outputs) * padded, 0);
        let (inputs, wide) = space.wide.split_at_mut(read * padded);
        self.run_on(lanes.len(), inputs.chunks(padded), wide.chunks_mut(padded), &mut space.temps);
        for (column, words) in results.padded_mut().zip(wide.chunks(padded)) {
            column.iter_mut().zip(words).for_each(|(lane, &word)| *lane = word as i32);
        }
    }

    /// Padding, and lanes that are off, hold nonsense, so nothing here may fail.
    fn run_on<'a, T: Lane>(
        &self,
        len: usize,
        mut inputs: impl Iterator<Item = &'a [T]>,
        mut outputs: impl Iterator<Item = &'a mut [T]>,
        temps: &mut Buffer,
    ) {
        let Routine { program, extents, warming, .. } = self.routine;
        let Some(last) = len.div_ceil(T::PER_TILE).checked_sub(1) else { return };
        let native = warming.native::<T>(program, spacing::<T>(), last + 1);
        let room = native.map_or(program[0].temps, |native| native.temps) * T::PER_TILE;
        if temps.lanes::<T>().len() < room {
            *temps = Buffer::filled(room, T::zeroed());
        }
        let read_only = |lanes: &[T]| std::ptr::from_ref(lanes).cast_mut();
        let planes = (0..self.routine.inputs.len().max(self.outputs())).flat_map(|_| {
            let output = outputs.next().unwrap_or_default();
            [read_only(inputs.next().unwrap_or_default()), &raw mut *output]
        });
        let slices = [&raw mut *temps.lanes_mut(), read_only(self.uniforms.lanes())];

        // Gathers cost by the lane, so they leave out the padding.
        let gather = |plane: usize, start: usize, out: &mut [T], indices: &[T]| {
            self.planes[plane].gather(out, &indices[..indices.len().min(len - start)])
        };
        let outside = Outside { random: (self.seed, random::PACKETS), gather: &gather };
        let (slices, starts) = (slices.into_iter().chain(planes), 0..=last * T::PER_TILE);
        let memory = Memory::new(spacing::<T>(), slices, extents, starts.clone(), outside);
        vectorised!(Level::new(), simd => for start in starts.step_by(T::PER_TILE) {
            // SAFETY: the memory is checked and borrowed, and the temps have room for this code.
            unsafe { TileMemory::new(&memory, start).run(simd, program, native, 0) };
        })
    }
}

impl PlaneWords<'_> {
    fn gather<T: Lane>(self, out: &mut [T], indices: &[T]) {
        match self {
            Self::Bytes(words) => gather(out, words, indices, |word| T::wrap(word.into())),
            Self::Narrow(words) => gather(out, words, indices, |word| T::wrap(word.into())),
            Self::Wide(words) => gather(out, words, indices, T::wrap),
            Self::Counts(counts) => {
                let count = |node: &T| T::wrap(counts.at(node.word().to_usize()).into());
                out.iter_mut().zip(indices).for_each(|(out, node)| *out = count(node))
            }
        }
    }
}
