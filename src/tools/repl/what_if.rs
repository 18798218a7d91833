//! A statement typed while the run is paused: it runs there, and the run goes on from what it leaves.

use super::state::{self, Session};
use super::timeline::Setback;
use crate::ir::{Block, Op, OpKind, Program, Role, Storage};
use crate::machine::{Executable, WhatIf};
use crate::session::Error;
use crate::source::{Diagnostic, SourceFile};
use std::sync::Arc;

impl Session {
    /// Tells whether the entry was such a statement.
    pub fn try_what_if(&mut self, entry: SourceFile, out: &mut String) -> Result<bool, Error> {
        let Some(verb) = self.waiting_verb() else { return Ok(false) };
        let Some((program, block)) = self.checker.what_if(entry, verb)? else { return Ok(false) };
        let sources = program.sources.clone();
        refuse_what_cannot_run(&program, &block)
            .map_err(|it| Error::refused(vec![it], &sources))?;

        let step = self.timeline.now();
        let executable = Arc::new(Executable::new(program));
        let mut timeline = self.timeline.clone();
        timeline.add(WhatIf { step, executable: executable.clone(), block });
        timeline.run(step, None).map_err(|setback| match setback {
            Setback::Fault(fault) => Error::wrong(vec![fault.diagnostic], &sources),
            other => self.explain(other),
        })?;
        let before = self.machine();
        *out += &state::prints(before, timeline.machine());
        // A check that has failed points into the entry, which only its own program has.
        let mut with_entry = timeline.machine().clone();
        with_entry.extend(executable);
        state::failures(before, &with_entry)?;
        *out += &state::effects(before, timeline.machine());
        self.timeline = timeline;
        Ok(true)
    }
}

fn refuse_what_cannot_run(program: &Program, block: &Block) -> Result<(), Diagnostic> {
    // Traces know only the program's own state.
    let is_traced = |storage: &Storage| match storage {
        Storage::Field(field) => program.fields[field.index()].role != Role::Hidden,
        _ => true,
    };
    let what = |op: &Op| match &op.kind {
        OpKind::Step(_) | OpKind::Exchange(_) | OpKind::Route(_) => Some("take a step"),
        OpKind::Declare { storage, .. } if storage.iter().any(is_traced) => Some("declare state"),
        _ => None,
    };
    let mut found = None;
    for op in block.iter() {
        op.walk(&mut |op| found = found.or(what(op).map(|what| (op.span, what))));
    }
    let Some((span, what)) = found else { return Ok(()) };
    Err(Diagnostic::at(span, format!("an entry cannot {what} while the run is paused"))
        .hint("change state with an assignment or `each`, or `:run` to the end first"))
}
