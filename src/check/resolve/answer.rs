//! What an answer may reach through the functions of its task.
//!
//! It cannot name the task's variables, but a helper of the task could change or show them on its
//! behalf. So a function that the answer names may use only the state that the task hands over anyway.

use super::*;
use std::collections::BTreeMap;

impl Resolver<'_> {
    /// Notes the state that the task passes to an `open` function.
    pub(super) fn note_handed(&mut self, function: Span, args: &[Arg]) {
        let declaration = |span| self.result.meanings.get(&span)?.declaration();
        let is_open = |it| self.result.declarations[&it].mark == Some(Mark::Open);
        if !self.modules.is_of_answer(function.file) && declaration(function).is_some_and(is_open) {
            self.handed.extend(args.iter().filter_map(|arg| declaration(arg.value.span)));
        }
    }

    pub(super) fn confine_answer(&mut self) {
        let uses: BTreeMap<Span, Span> = (self.result.meanings.iter())
            .filter(|(_, meaning)| !matches!(meaning, Meaning::Local(_)))
            .filter_map(|(&place, meaning)| Some((place, meaning.declaration()?)))
            .collect();
        let mut statements = FxHashMap::default();
        for stmt in self.modules.statements() {
            statements.extend(declared_names(stmt).into_iter().map(|name| (name.span, stmt.span)));
            // An override declares no name.
            if let StmtKind::Fn(function) | StmtKind::Proc(function) = &stmt.kind {
                statements.insert(function.name.span, stmt.span);
            }
        }
        let is_answers = |span: Span| self.modules.is_of_answer(span.file);
        let mut seen = FxHashSet::default();
        let mut errors = Vec::new();
        let mut overrides_any = false;
        for (&place, &named) in uses.iter().filter(|it| is_answers(*it.0) && !is_answers(*it.1)) {
            // The name after `override` is no call.
            if self.result.overrides.replaced_by(place).is_some() {
                overrides_any = true;
                continue;
            }
            // Each declaration goes with whether the code that names it could assign to it.
            let mut pending = vec![(named, false)];
            while let Some((declaration, can_assign)) = pending.pop() {
                let Declaration { name, keyword, .. } = &self.result.declarations[&declaration];
                // The library's own bookkeeping is open to every program that uses it.
                let is_bundled =
                    *keyword == "let" && self.file_name(declaration).starts_with("std/");
                match *keyword {
                    _ if is_bundled || !seen.insert((declaration, can_assign)) => {}
                    "record" | "param" | "const" => {}
                    // A `let` that is only read is as harmless as what it was made from.
                    "fn" | "proc" | "let" if *keyword != "let" || !can_assign => {
                        let Some(&whole) = statements.get(&declaration) else { continue };
                        let replacement = self.result.overrides.of(declaration);
                        pending.extend(
                            replacement.filter(|&it| !is_answers(it)).map(|it| (it, false)),
                        );
                        let inside = uses
                            .range(Span { end: 0, ..whole }..Span { start: whole.end, ..whole });
                        pending.extend(inside.map(|(_, &it)| (it, *keyword == "proc")));
                    }
                    _ if *keyword != "let" && self.handed.contains(&declaration) => {}
                    _ => {
                        let function = self.modules.sources.text(place);
                        let fact = format!("`{function}` uses `{name}`, a variable of the task");
                        let error = Diagnostic::at(place, fact).label(declaration, "declared here");
                        errors
                            .push(error.hint("an answer reaches state only through its arguments"));
                    }
                }
            }
        }
        self.result.errors.extend(errors);
        if !overrides_any && self.result.errors.is_empty() {
            let error = Diagnostic::new("the answer overrides nothing");
            self.result
                .errors
                .push(error.hint("write `override` before the function that is asked for"));
        }
    }
}
