//! Instructions on tiles, written out as instructions on vectors.
//!
//! Equal values are made only once, so a vector that was loaded as one row's southern neighbour
//! serves the next row as its own.

use super::opcodes::{AND_NOT, BLEND, EQUAL, FLOAT_COMPARE, GREATER, Target};
use crate::ir::Binary;
use crate::machine::fast::stencil::code::Action;
use crate::machine::fast::stencil::code::program::{Address, COUNTED, FAILING, Instruction};
use crate::machine::fast::stencil::code::tables::INPUTS;
use crate::machine::fast::stencil::layout::geometry::Geometry;
use crate::machine::fast::stencil::layout::lane::TILE_ROWS;
use iced_x86::Code;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// A node's place in its list; operands come before their users.
pub type Id = usize;

/// One vector in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// As in [`Address`].
    pub base: usize,
    pub moves: bool,
    pub bytes: isize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Load(Location),
    Store(Location),
    /// An instruction with a result and operands in registers, and perhaps a constant.
    Plain(Code, Option<u8>),
    /// AVX-512: a comparison of two operands, which picks the fourth where it holds and else the third.
    Choose(Code, Option<u8>),
    /// AVX-512: any function of three operands' bits, of which the first is the most significant.
    Table(u8),
}

pub struct Unrolled {
    pub nodes: IndexSet<(Kind, SmallVec<[Id; 4]>), FxBuildHasher>,
    /// Not zero if the stage fails.
    pub failing: Option<Id>,
    target: Target,
    /// False and true.
    bools: [Id; 2],
    /// The comparisons behind the nodes that are their results.
    tests: FxHashMap<Id, (Binary, Id, Id)>,
}

impl Unrolled {
    /// Only the temps that `later` instructions read are written to memory.
    pub fn new(
        target: Target,
        geometry: &Geometry,
        run: &[Instruction],
        later: &[Instruction],
    ) -> Self {
        let locate = |address: Address, row: usize, column: usize| {
            let is_uniform = matches!(address, Address::Uniform(_));
            let (row, column) = if is_uniform { (0, 0) } else { (row, column) };
            let bytes =
                address.offset(geometry, row) * target.lane_bytes as isize + column as isize;
            Location { base: address.base(), moves: address.moves(), bytes }
        };
        let is_needed = |address: Address| {
            let reads = |instruction: &Instruction| instruction.operands.contains(&address);
            let next = later.iter().find(|it| reads(it) || it.result == address);
            matches!(address, Address::Next(_) | COUNTED) || next.is_some_and(reads)
        };
        let mut outputs: IndexSet<_> = run.iter().map(|instruction| instruction.result).collect();
        outputs.retain(|&address| is_needed(address));

        let (nodes, tests) = Default::default();
        let mut this = Self { nodes, failing: None, target, bools: [0; 2], tests };
        this.bools =
            [0, 1].map(|it| this.node(Kind::Load(locate(Address::Uniform(it), 0, 0)), &[]));
        let mut written = IndexMap::<_, _, FxBuildHasher>::default();
        for column in (0..geometry.width * target.lane_bytes).step_by(target.vector_bytes()) {
            for row in 0..TILE_ROWS {
                written.clear();
                for Instruction { action, operands, result } in run {
                    let read = |address: &Address| match written.get(address) {
                        Some(&value) => value,
                        None => this.node(Kind::Load(locate(*address, row, column)), &[]),
                    };
                    let operands: SmallVec<[Id; 4]> = operands.iter().map(read).collect();
                    written.insert(*result, this.action(*action, &operands));
                }
                if let Some(&here) = written.get(&FAILING) {
                    let so_far = this.failing.map(|so_far| this.binary(Binary::Or, so_far, here));
                    this.failing = so_far.or(Some(here));
                }
                // Temps are used again, so no store may come before the last load of what it replaces.
                for &address in &outputs {
                    this.node(Kind::Store(locate(address, row, column)), &[written[&address]]);
                }
            }
        }
        this
    }

    fn node(&mut self, kind: Kind, operands: &[Id]) -> Id {
        self.nodes.insert_full((kind, operands.into())).0
    }

    fn action(&mut self, action: Action, operands: &[Id]) -> Id {
        match (action, operands) {
            (Action::Copy, &[a]) => a,
            (Action::Plain(op), &[a, b]) => self.binary(op, a, b),
            (Action::By(op, bits), &[a]) => {
                let code = self.target.instruction(op).unwrap_or_default();
                self.node(Kind::Plain(code, Some(bits as u8)), &[a])
            }
            (Action::Reduce, &[a, b]) => {
                let rest = self.binary(Binary::Sub, a, b);
                self.choose((Binary::Lt, a, b), a, rest)
            }
            (Action::Select, &[holds, a, b]) => {
                let test = self.tests.get(&holds).copied();
                self.choose(test.unwrap_or((Binary::Ne, holds, self.bools[0])), a, b)
            }
            (Action::Table(table), &[a, b, c]) if self.target.is_wide => {
                self.node(Kind::Table(table), &[c, b, a])
            }
            (Action::Table(table), _) => self.expand(table, operands),
            _ => unreachable!("the target has no code for {action:?}"),
        }
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        match (self.target.instruction(op), op) {
            (Some(code), _) => self.node(Kind::Plain(code, None), &[a, b]),
            (_, Binary::Min) => self.choose((Binary::Lt, b, a), b, a),
            (_, Binary::Max) => self.choose((Binary::Lt, a, b), b, a),
            (_, Binary::FloatMin) => self.choose((Binary::FloatLt, b, a), b, a),
            (_, Binary::FloatMax) => self.choose((Binary::FloatLt, a, b), b, a),
            _ => {
                let holds = self.choose((op, a, b), self.bools[1], self.bools[0]);
                self.tests.insert(holds, (op, a, b));
                holds
            }
        }
    }

    fn choose(&mut self, (op, a, b): (Binary, Id, Id), then: Id, otherwise: Id) -> Id {
        let (family, predicate, [a, b]) = match op {
            Binary::Ne => return self.choose((Binary::Eq, a, b), otherwise, then),
            Binary::Le => return self.choose((Binary::Lt, b, a), otherwise, then),
            Binary::Eq => (EQUAL, None, [a, b]),
            Binary::Lt => (GREATER, None, [b, a]),
            Binary::FloatEq => (FLOAT_COMPARE, Some(0), [a, b]),
            Binary::FloatLt => (FLOAT_COMPARE, Some(1), [a, b]),
            Binary::FloatLe => (FLOAT_COMPARE, Some(2), [a, b]),
            _ => unreachable!("{op:?} is not a comparison"),
        };
        let compare = self.target.pick(family);
        if self.target.is_wide {
            return self.node(Kind::Choose(compare, predicate), &[a, b, otherwise, then]);
        }
        let mask = self.node(Kind::Plain(compare, predicate), &[a, b]);
        self.node(Kind::Plain(self.target.pick(BLEND), None), &[otherwise, then, mask])
    }

    /// A truth table as operators on two bits, by cases on its last input.
    fn expand(&mut self, table: u8, inputs: &[Id]) -> Id {
        let Some((&last, rest)) = inputs.split_last().filter(|_| !matches!(table, 0 | u8::MAX))
        else {
            return self.bools[usize::from(table & 1)];
        };
        let (set, gap) = (INPUTS[rest.len()], 1 << rest.len());
        let (low, high) = (table & !set, table & set);
        let (low, high) = (low | low << gap, high | high >> gap);
        let (op, code, other) = match (low, high) {
            _ if low == high => return self.expand(low, rest),
            (0, u8::MAX) => return last,
            (0, _) => (Binary::And, None, high),
            (_, 0) => (Binary::And, Some(self.target.pick(AND_NOT)), low),
            (_, u8::MAX) => (Binary::Or, None, low),
            _ => {
                let (base, change) =
                    (self.expand(low, rest), self.expand((low ^ high) & set, inputs));
                return self.binary(Binary::Xor, base, change);
            }
        };
        let other = self.expand(other, rest);
        match code {
            Some(code) => self.node(Kind::Plain(code, None), &[last, other]),
            None => self.binary(op, last, other),
        }
    }
}
