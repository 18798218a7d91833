//! What a kernel may touch, and the record of what it did.

use crate::ir::{CollectionId, Domain, FieldId, Link, MemoryId, Program, Span, Word};
use crate::machine::base::tasks::append;
use crate::machine::state::Settings;
use crate::machine::state::State;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Failure;
use crate::machine::state::packets::Packets;
use bytemuck::Zeroable;
use std::sync::Arc;

pub struct Env<'a> {
    pub program: &'a Program,
    pub settings: &'a Settings,
    pub stream: u32,
    pub reach: Reach<'a>,
    pub offers: &'a Offers,
    pub effects: &'a mut Effects,
}

pub enum Reach<'a> {
    Whole(&'a mut State),
    /// One thread's share: it may change only `owned`, whose slices start at processor `first`.
    /// The slice without a field is that of the draw counts.
    Part {
        state: &'a State,
        first: usize,
        owned: Vec<(Option<FieldId>, &'a mut [Word])>,
    },
}

impl Reach<'_> {
    #[inline]
    pub fn state(&self) -> &State {
        match self {
            Self::Whole(state) => state,
            Self::Part { state, .. } => state,
        }
    }

    /// A field's words, and the processor that they start at.
    pub(super) fn field(&self, field: FieldId) -> (&[Word], usize) {
        if let Self::Part { first, owned, .. } = self
            && let Some((_, words)) = owned.iter().find(|(name, _)| *name == Some(field))
        {
            return (words, *first);
        }
        (&self.state().fields[field.index()], 0)
    }

    /// A field's words or else the draw counts, and the processor that they start at.
    pub(super) fn words_mut(
        &mut self,
        field: Option<FieldId>,
        size: usize,
    ) -> (&mut [Word], usize) {
        match (self, field) {
            (Self::Whole(state), Some(field)) => (state.field_mut(field), 0),
            (Self::Whole(state), None) => (state.draws_mut(size), 0),
            (Self::Part { first, owned, .. }, _) => {
                let owned = owned.iter_mut().find(|(name, _)| *name == field);
                (owned.expect("a thread owns what its kernel writes").1, *first)
            }
        }
    }

    pub(super) fn packets_mut(&mut self) -> &mut Packets {
        match self {
            Self::Whole(state) => state.packets_mut(),
            Self::Part { .. } => unreachable!("kernels that change packets run on one thread"),
        }
    }
}

/// What every processor shows its neighbours in one step. Empty in a route's first step.
#[derive(Clone, Debug, Default)]
pub struct Offers(pub(super) Vec<Offer>);

#[derive(Clone, Debug)]
pub(super) struct Offer {
    pub domain: Domain,
    /// By processor; nonsense outside the domain.
    pub values: Shown,
    /// In order of processor.
    pub failures: Vec<Failure>,
    /// By processor; empty if none failed.
    pub failed: Vec<bool>,
}

#[derive(Clone, Debug)]
pub enum Shown {
    Words(Arc<Vec<Word>>),
    /// The lengths of short queues, which are copied at every step and read at random.
    Bytes(Vec<u8>),
}

impl Shown {
    #[inline]
    pub fn at(&self, node: u32) -> Word {
        match self {
            Self::Words(words) => words[node as usize],
            Self::Bytes(bytes) => bytes[node as usize].into(),
        }
    }
}

impl Offers {
    pub const NONE: &'static Self = &Self(Vec::new());

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn shown(&self, offer: usize) -> Option<&Shown> {
        self.0.get(offer).map(|offer| &offer.values)
    }

    pub fn has_failed(&self) -> bool {
        self.0.iter().any(|offer| !offer.failed.is_empty())
    }

    /// Whether every processor shows the same as in `other`.
    pub fn same_as(&self, other: &Self) -> bool {
        let same = |(a, b): (&Offer, &Offer)| {
            a.failed == b.failed
                && a.domain.nodes().all(|node| a.values.at(node) == b.values.at(node))
        };
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(same)
    }
}

#[derive(Debug, Default)]
pub struct Effects {
    pub tracing: bool,
    pub tracing_fields: bool,
    /// Whether to fill `cell_reads`.
    pub noting_cells: bool,
    /// Whether to fill `word_reads`, on one thread.
    pub noting_words: bool,
    /// The fields for which to fill `overwritten`.
    pub watched: Vec<FieldId>,

    pub failures: Vec<Failure>,
    /// Each with its processor, or in an itinerary its packet's serial. Packets are still handles.
    pub events: Vec<(u32, Event)>,
    pub observed: Vec<Observed>,
    pub sends: Vec<Sent>,
    /// Packets that have been changed by what arrived in this step, and so cannot leave in it.
    pub held: Vec<u32>,
    /// Routed packets that have moved to the end of a queue.
    pub moved: Vec<u32>,
    pub cuts: Vec<Link>,
    /// From one thread's share, which cannot change packets itself: the column, the packet and the word.
    pub edits: Vec<(u32, u32, Word)>,
    /// For each store, in order within a processor: the field, the place in it, and the word that was there.
    pub overwritten: Vec<(FieldId, usize, Word)>,
    /// For each load by a routed packet: the packet, the field, and the place in it.
    pub word_reads: Vec<(u32, FieldId, usize)>,
    pub cell_reads: Vec<CellRead>,
    pub cell_writes: Vec<CellWrite>,
    /// The terms of the multicasts among `cell_writes`, by processor.
    pub multicasts: Vec<(u32, Vec<Word>)>,
    /// A listing's rows, by column: the processor, the index, then the values. Empty if there are none.
    pub rows: Vec<Vec<Word>>,
    pub work: u64,
    pub random_draws: u64,
    pub decodes: u64,
    pub rom_reads: u64,
}

#[derive(Clone, Copy, Debug, Zeroable)]
pub struct Observed {
    /// As for [`Effects::events`].
    pub rank: u32,
    pub collection: CollectionId,
    pub value: Word,
}

#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub packet: u32,
    pub link: u32,
    pub from: u32,
    pub to: u32,
    /// Filled in once the rule has run.
    pub words: u32,
    pub span: Span,
}

/// The first reads that one instruction made.
#[derive(Clone, Debug)]
pub struct CellRead {
    pub memory: MemoryId,
    pub span: Span,
    /// The processor and the cell.
    pub words: Vec<(u32, u32)>,
}

/// The writes that one instruction made to one column.
#[derive(Clone, Debug)]
pub struct CellWrite {
    pub memory: MemoryId,
    pub column: usize,
    pub span: Span,
    /// The processor, the cell and the word.
    pub words: Vec<(u32, u32, Word)>,
    /// Whether each processor is known to write the cell of its own number.
    pub is_own: bool,
    /// Otherwise the write before it was to another column of the same cells.
    pub is_first: bool,
}

impl Effects {
    /// An empty record that notes the same things.
    pub fn fresh(&self) -> Self {
        let Self { tracing, tracing_fields, noting_cells, .. } = *self;
        let watched = self.watched.clone();
        Self { tracing, tracing_fields, noting_cells, watched, ..Self::default() }
    }

    pub fn absorb(&mut self, later: Self) {
        append(&mut self.failures, later.failures);
        append(&mut self.events, later.events);
        append(&mut self.observed, later.observed);
        append(&mut self.sends, later.sends);
        append(&mut self.held, later.held);
        append(&mut self.cuts, later.cuts);
        append(&mut self.cell_reads, later.cell_reads);
        append(&mut self.cell_writes, later.cell_writes);
        append(&mut self.multicasts, later.multicasts);
        append(&mut self.overwritten, later.overwritten);
        self.rows.resize(self.rows.len().max(later.rows.len()), Vec::new());
        self.rows.iter_mut().zip(later.rows).for_each(|(own, later)| append(own, later));
        self.work += later.work;
        self.random_draws += later.random_draws;
        self.decodes += later.decodes;
        self.rom_reads += later.rom_reads;
    }
}
