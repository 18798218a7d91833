//! The top level, and declarations other than state.

use super::arguments::Call;
use super::statements::keyword;
use super::*;
use crate::check::InputShape;
use crate::check::limits::{MAX_STATE_WORDS, MAX_VALUE_DEPTH};
use crate::check::modules::PRELUDE;
use crate::check::resolve::declared_names;
use crate::check::suggest;
use crate::check::value::{Record, TYPES};
use crate::ir::Parameter;
use ast::StmtKind;

/// Enough for the constants that an array's length depends on, and too little to waste on a table.
const SIGNATURE_FUEL: u64 = 20_000;

#[derive(Default)]
pub struct TopLevel<'a> {
    /// The declared names of every module.
    pub names: FxHashSet<Span>,
    pub prelude: FxHashMap<&'a str, Span>,
    /// Records that are not yet evaluated, which happens at their first use.
    records: FxHashMap<Span, &'a ast::Stmt>,
    inputs: Vec<&'a str>,
    /// Statements of modules that had to wait for the machine.
    waiting: Vec<&'a ast::Stmt>,
    /// They describe the final state, so they come last.
    outputs: Vec<&'a ast::Stmt>,
}

pub fn show_parameter(value: &Parameter) -> String {
    match value {
        Parameter::Bool(value) => value.to_string(),
        Parameter::Int(value) => value.to_string(),
        Parameter::Float(value) => format!("{value:?}"),
        Parameter::Text(value) => value.clone(),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn top_level(&mut self) -> Res<()> {
        let statements = self.job.statements;
        statements.iter().for_each(|stmt| self.hoist(stmt));
        if self.job.purpose == Purpose::Signatures {
            return self.signatures();
        }
        self.check_parameter_names()?;
        let mut file = None;
        for &stmt in statements {
            if file.replace(stmt.span.file) != Some(stmt.span.file)
                && matches!(self.job.purpose, Purpose::Session { .. })
            {
                self.settled_loops = self.rolled.len() as u32;
            }
            let machineless = matches!(self.whole, machine::Machine::Missing);
            if machineless
                && !self.job.roots.contains(&stmt.span.file)
                && !matches!(stmt.kind, StmtKind::Machine(_))
            {
                self.run_or_postpone(stmt)?;
                continue;
            }
            self.top_statement(stmt)?;
            if machineless && !matches!(self.whole, machine::Machine::Missing) {
                self.catch_up()?;
            }
        }
        if self.job.purpose == Purpose::Run {
            self.catch_up()?;
        }
        std::mem::take(&mut self.top.outputs)
            .into_iter()
            .try_for_each(|stmt| self.output(stmt).or_else(|stop| self.recover(stmt, stop)))
    }

    fn top_statement(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        self.statement(stmt, Want::NOTHING).map(drop).or_else(|stop| self.recover(stmt, stop))
    }

    /// `use` comes before `machine`, but a module's state needs the machine.
    fn run_or_postpone(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        let start = self.checkpoint();
        match self.statement(stmt, Want::NOTHING) {
            Err(Stop::Error(_) | Stop::Fatal(_) | Stop::Reported) => {
                self.roll_back(start);
                self.top.waiting.push(stmt);
                Ok(())
            }
            result => result.map(drop),
        }
    }

    fn catch_up(&mut self) -> Res<()> {
        std::mem::take(&mut self.top.waiting)
            .into_iter()
            .try_for_each(|stmt| self.top_statement(stmt))
    }

    fn hoist(&mut self, stmt: &'a ast::Stmt) {
        self.top.names.extend(declared_names(stmt).iter().map(|name| name.span));
        match &stmt.kind {
            StmtKind::Fn(code) | StmtKind::Proc(code) => {
                self.function(stmt, code);
                if stmt.span.file == PRELUDE {
                    self.top.prelude.insert(&code.name.text, code.name.span);
                }
            }
            StmtKind::Record { name, .. } => _ = self.top.records.insert(name.span, stmt),
            StmtKind::State(state) if state.input => self.top.inputs.push(&state.name.text),
            _ => {}
        }
    }

    /// Finds the inputs' columns before their files are read, so errors wait for the real run.
    fn signatures(&mut self) -> Res<()> {
        for &stmt in self.job.statements {
            self.memo.fuel_spent = crate::check::limits::MAX_EVALUATION - SIGNATURE_FUEL;
            match &stmt.kind {
                StmtKind::Param { .. } | StmtKind::Const { .. } | StmtKind::Machine(_) => {
                    _ = self.declaration(stmt)
                }
                StmtKind::State(state) if state.input => self.signature(state),
                _ => {}
            }
        }
        Ok(())
    }

    fn check_parameter_names(&mut self) -> Res<()> {
        let declared = self.job.statements.iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::Param { name, .. } => Some(name.text.as_str()),
            _ => None,
        });
        let declared: Vec<_> = declared.collect();
        match self.job.arguments.params.keys().find(|name| !declared.contains(&name.as_str())) {
            Some(name) => {
                let hint = suggest::among(name, &declared, "its parameters are");
                Err(Diagnostic::new(format!("the program has no parameter `{name}`"))
                    .hint(hint)
                    .into())
            }
            None => Ok(()),
        }
    }

    /// A global that has no value yet: a record to evaluate now, or a mistake.
    pub(super) fn undeclared(&mut self, declaration: Span, used: Span) -> Res<Rc<Variable<'a>>> {
        let Some(ast::Stmt { kind: StmtKind::Record { name, fields }, .. }) =
            self.top.records.remove(&declaration)
        else {
            let name = self.source(declaration);
            let recursive = self.job.resolution.declarations[&declaration].keyword == "record";
            let (message, hint) = match recursive {
                true => (
                    format!("the record `{name}` contains itself"),
                    "hold a `node` or an index instead",
                ),
                false => (
                    format!("`{name}` is used before its declaration has run"),
                    "move the declaration above this use",
                ),
            };
            return Err(Diagnostic::at(used, message)
                .label(declaration, "declared here")
                .hint(hint)
                .into());
        };
        let (mode, env, view) = (std::mem::take(&mut self.mode), self.env.take(), self.view.take());
        let record = self.record_type(name, fields);
        (self.mode, self.env, self.view) = (mode, env, view);
        let kind = if record.is_ok() { Kind::Fixed("a record type") } else { Kind::Failed };
        let variable =
            self.variable(declaration, kind, record.as_ref().map_or(Value::Never, Value::clone));
        self.globals.insert(declaration, variable.clone());
        record.map(|_| variable)
    }

    pub(super) fn is_top_level(&self) -> bool {
        self.ops.len() == 1 && !self.in_rule()
    }

    pub(super) fn declaration(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        let top = self.is_top_level();
        match &stmt.kind {
            StmtKind::Fn(_) | StmtKind::Proc(_) | StmtKind::Case { .. } if top => {}
            StmtKind::Fn(code) | StmtKind::Proc(code) => self.function(stmt, code),
            StmtKind::Record { name, .. } if top => {
                _ = self.lookup(Meaning::Global(name.span), name.span)?
            }
            StmtKind::Record { name, fields } => {
                let record = self.record_type(name, fields)?;
                self.bind(name, Kind::Fixed("a record type"), record);
            }
            StmtKind::Const { name, ty, value } => self.constant(name, ty.as_ref(), value)?,
            StmtKind::State(state) => self.state(state, stmt.span)?,
            StmtKind::Param { name, ty, default } if top => {
                self.parameter(name, ty.as_ref(), default)?
            }
            StmtKind::Machine(expr) if top => self.machine(expr)?,
            StmtKind::Output { .. } if top => self.top.outputs.push(stmt),
            _ => {
                let word = self
                    .source(stmt.span)
                    .split(|c: char| !c.is_alphabetic())
                    .next()
                    .unwrap_or_default();
                let message = format!("`{word}` belongs at the top level");
                return error(
                    keyword(stmt.span, word),
                    message,
                    "move it out of the enclosing block",
                );
            }
        }
        Ok(())
    }

    fn function(&mut self, stmt: &'a ast::Stmt, code: &'a ast::Function) {
        let callee = if matches!(stmt.kind, StmtKind::Fn(_)) {
            Callee::Fn(code)
        } else {
            Callee::Proc(code)
        };
        let function = Function {
            code: callee,
            env: self.env.clone(),
            view: self.view.clone(),
            keeps_view: false,
        };
        self.bind(&code.name, Kind::Fixed("a function"), Value::Function(Rc::new(function)));
    }

    fn constant(
        &mut self,
        name: &'a ast::Name,
        ty: Option<&'a ast::Type>,
        expr: &'a ast::Expr,
    ) -> Res<()> {
        let top = self.is_top_level();
        let value = match self.memo.consts.get(&name.span) {
            Some(value) => value.clone(),
            None => self.declared_value(ty, expr)?,
        };
        if self.facts(&value).is_local() {
            let hint = "write `let`, which may be local, or `var`";
            return error(
                expr.span,
                "a `const` must be uniform, but this differs between processors",
                hint,
            );
        }
        if top && value.is_static() && value.words() > 1000 && value.shape().is_some() {
            self.memo.consts.insert(name.span, value.clone());
        }
        let value = self.hold(value, expr.span)?;
        self.bind(name, Kind::Fixed("a constant"), value);
        Ok(())
    }

    fn record_type(&mut self, name: &'a ast::Name, fields: &'a [ast::Field]) -> Res<Value<'a>> {
        let mut record = Record {
            span: name.span,
            name: name.text.clone(),
            names: Vec::new(),
            shapes: Vec::new(),
        };
        for field in fields {
            record.names.push(field.name.text.clone());
            record.shapes.push(self.shape(&field.ty)?);
        }
        let record = Rc::new(record);
        self.checked_shape(Shape::Record(record.clone()), name.span)?;
        Ok(Value::Constructor(record))
    }

    pub(super) fn shape(&mut self, ty: &'a ast::Type) -> Res<Shape> {
        let shape = match &ty.kind {
            ast::TypeKind::Named(name) => {
                if let Some((_, word)) = TYPES.iter().find(|(known, _)| known == name) {
                    return Ok(Shape::Word(*word));
                }
                self.counts.depth += 1;
                let deep = self.counts.depth >= crate::check::limits::MAX_EVALUATION_DEPTH;
                let found = if deep {
                    self.too_deep(ty.span)
                } else {
                    self.meaning(ty.span).and_then(|meaning| self.lookup(meaning, ty.span))
                };
                self.counts.depth -= 1;
                return match found?.map(|variable| variable.value()) {
                    Some(Value::Constructor(record)) => Ok(Shape::Record(record)),
                    _ => error(
                        ty.span,
                        format!("`{name}` is not a type"),
                        "name a record, or int, float, bool, node or link",
                    ),
                };
            }
            ast::TypeKind::Array(element, length) => {
                let (element, value) = (self.shape(element)?, self.value(length)?);
                Shape::Array(
                    Rc::new(element),
                    self.known_count(&value, 0, length.span, "an array's length")?,
                )
            }
            ast::TypeKind::Tuple(parts) => {
                Shape::Tuple(parts.iter().map(|part| self.shape(part)).collect::<Res<_>>()?)
            }
        };
        self.checked_shape(shape, ty.span)
    }

    pub(super) fn checked_shape(&mut self, shape: Shape, span: Span) -> Res<Shape> {
        let strands = shape.strand_count();
        self.burn(strands as u64, span)?;
        let too_wide =
            strands > crate::check::limits::MAX_ROW_WORDS || shape.words() > MAX_STATE_WORDS;
        if too_wide || shape.depth() > MAX_VALUE_DEPTH.into() {
            return fatal(
                span,
                "this type is too large",
                "use shorter arrays, and fewer records within records",
            );
        }
        Ok(shape)
    }

    fn parameter(
        &mut self,
        name: &'a ast::Name,
        ty: Option<&'a ast::Type>,
        default: &'a ast::Expr,
    ) -> Res<()> {
        let shape = ty.map(|ty| self.shape(ty)).transpose()?;
        let standard = self.default_value(default);
        let mut value = match self.job.arguments.params.get(&name.text) {
            Some(text) => {
                let like =
                    shape.as_ref().map(Shape::zero).or(standard.ok()).unwrap_or(Value::Absent);
                parse_parameter(text, &like).map_or_else(
                    |expected| {
                        fatal(
                            name.span,
                            format!("the parameter `{}` cannot be {text:?}", name.text),
                            format!("give {expected}"),
                        )
                    },
                    Ok,
                )?
            }
            None => standard?,
        };
        if let (Some(shape), false) = (&shape, matches!(value, Value::Absent)) {
            value = self.convert(&value, shape, default.span)?;
        }
        self.known(&value, default.span, "a parameter")?;
        let shown = match &value {
            Value::Absent => None,
            Value::Scalar(Scalar::Const(Type::Bool, word)) => Some(Parameter::Bool(*word != 0)),
            Value::Scalar(Scalar::Const(Type::Float, word)) => {
                Some(Parameter::Float(f64::from_bits(*word as u64)))
            }
            Value::Scalar(Scalar::Const(Type::Int | Type::Node, word)) => {
                Some(Parameter::Int(*word))
            }
            Value::Text(_) => {
                Some(Parameter::Text(self.known_text(&value, default.span, "a parameter")?))
            }
            _ => {
                return error(
                    default.span,
                    format!("a parameter cannot be {}", value.describe()),
                    "it is a number, a bool, a string or a bare word; use `const` for the rest",
                );
            }
        };
        self.program.params.extend(shown.map(|shown| (name.text.clone(), shown)));
        self.bind(name, Kind::Fixed("a parameter"), value);
        Ok(())
    }

    /// A name that gives no number or bool is a bare word.
    fn default_value(&mut self, default: &'a ast::Expr) -> Res<Value<'a>> {
        use crate::check::builtins::Builtin::{Dimensions, InputRows, None, Size};
        let ast::ExprKind::Name(name) = &default.kind else { return self.value(default) };
        match self.meaning(default.span)? {
            Meaning::Builtin(None) => Ok(Value::Absent),
            Meaning::Builtin(InputRows | Size | Dimensions) => self.value(default),
            Meaning::Global(_) => self
                .value(default)
                .map(|value| if calls::is_callable(&value) { Value::text(name) } else { value }),
            _ => Ok(Value::text(name)),
        }
    }

    pub(super) fn input_rows(&self) -> Value<'a> {
        let first = self.top.inputs.iter().find_map(|name| self.job.arguments.inputs.get(*name));
        first.map_or(Value::Absent, |shape| Scalar::count(shape.rows).into())
    }

    pub(super) fn input_size(&mut self, of_axis: bool, call: &Call<'a>) -> Res<Value<'a>> {
        let (input, axis) = match of_axis {
            true => {
                call.take(["input", "axis"], []).map(|([input, axis], [])| (input, Some(axis)))?
            }
            false => (call.only("input")?, None),
        };
        let name = self.source(input.span);
        if !self.top.inputs.contains(&name) {
            return error(
                input.span,
                format!("there is no input `{name}`"),
                suggest::among(name, &self.top.inputs, "the inputs are"),
            );
        }
        let axis = axis.map(|axis| self.count_arg(axis, 0, "the axis")).transpose()?;
        let size = |shape: &InputShape| {
            axis.map_or(Some(shape.rows), |axis| shape.dims.get(axis).copied())
        };
        Ok(self
            .job
            .arguments
            .inputs
            .get(name)
            .and_then(size)
            .map_or(Value::Absent, |size| Scalar::count(size).into()))
    }
}

/// Reads a value of the same type as `like`, or says what that would be.
fn parse_parameter<'a>(text: &str, like: &Value) -> Result<Value<'a>, &'static str> {
    let digits = text.trim().replace('_', "");
    let float = digits.parse::<f64>().ok().filter(|number| number.is_finite());
    // Beyond 2^53 a float no longer says which int was meant.
    let whole = float.filter(|number| number.fract() == 0.0 && number.abs() < (1u64 << 53) as f64);
    let int = digits.parse().ok().map(Scalar::int);
    let (float, bool) =
        (float.map(Scalar::float), text.trim().to_lowercase().parse().ok().map(Scalar::bool));
    let Value::Scalar(like) = like else {
        let number = int.or(float).or(bool).filter(|_| !matches!(like, Value::Text(_)));
        return Ok(number.map_or(Value::text(text), Value::from));
    };
    match like.ty() {
        Type::Float => float.ok_or("a number, such as 0.5"),
        Type::Bool => bool.ok_or("`true` or `false`"),
        _ => int
            .or(whole.map(|number| Scalar::int(number as i64)))
            .ok_or("a whole number of at most 64 bits"),
    }
    .map(Value::from)
}
