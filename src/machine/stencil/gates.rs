//! Graphs of small whole numbers as Boolean circuits, so that a machine word holds 64 processors.

use super::code::{Action, Code, Operand};
use super::graph::{Id, Node, Stage};
use super::plan::Analysis;
use crate::ir::Binary;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// Beyond this, adders cost more than byte lanes do.
const MOST_BITS: u32 = 6;
/// The truth tables of a gate's three inputs.
const INPUTS: [u8; 3] = [0xaa, 0xcc, 0xf0];

type Wire = usize;
const FALSE: Wire = 0;
const TRUE: Wire = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Gate {
    Input(Operand),
    /// Bit `a + 2b + 4c` of the table is the output; it depends on every input.
    Table(u8, Vec<Wire>),
    /// The sum of eight wires, which is used only through its bits.
    Sum(Vec<Wire>),
    Bit(Wire, usize),
}

/// Applies a truth table to each bit of three words. `bits` has a word of zeros and one of ones.
#[inline(always)]
pub fn lookup<W>(table: u8, [a, b, c]: [W; 3], bits: [W; 2]) -> W
where
    W: Copy + std::ops::BitAnd<Output = W> + std::ops::BitXor<Output = W>,
{
    // Closures would not be inlined into vector code.
    macro_rules! pick {
        ($k:expr) => {
            bits[usize::from(table >> $k & 1)]
        };
        ($k:expr, $on:ident $gap:literal $(, $rest:ident $gaps:literal)*) => {{
            let low = pick!($k $(, $rest $gaps)*);
            low ^ ($on & (low ^ pick!(($k + $gap) $(, $rest $gaps)*)))
        }};
    }
    pick!(0, c 4, b 2, a 1)
}

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// The table whose input `order[k]` does what input k did.
const fn reordered(table: u8, order: [usize; 3]) -> u8 {
    let (mut result, mut row) = (0, 0);
    while row < 8 {
        let old = (row >> order[0] & 1) | (row >> order[1] & 1) << 1 | (row >> order[2] & 1) << 2;
        result |= (table >> old & 1) << row;
        row += 1;
    }
    result
}

/// Only these 80 tables reach the executor; the others are the same with their inputs reordered.
pub const fn is_canonical(table: u8) -> bool {
    let mut order = 0;
    while order < ORDERS.len() && reordered(table, ORDERS[order]) >= table {
        order += 1;
    }
    order == ORDERS.len()
}

/// The bits that values from 0 to `most` have.
pub fn width(most: i64) -> u32 {
    (64 - most.leading_zeros()).max(1)
}

/// `first_planes` has each plane's lowest bit plane. Uniform 0 is false and 1 is true.
pub fn compile(analysis: &Analysis, stage: &Stage, first_planes: &[usize]) -> Option<Code> {
    let gates =
        [Gate::Input(Operand::Uniform(0)), Gate::Input(Operand::Uniform(1))].into_iter().collect();
    let mut circuit = Circuit { analysis, first_planes, gates, numbers: FxHashMap::default() };
    let mut roots = Vec::new();
    for (&plane, &value) in &stage.stores {
        let bits = circuit.number(value)?;
        let planes = first_planes[plane]..first_planes[plane + 1];
        roots.extend(
            planes.enumerate().map(|(bit, plane)| {
                (Action::Store(plane), bits.get(bit).copied().unwrap_or(FALSE))
            }),
        );
    }
    for (action, id) in [(Action::Fail, stage.fails), (Action::Count, stage.counted)] {
        roots.extend(
            circuit.number(id)?.first().filter(|&&wire| wire != FALSE).map(|&wire| (action, wire)),
        );
    }
    Some(circuit.schedule(&roots))
}

struct Circuit<'a> {
    analysis: &'a Analysis,
    first_planes: &'a [usize],
    gates: IndexSet<Gate>,
    /// Each node's bits, lowest first.
    numbers: FxHashMap<Id, Vec<Wire>>,
}

impl Circuit<'_> {
    fn number(&mut self, id: Id) -> Option<Vec<Wire>> {
        if let Some(bits) = self.numbers.get(&id) {
            return Some(bits.clone());
        }
        let range = self.analysis.ranges.nodes[id];
        let bits = Some(width(range.most) as usize)
            .filter(|&bits| range.least >= 0 && bits <= MOST_BITS as usize)?;
        let mut wires = match (self.analysis.plane_of(id), self.analysis.graph.nodes[id]) {
            _ if range.least == range.most => {
                (0..bits).map(|bit| (range.most >> bit & 1) as Wire).collect()
            }
            (Some((plane, link)), _) => {
                let planes = self.first_planes[plane]..self.first_planes[plane + 1];
                planes
                    .map(|plane| {
                        self.gates.insert_full(Gate::Input(Operand::Plane { plane, link })).0
                    })
                    .collect()
            }
            (_, Node::Select(condition, a, b)) => {
                self.number(condition).and_then(|condition| self.choose(condition[0], a, b))?
            }
            (_, Node::Binary(Binary::Add, ..)) => self.sum(id, bits)?,
            (_, Node::Binary(op, a, b)) => self.binary(op, a, b)?,
            _ => return None,
        };
        wires.resize(bits, FALSE);
        self.numbers.insert(id, wires.clone());
        Some(wires)
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id) -> Option<Vec<Wire>> {
        let [x, y, z] = INPUTS;
        let (pairs, constant) = (self.pairs(a, b)?, self.analysis.graph.value(b));
        let mut bitwise =
            |table: u8| Some(pairs.iter().map(|&[a, b]| self.gate(table, &[a, b])).collect());
        match op {
            Binary::And => return bitwise(x & y),
            Binary::Or => return bitwise(x | y),
            Binary::Xor => return bitwise(x ^ y),
            _ => {}
        }
        // Each bit, lowest first, revises the verdict of those below it.
        let mut ripple = |table: u8, start: Wire| {
            pairs.iter().fold(start, |so_far, &[a, b]| self.gate(table, &[a, b, so_far]))
        };
        let less = (!x & y) | (!(x ^ y) & z);
        match (op, constant) {
            (Binary::Eq, _) => Some(vec![ripple(!(x ^ y) & z, TRUE)]),
            (Binary::Ne, _) => Some(vec![ripple((x ^ y) | z, FALSE)]),
            (Binary::Lt, _) => Some(vec![ripple(less, FALSE)]),
            (Binary::Le, _) => Some(vec![ripple(less, TRUE)]),
            (Binary::Min, _) => Some(ripple(less, FALSE)).and_then(|less| self.choose(less, a, b)),
            (Binary::Max, _) => Some(ripple(less, FALSE)).and_then(|less| self.choose(less, b, a)),
            (Binary::Sub, _) => {
                let subtract = |borrow: &mut Wire, &[a, b]: &[Wire; 2]| {
                    let difference = self.gate(x ^ y ^ z, &[a, b, *borrow]);
                    *borrow = self.gate(less, &[a, b, *borrow]);
                    Some(difference)
                };
                Some(pairs.iter().scan(FALSE, subtract).collect())
            }
            // The range of the result cuts a remainder to length.
            (Binary::Rem, Some(divisor)) if divisor > 1 && divisor.count_ones() == 1 => {
                self.number(a)
            }
            (Binary::Div, Some(divisor)) if divisor.count_ones() == 1 => {
                Some(self.number(a)?.into_iter().skip(divisor.ilog2() as usize).collect())
            }
            _ => None,
        }
    }

    /// Adds a whole tree of sums at once, eight or three bits of a weight at a time.
    fn sum(&mut self, id: Id, bits: usize) -> Option<Vec<Wire>> {
        let [x, y, z] = INPUTS;
        let mut weights = vec![std::collections::VecDeque::new(); bits + 1];
        for term in self.analysis.terms(id, Binary::Add) {
            self.number(term)?
                .into_iter()
                .zip(&mut weights)
                .for_each(|(wire, weight)| weight.extend((wire != FALSE).then_some(wire)));
        }
        for bit in 0..bits {
            while weights[bit].len() > 3 {
                let count = weights[bit].len().min(8);
                let mut inputs: Vec<Wire> = weights[bit].drain(..count).collect();
                inputs.resize(8, FALSE);
                let sum = self.gates.insert_full(Gate::Sum(inputs)).0;
                for (place, weight) in
                    weights[bit..].iter_mut().take(width(count as i64) as usize).enumerate()
                {
                    weight.push_back(self.gates.insert_full(Gate::Bit(sum, place)).0);
                }
            }
            while weights[bit].len() > 1 {
                let count = weights[bit].len().min(3);
                let mut inputs: Vec<Wire> = weights[bit].drain(..count).collect();
                inputs.resize(3, FALSE);
                weights[bit].push_back(self.gate(x ^ y ^ z, &inputs));
                weights[bit + 1].push_back(self.gate((x & y) | (z & (x | y)), &inputs));
            }
        }
        Some(weights.iter().map(|weight| weight.front().copied().unwrap_or(FALSE)).collect())
    }

    fn choose(&mut self, condition: Wire, a: Id, b: Id) -> Option<Vec<Wire>> {
        let [x, y, z] = INPUTS;
        Some(
            self.pairs(a, b)?
                .into_iter()
                .map(|[a, b]| self.gate((x & z) | (y & !z), &[a, b, condition]))
                .collect(),
        )
    }

    fn pairs(&mut self, a: Id, b: Id) -> Option<Vec<[Wire; 2]>> {
        let numbers = [self.number(a)?, self.number(b)?];
        let bits = 0..numbers[0].len().max(numbers[1].len());
        Some(
            bits.map(|bit| [0, 1].map(|side| numbers[side].get(bit).copied().unwrap_or(FALSE)))
                .collect(),
        )
    }

    /// A gate, with as many of the gates before it folded in as three inputs allow.
    fn gate(&mut self, table: u8, inputs: &[Wire]) -> Wire {
        let mut leaves: Vec<Wire> = inputs.iter().copied().filter(|&wire| wire > TRUE).collect();
        let tidy = |leaves: &mut Vec<Wire>| {
            leaves.sort_unstable();
            leaves.dedup();
        };
        tidy(&mut leaves);
        // Opening several at once finds inputs that they share.
        for mut choice in [7, 6, 5, 3, 4, 2, 1].into_iter().cycle().take(21) {
            let open = |&wire: &Wire| match (&self.gates[wire], choice & 1 == 1, choice >>= 1) {
                (Gate::Table(_, inner), true, ()) => inner.clone(),
                _ => vec![wire],
            };
            let mut opened: Vec<Wire> = leaves.iter().flat_map(open).collect();
            tidy(&mut opened);
            if opened.len() <= 3 {
                leaves = opened;
            }
        }
        let table = self.evaluate(table, inputs, &leaves);
        let matters = |k: usize| (table & INPUTS[k]) >> (1 << k) != table & !INPUTS[k];
        if let Some(idle) = (0..leaves.len()).find(|&k| !matters(k)) {
            leaves[idle] = FALSE;
            return self.gate(table, &leaves);
        }
        match (table, &leaves[..]) {
            (_, []) => usize::from(table & 1),
            (0xaa, [wire]) => *wire,
            _ => self.gates.insert_full(Gate::Table(table, leaves)).0,
        }
    }

    /// The truth table, over `leaves`, of a gate that they feed.
    fn evaluate(&self, table: u8, inputs: &[Wire], leaves: &[Wire]) -> u8 {
        let input = |k: usize| match (
            inputs.get(k).copied().unwrap_or(FALSE),
            inputs.get(k).and_then(|wire| leaves.iter().position(|leaf| leaf == wire)),
        ) {
            (_, Some(leaf)) => INPUTS[leaf],
            (wire, None) => match &self.gates[wire] {
                Gate::Table(table, inner) => self.evaluate(*table, inner, leaves),
                _ => u8::from(wire == TRUE).wrapping_neg(),
            },
        };
        lookup(table, [0, 1, 2].map(input), [0, !0])
    }

    fn schedule(&self, roots: &[(Action, Wire)]) -> Code {
        let (mut code, mut done) = (Code::default(), FxHashMap::default());
        for &(action, wire) in roots {
            let operand = self.emit(wire, &mut code, &mut done);
            code.push(action, vec![operand]);
        }
        code.finish()
    }

    fn emit(&self, wire: Wire, code: &mut Code, done: &mut FxHashMap<Wire, Operand>) -> Operand {
        let (table, inputs) = match (&self.gates[wire], done.get(&wire)) {
            (Gate::Input(operand), _) | (_, Some(operand)) => return *operand,
            (Gate::Table(table, inputs), None) => (*table, inputs),
            (Gate::Sum(inputs), None) => {
                let operands = inputs.iter().map(|&input| self.emit(input, code, done)).collect();
                return *done.entry(wire).or_insert(code.push(Action::SumOfEight, operands));
            }
            (&Gate::Bit(sum, place), None) => {
                let Operand::Temp(temp, _) = self.emit(sum, code, done) else {
                    unreachable!("a sum is computed")
                };
                return Operand::Temp(temp, place);
            }
        };
        let mut operands: Vec<Operand> =
            inputs.iter().map(|&input| self.emit(input, code, done)).collect();
        operands.resize(3, Operand::Uniform(FALSE));
        let order =
            ORDERS.into_iter().min_by_key(|&order| reordered(table, order)).unwrap_or(ORDERS[0]);
        let mut placed = operands.clone();
        order.iter().zip(operands).for_each(|(&place, operand)| placed[place] = operand);
        *done.entry(wire).or_insert(code.push(Action::Table(reordered(table, order)), placed))
    }
}
