//! Binding names, and giving variables storage.
//!
//! A `let` has no storage at first: assigning to it just binds it anew. Only an assignment under a
//! run-time condition, or of a value that differs between processors, *promotes* it.

use super::*;
use crate::ir::Role;
use std::cell::RefCell;

impl<'a> Checker<'a> {
    pub fn variable(&mut self, span: Span, kind: Kind, value: Value<'a>) -> Rc<Variable<'a>> {
        let in_rule = self.in_rule();
        Rc::new(Variable {
            span,
            kind,
            serial: self.names.new_serial(),
            level: self.flow.level(),
            in_rule,
            block: self.blocks.depth(),
            view: if in_rule { None } else { self.view.clone() },
            slot: RefCell::new(Holding { value, home: Home::Nowhere, counted: 0 }),
        })
    }

    pub fn bind(&mut self, name: &'a ast::Name, kind: Kind, value: Value<'a>) -> Rc<Variable<'a>> {
        let variable = self.variable(name.span, kind, value);
        self.alias(name, variable.clone());
        variable
    }

    pub fn alias(&mut self, name: &'a ast::Name, variable: Rc<Variable<'a>>) {
        if self.job.purpose == Purpose::Analyse && variable.kind != Kind::Failed {
            self.describe(name.span, &variable.value());
        }
        if self.blocks.depth() == 0 && self.names.is_top_level(name.span) {
            self.names.bind_global(name.span, variable);
        } else {
            self.names.bind_local(name, variable);
        }
    }

    fn describe(&mut self, span: Span, value: &Value<'a>) {
        let ty = match value {
            Value::Queue(_, shape) | Value::Memory(_, shape) => shape.to_string(),
            Value::Function(_) | Value::Constructor(_) | Value::Never => return,
            _ => value.shape().map_or_else(|| value.describe(), |shape| shape.to_string()),
        };
        let local = matches!(value, Value::Queue(..)) || !self.facts(value).is_uniform();
        let known = self.findings.descriptions.entry(span).or_default();
        if known.is_empty() || local {
            *known = match value {
                Value::Memory(..) => ty,
                _ => format!("{ty} ({})", if local { "local" } else { "uniform" }),
            };
        }
    }

    /// Binds the names of a pattern. In the controller, a `let` counts its local words.
    pub fn bind_pattern(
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
    pub fn count_memory(&mut self, value: &Value<'a>, span: Span) -> usize {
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

    pub fn find(&mut self, declaration: Span) -> Option<Rc<Variable<'a>>> {
        let Some((variable, passed)) = self.names.local(declaration) else {
            return self.names.global(declaration);
        };
        self.budget.charge(passed as u64 / 16);
        Some(variable)
    }

    /// The variable that the name at `span` means, if it means one.
    pub fn lookup(&mut self, meaning: Meaning, span: Span) -> Res<Option<Rc<Variable<'a>>>> {
        let found = match meaning {
            Meaning::Local(declaration) => self.find(declaration),
            Meaning::Global(declaration) | Meaning::Replaced(declaration) => {
                match self.names.global(declaration) {
                    Some(variable) => Some(variable),
                    None => Some(self.undeclared(declaration, span)?),
                }
            }
            Meaning::Builtin(_) | Meaning::Word | Meaning::Link => return Ok(None),
        };
        found.filter(|variable| variable.kind != Kind::Failed).map(Some).ok_or(Stop::Reported)
    }

    /// What the name at `span` means, with an override in the place of what it replaces.
    pub fn meaning(&self, span: Span) -> Res<Meaning> {
        let resolution = self.job.resolution;
        match resolution.meanings.get(&span).copied().ok_or(Stop::Reported)? {
            Meaning::Global(original) => self.in_place_of(original).map(Meaning::Global),
            meaning => Ok(meaning),
        }
    }

    /// Makes sure that the variable has storage, or asks the region that must make it.
    pub fn house(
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
        if variable.level == self.flow.level() {
            return self.promote(variable, local, shape, Blame::Nothing, span);
        }
        self.names.ask_for_storage(Promotion { variable: variable.clone(), local, shape, span });
        Err(Stop::Promote)
    }

    pub fn promote(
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
            return Err(self.lessons.demand(blame, Diagnostic::at(span, message).hint(hint)));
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
            self.blocks.push_op(variable.block, op);
            stored
        } else {
            self.registers(&shape, true, blame, span)?
        };
        let view = if variable.in_rule { self.view.clone() } else { variable.view.clone() };
        self.under(view, |this| this.initialise(&stored, &value, span))?;
        if self.job.purpose == Purpose::Analyse {
            self.describe(variable.span, &stored);
        }
        *variable.slot.borrow_mut() = Holding { value: stored, home, counted };
        self.names.note_promotion(Undo { variable: variable.clone(), slot: before, declare });
        Ok(())
    }
}
