//! The counts of a run.

use super::packets::Load;
use crate::ir::Measure;
use indexmap::IndexMap;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Figures {
    pub steps: u64,
    pub hops: u64,
    pub flit_hops: u64,
    pub max_queue: u64,
    /// The earliest step, then the lowest processor, at which `max_queue` was reached.
    pub max_queue_at: Option<QueuePeak>,
    pub max_words: u64,
    pub max_memory: u64,
    pub work: u64,
    pub barriers: u64,
    pub random_draws: u64,
    /// A link that goes both ways is one.
    pub links_cut: u64,
    pub multicasts: u64,
    pub decodes: u64,
    pub rom_reads: u64,
    /// In order of first opening.
    pub phases: Vec<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct QueuePeak {
    pub step: u64,
    pub node: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Phase {
    pub name: String,
    pub steps: u64,
    pub max_queue: u64,
}

impl Figures {
    pub fn measure(&self, measure: &Measure) -> u64 {
        let phase = |name: &str| self.phases.iter().find(|phase| phase.name == name);
        match measure {
            Measure::Steps => self.steps,
            Measure::Hops => self.hops,
            Measure::FlitHops => self.flit_hops,
            Measure::MaxQueue => self.max_queue,
            Measure::MaxWords => self.max_words,
            Measure::MaxMemory => self.max_memory,
            Measure::Work => self.work,
            Measure::Barriers => self.barriers,
            Measure::RandomDraws => self.random_draws,
            Measure::Multicasts => self.multicasts,
            Measure::Decodes => self.decodes,
            Measure::RomReads => self.rom_reads,
            Measure::PhaseSteps(name) => phase(name).map_or(0, |phase| phase.steps),
            Measure::PhaseMaxQueue(name) => phase(name).map_or(0, |phase| phase.max_queue),
        }
    }
}

/// Keeps the figures up to date as a run goes.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// All but `steps`, and the steps of phases that are still open.
    pub figures: Figures,
    /// The words of the variables now declared, which every processor holds.
    pub declared_words: u64,
    /// No processor holds more words in packets than this.
    pub most_packet_words: u64,
    /// By index into `figures.phases`.
    open: IndexMap<usize, OpenPhase>,
}

#[derive(Clone, Copy, Debug)]
struct OpenPhase {
    since: u64,
    /// Phases of one name may nest, or run in several branches at once.
    depth: usize,
}

impl Tally {
    pub fn figures(&self, now: u64) -> Figures {
        let mut figures = Figures { steps: now, ..self.figures.clone() };
        for (&index, open) in &self.open {
            figures.phases[index].steps += now.saturating_sub(open.since);
        }
        figures
    }

    pub fn open_phases(&self) -> impl Iterator<Item = &str> {
        self.open.keys().map(|&index| self.figures.phases[index].name.as_str())
    }

    /// `queue` is the most packets that any processor holds now.
    pub fn open_phase(&mut self, name: &str, now: u64, queue: u32) -> usize {
        let phases = &mut self.figures.phases;
        let index = phases.iter().position(|phase| phase.name == name).unwrap_or_else(|| {
            phases.push(Phase { name: name.into(), ..Phase::default() });
            phases.len() - 1
        });
        phases[index].max_queue = phases[index].max_queue.max(queue.into());
        self.open.entry(index).or_insert(OpenPhase { since: now, depth: 0 }).depth += 1;
        index
    }

    pub fn close_phase(&mut self, index: usize, now: u64) {
        let open = &mut self.open[&index];
        open.depth -= 1;
        if open.depth == 0 {
            self.figures.phases[index].steps += now - open.since;
            self.open.shift_remove(&index);
        }
    }

    /// A load that is within this in both respects changes no figure, but for one thing: at the
    /// very step of `max_queue_at`, an equal load at a lower processor moves it.
    pub fn unremarkable_load(&self) -> Load {
        let phases = self.open.keys().map(|&index| self.figures.phases[index].max_queue);
        let spare_words = self.figures.max_memory.saturating_sub(self.declared_words);
        Load {
            packets: phases.fold(self.figures.max_queue, u64::min) as u32,
            words: spare_words.min(self.most_packet_words) as u32,
        }
    }

    /// Records that `node` held `load` once `step` steps were complete. Calls may come in any order.
    pub fn note_load(&mut self, step: u64, node: u32, load: Load) {
        let (figures, packets) = (&mut self.figures, u64::from(load.packets));
        let peak = Some(QueuePeak { step, node });
        if packets > figures.max_queue
            || (packets == figures.max_queue && peak < figures.max_queue_at)
        {
            (figures.max_queue, figures.max_queue_at) = (packets, peak);
        }
        for &index in self.open.keys() {
            figures.phases[index].max_queue = figures.phases[index].max_queue.max(packets);
        }
        self.note_packet_words(load.words);
    }

    /// Records a load from earlier in the open phases, which set no new record for the run.
    pub fn note_past_load(&mut self, load: Load, declared_words: u64) {
        for &index in self.open.keys() {
            let phase = &mut self.figures.phases[index];
            phase.max_queue = phase.max_queue.max(load.packets.into());
        }
        self.most_packet_words = self.most_packet_words.max(load.words.into());
        self.figures.max_memory =
            self.figures.max_memory.max(declared_words + u64::from(load.words));
    }

    /// How many phases of this name are open.
    pub fn depth(&self, name: &str) -> usize {
        self.open
            .iter()
            .find(|(index, _)| self.figures.phases[**index].name == name)
            .map_or(0, |(_, open)| open.depth)
    }

    pub fn note_packet_words(&mut self, words: u32) {
        self.most_packet_words = self.most_packet_words.max(words.into());
        self.figures.max_memory =
            self.figures.max_memory.max(self.declared_words + u64::from(words));
    }

    pub fn note_link_words(&mut self, words: usize) {
        self.figures.max_words = self.figures.max_words.max(words as u64);
    }
}
