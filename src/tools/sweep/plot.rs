//! A chart as a picture: one panel per figure, side by side, over one legend.

use super::axis::{Axis, show};
use super::series::{Chart, Panel, Point};
use crate::data::counted;
use crate::picture::{self, Anchor, Caption, Colour, Palette, Scene, text_width};

/// A panel's plotting area, and the room around it.
const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 280.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = 20.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 52.0;
/// Keeps the first and last points off the frame.
const INSET: f64 = 16.0;
const PANELS_PER_ROW: usize = 3;
const TEXT: f64 = 12.0;
const LINE: f64 = 20.0;

/// Series differ in shape as well as colour: a disc, then these. Seven shapes and eight colours
/// repeat only after 56.
#[rustfmt::skip]
const MARKERS: [&[picture::Point]; 6] = [
    &[[-3.2, -3.2], [3.2, -3.2], [3.2, 3.2], [-3.2, 3.2]],
    &[[0.0, -4.6], [4.2, 3.0], [-4.2, 3.0]],
    &[[0.0, -4.6], [4.6, 0.0], [0.0, 4.6], [-4.6, 0.0]],
    &[[0.0, 4.6], [4.2, -3.0], [-4.2, -3.0]],
    &[
        [-1.4, -4.4], [1.4, -4.4], [1.4, -1.4], [4.4, -1.4], [4.4, 1.4], [1.4, 1.4],
        [1.4, 4.4], [-1.4, 4.4], [-1.4, 1.4], [-4.4, 1.4], [-4.4, -1.4], [-1.4, -1.4],
    ],
    &[[4.6, 0.0], [-3.0, 4.2], [-3.0, -4.2]],
];
const CURVE_WIDTH: f64 = 1.8;

pub fn plot(chart: &Chart, palette: &Palette) -> Scene {
    let titles: Vec<&str> = chart.panels.iter().map(|panel| &panel.title[..]).collect();
    let title = format!("{} against {}", titles.join(" and "), chart.against);
    let mut canvas = Canvas { scene: Scene::new([0.0; 2], palette.background, title), palette };
    let cell = [LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM];
    for (index, panel) in chart.panels.iter().enumerate() {
        let x = cell[0] * (index % PANELS_PER_ROW) as f64;
        let y = cell[1] * (index / PANELS_PER_ROW) as f64;
        canvas.scene.panels.push([[x, y], cell]);
        canvas.panel(chart, panel, [x + LEFT, y + TOP]);
    }
    let width = cell[0] * chart.panels.len().min(PANELS_PER_ROW) as f64;
    let top = cell[1] * chart.panels.len().div_ceil(PANELS_PER_ROW) as f64;
    canvas.scene.size = canvas.legend(chart, width, top).map(f64::round);
    canvas.scene
}

struct Canvas<'a> {
    scene: Scene,
    palette: &'a Palette,
}

impl Canvas<'_> {
    fn marker(&mut self, [x, y]: picture::Point, series: usize) {
        let colour = self.colour(series);
        match (series % (MARKERS.len() + 1)).checked_sub(1) {
            None => self.scene.disc([x, y], 3.5, colour),
            Some(shape) => {
                let corners = MARKERS[shape].iter().map(|[across, down]| [x + across, y + down]);
                self.scene.polygon(corners.collect::<Vec<_>>(), 1.0, colour);
            }
        }
    }

    fn bound(&mut self, points: impl Into<Vec<picture::Point>>, colour: Colour) {
        self.scene.stroke(points, 1.3, true, colour);
    }

    fn colour(&self, series: usize) -> Colour {
        self.palette.series[series % self.palette.series.len()]
    }

    fn panel(&mut self, chart: &Chart, panel: &Panel, [left, top]: picture::Point) {
        let Palette { ink, muted, rule, .. } = *self.palette;
        let across = Axis::horizontal(chart);
        let up = Axis::vertical(chart, panel, across.logarithmic);
        let [right, bottom] = [left + WIDTH, top + HEIGHT];
        let x_of = |x| left + INSET + (WIDTH - 2.0 * INSET) * across.share(x);
        let y_of = |y| bottom - HEIGHT * up.share(y);

        let scene = &mut self.scene;
        let heading = Caption { size: 14.0, bold: true, colour: ink };
        scene.caption([left, top - 21.0], &panel.title, heading, WIDTH + RIGHT);
        for (value, label) in &up.ticks {
            let y = y_of(*value);
            scene.line([left, y], [right, y], 0.7, rule);
            scene.text([left - 8.0, y], label, TEXT, Anchor::Right, muted);
        }
        scene.line([left, bottom], [right, bottom], 1.0, muted);
        // Names that would touch take turns on two lines; numbers are left out instead.
        let mut free_from = [f64::MIN; 2];
        for (value, label) in &across.ticks {
            let x = x_of(*value);
            let half = text_width(label, TEXT) / 2.0;
            scene.line([x, bottom], [x, bottom + 4.0], 1.0, muted);
            let lines = if chart.categories.is_some() { 2 } else { 1 };
            if let Some(line) = free_from[..lines].iter().position(|&free| free <= x - half) {
                let at = [x, bottom + 14.0 + 13.0 * line as f64];
                scene.text(at, label, TEXT, Anchor::Center, muted);
                free_from[line] = x + half + 6.0;
            }
        }
        scene.text([left + WIDTH / 2.0, bottom + 38.0], &chart.against, TEXT, Anchor::Center, ink);

        // Over categories, series stand side by side, and no line joins them.
        let is_curve = chart.categories.is_none();
        let gap = (0.6 * WIDTH / (across.ticks.len() * panel.series.len()).max(1) as f64).min(16.0);
        for (series, points) in panel.series.iter().enumerate() {
            let colour = self.colour(series);
            let shift = series as f64 - (panel.series.len() - 1) as f64 / 2.0;
            let shift = if is_curve { 0.0 } else { gap * shift };
            let at = |point: &Point, y: f64| [x_of(point.x) + shift, y_of(y)];
            let bounds = points.iter().filter_map(|point| Some(at(point, point.bound?)));
            if is_curve && points.len() > 1 {
                let upper = points.iter().map(|point| at(point, point.most()));
                let lower = points.iter().rev().map(|point| at(point, point.least()));
                self.scene.polygon(flattened(upper.chain(lower), top), 0.16, colour);
                let means = points.iter().map(|point| at(point, point.mean()));
                for piece in clipped(means, top) {
                    self.scene.stroke(piece, CURVE_WIDTH, false, colour);
                }
                for piece in clipped(bounds, top) {
                    self.bound(piece, colour.mix(ink, 0.35));
                }
            } else {
                for [x, y] in bounds.filter(|&[_, y]| y >= top) {
                    self.bound([[x - 8.0, y], [x + 8.0, y]], colour.mix(ink, 0.35));
                }
            }
            for point in points {
                for piece in clipped([at(point, point.least()), at(point, point.most())], top) {
                    self.scene.stroke(piece, 1.0, false, colour);
                }
                if point.mean() <= up.range.1 {
                    self.marker(at(point, point.mean()), series);
                }
            }
            if let Some(load) = chart.saturation.as_ref().and_then(|loads| loads[series]) {
                let x = x_of(load);
                self.scene.stroke([[x, top], [x, bottom]], 1.0, true, colour);
                self.scene.arrowhead([x, bottom - 1.0], [x, bottom], 9.0, colour);
            }
        }
    }

    /// Draws the legend and the notes from `top` down, and gives the size of the whole picture.
    fn legend(&mut self, chart: &Chart, width: f64, top: f64) -> picture::Point {
        const SAMPLE: f64 = 26.0;
        let Palette { ink, muted, .. } = *self.palette;
        let points = || chart.panels.iter().flat_map(|panel| panel.series.iter().flatten());
        let is_alone = chart.labels.len() == 1;
        let names = if is_alone { std::slice::from_ref(&chart.common) } else { &chart.labels };
        let mut entries: Vec<_> = names.iter().cloned().zip((0..).map(Some)).collect();
        for ((name, _), load) in entries.iter_mut().zip(chart.saturation.iter().flatten()) {
            *name +=
                &load.map_or(": not saturated".into(), |x| format!(": saturates at {}", show(x)));
        }
        if points().any(|point| point.bound.is_some()) {
            entries.push(("bound in the program's check".into(), None));
        }

        let (mut x, mut y, mut widest) = (LEFT, top + LINE / 2.0, width);
        for (name, series) in entries {
            let length = SAMPLE + 8.0 + text_width(&name, TEXT);
            if x > LEFT && x + length > width - RIGHT {
                (x, y) = (LEFT, y + LINE);
            }
            let sample = [[x, y], [x + SAMPLE, y]];
            match series {
                Some(series) => {
                    self.scene.stroke(sample, CURVE_WIDTH, false, self.colour(series));
                    self.marker([x + SAMPLE / 2.0, y], series);
                }
                None => self.bound(sample, muted),
            }
            self.scene.text([x + SAMPLE + 8.0, y], &name, TEXT, Anchor::Left, ink);
            widest = widest.max(x + length + RIGHT);
            x += length + 18.0;
        }

        let seeds = points().map(|point| point.values.len()).max().unwrap_or(0);
        let notes = [
            (!is_alone && !chart.common.is_empty()).then(|| chart.common.clone()),
            (seeds > 1).then(|| format!("mean and range over {seeds} seeds")),
            (chart.failed > 0).then(|| format!("{} left out", counted(chart.failed, "failed run"))),
        ];
        let note = notes.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        if !note.is_empty() {
            y += LINE;
            self.scene.text([LEFT, y], &note, TEXT, Anchor::Left, muted);
        }
        [widest.max(LEFT + text_width(&note, TEXT) + RIGHT), y + LINE]
    }
}

/// A path with whatever lies above `top` pressed down onto it.
fn flattened(path: impl IntoIterator<Item = picture::Point>, top: f64) -> Vec<picture::Point> {
    let mut flat = Vec::new();
    let mut last: Option<picture::Point> = None;
    for [x, y] in path {
        if let Some([from_x, from_y]) = last.filter(|&[_, from_y]| (from_y < top) != (y < top)) {
            flat.push([from_x + (x - from_x) * (top - from_y) / (y - from_y), top]);
        }
        flat.push([x, y.max(top)]);
        last = Some([x, y]);
    }
    flat
}

/// The pieces of a path that lie below `top`.
fn clipped(path: impl IntoIterator<Item = picture::Point>, top: f64) -> Vec<Vec<picture::Point>> {
    flattened(path, top).chunk_by(|a, b| a[1] > top || b[1] > top).map(<[_]>::to_vec).collect()
}
