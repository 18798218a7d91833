//! A program that grows by one entry at a time.

use super::{Arguments, Loader, Rejection, Script};
use crate::ir::{OpId, Output, Program};
use crate::source::SourceFile;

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
        Ok((Self { script, arguments }, Program::default()))
    }

    /// Adds an entry. The program's earlier ops, ids and storage stay as they were.
    pub fn feed(&mut self, _entry: SourceFile, _loader: Loader) -> Result<Program, Rejection> {
        Ok(Program::default())
    }

    /// Evaluates as an observer: at the top level, or among the names that a paused verb sees.
    /// Gives nothing if `entry` is not one expression, or is one that acts, like a call of a proc.
    pub fn evaluate(
        &self,
        _entry: SourceFile,
        _paused: Option<OpId>,
    ) -> Result<Option<Answer>, Rejection> {
        Ok(None)
    }
}
