//! Users' snapshot tests: each case of a program, run and compared with its stored text trace.

mod difference;

use crate::check::Case;
use crate::data;
use crate::session::{self, Error, Options, Script};
use crate::source::Diagnostic;
use std::path::{Path, PathBuf};

/// Well above any trace that is recorded.
const MAX_STORED_BYTES: u64 = 128 << 20;

/// One run of a program, and the file beside the program that holds its trace.
pub struct Test {
    /// The case's name, if the program states cases.
    pub case: Option<String>,
    pub snapshot: PathBuf,
    pub options: Options,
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
        let snapshot = path.with_extension(format!("{}.trace", file_part(&case.name)));
        if let Some(earlier) = tests.iter().find(|test| test.snapshot == snapshot) {
            let earlier = earlier.case.as_deref().unwrap_or_default();
            let fact = format!("this case would share its snapshot with \"{earlier}\"");
            return Err(refused(
                Diagnostic::new(fact).hint("give it a name with other letters or digits"),
            ));
        }
        let options = options(&case).map_err(refused)?;
        tests.push(Test { case: Some(case.name), snapshot, options });
    }
    if tests.is_empty() {
        let snapshot = path.with_extension("trace");
        tests.push(Test { case: None, snapshot, options: Options::default() });
    }
    Ok(tests)
}

/// What a case would be on the command line.
pub fn options(case: &Case) -> Result<Options, Diagnostic> {
    let mut options = Options::default();
    for (name, value) in &case.options {
        let number = || {
            value.parse().map_err(|_| {
                Diagnostic::new(format!("`{name}` cannot be {value}"))
                    .hint("give a whole number from 0 up")
            })
        };
        match name.as_str() {
            "pattern" => options.pattern = Some(value.clone()),
            "seed" => options.seed = number()?,
            "max_steps" => options.max_steps = Some(number()?),
            _ => options.params.push((name.clone(), value.clone())),
        }
    }
    Ok(options)
}

/// Lower case, since some file systems make no difference, and with no way out of the folder.
fn file_part(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-").to_lowercase();
    if joined.is_empty() { "case".into() } else { joined }
}

impl Test {
    pub fn run(&self, script: &Script) -> Result<Verdict, Error> {
        let mut machine = session::start(script, &self.options)?;
        let (trace, outcome) = session::text_trace(&mut machine);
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
