//! Tokens with the space that goes before them.

use crate::syntax::token::{Kind, Token};

#[derive(Clone, Copy)]
pub struct Piece<'a> {
    /// Empty for a `;` that a line break has replaced.
    pub text: &'a str,
    pub kind: Kind,
    /// 1 starts a line, and 2 leaves a blank one above it.
    pub newlines: u8,
    /// Whether a space goes before it, unless it starts a line.
    pub space: bool,
    /// For an opening bracket, the index of the closing one; otherwise its own.
    pub last: usize,
    /// For a comment, the index of the next piece of code; otherwise its own.
    pub code: usize,
    /// Whether it stands directly inside `()` or `[]`, where a line may break anywhere.
    pub in_list: bool,
}

impl Piece<'_> {
    pub fn is_keyword(&self, words: &[&str]) -> bool {
        self.kind == Kind::Keyword && words.contains(&self.text)
    }
}

/// The index after the last piece of the line that begins at `start`.
pub fn line_end(pieces: &[Piece], start: usize) -> usize {
    (start + 1..pieces.len()).find(|&index| pieces[index].newlines > 0).unwrap_or(pieces.len())
}

pub fn pieces<'a>(text: &'a str, tokens: &[Token]) -> Vec<Piece<'a>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut open = Vec::new();
    let mut newlines = 0;
    for (index, token) in tokens.iter().enumerate() {
        if token.kind == Kind::Newline {
            newlines = 2.min(newlines + 1);
            continue;
        }
        let in_list = open.last().is_some_and(|&open: &usize| pieces[open].text != "{");
        let starts_statement =
            newlines > 0 || pieces.last().is_none_or(|it| matches!(it.text, ";" | "{"));
        if is_needless(text, &tokens[index..], starts_statement && !in_list) {
            continue;
        }
        let mut piece = Piece {
            text: token.text(text).trim_end(),
            kind: token.kind,
            newlines: std::mem::take(&mut newlines),
            space: false,
            last: pieces.len(),
            code: pieces.len(),
            in_list,
        };
        piece.space = needs_space(&pieces, &piece);
        match token.kind {
            Kind::Open => open.push(pieces.len()),
            Kind::Close => pieces[open.pop().expect("the brackets match")].last = piece.last,
            _ => {}
        }
        pieces.push(piece);
    }
    for index in (0..pieces.len()).rev() {
        if pieces[index].kind == Kind::Comment {
            pieces[index].code = pieces.get(index + 1).map_or(index + 1, |next| next.code);
        }
    }
    pieces
}

/// Whether the first of `rest` is a separator that separates nothing.
fn is_needless(text: &str, rest: &[Token], starts_statement: bool) -> bool {
    let is_last =
        rest.get(1).is_some_and(|next| next.kind == Kind::Close || next.text(text) == ";");
    match rest[0].text(text) {
        "," => is_last,
        ";" => is_last || starts_statement,
        _ => false,
    }
}

fn needs_space(before: &[Piece], next: &Piece) -> bool {
    let Some((previous, earlier)) = before.split_last() else { return false };
    let is_position = earlier.last().is_some_and(|dot| dot.text == ".");
    match (previous.text, next.text) {
        // `1 .5` is no float.
        (_, ".") => previous.kind == Kind::Number && !is_position,
        ("{", "}") | ("(" | "[" | "." | "@" | ".." | "..=", _) => false,
        (_, ")" | "]" | "," | ";" | ":" | "@" | ".." | "..=") => false,
        (_, "(" | "[") => {
            !matches!(previous.kind, Kind::Word | Kind::Number | Kind::Close | Kind::Sign)
        }
        _ => previous.kind != Kind::Sign,
    }
}
