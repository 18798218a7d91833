//! Verbs that share a step, and processors.
//!
//! Each starts from the state as it was before the step, and their changes are merged in written order.

use super::exchange::Trades;
use super::step::Ready;
use crate::ir::{Domain, FieldId, QueueId, Span, Uses, Word};
use crate::machine::rules::Effects;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::packets::Packets;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Overlap {
    /// The old values of the fields that one verb writes and another touches at the same processor.
    before: FxHashMap<FieldId, Arc<Vec<Word>>>,
    /// By rule: the old packets, if it looks at a queue that an earlier rule may change.
    packets: Vec<Option<Arc<Packets>>>,
}

impl Overlap {
    pub fn new(world: &World, rules: &[Ready], trades: &[Trades]) -> Self {
        let own = rules.iter().map(|rule| (rule.domain(), rule.uses()));
        let verbs: Vec<_> =
            own.chain(trades.iter().map(|trades| (trades.domain(), trades.uses()))).collect();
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
        let packets = rules.iter().enumerate().map(|(index, rule)| {
            let changes_its_queues = |earlier: &Ready| {
                let uses = earlier.uses();
                (uses.edits_packets || uses.rearranges_packets)
                    && queues_of(uses).any(|queue| rule.uses().queues_read.contains(&queue))
                    && earlier.domain().overlaps(rule.domain())
            };
            rules[..index].iter().any(changes_its_queues).then(|| world.state.packets.clone())
        });
        Self { before, packets: packets.collect() }
    }

    /// Runs rule number `index` of the step.
    pub fn run_rule(
        &mut self,
        world: &mut World,
        index: usize,
        rule: &Ready,
        every_read: bool,
    ) -> Outcome<Effects> {
        let before = self.packets.get_mut(index).and_then(Option::take);
        let run = |world: &mut World| match &before {
            None => rule.run(world, every_read),
            Some(before) => run_on_old_packets(world, before, rule, every_read),
        };
        self.run(world, rule.span(), rule.domain(), rule.uses(), run)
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

fn queues_of(uses: &Uses) -> impl Iterator<Item = QueueId> + '_ {
    uses.queues_read.union(&uses.queues_written).copied()
}

fn run_on_old_packets(
    world: &mut World,
    before: &Arc<Packets>,
    rule: &Ready,
    every_read: bool,
) -> Outcome<Effects> {
    let uses = rule.uses();
    let changes = uses.edits_packets || uses.rearranges_packets;
    let fork = if changes { Arc::new(world.state.packets.fork(before)) } else { before.clone() };
    let merged = std::mem::replace(&mut world.state.packets, fork);
    let effects = rule.run(world, every_read);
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
