//! Assignment: finding the target, and whether it may be changed.

use super::*;
use crate::ir::Slot;

/// Something that can be assigned: a variable or other value, and the way into it.
pub struct Path<'a> {
    pub variable: Option<Rc<Variable<'a>>>,
    root: Value<'a>,
    pub steps: Vec<Step<'a>>,
}

impl<'a> Checker<'a> {
    pub fn assign(
        &mut self,
        target: &'a ast::Expr,
        op: Option<ast::BinaryOp>,
        source: &'a ast::Expr,
        span: Span,
    ) -> Res<()> {
        let value = self.value(source)?;
        match (&target.kind, op) {
            (ast::ExprKind::Tuple(targets), None) => {
                let value = self.hold(value, span)?;
                self.assign_parts(targets, &value, source.span)
            }
            _ => self.assign_value(target, op, value, source.span),
        }
    }

    fn assign_parts(&mut self, targets: &'a [ast::Expr], value: &Value<'a>, span: Span) -> Res<()> {
        match value {
            Value::Group(group) if group.items.len() == targets.len() => {
                let mut pairs = targets.iter().zip(&group.items);
                pairs.try_for_each(|(target, item)| {
                    self.assign_value(target, None, item.clone(), span)
                })
            }
            _ => self.mismatch(&format!("a tuple of {}", targets.len()), value, span),
        }
    }

    fn assign_value(
        &mut self,
        target: &'a ast::Expr,
        op: Option<ast::BinaryOp>,
        mut value: Value<'a>,
        from: Span,
    ) -> Res<()> {
        let path = self.path(target)?;
        if let Some(op) = op {
            let old = self.follow(&path, target.span)?;
            let old = self.load(old, target.span)?;
            value = self.operate(op, (old, target.span), (value, from))?;
        }
        if self.mode.pure.is_none() {
            self.flow.note_change();
        }
        let Some(variable) = &path.variable else {
            return self.assign_through(&path, &value, target.span, from);
        };
        let outside = {
            let held = &variable.slot.borrow().value;
            let rebinds =
                matches!(value, Value::Packet(..)) && !matches!(variable.kind, Kind::Fixed(_));
            leads_outside(held, &path.steps, rebinds)
        };
        match variable.kind {
            Kind::Let | Kind::Argument if !outside => {
                self.update(variable, &path.steps, value, target.span, from)
            }
            Kind::Fixed(what) if !outside => {
                let name = self.source(variable.span);
                let hint = format!("make a copy that can change: `let {name} = {name}`");
                error(target.span, format!("`{name}` is {what} and cannot be assigned"), hint)
            }
            _ => self.assign_through(&path, &value, target.span, from),
        }
    }

    fn assign_through(
        &mut self,
        path: &Path<'a>,
        value: &Value<'a>,
        span: Span,
        from: Span,
    ) -> Res<()> {
        self.may_act(span, "change state")?;
        let store = |this: &mut Self| {
            let target = this.follow(path, span)?;
            this.check_writable(&target, span)?;
            this.write(&target, value, from)
        };
        if self.in_rule() { store(self) } else { self.each(span, store) }
    }

    pub fn path(&mut self, target: &'a ast::Expr) -> Res<Path<'a>> {
        let (mut path, step) = match &target.kind {
            ast::ExprKind::Field(whole, name) => (self.path(whole)?, Step::Field(name)),
            ast::ExprKind::Index(whole, index) => {
                let (path, value) = (self.path(whole)?, self.value(index)?);
                (path, Step::Index(self.hold(value, index.span)?, index.span))
            }
            ast::ExprKind::Name(name) => {
                let Some(variable) = self.lookup(self.meaning(target.span)?, target.span)? else {
                    let hint = "declare a `var` or `let` with a name of its own";
                    return error(
                        target.span,
                        format!("`{name}` is built in and cannot be changed"),
                        hint,
                    );
                };
                return Ok(Path { variable: Some(variable), root: Value::Unit, steps: Vec::new() });
            }
            ast::ExprKind::At { .. } => {
                let hint =
                    "a processor changes only its own state; let the neighbour read with `@`";
                return error(target.span, "a neighbour's value cannot be assigned", hint);
            }
            _ => match self.value(target)? {
                root @ Value::Packet(..) => {
                    return Ok(Path { variable: None, root, steps: Vec::new() });
                }
                _ => return not_assignable(target.span),
            },
        };
        path.steps.push(step);
        Ok(path)
    }

    /// The value at the end of the path, with shared memory not yet read.
    pub fn follow(&mut self, path: &Path<'a>, span: Span) -> Res<Value<'a>> {
        let root = path.variable.as_ref().map_or(path.root.clone(), |variable| variable.value());
        path.steps.iter().try_fold(root, |value, step| self.descend(&value, step, span))
    }

    /// Assigns to a `let` or a part of it.
    pub fn update(
        &mut self,
        variable: &Rc<Variable<'a>>,
        steps: &[Step<'a>],
        value: Value<'a>,
        span: Span,
        from: Span,
    ) -> Res<()> {
        self.may_assign(variable, span)?;
        let home = variable.slot.borrow().home;
        let local = !variable.in_rule
            && (self.in_rule()
                || home == Home::Processor
                || self.is_local_update(variable, steps, &value));
        let direct = home == Home::Nowhere && variable.level == self.flow.level() && !local;
        // While a copy of the value lives, a list cannot change in place.
        let way = direct.then(|| static_way(&variable.value(), steps));
        if let Some(way) = way.flatten() {
            return self.rebind(variable, &way, value, from);
        }
        if local && variable.kind == Kind::Argument && self.facts(&variable.value()).is_uniform() {
            let name = self.source(variable.span);
            let message =
                format!("`{name}` was given a value, not state that processors can change");
            return error(
                span,
                message,
                format!("pass a `var`, or work on a copy: `var {name}_copy = {name}`"),
            );
        }
        self.house(variable, local, &value, span)?;
        let store = |this: &mut Self| {
            let mut steps = steps.iter();
            let target =
                steps.try_fold(variable.value(), |whole, step| this.descend(&whole, step, span))?;
            this.write(&target, &value, from)
        };
        if local && !self.in_rule() { self.each(span, store) } else { store(self) }
    }

    pub fn may_assign(&mut self, variable: &Variable<'a>, span: Span) -> Res<()> {
        self.keep_answer_from_assigning(variable, span)?;
        self.keep_paused_lets(variable, span)?;
        if variable.serial >= self.mode.first_assignable {
            return Ok(());
        }
        let what = format!("assign `{}`", self.source(variable.span));
        self.may_act(span, &what)?;
        self.impure(span, &what, Purity::Expression)
    }

    fn is_local_update(
        &mut self,
        variable: &Variable<'a>,
        steps: &[Step<'a>],
        value: &Value<'a>,
    ) -> bool {
        let indices = steps.iter().filter_map(|step| match step {
            Step::Index(index, _) => Some(index),
            Step::Field(_) => None,
        });
        let held = variable.value();
        [value, &held]
            .into_iter()
            .chain(indices)
            .any(|part| !part.is_static() && !self.facts(part).is_uniform())
    }

    /// Changes a variable that has no storage. A large table changes in place.
    fn rebind(
        &mut self,
        variable: &Variable<'a>,
        way: &[usize],
        value: Value<'a>,
        span: Span,
    ) -> Res<()> {
        let old = way.iter().fold(variable.value(), |whole, &index| whole.item(index, span));
        let value = match (&old, old.len().is_some()) {
            (Value::Never, _) => value,
            (_, true) if value.len().is_some() && (way.is_empty() || value.len() == old.len()) => {
                value
            }
            _ => match old.shape() {
                Some(shape) => self.convert(&value, &shape, span)?,
                None if std::mem::discriminant(&old) == std::mem::discriminant(&value) => {
                    self.storable(&value, span, "be assigned")?
                }
                None => return self.mismatch(&old.describe(), &value, span),
            },
        };
        drop(old);
        let value = self.hold(value, span)?;
        let mut slot = variable.slot.borrow_mut();
        let mut part = &mut slot.value;
        for &index in way {
            let Value::Group(group) = part else { break };
            if Rc::strong_count(group) > 1 {
                self.budget.charge(group.items.len() as u64 / 4);
            }
            let group = Rc::make_mut(group);
            group.is_static &= value.is_static();
            part = &mut group.items[index];
        }
        *part = value;
        Ok(())
    }

    /// Refuses a target that is not the program's to change.
    pub fn check_writable(&mut self, target: &Value<'a>, span: Span) -> Res<()> {
        let mut leaves = Vec::new();
        match target {
            Value::Packet(handle, _) => self.may_edit(handle, span)?,
            Value::Queue(..) => {
                return error(span, "a queue cannot be assigned", "use `push`, `move` and `drop`");
            }
            Value::Memory(..) => {
                return error(
                    span,
                    "memory is written one cell at a time",
                    "name the cell, as in `cell[i] = x`",
                );
            }
            _ if target.is_static() && target.words() > 0 => return not_assignable(span),
            _ => target.visit(&mut |leaf| leaves.push(leaf.clone())),
        }
        while let Some(leaf) = leaves.pop() {
            match leaf.term() {
                Some(Expr::Field(place)) if self.storage.usage(place.field) != FieldUse::Frozen => {
                }
                Some(Expr::Local(id)) if self.storage.local(*id).assignable => {}
                Some(Expr::Packet(handle, Slot::Column(_))) => {
                    self.may_edit(&Scalar::new(Type::Int, (**handle).clone()), span)?
                }
                Some(Expr::Packet(..)) => {
                    let hint = "add a field of your own to the record";
                    return error(span, "a packet's `id` and `src` never change", hint);
                }
                Some(Expr::Cell { memory, .. }) => self.may_write_cell(*memory, span)?,
                Some(Expr::If(..)) => leaves.extend(leaf.as_choice().into_iter().flatten().skip(1)),
                Some(Expr::Block(..)) => {}
                _ => return not_assignable(span),
            }
        }
        Ok(())
    }
}

fn not_assignable<T>(span: Span) -> Res<T> {
    error(
        span,
        "this cannot be changed",
        "name a `var`, a `let`, a packet's field or a part of one",
    )
}

/// Whether the steps pass through a packet, queue or memory, and so leave the variable itself alone.
fn leads_outside(value: &Value, steps: &[Step], rebinds: bool) -> bool {
    match (value, steps.split_first()) {
        (Value::Packet(..), None) => !rebinds,
        (Value::Packet(..) | Value::Queue(..) | Value::Memory(..), _) => true,
        (Value::Array(array), Some(_)) => {
            array.element.contains(&|part| matches!(part, Shape::Packet(_))) && !rebinds
        }
        (Value::Group(group), Some((step, rest))) => {
            let item = group.items.get(step.position_in(group).unwrap_or(0));
            item.is_some_and(|item| leads_outside(item, rest, rebinds))
        }
        _ => false,
    }
}

/// The positions that the steps take through groups, if all are known.
fn static_way(mut value: &Value, steps: &[Step]) -> Option<smallvec::SmallVec<[usize; 4]>> {
    let positions = steps.iter().map(|step| {
        let Value::Group(group) = value else { return None };
        let position = step.position_in(group)?;
        value = &group.items[position];
        Some(position)
    });
    positions.collect()
}
