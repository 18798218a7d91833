//! Expressions: literals, names, and conversions between types.

pub mod arguments;
mod builtins;
pub mod calls;
mod destination;
pub mod folds;
mod geometry;
pub mod indexing;
mod network;
pub mod operators;
pub mod text;

use super::*;
use crate::check::builtins::Builtin;
use crate::check::limits::{MAX_LIST_WORDS, MAX_VALUE_DEPTH};
use crate::check::lower::emit::write::fits;
use crate::ir::Unary;
use ast::{BinaryOp, ExprKind};

/// Terms share their parts, so one can grow much faster than the work of making it.
const LARGEST_TERM: u32 = 1 << 18;

impl<'a> Checker<'a> {
    /// Evaluates an expression that must have a value.
    pub fn value(&mut self, expr: &'a ast::Expr) -> Res<Value<'a>> {
        match self.eval(expr, Want::VALUE)? {
            Value::Unit => self.no_value(expr),
            value => Ok(value),
        }
    }

    fn no_value<T>(&self, expr: &ast::Expr) -> Res<T> {
        let hint = match expr.kind {
            ExprKind::If { .. } => {
                "every branch must end with a value, and there must be an `else`"
            }
            _ => "a function gives its last expression, or what it `return`s",
        };
        error(expr.span, "this has no value", hint)
    }

    pub fn typed(&mut self, expr: &'a ast::Expr, ty: Type) -> Res<Scalar> {
        match self.value(expr)? {
            Value::Scalar(scalar) if scalar.ty() == ty => Ok(scalar),
            value => self.as_type(&value, ty, expr.span),
        }
    }

    pub fn eval(&mut self, expr: &'a ast::Expr, want: Want) -> Res<Value<'a>> {
        self.burn(1, expr.span)?;
        let value = match &expr.kind {
            ExprKind::Int(value) => return Ok(Scalar::int(*value).into()),
            ExprKind::Name(name) => self.name(name, expr.span)?,
            _ => {
                if !self.budget.descend() {
                    return self.too_deep(expr.span);
                }
                let terms = self.flow.terms();
                let value = self.compound(expr, want);
                self.budget.ascend();
                let value = value?;
                // The failure that a default has replaced is no reason to leave a loop to the run.
                if matches!(expr.kind, ExprKind::Default { .. }) && value.is_static() {
                    self.flow.forget_terms_since(terms);
                }
                value
            }
        };
        if let Value::Scalar(Scalar::Term(_, size, _)) = value {
            self.flow.note_term();
            if size > LARGEST_TERM {
                return self.budget.refuse(self.shown(expr.span));
            }
        }
        Ok(value)
    }

    fn compound(&mut self, expr: &'a ast::Expr, want: Want) -> Res<Value<'a>> {
        match &expr.kind {
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.logical(*op == BinaryOp::And, left, right)
            }
            ExprKind::Binary(op, left, right) => {
                let first = self.value(left)?;
                let (first, second) = self.then_value(first, right)?;
                self.operate(*op, (first, left.span), (second, right.span))
            }
            ExprKind::Call(name, args) => self.call(name, args, expr.span, want.value),
            ExprKind::If { condition, then, otherwise } => {
                self.conditional((condition, then, otherwise.as_deref()), want)
            }
            ExprKind::Block(block) => self.block(block, want),
            ExprKind::Hop(hop) => self.hop_value(hop, expr.span),
            ExprKind::Field(..) | ExprKind::Index(..) => {
                let value = self.unloaded(expr)?;
                self.load(value, expr.span)
            }
            _ => self.other_expression(expr),
        }
    }

    #[inline(never)]
    fn other_expression(&mut self, expr: &'a ast::Expr) -> Res<Value<'a>> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Float(value) => Ok(Scalar::float(*value).into()),
            ExprKind::Bool(value) => Ok(Scalar::bool(*value).into()),
            ExprKind::Text(parts) => self.interpolate(parts),
            ExprKind::Unary(ast::UnaryOp::Not, operand) => {
                Ok((!self.typed(operand, Type::Bool)?).into())
            }
            ExprKind::Unary(ast::UnaryOp::Negate, operand) => {
                let value = self.value(operand)?;
                self.operate(BinaryOp::Sub, (Scalar::int(0).into(), span), (value, operand.span))
            }
            ExprKind::Default { value, default } => self.with_default(value, default),
            ExprKind::Range { start, end, inclusive } => {
                let (from, to) = (self.typed(start, Type::Int)?, self.typed(end, Type::Int)?);
                let extra = Scalar::count(usize::from(*inclusive));
                let to = to.binary(ir::Binary::Add, extra, Type::Int, self.shown(span));
                Ok(Value::Range(Rc::new(Range { from, to, reversed: false })))
            }
            ExprKind::At { value, link } => self.across(value, link, span),
            ExprKind::Tuple(items) => {
                let items = self.values(items.iter())?;
                self.bounded(Value::tuple(items), span)
            }
            ExprKind::Array(items) => {
                let items = self.values(items.iter())?;
                self.new_list(items, span)
            }
            ExprKind::Repeated { value, count } => {
                let (item, length) = (self.value(value)?, self.value(count)?);
                let length = self.known_count(&length, 0, count.span, "an array's length")?;
                self.check_length(length.saturating_mul(item.words()), span)?;
                self.bounded(Value::list(vec![item; length]), span)
            }
            ExprKind::List(generator) => self.comprehension(generator, span),
            ExprKind::Lambda(params, body) => {
                let (code, env, view) =
                    (Callee::Lambda(params, body), self.names.locals(), self.view.clone());
                Ok(Value::Function(Rc::new(Function { code, env, view, keeps_view: true })))
            }
            _ => error(
                span,
                "`… for … in …` is not a value by itself",
                "fold it with `sum`, `min`, `max`, `all`, `any` or `count`, or make a list with `[…]`",
            ),
        }
    }

    /// Evaluates `next`. If that changes state, the earlier value is kept from before the change.
    fn then_value(
        &mut self,
        earlier: Value<'a>,
        next: &'a ast::Expr,
    ) -> Res<(Value<'a>, Value<'a>)> {
        if earlier.is_static() {
            return Ok((earlier, self.value(next)?));
        }
        let (mark, changes) = (self.mark(), self.flow.changes());
        let value = self.value(next)?;
        if self.flow.changes() == changes || self.mode.pure.is_some() {
            return Ok((earlier, value));
        }
        Ok((self.insert(mark, |this| this.hold(earlier, next.span))?, value))
    }

    /// Evaluates from left to right.
    pub fn values(&mut self, exprs: impl Iterator<Item = &'a ast::Expr>) -> Res<Vec<Value<'a>>> {
        let (mut values, mut held) = (Vec::with_capacity(exprs.size_hint().0), 0);
        for expr in exprs {
            let (mark, changes) = (self.mark(), self.flow.changes());
            let value = self.value(expr)?;
            if self.flow.changes() != changes && self.mode.pure.is_none() {
                for earlier in values[held..].iter_mut().rev() {
                    *earlier =
                        self.insert(mark, |this| this.hold(Value::clone(earlier), expr.span))?;
                }
                held = values.len();
            }
            values.push(value);
        }
        Ok(values)
    }

    pub fn name(&mut self, name: &str, span: Span) -> Res<Value<'a>> {
        let meaning = self.meaning(span)?;
        let Some(variable) = self.lookup(meaning, span)? else {
            let in_priority = self.mode.journey.is_some_and(|journey| journey.left.is_some());
            return match (meaning, self.named_link(name)) {
                (Meaning::Builtin(Builtin::Left), _) if in_priority => {
                    self.builtin_value(Builtin::Left, span)
                }
                (Meaning::Builtin(_) | Meaning::Link, Some(link)) => Ok(link),
                (Meaning::Builtin(builtin), None) => self.builtin_value(builtin, span),
                (Meaning::Link, None) => self.not_a_link(name, span),
                _ => Ok(Value::text(name)),
            };
        };
        let mut value = variable.value();
        if let Value::Function(function) = &mut value
            && matches!(function.code, Callee::Fn(_))
        {
            Rc::make_mut(function).keeps_view = true;
        }
        if let Some(elsewhere) = self.mode.elsewhere
            && variable.in_rule
            && variable.serial < elsewhere.first_variable
        {
            value = self.take_along(value, &variable, elsewhere, span)?;
        }
        if self.mode.initial { self.as_at_first(&value, span) } else { Ok(value) }
    }

    /// What a name means where a function or view is needed. A variable called `count` or `rows`
    /// does not hide the built-in there.
    pub fn unshadowed(
        &mut self,
        name: &str,
        span: Span,
        fits: fn(&Value) -> bool,
    ) -> Res<Value<'a>> {
        let meaning = self.meaning(span)?;
        let value = match (self.lookup(meaning, span)?, meaning) {
            (Some(variable), _) => variable.value(),
            (_, Meaning::Builtin(builtin)) => return Ok(Value::Builtin(builtin)),
            _ => Value::text(name),
        };
        if fits(&value) {
            return Ok(value);
        }
        let prelude = self.names.in_prelude(name);
        Ok(prelude
            .map(|function| function.value())
            .or(Builtin::named(name).map(Value::Builtin))
            .unwrap_or(value))
    }

    pub fn check_length(&mut self, words: usize, span: Span) -> Res<()> {
        if words > MAX_LIST_WORDS {
            let message = format!("this list would have more than {MAX_LIST_WORDS} words");
            return fatal(
                self.shown(span),
                message,
                "compute its items when they are needed, with a `fn`",
            );
        }
        self.burn(words as u64 / 4, span)
    }

    pub fn bounded(&mut self, value: Value<'a>, span: Span) -> Res<Value<'a>> {
        match &value {
            Value::Group(group) if group.depth > MAX_VALUE_DEPTH => {
                let message = format!("values nest more than {MAX_VALUE_DEPTH} deep here");
                fatal(self.shown(span), message, "keep the items in one flat list")
            }
            Value::Group(group) if group.words > MAX_LIST_WORDS => {
                self.check_length(group.words, span).map(|()| value)
            }
            _ => Ok(value),
        }
    }

    /// A list whose numbers all have one type.
    pub fn new_list(&mut self, mut items: Vec<Value<'a>>, span: Span) -> Res<Value<'a>> {
        let mut common: Option<Shape> = None;
        for item in &items {
            let Value::Scalar(word) = item else { continue };
            let own = Shape::Word(word.ty());
            common = match common {
                Some(common) => match common.join(&own) {
                    None => {
                        return self.mismatch(
                            &format!("{} like the first item", common.with_article()),
                            item,
                            span,
                        );
                    }
                    joined => joined,
                },
                None => Some(own),
            };
        }
        if let Some(Shape::Word(Type::Float)) = common {
            for item in items.iter_mut().filter(|item| matches!(item, Value::Scalar(_))) {
                *item = self.as_type(item, Type::Float, span)?.into();
            }
        }
        self.bounded(Value::list(items), span)
    }

    pub fn as_scalar(&self, value: &Value<'a>, span: Span) -> Res<Scalar> {
        match value {
            Value::Scalar(scalar) => Ok(scalar.clone()),
            Value::Packet(_, contents) if matches!(**contents, Shape::Word(_)) => {
                self.as_scalar(&self.contents(value), span)
            }
            _ => self.mismatch("a number, bool or link", value, span),
        }
    }

    pub fn as_type(&self, value: &Value<'a>, ty: Type, span: Span) -> Res<Scalar> {
        match (value, ty) {
            (Value::Scalar(scalar), _) if scalar.ty() == ty => Ok(scalar.clone()),
            (Value::Scalar(scalar), Type::Int | Type::Node) if scalar.is_integer() => {
                Ok(scalar.clone().typed(ty))
            }
            (Value::Scalar(scalar), Type::Float) if scalar.is_integer() => {
                Ok(scalar.clone().unary(Unary::ToFloat, ty, self.shown(span)))
            }
            (Value::Packet(_, contents), _) if matches!(**contents, Shape::Word(_)) => {
                self.as_type(&self.contents(value), ty, span)
            }
            _ => self.mismatch(&Shape::Word(ty).with_article(), value, span),
        }
    }

    pub fn as_number(&self, value: &Value<'a>, span: Span) -> Res<Scalar> {
        match self.as_scalar(value, span) {
            Ok(number) if number.is_integer() || number.ty() == Type::Float => Ok(number),
            _ => self.mismatch("a number", value, span),
        }
    }

    pub fn convert(&mut self, value: &Value<'a>, shape: &Shape, span: Span) -> Res<Value<'a>> {
        match (shape, value) {
            (Shape::Word(ty), _) => self.as_type(value, *ty, span).map(Value::from),
            (Shape::Packet(wanted), Value::Packet(_, contents)) if wanted == contents => {
                Ok(value.clone())
            }
            (Shape::Record(record), Value::Packet(_, contents))
                if **contents == Shape::Record(record.clone()) =>
            {
                Ok(self.contents(value))
            }
            (Shape::Array(element, len), Value::Array(array))
                if array.len == *len && array.element == **element =>
            {
                Ok(value.clone())
            }
            (Shape::Array(element, len), _) if value.len() == Some(*len) => {
                self.check_length(*len, span)?;
                let items = (0..*len).map(|i| self.convert(&value.item(i, span), element, span));
                Ok(Value::list(items.collect::<Res<_>>()?))
            }
            (Shape::Record(record), Value::Group(group))
                if group.kind == GroupKind::Record(record.clone()) =>
            {
                Ok(value.clone())
            }
            (Shape::Tuple(parts), Value::Group(group))
                if group.kind == GroupKind::Tuple && group.items.len() == parts.len() =>
            {
                let items = group
                    .items
                    .iter()
                    .zip(parts.iter())
                    .map(|(item, part)| self.convert(item, part, span));
                Ok(Value::tuple(items.collect::<Res<_>>()?))
            }
            _ => self.mismatch(&shape.with_article(), value, span),
        }
    }

    /// The value's words in order, with packets and arrays opened up.
    pub fn words(&mut self, value: &Value<'a>, span: Span) -> Res<Vec<Scalar>> {
        self.burn(1, span)?;
        let parts = match value {
            Value::Scalar(word) => return Ok(vec![word.clone()]),
            Value::Packet(..) => return self.words(&self.contents(value), span),
            Value::Group(group) => group.items.len(),
            Value::Array(array) => array.len,
            _ => return self.mismatch("a number, tuple, record or array", value, span),
        };
        let mut words = Vec::new();
        for i in 0..parts {
            words.extend(self.words(&value.item(i, span), span)?);
        }
        Ok(words)
    }

    pub fn words_as(&mut self, value: &Value<'a>, shape: &Shape, span: Span) -> Res<Vec<Scalar>> {
        let value = self.convert(value, shape, span)?;
        self.words(&value, span)
    }

    /// The words of two values of the same form, side by side.
    pub fn word_pairs(
        &mut self,
        a: &Value<'a>,
        b: &Value<'a>,
        span: Span,
    ) -> Res<Vec<(Scalar, Scalar)>> {
        let (a, b) = (self.contents(a), self.contents(b));
        let alike = match &a {
            Value::Group(group) => fits(group, &b),
            _ => a.len() == b.len(),
        };
        let (left, right) = (self.words(&a, span)?, self.words(&b, span)?);
        if !alike || left.len() != right.len() {
            return self.mismatch(&a.describe(), &b, span);
        }
        Ok(left.into_iter().zip(right).collect())
    }

    pub fn mismatch<T>(&self, expected: &str, found: &Value<'a>, span: Span) -> Res<T> {
        let ty = match found {
            Value::Scalar(scalar) => Some(scalar.ty()),
            _ => None,
        };
        let numeric = matches!(expected, "an int" | "a float" | "a node" | "a number");
        let hint = match (ty, found) {
            (Some(Type::Bool), _) if numeric => "`int(…)` turns a bool into 0 or 1".into(),
            (Some(Type::Float), _) if numeric => {
                "round it with `int(…)`; a variable that is to hold it must start as a float, such as `0.0`".into()
            }
            (Some(Type::Int | Type::Node), _) if expected == "a bool" => "compare it, as in `x != 0`".into(),
            (Some(Type::Int | Type::Node), _) if expected == "a link" => {
                "a processor reaches only its neighbours, over links such as `east` or `dim(k)`; `route` goes farther".into()
            }
            (_, Value::Absent) => "give a default with `??`".into(),
            (_, Value::Queue(..)) => "use `count(q)`, `q[i]` or `for p in q`".into(),
            (_, Value::Collection(_)) => "an observer can take its `count`, `sum`, `mean`, `min`, `max` or `percentile`".into(),
            (_, Value::Function(_) | Value::Builtin(_)) => "call it, with its arguments in parentheses".into(),
            (_, Value::Sparse(_)) => "fold or loop over it, or give every item a value with `if … else …`".into(),
            (_, Value::Packet(_, shape)) if !shape.parts().is_empty() => "name one of its fields".into(),
            _ => format!("give {expected} here"),
        };
        error(span, format!("expected {expected}, found {}", found.describe()), hint)
    }
}
