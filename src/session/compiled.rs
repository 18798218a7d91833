//! A program compiled for given parameters and input files, ready for any number of runs.

use super::inputs::{given_twice, locate_assumptions};
use super::{Error, InputFile, Script, choose};
use crate::check::{Arguments, InputSignature};
use crate::data::Pattern;
use crate::ir::{InputDefault, InputId, Parameter, Program, Rows};
use crate::machine::{Executable, Machine, Settings};
use crate::source::Diagnostic;
use std::sync::Arc;
use std::time::Duration;
use web_time::Instant;

/// Cheap to clone, and shared between threads.
#[derive(Clone)]
pub struct Compiled {
    executable: Arc<Executable>,
    /// The rows from files, by [`InputId`].
    supplied: Arc<Vec<Option<Rows>>>,
    arguments: Arc<Arguments>,
    /// Empty unless there were files.
    signatures: Arc<[InputSignature]>,
    /// What the user should know of how the files were read.
    pub notes: Vec<String>,
    elapsed: Duration,
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Compiled").field("arguments", &self.arguments).finish_non_exhaustive()
    }
}

impl Script {
    pub fn compile(
        &self,
        params: &[(String, String)],
        files: &[InputFile],
    ) -> Result<Compiled, Error> {
        self.compile_after(None, params, files)
    }

    /// The same, but it takes from an `earlier` compilation of this script whatever still holds.
    pub fn compile_after(
        &self,
        earlier: Option<&Compiled>,
        params: &[(String, String)],
        files: &[InputFile],
    ) -> Result<Compiled, Error> {
        let mut notes = Vec::new();
        let mut arguments = Arguments::default();
        for (name, value) in params {
            let earlier = arguments.params.insert(name.clone(), value.clone());
            if earlier.is_some_and(|earlier| earlier != *value) {
                return Err(given_twice("parameter", name).into());
            }
        }
        let earlier = earlier.filter(|it| it.arguments.params == arguments.params);
        let signatures = match earlier.map(|it| &it.signatures) {
            _ if files.is_empty() => Arc::default(),
            Some(known) if !known.is_empty() => known.clone(),
            _ => self.inputs(&arguments.params).into(),
        };
        let tables = self.tables(files, &signatures, &mut arguments, &mut notes)?;
        // An assumption knows the lines of the file that it was compiled for.
        let is_reusable = |it: &&Compiled| {
            *it.arguments == arguments
                && it.program().assumptions.iter().all(|it| it.origin.is_none())
        };
        if let Some(earlier) = earlier.filter(is_reusable) {
            let supplied = Arc::new(self.bind(&tables, &arguments, earlier.program())?);
            return Ok(Compiled { supplied, notes, elapsed: Duration::ZERO, ..earlier.clone() });
        }
        let start = Instant::now();
        let program = crate::check::Script::compile(self, &arguments);
        let mut program =
            program.map_err(|diagnostics| Error::refused(diagnostics, self.sources()))?;
        let mut elapsed = start.elapsed();
        let supplied = self.bind(&tables, &arguments, &program)?;
        locate_assumptions(&tables, &mut program)?;
        let start = Instant::now();
        let executable = Arc::new(Executable::new(program));
        elapsed += start.elapsed();
        let (supplied, arguments) = (Arc::new(supplied), Arc::new(arguments));
        Ok(Compiled { executable, supplied, arguments, signatures, notes, elapsed })
    }
}

impl Compiled {
    /// Only what [`Script::compile_after`] may take from it.
    pub(super) fn without_inputs(&self) -> Self {
        Self { supplied: Arc::default(), ..self.clone() }
    }

    pub fn program(&self) -> &Program {
        &self.executable.program
    }

    pub fn executable(&self) -> &Arc<Executable> {
        &self.executable
    }

    /// What it was compiled with.
    pub fn arguments(&self) -> &Arguments {
        &self.arguments
    }

    /// The time that compiling took.
    pub fn seconds(&self) -> f64 {
        self.elapsed.as_secs_f64()
    }

    /// Every input's rows, from its file or its pattern; none for one that the program computes.
    /// `pattern` is `INPUT=NAME`, or `NAME` for the first input that has a pattern and no file.
    pub fn inputs(&self, pattern: Option<&str>, seed: u64) -> Result<Vec<Option<Rows>>, Error> {
        with_patterns(self.program(), Vec::clone(&self.supplied), pattern, seed)
    }

    pub fn machine(&self, inputs: Vec<Option<Rows>>, settings: Settings) -> Machine {
        Machine::new(self.executable.clone(), inputs, settings)
    }

    /// The machine for a single run, which takes over the files' rows.
    pub fn start(self, pattern: Option<&str>, settings: Settings) -> Result<Machine, Error> {
        let supplied = Arc::unwrap_or_clone(self.supplied);
        let inputs = with_patterns(&self.executable.program, supplied, pattern, settings.seed)?;
        Ok(Machine::new(self.executable, inputs, settings))
    }
}

/// Fills in the rows that patterns make, for inputs that have none yet.
pub fn with_patterns(
    program: &Program,
    mut rows: Vec<Option<Rows>>,
    pattern: Option<&str>,
    seed: u64,
) -> Result<Vec<Option<Rows>>, Error> {
    rows.resize(program.inputs.len(), None);
    let chosen = pattern.map(|pattern| pattern_target(program, &rows, pattern)).transpose()?;
    for (index, (input, rows)) in program.inputs.iter().zip(&mut rows).enumerate() {
        let (default, per) = match &input.default {
            InputDefault::Pattern { name, per } => (Some(name), *per),
            InputDefault::Computed(_) | InputDefault::Empty => (None, 1),
        };
        let make = |pattern: Pattern| pattern.rows(program, InputId(index as u32), per, seed);
        match (chosen, default) {
            (Some((target, pattern)), _) if target == index => *rows = Some(make(pattern)?),
            (_, Some(name)) if rows.is_none() => {
                let made = Pattern::named(name).and_then(make);
                let refused = |it: Diagnostic| {
                    Error::refused(vec![it.label(input.span, "")], &program.sources)
                };
                *rows = Some(made.map_err(refused)?);
            }
            _ => {}
        }
    }
    Ok(rows)
}

fn pattern_target(
    program: &Program,
    supplied: &[Option<Rows>],
    option: &str,
) -> Result<(usize, Pattern), Diagnostic> {
    let (wanted, name) = option.split_once('=').map_or((None, option), |it| (Some(it.0), it.1));
    let pattern = Pattern::named(name)?;
    if program.inputs.is_empty() {
        let is_pattern =
            |value: &Parameter| matches!(value, Parameter::Text(it) if Pattern::named(it).is_ok());
        let hint = match program.params.iter().find(|(_, value)| is_pattern(value)) {
            Some((param, _)) => format!("its pattern is a parameter: write -p {param}={name}"),
            None => "leave out --pattern; an `input const` is only read from a file".into(),
        };
        return Err(Diagnostic::new("the program has no input that a pattern can make").hint(hint));
    }
    let names: Vec<_> = program.inputs.iter().map(|input| input.name.as_str()).collect();
    let has_pattern =
        |&index: &usize| matches!(program.inputs[index].default, InputDefault::Pattern { .. });
    let best =
        (0..names.len()).min_by_key(|&index| (supplied[index].is_some(), !has_pattern(&index)));
    let target = choose("input", wanted.or(best.map(|index| names[index])), &names)?;
    if supplied[target].is_some() {
        return Err(Diagnostic::new(format!(
            "`{}` is given both a file and a pattern",
            names[target]
        ))
        .hint("leave out --input or --pattern"));
    }
    Ok((target, pattern))
}
