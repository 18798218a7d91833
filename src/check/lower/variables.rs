//! Names and what they are bound to.
//!
//! A `let` has no storage at first: assigning to it just binds it anew. Only an assignment under a
//! run-time condition, or of a value that differs between processors, *promotes* it.

use super::storage::FieldUse;
use super::*;
use crate::ir::Role;
use std::cell::RefCell;

/// The local names in sight, innermost first.
pub type Env<'a> = Option<Rc<Binding<'a>>>;

pub struct Binding<'a> {
    pub(super) name: &'a ast::Name,
    pub(super) variable: Rc<Variable<'a>>,
    pub(super) outer: Env<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Let,
    /// Passed by value.
    Argument,
    /// Its value names storage, which assignments change.
    State,
    /// Cannot be assigned, for it is this: "a parameter".
    Fixed(&'static str),
    /// Its declaration has an error.
    Failed,
}

#[derive(Clone)]
pub struct Variable<'a> {
    pub span: Span,
    pub kind: Kind,
    pub serial: u32,
    /// The regions around its declaration.
    pub level: usize,
    pub in_rule: bool,
    /// The controller's block and view in which it was declared.
    block: usize,
    view: Option<Rc<View>>,
    pub slot: RefCell<Slot<'a>>,
}

#[derive(Clone)]
pub struct Slot<'a> {
    pub value: Value<'a>,
    pub home: Home,
    /// The words that `max_memory` already counts for it.
    counted: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Home {
    Nowhere,
    Registers,
    /// Fields, or the locals of a rule.
    Processor,
}

pub struct Promotion<'a> {
    pub variable: Rc<Variable<'a>>,
    pub local: bool,
    /// For a variable that has no value yet.
    pub shape: Option<Shape>,
    pub span: Span,
}

pub struct Undo<'a> {
    variable: Rc<Variable<'a>>,
    slot: Slot<'a>,
    /// The `Declare` that was added to the variable's block.
    declare: Option<OpId>,
}

impl<'a> Variable<'a> {
    pub fn value(&self) -> Value<'a> {
        self.slot.borrow().value.clone()
    }
}

impl<'a> Checker<'a> {
    pub(super) fn variable(
        &mut self,
        span: Span,
        kind: Kind,
        value: Value<'a>,
    ) -> Rc<Variable<'a>> {
        self.counts.variables += 1;
        let in_rule = self.in_rule();
        Rc::new(Variable {
            span,
            kind,
            serial: self.counts.variables - 1,
            level: self.regions.len(),
            in_rule,
            block: self.ops.len() - 1,
            view: if in_rule { None } else { self.view.clone() },
            slot: RefCell::new(Slot { value, home: Home::Nowhere, counted: 0 }),
        })
    }

    pub(super) fn bind(
        &mut self,
        name: &'a ast::Name,
        kind: Kind,
        value: Value<'a>,
    ) -> Rc<Variable<'a>> {
        let variable = self.variable(name.span, kind, value);
        self.alias(name, variable.clone());
        variable
    }

    pub(super) fn alias(&mut self, name: &'a ast::Name, variable: Rc<Variable<'a>>) {
        if self.job.purpose == Purpose::Analyse && variable.kind != Kind::Failed {
            self.describe(name.span, &variable.value());
        }
        if self.ops.len() == 1 && self.top.names.contains(&name.span) {
            self.globals.insert(name.span, variable);
        } else {
            self.env = Some(Rc::new(Binding { name, variable, outer: self.env.take() }));
        }
    }

    fn describe(&mut self, span: Span, value: &Value<'a>) {
        let ty = match value {
            Value::Queue(_, shape) | Value::Memory(_, shape) => shape.to_string(),
            Value::Function(_) | Value::Constructor(_) | Value::Never => return,
            _ => value.shape().map_or_else(|| value.describe(), |shape| shape.to_string()),
        };
        let local = matches!(value, Value::Queue(..)) || !self.facts(value).is_uniform();
        let known = self.descriptions.entry(span).or_default();
        if known.is_empty() || local {
            *known = match value {
                Value::Memory(..) => ty,
                _ => format!("{ty} ({})", if local { "local" } else { "uniform" }),
            };
        }
    }

    /// Binds the names of a pattern. In the controller, a `let` counts its local words.
    pub(super) fn bind_pattern(
        &mut self,
        pattern: &'a ast::Pattern,
        kind: Kind,
        value: Value<'a>,
    ) -> Res<()> {
        match (pattern, &value) {
            (ast::Pattern::Name(name), _) => {
                let variable = self.bind(name, kind, value);
                if kind == Kind::Let && !self.in_rule() {
                    let words = self.count_memory(&variable.value(), name.span);
                    variable.slot.borrow_mut().counted = words;
                }
                Ok(())
            }
            (ast::Pattern::Tuple(parts, _), Value::Group(group))
                if group.items.len() == parts.len() =>
            {
                let mut pairs = parts.iter().zip(&group.items);
                pairs.try_for_each(|(part, item)| self.bind_pattern(part, kind, item.clone()))
            }
            (ast::Pattern::Tuple(parts, span), _) => {
                let message =
                    format!("expected a tuple of {}, found {}", parts.len(), value.describe());
                error(*span, message, "give one name for each part")
            }
        }
    }

    /// Counts the local words of a value that the controller keeps until its block ends.
    pub(super) fn count_memory(&mut self, value: &Value<'a>, span: Span) -> usize {
        let words = if self.in_rule() || self.mode.observing {
            0
        } else {
            self.local_words(&self.contents(value))
        };
        if words > 0 {
            self.emit_op(span, OpKind::Declare { storage: Vec::new(), words });
        }
        words
    }

    fn local_words(&mut self, value: &Value<'a>) -> usize {
        match value {
            _ if value.is_static() => 0,
            Value::Group(group) => group.items.iter().map(|item| self.local_words(item)).sum(),
            _ if self.facts(value).is_uniform() => 0,
            _ => value.words(),
        }
    }

    pub(super) fn find(&mut self, declaration: Span) -> Option<Rc<Variable<'a>>> {
        let (mut env, mut passed) = (&self.env, 0);
        while let Some(binding) = env {
            if binding.name.span == declaration {
                self.memo.fuel_spent += passed / 16;
                return Some(binding.variable.clone());
            }
            (env, passed) = (&binding.outer, passed + 1);
        }
        self.globals.get(&declaration).cloned()
    }

    /// The variable that the name at `span` means, if it means one.
    pub(super) fn lookup(&mut self, meaning: Meaning, span: Span) -> Res<Option<Rc<Variable<'a>>>> {
        let found = match meaning {
            Meaning::Local(declaration) => self.find(declaration),
            Meaning::Global(declaration) => match self.globals.get(&declaration) {
                Some(variable) => Some(variable.clone()),
                None => Some(self.undeclared(declaration, span)?),
            },
            Meaning::Builtin(_) | Meaning::Word => return Ok(None),
        };
        found.filter(|variable| variable.kind != Kind::Failed).map(Some).ok_or(Stop::Reported)
    }

    pub(super) fn meaning(&self, span: Span) -> Res<Meaning> {
        self.job.resolution.meanings.get(&span).copied().ok_or(Stop::Reported)
    }

    /// Makes sure that the variable has storage, or asks the region that must make it.
    pub(super) fn house(
        &mut self,
        variable: &Rc<Variable<'a>>,
        local: bool,
        new: &Value<'a>,
        span: Span,
    ) -> Res<()> {
        let needed = if local || variable.in_rule { Home::Processor } else { Home::Registers };
        if variable.slot.borrow().home >= needed {
            return Ok(());
        }
        let shape = matches!(variable.value(), Value::Never).then(|| new.shape()).flatten();
        if variable.level == self.regions.len() {
            return self.promote(variable, local, shape, Blame::Nothing, span);
        }
        self.promotion = Some(Promotion { variable: variable.clone(), local, shape, span });
        Err(Stop::Promote)
    }

    pub(super) fn promote(
        &mut self,
        variable: &Rc<Variable<'a>>,
        local: bool,
        shape: Option<Shape>,
        blame: Blame,
        span: Span,
    ) -> Res<()> {
        let before = variable.slot.borrow().clone();
        let value = shape.map_or(before.value.clone(), |shape| shape.zero());
        let facts = self.facts(&value);
        let local = local || variable.in_rule || !facts.is_uniform();
        let home = if local { Home::Processor } else { Home::Registers };
        let assignable = matches!(variable.kind, Kind::Let | Kind::Argument);
        if before.home >= home || !assignable || variable.in_rule != self.in_rule() {
            return Ok(());
        }
        let blame = blame.min(facts.blame);
        let Some(shape) = value.shape() else {
            let message = format!("{} cannot change as the program runs", value.describe());
            let hint = "only numbers, bools, links, and tuples, records and arrays of them can";
            return Err(self.demand(blame, Diagnostic::at(span, message).hint(hint)));
        };
        let (mut declare, mut counted) = (None, before.counted);
        let stored = if variable.in_rule {
            self.locals(&shape, true, blame, span)?
        } else if local {
            let name =
                self.source(variable.span).split(|c: char| !c.is_alphanumeric() && c != '_').next();
            let kind = (Role::Hidden, FieldUse::State);
            let (storage, stored) = self.fields(name.unwrap_or("let"), &shape, kind, span)?;
            let words = if self.mode.observing { 0 } else { shape.words().saturating_sub(counted) };
            let op = self.op(variable.span, OpKind::Declare { storage, words });
            (declare, counted) = (Some(op.id), shape.words());
            self.ops[variable.block].push(op);
            stored
        } else {
            self.registers(&shape, true, blame, span)?
        };
        let view = if variable.in_rule { self.view.clone() } else { variable.view.clone() };
        self.under(view, |this| this.initialise(&stored, &value, span))?;
        if self.job.purpose == Purpose::Analyse {
            self.describe(variable.span, &stored);
        }
        *variable.slot.borrow_mut() = Slot { value: stored, home, counted };
        self.promotions.push(Undo { variable: variable.clone(), slot: before, declare });
        Ok(())
    }

    pub(super) fn undo_promotions(&mut self, keep: usize) {
        for Undo { variable, slot, declare } in self.promotions.drain(keep..).rev() {
            *variable.slot.borrow_mut() = slot;
            // The innermost block is cut back to its checkpoint anyway.
            if let (Some(declare), true) = (declare, variable.block + 1 < self.ops.len()) {
                self.ops[variable.block].retain(|op| op.id != declare);
            }
        }
    }
}
