//! Text, CSV and TSV. One reader serves all three, since a file's name says little about its
//! separator. It splits lines itself: the csv crate cannot split at runs of spaces, skip trailing
//! comments, or tell a title from a record.

use super::{Lines, Sheet, write_rows};
use crate::data::number::{is_value, leading_int};
use crate::data::table::{Cell, Header, Table, excerpt};
use crate::data::{counted, write_word};
use crate::source::Diagnostic;
use std::io::{self, Write};

/// In order of trust: a comma may also be decimal, and a tab may be padding.
const SEPARATORS: &[u8] = b";|\t,";
/// How far below a line of words and numbers a header is looked for.
const MAX_TITLE_LINES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    Spaces,
    Byte(u8),
}

/// No line holds this, so a title may have spaces and a number may have a comma.
const ONE_COLUMN: Separator = Separator::Byte(b'\n');

pub fn read(table: &mut Table, text: &str) -> Result<(), Diagnostic> {
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(table.error("it is not a text file").hint(
            "save it as UTF-8 text or CSV; UTF-16 needs its byte-order mark, and workbooks and \
             archives cannot be read",
        ));
    }
    let mut lines = Lines::new(text);
    let preamble = Preamble::read(&mut lines);
    let separator = preamble.separator(lines.clone());
    table.marks.semicolons = separator == Separator::Byte(b';');
    // A sheet may start in any column, so the first row sets the margin.
    let first = lines.clone().next().or(preamble.texts.last().copied());
    let (margin, width) = first.map_or((0, 1), |(_, line)| span(content(line), separator));
    table.width = width.max(1);
    table.header = preamble.header(table, separator, margin)?;
    table.width =
        table.header.as_ref().filter(|it| !it.optional).map_or(table.width, |it| it.names.len());
    if table.width == 1 && margin == 0 {
        read_plain_ints(table, &mut lines)?;
    }
    for (number, line) in lines {
        read_row(table, number, content(line), separator, margin)?;
    }
    Ok(())
}

/// Large files are mostly one int to a line, so those lines are not split, trimmed or searched.
fn read_plain_ints(table: &mut Table, lines: &mut Lines) -> Result<(), Diagnostic> {
    while let Some((value, len)) = leading_int(lines.rest.as_bytes())
        && matches!(lines.rest.as_bytes().get(len), Some(b'\n' | b'\r'))
    {
        lines.pass(len);
        table.push(Cell::Int(value));
        table.lines.push(lines.number);
        table.allow(table.len())?;
    }
    Ok(())
}

fn read_row(
    table: &mut Table,
    number: u32,
    line: &str,
    separator: Separator,
    margin: usize,
) -> Result<(), Diagnostic> {
    let (mut column, mut found, mut outside) = (0, 0, false);
    let columns = margin..margin + table.width;
    for cell in cells(line, separator) {
        outside |= !cell.is_empty() && !columns.contains(&column);
        column += 1;
        if !cell.is_empty() && !outside {
            // Empty cells count only once a value follows them.
            (margin + found + 1..column).for_each(|_| table.push(Cell::Text("")));
            table.push(Cell::of(cell));
            table.allow(table.len())?;
            found = column - margin;
        }
    }
    if !outside
        && found != 0
        && (column >= columns.end || table.header.as_ref().is_some_and(|it| !it.optional))
    {
        (found..table.width).for_each(|_| table.push(Cell::Text("")));
        table.allow(table.len())?;
    } else if outside || found != 0 && found != table.width {
        let has = counted(span(line, separator).1, "value");
        let others =
            if table.lines.is_empty() { "the header names" } else { "the rows above have" };
        let width = table.width;
        let fact = format!("{} has {has}, where {others} {width}", excerpt(line.trim()));
        return Err(table.error_on(number, fact).hint(
            "give every row the same columns, write numbers without thousands separators, and \
             start a comment with #",
        ));
    }
    table.lines.extend((found != 0).then_some(number));
    Ok(())
}

/// What stands above the first row of values.
#[derive(Default)]
struct Preamble<'a> {
    /// Titles, then perhaps the header.
    texts: Vec<(u32, &'a str)>,
    /// NumPy writes its header as a comment.
    last_comment: Option<(u32, &'a str)>,
    /// From a spreadsheet's `sep=;` line.
    declared: Option<u8>,
}

impl<'a> Preamble<'a> {
    /// Leaves `lines` at the first row of values.
    fn read(lines: &mut Lines<'a>) -> Self {
        let mut preamble = Self::default();
        while let Some((number, line)) = lines.clone().next() {
            let text = content(line);
            let mut parts = text.split(is_padding).filter(|part| !part.is_empty()).peekable();
            if let Some(&[byte]) = text.trim_matches('"').strip_prefix("sep=").map(str::as_bytes) {
                preamble.declared = Some(byte);
            } else if parts.peek().is_none() {
                let comment = line.trim_start_matches(['#', '%', '/', ' ']);
                if text.len() < line.len() {
                    preamble.last_comment = Some((number, comment));
                }
            } else if parts.all(is_value) || preamble.heads(text, lines) {
                break;
            } else {
                preamble.texts.push((number, text));
            }
            lines.next();
        }
        preamble
    }

    /// Whether the last line of text is the header of this one, a row that has words in it too.
    fn heads(&self, row: &str, rest: &Lines) -> bool {
        // Above a header, `Year,2027` is part of the title.
        let header_follows = |separator| {
            let mut rows = rest.clone().take(MAX_TITLE_LINES).map(|(_, line)| content(line));
            rows.any(|row| span(row, separator).1 > 0 && !cells(row, separator).any(is_value))
        };
        let is_header_with = |header, separator| {
            let width = span(header, separator).1;
            width > 1
                && width >= span(row, separator).1
                && (cells(row, separator).next().is_some_and(is_value)
                    || cells(row, separator).any(is_value) && !header_follows(separator))
                && !cells(header, separator).any(is_value)
        };
        self.texts.last().is_some_and(|&(_, header)| {
            SEPARATORS.iter().any(|&byte| is_header_with(header, Separator::Byte(byte)))
        })
    }

    /// The header says best what parts the columns, as it has no decimal commas; then the first row.
    fn separator(&self, mut lines: Lines) -> Separator {
        let header = self.texts.last().map(|&(_, text)| text);
        let row = lines.next().map(|(_, line)| content(line)).or(header).unwrap_or_default();
        let has = |text: &str, byte: u8| cells(text, Separator::Byte(byte)).nth(1).is_some();
        let one_name = header.is_some_and(|text| !text.trim().contains([',', ' ']));
        let separates = |&byte: &u8| match byte {
            b'\t' if header.is_some_and(|text| has(text.trim(), byte)) => {
                has(row, byte) && !row.contains(",\t")
            }
            b'\t' => {
                let spaced = cells(row, Separator::Byte(byte)).any(|cell| cell.contains(' '));
                has(row.trim(), byte) && !row.contains(",\t") && !spaced
            }
            b',' => has(row, byte) && !(one_name && row.matches(',').count() == 1),
            _ => has(row, byte),
        };
        match self.declared.or(SEPARATORS.iter().copied().find(separates)) {
            // Tabs may be there only to line columns up.
            Some(b'\t') if row.trim().contains("\t\t") => Separator::Spaces,
            Some(byte) => Separator::Byte(byte),
            None if row.trim().contains(char::is_whitespace) => Separator::Spaces,
            None => ONE_COLUMN,
        }
    }

    /// A line of text above the values is the header, or a title if it cannot be a header or a
    /// mistyped row. Binding refuses a header that does not name the fields.
    fn header(
        &self,
        table: &Table,
        separator: Separator,
        margin: usize,
    ) -> Result<Option<Header>, Diagnostic> {
        let header = |(line, text): (u32, &str), optional| {
            let mut names: Vec<_> = cells(text, separator).map(String::from).collect();
            let blank = names.iter().take(margin).take_while(|name| name.is_empty()).count();
            names.drain(..blank);
            names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |it| it + 1));
            Header { names, line, optional }
        };
        let starts_as_value = |text: &str| {
            let text = text.trim_start_matches(is_padding).trim_start_matches(['-', '+', '.']);
            text.starts_with(|c: char| c.is_ascii_digit() || c == '#')
        };
        let is_title = |text: &str| {
            let mut filled = cells(text, separator).filter(|cell| !cell.is_empty());
            match (separator, filled.next(), filled.count() + 1) {
                (Separator::Spaces, _, words) => words != table.width && words > 1,
                (_, Some(cell), 1) => table.width > 1 || cell.contains(char::is_whitespace),
                _ => false,
            }
        };
        let last_header = self.texts.iter().rposition(|&(_, text)| !is_title(text));
        let below = &self.texts[last_header.unwrap_or(0)..];
        if let Some(&(line, text)) = below.iter().find(|(_, text)| starts_as_value(text)) {
            let mut parts = text.split(is_padding).filter(|part| !part.is_empty());
            let odd = parts.find(|part| !is_value(part)).unwrap_or(text);
            return Err(table
                .error_on(line, format!("{} is not a number", excerpt(odd)))
                .hint("correct it; if the line is a title, start it with #"));
        }
        Ok(match (last_header, self.texts.last()) {
            (Some(index), _) if index + 1 == self.texts.len() => {
                Some(header(self.texts[index], false))
            }
            (Some(index), Some(&(line, text))) => {
                let fact = format!("{} is not a row of numbers", excerpt(text.trim()));
                let above = self.texts[index].0;
                return Err(table.error_on(line, fact).hint(format!(
                    "correct it; if it or line {above} is a note, start that with #"
                )));
            }
            (_, title) => title.copied().or(self.last_comment).map(|line| header(line, true)),
        })
    }
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"' | '\'')
}

/// The line without its comment. A spreadsheet's `#N/A` or `#DIV/0!` stands for a value.
#[inline]
fn content(line: &str) -> &str {
    let bytes = line.as_bytes();
    let starts_comment = |&at: &usize| {
        let (before, rest) = line.split_at(at);
        let word = rest.split(is_padding).next().unwrap_or_default();
        match bytes[at] {
            b'%' => before.trim().is_empty(),
            b'/' => rest.starts_with("//"),
            _ => !(word == "#N/A" || (word.ends_with(['!', '?']) && word == word.to_uppercase())),
        }
    };
    let mut marks = memchr::memchr3_iter(b'#', b'/', b'%', bytes);
    // Only the first is tried: any that starts no comment is in a title, or an error anyway.
    &line[..marks.next().filter(starts_comment).unwrap_or(line.len())]
}

/// How many cells are empty before the first that is not, and how many go from there to the last.
fn span(line: &str, separator: Separator) -> (usize, usize) {
    let mut filled = cells(line, separator).enumerate().filter(|(_, cell)| !cell.is_empty());
    let first = filled.next().map(|(column, _)| column);
    first.map_or((0, 0), |first| (first, filled.last().map_or(first, |it| it.0) + 1 - first))
}

/// A line's cells, without their quotes and the spaces around them.
#[inline]
fn cells(line: &str, separator: Separator) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = match separator {
            Separator::Spaces => Some(rest?.trim_ascii_start()).filter(|text| !text.is_empty())?,
            Separator::Byte(_) => rest?,
        };
        let mut quoted = false;
        let end = text.bytes().position(|byte| {
            quoted ^= byte == b'"';
            !quoted
                && match separator {
                    Separator::Spaces => byte.is_ascii_whitespace(),
                    Separator::Byte(separator) => byte == separator,
                }
        });
        rest = end.map(|end| &text[end + 1..]);
        Some(unquoted(&text[..end.unwrap_or(text.len())]))
    })
}

#[inline]
fn unquoted(cell: &str) -> &str {
    if let [b'-' | b'0'..=b'9', .., b'0'..=b'9'] = cell.as_bytes() {
        return cell;
    }
    let cell = cell.trim();
    let inside = |quote| cell.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).map_or(cell, str::trim)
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
