//! `observe`, and what observers make of the values that it collects.

use super::*;
use crate::check::lower::statements::loops::Visit;
use crate::ir::{CollectionId, Piece, Summary};

impl<'a> Checker<'a> {
    pub fn add_observed(&mut self, name: &ast::Name, expr: &'a ast::Expr, span: Span) -> Res<()> {
        self.rule_only(keyword(span, "observe"), "`observe`")?;
        let declaration = self.meaning(name.span)?.declaration().ok_or(Stop::Reported)?;
        let value = self.value(expr)?;
        let is_float = self.as_number(&value, expr.span)?.ty() == Type::Float;
        let (collection, ty) =
            self.collection(declaration, if is_float { Type::Float } else { Type::Int });
        if is_float && ty != Type::Float {
            let message = format!("`{}` holds ints, and this is a float", name.text);
            let hint = "a collection holds floats if it is first used to observe one";
            return error(expr.span, message, hint);
        }
        let value = self.as_type(&value, ty, expr.span)?.expr();
        self.emit(Stmt::Observe { collection, value, span });
        Ok(())
    }

    /// The collection of this declaration and its type, which is `ty` if this is its first use.
    fn collection(&mut self, declaration: Span, ty: Type) -> (CollectionId, Type) {
        let name = self.source(declaration);
        let entry = self.storage.collections.entry(declaration);
        let id = CollectionId(entry.index() as u32);
        (id, entry.or_insert_with(|| ir::Collection { name: name.into(), ty }).ty)
    }

    fn summarise(&mut self, name: Span, summary: Summary, span: Span) -> Res<Scalar> {
        self.observers_only(self.source(name), span)?;
        let (collection, held) = self.collection(name, Type::Int);
        let ty = match summary {
            Summary::Count => Type::Int,
            Summary::Mean => Type::Float,
            _ => held,
        };
        let register = self.storage.add_register(false, Blame::Run);
        self.emit_op(span, OpKind::Summarise(register, collection, summary));
        Ok(Scalar::new(ty, Expr::Register(register)))
    }

    pub fn observed_count(&mut self, name: Span, span: Span) -> Res<Scalar> {
        self.summarise(name, Summary::Count, span)
    }

    /// A summary that an empty collection does not have.
    fn of_some(&mut self, name: Span, summary: Summary, kind: Builtin, span: Span) -> Res<Scalar> {
        let found = Scalar::int(0).less(self.observed_count(name, span)?);
        let word = self.summarise(name, summary, span)?;
        Ok(self.absent_unless(found, word, kind, span))
    }

    pub fn fold_observed(&mut self, kind: Builtin, name: Span, span: Span) -> Res<Scalar> {
        match kind {
            Builtin::Count => self.observed_count(name, span),
            Builtin::Sum => self.summarise(name, Summary::Sum, span),
            Builtin::Mean => self.of_some(name, Summary::Mean, kind, span),
            Builtin::Min => self.of_some(name, Summary::Least, kind, span),
            Builtin::Max => self.of_some(name, Summary::Greatest, kind, span),
            _ => {
                let hint = format!("write `{}(x > 0 for x in {})`", kind.name(), self.source(name));
                error(span, "observed values are numbers, not bools", hint)
            }
        }
    }

    pub fn percentile(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let ([subject, arg], []) = call.take(["collection", "fraction"], [])?;
        let name = match self.arg(subject)? {
            Value::Collection(name) => name,
            other => {
                let message = format!("expected observed values, found {}", other.describe());
                return error(subject.span, message, "collect them in a rule: `observe NAME = E`");
            }
        };
        let fraction = self.over_all(arg, |this, it| this.as_type(it, Type::Float, arg.span))?;
        let fraction = self.seen_once(&fraction.into(), arg.span, "the fraction")?;
        let fraction = self.as_scalar(&fraction, arg.span)?;
        let at_most = |a: Scalar, b| a.binary(Binary::FloatLe, b, Type::Bool, arg.span);
        let in_range = at_most(Scalar::float(0.0), fraction.clone())
            .and(at_most(fraction.clone(), Scalar::float(1.0)));
        let message =
            || vec![Piece::Literal("a fraction is from 0 to 1, not ".into()), fraction.piece()];
        let hint = "the 99th percentile is `percentile(…, 0.99)`";
        let fraction = self.guard(in_range, fraction.clone(), message, hint, arg.span)?;
        let summary = Summary::Percentile(self.spend(&fraction));
        self.of_some(name, summary, Builtin::Percentile, call.span).map(Value::from)
    }

    pub fn over_observed(&mut self, name: Span, span: Span, visit: Visit<'_, 'a>) -> Res<()> {
        let count = self.observed_count(name, span)?;
        let (collection, ty) = self.collection(name, Type::Int);
        let positions = Range { from: Scalar::int(0), to: count, reversed: false };
        self.iterate(&Value::Range(Rc::new(positions)), span, &mut |this, position, present| {
            let position = this.as_scalar(&position, span)?.operand();
            visit(this, Scalar::new(ty, Expr::Observed(collection, position)).into(), present)
        })
    }
}
