//! `mesh view`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn main(_: Args) -> ExitCode {
    eprintln!("`mesh view` is not built yet");
    ExitCode::from(2)
}
