//! What every verb works on: the state, the figures and the trace, kept in step with each other.

use super::event::Event;
use super::exchange::Pairings;
use super::fault::{Cause, Failure, Fault, Halt, Outcome};
use super::figures::Tally;
use super::kernel::{Access, Effects, Env, Offers};
use super::packets::Load;
use super::simd::vectorised;
use super::state::State;
use super::tasks::{LONG, each_task};
use super::{Executable, Settings, random};
use crate::ir::{Program, Span, Word};
use crate::source::Diagnostic;
use fearless_simd::Level;
use std::sync::Arc;

#[derive(Clone)]
pub struct World {
    pub executable: Arc<Executable>,
    pub settings: Settings,
    pub state: State,
    pub tally: Tally,
    /// Events not yet handed to the sink; `None` when nobody is tracing.
    pub events: Option<Vec<(u64, Event)>>,
    /// Whether a step is under way. Until it ends, `state.now` does not count it.
    pub stepping: bool,
    /// Whether the trace has the first values of the fields, so that changes may follow.
    pub announced: bool,
    /// The stream that processors draw from.
    pub stream: u32,
    /// The pairings of exchanges that depend on this run's fields.
    pub pairings: Pairings,
    /// Space for offers; a column that nothing else holds is free.
    pub offer_columns: Vec<Arc<Vec<Word>>>,
}

impl World {
    pub fn new(executable: Arc<Executable>, settings: Settings) -> Self {
        Self {
            executable,
            settings,
            state: State::default(),
            tally: Tally::default(),
            events: None,
            stepping: false,
            announced: false,
            stream: random::PROCESSORS,
            pairings: Pairings::default(),
            offer_columns: Vec::new(),
        }
    }

    pub fn program(&self) -> &Program {
        &self.executable.program
    }

    /// The `t` of whatever happens now.
    pub fn time(&self) -> u64 {
        self.state.now + u64::from(self.stepping)
    }

    pub fn is_tracing(&self) -> bool {
        self.events.is_some()
    }

    /// Whether executors may skip over steps.
    pub fn may_leap(&self) -> bool {
        self.settings.fast_paths && !self.is_tracing()
    }

    #[inline]
    pub fn trace(&mut self, event: impl FnOnce() -> Event) {
        let time = self.time();
        if let Some(events) = &mut self.events {
            events.push((time, event()));
        }
    }

    /// An empty record of what kernels do, for [`Self::env`] and then [`Self::settle`].
    pub fn effects(&self) -> Effects {
        let mut effects = Effects::default();
        (effects.tracing, effects.tracing_fields) =
            (self.is_tracing(), self.is_tracing() && self.announced);
        effects
    }

    /// Lets kernels read and change anything.
    pub fn env<'a>(&'a mut self, offers: &'a Offers, effects: &'a mut Effects) -> Env<'a> {
        let (program, settings) = (&self.executable.program, &self.settings);
        Env {
            program,
            settings,
            stream: self.stream,
            access: Access::Whole(&mut self.state),
            offers,
            effects,
        }
    }

    /// Lets kernels that change nothing read anything, from any thread.
    pub fn read_only_env<'a>(&'a self, offers: &'a Offers, effects: &'a mut Effects) -> Env<'a> {
        let access = Access::Part { state: &self.state, first: 0, owned: Vec::new() };
        Env {
            program: self.program(),
            settings: &self.settings,
            stream: self.stream,
            access,
            offers,
            effects,
        }
    }

    /// Ends a run of kernels: reports the first failure, numbers new packets, counts and traces.
    /// Handles of dropped packets may be reused afterwards.
    pub fn settle(&mut self, effects: &mut Effects) -> Outcome {
        if !self.state.packets.is_settled() {
            let packets = self.state.packets_mut();
            packets.number();
            packets.recycle();
        }
        self.check(effects)?;
        let figures = &mut self.tally.figures;
        figures.random_draws += std::mem::take(&mut effects.random_draws);
        figures.decodes += std::mem::take(&mut effects.decodes);
        figures.rom_reads += std::mem::take(&mut effects.rom_reads);
        effects.events.sort_by_key(|&(order, _)| order);
        for (_, event) in effects.events.drain(..) {
            let event = event.with_serial(&self.state.packets);
            self.trace(|| event);
        }
        Ok(())
    }

    /// Fails with the failure of the lowest processor, and there of the lowest packet.
    pub fn check(&self, effects: &Effects) -> Outcome {
        let serial = |failure: &Failure| {
            failure.packet.map(|packet| self.state.packets.serial[packet as usize])
        };
        let Some(failure) =
            effects.failures.iter().min_by_key(|failure| (failure.node, serial(failure)))
        else {
            return Ok(());
        };
        if effects.failures.iter().any(|failure| matches!(failure.cause, Cause::Interrupted)) {
            return Err(Halt::Interrupted);
        }
        let (message, hint) = failure.cause.explain(self.program());
        let packet =
            serial(failure).map_or(String::new(), |serial| format!(" for packet {serial}"));
        let message =
            format!("{message}, at {}{packet}", self.program().topology.describe(failure.node));
        Err(self.fault(failure.span, Some(failure.node), message, hint))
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
        Halt::Fault(Box::new(Fault { diagnostic, step: self.time(), node }))
    }

    /// Shows the figures every processor that gained a packet, and enforces `queue:`.
    pub fn measure_loads(&mut self, span: Span) -> Outcome {
        if self.state.packets.grown.is_empty() {
            return Ok(());
        }
        let mut grown = std::mem::take(&mut self.state.packets_mut().grown);
        let measured = self.measure_nodes(span, grown.drain(..));
        self.state.packets_mut().grown = grown;
        measured
    }

    pub fn measure_nodes(&mut self, span: Span, nodes: impl Iterator<Item = u32>) -> Outcome {
        let loads = &self.state.packets.loads;
        let (mut fullest, mut most) = (0, Load::default());
        for node in nodes {
            let load = loads[node as usize];
            if load.packets > most.packets || (load.packets == most.packets && node < fullest) {
                (fullest, most.packets) = (node, load.packets);
            }
            most.words = most.words.max(load.words);
        }
        self.note_load(span, fullest, most)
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
        let most = |loads: &[Load]| vectorised!(Level::new(), _simd => loads.iter().copied().fold(Load::default(), Load::max));
        let pieces = each_task(self.state.packets.loads.chunks(LONG).collect(), most);
        most(&pieces)
    }

    /// Records what crosses one link in this step, and enforces `words:`.
    pub fn note_link_words(&mut self, span: Span, from: u32, to: u32, words: usize) -> Outcome {
        self.tally.note_link_words(words);
        let topology = &self.program().topology;
        if words <= topology.words {
            return Ok(());
        }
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
            "send less per step, or raise `words:` in the `machine` line",
        ))
    }
}
