//! Lines from a terminal or a pipe, gathered into entries.

use super::command::is_command;
use super::terminal::Terminal;
use crate::data;
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::{Entry, MAX_SOURCE_BYTES};
use std::collections::VecDeque;
use std::io::{self, BufRead, IsTerminal, Read};

pub struct Input {
    /// Absent when the input is piped.
    terminal: Option<Terminal>,
    /// Pasted together, or read while looking for an `else`.
    pending: VecDeque<String>,
    has_ended: bool,
}

pub enum Line {
    Text(String),
    /// Ctrl-C.
    Cancelled,
    End,
}

impl Input {
    pub fn standard() -> Result<Self, Diagnostic> {
        let terminal = io::stdin().is_terminal().then(Terminal::open).transpose()?;
        Ok(Self { terminal, pending: VecDeque::new(), has_ended: false })
    }

    pub fn is_interactive(&self) -> bool {
        self.terminal.is_some()
    }

    /// The next command or piece of code. Code that the input's end or a command cuts short comes
    /// as it is, so that it gets its error. `program` is what completion knows.
    pub fn entry(
        &mut self,
        program: impl FnOnce() -> SourceFile,
    ) -> Result<Option<String>, Diagnostic> {
        if let Some(terminal) = &mut self.terminal {
            terminal.complete_from(program());
        }
        let mut entry = Entry::default();
        let text = loop {
            match self.line(&entry)? {
                Line::Cancelled => entry = Entry::default(),
                Line::End => break entry.has_code().then_some(entry.text),
                Line::Text(line) if is_command(&line) && entry.has_code() => {
                    self.pending.push_front(line);
                    break Some(entry.text);
                }
                Line::Text(line) if is_command(&line) => break Some(line.trim().into()),
                Line::Text(line) if line.trim().is_empty() && entry.text.is_empty() => {}
                Line::Text(line) => {
                    entry.add_line(&line);
                    self.has_ended |= entry.text.len() > MAX_SOURCE_BYTES;
                    let goes_on = !entry.has_code()
                        || entry.is_unfinished()
                        || entry.may_branch() && self.branch_follows()?;
                    if !goes_on || entry.text.len() > MAX_SOURCE_BYTES {
                        break Some(entry.text);
                    }
                }
            }
        };
        if let (Some(terminal), Some(text)) = (&mut self.terminal, &text) {
            terminal.remember(text.trim_end());
        }
        Ok(text)
    }

    fn line(&mut self, entry: &Entry) -> Result<Line, Diagnostic> {
        if self.pending.is_empty() && !self.has_ended {
            let line = match &mut self.terminal {
                Some(terminal) => terminal.line(entry)?,
                None => piped_line()?,
            };
            match line {
                Line::Text(text) => self.pending.extend(text.split('\n').map(String::from)),
                Line::Cancelled => return Ok(line),
                // At a terminal, Ctrl-D inside an entry ends only the entry.
                Line::End => self.has_ended = self.terminal.is_none(),
            }
        }
        Ok(self.pending.pop_front().map_or(Line::End, Line::Text))
    }

    /// A terminal's user is not kept waiting for this: only what was pasted counts there.
    fn branch_follows(&mut self) -> Result<bool, Diagnostic> {
        let mut seen = 0;
        loop {
            if seen == self.pending.len() && self.terminal.is_none() && !self.has_ended {
                match piped_line()? {
                    Line::Text(line) => self.pending.push_back(line),
                    _ => self.has_ended = true,
                }
            }
            match self.pending.get(seen).map_or(Some(false), |line| Entry::is_branch(line)) {
                Some(is_branch) => return Ok(is_branch),
                None => seen += 1,
            }
        }
    }
}

fn piped_line() -> Result<Line, Diagnostic> {
    let mut bytes = Vec::new();
    let read = io::stdin().lock().take(MAX_SOURCE_BYTES as u64 + 1).read_until(b'\n', &mut bytes);
    Ok(match read.map_err(|error| data::cannot("read", "standard input", &error))? {
        0 => Line::End,
        _ => Line::Text(data::decode(&bytes).trim_end_matches(['\r', '\n']).into()),
    })
}
