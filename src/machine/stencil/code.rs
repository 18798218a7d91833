//! What a lattice runs: instructions over segments of planes.

use crate::ir::{Binary, Unary, Word};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// At first the index of the instruction that gives it; then a column of scratch space.
    Temp(u32),
    Plane {
        plane: usize,
        link: Option<usize>,
    },
    /// An entry of the lattice's constants and scalars.
    Uniform(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// On narrow lanes, where it provably cannot fail. `Add`, `Min` and `Max` may have four operands.
    Narrow(Binary),
    /// On narrow lanes: a quotient, remainder or shift by a constant.
    By(Binary, Word),
    Select,
    /// On bit planes: any function of three operands, as its truth table.
    Table(u8),
    /// On 64-bit lanes, with temps as operands. It fails where its last operand holds.
    Wide(Binary),
    WideUnary(Unary),
    Copy,
    Gather(usize),
    /// Into the next state of this plane.
    Store(usize),
    /// Adds the lanes where its operand holds to the stage's count.
    Count,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub action: Action,
    pub operands: Vec<Operand>,
    /// The column that it writes.
    pub result: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub temps: usize,
}

impl Code {
    pub fn push(&mut self, action: Action, operands: Vec<Operand>) -> Operand {
        self.instructions.push(Instruction {
            action,
            operands,
            result: self.instructions.len() as u32,
        });
        Operand::Temp(self.instructions.len() as u32 - 1)
    }

    pub fn stored_planes(&self) -> impl Iterator<Item = usize> {
        self.instructions.iter().filter_map(|step| {
            if let Action::Store(plane) = step.action { Some(plane) } else { None }
        })
    }

    /// Fits the temps into few columns.
    pub fn finish(mut self) -> Self {
        let mut last_use = FxHashMap::default();
        for (at, instruction) in self.instructions.iter().enumerate() {
            last_use.extend(instruction.operands.iter().map(|&operand| (operand, at)));
        }
        let mut columns = crate::machine::kernel::Columns::default();
        for (at, instruction) in self.instructions.iter_mut().enumerate() {
            let temps = instruction.operands.iter_mut().filter_map(|operand| {
                if let Operand::Temp(temp) = operand { Some(temp) } else { None }
            });
            let last_use = |temp: u32| last_use.get(&Operand::Temp(temp)).copied();
            columns.assign(at, &mut instruction.result, temps, last_use);
        }
        self.temps = columns.count;
        self
    }
}
