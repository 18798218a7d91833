//! Running a program whose functions a later file overrides.
//!
//! A program runs where it is imported, which is before the declarations of its variant. So one
//! that an override needs runs early, just ahead of the statement that reaches the override.

use super::*;
use crate::check::resolve::REPLACED;

impl<'a> Checker<'a> {
    /// The override of a declaration, or else the declaration itself.
    pub fn in_place_of(&self, original: Span) -> Res<Span> {
        let Some(function) = self.job.resolution.overrides.of(original) else {
            return Ok(original);
        };
        let modules = self.job.modules;
        if modules.root_of(function.file) > modules.root_of(self.top.running.file) {
            let message = format!("`{}` has already run in this session", self.source(function));
            return fatal(
                function,
                message,
                "put the `use` and the override in a file, and `:load` that",
            );
        }
        Ok(function)
    }

    /// Starts again with this declaration ahead of the running statement, if it is a variant's.
    pub fn run_earlier(&mut self, declaration: Span) -> Res<()> {
        let statements = self.job.statements;
        let running = self.top.running;
        let mut later = statements.iter().skip_while(|stmt| stmt.span != running).skip(1);
        let declares =
            |stmt: &&&ast::Stmt| declared_names(stmt).iter().any(|name| name.span == declaration);
        let Some(&stmt) = later.find(declares) else { return Ok(()) };
        self.budget.charge(statements.len() as u64);
        // Inputs are numbered in written order.
        let is_input = matches!(&stmt.kind, StmtKind::State(state) if state.input);
        let in_order = !is_input
            || self.top.inputs.get(self.program.inputs.len()) == Some(&self.source(declaration));
        if stmt.span.file != running.file
            && in_order
            && self.lessons.run_before(running, stmt, self.top.early)
        {
            return Err(Stop::Restart);
        }
        Ok(())
    }

    /// The default that an override's parameter inherits, with the parameters before it, by the
    /// names that the default has for them.
    pub fn inherited_default(
        &self,
        function: &ast::Function,
        position: usize,
    ) -> Option<(&'a ast::Expr, &'a [ast::Param])> {
        let replaced = self.job.resolution.overrides.replaced_by(function.name.span)?;
        let Value::Function(replaced) = self.names.global(replaced)?.value() else { return None };
        let (Callee::Fn(code) | Callee::Proc(code)) = replaced.code else { return None };
        match &code.params.get(position)?.default {
            Some(default) => Some((default, &code.params[..position])),
            None => self.inherited_default(code, position),
        }
    }

    /// An override that recurses without end most likely meant to call what it replaces.
    pub fn explain_recursion(&self, function: &ast::Function, error: &mut Diagnostic) {
        if self.job.resolution.overrides.replaced_by(function.name.span).is_some() {
            let name = &function.name.text;
            error.hint = Some(format!(
                "`{name}` now means the override itself; call the one that it replaces as `{REPLACED}(…)`"
            ));
        }
    }
}
