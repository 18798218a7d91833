//! Two pairings that alternate, seen as odd-even transposition along independent lines.

use super::pairing::{Pair, Pairing};
use super::tiling::{Copies, Tiling};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::sync::{Arc, PoisonError};

#[derive(Debug)]
pub struct Lines {
    pub groups: Vec<Group>,
}

/// The lines of one tile that have the same length, copies, and pairing on their first link.
#[derive(Debug)]
pub struct Group {
    len: usize,
    /// Whether the first pairing joins positions 0 and 1, rather than 1 and 2.
    pub starts_even: bool,
    /// Line after line, the ranks from the low end to the high. No rank is in two lines.
    ranks: Vec<u32>,
    copies: Copies,
}

/// Unsafe code relies on no rank being in two lines or copies, so others can only read a group.
impl Group {
    pub fn line_length(&self) -> usize {
        self.len
    }

    pub fn ranks(&self) -> &[u32] {
        &self.ranks
    }

    pub fn copies(&self) -> &Copies {
        &self.copies
    }
}

impl Lines {
    /// One pairing, as lines of two.
    pub fn of(pairing: &Pairing) -> Arc<Self> {
        let make = || {
            let ranks = pairing.tile.iter().flat_map(|pair| [pair.low, pair.high]).collect();
            Arc::new(Self::in_groups([((2, true), ranks)], &pairing.tiling))
        };
        pairing.lines.get_or_init(make).clone()
    }

    /// `None` unless the pairs join up into paths that each run one way from low to high.
    pub fn woven(first: &Pairing, second: &Arc<Pairing>) -> Option<Arc<Self>> {
        let mut known = first.woven.lock().unwrap_or_else(PoisonError::into_inner);
        if known.0.as_ptr() != Arc::as_ptr(second) {
            let joint = first.tiling.join(&second.tiling);
            let pairs = [first, second].map(|pairing| pairing.ranked_pairs(&joint.sides));
            let lines = Self::weave(pairs, &joint);
            *known = (Arc::downgrade(second), lines.map(Arc::new));
        }
        known.1.clone()
    }

    fn weave(pairings: [Vec<Pair>; 2], tiling: &Tiling) -> Option<Self> {
        #[derive(Clone, Copy, Default)]
        struct Joint {
            next: Option<u32>,
            has_previous: bool,
        }
        let count = pairings[0].len() + pairings[1].len();
        let mut joints: FxHashMap<u32, Joint> =
            FxHashMap::with_capacity_and_hasher(count, Default::default());
        for pair in pairings.iter().flatten() {
            let forks = joints.entry(pair.low).or_default().next.replace(pair.high).is_some();
            let merges =
                std::mem::replace(&mut joints.entry(pair.high).or_default().has_previous, true);
            (!forks && !merges).then_some(())?;
        }
        let (mut groups, mut links) = (IndexMap::<(usize, bool), Vec<u32>>::new(), 0);
        for (pairs, starts_even) in pairings.iter().zip([true, false]) {
            for start in pairs.iter().map(|pair| pair.low).filter(|low| !joints[low].has_previous) {
                let line: Vec<u32> =
                    std::iter::successors(Some(start), |rank| joints[rank].next).collect();
                links += line.len() - 1;
                groups.entry((line.len(), starts_even)).or_default().extend(line);
            }
        }
        // Pairs that no line reached form rings.
        (links == count).then(|| Self::in_groups(groups, tiling))
    }

    /// From the ranks of the lines of each length and start.
    fn in_groups(
        alike: impl IntoIterator<Item = ((usize, bool), Vec<u32>)>,
        tiling: &Tiling,
    ) -> Self {
        let mut groups = Vec::new();
        for ((len, starts_even), ranks) in alike {
            let lines = ranks.chunks(len).map(|line| (line[0], line));
            for (copies, lines) in tiling.group(&tiling.extents, lines) {
                groups.push(Group { len, starts_even, ranks: lines.concat(), copies });
            }
        }
        Self { groups }
    }
}
