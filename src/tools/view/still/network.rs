//! Knuth's diagram of a comparator network: wires run across, and time runs to the right.

use super::sheet::{MARGIN, headed, heading_height};
use crate::comparators::Network;
use crate::ir::Program;
use crate::picture::{Anchor, Caption, Scene, text_width};
use crate::source::Diagnostic;
use crate::tools::view::{Options, film::describe};

/// More cannot be told apart on any page.
pub const MAX_COMPARATORS: usize = 1 << 15;

/// Pixels between wires, between comparators of one step, and between steps.
const ROW: f64 = 20.0;
const COLUMN: f64 = 10.0;
const STEP: f64 = 24.0;

pub fn diagram(
    program: &Program,
    network: &Network,
    options: &Options,
) -> Result<Scene, Diagnostic> {
    let palette = options.palette();
    let comparators: usize = network.layers.iter().map(Vec::len).sum();
    if comparators.max(network.wires) > MAX_COMPARATORS {
        return Err(Diagnostic::new(format!(
            "a diagram holds {MAX_COMPARATORS} comparators or wires, and this network has \
             {comparators} on {}",
            network.wires
        ))
        .hint("choose a smaller machine with -p NAME=VALUE"));
    }
    // Wires stand in sorted order, so that the smallest key leaves at the top.
    let mut rows = vec![0; network.wires];
    network.order.iter().enumerate().for_each(|(row, &wire)| rows[wire as usize] = row);

    let left = MARGIN + text_width(&network.wires.to_string(), 11.0) + 6.0;
    let top = heading_height(1, options);
    let y = |row: usize| top + 22.0 + row as f64 * ROW;
    let (mut x, mut placed, mut bands) = (left + STEP * 0.75, Vec::new(), Vec::new());
    for layer in &network.layers {
        let mut ends: Vec<_> =
            layer.iter().map(|it| (rows[it.low as usize], rows[it.high as usize])).collect();
        ends.sort_by_key(|&(low, high)| low.min(high));
        // The last row taken in each column; comparators that overlap stand side by side.
        let mut columns: Vec<usize> = Vec::new();
        for (low, high) in ends {
            let free = columns.iter().position(|&last| last < low.min(high));
            let column = free.unwrap_or(columns.len());
            columns.resize(columns.len().max(column + 1), 0);
            columns[column] = low.max(high);
            placed.push((x + column as f64 * COLUMN, low, high));
        }
        let width = columns.len().saturating_sub(1) as f64 * COLUMN + STEP;
        bands.push((x - STEP / 2.0, width));
        x += width;
    }
    let (right, bottom) = (x - STEP / 4.0, y(network.wires) - ROW / 2.0);

    let size = [(right + MARGIN).max(440.0), bottom + 40.0];
    let mut scene = headed(&program.name, &[describe(program)], size, options);
    for (k, &(x, width)) in bands.iter().enumerate() {
        if k % 2 == 0 {
            scene.rectangle([x, top - 4.0], [width, bottom - top + 4.0], palette.surface);
        }
        let at = [x + width / 2.0, top + 5.0];
        scene.text(at, &(k + 1).to_string(), 9.0, Anchor::Center, palette.muted);
    }
    for row in 0..network.wires {
        scene.line([left, y(row)], [right, y(row)], 0.8, palette.muted);
    }
    for (row, wire) in network.order.iter().enumerate() {
        scene.text([left - 6.0, y(row)], &wire.to_string(), 11.0, Anchor::Right, palette.muted);
    }
    for &(x, low, high) in &placed {
        let colour = if low < high { palette.ink } else { palette.series[1] };
        let (from, to) = ([x, y(low)], [x, y(high)]);
        scene.disc(from, 3.0, colour);
        if low < high {
            scene.line(from, to, 1.5, colour);
            scene.disc(to, 3.0, colour);
        } else {
            scene.line(from, [x, to[1] + 6.0], 1.5, colour);
            scene.arrowhead(from, to, 9.0, colour);
        }
    }
    let mut note = format!("{comparators} comparators, depth {}", network.layers.len());
    note += match placed.iter().any(|(_, low, high)| low > high) {
        true => " · the larger key goes down, or with the arrow",
        false => " · the larger key goes down",
    };
    let style = Caption { size: 11.0, bold: false, colour: palette.muted };
    scene.caption([MARGIN, bottom + 20.0], &note, style, scene.size[0] - 2.0 * MARGIN);
    Ok(scene)
}
