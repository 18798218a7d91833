//! Runs [`Code`] for one packet, up to the next channel that it asks for.
//!
//! Where several things may happen, the run forks. It is then repeated, for each way through its forks.

use super::code::{Code, Fork, Formula, HopOption, Instruction, Operand, Source, Value, Variable};
use crate::ir::{Binary, Leg, Link, Map, NO_LINK, Program, Query, Span, ToUsize, Word};
use crate::machine::Network;
use crate::source::Diagnostic;
use std::ops::Range;

/// So many values of a draw, an index or a remainder are tried; or one for each processor, if that is more.
const FEW: usize = 64;

/// After so many instructions a loop is cut into states, so that an endless one is noticed.
const LONG: usize = 1 << 10;

/// A link that a head asks for, and where in the code it is once across.
pub struct Request {
    pub link: Link,
    pub far: u32,
    pub channels: Range<u32>,
    pub resume: usize,
    /// Gets the link.
    pub crossed: Option<Variable>,
}

pub enum Stop {
    Asks {
        requests: Vec<Request>,
        is_list: bool,
        span: Span,
    },
    /// It goes on from this instruction, in the same buffer unless it `lands`.
    Passes {
        resume: usize,
        lands: bool,
    },
    Fails(Span),
    Ends,
}

pub struct Runner<'a> {
    program: &'a Program,
    map: Map,
    /// With nothing cut.
    network: Network,
    node: u32,
    pub values: Vec<Value>,
    /// For each fork of this run, the way taken and those still to come.
    forks: Vec<Range<usize>>,
    forks_passed: usize,
    /// Whether this run has made no guess.
    pub is_sure: bool,
    pub instructions_run: usize,
}

impl<'a> Runner<'a> {
    pub fn new(program: &'a Program, variables: usize) -> Self {
        Self {
            program,
            map: Map::new(&program.topology),
            network: Network::default(),
            node: 0,
            values: vec![Value::Known(0); variables],
            forks: Vec::new(),
            forks_passed: 0,
            is_sure: true,
            instructions_run: 0,
        }
    }

    /// Makes the next run take another way through the forks, unless all have been taken.
    pub fn turn(&mut self) -> bool {
        while let Some(last) = self.forks.last_mut() {
            last.start += 1;
            if last.start < last.end {
                return true;
            }
            self.forks.pop();
        }
        false
    }

    /// One of `0..ways`.
    fn fork(&mut self, ways: usize, fork: Fork) -> Word {
        if self.forks_passed == self.forks.len() {
            self.forks.push(0..ways);
        }
        self.forks_passed += 1;
        self.is_sure &= fork == Fork::Sure || ways == 1;
        self.forks[self.forks_passed - 1].start as Word
    }

    fn known_or_any(&mut self, value: Value, ways: usize) -> Word {
        match value {
            Value::Known(word) => word,
            _ => self.fork(ways, Fork::Guess),
        }
    }

    fn are_few(&self, ways: usize) -> bool {
        (1..=FEW.max(self.program.topology.size())).contains(&ways)
    }

    fn get(&self, operand: Operand) -> Value {
        match operand {
            Operand::Value(value) => value,
            Operand::Variable(variable) => self.values[variable],
        }
    }

    /// The variables that are live at `at` must have their `values`.
    pub fn run(&mut self, code: &Code, mut at: usize, node: u32) -> Result<Stop, Diagnostic> {
        self.node = node;
        self.forks_passed = 0;
        self.is_sure = true;
        self.instructions_run = 0;
        loop {
            self.instructions_run += 1;
            let next = at + 1;
            at = match code.instructions[at] {
                Instruction::Set(variable, formula, span) => {
                    let Some(value) = self.evaluate(formula) else { return Ok(Stop::Fails(span)) };
                    self.values[variable] = value;
                    next
                }
                // A loop that forks would otherwise have no end of ways through it.
                Instruction::Jump(to)
                    if to <= at && (self.forks_passed > 0 || self.instructions_run > LONG) =>
                {
                    return Ok(Stop::Passes { resume: to, lands: false });
                }
                Instruction::Jump(to) => to,
                Instruction::JumpUnless(condition, to) => {
                    if self.known_or_any(self.get(condition), 2) == 0 { to } else { next }
                }
                Instruction::Split(to) => {
                    if self.fork(2, Fork::Sure) == 0 {
                        to
                    } else {
                        next
                    }
                }
                Instruction::Toward { target, channels, legs, span } => {
                    let goal = self.known_or_any(self.values[target], self.program.topology.size());
                    if goal != Word::from(node) {
                        self.values[target] = Value::Known(goal);
                        return self.toward(goal, channels, legs, at, span);
                    }
                    next
                }
                Instruction::Hop { ref options, is_list, crossed, span } => {
                    return self.hop(options, is_list, crossed, next, span);
                }
                Instruction::Land => return Ok(Stop::Passes { resume: next, lands: true }),
                Instruction::Fail(span) => return Ok(Stop::Fails(span)),
                Instruction::End => return Ok(Stop::Ends),
            };
        }
    }

    /// Nothing if the run fails here.
    fn evaluate(&mut self, formula: Formula) -> Option<Value> {
        use Value::Known;
        Some(match formula {
            Formula::Copy(a) => self.get(a),
            Formula::Here => Known(self.node.into()),
            Formula::Unary(op, a) => match self.get(a) {
                Known(a) => Known(op.apply(a).ok()?),
                unknown => unknown,
            },
            Formula::Binary(op, a, b) => self.binary(op, self.get(a), self.get(b))?,
            Formula::Table(table, index) => {
                let table = &self.program.tables[table.index()];
                let index = self.get(index);
                if !matches!(index, Known(_)) && !self.are_few(table.len()) {
                    return Some(index);
                }
                Known(*table.get(self.known_or_any(index, table.len()).to_usize())?)
            }
            Formula::HasLink(link) => match self.get(link) {
                Known(link) => Known(self.neighbour(link).is_some().into()),
                _ => Known(self.fork(2, Fork::Guess)),
            },
            Formula::Network(query, operand) => self.ask_network(query, self.get(operand))?,
            Formula::Column { column, values, has_others, fork } => {
                if self.values[column] == Value::Unread {
                    let way = self.fork(values + usize::from(has_others), fork);
                    let is_other = way.to_usize() == values;
                    self.values[column] =
                        if is_other { Value::Unknown(Source::Column) } else { Known(way) };
                }
                self.values[column]
            }
            Formula::Draw(bound, fork) => match self.get(bound) {
                Known(..=0) => return None,
                Known(bound) if self.are_few(bound.to_usize()) => {
                    Known(self.fork(bound.to_usize(), fork))
                }
                Known(_) => Value::Unknown(Source::Draw),
                unknown => unknown,
            },
        })
    }

    /// A result that has few possible values is decided at once, so that it is the same at every use.
    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        use Value::Known;
        let word = match (op, a, b) {
            (_, Known(a), Known(b)) => op.apply(a, b).ok()?,
            (Eq | Ne | Lt | Le | FloatEq | FloatLt | FloatLe, ..) => self.fork(2, Fork::Guess),
            (Rem, _, Known(divisor)) if self.are_few(divisor.to_usize()) => {
                self.fork(divisor.to_usize(), Fork::Guess)
            }
            (And, _, Known(mask)) | (And, Known(mask), _) if mask.to_usize() < FEW => {
                self.fork(mask.to_usize() + 1, Fork::Guess) & mask
            }
            (_, Known(_), unknown) | (_, unknown, _) => return Some(unknown),
        };
        Some(Known(word))
    }

    /// If the program cuts, any link may be gone.
    fn neighbour(&mut self, link: Word) -> Option<u32> {
        let far = self.program.topology.neighbour(self.node, link)?;
        (!self.program.topology.may_fail || self.fork(2, Fork::Guess) == 0).then_some(far)
    }

    fn ask_network(&mut self, query: Query, operand: Value) -> Option<Value> {
        let topology = &self.program.topology;
        let Value::Known(operand) = operand else { return Some(operand) };
        if query == Query::Neighbour {
            return Some(Value::Known(self.neighbour(operand).map_or(-1, Word::from)));
        }
        if topology.may_fail && !query.ignores_cuts() {
            return Some(Value::Unknown(Source::Cuts));
        }
        self.network.answer(topology, query, self.node, operand).ok().map(Value::Known)
    }

    /// Nothing if the machine lacks them. Unknown channels are each single one in turn, which leaves a
    /// packet every channel to hold and the least choice.
    fn channels(&mut self, ends: [Value; 2]) -> Option<Range<u32>> {
        let count = self.program.topology.buffers?.channels;
        let [Value::Known(from), Value::Known(to)] = ends else {
            let only = self.fork(count as usize, Fork::Guess) as u32;
            return Some(only..only + 1);
        };
        (0 <= from && from < to && to <= count.into()).then_some(from as u32..to as u32)
    }

    fn toward(
        &mut self,
        target: Word,
        ends: [Variable; 2],
        legs: &[Leg],
        at: usize,
        span: Span,
    ) -> Result<Stop, Diagnostic> {
        let topology = &self.program.topology;
        if topology.graph.is_some() && topology.may_fail {
            return Err(unknown_link(span, Source::Cuts));
        }
        if target.to_usize() >= topology.size() {
            return Ok(Stop::Fails(span));
        }
        let course = match topology.graph {
            Some(_) => self.network.course(topology, self.node, target as u32),
            None => Some(self.map.course(legs, self.node, target as u32)),
        };
        // Unknown ends stay unknown, since they may be those of a range, with a new choice at each hop.
        let channels = self.channels(ends.map(|end| self.values[end]));
        let (Some(course), Some(channels)) = (course.filter(|it| it.left > 0), channels) else {
            return Ok(Stop::Fails(span));
        };
        let link = Link { from: self.node, number: course.link };
        let far = self.map.across(link);
        let requests = vec![Request { link, far, channels, resume: at, crossed: None }];
        Ok(Stop::Asks { requests, is_list: false, span })
    }

    fn hop(
        &mut self,
        options: &[HopOption],
        is_list: bool,
        crossed: Option<Variable>,
        resume: usize,
        span: Span,
    ) -> Result<Stop, Diagnostic> {
        let topology = &self.program.topology;
        // A single link that is cut is an error, but a list passes over it.
        if is_list && topology.may_fail {
            let fact = "cannot decide: a `cut` may leave this `hop` without its links";
            return Err(Diagnostic::at(span, fact).hint(HINT));
        }
        let mut requests = Vec::new();
        for option in options {
            let number = match self.get(option.link) {
                Value::Known(number) => number,
                Value::Unknown(source) => return Err(unknown_link(span, source)),
                Value::Unread => unreachable!("reading a column gives it a value"),
            };
            let Some(far) = topology.neighbour(self.node, number) else {
                if is_list || number == NO_LINK {
                    continue;
                }
                return Ok(Stop::Fails(span));
            };
            let Some(channels) = self.channels(option.channels.map(|end| self.get(end))) else {
                return Ok(Stop::Fails(span));
            };
            let link = Link { from: self.node, number: number as u32 };
            requests.push(Request { link, far, channels, resume, crossed });
        }
        if requests.is_empty() {
            let fact = format!(
                "cannot decide: at {}, this `hop` may have no link, and then blocks its buffer",
                topology.describe(self.node)
            );
            let hint = "give it a link for every destination, or hold the packet back with \
                        `wait while`, which takes it out of the buffers";
            return Err(Diagnostic::at(span, fact).hint(hint));
        }
        Ok(Stop::Asks { requests, is_list, span })
    }
}

const HINT: &str = "`mesh hunt` looks for a deadlock by running the program";

fn unknown_link(span: Span, source: Source) -> Diagnostic {
    let fact = format!("cannot decide: the link taken here depends on {}", source.describe());
    Diagnostic::at(span, fact).hint(HINT)
}
