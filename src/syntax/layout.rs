//! The pass before the grammar: brackets, stray characters, and which newlines count.
//!
//! A grammar notices a missing brace only at the end of the file, and overflows the stack on deep
//! nesting. One scan of the tokens does better at both.

use super::token::{self, Kind, Token};
use super::tree::Fragment;
use super::{MAX_NESTING, explain};
use crate::source::Diagnostic;

/// The text with all that the grammar ignores turned into spaces, so offsets stay the same.
pub fn prepare(fragment: &Fragment) -> Result<String, Diagnostic> {
    let mut scan =
        Scan { fragment, open: Vec::new(), nesting: 0, top: Level::default(), suspect: None };
    let mut prepared = String::with_capacity(fragment.text.len());
    let mut line_start = Some(0);
    let mut previous = "";
    for &token in &fragment.tokens {
        let text = token.text(fragment.text);
        prepared.extend(std::iter::repeat_n(' ', token.start - prepared.len()));
        match token.kind {
            Kind::Comment => {}
            Kind::Newline => {
                line_start = Some(token.end);
                if scan.open.last().is_none_or(|open| open.token.text(fragment.text) == "{") {
                    prepared.push('\n');
                }
            }
            _ => {
                if let Some(start) = line_start.take().filter(|_| !token::carries_on(previous)) {
                    scan.start_line(token, token.start - start);
                }
                scan.visit(token)?;
                prepared.push_str(text);
                previous = text;
            }
        }
    }
    match scan.open.last() {
        Some(open) => Err(scan.unclosed(open.token, None)),
        None => Ok(prepared),
    }
}

pub fn closer(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

/// What is known about the text directly inside one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    /// Of the latest line that began here.
    indent: usize,
    /// `if`s that have not reached their block: `if if if …` nests without brackets.
    conditions: usize,
}

struct Open {
    token: Token,
    outside: Level,
}

struct Scan<'a> {
    fragment: &'a Fragment<'a>,
    open: Vec<Open>,
    nesting: usize,
    top: Level,
    /// The first bracket that, by the indentation, should have been closed, and the token before
    /// which. Only consulted once the brackets are known not to match.
    suspect: Option<(Token, Token)>,
}

impl Scan<'_> {
    fn start_line(&mut self, first: Token, indent: usize) {
        if let Some(open) = self.open.last() {
            let outside = open.outside.indent;
            if indent < outside || indent == outside && first.kind != Kind::Close {
                self.suspect.get_or_insert((open.token, first));
            }
        }
        self.top.indent = indent;
    }

    fn visit(&mut self, token: Token) -> Result<(), Diagnostic> {
        let text = token.text(self.fragment.text);
        match token.kind {
            Kind::Open => {
                if text == "{" && self.top.conditions > 0 {
                    self.top.conditions -= 1;
                } else {
                    self.nesting += 1;
                }
                self.open.push(Open { token, outside: self.top });
                self.top.conditions = 0;
            }
            Kind::Close => self.close(token)?,
            Kind::Word if text == "if" => {
                self.top.conditions += 1;
                self.nesting += 1;
            }
            Kind::OpenText => {
                return Err(self
                    .fragment
                    .error(token, "this string has no closing `\"`")
                    .hint("close it on the same line; `\\n` is a line break inside a string"));
            }
            Kind::Symbol if !token::is_symbol(text) => {
                return Err(explain::foreign_symbol(self.fragment, token));
            }
            _ => {}
        }
        if self.nesting > MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} levels deep");
            return Err(self
                .fragment
                .error(token, message)
                .hint("move the inner part into a `let`, `fn` or `proc`"));
        }
        Ok(())
    }

    fn close(&mut self, token: Token) -> Result<(), Diagnostic> {
        let text = token.text(self.fragment.text);
        let Some(open) = self.open.pop() else {
            return Err(self
                .fragment
                .error(token, format!("this `{text}` closes nothing"))
                .hint("remove it, or add the opening bracket that belongs to it"));
        };
        let wanted = closer(open.token.text(self.fragment.text));
        if wanted != text {
            let was_opened = |open: &Open| closer(open.token.text(self.fragment.text)) == text;
            if wanted == "}" && !self.open.iter().any(was_opened) {
                self.open.clear();
                return self.close(token);
            }
            return Err(self.unclosed(open.token, Some(token)));
        }
        self.nesting -= 1 + self.top.conditions;
        self.top = open.outside;
        Ok(())
    }

    fn unclosed(&self, innermost: Token, stop: Option<Token>) -> Diagnostic {
        let text = |token: Token| token.text(self.fragment.text);
        let (opener, stop) = match self.suspect {
            Some((opener, stop))
                if opener.start >= innermost.start && text(opener) == text(innermost) =>
            {
                (opener, Some(stop))
            }
            _ => (innermost, stop),
        };
        let closer = closer(text(opener));
        let error = Diagnostic::new(format!("this `{}` is never closed", text(opener)))
            .label(self.fragment.span(opener.start, opener.end), "opened here")
            .hint(format!("add the missing `{closer}`"));
        match stop {
            Some(stop) => error.label(
                self.fragment.span(stop.start, stop.end),
                format!("`{closer}` probably belongs before this"),
            ),
            None => error,
        }
    }
}
