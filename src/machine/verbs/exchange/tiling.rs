//! A domain as copies of one tile. Processors are named by their *rank* within the domain.

use crate::ir::{Domain, Topology};
use crate::machine::base::thresholds::Threshold;
use indexmap::IndexMap;
use smallvec::SmallVec;

/// Runs are not made longer than this, so that there are enough to share among threads.
const LONG_RUN: Threshold = Threshold::new(1 << 10, 2);

/// Converts between the processors of a domain and their ranks.
#[derive(Debug)]
pub struct Ranks {
    domain: Domain,
    /// The rank of each run's first processor.
    starts: Vec<u32>,
}

impl Ranks {
    pub fn new(domain: &Domain) -> Self {
        let starts = domain
            .runs()
            .iter()
            .scan(0, |next, run| Some(std::mem::replace(next, *next + run.len() as u32)));
        Self { domain: domain.clone(), starts: starts.collect() }
    }

    /// Whether each processor's rank is its number.
    pub fn are_nodes(&self) -> bool {
        matches!(self.domain.runs(), [run] if run.start == 0)
    }

    #[inline]
    pub fn rank(&self, node: u32) -> Option<u32> {
        let runs = self.domain.runs();
        if let [run] = runs {
            return run.contains(&node).then(|| node - run.start);
        }
        let index = runs.partition_point(|run| run.end <= node);
        runs.get(index)
            .filter(|run| run.start <= node)
            .map(|run| self.starts[index] + node - run.start)
    }

    #[inline]
    pub fn node(&self, rank: u32) -> u32 {
        if let [run] = self.domain.runs() {
            return run.start + rank;
        }
        let index = self.starts.partition_point(|&start| start <= rank) - 1;
        self.domain.runs()[index].start + rank - self.starts[index]
    }
}

/// Where the copies of a tile lie: nested counts, each with its stride in ranks, innermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Copies(SmallVec<[(usize, usize); 2]>);

impl Copies {
    pub fn count(&self) -> usize {
        self.0.iter().map(|&(count, _)| count).product()
    }

    /// The copies come in runs of this many consecutive ranks.
    pub fn consecutive(&self) -> usize {
        self.0.iter().fold(1, |run, &(count, stride)| if stride == run { run * count } else { run })
    }

    /// The copies as runs of consecutive ranks: their length, and where each begins.
    pub fn runs(&self) -> (usize, Vec<u32>) {
        let (mut len, mut outer) = (1, &self.0[..]);
        while let Some((&(count, _), rest)) =
            outer.split_first().filter(|it| it.0.1 == len && len < LONG_RUN.get())
        {
            (len, outer) = (len * count, rest);
        }
        (len, Self(outer.into()).offsets())
    }

    pub fn offsets(&self) -> Vec<u32> {
        let mut offsets = Vec::with_capacity(self.count());
        offsets.push(0);
        for &(count, stride) in &self.0 {
            let inner = offsets.len();
            offsets.resize(inner * count, 0);
            let (first, copies) = offsets.split_at_mut(inner);
            for (copy, shift) in
                copies.chunks_exact_mut(inner).zip((stride as u32..).step_by(stride))
            {
                copy.iter_mut().zip(&*first).for_each(|(copy, offset)| *copy = offset + shift);
            }
        }
        offsets
    }
}

/// A domain that is a range of coordinates on each axis.
pub struct Cuboid {
    origin: u32,
    pub extents: Vec<usize>,
}

impl Cuboid {
    pub fn of(topology: &Topology, domain: &Domain) -> Option<Self> {
        let (origin, last) = (domain.runs().first()?.start, domain.runs().last()?.end - 1);
        let extent = |axis| {
            (topology.coordinate(last, axis) + 1).checked_sub(topology.coordinate(origin, axis))
        };
        let cuboid =
            Self { origin, extents: (0..topology.dims.len()).map(extent).collect::<Option<_>>()? };
        let fills = cuboid.extents.iter().product::<usize>() == domain.len();
        (fills && cuboid.corner(topology, &cuboid.extents) == *domain).then_some(cuboid)
    }

    /// The processors of the first tile with these sides.
    pub fn corner(&self, topology: &Topology, sides: &[usize]) -> Domain {
        // Whole trailing axes and the one before them make a single run.
        let split =
            (0..sides.len()).rev().find(|&axis| sides[axis] != topology.dims[axis]).unwrap_or(0);
        let length = sides[split..].iter().product::<usize>() as u32;
        let starts =
            Copies((0..split).rev().map(|axis| (sides[axis], topology.stride(axis))).collect())
                .offsets();
        Domain::from_runs(
            starts.into_iter().map(|start| self.origin + start..self.origin + start + length),
        )
    }
}

/// How a domain is cut into tiles. The default is a single tile of any shape.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tiling {
    pub extents: Vec<usize>,
    /// Where one does not divide its extent the last tiles are cut short, but never through a pair.
    pub sides: Vec<usize>,
}

impl Tiling {
    /// The smallest tiles that are made of whole tiles of both.
    pub fn join(&self, other: &Self) -> Self {
        let common = |((&a, &b), &extent): ((&usize, &usize), &usize)| {
            (a..extent).step_by(a).find(|side| side % b == 0).unwrap_or(extent)
        };
        Self {
            extents: self.extents.clone(),
            sides: self.sides.iter().zip(&other.sides).zip(&self.extents).map(common).collect(),
        }
    }

    pub fn has_whole_tiles(&self, corner: &[usize]) -> bool {
        corner.iter().zip(&self.sides).all(|(length, side)| length % side == 0)
    }

    /// Sorts parts of the first tile, each named by one of its ranks, by where their copies lie in
    /// the domain's corner of these sides.
    pub fn group<T>(
        &self,
        corner: &[usize],
        parts: impl Iterator<Item = (u32, T)>,
    ) -> IndexMap<Copies, Vec<T>> {
        if self.has_whole_tiles(corner) {
            return [(self.copies(corner, 0), parts.map(|(_, part)| part).collect())].into();
        }
        let mut groups = IndexMap::<_, Vec<_>>::new();
        parts.for_each(|(rank, part)| {
            groups.entry(self.copies(corner, rank)).or_default().push(part)
        });
        groups
    }

    pub fn copies(&self, corner: &[usize], rank: u32) -> Copies {
        let (mut nested, mut stride) = (SmallVec::new(), 1);
        for ((&extent, &side), &length) in self.extents.iter().zip(&self.sides).zip(corner).rev() {
            let count = (length - rank as usize / stride % extent).div_ceil(side);
            nested.extend((count > 1).then_some((count, side * stride)));
            stride *= extent;
        }
        Copies(nested)
    }
}
