//! A program that grows by one entry at a time.
//!
//! Each entry checks the whole program again. Checking is deterministic, so what came before gets
//! the same ids, and a failed entry has nothing to undo.

use super::lower::{Checker, Probed, Purpose};
use super::modules::on_own_stack;
use super::rename::with_distinct_names;
use super::resolve::{declared_names, resolve};
use super::{Arguments, Loader, Rejection, Script};
use crate::ir::{Block, OpId, Output, Program};
use crate::source::Diagnostic;
use crate::source::SourceFile;
use crate::syntax::ast::{Stmt, StmtKind};
use std::cell::OnceCell;

/// Cheap to clone. A failed entry leaves nothing behind.
#[derive(Clone, Debug)]
pub struct Incremental {
    script: Script,
    arguments: Arguments,
}

/// The value of an expression.
#[derive(Debug)]
pub enum Answer {
    /// Known without a machine; as a program would write it.
    Constant(String),
    /// `program` is the current one with the scratch space that `output` needs. A uniform value
    /// has one row.
    Rows { program: Box<Program>, output: Output, uniform: bool },
}

impl Incremental {
    /// Starts from a script, which may be empty.
    pub fn new(script: Script, arguments: Arguments) -> Result<(Self, Program), Rejection> {
        let program = compile(&script, &arguments)?;
        Ok((Self { script, arguments }, program))
    }

    /// Adds an entry. The program's earlier ops, ids and storage stay as they were.
    pub fn feed(&mut self, entry: SourceFile, loader: Loader) -> Result<Program, Rejection> {
        let longer = self.script.continued(entry, loader)?;
        let program = compile(&longer, &self.arguments)?;
        self.script = longer;
        Ok(program)
    }

    /// The script and its entries, renamed so that they mean the same when joined into one file.
    pub fn parts(&self) -> Result<Vec<SourceFile>, Diagnostic> {
        on_own_stack(|| with_distinct_names(&self.script.modules))
    }

    /// Evaluates as an observer: at the top level, or among the names that a paused verb sees.
    /// Gives nothing if `entry` is not one expression, or is one that acts, like a call of a proc.
    pub fn evaluate(
        &self,
        entry: SourceFile,
        paused: Option<OpId>,
    ) -> Result<Option<Answer>, Rejection> {
        let Some(longer) = self.with(entry)? else { return Ok(None) };
        let [Stmt { kind: StmtKind::Expr(expr), .. }] = last_entry(&longer) else {
            return Ok(None);
        };
        let statements = self.script.modules.statements();
        let answer = on_own_stack(|| {
            let resolution = OnceCell::new();
            let mut checker = self.checked(&statements, paused);
            let resolution =
                resolution.get_or_init(|| resolve(&longer.modules, &checker.paused_names()));
            let probed = checker.probe(expr, longer.sources(), resolution);
            if let Some(Probed::Acts) = probed {
                return Ok(None);
            }
            let program = Box::new(checker.finish(self.script.name())?);
            Ok(match probed {
                Some(Probed::Constant(text)) => Some(Answer::Constant(text)),
                Some(Probed::Rows(output, uniform)) => {
                    Some(Answer::Rows { program, output, uniform })
                }
                _ => None,
            })
        });
        answer.unwrap_or_else(|error| Err(vec![error])).map_err(|errors| rejection(&longer, errors))
    }

    /// Statements among the names that a paused verb sees, and the current program with the scratch
    /// space that they need. Gives nothing if `entry` declares something.
    pub fn what_if(
        &self,
        entry: SourceFile,
        paused: OpId,
    ) -> Result<Option<(Program, Block)>, Rejection> {
        let Some(longer) = self.with(entry)? else { return Ok(None) };
        let entry = last_entry(&longer);
        let declares = |stmt: &Stmt| {
            use StmtKind::{Case, Fn, Machine, Output, Proc, Use};
            !declared_names(stmt).is_empty()
                || matches!(
                    stmt.kind,
                    Use(..) | Fn(_) | Proc(_) | Machine(_) | Output { .. } | Case { .. }
                )
        };
        if entry.is_empty() || entry.iter().any(declares) {
            return Ok(None);
        }
        let statements = self.script.modules.statements();
        let built = on_own_stack(|| {
            let resolution = OnceCell::new();
            let mut checker = self.checked(&statements, Some(paused));
            let resolution =
                resolution.get_or_init(|| resolve(&longer.modules, &checker.paused_names()));
            let ops = checker.what_if(entry, longer.sources(), resolution);
            Ok(Some((checker.finish(self.script.name())?, ops.unwrap_or_default().into())))
        });
        built.unwrap_or_else(|error| Err(vec![error])).map_err(|errors| rejection(&longer, errors))
    }

    /// The script with the entry parsed, unless that imports a file.
    fn with(&self, entry: SourceFile) -> Result<Option<Script>, Rejection> {
        let mut imports = false;
        let longer = self.script.continued(entry, &mut |_, _| {
            imports = true;
            Err(String::new())
        });
        if imports { Ok(None) } else { longer.map(Some) }
    }

    fn checked<'a>(&'a self, statements: &'a [&'a Stmt], paused: Option<OpId>) -> Checker<'a> {
        Checker::run(self.script.job(statements, &self.arguments, Purpose::Session { paused }))
    }
}

fn last_entry(script: &Script) -> &[Stmt] {
    let modules = &script.modules;
    modules.roots.last().map_or(&[], |&file| &modules.unit(file).module.stmts)
}

fn compile(script: &Script, arguments: &Arguments) -> Result<Program, Rejection> {
    let checked = script.check(arguments, Purpose::Session { paused: None }, |checker| {
        checker.finish(script.name())
    });
    checked.and_then(|program| program).map_err(|errors| rejection(script, errors))
}

fn rejection(script: &Script, diagnostics: Vec<Diagnostic>) -> Rejection {
    Rejection { sources: script.sources().clone(), diagnostics }
}
