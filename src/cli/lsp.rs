//! `mesh lsp`.

use super::shared;
use crate::session::{Error, Exit};
use crate::source::{Diagnostic, Sources};
use std::process::ExitCode;

/// Serve an editor over the Language Server Protocol
#[derive(clap::Args)]
pub struct Args {
    /// Talk over standard input and output, as it always does; some editors pass this
    #[arg(long)]
    stdio: bool,
}

pub fn main(_: Args) -> ExitCode {
    shared::finish(crate::tools::lsp::serve().map(|()| Exit::Done).map_err(|error| {
        let diagnostic = Diagnostic::new(format!("the language server stopped: {error}")).hint(
            "`mesh lsp` is for an editor to start; `mesh check FILE` checks a program by hand",
        );
        Error::wrong(vec![diagnostic], &Sources::default())
    }))
}
