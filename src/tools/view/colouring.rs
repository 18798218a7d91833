//! The ways in which a film can be coloured.

use super::film::{Film, LOAD, QUEUE, SOURCE, Variable, WAITS};
use super::layout::Notation;
use crate::ir::{Kind, Topology, Type, Word};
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
    /// What processors and cells show. If the subject is packets, only while there are none.
    pub layers: Vec<Layer>,
    pub scale: Scale,
    /// Says what the numbers in a picture are.
    pub numbers: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// Processors or memory cells.
    Sites,
    Packets,
    Queues,
    Links,
}

/// A variable, or a field of a memory, whose holders are the sites from `site` on.
#[derive(Serialize)]
pub struct Layer {
    pub site: usize,
    pub values: Variable,
    /// If not, it shows only as numbers.
    pub coloured: bool,
}

#[derive(Clone, Serialize)]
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

    /// Stretches a scale of magnitudes over the values of another.
    fn include(&mut self, other: &Self) {
        match (self, other) {
            (Self::Heat { high }, Self::Heat { high: other }) => *high = high.max(*other),
            (
                Self::Ramp { low, high, clipped },
                Self::Ramp { low: from, high: to, clipped: cut },
            ) => {
                *low = low.min(*from);
                *high = high.max(*to);
                *clipped |= cut;
            }
            _ => {}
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
        let layers = layers(film, subject, values);
        let mut scale = scale.unwrap_or_else(|| natural_scale(film, values));
        for layer in layers.iter().filter(|layer| layer.coloured) {
            scale.include(&natural_scale(film, &layer.values));
        }
        let is_shared = subject == Subject::Packets && !layers.is_empty();
        let title = if is_shared { format!("{}, carried or at rest", values.name) } else { title };
        let numbers = explain_numbers(film, &title, values, &layers);
        all.push(Colouring {
            name,
            title,
            subject,
            values: values.clone(),
            layers,
            scale,
            numbers,
        });
    };
    let own = |ty, track| Variable { name: String::new(), ty, len: 1, track };

    for variable in cast.variables.iter().filter(|variable| variable.len > 0) {
        add(&variable.name, variable.name.clone(), Subject::Sites, variable, None);
    }
    for memory in &cast.memories {
        for column in &memory.columns {
            let name = match memory.columns.len() {
                1 => memory.name.clone(),
                _ => format!("{}.{}", memory.name, column.name),
            };
            add(&name, name.clone(), Subject::Sites, column, None);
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

    let first_changes = film.reel.frames.first().map_or(&[][..], |frame| &frame.changes);
    let starts_with = |track| first_changes.iter().any(|&(own, _)| own == track);
    let telling = |colouring: &Colouring| {
        let values = &colouring.values;
        let varies = cast.tracks[values.track].varies;
        let lasts = film.contexts.iter().all(|context| context.live.contains(&values.track));
        let is_given =
            || colouring.layers.iter().any(|it| it.coloured && starts_with(it.values.track));
        match colouring.subject {
            Subject::Packets if values.name == "dest" && starts_with(QUEUE) => 0,
            // The input is in a variable, and packets only carry it about.
            Subject::Packets if !starts_with(QUEUE) && is_given() => 1,
            Subject::Sites
                if varies
                    && !starts_with(QUEUE)
                    && lasts
                    && is_given()
                    && !cast.columns.is_empty() =>
            {
                2
            }
            Subject::Packets if values.name == "dest" => 3,
            Subject::Sites if varies && cast.columns.is_empty() => 4 + u8::from(!lasts),
            Subject::Packets => 6,
            Subject::Sites => 7,
            Subject::Queues | Subject::Links => 8,
        }
    };
    if let Some(best) = (0..all.len()).min_by_key(|&k| telling(&all[k])) {
        all[..=best].rotate_right(1);
    }
    all
}

/// Whatever else has the name of the chosen values shows on their scale. A memory without such a
/// field shows its first as numbers.
fn layers(film: &Film, subject: Subject, chosen: &Variable) -> Vec<Layer> {
    let cast = &film.cast;
    let is_alike =
        |it: &&Variable| (&it.name, it.ty, it.len, chosen.len) == (&chosen.name, chosen.ty, 1, 1);
    let pick = |site: usize, among: &[Variable]| {
        let own = among.iter().find(|it| it.track == chosen.track);
        let values = own.or_else(|| among.iter().find(is_alike))?.clone();
        Some(Layer { site, values, coloured: true })
    };
    let mut layers = Vec::new();
    if matches!(subject, Subject::Sites | Subject::Packets) {
        layers.extend(pick(0, &cast.variables));
    }
    for memory in &cast.memories {
        // The one field of a memory of plain words has a name that no program gave it.
        let is_named =
            memory.columns.len() > 1 || memory.columns.iter().any(|it| it.track == chosen.track);
        let first = memory.columns.first().cloned();
        let numbers = first.map(|values| Layer { site: memory.site, values, coloured: false });
        layers.extend(pick(memory.site, &memory.columns).filter(|_| is_named).or(numbers));
    }
    layers
}

fn explain_numbers(film: &Film, title: &str, chosen: &Variable, layers: &[Layer]) -> String {
    let topology = &film.program.topology;
    let form = match (chosen.ty, Notation::of(topology), topology.kind) {
        _ if chosen.len > 1 => ", word by word",
        (Type::Bool, ..) => ", as 0 or 1",
        (Type::Node, Notation::Vertex, _) => ", as the file names it",
        (Type::Node, Notation::Binary, _) => ", in binary",
        (Type::Node, Notation::Coordinates, Kind::Butterfly { .. }) => ", as row,level",
        (Type::Node, Notation::Coordinates, _) if topology.dims.len() == 2 => ", as row,column",
        (Type::Node, Notation::Coordinates, _) => ", as coordinates",
        _ => "",
    };
    let mut text = format!("{title}{form}");
    for memory in &film.cast.memories {
        let layer =
            layers.iter().find(|it| memory.columns.iter().any(|own| own.track == it.values.track));
        match layer.filter(|layer| layer.values.track != chosen.track) {
            Some(Layer { coloured: true, .. }) => text += &format!(", also in {}", memory.name),
            Some(Layer { values, .. }) if memory.columns.len() > 1 => {
                text += &format!("; in {}: {}", memory.name, values.name);
            }
            Some(_) => text += &format!("; in {}: its value", memory.name),
            None => {}
        }
    }
    text
}

/// Gives the colourings that two runs both have one scale, so that a colour means one thing.
pub fn share_scales(own: &mut [Colouring], others: &mut [Colouring]) {
    // One run may keep its keys in a variable, and the other carry them in packets.
    if own[0].values.name == others[0].values.name {
        for all in [&mut *own, &mut *others] {
            let plain = all.iter().position(|it| it.name == all[0].values.name);
            if let Some(Ok([first, plain])) = plain.map(|place| all.get_disjoint_mut([0, place])) {
                std::mem::swap(&mut first.name, &mut plain.name);
            }
        }
    }
    for colouring in own {
        if let Some(other) = others.iter_mut().find(|other| other.name == colouring.name) {
            colouring.scale.include(&other.scale);
            other.scale.include(&colouring.scale);
        }
    }
}

/// The name of the colouring that the user means, in any of the runs.
pub fn find<'a>(runs: &'a [Vec<Colouring>], name: &str) -> Result<&'a str, Diagnostic> {
    let all = || runs.iter().flatten();
    let loose = name.replace(['-', '_'], " ");
    let by_title = || all().find(|it| it.title.eq_ignore_ascii_case(&loose));
    let found = all().find(|it| it.name == name).or_else(by_title).ok_or_else(|| {
        let names: indexmap::IndexSet<_> = all().map(|it| it.name.as_str()).collect();
        Diagnostic::new(format!("this run has nothing called `{name}` to colour by"))
            .hint(format!("choose from {}", Vec::from_iter(names).join(", ")))
    });
    found.map(|it| it.name.as_str())
}

/// The run's colouring of this name, or else its most telling one.
pub fn named<'a>(all: &'a [Colouring], name: &str) -> &'a Colouring {
    all.iter().find(|it| it.name == name).unwrap_or(&all[0])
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

/// A value as it stands in a picture. The number of a link would mean nothing there.
pub fn label(topology: &Topology, ty: Type, value: f64) -> Option<String> {
    match ty {
        Type::Link => None,
        Type::Node if (0.0..topology.size() as f64).contains(&value) => {
            Some(Notation::of(topology).write(topology, value as u32))
        }
        _ => Some(brief(value)),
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
