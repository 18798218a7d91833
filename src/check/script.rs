//! A program with its imports, parsed once and compiled for any parameters.

use super::builtins::Builtin;
use super::lower::{Checker, Job, Purpose};
use super::modules::{Loader, MAIN, Modules, on_own_stack};
use super::resolve::{Meaning, Resolution, as_word, declared_names, resolve};
use crate::ir::{Column, Program, Vertex, Word};
use crate::source::{Diagnostic, FileId, SourceFile, Sources, Span};
use crate::syntax::ast::{ExprKind, Mark, Stmt, StmtKind, TextPart};
use indexmap::IndexMap;
use std::sync::Arc;

/// Errors, with the text that they point into.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
}

/// What a compilation depends on besides the text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    /// As typed after `-p`.
    pub params: IndexMap<String, String>,
    /// The inputs that have a file, by name.
    pub inputs: IndexMap<String, InputShape>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputShape {
    pub rows: usize,
    /// The size that the file declares, such as a matrix's rows and columns; else empty.
    pub dims: Vec<usize>,
    /// For an `input const`, its rows, by column.
    pub columns: Option<Vec<Arc<[Word]>>>,
    /// For an edge file, what it calls each vertex; empty if that is always its id.
    pub vertices: Arc<[Vertex]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParamSignature {
    pub name: String,
    /// The default's source text.
    pub default: String,
    /// The values that it may have, as typed after `-p`; empty if it does not list them.
    pub choices: Vec<String>,
    pub doc: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputSignature {
    pub name: String,
    pub kind: InputKind,
    pub columns: Vec<Column>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    Var,
    Queue,
    Memory,
    /// An `input const`.
    Table,
    /// An `input const` of the prelude's `Edge`.
    Edges,
}

/// A `case`: one run for `mesh test`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub name: String,
    /// Parameters, `pattern`, `seed` and so on, as they would be typed on the command line.
    pub options: IndexMap<String, String>,
    pub span: Span,
}

/// What an editor shows.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub diagnostics: Vec<Diagnostic>,
    /// Every use and declaration of a name in the main file, in order of place.
    pub names: Vec<NameUse>,
    /// The top-level names that the main file can see, built-ins aside; `span` is the declaration.
    pub globals: Vec<NameUse>,
    pub params: Vec<ParamSignature>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameUse {
    pub name: String,
    pub span: Span,
    /// Absent for a built-in.
    pub definition: Option<Span>,
    /// One line, such as `let first: bool (local)` or `fn bit(x, k)`.
    pub summary: String,
    pub doc: Option<String>,
}

/// Cheap to clone. The main file is `FileId(0)`.
#[derive(Clone, Debug)]
pub struct Script {
    name: String,
    pub(super) modules: Arc<Modules>,
    resolution: Arc<Resolution>,
}

impl Script {
    /// `name` is what reports call the program.
    pub fn load(name: &str, main: SourceFile, loader: Loader) -> Result<Self, Rejection> {
        let empty = Self { name: name.into(), modules: Arc::default(), resolution: Arc::default() };
        empty.continued(main, loader)
    }

    /// The script with one more file at its top level.
    pub(super) fn continued(&self, file: SourceFile, loader: Loader) -> Result<Self, Rejection> {
        self.extended(|modules| modules.add_root(file, loader))
    }

    /// This program as a task, with an answer's overrides in place. The answer overrides only what is
    /// `open`, cannot name the task's variables, and has no say in its machine, input, checks,
    /// figures or cases. Names that it may not use are errors of [`Self::compile`].
    pub fn with_answer(&self, answer: SourceFile, loader: Loader) -> Result<Self, Rejection> {
        self.extended(|modules| modules.add_answer(answer, loader))
    }

    fn extended(
        &self,
        add: impl FnOnce(&mut Modules) -> Vec<Diagnostic>,
    ) -> Result<Self, Rejection> {
        let mut modules = Modules::clone(&self.modules);
        let diagnostics = add(&mut modules);
        if !diagnostics.is_empty() {
            return Err(Rejection { sources: modules.sources, diagnostics });
        }
        let resolution = Arc::new(resolve(&modules, &[]));
        Ok(Self { name: self.name.clone(), modules: Arc::new(modules), resolution })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn sources(&self) -> &Sources {
        &self.modules.sources
    }

    /// The doc comment that opens the main file.
    pub fn summary(&self) -> Option<&str> {
        self.modules.unit(FileId(0)).module.doc.as_deref()
    }

    pub fn params(&self) -> Vec<ParamSignature> {
        let signature = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Param { name, choices, default, .. } => Some(ParamSignature {
                choices: choices
                    .iter()
                    .map(|it| as_word(it).unwrap_or(self.sources().text(it.span)).into())
                    .collect(),
                name: name.text.clone(),
                default: self.sources().text(default.span).into(),
                doc: stmt.doc.clone(),
                span: name.span,
            }),
            _ => None,
        };
        self.modules.statements().into_iter().filter_map(signature).collect()
    }

    /// Whether it only defines things for others to `use`, and so has nothing to run.
    pub fn is_library(&self) -> bool {
        use StmtKind::{Const, Fn, Proc, Record, Use};
        let defines = |stmt: &Stmt| {
            matches!(stmt.kind, Use(..) | Const { .. } | Record { .. } | Fn(_) | Proc(_))
        };
        let main = self.modules.unit(MAIN);
        !main.has_machine && main.module.stmts.iter().all(defines)
    }

    /// The functions that an answer may override.
    pub fn open_functions(&self) -> Vec<&str> {
        let open =
            self.modules.statements().into_iter().filter(|stmt| stmt.mark == Some(Mark::Open));
        open.flat_map(declared_names).map(|name| name.text.as_str()).collect()
    }

    /// Its own cases, after those of the program that it is a variant of. A later one takes the place
    /// of an earlier file's with the same name.
    pub fn cases(&self) -> Vec<Case> {
        let case = |stmt: &Stmt| {
            let StmtKind::Case { name, args } = &stmt.kind else { return None };
            let options = args.iter().map(|arg| {
                let value = match &arg.value.kind {
                    ExprKind::Text(parts) => match &parts[..] {
                        [TextPart::Literal(text)] => text,
                        _ => self.sources().text(arg.value.span).trim_matches('"'),
                    },
                    _ => self.sources().text(arg.value.span),
                };
                (arg.name.as_ref().map_or(value, |name| &name.text).into(), value.into())
            });
            Some(Case { name: name.text.clone(), options: options.collect(), span: stmt.span })
        };
        let mut cases: Vec<Case> = Vec::new();
        for stmt in self.modules.statements() {
            if let Some(case) = case(stmt).filter(|_| self.modules.is_program(stmt.span.file)) {
                cases.retain(|other| other.name != case.name || other.span.file == case.span.file);
                cases.push(case);
            }
        }
        cases
    }

    /// The inputs in the order of their declarations. Only the width of an array depends on `params`.
    pub fn inputs(&self, params: &IndexMap<String, String>) -> Vec<InputSignature> {
        self.inputs_given(&Arguments { params: params.clone(), inputs: IndexMap::new() })
    }

    /// The same, where that width may also depend on the sizes of files.
    pub fn inputs_given(&self, arguments: &Arguments) -> Vec<InputSignature> {
        self.check(arguments, Purpose::Signatures, |checker| checker.findings.signatures)
            .unwrap_or_default()
    }

    pub fn compile(&self, arguments: &Arguments) -> Result<Program, Vec<Diagnostic>> {
        self.check(arguments, Purpose::Run, |checker| checker.finish(&self.name))?
    }

    pub(super) fn job<'a>(
        &'a self,
        statements: &'a [&'a Stmt],
        arguments: &'a Arguments,
        purpose: Purpose,
    ) -> Job<'a> {
        Job {
            statements,
            modules: &self.modules,
            sources: self.sources(),
            resolution: &self.resolution,
            arguments,
            purpose,
        }
    }

    pub(super) fn check<T: Send>(
        &self,
        arguments: &Arguments,
        purpose: Purpose,
        read: impl FnOnce(Checker) -> T + Send,
    ) -> Result<T, Vec<Diagnostic>> {
        let statements = self.modules.statements();
        on_own_stack(|| read(Checker::run(self.job(&statements, arguments, purpose))))
            .map_err(|error| vec![error])
    }

    /// Checks with default parameters, and keeps what it learns about names.
    pub fn analyse(&self) -> Analysis {
        let checked = self.check(&Arguments::default(), Purpose::Analyse, |mut checker| {
            (
                std::mem::take(&mut checker.findings.descriptions),
                checker.finish("").err().unwrap_or_default(),
            )
        });
        let (types, diagnostics) = checked.unwrap_or_else(|errors| (Default::default(), errors));
        let Resolution { meanings, declarations, visible, .. } = &*self.resolution;
        let declared = |span: Span, definition: Span| {
            let declaration = declarations.get(&definition)?;
            let keyword = if declaration.keyword == "argument" { "" } else { declaration.keyword };
            let summary = match (declaration.heading, types.get(&definition)) {
                (Some(heading), _) => format!("{keyword} {}", self.sources().text(heading)),
                (_, Some(ty)) => format!("{keyword} {}: {ty}", declaration.name),
                _ => format!("{keyword} {}", declaration.name),
            };
            let (name, doc) = (declaration.name.clone(), declaration.doc.clone());
            Some(NameUse {
                name,
                span,
                definition: Some(definition),
                summary: summary.trim().into(),
                doc,
            })
        };
        let uses = meanings.iter().filter(|(span, _)| span.file == FileId(0)).filter_map(
            |(&span, meaning)| match *meaning {
                Meaning::Local(definition)
                | Meaning::Global(definition)
                | Meaning::Replaced(definition) => declared(span, definition),
                Meaning::Builtin(builtin) => Some(built_in(builtin, span)),
                Meaning::Link => Some(link(self.sources().text(span), span)),
                Meaning::Word => None,
            },
        );
        let own = declarations
            .keys()
            .filter(|span| span.file == FileId(0) && !meanings.contains_key(span))
            .filter_map(|&span| declared(span, span));
        let mut names: Vec<_> = uses.chain(own).collect();
        names.sort_by_key(|name| name.span);
        Analysis {
            diagnostics,
            names,
            params: self.params(),
            globals: visible.iter().filter_map(|&span| declared(span, span)).collect(),
        }
    }
}

fn built_in(builtin: Builtin, span: Span) -> NameUse {
    let (doc, locality) = (builtin.doc(), builtin.type_and_locality());
    let summary = locality.map_or(doc.signature.into(), |ty| format!("{}: {ty}", doc.signature));
    NameUse { name: doc.name.into(), span, definition: None, summary, doc: Some(doc.doc.into()) }
}

fn link(name: &str, span: Span) -> NameUse {
    let doc = Some("A field of the record that the graph's `links:` gives.".into());
    NameUse { name: name.into(), span, definition: None, summary: format!("{name}: link"), doc }
}
