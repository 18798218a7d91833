//! `mesh completions`.

use super::shared;
use crate::session::Exit;
use clap::CommandFactory;
use std::process::ExitCode;

/// Print a script that teaches a shell to complete `mesh` commands
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn main(args: Args) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Command::command(), "mesh", &mut script);
    shared::finish(shared::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Done))
}
