//! Graphs of small whole numbers as Boolean circuits, so that a machine word holds 64 processors.

use super::{Pattern, Patterns};
use crate::ir::{Binary, Word};
use crate::machine::fast::stencil::graph::analysis::Analysis;
use crate::machine::fast::stencil::graph::{Id, Node, Stage};
use crate::machine::fast::stencil::layout::tiles::{Mask, Shape};
use crate::machine::vectors::code::{Action, Code, Value};
use crate::machine::vectors::tables::{INPUTS, canonical, lookup};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

/// Beyond this, adders cost more than byte lanes do.
const MOST_BITS: u32 = 6;
/// A function of up to this many bits may be built from its table of values.
const MOST_TABULATED: u32 = 6;

type Wire = usize;
const FALSE: Wire = 0;
const TRUE: Wire = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Gate {
    Input(Value),
    /// Bit `a + 2b + 4c` of the table is the output; it depends on every input.
    Table(u8, Vec<Wire>),
}

/// The bits that values from 0 to `most` have.
pub fn width(most: i64) -> u32 {
    (64 - most.leading_zeros()).max(1)
}

/// `first_planes` has each plane's lowest bit plane.
pub fn compile(
    analysis: &Analysis,
    stage: &Stage,
    shape: &Shape,
    first_planes: &[usize],
    patterns: &mut Patterns,
) -> Option<Code> {
    let [x, y, z] = INPUTS;
    let gates = [Value::FALSE, Value::TRUE].map(Gate::Input).into();
    let (numbers, supports) = (FxHashMap::default(), supports(analysis));
    let mut circuit = Circuit { analysis, shape, first_planes, patterns, gates, numbers, supports };
    let processors = circuit.mask(shape.processors.as_ref());
    let (mut code, mut done) = (Code::default(), FxHashMap::default());
    for (&plane, &value) in &stage.stores {
        let bits = circuit.number(value)?.into_iter().chain(std::iter::repeat(FALSE));
        for (plane, bit) in (first_planes[plane]..first_planes[plane + 1]).zip(bits) {
            let old = circuit.input(Value::Plane { plane, link: None });
            let kept = circuit.gate((x & z) | (y & !z), &[bit, old, processors]);
            let kept = circuit.emit(kept, &mut code, &mut done);
            code.stores.push((plane, kept));
        }
    }
    let mut test = |id| {
        let holds = circuit.number(id)?[0];
        let holds = circuit.gate(x & y, &[holds, processors]);
        Some(circuit.emit(holds, &mut code, &mut done))
    };
    (code.failing, code.counted) = (test(stage.fails)?, test(stage.counted)?);
    Some(code)
}

/// By node: the few narrow values that it is a function of, or else just itself.
fn supports(analysis: &Analysis) -> Vec<Vec<Id>> {
    let mut supports: Vec<Vec<Id>> = Vec::new();
    for (id, &node) in analysis.graph.nodes.iter().enumerate() {
        let mut support: Vec<Id> = node.operands().flat_map(|it| supports[it].clone()).collect();
        support.sort_unstable();
        support.dedup();
        let bits: u32 = support.iter().map(|&id| width(analysis.ranges.nodes[id].most)).sum();
        let stands_alone = match node {
            Node::Const(_) => false,
            _ if analysis.plane_of(id).is_some() => true,
            // Adders are better, and a sum has fewer bits than its terms.
            Node::Binary(Binary::Add, ..) if support.len() > 1 => true,
            Node::Binary(..) | Node::Select(..) => bits > MOST_TABULATED,
            _ => true,
        };
        supports.push(if stands_alone { vec![id] } else { support });
    }
    supports
}

struct Circuit<'a> {
    analysis: &'a Analysis,
    shape: &'a Shape,
    first_planes: &'a [usize],
    patterns: &'a mut Patterns,
    gates: IndexSet<Gate>,
    /// Each node's bits, lowest first.
    numbers: FxHashMap<Id, Vec<Wire>>,
    supports: Vec<Vec<Id>>,
}

impl Circuit<'_> {
    fn number(&mut self, id: Id) -> Option<Vec<Wire>> {
        if let Some(bits) = self.numbers.get(&id) {
            return Some(bits.clone());
        }
        let range = self.analysis.ranges.nodes[id];
        let bits = Some(width(range.most) as usize)
            .filter(|&bits| range.least >= 0 && bits <= MOST_BITS as usize)?;
        let built = match (self.analysis.plane_of(id), self.analysis.graph.nodes[id]) {
            _ if range.least == range.most => {
                Some((0..bits).map(|bit| (range.most >> bit & 1) as Wire).collect())
            }
            (Some((plane, link)), _) => {
                let planes = self.first_planes[plane]..self.first_planes[plane + 1];
                Some(planes.map(|plane| self.input(Value::Plane { plane, link })).collect())
            }
            (_, Node::Present(link)) => Some(vec![self.mask(self.shape.having(link))]),
            (_, Node::Select(condition, a, b)) => {
                self.number(condition).and_then(|condition| self.choose(condition[0], a, b))
            }
            (_, Node::Binary(Binary::Add, ..)) => self.sum(id, bits),
            (_, Node::Binary(op, a, b)) => self.binary(op, a, b),
            _ => None,
        };
        let ways = [built, self.tabulate(id, bits)].into_iter().flatten();
        let fitted = ways.map(|mut wires| {
            wires.resize(bits, FALSE);
            wires
        });
        let wires = fitted.min_by_key(|wires| self.size(wires))?;
        self.numbers.insert(id, wires.clone());
        Some(wires)
    }

    fn input(&mut self, value: Value) -> Wire {
        self.gates.insert_full(Gate::Input(value)).0
    }

    /// Without a mask, every processor.
    fn mask(&mut self, mask: Option<&Mask>) -> Wire {
        let Some(mask) = mask.filter(|mask| !mask.is_empty()) else {
            return if mask.is_none() { TRUE } else { FALSE };
        };
        let value = Pattern::Mask(mask.clone()).among(self.patterns);
        self.input(value)
    }

    /// How many gates these wires depend on.
    fn size(&self, wires: &[Wire]) -> usize {
        let (mut seen, mut pending) = (FxHashSet::default(), wires.to_vec());
        while let Some(wire) = pending.pop() {
            match &self.gates[wire] {
                Gate::Table(_, inputs) if seen.insert(wire) => pending.extend(inputs),
                _ => {}
            }
        }
        seen.len()
    }

    /// Builds a node from its value for every combination of the bits that it depends on.
    fn tabulate(&mut self, id: Id, bits: usize) -> Option<Vec<Wire>> {
        let support = Some(self.supports[id].clone()).filter(|support| *support != [id])?;
        let numbers = support.iter().map(|&id| self.number(id)).collect::<Option<Vec<_>>>()?;
        let inputs = numbers.concat();
        let value = |mut row: usize| {
            let mut known = FxHashMap::default();
            for (&id, number) in support.iter().zip(&numbers) {
                let word = (row % (1 << number.len())) as Word;
                (word <= self.analysis.ranges.nodes[id].most).then_some(())?;
                known.insert(id, word);
                row >>= number.len();
            }
            Some(self.analysis.graph.evaluate(id, &mut known))
        };
        let values: Vec<_> = (0..1 << inputs.len()).map(value).collect();
        let column = |bit| values.iter().map(move |word| word.map(|word| word >> bit & 1 == 1));
        Some((0..bits).map(|bit| self.decide(&inputs, &column(bit).collect::<Vec<_>>())).collect())
    }

    /// A wire with these outputs, by the value of the inputs. `None` is for values that never occur.
    fn decide(&mut self, inputs: &[Wire], outputs: &[Option<bool>]) -> Wire {
        let Some((&top, rest)) = inputs.split_last() else {
            return if outputs[0] == Some(true) { TRUE } else { FALSE };
        };
        let (low, high) = outputs.split_at(outputs.len() / 2);
        if low.iter().zip(high).all(|(a, b)| a.or(*b) == b.or(*a)) {
            let either: Vec<_> = low.iter().zip(high).map(|(a, b)| a.or(*b)).collect();
            return self.decide(rest, &either);
        }
        let ([x, y, z], high, low) = (INPUTS, self.decide(rest, high), self.decide(rest, low));
        self.gate((x & z) | (y & !z), &[high, low, top])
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

    /// Adds a whole tree of sums at once, three bits of a weight at a time.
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

    fn emit(&self, wire: Wire, code: &mut Code, done: &mut FxHashMap<Wire, Value>) -> Value {
        let (table, inputs) = match (&self.gates[wire], done.get(&wire)) {
            (Gate::Input(value), _) | (_, Some(value)) => return *value,
            (Gate::Table(table, inputs), None) => (*table, inputs),
        };
        let (table, order) = canonical(table);
        // An input that does not matter may as well be one that is at hand.
        let operands = order.map(|at| self.emit(*inputs.get(at).unwrap_or(&inputs[0]), code, done));
        *done.entry(wire).or_insert(code.push(Action::Table(table), &operands))
    }
}
