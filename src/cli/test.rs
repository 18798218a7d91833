//! `mesh test`.

use super::shared::{self, Threads};
use crate::data::{self, counted};
use crate::session::{self, Error, Exit, Script, readable};
use crate::source::{Diagnostic, printable};
use crate::tools::snapshot::{self, Test, Verdict};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Run programs' cases and compare each trace with the snapshot stored beside the program
#[derive(clap::Args)]
pub struct Args {
    /// .mesh files, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Record the snapshots that are missing or differ
    #[arg(long)]
    update: bool,
    /// Fail a case that needs more steps than this
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    #[command(flatten)]
    threads: Threads,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(test(&args))
}

fn test(args: &Args) -> Result<Exit, Error> {
    session::exit_on_ctrl_c();
    args.threads.apply()?;
    let mut exits = Vec::new();
    for path in args.programs()? {
        let loaded = Script::from_file(&path).and_then(|it| Ok((snapshot::tests(&it, &path)?, it)));
        match loaded {
            Ok((_, script)) if script.is_library() => {}
            Ok((tests, script)) => {
                for test in tests {
                    exits.push(args.run(test, &script, &path)?);
                }
            }
            Err(error) => exits.push(failed(&path.display().to_string(), "", Some(&error))?),
        }
    }
    if exits.is_empty() {
        let hint = "name a program that declares a machine, or a folder that holds one";
        return Err(Diagnostic::new("there is no .mesh program to test").hint(hint).into());
    }
    let passed = exits.iter().filter(|&&exit| exit == Exit::Done).count();
    let (all, failed) = (counted(exits.len(), "test"), exits.len() - passed);
    shared::print(&format!("\n{all}: {passed} passed, {failed} failed\n"))?;
    let nothing_ran = exits.iter().all(|&exit| exit == Exit::Refused);
    Ok(match failed {
        0 => Exit::Done,
        _ if exits.contains(&Exit::Bug) => Exit::Bug,
        _ if nothing_ran => Exit::Refused,
        _ => Exit::Wrong,
    })
}

impl Args {
    fn programs(&self) -> Result<indexmap::IndexSet<PathBuf>, Diagnostic> {
        let mut programs = indexmap::IndexSet::new();
        for path in &self.paths {
            let found = if path.is_dir() { session::mesh_files(path)? } else { vec![path.clone()] };
            programs.extend(found.iter().map(|it| it.strip_prefix(".").unwrap_or(it).into()));
        }
        Ok(programs)
    }

    fn run(&self, mut test: Test, script: &Script, path: &Path) -> Result<Exit, Error> {
        test.options.max_steps = test.options.max_steps.or(self.max_steps);
        let (path, snapshot) = (path.display(), test.snapshot.display());
        let name = test.case.as_ref().map_or(path.to_string(), |case| format!("{path} \"{case}\""));
        let record = |verb: &str, trace: &str| {
            data::write_file(&test.snapshot, trace.as_bytes())?;
            passed(verb, &format!("{name} in {snapshot}"))
        };
        let command = format!("`mesh test {path} --update`");
        match session::guarded(|| test.run(script)).flatten() {
            Ok(Verdict::Same) => passed("ok", &name),
            Ok(Verdict::Missing { trace }) if self.update => record("recorded", &trace),
            Ok(Verdict::Differs { trace, .. }) if self.update => record("updated", &trace),
            Ok(Verdict::Missing { .. }) => failed(
                &name,
                &format!("there is no snapshot {snapshot}; record it with {command}"),
                None,
            ),
            Ok(Verdict::Differs { difference, .. }) => {
                let advice = format!("if the change is meant, update {snapshot} with {command}");
                failed(&name, &(difference + &advice), None)
            }
            Ok(Verdict::Failed { error, difference }) => {
                failed(&name, &difference.unwrap_or_default(), Some(&error))
            }
            Err(error) => failed(&name, "", Some(&error)),
        }
    }
}

fn passed(verb: &str, name: &str) -> Result<Exit, Error> {
    shared::print(&format!("{verb:8} {}\n", printable(name)))?;
    Ok(Exit::Done)
}

fn failed(name: &str, detail: &str, error: Option<&Error>) -> Result<Exit, Error> {
    shared::print(&format!("FAILED   {}\n{}", printable(name), readable::indented(detail, "  ")))?;
    error.inspect(|error| shared::print_error(error));
    Ok(error.map_or(Exit::Wrong, |error| error.exit))
}
