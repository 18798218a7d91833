//! How far each line is indented.
//!
//! What a bracket holds goes one level deeper than the line that opened it, however many brackets
//! that line opened. A statement's later lines go one level deeper than its first, or two if a
//! block is still to come, to set them off from the block's body.

use super::piece::Piece;
use crate::syntax::token::{Kind, carries_on};

const OPENS_BLOCK: [&str; 11] =
    ["if", "pardo", "while", "for", "repeat", "within", "phase", "route", "together", "fn", "proc"];

const MARKS: [&str; 3] = ["open", "override", "private"];

const CONTINUES: [&str; 9] =
    ["else", "and", "where", "bundles", "lasting", "flits", "ongoing", "channel", "priority"];

/// Follows the pieces in order.
#[derive(Default)]
pub struct Indenter<'a> {
    level: Level<'a>,
    outer: Vec<Level<'a>>,
    /// The latest piece that is not a comment.
    previous: Option<Piece<'a>>,
}

/// The inside of one pair of brackets, or the top level. An item is a statement or a list's element.
#[derive(Default)]
struct Level<'a> {
    /// Of the closing bracket.
    outside: usize,
    /// Of the items.
    inside: usize,
    is_record: bool,
    item_word: &'a str,
    item_starts_line: bool,
    /// Whether the item's block is still to come.
    in_header: bool,
    /// The indents of the `if`s whose blocks are still to come.
    conditions: Vec<usize>,
}

impl<'a> Indenter<'a> {
    /// For the line that begins at `index`.
    pub fn indent(&self, pieces: &[Piece], index: usize) -> usize {
        let level = &self.level;
        let Some(first) = pieces.get(pieces[index].code) else { return 0 };
        if pieces[index].kind == Kind::Close {
            return level.outside;
        }
        let lines_up = match first.text {
            "else" => level.item_word == "if",
            "and" if !first.in_list => true,
            _ => first.in_list && first.is_keyword(&["for", "if"]),
        };
        if lines_up
            || !level.item_starts_line
            || first.kind == Kind::Close
            || self.starts_item(first, true)
        {
            return level.inside;
        }
        level.inside + if level.in_header && !first.in_list { 2 } else { 1 }
    }

    /// Takes note of the piece at `index`, which stands on a line with this indent.
    pub fn pass(&mut self, pieces: &[Piece<'a>], index: usize, indent: usize) {
        let piece = pieces[index];
        if piece.kind == Kind::Comment {
            return;
        }
        if self.starts_item(&piece, piece.newlines > 0) {
            self.level.item_word = piece.text;
            self.level.item_starts_line = piece.newlines > 0 || index == 0;
            if !piece.in_list {
                self.level.in_header = piece.is_keyword(&OPENS_BLOCK);
            }
        } else if self.previous.is_some_and(|previous| previous.is_keyword(&MARKS)) {
            self.level.item_word = piece.text;
            self.level.in_header = piece.is_keyword(&OPENS_BLOCK);
        }
        match piece.kind {
            Kind::Keyword if piece.text == "if" => {
                self.level.conditions.push(indent);
                self.level.in_header |= self.level.item_word == "if" && !piece.in_list;
            }
            Kind::Open => {
                let level = self.open(pieces, index, indent);
                self.outer.push(std::mem::replace(&mut self.level, level));
            }
            Kind::Close => self.level = self.outer.pop().unwrap_or_default(),
            _ => {}
        }
        self.previous = Some(piece);
    }

    fn open(&mut self, pieces: &[Piece], index: usize, indent: usize) -> Level<'a> {
        let level = &mut self.level;
        if pieces[index].text != "{" {
            let hangs = pieces[index + 1].newlines == 0 && pieces[index + 1].kind != Kind::Comment;
            let in_header = level.in_header && hangs;
            let inside = indent + if in_header { 2 } else { 1 };
            return Level { outside: indent, inside, in_header, ..Level::default() };
        }
        let outside = match self.previous.map(|previous| previous.text) {
            Some("else" | "=>" | "and") => indent,
            _ => level.conditions.pop().unwrap_or(level.inside),
        };
        level.in_header = false;
        Level {
            outside,
            inside: outside + 1,
            is_record: level.item_word == "record",
            ..Level::default()
        }
    }

    fn starts_item(&self, piece: &Piece, starts_line: bool) -> bool {
        let Some(previous) = self.previous else { return true };
        match previous.text {
            "(" | "[" | "{" | ";" | "" => true,
            "," => piece.in_list || self.level.is_record,
            _ if piece.in_list || !starts_line => false,
            text => {
                !(carries_on(text) || previous.is_keyword(&["to"]) || piece.is_keyword(&CONTINUES))
            }
        }
    }
}
