//! From a table's rows to curves: one figure against one parameter, gathered over seeds.

use super::table::{OK, PATTERN, PROCESSORS, PROGRAM, REASON, STATUS, Table};
use crate::data::{closest, quoted};
use crate::figure::BOUND;
use crate::source::Diagnostic;
use csv::StringRecord;
use indexmap::{IndexMap, IndexSet};

/// A program that has these figures measures a network under load, as `std/traffic` does.
const SATURATED: &str = "saturated";
const LOAD_FIGURES: [&str; 2] = ["mean_latency", "accepted"];

/// A column, or one divided by another: `steps`, `steps/n`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    column: String,
    per: Option<String>,
}

impl std::str::FromStr for Quantity {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (column, per) = text.rsplit_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
        Ok(Self { column: column.trim().into(), per: per.map(|per| per.trim().into()) })
    }
}

impl std::fmt::Display for Quantity {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.column)?;
        self.per.iter().try_for_each(|per| write!(out, " ÷ {per}"))
    }
}

/// What to plot or fit.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// Without any: latency and accepted load, or else `steps`, and `max_queue` if there were packets.
    pub figures: Vec<Quantity>,
    /// Without it: the variable of `fit`, or else the first parameter that varies.
    pub against: Option<String>,
    /// What the terms of a fit call the horizontal axis.
    pub variable: Option<String>,
    /// A program; each other's figure is shown as this one's divided by it.
    pub gain_over: Option<String>,
}

pub struct Chart {
    /// The column along the horizontal axis.
    pub against: String,
    /// Its values, if they are not numbers; a point's `x` is then a place in this list.
    pub categories: Option<Vec<String>>,
    /// The series' full names; then each without what they all have in common; then that.
    pub names: Vec<String>,
    pub labels: Vec<String>,
    pub common: String,
    pub panels: Vec<Panel>,
    /// For a load curve: each series' least `x` at which at least half of the seeds saturated.
    pub saturation: Option<Vec<Option<f64>>>,
    /// The failed runs, which are left out.
    pub failed: usize,
}

pub struct Panel {
    pub title: String,
    /// Whether it grows without bound once the network saturates.
    pub is_latency: bool,
    /// One for each label, in order of `x`.
    pub series: Vec<Vec<Point>>,
}

pub struct Point {
    pub x: f64,
    /// One for each seed.
    pub values: Vec<f64>,
    pub bound: Option<f64>,
}

impl Point {
    pub fn mean(&self) -> f64 {
        self.values.iter().sum::<f64>() / self.values.len() as f64
    }

    pub fn least(&self) -> f64 {
        self.values.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub fn most(&self) -> f64 {
        self.values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
}

fn number(cell: &str) -> Option<f64> {
    match super::table::truth(cell) {
        Some(truth) => Some(f64::from(truth)),
        None => cell.parse().ok().filter(|number: &f64| number.is_finite()),
    }
}

impl View {
    /// Finds mistaken names; the table need not have rows yet.
    pub fn validate(&self, table: &Table, programs: &[&str]) -> Result<(), Diagnostic> {
        let known = |what: &str, name: &str, names: Vec<&str>| {
            if names.contains(&name) {
                return Ok(());
            }
            let hint = closest(name, names.iter().copied()).map_or_else(
                || format!("there are {}", quoted(&names)),
                |near| format!("did you mean `{near}`?"),
            );
            Err(Diagnostic::new(format!("the sweep has no {what} `{name}`")).hint(hint))
        };
        let parameters = || table.parameters().iter().map(String::as_str);
        let figures = table.columns.iter().map(String::as_str).skip_while(|&it| it != REASON);
        let figures = figures.skip(1).filter(|&it| it != super::table::FINGERPRINT);
        for name in self.figures.iter().flat_map(|it| [&it.column].into_iter().chain(&it.per)) {
            known("figure", name, figures.clone().chain(parameters()).collect())?;
        }
        if let Some(name) = &self.against {
            known("parameter", name, parameters().chain([PROCESSORS, PATTERN]).collect())?;
        }
        if let Some(name) = self.named_variable(table) {
            known("parameter", name, parameters().chain([PROCESSORS]).collect())?;
            if let Some(against) = self.against.as_ref().filter(|&against| against != name) {
                let fact = format!("the terms are in `{name}`, but the axis is `{against}`");
                return Err(Diagnostic::new(fact).hint(format!("write the terms in `{against}`")));
            }
        }
        self.gain_over.iter().try_for_each(|name| known("program", name, programs.to_vec()))
    }

    /// The column that the terms of a fit name. `n` and `x` stand for any axis, if none is so called.
    fn named_variable(&self, table: &Table) -> Option<&str> {
        let name = self.variable.as_deref()?;
        let is_any = matches!(name, "n" | "x") && !table.parameters().iter().any(|it| it == name);
        (!is_any).then_some(name)
    }

    pub fn chart(&self, table: &Table) -> Result<Chart, Diagnostic> {
        let rows: Vec<&StringRecord> =
            table.rows.iter().filter(|row| table.cell(row, STATUS) == OK).collect();
        if rows.is_empty() {
            return Err(Diagnostic::new("no run succeeded, so there is nothing to plot or fit")
                .hint("the table's `reason` column says why"));
        }
        let distinct = |name: &str| -> IndexSet<&str> {
            rows.iter().map(|row| table.cell(row, name)).filter(|cell| !cell.is_empty()).collect()
        };
        let is_numeric = |name: &str| distinct(name).iter().all(|cell| cell.parse::<f64>().is_ok());
        let is_loaded = table.column(SATURATED).is_some();
        let against = self.against.as_deref().or(self.named_variable(table)).map(String::from);
        let against = against.unwrap_or_else(|| {
            let varying = || {
                table.parameters().iter().filter(|name| varies_within_a_program(table, &rows, name))
            };
            // A load is a fraction, unlike the sizes and buffers that are swept beside it.
            let is_fraction = |cell: &&str| number(cell).is_some_and(|it| it.fract() != 0.0);
            let load = varying().find(|name| is_loaded && distinct(name).iter().any(is_fraction));
            let parameter = load.or(varying().find(|name| is_numeric(name))).or(varying().next());
            parameter.map_or(PATTERN.into(), Clone::clone)
        });
        let categories: Option<IndexSet<&str>> = (!is_numeric(&against) || against == PATTERN)
            .then(|| rows.iter().map(|row| table.cell(row, &against)).collect());
        let x_of = |row| match (&categories, table.cell(row, &against)) {
            (Some(categories), cell) => categories.get_index_of(cell).map(|place| place as f64),
            (None, cell) => number(cell),
        };

        let splits = splitting_columns(table, &rows, &against);
        let mut groups: IndexMap<Vec<&str>, Vec<(f64, &StringRecord)>> = IndexMap::new();
        for (x, row) in rows.iter().filter_map(|&row| Some((x_of(row)?, row))) {
            let key = splits.iter().map(|name| table.cell(row, name)).collect();
            groups.entry(key).or_default().push((x, row));
        }
        let mut figures = self.figures.clone();
        if figures.is_empty() && is_loaded {
            let names = LOAD_FIGURES.into_iter().filter(|name| table.column(name).is_some());
            figures.extend(names.map(|name| Quantity { column: name.into(), per: None }));
        }
        if figures.is_empty() {
            let has_packets = distinct("max_queue").iter().any(|&queue| queue != "0");
            let names = ["steps"].into_iter().chain(has_packets.then_some("max_queue"));
            figures.extend(names.map(|name| Quantity { column: name.into(), per: None }));
        }
        let panel = |quantity: &Quantity| Panel {
            title: quantity.to_string(),
            is_latency: quantity.column.contains("latency"),
            series: groups.values().map(|rows| points(table, rows, quantity)).collect(),
        };
        let mut panels: Vec<Panel> = figures.iter().map(panel).collect();
        let mut keys: Vec<Vec<&str>> = groups.keys().cloned().collect();
        if let Some(baseline) = &self.gain_over {
            panels.iter_mut().for_each(|panel| *panel = panel.gains(&keys, baseline));
            keys.retain(|key| key[0] != baseline);
        }

        let is_load_curve = is_loaded && categories.is_none() && self.gain_over.is_none();
        let saturation =
            is_load_curve.then(|| groups.values().map(|rows| saturation(table, rows)).collect());

        let words = |key: &[&str], kept: &[bool]| {
            let differs = |part: usize| keys.iter().any(|other| other[part] != keys[0][part]);
            let parts = (0..splits.len()).filter(|&part| kept.contains(&differs(part)));
            let word = |part: usize| match splits[part] {
                PROGRAM | PATTERN => key[part].to_string(),
                name => format!("{name}={}", key[part]),
            };
            parts.filter(|&part| !key[part].is_empty()).map(word).collect::<Vec<_>>().join(", ")
        };
        Ok(Chart {
            names: keys.iter().map(|key| words(key, &[false, true])).collect(),
            labels: keys.iter().map(|key| words(key, &[true])).collect(),
            common: keys.first().map_or(String::new(), |key| words(key, &[false])),
            categories: categories.map(|it| it.into_iter().map(String::from).collect()),
            against,
            panels,
            saturation,
            failed: table.rows.len() - rows.len(),
        })
    }
}

fn varies_within_a_program(table: &Table, rows: &[&StringRecord], name: &str) -> bool {
    differs_among_equals(table, rows, name, &[PROGRAM])
}

/// Whether two rows that agree in the columns `equal` differ in the column `name`.
fn differs_among_equals(table: &Table, rows: &[&StringRecord], name: &str, equal: &[&str]) -> bool {
    let mut seen = rustc_hash::FxHashMap::default();
    rows.iter().any(|row| {
        let key: Vec<&str> = equal.iter().map(|column| table.cell(row, column)).collect();
        *seen.entry(key).or_insert(table.cell(row, name)) != table.cell(row, name)
    })
}

/// The columns that tell one curve from another, `program` first. A parameter that only follows
/// the others, such as a block size that defaults to n / 4, makes no curves of its own.
fn splitting_columns<'a>(
    table: &'a Table,
    rows: &[&StringRecord],
    against: &'a str,
) -> Vec<&'a str> {
    let mut settled = vec![against, PROGRAM];
    for name in table.parameters() {
        if differs_among_equals(table, rows, name, &settled) {
            settled.push(name);
        }
    }
    settled.extend(Some(PATTERN).filter(|&it| it != against));
    settled.split_off(1)
}

fn points(table: &Table, rows: &[(f64, &StringRecord)], quantity: &Quantity) -> Vec<Point> {
    let read = |row, column: &str| {
        let per = quantity.per.as_ref().map_or(Some(1.0), |per| number(table.cell(row, per)))?;
        Some(number(table.cell(row, column))? / per).filter(|value| value.is_finite())
    };
    let mut rows = rows.to_vec();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let bound = format!("{BOUND}{}", quantity.column);
    let point = |rows: &[(f64, _)]| Point {
        x: rows[0].0,
        values: rows.iter().filter_map(|&(_, row)| read(row, &quantity.column)).collect(),
        bound: rows.iter().filter_map(|&(_, row)| read(row, &bound)).reduce(f64::max),
    };
    rows.chunk_by(|a, b| a.0 == b.0).map(point).filter(|point| !point.values.is_empty()).collect()
}

fn saturation(table: &Table, rows: &[(f64, &StringRecord)]) -> Option<f64> {
    let shares = points(table, rows, &Quantity { column: SATURATED.into(), per: None });
    shares.iter().find(|share| share.mean() >= 0.5).map(|share| share.x)
}

impl Panel {
    /// For each series of another program, the baseline's mean divided by its values.
    fn gains(&self, keys: &[Vec<&str>], baseline: &str) -> Self {
        let keyed = || keys.iter().zip(&self.series);
        let gains = |(key, points): (&Vec<&str>, &Vec<Point>)| {
            // A parameter that only one of the two has is no difference.
            let differences = |other: &[&str]| {
                key.iter()
                    .zip(other)
                    .filter(|(a, b)| a != b && !a.is_empty() && !b.is_empty())
                    .count()
            };
            let bases = keyed().filter(|(other, _)| other[0] == baseline);
            let base = bases.min_by_key(|(other, _)| differences(other)).map_or(&[][..], |it| it.1);
            let gain = |point: &Point| {
                let base = base.iter().find(|it| it.x == point.x)?.mean();
                let values = point.values.iter().map(|value| base / value);
                let values: Vec<f64> = values.filter(|gain| gain.is_finite()).collect();
                (!values.is_empty()).then_some(Point { x: point.x, values, bound: None })
            };
            points.iter().filter_map(gain).collect()
        };
        Self {
            title: format!("gain in {} over {baseline}", self.title),
            is_latency: false,
            series: keyed().filter(|(key, _)| key[0] != baseline).map(gains).collect(),
        }
    }
}
