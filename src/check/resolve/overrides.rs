//! `override`, and what an answer may do to its task.

use super::*;

/// How the body of an override calls the function that it replaces.
pub const REPLACED: &str = "replaced";

#[derive(Debug, Default)]
pub struct Overrides {
    /// For each original, the override that stands in its place.
    latest: FxHashMap<Span, Span>,
    /// For each override, the original or the earlier override that it replaces.
    replaced: FxHashMap<Span, Span>,
}

impl Overrides {
    pub fn of(&self, original: Span) -> Option<Span> {
        self.latest.get(&original).copied()
    }

    pub fn replaced_by(&self, function: Span) -> Option<Span> {
        self.replaced.get(&function).copied()
    }
}

impl<'a> Resolver<'a> {
    /// Modules are read in the order in which they run, so an override follows what it replaces.
    pub(super) fn replace(&mut self, stmt: &'a Stmt, function: &'a Function) {
        let name = &function.name;
        self.describe(name, stmt);
        match self.original(stmt, function) {
            Ok(original) => {
                let overrides = &mut self.result.overrides;
                let earlier = overrides.latest.insert(original, name.span);
                overrides.replaced.insert(name.span, earlier.unwrap_or(original));
                self.result.meanings.insert(name.span, Meaning::Global(original));
            }
            Err(error) => self.result.errors.push(*error),
        }
    }

    fn original(&self, stmt: &Stmt, function: &Function) -> Result<Span, Box<Diagnostic>> {
        let Name { text: name, span } = &function.name;
        let original = match self.lookup(name, *span, Usage::Call)? {
            Some(Meaning::Global(original)) => original,
            Some(_) => {
                let error = Diagnostic::at(
                    *span,
                    format!("`{name}` is built in, and cannot be overridden"),
                );
                return Err(error.hint("override the function that calls it").into());
            }
            None => return Err(self.nothing_to_override(name, *span).into()),
        };
        let refuse = |message: String, place: Span, hint: &str| {
            Err(Diagnostic::at(*span, message).label(place, "declared here").hint(hint).into())
        };
        let declared = &self.result.declarations[&original];
        let Some(model) = self.functions.get(&original) else {
            let message = format!("`{name}` is a `{}`", declared.keyword);
            return refuse(message, original, "only a `fn` or a `proc` can be overridden");
        };
        if self.modules.is_of_answer(span.file)
            && !self.modules.is_of_answer(original.file)
            && declared.mark != Some(Mark::Open)
        {
            let hint = "an answer overrides only what its task marks `open`";
            return refuse(format!("`{name}` is not open"), original, hint);
        }
        if declared.keyword != keyword(stmt) {
            let hint = format!("write `override {} {name}`", declared.keyword);
            return refuse(format!("`{name}` is a `{}`", declared.keyword), original, &hint);
        }
        let earlier = self.result.overrides.of(original);
        let params = &earlier.map_or(model, |earlier| &self.functions[&earlier]).params;
        if !takes_same_calls(&function.params, params) {
            let names: Vec<_> = params.iter().map(|param| param.name.text.as_str()).collect();
            let hint =
                format!("begin with `({})`; further parameters need defaults", names.join(", "));
            return refuse(
                format!("this does not take the arguments of `{name}`"),
                original,
                &hint,
            );
        }
        match earlier {
            // Only a module that imports another knows that it is discarding the other's override.
            Some(earlier) if !self.in_sight()[1..].contains(&earlier.file) => {
                let hint = "keep one of them, or `use` the one's file in the other's";
                refuse(format!("`{name}` is overridden twice"), earlier, hint)
            }
            _ => Ok(original),
        }
    }

    fn nothing_to_override(&self, name: &str, span: Span) -> Diagnostic {
        self.withheld(&self.in_sight(), name, span).unwrap_or_else(|| {
            let hint = suggest::instead_of(name, self.names_in(self.in_sight()))
                .unwrap_or("`use` the program or module that declares it".into());
            Diagnostic::at(span, format!("there is no `{name}` to override")).hint(hint)
        })
    }

    /// Refuses a declaration of the main file that can only have been meant to replace an imported
    /// one: it has that one's name, and nothing uses it.
    pub(super) fn missing_overrides(&mut self) {
        let mut used = FxHashSet::default();
        let stmts = &self.modules.unit(MAIN).module.stmts;
        for (place, meaning) in &self.result.meanings {
            let Some(declaration) = meaning.declaration() else { continue };
            let body = self.functions.get(&declaration).map(|function| function.body.span);
            let is_recursion = body.is_some_and(|body| {
                body.file == place.file && body.range().contains(&(place.start as usize))
            });
            if !is_recursion {
                used.insert(declaration);
            }
        }
        for stmt in stmts.iter().filter(|stmt| stmt.mark.is_none()) {
            let [Name { text: name, span }] = declared_names(stmt)[..] else { continue };
            if used.contains(span) {
                continue;
            }
            let Some(&other) = self.imported(name).iter().find(|it| used.contains(it)) else {
                continue;
            };
            let hint = match (keyword(stmt), self.result.declarations[&other].keyword) {
                ("fn" | "proc", kind @ ("fn" | "proc")) => {
                    format!("to replace it everywhere, write `override {kind} {name}`")
                }
                ("param" | "const" | "let", "param") => {
                    format!("set it with `-p {name}=…`, or in a `case`")
                }
                ("param" | "const" | "let", "const" | "let") => {
                    "override the `fn` or `proc` that uses it".into()
                }
                _ => continue,
            };
            let message =
                format!("this `{name}` has no effect: {} keeps its own", self.file_name(other));
            let error = Diagnostic::at(*span, message).label(other, "declared here");
            self.result.errors.push(error.hint(hint));
        }
    }

    /// An answer and its imports only declare things, and none that a run is given or judged by.
    pub(super) fn admit_in_answer(&mut self, stmt: &Stmt) {
        use StmtKind::*;
        match &stmt.kind {
            Use(..) | Fn(_) | Proc(_) | Const { .. } | Record { .. } | Let { .. } | Case { .. } => {
            }
            State(state) if !state.input => {}
            _ => {
                let first_line =
                    self.modules.sources.text(stmt.span).lines().next().unwrap_or_default();
                let span = Span { end: stmt.span.start + first_line.len() as u32, ..stmt.span };
                let hint = "it holds overrides and their helpers; the task has the machine, the input and the checks";
                let error = Diagnostic::at(span, "an answer cannot have this at its top level");
                self.result.errors.push(error.hint(hint));
            }
        }
    }
}

/// Parameters may be renamed, but one that keeps its name keeps its place.
fn takes_same_calls(own: &[Param], replaced: &[Param]) -> bool {
    let Some((shared, further)) = own.split_at_checked(replaced.len()) else { return false };
    let place_of = |param: &Param| replaced.iter().position(|it| it.name.text == param.name.text);
    further.iter().all(|param| param.default.is_some())
        && shared
            .iter()
            .enumerate()
            .all(|(i, param)| place_of(param).is_none_or(|place| place == i))
}
