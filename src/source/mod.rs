//! Program text, places in it, and the errors that point at them.

mod diagnostic;
mod render;
mod spelling;

pub use diagnostic::Diagnostic;
pub use render::printable;
pub use spelling::closest;

use std::sync::Arc;

/// A file's place in its [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
pub struct SourceFile {
    /// What messages call the file: its path, or its bundled name.
    pub name: String,
    pub text: String,
}

/// Every file of one program: the main file and its imports.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub files: Vec<Arc<SourceFile>>,
}

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        self.files.push(Arc::new(SourceFile { name: name.into(), text: text.into() }));
        FileId(self.files.len() as u32 - 1)
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.range()]
    }

    /// The line on which `span` starts, from 1.
    pub fn line(&self, span: Span) -> usize {
        let before = &self.file(span.file).text.as_bytes()[..span.start as usize];
        1 + memchr::memchr_iter(b'\n', before).count()
    }
}
