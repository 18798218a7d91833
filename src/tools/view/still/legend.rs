//! What stands under the panels: what colours and arrows mean, and histograms.

use super::arrows::mark_style;
use super::sheet::{MARGIN, TEXT};
use crate::ir::{Topology, Type};
use crate::picture::{Anchor, Caption, Palette, Point, Scene, text_width};
use crate::tools::view::colouring::{Colouring, Scale, brief, label};
use crate::tools::view::film::{Histogram, Mark};

/// Draws a colouring's scale along the line `y`, and gives the x at which it ends.
pub fn scale(
    scene: &mut Scene,
    y: f64,
    colouring: &Colouring,
    topology: &Topology,
    palette: &Palette,
) -> f64 {
    let scale = &colouring.scale;
    let end = |value| label(topology, colouring.values.ty, value).unwrap_or_else(|| brief(value));
    let colour = |value| scale.colour(value, palette).unwrap_or(palette.surface);
    let title = Caption { size: TEXT, bold: false, colour: palette.ink };
    let mut x = MARGIN + scene.caption([MARGIN, y], &colouring.title, title, 180.0) + 12.0;
    let small = Caption { size: 11.0, bold: false, colour: palette.muted };
    let say = |scene: &mut Scene, x: f64, text: &str| x + scene.caption([x, y], text, small, 220.0);
    let swatch = |scene: &mut Scene, x: f64, colour, name: &str| {
        scene.square([x + 5.0, y], 10.0, 2.0, colour);
        say(scene, x + 14.0, name) + 12.0
    };
    match *scale {
        Scale::Ramp { .. } | Scale::Heat { .. } => {
            let (low, high) = scale.ends();
            let is_whole = colouring.values.ty != Type::Float;
            let stops = if is_whole { (high - low + 1.0).min(40.0) } else { 40.0 };
            x = say(scene, x, &end(low)) + 5.0;
            let width = (stops * 16.0).min(120.0);
            for k in (0..stops as usize).map(|k| k as f64) {
                let value = (low + (high - low) * k / (stops - 1.0).max(1.0)).min(high);
                let corner = [x + k * width / stops, y - 5.0];
                scene.rectangle(corner, [width / stops, 10.0], colour(value));
            }
            x = say(scene, x + width + 5.0, &end(high));
            if matches!(scale, Scale::Ramp { clipped: true, .. }) {
                x = swatch(scene, x + 12.0, palette.rule, "beyond");
            }
        }
        Scale::Place { rows, columns } => {
            let [down, across] = [rows, columns].map(|side| side.min(8));
            let size = [32.0 / across as f64, 32.0 / down as f64];
            for (r, c) in (0..down).flat_map(|r| (0..across).map(move |c| (r, c))) {
                let node = r * (rows - 1) / (down - 1) * columns + c * (columns - 1) / (across - 1);
                let corner = [x + c as f64 * size[0], y - 16.0 + r as f64 * size[1]];
                scene.rectangle(corner, size, colour(node as f64));
            }
            x = say(scene, x + 40.0, "as a place on the grid");
        }
        Scale::Kinds { first, ref names } => {
            for (name, value) in names.iter().zip(first..) {
                if x + text_width(name, small.size) < scene.size[0] - MARGIN - 14.0 {
                    x = swatch(scene, x, colour(value as f64), name);
                }
            }
        }
    }
    x
}

/// The name of each kind of arrow that was drawn. Hops and swaps look alike.
pub fn arrow_names(drawn: &[bool]) -> Vec<(Mark, &'static str)> {
    let mut names = Vec::new();
    for mark in Mark::ALL.into_iter().filter(|&mark| drawn[mark as usize]) {
        names.push((
            mark,
            if matches!(mark, Mark::Hop | Mark::Swap) { "moved" } else { mark.name() },
        ));
    }
    names.dedup_by_key(|&mut (_, name)| name);
    names
}

/// The room that one kind of arrow takes.
pub fn arrow_width(name: &str) -> f64 {
    34.0 + text_width(name, 11.0)
}

pub fn arrows(scene: &mut Scene, [mut x, y]: [f64; 2], names: &[(Mark, &str)], palette: &Palette) {
    for &(mark, name) in names {
        let (colour, dashed) = mark_style(mark, palette);
        scene.stroke([[x, y], [x + 14.0, y]], 1.4, dashed, colour);
        if mark == Mark::Cut {
            scene.text([x + 16.0, y], "×", 13.0, Anchor::Center, colour);
        } else {
            scene.arrowhead([x, y], [x + 19.0, y], 6.0, colour);
        }
        scene.text([x + 23.0, y], name, 11.0, Anchor::Left, palette.muted);
        x += arrow_width(name);
    }
}

/// The room that a histogram takes.
pub const HISTOGRAM: Point = [220.0, 112.0];

pub fn histogram(
    scene: &mut Scene,
    [x, y]: Point,
    title: &str,
    histogram: &Histogram,
    palette: &Palette,
) {
    let Palette { ink, muted, .. } = *palette;
    let [width, height] = [HISTOGRAM[0] - 20.0, HISTOGRAM[1] - 56.0];
    let small = Caption { size: 10.0, bold: false, colour: muted };
    scene.caption([x, y + 6.0], title, Caption { size: TEXT, bold: false, colour: ink }, width);
    scene.caption([x, y + 21.0], &histogram.summary, small, HISTOGRAM[0] - 4.0);

    let bottom = y + 32.0 + height;
    let pitch = width / histogram.bins.len() as f64;
    let most = histogram.bins.iter().map(|&(_, count)| count).max().unwrap_or(1);
    for (bin, &(_, count)) in histogram.bins.iter().enumerate().filter(|(_, bin)| bin.1 > 0) {
        // A single value among thousands still shows.
        let bar = (height * count as f64 / most as f64).max(1.0);
        let corner = [x + bin as f64 * pitch, bottom - bar];
        scene.rectangle(corner, [(pitch - 1.0).max(pitch * 0.8), bar], palette.series[0]);
    }
    scene.line([x, bottom], [x + width, bottom], 0.8, muted);
    scene.text([x, bottom + 9.0], &histogram.ends[0], small.size, Anchor::Left, muted);
    scene.text([x + width, bottom + 9.0], &histogram.ends[1], small.size, Anchor::Right, muted);
}
