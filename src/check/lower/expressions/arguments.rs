//! Matching the arguments of a call to parameters.

use super::*;
use crate::check::suggest;
use smallvec::SmallVec;

/// An argument. Built-ins decide when and where theirs are evaluated.
#[derive(Clone)]
pub struct Given<'a> {
    pub name: Option<&'a ast::Name>,
    pub source: Source<'a>,
    pub span: Span,
}

#[derive(Clone)]
pub enum Source<'a> {
    Syntax(&'a ast::Expr),
    Value(Value<'a>),
}

pub struct Call<'a> {
    pub name: &'a str,
    pub args: SmallVec<[Given<'a>; 3]>,
    pub span: Span,
    /// Whether anything reads its value.
    pub wanted: bool,
}

impl<'a> Given<'a> {
    pub fn syntax(&self) -> Option<&'a ast::Expr> {
        match self.source {
            Source::Syntax(expr) => Some(expr),
            Source::Value(_) => None,
        }
    }
}

impl<'a> Call<'a> {
    pub fn written(name: &'a str, args: &'a [ast::Arg], span: Span, wanted: bool) -> Self {
        let given = |arg: &'a ast::Arg| Given {
            name: arg.name.as_ref(),
            source: Source::Syntax(&arg.value),
            span: arg.value.span,
        };
        Self { name, args: args.iter().map(given).collect(), span, wanted }
    }

    /// The parameter that each argument fills. A trailing block fills the last.
    pub fn positions<'n>(
        &self,
        params: impl ExactSizeIterator<Item = &'n str> + Clone,
    ) -> Res<SmallVec<[usize; 8]>> {
        let (mut positions, mut free) = (SmallVec::new(), 0);
        let mut filled: SmallVec<[bool; 16]> = smallvec::smallvec![false; params.len()];
        for (i, arg) in self.args.iter().enumerate() {
            let trailing = i + 1 == self.args.len()
                && arg.span.end == self.span.end
                && matches!(arg.syntax(), Some(ast::Expr { kind: ast::ExprKind::Lambda(..), .. }));
            let position = match arg.name {
                None if i >= params.len() => return self.miscounted(arg.span, params),
                None if trailing && !filled[params.len() - 1] => params.len() - 1,
                None => {
                    free = (free..params.len()).find(|&param| !filled[param]).unwrap_or(i);
                    free
                }
                Some(name) => match params.clone().position(|param| param == name.text) {
                    Some(position) => position,
                    None => {
                        let hint =
                            suggest::among(&name.text, &params.collect::<Vec<_>>(), "it takes");
                        return error(
                            name.span,
                            format!("`{}` has no argument `{}`", self.name, name.text),
                            hint,
                        );
                    }
                },
            };
            if std::mem::replace(&mut filled[position], true) {
                let message = format!(
                    "`{}` is given twice",
                    params.clone().nth(position).unwrap_or_default()
                );
                return error(arg.span, message, "leave one out");
            }
            positions.push(position);
        }
        Ok(positions)
    }

    fn miscounted<'n, T>(
        &self,
        span: Span,
        params: impl ExactSizeIterator<Item = &'n str>,
    ) -> Res<T> {
        let (count, plural) = (params.len(), if params.len() == 1 { "" } else { "s" });
        let message =
            format!("`{}` takes {count} argument{plural}, not {}", self.name, self.args.len());
        error(
            span,
            message,
            format!("call it as `{}({})`", self.name, params.collect::<Vec<_>>().join(", ")),
        )
    }

    pub fn missing<T>(&self, param: &str) -> Res<T> {
        error(
            self.span,
            format!("`{}` needs the argument `{param}`", self.name),
            format!("add `{param}: …`"),
        )
    }

    pub fn take<const R: usize, const O: usize>(
        &self,
        required: [&str; R],
        optional: [&str; O],
    ) -> Res<([&Given<'a>; R], [Option<&Given<'a>>; O])> {
        let names: SmallVec<[&str; 8]> = required.into_iter().chain(optional).collect();
        let positions = self.positions(names.iter().copied())?;
        let at = |param: usize| positions.iter().position(|&p| p == param).map(|i| &self.args[i]);
        if let Some(absent) = (0..R).find(|&param| at(param).is_none()) {
            return self.missing(required[absent]);
        }
        Ok((
            std::array::from_fn(|i| at(i).unwrap_or(&self.args[0])),
            std::array::from_fn(|i| at(R + i)),
        ))
    }

    pub fn only(&self, name: &str) -> Res<&Given<'a>> {
        Ok(self.take([name], [])?.0[0])
    }

    /// The arguments without names, and a call of just those with names.
    pub fn split(&self) -> (Vec<Given<'a>>, Self) {
        let (plain, named): (Vec<_>, Vec<_>) =
            self.args.iter().cloned().partition(|arg| arg.name.is_none());
        (plain, Self { args: named.into(), ..*self })
    }
}

impl<'a> Checker<'a> {
    pub fn arg(&mut self, given: &Given<'a>) -> Res<Value<'a>> {
        match &given.source {
            Source::Syntax(expr) => self.value(expr),
            Source::Value(value) => Ok(value.clone()),
        }
    }

    pub fn typed_arg(&mut self, given: &Given<'a>, ty: Type) -> Res<Scalar> {
        let value = self.arg(given)?;
        self.as_type(&value, ty, given.span)
    }

    pub fn count_arg(&mut self, given: &Given<'a>, least: usize, what: &str) -> Res<usize> {
        let value = self.arg(given)?;
        self.known_count(&value, least, given.span, what)
    }

    pub fn flag_arg(&mut self, given: Option<&Given<'a>>, what: &str) -> Res<bool> {
        let Some(given) = given else { return Ok(false) };
        let flag = self.typed_arg(given, Type::Bool)?;
        Ok(self.known_word(&flag, given.span, what)? != 0)
    }

    pub fn text_arg(&mut self, given: &Given<'a>, what: &str) -> Res<String> {
        let value = self.arg(given)?;
        self.known_text(&value, given.span, what)
    }

    /// One value per axis: the arguments, or the items of a list that stands for them.
    pub fn spread(&mut self, args: &[Given<'a>]) -> Res<Vec<(Value<'a>, Span)>> {
        let mut values = Vec::new();
        for arg in args {
            let value = self.arg(arg)?;
            if let Value::Sparse(_) = value {
                self.known(&value, arg.span, "the number of arguments")?;
            }
            match value.len() {
                Some(len) => values.extend((0..len).map(|i| (value.item(i, arg.span), arg.span))),
                None => values.push((value, arg.span)),
            }
        }
        Ok(values)
    }

    /// Applies an optional `p => E`; without one, gives the item itself.
    pub fn mapped(
        &mut self,
        function: Option<&(Value<'a>, Span)>,
        item: &Value<'a>,
    ) -> Res<Value<'a>> {
        function.map_or(Ok(item.clone()), |(function, span)| {
            self.apply(function, [item.clone()], *span)
        })
    }

    pub fn optional_arg(&mut self, given: Option<&Given<'a>>) -> Res<Option<(Value<'a>, Span)>> {
        given.map(|given| Ok((self.arg(given)?, given.span))).transpose()
    }
}
