//! Where two text traces first part, as a diff that a person can take in.

use crate::source::printable;
use similar::{ChangeTag, TextDiff};

const MAX_LINES: usize = 60;
const CONTEXT_LINES: usize = 8;

/// `None` if they differ only as editors and checkouts change text: in line ends and blank space.
pub fn first(stored: &str, new: &str) -> Option<String> {
    let (stored, new) = (blocks(stored), blocks(new));
    let at = (0..stored.len().max(new.len())).find(|&at| stored.get(at) != new.get(at))?;
    // A changed title, such as a new parameter, must not hide the first step that differs.
    let step = (at.max(1)..stored.len().max(new.len())).find(|&at| stored.get(at) != new.get(at));
    let shown = |at: usize| {
        let [old, new] =
            [&stored, &new].map(|blocks| blocks.get(at).map_or(&[][..], Vec::as_slice));
        let heading = [new, old]
            .into_iter()
            .flat_map(|it| it.first())
            .find_map(|it| it.strip_prefix("step "));
        let place = match heading.and_then(|it| it.split([' ', ',']).next()) {
            Some(step) => format!("first difference at step {step}"),
            None if at == 0 => "the set-up differs".into(),
            None => "the results differ".into(),
        };
        format!("{place} (- stored, + now)\n{}", diff(old, new))
    };
    Some([(at == 0).then_some(0), step].into_iter().flatten().map(shown).collect())
}

/// Each block is a line that is not indented, and the lines under it.
fn blocks(trace: &str) -> Vec<Vec<&str>> {
    let mut blocks = Vec::<Vec<_>>::new();
    for line in trace.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        match blocks.last_mut() {
            Some(block) if line.starts_with(' ') => block.push(line),
            _ => blocks.push(vec![line]),
        }
    }
    blocks
}

fn diff(old: &[&str], new: &[&str]) -> String {
    let diff = TextDiff::from_slices(old, new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        lines.extend((!lines.is_empty()).then(|| "  …\n".to_string()));
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            lines.push(format!("{sign} {}\n", printable(change.value())));
        }
    }
    if lines.len() > MAX_LINES {
        let more = lines.len() - MAX_LINES;
        lines.splice(MAX_LINES.., [format!("  … and {more} more lines\n")]);
    }
    lines.concat()
}
