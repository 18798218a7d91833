//! Where the evaluator stands, and so what it allows.

use super::{Exit, Site};
use crate::check::value::Scalar;
use crate::ir::{Expr, LocalId, Type};
use crate::source::Span;

/// The kind of code being emitted. All but the controller's is made of statements.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Code {
    #[default]
    Controller,
    /// An expression that the controller needs.
    Term,
    Each,
    Step,
    Itinerary,
}

/// What `E@link` may do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    #[default]
    Nowhere,
    Step,
    Hop,
    /// This is the E.
    Offer,
}

/// Why nothing may change here.
#[derive(Clone, Copy, Debug)]
pub enum Purity {
    Function,
    Expression,
    /// A branch of the controller on this local condition.
    LocalBranch(Span),
}

/// What is asked of an expression or block.
#[derive(Clone, Copy)]
pub struct Want {
    pub value: bool,
    /// The jump that its end amounts to.
    pub exit: Option<Exit>,
}

impl Want {
    pub const VALUE: Self = Self { value: true, exit: None };
    pub const NOTHING: Self = Self { value: false, exit: None };
}

/// The E of `E@link` or `E@at(V)`, which another processor evaluates.
#[derive(Clone, Copy)]
pub struct Elsewhere {
    /// Variables from this one on are the other processor's.
    pub first_variable: u32,
    /// The blocks of statements that are still this processor's.
    pub home: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub code: Code,
    pub reach: Reach,
    pub pure: Option<Purity>,
    pub observing: bool,
    /// Inside an answer's code, or what that calls.
    pub in_answer: bool,
    /// Inside a graph's function, while it is tried for all processors at once.
    pub in_formula: bool,
    /// Inside `initial(…)`.
    pub initial: bool,
    pub elsewhere: Option<Elsewhere>,
    /// Variables below this cannot be assigned.
    pub first_assignable: u32,
    /// Targets below this cannot be jumped to.
    pub first_target: usize,
    /// The regions that enclosed the current rule or term.
    pub outer_regions: usize,
    /// The product of the lengths of the enclosing loops that were unrolled for being short.
    pub copies: usize,
    pub calls: usize,
    /// A hash of the calls that led here.
    pub path: Site,
    /// The latest call made from outside the prelude.
    pub caller: Span,
    pub journey: Option<Journey>,
}

/// The itinerary being built.
#[derive(Clone, Copy)]
pub struct Journey {
    pub packet: LocalId,
    pub bundled: bool,
    /// Inside a loop over the packets of this processor.
    pub visiting: bool,
    /// Inside a priority.
    pub left: Option<LocalId>,
}

impl Journey {
    pub fn handle(&self) -> Scalar {
        Scalar::new(Type::Int, Expr::Local(self.packet))
    }
}
