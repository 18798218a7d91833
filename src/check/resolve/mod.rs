//! Which declaration each name means. This sees all code, also what is never called or taken.

mod answer;
mod collections;
mod imports;
mod links;
mod overrides;
mod walk;
mod words;

pub use overrides::REPLACED;
pub use words::as_word;

use super::builtins::{Builtin, builtins};
use super::modules::{MAIN, Modules, PRELUDE, Unit};
use super::suggest;
use super::value::TYPES;
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::ast::*;
use imports::TopLevel;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// The span of the declared name.
    Local(Span),
    Global(Span),
    /// Inside an override: the function that it replaces.
    Replaced(Span),
    Builtin(Builtin),
    /// A bare word, which stands for itself.
    Word,
    /// Perhaps one of a graph's links.
    Link,
}

impl Meaning {
    pub fn declaration(self) -> Option<Span> {
        match self {
            Self::Local(span) | Self::Global(span) | Self::Replaced(span) => Some(span),
            Self::Builtin(_) | Self::Word | Self::Link => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Value,
    Call,
}

/// Nothing if the name is unknown, and an error if it is ambiguous.
type Lookup = Result<Option<Meaning>, Box<Diagnostic>>;

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    /// `let`, `var`, `fn`, ….
    pub keyword: &'static str,
    pub mark: Option<Mark>,
    /// For a function, its name and parameters; for a parameter, its name and choices.
    pub heading: Option<Span>,
    pub doc: Option<String>,
}

#[derive(Debug, Default)]
pub struct Resolution {
    /// By the span of the use. A name that is missing here has an error.
    pub meanings: FxHashMap<Span, Meaning>,
    pub declarations: FxHashMap<Span, Declaration>,
    /// The declarations that some name means.
    pub used: FxHashSet<Span>,
    /// The top-level declarations that the main file can see.
    pub visible: Vec<Span>,
    pub overrides: overrides::Overrides,
    pub words: words::Words,
    pub errors: Vec<Diagnostic>,
}

struct Resolver<'a> {
    modules: &'a Modules,
    tops: Vec<TopLevel<'a>>,
    top: usize,
    /// The top-level functions, by the span of their names.
    functions: FxHashMap<Span, &'a Function>,

    /// The name of the override being read.
    overriding: Option<Span>,
    locals: FxHashMap<&'a str, Vec<Span>>,
    /// The names in `locals`, in order of declaration.
    declared: Vec<&'a str>,
    /// The top-level statement being read. Only what comes before it is visible, unless `deferred`.
    position: Span,
    deferred: bool,
    /// The modules that have been read.
    read: FxHashSet<FileId>,
    /// What a task passes to its `open` functions.
    handed: FxHashSet<Span>,
    /// The names of the figures so far, which mean nothing in a program.
    figures: FxHashSet<&'a str>,
    result: Resolution,
}

/// `scope` is a place whose local names the last root may use too.
pub fn resolve(modules: &Modules, scope: &[(&str, Span)]) -> Resolution {
    let mut resolver = Resolver {
        modules,
        tops: modules.units.iter().map(|_| TopLevel::default()).collect(),
        top: 0,
        functions: FxHashMap::default(),
        overriding: None,
        locals: FxHashMap::default(),
        declared: Vec::new(),
        position: Span::default(),
        deferred: false,
        read: FxHashSet::from_iter([MAIN]),
        handed: FxHashSet::default(),
        figures: FxHashSet::default(),
        result: Resolution::default(),
    };
    resolver.library(PRELUDE);
    for root in &modules.roots {
        let unit = modules.unit(*root);
        resolver.libraries_of(unit);
        if Some(root) == modules.roots.last() {
            resolver.locals = scope.iter().map(|&(name, span)| (name, vec![span])).collect();
        }
        resolver.unit(unit, 0);
    }
    resolver.result.visible = resolver.visible();
    resolver.missing_overrides();
    if let Some(answer) = modules.answer {
        resolver.tops[answer.0 as usize].imports.push(&imports::TASK);
        resolver.library(answer);
        resolver.confine_answer();
    }
    let used = resolver.result.meanings.values().filter_map(|meaning| meaning.declaration());
    resolver.result.used = used.collect();
    resolver.result
}

/// The names that a statement declares.
pub fn declared_names(stmt: &Stmt) -> Vec<&Name> {
    match &stmt.kind {
        _ if stmt.mark == Some(Mark::Override) => Vec::new(),
        StmtKind::Param { name, .. } | StmtKind::Const { name, .. } => vec![name],
        StmtKind::Record { name, .. } => vec![name],
        StmtKind::State(state) => vec![&state.name],
        StmtKind::Fn(function) | StmtKind::Proc(function) => vec![&function.name],
        StmtKind::Let { pattern, .. } => pattern_names(pattern),
        _ => Vec::new(),
    }
}

fn pattern_names(pattern: &Pattern) -> Vec<&Name> {
    match pattern {
        Pattern::Name(name) => vec![name],
        Pattern::Tuple(parts, _) => parts.iter().flat_map(pattern_names).collect(),
    }
}

fn declared_twice(name: &Name, first: Span) -> Diagnostic {
    Diagnostic::at(name.span, format!("`{}` is declared twice", name.text))
        .label(first, "first declared here")
        .hint("rename one of them")
}

fn keyword(stmt: &Stmt) -> &'static str {
    match &stmt.kind {
        StmtKind::Param { .. } => "param",
        StmtKind::Const { .. } => "const",
        StmtKind::Record { .. } => "record",
        StmtKind::Fn(_) => "fn",
        StmtKind::Proc(_) => "proc",
        StmtKind::State(state) => match state.kind {
            StateKind::Var => "var",
            StateKind::Queue => "queue",
            StateKind::Counter => "counter",
            StateKind::Shared => "shared",
            StateKind::Rom => "rom",
            StateKind::Const => "const",
        },
        _ => "let",
    }
}

impl<'a> Resolver<'a> {
    /// Reads a module once, after those that it imports.
    fn library(&mut self, file: FileId) {
        if self.read.insert(file) {
            let unit = self.modules.unit(file);
            self.libraries_of(unit);
            self.unit(unit, file.0 as usize);
        }
    }

    fn libraries_of(&mut self, unit: &'a Unit) {
        for import in &unit.imports {
            self.library(import.file);
        }
    }

    fn collect(&mut self, unit: &'a Unit, top: usize) {
        self.tops[top].imports.extend(&unit.imports);
        for stmt in &unit.module.stmts {
            if let StmtKind::Fn(function) | StmtKind::Proc(function) = &stmt.kind {
                self.functions.insert(function.name.span, function);
            }
            for name in declared_names(stmt) {
                self.describe(name, stmt);
                let spans = self.tops[top].names.entry(&name.text).or_default();
                let is_let = |span: &Span| self.result.declarations[span].keyword == "let";
                let first = spans.last().filter(|first| first.file == unit.file);
                if let Some(first) = first.filter(|first| !is_let(first) || !is_let(&name.span)) {
                    self.result.errors.push(declared_twice(name, *first));
                }
                spans.push(name.span);
            }
        }
    }

    fn describe(&mut self, name: &Name, stmt: &Stmt) {
        let heading = match &stmt.kind {
            StmtKind::Fn(function) | StmtKind::Proc(function) => {
                Some(Span { end: function.body.span.start, ..name.span })
            }
            StmtKind::Param { choices, .. } if !choices.is_empty() => Some(name.span.to(stmt.span)),
            _ => None,
        };
        let (name, span) = (name.text.clone(), name.span);
        let declaration = Declaration {
            name,
            keyword: keyword(stmt),
            mark: stmt.mark,
            heading,
            doc: stmt.doc.clone(),
        };
        self.result.declarations.insert(span, declaration);
    }

    fn unit(&mut self, unit: &'a Unit, top: usize) {
        self.collect(unit, top);
        self.declare_collections(unit, top);
        self.top = top;
        self.position = Span { file: unit.file, ..Span::default() };
        self.import_lists(unit);
        for stmt in &unit.module.stmts {
            self.position = stmt.span;
            self.deferred =
                matches!(stmt.kind, StmtKind::Fn(_) | StmtKind::Proc(_) | StmtKind::Output { .. });
            self.overriding = None;
            if let StmtKind::Fn(function) | StmtKind::Proc(function) = &stmt.kind
                && stmt.mark == Some(Mark::Override)
            {
                self.replace(stmt, function);
                self.overriding = Some(function.name.span);
            }
            if self.modules.is_of_answer(unit.file) {
                self.admit_in_answer(stmt);
            }
            self.contents(stmt);
        }
    }

    fn lookup(&self, name: &str, span: Span, usage: Usage) -> Lookup {
        if let Some(&local) = self.locals.get(name).and_then(|spans| spans.last()) {
            return Ok(Some(Meaning::Local(local)));
        }
        if let Some(function) = self.overriding.filter(|_| name == REPLACED) {
            // An override that replaces nothing has its error already.
            let replaced = self.result.overrides.replaced_by(function);
            return Ok(Some(Meaning::Replaced(replaced.unwrap_or(function))));
        }
        let own = self.tops[self.top].names.get(name).map_or(&[][..], Vec::as_slice);
        let (earlier, later) = own.split_at(own.partition_point(|&span| span < self.position));
        let hoisted = |span: &&Span| {
            self.deferred
                || matches!(
                    self.result.declarations[span].keyword,
                    "fn" | "proc" | "record" | "observe"
                )
        };
        let ahead = later
            .first()
            .filter(hoisted)
            .filter(|_| earlier.last().is_none_or(|earlier| earlier.file != self.position.file));
        match ahead.or(earlier.last()) {
            Some(&global) => Ok(Some(Meaning::Global(global))),
            None => self.foreign(name, span, usage),
        }
    }

    fn name(&mut self, name: &str, span: Span, usage: Usage) {
        match self.lookup(name, span, usage) {
            Ok(Some(meaning)) => _ = self.result.meanings.insert(span, meaning),
            Ok(None) if usage == Usage::Value && self.may_be_a_link(name) => {
                self.result.meanings.insert(span, Meaning::Link);
            }
            Ok(None) => self.unknown("name", name, span, &[]),
            Err(error) => self.result.errors.push(*error),
        }
    }

    fn unknown(&mut self, what: &str, name: &str, span: Span, also: &[&str]) {
        if self.result.errors.len() > super::limits::MAX_ERRORS {
            return;
        }
        if let Some(later) = self.tops[self.top].names.get(name).and_then(|spans| spans.last()) {
            let error = Diagnostic::at(span, format!("`{name}` is used before its declaration"));
            let error = error.label(*later, "declared here").hint("move the declaration up");
            return self.result.errors.push(error);
        }
        if let Some(error) = self.withheld(&self.in_sight(), name, span) {
            return self.result.errors.push(error);
        }
        let globals = self.names_in(self.in_sight());
        let known = (self.declared.iter().copied().chain(globals).chain(also.iter().copied()))
            .chain(builtins().map(|builtin| builtin.name));
        let hint = match name {
            REPLACED | "super" | "original" | "base" if self.deferred => Some(format!(
                "an `override` calls the function that it replaces as `{REPLACED}(…)`"
            )),
            "hop" => Some("to cross a link, put a space after `hop`, as in `hop [east]`".into()),
            _ if self.figures.contains(name) => Some(format!(
                "a figure is only reported; to name its value, write `fn {name}() {{ … }}`"
            )),
            "wait" => Some("to let steps pass, write `wait 3`, without parentheses".into()),
            _ => suggest::instead_of(name, known),
        };
        let hint = hint.unwrap_or_else(|| match what {
            "type" => {
                "the types are int, float, bool, node, link, arrays, tuples and records".into()
            }
            _ => "declare it first, or `use` the module that has it".into(),
        });
        let error = Diagnostic::at(span, format!("unknown {what} `{name}`"));
        self.result.errors.push(error.hint(hint));
    }
}
