//! Where in a table each field of an input is found.

use super::fields::{Fields, Role};
use super::formats::{ENTRY_FIELDS, image};
use super::number::is_value;
use super::table::{Cell, Header, Kind, Table, excerpt};
use super::{closest, counted};
use crate::ir::{Column, Word};
use crate::source::Diagnostic;

pub(super) struct Plan {
    pub rows: usize,
    /// How many of the table's values make one row of the input.
    pub stride: usize,
    pub fields: Vec<Source>,
    /// The column that says where each row starts.
    pub src: Option<usize>,
    /// The column that numbers the rows.
    pub id: Option<usize>,
    /// The names of columns that are no field and hold no number.
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Column(usize),
    /// The position in a dense matrix.
    Row,
    Col,
    /// Of a pixel, seen against black.
    Brightness {
        full: Word,
    },
    Constant(Word),
}

impl Table {
    pub(super) fn plan(&self, fields: &Fields) -> Result<Plan, Diagnostic> {
        let name = fields.input;
        let dense = entry_sources(fields, Source::Column(0));
        match (self.kind, dense) {
            (Kind::Image { full }, _) => return self.plan_pixels(fields, full),
            (Kind::Sparse, None) => {
                return Err(self
                    .error(format!("it is a sparse matrix, and `{name}` takes {}", fields.listed()))
                    .hint("a sparse matrix gives the fields `row`, `col` and `value`"));
            }
            (Kind::Dense, Some(sources)) => return Ok(self.plan_of(1, sources)),
            (Kind::Array, Some(sources)) if self.width != ENTRY_FIELDS.len() => {
                return Ok(self.plan_of(1, sources));
            }
            (Kind::Array, Some(_)) if self.height() == ENTRY_FIELDS.len() => {
                return Err(self
                    .error("a 3×3 array is ambiguous: it may be the matrix, or three entries")
                    .hint(
                        "save a matrix with scipy.io.mmwrite or scipy.sparse.save_npz, or entries \
                         with numpy.savez(FILE, row=…, col=…, value=…)",
                    ));
            }
            _ => {}
        }
        if let Some(header) = &self.header {
            return self.plan_by_header(header, fields);
        }
        if self.len() == 0 {
            let hint = format!("give rows of {}", fields.listed());
            return Err(self.error("it holds no values").hint(hint));
        }
        let wanted = fields.columns.len();
        if wanted != 1 && wanted != self.width {
            let found = counted(self.width, "value");
            let fact =
                format!("a row has {found}, and `{name}` takes {wanted}: {}", fields.listed());
            return Err(self
                .error_on(self.lines.first().copied().unwrap_or(0), fact)
                .hint("give the fields in that order, or name them in a header"));
        }
        Ok(self.plan_of(wanted, (0..wanted).map(Source::Column).collect()))
    }

    fn plan_of(&self, stride: usize, fields: Vec<Source>) -> Plan {
        Plan { rows: self.len() / stride, stride, fields, src: None, id: None, remarks: Vec::new() }
    }

    fn plan_pixels(&self, fields: &Fields, full: Word) -> Result<Plan, Diagnostic> {
        let colours = self.width - usize::from(self.width.is_multiple_of(2));
        let source = |channel| match channel {
            3 if colours == self.width => Source::Constant(full),
            3 => Source::Column(colours),
            channel => Source::Column(channel % colours),
        };
        let sources = match fields.columns {
            [_] => Some(vec![Source::Brightness { full }]),
            columns if is_pixel_array(columns) => Some((0..columns.len()).map(source).collect()),
            columns => entry_sources(fields, Source::Brightness { full })
                .or(columns.iter().map(|column| image::channel(column).map(source)).collect()),
        };
        sources.map(|sources| self.plan_of(self.width, sources)).ok_or_else(|| {
            let name = fields.input;
            self.error(format!("it is an image, and `{name}` has the fields {}", fields.listed()))
                .hint("an image gives one grey value, or the fields `r`, `g`, `b` and `a`")
        })
    }

    fn plan_by_header(&self, header: &Header, fields: &Fields) -> Result<Plan, Diagnostic> {
        let error = |fact: String| self.error_on(header.line, fact);
        let takes = format!("`{}` takes {}", fields.input, fields.listed());
        if header.names.len() != self.width {
            let named = counted(header.names.len(), "column");
            return Err(error(format!("the header names {named}, and a row has {}", self.width))
                .hint(format!("{takes}; name every column, or none")));
        }
        let mut plan = self.plan_of(self.width, Vec::new());
        let mut found = vec![None; fields.columns.len()];
        for (index, given) in header.names.iter().enumerate() {
            let slot = match fields.role(given) {
                Some(Role::Field(field)) => &mut found[field],
                Some(Role::Src) => &mut plan.src,
                Some(Role::Id) => &mut plan.id,
                // pandas and R write the rows' labels under no name.
                None if given.is_empty() && index == 0 => continue,
                None if self.width > 1 && self.is_remarks(index) => {
                    plan.remarks.push(excerpt(given));
                    continue;
                }
                None => {
                    let near = closest(given, fields.columns.iter().map(|it| it.name.as_str()));
                    let guess = near.map_or(String::new(), |it| format!("did you mean `{it}`? "));
                    let fact = format!("{} is neither a number nor a field's name", excerpt(given));
                    return Err(error(fact).hint(format!(
                        "{guess}{takes}; rename or remove the column, or start a title with #"
                    )));
                }
            };
            if slot.replace(index).is_some() {
                let fact = format!("{} repeats an earlier column", excerpt(given));
                return Err(error(fact).hint(format!("{takes}; keep one column for each")));
            }
        }
        for (column, found) in fields.columns.iter().zip(found) {
            let Some(index) = found else {
                return Err(error(format!("there is no column `{}`", column.name)).hint(takes));
            };
            plan.fields.push(Source::Column(index));
        }
        Ok(plan)
    }

    /// A column with even one number may be a misspelt field, and is never passed over.
    fn is_remarks(&self, column: usize) -> bool {
        let mut cells = (0..self.height()).map(|row| self.cell(row * self.width + column));
        cells.all(|cell| matches!(cell, Cell::Text(text) if !is_value(text)))
    }
}

/// Where each field comes from, if the fields are those of a matrix's entry.
fn entry_sources(fields: &Fields, value: Source) -> Option<Vec<Source>> {
    let source = |column: &Column| {
        let index = ENTRY_FIELDS.iter().position(|&name| name == column.name)?;
        Some([Source::Row, Source::Col, value][index])
    };
    let sources: Vec<_> = fields.columns.iter().map(source).collect::<Option<_>>()?;
    (sources.len() == ENTRY_FIELDS.len()).then_some(sources)
}

/// Whether these are the items of one array of three or four, which take a pixel's channels in order.
fn is_pixel_array(columns: &[Column]) -> bool {
    let is_item = |(index, column): (usize, &Column)| column.name.ends_with(&format!("[{index}]"));
    matches!(columns.len(), 3 | 4) && columns.iter().enumerate().all(is_item)
}
