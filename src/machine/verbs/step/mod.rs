//! The rule of a `step`: what it reads over links, and what it sends.

mod together;

pub use together::{are_independent, may_exceed, sample_words};

use super::ledger::{Cargo, Claim, Ledger};
use crate::ir::Program;
use crate::ir::model::{late_changes, most_words_by_link, shown_by_neighbours};
use crate::ir::{
    Access, Domain, Expr, FieldId, Needs, Node, Op, Ports, QueueId, Span, Step, Stmt, Uses, Word,
};
use crate::machine::rules::listing::order_by;
use crate::machine::rules::{BATCH, Effects, Kernel, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};

pub struct StepPlan {
    pub needs: Needs,
    kernel: Kernel,
    /// Reads all that the rule might, if that can be more than it does.
    shown: Option<Kernel>,
    /// The same in any case, once it has been needed.
    reads: OnceLock<Kernel>,
    offers: Vec<(Expr, Kernel)>,
    /// Of the rule and the offers.
    pub uses: Uses,
    /// No link can carry more offers than this.
    pub most_words: usize,
    /// The same by link, where `None` stands for any other.
    words_by_link: FxHashMap<Option<Word>, usize>,
    /// By queue: the words of a packet that it sends.
    sent_words: Vec<usize>,
    /// Whether a processor may read the same offer twice.
    rereads: bool,
}

impl StepPlan {
    pub fn new(program: &Program, op: &Op, step: &Step) -> Self {
        // The checker has refused the rules for which these fail.
        let reads = if step.offers.is_empty() { &[] } else { &step.rule.body[..] };
        let late = late_changes(reads).unwrap_or_default();
        let shown = shown_by_neighbours(reads, &program.topology).unwrap_or_default();
        let nodes =
            || step.rule.body.iter().map(Node::Stmt).chain(step.offers.iter().map(Node::Expr));
        let mut offers = FxHashSet::default();
        let (mut sites, mut in_loop) = (0, false);
        for node in nodes() {
            node.walk(&mut |node| {
                if let Node::Stmt(Stmt::Loop(body, _) | Stmt::ForPackets { body, .. }) = node {
                    in_loop |= Uses::of_body(body).across;
                } else if let Node::Expr(Expr::Across { offer, .. }) = node {
                    offers.insert(*offer);
                    sites += 1;
                }
            });
        }
        let words_by_link = most_words_by_link(shown.as_deref().unwrap_or(reads));
        let uses = Uses::of(nodes());
        let may_send =
            |queue| uses.queues_read.contains(&queue) || uses.queues_written.contains(&queue);
        let sent_words = |queue| {
            if uses.sends && may_send(queue) { program.packet_words(op.id, queue) } else { 0 }
        };
        let rereads = shown.is_some() || in_loop || sites > offers.len();
        Self {
            needs: Needs::of(op),
            kernel: Kernel::for_step(&step.rule.body, &late),
            shown: shown.as_deref().map(Kernel::lenient),
            reads: OnceLock::new(),
            offers: Kernel::for_offers(&step.offers),
            most_words: words_by_link.values().copied().max().unwrap_or(0),
            words_by_link,
            sent_words: (0..program.queues.len() as u32).map(QueueId).map(sent_words).collect(),
            uses,
            rereads,
        }
    }
}

/// What must be recorded in a step, even if no verb alone needs it.
#[derive(Clone, Copy)]
pub struct Noting {
    /// Every read over a link.
    pub links: bool,
    /// Every read of a cell, and the links of exchanges.
    pub is_crowded: bool,
}

/// A rule that is about to take a step.
pub struct Ready<'a> {
    pub op: &'a Op,
    pub step: &'a Step,
    plan: Arc<StepPlan>,
    offers: Offers,
}

impl<'a> Ready<'a> {
    pub fn new(op: &'a Op, step: &'a Step, plan: Arc<StepPlan>) -> Self {
        Self { op, step, plan, offers: Offers::default() }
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

    pub fn read_offers(&mut self, world: &mut World) -> Outcome {
        self.offers = world.offers(&self.plan.offers, self.domain())?;
        Ok(())
    }

    /// Runs the rule, and notes what it overwrites in the `watched` fields.
    pub fn run(&self, world: &mut World, noting: Noting, watched: &[FieldId]) -> Outcome<Effects> {
        let kernel = &self.plan.kernel;
        let most_words = self.plan.most_words as u64;
        let mut effects = world.effects();
        let exclusive = world.program().topology.access() == Some(Access::Erew);
        effects.noting_cells = noting.is_crowded || exclusive || world.is_tracing();
        effects.watched = watched.to_vec();
        effects.sends.reserve(if kernel.uses.sends { self.domain().len() } else { 0 });
        let every_read = noting.links;
        effects.noting_links = every_read || most_words > world.tally.figures.max_words;
        match &self.plan.shown {
            None => self.run_and_note(world, kernel, every_read, &mut effects),
            Some(shown) => {
                if effects.noting_links {
                    self.run_and_note(world, shown, every_read, &mut effects);
                }
                effects.noting_links = false;
                world.run_rule(kernel, self.domain(), &self.offers, &mut effects);
            }
        }
        world.settle(&mut effects)?;
        for sent in &mut effects.sends {
            let queue = world.state.packets.queue(sent.packet);
            sent.words = queue.map_or(0, |queue| self.plan.sent_words[queue.index()] as u32);
        }
        // Offers are numbered rule by rule, so repeats are removed before rules are put together.
        // That also puts the lowest processor first, for reads that may break a limit.
        let topology = &world.program().topology;
        if self.plan.rereads || topology.ports != Ports::All || most_words > topology.words as u64 {
            fullest_link(&mut effects);
        }
        Ok(effects)
    }

    /// Runs the rule, or the reads that stand for it. A few processors go first, since they usually
    /// settle what the others' reads could show.
    fn run_and_note(
        &self,
        world: &mut World,
        kernel: &Kernel,
        every_read: bool,
        effects: &mut Effects,
    ) {
        if !effects.noting_links {
            return world.run_rule(kernel, self.domain(), &self.offers, effects);
        }
        let only_reads = self.plan.shown.is_some();
        let run = |world: &mut World, domain: &Domain, effects: &mut Effects| {
            world.run_rule(kernel, domain, &self.offers, effects);
            if only_reads {
                // A link that state chooses is tried also where it leaves the rule's processors.
                effects.link_reads.retain(|read| self.domain().contains(read.from));
            }
        };
        let (sample, rest) = self.domain().split_at(BATCH.get());
        run(world, &sample, effects);
        if rest.is_empty() {
            return;
        }
        let topology = &world.program().topology;
        let most_words = self.plan.most_words;
        if !every_read && most_words <= topology.words && fullest_link(effects) == most_words as u64
        {
            effects.noting_links = false;
        }
        // On a complete graph, a rule that breaks the limit of one port may read everybody.
        let is_doomed = topology.ports != Ports::All && has_two_links(effects);
        if !only_reads || (effects.noting_links && !is_doomed) {
            run(world, &rest, effects);
        }
    }
}

/// Removes repeated reads, and returns the most words read over one link.
fn fullest_link(effects: &mut Effects) -> u64 {
    if let Some(order) =
        order_by(&effects.link_reads.iter().map(|read| read.reader.into()).collect::<Vec<_>>())
    {
        effects.link_reads = order.iter().map(|&row| effects.link_reads[row as usize]).collect();
    }
    for reads in effects.link_reads.chunk_by_mut(|a, b| a.reader == b.reader) {
        reads.sort_by_key(|read| (read.link, read.offer));
    }
    effects.link_reads.dedup_by_key(|read| (read.reader, read.link, read.offer));
    let links = effects.link_reads.chunk_by(|a, b| (a.reader, a.link) == (b.reader, b.link));
    links.map(|reads| reads.len() as u64).max().unwrap_or(0)
}

/// Whether any processor reads over more than one link.
fn has_two_links(effects: &mut Effects) -> bool {
    fullest_link(effects);
    effects
        .link_reads
        .windows(2)
        .any(|pair| pair[0].reader == pair[1].reader && pair[0].link != pair[1].link)
}

/// Enters the rules' reads and sends in the ledger, which routes may be going to read.
pub fn claim_links(
    world: &mut World,
    ledger: &mut Ledger,
    is_routing: bool,
    effects: &mut Effects,
    crossings: &mut Vec<Crossing>,
) -> Outcome {
    crossings
        .extend(effects.sends.iter().map(|sent| Crossing { packet: sent.packet, to: sent.to }));
    for read in &effects.link_reads {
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
