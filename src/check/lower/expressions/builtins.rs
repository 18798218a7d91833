//! Which code answers for each built-in, and the small ones that belong nowhere else.

use super::*;
use crate::check::builtins::Builtin;
use crate::check::value::Sparse;
use crate::ir::Unary;

impl<'a> Checker<'a> {
    /// A built-in that is named without arguments.
    pub fn builtin_value(&mut self, builtin: Builtin, span: Span) -> Res<Value<'a>> {
        use Builtin::*;
        if let Some(measure) = builtin.measure() {
            return self.measure(measure, builtin.name(), span);
        }
        match builtin {
            _ if builtin.is_function() => Ok(Value::Builtin(builtin)),
            _ if builtin.is_word() => Ok(Value::text(builtin.name())),
            MaxLinkLoad => self.max_link_load(builtin.name(), span).map(Value::from),
            InputRows => Ok(self.input_rows()),
            Now => Ok(Scalar::new(Type::Int, Expr::Now).into()),
            None => Ok(Scalar::NO_LINK.into()),
            Oldest => Ok(Scalar::int(0).into()),
            Land => self.land(span).map(|()| Value::Unit),
            Left => match self.mode.journey.and_then(|journey| journey.left) {
                Some(left) => Ok(Scalar::new(Type::Int, Expr::Local(left)).into()),
                _ => error(
                    span,
                    "`left` has a value only in a `priority`",
                    "the link to col − 1 is `west`",
                ),
            },
            Rows | Columns | Snake => {
                self.view_value(builtin, &Call::written(builtin.name(), &[], span, true))
            }
            _ => self.place_value(builtin, span),
        }
    }

    pub fn builtin_call(&mut self, builtin: Builtin, call: &Call<'a>) -> Res<Value<'a>> {
        use Builtin::*;
        let span = call.span;
        let (number, float) = (Type::Int, Type::Float);
        match builtin {
            Len | Count if self.counts_graphs_links(call) => self.degree(span).map(Value::from),
            Sum | Mean | Min | Max | All | Any | Count => self.fold(builtin, call),
            Int => self.convert_to_int(call),
            Float => Ok(self.typed_arg(call.only("x")?, float)?.into()),
            Sqrt => self.unary(Unary::Sqrt, float, call),
            Sin => self.unary(Unary::Sin, float, call),
            Cos => self.unary(Unary::Cos, float, call),
            Exp => self.unary(Unary::Exp, float, call),
            Ln => self.unary(Unary::Ln, float, call),
            CountOnes => self.unary(Unary::CountOnes, number, call),
            LeadingZeros => self.unary(Unary::LeadingZeros, number, call),
            TrailingZeros => self.unary(Unary::TrailingZeros, number, call),
            Len => {
                let list = self.arg(call.only("list")?)?;
                self.pure(Purity::Expression, span, |this| {
                    this.length(&list, call.args[0].span).map(Value::from)
                })
            }
            Reverse => self.reverse(call),
            Random => self.random(call),
            Destination => self.destination(call),
            LinkLoad => self.link_load(call),
            Percentile => self.percentile(call),
            Tick => self.tick(call),
            Push => self.push(call),
            Sort => self.sort(call),
            Exchange => self.exchange(call),
            Decode => self.decode(call),
            Anywhere | Everywhere => self.barrier(builtin == Everywhere, call),
            Total | Highest | Lowest => self.reduce(builtin, call),
            Initial => self.initial(call),
            Sorted => self.sorted(call),
            At => Ok(Value::Remote(self.typed_arg(call.only("v")?, Type::Node)?)),
            PhaseSteps | PhaseMaxQueue => {
                let name = self.text_arg(call.only("name")?, "a phase's name")?;
                let measure = if builtin == PhaseSteps {
                    ir::Measure::PhaseSteps
                } else {
                    ir::Measure::PhaseMaxQueue
                };
                self.measure(measure(name), builtin.name(), span)
            }
            RowsOf | ShapeOf => self.input_size(builtin == ShapeOf, call),
            Rows | Columns | Snake | Axes | Blocks | Region | Subcubes => {
                self.view_value(builtin, call)
            }
            Pattern => {
                let hint =
                    "write `input var x: int = pattern(…)` or `input queue q: Packet = pattern(…)`";
                error(span, "`pattern` is legal only as the default of an `input`", hint)
            }
            Mesh | Torus | Hypercube | Butterfly | Complete | Graph | Pram => error(
                span,
                "a machine is not a value",
                format!("declare it: `machine {}`", self.source(span)),
            ),
            _ if builtin.is_function() => self.place_call(builtin, call),
            _ => error(
                span,
                format!("`{}` is not a function", builtin.name()),
                "leave out the parentheses",
            ),
        }
    }

    fn unary(&mut self, op: Unary, ty: Type, call: &Call<'a>) -> Res<Value<'a>> {
        let operand = self.typed_arg(call.only("x")?, ty)?;
        self.unless_failing(operand.unary(op, ty, self.shown(call.span))).map(Value::from)
    }

    fn convert_to_int(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let arg = call.only("x")?;
        let value = self.arg(arg)?;
        let word = self.as_scalar(&value, arg.span)?;
        match word.ty() {
            Type::Float => self
                .unless_failing(word.unary(Unary::Floor, Type::Int, self.shown(call.span)))
                .map(Value::from),
            _ => Ok(word.typed(Type::Int).into()),
        }
    }

    pub fn length(&mut self, list: &Value<'a>, span: Span) -> Res<Scalar> {
        Ok(match list {
            Value::Queue(queue, _) => Scalar::new(Type::Int, Expr::Count(*queue)),
            Value::Memory(memory, _) => Scalar::count(self.storage.memory(*memory).cells),
            Value::Collection(name) => self.observed_count(*name, span)?,
            Value::Range(range) => {
                let len =
                    self.arithmetic(ir::Binary::Sub, range.to.clone(), range.from.clone(), span)?;
                self.arithmetic(ir::Binary::Max, len, Scalar::int(0), span)?.typed(Type::Int)
            }
            Value::Sparse(sparse) => sparse
                .items
                .iter()
                .fold(Scalar::int(0), |count, (present, _)| self.share(count + present.clone())),
            _ => match list.len() {
                Some(len) => Scalar::count(len),
                None => return self.mismatch("a list, array, range or queue", list, span),
            },
        })
    }

    fn reverse(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let arg = call.only("items")?;
        Ok(match self.arg(arg)? {
            Value::Range(range) => {
                Value::Range(Rc::new(Range { reversed: !range.reversed, ..(*range).clone() }))
            }
            Value::Sparse(list) => {
                let items = list.items.iter().rev().cloned().collect();
                Value::Sparse(Rc::new(Sparse { items, never_empty: list.never_empty }))
            }
            list => {
                let items = self.known_items(&list, arg.span, "the length of a reversed list")?;
                Value::list(items.into_iter().rev().map(|(_, item)| item).collect())
            }
        })
    }

    fn random(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let arg = call.only("k")?;
        let span = self.shown(call.span);
        let bound = self.arg(arg)?;
        if bound.shape() == Some(Shape::Word(Type::Float)) {
            let hint = "for a float below 1, write `random(1_000_000) / 1e6`";
            return error(
                arg.span,
                "`random(k)` draws an int from `0..k`, so k cannot be a float",
                hint,
            );
        }
        let bound = self.as_type(&bound, Type::Int, arg.span)?;
        self.draw(&bound, span)
    }

    pub fn draw(&mut self, bound: &Scalar, span: Span) -> Res<Value<'a>> {
        if self.mode.observing {
            return error(
                span,
                "an observer cannot draw random numbers",
                "draw into a `var` or `let` before it",
            );
        }
        self.pure(Purity::Expression, span, |this| {
            Ok(this.spill(&Scalar::new(Type::Int, Expr::Random(bound.operand(), span))).into())
        })
    }

    fn tick(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let ([counter], [by]) = call.take(["counter"], ["by"])?;
        self.rule_only(call.span, "`tick`")?;
        let target = self.arg(counter)?;
        let by = by.map_or(Ok(Scalar::int(1)), |by| self.typed_arg(by, Type::Int))?;
        let (into, value) = self.storage.state_local(Type::Int);
        let leaf = self.as_scalar(&target, counter.span).unwrap_or(Scalar::int(0));
        let tick = self.tick_of(&leaf, &by, into, counter.span)?;
        self.emit(tick);
        Ok(value.into())
    }

    fn tick_of(&self, counter: &Scalar, by: &Scalar, into: LocalId, span: Span) -> Res<Stmt> {
        if let Some([condition, a, b]) = counter.as_choice() {
            let [a, b] = [a, b].map(|counter| self.tick_of(&counter, by, into, span));
            return Ok(Stmt::If(condition.expr(), vec![a?], vec![b?]));
        }
        match counter.term() {
            Some(Expr::Field(place)) => match self.storage.usage(place.field) {
                FieldUse::Counter(modulus) => Some((place, modulus)),
                _ => None,
            },
            _ => None,
        }
        .map(|(place, modulus)| Stmt::Tick {
            place: ir::Place { span: self.shown(span), ..place.clone() },
            by: by.expr(),
            modulus,
            into,
        })
        .map_or_else(
            || {
                error(
                    span,
                    "`tick` needs one counter",
                    "declare `counter turn[k] mod m`, and write `tick(turn[j])`",
                )
            },
            Ok,
        )
    }

    fn barrier(&mut self, everywhere: bool, call: &Call<'a>) -> Res<Value<'a>> {
        let (arg, span) = (call.only("condition")?, call.span);
        if self.mode.observing {
            return self.observed_anywhere(everywhere, arg, span);
        }
        let unconditional =
            self.mode.code == Code::Term && self.flow.level() == self.mode.outer_regions;
        if self.in_rule() && !unconditional {
            let message = format!(
                "only the controller can ask `{}`, and not under a local condition",
                call.name
            );
            return error(
                span,
                message,
                format!("ask before: `let answer = {}`", self.source(span)),
            );
        }
        let holds = self.term(|this| this.typed_arg(arg, Type::Bool))?;
        let holds = self.detach(&holds, || {
            Diagnostic::at(arg.span, "this condition depends on a variable of the function")
                .hint("make the function a `proc`")
        })?;
        let (into, domain) = (self.storage.add_register(false, Blame::Run), self.domain(span)?);
        let condition = self.spend(&if everywhere { !holds } else { holds });
        self.emit_op(span, OpKind::Barrier { into, domain, condition });
        let found = Scalar::new(Type::Bool, Expr::Register(into));
        Ok(if everywhere { !found } else { found }.into())
    }
}
