//! `mesh fmt`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn main(_: Args) -> ExitCode {
    eprintln!("`mesh fmt` is not built yet");
    ExitCode::from(2)
}
