//! Sorting network files: SorterHunter's JSON, and lists such as `0:1,2:3` or `[(0,1),(2,3)]`.

use super::{Comparator, MAX_COMPARATORS, MAX_WIRES, Network};
use crate::data;
use crate::source::Diagnostic;
use std::path::Path;

/// Room for [`MAX_COMPARATORS`].
const MAX_FILE_BYTES: u64 = 1 << 28;

const LIST_FORM: &str = "write comparators as `0:1,2:3`, or use SorterHunter's JSON";

/// Whether `path` names a network rather than a program: by its extension, or else because no
/// program starts with a digit or a bracket.
pub fn is_network_file(path: &Path) -> bool {
    let has_extension = |name| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(name));
    if ["json", "cn"].into_iter().any(has_extension) {
        return true;
    }
    let bytes = path.is_file().then(|| data::read_bytes(path, MAX_FILE_BYTES).ok()).flatten();
    let starts_a_network = |c: char| c.is_ascii_digit() || "{[(#".contains(c);
    !has_extension("mesh")
        && bytes.is_some_and(|it| data::decode(&it).trim_start().starts_with(starts_a_network))
}

/// Reads a network file, or standard input for `-`.
pub fn read(path: &Path) -> Result<Network, Diagnostic> {
    parse(&data::input_name(path), &data::read_bytes(path, MAX_FILE_BYTES)?)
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
    build(file.wires, &file.nw)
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
        (Some(0), Some(last)) => build(last as usize + 1, &pairs),
        (Some(_), _) => Err(Diagnostic::new("no comparator touches wire 0")
            .hint("wires count from 0; if these count from 1, subtract 1 from each")),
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

fn build(wires: usize, pairs: &[[u32; 2]]) -> Result<Network, Diagnostic> {
    if !(1..=MAX_WIRES).contains(&wires) || pairs.len() > MAX_COMPARATORS {
        let size = pairs.len();
        return Err(Diagnostic::new(format!(
            "the network has {wires} wires and {size} comparators"
        ))
        .hint(format!("the limits are 1 to {MAX_WIRES} wires and {MAX_COMPARATORS} comparators")));
    }
    for (number, &[a, b]) in (1..).zip(pairs) {
        if a == b || a.max(b) as usize >= wires {
            return Err(Diagnostic::new(format!("comparator {number} joins wires {a} and {b}"))
                .hint(format!("it needs two different wires from 0 to {}", wires - 1)));
        }
    }
    Ok(Network::packed(wires, pairs.iter().map(|&[low, high]| Comparator { low, high })))
}
