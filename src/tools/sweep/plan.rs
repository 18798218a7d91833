//! Which runs a sweep has, what its table's columns are, and how a run becomes a row.

use super::table::{self, FIXED_COLUMNS, Table, text_cell};
use crate::data::{self, Pattern, closest, quoted, show_parameter};
use crate::figure::{self, Figure};
use crate::ir::{InputDefault, OpKind, Program, Type, Word};
use crate::machine::{Control, Settings};
use crate::session::{self, Compiled, Error, InputFile, NamedPath, Script};
use crate::source::Diagnostic;
use crate::trace::Status;
use csv::StringRecord;
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// The table is held in memory, at about half a kilobyte a run.
const MAX_RUNS: usize = 1 << 22;
/// Each combination of a program and parameters is compiled before the first run.
pub(super) const MAX_SETTINGS: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub programs: Vec<Entrant>,
    /// Each parameter with its values. A program takes those that it declares.
    pub params: Vec<(String, Vec<String>)>,
    pub patterns: Vec<String>,
    pub first_seed: u64,
    pub seeds: usize,
    pub inputs: Vec<NamedPath>,
    /// Inputs by name, as the bytes that a file would hold.
    pub held_inputs: Vec<(String, Vec<u8>)>,
    pub max_steps: Option<u64>,
}

/// A program of a sweep.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entrant {
    /// By its path or its bundled name.
    Named(String),
    Text {
        name: String,
        text: String,
    },
}

impl Entrant {
    fn load(&self) -> Result<Script, Error> {
        match self {
            Self::Named(program) => Script::load(program),
            Self::Text { name, text } => Script::from_text(name, text),
        }
    }

    fn as_typed(&self) -> &str {
        let (Self::Named(name) | Self::Text { name, .. }) = self;
        name
    }
}

/// Every `of`-th run, starting with run `number`, which counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub number: usize,
    pub of: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/');
        let shard =
            parts.and_then(|(k, n)| Some(Self { number: k.parse().ok()?, of: n.parse().ok()? }));
        shard
            .filter(|it| (1..=it.of).contains(&it.number))
            .ok_or("write K/N with K from 1 to N, as in `2/8`")
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.number, self.of)
    }
}

struct Subject {
    script: Script,
    name: String,
    fingerprint: String,
}

/// One program with one value for each parameter.
struct Setting {
    subject: usize,
    requested: Vec<(String, String)>,
    /// All of them, if it compiles.
    params: IndexMap<String, String>,
    figures: Vec<Figure>,
    /// Those of its own figures that are floats.
    floats: Vec<Figure>,
    default_pattern: String,
    /// Dropped once its runs have started, with all that it has cached.
    compiled: Mutex<Option<Result<Compiled, Error>>>,
}

pub struct Plan {
    request: Request,
    files: Vec<InputFile>,
    subjects: Vec<Subject>,
    settings: Vec<Setting>,
    /// Never empty; `None` is the program's own input.
    patterns: Vec<Option<String>>,
    parameters: IndexSet<String>,
    figures: Vec<Figure>,
    /// Without rows.
    table: Table,
    runs_by_key: OnceLock<FxHashMap<String, usize>>,
    /// `None` for a key that several runs share.
    runs_by_loose_key: OnceLock<FxHashMap<String, Option<usize>>>,
}

impl Plan {
    pub fn new(request: Request) -> Result<Self, Error> {
        let patterns = patterns(&request)?;
        if let Some(stream) = request.inputs.iter().map(|it| &it.path).find(|it| is_stream(it)) {
            let fact = format!("a sweep cannot take its input from {}", data::input_name(stream));
            return Err(Diagnostic::new(fact).hint("save it in a file first").into());
        }
        let mut files = session::read_inputs(&request.inputs)?;
        for (name, bytes) in &request.held_inputs {
            files.push(InputFile::held(name, bytes.clone())?);
        }
        let subjects = subjects(&request)?;
        let combinations = combinations(&request, &subjects)?;
        if combinations.len().saturating_mul(patterns.len()).saturating_mul(request.seeds)
            > MAX_RUNS
        {
            return Err(too_many(MAX_RUNS, "runs").into());
        }
        if request.first_seed.checked_add(request.seeds as u64 - 1).is_none() {
            return Err(Diagnostic::new("the last seed is too large").hint("lower --seed").into());
        }
        let setting = |(subject, requested): (usize, Vec<_>)| {
            let compiled =
                session::guarded(|| subjects[subject].script.compile(&requested, &files)).flatten();
            Setting::new(subject, requested, compiled, files.is_empty())
        };
        let mut settings: Vec<Setting> = combinations.into_par_iter().map(setting).collect();
        refuse_the_hopeless(&subjects, &settings, &files)?;
        // `8` and `0x8`, or `2` and `2.0`, are one value.
        let mut seen = IndexSet::new();
        settings.retain(|it| seen.insert((it.subject, format!("{:?}", it.params))));

        let parameters: IndexSet<String> = request
            .params
            .iter()
            .map(|it| &it.0)
            .chain(settings.iter().flat_map(|setting| setting.params.keys()))
            .cloned()
            .collect();
        let mut figures: Vec<Figure> = Vec::new();
        for figure in settings.iter().flat_map(|setting| &setting.figures) {
            if !figures.contains(figure) {
                figures.push(figure.clone());
            }
        }
        figures.sort_by_key(Figure::rank);
        let table = Table { columns: columns(&parameters, &figures), rows: Vec::new() };
        Ok(Self {
            request,
            files,
            subjects,
            settings,
            patterns,
            parameters,
            figures,
            table,
            runs_by_key: OnceLock::new(),
            runs_by_loose_key: OnceLock::new(),
        })
    }

    pub(super) fn request(&self) -> &Request {
        &self.request
    }

    pub fn len(&self) -> usize {
        self.settings.len() * self.patterns.len() * self.request.seeds
    }

    /// The runs of one shard, or all.
    pub fn runs(&self, shard: Option<Shard>) -> Vec<usize> {
        let Shard { number, of } = shard.unwrap_or(Shard { number: 1, of: 1 });
        (number - 1..self.len()).step_by(of).collect()
    }

    /// The table before any run.
    pub fn empty_table(&self) -> &Table {
        &self.table
    }

    pub(super) fn columns(&self) -> &[String] {
        &self.table.columns
    }

    pub fn programs(&self) -> Vec<&str> {
        self.subjects.iter().map(|subject| &subject.name[..]).collect()
    }

    /// Tells this plan from any other.
    pub(super) fn fingerprint(&self) -> String {
        let Request { params, patterns, first_seed, seeds, .. } = &self.request;
        let runs = format!("{params:?} {patterns:?} {first_seed} {seeds}");
        let subjects = self.subjects.iter().flat_map(|it| [&it.name, &it.fingerprint]);
        table::fingerprint(subjects.chain([&runs]).map(String::as_bytes))
    }

    /// The run that a stored row is of, if any, and the row as this plan would have written it.
    pub(super) fn recognise(
        &self,
        stored: &Table,
        row: &StringRecord,
    ) -> Option<(usize, StringRecord)> {
        let run = self.run_of(stored, row)?;
        let [status, reason, processors] = [table::STATUS, table::REASON, table::PROCESSORS];
        let mut results = vec![stored.cell(row, status).to_string()];
        results
            .extend([reason, processors].map(|it| table::plain(stored.cell(row, it)).into_owned()));
        let setting = &self.settings[self.parts(run).0];
        let columns = &self.columns()[self.table.column(processors)? + 1..];
        for (figure, column) in self.figures.iter().zip(columns) {
            // A row that has lost a column would pass for a run without that figure.
            if setting.figures.contains(figure) && stored.column(column).is_none() {
                return None;
            }
            let cell = table::plain(stored.cell(row, column));
            let is_float = setting.floats.contains(figure) || cell.contains('.');
            results.push(match cell.parse::<f64>() {
                Ok(number) if is_float => data::show_word(Type::Float, number.to_bits() as Word),
                _ => cell.into_owned(),
            });
        }
        Some((run, self.record(run, &results)))
    }

    fn run_of(&self, stored: &Table, row: &StringRecord) -> Option<usize> {
        let rows = || (0..self.len()).map(|run| (self.record(run, &[]), run));
        let exact = || rows().map(|(row, run)| (self.table.key(&row), run)).collect();
        if let Some(&run) = self.runs_by_key.get_or_init(exact).get(&stored.key(row)) {
            return Some(run);
        }
        let loose = self.runs_by_loose_key.get_or_init(|| {
            let mut runs = FxHashMap::default();
            for (row, run) in rows() {
                let entry = runs.entry(self.table.loose_key(&row));
                entry.and_modify(|shared| *shared = None).or_insert(Some(run));
            }
            runs
        });
        *loose.get(&stored.loose_key(row))?
    }

    /// Seeds vary fastest, then patterns, then parameters.
    fn parts(&self, run: usize) -> (usize, Option<&str>, u64) {
        let (seeds, patterns) = (self.request.seeds, self.patterns.len());
        let seed = self.request.first_seed + (run % seeds) as u64;
        (run / seeds / patterns, self.patterns[run / seeds % patterns].as_deref(), seed)
    }

    /// A run's row, with `results` from the column `status` on.
    fn record(&self, run: usize, results: &[String]) -> StringRecord {
        let (setting, pattern, seed) = self.parts(run);
        let setting = &self.settings[setting];
        let subject = &self.subjects[setting.subject];
        let mut row = StringRecord::with_capacity(4 * self.columns().len(), self.columns().len());
        row.push_field(&subject.name);
        for name in &self.parameters {
            row.push_field(&text_cell(setting.params.get(name).map_or("", String::as_str)));
        }
        row.push_field(pattern.unwrap_or(&setting.default_pattern));
        row.push_field(&seed.to_string());
        row.extend(results);
        (row.len() + 1..self.columns().len()).for_each(|_| row.push_field(""));
        row.push_field(&subject.fingerprint);
        row
    }

    fn compiled(&self, index: usize) -> Result<Compiled, Error> {
        let slot = |index: usize| self.settings[index].compiled.lock().expect("no thread panics");
        (0..index).rev().map_while(|earlier| slot(earlier).take()).for_each(drop);
        // A thread that comes late compiles for itself, and keeps nothing.
        let (setting, kept) = (&self.settings[index], slot(index).clone());
        let script = &self.subjects[setting.subject].script;
        kept.unwrap_or_else(|| script.compile(&setting.requested, &self.files))
    }

    /// Does one run; `None` if it was interrupted.
    pub(super) fn row(&self, run: usize, control: &Arc<Control>) -> Option<StringRecord> {
        let (setting, pattern, seed) = self.parts(run);
        let verdict = |error: Option<&Error>| match error {
            None => vec![table::OK.to_string(), String::new()],
            Some(error) => vec![table::FAILED.to_string(), text_cell(error.message()).into_owned()],
        };
        let machine = session::guarded(|| {
            let compiled = self.compiled(setting)?;
            let settings = Settings {
                seed,
                max_steps: self.request.max_steps,
                control: control.clone(),
                ..Settings::default()
            };
            Ok(compiled.machine(compiled.inputs(pattern, seed)?, settings))
        });
        let mut machine = match machine.flatten() {
            Ok(machine) => machine,
            Err(error) => return Some(self.record(run, &verdict(Some(&error)))),
        };
        let outcome = session::finish(&mut machine, None);
        if outcome.status == Status::Interrupted {
            return None;
        } else if outcome.is_bug() {
            return Some(self.record(run, &verdict(outcome.error.as_ref())));
        }
        let (counts, own) = (machine.figures(), &self.settings[setting].figures);
        let cell = |figure: &Figure| {
            let value = own.contains(figure).then(|| figure.read(&machine, &counts)).flatten();
            value.map_or(String::new(), |value| value.to_string())
        };
        let mut results = verdict(outcome.error.as_ref());
        results.push(machine.program().topology.size().to_string());
        results.extend(self.figures.iter().map(cell));
        Some(self.record(run, &results))
    }
}

impl Setting {
    fn new(
        subject: usize,
        requested: Vec<(String, String)>,
        compiled: Result<Compiled, Error>,
        without_files: bool,
    ) -> Self {
        let program: Option<&Program> = compiled.as_ref().ok().map(Compiled::program);
        let params = program.map_or_else(
            || requested.iter().cloned().collect(),
            |program| {
                program.params.iter().map(|(name, it)| (name.clone(), show_parameter(it))).collect()
            },
        );
        let default_pattern = match program.map(|program| &program.inputs[..]) {
            Some([input]) if without_files => match &input.default {
                InputDefault::Pattern { name, .. } => name.clone(),
                _ => String::new(),
            },
            _ => String::new(),
        };
        let figures = program.map_or(Vec::new(), Figure::all_of);
        Self {
            subject,
            requested,
            params,
            figures,
            floats: program.map_or(Vec::new(), float_figures),
            default_pattern,
            compiled: Mutex::new(Some(compiled)),
        }
    }

    fn error(&self) -> Option<Error> {
        self.compiled.lock().expect("no thread panics").clone()?.err()
    }
}

fn float_figures(program: &Program) -> Vec<Figure> {
    let mut floats = IndexSet::new();
    for op in program.body.iter() {
        op.walk(&mut |op| {
            if let OpKind::Figure { name, ty: Type::Float, .. } = &op.kind {
                floats.insert(name);
            }
        });
    }
    floats.into_iter().cloned().map(Figure::Own).collect()
}

fn too_many(limit: usize, what: &str) -> Diagnostic {
    Diagnostic::new(format!("the sweep has more than {limit} {what}"))
        .hint("give fewer values or seeds, or make several sweeps")
}

fn patterns(request: &Request) -> Result<Vec<Option<String>>, Diagnostic> {
    let spelt = |text: &String| {
        let (input, name) = text.split_at(text.find('=').map_or(0, |sign| sign + 1));
        Ok(Some(format!("{}{}", text_cell(input), Pattern::named(name.trim())?.name())))
    };
    let patterns = request.patterns.iter().map(spelt).collect::<Result<IndexSet<_>, _>>()?;
    Ok(if patterns.is_empty() { vec![None] } else { patterns.into_iter().collect() })
}

/// A stream could not be read again, to see whether it has changed.
fn is_stream(path: &std::path::Path) -> bool {
    data::is_standard(path) || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

fn subjects(request: &Request) -> Result<Vec<Subject>, Error> {
    let mut shared = vec![format!("{:?}", request.max_steps).into_bytes()];
    for NamedPath { name, path } in &request.inputs {
        shared.push(name.clone().unwrap_or_default().into_bytes());
        shared.push(data::read_bytes(path, u32::MAX.into())?);
    }
    for (name, bytes) in &request.held_inputs {
        shared.extend([name.clone().into_bytes(), bytes.clone()]);
    }
    let entrants: IndexSet<&Entrant> = request.programs.iter().collect();
    let mut arguments = IndexSet::new();
    if let Some(name) = entrants.iter().map(|it| it.as_typed()).find(|&it| !arguments.insert(it)) {
        let fact = format!("two programs of the sweep are called `{name}`");
        return Err(Diagnostic::new(fact).hint("give each a name of its own").into());
    }
    let scripts = entrants.iter().map(|it| it.load()).collect::<Result<Vec<_>, _>>()?;
    let subject = |(script, argument): (&Script, &&str)| {
        let namesakes = scripts.iter().filter(|other| other.name() == script.name()).count();
        let texts = script.sources().files.iter().map(|file| file.text.as_bytes());
        Subject {
            script: script.clone(),
            name: text_cell(if namesakes > 1 { argument } else { script.name() }).into_owned(),
            fingerprint: table::fingerprint(texts.chain(shared.iter().map(Vec::as_slice))),
        }
    };
    Ok(scripts.iter().zip(&arguments).map(subject).collect())
}

type Combination = (usize, Vec<(String, String)>);

fn combinations(request: &Request, subjects: &[Subject]) -> Result<Vec<Combination>, Diagnostic> {
    let declared: Vec<Vec<String>> = subjects
        .iter()
        .map(|subject| subject.script.params().into_iter().map(|it| it.name).collect())
        .collect();
    let known: IndexSet<&str> = declared.iter().flatten().map(String::as_str).collect();
    let mut lists: IndexMap<&String, IndexSet<&String>> = IndexMap::new();
    for (name, values) in &request.params {
        if !known.contains(&name[..]) {
            let hint = match closest(name, known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None if known.is_empty() => {
                    "there are no parameters; declare one with `param`".into()
                }
                None => format!("there are {}", quoted(&known)),
            };
            return Err(Diagnostic::new(format!("no program has a parameter `{name}`")).hint(hint));
        }
        lists.entry(name).or_default().extend(values);
    }
    let mut all = Vec::new();
    for (subject, declared) in declared.iter().enumerate() {
        let mut partial = vec![Vec::new()];
        for (&name, values) in lists.iter().filter(|(name, _)| declared.contains(name)) {
            if all.len() + partial.len() * values.len() > MAX_SETTINGS {
                return Err(too_many(MAX_SETTINGS, "combinations of parameters"));
            }
            let extend = |start: Vec<(String, String)>| {
                values
                    .iter()
                    .map(move |&value| [&start[..], &[(name.clone(), value.clone())]].concat())
            };
            partial = partial.into_iter().flat_map(extend).collect();
        }
        all.extend(partial.into_iter().map(|params| (subject, params)));
    }
    Ok(all)
}

/// Parameters that a program rejects make failed rows. But a program that compiles with none, not
/// even its own, has an error; and if no setting compiles there is nothing to run.
fn refuse_the_hopeless(
    subjects: &[Subject],
    settings: &[Setting],
    files: &[InputFile],
) -> Result<(), Error> {
    let errors: Vec<Option<Error>> = settings.iter().map(Setting::error).collect();
    for (index, subject) in subjects.iter().enumerate() {
        let mut own = settings.iter().zip(&errors).filter(|(setting, _)| setting.subject == index);
        if own.all(|(_, error)| error.is_some()) {
            subject.script.compile(&[], files)?;
        }
    }
    errors
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .and_then(|all| all.into_iter().next())
        .map_or(Ok(()), Err)
}

/// Names that would clash get the prefix that they have in the report.
fn columns(parameters: &IndexSet<String>, figures: &[Figure]) -> Vec<String> {
    let is_taken = |name: &str| FIXED_COLUMNS.contains(&name) || figure::is_count(name);
    let parameter =
        |name: &String| if is_taken(name) { format!("params.{name}") } else { name.clone() };
    let figure = |figure: &Figure| match figure {
        Figure::Own(name) if is_taken(name) || parameters.contains(name) => {
            format!("figures.{name}")
        }
        _ => text_cell(&figure.name()).into_owned(),
    };
    let [program, middle @ .., fingerprint] = FIXED_COLUMNS.map(String::from);
    let start = [program].into_iter().chain(parameters.iter().map(parameter)).chain(middle);
    start.chain(figures.iter().map(figure)).chain([fingerprint]).collect()
}
