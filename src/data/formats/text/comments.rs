//! Comments, which CSV does not have and the csv crate knows only in one form.

use super::cells::is_padding;
use crate::data::formats::Lines;
use crate::data::number::is_value;
use crate::data::table::error_on;
use crate::source::Diagnostic;
use std::borrow::Cow;

/// A comment that has a line to itself.
pub struct Comment<'a> {
    pub line: u32,
    /// With its mark.
    pub text: &'a str,
}

/// The text of the file called `name` as plain CSV, line for line, and the comments that had lines
/// to themselves.
pub fn take_out<'a>(
    name: &str,
    text: &'a str,
) -> Result<(Cow<'a, str>, Vec<Comment<'a>>), Diagnostic> {
    let bytes = text.as_bytes();
    // Most large files have neither byte, and are then searched only once for both.
    let unusual =
        &bytes[memchr::memchr2(0, b'"', bytes).unwrap_or(bytes.len()).saturating_sub(1)..];
    if memchr::memchr(0, unusual).is_some() {
        return Err(error_on(name, 0, "it is not a text file").hint(
            "save it as UTF-8 text or CSV; UTF-16 needs its byte-order mark, and workbooks cannot \
             be read",
        ));
    }
    let mut comments = Vec::new();
    let last_mark = match memchr::memmem::find(unusual, b" \"") {
        Some(_) => Some(bytes.len()),
        None => memchr::memrchr3(b'#', b'/', b'%', bytes),
    };
    let Some(last_mark) = last_mark else { return Ok((text.into(), comments)) };
    let mut plain = String::with_capacity(text.len());
    let mut lines = Lines::new(text);
    let mut quoted = false;
    while text.len() - lines.rest.len() <= last_mark
        && let Some((number, line)) = lines.next()
    {
        if !quoted && starts_a_comment(line.trim_start(), true) {
            comments.push(Comment { line: number, text: line.trim() });
        } else {
            copy_line(line, &mut quoted, &mut plain);
        }
        plain.push('\n');
    }
    plain.push_str(lines.rest);
    Ok((plain.into(), comments))
}

/// Copies a line up to its comment. `quoted` says whether it starts inside quotes, and then whether
/// it ends so.
fn copy_line(line: &str, quoted: &mut bool, plain: &mut String) {
    let mut copied = 0;
    for at in memchr::memchr3_iter(b'#', b'/', b'"', line.as_bytes()) {
        let (before, rest) = line.split_at(at);
        if !rest.starts_with('"') {
            if !*quoted && starts_a_comment(rest, false) && !is_in_a_word(before, rest) {
                return plain.push_str(&line[copied..at]);
            }
        } else if *quoted {
            *quoted = false;
        } else if before.chars().next_back().is_none_or(is_padding) {
            *quoted = true;
            // People type `1, "a, b"`, but in CSV a quote must come first in its cell.
            let kept = before.trim_end_matches(' ');
            if kept.ends_with([',', ';', '|']) {
                plain.push_str(&line[copied..kept.len()]);
                copied = at;
            }
        }
    }
    plain.push_str(&line[copied..]);
}

fn starts_a_comment(text: &str, starts_the_line: bool) -> bool {
    /// What a spreadsheet shows in place of a value is at most this long, as is `#GETTING_DATA!`.
    const LONGEST_ERROR: usize = 16;
    let Some(rest) = text.strip_prefix('#') else {
        return text.starts_with("//") || (starts_the_line && text.starts_with('%'));
    };
    let word: String = rest.chars().take(LONGEST_ERROR).take_while(|&c| !is_padding(c)).collect();
    !(word == "N/A" || (word.ends_with(['!', '?']) && word == word.to_uppercase()))
}

/// Whether a mark belongs to a label, as in `run #2`, `C#` and `https://`: it follows a word. After a
/// space it must also have text on both sides in its cell.
fn is_in_a_word(before: &str, rest: &str) -> bool {
    /// No number is longer, and a line of many marks must not be searched anew for each.
    const MOST_BYTES: usize = 400;
    let after = rest.strip_prefix("//").unwrap_or(&rest[1..]);
    let starts_a_cell = before.trim_end().ends_with([',', ';', '|']);
    let stands_alone = after.chars().next().is_none_or(char::is_whitespace);
    if before.ends_with([' ', '\t']) && (starts_a_cell || stands_alone) {
        return false;
    }
    let near = (before.len().saturating_sub(MOST_BYTES)..).find(|&at| before.is_char_boundary(at));
    let mut words = before[near.unwrap_or(0)..].rsplit(is_padding);
    words.find(|word| !word.is_empty()).is_some_and(|word| !is_value(word))
}
