//! Numbers and strings.

use super::ast::{Expr, ExprKind, Quoted, TextPart};
use super::tree::{Builder, Pair, Parsed, Rule, child};
use crate::source::{Diagnostic, Span};
use std::num::IntErrorKind;

pub fn number(text: &str, span: Span) -> Parsed<ExprKind> {
    let plain = text.replace('_', "");
    let (radix, digits) = match plain.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, plain.as_str()),
    };
    let is_float = radix == 10 && plain.contains(['.', 'e', 'E']);
    let too_large = |kind, hint| {
        Diagnostic::at(span, format!("this number is too large for {kind}")).hint(hint)
    };
    match (i64::from_str_radix(digits, radix), plain.parse::<f64>()) {
        (Ok(value), _) => Ok(ExprKind::Int(value)),
        (_, Ok(value)) if is_float && value.is_finite() => Ok(ExprKind::Float(value)),
        (_, Ok(_)) if is_float => Err(too_large("a float", "the largest float is about 1.8e308")),
        (Err(error), _) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large(
            "an int",
            "the largest int is 9223372036854775807; for a float, add `.0`",
        )),
        _ => Err(Diagnostic::at(span, "this is not a number")
            .hint("a product needs its `*`, as in `2 * n`, and a name cannot start with a digit")),
    }
}

impl Builder<'_> {
    pub fn quoted(&self, pair: Pair) -> Parsed<Quoted> {
        let span = self.span(&pair);
        match self.text(&pair)?.as_slice() {
            [] => Ok(Quoted { text: String::new(), span }),
            [TextPart::Literal(text)] => Ok(Quoted { text: text.clone(), span }),
            _ => Err(Diagnostic::at(span, "this string cannot hold a `{…}` value")
                .hint("write the text out; `{{` and `}}` stand for braces")),
        }
    }

    pub fn text(&self, pair: &Pair) -> Parsed<Vec<TextPart>> {
        let (mut at, end) = (pair.as_span().start() + 1, pair.as_span().end() - 1);
        let mut parts = Vec::new();
        while let Some(first) = self.fragment.text[at..end].chars().next() {
            let rest = &self.fragment.text[at..end];
            let (character, length) = match first {
                '\\' => self.escape(at, rest)?,
                '{' | '}' if rest[1..].starts_with(first) => (first, 2),
                '{' | '}' => {
                    let (value, length) = self.interpolation(at, rest)?;
                    parts.push(TextPart::Value(value));
                    at += length;
                    continue;
                }
                _ => (first, first.len_utf8()),
            };
            match parts.last_mut() {
                Some(TextPart::Literal(text)) => text.push(character),
                _ => parts.push(TextPart::Literal(character.into())),
            }
            at += length;
        }
        Ok(parts)
    }

    fn escape(&self, at: usize, rest: &str) -> Parsed<(char, usize)> {
        match rest[1..].chars().next().unwrap_or('\\') {
            'n' => Ok(('\n', 2)),
            't' => Ok(('\t', 2)),
            same @ ('"' | '\\') => Ok((same, 2)),
            other => {
                let span = self.fragment.span(at, at + 1 + other.len_utf8());
                Err(Diagnostic::at(span, format!("`\\{other}` is not an escape")).hint(
                    r#"strings know `\n`, `\t`, `\"` and `\\`, and `{{` and `}}` for braces"#,
                ))
            }
        }
    }

    /// The value in the braces with which `rest` starts, and the length of it all.
    fn interpolation(&self, at: usize, rest: &str) -> Parsed<(Expr, usize)> {
        let mut open = 0;
        let close = rest.bytes().position(|byte| {
            open += i32::from(byte == b'{') - i32::from(byte == b'}');
            open <= 0
        });
        let Some(close) = close.filter(|&close| close > 0 && !rest[1..close].trim().is_empty())
        else {
            return Err(Diagnostic::at(
                self.fragment.span(at, at + 1),
                "braces in a string must hold a value",
            )
            .hint("write `{n}` for the value of `n`, or `{{` and `}}` for the braces themselves"));
        };
        let inside = self.fragment.part(at + 1, at + close)?;
        let pair = child(&inside.parse(Rule::interpolation)?, Rule::expr);
        Ok((Builder::new(&inside, self.depth()).expr(pair)?, close + 1))
    }
}
