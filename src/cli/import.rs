//! `mesh import`.

use super::shared;
use crate::session::{Error, Exit};
use crate::source::Diagnostic;
use crate::tools::verify;
use crate::{comparators, data};
use std::path::PathBuf;
use std::process::ExitCode;

/// Turn a sorting network file into a program
#[derive(clap::Args)]
pub struct Args {
    /// SorterHunter JSON, or comparators listed as 0:1,2:3; `-` reads standard input
    network: PathBuf,
    /// Where to write the program
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(run(&args))
}

fn run(Args { network: path, output }: &Args) -> Result<Exit, Error> {
    if data::same_file(path, output) {
        let fact = format!("the program would replace {}", path.display());
        return Err(Diagnostic::new(fact).hint("name another file, ending in .mesh").into());
    }
    let network = comparators::read(path)?;
    let origin = data::input_name(path.file_name().map_or(path.as_path(), AsRef::as_ref));
    data::write_file(output, verify::program_text(&network, &origin).as_bytes())?;
    Ok(Exit::Done)
}
