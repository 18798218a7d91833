//! What a run is given: its parameters, and the sizes of its inputs.

use super::*;
use crate::check::lower::expressions::calls;
use crate::check::{InputShape, suggest};
use crate::ir::Parameter;

impl<'a> Checker<'a> {
    pub fn check_parameter_names(&mut self) -> Res<()> {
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

    pub fn parameter(
        &mut self,
        name: &'a ast::Name,
        ty: Option<&'a ast::Type>,
        choices: &'a [ast::Expr],
        default: &'a ast::Expr,
    ) -> Res<()> {
        let shape = ty.map(|ty| self.shape(ty)).transpose()?;
        let standard = self.default_value(default);
        if let Ok(standard) = &standard {
            self.check_choice(name, standard, choices)?;
        }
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
        self.check_choice(name, &value, choices)?;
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

    fn check_choice(
        &mut self,
        name: &ast::Name,
        value: &Value<'a>,
        choices: &'a [ast::Expr],
    ) -> Res<()> {
        if choices.is_empty() {
            return Ok(());
        }
        let given = self.as_typed(value, name.span)?;
        let mut listed = Vec::new();
        for choice in choices {
            let mut choice_value = self.default_value(choice)?;
            if let (Value::Scalar(number), Value::Scalar(_)) = (value, &choice_value)
                && number.ty() == Type::Float
            {
                choice_value = self.as_type(&choice_value, Type::Float, choice.span)?.into();
            }
            listed.push(self.as_typed(&choice_value, choice.span)?);
        }
        if listed.contains(&given) {
            return Ok(());
        }
        let listed: Vec<_> = listed.iter().map(String::as_str).collect();
        let message = format!("the parameter `{}` cannot be `{given}`", name.text);
        fatal(name.span, message, suggest::among(&given, &listed, "its choices are"))
    }

    /// A value as it is typed after `-p`.
    fn as_typed(&mut self, value: &Value<'a>, span: Span) -> Res<String> {
        let mut parts = Vec::new();
        self.show(value, &mut parts, span)?;
        self.known_text(&Value::Text(parts.into()), span, "a parameter's choice")
    }

    /// Refuses a word that the program has no use for, which would silently take its last `else`.
    pub fn check_words_given(&self) -> Res<()> {
        if self.findings.errors.count() > 0 {
            return Ok(());
        }
        let words = &self.job.resolution.words;
        let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
        for stmt in self.job.statements {
            let StmtKind::Param { name, .. } = &stmt.kind else { continue };
            let Some(mentioned) = words.of(name.span) else { continue };
            let Some(Parameter::Text(given)) = self.program.params.get(&name.text) else {
                continue;
            };
            let mut known = machine::words_like(&mentioned[0]);
            for word in mentioned {
                if !known.contains(&word.as_str()) {
                    known.push(word);
                }
            }
            if known.contains(&given.as_str())
                || words.meets_an_argument(given)
                || self.top.known_words.contains(given)
                || self.rest_of_line(stmt.span).split(is_separator).any(|word| word == given)
            {
                continue;
            }
            let name_text = &name.text;
            let message = format!(
                "the parameter `{name_text}` cannot be `{given}`, which the program never mentions"
            );
            let hint = suggest::instead_of(given, known.iter().copied()).unwrap_or_else(|| {
let known = known.join(", ");
format!("it mentions {known}; to allow others, write `param {name_text} in [{known}, {given}]`")
});
            return error(name.span, message, hint);
        }
        Ok(())
    }

    /// Where a comment may name the word for the last `else`.
    fn rest_of_line(&self, span: Span) -> &str {
        let file = &self.job.sources.file(span.file).text;
        file[span.range().end..].lines().next().unwrap_or_default()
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

    pub fn input_rows(&self) -> Value<'a> {
        // A table beside other inputs says nothing of their size.
        let has_only_tables = self.top.tables.len() == self.top.inputs.len();
        let mut inputs =
            self.top.inputs.iter().filter(|it| has_only_tables || !self.top.tables.contains(it));
        let first = inputs.find_map(|name| self.job.arguments.inputs.get(*name));
        first.map_or(Value::Absent, |shape| Scalar::count(shape.rows).into())
    }

    pub fn input_size(&mut self, of_axis: bool, call: &Call<'a>) -> Res<Value<'a>> {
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

pub fn show_parameter(value: &Parameter) -> String {
    match value {
        Parameter::Bool(value) => value.to_string(),
        Parameter::Int(value) => value.to_string(),
        Parameter::Float(value) => format!("{value:?}"),
        Parameter::Text(value) => value.clone(),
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
