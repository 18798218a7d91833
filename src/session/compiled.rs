//! A program compiled for given parameters and input files, ready for any number of runs.

use super::{Error, NamedPath, Script};
use crate::check::{Arguments, InputShape};
use crate::data::{self, Pattern, Table};
use crate::ir::{InputDefault, InputId, Program, Rows};
use crate::machine::{Executable, Machine, Settings};
use crate::source::Diagnostic;
use indexmap::IndexMap;
use std::sync::Arc;
use std::time::Duration;
use web_time::Instant;

/// A file that has been read, for the input of this name or the only one.
#[derive(Clone, Debug)]
pub struct InputFile {
    pub name: Option<String>,
    pub table: Arc<Table>,
}

pub fn read_inputs(paths: &[NamedPath]) -> Result<Vec<InputFile>, Error> {
    if paths.iter().filter(|it| data::is_standard(&it.path)).count() > 1 {
        let diagnostic = Diagnostic::new("two inputs are to come from standard input");
        return Err(diagnostic.hint("give all but one of them a file").into());
    }
    let read = |NamedPath { name, path }: &NamedPath| {
        Ok(InputFile { name: name.clone(), table: Arc::new(Table::read(path)?) })
    };
    paths.iter().map(read).collect()
}

/// Which of a program's inputs or outputs `[NAME=]` means; `noun` says which kind they are.
pub fn choose(noun: &str, wanted: Option<&str>, names: &[&str]) -> Result<usize, Diagnostic> {
    let all = data::quoted(names);
    match (wanted, names) {
        (_, []) => Err(Diagnostic::new(format!("the program has no {noun}"))
            .hint(format!("declare one with `{noun}`, or leave the option out"))),
        (None, [_]) => Ok(0),
        (None, [first, ..]) => {
            Err(Diagnostic::new(format!("the program has several {noun}s: {all}"))
                .hint(format!("say which, as in --{noun} {first}=FILE")))
        }
        (Some(wanted), _) => names.iter().position(|&name| name == wanted).ok_or_else(|| {
            Diagnostic::new(format!("the program has no {noun} `{wanted}`"))
                .hint(format!("it has {all}"))
        }),
    }
}

/// Cheap to clone, and shared between threads.
#[derive(Clone)]
pub struct Compiled {
    executable: Arc<Executable>,
    /// The rows from files, by [`InputId`].
    supplied: Arc<Vec<Option<Rows>>>,
    arguments: Arc<Arguments>,
    /// What the user should know of how the files were read.
    pub notes: Vec<String>,
    elapsed: Duration,
}

impl Script {
    pub fn compile(
        &self,
        params: &[(String, String)],
        files: &[InputFile],
    ) -> Result<Compiled, Error> {
        let mut notes = Vec::new();
        let (arguments, tables) = self.arguments(params, files, &mut notes)?;
        let start = Instant::now();
        let program = crate::check::Script::compile(self, &arguments);
        let program = program.map_err(|diagnostics| Error::refused(diagnostics, self.sources()))?;
        let executable = Arc::new(Executable::new(program));
        let elapsed = start.elapsed();
        let program = &executable.program;
        let supplied = (program.inputs.iter())
            .map(|input| tables.get(&input.name).map(|it| it.rows(input, program)).transpose())
            .collect::<Result<_, _>>()?;
        let (supplied, arguments) = (Arc::new(supplied), Arc::new(arguments));
        Ok(Compiled { executable, supplied, arguments, notes, elapsed })
    }

    fn arguments<'f>(
        &self,
        params: &[(String, String)],
        files: &'f [InputFile],
        notes: &mut Vec<String>,
    ) -> Result<(Arguments, IndexMap<String, &'f Table>), Diagnostic> {
        let twice = |noun, name| {
            Diagnostic::new(format!("the {noun} `{name}` is given twice")).hint("keep one of them")
        };
        let (mut arguments, mut tables) = (Arguments::default(), IndexMap::new());
        for (name, value) in params {
            if arguments.params.insert(name.clone(), value.clone()).is_some_and(|old| old != *value)
            {
                return Err(twice("parameter", name));
            }
        }
        let inputs = if files.is_empty() { Vec::new() } else { self.inputs(&arguments.params) };
        let names: Vec<_> = inputs.iter().map(|input| input.name.as_str()).collect();
        for InputFile { name, table } in files {
            let input = &inputs[choose("input", name.as_deref(), &names)?];
            let data::Extent { rows, dims, note } = table.extent(&input.name, &input.columns)?;
            notes.extend(note);
            arguments.inputs.insert(input.name.clone(), InputShape { rows, dims });
            if tables.insert(input.name.clone(), &**table).is_some() {
                return Err(twice("input", &input.name));
            }
        }
        Ok((arguments, tables))
    }
}

impl Compiled {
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
