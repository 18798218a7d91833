//! `input const`: a table that is read before the run.
//!
//! Its rows stay in columns of words. The checker makes a value of a row only when a known index
//! asks for it, and the machine indexes the same columns.

use super::*;
use crate::check::InputKind;
use crate::check::modules::PRELUDE;
use crate::check::value::{Constants, Store};
use crate::ir::Word;
use std::sync::Arc;

impl<'a> Checker<'a> {
    pub fn table_input(&mut self, state: &'a ast::State, span: Span) -> Res<()> {
        let name = &state.name;
        if !self.is_top_level() {
            let hint = "move it out of the enclosing block";
            return error(span, "an `input` belongs at the top level", hint);
        }
        if let Some(part) = state.length.as_ref().or(state.modulus.as_ref()) {
            let hint = format!("write `input const {}: Row`; `len` gives its rows", name.text);
            return error(part.span, "a table states only the type of its rows", hint);
        }
        let row = state.ty.as_ref().map_or(Ok(Shape::INT), |ty| self.shape(ty))?;
        self.check_row_width(&row, name.span)?;
        let given = self.job.arguments.inputs.get(&name.text).and_then(|it| it.columns.clone());
        let columns = match (given, &state.initial) {
            (Some(columns), _) => columns,
            (None, Some(default)) => self.default_columns(&row, default)?,
            (None, None) => vec![Arc::default(); row.words()],
        };
        if columns.is_empty() || columns.len() != row.words() {
            let hint = "give its rows at least one word, and a width that does not depend on it";
            return error(name.span, "this table's rows cannot be read", hint);
        }
        let len = columns[0].len();
        let stores = strands(&row, &columns).into_iter();
        let stores = stores.map(|words| Store::Table(self.storage.add_table(words))).collect();
        let constants = Some(Rc::new(Constants { input: name.text.clone(), columns }));
        let table = Array { element: row, len, stores, start: None, constants };
        self.program.free_tables.insert(name.text.clone(), len);
        self.bind(name, Kind::Fixed("a constant"), Value::Array(Rc::new(table)));
        Ok(())
    }

    fn default_columns(&mut self, row: &Shape, default: &'a ast::Expr) -> Res<Vec<Arc<[Word]>>> {
        const WHAT: &str = "a table's default";
        let list = self.value(default)?;
        let mut columns = vec![Vec::new(); row.words()];
        for (present, item) in self.known_items(&list, default.span, WHAT)? {
            self.known_word(&present, default.span, WHAT)?;
            let words = self.words_as(&item, row, default.span)?;
            for (column, word) in columns.iter_mut().zip(&words) {
                column.push(self.known_word(word, default.span, WHAT)?);
            }
        }
        Ok(columns.into_iter().map(Arc::from).collect())
    }
}

/// A table of the prelude's `Edge` is read from an edge file.
pub fn table_kind(row: &Shape) -> InputKind {
    match row {
        Shape::Record(record) if record.span.file == PRELUDE => InputKind::Edges,
        _ => InputKind::Table,
    }
}

/// The machine keeps the words of an array within a row side by side.
fn strands(row: &Shape, columns: &[Arc<[Word]>]) -> Vec<Arc<[Word]>> {
    let mut members = vec![Vec::new(); row.strand_count()];
    deal_columns(row, &mut columns.iter(), &mut members);
    let interleaved = |members: Vec<&Arc<[Word]>>| match members[..] {
        [only] => only.clone(),
        _ => (0..columns[0].len()).flat_map(|row| members.iter().map(move |it| it[row])).collect(),
    };
    members.into_iter().map(interleaved).collect()
}

fn deal_columns<T>(shape: &Shape, columns: &mut impl Iterator<Item = T>, strands: &mut [Vec<T>]) {
    match shape {
        Shape::Word(_) | Shape::Packet(_) => strands[0].extend(columns.next()),
        Shape::Array(element, len) => {
            (0..*len).for_each(|_| deal_columns(element, columns, strands))
        }
        _ => {
            let mut first = 0;
            for part in shape.parts() {
                deal_columns(part, columns, &mut strands[first..]);
                first += part.strand_count();
            }
        }
    }
}
