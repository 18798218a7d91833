//! `mesh fmt`.

use crate::source::{Diagnostic, Sources, printable};
use crate::{data, format, syntax};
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
    /// Programs to rewrite; `-` formats standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn main(args: Args) -> ExitCode {
    let mut status = 0;
    for path in &args.files {
        let mut sources = Sources::default();
        status = status.max(match format_file(path, args.check, &mut sources) {
            Ok(changed) => u8::from(changed && args.check),
            Err(error) => {
                eprint!("{}", error.render(&sources, false));
                2
            }
        });
    }
    ExitCode::from(status)
}

/// Whether the file was not yet in the standard layout.
fn format_file(path: &Path, check: bool, sources: &mut Sources) -> Result<bool, Diagnostic> {
    let name = data::input_name(path);
    let bytes = data::read_bytes(path, syntax::MAX_SOURCE_BYTES as u64)?;
    // Rewriting a file that is only partly understood would destroy the rest.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(Diagnostic::new(format!("{name} is not valid UTF-8"))
            .hint("save it as UTF-8, then format it"));
    }
    let formatted = format::format(sources.add(&name, text.as_ref()), &text)?;
    let changed = formatted.as_bytes() != bytes;
    if check && changed {
        data::write_file(Path::new("-"), difference(&name, &text, &formatted).as_bytes())?;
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
