//! Text, CSV and TSV. One reader serves all three, since a file's name says little about its
//! separator. It takes out the comments, finds the table's layout, and then reads its rows.

pub mod cells;
pub mod comments;
mod layout;

use super::{Lines, Sheet, write_rows};
use crate::data::number::{is_value, leading_int};
use crate::data::table::{Cell, Table, excerpt};
use crate::data::{Fields, counted, write_word};
use crate::source::Diagnostic;
use cells::{Record, Separator};
use comments::Comment;
use layout::Layout;
use std::io::{self, Write};

pub fn read(table: &mut Table, text: &str, fields: &Fields) -> Result<(), Diagnostic> {
    let (text, comments) = comments::take_out(&table.name, text)?;
    let (layout, mut rows) = Layout::find(table, &text, &comments, fields)?;
    refuse_rows_in_comments(table, &layout, &comments, fields)?;
    table.marks.semicolons = layout.separator == Separator::Byte(b';');
    table.width = layout.columns.len();
    if layout.columns.start == 0 {
        read_plain_ints(table, &mut rows, layout.separator)?;
    }
    cells::for_each_record(&table.name.clone(), rows, layout.separator, |record| {
        read_row(table, record, &layout)
    })?;
    table.header = layout.header;
    Ok(())
}

/// Large files are mostly rows of ints and nothing else, which need no splitting or trimming. It
/// stops at the first line that is not such a row.
fn read_plain_ints(
    table: &mut Table,
    lines: &mut Lines,
    separator: Separator,
) -> Result<(), Diagnostic> {
    let separator = separator.byte();
    loop {
        let bytes = lines.rest.as_bytes();
        let start = table.len();
        let mut at = 0;
        for left in (0..table.width).rev() {
            let int = leading_int(&bytes[at..]).filter(|&(_, len)| match bytes.get(at + len) {
                Some(b'\n' | b'\r') => left == 0,
                next => left > 0 && next == Some(&separator),
            });
            let Some((value, len)) = int else {
                table.truncate_ints(start);
                return Ok(());
            };
            table.push(Cell::Int(value));
            at += len + 1;
        }
        lines.pass(at - 1);
        table.lines.push(lines.number);
        table.allow(table.len())?;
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

/// Names are identifiers and values are numbers, so no cell needs quotes or is a formula.
pub fn write(sheet: Sheet, separator: u8, out: &mut dyn Write) -> io::Result<()> {
    let names: Vec<_> = sheet.columns.iter().map(|column| column.name.as_str()).collect();
    let names = names.join(&char::from(separator).to_string());
    let head = match (separator, sheet.labelled) {
        (b' ', false) => String::new(),
        (b' ', true) => format!("# {names}\n"),
        _ => format!("{names}\n"),
    };
    write_rows(out, head.as_bytes(), sheet.rows.len(), |buffer, row| {
        for (column, words) in sheet.columns.iter().zip(&sheet.rows.columns) {
            write_word(buffer, column.ty, words[row]);
            buffer.push(separator);
        }
        buffer.pop();
        buffer.push(b'\n');
    })
}
