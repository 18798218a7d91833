//! The rule of a `step`: what it reads over links, what it sends, and sharing a step with others.

use super::exchange::Trades;
use super::ledger::{Cargo, Claim, Ledger};
use crate::ir::{
    Access, Domain, Expr, FieldId, Needs, Node, Op, Ports, Span, Step, Stmt, Uses, Word,
};
use crate::machine::rules::listing::order_by;
use crate::machine::rules::{BATCH, Effects, Kernel, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::crossing::Crossing;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

pub struct StepPlan {
    pub needs: Needs,
    kernel: Kernel,
    offers: Vec<(Expr, Kernel)>,
    /// Of the rule and the offers.
    pub uses: Uses,
    /// No link can carry more offers than this.
    pub most_words: usize,
    /// Whether a processor may read the same offer twice.
    rereads: bool,
}

impl StepPlan {
    pub fn new(op: &Op, step: &Step) -> Self {
        let nodes =
            || step.rule.body.iter().map(Node::Stmt).chain(step.offers.iter().map(Node::Expr));
        let mut reads: FxHashSet<(Option<Word>, usize)> = FxHashSet::default();
        let (mut sites, mut in_loop) = (0, false);
        for node in nodes() {
            node.walk(&mut |node| {
                if let Node::Stmt(Stmt::Loop(body, _) | Stmt::ForPackets { body, .. }) = node {
                    in_loop |= Uses::of_body(body).across;
                } else if let Node::Expr(Expr::Across { offer, link, .. }) = node {
                    reads.insert((only_link(link), *offer));
                    sites += 1;
                }
            });
        }
        let words = |link: Option<Word>| {
            let over = reads.iter().filter(|read| read.0.is_none() || read.0 == link);
            over.map(|read| read.1).collect::<FxHashSet<_>>().len()
        };
        let most_words = reads
            .iter()
            .map(|read| read.0)
            .collect::<FxHashSet<_>>()
            .into_iter()
            .map(words)
            .max()
            .unwrap_or(0);
        let rereads =
            in_loop || sites > reads.iter().map(|read| read.1).collect::<FxHashSet<_>>().len();
        Self {
            needs: Needs::of(op),
            kernel: Kernel::new(&step.rule.body, []),
            offers: Kernel::for_offers(&step.offers),
            uses: Uses::of(nodes()),
            most_words,
            rereads,
        }
    }
}

/// The link that an expression gives wherever it gives one at all, if that is always the same.
fn only_link(link: &Expr) -> Option<Word> {
    match link {
        Expr::Const(link) => Some(*link),
        Expr::If(_, a, b) => only_link(a)
            .zip(only_link(b))
            .filter(|&(a, b)| a == b || a.min(b) < 0)
            .map(|(a, b)| a.max(b)),
        _ => None,
    }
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

    /// Runs the rule. Its reads are recorded only while they can matter, unless `every_read`.
    pub fn run(&self, world: &mut World, every_read: bool) -> Outcome<Effects> {
        let (kernel, most_words) = (&self.plan.kernel, self.plan.most_words as u64);
        let mut effects = world.effects();
        let exclusive = world.program().topology.access() == Some(Access::Erew);
        effects.noting_cells = every_read || exclusive || world.is_tracing();
        effects.noting_links =
            every_read || kernel.uses.sends || most_words > world.tally.figures.max_words;
        let mut rest = self.domain().clone();
        if effects.noting_links
            && !every_read
            && !kernel.uses.sends
            && most_words <= world.program().topology.words as u64
        {
            // A few processors usually show a link that is as full as any can be.
            let sample;
            (sample, rest) = rest.split_at(BATCH.get());
            world.run_rule(kernel, &sample, &self.offers, &mut effects);
            if !rest.is_empty() && fullest_link(&mut effects) == most_words {
                effects.noting_links = false;
            }
        }
        world.run_rule(kernel, &rest, &self.offers, &mut effects);
        world.settle(&mut effects)?;
        // Offers are numbered rule by rule, so repeats are removed before rules are put together.
        // That also puts the lowest processor first, for reads that may break a limit.
        let topology = &world.program().topology;
        if self.plan.rereads || topology.ports != Ports::All || most_words > topology.words as u64 {
            fullest_link(&mut effects);
        }
        Ok(effects)
    }
}

/// Removes repeated reads, and returns the most words read over one link.
fn fullest_link(effects: &mut Effects) -> u64 {
    if let Some(order) =
        order_by(effects.link_reads.iter().map(|read| read.reader.into()).collect())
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

/// Enters the rules' reads and sends in the ledger.
pub fn claim_links(
    world: &mut World,
    ledger: &mut Ledger,
    effects: &mut Effects,
    crossings: &mut Vec<Crossing>,
) -> Outcome {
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
    effects.sends.sort_by_key(|sent| world.state.packets.node(sent.packet));
    for sent in &effects.sends {
        let packets = &world.state.packets;
        let words =
            packets.queue(sent.packet).map_or(0, |queue| packets.weight(queue).words as usize);
        let cargo = Cargo::Packet { words, serial: packets.serial[sent.packet as usize] };
        let from = packets.node(sent.packet);
        ledger
            .claim(world, Claim { from, to: sent.to, link: sent.link, cargo, span: sent.span })?;
        crossings.push(Crossing { packet: sent.packet, to: sent.to });
    }
    Ok(())
}

/// Lets the verbs of one step each start from the fields as they were before it, and merges what
/// they change. Queues are not isolated: rules see each other's changes to them in written order.
pub struct Overlap {
    /// The old values of the fields that one verb writes and another touches at the same processor.
    before: FxHashMap<FieldId, Arc<Vec<Word>>>,
}

impl Overlap {
    pub fn new(world: &World, rules: &[Ready], trades: &[Trades]) -> Self {
        let rules = rules.iter().map(|rule| (rule.domain(), rule.uses()));
        let verbs: Vec<_> =
            rules.chain(trades.iter().map(|trades| (trades.domain(), trades.uses()))).collect();
        let mut before = FxHashMap::default();
        for (index, (domain, uses)) in verbs.iter().enumerate() {
            for &field in &uses.fields_written {
                let touches = |(other, uses): &(&Domain, &Uses)| {
                    (uses.fields_read.contains(&field) || uses.fields_written.contains(&field))
                        && other.overlaps(domain)
                };
                if verbs[index + 1..].iter().any(touches) {
                    before.insert(field, world.state.fields[field.index()].clone());
                }
            }
        }
        Self { before }
    }

    pub fn run<T>(
        &mut self,
        world: &mut World,
        span: Span,
        domain: &Domain,
        uses: &Uses,
        verb: impl FnOnce(&mut World) -> Outcome<T>,
    ) -> Outcome<T> {
        let rewind = |(&field, old): (&FieldId, &Arc<Vec<Word>>)| {
            (field, world.state.replace_field(field, old.clone()))
        };
        let mut merged: Vec<_> = self.before.iter().map(rewind).collect();
        merged.sort_by_key(|&(field, _)| field);
        let result = verb(world)?;
        for (field, mut words) in merged {
            if uses.fields_written.contains(&field) {
                let (old, new) = (&self.before[&field], &world.state.fields[field.index()]);
                let (declared, merged) =
                    (&world.program().fields[field.index()], Arc::make_mut(&mut words));
                let len = declared.len.unwrap_or(1);
                let places = domain
                    .runs()
                    .iter()
                    .flat_map(|run| run.start as usize * len..run.end as usize * len);
                for at in places.filter(|&at| new[at] != old[at]) {
                    if merged[at] != old[at] && merged[at] != new[at] {
                        let node = (at / len) as u32;
                        let message = format!(
                            "two branches change `{}` at {} in one step",
                            declared.name,
                            world.program().topology.describe(node)
                        );
                        return Err(world.fault(
                            span,
                            Some(node),
                            message,
                            "give each branch of `together` its own variables or its own region",
                        ));
                    }
                    merged[at] = new[at];
                }
            }
            world.state.replace_field(field, words);
        }
        Ok(result)
    }
}
