//! Where a table stands in a text: its separator, its header and its first row.
//!
//! A header is known by naming a field, and its separator is then the table's. Without one, the
//! table starts at the first line that holds only numbers, and that line shows the separator.

use super::cells::{self, SEPARATORS, Separator, is_padding, span};
use super::comments::Comment;
use crate::data::Fields;
use crate::data::formats::Lines;
use crate::data::number::is_value;
use crate::data::table::{Header, Table, excerpt};
use crate::source::Diagnostic;
use std::ops::Range;

/// A text with more lines of words above its first row is no table.
const MAX_TITLE_LINES: usize = 1000;

pub struct Layout {
    pub separator: Separator,
    /// A sheet may start in any column.
    pub columns: Range<usize>,
    /// Whether cells to the left of `columns` may hold labels, as pandas and R write them.
    pub labelled: bool,
    pub header: Option<Header>,
}

type Line<'a> = (u32, &'a str);

impl Layout {
    /// The layout, and the lines of the rows.
    pub fn find<'a>(
        table: &Table,
        text: &'a str,
        comments: &[Comment],
        fields: &Fields,
    ) -> Result<(Self, Lines<'a>), Diagnostic> {
        let mut lines = Lines::new(text);
        let mut rows = lines.clone();
        let mut separators = SEPARATORS.to_vec();
        let mut above: Vec<Line> = Vec::new();
        let mut headed: Option<(Self, Lines)> = None;
        while let Some((number, line)) = lines.next() {
            if is_blank(line) {
                // `""` is a row with an empty cell, which must not be passed over.
                if rows.number + 1 == number && line.trim() != "\"\"" {
                    rows = lines.clone();
                }
                continue;
            }
            if let Some(found) = headed.take_if(|(layout, _)| layout.heads(line, fields)) {
                return Ok(found);
            }
            if let Some(byte) = declared_separator(line) {
                separators = vec![byte];
            } else if let Some(layout) =
                Self::of_numbered_columns(line, &lines, &separators, fields)
            {
                return Ok((layout, lines));
            } else if words(line)
                .all(|it| is_value(it) || fields.is_vertex(it) && fields.role(it).is_none())
            {
                let comments = &comments[..comments.partition_point(|it| it.line < number)];
                let mut layout = Self::of_first_row(line, &above, &separators);
                layout.find_header(table, &above, comments, fields)?;
                return Ok((layout, rows));
            } else if above.len() == MAX_TITLE_LINES {
                return Err(no_table(table, above[0], fields));
            } else {
                above.push((number, line));
                if let Some(layout) = Self::of_header((number, line), &separators, fields) {
                    headed = Some((layout, lines.clone()));
                }
            }
            rows = lines.clone();
        }
        if let Some(found) = headed {
            return Ok(found);
        }
        // A header with no rows is an empty table.
        let last = above.last().map_or("", |&(_, line)| line);
        let mut layout = Self::of_first_row(last, &above, &separators);
        match (above.first(), above.last()) {
            (Some(&first), Some(&(_, last))) if !words(last).any(|word| fields.has(word)) => {
                return Err(no_table(table, first, fields));
            }
            (None, _) => layout.name_columns_after(comments.last(), fields),
            _ => layout.find_header(table, &above, comments, fields)?,
        }
        Ok((layout, rows))
    }

    /// If the line names a field, with the separator that makes it name the most.
    fn of_header((line, text): Line, separators: &[u8], fields: &Fields) -> Option<Self> {
        let split = |&byte: &u8| {
            let cells = cells::of_line(text, Separator::Byte(byte));
            let names: Vec<String> = cells.iter().map(|cell| uncommented(cell).into()).collect();
            let named = names.iter().filter(|name| fields.has(name)).count();
            let is_header = named > 0 && names.len() > 1 && !names.iter().any(|it| is_value(it));
            is_header.then_some((named, byte, names))
        };
        let (_, byte, names) = separators.iter().rev().filter_map(split).max_by_key(|it| it.0)?;
        let columns = span(&names);
        let header = Header { names: names[columns.clone()].to_vec(), line };
        let labelled = columns.start > 0;
        Some(Self { separator: Separator::Byte(byte), columns, labelled, header: Some(header) })
    }

    /// Whether this line is a row under the header.
    fn heads(&self, line: &str, fields: &Fields) -> bool {
        let cells = cells::of_line(line, self.separator);
        let names = self.header.iter().flat_map(|header| &header.names);
        let mut named = names.zip(cells.iter().skip(self.columns.start));
        let fits = |cell: &str| is_value(cell) || fields.is_vertex(cell);
        if !named.any(|(name, cell)| fields.role(name).is_some() && fits(cell)) {
            return false;
        }
        // A lone name above a row of another form is a title, and tabs in runs only line columns up.
        let is_wider = span(&cells).end > self.columns.end;
        let is_lined_up = self.separator == Separator::Byte(b'\t')
            && line.trim().contains("\t\t")
            && words(line).all(is_value)
            && (is_wider || self.header.iter().any(|it| it.names.iter().any(String::is_empty)));
        let is_title = self.columns.len() == 1 && (is_wider || cells.len() == 1);
        !is_title && !is_lined_up
    }

    /// For columns without names, beside the rows' labels, pandas writes the header `,0,1`, and R
    /// `"","V1","V2"` or `"","x"`.
    fn of_numbered_columns(
        line: &str,
        below: &Lines,
        separators: &[u8],
        fields: &Fields,
    ) -> Option<Self> {
        let first = *line.strip_prefix("\"\"").unwrap_or(line).as_bytes().first()?;
        if !separators.contains(&first) {
            return None;
        }
        let separator = Separator::Byte(first);
        let cells = cells::of_line(line, separator);
        let names = cells.get(1..span(&cells).end)?;
        let is_number = |(index, name): (usize, &String)| {
            let is_r = *name == format!("V{}", index + 1) || (name == "x" && names.len() == 1);
            *name == index.to_string() || (is_r && !fields.has(name))
        };
        if !names.iter().enumerate().all(is_number) {
            return None;
        }
        let (_, next) = below.clone().find(|(_, line)| !is_blank(line))?;
        let has_label = !cells::of_line(next, separator).first()?.is_empty();
        has_label.then(|| Self {
            separator,
            columns: 1..names.len() + 1,
            labelled: true,
            header: None,
        })
    }

    fn of_first_row(row: &str, above: &[Line], separators: &[u8]) -> Self {
        let row_without_margins = row.trim();
        let under_one_name = above.last().is_some_and(|it| !it.1.trim().contains([',', ' ']));
        let separates = |&byte: &u8| match byte {
            _ if separators.len() == 1 => true,
            b'\t' => {
                let has_two_words = |cell: &str| cell.trim().contains(' ');
                row_without_margins.contains('\t')
                    && !row.contains(",\t")
                    && !row.split('\t').any(has_two_words)
            }
            // Under a single name, `1,5` is one number.
            b',' if under_one_name && row.matches(',').count() == 1 => false,
            _ => {
                row.contains(char::from(byte))
                    && cells::of_line(row, Separator::Byte(byte)).len() > 1
            }
        };
        let separator = match separators.iter().copied().find(separates) {
            // Tabs may be there only to line columns up.
            Some(b'\t') if row_without_margins.contains("\t\t") => Separator::Spaces,
            Some(byte) => Separator::Byte(byte),
            None if row_without_margins.contains([' ', '\t']) => Separator::Spaces,
            None => Separator::None,
        };
        let filled = span(&cells::of_line(row, separator));
        let columns = filled.start..filled.end.max(filled.start + 1);
        Self { separator, columns, labelled: false, header: None }
    }

    /// A line of words above the first row is the header, unless it can be neither that nor a
    /// mistyped row: then it is a title. Binding refuses a header that does not name the fields.
    fn find_header(
        &mut self,
        table: &Table,
        above: &[Line],
        comments: &[Comment],
        fields: &Fields,
    ) -> Result<(), Diagnostic> {
        let last_header = above.iter().rposition(|&(_, text)| !self.is_title(text));
        let below = &above[last_header.unwrap_or(0)..];
        if let Some(&(line, text)) = below.iter().find(|(_, text)| starts_as_a_value(text)) {
            let odd = words(text).find(|word| !is_value(word)).unwrap_or(text);
            return Err(table
                .error_on(line, format!("{} is not a number", excerpt(odd)))
                .hint("correct it; if the line is a title, start it with #"));
        }
        match (last_header, below) {
            (Some(_), &[(line, text)]) => {
                let mut names = cells::of_line(uncommented(text), self.separator);
                let filled = span(&names);
                names.truncate(filled.end);
                names.drain(..filled.start.min(self.columns.start));
                self.columns.end = self.columns.start + names.len().max(1);
                self.header = Some(Header { names, line });
            }
            (Some(_), &[(header, _), .., (line, text)]) => {
                let fact = format!("{} is not a row of numbers", excerpt(text.trim()));
                return Err(table.error_on(line, fact).hint(format!(
                    "correct it; if it or line {header} is a note, start that with #"
                )));
            }
            _ => {
                let comments = comments.iter().rev().take(MAX_TITLE_LINES);
                let mut notes: Vec<Line> = comments.map(|it| (it.line, it.text)).collect();
                notes.extend(above);
                notes.sort();
                self.header = notes.iter().rev().find_map(|&note| self.header_in(note, fields));
            }
        }
        Ok(())
    }

    /// Without rows, a comment that lists only known names says how many columns there are.
    fn name_columns_after(&mut self, comment: Option<&Comment>, fields: &Fields) {
        let Some(&Comment { line, text }) = comment else { return };
        let names: Vec<String> = words(without_mark(text)).map(String::from).collect();
        if !names.is_empty() && names.iter().all(|name| fields.role(name).is_some()) {
            self.columns = 0..names.len();
            self.header = Some(Header { names, line });
        }
    }

    fn is_title(&self, text: &str) -> bool {
        let cells = cells::of_line(uncommented(text), self.separator);
        let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
        let width = self.columns.len();
        match (self.separator, filled.as_slice()) {
            (Separator::Spaces, [one]) => one.contains(is_padding),
            (Separator::Spaces, words) => words.len() != width,
            (_, [one]) => width > 1 || one.contains(char::is_whitespace),
            _ => false,
        }
    }

    /// A comment or title may name the columns, as `numpy.savetxt` does, with a separator of its
    /// own. One that names only some is a header too, for binding to refuse: passing over it would
    /// put values in the wrong fields.
    fn header_in(&self, (line, text): Line, fields: &Fields) -> Option<Header> {
        let text = uncommented(without_mark(text));
        // As in `columns: key value`.
        let text = text.split_once(':').map_or(text, |(_, names)| names);
        let width = self.columns.len();
        let is_record = fields.columns.len() > 1;
        let separators = SEPARATORS.into_iter().filter(|&byte| text.contains(char::from(byte)));
        let mut partial = None;
        for separator in separators.map(Separator::Byte).chain([Separator::Spaces]) {
            let mut names = cells::of_line(text, separator);
            names.truncate(span(&names).end);
            names.drain(..names.len().saturating_sub(width).min(span(&names).start));
            if !names.iter().any(|name| fields.has(name)) {
                continue;
            }
            let all_known = names.iter().all(|it| it.is_empty() || fields.role(it).is_some());
            let fits = names.len() == width;
            if fits && all_known {
                return Some(Header { names, line });
            }
            if is_record && (fits || all_known) {
                partial = Some(Header { names, line });
            }
        }
        partial
    }
}

fn no_table(table: &Table, (line, text): Line, fields: &Fields) -> Diagnostic {
    let fact =
        format!("{} is neither a header that names a field nor a row of numbers", excerpt(text));
    table.error_on(line, fact).hint(format!("`{}` takes {}", fields.input, fields.listed()))
}

/// From a spreadsheet's `sep=;` line.
pub fn declared_separator(line: &str) -> Option<u8> {
    match line.trim_matches('"').strip_prefix("sep=")?.as_bytes() {
        &[byte] => Some(byte),
        _ => None,
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(is_padding).filter(|word| !word.is_empty())
}

fn is_blank(line: &str) -> bool {
    words(line).next().is_none()
}

fn starts_as_a_value(text: &str) -> bool {
    let text = text.trim_start_matches(is_padding).trim_start_matches(['-', '+', '.']);
    text.starts_with(|c: char| c.is_ascii_digit() || c == '#')
}

fn without_mark(comment: &str) -> &str {
    comment.trim_start_matches(['#', '%', '/', ' '])
}

/// In a row, `#` after a word is part of a label. After a column's name it starts a comment.
fn uncommented(names: &str) -> &str {
    let mark = [names.find('#'), names.find("//")].into_iter().flatten().min();
    names[..mark.filter(|&at| at > 0).unwrap_or(names.len())].trim_end_matches(' ')
}
