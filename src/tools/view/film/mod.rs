//! A run as pictures need it: arrays of words, called tracks, and frames that change them.
//!
//! A film is recorded in one pass and in bounded memory, from a live run or a stored trace.

mod cast;
pub mod codec;
mod recorder;
mod reel;
mod steps;
mod track;
mod traffic;

pub use recorder::{MAX_SITES, MAX_WORDS, Recorder};
pub use reel::Reel;
pub use steps::Steps;
pub use track::{Track, number};

use crate::data::{show_dims, show_parameter};
use crate::ir::{Access, Kind, Ports, Program, Type, Word};
use crate::trace::End;
use codec::Pairs;
use serde::Serialize;

// The first tracks of every film. Packets stand in slots, which are reused after they are dropped.

/// By slot: the packet's queue, counted from 1; 0 for a free slot.
pub const QUEUE: usize = 0;
pub const NODE: usize = 1;
pub const SERIAL: usize = 2;
/// By slot: where the packet was placed.
pub const SOURCE: usize = 3;
/// By slot: how often the packet has lost a link to another.
pub const WAITS: usize = 4;
/// By wire, or else by processor: the hops and swaps so far.
pub const LOAD: usize = 5;

pub struct Film {
    pub program: Program,
    pub seed: u64,
    pub end: End,
    pub cast: Cast,
    pub contexts: Vec<Context>,
    pub reel: Reel,
    pub peak: Peak,
}

/// Everything that held state at some time.
#[derive(Default, Serialize)]
pub struct Cast {
    #[serde(skip)]
    pub tracks: Vec<Track>,
    pub variables: Vec<Variable>,
    /// The fields of packets, by slot; queues share those of one name and type.
    pub columns: Vec<Variable>,
    pub queues: Vec<Queue>,
    pub memories: Vec<Memory>,
}

#[derive(Clone, Serialize)]
pub struct Variable {
    pub name: String,
    #[serde(rename = "type", serialize_with = "type_name")]
    pub ty: Type,
    /// The words that each holder has.
    pub len: usize,
    pub track: usize,
}

#[derive(PartialEq, Serialize)]
pub struct Queue {
    pub name: String,
    pub tracks: Vec<usize>,
}

#[derive(Serialize)]
pub struct Memory {
    pub name: String,
    pub rom: bool,
    pub cells: usize,
    /// The site of cell 0.
    pub site: usize,
    pub columns: Vec<Variable>,
}

/// What the controller was doing in a step.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Context {
    /// The open phases, outermost first.
    pub phases: Vec<String>,
    /// Each running verb's file, first line and last line.
    pub verbs: Vec<[usize; 3]>,
    /// The tracks of the variables and memories that exist.
    pub live: Vec<usize>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Peak {
    pub packets: u32,
    pub node: u32,
    pub step: u64,
}

pub struct Frame {
    pub step: u64,
    /// Its place among the steps that were asked for by number.
    ordinal: Option<u64>,
    pub context: usize,
    pub tally: Tally,
    /// By track: what changed since the frame before.
    pub changes: Vec<(usize, Pairs)>,
    /// By [`Mark`]: what happened in this very step, as a site and the distance to another.
    pub marks: [Pairs; Mark::ALL.len()],
}

/// Totals over the steps since the frame before.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub steps: u64,
    pub longest_queue: u32,
    /// Hops, swaps and memory accesses.
    pub traffic: u64,
}

/// Something that passes from one site to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Hop,
    Swap,
    Read,
    Write,
    Multicast,
    Decode,
}

impl Mark {
    pub const ALL: [Self; 6] =
        [Self::Hop, Self::Swap, Self::Read, Self::Write, Self::Multicast, Self::Decode];

    pub fn name(self) -> &'static str {
        ["hop", "swap", "read", "write", "multicast", "decode"][self as usize]
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.steps += other.steps;
        self.longest_queue = self.longest_queue.max(other.longest_queue);
        self.traffic += other.traffic;
    }
}

impl Frame {
    fn bytes(&self) -> usize {
        let all = self.changes.iter().map(|(_, changes)| changes).chain(&self.marks);
        all.map(|pairs| size_of::<Pairs>() + pairs.bytes().len()).sum()
    }

    /// The sites from which and to which something passed.
    pub fn passes(&self, mark: Mark) -> impl Iterator<Item = (usize, usize)> + '_ {
        let pairs = self.marks[mark as usize].iter();
        pairs.map(|(from, distance)| (from as usize, from.wrapping_add_signed(distance) as usize))
    }
}

impl Film {
    /// Calls `show` with each frame and the words of every track at that time.
    pub fn play<E>(
        &self,
        mut show: impl FnMut(&Frame, &[Vec<Word>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut state: Vec<_> = self.cast.tracks.iter().map(|track| vec![0; track.len()]).collect();
        self.reel.frames.iter().try_for_each(|frame| {
            frame.changes.iter().for_each(|(k, changes)| track::apply(&mut state[*k], changes));
            show(frame, &state)
        })
    }

    /// Says so if some of the steps asked for have no frame.
    pub fn sampling(&self) -> Option<String> {
        let shown = self.reel.frames.iter().filter(|frame| frame.ordinal.is_some()).count();
        let all = self.reel.candidates;
        ((shown as u64) < all).then(|| format!("sampled: {shown} of {all} frames"))
    }

    /// Why the run did not end well, if it did not.
    pub fn failure(&self) -> Option<&str> {
        match self.end.status {
            crate::trace::Status::Finished => None,
            crate::trace::Status::Interrupted => Some("the run was interrupted"),
            crate::trace::Status::Failed => self.end.error.as_deref().or(Some("the run failed")),
        }
    }
}

/// The machine and the parameters, in a line.
pub fn describe(program: &Program) -> String {
    let topology = &program.topology;
    let (sides, is_line) = (show_dims(&topology.dims), topology.dims.len() == 1);
    let ports = match topology.ports {
        Ports::All => "",
        Ports::One => "one-port ",
        Ports::Weak => "weak ",
    };
    let machine = match topology.kind {
        Kind::Grid { wrap: false, .. } if is_line => format!("line of {sides}"),
        Kind::Grid { wrap: true, .. } if is_line => format!("ring of {sides}"),
        Kind::Grid { .. } => format!("{sides} {}", topology.name()),
        Kind::Hypercube => format!("{ports}hypercube of {}", topology.size()),
        Kind::Butterfly { .. } => format!("{ports}{sides} butterfly"),
        Kind::Complete => format!("complete network of {sides}"),
        Kind::Pram { access } => {
            let access = match access {
                Access::Erew => "EREW",
                Access::Crew => "CREW",
                Access::Common => "common CRCW",
                Access::Arbitrary => "arbitrary CRCW",
                Access::Priority => "priority CRCW",
            };
            format!("{access} PRAM of {sides}")
        }
    };
    let params = program.params.iter();
    let params = params.map(|(name, value)| format!("{name} = {}", show_parameter(value)));
    [machine].into_iter().chain(params).collect::<Vec<_>>().join(" · ")
}

fn type_name<S: serde::Serializer>(ty: &Type, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format!("{ty:?}").to_lowercase())
}
