//! A file's values before any type is known.

use super::number::Marks;
use super::{Format, input_name, read_bytes};
use crate::ir::{Type, Word};
use crate::source::Diagnostic;
use std::path::Path;

/// Four words for each processor of a 4096×4096 mesh.
pub const MAX_VALUES: usize = 1 << 26;
/// Room for `MAX_VALUES` values of 15 digits.
const MAX_FILE_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// What messages call the file.
    pub(super) name: String,
    pub(super) kind: Kind,
    /// The values in each row.
    pub(super) width: usize,
    /// The dimensions that the file states, outermost first.
    pub(super) shape: Option<Vec<usize>>,
    /// What may name the columns.
    pub(super) header: Option<Header>,
    /// The first line of each row, or of each value; empty for a binary file.
    pub(super) lines: Vec<u32>,
    pub(super) marks: Marks,
    /// Row after row. What a word means is in `forms`.
    words: Vec<Word>,
    /// No longer than it must be: the words past its end are ints.
    forms: Vec<Form>,
    /// The cells that are not plain ints, each ended by a newline.
    texts: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Plain,
    /// One row per pixel: grey or r, g, b, then perhaps alpha, each up to `full`.
    Image { full: Word },
    /// One row per entry: row, column, value.
    Sparse,
    /// Every entry of a matrix, in its rows.
    Dense,
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub names: Vec<String>,
    pub line: u32,
    /// Whether it may as well be a title or a comment, and so counts only if it names the fields.
    pub optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Int,
    Float,
    /// The word is an offset into `texts`.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    Int(Word),
    Float(f64),
    Text(&'a str),
}

impl Table {
    /// Reads a file in the format of its extension, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let bytes = read_bytes(path, MAX_FILE_BYTES)?;
        Self::parse(&input_name(path), Format::of_input(path, &bytes), &bytes)
    }

    pub fn parse(name: &str, format: Format, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let mut table = Self::named(name);
        format.read(&mut table, bytes)?;
        Ok(table)
    }

    /// Rows of `width` words.
    pub fn of_words(name: &str, width: usize, words: impl Iterator<Item = (Word, Type)>) -> Self {
        let mut table = Self { width: width.max(1), ..Self::named(name) };
        for (word, ty) in words {
            let float = (ty == Type::Float).then(|| Cell::Float(f64::from_bits(word as u64)));
            table.push(float.unwrap_or(Cell::Int(word)));
        }
        // A short last row is then refused like any other missing value.
        (table.len()..table.len().next_multiple_of(table.width))
            .for_each(|_| table.push(Cell::Text("")));
        table
    }

    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into(), width: 1, ..Self::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn len(&self) -> usize {
        self.words.len()
    }

    pub(super) fn has_text(&self) -> bool {
        !self.texts.is_empty()
    }

    pub(super) fn height(&self) -> usize {
        self.len() / self.width.max(1)
    }

    #[inline]
    pub(super) fn push(&mut self, cell: Cell) {
        let (form, word) = match cell {
            Cell::Int(value) => return self.words.push(value),
            Cell::Float(value) => (Form::Float, value.to_bits() as Word),
            Cell::Text(text) => {
                let offset = self.texts.len();
                self.marks.observe(text);
                self.texts.push_str(text);
                self.texts.push('\n');
                (Form::Text, offset as Word)
            }
        };
        self.forms.resize(self.words.len(), Form::Int);
        self.forms.push(form);
        self.words.push(word);
    }

    #[inline]
    pub(super) fn cell(&self, index: usize) -> Cell<'_> {
        let word = self.words[index];
        match self.forms.get(index) {
            None | Some(Form::Int) => Cell::Int(word),
            Some(Form::Float) => Cell::Float(f64::from_bits(word as u64)),
            Some(Form::Text) => {
                let rest = &self.texts[word as usize..];
                Cell::Text(&rest[..rest.bytes().position(|byte| byte == b'\n').unwrap_or(0)])
            }
        }
    }

    /// Puts the values in another order: the new value `i` is the old value `old(i)`.
    pub(super) fn reorder(&mut self, old: impl Fn(usize) -> usize) {
        fn apply<T: Copy>(items: &mut Vec<T>, old: impl Fn(usize) -> usize) {
            *items = (0..items.len()).map(|index| items[old(index)]).collect();
        }
        if !self.forms.is_empty() {
            self.forms.resize(self.len(), Form::Int);
        }
        apply(&mut self.words, &old);
        apply(&mut self.forms, &old);
        apply(&mut self.lines, &old);
    }

    /// Refuses a file that holds, or claims to hold, too many values.
    #[inline]
    pub(super) fn allow(&self, values: usize) -> Result<(), Diagnostic> {
        if values <= MAX_VALUES {
            return Ok(());
        }
        Err(self
            .error(format!("it has more values than the limit of {MAX_VALUES}"))
            .hint("check that it is the file you meant, and that its stated size is right"))
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        self.error_on(0, message)
    }

    /// Line 0 is the file as a whole.
    pub(super) fn error_on(&self, line: u32, message: impl std::fmt::Display) -> Diagnostic {
        match line {
            0 => Diagnostic::new(format!("{}: {message}", self.name)),
            _ => Diagnostic::new(format!("{}, line {line}: {message}", self.name)),
        }
    }

    /// An error about the value at `index`.
    pub(super) fn error_at(&self, index: usize, message: impl std::fmt::Display) -> Diagnostic {
        let line =
            self.lines.get((index as u64 * self.lines.len() as u64 / self.len() as u64) as usize);
        let (name, row, column) = (&self.name, index / self.width, index % self.width);
        Diagnostic::new(match (line, self.width) {
            (Some(line), 1) => format!("{name}, line {line}: {message}"),
            (Some(line), _) => format!("{name}, line {line}, value {}: {message}", column + 1),
            (None, 1) => format!("{name}, element [{row}]: {message}"),
            (None, _) => format!("{name}, element [{row}, {column}]: {message}"),
        })
    }
}

/// Some of a file's text, safe and short enough for a message.
pub(super) fn excerpt(text: &str) -> String {
    const MOST_CHARACTERS: usize = 40;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("`{}…`", crate::source::printable(&text[..end])),
        None => format!("`{}`", crate::source::printable(text)),
    }
}
