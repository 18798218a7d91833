//! A table as the rows of a declared input: which values go where, and whether they fit.

use super::formats::{ENTRY_FIELDS, image};
use super::number::is_value;
use super::table::{Cell, Header, Kind, Table, excerpt};
use super::{closest, counted, describe_machine, quoted, show_dims};
use crate::ir::{self, Column, Input, InputTarget, Program, Rows, Type, Word};
use crate::source::Diagnostic;

/// A tall table of at most this many columns looks more like records than like a grid.
const RECORD_LIKE_WIDTH: usize = 3;

/// What a program may know of a file before it is compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    pub rows: usize,
    /// Of a grid, image or matrix; else empty.
    pub dims: Vec<usize>,
    /// Says which columns of remarks are not read, if any.
    pub note: Option<String>,
}

/// Where in a table each field of an input is found.
struct Plan {
    rows: usize,
    /// How many of the table's values make one row of the input.
    stride: usize,
    fields: Vec<Source>,
    /// The column that says where each row starts, and the one that numbers the rows.
    src: Option<usize>,
    id: Option<usize>,
    /// The names of columns that are no field and hold no number.
    remarks: Vec<String>,
}

#[derive(Clone, Copy)]
enum Source {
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
    /// `name` and `columns` are the input's.
    pub fn extent(&self, name: &str, columns: &[Column]) -> Result<Extent, Diagnostic> {
        let plan = self.plan(name, columns)?;
        self.refuse_words(&plan)?;
        let note = (!plan.remarks.is_empty()).then(|| {
            format!(
                "{}: columns without numbers are not read: {}",
                self.name,
                plan.remarks.join(", ")
            )
        });
        Ok(Extent { rows: plan.rows, dims: self.dims(&plan), note })
    }

    /// Rows that the machine can trust: as many as fit, with every node and link in range.
    pub fn rows(&self, input: &Input, program: &Program) -> Result<Rows, Diagnostic> {
        let plan = self.plan(&input.name, &input.columns)?;
        self.check_size(&plan, input, program)?;
        let read = |source, column: &Column| self.column(&plan, source, column, program);
        let fields = plan.fields.iter().zip(&input.columns);
        let mut columns: Vec<_> =
            fields.map(|(&source, column)| read(source, column)).collect::<Result<_, _>>()?;
        let extra = |index: Option<usize>, name: &str, ty| {
            let column = Column { name: name.into(), ty };
            index.map(|index| read(Source::Column(index), &column)).transpose()
        };
        let is_queue = matches!(input.target, InputTarget::Queue(_));
        let (src, id) = if is_queue { (plan.src, plan.id) } else { (None, plan.id.or(plan.src)) };
        if let (false, Some(_), Some(_)) = (is_queue, plan.src, plan.id) {
            return Err(self
                .error(format!("it places each row twice, and `{}` is not a queue", input.name))
                .hint("keep either the `id` column or the one that names the processor"));
        }
        columns.extend(extra(src, "src", Type::Node)?);
        if let (Some(index), Some(ids)) = (id, extra(id, "id", Type::Int)?) {
            let order = self.order_by(&ids, index)?;
            for column in &mut columns {
                *column = order.iter().map(|&row| column[row]).collect();
            }
        }
        let sources = src.and_then(|_| columns.pop());
        let sources = sources.map(|nodes| nodes.into_iter().map(|node| node as u32).collect());
        Ok(Rows { columns, sources })
    }

    fn dims(&self, plan: &Plan) -> Vec<usize> {
        let laid_out = (plan.stride < self.width).then(|| vec![self.height(), self.width]);
        let stated = self.shape.clone().filter(|dims| {
            self.kind == Kind::Sparse || dims.iter().product::<usize>() == plan.rows
        });
        stated.or(laid_out).unwrap_or_default()
    }

    /// A stray word such as `Total` must be named before it is counted as a row.
    fn refuse_words(&self, plan: &Plan) -> Result<(), Diagnostic> {
        let columns = plan.fields.iter().filter_map(|source| match source {
            Source::Column(column) if self.has_text() => Some(column),
            _ => None,
        });
        for index in columns.flat_map(|&column| (column..self.len()).step_by(plan.stride)) {
            if let cell @ Cell::Text(text) = self.cell(index)
                && !matches!(text.as_bytes(), [b'-' | b'0'..=b'9', .., b'0'..=b'9'])
                && !is_value(text)
            {
                self.word(index, cell, Type::Float)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn word(&self, index: usize, cell: Cell, ty: Type) -> Result<Word, Diagnostic> {
        self.marks.word(cell, ty).map_err(|it| self.error_at(index, it.fact).hint(it.hint))
    }

    fn plan(&self, name: &str, columns: &[Column]) -> Result<Plan, Diagnostic> {
        let fields = || quoted(columns.iter().map(|column| &column.name));
        let plan = |stride: usize, fields| Plan {
            rows: self.len() / stride,
            stride,
            fields,
            src: None,
            id: None,
            remarks: Vec::new(),
        };
        let in_order = |width| plan(width, (0..width).map(Source::Column).collect());
        let entry = |column: &Column| ENTRY_FIELDS.iter().position(|&name| name == column.name);
        let entries: Option<Vec<_>> = columns.iter().map(entry).collect();
        let entries = |value| {
            let sources = entries.iter().flatten().map(|&k| [Source::Row, Source::Col, value][k]);
            Some(sources.collect::<Vec<_>>()).filter(|it| it.len() == ENTRY_FIELDS.len())
        };
        match (self.kind, &self.header) {
            (Kind::Image { full }, _) => {
                let colours = self.width - usize::from(self.width.is_multiple_of(2));
                let channel = |column| match image::channel(column)? {
                    3 if colours == self.width => Some(Source::Constant(full)),
                    3 => Some(Source::Column(colours)),
                    channel => Some(Source::Column(channel % colours)),
                };
                let sources = match columns {
                    [_] => Some(vec![Source::Brightness { full }]),
                    _ => entries(Source::Brightness { full })
                        .or(columns.iter().map(channel).collect()),
                };
                return sources.map(|sources| plan(self.width, sources)).ok_or_else(|| {
                    self.error(format!("it is an image, and `{name}` has the fields {}", fields()))
                        .hint("an image gives one grey value, or the fields `r`, `g`, `b` and `a`")
                });
            }
            (Kind::Sparse, _) if entries(Source::Column(2)).is_none() => {
                return Err(self
                    .error(format!("it is a sparse matrix, and `{name}` takes {}", fields()))
                    .hint("a sparse matrix gives the fields `row`, `col` and `value`"));
            }
            (Kind::Dense, _) if entries(Source::Column(0)).is_some() => {
                return Ok(plan(1, entries(Source::Column(0)).unwrap_or_default()));
            }
            (_, Some(header)) => match self.plan_by_header(header, name, columns) {
                Err(_) if header.optional => {}
                planned => return planned,
            },
            (_, None) => {}
        }
        if self.len() == 0 {
            return Err(self
                .error("it holds no values")
                .hint(format!("give rows of {}", fields())));
        }
        match columns.len() {
            1 => Ok(in_order(1)),
            width if width == self.width => Ok(in_order(width)),
            width => {
                let found = counted(self.width, "value");
                let fact = format!("a row has {found}, and `{name}` takes {width}: {}", fields());
                Err(self
                    .error_on(self.lines.first().copied().unwrap_or(0), fact)
                    .hint("give the fields in that order, or name them in a header"))
            }
        }
    }

    fn plan_by_header(
        &self,
        header: &Header,
        name: &str,
        columns: &[Column],
    ) -> Result<Plan, Diagnostic> {
        let wanted: Vec<_> = columns.iter().map(|column| simplified(&column.name)).collect();
        let error = |fact: String| self.error_on(header.line, fact);
        let takes = format!("`{name}` takes {}", quoted(columns.iter().map(|it| &it.name)));
        if header.names.len() != self.width {
            return Err(error(format!("the header does not name {} columns", self.width)));
        }
        // The fields' columns, then those of `src` and `id`.
        let mut found = vec![None; columns.len() + 2];
        let mut remarks = Vec::new();
        for (index, given) in header.names.iter().enumerate() {
            let simple = simplified(given);
            let exact = columns.iter().position(|column| column.name == *given);
            let slot = match (exact.or(wanted.iter().position(|it| *it == simple)), &wanted[..]) {
                (Some(field), _) => field,
                (None, [only]) if names_a_sole_field(&simple, only, name) => 0,
                _ if matches!(&*simple, "src" | "source" | "node") => columns.len(),
                // pandas and R write their row numbers under no name.
                _ if simple == "id" || (simple.is_empty() && index == 0) => columns.len() + 1,
                _ if self.width > 1 && self.is_remarks(index) => {
                    remarks.push(excerpt(given));
                    continue;
                }
                _ => {
                    let near = closest(given, columns.iter().map(|column| column.name.as_str()));
                    let guess = near.map_or(String::new(), |it| format!("did you mean `{it}`? "));
                    let fact = format!("{} is neither a number nor a field's name", excerpt(given));
                    return Err(error(fact).hint(format!(
                        "{guess}{takes}; rename or remove the column, or start a title with #"
                    )));
                }
            };
            if found[slot].replace(index).is_some() {
                let fact = format!("{} repeats an earlier column", excerpt(given));
                return Err(error(fact).hint(format!("{takes}; keep one column for each")));
            }
        }
        let source = |(column, found): (&Column, &Option<usize>)| {
            found.map(Source::Column).ok_or_else(|| {
                error(format!("there is no column `{}`", column.name)).hint(takes.clone())
            })
        };
        let fields = columns.iter().zip(&found).map(source).collect::<Result<_, _>>()?;
        let (src, id) = (found[columns.len()], found[columns.len() + 1]);
        Ok(Plan { rows: self.height(), stride: self.width, fields, src, id, remarks })
    }

    /// A column with even one number may be a misspelt field, and is never passed over.
    fn is_remarks(&self, column: usize) -> bool {
        let mut cells = (0..self.height()).map(|row| self.cell(row * self.width + column));
        cells.all(|cell| matches!(cell, Cell::Text(text) if !is_value(text)))
    }

    fn check_size(&self, plan: &Plan, input: &Input, program: &Program) -> Result<(), Diagnostic> {
        let (name, topology) = (&input.name, &program.topology);
        let (slots, machine) = (input.slots(program), describe_machine(topology));
        let found = counted(plan.rows, if input.columns.len() == 1 { "value" } else { "row" });
        let needed = match input.target {
            InputTarget::Queue(_) => None,
            InputTarget::Fields(_) => Some(format!("one for each processor of the {machine}")),
            InputTarget::Memory(_) => Some("one for each cell".into()),
        };
        if let Some(needed) = needed.filter(|_| plan.rows != slots) {
            return Err(self
                .error(format!("it has {found}, and `{name}` needs {slots}: {needed}"))
                .hint(format!("give exactly {slots}, or set the size to fit with -p")));
        }
        let dims = self.dims(plan);
        let &[.., height @ (2..), width @ (2..)] = dims.as_slice() else { return Ok(()) };
        let is_grid = matches!(topology.kind, ir::Kind::Grid { .. }) && topology.dims.len() > 1;
        if is_grid && topology.dims.last() == Some(&width) {
            return Ok(());
        }
        let record_like = self.kind == Kind::Plain && width <= RECORD_LIKE_WIDTH && height > width;
        let per_processor = matches!(input.target, InputTarget::Fields(_));
        let fact = format!("it is laid out {}", show_dims(&dims));
        if record_like && input.columns.len() == 1 {
            return Err(self.error(format!("{fact}, and `{name}` has one field")).hint(format!(
                "write one value to a line or draw the {machine}; if the commas are decimal or \
                 the columns differ in meaning, add a header such as `{}`",
                input.columns[0].name
            )));
        }
        if is_grid && per_processor && self.kind != Kind::Sparse {
            return Err(self
                .error(format!("{fact}, and the machine is a {machine}"))
                .hint("lay it out as the machine is, or set the size to fit with -p"));
        }
        Ok(())
    }

    fn column(
        &self,
        plan: &Plan,
        source: Source,
        column: &Column,
        program: &Program,
    ) -> Result<Vec<Word>, Diagnostic> {
        let topology = &program.topology;
        let (range, noun) = match column.ty {
            Type::Node => (0..=topology.size() as Word - 1, "processor"),
            Type::Link => (ir::NO_LINK..=topology.links() as Word - 1, "link"),
            Type::Int | Type::Float | Type::Bool => (Word::MIN..=Word::MAX, ""),
        };
        let row_length =
            self.shape.as_ref().and_then(|dims| dims.last()).map_or(1, |&it| it.max(1));
        let mut words = Vec::with_capacity(plan.rows);
        for row in 0..plan.rows {
            let start = row * plan.stride;
            let (index, cell) = match source {
                Source::Column(offset) => (start + offset, self.cell(start + offset)),
                Source::Row => (start, Cell::Int((row / row_length) as Word)),
                Source::Col => (start, Cell::Int((row % row_length) as Word)),
                Source::Brightness { full } => (start, Cell::Int(self.brightness(start, full))),
                Source::Constant(value) => (start, Cell::Int(value)),
            };
            let word = self.word(index, cell, column.ty)?;
            if !range.contains(&word) {
                let (name, machine) = (&column.name, describe_machine(topology));
                let fact = format!("`{name}` is {word}, and there is no such {noun}");
                let (first, last) = range.into_inner();
                return Err(self
                    .error_at(index, fact)
                    .hint(format!("the {noun}s of this {machine} go from {first} to {last}")));
            }
            words.push(word);
        }
        Ok(words)
    }

    /// The luma of ITU-R BT.601, which leaves a grey as it is.
    fn brightness(&self, start: usize, full: Word) -> Word {
        let sample = |offset| match self.cell(start + offset) {
            Cell::Int(sample) => sample,
            Cell::Float(_) | Cell::Text(_) => 0,
        };
        let thousandths = match self.width {
            1 | 2 => 1000 * sample(0),
            _ => 299 * sample(0) + 587 * sample(1) + 114 * sample(2),
        };
        let alpha = if self.width.is_multiple_of(2) { sample(self.width - 1) } else { full };
        (thousandths * alpha + 500 * full) / (1000 * full)
    }

    /// For each id in turn, the row that has it. Ids count from 0, or all from 1.
    fn order_by(&self, ids: &[Word], column: usize) -> Result<Vec<usize>, Diagnostic> {
        let first = Word::from(!ids.contains(&0));
        let mut order = vec![usize::MAX; ids.len()];
        for (row, &id) in ids.iter().enumerate() {
            match order.get_mut(id.wrapping_sub(first) as usize) {
                Some(slot) if *slot == usize::MAX => *slot = row,
                _ => {
                    let fact = format!("the row's number {id} is repeated or out of range");
                    return Err(self.error_at(row * self.width + column, fact).hint(format!(
                        "number the rows from 0 to {}, each once, or remove that column",
                        ids.len() - 1
                    )));
                }
            }
        }
        Ok(order)
    }
}

/// A name without what people vary: letter case, spaces and punctuation.
fn simplified(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn names_a_sole_field(given: &str, field: &str, input: &str) -> bool {
    let singular = given.strip_suffix('s').unwrap_or(given);
    [field, &simplified(input), "value"].iter().any(|&name| name == given || name == singular)
        || (field == "dest" && singular == "destination")
}
