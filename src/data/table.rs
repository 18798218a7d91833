//! A file's values before any type is known.

use super::formats::ENTRY_FIELDS;
use super::number::Marks;
use crate::ir::{ToUsize, Word};
use crate::source::Diagnostic;

/// Four words for each processor of a 4096×4096 mesh.
pub const MAX_VALUES: usize = 1 << 26;

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// What messages call the file.
    pub(super) name: String,
    pub(super) kind: Kind,
    /// The values in each row.
    pub(super) width: usize,
    /// The dimensions that the file states, outermost first.
    pub(super) shape: Option<Vec<usize>>,
    pub(super) header: Option<Header>,
    /// The first line of each row, or of each value; empty for a binary file.
    pub(super) lines: Vec<u32>,
    pub(super) marks: Marks,
    /// Whether it is a matrix of which the file gave one triangle.
    pub(super) is_mirrored: bool,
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
    /// A NumPy array of two dimensions, which may be a matrix or a list of rows.
    Array,
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub names: Vec<String>,
    pub line: u32,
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
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into(), width: 1, ..Self::default() }
    }

    /// Says that its rows will be a matrix's entries.
    pub(super) fn make_sparse(&mut self) {
        self.kind = Kind::Sparse;
        self.width = ENTRY_FIELDS.len();
        self.header = Some(Header { names: ENTRY_FIELDS.map(String::from).into(), line: 0 });
    }

    /// All that says where its values stand, without them.
    pub(super) fn outline(&self) -> Self {
        let Self { kind, width, .. } = *self;
        let shape = self.shape.clone();
        let lines = self.lines.clone();
        Self { kind, width, shape, lines, ..Self::named(&self.name) }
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

    /// Saves moving the values again and again as about this many rows are added.
    pub(super) fn make_room(&mut self, rows: usize) {
        self.words.reserve((rows * self.width).min(MAX_VALUES));
        self.lines.reserve(rows.min(MAX_VALUES));
    }

    #[inline(always)]
    pub(super) fn push(&mut self, cell: Cell) {
        if let Cell::Int(value) = cell { self.words.push(value) } else { self.push_any(cell) }
    }

    fn push_any(&mut self, cell: Cell) {
        let (form, word) = match cell {
            Cell::Int(value) => (Form::Int, value),
            Cell::Float(value) => (Form::Float, value.to_bits() as Word),
            Cell::Text(text) => {
                let offset = self.texts.len();
                self.marks.observe(text);
                match text.contains('\n') {
                    true => self.texts.push_str(&text.replace('\n', " ")),
                    false => self.texts.push_str(text),
                }
                self.texts.push('\n');
                (Form::Text, offset as Word)
            }
        };
        self.forms.resize(self.words.len(), Form::Int);
        self.forms.push(form);
        self.words.push(word);
    }

    pub(super) fn push_ints(&mut self, ints: impl Iterator<Item = Word>) {
        self.words.extend(ints);
    }

    /// Its values, if they are all ints.
    pub(super) fn ints(&self) -> Option<&[Word]> {
        self.forms.is_empty().then_some(&self.words)
    }

    /// Adds empty cells until there are `len` values.
    #[inline]
    pub(super) fn fill_with_empty(&mut self, len: usize) {
        while self.len() < len {
            self.push(Cell::Text(""));
        }
    }

    #[inline]
    pub(super) fn cell(&self, index: usize) -> Cell<'_> {
        let word = self.words[index];
        match self.forms.get(index) {
            None | Some(Form::Int) => Cell::Int(word),
            Some(Form::Float) => Cell::Float(f64::from_bits(word as u64)),
            Some(Form::Text) => {
                let rest = &self.texts[word.to_usize()..];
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

    pub(super) fn error_on(&self, line: u32, message: impl std::fmt::Display) -> Diagnostic {
        error_on(&self.name, line, message)
    }

    /// An error about the value at `index`.
    pub(super) fn error_at(&self, index: usize, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(format!("{}: {message}", self.place_among(index, self.len())))
    }

    /// The file, and where in it the value at `index` is, of `len` in all.
    pub(super) fn place_among(&self, index: usize, len: usize) -> String {
        let name = &self.name;
        let row = index / self.width;
        let column = index % self.width;
        match (self.line_among(index, len), self.kind, self.shape.as_deref()) {
            (Some(line), ..) if self.width == 1 => format!("{name}, line {line}"),
            (Some(line), ..) => format!("{name}, line {line}, value {}", column + 1),
            (None, Kind::Image { .. }, Some(&[_, width])) => {
                format!("{name}, the pixel in row {}, column {}", row / width, row % width)
            }
            _ if self.width == 1 => format!("{name}, element [{row}]"),
            _ => format!("{name}, element [{row}, {column}]"),
        }
    }

    pub(super) fn line_among(&self, index: usize, len: usize) -> Option<u32> {
        let scaled = (index as u64 * self.lines.len() as u64).checked_div(len as u64)?;
        self.lines.get(scaled.to_usize()).copied()
    }
}

/// An error in the file called `name`. Line 0 is the file as a whole.
pub(super) fn error_on(name: &str, line: u32, message: impl std::fmt::Display) -> Diagnostic {
    match line {
        0 => Diagnostic::new(format!("{name}: {message}")),
        _ => Diagnostic::new(format!("{name}, line {line}: {message}")),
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
