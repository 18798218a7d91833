//! `mesh source`.

use super::shared;
use crate::session::{Error, Exit, bundled};
use std::process::ExitCode;

/// Print a bundled program's text, to read or to copy
#[derive(clap::Args)]
pub struct Args {
    /// A name from `mesh list`, or a library such as std/scan
    name: String,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(source(&args.name))
}

fn source(name: &str) -> Result<Exit, Error> {
    let name = bundled::resolve(name.strip_suffix(".mesh").unwrap_or(name))?;
    shared::print(&bundled::text(&name).unwrap_or_default())?;
    Ok(Exit::Done)
}
