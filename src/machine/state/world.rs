//! What every verb works on: the state, the figures and the trace, kept in step with each other.

use super::event::Event;
use super::fault::{Cause, Fault, Halt, Outcome};
use super::figures::Tally;
use super::packets::Load;
use super::profile::Profile;
use super::{Settings, State};
use crate::ir::{Feature, Features, Moment, Program, Span, Word};
use crate::machine::base::random;
use crate::machine::base::simd::vectorised;
use crate::machine::base::tasks::{LONG, each_task};
use crate::source::Diagnostic;
use fearless_simd::Level;
use std::sync::Arc;

#[derive(Clone)]
pub struct World {
    pub program: Arc<Program>,
    pub settings: Settings,
    pub state: State,
    pub tally: Tally,
    /// Events not yet handed to the sink; `None` when nobody is tracing.
    pub events: Option<Vec<(u64, Event)>>,
    /// Whether those are to include [`Event::Across`].
    pub tracing_words: bool,
    /// Whether a step is under way. Until it ends, `state.now` does not count it.
    pub stepping: bool,
    /// Whether the trace has the first values of the fields, so that changes may follow.
    pub announced: bool,
    /// The stream that processors draw from.
    pub stream: u32,
    pub profile: Profile,
    pub offer_columns: OfferColumns,
}

/// Space for offers, kept from step to step. A column that nothing else holds is free.
#[derive(Default)]
pub struct OfferColumns(pub Vec<Arc<Vec<Word>>>);

impl Clone for OfferColumns {
    /// Columns that a checkpoint shared would never be free again.
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl World {
    pub fn new(program: Arc<Program>, settings: Settings) -> Self {
        Self {
            program,
            settings,
            state: State::default(),
            tally: Tally::default(),
            events: None,
            tracing_words: false,
            stepping: false,
            announced: false,
            stream: random::PROCESSORS,
            profile: Profile::default(),
            offer_columns: OfferColumns::default(),
        }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn moment(&self) -> Moment<'_> {
        Moment { registers: &self.state.registers, tables: &self.program.tables }
    }

    /// The `t` of whatever happens now.
    pub fn time(&self) -> u64 {
        self.state.now + u64::from(self.stepping)
    }

    pub fn is_tracing(&self) -> bool {
        self.events.is_some()
    }

    /// What the machine and the run ask of any executor.
    #[inline]
    pub fn features(&self) -> Features {
        let mut features = self.program.topology.features();
        if self.is_tracing() {
            features.insert(Feature::Tracing);
        }
        if self.counts_link_loads() {
            features.insert(Feature::LinkLoads);
        }
        if !self.settings.fast_paths {
            features.insert(Feature::NoFastPaths);
        }
        features
    }

    /// Whether the clock may skip steps in which nothing happens.
    pub fn may_skip_steps(&self) -> bool {
        self.settings.fast_paths && !self.is_tracing()
    }

    #[inline]
    pub fn trace(&mut self, event: impl FnOnce() -> Event) {
        let time = self.time();
        if let Some(events) = &mut self.events {
            events.push((time, event()));
        }
    }

    /// A failure of uniform code, which belongs to no processor.
    pub fn controller_fault(&self, span: Span, cause: &Cause) -> Halt {
        match (cause, cause.explain(self.program())) {
            (Cause::Interrupted, _) => Halt::Interrupted,
            (_, (message, hint)) => self.fault(span, None, message, hint),
        }
    }

    /// Adds the time to `message`, which should name the processors and packets.
    pub fn fault(
        &self,
        span: Span,
        node: Option<u32>,
        message: impl AsRef<str>,
        hint: impl Into<String>,
    ) -> Halt {
        let when = match (self.stepping, self.time()) {
            (true, step) => format!("in step {step}"),
            (false, 0) => "before step 1".into(),
            (false, step) => format!("after step {step}"),
        };
        let mut diagnostic = Diagnostic::at(span, format!("{when}: {}", message.as_ref()));
        diagnostic.hint = Some(hint.into()).filter(|hint| !hint.is_empty());
        Halt::Fault(Box::new(Fault { diagnostic, step: self.time(), node, circle: Vec::new() }))
    }

    /// Shows the figures every processor that gained a packet, and enforces `queue:`.
    pub fn measure_loads(&mut self, span: Span) -> Outcome {
        if self.state.packets.grown.is_empty() {
            return Ok(());
        }
        let packets = self.state.packets_mut();
        let mut grown = std::mem::take(&mut packets.grown);
        let passing = packets.take_passing();

        let nodes = grown.drain(..);
        let fullest = match packets.is_held() || !passing.is_empty() {
            true => Load::fullest(nodes.map(|it| (it, packets.whole_load(it) + passing.at(it)))),
            false => Load::fullest(nodes.map(|it| (it, packets.load(it)))),
        };
        packets.grown = grown;
        self.note_load(span, fullest.0, fullest.1)
    }

    /// Records a processor's load as of now, and enforces `queue:`.
    pub fn note_load(&mut self, span: Span, node: u32, load: Load) -> Outcome {
        self.tally.note_load(self.time(), node, load);
        let topology = &self.program().topology;
        match topology.queue {
            Some(limit) if load.packets as usize > limit => Err(self.fault(
                span,
                Some(node),
                format!(
                    "{} holds {} packets, over the machine's `queue: {limit}`",
                    topology.describe(node),
                    load.packets
                ),
                "spread the packets out, or raise `queue:` in the `machine` line",
            )),
            _ => Ok(()),
        }
    }

    /// The most packets, and the most words in packets, that any processor holds now.
    pub fn fullest(&self) -> Load {
        let packets = &self.state.packets;
        if packets.is_held() {
            let loads = (0..packets.loads.len() as u32).map(|node| packets.whole_load(node));
            return loads.fold(Load::default(), Load::max);
        }
        let most = |loads: &[Load]| vectorised!(Level::new(), _simd => loads.iter().copied().fold(Load::default(), Load::max));
        let pieces = each_task(self.state.packets.loads.chunks(LONG.get()).collect(), most);
        most(&pieces)
    }

    /// Records what crosses one link in this step, and enforces `words:`.
    #[inline]
    pub fn note_link_words(&mut self, span: Span, from: u32, to: u32, words: usize) -> Outcome {
        self.tally.note_link_words(words);
        if words <= self.program.topology.words {
            Ok(())
        } else {
            self.refuse_words(span, from, to, words)
        }
    }

    #[cold]
    fn refuse_words(&self, span: Span, from: u32, to: u32, words: usize) -> Outcome {
        let topology = &self.program().topology;
        let message = format!(
            "{words} words cross the link from {} to {}, which carries {}",
            topology.describe(from),
            topology.describe(to),
            topology.words
        );
        Err(self.fault(
            span,
            Some(from),
            message,
            "send less per step, or raise `words:` in the `machine` line; an `@` counts if it might be read, and a packet's `id` and `src` if they are read later",
        ))
    }
}
