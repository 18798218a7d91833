//! Users' snapshot tests: each case of a program, run and compared with its stored text trace.

mod case;
mod difference;

pub use case::Setup;

use crate::data;
use crate::machine::Machine;
use crate::session::{self, Error, Options, Outcome, Script, readable};
use crate::source::{Diagnostic, printable};
use std::path::{Path, PathBuf};

/// Well above any trace that is recorded.
const MAX_STORED_BYTES: u64 = 128 << 20;

/// One run of a program, and the file beside the program that holds its trace.
pub struct Test {
    /// The case's name, if the program states cases.
    pub case: Option<String>,
    pub snapshot: PathBuf,
    pub options: Options,
    /// Otherwise the snapshot is the report alone.
    is_traced: bool,
}

pub enum Verdict {
    Same,
    Missing {
        trace: String,
    },
    /// `difference` shows the first step at which they part.
    Differs {
        trace: String,
        difference: String,
    },
    /// A failed run is never recorded. Where it first went astray may say more than its error.
    Failed {
        error: Error,
        difference: Option<String>,
    },
}

/// The tests of the program at `path`: its cases, or else one run with its defaults.
pub fn tests(script: &Script, path: &Path) -> Result<Vec<Test>, Error> {
    let mut tests = Vec::<Test>::new();
    for case in script.cases() {
        let refused =
            |it: Diagnostic| Error::refused(vec![it.label(case.span, "")], script.sources());
        let Setup { options, is_traced } = Setup::of(script, &case)?;
        let kind = if is_traced { "trace" } else { "report" };
        let snapshot = path.with_extension(format!("{}.{kind}", file_part(&case.name)));
        if let Some(earlier) = tests.iter().find(|test| test.snapshot == snapshot) {
            let earlier = earlier.case.as_deref().unwrap_or_default();
            let fact = format!("this case would share its snapshot with \"{earlier}\"");
            return Err(refused(
                Diagnostic::new(fact).hint("give it a name with other letters or digits"),
            ));
        }
        data::protect(&snapshot, options.inputs.iter().map(|it| it.path.as_path()), "an input")
            .map_err(refused)?;
        tests.push(Test { case: Some(case.name), snapshot, options, is_traced });
    }
    if tests.is_empty() {
        let snapshot = path.with_extension("trace");
        tests.push(Test { case: None, snapshot, options: Options::default(), is_traced: true });
    }
    Ok(tests)
}

/// Lower case, since some file systems make no difference, and with no way out of the folder.
fn file_part(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-").to_lowercase();
    if joined.is_empty() { "case".into() } else { joined }
}

/// Runs to the end at full speed, and gives the report in the place of a trace.
fn report(machine: &mut Machine) -> (String, Outcome) {
    let outcome = session::finish(machine, None);
    let program = machine.program();
    let title = printable(&data::describe_run(program, outcome.report.seed));
    (
        format!("{title}\n\nreport\n{}", readable::report(&outcome.report, &program.topology)),
        outcome,
    )
}

impl Test {
    pub fn run(&self, script: &Script) -> Result<Verdict, Error> {
        let mut machine = session::start(script, &self.options)?;
        let (trace, outcome) =
            if self.is_traced { session::text_trace(&mut machine) } else { report(&mut machine) };
        let stored = match self.snapshot.exists() {
            true => Some(data::read_bytes(&self.snapshot, MAX_STORED_BYTES)?),
            false => None,
        };
        let difference =
            stored.as_ref().and_then(|it| difference::first(&data::decode(it), &trace));
        if let Err(error) = outcome.into_result() {
            return Ok(Verdict::Failed {
                error,
                difference: difference.filter(|_| !trace.is_empty()),
            });
        }
        Ok(match (stored, difference) {
            (None, _) => Verdict::Missing { trace },
            (_, None) => Verdict::Same,
            (_, Some(difference)) => Verdict::Differs { trace, difference },
        })
    }
}
