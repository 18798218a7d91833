//! What an editor says about a file: its errors, and the name under the cursor.

use crate::check::{Analysis, NameUse};
use crate::source::{Diagnostic, FileId, Sources, Span};

/// The checker numbers the file that it is given first.
pub const MAIN: FileId = FileId(0);

/// An error's place in the main file, and its text. One that lies wholly in an import has no place,
/// so its text names the import's line.
pub fn error(error: &Diagnostic, sources: &Sources) -> (Option<Span>, String) {
    let here = error.labels.iter().map(|(span, _)| *span).find(|span| span.file == MAIN);
    let mut message = match error.labels.first() {
        Some(&(span, _)) if here.is_none() => {
            format!("{}:{}: {}", sources.file(span.file).name, sources.line(span), error.message)
        }
        _ => error.message.clone(),
    };
    message.extend(error.hint.iter().map(|hint| format!("\nhelp: {hint}")));
    (here, message)
}

/// The name under the cursor, or else the one that ends there.
pub fn name_at(analysis: &Analysis, cursor: usize) -> Option<&NameUse> {
    let touches = |name: &&NameUse| (name.span.start..=name.span.end).contains(&(cursor as u32));
    analysis.names.iter().rfind(touches)
}
