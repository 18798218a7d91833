//! What a lattice runs: instructions over segments of planes.

use crate::ir::{Binary, Unary, Word};
use crate::machine::kernel::Columns;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// At first the index of the instruction that gives it, then a column of scratch space; and
    /// which of that instruction's results it is.
    Temp(u32, usize),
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
    /// On bit planes: the four bits of the sum of eight operands.
    SumOfEight,
    /// On 64-bit lanes. It fails where its last operand holds.
    Wide(Binary),
    WideUnary(Unary),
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
    /// Planes that get the same words as a stored plane, and so share its memory.
    pub twins: Vec<(usize, usize)>,
    /// Planes that get the words that another had before the stage.
    pub heirs: Vec<(usize, usize)>,
}

impl Code {
    pub fn push(&mut self, action: Action, operands: Vec<Operand>) -> Operand {
        self.instructions.push(Instruction {
            action,
            operands,
            result: self.instructions.len() as u32,
        });
        Operand::Temp(self.instructions.len() as u32 - 1, 0)
    }

    pub fn stored_planes(&self) -> impl Iterator<Item = usize> {
        self.instructions.iter().filter_map(|step| {
            if let Action::Store(plane) = step.action { Some(plane) } else { None }
        })
    }

    /// Fits the temps into few columns.
    pub fn finish(mut self) -> Self {
        let mut last_use = FxHashMap::default();
        for (at, instruction) in self.instructions.iter_mut().enumerate() {
            last_use.extend(temps(&mut instruction.operands).map(|temp| (*temp, at)));
        }
        let mut columns = Columns::default();
        for (at, Instruction { operands, result, .. }) in self.instructions.iter_mut().enumerate() {
            columns.assign(at, result, temps(operands), |temp| last_use.get(&temp).copied());
        }
        self.temps = columns.count;
        self
    }
}

fn temps(operands: &mut [Operand]) -> impl Iterator<Item = &mut u32> {
    operands
        .iter_mut()
        .filter_map(|operand| if let Operand::Temp(temp, _) = operand { Some(temp) } else { None })
}
