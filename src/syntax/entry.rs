//! Where a REPL entry ends, judged line by line.

use super::layout::closer;
use super::token::{self, Kind};

#[derive(Default)]
pub struct Entry {
    pub text: String,
    /// The brackets that are still to be closed.
    closers: Vec<&'static str>,
    /// No further line can mend it.
    is_broken: bool,
    has_code: bool,
    carries_on: bool,
    /// A route's clauses may each have a line.
    awaits_itinerary: bool,
    has_branches: bool,
}

impl Entry {
    pub fn add_line(&mut self, line: &str) {
        let tokens = token::tokens(line);
        let code: Vec<_> = tokens.iter().filter(|token| token.is_code()).collect();
        if let [word, _, next, ..] = code[..] {
            self.awaits_itinerary |= (word.text(line), next.text(line)) == ("route", "in");
        }
        for token in code {
            let text = token.text(line);
            self.has_branches |= self.closers.is_empty() && matches!(text, "if" | "together");
            self.awaits_itinerary &= text != "{";
            (self.has_code, self.carries_on) = (true, token::carries_on(text));
            match token.kind {
                Kind::Open => self.closers.push(closer(text)),
                Kind::Close => self.is_broken |= self.closers.pop() != Some(text),
                Kind::OpenText => self.is_broken = true,
                _ => {}
            }
        }
        self.text.extend([line, "\n"]);
    }

    /// Whether it is more than comments.
    pub fn has_code(&self) -> bool {
        self.has_code
    }

    /// Whether it stops inside brackets or after an operator, so that the next line belongs to it.
    pub fn is_unfinished(&self) -> bool {
        !self.is_broken && (!self.closers.is_empty() || self.carries_on || self.awaits_itinerary)
    }

    /// Whether a line that [`Self::is_branch`] could still be meant for it.
    pub fn may_branch(&self) -> bool {
        self.has_branches && !self.is_broken
    }

    /// Whether `line` starts with `else` or `and`; nothing if it has no code.
    pub fn is_branch(line: &str) -> Option<bool> {
        let first = token::tokens(line).into_iter().find(|token| token.is_code())?;
        Some(matches!(first.text(line), "else" | "and"))
    }
}
