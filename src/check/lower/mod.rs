//! A partial evaluator: it runs what is known before the run, and emits IR for the rest.
//!
//! Calls are inlined and views become arithmetic, so types are checked where code is used. The
//! evaluator is hopeful: a `let` keeps a known value, a controller loop stays rolled, and a jump is
//! taken at once. Where a hope proves wrong it raises a [`Stop`], notes the lesson in its [`Memo`],
//! and the nearest construct that can undo its work starts again.

mod arguments;
mod assign;
mod branches;
mod calls;
mod context;
mod declarations;
mod emit;
mod exchange;
mod expressions;
mod facts;
mod folds;
mod geometry;
mod indexing;
mod initial;
mod intrinsics;
mod jumps;
mod loops;
mod machine;
mod neighbours;
mod observers;
mod operators;
mod outputs;
mod packets;
mod route;
mod state;
mod statements;
mod storage;
mod text;
mod variables;
mod write;

pub use outputs::Probed;
pub use variables::Env;

use super::limits::MAX_ERRORS;
use super::resolve::{Meaning, Resolution};
use super::value::{Array, Callee, Function, Group, GroupKind, Part, Range, Scalar, Shape, Value};
use super::view::View;
use super::{Arguments, InputSignature};
use crate::ir::{self, Expr, FieldId, LocalId, Op, OpId, OpKind, RegisterId, Stmt, Storage, Type};
use crate::source::{Diagnostic, Sources, Span};
use crate::syntax::ast;
use context::{Code, Exit, Mode, Reach, Want};
use facts::{Blame, Facts};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use variables::{Kind, Variable};

/// Why evaluation does not simply go on.
enum Stop {
    Error(Box<Diagnostic>),
    /// An error after which further ones would be noise.
    Fatal(Box<Diagnostic>),
    /// The error is already on record.
    Reported,
    /// The variable in `Checker::promotion` needs storage.
    Promote,
    /// Start again from before this rolled loop was met.
    Redo(u32),
    /// Start again from the top.
    Restart,
    /// This target is left under a run-time condition.
    Guard(usize),
    /// A jump to this target, taken now.
    Jump(usize),
    /// A jump was emitted, so the rest of this branch never runs.
    Diverged,
}

type Res<T> = Result<T, Stop>;

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(Box::new(diagnostic))
    }
}

fn error<T>(span: Span, message: impl Into<String>, hint: impl Into<String>) -> Res<T> {
    Err(Diagnostic::at(span, message).hint(hint).into())
}

fn fatal<T>(span: Span, message: impl Into<String>, hint: impl Into<String>) -> Res<T> {
    Err(Stop::Fatal(Box::new(Diagnostic::at(span, message).hint(hint))))
}

/// A construct, together with the calls that led to it.
type Site = u64;

/// What earlier attempts have learnt.
#[derive(Default)]
struct Memo<'a> {
    /// Loops to unroll, with the complaint to make if they cannot be.
    unrolled: FxHashMap<Site, Diagnostic>,
    guarded: FxHashSet<Site>,
    /// The variables that a construct assigns, and whether their values are local.
    promoted: FxHashMap<Site, Vec<(Span, bool)>>,
    /// State inside procs and blocks whose `initial` value is read.
    remembered: FxHashSet<Span>,
    consts: FxHashMap<Span, Value<'a>>,
    fuel_spent: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    /// Only the inputs' types are wanted.
    Signatures,
    /// Also describes each variable, for editors.
    Analyse,
    /// Later entries may ask for anything, and must leave earlier ones as they are.
    Session {
        paused: Option<OpId>,
    },
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub statements: &'a [&'a ast::Stmt],
    pub roots: &'a [crate::source::FileId],
    pub sources: &'a Sources,
    pub resolution: &'a Resolution,
    pub arguments: &'a Arguments,
    pub purpose: Purpose,
}

pub struct Checker<'a> {
    job: Job<'a>,
    memo: Memo<'a>,
    program: ir::Program,
    pub errors: Vec<Diagnostic>,
    pub signatures: Vec<InputSignature>,
    /// Each variable's type and whether it is local, by the span of its name.
    pub descriptions: FxHashMap<Span, String>,

    mode: Mode,
    env: Env<'a>,
    /// `None` is the whole machine.
    view: Option<Rc<View>>,
    whole: machine::Machine,
    globals: FxHashMap<Span, Rc<Variable<'a>>>,
    top: declarations::TopLevel<'a>,

    /// The blocks being built, innermost last.
    ops: Vec<Vec<Op>>,
    stmts: Vec<Vec<Stmt>>,
    /// The enclosing constructs whose code runs conditionally or repeatedly, with their blame.
    regions: Vec<Blame>,
    targets: Vec<jumps::Target<'a>>,
    returned: Value<'a>,
    promotion: Option<variables::Promotion<'a>>,
    promotions: Vec<variables::Undo<'a>>,
    /// Every loop that was rolled, by its [`Blame`].
    rolled: Vec<Site>,
    /// Loops below this belong to earlier entries.
    settled_loops: u32,
    verb: neighbours::Verb,
    paused: Option<outputs::Paused<'a>>,

    storage: storage::Catalogue<'a>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    ops: u32,
    variables: u32,
    size: usize,
    depth: usize,
    /// Rises with each value that is not static.
    terms: u64,
    /// Rises with each statement that may change what an expression reads.
    changes: u64,
}

impl<'a> Checker<'a> {
    pub fn run(job: Job<'a>) -> Self {
        let mut memo = Memo::default();
        loop {
            let mut checker = Self::new(job, memo);
            match checker.top_level() {
                Err(Stop::Redo(_) | Stop::Restart) => memo = checker.memo,
                Err(Stop::Error(error) | Stop::Fatal(error)) => {
                    checker.record(*error);
                    return checker;
                }
                _ => return checker,
            }
        }
    }

    fn new(job: Job<'a>, memo: Memo<'a>) -> Self {
        Self {
            job,
            memo,
            program: ir::Program::default(),
            errors: Vec::new(),
            signatures: Vec::new(),
            descriptions: FxHashMap::default(),
            mode: Mode::default(),
            env: None,
            view: None,
            whole: machine::Machine::Missing,
            globals: FxHashMap::default(),
            top: Default::default(),
            ops: vec![Vec::new()],
            stmts: Vec::new(),
            regions: Vec::new(),
            targets: Vec::new(),
            returned: Value::Unit,
            promotion: None,
            promotions: Vec::new(),
            rolled: Vec::new(),
            settled_loops: 0,
            verb: Default::default(),
            paused: None,
            storage: Default::default(),
            counts: Counts::default(),
        }
    }

    /// The program, or every error: the unknown names and those found here, in order of place.
    pub fn finish(mut self, name: &str) -> Result<ir::Program, Vec<Diagnostic>> {
        self.errors.extend(self.job.resolution.errors.iter().cloned());
        if !self.errors.is_empty() {
            self.errors.sort_by_key(|error| error.labels.first().map(|(span, _)| *span));
            self.errors.truncate(MAX_ERRORS);
            return Err(self.errors);
        }
        Ok(ir::Program {
            name: name.into(),
            sources: self.job.sources.clone(),
            registers: self.storage.registers.len(),
            body: self.ops.swap_remove(0).into(),
            ..self.program
        })
    }

    /// Inlining can meet one mistake many times, so each place is reported once.
    fn record(&mut self, error: Diagnostic) {
        let place = |error: &Diagnostic| error.labels.first().map(|(span, _)| *span);
        if place(&error).is_none() || self.errors.iter().all(|known| place(known) != place(&error))
        {
            self.errors.push(error);
        }
    }

    fn source(&self, span: Span) -> &'a str {
        self.job.sources.text(span)
    }
}
