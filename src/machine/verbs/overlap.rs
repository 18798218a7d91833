//! Verbs that share a step, and processors.
//!
//! Each starts from the state as it was before the step, and their changes are merged in written order.

use super::crossing::Crossing;
use super::exchange::Trades;
use super::step::Ready;
use crate::ir::{Domain, FieldId, QueueId, Span, Uses, Word};
use crate::machine::rules::Effects;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::packets::Packets;
use std::sync::Arc;

/// A field, a place in it, and a word.
type Change = (FieldId, usize, Word);

#[derive(Default)]
pub struct Overlap {
    /// The fields that one verb writes and a later one touches at the same processor.
    watched: Vec<FieldId>,
    /// Their changes so far, in order of field and place. They are made once all verbs have run.
    changes: Vec<Change>,
    /// By rule: the old packets, if it looks at a queue that an earlier rule may change.
    packets: Vec<Option<Arc<Packets>>>,
}

impl Overlap {
    pub fn new(world: &World, rules: &[Ready], trades: &[Trades]) -> Self {
        let own = rules.iter().map(|rule| (rule.domain(), rule.uses()));
        let verbs: Vec<_> =
            own.chain(trades.iter().map(|trades| (trades.domain(), trades.uses()))).collect();
        let mut watched = Vec::new();
        for (index, (domain, uses)) in verbs.iter().enumerate() {
            for &field in &uses.fields_written {
                let touches = |(other, uses): &(&Domain, &Uses)| {
                    (uses.fields_read.contains(&field) || uses.fields_written.contains(&field))
                        && other.overlaps(domain)
                };
                if !watched.contains(&field) && verbs[index + 1..].iter().any(touches) {
                    watched.push(field);
                }
            }
        }
        let packets = rules.iter().enumerate().map(|(index, rule)| {
            let changes_its_queues = |earlier: &Ready| {
                let uses = earlier.uses();
                (uses.edits_packets || uses.rearranges_packets)
                    && queues_of(uses).any(|queue| rule.uses().queues_read.contains(&queue))
                    && earlier.domain().overlaps(rule.domain())
            };
            rules[..index].iter().any(changes_its_queues).then(|| world.state.packets.clone())
        });
        Self { watched, changes: Vec::new(), packets: packets.collect() }
    }

    /// Runs rule number `index` of the step.
    pub fn run_rule(
        &mut self,
        world: &mut World,
        index: usize,
        rule: &Ready,
        is_crowded: bool,
    ) -> Outcome<Effects> {
        let run = |world: &mut World| rule.run(world, is_crowded, &self.watched);
        let mut effects = match self.packets.get_mut(index).and_then(Option::take) {
            None => run(world),
            Some(before) => run_on_old_packets(world, &before, rule, run),
        }?;
        self.put_off(world, rule.span(), std::mem::take(&mut effects.overwritten))?;
        Ok(effects)
    }

    pub fn trade(
        &mut self,
        world: &mut World,
        trades: &Trades,
        crossings: &mut Vec<Crossing>,
    ) -> Outcome {
        let mut overwritten = Vec::new();
        for (field, index) in trades.places().filter(|(field, _)| self.watched.contains(field)) {
            let len = world.program().fields[field.index()].len.unwrap_or(1);
            let places = trades.domain().nodes().map(|node| node as usize * len + index);
            overwritten.extend(places.map(|at| (field, at, world.state.fields[field.index()][at])));
        }
        trades.apply(world, crossings);
        self.put_off(world, trades.span(), overwritten)
    }

    /// Takes a verb's changes back, and keeps them for later.
    fn put_off(&mut self, world: &mut World, span: Span, mut old: Vec<Change>) -> Outcome {
        if old.is_empty() {
            return Ok(());
        }
        old.sort_by_key(|&(field, at, _)| (field, at));
        old.dedup_by_key(|&mut (field, at, _)| (field, at));
        for old in old.chunk_by(|a, b| a.0 == b.0) {
            let words = world.state.field_mut(old[0].0);
            for &(field, at, word) in old {
                let new = std::mem::replace(&mut words[at], word);
                self.changes.extend((new != word).then_some((field, at, new)));
            }
        }
        self.changes.sort_by_key(|&(field, at, _)| (field, at));
        self.changes.dedup();
        let clash = self.changes.windows(2).find(|it| (it[0].0, it[0].1) == (it[1].0, it[1].1));
        let Some(&[(field, at, _), _]) = clash else { return Ok(()) };
        let declared = &world.program().fields[field.index()];
        let node = (at / declared.len.unwrap_or(1)) as u32;
        let place = world.program().topology.describe(node);
        let message = format!("two branches change `{}` at {place} in one step", declared.name);
        let hint = "give each branch of `together` its own variables or its own region";
        Err(world.fault(span, Some(node), message, hint))
    }

    /// All verbs have run.
    pub fn finish(self, world: &mut World) {
        for changes in self.changes.chunk_by(|a, b| a.0 == b.0) {
            let words = world.state.field_mut(changes[0].0);
            changes.iter().for_each(|&(_, at, word)| words[at] = word);
        }
    }
}

fn queues_of(uses: &Uses) -> impl Iterator<Item = QueueId> + '_ {
    uses.queues_read.union(&uses.queues_written).copied()
}

fn run_on_old_packets(
    world: &mut World,
    before: &Arc<Packets>,
    rule: &Ready,
    run: impl FnOnce(&mut World) -> Outcome<Effects>,
) -> Outcome<Effects> {
    let uses = rule.uses();
    let changes = uses.edits_packets || uses.rearranges_packets;
    let fork = if changes { Arc::new(world.state.packets.fork(before)) } else { before.clone() };
    let merged = std::mem::replace(&mut world.state.packets, fork);
    let effects = run(world);
    let fork = std::mem::replace(&mut world.state.packets, merged);
    let mut effects = effects?;
    if !changes {
        return Ok(effects);
    }
    let queues: Vec<_> = queues_of(uses).collect();
    let made = world.state.packets_mut().merge(before, &fork, &queues, rule.domain()).map_err(
        |packet| {
            let node = before.node(packet);
            let place = world.program().topology.describe(node);
            let message = format!(
                "two branches change packet {} at {place} in one step",
                before.serial_of(packet)
            );
            world.fault(
                rule.span(),
                Some(node),
                message,
                "give each branch of `together` its own packets or its own region",
            )
        },
    )?;
    // A packet that the rule made and dropped again has no handle here.
    if let Some(sent) = effects.sends.iter().find(|sent| fork.queue(sent.packet).is_none()) {
        return Err(world.claimed_twice(
            sent.span,
            fork.serial_of(sent.packet),
            fork.node(sent.packet),
        ));
    }
    effects.held.retain(|&packet| fork.queue(packet).is_some());
    for packet in effects.sends.iter_mut().map(|sent| &mut sent.packet).chain(&mut effects.held) {
        *packet = made.get(packet).copied().unwrap_or(*packet);
    }
    Ok(effects)
}

/// A `meet` changes packets by what the other end holds, before any other verb has looked at them.
pub fn refuse_shared_meeting(world: &World, span: Span, queue: QueueId) -> Outcome {
    let name = &world.program().queues[queue.index()].name;
    let message = format!("another branch uses `{name}` in the same step as this `meet`");
    Err(world.fault(
        span,
        None,
        message,
        "give each branch of `together` its own queue or its own region",
    ))
}
