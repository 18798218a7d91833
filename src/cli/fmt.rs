//! `mesh fmt`.

use super::shared;
use crate::session::{self, Error, Exit};
use crate::source::{Diagnostic, Sources, printable};
use crate::tools::format;
use crate::{data, syntax};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The shortest diff takes quadratic time; after this long a longer one will do.
const DIFF_TIME: std::time::Duration = std::time::Duration::from_secs(1);

/// Lay programs out in the standard way
#[derive(clap::Args)]
pub struct Args {
    /// Change nothing; show what would change, and exit 1 if anything would
    #[arg(long)]
    check: bool,
    /// Programs to rewrite, or folders of them; `-` formats standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn main(args: Args) -> ExitCode {
    let mut worst = Exit::Done;
    let mut settle = |result: Result<bool, Error>| {
        worst = worst.max(match result {
            Ok(changed) if changed && args.check => Exit::Wrong,
            Ok(_) => Exit::Done,
            Err(error) => {
                shared::print_error(&error);
                error.exit
            }
        });
    };
    for path in &args.files {
        match if path.is_dir() { session::mesh_files(path) } else { Ok(vec![path.clone()]) } {
            Ok(files) => files.iter().for_each(|file| settle(format_file(file, args.check))),
            Err(error) => settle(Err(error.into())),
        }
    }
    shared::finish(Ok(worst))
}

/// Whether the file was not yet in the standard layout.
fn format_file(path: &Path, check: bool) -> Result<bool, Error> {
    let name = data::input_name(path);
    let bytes = data::read_bytes(path, syntax::MAX_SOURCE_BYTES as u64)?;
    // Rewriting a file that is only partly understood would destroy the rest.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(Diagnostic::new(format!("{name} is not valid UTF-8"))
            .hint("save it as UTF-8, then format it")
            .into());
    }
    let mut sources = Sources::default();
    let formatted = format::format(sources.add(&name, text.as_ref()), &text)
        .map_err(|error| Error::refused(vec![error], &sources))?;
    let changed = formatted.as_bytes() != bytes;
    if check && changed {
        shared::print(&difference(&name, &text, &formatted))?;
    } else if !check && (changed || data::is_standard(path)) {
        data::write_file(path, formatted.as_bytes())?;
    }
    Ok(changed)
}

fn difference(name: &str, text: &str, formatted: &str) -> String {
    let text = text.replace("\r\n", "\n");
    if text == formatted {
        return printable(&format!("{name}: would be saved as plain UTF-8 with LF line ends\n"));
    }
    let diff =
        similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(text.as_str(), formatted);
    printable(&diff.unified_diff().header(name, &format!("{name}, formatted")).to_string())
}
