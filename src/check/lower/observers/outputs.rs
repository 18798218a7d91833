//! State as rows: `output` and `sorted`.

use super::*;
use crate::check::lower::expressions::calls;
use crate::check::lower::expressions::folds;
use crate::ir::{Column, Domain, Listing, OutputShape, Rule, Slot, Uses};

/// Which rows a listing has, and in what order. Each may be a function of the item.
#[derive(Default)]
struct Selection<'g, 'a> {
    index: Option<&'g Given<'a>>,
    filter: Option<&'g Given<'a>>,
    /// Whether an array's elements are rows of their own.
    elements: bool,
}

type Row<'f, 'a> = &'f mut dyn FnMut(&mut Checker<'a>, &Value<'a>) -> Res<Vec<Scalar>>;

impl<'a> Checker<'a> {
    /// A row for each processor, packet or cell of the subject, or for each item of `[E for …]`.
    /// Gives the subject's value too, unless it is such a list.
    fn listing(
        &mut self,
        subject: &Given<'a>,
        selection: &Selection<'_, 'a>,
        row: Row<'_, 'a>,
    ) -> Res<(Listing, Value<'a>)> {
        let (span, view, mut width) = (subject.span, self.current(subject.span)?, 0);
        let (body, value) = self.capture(Purity::Expression, |this| {
            let emit = &mut |this: &mut Self, item: Value<'a>, present| {
                let emit_row =
                    |this: &mut Self| this.emit_row((&item, present), selection, row, span);
                this.with(|mode| mode.initial = false, emit_row).map(|row| width = row.max(width))
            };
            if let Some(generator) = folds::generator_in(subject) {
                return this.generate(generator, 0, false, emit).map(|_| Value::Never);
            }
            let value = this.arg(subject)?;
            match &value {
                Value::Queue(..) | Value::Collection(_) => this.iterate(&value, span, emit)?,
                _ if selection.elements && value.len().is_some() => {
                    this.iterate(&value, span, emit)?
                }
                Value::Memory(..) => {
                    let cell =
                        this.descend(&value, &Step::Index(Scalar::here().into(), span), span)?;
                    this.under(None, |this| emit(this, cell, Scalar::TRUE))?
                }
                _ => emit(this, value.clone(), Scalar::TRUE)?,
            }
            Ok(value)
        })?;
        let domain = match value {
            Value::Memory(memory, _) => {
                if self.facts_of_body(&body).state {
                    return error(
                        span,
                        "the rows of memory cannot depend on a processor's state",
                        "use the cell, and `id` as its index",
                    );
                }
                Domain::first(self.storage.memory(memory).cells)
            }
            Value::Collection(_) => Domain::first(1),
            _ => view.domain.clone(),
        };
        Ok((Listing { rule: Rule { domain, body }, width }, value))
    }

    fn emit_row(
        &mut self,
        (item, present): (&Value<'a>, Scalar),
        selection: &Selection<'_, 'a>,
        row: Row<'_, 'a>,
        span: Span,
    ) -> Res<usize> {
        let option = |this: &mut Self, option: &Given<'a>, ty| {
            let value = match this.arg(option)? {
                function if calls::is_callable(&function) => {
                    this.apply(&function, [item.clone()], option.span)?
                }
                value => value,
            };
            this.as_type(&value, ty, option.span)
        };
        let wanted = present.and(selection.filter.map_or(Ok(Scalar::TRUE), |filter| {
            self.term(|this| option(this, filter, Type::Bool))
        })?);
        // The columns are needed even where no row is wanted.
        let (stmts, built) = self.collect(|this| {
            this.region(span, Blame::Nothing, |this| {
                let (view, mut index) = (
                    this.current(span)?,
                    selection.index.map(|index| option(this, index, Type::Int)).transpose()?,
                );
                if this.view.is_some() && (selection.elements || index.is_some()) {
                    index = index.or(Some(view.id_of(Scalar::here())));
                    index = index.map(|index| view.part() * Scalar::int(1 << 32) + index);
                }
                let values: Vec<_> = row(this, item)?.iter().map(Scalar::expr).collect();
                let width = values.len();
                this.emit(Stmt::Emit { index: index.as_ref().map(Scalar::expr), values });
                Ok(width)
            })
        });
        match wanted.word() {
            Some(1) => self.blocks.append(stmts),
            _ => self.emit_if(span, &wanted, stmts, Default::default()),
        }
        built
    }

    pub fn sorted(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let span = call.span;
        self.observers_only("sorted", span)?;
        let ([subject], [index, by, kept]) = call.take(["x"], ["index", "by", "item"])?;
        let (by, kept, view, mut keys) =
            (self.optional_arg(by)?, self.optional_arg(kept)?, self.current(span)?, 0);
        let row = &mut |this: &mut Self, item: &Value<'a>| {
            let key = this.mapped(by.as_ref(), item)?;
            let mut words = if view.has_many_parts() { vec![view.part()] } else { Vec::new() };
            words.extend(this.ordered_words(&key, span)?);
            keys = words.len();
            if by.is_some() || kept.is_some() {
                let kept = this.mapped(kept.as_ref(), item)?;
                words.extend(this.words(&kept, span)?);
            }
            Ok(words)
        };
        let (items, value) =
            self.listing(subject, &Selection { index, filter: None, elements: true }, row)?;
        let unordered = Selection { elements: true, ..Selection::default() };
        let (original, _) =
            self.with(|mode| mode.initial = true, |this| this.listing(subject, &unordered, row))?;
        if !self.facts_of_body(&items.rule.body).outer.is_empty() {
            return error(
                span,
                "`sorted` cannot depend on one processor's loop or `let`",
                "write it directly in the `check`",
            );
        }
        let storage = match value {
            Value::Memory(memory, _) => vec![Storage::Memory(memory)],
            _ => {
                let uses = Uses::of_body(&original.rule.body);
                let read = uses
                    .fields_read
                    .into_iter()
                    .map(Storage::Field)
                    .chain(uses.queues_read.into_iter().map(Storage::Queue))
                    .collect::<Vec<_>>();
                let twins = self
                    .storage
                    .twins
                    .iter()
                    .filter(|(_, (_, twin))| twin.is_some_and(|twin| read.contains(&twin)));
                let mut storage: Vec<_> = twins.map(|(storage, _)| *storage).collect();
                storage.sort();
                storage
            }
        };
        let register = self.storage.add_register(false, Blame::Run);
        self.emit_op(
            span,
            OpKind::Sorted(register, Box::new(ir::Sorted { items, original, keys, storage })),
        );
        Ok(Scalar::new(Type::Bool, Expr::Register(register)).into())
    }

    pub fn output(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        let ast::StmtKind::Output { name, value, options } = &stmt.kind else { return Ok(()) };
        let source = match value {
            Some(value) => Source::Syntax(value),
            None => Source::Value(
                self.with(|mode| mode.observing = true, |this| this.name(&name.text, name.span))?,
            ),
        };
        let subject = Given {
            name: None,
            source,
            span: value.as_ref().map_or(name.span, |value| value.span),
        };
        let output =
            self.rows(&name.text, &subject, &Call::written("output", options, stmt.span, true))?;
        if let Some(earlier) = self.program.outputs.iter().position(|other| other.name == name.text)
        {
            if self.job.purpose == Purpose::Run {
                return error(
                    name.span,
                    format!("there are two outputs called `{}`", name.text),
                    "write `output other_name = …`",
                );
            }
            self.program.outputs.remove(earlier);
        }
        self.program.outputs.push(output);
        Ok(())
    }

    pub fn rows(&mut self, name: &str, subject: &Given<'a>, options: &Call<'a>) -> Res<ir::Output> {
        let ([], [index, filter, by, size]) =
            options.take([], ["index", "where", "by", "shape"])?;
        let (span, mut columns, mut of_packets) = (subject.span, Vec::new(), false);
        let (prepare, (mut rows, value, size)) = self.observing(|this| {
            let (by, size) =
                (this.optional_arg(by)?, size.map(|size| this.picture_size(size)).transpose()?);
            let row = &mut |this: &mut Self, item: &Value<'a>| {
                let value = this.mapped(by.as_ref(), item)?;
                let Some(shape) = value.shape().map(|shape| shape.contents()) else {
                    let hint = "output a `var`, a `queue`, shared memory, or an expression of them";
                    return error(span, format!("{} cannot be an output", value.describe()), hint);
                };
                this.check_row_width(&shape, span)?;
                let mut words = this.words_as(&value, &shape, span)?;
                columns = shape.columns(name);
                if let (Value::Packet(handle, _), None) = (item, &by) {
                    let id = Scalar::new(Type::Int, Expr::Packet(handle.operand(), Slot::Id));
                    of_packets = true;
                    words.splice(0..0, [Scalar::here(), id]);
                    columns.splice(
                        0..0,
                        [("node", Type::Node), ("id", Type::Int)]
                            .map(|(name, ty)| Column { name: name.into(), ty }),
                    );
                }
                Ok(words)
            };
            let (rows, value) =
                this.listing(subject, &Selection { index, filter, elements: false }, row)?;
            Ok((rows, value, size))
        })?;
        let shape = match value {
            _ if of_packets => OutputShape::Packets,
            Value::Queue(..) | Value::Memory(..) | Value::Collection(_) | Value::Never => {
                OutputShape::List
            }
            _ if index.is_some() || filter.is_some() => OutputShape::List,
            _ if by.is_none() && !self.facts_of_body(&rows.rule.body).is_local() => {
                rows.rule.domain = Domain::first(1);
                OutputShape::List
            }
            _ if rows.rule.domain.len() < self.program.topology.size() => OutputShape::List,
            _ => OutputShape::Grid,
        };
        Ok(ir::Output { name: name.into(), columns, shape, size, prepare: prepare.into(), rows })
    }

    fn picture_size(&mut self, arg: &Given<'a>) -> Res<[usize; 2]> {
        let value = self.arg(arg)?;
        let size =
            self.convert(&value, &Shape::Tuple(Rc::new([Shape::INT, Shape::INT])), arg.span)?;
        let [height, width] = [0, 1]
            .map(|i| self.known_count(&size.item(i, arg.span), 1, arg.span, "a side of `shape`"));
        Ok([height?, width?])
    }
}
