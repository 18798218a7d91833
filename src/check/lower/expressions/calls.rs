//! Calls. Every one is inlined.

use super::*;
use crate::check::limits::MAX_CALL_DEPTH;
use crate::check::modules::PRELUDE;
use crate::check::value::Record;
use smallvec::SmallVec;

/// A call takes about as long as this many expressions.
const CALL_FUEL: u64 = 4;

/// What a parameter is bound to.
#[derive(Clone)]
enum Passed<'a> {
    Value(Value<'a>),
    /// Storage, by reference.
    State(Value<'a>),
    Variable(Rc<Variable<'a>>),
}

type Arguments<'a> = SmallVec<[Option<(Passed<'a>, Span)>; 3]>;

pub fn is_callable(value: &Value) -> bool {
    matches!(value, Value::Function(_) | Value::Builtin(_) | Value::Constructor(_))
}

impl<'a> Checker<'a> {
    pub fn call(
        &mut self,
        name: &'a ast::Name,
        args: &'a [ast::Arg],
        span: Span,
        wanted: bool,
    ) -> Res<Value<'a>> {
        let callee = self.unshadowed(&name.text, name.span, is_callable)?;
        self.invoke(&callee, &Call::written(&name.text, args, span, wanted))
    }

    /// Calls a function that was passed to a built-in.
    pub fn apply<const N: usize>(
        &mut self,
        callee: &Value<'a>,
        values: [Value<'a>; N],
        span: Span,
    ) -> Res<Value<'a>> {
        if !is_callable(callee) {
            let hint = if N == 1 { "write `p => …`" } else { "write `(a, b) => …`" };
            return error(span, format!("expected a function, found {}", callee.describe()), hint);
        }
        let args = values
            .into_iter()
            .map(|value| Given { name: None, source: Source::Value(value), span })
            .collect();
        self.invoke(callee, &Call { name: "this function", args, span, wanted: true })
    }

    pub fn invoke(&mut self, callee: &Value<'a>, call: &Call<'a>) -> Res<Value<'a>> {
        // Named arguments are found by searching.
        let named = call.args.iter().filter(|arg| arg.name.is_some()).count();
        self.burn(CALL_FUEL + (call.args.len() * named) as u64 / 8, call.span)?;
        match callee {
            Value::Builtin(builtin) => self.builtin_call(*builtin, call),
            Value::Function(function) => self.inline(function, call),
            Value::Constructor(record) => self.construct(record, call),
            _ => {
                let message = format!("`{}` is {}, not a function", call.name, callee.describe());
                error(call.span, message, "leave out the parentheses; an index goes in `[…]`")
            }
        }
    }

    fn argument_values(&mut self, call: &Call<'a>) -> Res<Vec<Value<'a>>> {
        if call.args.iter().all(|arg| arg.syntax().is_some()) {
            return self.values(call.args.iter().filter_map(Given::syntax));
        }
        call.args.iter().map(|arg| self.arg(arg)).collect()
    }

    /// Fields that are left out are zero.
    fn construct(&mut self, record: &Rc<Record>, call: &Call<'a>) -> Res<Value<'a>> {
        let positions = call.positions(record.names.iter().map(String::as_str))?;
        self.check_length(Shape::Record(record.clone()).words(), call.span)?;
        let mut fields = vec![None; record.names.len()];
        for ((position, value), arg) in
            positions.into_iter().zip(self.argument_values(call)?).zip(&call.args)
        {
            fields[position] = Some(self.convert(&value, &record.shapes[position], arg.span)?);
        }
        let fields = fields
            .into_iter()
            .zip(&record.shapes)
            .map(|(field, shape)| field.unwrap_or_else(|| shape.zero()));
        Ok(Group::of(GroupKind::Record(record.clone()), fields.collect()))
    }

    fn inline(&mut self, function: &Rc<Function<'a>>, call: &Call<'a>) -> Res<Value<'a>> {
        let (positions, count, acts) = match &function.code {
            Callee::Fn(code) | Callee::Proc(code) => {
                let names = code.params.iter().map(|param| param.name.text.as_str());
                (
                    call.positions(names)?,
                    code.params.len(),
                    matches!(function.code, Callee::Proc(_)),
                )
            }
            Callee::Lambda(names, ..) => {
                (call.positions(names.iter().map(|name| name.text.as_str()))?, names.len(), true)
            }
        };
        let mut arguments: Arguments = smallvec::smallvec![None; count];
        if acts && self.mode.pure.is_none() {
            let keep = !matches!(function.code, Callee::Lambda(_, body) if !matches!(body.kind, ast::ExprKind::Block(_)));
            return self.scope(call.span, None, |this| {
                for (position, arg) in positions.into_iter().zip(&call.args) {
                    arguments[position] = Some((this.pass(arg, keep)?, arg.span));
                }
                this.enter(function, &arguments, call)
            });
        }
        for ((position, value), arg) in
            positions.iter().copied().zip(self.argument_values(call)?).zip(&call.args)
        {
            arguments[position] = Some((Passed::Value(value), arg.span));
        }
        let why = if acts { Purity::Expression } else { Purity::Function };
        if acts && matches!(function.code, Callee::Proc(_)) {
            for (position, arg) in positions.into_iter().zip(&call.args) {
                if let Some(variable) =
                    self.named_variable(arg)?.filter(|variable| variable.in_rule)
                {
                    arguments[position] = Some((Passed::Variable(variable), arg.span));
                }
            }
            return self.enter(function, &arguments, call);
        }
        loop {
            let start = self.checkpoint();
            match self.pure(why, call.span, |this| this.enter(function, &arguments, call)) {
                Err(Stop::Redo(blamed)) if start.precedes(blamed) => self.roll_back(start),
                result => return result,
            }
        }
    }

    fn named_variable(&mut self, arg: &Given<'a>) -> Res<Option<Rc<Variable<'a>>>> {
        match arg.syntax() {
            Some(ast::Expr { kind: ast::ExprKind::Name(_), span }) => {
                self.lookup(self.meaning(*span)?, *span)
            }
            _ => Ok(None),
        }
    }

    /// State and local variables go by reference, everything else by value.
    fn pass(&mut self, arg: &Given<'a>, keep: bool) -> Res<Passed<'a>> {
        if let Some(variable) = self.named_variable(arg)?
            && matches!(variable.kind, Kind::Let | Kind::Argument)
            && (variable.in_rule || !self.facts(&variable.value()).is_uniform())
        {
            return Ok(Passed::Variable(variable));
        }
        if let Some(expr) = arg.syntax()
            && self.names_state(expr)?
        {
            let path = self.path(expr)?;
            return Ok(Passed::State(self.follow(&path, expr.span)?));
        }
        Ok(match self.arg(arg)? {
            value if arg.syntax().is_none() => Passed::State(value),
            value if keep => {
                // A copy of state takes memory for as long as the proc runs.
                if !value.is_static() && self.facts(&value).changing {
                    self.count_memory(&value, arg.span);
                }
                Passed::Value(self.hold(value, arg.span)?)
            }
            value => Passed::Value(value),
        })
    }

    fn names_state(&mut self, expr: &'a ast::Expr) -> Res<bool> {
        match &expr.kind {
            ast::ExprKind::Field(whole, _) | ast::ExprKind::Index(whole, _) => {
                self.names_state(whole)
            }
            ast::ExprKind::Name(_) => {
                let variable = self.lookup(self.meaning(expr.span)?, expr.span)?;
                let stored = |value| !matches!(value, Value::Memory(..) | Value::Queue(..));
                Ok(variable.is_some_and(|variable| {
                    variable.kind == Kind::State && stored(variable.value())
                }))
            }
            _ => Ok(false),
        }
    }

    fn enter(
        &mut self,
        function: &Rc<Function<'a>>,
        arguments: &Arguments<'a>,
        call: &Call<'a>,
    ) -> Res<Value<'a>> {
        if self.mode.calls >= MAX_CALL_DEPTH {
            return self.too_deep(call.span);
        }
        self.keep_answer_in_place(function, call.span)?;
        let (outer, errors) = (self.mode, self.findings.errors.count());
        let env = self.names.switch_to(function.env.clone());
        self.mode.caller = self.shown(call.span);
        self.mode.path = self.site(call.span);
        self.mode.calls += 1;
        if let Callee::Fn(code) | Callee::Proc(code) = function.code {
            self.mode.in_answer |= self.job.modules.is_of_answer(code.name.span.file);
        }
        self.flow.calls.push(self.mode.caller);
        self.mode.first_target = self.flow.targets();
        let view = if function.keeps_view { &function.view } else { &self.view };
        let mut result = self.under(view.clone(), |this| match function.code {
            Callee::Fn(code) | Callee::Proc(code) => {
                this.function_body(function, code, arguments, call)
            }
            Callee::Lambda(names, body) => this.lambda_body(names, body, arguments, call),
        });
        self.flow.calls.pop();
        self.mode = outer;
        self.names.switch_to(env);
        if let (Err(Stop::Fatal(error)), Callee::Fn(code) | Callee::Proc(code)) =
            (&mut result, function.code)
            && error.message == emit::TOO_DEEP
        {
            self.explain_recursion(code, error);
        }
        if let Err(Stop::Error(error) | Stop::Fatal(error)) = &mut result {
            trace_call(error, call.span, outer);
        }
        for error in self.findings.errors.after(errors) {
            trace_call(error, call.span, outer);
        }
        Ok(match result? {
            Value::Scalar(word) if word.size() > 64 => self.share(word).into(),
            value => value,
        })
    }

    fn function_body(
        &mut self,
        function: &Rc<Function<'a>>,
        code: &'a ast::Function,
        arguments: &Arguments<'a>,
        call: &Call<'a>,
    ) -> Res<Value<'a>> {
        if !self.names.is_top_level(code.name.span) {
            self.bind(&code.name, Kind::Fixed("a function"), Value::Function(function.clone()));
        }
        for (position, (param, argument)) in code.params.iter().zip(arguments).enumerate() {
            let (mut passed, span) = match argument {
                Some(argument) => argument.clone(),
                None => {
                    let Some(default) = self.default_of(code, position) else {
                        return call.missing(&param.name.text);
                    };
                    let value = self.value(default)?;
                    (Passed::Value(self.hold(value, default.span)?), default.span)
                }
            };
            if let Some(ty) = &param.ty {
                passed = self.passed_as(passed, ty, span)?;
            }
            self.bind_argument(&param.name, passed)?;
        }
        let want = Want { value: call.wanted, exit: Some(Exit::Return) };
        let result = code.result.as_ref().map(|ty| self.shape(ty)).transpose()?;
        let value =
            self.target(Exit::Return, code.body.span, |this| this.block(&code.body, want))?;
        match result {
            Some(shape) if call.wanted => self.convert(&value, &shape, code.body.span),
            _ => Ok(value),
        }
    }

    /// A parameter's default, with the names that it uses in sight.
    fn default_of(&mut self, code: &'a ast::Function, position: usize) -> Option<&'a ast::Expr> {
        if let Some(default) = &code.params[position].default {
            return Some(default);
        }
        let (default, earlier) = self.inherited_default(code, position)?;
        for (theirs, own) in earlier.iter().zip(&code.params) {
            let variable = self.find(own.name.span)?;
            self.names.bind_local(&theirs.name, variable);
        }
        Some(default)
    }

    fn passed_as(&mut self, passed: Passed<'a>, ty: &'a ast::Type, span: Span) -> Res<Passed<'a>> {
        let shape = self.shape(ty)?;
        let value = match &passed {
            Passed::Value(value) | Passed::State(value) => value.clone(),
            Passed::Variable(variable) => variable.value(),
        };
        let holds = |contents: &Rc<Shape>| **contents == shape;
        if matches!(&value, Value::Packet(_, c) | Value::Queue(_, c) | Value::Memory(_, c) if holds(c))
        {
            return Ok(passed);
        }
        let converted = self.convert(&value, &shape, span)?;
        let exact = value.shape().and_then(|own| own.join(&shape)).is_some()
            && shape != Shape::Word(Type::Float);
        Ok(match passed {
            Passed::State(_) | Passed::Variable(_)
                if exact || value.shape().as_ref() == Some(&shape) =>
            {
                passed
            }
            _ => Passed::Value(self.hold(converted, span)?),
        })
    }

    fn lambda_body(
        &mut self,
        names: &'a [ast::Name],
        body: &'a ast::Expr,
        arguments: &Arguments<'a>,
        call: &Call<'a>,
    ) -> Res<Value<'a>> {
        for (name, argument) in names.iter().zip(arguments) {
            let Some((passed, _)) = argument else { return call.missing(&name.text) };
            self.bind_argument(name, passed.clone())?;
        }
        let want = Want { value: call.wanted, exit: Some(Exit::Return) };
        self.target(Exit::Return, body.span, |this| this.eval(body, want))
    }

    fn bind_argument(&mut self, name: &'a ast::Name, passed: Passed<'a>) -> Res<()> {
        match passed {
            Passed::Variable(variable) => self.alias(name, variable),
            Passed::State(value) => _ = self.bind(name, Kind::State, value),
            Passed::Value(value) if value.is_static() => _ = self.bind(name, Kind::Argument, value),
            Passed::Value(value) => {
                let value = value.map_leaves(|leaf| self.share(leaf.clone()));
                self.bind(name, Kind::Argument, value);
            }
        }
        Ok(())
    }
}

/// Points an error inside a function at the outermost call as well; one in the prelude, instead.
fn trace_call(error: &mut Diagnostic, call: Span, caller: Mode) {
    let Some((place, _)) = error.labels.first_mut() else { return };
    if place.file == PRELUDE {
        *place = call;
    }
    let inside = place.file == call.file && call.start <= place.start && place.end <= call.end;
    if caller.calls == 0 && !inside && call.file != PRELUDE {
        error.labels.push((call, "in this call".into()));
    }
}
