//! The growing program and its run: loading, adding entries, and evaluating expressions.

use super::breakpoint::Breakpoint;
use super::command::Command;
use super::timeline::{Setback, Timeline};
use super::{display, inspect};
use crate::check::{Answer, Arguments, Incremental};
use crate::data;
use crate::ir::{OpId, Program, Rows};
use crate::machine::{Check, Control, Executable, Machine, Settings};
use crate::session::{self, Error, Exit, Options, Script};
use crate::source::{Diagnostic, FileId, SourceFile, printable};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// The rows of each input, which every replay starts from.
type Inputs = Arc<Vec<Option<Rows>>>;

/// A check in a loop can fail in any number of ways.
const MAX_FAILURES: usize = 10;

pub struct Session {
    /// What `:load` brought in; an empty program before that.
    pub script: Script,
    pub options: Options,
    /// Those that succeeded and were more than an expression.
    pub entries: Vec<SourceFile>,
    pub checker: Incremental,
    pub timeline: Timeline,
    pub breakpoints: Vec<Breakpoint>,
    /// Whether a breakpoint at this very step is already behind the user.
    pub has_moved: bool,
    inputs: Inputs,
    control: Arc<Control>,
    /// What `:reset` returns to.
    loaded: (Incremental, Machine, Inputs),
}

impl Session {
    /// Paused before the program's first step.
    pub fn start(program: Option<&str>, options: Options, out: &mut String) -> Result<Self, Error> {
        let Some(program) = program else {
            return Self::new(Script::from_text("repl", "")?, options, out);
        };
        Self::new(Script::load(program)?, options, out)
    }

    /// From `PROGRAM NAME=VALUE…`. `pattern`, `seed` and `input` are options unless the program has
    /// such a parameter, and the spellings of `mesh run` work too.
    pub fn load(&self, words: &[String], out: &mut String) -> Result<Self, Error> {
        let script = Script::load(words.first().map_or("", String::as_str))?;
        let mut options = Options { max_steps: self.options.max_steps, ..Options::default() };
        let mut words =
            words.iter().skip(1).filter(|word| !matches!(word.as_str(), "-p" | "--param"));
        while let Some(word) = words.next() {
            let is_option = word.starts_with("--");
            let pair =
                word.split_once('=').or_else(|| Some((word, words.next().filter(|_| is_option)?)));
            let (name, value) = pair
                .ok_or_else(|| Command::Load.misused(format!("`{word}` has no `=` and value")))?;
            match name.trim_start_matches("--") {
                name if !is_option && script.params().iter().any(|param| param.name == name) => {
                    options.params.push((name.into(), value.into()));
                }
                "pattern" => options.pattern = Some(value.into()),
                "seed" => options.seed = Command::Load.number(value)?,
                "input" => options.inputs.push(OsString::from(value).into()),
                name => options.params.push((name.into(), value.into())),
            }
        }
        Self::new(script, options, out)
    }

    fn new(script: Script, options: Options, out: &mut String) -> Result<Self, Error> {
        let mut paths =
            script.path().into_iter().chain(options.inputs.iter().map(|it| it.path.as_path()));
        if paths.any(data::is_standard) {
            return Err(Diagnostic::new("the REPL reads its entries from standard input")
                .hint("name a file in place of `-`")
                .into());
        }
        let is_empty = script.sources().file(FileId::default()).text.is_empty();
        let (arguments, inputs) =
            if is_empty && options.inputs.is_empty() && options.pattern.is_none() {
                (
                    Arguments {
                        params: options.params.iter().cloned().collect(),
                        ..Arguments::default()
                    },
                    Vec::new(),
                )
            } else {
                let compiled =
                    script.compile(&options.params, &session::read_inputs(&options.inputs)?)?;
                (
                    compiled.arguments().clone(),
                    compiled.inputs(options.pattern.as_deref(), options.seed)?,
                )
            };
        let (checker, program) = Incremental::new((*script).clone(), arguments)?;
        let settings = options.settings();
        let (control, inputs) = (settings.control.clone(), Arc::new(inputs));
        let machine =
            Machine::new(Arc::new(Executable::new(program)), Vec::clone(&inputs), settings);
        let mut session = Self {
            script,
            options,
            entries: Vec::new(),
            checker: checker.clone(),
            timeline: Timeline::new(machine.clone()),
            breakpoints: Vec::new(),
            has_moved: false,
            inputs: inputs.clone(),
            control,
            loaded: (checker, machine, inputs),
        };
        session.listen_for_ctrl_c();
        session.begin(out)?;
        Ok(session)
    }

    pub fn reset(&mut self, out: &mut String) -> Result<(), Error> {
        let (checker, machine, inputs) = self.loaded.clone();
        (self.checker, self.timeline, self.inputs) = (checker, Timeline::new(machine), inputs);
        self.entries.clear();
        self.has_moved = false;
        self.begin(out)
    }

    /// Runs what comes before the first step. A check that fails there is seen in `:report`.
    fn begin(&mut self, out: &mut String) -> Result<(), Error> {
        let before = self.machine().clone();
        self.timeline.go_to(0).map_err(|setback| self.explain(setback))?;
        if !self.machine().program().body.is_empty() {
            *out += &format!(
                "{}\n",
                printable(&data::describe_run(self.machine().program(), self.options.seed))
            );
            *out += &prints(&before, self.machine());
            *out += &inspect::position(&self.timeline, false);
            *out += &display::state(None, self.machine());
        }
        Ok(())
    }

    pub fn machine(&self) -> &Machine {
        self.timeline.machine()
    }

    /// Also forgets a Ctrl-C that has had its effect.
    pub fn listen_for_ctrl_c(&self) {
        self.control.interrupt.store(false, Ordering::Relaxed);
        #[cfg(feature = "cli")]
        session::interrupt_on_ctrl_c(&self.control);
    }

    /// The whole program as one text, named as the file from which its imports are found.
    pub fn text(&self) -> SourceFile {
        let main = self.script.sources().file(FileId::default());
        let parts = [main].into_iter().chain(&self.entries);
        SourceFile {
            name: main.name.clone(),
            text: parts.flat_map(|part| [&part.text, "\n"]).collect(),
        }
    }

    /// Refuses to write over an import or an input, without which the session cannot be repeated.
    pub fn refuse_to_replace(&self, path: &Path) -> Result<(), Diagnostic> {
        let imports = self.machine().program().sources.files.iter().skip(1);
        let imports = imports.map(|file| Path::new(&file.name)).filter(|it| it.is_file());
        data::protect(path, imports, "an import")?;
        data::protect(path, self.options.inputs.iter().map(|it| it.path.as_path()), "an input")
    }

    /// Prints an expression's value, or adds anything else to the program and runs it.
    pub fn enter(&mut self, entry: SourceFile, out: &mut String) -> Result<(), Error> {
        let copy = || SourceFile { name: entry.name.clone(), text: entry.text.clone() };
        if let Some(value) = self.show(copy())? {
            *out += &value;
            return Ok(());
        }
        if self.try_what_if(copy(), out)? {
            return Ok(());
        }
        let mut checker = self.checker.clone();
        let program = checker.feed(copy(), &mut session::import)?;
        let before = self.machine();
        let target = if self.timeline.is_finished() { u64::MAX } else { self.timeline.now() };
        if !self.timeline.is_finished() && program.body.len() > before.program().body.len() {
            let fact = format!(
                "a declaration goes at the program's end, but the run is paused at step {target}"
            );
            return Err(Diagnostic::new(fact)
                .hint("`:run` to the end first; statements and expressions work at any step")
                .into());
        }
        let (mut timeline, inputs) = self.extended(program)?;
        let stop = timeline.go_to(target);
        let after = timeline.machine();
        *out += &prints(before, after);
        stop.map_err(|setback| match setback {
            Setback::Fault(fault) => Error::wrong(vec![fault.diagnostic], &after.program().sources),
            Setback::Interrupted => interrupted("interrupted; the entry was undone"),
            Setback::Bug(error) => error,
        })?;
        failures(before, after)?;
        *out += &effects(before, after);
        (self.checker, self.timeline, self.inputs) = (checker, timeline, inputs);
        self.entries.push(entry);
        Ok(())
    }

    /// A machine keeps its shape and inputs, so an entry that changes either starts the run anew.
    fn extended(&self, program: Program) -> Result<(Timeline, Inputs), Error> {
        let known = self.machine().program();
        if program.topology == known.topology && program.inputs.len() == known.inputs.len() {
            let mut timeline = self.timeline.clone();
            timeline.extend(Arc::new(Executable::new(program)));
            return Ok((timeline, self.inputs.clone()));
        }
        let inputs =
            session::with_patterns(&program, Vec::clone(&self.inputs), None, self.options.seed)?;
        let settings = Settings { control: self.control.clone(), ..self.options.settings() };
        let machine = Machine::new(Arc::new(Executable::new(program)), inputs.clone(), settings);
        Ok((self.timeline.anew(machine), Arc::new(inputs)))
    }

    /// The first of them, if the run is paused.
    pub fn waiting_verb(&self) -> Option<OpId> {
        let position = self.machine().position();
        position.ops.iter().find(|op| position.verbs.contains(&op.span)).map(|op| op.id)
    }

    /// An expression's value, among the names that the waiting verb sees if the run is paused.
    pub fn show(&self, code: SourceFile) -> Result<Option<String>, Error> {
        Ok(match self.checker.evaluate(code, self.waiting_verb())? {
            None => None,
            Some(Answer::Constant(text)) => Some(format!("{}\n", printable(&text))),
            Some(Answer::Rows { program, output, uniform }) => {
                let executable = Arc::new(Executable::new(*program));
                let rows = inspect::observe(self.machine(), &executable, &output)?;
                Some(display::value(self.machine(), &output, &rows, uniform))
            }
        })
    }

    pub fn explain(&self, setback: Setback) -> Error {
        match setback {
            Setback::Fault(fault) => {
                Error::wrong(vec![fault.diagnostic], &self.machine().program().sources)
            }
            Setback::Interrupted => interrupted("interrupted"),
            Setback::Bug(error) => error,
        }
    }
}

pub fn interrupted(fact: &str) -> Error {
    Error { exit: Exit::Interrupted, ..Diagnostic::new(fact).into() }
}

/// What the program has printed since `before`.
pub fn prints(before: &Machine, after: &Machine) -> String {
    let new = after.observations().prints.iter().skip(before.observations().prints.len());
    new.map(|print| display::print(after, print)).collect()
}

/// The checks that have failed since `before`.
pub fn failures(before: &Machine, after: &Machine) -> Result<(), Error> {
    let earlier = &before.observations().checks;
    let is_new =
        |(index, check): &(usize, &Check)| !check.ok && earlier.get(*index).is_none_or(|it| it.ok);
    let failed = after.observations().checks.iter().enumerate().filter(is_new).take(MAX_FAILURES);
    let diagnostics: Vec<_> = failed.map(|(_, check)| session::failure(after, check)).collect();
    if diagnostics.is_empty() {
        Ok(())
    } else {
        Err(Error::wrong(diagnostics, &after.program().sources))
    }
}

/// What an entry did: its machine, steps, state, figures and checks.
pub fn effects(before: &Machine, after: &Machine) -> String {
    let mut text = String::new();
    if before.program().topology != after.program().topology {
        text += &format!("{}\n", data::describe_machine(&after.program().topology));
    }
    if after.now() > before.now() {
        let taken = data::counted((after.now() - before.now()) as usize, "step");
        text += &if before.now() == 0 {
            format!("{taken}\n")
        } else {
            format!("{taken}, {} in all\n", after.now())
        };
    }
    text += &display::state(Some(before), after);
    let (old, new) = (before.observations(), after.observations());
    for (name, value) in
        new.figures.iter().filter(|(name, value)| old.figures.get(*name) != Some(value))
    {
        text += &match *value {
            Some((word, ty)) => {
                format!("{name} = {}\n", crate::machine::show(after.program(), word, ty))
            }
            None => format!("{name} is absent\n"),
        };
    }
    text.extend(
        new.checks
            .iter()
            .skip(old.checks.len())
            .map(|check| format!("ok: {}\n", printable(&check.message))),
    );
    text
}
