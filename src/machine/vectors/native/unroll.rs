//! Instructions on tiles, written out as instructions on vectors.
//!
//! Equal values are made only once, so a vector that was loaded as one row's southern neighbour
//! serves the next row as its own.

use super::opcodes::{AND, AND_NOT, BLEND, EQUAL, FLOAT_COMPARE, GREATER, OR, Target};
use crate::ir::Binary;
use crate::machine::vectors::code::Action;
use crate::machine::vectors::lane::TILE_ROWS;
use crate::machine::vectors::program::{Address, COUNTED, FAILING, Instruction, Spacing};
use crate::machine::vectors::tables::INPUTS;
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
    /// AVX-512: the comparisons behind the nodes that are their results.
    tests: FxHashMap<Id, (Binary, Id, Id)>,
    /// AVX2: the masks behind the nodes that are bools.
    masks: FxHashMap<Id, Mask>,
}

/// Lanes of all ones or all zeros, as comparisons give them and blends take them.
#[derive(Clone, Copy)]
struct Mask {
    node: Id,
    /// Whether the zeros stand for true.
    is_inverted: bool,
}

impl std::ops::Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self }
    }
}

impl Unrolled {
    /// Only the temps that `later` instructions read are written to memory.
    pub fn new(
        target: Target,
        spacing: Spacing,
        run: &[Instruction],
        later: &[Instruction],
    ) -> Self {
        let locate = |address: Address, row: usize, column: usize| {
            let is_uniform = matches!(address, Address::Uniform(_));
            let (row, column) = if is_uniform { (0, 0) } else { (row, column) };
            let bytes = address.offset(spacing, row) * target.lane_bytes as isize + column as isize;
            Location { base: address.base(), moves: address.moves(), bytes }
        };
        let is_needed = |address: Address| {
            let reads = |instruction: &Instruction| instruction.operands.contains(&address);
            let next = later.iter().find(|it| reads(it) || it.result == address);
            matches!(address, Address::Next(_) | COUNTED) || next.is_some_and(reads)
        };
        let mut outputs: IndexSet<_> = run.iter().map(|instruction| instruction.result).collect();
        outputs.retain(|&address| is_needed(address));

        let (nodes, tests, masks) = Default::default();
        let mut this = Self { nodes, failing: None, target, bools: [0; 2], tests, masks };
        this.bools =
            [0, 1].map(|it| this.node(Kind::Load(locate(Address::Uniform(it), 0, 0)), &[]));
        let mut written = IndexMap::<_, _, FxBuildHasher>::default();
        for (row, column) in places(target, spacing) {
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
            (Action::Select, &[holds, a, b]) if self.masks.contains_key(&holds) => {
                let holds = self.masks[&holds];
                match (self.masks.get(&a), self.masks.get(&b)) {
                    (Some(&a), Some(&b)) if a.is_inverted == b.is_inverted => {
                        let node = self.blend(holds, a.node, b.node);
                        self.truth(Mask { node, ..a })
                    }
                    _ => self.blend(holds, a, b),
                }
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
            (Some(code), _) => match self.logic(op, a, b) {
                Some(mask) => self.truth(mask),
                None => self.node(Kind::Plain(code, None), &[a, b]),
            },
            (_, Binary::Min) => self.choose((Binary::Lt, b, a), b, a),
            (_, Binary::Max) => self.choose((Binary::Lt, a, b), b, a),
            (_, Binary::FloatMin) => self.choose((Binary::FloatLt, b, a), b, a),
            (_, Binary::FloatMax) => self.choose((Binary::FloatLt, a, b), b, a),
            _ if !self.target.is_wide => {
                let mask = self.compare((op, a, b));
                self.truth(mask)
            }
            _ => {
                let holds = self.choose((op, a, b), self.bools[1], self.bools[0]);
                self.tests.insert(holds, (op, a, b));
                holds
            }
        }
    }

    fn choose(&mut self, test: (Binary, Id, Id), then: Id, otherwise: Id) -> Id {
        if !self.target.is_wide {
            let mask = self.compare(test);
            return self.blend(mask, then, otherwise);
        }
        let (compare, predicate, [a, b], is_inverted) = self.comparison(test);
        let [yes, no] = if is_inverted { [otherwise, then] } else { [then, otherwise] };
        self.node(Kind::Choose(compare, predicate), &[a, b, no, yes])
    }

    /// The instruction, its constant and its operands; and whether it tests for the opposite.
    fn comparison(&self, (op, a, b): (Binary, Id, Id)) -> (Code, Option<u8>, [Id; 2], bool) {
        let (family, predicate, operands) = match op {
            Binary::Eq | Binary::Ne => (EQUAL, None, [a, b]),
            Binary::Lt => (GREATER, None, [b, a]),
            Binary::Le => (GREATER, None, [a, b]),
            Binary::FloatEq => (FLOAT_COMPARE, Some(0), [a, b]),
            Binary::FloatLt => (FLOAT_COMPARE, Some(1), [a, b]),
            Binary::FloatLe => (FLOAT_COMPARE, Some(2), [a, b]),
            _ => unreachable!("{op:?} is not a comparison"),
        };
        (self.target.pick(family), predicate, operands, matches!(op, Binary::Ne | Binary::Le))
    }

    fn compare(&mut self, test: (Binary, Id, Id)) -> Mask {
        let (compare, predicate, operands, is_inverted) = self.comparison(test);
        Mask { node: self.node(Kind::Plain(compare, predicate), &operands), is_inverted }
    }

    fn blend(&mut self, mask: Mask, then: Id, otherwise: Id) -> Id {
        let [yes, no] = if mask.is_inverted { [otherwise, then] } else { [then, otherwise] };
        self.node(Kind::Plain(self.target.pick(BLEND), None), &[no, yes, mask.node])
    }

    /// The bool that a mask stands for. It is only worked out if something needs more than the mask.
    fn truth(&mut self, mask: Mask) -> Id {
        let code = self.target.pick(if mask.is_inverted { AND_NOT } else { AND });
        let holds = self.node(Kind::Plain(code, None), &[mask.node, self.bools[1]]);
        self.masks.insert(holds, mask);
        holds
    }

    /// An operator on two bools, done on their masks.
    fn logic(&mut self, op: Binary, a: Id, b: Id) -> Option<Mask> {
        let first = *self.masks.get(&a)?;
        if (op, b) == (Binary::Xor, self.bools[1]) {
            return Some(!first);
        }
        let second = *self.masks.get(&b)?;
        match op {
            Binary::And => Some(self.both(first, second)),
            Binary::Or => Some(!self.both(!first, !second)),
            _ => None,
        }
    }

    fn both(&mut self, a: Mask, b: Mask) -> Mask {
        let (family, operands) = match (a.is_inverted, b.is_inverted) {
            (false, false) => (AND, [a.node, b.node]),
            (true, false) => (AND_NOT, [a.node, b.node]),
            (false, true) => (AND_NOT, [b.node, a.node]),
            (true, true) => (OR, [a.node, b.node]),
        };
        let node = self.node(Kind::Plain(self.target.pick(family), None), &operands);
        Mask { node, is_inverted: a.is_inverted && b.is_inverted }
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

/// The row and first byte of each vector of a tile. They go down the columns, so that rows share
/// their neighbours; but along a line, so that the processor sees what to fetch next.
fn places(target: Target, spacing: Spacing) -> Vec<(usize, usize)> {
    let columns = (0..spacing.width * target.lane_bytes).step_by(target.vector_bytes());
    let mut places: Vec<_> =
        columns.flat_map(|column| (0..TILE_ROWS).map(move |row| (row, column))).collect();
    if spacing.pitch == spacing.width {
        places.sort_unstable();
    }
    places
}
