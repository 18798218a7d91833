//! Code in the order in which it runs, with an address for every value.

use super::code::{Action, Code, Value};
use super::lane::TILE_ROWS;
use crate::machine::rules::Columns;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ops::Range;

/// The lanes in a row of a tile, and from one row of a plane to the next.
#[derive(Clone, Copy, Debug)]
pub struct Spacing {
    pub width: usize,
    pub pitch: usize,
}

/// Where a tile of lanes lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Temp(usize),
    Uniform(usize),
    Mask(usize),
    /// A plane, this many lanes on from the tile in hand.
    Plane(usize, isize),
    /// The next state of a plane.
    Next(usize),
}

/// The temps in which a program leaves where it fails, and where it counts.
pub const FAILING: Address = Address::Temp(0);
pub const COUNTED: Address = Address::Temp(1);
const RESERVED: usize = 2;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub action: Action,
    pub operands: Vec<Address>,
    pub result: Address,
}

#[derive(Clone, Debug)]
pub struct TileCode {
    pub instructions: Vec<Instruction>,
    pub temps: usize,
    /// Whether it writes [`FAILING`], and [`COUNTED`].
    pub tests: bool,
    pub counts: bool,
}

/// How far some code reaches into each of its bases.
#[derive(Clone, Debug, Default)]
pub struct Extents {
    /// In lanes, as [`Address::offset`] counts them.
    pub by_base: Vec<Option<Range<isize>>>,
}

impl Extents {
    /// `stored` planes are compared with their next states afterwards.
    pub fn of(programs: &[TileCode], stored: &[usize], spacing: Spacing) -> Self {
        let mut extents = Self::default();
        for instruction in programs.iter().flat_map(|program| &program.instructions) {
            extents.include(instruction.result, spacing);
            instruction.operands.iter().for_each(|&operand| extents.include(operand, spacing));
        }
        stored.iter().for_each(|&plane| extents.include(Address::Plane(plane, 0), spacing));
        extents
    }

    fn include(&mut self, address: Address, spacing: Spacing) {
        let start = address.offset(spacing, 0);
        let end = address.offset(spacing, TILE_ROWS - 1) + spacing.width as isize;
        self.by_base.resize(self.by_base.len().max(address.base() + 1), None);
        let extent = self.by_base[address.base()].get_or_insert(start..end);
        *extent = extent.start.min(start)..extent.end.max(end);
    }
}

impl Address {
    /// An index into the table of memory: temps, patterns, then each plane and its next state.
    #[inline(always)]
    pub fn base(self) -> usize {
        match self {
            Self::Temp(_) => 0,
            Self::Uniform(_) | Self::Mask(_) => 1,
            Self::Plane(plane, _) => 2 + 2 * plane,
            Self::Next(plane) => 3 + 2 * plane,
        }
    }

    /// Whether it is relative to the tile in hand.
    #[inline(always)]
    pub fn moves(self) -> bool {
        matches!(self, Self::Plane(..) | Self::Next(_))
    }

    /// The lanes from its base, and from the tile in hand if it moves, to the start of a row.
    #[inline(always)]
    pub fn offset(self, spacing: Spacing, row: usize) -> isize {
        let in_tiles = |index| ((index * TILE_ROWS + row) * spacing.width) as isize;
        match self {
            Self::Temp(index) | Self::Uniform(index) | Self::Mask(index) => in_tiles(index),
            Self::Plane(_, offset) => offset + (row * spacing.pitch) as isize,
            Self::Next(_) => (row * spacing.pitch) as isize,
        }
    }
}

impl TileCode {
    /// `offsets` has the lanes from a processor to its neighbour over each link.
    pub fn new(code: &Code, offsets: &[isize]) -> Self {
        let stores = code.stores.iter().map(|&(plane, value)| (Address::Next(plane), value));
        let tests = [(FAILING, code.failing), (COUNTED, code.counted)];
        let outputs = stores.chain(tests.into_iter().filter(|test| test.1 != Value::FALSE));
        let mut order = IndexSet::default();
        let roots = outputs.clone().map(|output| output.1).chain(code.checks.iter().copied());
        roots.for_each(|root| visit(code, root, &mut order));
        // Machine code stops for each run of gathers, and has to put its values down.
        let needed = std::mem::take(&mut order);
        let gathers =
            needed.iter().filter(|&&it| matches!(code.operations[it].0, Action::Gather(_)));
        gathers.clone().for_each(|&it| visit(code, code.operations[it].1[0], &mut order));
        gathers.chain(&needed).for_each(|&it| visit(code, Value::Result(it), &mut order));

        let name =
            |value: &Value| if let Value::Result(it) = value { Some(*it as u32) } else { None };
        let mut last_use = FxHashMap::default();
        for (at, &index) in order.iter().enumerate() {
            last_use.extend(code.operations[index].1.iter().filter_map(name).map(|it| (it, at)));
        }
        let (mut columns, mut results) = (Columns::default(), FxHashMap::default());
        let mut instructions = Vec::new();
        let address = |value, results: &FxHashMap<usize, Address>| match value {
            Value::Result(index) => results[&index],
            Value::Mask(index) => Address::Mask(index),
            Value::Uniform(index) => Address::Uniform(index),
            Value::Plane { plane, link } => {
                Address::Plane(plane, link.map_or(0, |link| offsets[link]))
            }
        };
        for (at, &index) in order.iter().enumerate() {
            let (action, operands) = &code.operations[index];
            let (mut column, mut read) =
                (index as u32, Vec::from_iter(operands.iter().filter_map(name)));
            let output = outputs.clone().find(|output| output.1 == Value::Result(index));
            let kept = |name| last_use.get(&name).copied();
            columns.assign(at, &mut column, read.iter_mut(), kept);
            let result = output.map_or(Address::Temp(RESERVED + column as usize), |it| it.0);
            let operands = operands.iter().map(|&value| address(value, &results)).collect();
            instructions.push(Instruction { action: *action, operands, result });
            results.insert(index, result);
        }
        for (result, value) in outputs.filter(|&(result, value)| address(value, &results) != result)
        {
            let operands = vec![address(value, &results)];
            instructions.push(Instruction { action: Action::Copy, operands, result });
        }
        let [tests, counts] = tests.map(|test| test.1 != Value::FALSE);
        Self { instructions, temps: RESERVED + columns.count, tests, counts }
    }
}

/// Adds the operations that a value needs, each after its operands.
fn visit(code: &Code, value: Value, order: &mut IndexSet<usize, FxBuildHasher>) {
    if let Value::Result(index) = value
        && !order.contains(&index)
    {
        code.operations[index].1.iter().for_each(|&operand| visit(code, operand, order));
        order.insert(index);
    }
}
