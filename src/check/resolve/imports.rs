//! What the top level of a module sees of other modules.
//!
//! A plain `use` brings every name that the module declares or has itself imported. No import is
//! preferred to another, or to a built-in, unless a `use` lists the name.

use super::*;
use crate::check::modules::Import;

/// The top level of one module, or of the main file and the entries that continue it.
#[derive(Default)]
pub struct TopLevel<'a> {
    pub names: FxHashMap<&'a str, Vec<Span>>,
    pub imports: Vec<&'a Import>,
}

/// An answer sees its task without a `use`.
pub static TASK: Import = Import { file: MAIN, names: Vec::new() };

impl<'a> TopLevel<'a> {
    fn lists(&self, name: &str) -> bool {
        self.imports.iter().any(|import| lists(import, name))
    }

    /// The modules from which this one would take the name.
    fn sources(&self, name: &str) -> impl Iterator<Item = FileId> {
        let is_listed = self.lists(name);
        let brings = move |import: &&&Import| {
            if is_listed { lists(import, name) } else { import.names.is_empty() }
        };
        self.imports.iter().filter(brings).map(|import| import.file)
    }
}

fn lists(import: &Import, name: &str) -> bool {
    import.names.iter().any(|listed| listed.text == name)
}

impl<'a> Resolver<'a> {
    /// The latest declaration of the name at the top level of a module.
    fn declared_in(&self, module: FileId, name: &str) -> Option<Span> {
        self.tops[module.0 as usize].names.get(name)?.last().copied()
    }

    /// The declarations of the name that these modules offer to those that `use` them.
    fn offered(&self, mut modules: Vec<FileId>, name: &str) -> Vec<Span> {
        let mut seen = FxHashSet::from_iter([PRELUDE]);
        let mut found = Vec::new();
        while let Some(module) = modules.pop() {
            if !seen.insert(module) {
                continue;
            }
            match self.declared_in(module, name).filter(|&span| self.why_hidden(span).is_none()) {
                Some(declaration) => found.push(declaration),
                None => modules.extend(self.tops[module.0 as usize].sources(name)),
            }
        }
        found.sort();
        found
    }

    pub(super) fn imported(&self, name: &str) -> Vec<Span> {
        self.offered(self.tops[self.top].sources(name).collect(), name)
    }

    /// Why this module cannot see another's declaration, and the way out.
    fn why_hidden(&self, declaration: Span) -> Option<(&'static str, &'static str)> {
        let Declaration { mark, keyword, .. } = self.result.declarations[&declaration];
        if mark == Some(Mark::Private) {
            return Some(("is private to", "only that file can use it"));
        }
        let can_change = !matches!(keyword, "fn" | "proc" | "record" | "const" | "param");
        let is_the_tasks = self.modules.is_of_answer(FileId(self.top as u32))
            && !self.modules.is_of_answer(declaration.file);
        (can_change && is_the_tasks)
            .then_some(("is a variable of", "an answer reaches state only through its arguments"))
    }

    /// What a name means that this module does not declare.
    pub(super) fn foreign(&self, name: &str, span: Span, usage: Usage) -> Lookup {
        let in_prelude = self.declared_in(PRELUDE, name).map(Meaning::Global);
        let built_in = in_prelude.or(Builtin::named(name).map(Meaning::Builtin));
        let mut imported = self.imported(name);
        if usage == Usage::Call && built_in.is_some() {
            // State that is called `count` does not get in the way of `count(q)`.
            let may_be_called = |it: &Span| {
                matches!(
                    self.result.declarations[it].keyword,
                    "fn" | "proc" | "record" | "let" | "const"
                )
            };
            imported.retain(may_be_called);
        }
        // A word such as `one` does nothing that an import could silently do differently.
        let is_taken = built_in.is_some() && !Builtin::named(name).is_some_and(Builtin::is_word);
        let (message, other) = match imported[..] {
            [] => return Ok(built_in),
            [only] if !is_taken || self.tops[self.top].lists(name) => {
                return Ok(Some(Meaning::Global(only)));
            }
            [only] => (
                format!("{} declares `{name}`, which is also built in", self.file_name(only)),
                only,
            ),
            [first, second, ..] => {
                let [a, b] = [first, second].map(|it| self.file_name(it));
                (format!("both {a} and {b} declare `{name}`"), second)
            }
        };
        let hint = format!(
            "say which names you want, as in `use \"{}\" ({name})`; a list brings only those",
            self.path_to(other.file)
        );
        Err(Box::new(Diagnostic::at(span, message).label(other, "declared here").hint(hint)))
    }

    pub(super) fn file_name(&self, span: Span) -> &'a str {
        &self.modules.sources.file(span.file).name
    }

    /// A module's path as this file writes it, if it does.
    fn path_to(&self, module: FileId) -> &'a str {
        let unit = self.modules.unit(self.position.file);
        let paths = unit.module.stmts.iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::Use(path, _) => Some(path.text.as_str()),
            _ => None,
        });
        let written = paths.zip(&unit.imports).find(|(_, import)| import.file == module);
        written.map_or(&self.modules.sources.file(module).name, |(path, _)| path)
    }

    /// The modules that are reached through imports from these, themselves included.
    pub(super) fn reachable(&self, mut modules: Vec<FileId>) -> Vec<FileId> {
        let mut done = 0;
        while let Some(module) = modules.get(done) {
            for import in &self.tops[module.0 as usize].imports {
                if !modules.contains(&import.file) {
                    modules.push(import.file);
                }
            }
            done += 1;
        }
        modules
    }

    /// This module, all that it imports, and the prelude.
    pub(super) fn in_sight(&self) -> Vec<FileId> {
        self.reachable(vec![FileId(self.top as u32), PRELUDE])
    }

    pub(super) fn names_in(&self, modules: Vec<FileId>) -> std::vec::IntoIter<&'a str> {
        let tops = modules.into_iter().map(|module| &self.tops[module.0 as usize]);
        tops.flat_map(|top| top.names.keys().copied()).collect::<Vec<_>>().into_iter()
    }

    /// For a name that one of these modules declares, but that cannot be seen from here.
    pub(super) fn withheld(
        &self,
        modules: &[FileId],
        name: &str,
        span: Span,
    ) -> Option<Diagnostic> {
        let declaration = modules.iter().find_map(|&module| self.declared_in(module, name))?;
        let file = self.file_name(declaration);
        let error = match self.why_hidden(declaration) {
            Some((why, hint)) => Diagnostic::at(span, format!("`{name}` {why} {file}")).hint(hint),
            None => Diagnostic::at(span, format!("`{name}` is not imported"))
                .hint(format!("list it: `use \"{}\" ({name})`", self.path_to(declaration.file))),
        };
        Some(error.label(declaration, "declared here"))
    }

    /// Resolves the names that each `use` lists.
    pub(super) fn import_lists(&mut self, unit: &'a Unit) {
        for import in &unit.imports {
            for Name { text, span } in &import.names {
                let in_prelude = self.declared_in(PRELUDE, text).filter(|_| import.file == PRELUDE);
                if let Some(found) = self.offered(vec![import.file], text).pop().or(in_prelude) {
                    self.result.meanings.insert(*span, Meaning::Global(found));
                    continue;
                }
                let module = self.reachable(vec![import.file]);
                let error = self.withheld(&module, text, *span).unwrap_or_else(|| {
                    let path = self.path_to(import.file);
                    let hint = suggest::instead_of(text, self.names_in(module));
                    Diagnostic::at(*span, format!("{path} has no `{text}`"))
                        .hint(hint.unwrap_or(format!("`mesh source {path}` prints the module")))
                });
                self.result.errors.push(error);
            }
        }
    }

    /// The top-level declarations that the last file can name.
    pub(super) fn visible(&self) -> Vec<Span> {
        let own = FileId(self.top as u32);
        let meaning = |name| match self.declared_in(own, name) {
            Some(declaration) => Some(declaration),
            None => self.foreign(name, Span::default(), Usage::Value).ok()??.declaration(),
        };
        let mut visible: Vec<_> = self.names_in(self.in_sight()).filter_map(meaning).collect();
        visible.sort();
        visible.dedup();
        visible
    }
}
