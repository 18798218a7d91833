//! A partial evaluator: it runs what is known before the run, and emits IR for the rest.
//!
//! Calls are inlined and views become arithmetic, so types are checked where code is used. The
//! evaluator is hopeful: a `let` keeps a known value, a controller loop stays rolled, and a jump is
//! taken at once. Where a hope proves wrong it raises a [`Stop`], notes that among its [`Lessons`],
//! and the nearest construct that can undo its work starts again.
//!
//! All state is in the types of [`context`], which know nothing of the [`Checker`]. [`emit`] builds
//! IR with them. The other folders hold the rules of the language, by the manual's chapters; they
//! call one another as its constructs nest.

mod context;
mod declarations;
mod emit;
mod expressions;
mod observers;
mod statements;
mod stop;
mod verbs;

pub use context::Env;
pub use observers::Probed;

use super::resolve::{Meaning, Resolution};
use super::value::{Array, Callee, Function, Group, GroupKind, Part, Range, Scalar, Shape, Value};
use super::view::View;
use super::{Arguments, InputSignature};
use crate::ir::{self, Expr, FieldId, LocalId, Op, OpId, OpKind, Stmt, Storage, Type};
use crate::source::{Diagnostic, Sources, Span};
use crate::syntax::ast;
use context::*;
use emit::facts::Facts;
use expressions::arguments::{Call, Given, Source};
use expressions::indexing::Step;
use rustc_hash::{FxHashMap, FxHashSet};
use statements::keyword;
use std::rc::Rc;
use stop::{Res, Stop, error, fatal};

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
    pub modules: &'a super::modules::Modules,
    pub sources: &'a Sources,
    pub resolution: &'a Resolution,
    pub arguments: &'a Arguments,
    pub purpose: Purpose,
}

pub struct Checker<'a> {
    job: Job<'a>,
    top: declarations::TopLevel<'a>,

    // Where it stands.
    names: Names<'a>,
    /// `None` is the whole machine.
    view: Option<Rc<View>>,
    mode: Mode,
    flow: Flow<'a>,
    verb: verbs::Verb,

    // What it has made. The program gets its body and its storage at the end.
    program: ir::Program,
    blocks: Blocks,
    storage: Catalogue<'a>,
    pub findings: Findings<'a>,

    // What outlasts an attempt.
    lessons: Lessons<'a>,
    budget: Budget,
}

impl<'a> Checker<'a> {
    pub fn run(job: Job<'a>) -> Self {
        let tables = job.arguments.inputs.values().filter(|input| input.columns.is_some());
        let budget = Budget::with_table_rows(tables.map(|table| table.rows).sum());
        let mut checker = Self::new(job, Lessons::default(), budget);
        loop {
            match checker.top_level() {
                Err(Stop::Redo(_) | Stop::Restart) => {
                    let lessons = checker.lessons.for_next_attempt();
                    checker = Self::new(job, lessons, checker.budget.for_next_attempt());
                }
                Err(Stop::Error(error) | Stop::Fatal(error)) => {
                    checker.findings.errors.record(*error);
                    return checker;
                }
                _ => return checker,
            }
        }
    }

    fn new(job: Job<'a>, lessons: Lessons<'a>, budget: Budget) -> Self {
        Self {
            job,
            top: Default::default(),
            names: Names::default(),
            view: None,
            mode: Mode::default(),
            flow: Flow::default(),
            verb: Default::default(),
            program: ir::Program::default(),
            blocks: Blocks::default(),
            storage: Catalogue::default(),
            findings: Findings::default(),
            lessons,
            budget,
        }
    }

    /// The program, or every error: the unknown names and those found here, in order of place.
    pub fn finish(mut self, name: &str) -> Result<ir::Program, Vec<Diagnostic>> {
        self.program.counts_link_loads |= self.counts_link_loads_unasked();
        let errors = self.findings.errors.together_with(&self.job.resolution.errors);
        if !errors.is_empty() {
            return Err(errors);
        }
        self.storage.hand_over(&mut self.program);
        let mut program = ir::Program {
            name: name.into(),
            sources: self.job.sources.clone(),
            body: self.blocks.into_program_body().into(),
            ..self.program
        };
        ir::model::enforce(&mut program).map_err(|error| vec![error])?;
        Ok(program)
    }

    fn source(&self, span: Span) -> &'a str {
        self.job.sources.text(span)
    }
}
