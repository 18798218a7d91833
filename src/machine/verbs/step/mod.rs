//! The rule of a `step`: what it reads over links, and what it sends.

mod footprint;
mod reads;
mod together;

pub use footprint::{Footprint, Footprints};
pub use reads::LinkRead;
pub use together::{are_independent, may_exceed};

use super::ledger::{Cargo, Claim, Ledger};
use crate::ir::Program;
use crate::ir::model::{late_changes, most_words_by_link, shown_by_neighbours};
use crate::ir::{
    Access, Domain, Expr, FieldId, Needs, Node, Op, Ports, QueueId, Span, Step, Uses, Word,
};
use crate::machine::rules::listing::order_by;
use crate::machine::rules::{Effects, Kernel};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use reads::ReadsPlan;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};

pub struct StepPlan {
    pub needs: Needs,
    kernel: Kernel,
    /// Once it has been needed.
    reads: OnceLock<ReadsPlan>,
    offers: Vec<(Expr, Kernel)>,
    /// Of the rule and the offers.
    pub uses: Uses,
    /// No link can carry more offers than this.
    most_words: usize,
    /// The same by link, where `None` stands for any other.
    words_by_link: FxHashMap<Option<Word>, usize>,
    /// By queue: the words of a packet that it sends.
    sent_words: Vec<usize>,
}

impl StepPlan {
    pub fn new(program: &Program, op: &Op, step: &Step) -> Self {
        // The checker has refused the rules for which these fail.
        let reads = if step.offers.is_empty() { &[] } else { &step.rule.body[..] };
        let late = late_changes(reads).unwrap_or_default();
        let shown = shown_by_neighbours(reads, &program.topology).unwrap_or_default();
        let words_by_link = most_words_by_link(shown.as_deref().unwrap_or(reads));
        let uses = Uses::of(
            step.rule.body.iter().map(Node::Stmt).chain(step.offers.iter().map(Node::Expr)),
        );
        let may_send =
            |queue| uses.queues_read.contains(&queue) || uses.queues_written.contains(&queue);
        let sent_words = |queue| {
            if uses.sends && may_send(queue) { program.packet_words(op.id, queue) } else { 0 }
        };
        Self {
            needs: Needs::of(op),
            kernel: Kernel::for_step(&step.rule.body, &late),
            reads: OnceLock::new(),
            offers: Kernel::for_offers(&step.offers),
            most_words: words_by_link.values().copied().max().unwrap_or(0),
            words_by_link,
            sent_words: (0..program.queues.len() as u32).map(QueueId).map(sent_words).collect(),
            uses,
        }
    }
}

/// A rule that is about to take a step.
pub struct Ready<'a> {
    pub op: &'a Op,
    pub step: &'a Step,
    plan: Arc<StepPlan>,
}

impl<'a> Ready<'a> {
    pub fn new(op: &'a Op, step: &'a Step, plan: Arc<StepPlan>) -> Self {
        Self { op, step, plan }
    }

    pub fn span(&self) -> Span {
        self.op.span
    }

    pub fn domain(&self) -> &Domain {
        &self.step.rule.domain
    }

    pub fn uses(&self) -> &Uses {
        &self.plan.uses
    }

    /// Runs the rule, and notes what it overwrites in the `watched` fields. `is_crowded` says that
    /// other verbs may use the same cells.
    pub fn run(
        &self,
        world: &mut World,
        is_crowded: bool,
        watched: &[FieldId],
    ) -> Outcome<Effects> {
        let (kernel, mut effects) = (&self.plan.kernel, world.effects());
        let exclusive = world.program().topology.access() == Some(Access::Erew);
        effects.noting_cells = is_crowded || exclusive || world.is_tracing();
        effects.watched = watched.to_vec();
        effects.sends.reserve(if kernel.uses.sends { self.domain().len() } else { 0 });
        // Taken only now, so that the rules of a step can use the same columns in turn.
        let offers = world.offers(&self.plan.offers, self.domain())?;
        world.run_rule(kernel, self.domain(), &offers, &mut effects);
        world.settle(&mut effects)?;
        for sent in &mut effects.sends {
            let queue = world.state.packets.queue(sent.packet);
            sent.words = queue.map_or(0, |queue| self.plan.sent_words[queue.index()] as u32);
        }
        Ok(effects)
    }
}

/// Enters the rules' reads and sends in the ledger, which routes may be going to read.
pub fn claim_links(
    world: &mut World,
    ledger: &mut Ledger,
    is_routing: bool,
    reads: &[LinkRead],
    effects: &mut Effects,
    crossings: &mut Vec<Crossing>,
) -> Outcome {
    crossings
        .extend(effects.sends.iter().map(|sent| Crossing { packet: sent.packet, to: sent.to }));
    for read in reads {
        let claim = Claim {
            from: read.from,
            to: read.reader,
            link: read.link.into(),
            cargo: Cargo::Offer,
            span: read.span,
        };
        ledger.claim(world, claim)?;
    }
    // Packets that have their links to themselves need no entries.
    if effects.sends.is_empty() {
        return Ok(());
    }
    let topology = &world.program().topology;
    let is_read = is_routing || !ledger.claims().is_empty() || world.counts_link_loads();
    if topology.ports == Ports::All
        && !is_read
        && let Some(words) = ledger.widest_if_apart(world, &effects.sends)
        && words <= topology.words
    {
        world.tally.note_link_words(words);
        return Ok(());
    }
    if !effects.sends.is_sorted_by_key(|sent| sent.from) {
        let senders: Vec<Word> = effects.sends.iter().map(|sent| sent.from.into()).collect();
        let order = order_by(&senders).unwrap_or_default();
        effects.sends = order.iter().map(|&row| effects.sends[row as usize]).collect();
    }
    for sent in &effects.sends {
        let serial = world.state.packets.serial_of(sent.packet);
        let cargo = Cargo::Packet { words: sent.words, serial };
        let (from, to, link) = (sent.from, sent.to, sent.link.into());
        ledger.claim(world, Claim { from, to, link, cargo, span: sent.span })?;
    }
    Ok(())
}
