//! Arithmetic, comparison and `??`.

use super::*;
use crate::ir::{Arithmetic, Binary, Node, Piece, Unary};
use ast::BinaryOp;

type Operand<'a> = (Value<'a>, Span);

/// The hint of the failure that `??` may replace in the result of `min` or `max`.
pub const NO_ITEMS: &str = "say what to use then, as in `min(…) ?? 0`";

/// Likewise for `neighbour`.
pub const NO_NEIGHBOUR: &str = "say what to use then, as in `neighbour(l) ?? here`";

impl<'a> Checker<'a> {
    pub fn operate(
        &mut self,
        op: BinaryOp,
        (a, left): Operand<'a>,
        (b, right): Operand<'a>,
    ) -> Res<Value<'a>> {
        use BinaryOp::*;
        let span =
            Span { start: left.start.min(right.start), end: left.end.max(right.end), ..left };
        if let (
            Value::Scalar(Scalar::Const(Type::Int, x)),
            Value::Scalar(Scalar::Const(Type::Int, y)),
        ) = (&a, &b)
            && let (op, swapped, ty) = on_ints(op)
            && let Ok(word) = if swapped { op.apply(*y, *x) } else { op.apply(*x, *y) }
        {
            return Ok(Scalar::Const(ty, word).into());
        }
        Ok(match op {
            Eq => self.equal((&a, left), (&b, right))?.into(),
            Ne => (!self.equal((&a, left), (&b, right))?).into(),
            Lt | Le => self.precedes((&a, left), (&b, right), op == Le)?.into(),
            Gt | Ge => self.precedes((&b, right), (&a, left), op == Ge)?.into(),
            Add if a.len().is_some() => self.concatenate(&a, &b, right)?,
            BitAnd | BitOr | BitXor | And | Or if matches!(&a, Value::Scalar(a) if a.ty() == Type::Bool) =>
            {
                let (a, b) =
                    (self.as_type(&a, Type::Bool, left)?, self.as_type(&b, Type::Bool, right)?);
                a.binary(on_ints(op).0, b, Type::Bool, span).into()
            }
            Add | Sub | Mul | Div => {
                let (a, b) = (self.as_number(&a, left)?, self.as_number(&b, right)?);
                self.arithmetic(on_ints(op).0, a, b, span)?.into()
            }
            _ => {
                let (a, b) =
                    (self.as_type(&a, Type::Int, left)?, self.as_type(&b, Type::Int, right)?);
                self.arithmetic(on_ints(op).0, a, b, span)?.into()
            }
        })
    }

    /// An operator on numbers, in floats if either is one.
    pub fn arithmetic(&self, op: Binary, a: Scalar, b: Scalar, span: Span) -> Res<Scalar> {
        let compares = matches!(op, Binary::Eq | Binary::Lt | Binary::Le);
        let result = if a.ty() == Type::Float || b.ty() == Type::Float {
            let [a, b] = [a, b].map(|x| self.as_type(&x.into(), Type::Float, span));
            a?.binary(
                on_floats(op),
                b?,
                if compares { Type::Bool } else { Type::Float },
                self.shown(span),
            )
        } else {
            let keeps_type = matches!(op, Binary::Min | Binary::Max) && a.ty() == b.ty();
            let ty = if compares {
                Type::Bool
            } else if keeps_type {
                a.ty()
            } else {
                Type::Int
            };
            a.binary(op, b, ty, self.shown(span))
        };
        self.unless_failing(result)
    }

    /// An operation on constants that fails is an error now if it is sure to run.
    pub fn unless_failing(&self, result: Scalar) -> Res<Scalar> {
        match result.term().filter(|_| self.is_certain()).and_then(own_failure) {
            Some(error) => Err(error.into()),
            None => Ok(result),
        }
    }

    fn equal(
        &mut self,
        (a, left): (&Value<'a>, Span),
        (b, span): (&Value<'a>, Span),
    ) -> Res<Scalar> {
        // `none` also stands for an argument that was not given, of whatever type.
        let is_word = |value: &Value| matches!(value, Value::Scalar(Scalar::Term(..)));
        if is_none(a) && !is_word(b) || is_none(b) && !is_word(a) {
            return Ok(Scalar::bool(is_none(a) == is_none(b)));
        }
        if matches!((a, b), (Value::Text(_), _) | (_, Value::Text(_))) {
            for (place, other) in [(span, a), (left, b)] {
                if let (Some(Meaning::Word), Value::Scalar(_)) =
                    (self.job.resolution.meanings.get(&place), other)
                {
                    if let Some(link) = self.named_link(self.source(place)) {
                        return self.equal((other, left), (&link, span));
                    }
                    let message = format!("unknown name `{}`", self.source(place));
                    return error(
                        place,
                        message,
                        "only a parameter whose default is a word compares with words",
                    );
                }
            }
            let mut text = |side| self.known_text(side, span, "a string that is compared");
            let word = text(a)?;
            let same = word == text(b)?;
            if same {
                self.top.known_words.insert(word);
            }
            return Ok(Scalar::bool(same));
        }

        let mut all = Vec::new();
        for (x, y) in self.word_pairs(a, b, span)? {
            all.push(self.compare(Binary::Eq, x, y, span)?);
        }
        Ok(balanced(&all, Scalar::TRUE, Scalar::and))
    }

    fn compare(&self, op: Binary, a: Scalar, b: Scalar, span: Span) -> Res<Scalar> {
        if Shape::Word(a.ty()).join(&Shape::Word(b.ty())).is_none() {
            return self.mismatch(&Shape::Word(a.ty()).with_article(), &b.into(), span);
        }
        self.arithmetic(op, a, b, span)
    }

    /// `<` or `<=`. Tuples, records and arrays compare word by word.
    pub fn precedes(
        &mut self,
        (a, _): (&Value<'a>, Span),
        (b, span): (&Value<'a>, Span),
        or_equal: bool,
    ) -> Res<Scalar> {
        let mut pairs = self.word_pairs(a, b, span)?;
        let Some((x, y)) = pairs.pop() else { return Ok(Scalar::bool(or_equal)) };
        let mut rest = self.compare(if or_equal { Binary::Le } else { Binary::Lt }, x, y, span)?;
        for (x, y) in pairs.into_iter().rev() {
            let (x, y) = (self.share(x), self.share(y));
            let tie = self.compare(Binary::Eq, x.clone(), y.clone(), span)?;
            rest = tie.select(rest, self.compare(Binary::Lt, x, y, span)?);
            if rest.size() > 1000 {
                return error(span, "these values are too long to order", "compare them in a loop");
            }
        }
        Ok(rest)
    }

    fn concatenate(&mut self, a: &Value<'a>, b: &Value<'a>, span: Span) -> Res<Value<'a>> {
        let (Some(first), Some(second)) = (a.len(), b.len()) else {
            return self.mismatch("a list", b, span);
        };
        self.check_length(first + second, span)?;
        let items = (0..first).map(|i| a.item(i, span)).chain((0..second).map(|i| b.item(i, span)));
        self.new_list(items.collect(), span)
    }

    pub fn with_default(&mut self, expr: &'a ast::Expr, default: &'a ast::Expr) -> Res<Value<'a>> {
        let value = self.value(expr)?;
        if is_none(&value) {
            return self.value(default);
        }
        let mut open = false;
        value.visit(&mut |leaf| open |= fill(leaf, &Scalar::int(0)).is_some());
        if !open {
            let literal = matches!(expr.kind, ast::ExprKind::Int(_) | ast::ExprKind::Float(_));
            if value.is_static() && !literal
                || matches!(expr.kind, ast::ExprKind::Call(..) | ast::ExprKind::Name(_))
            {
                return Ok(value);
            }
            let hint = "`??` follows `E@link`, `min(…)`, `max(…)` or a value that may be absent";
            return error(expr.span, "this is never absent, so `??` has nothing to replace", hint);
        }
        let mut shape = value.shape().unwrap_or(Shape::INT);
        let never_there = matches!(&value, Value::Scalar(word) if is_empty_fold(word));
        let defaults = self.region(default.span, Blame::Nothing, |this| {
            this.terms(|this| {
                let given = this.value(default)?;
                let own = given.shape().map(|own| own.contents());
                shape = if never_there { own } else { None }.unwrap_or(shape.clone());
                this.words_as(&given, &shape, default.span)
            })
        })?;
        let mut words =
            if never_there { defaults.clone() } else { self.words(&value, expr.span)? }.into_iter();
        let mut defaults = defaults.iter();
        Ok(shape.build(&mut |ty| {
            let word = words.next().unwrap_or(Scalar::zero(ty));
            defaults
                .next()
                .filter(|_| !never_there)
                .and_then(|default| fill(&word, default))
                .unwrap_or(word)
        }))
    }

    /// A word that fails unless the condition holds.
    pub fn guard(
        &self,
        holds: Scalar,
        word: Scalar,
        message: impl FnOnce() -> Vec<Piece>,
        hint: &str,
        span: Span,
    ) -> Res<Scalar> {
        if holds.word() == Some(1) {
            return Ok(word);
        }
        let failure = Scalar::failure(word.ty(), message(), hint, self.shown(span));
        self.unless_failing(holds.select(word, failure))
    }
}

pub fn is_none(value: &Value) -> bool {
    matches!(value, Value::Absent | Value::Scalar(Scalar::Const(Type::Link, ir::NO_LINK)))
}

fn is_empty_fold(word: &Scalar) -> bool {
    matches!(word.term(), Some(Expr::Block(body, _)) if matches!(&body[..], [Stmt::Fail { hint, .. }] if hint == NO_ITEMS || hint == NO_NEIGHBOUR))
}

/// Whether the word has a value: none of the folds that it is computed from is empty.
pub fn presence(word: &Scalar) -> Scalar {
    let is_absence = |node| matches!(node, Node::Stmt(Stmt::Fail { hint, .. }) if hint == NO_ITEMS);
    let Some(term) = word.term().filter(|term| Node::Expr(term).any(is_absence)) else {
        return Scalar::TRUE;
    };
    let part = |operand: &Expr| Scalar::new(Type::Bool, operand.clone());
    let of = |operand: &Expr| presence(&part(operand));
    match term {
        _ if is_empty_fold(word) => Scalar::FALSE,
        Expr::Unary(_, a, _) => of(a),
        Expr::Binary(_, a, b, _) => of(a).and(of(b)),
        Expr::If(holds, a, b) => of(holds).and(part(holds).select(of(a), of(b))),
        Expr::Block(body, value) => {
            // A function's arguments are held in locals first.
            let onward = |rest: Scalar, statement: &Stmt| {
                let rest = emit::after(std::slice::from_ref(statement), &rest);
                if let Stmt::Set(_, value) = statement { of(value).and(rest) } else { rest }
            };
            body.iter().rev().fold(of(value), onward)
        }
        _ => Scalar::TRUE,
    }
}

/// The word with `default` in place of its failure for an absent link or an empty fold.
pub fn fill(word: &Scalar, default: &Scalar) -> Option<Scalar> {
    match word.term()? {
        _ if is_empty_fold(word) => Some(default.clone()),
        Expr::Across { offer, link, otherwise: None, span } => {
            let across = Expr::Across {
                offer: *offer,
                link: link.clone(),
                otherwise: Some(default.operand()),
                span: *span,
            };
            Some(Scalar::new(word.ty(), across))
        }
        Expr::Network(ir::Query::ShortestLink, ..) => {
            Some(word.clone().equals(Scalar::NO_LINK).select(default.clone(), word.clone()))
        }
        Expr::Block(body, inner) => {
            Some(emit::after(body, &fill(&Scalar::new(word.ty(), (**inner).clone()), default)?))
        }
        _ => {
            let [condition, then, otherwise] = word.as_choice()?;
            match (fill(&then, default), fill(&otherwise, default)) {
                (None, None) => None,
                (a, b) => Some(condition.select(a.unwrap_or(then), b.unwrap_or(otherwise))),
            }
        }
    }
}

/// Joins many words into a shallow tree.
fn balanced(words: &[Scalar], unit: Scalar, join: fn(Scalar, Scalar) -> Scalar) -> Scalar {
    match words {
        [] => unit,
        [only] => only.clone(),
        _ => {
            let (left, right) = words.split_at(words.len() / 2);
            join(balanced(left, unit.clone(), join), balanced(right, unit, join))
        }
    }
}

/// The IR's operator, whether it takes its sides swapped, and its type.
fn on_ints(op: BinaryOp) -> (Binary, bool, Type) {
    let (number, truth) = (|op| (op, false, Type::Int), |op, swapped| (op, swapped, Type::Bool));
    match op {
        BinaryOp::Add => number(Binary::Add),
        BinaryOp::Sub => number(Binary::Sub),
        BinaryOp::Mul => number(Binary::Mul),
        BinaryOp::Div => number(Binary::Div),
        BinaryOp::Rem => number(Binary::Rem),
        BinaryOp::Shl => number(Binary::Shl),
        BinaryOp::Shr => number(Binary::Shr),
        BinaryOp::BitAnd | BinaryOp::And => number(Binary::And),
        BinaryOp::BitOr | BinaryOp::Or => number(Binary::Or),
        BinaryOp::BitXor => number(Binary::Xor),
        BinaryOp::Eq => truth(Binary::Eq, false),
        BinaryOp::Ne => truth(Binary::Ne, false),
        BinaryOp::Lt => truth(Binary::Lt, false),
        BinaryOp::Le => truth(Binary::Le, false),
        BinaryOp::Gt => truth(Binary::Lt, true),
        BinaryOp::Ge => truth(Binary::Le, true),
    }
}

fn on_floats(op: Binary) -> Binary {
    match op {
        Binary::Add => Binary::FloatAdd,
        Binary::Sub => Binary::FloatSub,
        Binary::Mul => Binary::FloatMul,
        Binary::Div => Binary::FloatDiv,
        Binary::Min => Binary::FloatMin,
        Binary::Max => Binary::FloatMax,
        Binary::Eq => Binary::FloatEq,
        Binary::Lt => Binary::FloatLt,
        Binary::Le => Binary::FloatLe,
        other => other,
    }
}

/// The error of an operation that is sure to fail.
fn own_failure(expr: &Expr) -> Option<Diagnostic> {
    let arithmetic =
        |span: &Span, why: Arithmetic| Diagnostic::at(*span, why.message()).hint(why.hint());
    let word = |operand: &Expr| match operand {
        Expr::Const(word) => Some(*word),
        _ => None,
    };
    match expr {
        Expr::Unary(op, a, span) => Some(arithmetic(span, Unary::apply(*op, word(a)?).err()?)),
        Expr::Binary(op, a, b, span) => Some(arithmetic(span, op.apply(word(a)?, word(b)?).err()?)),
        Expr::Block(body, _) => {
            let [Stmt::Fail { message, hint, span }] = &body[..] else { return None };
            let pieces = message.iter().map(|piece| match piece {
                Piece::Literal(text) => Some(text.clone()),
                Piece::Value(value, _) => word(value).map(|word| word.to_string()),
            });
            Some(Diagnostic::at(*span, pieces.collect::<Option<String>>()?).hint(hint))
        }
        _ => None,
    }
}

/// Why an expression of constants was not folded.
pub fn failure(expr: &Expr) -> Option<Diagnostic> {
    let mut found = own_failure(expr);
    if let Expr::Unary(..) | Expr::Binary(..) = expr {
        Node::Expr(expr).children(&mut |child| {
            if let (None, Node::Expr(child)) = (&found, child) {
                found = failure(child);
            }
        });
    }
    found
}
