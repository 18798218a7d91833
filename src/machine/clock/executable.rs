//! A program, with what has been compiled for it so far.

use crate::ir::{Expr, OpId, Program, Uses};
use crate::machine::base::memo::Memo;
use crate::machine::fast::SharedCode;
use crate::machine::rules::{Kernel, Uniform};
use crate::machine::verbs::Plans;
use std::sync::Arc;

/// Share one between runs of a program, and each part of it is compiled once, when first reached.
pub struct Executable {
    pub program: Arc<Program>,
    /// The one rule or local value of each op that takes no step.
    pub(super) kernels: Memo<OpId, Kernel>,
    pub(super) uniforms: Memo<Expr, Uniform>,
    pub(super) observers: Memo<OpId, Option<Uses>>,
    pub(super) verbs: Arc<Plans>,
    pub(super) fast: SharedCode,
}

impl Executable {
    pub fn new(program: Program) -> Self {
        Self {
            program: Arc::new(program),
            kernels: Memo::default(),
            uniforms: Memo::default(),
            observers: Memo::default(),
            verbs: Arc::default(),
            fast: SharedCode::default(),
        }
    }
}
