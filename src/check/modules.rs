//! The files of a program, parsed, with their imports followed.

use super::limits::{MAX_MODULES, STACK_BYTES};
use crate::source::{Diagnostic, FileId, SourceFile, Sources};
use crate::syntax::{self, ast};
use std::sync::{Arc, LazyLock};

/// Finds the module that the given file imports by the given path, or says why it cannot. Files
/// that it gives the same name are the same module.
pub type Loader<'a> = &'a mut dyn FnMut(&SourceFile, &str) -> Result<SourceFile, String>;

pub const MAIN: FileId = FileId(0);
pub const PRELUDE: FileId = FileId(1);
const PRELUDE_NAME: &str = "std/prelude";
const PRELUDE_TEXT: &str = include_str!("../../programs/std/prelude.mesh");

static PRELUDE_UNIT: LazyLock<Arc<Unit>> = LazyLock::new(|| {
    let module = syntax::parse(PRELUDE, PRELUDE_TEXT).expect("the prelude parses");
    Arc::new(Unit { file: PRELUDE, module, imports: Vec::new(), has_machine: false })
});

#[derive(Debug)]
pub struct Unit {
    pub file: FileId,
    pub module: ast::Module,
    /// One for each `use`, in order.
    pub imports: Vec<Import>,
    /// Whether it declares the machine, or imports a file that does.
    pub has_machine: bool,
}

#[derive(Debug)]
pub struct Import {
    pub file: FileId,
    /// Empty if it brings every name.
    pub names: Vec<ast::Name>,
}

#[derive(Clone, Debug, Default)]
pub struct Modules {
    pub sources: Sources,
    /// By [`FileId`].
    pub units: Vec<Arc<Unit>>,
    /// The main file, and the entries that continue it.
    pub roots: Vec<FileId>,
    /// If the program is a task: its answer. Later files are those that only the answer imports.
    pub answer: Option<FileId>,
}

impl Modules {
    pub fn unit(&self, file: FileId) -> &Unit {
        &self.units[file.0 as usize]
    }

    /// Adds the main file or a further entry. After an error only `sources` is of use.
    pub fn add_root(&mut self, file: SourceFile, loader: Loader) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        let root = self.add(file, loader, &mut Vec::new(), &mut errors);
        self.roots.push(root);
        errors
    }

    /// Adds an answer to the program. After an error only `sources` is of use.
    pub fn add_answer(&mut self, file: SourceFile, loader: Loader) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        self.answer = Some(FileId(self.units.len() as u32));
        self.add(file, loader, &mut Vec::new(), &mut errors);
        errors
    }

    /// Whether the file is there only for the answer's sake.
    pub fn is_of_answer(&self, file: FileId) -> bool {
        self.answer.is_some_and(|answer| file >= answer)
    }

    /// Whether the file is the main one, declares the machine, or is a variant of one that does.
    pub fn is_program(&self, file: FileId) -> bool {
        file == MAIN || self.unit(file).has_machine && !self.is_of_answer(file)
    }

    /// The main file or entry that brought this file in.
    pub fn root_of(&self, file: FileId) -> FileId {
        self.roots[self.roots.partition_point(|&root| root <= file) - 1]
    }

    fn add(
        &mut self,
        source: SourceFile,
        loader: Loader,
        importers: &mut Vec<FileId>,
        errors: &mut Vec<Diagnostic>,
    ) -> FileId {
        let file = self.sources.add(source.name, source.text);
        self.units.push(PRELUDE_UNIT.clone());
        if file == MAIN {
            self.sources.add(PRELUDE_NAME, PRELUDE_TEXT);
            self.units.push(PRELUDE_UNIT.clone());
        }
        let module = syntax::parse(file, &self.sources.file(file).text).unwrap_or_else(|error| {
            errors.push(error);
            ast::Module::default()
        });
        importers.push(file);
        let mut imports = Vec::new();
        for stmt in &module.stmts {
            if let ast::StmtKind::Use(path, names) = &stmt.kind {
                match self.import(path, loader, importers, errors) {
                    Ok(file) => imports.push(Import { file, names: names.clone() }),
                    Err(error) => errors.push(error),
                }
            }
        }
        importers.pop();
        let has_machine =
            module.stmts.iter().any(|stmt| matches!(stmt.kind, ast::StmtKind::Machine(_)))
                || imports.iter().any(|import| self.unit(import.file).has_machine);
        self.units[file.0 as usize] = Arc::new(Unit { file, module, imports, has_machine });
        file
    }

    fn import(
        &mut self,
        path: &ast::Quoted,
        loader: Loader,
        importers: &mut Vec<FileId>,
        errors: &mut Vec<Diagnostic>,
    ) -> Result<FileId, Diagnostic> {
        if path.text == PRELUDE_NAME {
            return Ok(PRELUDE);
        }
        let source = loader(self.sources.file(path.span.file), &path.text).map_err(|reason| {
            Diagnostic::at(path.span, format!("cannot use {:?}", path.text)).hint(reason)
        })?;
        // An answer may `use` its task, so that it also runs by itself.
        if self.answer.is_some() && source.text == self.sources.file(MAIN).text {
            return Ok(MAIN);
        }
        let name = |file: &FileId| self.sources.file(*file).name.as_str();
        if let Some(first) = importers.iter().position(|file| name(file) == source.name) {
            let cycle: Vec<_> = importers[first..].iter().map(name).collect();
            let message =
                format!("modules use each other: {} → {}", cycle.join(" → "), source.name);
            return Err(
                Diagnostic::at(path.span, message).hint("move what they share to a third file")
            );
        }
        let files = (0..self.units.len() as u32).map(FileId);
        let mut libraries = files.filter(|file| !self.roots.contains(file));
        if let Some(known) = libraries.find(|file| name(file) == source.name) {
            return Ok(known);
        }
        if self.units.len() - self.roots.len() > MAX_MODULES {
            let message = format!("the program has more than {MAX_MODULES} files");
            return Err(Diagnostic::at(path.span, message).hint("join some of them"));
        }
        Ok(self.add(source, loader, importers, errors))
    }

    /// The top-level statements in the order in which they run: a module's at its first `use`.
    pub fn statements(&self) -> Vec<&ast::Stmt> {
        let (mut seen, mut all) = (Vec::new(), Vec::new());
        for &file in [PRELUDE].iter().chain(&self.roots).chain(&self.answer) {
            self.push_statements(file, &mut seen, &mut all);
        }
        all
    }

    fn push_statements<'a>(
        &'a self,
        file: FileId,
        seen: &mut Vec<FileId>,
        all: &mut Vec<&'a ast::Stmt>,
    ) {
        if seen.contains(&file) {
            return;
        }
        seen.push(file);
        let unit = self.unit(file);
        let mut imports = unit.imports.iter();
        for stmt in &unit.module.stmts {
            match stmt.kind {
                ast::StmtKind::Use(..) => {
                    if let Some(import) = imports.next() {
                        self.push_statements(import.file, seen, all);
                    }
                }
                _ => all.push(stmt),
            }
        }
    }
}

/// Runs on a stack that is deep enough for every limit.
pub fn on_own_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Diagnostic> {
    // WebAssembly has one thread, whose stack is set when the module is linked.
    if cfg!(target_family = "wasm") {
        return Ok(work());
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| {
            Diagnostic::new(format!("cannot start checking: {error}"))
                .hint("allow the process more memory or threads")
        })?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
