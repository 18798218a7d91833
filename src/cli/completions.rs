//! `mesh completions`.

use crate::data;
use crate::source::Sources;
use clap::CommandFactory;
use std::path::Path;
use std::process::ExitCode;

/// Print a script that teaches a shell to complete `mesh` commands
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn main(args: Args) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Command::command(), "mesh", &mut script);
    match data::write_file(Path::new("-"), &script) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprint!("{}", error.render(&Sources::default(), false));
            ExitCode::from(2)
        }
    }
}
