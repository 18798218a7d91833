//! Between byte offsets and the protocol's positions, which count UTF-16 units along a line.

use crate::source::Span;
use gen_lsp_types::{Position, Range};

/// The offsets at which lines start. `\n`, `\r\n` and `\r` each end one.
fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let breaks = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes());
    std::iter::once(0).chain(breaks.filter(|&at| !text[at..].starts_with("\r\n")).map(|at| at + 1))
}

pub fn position(text: &str, offset: usize) -> Position {
    let above = line_starts(text).take_while(|&start| start <= offset);
    let (line, start) = above.enumerate().last().unwrap_or_default();
    let character = text.get(start..offset).map_or(0, |before| before.encode_utf16().count());
    Position { line: line as u32, character: character as u32 }
}

pub fn range(text: &str, span: Span) -> Range {
    Range { start: position(text, span.start as usize), end: position(text, span.end as usize) }
}

/// A position past the end of its line, or of the text, stands for that end.
pub fn offset(text: &str, position: Position) -> usize {
    let Some(start) = line_starts(text).nth(position.line as usize) else { return text.len() };
    let mut units = 0;
    let is_reached = |c: char| {
        units += c.len_utf16();
        c == '\n' || c == '\r' || units > position.character as usize
    };
    text[start..].find(is_reached).map_or(text.len(), |length| start + length)
}
