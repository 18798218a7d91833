//! The top level, and declarations other than state.

mod answer;
mod formula;
pub mod graph;
mod machine;
pub mod parameters;
mod state;
mod table;
mod types;
mod variants;

use super::*;

use crate::check::resolve::declared_names;

use ast::StmtKind;

/// Enough for the constants that an array's length depends on, and too little to waste on a table.
const SIGNATURE_FUEL: u64 = 20_000;

#[derive(Default)]
pub struct TopLevel<'a> {
    pub machine: machine::Machine,
    /// The statement whose turn it is, and how many declarations have run ahead of it.
    running: Span,
    early: usize,
    /// The words of parameters that something has recognised.
    pub known_words: FxHashSet<String>,
    /// If the links of the machine have names: a record of them.
    links: Option<Value<'a>>,
    /// Records that are not yet evaluated, which happens at their first use.
    records: FxHashMap<Span, &'a ast::Stmt>,
    inputs: Vec<&'a str>,
    /// Those of them that are `const`.
    tables: Vec<&'a str>,
    /// Statements of modules that had to wait for the machine.
    waiting: Vec<&'a ast::Stmt>,
    /// They describe the final state, so they come last.
    outputs: Vec<&'a ast::Stmt>,
}

impl<'a> Checker<'a> {
    pub fn top_level(&mut self) -> Res<()> {
        let statements = self.job.statements;
        statements.iter().for_each(|stmt| self.hoist(stmt));
        if self.job.purpose == Purpose::Signatures {
            return self.signatures();
        }
        self.check_parameter_names()?;
        let mut file = None;
        let mut ran_early = FxHashSet::default();
        for &stmt in statements {
            if file.replace(stmt.span.file) != Some(stmt.span.file)
                && matches!(self.job.purpose, Purpose::Session { .. })
            {
                self.lessons.settle_loops();
            }
            if ran_early.contains(&stmt.span) {
                continue;
            }
            self.top.running = stmt.span;
            self.top.early = 0;
            for declaration in self.lessons.early(stmt.span) {
                if ran_early.insert(declaration.span) {
                    self.top_statement(declaration)?;
                }
                self.top.early += 1;
            }
            let machineless = matches!(self.top.machine, machine::Machine::Missing);
            let modules = self.job.modules;
            if machineless
                && !modules.roots.contains(&stmt.span.file)
                && !modules.is_program(stmt.span.file)
            {
                self.run_or_postpone(stmt)?;
                continue;
            }
            self.top_statement(stmt)?;
            if machineless && !matches!(self.top.machine, machine::Machine::Missing) {
                self.catch_up()?;
            }
        }
        if self.job.purpose == Purpose::Run {
            self.catch_up()?;
        }
        for stmt in std::mem::take(&mut self.top.outputs) {
            self.output(stmt).or_else(|stop| self.recover(stmt, stop))?;
        }
        self.check_words_given()
    }

    fn top_statement(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        self.mode.in_answer = self.job.modules.is_of_answer(stmt.span.file);
        self.statement(stmt, Want::NOTHING).map(drop).or_else(|stop| self.recover(stmt, stop))
    }

    /// `use` comes before `machine`, but a module's state needs the machine.
    fn run_or_postpone(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        let start = self.checkpoint();
        match self.statement(stmt, Want::NOTHING) {
            Err(Stop::Error(_) | Stop::Fatal(_) | Stop::Reported) => {
                self.roll_back(start);
                self.top.waiting.push(stmt);
                Ok(())
            }
            result => result.map(drop),
        }
    }

    fn catch_up(&mut self) -> Res<()> {
        std::mem::take(&mut self.top.waiting)
            .into_iter()
            .try_for_each(|stmt| self.top_statement(stmt))
    }

    fn hoist(&mut self, stmt: &'a ast::Stmt) {
        for name in declared_names(stmt) {
            self.names.announce(name);
        }
        match &stmt.kind {
            StmtKind::Fn(code) | StmtKind::Proc(code) => {
                // An override declares no name, but has a place among the globals.
                self.names.announce(&code.name);
                self.function(stmt, code);
            }
            StmtKind::Record { name, .. } => _ = self.top.records.insert(name.span, stmt),
            StmtKind::State(state) if state.input => {
                self.top.inputs.push(&state.name.text);
                if state.kind == ast::StateKind::Const {
                    self.top.tables.push(&state.name.text);
                }
            }
            _ => {}
        }
    }

    /// Finds the inputs' columns before their files are read, so errors wait for the real run.
    fn signatures(&mut self) -> Res<()> {
        for &stmt in self.job.statements {
            self.top.running = stmt.span;
            self.budget.allow_only(SIGNATURE_FUEL);
            match &stmt.kind {
                StmtKind::Param { .. } | StmtKind::Const { .. } | StmtKind::Machine(_) => {
                    _ = self.declaration(stmt)
                }
                StmtKind::State(state) if state.input => self.signature(state),
                _ => {}
            }
        }
        Ok(())
    }

    /// A global that has no value yet: a record to evaluate now, or a mistake.
    pub fn undeclared(&mut self, declaration: Span, used: Span) -> Res<Rc<Variable<'a>>> {
        if self.job.resolution.declarations[&declaration].keyword == "observe" {
            let collection = Value::Collection(declaration);
            return Ok(self.variable(declaration, Kind::Fixed("a collection"), collection));
        }
        let Some(ast::Stmt { kind: StmtKind::Record { name, fields }, .. }) =
            self.top.records.remove(&declaration)
        else {
            self.run_earlier(declaration)?;
            let name = self.source(declaration);
            let recursive = self.job.resolution.declarations[&declaration].keyword == "record";
            let (message, hint) = match recursive {
                true => (
                    format!("the record `{name}` contains itself"),
                    "hold a `node` or an index instead",
                ),
                false => (
                    format!("`{name}` is used before its declaration has run"),
                    "move the declaration above this use",
                ),
            };
            return Err(Diagnostic::at(used, message)
                .label(declaration, "declared here")
                .hint(hint)
                .into());
        };
        let env = self.names.switch_to(None);
        let record = self.with(
            |mode| *mode = Mode::default(),
            |this| this.under(None, |this| this.record_type(name, fields)),
        );
        self.names.switch_to(env);
        let kind = if record.is_ok() { Kind::Fixed("a record type") } else { Kind::Failed };
        let variable =
            self.variable(declaration, kind, record.as_ref().map_or(Value::Never, Value::clone));
        self.names.bind_global(declaration, variable.clone());
        record.map(|_| variable)
    }

    pub fn is_top_level(&self) -> bool {
        self.blocks.depth() == 0 && !self.in_rule()
    }

    pub fn declaration(&mut self, stmt: &'a ast::Stmt) -> Res<()> {
        let top = self.is_top_level();
        match &stmt.kind {
            StmtKind::Fn(_) | StmtKind::Proc(_) | StmtKind::Case { .. } if top => {}
            StmtKind::Fn(code) | StmtKind::Proc(code) => self.function(stmt, code),
            StmtKind::Record { name, .. } if top => {
                _ = self.lookup(Meaning::Global(name.span), name.span)?
            }
            StmtKind::Record { name, fields } => {
                let record = self.record_type(name, fields)?;
                self.bind(name, Kind::Fixed("a record type"), record);
            }
            StmtKind::Const { name, ty, value } => self.constant(name, ty.as_ref(), value)?,
            StmtKind::State(state) => self.state(state, stmt.span)?,
            StmtKind::Param { name, ty, choices, default } if top => {
                self.parameter(name, ty.as_ref(), choices, default)?
            }
            StmtKind::Machine(expr) if top => self.machine(expr)?,
            StmtKind::Output { .. } if top => self.top.outputs.push(stmt),
            _ => {
                let word = self
                    .source(stmt.span)
                    .split(|c: char| !c.is_alphabetic())
                    .next()
                    .unwrap_or_default();
                let message = format!("`{word}` belongs at the top level");
                return error(
                    keyword(stmt.span, word),
                    message,
                    "move it out of the enclosing block",
                );
            }
        }
        Ok(())
    }

    fn function(&mut self, stmt: &'a ast::Stmt, code: &'a ast::Function) {
        let callee = if matches!(stmt.kind, StmtKind::Fn(_)) {
            Callee::Fn(code)
        } else {
            Callee::Proc(code)
        };
        let function = Function {
            code: callee,
            env: self.names.locals(),
            view: self.view.clone(),
            keeps_view: false,
        };
        self.bind(&code.name, Kind::Fixed("a function"), Value::Function(Rc::new(function)));
    }

    fn constant(
        &mut self,
        name: &'a ast::Name,
        ty: Option<&'a ast::Type>,
        expr: &'a ast::Expr,
    ) -> Res<()> {
        let top = self.is_top_level();
        let value = match self.lessons.constant(name.span) {
            Some(value) => value.clone(),
            None => self.declared_value(ty, expr)?,
        };
        if self.facts(&value).is_local() {
            let hint = "write `let`, which may be local, or `var`";
            return error(
                expr.span,
                "a `const` must be uniform, but this differs between processors",
                hint,
            );
        }
        if top && value.is_static() && value.words() > 1000 && value.shape().is_some() {
            self.lessons.keep_constant(name.span, value.clone());
        }
        let value = self.hold(value, expr.span)?;
        self.bind(name, Kind::Fixed("a constant"), value);
        Ok(())
    }
}
