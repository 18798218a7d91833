//! A domain as copies of one tile. Processors are named by their *rank* within the domain.

use crate::ir::{Domain, Topology};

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

    #[inline]
    pub fn rank(&self, node: u32) -> Option<u32> {
        let runs = self.domain.runs();
        let index = runs.partition_point(|run| run.end <= node);
        runs.get(index)
            .filter(|run| run.start <= node)
            .map(|run| self.starts[index] + node - run.start)
    }

    #[inline]
    pub fn node(&self, rank: u32) -> u32 {
        let index = self.starts.partition_point(|&start| start <= rank) - 1;
        self.domain.runs()[index].start + rank - self.starts[index]
    }
}

/// Where the copies of a tile lie: nested counts, each with its stride in ranks, innermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Copies(Vec<(usize, usize)>);

impl Copies {
    pub fn count(&self) -> usize {
        self.0.iter().map(|&(count, _)| count).product()
    }

    pub fn offsets(&self) -> Vec<u32> {
        self.0.iter().fold(vec![0], |inner, &(count, stride)| {
            (0..count)
                .flat_map(|copy| inner.iter().map(move |offset| offset + (copy * stride) as u32))
                .collect()
        })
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
    /// They divide the extents.
    pub sides: Vec<usize>,
}

impl Tiling {
    /// The smallest tiles that are made of whole tiles of both.
    pub fn join(&self, other: &Self) -> Self {
        let common =
            |(&a, &b): (&usize, &usize)| (a..).step_by(a).find(|side| side % b == 0).unwrap_or(a);
        Self {
            extents: self.extents.clone(),
            sides: self.sides.iter().zip(&other.sides).map(common).collect(),
        }
    }

    pub fn copies(&self) -> Copies {
        self.copies_within(&self.extents)
    }

    /// The tiles in the domain's corner of these sides.
    pub fn copies_within(&self, corner: &[usize]) -> Copies {
        let (mut nested, mut stride) = (Vec::new(), 1);
        for ((&extent, &side), &length) in self.extents.iter().zip(&self.sides).zip(corner).rev() {
            nested.extend((side < length).then_some((length / side, side * stride)));
            stride *= extent;
        }
        Copies(nested)
    }
}
