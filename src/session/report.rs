//! The figures of a run, under the names that scripts rely on.

use crate::ir::{Parameter, Type, Word};
use crate::machine::Machine;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// What a run has counted and checked so far. It serializes as `mesh run --json` prints it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub program: String,
    #[serde(default)]
    pub status: RunStatus,
    /// Why the run failed or stopped: its first failed check, or else its error.
    pub error: Option<String>,
    pub params: IndexMap<String, Parameter>,
    pub seed: u64,
    pub processors: usize,
    pub steps: u64,
    /// Link crossings by packets.
    pub hops: u64,
    /// The most packets at one processor.
    pub max_queue: u64,
    /// Absent if there never was a packet.
    pub max_queue_at: Option<QueuePeak>,
    /// The most words over one directed link in one step.
    pub max_words: u64,
    /// The most words at one processor.
    pub max_memory: u64,
    pub barriers: u64,
    pub random_draws: u64,
    /// The rows of each `input const`, which every processor knows for free.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub tables: IndexMap<String, usize>,
    /// Present if the program has a `cut`. A link that goes both ways is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub links_cut: Option<u64>,
    /// Only with buffers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flit_hops: Option<u64>,
    /// Whether rules follow shortest paths, which every processor then knows for free.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub routing_table: bool,
    #[serde(flatten)]
    pub pram: Option<PramFigures>,
    pub phases: Vec<PhaseFigures>,
    /// The program's own `figure`s. One that is absent is null.
    pub figures: IndexMap<String, serde_json::Value>,
    pub checks: Vec<CheckResult>,
    /// Absent from traces, which must not differ from run to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<Seconds>,
}

/// How far a run has come. Only under `Ok` are its figures and checks complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// It came to its end, and every check held.
    Ok,
    /// A check failed, or the run stopped with an error.
    Failed,
    /// Flits in full buffers wait for each other in a circle.
    Deadlock,
    Interrupted,
    /// It is between steps, and nothing has failed so far.
    Paused,
    /// A report that was stored without a status.
    #[default]
    Unknown,
}

/// Where and when `max_queue` was first reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuePeak {
    pub node: u32,
    pub step: u64,
}

/// The figures that only a PRAM has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PramFigures {
    /// Processor-steps with a read or a write.
    pub work: u64,
    pub multicasts: u64,
    pub decodes: u64,
    pub rom_reads: u64,
}

/// All phases of one name together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PhaseFigures {
    pub name: String,
    pub steps: u64,
    pub max_queue: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub message: String,
    pub ok: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    /// From the loaded input to the final state, compiling included; not files or checks.
    pub simulate: f64,
    pub total: f64,
}

impl Report {
    /// The report as it stands now, without timings. [`Outcome`](super::Outcome) adds the status.
    pub(crate) fn of(machine: &Machine) -> Self {
        let (program, observed) = (machine.program(), machine.observations());
        let counted = machine.figures();
        let value = |figure: Option<(Word, Type)>| match figure {
            None => serde_json::Value::Null,
            Some((word, Type::Float)) => f64::from_bits(word as u64).into(),
            Some((word, Type::Bool)) => (word != 0).into(),
            Some((word, Type::Int | Type::Node | Type::Link)) => word.into(),
        };
        Self {
            program: program.name.clone(),
            status: RunStatus::Unknown,
            error: None,
            params: program.params.clone(),
            seed: machine.settings().seed,
            processors: program.topology.size(),
            steps: counted.steps,
            hops: counted.hops,
            max_queue: counted.max_queue,
            max_queue_at: counted.max_queue_at.map(|it| QueuePeak { node: it.node, step: it.step }),
            max_words: counted.max_words,
            max_memory: counted.max_memory,
            barriers: counted.barriers,
            random_draws: counted.random_draws,
            tables: program.free_tables.clone(),
            flit_hops: program.topology.buffers.map(|_| counted.flit_hops),
            links_cut: program.topology.may_fail.then_some(counted.links_cut),
            routing_table: program.topology.has_routing_table,
            pram: program.topology.access().is_some().then_some(PramFigures {
                work: counted.work,
                multicasts: counted.multicasts,
                decodes: counted.decodes,
                rom_reads: counted.rom_reads,
            }),
            phases: (counted.phases.into_iter())
                .map(|it| PhaseFigures { name: it.name, steps: it.steps, max_queue: it.max_queue })
                .collect(),
            figures: observed.figures.iter().map(|(name, &it)| (name.clone(), value(it))).collect(),
            checks: (observed.checks.iter())
                .map(|it| CheckResult { message: it.message.clone(), ok: it.ok })
                .collect(),
            seconds: None,
        }
    }

    /// The counts that apply to this machine, by name, in the order of the JSON.
    pub fn counts(&self) -> Vec<(&'static str, u64)> {
        let mut counts = vec![
            ("steps", self.steps),
            ("hops", self.hops),
            ("max_queue", self.max_queue),
            ("max_words", self.max_words),
            ("max_memory", self.max_memory),
            ("barriers", self.barriers),
            ("random_draws", self.random_draws),
        ];
        counts.extend(self.flit_hops.map(|count| ("flit_hops", count)));
        counts.extend(self.links_cut.map(|count| ("links_cut", count)));
        counts.extend(self.pram.iter().flat_map(|pram| {
            [
                ("work", pram.work),
                ("multicasts", pram.multicasts),
                ("decodes", pram.decodes),
                ("rom_reads", pram.rom_reads),
            ]
        }));
        counts
    }
}
