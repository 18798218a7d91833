//! Bare words, such as `transpose`, which stand for themselves.

use super::*;

#[derive(Debug, Default)]
pub struct Words {
    /// The parameters whose default is a bare word, with the words that are listed for each or
    /// compared with it.
    of_parameters: FxHashMap<Span, Vec<String>>,
    /// The parameters that can have no other words than those.
    closed: FxHashSet<Span>,
    /// The words that are compared with an argument, which may be any parameter.
    of_arguments: FxHashSet<String>,
}

impl Words {
    /// Nothing unless the parameter's default is a bare word.
    pub fn of(&self, parameter: Span) -> Option<&[String]> {
        self.of_parameters.get(&parameter).map(Vec::as_slice)
    }

    pub fn meets_an_argument(&self, word: &str) -> bool {
        self.of_arguments.contains(word)
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn parameter(&mut self, name: &Name, choices: &'a [Expr], default: &'a Expr) {
        let values = if choices.is_empty() { std::slice::from_ref(default) } else { choices };
        let mut words = Vec::new();
        for value in values {
            self.name_or_word(value);
            let is_listed_string = !choices.is_empty() && matches!(value.kind, ExprKind::Text(_));
            words.extend(as_word(value).filter(|_| is_listed_string || self.is_bare_word(value)));
        }
        if !values.contains(default) {
            self.name_or_word(default);
        }
        if words.len() == values.len() {
            let known = &mut self.result.words;
            known.of_parameters.insert(name.span, words.into_iter().map(Into::into).collect());
            if !choices.is_empty() {
                known.closed.insert(name.span);
            }
        }
    }

    /// Resolves the sides of `==` or `!=`. One may be a word if the other may hold one.
    pub(super) fn comparison(&mut self, left: &'a Expr, right: &'a Expr) {
        let sides = [(left, right), (right, left)];
        let found = sides.into_iter().find_map(|(a, b)| Some((self.holder_of_words(a)?, a, b)));
        let Some((declaration, holder, other)) = found else { return self.exprs([left, right]) };
        self.expr(holder);
        self.name_or_word(other);
        let Some(word) = as_word(other) else { return };
        let is_name = matches!(other.kind, ExprKind::Name(_));
        let is_word = !is_name || self.is_bare_word(other);
        let words = &mut self.result.words;
        let Some(known) = words.of_parameters.get_mut(&declaration) else {
            words.of_arguments.extend(is_word.then(|| word.into()));
            return;
        };
        if !is_word {
            return;
        }
        if is_name {
            // `snake` is a view and `east` a link, but not beside a word.
            self.result.meanings.insert(other.span, Meaning::Word);
        }
        if known.iter().any(|it| it == word) {
            return;
        }
        if !words.closed.contains(&declaration) {
            return known.push(word.into());
        }
        let choices: Vec<_> = known.iter().map(String::as_str).collect();
        let message =
            format!("`{}` is never `{word}`", self.result.declarations[&declaration].name);
        let hint = suggest::among(word, &choices, "its choices are");
        self.result.errors.push(Diagnostic::at(other.span, message).hint(hint));
    }

    /// A name that is not declared stands for itself.
    fn name_or_word(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Name(name)
                if matches!(self.lookup(name, expr.span, Usage::Value), Ok(None)) =>
            {
                self.result.meanings.insert(expr.span, Meaning::Word);
            }
            _ => self.expr(expr),
        }
    }

    /// Whether a resolved expression is a name that gives nothing which a parameter could hold.
    fn is_bare_word(&self, expr: &Expr) -> bool {
        use Builtin::{Dimensions, InputRows, Size};
        match self.result.meanings.get(&expr.span) {
            Some(Meaning::Word) => true,
            Some(Meaning::Builtin(it)) => {
                !matches!(it, Builtin::None | InputRows | Size | Dimensions)
            }
            Some(Meaning::Global(it)) => {
                matches!(self.result.declarations[it].keyword, "fn" | "proc" | "record")
            }
            _ => false,
        }
    }

    /// The parameter or argument that an expression names.
    fn holder_of_words(&self, expr: &Expr) -> Option<Span> {
        let ExprKind::Name(name) = &expr.kind else { return None };
        let declaration = self.lookup(name, expr.span, Usage::Value).ok()??.declaration()?;
        let keyword = self.result.declarations.get(&declaration)?.keyword;
        matches!(keyword, "param" | "argument").then_some(declaration)
    }
}

/// The text of a name, or of a string without values in it.
pub fn as_word(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Name(name) => Some(name),
        ExprKind::Text(parts) => match &parts[..] {
            [TextPart::Literal(text)] => Some(text),
            _ => None,
        },
        _ => None,
    }
}
