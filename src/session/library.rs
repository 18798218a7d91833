//! The interface for Rust programs. It hides the IR and the machine, so that they can change.

use super::{Compiled, Error, InputFile, Listing, Monitor, Options, Outcome, Report, Script};
use super::{bundled, choose, readable};
use crate::check::Arguments;
use crate::data::{Contents, PATTERNS};
use crate::ir::{FieldId, Output, Rows, Type, Word};
use crate::machine::{Fault, Machine, Stop};
use crate::source::Diagnostic;
use indexmap::IndexMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

/// Up to this many processors, compiling can take longer than a run, and little memory.
const SMALL: usize = 1 << 12;

/// A Mesh program with its parameters and inputs.
///
/// ```
/// use meshlang::{Program, Value};
///
/// let source = "
///     param n = input_rows ?? 8
///     machine mesh(n)
///     input var key: int = pattern(\"random\")
///     output key
///     for t in 0..n {
///       let first = (id + t) % 2 == 0
///       exchange(key, link: if first { next } else { prev }, low: first)
///     }
///     check sorted(key, index: id), \"the keys ascend\"
/// ";
/// let mut run = Program::from_text("line_sort", source)?.input("key", 1, [9, 4, 7, 1]).start()?;
///
/// run.step(1)?;
/// assert_eq!(run.var("key")?, [4, 9, 1, 7].map(Value::Int));
///
/// let report = run.finish()?;
/// assert_eq!(report.steps, 4);
/// assert_eq!(run.output("key")?["key"], [1, 4, 7, 9].map(Value::Int));
/// # Ok::<(), meshlang::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    script: Script,
    pub(crate) options: Options,
    inputs: Vec<InputFile>,
    /// The latest compilation by it or a clone, if that was of a small machine.
    latest: Arc<Mutex<Option<Compiled>>>,
}

/// A program on its machine. A clone is a checkpoint. It uses the current rayon thread pool.
#[derive(Clone)]
pub struct Run {
    pub(crate) machine: Machine,
    /// How the machine last stopped.
    stop: Result<Stop, Fault>,
    /// The shapes of its input files, which its output files follow.
    pub(crate) arguments: Arguments,
    notes: Vec<String>,
}

/// One word of state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// An `int`, a `node`, or a link's number.
    Int(i64),
    /// A `float`.
    Float(f64),
    /// A `bool`.
    Bool(bool),
}

impl Program {
    /// What [`Self::pattern`] takes.
    pub const PATTERNS: &[&str] = &PATTERNS;

    /// The names of the bundled programs, with their folders.
    pub fn bundled() -> Vec<String> {
        bundled::programs()
    }

    /// Parses a bundled program, such as `greedy`, or the file at a path.
    pub fn load(program: impl AsRef<Path>) -> Result<Self, Error> {
        with_stack(|| Script::load(program)).map(Self::new)
    }

    /// Parses source text; `name` is what reports and errors call it.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Error> {
        with_stack(|| Script::from_text(name, text)).map(Self::new)
    }

    fn new(script: Script) -> Self {
        Self { script, options: Options::default(), inputs: Vec::new(), latest: Arc::default() }
    }

    /// Its text, without its imports.
    pub fn source(&self) -> &str {
        &self.script.sources().file(Default::default()).text
    }

    /// Whether the files that it was read from, imports included, still hold the same text.
    pub fn is_current(&self) -> bool {
        self.script.is_current()
    }

    /// Its summary and parameters.
    pub fn listing(&self) -> Listing {
        Listing::of(self.script.name(), &self.script)
    }

    /// The names of its inputs.
    pub fn input_names(&self) -> Vec<String> {
        let inputs = self.script.inputs(&self.options.params.iter().cloned().collect());
        inputs.into_iter().map(|input| input.name).collect()
    }

    /// Sets a parameter, as `-p name=value` does.
    pub fn param(mut self, name: &str, value: impl ToString) -> Self {
        self.options.params.retain(|(earlier, _)| earlier != name);
        self.options.params.push((name.into(), value.to_string()));
        self
    }

    /// Sets an input, row after row, each of `width` values in the order of its fields.
    pub fn input(
        self,
        name: &str,
        width: usize,
        values: impl IntoIterator<Item: Into<Value>>,
    ) -> Self {
        let words = values.into_iter().map(|value| match value.into() {
            Value::Int(value) => (value, Type::Int),
            Value::Float(value) => (value.to_bits() as Word, Type::Float),
            Value::Bool(value) => (value.into(), Type::Bool),
        });
        self.with_contents(name, Contents::of_words(&format!("the input `{name}`"), width, words))
    }

    /// Reads an input from a file in any format that `mesh run --input` takes.
    pub fn input_file(self, name: &str, path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(self.with_contents(name, Contents::read(path.as_ref())?))
    }

    /// The same, as if a file of this name held these bytes.
    pub fn input_bytes(self, name: &str, file_name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        Ok(self.with_contents(name, Contents::of_file(Path::new(file_name), bytes)?))
    }

    /// The same for bytes that show their format, as on standard input.
    pub fn input_held(self, name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        Ok(self.with_input(InputFile::held(name, bytes)?))
    }

    fn with_contents(self, name: &str, contents: Contents) -> Self {
        self.with_input(InputFile { name: Some(name.into()), contents: Arc::new(contents) })
    }

    fn with_input(mut self, input: InputFile) -> Self {
        self.inputs.retain(|earlier| earlier.name != input.name);
        self.inputs.push(input);
        self
    }

    /// Makes the input from a pattern, such as `transpose`.
    pub fn pattern(mut self, pattern: &str) -> Self {
        self.options.pattern = Some(pattern.into());
        self
    }

    /// Sets the seed of patterns and of `random`; it is 0 otherwise.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// Makes a run that needs more steps than this an error.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.options.max_steps = Some(steps);
        self
    }

    /// Lets another thread follow and stop its runs and tools.
    pub fn monitor(mut self, monitor: &Monitor) -> Self {
        self.options.monitor = Some(monitor.clone());
        self
    }

    /// Checks and compiles the program, and runs it up to its first step.
    pub fn start(&self) -> Result<Run, Error> {
        let mut run = self.set_up()?;
        run.step(0)?;
        Ok(run)
    }

    /// The same, but none of it has run, so even a run that fails at once can be looked at.
    pub fn set_up(&self) -> Result<Run, Error> {
        let mut compiled = self.compile()?;
        self.script.refuse_a_library(self.script.name())?;
        let (arguments, notes) =
            (compiled.arguments().clone(), std::mem::take(&mut compiled.notes));
        let pattern = self.options.pattern.as_deref();
        let machine = with_stack(|| compiled.start(pattern, self.options.settings()))?;
        Ok(Run { machine, stop: Ok(Stop::Paused), arguments, notes })
    }

    pub(crate) fn compile(&self) -> Result<Compiled, Error> {
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = latest().clone();
        let compile =
            || self.script.compile_after(earlier.as_ref(), &self.options.params, &self.inputs);
        let compiled = with_stack(compile)?;
        if compiled.program().topology.size() <= SMALL {
            *latest() = Some(compiled.without_inputs());
        }
        Ok(compiled)
    }
}

impl Run {
    /// Takes up to `steps` more steps, and tells whether the program has ended. A failed `check`
    /// is no error here; it shows in the report.
    pub fn step(&mut self, steps: u64) -> Result<bool, Error> {
        self.advance(self.machine.now().saturating_add(steps))?;
        match self.stop.clone() {
            Ok(Stop::Interrupted) => self.outcome().into_result().map(|_| false),
            Ok(stop) => Ok(stop == Stop::Finished),
            Err(fault) => Err(match super::refusal(&self.machine, &fault) {
                Some(refusal) => Error::refused(vec![refusal], &self.machine.program().sources),
                None => self.wrong(fault.diagnostic),
            }),
        }
    }

    fn advance(&mut self, until: u64) -> Result<(), Diagnostic> {
        if matches!(self.stop, Ok(Stop::Interrupted)) {
            let fact = format!("the run was interrupted at step {}", self.machine.now());
            return Err(Diagnostic::new(fact).hint("start again, or go on from a copy"));
        }
        self.stop = with_stack(|| self.machine.advance(until, None));
        Ok(())
    }

    fn outcome(&self) -> Outcome {
        Outcome::of(&self.machine, self.stop.clone())
    }

    /// Runs to the end. It is an error if any `check` has failed.
    pub fn finish(&mut self) -> Result<Report, Error> {
        self.advance(u64::MAX)?;
        self.outcome().into_result()
    }

    /// The status, figures and checks so far.
    pub fn report(&self) -> Report {
        self.outcome().report
    }

    /// What `mesh run` prints: what the program has printed, its small outputs and its report.
    pub fn text(&self) -> String {
        self.printed() + &with_stack(|| readable::run(&self.machine, &self.outcome(), true))
    }

    /// Only the heading and the report of that.
    pub fn summary(&self) -> String {
        readable::run(&self.machine, &self.outcome(), false)
    }

    /// What the program has printed.
    pub fn printed(&self) -> String {
        readable::prints(&self.machine)
    }

    /// What the user should know of how its inputs were read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A variable as it is now, by processor and then by index. Part of a record is `r.key`.
    pub fn var(&self, name: &str) -> Result<Vec<Value>, Error> {
        let fields = self.machine.program().fields.iter().zip(0..);
        let mut named = fields.filter(|(field, _)| field.name == name);
        let found = named.find_map(|(field, id)| {
            Some(values(field.ty, self.machine.field(FieldId(id))))
                .filter(|values| !values.is_empty())
        });
        found.ok_or_else(|| {
            Diagnostic::new(format!("there is no variable `{name}` at this step")).into()
        })
    }

    /// An `output` evaluated on the present state: its columns by name. A queue's start with
    /// `node` and `id`.
    pub fn output(&self, name: &str) -> Result<IndexMap<String, Vec<Value>>, Error> {
        let (output, rows) = self.rows_of(name)?;
        let columns = output.columns.iter().zip(&rows.columns);
        Ok(columns.map(|(column, words)| (column.name.clone(), values(column.ty, words))).collect())
    }

    /// An `output` as the bytes that `mesh run --output` would write to a file of this name.
    #[cfg(feature = "tools")]
    pub fn output_bytes(&self, name: &str, file_name: &str) -> Result<Vec<u8>, Error> {
        let (output, given) = (self.output_named(name)?, &self.arguments.inputs);
        let format = crate::data::Format::of_output(Path::new(file_name))?;
        let mut bytes = Vec::new();
        with_stack(|| {
            super::write_output(&self.machine, given, output, format, file_name, &mut bytes)
        })?;
        Ok(bytes)
    }

    /// The names of its outputs.
    pub fn output_names(&self) -> Vec<&str> {
        self.machine.program().outputs.iter().map(|output| output.name.as_str()).collect()
    }

    pub(crate) fn rows_of(&self, name: &str) -> Result<(&Output, Rows), Error> {
        let output = self.output_named(name)?;
        let rows = with_stack(|| self.machine.output(output));
        Ok((output, rows.map_err(|fault| self.wrong(fault.diagnostic))?))
    }

    fn output_named(&self, name: &str) -> Result<&Output, Error> {
        Ok(&self.machine.program().outputs[choose("output", Some(name), &self.output_names())?])
    }

    fn wrong(&self, diagnostic: Diagnostic) -> Error {
        Error::wrong(vec![diagnostic], &self.machine.program().sources)
    }
}

/// The limits on nesting assume a larger stack than callers have, so this switches to one. It stays
/// on the caller's thread, and so in the caller's rayon pool.
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(not(target_family = "wasm"))]
    return stacker::maybe_grow(super::RUN_STACK_BYTES, super::RUN_STACK_BYTES, work);
    #[cfg(target_family = "wasm")]
    work()
}

fn values(ty: Type, words: &[Word]) -> Vec<Value> {
    let value = |&word: &Word| match ty {
        Type::Float => Value::Float(f64::from_bits(word as u64)),
        Type::Bool => Value::Bool(word != 0),
        Type::Int | Type::Node | Type::Link => Value::Int(word),
    };
    words.iter().map(value).collect()
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<i32> for Value {
    fn from(value: i32) -> Self {
        Self::Int(value.into())
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}
