//! Text, CSV and TSV. One reader serves all three, since a file's name says little about its
//! separator. It takes out the comments, finds the table's layout, and then reads its rows.

pub mod cells;
pub mod comments;
mod layout;

use super::{Lines, Sheet, write_rows};
use crate::data::number::{is_value, leading_int};
use crate::data::show::{INT_BYTES, put_int};
use crate::data::table::{Cell, MAX_VALUES, Table, excerpt};
use crate::data::vertices::{vertex_in, write_cell};
use crate::data::{Fields, counted, write_word};
use crate::ir::{Type, Word};
use crate::source::Diagnostic;
use cells::{Record, Separator};
use comments::Comment;
use layout::Layout;
use std::io::{self, Write};
use std::ops::Range;

/// How many rows of nothing but ints are written at a time.
const INT_ROWS: usize = 256;

pub fn read(table: &mut Table, text: &str, fields: &Fields) -> Result<(), Diagnostic> {
    let (text, comments) = comments::take_out(&table.name, text)?;
    let (layout, mut rows) = Layout::find(table, &text, &comments, fields)?;
    refuse_rows_in_comments(table, &layout, &comments, fields)?;
    table.marks.semicolons = layout.separator == Separator::Byte(b';');
    table.width = layout.columns.len();
    if layout.columns.start == 0 {
        read_plain_rows(table, &mut rows, layout.separator)?;
    }
    cells::for_each_record(&table.name.clone(), rows, layout.separator, |record| {
        read_row(table, record, &layout)
    })?;
    table.header = layout.header;
    Ok(())
}

/// Large files are mostly rows of bare numbers, which need no unquoting or trimming. It stops at the
/// first line that is not such a row.
fn read_plain_rows(
    table: &mut Table,
    lines: &mut Lines,
    separator: Separator,
) -> Result<(), Diagnostic> {
    // Every value takes two bytes, however many lines there are.
    let rows = memchr::memchr_iter(b'\n', lines.rest.as_bytes()).count() + 1;
    table.make_room(rows.min(lines.rest.len() / 2 / table.width.max(1)));
    // One int to a line is the commonest of all, and needs no row either.
    if table.width == 1 {
        let (mut ahead, first) = (lines.clone(), lines.number + 1);
        table.push_ints(std::iter::from_fn(|| ahead.next_int()).take(MAX_VALUES + 1));
        table.allow(table.len())?;
        table.lines.extend(first..ahead.number + 1);
        *lines = ahead;
    }
    let mut row = Vec::new();
    while let Some(len) = plain_row(lines.rest, separator.byte(), table.width, &mut row) {
        lines.pass(len);
        for cell in row.drain(..) {
            table.push(cell);
        }
        table.lines.push(lines.number);
        table.allow(table.len())?;
    }
    Ok(())
}

/// If the first line is `width` bare numbers, puts them in `row` and gives the line's length.
#[inline]
fn plain_row<'a>(
    text: &'a str,
    separator: u8,
    width: usize,
    row: &mut Vec<Cell<'a>>,
) -> Option<usize> {
    let is_in_a_number = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        while bytes.get(at) == Some(&b' ') {
            at += 1;
        }
        let rest = &bytes[at..];
        let (cell, len) = match leading_int(rest) {
            Some((value, len)) if !is_in_a_number(rest.get(len)?) => (Cell::Int(value), len),
            _ => {
                let len =
                    rest.iter().position(|byte| !is_in_a_number(byte)).filter(|&len| len > 0)?;
                (Cell::Text(&text[at..at + len]), len)
            }
        };
        row.push(cell);
        at += len;
        match bytes[at] {
            b'\n' | b'\r' if row.len() == width => return Some(at),
            next if next == separator && row.len() < width => at += 1,
            _ => return None,
        }
    }
}

fn read_row(table: &mut Table, record: &Record, layout: &Layout) -> Result<(), Diagnostic> {
    let columns = &layout.columns;
    let start = table.len();
    let mut cells = 0;
    // The columns from the first cell that is filled to the last.
    let mut filled = None;
    for (column, cell) in record.cells().enumerate() {
        cells += 1;
        if cell.is_empty() {
            continue;
        }
        filled = Some((filled.map_or(column, |(first, _)| first), column));
        if columns.contains(&column) {
            table.fill_with_empty(start + column - columns.start);
            table.push(Cell::of(cell));
        }
    }
    let fits = match filled {
        // Alone on its line, `""` is how an empty cell is kept from being a blank row.
        None if table.width == 1 && record.is_one_empty_cell() => true,
        None => return Ok(()),
        Some((first, last)) => {
            let is_whole = cells >= columns.end || layout.header.is_some();
            is_whole && last < columns.end && (first >= columns.start || layout.labelled)
        }
    };
    if !fits {
        let has = counted(filled.map_or(0, |(first, last)| last + 1 - first), "value");
        let others = if start == 0 { "the header names" } else { "the rows above have" };
        let fact = format!("{} has {has}, where {others} {}", excerpt(record.text()), table.width);
        return Err(table.error_on(record.line, fact).hint(
            "give every row the same columns, write numbers without thousands separators, and \
             start a comment with #",
        ));
    }
    table.fill_with_empty(start + table.width);
    table.lines.push(record.line);
    table.allow(table.len())
}

/// Where the first column holds labels, `#2,5` may be a row as well as a comment.
fn refuse_rows_in_comments(
    table: &Table,
    layout: &Layout,
    comments: &[Comment],
    fields: &Fields,
) -> Result<(), Diagnostic> {
    let Some(header) = &layout.header else { return Ok(()) };
    let is_read = |name: &String| fields.role(name).is_some();
    if !layout.labelled && header.names.first().is_some_and(is_read) {
        return Ok(());
    }
    for comment in comments.iter().filter(|comment| comment.line > header.line) {
        let cells = cells::of_line(comment.text, layout.separator);
        let values = header.names.iter().zip(cells.iter().skip(layout.columns.start));
        let fills_a_field = values.into_iter().any(|(name, cell)| is_read(name) && is_value(cell));
        if fills_a_field && cells.len() <= layout.columns.end {
            let fact = format!("{} is ambiguous: a row, or a comment", excerpt(comment.text));
            return Err(table
                .error_on(comment.line, fact)
                .hint("if it is a row, put its first cell in quotes; if not, remove it"));
        }
    }
    Ok(())
}

/// Names are identifiers and values are numbers, so only a vertex may need quotes or be a formula.
pub fn write(sheet: Sheet, separator: u8, out: &mut dyn Write) -> io::Result<()> {
    let names: Vec<_> = sheet.columns.iter().map(|column| column.name.as_str()).collect();
    let names = names.join(&char::from(separator).to_string());
    let head = match (separator, sheet.labelled) {
        (b' ', false) => String::new(),
        (b' ', true) => format!("# {names}\n"),
        _ => format!("{names}\n"),
    };
    let is_int = |ty| ty == Type::Int || ty == Type::Node && sheet.vertices.is_empty();
    if !sheet.columns.is_empty() && sheet.columns.iter().all(|column| is_int(column.ty)) {
        let (columns, len) = (&sheet.rows.columns[..], sheet.rows.len());
        return write_rows(out, head.as_bytes(), len.div_ceil(INT_ROWS), |buffer, block| {
            write_ints(
                buffer,
                columns,
                block * INT_ROWS..len.min((block + 1) * INT_ROWS),
                separator,
            )
        });
    }
    write_rows(out, head.as_bytes(), sheet.rows.len(), |buffer, row| {
        for (column, words) in sheet.columns.iter().zip(&sheet.rows.columns) {
            match vertex_in(sheet.vertices, column.ty, words[row]) {
                Some(vertex) => write_cell(buffer, vertex),
                None => write_word(buffer, column.ty, words[row]),
            }
            buffer.push(separator);
        }
        buffer.pop();
        buffer.push(b'\n');
    })
}

/// With room made for all of them at once, no cell waits for the buffer's length.
fn write_ints(buffer: &mut Vec<u8>, columns: &[Vec<Word>], rows: Range<usize>, separator: u8) {
    let mut end = buffer.len();
    buffer.resize(end + rows.len() * columns.len() * INT_BYTES, 0);
    let bytes = &mut buffer[..];
    for row in rows {
        for words in columns {
            let cell = bytes[end..].first_chunk_mut().expect("there is room");
            let len = put_int(cell, words[row]);
            cell[len] = separator;
            end += len + 1;
        }
        bytes[end - 1] = b'\n';
    }
    buffer.truncate(end);
}
