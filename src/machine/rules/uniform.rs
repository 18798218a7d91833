//! Values that are the same at every processor.

use super::{Batch, Effects, Kernel, Offers};
use crate::ir::{Expr, RegisterId, Word};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;

/// A uniform expression, compiled. Most are too plain to need a kernel.
pub enum Uniform {
    Const(Word),
    Register(RegisterId),
    Computed(Box<Kernel>),
}

impl Uniform {
    pub fn new(expr: &Expr) -> Self {
        match expr {
            Expr::Const(word) => Self::Const(*word),
            Expr::Register(register) => Self::Register(*register),
            _ => Self::Computed(Box::new(Kernel::new(&[], [expr]))),
        }
    }

    pub fn value(&self, world: &World) -> Outcome<Word> {
        let kernel = match self {
            Self::Const(word) => return Ok(*word),
            Self::Register(register) => return Ok(world.state.registers[register.index()]),
            Self::Computed(kernel) => kernel,
        };
        let mut effects = Effects::default();
        let value = Batch::with(|batch| {
            batch.begin_run(kernel, 0..1);
            batch.run(kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
            batch.output(kernel, 0)[0]
        });
        match effects.failures.first() {
            None => Ok(value),
            Some(failure) => Err(world.controller_fault(failure.span, &failure.cause)),
        }
    }
}
