//! `.field` and `[index]`, on values and on storage alike.

use super::*;
use crate::check::suggest;
use crate::check::value::{Sparse, Store};
use crate::ir::{MemoryId, Piece, Slot};

/// One step into a value.
pub enum Step<'a> {
    Field(&'a ast::Name),
    Index(Value<'a>, Span),
}

impl Step<'_> {
    /// The item of the group that it names, if that is known and there.
    pub fn position_in(&self, group: &Group) -> Option<usize> {
        let position = match (self, &group.kind) {
            (Step::Field(name), GroupKind::Record(record)) => {
                record.names.iter().position(|n| *n == name.text)
            }
            (Step::Field(name), GroupKind::Tuple) => name.text.parse().ok(),
            (Step::Index(Value::Scalar(index), _), GroupKind::List | GroupKind::Tuple)
                if index.is_integer() =>
            {
                usize::try_from(index.word()?).ok()
            }
            _ => None,
        };
        position.filter(|&position| position < group.items.len())
    }
}

impl<'a> Checker<'a> {
    /// Evaluates a chain of fields and indices, but does not yet read shared memory.
    pub fn unloaded(&mut self, expr: &'a ast::Expr) -> Res<Value<'a>> {
        let (whole, step) = match &expr.kind {
            ast::ExprKind::Field(whole, name) => (self.unloaded(whole)?, Step::Field(name)),
            ast::ExprKind::Index(whole, index) => {
                (self.unloaded(whole)?, Step::Index(self.value(index)?, index.span))
            }
            _ => return self.value(expr),
        };
        self.descend(&whole, &step, expr.span)
    }

    pub fn descend(&mut self, whole: &Value<'a>, step: &Step<'a>, span: Span) -> Res<Value<'a>> {
        if let Value::Group(group) = whole
            && let Some(position) = step.position_in(group)
        {
            return Ok(group.items[position].clone());
        }
        match step {
            Step::Field(name) => self.field(whole, name, span),
            Step::Index(Value::Range(range), at) => self.slice(whole, range, *at),
            Step::Index(index, at) => {
                let index = self.as_type(index, Type::Int, *at)?;
                self.index(whole, index, self.shown(span))
            }
        }
    }

    fn field(&mut self, whole: &Value<'a>, name: &'a ast::Name, span: Span) -> Res<Value<'a>> {
        let mut known: Vec<&str> = match whole {
            Value::Packet(_, contents) => contents_names(contents),
            Value::Group(group) => match &group.kind {
                GroupKind::Record(record) => record.names.iter().map(String::as_str).collect(),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        if let Value::Packet(handle, _) = whole {
            let part = |ty, slot| {
                Ok(Scalar::new(ty, Expr::Packet(self.current_handle(handle).operand(), slot))
                    .into())
            };
            match name.text.as_str() {
                own if known.contains(&own) || own.parse::<usize>().is_ok() => {
                    return self.descend(&self.contents(whole), &Step::Field(name), span);
                }
                "id" => return part(Type::Int, Slot::Id),
                "src" => return part(Type::Node, Slot::Src),
                _ => known.extend(["id", "src"]),
            }
        }
        let hint = match whole {
            Value::Queue(..) => {
                "a queue's packets have the fields: use `q[i].x` or `for p in q`".into()
            }
            _ if known.is_empty() => "records have named fields, and tuples `.0`, `.1`, …".into(),
            _ => suggest::among(&name.text, &known, "its fields are"),
        };
        error(name.span, format!("{} has no field `{}`", whole.describe(), name.text), hint)
    }

    fn slice(&mut self, whole: &Value<'a>, range: &Rc<Range>, span: Span) -> Res<Value<'a>> {
        let indices = self.known_items(&Value::Range(range.clone()), span, "a slice's range")?;
        let items = indices
            .into_iter()
            .map(|(_, index)| self.descend(whole, &Step::Index(index, span), span));
        Ok(Value::list(items.collect::<Res<_>>()?))
    }

    fn index(&mut self, whole: &Value<'a>, index: Scalar, span: Span) -> Res<Value<'a>> {
        match whole {
            Value::Array(array) => {
                // The machine checks the index of a plain array itself.
                let plain = array.start.is_none()
                    && !array.element.contains(&|part| matches!(part, Shape::Array(..)));
                let index = if array.stores.len() > 1 { self.share(index) } else { index };
                let checked = !plain || index.word().is_some();
                Ok(array.get(
                    if checked { self.within_bounds(index, array.len, span)? } else { index },
                    span,
                ))
            }
            Value::Group(group) if matches!(group.kind, GroupKind::List | GroupKind::Tuple) => {
                if index.word().is_some() || group.items.is_empty() {
                    let failure = self.within_bounds(index, group.items.len(), span)?;
                    let shape = group.items.first().and_then(Value::shape).unwrap_or(Shape::INT);
                    return Ok(shape.build(&mut |ty| failure.clone().typed(ty)));
                }
                if let Some(table) = self.table(group, span)? {
                    return self.index(&Value::Array(table), index, span);
                }
                let index = self.within_bounds(index, group.items.len(), span)?;
                let index = if self.in_rule() { self.spill(&index) } else { index };
                self.choose(&group.items, 0, &index, span)
            }
            Value::Sparse(sparse) => self.nth_present(sparse, index, span),
            Value::Range(range) => {
                let index = self.share(index);
                let inside = Scalar::int(0)
                    .at_most(index.clone())
                    .and(index.clone().less(range.to.clone() - range.from.clone()));
                let message =
                    || vec![Piece::Literal("the range has no item ".into()), index.piece()];
                Ok(self
                    .guard(inside, range.nth(index.clone()), message, "items count from 0", span)?
                    .into())
            }
            Value::Queue(queue, contents) => {
                let handle = Scalar::new(Type::Int, Expr::Nth(*queue, index.operand(), span));
                Ok(Value::Packet(handle, contents.clone()))
            }
            Value::Memory(memory, contents) => {
                let (memory, index, mut columns) = (*memory, index.operand(), 0..);
                Ok(contents.build(&mut |ty| {
                    let column = columns.next().unwrap_or_default();
                    Scalar::new(ty, Expr::Cell { memory, index: index.clone(), column, span })
                }))
            }
            Value::Packet(_, contents) if matches!(**contents, Shape::Array(..)) => {
                self.descend(&self.contents(whole), &Step::Index(index.into(), span), span)
            }
            _ => {
                let hint = match whole {
                    Value::Scalar(_) => {
                        "a `var` is one value per processor: read a neighbour's with `x@east` in a `step`, or declare an array, `var x: [int; k]`"
                    }
                    _ => "arrays, lists, queues and shared memory have indices",
                };
                error(span, format!("{} cannot be indexed", whole.describe()), hint)
            }
        }
    }

    fn within_bounds(&mut self, index: Scalar, len: usize, span: Span) -> Res<Scalar> {
        let index = self.share(index);
        let message = || {
            vec![
                Piece::Literal("index ".into()),
                index.piece(),
                Piece::Literal(format!(" is outside an array of {len}")),
            ]
        };
        self.guard(
            index.is_below(len),
            index.clone(),
            message,
            &format!("its indices are 0..{len}"),
            span,
        )
    }

    /// Picks among items, the first of which has index `first`, by halving.
    fn choose(
        &mut self,
        items: &[Value<'a>],
        first: usize,
        index: &Scalar,
        span: Span,
    ) -> Res<Value<'a>> {
        if let [only] = items {
            return Ok(only.clone());
        }
        let half = items.len() / 2;
        let low = self.choose(&items[..half], first, index, span)?;
        let high = self.choose(&items[half..], first + half, index, span)?;
        self.select(&index.clone().less(Scalar::count(first + half)), &low, &high, span)
    }

    fn nth_present(&mut self, list: &Sparse<'a>, index: Scalar, span: Span) -> Res<Value<'a>> {
        self.pure(Purity::Expression, span, |this| {
            let (index, mut before, mut chosen) =
                (this.spill(&index), Scalar::int(0), Value::Never);
            for (present, item) in &list.items {
                let is_next = present.clone().and(before.clone().equals(index.clone()));
                chosen = this.select(&is_next, &this.only_if(&is_next, item), &chosen, span)?;
                chosen = this.hold(chosen, span)?;
                before = this.share(before + present.clone());
            }
            let outside = index.clone().less(Scalar::int(0)).or(before.at_most(index.clone()));
            let message = vec![Piece::Literal("the list has no item ".into()), index.piece()];
            let fail = Stmt::Fail { message, hint: "keep the index below `len(…)`".into(), span };
            this.emit(Stmt::If(outside.expr(), vec![fail], Vec::new()));
            Ok(if let Value::Never = chosen { Scalar::int(0).into() } else { chosen })
        })
    }

    /// A static list as a table that the machine can index.
    fn table(&mut self, list: &Rc<Group<'a>>, span: Span) -> Res<Option<Rc<Array>>> {
        if let Some(table) = self.storage.table_of(list) {
            return Ok(Some(table));
        }
        let whole = Value::Group(list.clone());
        let Some(Shape::Array(element, len)) = list.is_static.then(|| whole.shape()).flatten()
        else {
            return Ok(None);
        };
        // Its rows may mix ints and floats, which only a choice among them would notice.
        if self.mode.in_formula && element.columns("").iter().any(|it| it.ty == Type::Float) {
            return Ok(None);
        }
        self.check_length(list.words, span)?;
        let mut strands = vec![Vec::new(); element.strand_count()];
        list.items.iter().for_each(|item| deal(item, &element, &mut strands));
        let stores = strands
            .into_iter()
            .map(|words| Store::Table(self.storage.add_table(words.into())))
            .collect();
        let table = Rc::new(Array {
            element: (*element).clone(),
            len,
            stores,
            start: None,
            constants: None,
        });
        self.storage.keep_table(list, table.clone());
        Ok(Some(table))
    }

    /// Reads the shared cell that a value names, if it names one.
    pub fn load(&mut self, value: Value<'a>, span: Span) -> Res<Value<'a>> {
        if !self.storage.has_memory() || self.mode.observing || value.is_static() {
            return Ok(value);
        }
        let mut cell = None;
        value.visit(&mut |leaf| cell = cell.take().or_else(|| cell_within(leaf)));
        let Some((memory, index, place)) = cell else { return Ok(value) };
        self.in_step(span, "shared memory is read")?;
        let types: Vec<_> =
            self.storage.memory(memory).columns.iter().map(|column| column.ty).collect();
        let locals = match self.cell_in_hand(memory, &index) {
            Some(locals) => locals,
            None => types.into_iter().map(|ty| self.storage.state_local(ty)).collect(),
        };
        self.keep_in_hand(memory, &index, &locals);
        if let Some(accesses) = &mut self.verb.accesses {
            accesses.note_columns(place, &value);
        }
        let (into, words): (Vec<_>, Vec<_>) = locals.into_iter().unzip();
        self.emit(Stmt::Read { memory, index, into, span: place });
        Ok(value.map_leaves(|leaf| with_cell_read(leaf, &words)))
    }

    pub fn in_step(&self, span: Span, what: &str) -> Res<()> {
        if self.mode.code == Code::Step && self.mode.reach == Reach::Step {
            return Ok(());
        }
        error(span, format!("{what} only inside a `step`"), "it takes a step: write `step { … }`")
    }

    pub fn may_write_cell(&self, memory: MemoryId, span: Span) -> Res<()> {
        let memory = self.storage.memory(memory);
        if memory.rom {
            let message = format!("`{}` is a `rom` and cannot be written", memory.name);
            return error(span, message, "declare it `shared`");
        }
        self.in_step(span, "shared memory is written")
    }
}

fn contents_names(contents: &Shape) -> Vec<&str> {
    match contents {
        Shape::Record(record) => record.names.iter().map(String::as_str).collect(),
        _ => Vec::new(),
    }
}

fn cell_within(leaf: &Scalar) -> Option<(MemoryId, Expr, Span)> {
    match leaf.term()? {
        Expr::Cell { memory, index, span, .. } => Some((*memory, (**index).clone(), *span)),
        _ => leaf.as_choice()?[1..].iter().find_map(cell_within),
    }
}

fn with_cell_read(leaf: &Scalar, words: &[Scalar]) -> Scalar {
    match (leaf.term(), leaf.as_choice()) {
        (Some(Expr::Cell { column, .. }), _) => words[*column].clone(),
        (_, Some([condition, a, b])) => {
            condition.select(with_cell_read(&a, words), with_cell_read(&b, words))
        }
        _ => leaf.clone(),
    }
}

/// Appends a static value's words to their strands.
fn deal(value: &Value, shape: &Shape, strands: &mut [Vec<ir::Word>]) {
    match (value, shape) {
        (Value::Scalar(Scalar::Const(ty, word)), Shape::Word(Type::Float))
            if *ty != Type::Float =>
        {
            strands[0].push((*word as f64).to_bits() as ir::Word)
        }
        (Value::Scalar(Scalar::Const(_, word)), _) => strands[0].push(*word),
        (Value::Group(list), Shape::Array(element, _)) => {
            list.items.iter().for_each(|item| deal(item, element, strands))
        }
        (Value::Group(group), _) => {
            let mut first = 0;
            for (item, part) in group.items.iter().zip(shape.parts()) {
                deal(item, part, &mut strands[first..]);
                first += part.strand_count();
            }
        }
        _ => {}
    }
}
