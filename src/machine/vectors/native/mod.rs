//! Machine code for x86-64 processors with AVX2 or AVX-512.
//!
//! A pass for each operator spends its time on loads and stores. Here each run of instructions that
//! have vector equivalents becomes one function, which keeps its values in registers: it is
//! [`unroll`]ed over the vectors of a tile, given [`registers`], and assembled.

mod opcodes;
mod registers;

mod unroll;

use super::passes::TileMemory;
use crate::machine::vectors::lane::Lane;
use crate::machine::vectors::program::{Instruction, Spacing, TileCode};
use memmap2::{Mmap, MmapMut};
pub use opcodes::Target;
use std::ops::Range;
use unroll::Unrolled;

/// With more instructions than this in all, the code would be slow to make and to fetch.
const MOST_INSTRUCTIONS: usize = 1 << 13;

/// The programs of one routine.
pub struct Native {
    code: Mmap,
    /// By program.
    parts: Vec<Vec<Part>>,
    /// The temps that it needs: the programs' own, and more for values that spill from registers.
    pub temps: usize,
}

pub enum Part {
    /// An offset in the code.
    Function(usize),
    /// Instructions that are left as passes.
    Passes(Range<usize>),
}

impl Native {
    /// `None` if the processor lacks the instructions, or the system will not run new code.
    pub fn new<T: Lane>(programs: &[TileCode], spacing: Spacing) -> Option<Self> {
        Self::for_target(Target::detect(size_of::<T>())?, programs, spacing)
    }

    pub fn for_target(target: Target, programs: &[TileCode], spacing: Spacing) -> Option<Self> {
        let instructions: usize = programs.iter().map(|program| program.instructions.len()).sum();
        (instructions <= MOST_INSTRUCTIONS).then_some(())?;
        let own_temps = programs.iter().map(|program| program.temps).max()?;
        let (mut bytes, mut temps, mut parts) = (Vec::new(), own_temps, Vec::new());
        for TileCode { instructions, .. } in programs {
            let has = |instruction: &Instruction| target.has(instruction.action);
            let (mut own, mut end) = (Vec::new(), 0);
            for run in instructions.chunk_by(|a, b| has(a) == has(b)) {
                end += run.len();
                if !has(&run[0]) {
                    own.push(Part::Passes(end - run.len()..end));
                    continue;
                }
                let unrolled = Unrolled::new(target, spacing, run, &instructions[end..]);
                let (code, spills) = registers::assemble(target, &unrolled, own_temps).ok()?;
                own.push(Part::Function(bytes.len()));
                bytes.extend(code);
                temps = temps.max(own_temps + spills);
            }
            parts.push(own);
        }
        let mut code = MmapMut::map_anon(bytes.len().max(1)).ok()?;
        code[..bytes.len()].copy_from_slice(&bytes);
        Some(Self { code: code.make_exec().ok()?, parts, temps })
    }

    #[inline(always)]
    pub fn parts(&self, program: usize) -> &[Part] {
        &self.parts[program]
    }

    /// Returns whether the stage fails.
    ///
    /// # Safety
    /// `offset` is that of a [`Part::Function`]. The memory has the lanes and the spacing that the
    /// code was made for, and room for its temps.
    #[inline(always)]
    pub unsafe fn call<T: Lane>(&self, offset: usize, memory: &mut TileMemory<T>) -> bool {
        #[cfg(target_arch = "x86_64")]
        type Function = extern "sysv64" fn(bases: *const *mut u8, start: usize) -> bool;
        // No code is ever made here.
        #[cfg(not(target_arch = "x86_64"))]
        type Function = extern "C" fn(*const *mut u8, usize) -> bool;
        // SAFETY: `registers::assemble` makes functions of this type, which touch only the
        // addresses that their instructions name.
        let function: Function = unsafe { std::mem::transmute(self.code.as_ptr().add(offset)) };
        let (bases, start) = memory.arguments();
        function(bases, start)
    }
}
