//! A stage's code for lanes of 8 to 64 bits.

use super::routines::Sharing;
use super::{Pattern, Patterns};
use crate::ir::{Binary, Word};
use crate::ir::{Choice, Simpler};
use crate::machine::fast::stencil::graph::analysis::Analysis;
use crate::machine::fast::stencil::graph::ranges::Range;
use crate::machine::fast::stencil::graph::{Id, Node, Source, Stage};
use crate::machine::fast::stencil::layout::tiles::Shape;
use crate::machine::vectors::code::{Action, Code, Value};
use rustc_hash::FxHashMap;

/// Up to this many subtractions are faster than a division.
const MOST_REDUCTIONS: u32 = 8;

pub fn compile(
    analysis: &Analysis,
    stage: &Stage,
    shape: &Shape,
    patterns: &mut Patterns,
) -> (Code, Sharing) {
    let processors = shape.processors.clone().map_or(Pattern::Const(1), Pattern::Mask);
    let (processors, (code, sharing, done)) = (processors.among(patterns), Default::default());
    let mut compiler =
        Compiler { analysis, stage, shape, patterns, processors, code, sharing, done };
    stage.stores.iter().for_each(|(&source, &id)| compiler.store(source, id));
    if analysis.ranges.lane_bits == 64 {
        stage.risks.iter().for_each(|&(id, guard)| compiler.insure(id, guard));
    }
    let (fails, counted) = (compiler.value(stage.fails), compiler.value(stage.counted));
    compiler.fail(fails, Value::TRUE);
    compiler.code.counted = compiler.select(processors, counted, Value::FALSE);
    (compiler.code, compiler.sharing)
}

struct Compiler<'a> {
    analysis: &'a Analysis,
    stage: &'a Stage,
    shape: &'a Shape,
    patterns: &'a mut Patterns,
    /// True but in the padding.
    processors: Value,
    code: Code,
    sharing: Sharing,
    done: FxHashMap<Id, Value>,
}

impl Compiler<'_> {
    fn store(&mut self, plane: usize, id: Id) {
        let (value, ranges) = (self.value(id), &self.analysis.ranges);
        // A PRAM often writes to memory just what it holds itself. Grids need a plane of their own
        // for everything, with its own ghosts and its own past.
        let is_pram = self.analysis.graph.sources.keys().any(|it| matches!(it, Source::Cells(..)));
        let twin = self.stage.stores.range(..plane).find(|&(_, &other)| other == id);
        match (value, twin) {
            (Value::Plane { plane: from, .. }, _) if is_pram => {
                self.sharing.inherited.push((plane, from))
            }
            (_, Some((&twin, _))) if is_pram => self.sharing.twins.push((plane, twin)),
            _ => {
                let kept = self.select(self.processors, value, Value::Plane { plane, link: None });
                self.code.stores.push((plane, kept));
            }
        }
        // A value that leaves its assumed range fails the stage, and the plan is made anew.
        let (assumed, range) = (ranges.assumed.sources[plane], ranges.nodes[id]);
        if range.least < assumed.least {
            let least = self.constant(assumed.least);
            let below = self.plain(Binary::Lt, value, least);
            self.fail(below, Value::TRUE);
        }
        if range.most > assumed.most {
            let most = self.constant(assumed.most);
            let above = self.plain(Binary::Lt, most, value);
            self.fail(above, Value::TRUE);
        }
    }

    /// The stage fails where `symptom` is not zero and `guard` holds.
    fn fail(&mut self, symptom: Value, guard: Value) {
        let counts = self.both(self.processors, guard);
        let failing = self.select(counts, symptom, Value::FALSE);
        self.code.failing = self.plain(Binary::Or, self.code.failing, failing);
    }

    /// Makes sure that the stage fails if this operator does where `guard` holds.
    fn insure(&mut self, id: Id, guard: Id) {
        match self.analysis.graph.nodes[id] {
            Node::Binary(op, ..) if op.is_on_floats() => self.insure_float(id, guard),
            _ if self.is_proved(id) => {}
            Node::Binary(op @ (Binary::Add | Binary::Sub), a, b) => {
                let [a, b, result, guard] = [a, b, id, guard].map(|id| self.value(id));
                let (sum, terms) =
                    if op == Binary::Add { (result, [a, b]) } else { (a, [result, b]) };
                // A sum has overflowed if its sign differs from that of both terms.
                let [x, y] = terms.map(|term| self.plain(Binary::Xor, sum, term));
                let both = self.plain(Binary::And, x, y);
                let overflows = self.plain(Binary::Lt, both, Value::FALSE);
                self.fail(overflows, guard);
            }
            _ => {
                let value = self.value(id);
                self.code.checks.push(value);
            }
        }
    }

    fn insure_float(&mut self, id: Id, guard: Id) {
        let graph = &self.analysis.graph;
        // Infinities and NaNs survive arithmetic, except as divisors, so one test serves a formula.
        let carries_on = |&(user, wider): &(Id, Id)| {
            let uses = match graph.nodes[user] {
                Node::Binary(Binary::FloatDiv, a, _) => a == id,
                Node::Binary(op, a, b) => op.is_on_floats() && (a == id || b == id),
                _ => false,
            };
            uses && (wider == guard || graph.value(wider) == Some(1))
        };
        if !self.stage.risks.iter().any(carries_on) {
            let (value, guard) = (self.value(id), self.value(guard));
            let zero_if_finite = self.plain(Binary::FloatSub, value, value);
            self.fail(zero_if_finite, guard);
        }
    }

    /// Whether the ranges show that an operator on ints cannot fail.
    fn is_proved(&self, id: Id) -> bool {
        self.analysis.ranges.nodes[id] != Range::ANY
    }

    fn constant(&mut self, word: Word) -> Value {
        Pattern::Const(word).among(self.patterns)
    }

    fn word(&self, value: Value) -> Option<Word> {
        let Value::Uniform(index) = value else { return None };
        if let Pattern::Const(word) = self.patterns[index] { Some(word) } else { None }
    }

    fn value(&mut self, id: Id) -> Value {
        if let Some(&value) = self.done.get(&id) {
            return value;
        }
        let (analysis, range) = (self.analysis, self.analysis.ranges.nodes[id]);
        let value = match (analysis.plane_of(id), analysis.graph.nodes[id]) {
            _ if range.least == range.most && !analysis.ranges.infinite[id] => {
                self.constant(range.least)
            }
            (Some((plane, link)), _) => Value::Plane { plane, link },
            _ if analysis.is_uniform[id] => Pattern::Uniform(id).among(self.patterns),
            (_, Node::Present(link)) => match self.shape.having(link) {
                Some(mask) if !mask.is_empty() => Pattern::Mask(mask.clone()).among(self.patterns),
                having => self.constant(having.is_none().into()),
            },
            (_, Node::Gather { source, index }) => {
                let index = self.value(index);
                self.code.push(Action::Gather(source), &[index])
            }
            (_, Node::Select(condition, a, b)) => {
                let are_bools = [a, b].iter().all(|&side| self.is_bool(side));
                let [condition, a, b] = [condition, a, b].map(|id| self.value(id));
                match (self.word(a), self.word(b)) {
                    (Some(1), _) if are_bools => self.either(condition, b),
                    (_, Some(0)) if are_bools => self.both(condition, a),
                    _ => self.select(condition, a, b),
                }
            }
            (_, Node::Draw(drawer, count, bound)) => {
                let operands = [drawer, count, bound].map(|id| self.value(id));
                self.code.push(Action::Draw, &operands)
            }
            (_, Node::Unary(op, _)) => self.checked(Action::CheckedUnary(op), id),
            (_, Node::Binary(op, a, b)) => self.binary(id, op, a, b),
            _ => unreachable!("the rest are constants or planes"),
        };
        self.done.insert(id, value);
        value
    }

    fn is_bool(&self, id: Id) -> bool {
        Range::BOOL.contains(self.analysis.ranges.nodes[id]) && !self.analysis.ranges.infinite[id]
    }

    fn binary(&mut self, id: Id, op: Binary, a: Id, b: Id) -> Value {
        let (most, by) = (self.analysis.ranges.nodes[a].most, self.analysis.ranges.nodes[b].least);
        let divides = matches!(op, Binary::Div | Binary::Rem) && by.count_ones() > 1;
        let is_insured = op.is_on_floats() || matches!(op, Binary::Add | Binary::Sub);
        if op.can_fail() && !is_insured && !self.is_proved(id) || divides && most > i32::MAX.into()
        {
            return self.checked(Action::Checked(op), id);
        }
        let are_bools = self.is_bool(a) && self.is_bool(b);
        let is_by_constant = self.analysis.ranges.nodes[b].constant().is_some();
        let (a, b) = (self.value(a), self.value(b));
        match op {
            Binary::Shl | Binary::Shr if !is_by_constant => self.plain(op, a, b),
            Binary::Rem if !divides => {
                let low_bits = self.constant(by - 1);
                self.plain(Binary::And, a, low_bits)
            }
            Binary::Rem if most / by < 1 << MOST_REDUCTIONS => {
                (0..Word::BITS - (most / by).leading_zeros()).rev().fold(a, |rest, bit| {
                    let multiple = self.constant(by << bit);
                    self.code.push(Action::Reduce, &[rest, multiple])
                })
            }
            Binary::Div if !divides => {
                self.code.push(Action::By(Binary::Shr, by.ilog2().into()), &[a])
            }
            Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr => {
                self.code.push(Action::By(op, by), &[a])
            }
            Binary::And if are_bools => self.both(a, b),
            Binary::Or if are_bools => self.either(a, b),
            _ => self.plain(op, a, b),
        }
    }

    fn plain(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.simplified(op, a, b, false)
    }

    /// Of bools.
    fn both(&mut self, a: Value, b: Value) -> Value {
        self.simplified(Binary::And, a, b, true)
    }

    fn either(&mut self, a: Value, b: Value) -> Value {
        self.simplified(Binary::Or, a, b, true)
    }

    fn simplified(&mut self, op: Binary, a: Value, b: Value, are_bools: bool) -> Value {
        match op.simplify(self.word(a), self.word(b), are_bools) {
            Some(Simpler::Const(word)) => self.constant(word),
            Some(Simpler::First) => a,
            Some(Simpler::Second) => b,
            None => self.code.push(Action::Plain(op), &[a, b]),
        }
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        match Choice::simplify([condition, a, b].map(|value| self.word(value)), a == b) {
            Some(Choice::Then) => a,
            Some(Choice::Otherwise) => b,
            Some(Choice::Condition) => condition,
            Some(Choice::NotCondition) | None => self.code.push(Action::Select, &[condition, a, b]),
        }
    }

    fn checked(&mut self, action: Action, id: Id) -> Value {
        let inputs = self.analysis.graph.nodes[id].operands();
        let mut operands: Vec<_> = inputs.map(|input| self.value(input)).collect();
        // Under several guards, or one that is not ready yet, a failure anywhere counts.
        let mut guards = self.stage.risks.iter().filter(|risk| risk.0 == id).map(|risk| risk.1);
        let guard = guards.next().filter(|&first| first < id && guards.all(|it| it == first));
        let guard = guard.map_or(self.processors, |guard| self.value(guard));
        operands.push(self.both(self.processors, guard));
        self.code.push(action, &operands)
    }
}
