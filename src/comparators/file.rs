//! Sorting network files: SorterHunter's JSON, and lists such as `0:1,2:3` or `[(0,1),(2,3)]`.

use super::{Comparator, MAX_COMPARATORS, MAX_WIRES, Network};
use crate::data;
use crate::source::Diagnostic;
use std::io::BufRead;
use std::path::Path;

/// Room for [`MAX_COMPARATORS`].
const MAX_FILE_BYTES: u64 = 1 << 28;

const LIST_FORM: &str = "write comparators as `0:1,2:3`, or use SorterHunter's JSON";

/// Whether `path` names a network rather than a program: by its extension, or else because no
/// program starts with a digit or a bracket.
pub fn is_network_file(path: &Path) -> bool {
    let name = data::unpacked_name(path);
    let has_extension = |wanted| name.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    if ["json", "cn"].into_iter().any(has_extension) {
        return true;
    }
    let starts_a_network = |bytes: &[u8]| {
        let is_first = |c: char| c.is_ascii_digit() || "{[(#".contains(c);
        data::decode(bytes).trim_start().starts_with(is_first)
    };
    if data::is_standard(path) {
        // The bytes stay in the buffer for whoever reads them next.
        return std::io::stdin().lock().fill_buf().is_ok_and(starts_a_network);
    }
    !has_extension("mesh") && path.is_file() && contents(path).is_ok_and(|it| starts_a_network(&it))
}

fn contents(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    data::unpack(&data::input_name(path), data::read_bytes(path, MAX_FILE_BYTES)?, MAX_FILE_BYTES)
}

/// Reads a network file, or standard input for `-`.
pub fn read(path: &Path) -> Result<Network, Diagnostic> {
    parse(&data::input_name(path), &contents(path)?)
}

/// `name` is what messages call the file.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Network, Diagnostic> {
    let text = data::decode(bytes);
    let is_json = text.trim_start().starts_with('{');
    let network = if is_json { parse_json(&text) } else { parse_list(&text) };
    network.map_err(|mut error| {
        error.message = format!("{name}: {}", error.message);
        error
    })
}

/// The file's own size `L` and depth `D` are claims, and are left for the reader to compare.
#[derive(serde::Deserialize)]
struct SorterHunter {
    #[serde(rename = "N", alias = "n")]
    wires: usize,
    #[serde(alias = "NW")]
    nw: Vec<[u32; 2]>,
}

fn parse_json(text: &str) -> Result<Network, Diagnostic> {
    let file: SorterHunter = serde_json::from_str(text).map_err(|error| {
        Diagnostic::new(error.to_string())
            .hint(r#"a network in JSON looks like {"N": 3, "nw": [[0,2], [0,1], [1,2]]}"#)
    })?;
    build(file.wires, &file.nw, 0)
}

fn parse_list(text: &str) -> Result<Network, Diagnostic> {
    let mut pairs = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split('#').next().unwrap_or_default();
        let fault =
            |cause: String| Diagnostic::new(format!("line {number}: {cause}")).hint(LIST_FORM);
        let words = line.split(|c: char| c.is_whitespace() || ":,;()[]".contains(c));
        let wires = words.filter(|word| !word.is_empty()).map(|word| {
            word.parse::<u32>().map_err(|_| {
                let shown: String = word.chars().take(20).collect();
                fault(format!("`{}` is not a wire's number", shown.escape_debug()))
            })
        });
        let wires = wires.collect::<Result<Vec<_>, _>>()?;
        let (whole, rest) = wires.as_chunks::<2>();
        if !rest.is_empty() || !colons_join_pairs(line) {
            return Err(fault("a comparator needs exactly two wires".into()));
        }
        pairs.extend_from_slice(whole);
    }
    let wires = || pairs.iter().flatten().copied();
    match (wires().min(), wires().max()) {
        // Knuth and most books count wires from 1.
        (Some(first @ (0 | 1)), Some(last)) => build((last - first) as usize + 1, &pairs, first),
        (Some(_), _) => Err(Diagnostic::new("no comparator touches wire 0 or wire 1")
            .hint("count the wires from 0 or from 1")),
        (None, _) => Err(Diagnostic::new("there are no comparators").hint(LIST_FORM)),
    }
}

/// Catches `0:1:2,3` and `0,1:2,3`, whose numbers would otherwise pair up.
fn colons_join_pairs(line: &str) -> bool {
    let mut numbers = 0;
    let mut pieces = line.split(':').peekable();
    while let Some(piece) = pieces.next() {
        numbers += piece.split(|c: char| !c.is_ascii_digit()).filter(|n| !n.is_empty()).count();
        if pieces.peek().is_some() && numbers % 2 == 0 {
            return false;
        }
    }
    !line.contains(':') || 2 * line.matches(':').count() == numbers
}

/// The file calls its first wire `first`, and names no lower one.
fn build(wires: usize, pairs: &[[u32; 2]], first: u32) -> Result<Network, Diagnostic> {
    if !(1..=MAX_WIRES).contains(&wires) || pairs.len() > MAX_COMPARATORS {
        let size = pairs.len();
        return Err(Diagnostic::new(format!(
            "the network has {wires} wires and {size} comparators"
        ))
        .hint(format!("the limits are 1 to {MAX_WIRES} wires and {MAX_COMPARATORS} comparators")));
    }
    let last = wires - 1 + first as usize;
    for (number, &[a, b]) in (1..).zip(pairs) {
        if a == b || a.max(b) as usize > last {
            return Err(Diagnostic::new(format!("comparator {number} joins wires {a} and {b}"))
                .hint(format!("it needs two different wires from {first} to {last}")));
        }
    }
    let comparator = |&[low, high]: &[u32; 2]| Comparator { low: low - first, high: high - first };
    Ok(Network::packed(wires, pairs.iter().map(comparator)))
}
