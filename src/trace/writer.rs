//! A sink that streams a trace in either form.

use super::jsonl::Jsonl;
use super::text::Text;
use super::{End, Filter};
use crate::ir::Program;
use crate::machine::{Event, Sink};
use crate::source::Diagnostic;
use std::io::{self, Write};
use std::path::Path;

/// A trace is refused past this size: about 300 million events, which no viewer opens.
const MAX_BYTES: u64 = 16 << 30;
/// The text form draws every processor at every step, unless it follows one node or packet.
const MAX_DRAWN: usize = 1 << 16;
const CHUNK_BYTES: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Jsonl,
    Text,
}

impl Form {
    pub fn of(path: &Path) -> Self {
        let jsonl = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl"));
        if jsonl { Self::Jsonl } else { Self::Text }
    }
}

enum Encoder<'p> {
    Jsonl(Box<Jsonl<'p>>),
    Text(Box<Text<'p>>),
}

/// A sink cannot fail, so the first error is kept for [`Writer::finish`].
pub struct Writer<'p, W> {
    out: W,
    encoder: Encoder<'p>,
    filter: Filter,
    buffer: Vec<u8>,
    written: u64,
    /// The latest event's `t`, which is past the steps completed if a step failed half-way.
    now: u64,
    /// Writing more bytes than this is an error.
    pub limit: u64,
    error: Option<io::Error>,
    on_error: Box<dyn Fn(&io::Error) + Send + 'p>,
}

impl<'p, W: Write> Writer<'p, W> {
    pub fn new(
        out: W,
        form: Form,
        program: &'p Program,
        seed: u64,
        filter: Filter,
    ) -> Result<Self, Diagnostic> {
        let size = program.topology.size();
        if let Some(node) = filter.node.filter(|&node| node as usize >= size) {
            return Err(Diagnostic::new(format!("there is no processor {node} to trace"))
                .hint(format!("this machine's are numbered 0 to {}", size - 1)));
        }
        let mut buffer = Vec::new();
        let encoder = match form {
            Form::Jsonl => {
                Encoder::Jsonl(Box::new(Jsonl::begin(program, seed, &filter, &mut buffer)))
            }
            Form::Text if size > MAX_DRAWN && !filter.is_narrow() => {
                return Err(Diagnostic::new(format!(
                    "a text trace draws at most {MAX_DRAWN} processors, and this machine has {size}"
                ))
                .hint("trace to a .jsonl file, or add --trace-only with node=V or packet=ID"));
            }
            Form::Text => Encoder::Text(Box::new(Text::begin(program, seed, &filter, &mut buffer))),
        };
        let on_error = Box::new(|_: &io::Error| ());
        Ok(Self {
            out,
            encoder,
            filter,
            buffer,
            written: 0,
            now: 0,
            limit: MAX_BYTES,
            error: None,
            on_error,
        })
    }

    /// Calls `react` as soon as a write fails, so that the caller can stop the run.
    pub fn on_error(&mut self, react: impl Fn(&io::Error) + Send + 'p) {
        self.on_error = Box::new(react);
    }

    /// Writes the closing record.
    pub fn finish(mut self, end: End) -> io::Result<W> {
        match &mut self.encoder {
            Encoder::Jsonl(jsonl) => {
                jsonl.end(
                    &End { t: self.filter.clamp(end.t.max(self.now)), ..end },
                    &mut self.buffer,
                );
            }
            Encoder::Text(text) => text.end(&end, &mut self.buffer),
        }
        self.drain();
        self.error.map_or(Ok(self.out), Err)
    }

    fn drain(&mut self) {
        self.written += self.buffer.len() as u64;
        if self.error.is_none() {
            self.error = if self.written > self.limit {
                Some(io::Error::other(format!(
                    "a trace holds at most {} MiB; narrow it with --trace-only",
                    self.limit >> 20
                )))
            } else {
                self.out.write_all(&self.buffer).err()
            };
            self.error.as_ref().map(&self.on_error);
        }
        self.buffer.clear();
    }
}

impl<W: Write> Sink for Writer<'_, W> {
    fn hears_words(&self) -> bool {
        matches!(self.encoder, Encoder::Jsonl(_))
    }

    fn event(&mut self, t: u64, event: &Event) {
        self.now = t;
        match &mut self.encoder {
            Encoder::Jsonl(jsonl) if self.filter.keeps(t, event) => {
                jsonl.event(t, event, &mut self.buffer);
            }
            Encoder::Jsonl(_) => {}
            Encoder::Text(text) => text.event(t, event, &mut self.buffer),
        }
        if self.buffer.len() >= CHUNK_BYTES {
            self.drain();
        }
    }
}
