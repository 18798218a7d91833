//! Running pest, and the helpers that turn its pairs into the syntax tree.

use super::ast::{Module, Name, StmtKind};
use super::token::{self, Kind, Token};
use super::{MAX_DEPTH, MAX_SOURCE_BYTES, explain, layout, too_long};
use crate::source::{Diagnostic, FileId, Span};
use pest::Parser;
use std::cell::Cell;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/mesh.pest"]
struct Grammar;

pub type Pair<'a> = pest::iterators::Pair<'a, Rule>;
pub type Parsed<T> = Result<T, Diagnostic>;

/// A stretch of a file that is ready to parse: all of it, or one `{…}` inside a string.
pub struct Fragment<'a> {
    file: FileId,
    /// Where `text` starts in the file.
    offset: usize,
    pub text: &'a str,
    pub tokens: Vec<Token>,
    prepared: String,
}

impl<'a> Fragment<'a> {
    pub fn whole(file: FileId, text: &'a str) -> Parsed<Self> {
        if text.len() > MAX_SOURCE_BYTES {
            return Err(too_long(file));
        }
        Self::new(file, 0, text)
    }

    pub fn part(&self, start: usize, end: usize) -> Parsed<Self> {
        Self::new(self.file, self.offset + start, &self.text[start..end])
    }

    fn new(file: FileId, offset: usize, text: &'a str) -> Parsed<Self> {
        let mut fragment =
            Self { file, offset, text, tokens: token::tokens(text), prepared: String::new() };
        fragment.prepared = layout::prepare(&fragment)?;
        Ok(fragment)
    }

    pub fn parse(&self, rule: Rule) -> Parsed<Pair<'_>> {
        match Grammar::parse(rule, &self.prepared) {
            Ok(mut pairs) => Ok(pairs.next().expect("a rule that matches gives a pair")),
            Err(error) => Err(explain::failure(self, &error)),
        }
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        Span {
            file: self.file,
            start: (self.offset + start) as u32,
            end: (self.offset + end) as u32,
        }
    }

    pub fn source(&self, span: Span) -> &'a str {
        &self.text[span.start as usize - self.offset..span.end as usize - self.offset]
    }

    pub fn error(&self, token: Token, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span(token.start, token.end), message)
    }

    /// The text of the token at `index`, if it is a `///` comment on a line of its own.
    fn doc_line(&self, index: usize) -> Option<&'a str> {
        let line = self.tokens.get(index)?.text(self.text).strip_prefix("///")?;
        let alone = index == 0 || self.tokens[index - 1].kind == Kind::Newline;
        (alone && !line.starts_with('/')).then(|| line.strip_prefix(' ').unwrap_or(line).trim_end())
    }

    /// The run of `///` lines that starts at token `first`.
    fn doc_from(&self, first: usize) -> Option<String> {
        let lines: Vec<_> = (first..).step_by(2).map_while(|index| self.doc_line(index)).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// The first token of the run of `///` lines directly above the code at `start`.
    fn doc_above(&self, start: usize) -> Option<usize> {
        let code = self.tokens.partition_point(|token| token.start < start);
        let above = (0..code.saturating_sub(1)).rev().step_by(2);
        above.take_while(|&index| self.doc_line(index).is_some()).last()
    }
}

pub struct Builder<'a> {
    pub fragment: &'a Fragment<'a>,
    depth: Cell<usize>,
}

impl<'a> Builder<'a> {
    pub fn new(fragment: &'a Fragment<'a>, depth: usize) -> Self {
        Self { fragment, depth: Cell::new(depth) }
    }

    pub fn module(&self, pair: Pair) -> Parsed<Module> {
        let observes =
            pair.clone().into_inner().flatten().filter(|it| it.as_rule() == Rule::observe);
        let observed = observes.map(|observe| self.name(child(&observe, Rule::name))).collect();
        let mut stmts = self.statements(pair)?;
        let fragment = self.fragment;
        let is_blank = |token: &&Token| !token.is_code() || token.text(fragment.text) == ";";
        let opening = fragment.tokens.iter().take_while(is_blank).count();
        let first_doc = (0..opening).find(|&index| fragment.doc_line(index).is_some());
        // The opening lines describe the program, not its first `param`. A library or a REPL entry
        // may well start with a documented function, though.
        if let Some(first) = stmts.first_mut()
            && fragment.doc_above(first.span.start as usize) == first_doc
            && !matches!(first.kind, StmtKind::Fn(_) | StmtKind::Proc(_))
        {
            first.doc = None;
        }
        Ok(Module { doc: first_doc.and_then(|first| fragment.doc_from(first)), stmts, observed })
    }

    pub fn doc(&self, pair: &Pair) -> Option<String> {
        self.fragment.doc_from(self.fragment.doc_above(pair.as_span().start())?)
    }

    /// pest's spans take in the blanks after a rule that ends with something optional.
    pub fn span(&self, pair: &Pair) -> Span {
        let start = pair.as_span().start();
        self.fragment.span(start, start + pair.as_str().trim_end().len())
    }

    pub fn name(&self, pair: Pair) -> Name {
        Name { text: pair.as_str().to_owned(), span: self.span(&pair) }
    }

    pub fn depth(&self) -> usize {
        self.depth.get()
    }

    /// Builds a part of the tree that lies up to `levels` below the present one.
    pub fn deeper<T>(
        &self,
        levels: usize,
        span: Span,
        build: impl FnOnce() -> Parsed<T>,
    ) -> Parsed<T> {
        let outer = self.depth.get();
        if outer + levels > MAX_DEPTH {
            let message = format!("this chain is more than {MAX_DEPTH} operators or branches long");
            return Err(Diagnostic::at(span, message).hint(
                "split it with `let`, or use an array and a fold such as `sum(x for x in xs)`",
            ));
        }
        self.depth.set(outer + levels);
        let built = build();
        self.depth.set(outer);
        built
    }
}

/// The children of `pair` that match `rule`.
pub fn children<'a>(pair: &Pair<'a>, rule: Rule) -> impl Iterator<Item = Pair<'a>> + use<'a> {
    pair.clone().into_inner().filter(move |child| child.as_rule() == rule)
}

pub fn optional<'a>(pair: &Pair<'a>, rule: Rule) -> Option<Pair<'a>> {
    children(pair, rule).next()
}

/// A child that the grammar guarantees.
pub fn child<'a>(pair: &Pair<'a>, rule: Rule) -> Pair<'a> {
    optional(pair, rule).expect("the grammar requires this part")
}

pub fn last_child<'a>(pair: &Pair<'a>) -> Pair<'a> {
    pair.clone().into_inner().next_back().expect("the grammar requires a part")
}
