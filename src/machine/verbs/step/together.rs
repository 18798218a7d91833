//! Several rules in one step: whether they can get in each other's way.

use super::{Ready, StepPlan, fullest_link};
use crate::ir::model::reads_alone;
use crate::ir::{Domain, ToUsize, Uses};
use crate::machine::rules::{BATCH, Effects, Kernel, LinkRead};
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
    let (sample, mut words) = (largest.split_at(BATCH.get()).0, FxHashMap::default());
    for read in readers().flat_map(|rule| rule.reads_at(world, &sample)) {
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
    let upsets = |a: &Uses, b: &Uses| {
        a.random && b.random || a.fields_written.iter().any(|&it| b.touches(it))
    };
    let room = world.tally.figures.max_words.to_usize();
    rules.iter().filter(|rule| !rule.uses().memories.is_empty()).count() <= 1
        && !meeting.iter().any(|(a, b)| upsets(a.uses(), b.uses()) || upsets(b.uses(), a.uses()))
        && !may_exceed(&Vec::from_iter(rules), !meeting.is_empty(), 0, room)
}

impl Ready<'_> {
    /// What those of these processors that run the rule are sent, without running it.
    fn reads_at(&self, world: &mut World, nodes: &Domain) -> Vec<LinkRead> {
        let slice =
            || reads_alone(&self.step.rule.body, &world.program().topology).unwrap_or_default();
        let kernel = self.plan.reads.get_or_init(|| Kernel::lenient(&slice().0));
        let own = nodes.nodes().filter(|&node| self.domain().contains(node));
        let mut effects = Effects { noting_links: true, ..Effects::default() };
        world.run_rule(kernel, &Domain::from_nodes(own), &self.offers, &mut effects);
        effects.link_reads.retain(|read| self.domain().contains(read.from));
        fullest_link(&mut effects);
        effects.link_reads
    }
}
