//! Gives unrolled code its registers, and assembles it.
//!
//! The code is a straight line, so the best register to give up is known: the one whose value is
//! needed last.

use super::opcodes::{BLEND, LOAD, STORE, TABLE, Target};
use super::unroll::{Id, Kind, Location, Unrolled};
use crate::machine::vectors::lane::TILE_BYTES;
use crate::machine::vectors::program::Address;
use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use smallvec::SmallVec;

type Outcome<T = ()> = Result<T, IcedError>;

/// The arguments of the function: the table of memory, and the tile's offset in a plane.
const BASES: Register = Register::RDI;
const START: Register = Register::RSI;
/// The others that a function may change hold entries of that table.
const POINTERS: [Register; 7] = {
    use Register::*;
    [RAX, RCX, RDX, R8, R9, R10, R11]
};

/// A function, and how many temps it needs for spilt values, from `first_spill` on.
pub fn assemble(target: Target, code: &Unrolled, first_spill: usize) -> Outcome<(Vec<u8>, usize)> {
    let mut values = vec![Value::default(); code.nodes.len()];
    let mut order = Vec::new();
    code.failing.into_iter().for_each(|failing| values[failing].uses.push(code.nodes.len()));
    for (id, (kind, operands)) in code.nodes.iter().enumerate().rev() {
        if let Kind::Load(location) = kind {
            values[id].home = Some(*location);
        } else if matches!(kind, Kind::Store(_)) || !values[id].uses.is_empty() {
            operands.iter().for_each(|&operand| values[operand].uses.push(id));
            order.push(id);
        }
    }
    let mut assembler = Assembler {
        target,
        encoder: Encoder::new(64),
        values,
        held: vec![None; target.registers()],
        is_short: false,
        pointers: Vec::new(),
        spill_start: (first_spill * TILE_BYTES) as isize,
        spill_bytes: 0,
        free_spills: Vec::new(),
    };
    for &id in order.iter().rev() {
        assembler.node(id, code.nodes[id].0, &code.nodes[id].1)?;
    }
    assembler.finish(code.failing)?;
    Ok((assembler.encoder.take_buffer(), assembler.spill_bytes.div_ceil(TILE_BYTES)))
}

#[derive(Clone, Default)]
struct Value {
    /// The nodes that have yet to read it, the next one last.
    uses: SmallVec<[Id; 4]>,
    register: Option<usize>,
    /// Where it can be loaded from.
    home: Option<Location>,
    is_spilt: bool,
}

struct Assembler {
    target: Target,
    encoder: Encoder,
    values: Vec<Value>,
    /// By vector register.
    held: Vec<Option<Id>>,
    /// Whether a value has had to give up its register.
    is_short: bool,
    /// The bases that are in registers, the least recently used first.
    pointers: Vec<(usize, Register)>,
    spill_start: isize,
    spill_bytes: usize,
    free_spills: Vec<Location>,
}

impl Assembler {
    fn node(&mut self, id: Id, kind: Kind, operands: &[Id]) -> Outcome {
        if let (Kind::Plain(code, None), &[_, second, ..]) = (kind, operands)
            && let Some(home) = self.cheap_home(second)
            && operands.iter().filter(|&&it| it == second).count() == 1
        {
            return self.with_memory(id, code, operands, home);
        }
        let inputs = operands.iter().map(|&it| self.fetch(it));
        let inputs: SmallVec<[Register; 4]> = inputs.collect::<Outcome<_>>()?;
        if let Kind::Store(location) = kind {
            self.release(operands);
            return self.store(location, inputs[0]);
        }
        // A table overwrites its first operand, so it may take that register but no other's.
        let early = if matches!(kind, Kind::Table(_)) { 1 } else { operands.len() };
        self.release(&operands[..early]);
        let freed = (0..self.held.len())
            .find(|&it| self.held[it].is_none() && self.target.register(it) == inputs[0]);
        let out = self.take(id, freed, operands)?;
        self.release(&operands[early..]);
        match kind {
            Kind::Plain(code, constant) => self.emit(instruction(code, out, &inputs, constant)?),
            Kind::Choose(compare, predicate) => {
                self.emit(instruction(compare, Register::K1, &inputs[..2], predicate)?)?;
                let mut blend = instruction(self.target.pick(BLEND), out, &inputs[2..], None)?;
                blend.set_op_mask(Register::K1);
                self.emit(blend)
            }
            Kind::Table(table) => {
                if out != inputs[0] {
                    self.emit(Instruction::with2(self.target.pick(LOAD), out, inputs[0])?)?;
                }
                self.emit(instruction(TABLE, out, &inputs[1..], Some(table))?)
            }
            Kind::Load(_) | Kind::Store(_) => unreachable!("values are loaded when they are used"),
        }
    }

    /// Where to read a value that is not worth a register: a temp that is needed only once
    /// more, or a constant if registers are short. Planes were measured to be faster loaded.
    fn cheap_home(&self, id: Id) -> Option<Location> {
        let Value { uses, register: None, home: Some(home), .. } = &self.values[id] else {
            return None;
        };
        let is_constant = home.base == Address::Uniform(0).base();
        (uses.len() == 1 && !home.moves || is_constant && self.is_short).then_some(*home)
    }

    /// An instruction whose second operand stays in memory.
    fn with_memory(&mut self, id: Id, code: Code, operands: &[Id], home: Location) -> Outcome {
        let first = self.fetch(operands[0])?;
        let third = operands.get(2).map(|&it| self.fetch(it)).transpose()?;
        // The second is released last, or a spill might take its place.
        let (own, others) = (&operands[1..2], operands.iter().copied().step_by(2));
        self.release(&others.collect::<SmallVec<[Id; 2]>>());
        let out = self.take(id, None, operands)?;
        let second = self.memory(home)?;
        self.release(own);
        self.emit(match third {
            None => Instruction::with3(code, out, first, second)?,
            Some(third) => Instruction::with4(code, out, first, second, third)?,
        })
    }

    /// Returns from the function, with whether any bit of `failing` is set.
    fn finish(&mut self, failing: Option<Id>) -> Outcome {
        match failing.map(|id| self.fetch(id)).transpose()? {
            None => {
                self.emit(Instruction::with2(Code::Xor_r32_rm32, Register::EAX, Register::EAX)?)?
            }
            Some(it) if self.target.is_wide => {
                let test = Code::EVEX_Vptestmd_kr_k1_zmm_zmmm512b32;
                self.emit(Instruction::with3(test, Register::K1, it, it)?)?;
                self.emit(Instruction::with2(
                    Code::VEX_Kortestw_kr_kr,
                    Register::K1,
                    Register::K1,
                )?)?;
            }
            Some(it) => self.emit(Instruction::with2(Code::VEX_Vptest_ymm_ymmm256, it, it)?)?,
        }
        self.emit(Instruction::with1(Code::Setne_rm8, Register::AL)?)?;
        self.emit(Instruction::with(Code::VEX_Vzeroupper))?;
        self.emit(Instruction::with(Code::Retnq))
    }

    fn fetch(&mut self, id: Id) -> Outcome<Register> {
        if let Some(number) = self.values[id].register {
            return Ok(self.target.register(number));
        }
        // The other operands are needed next, so they are never the ones to go.
        let register = self.take(id, None, &[])?;
        let home =
            self.memory(self.values[id].home.expect("a value is in a register or at home"))?;
        self.emit(Instruction::with2(self.target.pick(LOAD), register, home)?)?;
        Ok(register)
    }

    /// Finds a register for a value, without taking one from those that are `pinned`.
    fn take(&mut self, id: Id, wanted: Option<usize>, pinned: &[Id]) -> Outcome<Register> {
        let distance = |&number: &usize| match self.held[number] {
            None => usize::MAX,
            Some(held) if pinned.contains(&held) => 0,
            Some(held) => self.values[held].uses.last().copied().unwrap_or(0),
        };
        let free = wanted.or_else(|| self.held.iter().position(Option::is_none));
        let number = free.or_else(|| (0..self.held.len()).max_by_key(distance)).unwrap_or(0);
        let register = self.target.register(number);
        if let Some(evicted) = self.held[number].replace(id) {
            (self.values[evicted].register, self.is_short) = (None, true);
            if self.values[evicted].home.is_none() {
                let home = self.spill_location();
                (self.values[evicted].home, self.values[evicted].is_spilt) = (Some(home), true);
                self.store(home, register)?;
            }
        }
        self.values[id].register = Some(number);
        Ok(register)
    }

    fn spill_location(&mut self) -> Location {
        self.free_spills.pop().unwrap_or_else(|| {
            let bytes = self.spill_start + self.spill_bytes as isize;
            self.spill_bytes += self.target.vector_bytes();
            Location { base: Address::Temp(0).base(), moves: false, bytes }
        })
    }

    /// Notes one use of each value, and frees what has no more.
    fn release(&mut self, ids: &[Id]) {
        for &id in ids {
            let value = &mut self.values[id];
            value.uses.pop();
            if value.uses.is_empty() {
                value.register.take().into_iter().for_each(|number| self.held[number] = None);
                self.free_spills.extend(value.home.filter(|_| value.is_spilt));
            }
        }
    }

    fn store(&mut self, location: Location, register: Register) -> Outcome {
        let memory = self.memory(location)?;
        self.emit(Instruction::with2(self.target.pick(STORE), memory, register)?)
    }

    fn memory(&mut self, Location { base, moves, bytes }: Location) -> Outcome<MemoryOperand> {
        let pointer = match self.pointers.iter().position(|pointer| pointer.0 == base) {
            Some(at) => self.pointers.remove(at).1,
            None => {
                let unused = POINTERS.get(self.pointers.len()).copied();
                let pointer = unused.unwrap_or_else(|| self.pointers.remove(0).1);
                let entry = MemoryOperand::with_base_displ(BASES, 8 * base as i64);
                self.emit(Instruction::with2(Code::Mov_r64_rm64, pointer, entry)?)?;
                pointer
            }
        };
        self.pointers.push((base, pointer));
        let index = if moves { START } else { Register::None };
        Ok(MemoryOperand::with_base_index_scale_displ_size(pointer, index, 1, bytes as i64, 1))
    }

    fn emit(&mut self, instruction: Instruction) -> Outcome {
        self.encoder.encode(&instruction, 0).map(drop)
    }
}

fn instruction(
    code: Code,
    out: Register,
    inputs: &[Register],
    constant: Option<u8>,
) -> Outcome<Instruction> {
    match (inputs, constant.map(u32::from)) {
        (&[a], Some(constant)) => Instruction::with3(code, out, a, constant),
        (&[a, b], Some(constant)) => Instruction::with4(code, out, a, b, constant),
        (&[a, b], None) => Instruction::with3(code, out, a, b),
        _ => Instruction::with4(code, out, inputs[0], inputs[1], inputs[2]),
    }
}
