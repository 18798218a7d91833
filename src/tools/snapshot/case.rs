//! What the arguments of a `case` ask for.

use crate::check::Case;
use crate::data;
use crate::session::{Error, NamedPath, Options, Script};
use crate::source::Diagnostic;
use std::path::{Path, PathBuf};

pub struct Setup {
    /// What the case would be on the command line.
    pub options: Options,
    /// Without it, only the report is kept.
    pub is_traced: bool,
}

impl Setup {
    pub fn of(script: &Script, case: &Case) -> Result<Self, Error> {
        let refused =
            |it: Diagnostic| Error::refused(vec![it.label(case.span, "")], script.sources());
        Self::read(script, case).map_err(refused)
    }

    fn read(script: &Script, case: &Case) -> Result<Self, Diagnostic> {
        let params = script.params();
        let is_param = |name: &str| params.iter().any(|param| param.name == name);
        let is_input =
            |name: &str| script.inputs(&Default::default()).iter().any(|it| it.name == name);
        let mut options = Options::default();
        let mut is_traced = true;
        for (name, value) in &case.options {
            let wrong = |hint| Diagnostic::new(format!("`{name}` cannot be {value}")).hint(hint);
            let number = || value.parse().map_err(|_| wrong("give a whole number from 0 up"));
            let file = |name| input_path(script, case, value).map(|path| NamedPath { name, path });
            match name.as_str() {
                "pattern" => options.pattern = Some(value.clone()),
                "seed" => options.seed = number()?,
                "max_steps" => options.max_steps = Some(number()?),
                _ if is_param(name) => options.params.push((name.clone(), value.clone())),
                "trace" => {
                    is_traced = value.parse().map_err(|_| wrong("give `true` or `false`"))?
                }
                "input" => options.inputs.push(file(None)?),
                _ if is_input(name) => options.inputs.push(file(Some(name.clone()))?),
                // The checker knows best what to say of a name that is none of these.
                _ => options.params.push((name.clone(), value.clone())),
            }
        }
        Ok(Self { options, is_traced })
    }
}

/// A case's files lie beside it. Testing somebody's program must not show the tester's other files.
fn input_path(script: &Script, case: &Case, written: &str) -> Result<PathBuf, Diagnostic> {
    let holder = Path::new(&script.sources().file(case.span.file).name);
    let folder = Path::new(".").join(holder.parent().unwrap_or(Path::new("")));
    let path = folder.join(written);
    let path = path.strip_prefix(".").unwrap_or(&path);
    let real = path.canonicalize();
    let real = real.map_err(|error| data::cannot("read", &path.display().to_string(), &error))?;
    let is_within = |folder: &Path| folder.canonicalize().is_ok_and(|it| real.starts_with(it));
    if !is_within(&folder) && !is_within(Path::new(".")) {
        let fact = format!("{written} lies outside both the program's folder and the current one");
        return Err(Diagnostic::new(fact)
            .hint("copy it beside the program, or work from a folder above both"));
    }
    // `-` alone would mean standard input.
    Ok(if data::is_standard(path) { real } else { path.into() })
}
