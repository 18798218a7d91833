//! `mesh check`.

use super::shared;
use crate::session::{self, Error, Exit, InputFile, NamedPath, Script};
use crate::source::printable;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Parse and check programs without running them
#[derive(clap::Args)]
pub struct Args {
    /// .mesh files, or bundled programs' names
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check with this value of a parameter, not its default
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = shared::assignment)]
    params: Vec<(String, String)>,
    /// Check with this file for an input, such as the edges of a graph
    #[arg(short, long = "input", value_name = "[NAME=]FILE")]
    inputs: Vec<NamedPath>,
}

pub fn main(args: Args) -> ExitCode {
    let inputs = match session::read_inputs(&args.inputs) {
        Ok(inputs) => inputs,
        Err(error) => return shared::finish(Err(error)),
    };
    let exits = args.files.iter().map(|file| match check(file, &args.params, &inputs) {
        Ok(()) => Exit::Done,
        Err(error) => {
            shared::print_error(&error);
            error.exit
        }
    });
    shared::finish(Ok(exits.max().unwrap_or(Exit::Done)))
}

fn check(file: &Path, params: &[(String, String)], inputs: &[InputFile]) -> Result<(), Error> {
    let script = Script::load(file)?;
    if script.is_library() {
        let diagnostics = script.analyse().diagnostics;
        if !diagnostics.is_empty() {
            return Err(Error::refused(diagnostics, script.sources()));
        }
    } else {
        script.compile(params, inputs)?;
    }
    shared::print(&format!("{}: ok\n", printable(&file.to_string_lossy())))
}
