//! The ways in which a film can be coloured.

use super::film::{Film, LOAD, QUEUE, SOURCE, Variable, WAITS, number};
use crate::ir::{Kind, Type, Word};
use crate::picture::{Colour, Palette};
use crate::source::Diagnostic;
use serde::Serialize;

#[derive(Serialize)]
pub struct Colouring {
    /// What `--colour` calls it.
    pub name: String,
    pub title: String,
    pub subject: Subject,
    /// Unused for [`Subject::Queues`], which counts packets.
    pub values: Variable,
    pub scale: Scale,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Subject {
    Processors,
    Cells { site: usize },
    Packets,
    Queues,
    Links,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Scale {
    /// Values outside the range are grey; `clipped` says that there are some.
    Ramp { low: f64, high: f64, clipped: bool },
    /// A count; zero has no colour.
    Heat { high: f64 },
    /// A processor's place on a two-dimensional grid.
    Place { rows: usize, columns: usize },
    /// Values from `first` up, each with a name.
    Kinds { first: Word, names: Vec<String> },
}

impl Scale {
    /// The least and greatest value of a scale of magnitudes.
    pub fn ends(&self) -> (f64, f64) {
        match *self {
            Self::Ramp { low, high, .. } => (low, high),
            Self::Heat { high } => (0.0, high),
            Self::Place { .. } | Self::Kinds { .. } => (0.0, 0.0),
        }
    }

    /// `None` for a count of zero.
    pub fn colour(&self, value: f64, palette: &Palette) -> Option<Colour> {
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.5 };
        Some(match *self {
            Self::Ramp { low, high, .. } if (low..=high).contains(&value) => {
                Colour::along(&palette.ramp, share(value - low, high - low))
            }
            Self::Heat { .. } if value <= 0.0 => return None,
            Self::Heat { high } => Colour::along(&palette.heat, share(value, high)),
            Self::Place { rows, columns } if (0.0..(rows * columns) as f64).contains(&value) => {
                let [a, b, c, d] = palette.corners;
                let across = share((value as usize % columns) as f64, (columns - 1) as f64);
                let down = share((value as usize / columns) as f64, (rows - 1) as f64);
                a.mix(b, across).mix(c.mix(d, across), down)
            }
            Self::Kinds { first, .. } if value >= first as f64 => {
                palette.series[(value - first as f64) as usize % palette.series.len()]
            }
            _ => palette.rule,
        })
    }
}

/// Every colouring that the film offers, the most telling one first.
pub fn colourings(film: &Film) -> Vec<Colouring> {
    let cast = &film.cast;
    let mut all: Vec<Colouring> = Vec::new();
    let mut add = |name: &str, title: String, subject, values: &Variable, scale: Option<Scale>| {
        // A program's own names win; ours step aside.
        let name = match all.iter().any(|known| known.name == name) {
            true => format!("{name}#2"),
            false => name.into(),
        };
        let scale = scale.unwrap_or_else(|| natural_scale(film, values));
        all.push(Colouring { name, title, subject, values: values.clone(), scale });
    };
    let own = |ty, track| Variable { name: String::new(), ty, len: 1, track };

    for variable in cast.variables.iter().filter(|variable| variable.len > 0) {
        add(&variable.name, variable.name.clone(), Subject::Processors, variable, None);
    }
    for memory in &cast.memories {
        for column in &memory.columns {
            let name = match memory.columns.len() {
                1 => memory.name.clone(),
                _ => format!("{}.{}", memory.name, column.name),
            };
            add(&name, name.clone(), Subject::Cells { site: memory.site }, column, None);
        }
    }
    for column in &cast.columns {
        let title = match column.name.as_str() {
            "dest" => "destination".into(),
            name => format!("packet's {name}"),
        };
        add(&column.name, title, Subject::Packets, column, None);
    }
    if cast.tracks[QUEUE].len() > 0 {
        let counts = own(Type::Int, QUEUE);
        add("source", "source".into(), Subject::Packets, &own(Type::Node, SOURCE), None);
        let scale = Scale::Heat { high: film.peak.packets.into() };
        add("queue", "queue length".into(), Subject::Queues, &counts, Some(scale));
        if cast.queues.len() > 1 {
            let names = cast.queues.iter().map(|queue| queue.name.clone()).collect();
            let scale = Scale::Kinds { first: 1, names };
            add("kind", "packet's queue".into(), Subject::Packets, &counts, Some(scale));
        }
        let high = cast.tracks[WAITS].extent.greatest();
        let scale = Scale::Ramp { low: 0.0, high: high.max(1.0), clipped: false };
        add("waits", "steps waited".into(), Subject::Packets, &own(Type::Int, WAITS), Some(scale));
    }
    // A PRAM has no links, but even one without any state needs a colouring.
    let has_state = cast.variables.iter().any(|variable| variable.len > 0)
        || cast.memories.iter().any(|memory| !memory.columns.is_empty());
    if !matches!(film.program.topology.kind, Kind::Pram { .. }) || !has_state {
        let scale = Scale::Heat { high: cast.tracks[LOAD].extent.greatest() };
        add("load", "link load".into(), Subject::Links, &own(Type::Int, LOAD), Some(scale));
    }

    let telling = |colouring: &Colouring| {
        let values = &colouring.values;
        let varies = cast.tracks[values.track].varies;
        let lasts = film.contexts.iter().all(|context| context.live.contains(&values.track));
        match colouring.subject {
            Subject::Packets if values.name == "dest" => 0,
            Subject::Processors | Subject::Cells { .. } if varies && cast.columns.is_empty() => {
                1 + u8::from(!lasts)
            }
            Subject::Packets => 3,
            Subject::Processors | Subject::Cells { .. } => 4,
            Subject::Queues | Subject::Links => 5,
        }
    };
    if let Some(best) = (0..all.len()).min_by_key(|&k| telling(&all[k])) {
        all[..=best].rotate_right(1);
    }
    all
}

/// The place in `all` of the colouring that the user named.
pub fn find(all: &[Colouring], name: Option<&str>) -> Result<usize, Diagnostic> {
    let Some(name) = name else { return Ok(0) };
    let by_name = all.iter().position(|colouring| colouring.name == name);
    let loose = name.replace(['-', '_'], " ");
    let by_title = || all.iter().position(|it| it.title.eq_ignore_ascii_case(&loose));
    by_name.or_else(by_title).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|colouring| colouring.name.as_str()).collect();
        Diagnostic::new(format!("this run has nothing called `{name}` to colour by"))
            .hint(format!("choose from {}", names.join(", ")))
    })
}

fn natural_scale(film: &Film, values: &Variable) -> Scale {
    let topology = &film.program.topology;
    match (values.ty, topology.kind, &topology.dims[..]) {
        (Type::Bool, ..) => Scale::Kinds { first: 0, names: vec!["false".into(), "true".into()] },
        (Type::Link, ..) if topology.links() < 8 => {
            let names = (-1..topology.links() as Word).map(|link| topology.link_name(link));
            Scale::Kinds { first: -1, names: names.collect() }
        }
        (Type::Node, Kind::Grid { .. }, &[rows, columns]) if rows.min(columns) > 1 => {
            Scale::Place { rows, columns }
        }
        (Type::Node, ..) => {
            Scale::Ramp { low: 0.0, high: (topology.size() - 1) as f64, clipped: false }
        }
        _ => {
            let (low, high, clipped) = film.cast.tracks[values.track].extent.range();
            Scale::Ramp { low, high, clipped }
        }
    }
}

impl Colouring {
    /// The numbers that a processor, cell or packet holds.
    pub fn numbers(&self, state: &[Vec<Word>], holder: usize) -> impl Iterator<Item = f64> {
        let Variable { ty, len, track, .. } = self.values;
        state[track][holder * len..][..len].iter().map(move |&word| number(ty, word))
    }
}

/// A number short enough to stand in a picture.
pub fn brief(value: f64) -> String {
    let text = match value.abs() {
        size if !size.is_finite() || (size < 1e7 && value.fract() == 0.0) => format!("{value}"),
        size if !(1e-3..1e5).contains(&size) => format!("{value:.1e}"),
        size => {
            let scale = 10f64.powi((2 - size.log10().floor() as i32).max(0));
            format!("{}", (value * scale).round() / scale)
        }
    };
    text.replace('-', "−")
}
