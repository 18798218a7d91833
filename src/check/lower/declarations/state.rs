//! `var`, `queue`, `counter`, `shared` and `rom`, with their inputs and their first values.

use super::machine::Machine;
use super::*;
use crate::check::InputKind;
use crate::check::builtins::Builtin;
use crate::check::lower::expressions::calls;
use crate::ir::{InputDefault, InputId, InputTarget, MemoryId, Role};
use ast::StateKind;

/// Declared storage, and the value that names it.
type Made<'a> = (Vec<Storage>, Value<'a>);

impl<'a> Checker<'a> {
    pub fn state(&mut self, state: &'a ast::State, span: Span) -> Res<()> {
        let name = &state.name;
        if self.in_rule() || self.mode.observing {
            self.may_act(name.span, "declare state")?;
            let hint =
                "declare it before the rule, or write `let` for a value that lasts only this rule";
            return error(name.span, "state cannot be declared inside a rule", hint);
        }
        if state.kind == StateKind::Const {
            return self.table_input(state, span);
        }
        self.check_parts(state, span)?;
        let pattern = self.pattern(state)?;
        let initial = state.initial.as_ref().filter(|_| pattern.is_none());
        let (stated, start) = (self.stated_shape(state)?, self.mark());
        // The first value may give the type, so its code is built before the storage is declared.
        let (code, made) = self.collect(|this| match (state.kind, initial) {
            (StateKind::Var | StateKind::Counter, Some(initial)) => {
                this.variable_from(state, stated.as_ref(), initial)
            }
            _ => this.filled(state, stated.as_ref().unwrap_or(&Shape::INT), initial),
        });
        let (storage, value) = made?;
        let shape = match &value {
            Value::Queue(_, shape) | Value::Memory(_, shape) => (**shape).clone(),
            _ => value.shape().unwrap_or(Shape::INT),
        };
        let words =
            if storage.iter().all(|s| matches!(s, Storage::Field(_))) { shape.words() } else { 0 };
        self.insert(start, |this| {
            this.emit_op(span, OpKind::Declare { storage: storage.clone(), words })
        });
        if state.input {
            let computed = (!code.is_empty()).then(|| InputDefault::Computed(code.ops.into()));
            self.input(
                state,
                &storage,
                &shape,
                pattern.or(computed).unwrap_or(InputDefault::Empty),
                span,
            )?;
        } else if code.ops.iter().any(|op| matches!(op.kind, OpKind::Declare { .. })) {
            self.emit_op(span, OpKind::Block(code.ops.into()));
        } else {
            self.blocks.append(code);
        }
        storage.iter().for_each(|&storage| self.remember(storage, name.span));
        self.bind(name, Kind::State, value);
        Ok(())
    }

    fn check_parts(&self, state: &ast::State, span: Span) -> Res<()> {
        let name = &state.name;
        if state.input && !self.is_top_level() {
            return error(
                span,
                "an `input` belongs at the top level",
                "move it out of the enclosing block",
            );
        }
        match (state.kind, &state.length, &state.ty, &state.modulus) {
            (kind, _, _, Some(modulus)) if kind != StateKind::Counter => error(
                modulus.span,
                "only a `counter` has a `mod`",
                "declare a `counter`, or reduce with `%`",
            ),
            (StateKind::Counter, _, Some(ty), _) => {
                error(ty.span, "a counter is always an int", "leave out the type")
            }
            (StateKind::Queue, Some(length), ..) => error(
                length.span,
                "a queue has no fixed length",
                "bound all queues with `queue: k` in the machine",
            ),
            (StateKind::Queue, _, None, _) => error(
                name.span,
                "a queue needs the type of its packets",
                format!("write `queue {}: Packet`", name.text),
            ),
            (StateKind::Shared | StateKind::Rom, ..) => {
                self.whole(span)?;
                if self.program.topology.access().is_none() {
                    let message =
                        format!("a {} has no shared memory", self.program.topology.name());
                    return error(
                        name.span,
                        message,
                        "declare `machine pram(p)`, or use a `var` or `const`",
                    );
                }
                match state.length {
                    None => error(
                        name.span,
                        "memory needs a number of cells",
                        format!("write `{}[n]`", name.text),
                    ),
                    Some(_) => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn pattern(&mut self, state: &'a ast::State) -> Res<Option<InputDefault>> {
        let initial = state.initial.as_ref().filter(|_| state.input);
        let Some(ast::Expr { kind: ast::ExprKind::Call(name, args), span }) = initial else {
            return Ok(None);
        };
        if !matches!(
            self.unshadowed(&name.text, name.span, calls::is_callable)?,
            Value::Builtin(Builtin::Pattern)
        ) {
            return Ok(None);
        }
        let call = Call::written(&name.text, args, *span, true);
        let ([name], [per]) = call.take(["name"], ["per"])?;
        let name = self.text_arg(name, "a pattern's name")?;
        self.top.known_words.insert(name.clone());
        let count = per.map_or(Ok(1), |per| self.count_arg(per, 1, "`per`"))?;
        if let (Some(per), true) = (per, count != 1 && state.kind != StateKind::Queue) {
            return error(
                per.span,
                "only a queue takes several items per processor",
                "declare an `input queue`",
            );
        }
        Ok(Some(InputDefault::Pattern { name, per: count }))
    }

    /// The type of a variable, packet or cell, if the declaration states it.
    fn stated_shape(&mut self, state: &'a ast::State) -> Res<Option<Shape>> {
        let stated = state.ty.as_ref().map(|ty| self.shape(ty)).transpose()?;
        match (&state.length, state.kind) {
            (Some(length), StateKind::Var | StateKind::Counter) => {
                let value = self.value(length)?;
                let len = self.known_count(&value, 0, length.span, "an array's length")?;
                self.checked_shape(
                    Shape::Array(Rc::new(stated.unwrap_or(Shape::INT)), len),
                    length.span,
                )
                .map(Some)
            }
            // Files are read before the program is compiled, so an input's type is never inferred.
            _ if state.input || state.kind == StateKind::Counter => Ok(stated.or(Some(Shape::INT))),
            _ => Ok(stated),
        }
    }

    pub fn signature(&mut self, state: &'a ast::State) {
        let shape = self.stated_shape(state).ok().flatten();
        let shape = shape
            .filter(|shape| self.check_row_width(shape, state.name.span).is_ok())
            .unwrap_or(Shape::INT);
        let (kind, name) = (input_kind(state, &shape), state.name.text.clone());
        self.findings.signatures.push(InputSignature {
            columns: input_columns(state, &shape),
            name,
            kind,
            span: state.name.span,
        });
        // The width of a later input may depend on a table.
        if state.kind == StateKind::Const {
            _ = self.table_input(state, state.name.span);
        }
    }

    fn input(
        &mut self,
        state: &ast::State,
        storage: &[Storage],
        shape: &Shape,
        default: InputDefault,
        span: Span,
    ) -> Res<()> {
        self.check_row_width(shape, state.name.span)?;
        let fields = storage.iter().filter_map(|storage| match storage {
            Storage::Field(field) => Some(*field),
            _ => None,
        });
        let target = match storage {
            [Storage::Queue(queue)] => InputTarget::Queue(*queue),
            [Storage::Memory(memory)] => InputTarget::Memory(*memory),
            _ => InputTarget::Fields(fields.collect()),
        };
        let (name, columns) = (state.name.text.clone(), input_columns(state, shape));
        self.program.inputs.push(ir::Input { name, span, columns, target, default });
        self.emit_op(span, OpKind::Load(InputId(self.program.inputs.len() as u32 - 1)));
        Ok(())
    }

    fn make(&mut self, state: &'a ast::State, shape: &Shape) -> Res<Made<'a>> {
        let (name, span) = (&state.name.text, state.name.span);
        if shape.contains(&|part| matches!(part, Shape::Array(_, 0))) {
            return error(
                span,
                "an array in a processor's state cannot be empty",
                "give it a length of at least 1",
            );
        }
        match state.kind {
            StateKind::Var => self.fields(name, shape, (Role::State, FieldUse::State), span),
            StateKind::Counter => {
                let modulus = state.modulus.as_ref().map(|modulus| {
                    let value = self.value(modulus)?;
                    Ok::<_, Stop>(
                        self.known_count(&value, 1, modulus.span, "a counter's `mod`")? as ir::Word
                    )
                });
                self.fields(
                    name,
                    shape,
                    (Role::State, FieldUse::Counter(modulus.transpose()?)),
                    span,
                )
            }
            StateKind::Queue => {
                self.whole(span)?;
                self.check_words(shape, "a packet of this queue", span)?;
                let queue = self.storage.add_queue(ir::Queue {
                    name: name.clone(),
                    columns: shape.columns(name),
                    role: Role::State,
                });
                Ok((vec![Storage::Queue(queue)], Value::Queue(queue, Rc::new(shape.clone()))))
            }
            StateKind::Shared | StateKind::Rom => self.memory(state, shape),
            StateKind::Const => unreachable!("a table has no storage"),
        }
    }

    fn memory(&mut self, state: &'a ast::State, shape: &Shape) -> Res<Made<'a>> {
        let (name, span, rom) = (&state.name.text, state.name.span, state.kind == StateKind::Rom);
        let Some(length) = &state.length else { return Err(Stop::Reported) };
        let value = self.value(length)?;
        let cells = self.known_count(&value, 1, length.span, "the number of cells")?;
        self.check_words(shape, "a cell of this memory", span)?;
        self.reserve(cells.saturating_mul(shape.words()), length.span)?;
        let declared = self.blocks.open_ops().flat_map(|op| match &op.kind {
            OpKind::Declare { storage, .. } => &storage[..],
            _ => &[],
        });
        let shared = declared.filter_map(|storage| match storage {
            Storage::Memory(memory) => {
                Some(self.storage.memory(*memory)).filter(|memory| !memory.rom)
            }
            _ => None,
        });
        if let (Machine::Declared { cells: Some(most), .. }, false) = (&self.top.machine, rom)
            && let needed = cells + shared.map(|memory| memory.cells).sum::<usize>()
            && needed > *most
        {
            let message = format!("this makes {needed} shared cells, but the machine has {most}");
            return error(
                length.span,
                message,
                "use fewer cells, or raise `cells:` in the machine",
            );
        }
        let memory = self.storage.add_memory(ir::Memory {
            name: name.clone(),
            cells,
            columns: shape.columns(name),
            rom,
            role: Role::State,
        });
        Ok((vec![Storage::Memory(memory)], Value::Memory(memory, Rc::new(shape.clone()))))
    }

    fn variable_from(
        &mut self,
        state: &'a ast::State,
        stated: Option<&Shape>,
        initial: &'a ast::Expr,
    ) -> Res<Made<'a>> {
        let span = initial.span;
        let fill = |this: &mut Self, value: Value<'a>| {
            let Some(own) = value.shape().map(|shape| shape.contents()) else {
                return this.not_storable(&value, span);
            };
            let shape = stated.unwrap_or(&own);
            if state.input
                && state.ty.is_none()
                && state.length.is_none()
                && own.join(shape).as_ref() != Some(shape)
            {
                let hint = format!("write `input var {}: {own} = …`", state.name.text);
                return error(
                    state.name.span,
                    "an input is an int unless it states its type",
                    hint,
                );
            }
            let (storage, target) = this.make(state, shape)?;
            let value = match shape {
                Shape::Array(_, len) if value.len().is_none() && state.length.is_some() => {
                    this.check_length(*len, span)?;
                    Value::list(vec![value; *len])
                }
                _ => value,
            };
            if !is_zero(&value) || own != *shape {
                this.initialise(&target, &value, span)?;
            }
            Ok((storage, target))
        };
        if !state.input && self.calls_controller(initial) {
            let value = self.value(initial)?;
            return fill(self, value);
        }
        self.each(span, |this| {
            let value = this.sealed(Purity::Expression, |this| this.value(initial))?;
            fill(this, value)
        })
    }

    /// Whether an expression has a call that only the controller can make, outside any function.
    fn calls_controller(&mut self, expr: &'a ast::Expr) -> bool {
        match &expr.kind {
            ast::ExprKind::Call(name, args) => {
                let acts = match self.unshadowed(&name.text, name.span, calls::is_callable) {
                    Ok(Value::Function(function)) => matches!(function.code, Callee::Proc(_)),
                    Ok(Value::Builtin(builtin)) => matches!(
                        builtin,
                        Builtin::Exchange | Builtin::Anywhere | Builtin::Everywhere
                    ),
                    _ => false,
                };
                acts || args.iter().any(|arg| self.calls_controller(&arg.value))
            }
            ast::ExprKind::Unary(_, a)
            | ast::ExprKind::Field(a, _)
            | ast::ExprKind::If { condition: a, .. } => self.calls_controller(a),
            ast::ExprKind::Binary(_, a, b) => self.calls_controller(a) || self.calls_controller(b),
            _ => false,
        }
    }

    /// Makes storage of a stated type, and gives it its first contents.
    fn filled(
        &mut self,
        state: &'a ast::State,
        shape: &Shape,
        initial: Option<&'a ast::Expr>,
    ) -> Res<Made<'a>> {
        let (made, span) = (self.make(state, shape)?, state.name.span);
        match (&made.1, initial) {
            (Value::Queue(queue, _), Some(initial)) => {
                let list =
                    Given { name: None, source: Source::Syntax(initial), span: initial.span };
                let is_item = |value: &Value<'a>| match (value, value.shape()) {
                    (_, Some(Shape::Array(..))) => {
                        value.shape().and_then(|own| own.join(shape)).is_some()
                    }
                    (Value::Range(_) | Value::Sparse(_) | Value::Queue(..), _) => false,
                    _ => true,
                };
                self.each(initial.span, |this| {
                    this.pour(&list, &is_item, &mut |this, item| {
                        this.push_packet((*queue, shape), &item, &item, initial.span)
                    })
                })?
            }
            (Value::Memory(memory, _), Some(initial)) => {
                self.fill_memory(*memory, shape, initial)?
            }
            (Value::Queue(..) | Value::Memory(..), _) => {}
            // Zero is a real link, so a link starts as `none`.
            (variable, _) if shape.contains(&|part| *part == Shape::Word(Type::Link)) => {
                self.check_length(shape.words(), span)?;
                self.initialise(variable, &shape.zero(), span)?
            }
            _ => {}
        }
        Ok(made)
    }

    /// The first value is a list, a function of the cell's index, or an expression with `id` as the index.
    fn fill_memory(&mut self, memory: MemoryId, shape: &Shape, initial: &'a ast::Expr) -> Res<()> {
        let (span, cells) = (initial.span, self.storage.memory(memory).cells);
        let index = Value::from(Scalar::here().typed(Type::Int));
        let (stmts, words) = self.under(None, |this| {
            this.capture(Purity::Expression, |this| {
                let value = match this.value(initial)? {
                    function if calls::is_callable(&function) => {
                        this.apply(&function, [index], span)?
                    }
                    list if list.len() == Some(cells) && list.shape().as_ref() != Some(shape) => {
                        this.descend(&list, &Step::Index(index, span), span)?
                    }
                    value => value,
                };
                this.words_as(&value, shape, span)
            })
        })?;
        // The columns are evaluated in one run, so the statements go with the first.
        let words: Vec<_> = words
            .iter()
            .enumerate()
            .map(|(i, word)| emit::after(if i == 0 { &stmts } else { &[] }, word))
            .collect();
        let reads_state = |this: &mut Self, word: &Scalar| {
            let uses = ir::Uses::of_exprs(word.term());
            uses.fields_read.iter().any(|field| this.storage.usage(*field) != FieldUse::Scratch)
                || !uses.queues_read.is_empty()
        };
        if words.iter().any(|word| reads_state(self, word)) {
            return error(
                span,
                "the first value of memory cannot come from the processors",
                "write it in a `step`",
            );
        }
        self.emit_op(
            span,
            OpKind::Fill { memory, values: words.iter().map(Scalar::expr).collect() },
        );
        Ok(())
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Scalar(word) => word.word() == Some(0),
        Value::Group(group) => group.items.iter().all(is_zero),
        _ => false,
    }
}

fn input_kind(state: &ast::State, shape: &Shape) -> InputKind {
    match state.kind {
        StateKind::Var | StateKind::Counter => InputKind::Var,
        StateKind::Queue => InputKind::Queue,
        StateKind::Shared | StateKind::Rom => InputKind::Memory,
        StateKind::Const => super::table::table_kind(shape),
    }
}

fn input_columns(state: &ast::State, shape: &Shape) -> Vec<ir::Column> {
    match input_kind(state, shape) {
        InputKind::Var => shape.stored_columns(&state.name.text),
        _ => shape.columns(&state.name.text),
    }
}
