//! Several rules in one step: whether they can get in each other's way.

use super::{Ready, StepPlan};
use crate::ir::{Domain, Uses};
use rustc_hash::FxHashSet;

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

/// Whether no rule can see what another does in the step.
pub fn are_independent(rules: &[Ready]) -> bool {
    let upsets = |a: &Uses, b: &Uses| {
        a.random && b.random || a.fields_written.iter().any(|&it| b.touches(it))
    };
    let clash = |a: &Ready, b: &Ready| {
        (upsets(a.uses(), b.uses()) || upsets(b.uses(), a.uses()))
            && a.domain().overlaps(b.domain())
    };
    rules.iter().filter(|rule| !rule.uses().memories.is_empty()).count() <= 1
        && !(0..rules.len()).any(|later| rules[..later].iter().any(|it| clash(it, &rules[later])))
}
