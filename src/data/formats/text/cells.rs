//! Lines as cells, by the csv crate.

use crate::data::formats::Lines;
use crate::data::table::error_on;
use crate::ir::ToUsize;
use crate::source::Diagnostic;
use csv::StringRecord;
use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    /// Any run of spaces and tabs.
    Spaces,
    Byte(u8),
    /// There is one column, so a title may have spaces and a number may have a comma.
    None,
}

/// In order of trust: a comma may also be decimal, and a tab may be padding.
pub const SEPARATORS: [u8; 4] = *b";|\t,";

impl Separator {
    pub fn byte(self) -> u8 {
        match self {
            Self::Spaces => b' ',
            Self::Byte(byte) => byte,
            // No text holds it.
            Self::None => 0,
        }
    }
}

/// One row of the file. A quoted cell may take it over several lines.
pub struct Record<'a> {
    pub line: u32,
    text: &'a str,
    cells: &'a StringRecord,
    separator: Separator,
}

impl Record<'_> {
    /// Without their quotes and the spaces around them.
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let keeps_empty = self.separator != Separator::Spaces;
        self.cells.iter().filter(move |cell| keeps_empty || !cell.is_empty()).map(bare)
    }

    pub fn text(&self) -> &str {
        self.text.trim()
    }

    pub fn is_one_empty_cell(&self) -> bool {
        self.cells.len() == 1 && self.text() == "\"\""
    }
}

/// Visits the records in the rest of the file called `name`.
pub fn for_each_record(
    name: &str,
    lines: Lines,
    separator: Separator,
    mut visit: impl FnMut(&Record) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let text = with_one_kind_of_space(lines.rest, separator);
    let mut reader = reader(&text, separator);
    let mut cells = StringRecord::new();
    let mut start = 0;
    let mut line = lines.number + 1;
    // The reader fails only on bytes that are not UTF-8, which a `str` cannot hold.
    while reader.read_record(&mut cells).unwrap_or(false) {
        let end = reader.position().byte().to_usize();
        // It passes over blank lines, and counts only one kind of line ending.
        let own = text[start..end].trim_start_matches(['\r', '\n']);
        line += line_endings(&text, start, end - own.len());
        let breaks = line_endings(&text, end - own.len(), end);
        if end == text.len() && breaks > 0 && has_open_quote(own, &cells) {
            return Err(error_on(name, line, "a quote opens here, and never closes")
                .hint("close it, or remove it"));
        }
        visit(&Record { line, text: own, cells: &cells, separator })?;
        line += breaks;
        start = end;
    }
    Ok(())
}

/// The cells of a single line.
pub fn of_line(line: &str, separator: Separator) -> Vec<String> {
    let text = with_one_kind_of_space(line, separator);
    let mut cells = StringRecord::new();
    _ = reader(&text, separator).read_record(&mut cells);
    Record { line: 0, text: line, cells: &cells, separator }.cells().map(String::from).collect()
}

/// The columns from the first cell that is filled to the last.
pub fn span(cells: &[String]) -> std::ops::Range<usize> {
    let first = cells.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
    first..cells.iter().rposition(|cell| !cell.is_empty()).map_or(first, |last| last + 1)
}

/// What stands between values, whatever the separator is.
pub fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"' | '\'')
}

fn reader(text: &str, separator: Separator) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator.byte())
        .from_reader(text.as_bytes())
}

fn with_one_kind_of_space(text: &str, separator: Separator) -> Cow<'_, str> {
    if separator == Separator::Spaces && text.contains('\t') {
        return text.replace('\t', " ").into();
    }
    text.into()
}

/// A carriage return and the line feed after it count once, where the first is.
#[inline]
fn line_endings(text: &str, start: usize, end: usize) -> u32 {
    let bytes = text.as_bytes();
    let endings = memchr::memchr2_iter(b'\r', b'\n', &bytes[start..end]).map(|at| start + at);
    endings.filter(|&at| bytes[at] == b'\r' || at == 0 || bytes[at - 1] != b'\r').count() as u32
}

/// The csv crate ends an open quote at the end of the file, with every later row in its cell.
fn has_open_quote(text: &str, cells: &StringRecord) -> bool {
    let swallowed = cells.iter().next_back().is_some_and(|last| last.contains(['\r', '\n']));
    swallowed && !text.trim_end().ends_with('"')
}

#[inline]
fn bare(cell: &str) -> &str {
    if let [b'-' | b'0'..=b'9', .., b'0'..=b'9'] = cell.as_bytes() {
        return cell;
    }
    let cell = cell.trim();
    let inside = |quote| cell.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).map_or(cell, str::trim)
}
