//! An itinerary as a flat list of instructions, so that a packet can be stopped and resumed anywhere.

use crate::ir::{Binary, Leg, Query, Span, TableId, Unary, Word};
use std::collections::BTreeSet;

/// A local, a column of the packet, or an intermediate result.
pub type Variable = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Known(Word),
    Unknown(Source),
    /// A column as the packet came with it. Until it is read, packets that differ in it are one.
    Unread,
}

/// Why a word is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    State,
    Clock,
    Draw,
    Cuts,
    Column,
    Edit,
}

impl Source {
    pub fn describe(self) -> &'static str {
        match self {
            Self::State => "the state of the run",
            Self::Clock => "`now`",
            Self::Draw => "a draw from a large range",
            Self::Cuts => "which links are cut",
            Self::Column => "a field of the packet that may hold any number",
            Self::Edit => "a field that other code may change while the packet travels",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Value(Value),
    Variable(Variable),
}

/// Whether each way of a fork is one that some packet does take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fork {
    Sure,
    Guess,
}

#[derive(Clone, Copy, Debug)]
pub enum Formula {
    Copy(Operand),
    Here,
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    Table(TableId, Operand),
    HasLink(Operand),
    Network(Query, Operand),
    /// If the column is unread, it becomes each of `0..values`, and also unknown if it `has_others`.
    Column {
        column: Variable,
        values: usize,
        has_others: bool,
        fork: Fork,
    },
    /// Each number below the operand.
    Draw(Operand, Fork),
}

#[derive(Clone, Debug)]
pub enum Instruction<'a> {
    Set(Variable, Formula, Span),
    Jump(usize),
    JumpUnless(Operand, usize),
    /// One packet goes on, and another jumps.
    Split(usize),
    Toward {
        target: Variable,
        channels: [Variable; 2],
        legs: &'a [Leg],
        span: Span,
    },
    Hop {
        options: Vec<HopOption>,
        is_list: bool,
        crossed: Option<Variable>,
        span: Span,
    },
    Land,
    Fail(Span),
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct HopOption {
    pub link: Operand,
    pub channels: [Operand; 2],
}

pub struct Code<'a> {
    pub instructions: Vec<Instruction<'a>>,
    pub variables: usize,
    /// Before each instruction, the variables that may yet be read. Only they tell states apart.
    pub live: Vec<Vec<Variable>>,
}

impl<'a> Code<'a> {
    pub fn new(instructions: Vec<Instruction<'a>>, variables: usize) -> Self {
        let mut live = vec![BTreeSet::new(); instructions.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (at, instruction) in instructions.iter().enumerate().rev() {
                let mut before = BTreeSet::new();
                for next in instruction.successors(at) {
                    before.extend(&live[next]);
                }
                if let Some(written) = instruction.written() {
                    before.remove(&written);
                }
                before.extend(instruction.operands().into_iter().filter_map(Operand::variable));
                has_grown |= before.len() > live[at].len();
                live[at] = before;
            }
        }
        Self { instructions, variables, live: live.into_iter().map(Vec::from_iter).collect() }
    }
}

impl Operand {
    fn variable(self) -> Option<Variable> {
        match self {
            Self::Variable(variable) => Some(variable),
            Self::Value(_) => None,
        }
    }
}

impl Instruction<'_> {
    fn successors(&self, at: usize) -> Vec<usize> {
        match *self {
            Self::Jump(to) => vec![to],
            Self::JumpUnless(_, to) | Self::Split(to) => vec![at + 1, to],
            Self::Fail(_) | Self::End => vec![],
            Self::Set(..) | Self::Toward { .. } | Self::Hop { .. } | Self::Land => vec![at + 1],
        }
    }

    fn written(&self) -> Option<Variable> {
        match *self {
            Self::Set(variable, ..) => Some(variable),
            Self::Hop { crossed, .. } => crossed,
            _ => None,
        }
    }

    fn operands(&self) -> Vec<Operand> {
        match *self {
            Self::Set(_, formula, _) => match formula {
                Formula::Here => vec![],
                Formula::Copy(a)
                | Formula::Unary(_, a)
                | Formula::Table(_, a)
                | Formula::HasLink(a)
                | Formula::Network(_, a)
                | Formula::Draw(a, _) => vec![a],
                Formula::Binary(_, a, b) => vec![a, b],
                Formula::Column { column, .. } => vec![Operand::Variable(column)],
            },
            Self::JumpUnless(condition, _) => vec![condition],
            Self::Toward { target, channels: [from, to], .. } => {
                [target, from, to].map(Operand::Variable).into()
            }
            Self::Hop { ref options, .. } => {
                options.iter().flat_map(|it| [it.link, it.channels[0], it.channels[1]]).collect()
            }
            Self::Jump(_) | Self::Split(_) | Self::Land | Self::Fail(_) | Self::End => vec![],
        }
    }
}
