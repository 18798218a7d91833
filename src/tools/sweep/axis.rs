//! The axes of a plot: their ranges, scales and ticks.

use super::series::{Chart, Panel};

/// A latency axis ends at the highest latency below saturation, but within these multiples of the
/// latency at the lightest load.
const LATENCY_SHOWN: [f64; 2] = [3.0, 8.0];

/// Where values lie along one side of a panel, from 0 to 1.
pub struct Axis {
    pub range: (f64, f64),
    pub logarithmic: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    pub fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { libm::log2(value) } else { value };
        let (from, to) = (scale(self.range.0), scale(self.range.1));
        if from == to { 0.5 } else { (scale(value) - from) / (to - from) }
    }

    /// A tick at every size that was run, and logarithmic if they are more evenly spread that way.
    pub fn horizontal(chart: &Chart) -> Self {
        if let Some(names) = &chart.categories {
            let ticks = (0..).map(f64::from).zip(names.iter().cloned()).collect();
            return Self { range: (-0.4, names.len() as f64 - 0.6), logarithmic: false, ticks };
        }
        let points = chart.panels.iter().flat_map(|panel| panel.series.iter().flatten());
        let mut xs: Vec<f64> = points.map(|point| point.x).collect();
        xs.extend(chart.saturation.iter().flatten().flatten());
        xs.sort_by(f64::total_cmp);
        xs.dedup();
        let range = (xs.first().copied().unwrap_or(0.0), xs.last().copied().unwrap_or(1.0));
        if chart.saturation.is_some() {
            return Self::of_ticks(round_steps(range.0, range.1, 0.0), false);
        }
        let median = xs.get(xs.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
        let logarithmic =
            xs.len() > 2 && range.0 > 0.0 && median - range.0 < 0.25 * (range.1 - range.0);
        Self { range, logarithmic, ticks: xs.into_iter().map(|x| (x, show(x))).collect() }
    }

    /// From zero in round steps; logarithmic beside a logarithmic axis if the values span a lot.
    pub fn vertical(chart: &Chart, panel: &Panel, beside_logarithmic: bool) -> Self {
        let points = panel.series.iter().flatten();
        let values = points.flat_map(|point| point.values.iter().chain(&point.bound).copied());
        let (least, most) = (values.clone().fold(f64::MAX, f64::min), values.fold(0.0, f64::max));
        if let Some(ceiling) = latency_ceiling(chart, panel).filter(|&ceiling| ceiling < most) {
            return Self::of_ticks(round_steps(least, ceiling, 0.0), false);
        }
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
            round_steps(least, most, 0.1)
        };
        Self::of_ticks(ticks, logarithmic)
    }

    fn of_ticks(ticks: Vec<f64>, logarithmic: bool) -> Self {
        let range = (ticks[0], ticks[ticks.len() - 1]);
        Self { range, logarithmic, ticks: ticks.into_iter().map(|it| (it, show(it))).collect() }
    }
}

/// Ticks that cover zero and the two values, with `headroom` of a step to spare.
fn round_steps(least: f64, most: f64, headroom: f64) -> Vec<f64> {
    let least = least.min(0.0);
    let span = if most > least { most / 6.0 - least / 6.0 } else { 1.0 };
    let unit = 10f64.powi(libm::log10(span).floor() as i32);
    let step = unit * [1.0, 2.0, 5.0].into_iter().find(|it| it * unit >= span).unwrap_or(10.0);
    let from = (least / step).floor() as i32;
    let to = (most / step + headroom - 1e-9).ceil() as i32;
    (from..=to.clamp(from, from + 12)).map(|count| f64::from(count) * step).collect()
}

/// Past saturation, latency tells only how long the run was, and would flatten the rest of the curve.
fn latency_ceiling(chart: &Chart, panel: &Panel) -> Option<f64> {
    let saturation = chart.saturation.as_ref().filter(|_| panel.is_latency)?;
    let mut lightest = 0.0;
    let mut highest = 0.0;
    for (points, saturation) in panel.series.iter().zip(saturation) {
        let means =
            points.iter().filter(|it| saturation.is_none_or(|x| it.x < x)).map(|it| it.mean());
        lightest = means.clone().take(1).fold(lightest, f64::max);
        highest = means.fold(highest, f64::max);
    }
    let [least, most] = LATENCY_SHOWN.map(|times| times * lightest);
    (lightest > 0.0).then(|| highest.clamp(least, most))
}

/// A round number in few characters: `0.25`, `1024`, `20k`, `1.5M`.
pub fn show(value: f64) -> String {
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
