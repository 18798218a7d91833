//! A comparator network as a program.

use crate::comparators::Network;
use std::fmt::Write;

/// As many comparators as fit a line of the program.
const PER_LINE: usize = 8;

/// A program with one processor per wire and one step per layer. `origin` names the network's file.
pub fn program_text(network: &Network, origin: &str) -> String {
    let (wires, size, depth) = (network.wires, network.size(), network.layers.len());
    let origin: String = origin.chars().filter(|character| !character.is_control()).collect();
    let mut layers = String::new();
    for layer in &network.layers {
        let mut pairs = layer.clone();
        pairs.sort_by_key(|comparator| comparator.low.min(comparator.high));
        let pairs: Vec<String> = pairs.iter().map(|c| format!("[{}, {}]", c.low, c.high)).collect();
        let lines: Vec<String> = pairs.chunks(PER_LINE).map(|line| line.join(", ")).collect();
        _ = match &lines[..] {
            [line] => writeln!(layers, "layer([{line}])"),
            _ => writeln!(layers, "layer([\n  {}\n])", lines.join(",\n  ")),
        };
    }
    format!(
        r#"/// A network of {size} comparators in {depth} layers on {wires} inputs, from {origin}.

machine complete({wires})

input var key: int = pattern("random")
output key

/// One step, in which each pair [a, b] leaves its smaller key at processor a.
proc layer(pairs) {{
  let low = any(pair[0] == id for pair in pairs)
  let high = any(pair[1] == id for pair in pairs)
  let partner = sum(pair[0] + pair[1] - id for pair in pairs if pair[0] == id or pair[1] == id)
  exchange(key, link: if low or high {{ to(partner) }} else {{ none }}, low: low)
}}

{layers}
check sorted(key, index: id), "the keys ascend"
"#
    )
}
