//! Moving through a run.

use super::breakpoint::Breakpoint;
use super::command::Command;
use super::state::{self, Session};
use super::timeline::Setback;
use super::{display, inspect};
use crate::check::Answer;
use crate::data;
use crate::ir::{Output, Type};
use crate::machine::{Executable, Machine};
use crate::session::Error;
use crate::source::{Diagnostic, SourceFile, printable};
use std::sync::Arc;

impl Session {
    pub fn step(&mut self, count: u64, out: &mut String) -> Result<(), Error> {
        let before = self.machine().clone();
        let stop = self.timeline.go_to(before.now().saturating_add(count));
        self.arrive(&before, stop, "", out)
    }

    pub fn back(&mut self, count: u64, out: &mut String) -> Result<(), Error> {
        let before = self.machine().clone();
        let target = before.now().saturating_sub(count);
        let stop = self.timeline.go_to(target);
        let headline = match self.timeline.forget_after(target) {
            0 => String::new(),
            count => format!("took back {}\n", data::counted(count, "what-if")),
        };
        self.arrive(&before, stop, &headline, out)
    }

    /// Goes on to the end, a breakpoint, or the first later step at which `until` holds.
    pub fn run(&mut self, until: Option<SourceFile>, out: &mut String) -> Result<(), Error> {
        let before = self.machine().clone();
        let condition = until.map(|code| Condition::new(self, code)).transpose()?;
        let breakpoints = &self.breakpoints;
        let breakpoint = |machine: &Machine| {
            breakpoints
                .iter()
                .find(|it| it.is_met(machine))
                .map(|it| format!("breakpoint at {it}\n"))
        };
        let holds = |machine: &Machine| condition.as_ref().map_or(Ok(None), |it| it.test(machine));
        let mut reason = holds(&before)
            .map(|reason| reason.or_else(|| breakpoint(&before).filter(|_| !self.has_moved)));
        let stop = match reason {
            Ok(None) if breakpoints.is_empty() && condition.is_none() => {
                self.timeline.go_to(u64::MAX)
            }
            Ok(None) => self.timeline.run(
                u64::MAX,
                Some(&mut |machine| {
                    reason = holds(machine).map(|reason| reason.or_else(|| breakpoint(machine)));
                    !matches!(reason, Ok(None))
                }),
            ),
            _ => Ok(()),
        };
        let headline = match &reason {
            Ok(Some(reason)) => reason,
            Ok(None) if condition.is_some() && stop.is_ok() => "the condition never held\n",
            _ => "",
        };
        self.arrive(&before, stop, headline, out)?;
        reason.map(drop)
    }

    /// Tells what happened on the way from `before`, and where the run now stands.
    fn arrive(
        &mut self,
        before: &Machine,
        stop: Result<(), Setback>,
        headline: &str,
        out: &mut String,
    ) -> Result<(), Error> {
        self.has_moved = true;
        *out += &state::prints(before, self.machine());
        *out += &printable(headline);
        *out += &inspect::position(&self.timeline, false);
        *out += &display::state(Some(before), self.machine());
        stop.map_err(|setback| self.explain(setback))?;
        state::failures(before, self.machine())
    }

    pub fn add_breakpoint(&mut self, place: &str) -> Result<String, Diagnostic> {
        let describe =
            |breakpoint: &Breakpoint| printable(&format!("breakpoint at {breakpoint}\n"));
        if place.is_empty() && self.breakpoints.is_empty() {
            return Ok("no breakpoints\n".into());
        } else if place.is_empty() {
            return Ok(self.breakpoints.iter().map(describe).collect());
        }
        let breakpoint = Breakpoint::new(self.machine().program(), place)?;
        let text = describe(&breakpoint);
        if !self.breakpoints.contains(&breakpoint) {
            self.breakpoints.push(breakpoint);
        }
        Ok(text)
    }

    pub fn delete_breakpoint(&mut self, place: &str) -> Result<String, Diagnostic> {
        let count = self.breakpoints.len();
        if place.is_empty() {
            self.breakpoints.clear();
        } else {
            let breakpoint = Breakpoint::new(self.machine().program(), place)?;
            self.breakpoints.retain(|it| *it != breakpoint);
        }
        Ok(format!("deleted {}\n", data::counted(count - self.breakpoints.len(), "breakpoint")))
    }
}

/// What `:until` waits for.
struct Condition {
    executable: Arc<Executable>,
    output: Output,
    is_uniform: bool,
}

impl Condition {
    /// It sees the top-level names only, as others come and go during the run.
    fn new(session: &Session, code: SourceFile) -> Result<Self, Error> {
        let misused = |fact| Err(Command::Until.misused(fact).into());
        match session.checker.evaluate(code, None)? {
            Some(Answer::Rows { program, output, uniform }) => match &output.columns[..] {
                [column] if column.ty == Type::Bool => Ok(Self {
                    executable: Arc::new(Executable::new(*program)),
                    output,
                    is_uniform: uniform,
                }),
                _ => misused("this is not a condition: its value is not a bool"),
            },
            Some(Answer::Constant(_)) => misused("this never changes during the run"),
            None => Err(super::not_a_value(Command::Until).into()),
        }
    }

    /// Says where it holds, if it does.
    fn test(&self, machine: &Machine) -> Result<Option<String>, Error> {
        let rows = inspect::observe(machine, &self.executable, &self.output)?;
        let mut holders = (0..).zip(&rows.columns[0]).filter(|(_, holds)| **holds != 0);
        Ok(holders.next().map(|(first, _)| {
            let topology = &machine.program().topology;
            match holders.count() {
                _ if self.is_uniform => "the condition holds\n".into(),
                0 => format!("the condition holds at {}\n", topology.describe(first)),
                others if others + 1 == topology.size() => {
                    "the condition holds everywhere\n".into()
                }
                others => format!(
                    "the condition holds at {} and {}; `everywhere(…)` waits for all\n",
                    topology.describe(first),
                    data::counted(others, "other")
                ),
            }
        }))
    }
}
