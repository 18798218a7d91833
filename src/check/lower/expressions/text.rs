//! Strings, and values written into them.

use super::*;
use crate::ir::Piece;

/// A message or `print` shows at most this many items of a list.
const SHOWN_ITEMS: usize = 1000;
const LONGEST_TEXT: usize = 1 << 20;

pub fn pieces(text: &Value) -> ir::Text {
    let Value::Text(parts) = text else { return Vec::new() };
    let piece = |part: &Part| match part {
        Part::Literal(text) => Piece::Literal(text.clone()),
        Part::Value(word) => word.piece(),
    };
    parts.iter().map(piece).collect()
}

pub fn append(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Literal(last)) => last.push_str(text),
        _ => parts.push(Part::Literal(text.into())),
    }
}

impl<'a> Checker<'a> {
    pub fn interpolate(&mut self, written: &'a [ast::TextPart]) -> Res<Value<'a>> {
        let mut parts = Vec::new();
        for part in written {
            match part {
                ast::TextPart::Literal(text) => append(&mut parts, text),
                ast::TextPart::Value(expr) => {
                    let value = self.value(expr)?;
                    self.show(&value, &mut parts, expr.span)?;
                }
            }
        }
        Ok(Value::Text(parts.into()))
    }

    /// Writes a value as a program would.
    pub fn show(&mut self, value: &Value<'a>, parts: &mut Vec<Part>, span: Span) -> Res<()> {
        let length = match parts.last() {
            Some(Part::Literal(text)) => text.len(),
            _ => 0,
        };
        if length.max(parts.len()) > LONGEST_TEXT {
            return fatal(
                span,
                format!("this string is longer than {LONGEST_TEXT} bytes"),
                "write less into it",
            );
        }
        self.burn(1, span)?;
        match value {
            Value::Scalar(Scalar::Const(ty, word)) => append(parts, &self.show_word(*ty, *word)),
            Value::Scalar(word) => parts.push(Part::Value(word.clone())),
            Value::Text(text) => {
                for part in text.iter() {
                    match part {
                        Part::Literal(text) => {
                            self.burn(text.len() as u64 / 16, span)?;
                            append(parts, text)
                        }
                        Part::Value(_) => parts.push(part.clone()),
                    }
                }
            }
            Value::Absent => append(parts, "none"),
            Value::Range(range) => {
                append(parts, if range.reversed { "reverse(" } else { "" });
                self.show(&range.from.clone().into(), parts, span)?;
                append(parts, "..");
                self.show(&range.to.clone().into(), parts, span)?;
                append(parts, if range.reversed { ")" } else { "" });
            }
            Value::Packet(..) => self.show(&self.contents(value), parts, span)?,
            Value::Group(_) | Value::Array(_) => self.show_items(value, parts, span)?,
            _ => {
                let hint = "strings show numbers, bools, links, tuples, records and arrays";
                return error(span, format!("{} cannot be shown", value.describe()), hint);
            }
        }
        Ok(())
    }

    fn show_items(&mut self, value: &Value<'a>, parts: &mut Vec<Part>, span: Span) -> Res<()> {
        let (kind, len) = match value {
            Value::Group(group) => (group.kind.clone(), group.items.len()),
            _ => (GroupKind::List, value.len().unwrap_or(0)),
        };
        if let GroupKind::Record(record) = &kind {
            append(parts, &record.name);
        }
        append(parts, if kind == GroupKind::List { "[" } else { "(" });
        for i in 0..len.min(SHOWN_ITEMS) {
            append(parts, if i > 0 { ", " } else { "" });
            if let GroupKind::Record(record) = &kind {
                append(parts, &format!("{}: ", record.names[i]));
            }
            self.show(&value.item(i, span), parts, span)?;
        }
        if len > SHOWN_ITEMS {
            append(parts, &format!(", … and {} more", len - SHOWN_ITEMS));
        }
        append(parts, if kind == GroupKind::List { "]" } else { ")" });
        Ok(())
    }

    fn show_word(&self, ty: Type, word: ir::Word) -> String {
        match ty {
            Type::Int | Type::Node => word.to_string(),
            Type::Float => format!("{:?}", f64::from_bits(word as u64)),
            Type::Bool => (word != 0).to_string(),
            Type::Link => self.program.topology.link_name(word),
        }
    }

    /// A string or bare word. The name of a function is a word too, such as `all`.
    pub fn known_text(&mut self, value: &Value<'a>, span: Span, what: &str) -> Res<String> {
        match value {
            Value::Builtin(builtin) => Ok(builtin.name().into()),
            Value::Function(function) => match function.code {
                Callee::Fn(code) | Callee::Proc(code) => Ok(code.name.text.clone()),
                Callee::Lambda(..) => self.mismatch("a string", value, span),
            },
            Value::Text(parts) => {
                self.known(value, span, what)?;
                let text = parts.iter().map(|part| match part {
                    Part::Literal(text) => text.clone(),
                    Part::Value(word) => self.show_word(word.ty(), word.word().unwrap_or(0)),
                });
                Ok(text.collect())
            }
            _ => self.mismatch("a string", value, span),
        }
    }
}
