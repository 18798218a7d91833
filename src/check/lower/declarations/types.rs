//! Records, and types as they are written.

use super::*;
use crate::check::limits::{MAX_STATE_WORDS, MAX_VALUE_DEPTH};
use crate::check::value::{Record, TYPES};

impl<'a> Checker<'a> {
    pub fn record_type(&mut self, name: &'a ast::Name, fields: &'a [ast::Field]) -> Res<Value<'a>> {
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

    pub fn shape(&mut self, ty: &'a ast::Type) -> Res<Shape> {
        let shape = match &ty.kind {
            ast::TypeKind::Named(name) => {
                if let Some((_, word)) = TYPES.iter().find(|(known, _)| known == name) {
                    return Ok(Shape::Word(*word));
                }
                if !self.budget.descend() {
                    return self.too_deep(ty.span);
                }
                let found = self.meaning(ty.span).and_then(|meaning| self.lookup(meaning, ty.span));
                self.budget.ascend();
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

    pub fn checked_shape(&mut self, shape: Shape, span: Span) -> Res<Shape> {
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
}
