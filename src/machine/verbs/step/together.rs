//! Several rules in one step: whether they can get in each other's way.

use super::{Ready, StepPlan};
use crate::ir::{Domain, Ports, ToUsize, Uses};
use crate::machine::rules::BATCH;
use crate::machine::state::World;
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether a link that the rules read over may have more than `room` words on it, if they share it
/// with a packet of up to `others`. Unless they `overlap`, no two read over one link.
pub fn may_exceed(rules: &[&Ready], overlap: bool, others: usize, room: usize) -> bool {
    let plans = || rules.iter().map(|rule| &*rule.plan);
    let packet = plans().flat_map(|plan| &plan.sent_words).copied().fold(others, usize::max);
    let exceeds = |offered: usize| offered > 0 && offered + packet > room;
    if plans().any(|plan| exceeds(plan.most_words)) {
        return true;
    }
    let links = plans().filter(|_| overlap).flat_map(|plan| plan.words_by_link.keys());
    links.collect::<FxHashSet<_>>().into_iter().any(|link| {
        let over = |it: &StepPlan| *it.words_by_link.get(link).unwrap_or(&it.words_by_link[&None]);
        let weighted = rules.iter().map(|rule| (rule.domain(), over(&rule.plan)));
        exceeds(plans().map(over).sum()) && exceeds(Domain::heaviest(weighted))
    })
}

/// Raises `max_words` to what the rules together put on the links of a few processors. That usually is
/// all that they can, which spares the ledger the reads of the others. Returns whether it rose.
pub fn sample_words(world: &mut World, rules: &[Ready]) -> bool {
    let readers = || rules.iter().filter(|rule| rule.uses().across);
    let largest = readers().map(Ready::domain).max_by_key(|domain| domain.len());
    let Some(largest) = largest.filter(|domain| domain.len() > 4 * BATCH.get()) else {
        return false;
    };
    let reads = |rule: &Ready| {
        let own = largest.nodes().take(BATCH.get()).filter(|&node| rule.domain().contains(node));
        rule.reads_at(world, &Domain::from_nodes(own), false).unwrap_or_default()
    };
    let mut words = FxHashMap::default();
    for read in readers().flat_map(reads) {
        *words.entry((read.reader, read.link)).or_default() += 1;
    }
    // Too many are left for the ledger to refuse.
    let most = words.into_values().max().filter(|&most| most <= world.program().topology.words);
    let record = world.tally.figures.max_words;
    world.tally.note_link_words(most.unwrap_or(0));
    world.tally.figures.max_words > record
}

/// Whether no rule can see what another does in the step, and no link can set a record with the words of all.
pub fn are_independent(world: &World, rules: &[Ready]) -> bool {
    let pairs =
        (0..rules.len()).flat_map(|later| rules[..later].iter().map(move |it| (it, &rules[later])));
    let meeting: Vec<_> = pairs.filter(|(a, b)| a.domain().overlaps(b.domain())).collect();
    let may_share_links =
        world.program().topology.ports == Ports::All && !world.counts_link_loads();
    let upsets = |a: &Uses, b: &Uses| {
        a.random && b.random
            || a.across && b.across && !may_share_links
            || a.fields_written.iter().any(|&it| b.touches(it))
    };
    let room = world.tally.figures.max_words.to_usize();
    rules.iter().filter(|rule| !rule.uses().memories.is_empty()).count() <= 1
        && !meeting.iter().any(|(a, b)| upsets(a.uses(), b.uses()) || upsets(b.uses(), a.uses()))
        && !may_exceed(&Vec::from_iter(rules), !meeting.is_empty(), 0, room)
}
