//! A chart as a picture: one panel per figure, side by side, over one legend.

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

/// Where values lie along one side of a panel, from 0 to 1.
struct Axis {
    range: (f64, f64),
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { libm::log2(value) } else { value };
        let (from, to) = (scale(self.range.0), scale(self.range.1));
        if from == to { 0.5 } else { (scale(value) - from) / (to - from) }
    }

    /// A tick at every size that was run, and logarithmic if they are more evenly spread that way.
    fn horizontal(chart: &Chart) -> Self {
        if let Some(names) = &chart.categories {
            let ticks = (0..).map(f64::from).zip(names.iter().cloned()).collect();
            return Self { range: (-0.4, names.len() as f64 - 0.6), logarithmic: false, ticks };
        }
        let points = chart.panels.iter().flat_map(|panel| panel.series.iter().flatten());
        let mut xs: Vec<f64> = points.map(|point| point.x).collect();
        xs.sort_by(f64::total_cmp);
        xs.dedup();
        let range = (xs.first().copied().unwrap_or(0.0), xs.last().copied().unwrap_or(1.0));
        let median = xs.get(xs.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
        let logarithmic =
            xs.len() > 2 && range.0 > 0.0 && median - range.0 < 0.25 * (range.1 - range.0);
        Self { range, logarithmic, ticks: xs.into_iter().map(|x| (x, show(x))).collect() }
    }

    /// From zero in round steps; logarithmic beside a logarithmic axis if the values span a lot.
    fn vertical(panel: &Panel, beside_logarithmic: bool) -> Self {
        let points = panel.series.iter().flatten();
        let values = points.flat_map(|point| point.values.iter().chain(&point.bound).copied());
        let (least, most) = (values.clone().fold(f64::MAX, f64::min), values.fold(0.0, f64::max));
        let logarithmic = beside_logarithmic && least > 0.0 && most >= 8.0 * least;
        let ticks: Vec<f64> = if logarithmic {
            let (from, to) = (libm::log10(least).floor() as i32, libm::log10(most).ceil() as i32);
            let steps: &[f64] = if to - from > 4 { &[1.0] } else { &[1.0, 2.0, 5.0] };
            let all =
                (from..=to).flat_map(|power| steps.iter().map(move |it| it * 10f64.powi(power)));
            let all: Vec<f64> = all.collect();
            let first = all.iter().rposition(|&tick| tick <= least).unwrap_or(0);
            all[first..=all.iter().position(|&tick| tick >= most).unwrap_or(all.len() - 1)].to_vec()
        } else {
            let least = least.min(0.0);
            let span = if most > least { most / 6.0 - least / 6.0 } else { 1.0 };
            let unit = 10f64.powi(libm::log10(span).floor() as i32);
            let step =
                unit * [1.0, 2.0, 5.0].into_iter().find(|it| it * unit >= span).unwrap_or(10.0);
            let (from, to) = ((least / step).floor() as i32, (most / step + 0.1).ceil() as i32);
            (from..=to.min(from + 12)).map(|count| f64::from(count) * step).collect()
        };
        let range = (ticks[0], ticks[ticks.len() - 1]);
        Self { range, logarithmic, ticks: ticks.into_iter().map(|y| (y, show(y))).collect() }
    }
}

/// A round number in few characters: `0.25`, `1024`, `20k`, `1.5M`.
fn show(value: f64) -> String {
    let trimmed =
        |value: f64| format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_string();
    match value.abs() {
        size if size >= 1e12 || (size < 1e-4 && size > 0.0) => format!("{value:.1e}"),
        size if size >= 1e9 && size % 1e7 == 0.0 => trimmed(value / 1e9) + "G",
        size if size >= 1e6 && size % 1e4 == 0.0 => trimmed(value / 1e6) + "M",
        size if size >= 1e4 && size % 1e3 == 0.0 => trimmed(value / 1e3) + "k",
        _ => trimmed(value),
    }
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
        let up = Axis::vertical(panel, across.logarithmic);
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
                self.scene.polygon(upper.chain(lower).collect::<Vec<_>>(), 0.16, colour);
                let means = points.iter().map(|point| at(point, point.mean()));
                self.scene.stroke(means.collect::<Vec<_>>(), CURVE_WIDTH, false, colour);
                self.bound(bounds.collect::<Vec<_>>(), colour.mix(ink, 0.35));
            } else {
                for [x, y] in bounds {
                    self.bound([[x - 8.0, y], [x + 8.0, y]], colour.mix(ink, 0.35));
                }
            }
            for point in points {
                self.scene.line(at(point, point.least()), at(point, point.most()), 1.0, colour);
                self.marker(at(point, point.mean()), series);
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
        let mut entries: Vec<_> = names.iter().map(String::as_str).zip((0..).map(Some)).collect();
        if points().any(|point| point.bound.is_some()) {
            entries.push(("bound in the program's check", None));
        }

        let (mut x, mut y, mut widest) = (LEFT, top + LINE / 2.0, width);
        for (name, series) in entries {
            let length = SAMPLE + 8.0 + text_width(name, TEXT);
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
            self.scene.text([x + SAMPLE + 8.0, y], name, TEXT, Anchor::Left, ink);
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
