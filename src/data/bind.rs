//! A table as the rows of a declared input: whether its values and its size fit.

use super::number::is_value;
use super::plan::{Plan, Source};
use super::table::{Cell, Kind, Table};
use super::vertices::id_of;
use super::{Fields, counted, describe_machine, show_dims};
use crate::ir::{self, Column, Input, InputTarget, Program, Rows, ToUsize, Topology, Type, Word};
use crate::source::Diagnostic;

/// A tall table of at most this many columns looks more like records than like a grid.
const RECORD_LIKE_WIDTH: usize = 3;

/// What a program may know of a file before it is compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    pub rows: usize,
    /// Of a grid, image or matrix, or of a table whose rows are arrays; else empty.
    pub dims: Vec<usize>,
    /// Says which columns of remarks are not read, if any.
    pub note: Option<String>,
}

impl Table {
    pub fn extent(&self, fields: &Fields) -> Result<Extent, Diagnostic> {
        let plan = self.plan(fields)?;
        self.refuse_words(&plan, fields)?;
        let note = (!plan.remarks.is_empty()).then(|| {
            let remarks = plan.remarks.join(", ");
            format!("{}: columns without numbers are not read: {remarks}", self.name)
        });
        let mut dims = self.dims(&plan);
        if fields.is_array() && plan.stride == self.width && dims.len() < 2 {
            dims = vec![plan.rows, fields.columns.len()];
        }
        Ok(Extent { rows: plan.rows, dims, note })
    }

    /// Its rows, and the values in each.
    pub fn sides(&self) -> [usize; 2] {
        [self.height(), self.width]
    }

    /// Rows that the machine can trust: as many as fit, with every node and link in range.
    pub fn rows(&self, input: &Input, program: &Program) -> Result<Rows, Diagnostic> {
        let fields = Fields::new(&input.name, &input.columns).among(program.topology.vertices());
        let plan = self.plan(&fields)?;
        self.check_size(&plan, &fields, input, program)?;
        let is_queue = matches!(input.target, InputTarget::Queue(_));
        self.rows_by(&plan, &fields, is_queue, Some(&program.topology))
    }

    /// The columns of an `input const`. It is read before there is a machine, and again for the
    /// range of its nodes and links once there is one.
    pub fn constants(
        &self,
        fields: &Fields,
        topology: Option<&Topology>,
    ) -> Result<Vec<Vec<Word>>, Diagnostic> {
        let plan = self.plan(fields)?;
        self.refuse_records_for_one_field(&plan, fields, "")?;
        Ok(self.rows_by(&plan, fields, false, topology)?.columns)
    }

    fn rows_by(
        &self,
        plan: &Plan,
        fields: &Fields,
        is_queue: bool,
        topology: Option<&Topology>,
    ) -> Result<Rows, Diagnostic> {
        let mut columns = Vec::new();
        for (&source, column) in plan.fields.iter().zip(fields.columns) {
            columns.push(self.column(plan, fields, source, column, topology)?);
        }
        let src = plan.src.filter(|_| is_queue);
        if let Some(index) = src {
            let column = Column { name: "src".into(), ty: Type::Node };
            columns.push(self.column(plan, fields, Source::Column(index), &column, topology)?);
        }
        if let Some(order) = self.order(plan, fields, is_queue)? {
            for column in &mut columns {
                *column = order.iter().map(|&row| column[row]).collect();
            }
        }
        let sources = src.and_then(|_| columns.pop());
        let sources = sources.map(|nodes| nodes.into_iter().map(|node| node as u32).collect());
        Ok(Rows { columns, sources })
    }

    /// For each row of the input, its row in the table; nothing if no column numbers them.
    pub(super) fn order(
        &self,
        plan: &Plan,
        fields: &Fields,
        is_queue: bool,
    ) -> Result<Option<Vec<usize>>, Diagnostic> {
        // Where each processor gets one row, its number is the row's.
        let index = match (plan.id, plan.src.filter(|_| !is_queue)) {
            (Some(_), Some(_)) => {
                return Err(self
                    .error(format!(
                        "it places each row twice, and `{}` is not a queue",
                        fields.input
                    ))
                    .hint("keep either the `id` column or the one that names the processor"));
            }
            (Some(index), None) | (None, Some(index)) => index,
            (None, None) => return Ok(None),
        };
        let column = match plan.id.is_some() || fields.vertices.is_empty() {
            true => Column { name: "id".into(), ty: Type::Int },
            false => Column { name: "vertex".into(), ty: Type::Node },
        };
        let ids = self.column(plan, fields, Source::Column(index), &column, None)?;
        self.order_by(&ids, index).map(Some)
    }

    fn dims(&self, plan: &Plan) -> Vec<usize> {
        let laid_out = (plan.stride < self.width).then(|| vec![self.height(), self.width]);
        let stated = self.shape.clone().filter(|dims| {
            self.kind == Kind::Sparse || dims.iter().product::<usize>() == plan.rows
        });
        stated.or(laid_out).unwrap_or_default()
    }

    /// A stray word such as `Total` must be named before it is counted as a row.
    fn refuse_words(&self, plan: &Plan, fields: &Fields) -> Result<(), Diagnostic> {
        let columns =
            plan.fields.iter().zip(fields.columns).filter_map(|(source, field)| match source {
                &Source::Column(column) if self.has_text() => Some((column, field.ty)),
                _ => None,
            });
        let cells_of =
            |(column, ty)| (column..self.len()).step_by(plan.stride).map(move |at| (at, ty));
        for (index, ty) in columns.flat_map(cells_of) {
            if let cell @ Cell::Text(text) = self.cell(index)
                && !matches!(text.as_bytes(), [b'-' | b'0'..=b'9', .., b'0'..=b'9'])
                && !is_value(text)
                && !fields.is_vertex(text)
            {
                match ty {
                    Type::Node if !fields.vertices.is_empty() => {
                        self.vertex(index, cell, fields)?
                    }
                    _ => self.word(index, cell, Type::Float)?,
                };
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn word(&self, index: usize, cell: Cell, ty: Type) -> Result<Word, Diagnostic> {
        self.marks.word(cell, ty).map_err(|it| self.error_at(index, it.fact).hint(it.hint))
    }

    fn check_size(
        &self,
        plan: &Plan,
        fields: &Fields,
        input: &Input,
        program: &Program,
    ) -> Result<(), Diagnostic> {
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
        let &[.., height, width] = dims.as_slice() else { return Ok(()) };
        if height < 2 || width < 2 {
            return Ok(());
        }
        let is_grid = topology.is_grid() && topology.dims.len() > 1;
        if is_grid && topology.dims.last() == Some(&width) {
            return Ok(());
        }
        self.refuse_records_for_one_field(plan, fields, &format!(" or draw the {machine}"))?;
        let per_processor = matches!(input.target, InputTarget::Fields(_));
        let fact = format!("it is laid out {}", show_dims(&dims));
        if is_grid && per_processor && self.kind != Kind::Sparse {
            return Err(self
                .error(format!("{fact}, and the machine is a {machine}"))
                .hint("lay it out as the machine is, or set the size to fit with -p"));
        }
        Ok(())
    }

    /// `or_else` is another way to lay one field out, for the hint.
    fn refuse_records_for_one_field(
        &self,
        plan: &Plan,
        fields: &Fields,
        or_else: &str,
    ) -> Result<(), Diagnostic> {
        let dims = self.dims(plan);
        let ([field], &[.., height, width @ 2..=RECORD_LIKE_WIDTH]) = (fields.columns, &dims[..])
        else {
            return Ok(());
        };
        if height <= width || !matches!(self.kind, Kind::Plain | Kind::Array) {
            return Ok(());
        }
        let fact =
            format!("it is laid out {}, and `{}` has one field", show_dims(&dims), fields.input);
        Err(self.error(fact).hint(format!(
            "write one value to a line{or_else}; if the commas are decimal or the columns differ \
             in meaning, add a header such as `{}`",
            field.name
        )))
    }

    fn column(
        &self,
        plan: &Plan,
        fields: &Fields,
        source: Source,
        column: &Column,
        topology: Option<&Topology>,
    ) -> Result<Vec<Word>, Diagnostic> {
        let (range, noun) = match (column.ty, topology) {
            (Type::Node, Some(topology)) => (0..=topology.size() as Word - 1, "processor"),
            (Type::Link, Some(topology)) => (ir::NO_LINK..=topology.links() as Word - 1, "link"),
            _ => (Word::MIN..=Word::MAX, ""),
        };
        // Most large files hold plain ints that all fit.
        if let (Source::Column(offset), Some(ints)) = (source, self.ints())
            && (column.ty == Type::Int || column.ty == Type::Node && fields.vertices.is_empty())
        {
            let words: Vec<_> =
                (0..plan.rows).map(|row| ints[row * plan.stride + offset]).collect();
            if words.iter().all(|word| range.contains(word)) {
                return Ok(words);
            }
        }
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
            let word = match (self.kind, column.ty) {
                (Kind::Image { full }, Type::Bool) if cell == Cell::Int(full) => 1,
                (_, Type::Node) if !fields.vertices.is_empty() => {
                    self.vertex(index, cell, fields)?
                }
                _ => self.word(index, cell, column.ty)?,
            };
            if let (false, Some(topology)) = (range.contains(&word), topology) {
                let (name, machine) = (&column.name, describe_machine(topology));
                let fact = format!("`{name}` is {word}, and there is no such {noun}");
                let (first, last) = range.into_inner();
                return Err(self.error_at(index, fact).hint(format!(
                    "the {noun}s of this {machine} go from {first} to {last}; correct it, or set \
                     the size with -p"
                )));
            }
            words.push(word);
        }
        Ok(words)
    }

    fn vertex(&self, index: usize, cell: Cell, fields: &Fields) -> Result<Word, Diagnostic> {
        id_of(fields.vertices, cell).ok_or_else(|| {
            self.error_at(index, format!("the graph has no vertex {}", cell.shown()))
                .hint("call each vertex as the edge file does")
        })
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
            match order.get_mut(id.wrapping_sub(first).to_usize()) {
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
