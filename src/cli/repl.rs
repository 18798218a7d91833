//! `mesh repl`.

use super::shared::{self, RunOptions};
use crate::session::Error;
use crate::tools::repl::{self, Console};
use std::process::ExitCode;

/// Try code out, or step through a program forwards and backwards
#[derive(clap::Args)]
pub struct Args {
    /// A program to load, paused before its first step
    program: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

pub fn main(args: Args) -> ExitCode {
    let options = args.options.apply();
    shared::finish(
        options.and_then(|options| repl::run(args.program.as_deref(), options, &mut Standard)),
    )
}

struct Standard;

impl Console for Standard {
    fn print(&mut self, text: &str) -> Result<(), Error> {
        shared::print(text)
    }

    fn print_error(&mut self, error: &Error) {
        shared::print_error(error);
    }
}
