//! A run as pictures need it: arrays of words, called tracks, and frames that change them.
//!
//! A film is recorded in one pass and in bounded memory, from a live run or a stored trace.

mod cast;
pub mod codec;
mod context;
mod course;
mod flits;
mod histogram;
mod history;
mod recorder;
mod reel;
mod steps;
mod track;
mod traffic;

pub use context::{Context, Lines, describe};
pub use course::{Course, Reading};
pub use flits::Buffering;
pub use histogram::Histogram;
pub use history::{Comparison, compare};
pub use recorder::{MAX_SITES, MAX_WORDS, Recorder};
pub use reel::Reel;
pub use steps::Steps;
pub use track::{Track, number};

use crate::ir::{Program, Type, Word};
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
/// By wire, or else by processor: the hops, swaps and reads so far.
pub const LOAD: usize = 5;
/// By cell of a buffer, as [`Buffering`] says: the slot of the flit's packet, counted from 1.
pub const FLITS: usize = 6;

// What a wire did in a step, as bits.

/// It carried a packet.
pub const CARRIED: u8 = 1;
/// It carried values, for `@` or an exchange.
pub const READ: u8 = 2;

pub struct Film {
    pub program: Program,
    /// What captions call the run.
    pub name: String,
    /// Its machine, parameters, input and seed.
    pub about: String,
    pub report: serde_json::Value,
    pub failures: Vec<Failure>,
    /// The last step that was recorded, and the last of the run: a trace may stop early.
    pub last: u64,
    pub length: u64,
    /// Whether the last step failed under way. Its frame then has the state before it.
    pub is_broken: bool,
    pub cast: Cast,
    pub contexts: Vec<Context>,
    pub reel: Reel,
    pub course: Course,
    pub peak: Peak,
    /// Each wire that has failed, after the step in which it did.
    pub cuts: Vec<(u64, usize)>,
    pub histograms: Vec<Histogram>,
    /// By [`Mark`]: whether the run has such a thing.
    pub has: [bool; Mark::ALL.len()],
    history: history::History,
}

/// A failed check, or why the run stopped.
#[derive(Serialize)]
pub struct Failure {
    /// Says what, where and when.
    pub text: String,
    pub step: u64,
    pub node: Option<u32>,
    pub lines: Option<Lines>,
    /// Empty unless it is a deadlock.
    pub circle: Vec<crate::machine::Blocked>,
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
    pub reading: Reading,
    /// By track: what changed since the frame before.
    pub changes: Vec<(usize, Pairs)>,
    /// By [`Mark`]: what happened in this very step, as a site and the distance to another.
    pub marks: [Pairs; Mark::ALL.len()],
    /// Each wire that was used in this step, with [`CARRIED`] and [`READ`].
    pub moves: Pairs,
    /// The slot of each packet that lost a link in this step, with the serial of the winner.
    pub waits: Pairs,
}

/// Something that passes from one site to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Hop,
    Swap,
    /// Values that are read over a link, or compared over it and not swapped.
    Words,
    Read,
    Write,
    Multicast,
    Decode,
    /// An access that broke the PRAM's rule.
    Clash,
    /// A link that has failed. It lasts, so [`Film::cuts`] has it instead of a frame.
    Cut,
    /// A link in the circle of a deadlock, which its [`Failure`] has.
    Deadlock,
}

impl Mark {
    pub const ALL: [Self; 10] = [
        Self::Hop,
        Self::Swap,
        Self::Words,
        Self::Read,
        Self::Write,
        Self::Multicast,
        Self::Decode,
        Self::Clash,
        Self::Cut,
        Self::Deadlock,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Hop => "hop",
            Self::Swap => "swap",
            Self::Words => "read or compared",
            Self::Read => "read",
            Self::Write => "write",
            Self::Multicast => "multicast",
            Self::Decode => "decode",
            Self::Clash => "clash",
            Self::Cut => "failed link",
            Self::Deadlock => "deadlock",
        }
    }

    pub fn crosses_link(self) -> bool {
        matches!(self, Self::Hop | Self::Swap | Self::Words)
    }
}

impl Frame {
    fn bytes(&self) -> usize {
        let all = self.changes.iter().map(|(_, changes)| changes).chain(self.happenings());
        all.map(|pairs| size_of::<Pairs>() + pairs.bytes().len()).sum()
    }

    /// All that it says of its own step.
    pub fn happenings(&self) -> impl Iterator<Item = &Pairs> {
        self.marks.iter().chain([&self.moves, &self.waits])
    }

    /// The sites from which and to which something passed.
    pub fn passes(&self, mark: Mark) -> impl Iterator<Item = (usize, usize)> + '_ {
        let pairs = self.marks[mark as usize].iter();
        pairs.map(|(from, distance)| (from as usize, from.wrapping_add_signed(distance) as usize))
    }
}

impl Film {
    pub fn projector(&self) -> Projector<'_> {
        let state = self.cast.tracks.iter().map(|track| vec![0; track.len()]).collect();
        Projector { frames: &self.reel.frames, played: 0, state }
    }

    /// Says so if some of the steps asked for have no frame.
    pub fn sampling(&self) -> Option<String> {
        let shown = self.reel.frames.iter().filter(|frame| frame.ordinal.is_some()).count();
        let all = self.reel.candidates;
        ((shown as u64) < all).then(|| format!("sampled: {shown} of {all} frames"))
    }

    /// Says so if only a part of the run was asked for.
    pub fn excerpt(&self) -> Option<String> {
        let Self { reel, length: last, .. } = self;
        let first = reel.frames.first()?.step;
        let end = reel.frames.last()?.step;
        let asked =
            reel.candidates + reel.frames.iter().filter(|it| it.ordinal.is_none()).count() as u64;
        match end - first + 1 {
            _ if asked > *last => None,
            1 => Some(format!("excerpt: step {first} of {last}")),
            steps if steps == asked => Some(format!("excerpt: steps {first} to {end} of {last}")),
            _ => Some(format!("excerpt: {asked} steps of {last}")),
        }
    }
}

/// Plays a film forwards.
pub struct Projector<'f> {
    frames: &'f [Frame],
    played: usize,
    /// The words of every track.
    pub state: Vec<Vec<Word>>,
}

impl<'f> Projector<'f> {
    /// Goes on to the last frame that is not after `step`.
    pub fn advance(&mut self, step: u64) -> Option<&'f Frame> {
        while let Some(frame) = self.frames.get(self.played).filter(|frame| frame.step <= step) {
            for (track, changes) in &frame.changes {
                track::apply(&mut self.state[*track], changes);
            }
            self.played += 1;
        }
        self.frames[..self.played].last()
    }
}

fn type_name<S: serde::Serializer>(ty: &Type, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format!("{ty:?}").to_lowercase())
}
