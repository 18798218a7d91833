//! The numbers that a program's runs give, known by name before any run.

use crate::ir::{Measure, OpKind, Program, Type, Word};
use crate::machine::{Figures, Machine};

#[derive(Clone, Debug, PartialEq)]
pub enum Figure {
    Count(Measure),
    /// Where and when `max_queue` was first reached.
    PeakNode,
    PeakStep,
    /// One of the program's `figure`s.
    Own(String),
    /// The least E of the program's checks of the form `steps <= E`.
    Bound(Measure),
}

const COUNTS: [(&str, Measure); 7] = [
    ("steps", Measure::Steps),
    ("hops", Measure::Hops),
    ("max_queue", Measure::MaxQueue),
    ("max_words", Measure::MaxWords),
    ("max_memory", Measure::MaxMemory),
    ("barriers", Measure::Barriers),
    ("random_draws", Measure::RandomDraws),
];

const PRAM_COUNTS: [(&str, Measure); 4] = [
    ("work", Measure::Work),
    ("multicasts", Measure::Multicasts),
    ("decodes", Measure::Decodes),
    ("rom_reads", Measure::RomReads),
];

const FLIT_HOPS: (&str, Measure) = ("flit_hops", Measure::FlitHops);

/// What a bound's name starts with.
pub const BOUND: &str = "bound.";

impl Figure {
    /// Every figure that a run of `program` may have.
    pub fn all_of(program: &Program) -> Vec<Self> {
        let is_pram = program.topology.access().is_some();
        let counts = COUNTS.into_iter().chain(PRAM_COUNTS.into_iter().filter(|_| is_pram));
        let counts = counts.chain(program.topology.buffers.map(|_| FLIT_HOPS));
        let mut figures: Vec<Self> = counts.map(|(_, measure)| Self::Count(measure)).collect();
        if !program.queues.is_empty() {
            figures.extend([Self::PeakNode, Self::PeakStep]);
        }
        for op in program.body.iter() {
            op.walk(&mut |op| {
                let found = match &op.kind {
                    OpKind::Figure { name, .. } => vec![Self::Own(name.clone())],
                    OpKind::Check { bound: Some((of, ..)), .. } => vec![Self::Bound(of.clone())],
                    OpKind::Phase(name, _) => {
                        let queue = Measure::PhaseMaxQueue(name.clone());
                        let queue = Some(queue).filter(|_| !program.queues.is_empty());
                        let measures = [Measure::PhaseSteps(name.clone())].into_iter().chain(queue);
                        measures.map(Self::Count).collect()
                    }
                    _ => vec![],
                };
                for figure in found {
                    if !figures.contains(&figure) {
                        figures.push(figure);
                    }
                }
            });
        }
        figures
    }

    /// Whether it is one of the machine's counts over the whole run.
    pub fn is_total(&self) -> bool {
        self.rank() == 0
    }

    /// Orders figures by kind, the most used first.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Count(Measure::PhaseSteps(_) | Measure::PhaseMaxQueue(_)) => 4,
            Self::Count(_) => 0,
            Self::Own(_) => 1,
            Self::Bound(_) => 2,
            Self::PeakNode | Self::PeakStep => 3,
        }
    }

    /// The report's name for it, with a dot where the report nests.
    pub fn name(&self) -> String {
        let counts = || COUNTS.into_iter().chain(PRAM_COUNTS).chain([FLIT_HOPS]);
        match self {
            Self::Count(Measure::PhaseSteps(phase)) => format!("phases.{phase}.steps"),
            Self::Count(Measure::PhaseMaxQueue(phase)) => format!("phases.{phase}.max_queue"),
            Self::Count(measure) => counts().filter(|it| it.1 == *measure).map(|it| it.0).collect(),
            Self::PeakNode => "max_queue_at.node".into(),
            Self::PeakStep => "max_queue_at.step".into(),

            Self::Own(name) => name.clone(),
            Self::Bound(measure) => format!("{BOUND}{}", Self::Count(measure.clone()).name()),
        }
    }

    /// Its value in a run, if it has one; `counts` are the machine's figures.
    pub fn read(&self, machine: &Machine, counts: &Figures) -> Option<Value> {
        let int = |count: u64| Value { word: count as Word, ty: Type::Int };
        let observations = machine.observations();
        match self {
            Self::Count(measure) => Some(int(counts.measure(measure))),
            Self::PeakNode => counts.max_queue_at.map(|peak| int(peak.node.into())),
            Self::PeakStep => counts.max_queue_at.map(|peak| int(peak.step)),
            Self::Own(name) => observations.figures.get(name)?.map(|(word, ty)| Value { word, ty }),
            Self::Bound(measure) => {
                let bounds = observations.checks.iter().filter_map(|check| check.bound.as_ref());
                let least = bounds.filter(|it| it.0 == *measure).map(|it| it.1).reduce(f64::min)?;
                let float = Value { word: least.to_bits() as Word, ty: Type::Float };
                Some(if least.fract() == 0.0 {
                    Value { word: least as Word, ty: Type::Int }
                } else {
                    float
                })
            }
        }
    }
}

/// Whether the machine itself counts a figure of this name.
pub fn is_count(name: &str) -> bool {
    COUNTS.iter().chain(&PRAM_COUNTS).any(|count| count.0 == name)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    word: Word,
    ty: Type,
}

impl Value {
    pub fn number(self) -> f64 {
        if self.ty == Type::Float { f64::from_bits(self.word as u64) } else { self.word as f64 }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&crate::data::show_word(self.ty, self.word))
    }
}
