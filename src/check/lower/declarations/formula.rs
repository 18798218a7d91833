//! A graph's function, checked once for all processors.
//!
//! Calling it anew for each would cost as much as checking a small program. Where its code depends
//! on the processor only as a rule's might, that code is kept and worked out instead. Whatever fails
//! there is left to a real call, which explains it.

use super::*;
use crate::check::limits::MAX_EVALUATION;
use crate::ir::{Evaluator, Word};

/// Recursion on the processor's number never ends here, so the attempt is cut short.
const FUEL_TO_TRY: u64 = 100_000;

pub struct Formula<'a> {
    /// The first of its locals.
    argument: LocalId,
    locals: Vec<Word>,
    body: Vec<Stmt>,
    value: Value<'a>,
}

impl<'a> Checker<'a> {
    /// Leaves no mark on the program.
    pub(super) fn formula(&mut self, function: &Value<'a>, span: Span) -> Option<Formula<'a>> {
        let (start, errors) = (self.checkpoint(), self.findings.errors.count());
        let (spent, descriptions) = (self.budget.spent(), self.findings.descriptions.clone());
        self.budget.allow_at_most(FUEL_TO_TRY);
        let (argument, processor) = self.storage.state_local(Type::Int);
        // What the attempt learns must not hold for real calls, so it comes by a path of its own.
        let path = self.site(span);
        let call = |this: &mut Self| {
            this.region(span, Blame::Nothing, |this| {
                this.capture(Purity::Expression, |this| {
                    this.apply(function, [processor.clone().into()], span)
                })
            })
        };
        let code = self.with(|mode| (mode.path, mode.in_formula) = (path, true), call).ok();
        let (body, value) = code.filter(|_| self.findings.errors.count() == errors).unzip();
        self.roll_back(start);
        self.budget.refund_since(spent);
        self.findings.descriptions = descriptions;
        let locals = vec![0; self.storage.locals() - argument.index()];
        Some(Formula { argument, locals, body: body?, value: value? })
    }

    /// One of several values, as the type that they share. A real call would keep an int among
    /// floats as it is, and `/` tells the two apart, so a formula must give up.
    pub fn as_shared_type(&self, value: &Value<'a>, ty: Type, span: Span) -> Res<Scalar> {
        match value {
            Value::Scalar(it) if self.mode.in_formula && it.is_integer() && ty == Type::Float => {
                Err(Stop::Reported)
            }
            _ => self.as_type(value, ty, span),
        }
    }
}

impl<'a> Formula<'a> {
    /// Its value at a processor, and the operations that this took.
    pub fn at(&mut self, node: usize, storage: &Catalogue) -> Option<(Value<'a>, u64)> {
        self.locals.fill(0);
        self.locals[0] = node as Word;
        let mut evaluator = Evaluator {
            tables: storage.tables(),
            locals: &mut self.locals,
            first: self.argument,
            fuel: MAX_EVALUATION,
        };
        evaluator.run(&self.body)?;
        Some((known(&self.value, &mut evaluator)?, MAX_EVALUATION - evaluator.fuel))
    }
}

/// The value with all its words worked out.
fn known<'a>(value: &Value<'a>, evaluator: &mut Evaluator) -> Option<Value<'a>> {
    Some(match value {
        Value::Scalar(scalar) => word(scalar, evaluator)?.into(),
        Value::Group(group) => {
            let items = group.items.iter().map(|item| known(item, evaluator));
            Group::of(group.kind.clone(), items.collect::<Option<_>>()?)
        }
        Value::Sparse(sparse) => {
            let mut items = Vec::new();
            for (is_there, item) in &sparse.items {
                if word(is_there, evaluator)?.word() != Some(0) {
                    items.push(known(item, evaluator)?);
                }
            }
            Value::list(items)
        }
        Value::Range(range) => {
            let (from, to) = (word(&range.from, evaluator)?, word(&range.to, evaluator)?);
            Value::Range(Rc::new(Range { from, to, reversed: range.reversed }))
        }
        _ => return None,
    })
}

fn word(scalar: &Scalar, evaluator: &mut Evaluator) -> Option<Scalar> {
    match scalar {
        Scalar::Const(..) => Some(scalar.clone()),
        Scalar::Term(ty, _, term) => Some(Scalar::Const(*ty, evaluator.word(term)?)),
    }
}
