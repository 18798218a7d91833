//! Line breaks that the formatter adds or takes away.
//!
//! A block is either on one line, or has its braces at line ends and one statement to a line.

use super::piece::Piece;
use crate::syntax::token::Kind;

/// Brings the author's breaks into that shape.
pub fn tidy(pieces: &mut [Piece]) {
    split_statements(pieces, 0, pieces.len());
    for index in 0..pieces.len() {
        let Piece { kind, last, .. } = pieces[index];
        if kind != Kind::Open {
            continue;
        }
        for edge in [index + 1, last] {
            pieces[edge].newlines = pieces[edge].newlines.min(u8::from(last > index + 1));
        }
    }
    for index in 0..pieces.len() {
        let Piece { text, last, .. } = pieces[index];
        if text == "{" && pieces[index + 1..=last].iter().any(|piece| piece.newlines > 0) {
            expand(pieces, index);
        }
    }
}

/// Breaks the line that begins at `start` until it is at most `width` long, or has no place left.
pub fn fit(pieces: &mut [Piece], start: usize, width: usize) {
    while let Some(overflow) = overflow(pieces, start, width) {
        match best_break(pieces, start, overflow) {
            Some(index) if pieces[index - 1].text == "{" => expand_chain(pieces, index - 1),
            Some(index) => pieces[index].newlines = 1,
            None => return,
        }
    }
}

/// The first piece of the line that does not fit. A comment may stick out.
fn overflow(pieces: &[Piece], start: usize, width: usize) -> Option<usize> {
    let mut used = 0;
    for (index, piece) in pieces.iter().enumerate().skip(start) {
        if piece.kind == Kind::Comment || index > start && piece.newlines > 0 {
            break;
        }
        used += usize::from(piece.space && index > start) + piece.text.chars().count();
        if used > width {
            return Some(index);
        }
    }
    None
}

/// The piece that should start the next line: outside as many brackets as possible, then at the
/// loosest operator, then as late as fits.
fn best_break(pieces: &[Piece], start: usize, overflow: usize) -> Option<usize> {
    let mut best = None;
    let mut depth = 0;
    let mut index = start;
    while index < overflow {
        let (piece, next) = (&pieces[index], &pieces[index + 1]);
        depth += i32::from(piece.kind == Kind::Open && piece.text != "{");
        depth -= i32::from(piece.kind == Kind::Close);
        if let Some(rank) = looseness(piece, next) {
            // Of a chain of blocks the first is opened, and takes the others with it.
            let is_better = |(best, _)| {
                if piece.text == "{" { (depth, rank) < best } else { (depth, rank) <= best }
            };
            if best.is_none_or(is_better) {
                best = Some(((depth, rank), index + 1));
            }
        }
        // Nothing inside a block breaks while its braces share a line.
        if piece.text == "{" {
            depth += 1;
            index = piece.last;
        } else {
            index += 1;
        }
    }
    best.map(|(_, index)| index)
}

/// How good a place lies between two pieces, 0 being best, if a statement may break there.
fn looseness(piece: &Piece, next: &Piece) -> Option<u8> {
    Some(match piece.text {
        _ if next.kind == Kind::Close => return None,
        "," => 0,
        "{" => 1,
        _ if next.is_keyword(&["where", "bundles", "lasting", "flits", "channel", "priority"]) => 2,
        _ if next.in_list && next.is_keyword(&["for"]) => 2,
        "or" => 3,
        "and" if !opens_branch(next) => 4,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 5,
        "+" | "-" | "|" | "^" if piece.kind != Kind::Sign => 6,
        "*" | "/" | "%" | "&" => 7,
        _ => return None,
    })
}

/// Expands the block at `open` and those that `else` or `and` chain to it.
fn expand_chain(pieces: &mut [Piece], mut open: usize) {
    loop {
        expand(pieces, open);
        let mut next = pieces[open].last + 1;
        if !continues_chain(pieces, next) {
            return;
        }
        while pieces[next].text != "{" {
            next = pieces[next].last + 1;
        }
        open = next;
    }
}

fn continues_chain(pieces: &[Piece], index: usize) -> bool {
    match &pieces[index..] {
        [word, next, ..] => word.text == "else" || word.text == "and" && opens_branch(next),
        _ => false,
    }
}

fn opens_branch(piece: &Piece) -> bool {
    piece.text == "{" || piece.is_keyword(&["after"])
}

fn expand(pieces: &mut [Piece], open: usize) {
    let close = pieces[open].last;
    if close == open + 1 {
        return;
    }
    start_line(pieces, open + 1);
    start_line(pieces, close);
    split_statements(pieces, open + 1, close);
    if continues_chain(pieces, close + 1) {
        pieces[close + 1].newlines = 0;
    }
}

/// Replaces each `;` between the statements in `start..end` with a line break.
fn split_statements(pieces: &mut [Piece], start: usize, end: usize) {
    let mut index = start;
    while index < end {
        if pieces[index].text == ";" {
            pieces[index].text = "";
            start_line(pieces, index + 1);
        }
        index = pieces[index].last + 1;
    }
}

/// A comment stays on the line that it remarks on.
fn start_line(pieces: &mut [Piece], index: usize) {
    if let Some(piece) = pieces.get_mut(index).filter(|piece| piece.kind != Kind::Comment) {
        piece.newlines = piece.newlines.max(1);
    }
}
