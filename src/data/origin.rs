//! Where in its file each row of an input stands, for a message about a row that is already loaded.

use super::Fields;
use super::table::Table;
use crate::ir::Origin;
use crate::source::Diagnostic;

#[derive(Debug)]
struct Places {
    /// The table without its values.
    outline: Table,
    values: usize,
    /// How many of them make one row of the input.
    stride: usize,
    /// For each row of the input its row in the file, if a column has reordered them.
    order: Option<Vec<usize>>,
}

impl Table {
    pub fn origin(
        &self,
        fields: &Fields,
        is_queue: bool,
    ) -> Result<impl Origin + use<>, Diagnostic> {
        let plan = self.plan(fields)?;
        let order = self.order(&plan, fields, is_queue)?;
        Ok(Places { outline: self.outline(), values: self.len(), stride: plan.stride, order })
    }
}

impl Origin for Places {
    fn file(&self) -> &str {
        self.outline.name()
    }

    fn place(&self, row: usize) -> String {
        let row = self.order.as_ref().and_then(|order| order.get(row)).copied().unwrap_or(row);
        let table = &self.outline;
        let index = row * self.stride;
        match table.line_among(index, self.values) {
            Some(line) if self.stride == table.width => format!("{}, line {line}", table.name()),
            _ => table.place_among(index, self.values),
        }
    }
}
