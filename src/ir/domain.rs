//! The processors that take part in a verb.

use std::ops::Range;
use std::sync::Arc;

/// A set of processors, as ascending runs of consecutive numbers. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Domain(Arc<[Range<u32>]>);

impl Domain {
    /// Processors `0..size`.
    pub fn first(size: usize) -> Self {
        Self::from_runs(std::iter::once(0..size as u32))
    }

    /// The processors must ascend.
    pub(crate) fn from_nodes(nodes: impl IntoIterator<Item = u32>) -> Self {
        Self::from_runs(nodes.into_iter().map(|node| node..node + 1))
    }

    /// `runs` must ascend; empty ones are dropped and touching ones joined.
    pub fn from_runs(runs: impl IntoIterator<Item = Range<u32>>) -> Self {
        let mut joined: Vec<Range<u32>> = Vec::new();
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            match joined.last_mut() {
                Some(last) if last.end == run.start => last.end = run.end,
                _ => joined.push(run),
            }
        }
        Self(joined.into())
    }

    pub fn runs(&self) -> &[Range<u32>] {
        &self.0
    }

    pub fn nodes(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().cloned().flatten()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(ExactSizeIterator::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn union<'a>(domains: impl Iterator<Item = &'a Self>) -> Self {
        let mut runs: Vec<_> = domains.flat_map(|it| it.runs().iter().cloned()).collect();
        runs.sort_by_key(|run| run.start);
        let mut end = 0;
        Self::from_runs(runs.into_iter().map(|run| {
            let start = run.start.max(end);
            end = end.max(run.end);
            start..end
        }))
    }

    /// Those of its processors that are in the other too. It is quick if they are few.
    pub fn within(&self, other: &Self) -> Self {
        Self::from_runs(self.0.iter().flat_map(|own| {
            let later = &other.0[other.0.partition_point(|run| run.end <= own.start)..];
            let meeting = later.iter().take_while(|run| run.start < own.end);
            meeting.map(|run| run.start.max(own.start)..run.end.min(own.end))
        }))
    }

    /// Its processors in order, `count` at a time.
    pub fn chunks(&self, count: usize) -> impl Iterator<Item = Self> {
        let (mut runs, mut rest) = (self.0.iter().cloned(), 0..0);
        std::iter::from_fn(move || {
            let (mut chunk, mut room) = (Vec::new(), count);
            while room > 0 {
                let Some(run) =
                    Some(rest.clone()).filter(|it| !it.is_empty()).or_else(|| runs.next())
                else {
                    break;
                };
                let end = run.start + run.len().min(room) as u32;
                (rest, room) = (end..run.end, room - (end - run.start) as usize);
                chunk.push(run.start..end);
            }
            (!chunk.is_empty()).then(|| Self(chunk.into()))
        })
    }

    pub fn contains(&self, node: u32) -> bool {
        let next = self.0.partition_point(|run| run.end <= node);
        self.0.get(next).is_some_and(|run| run.start <= node)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (mut ours, mut theirs) = (self.runs(), other.runs());
        while let ([a, after_a @ ..], [b, after_b @ ..]) = (ours, theirs) {
            match (a.end <= b.start, b.end <= a.start) {
                (true, _) => ours = after_a,
                (_, true) => theirs = after_b,
                _ => return true,
            }
        }
        false
    }

    /// The most that the weights of the domains which hold one processor add up to.
    pub fn heaviest<'a>(weighted: impl Iterator<Item = (&'a Self, usize)>) -> usize {
        let mut changes = Vec::new();
        for (domain, weight) in weighted.filter(|&(_, weight)| weight > 0) {
            let ends =
                |run: &Range<u32>| [(run.start, weight as isize), (run.end, -(weight as isize))];
            changes.extend(domain.runs().iter().flat_map(ends));
        }
        changes.sort();
        let (mut sum, mut most) = (0, 0);
        for (_, change) in changes {
            sum += change;
            most = most.max(sum);
        }
        most as usize
    }

    /// For each of some domains: whether it overlaps another.
    pub fn overlapping(domains: &[&Self]) -> Vec<bool> {
        let runs = domains.iter().enumerate().flat_map(|(owner, domain)| {
            domain.runs().iter().map(move |run| (run.start, run.end, owner))
        });
        let mut runs: Vec<_> = runs.collect();
        runs.sort();
        let mut overlapping = vec![false; domains.len()];
        // Of the runs so far, the one that reaches farthest. Any other that reaches a later run is marked already.
        let (mut reach, mut reacher) = (0, 0);
        for (start, end, owner) in runs {
            if start < reach {
                (overlapping[owner], overlapping[reacher]) = (true, true);
            }
            if end > reach {
                (reach, reacher) = (end, owner);
            }
        }
        overlapping
    }
}
