//! A chart as SVG: one panel per figure, side by side, over one legend.

use super::series::{Chart, Panel, Point};
use crate::data::counted;
use crate::picture::{Colour, FONT, Palette, escape, text_width};
use std::fmt::Write;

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

/// Series differ in shape as well as colour. Seven shapes and eight colours repeat only after 56.
const MARKERS: [&str; 7] = [
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3.2-3.2h6.4v6.4h-6.4z",
    "m0-4.6l4.2 7.6h-8.4z",
    "m0-4.6l4.6 4.6l-4.6 4.6l-4.6-4.6z",
    "m0 4.6l4.2-7.6h-8.4z",
    "m-1.4-4.4h2.8v3h3v2.8h-3v3h-2.8v-3h-3v-2.8h3z",
    "m4.6 0l-7.6 4.2v-8.4z",
];
const BOUND_DASHES: &str = r#"stroke-width="1.3" stroke-dasharray="6 4""#;

pub fn plot(chart: &Chart, palette: &Palette) -> String {
    let mut canvas = Canvas { svg: String::new(), palette };
    let (cell_width, cell_height) = (LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM);
    let width = cell_width * chart.panels.len().min(PANELS_PER_ROW) as f64;
    for (index, panel) in chart.panels.iter().enumerate() {
        let x = LEFT + cell_width * (index % PANELS_PER_ROW) as f64;
        let y = TOP + cell_height * (index / PANELS_PER_ROW) as f64;
        _ = writeln!(canvas.svg, r#"<g transform="translate({x} {y})">"#);
        canvas.panel(chart, panel);
        canvas.svg += "</g>\n";
    }
    let top = cell_height * chart.panels.len().div_ceil(PANELS_PER_ROW) as f64;
    let (width, height) = canvas.legend(chart, width, top);
    let titles: Vec<&str> = chart.panels.iter().map(|panel| &panel.title[..]).collect();
    let title = escape(&format!("{} against {}", titles.join(" and "), chart.against));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="{FONT}" font-size="{TEXT}" role="img">
<title>{title}</title>
<rect width="100%" height="100%" fill="{}"/>
{}</svg>
"#,
        palette.background, canvas.svg
    )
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
    svg: String,
    palette: &'a Palette,
}

impl Canvas<'_> {
    fn text(&mut self, (x, y): (f64, f64), anchor: &str, colour: Colour, style: &str, text: &str) {
        let text = escape(text);
        _ = writeln!(
            self.svg,
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{colour}"{style}>{text}</text>"#
        );
    }

    fn line(&mut self, points: impl IntoIterator<Item = (f64, f64)>, colour: Colour, style: &str) {
        let points = coordinates(points);
        _ = writeln!(
            self.svg,
            r#"<polyline points="{points}" fill="none" stroke="{colour}" {style}/>"#
        );
    }

    fn marker(&mut self, (x, y): (f64, f64), series: usize) {
        let (shape, colour) = (MARKERS[series % MARKERS.len()], self.colour(series));
        _ = writeln!(self.svg, r#"<path d="M{x:.1} {y:.1}{shape}" fill="{colour}"/>"#);
    }

    fn colour(&self, series: usize) -> Colour {
        self.palette.series[series % self.palette.series.len()]
    }

    fn panel(&mut self, chart: &Chart, panel: &Panel) {
        let Palette { ink, muted, rule, .. } = *self.palette;
        let across = Axis::horizontal(chart);
        let up = Axis::vertical(panel, across.logarithmic);
        let x_of = |x| INSET + (WIDTH - 2.0 * INSET) * across.share(x);
        let y_of = |y| HEIGHT * (1.0 - up.share(y));

        self.text(
            (0.0, -16.0),
            "start",
            ink,
            r#" font-size="14" font-weight="bold""#,
            &panel.title,
        );
        for (value, label) in &up.ticks {
            let y = y_of(*value);
            self.line([(0.0, y), (WIDTH, y)], rule, r#"stroke-width="0.7""#);
            self.text((-8.0, y + 4.0), "end", muted, "", label);
        }
        self.line([(0.0, HEIGHT), (WIDTH, HEIGHT)], muted, "");
        // Names that would touch take turns on two lines; numbers are left out instead.
        let mut free_from = [f64::MIN; 2];
        for (value, label) in &across.ticks {
            let (x, half) = (x_of(*value), text_width(label, TEXT) / 2.0);
            self.line([(x, HEIGHT), (x, HEIGHT + 4.0)], muted, "");
            let lines = if chart.categories.is_some() { 2 } else { 1 };
            if let Some(line) = free_from[..lines].iter().position(|&free| free <= x - half) {
                self.text((x, HEIGHT + 18.0 + 13.0 * line as f64), "middle", muted, "", label);
                free_from[line] = x + half + 6.0;
            }
        }
        self.text((WIDTH / 2.0, HEIGHT + 42.0), "middle", ink, "", &chart.against);

        // Over categories, series stand side by side, and no line joins them.
        let is_curve = chart.categories.is_none();
        let gap = (0.6 * WIDTH / (across.ticks.len() * panel.series.len()).max(1) as f64).min(16.0);
        for (series, points) in panel.series.iter().enumerate() {
            let colour = self.colour(series);
            let shift = series as f64 - (panel.series.len() - 1) as f64 / 2.0;
            let shift = if is_curve { 0.0 } else { gap * shift };
            let at = |point: &Point, y: f64| (x_of(point.x) + shift, y_of(y));
            let bounds = points.iter().filter_map(|point| Some(at(point, point.bound?)));
            if is_curve && points.len() > 1 {
                let upper = points.iter().map(|point| at(point, point.most()));
                let band =
                    coordinates(upper.chain(points.iter().rev().map(|it| at(it, it.least()))));
                _ = writeln!(
                    self.svg,
                    r#"<polygon points="{band}" fill="{colour}" opacity="0.16"/>"#
                );
                let means = points.iter().map(|point| at(point, point.mean()));
                self.line(means, colour, r#"stroke-width="1.8" stroke-linejoin="round""#);
                self.line(bounds, colour.mix(ink, 0.35), BOUND_DASHES);
            } else {
                for (x, y) in bounds {
                    self.line([(x - 8.0, y), (x + 8.0, y)], colour.mix(ink, 0.35), BOUND_DASHES);
                }
            }
            for point in points {
                self.line([at(point, point.least()), at(point, point.most())], colour, "");
                self.marker(at(point, point.mean()), series);
            }
        }
    }

    /// Draws the legend and the notes from `top` down, and gives the size of the whole picture.
    fn legend(&mut self, chart: &Chart, width: f64, top: f64) -> (f64, f64) {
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
            let sample = [(x, y), (x + SAMPLE, y)];
            match series {
                Some(series) => {
                    self.line(sample, self.colour(series), r#"stroke-width="1.8""#);
                    self.marker((x + SAMPLE / 2.0, y), series);
                }
                None => self.line(sample, muted, BOUND_DASHES),
            }
            self.text((x + SAMPLE + 8.0, y + 4.0), "start", ink, "", name);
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
            self.text((LEFT, y + 4.0), "start", muted, "", &note);
        }
        (widest.max(LEFT + text_width(&note, TEXT) + RIGHT), y + LINE)
    }
}

fn coordinates(points: impl IntoIterator<Item = (f64, f64)>) -> String {
    points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ")
}
