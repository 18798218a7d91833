//! Least-squares fits of a figure's growth: a leading term and a lower-order one.
//!
//! Each size gives one point, its mean over seeds, so more seeds never pass for more sizes.

use super::series::{Chart, Point};
use super::term::{Term, Terms, term};
use std::fmt::Write;

/// Below this, a margin or a coefficient is only rounding.
const EXACT: f64 = 1e-7;

const ONE: Term = term(0, 1, 0);

/// What is tried, in order of preference.
const LEADING: [Term; 10] = [
    ONE,
    term(0, 1, 1),
    term(1, 1, 0),
    term(1, 1, 1),
    term(2, 1, 0),
    term(1, 2, 0),
    term(0, 1, 2),
    term(1, 1, 2),
    term(2, 1, 1),
    term(3, 1, 0),
];
const LOWER: [Term; 8] = [
    ONE,
    term(1, 1, 0),
    term(1, 2, 0),
    term(0, 1, 1),
    term(2, 3, 0),
    term(3, 4, 0),
    term(1, 1, 1),
    term(2, 1, 0),
];

struct Fit {
    terms: Vec<Term>,
    coefficients: Vec<f64>,
    /// Half the width of each coefficient's 95% interval.
    margins: Vec<f64>,
    squared_error: f64,
    /// How much more squared error another model may have, and be as likely.
    tolerance: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// What is left of `vector` once its parts along the orthogonal `basis` are taken away.
fn remainder(mut vector: Vec<f64>, basis: &[Vec<f64>]) -> Vec<f64> {
    for axis in basis {
        let share = dot(&vector, axis) / dot(axis, axis);
        vector.iter_mut().zip(axis).for_each(|(value, along)| *value -= share * along);
    }
    vector
}

/// The 97.5th percentile of Student's t.
fn student(freedom: usize) -> f64 {
    const TABLE: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
    let v = freedom as f64;
    TABLE.get(freedom - 1).copied().unwrap_or(1.96 + 2.372 / v + 3.1 / (v * v))
}

impl Fit {
    /// `None` unless there are more points than terms, and the points tell the terms apart.
    fn of(terms: &[Term], points: &[Point]) -> Option<Self> {
        let freedom = points.len().checked_sub(terms.len()).filter(|&it| it > 0)?;
        let column = |term: &Term| points.iter().map(|point| term.at(point.x)).collect::<Vec<_>>();
        let means: Vec<f64> = points.iter().map(Point::mean).collect();

        // A coefficient is the slope along the part of its column that no other column explains.
        let own_part = |k: usize| {
            let mut basis = Vec::new();
            for other in (0..terms.len()).filter(|&other| other != k) {
                basis.push(remainder(column(&terms[other]), &basis));
            }
            let whole = column(&terms[k]);
            let part = remainder(whole.clone(), &basis);
            (dot(&part, &part) > 1e-20 * dot(&whole, &whole)).then_some((part, basis))
        };
        let parts = (0..terms.len()).map(own_part).collect::<Option<Vec<_>>>()?;
        let slope = |(part, basis): &(Vec<f64>, Vec<Vec<f64>>)| {
            dot(part, &remainder(means.clone(), basis)) / dot(part, part)
        };
        let coefficients: Vec<f64> = parts.iter().map(slope).collect();
        let residual = |point: &Point| {
            let values: Vec<f64> = terms.iter().map(|term| term.at(point.x)).collect();
            point.mean() - dot(&coefficients, &values)
        };
        let squared_error: f64 = points.iter().map(|point| residual(point).powi(2)).sum();

        // A few points may lie on the curve by luck, but then their seeds still scatter.
        let scatter = points.iter().map(variance_of_mean).sum::<f64>() / points.len() as f64;
        let tolerance =
            (student(freedom).powi(2) * squared_error / freedom as f64).max(4.0 * scatter);
        let margins = parts.iter().map(|(part, _)| (tolerance / dot(part, part)).sqrt()).collect();
        let tolerance = tolerance + 1e-20 * dot(&means, &means);
        let fit = Self { terms: terms.to_vec(), coefficients, margins, squared_error, tolerance };
        fit.squared_error.is_finite().then_some(fit)
    }

    /// The fits that the data cannot tell from the best one, the most preferred first.
    fn plausible(points: &[Point]) -> Vec<Self> {
        let models = LEADING.into_iter().flat_map(|leading| {
            let lower = LOWER.into_iter().filter(move |lower| lower.is_below(leading));
            lower.map(move |lower| vec![leading, lower]).chain((leading == ONE).then(|| vec![ONE]))
        });
        // With two terms nothing is checked by fewer than three points, so neither is one term.
        let mut fits: Vec<Self> = models
            .filter(|_| points.len() > 2)
            .filter_map(|terms| Self::of(&terms, points))
            .collect();
        // A curve that turns down for good explains no growth.
        fits.retain(|fit| fit.coefficients[0] > 0.0 || fit.terms == [ONE]);
        let best = fits.iter().min_by(|a, b| a.squared_error.total_cmp(&b.squared_error));
        let limit = best.map_or(0.0, |best| best.squared_error + best.tolerance);
        fits.retain(|fit| fit.squared_error <= limit);
        // Three points can lie exactly on two curves; a count is seldom a difference of terms.
        fits.sort_by_key(|fit| fit.is_exact() && fit.coefficients.iter().any(|&it| it < -EXACT));
        // The leading coefficient depends on the lower term, so its interval covers them all.
        if let [first, rivals @ ..] = &mut fits[..] {
            for rival in rivals.iter().filter(|rival| rival.terms[0] == first.terms[0]) {
                let reach =
                    (rival.coefficients[0] - first.coefficients[0]).abs() + rival.margins[0];
                first.margins[0] = first.margins[0].max(reach);
            }
        }
        fits
    }

    fn is_exact(&self) -> bool {
        self.margins[0] < EXACT
    }

    fn formula(&self, x: &str) -> String {
        let parts = self.terms.iter().zip(&self.coefficients).zip(&self.margins);
        let parts = parts.map(|((term, &coefficient), &margin)| {
            format!("{}{}", with_margin(coefficient, margin), term.name(x))
        });
        parts.collect::<Vec<_>>().join(" + ")
    }
}

fn variance_of_mean(point: &Point) -> f64 {
    let (mean, count) = (point.mean(), point.values.len() as f64);
    let squares: f64 = point.values.iter().map(|value| (value - mean).powi(2)).sum();
    if count > 1.0 { squares / (count - 1.0) / count } else { 0.0 }
}

/// `(2.013 ± 0.042)`: to two digits of the margin.
fn with_margin(value: f64, margin: f64) -> String {
    let is_exact = margin < EXACT * value.abs().max(1.0);
    let decimals =
        if is_exact { 3 } else { (1.0 - margin.log10().floor()).clamp(0.0, 8.0) as usize };
    let value = if value.abs() < 0.5 / 10f64.powi(decimals as i32) { 0.0 } else { value };
    format!("({value:.decimals$} ± {margin:.decimals$})")
}

/// One line for each figure and series.
pub fn describe_fits(chart: &Chart, terms: &Terms) -> String {
    let x = &chart.against;
    let mut text = String::new();
    for (series, name) in chart.names.iter().enumerate() {
        _ = writeln!(text, "{name}");
        for panel in &chart.panels {
            let points = if chart.categories.is_some() { &[][..] } else { &panel.series[series] };
            let fits = match &terms.list[..] {
                [] => Fit::plausible(points),
                terms => Fit::of(terms, points).into_iter().collect(),
            };
            let Some(fit) = fits.first() else {
                let needed = if terms.list.is_empty() { 3 } else { terms.list.len() + 1 };
                let cause = match points.len() < needed {
                    true => format!("it needs at least {needed} values of a numeric parameter"),
                    false => format!("these values of {x} do not tell its terms apart"),
                };
                _ = writeln!(text, "  {}: no fit, as {cause}", panel.title);
                continue;
            };
            _ = writeln!(text, "  {} = {}", panel.title, fit.formula(x));
            // The most preferred lower-order term is not always the one that fits best.
            let rivals = fits.iter().filter(|rival| rival.terms[0] == fit.terms[0]);
            let best = rivals.min_by(|a, b| a.squared_error.total_cmp(&b.squared_error));
            let best = best.filter(|best| best.terms != fit.terms && !fit.is_exact());
            let grows_otherwise =
                |it: &&Fit| it.terms[0] != fit.terms[0] && it.coefficients[0] > EXACT;
            for rival in best.into_iter().chain(fits.iter().find(grows_otherwise)) {
                _ = writeln!(text, "    or as well {}", rival.formula(x));
            }
        }
    }
    text + "Least squares on the means over seeds, with 95% intervals; logarithms are binary.\n"
}
