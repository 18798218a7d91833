//! The formatter.
//!
//! It never rebuilds a program from its tree. It keeps every token and comment in order and
//! decides only the space between them, so it cannot lose code. Authors' line breaks stay, because
//! where a formula or an argument list breaks says something that a formatter cannot guess.

mod breaks;
mod indent;
mod piece;

use crate::source::{Diagnostic, FileId};
use crate::syntax::{self, token::Kind};
use indent::Indenter;

/// Longer lines are broken, if they have a place for it.
const MAX_WIDTH: usize = 100;

const INDENT: &str = "  ";

pub fn format(file: FileId, text: &str) -> Result<String, Diagnostic> {
    let mut pieces = piece::pieces(text, &syntax::classify(file, text)?);
    breaks::tidy(&mut pieces);
    let mut indenter = Indenter::default();
    let mut lines = Vec::new();
    let mut start = 0;
    while start < pieces.len() {
        let indent = indenter.indent(&pieces, start);
        breaks::fit(&mut pieces, start, MAX_WIDTH.saturating_sub(indent * INDENT.len()));
        if start > 0 && pieces[start].newlines > 1 {
            lines.push(Line::default());
        }
        let end = piece::line_end(&pieces, start);
        let mut line = Line { code: INDENT.repeat(indent), comment: None };
        for (index, piece) in (start..end).zip(&pieces[start..end]) {
            indenter.pass(&pieces, index, indent);
            if piece.kind == Kind::Comment && index > start {
                line.comment = Some(piece.text);
            } else {
                line.code.push_str(if piece.space && index > start { " " } else { "" });
                line.code.push_str(piece.text);
            }
        }
        lines.push(line);
        start = end;
    }
    Ok(join(&lines))
}

#[derive(Default)]
struct Line<'a> {
    code: String,
    /// One that follows the code.
    comment: Option<&'a str>,
}

/// Lines the comments of neighbouring lines up with each other.
fn join(lines: &[Line]) -> String {
    let mut text = String::new();
    for run in lines.chunk_by(|a, b| a.comment.is_some() && b.comment.is_some()) {
        let widths = run.iter().map(|line| line.code.chars().count());
        let width = widths.filter(|&width| width <= MAX_WIDTH).max().unwrap_or(0);
        for Line { code, comment } in run {
            match comment {
                Some(comment) => text += &format!("{code:width$} {comment}\n"),
                None => text += &format!("{code}\n"),
            }
        }
    }
    text
}
