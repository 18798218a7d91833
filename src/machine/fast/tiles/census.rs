//! Keeping the totals of the lanes' queue exact, and finding the processors that set a record.

use super::columns::in_fours;
use crate::machine::base::disjoint::Disjoint;
use crate::machine::state::packets::{Load, place_of_total};

/// How many packets it takes to matter.
#[derive(Clone, Copy)]
pub struct Crowding<'a> {
    /// By processor: what other queues hold. Empty if there are none.
    pub others: &'a [Load],
    pub weight: Load,
    pub limit: Load,
}

impl Crowding<'_> {
    #[inline]
    fn matters(self, node: u32, count: u32) -> bool {
        self.matters_beside(self.others.get(node as usize).copied().unwrap_or_default(), count)
    }

    #[inline]
    fn matters_beside(self, others: Load, count: u32) -> bool {
        (others + self.weight * count).max(self.limit) != self.limit
    }

    /// Counts one lane that has come to a processor, and notes that if it is `crowded`.
    #[inline]
    pub fn count_in(self, totals: &mut [u32], node: u32, crowded: &mut Vec<u32>) {
        let total = &mut totals[place_of_total(node)];
        *total += 1;
        if self.matters(node, *total) {
            crowded.push(node);
        }
    }
}

/// The totals, while threads share them by tile.
pub struct Census<'a> {
    pub totals: Disjoint<'a, u32>,
    pub crowding: Crowding<'a>,
}

impl<'a> Census<'a> {
    /// # Safety
    /// No other thread may use the totals of these processors.
    pub unsafe fn count_out(&self, nodes: &[i32]) {
        // SAFETY: the caller's promise.
        in_fours(nodes, |node| *unsafe { self.total(node as u32) } -= 1);
    }

    /// # Safety
    /// As for [`Self::count_out`].
    pub unsafe fn count_in(&self, nodes: &[i32], crowded: &mut Vec<u32>) {
        // SAFETY: the caller's promise.
        let (total, mut most) = (|node| unsafe { self.total(node) }, 0);
        in_fours(nodes, |node| {
            let total = total(node as u32);
            *total += 1;
            most = most.max(*total);
        });
        let (others, nodes) = (self.crowding.others, nodes.iter().map(|&node| node as u32));
        let beside = match others {
            [] => Load::default(),
            _ => nodes.clone().map(|node| others[node as usize]).fold(Load::default(), Load::max),
        };
        if self.crowding.matters_beside(beside, most) {
            crowded.extend(nodes.filter(|&node| self.crowding.matters(node, *total(node))));
        }
    }

    /// # Safety
    /// As for [`Disjoint::part`].
    #[inline(always)]
    unsafe fn total(&self, node: u32) -> &'a mut u32 {
        // SAFETY: the caller's promise.
        unsafe { &mut self.totals.part(place_of_total(node), 1)[0] }
    }
}
