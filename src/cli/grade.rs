//! `mesh grade`.

use super::progress;
use super::shared::{self, Threads, note};
use crate::data::{self, OutputFile, counted};
use crate::session::{self, Compiled, Error, Exit};
use crate::source::{Diagnostic, printable};
use crate::tools::grade::{self, Mark, Marks, Rules, Task, limits};
use crate::tools::hunt::Finding;
use rayon::prelude::*;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

const FAILURES_SHOWN: usize = 20;
/// A spreadsheet's cell holds 32,767 characters.
const MAX_INPUT_SHOWN: usize = 30_000;

/// Run every case of a task for every answer, and write one row of marks per answer
#[derive(clap::Args)]
pub struct Args {
    /// A program with `open` functions, checks and cases
    task: String,
    /// .mesh files that override those functions, or folders of them
    #[arg(value_name = "ANSWER", required = true)]
    answers: Vec<PathBuf>,
    /// Write the marks here [default: standard output]
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// Also search each case that is passed for an input that fails
    #[arg(long)]
    hunt: bool,
    /// Refuse answers that import modules of std/ which the task does not
    #[arg(long)]
    no_std: bool,
    /// Fail a case that needs more steps than this, unless it has a limit of its own
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    max_steps: u64,
    /// Fail a case that takes longer than this to check and run
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Fail a case that needs more memory than this
    #[arg(long, value_name = "MIB", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..))]
    max_memory: u32,
    #[command(flatten)]
    threads: Threads,
    /// Mark only this case of the first answer, in this process, as JSON
    #[arg(long, hide = true)]
    attempt: Option<usize>,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(&args))
}

fn run(args: &Args) -> Result<Exit, Error> {
    session::exit_on_ctrl_c();
    args.threads.apply()?;
    if data::is_standard(args.task.as_ref()) || args.answers.iter().any(|it| data::is_standard(it))
    {
        let fact = "a task or an answer cannot come from standard input";
        return Err(Diagnostic::new(fact).hint("save it in a file first").into());
    }
    let task = Task::load(&args.task)?;
    match args.attempt {
        Some(case) => attempt(args, &task, case),
        None => mark_all(args, &task),
    }
}

fn mark_all(args: &Args, task: &Task) -> Result<Exit, Error> {
    let mut table = Marks::new(task, args.hunt)?;
    let answers = answers(args, task)?;
    let output = args.output.as_deref().unwrap_or("-".as_ref());
    let inputs = task.cases.iter().flat_map(|case| &case.options.inputs);
    data::protect(output, task.script.files(), "the task")?;
    data::protect(output, answers.iter().map(PathBuf::as_path), "an answer")?;
    data::protect(output, inputs.map(|input| input.path.as_path()), "an input")?;
    // `-o *.mesh` takes the first answer for the output, and out of the list.
    if output.extension().is_some_and(|it| it.eq_ignore_ascii_case("mesh")) {
        let fact =
            format!("the marks are a table, and would replace the program {}", output.display());
        return Err(Diagnostic::new(fact).hint("write them to a .csv file").into());
    }
    let mut file = OutputFile::create(output)?;

    let cases = task.cases.len();
    let bar = progress::bar((answers.len() * cases) as u64, "cases");
    let attempts = (0..answers.len() * cases).into_par_iter().with_max_len(1).map(|number| {
        let mark = attempt_apart(args, &answers[number / cases], number % cases);
        bar.inc(1);
        mark
    });
    let marks = attempts.collect::<Result<Vec<Mark>, Error>>();
    bar.finish_and_clear();
    let marks = marks?;
    for (answer, marks) in answers.iter().zip(marks.chunks(cases)) {
        table.add(&answer.display().to_string(), marks);
    }
    let written = file.write_all(&table.to_csv());
    data::written(file.name(), written)?;
    file.commit()?;

    let failed = table.failures().count();
    let all = counted(answers.len(), "answer");
    note(&format!("{all}: {} ok, {failed} failed\n", answers.len() - failed));
    for (answer, reason) in table.failures().take(FAILURES_SHOWN) {
        note(&printable(&format!("  {answer}: {reason}\n")));
    }
    Ok(match failed {
        0 => Exit::Done,
        _ if marks.iter().any(|mark| mark.is_bug) => Exit::Bug,
        _ => Exit::Wrong,
    })
}

/// In the order given. A folder may hold the task's own files too.
fn answers(args: &Args, task: &Task) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut answers = indexmap::IndexSet::new();
    for path in &args.answers {
        if !path.is_dir() {
            answers.insert(path.clone());
            continue;
        }
        let is_answer = |path: &PathBuf| !task.script.files().any(|it| data::same_file(it, path));
        let (found, others): (Vec<_>, Vec<_>) =
            session::files_in(path)?.into_iter().partition(|it| session::is_mesh_file(it));
        answers.extend(found.into_iter().filter(is_answer));
        // A student who has saved `ada.mesh.txt` would otherwise be missing without a word.
        let is_marks = |path| args.output.as_ref().is_some_and(|it| data::same_file(it, path));
        for other in others.iter().filter(|other| !is_marks(other)).take(FAILURES_SHOWN) {
            note(&printable(&format!(
                "note: {} is not marked, as it is no .mesh file\n",
                other.display()
            )));
        }
    }
    if answers.is_empty() {
        return Err(Diagnostic::new("there is no answer to mark").hint("answers are .mesh files"));
    }
    Ok(answers.into_iter().collect())
}

/// Starts `mesh` again for one case of one answer. However that ends, only this mark depends on it.
fn attempt_apart(args: &Args, answer: &Path, case: usize) -> Result<Mark, Error> {
    let cannot = |error| data::cannot("start", "mesh itself", &error);
    let mesh = shared::itself()?;
    let mut command = Command::new(&mesh[0]);
    command.args(&mesh[1..]).args(["grade", "--threads=1"]).args([
        format!("--attempt={case}"),
        format!("--max-steps={}", args.max_steps),
        format!("--timeout={}", args.timeout),
        format!("--max-memory={}", args.max_memory),
    ]);
    command.args(args.hunt.then_some("--hunt")).args(args.no_std.then_some("--no-std"));
    command.arg("--").arg(&args.task).arg(answer);
    let ended = command.stdin(Stdio::null()).stderr(Stdio::null()).output().map_err(cannot)?;
    if let Ok(mark) = serde_json::from_slice(&ended.stdout) {
        return Ok(mark);
    }
    Ok(Mark::failed(match ended.status.code() {
        Some(limits::OUT_OF_TIME) => format!("it did not end within {} s", args.timeout),
        Some(limits::OUT_OF_MEMORY) => {
            format!("it needs more than {} MiB of memory", args.max_memory)
        }
        Some(code) if code == Exit::Interrupted as i32 => {
            return Err(Error::quiet(Exit::Interrupted));
        }
        _ => format!("its process was stopped ({})", ended.status),
    }))
}

fn attempt(args: &Args, task: &Task, case: usize) -> Result<Exit, Error> {
    let case = task.cases.get(case).ok_or_else(|| Diagnostic::new("the task has no such case"))?;
    let rules = Rules {
        timeout: Duration::from_secs(args.timeout.into()),
        max_steps: args.max_steps,
        allows_std: !args.no_std,
        hunts: args.hunt,
    };
    let show = |compiled: &Compiled, finding: &Finding| {
        let columns = &compiled.program().inputs[finding.input.index()].columns;
        let vertices = compiled.program().topology.vertices();
        let text = data::found::json(columns, finding.rows.as_ref()?, vertices).to_string();
        Some(if text.len() <= MAX_INPUT_SHOWN { text } else { String::new() })
    };
    limits::limit_memory(args.max_memory);
    let mark = grade::attempt(task, case, &args.answers[0], &rules, show);
    shared::print(&serde_json::json!(mark).to_string())?;
    Ok(Exit::Done)
}
