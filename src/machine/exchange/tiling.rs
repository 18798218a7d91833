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

    #[inline]
    pub fn offset(&self, mut copy: usize) -> u32 {
        let mut offset = 0;
        for &(count, stride) in &self.0 {
            offset += copy % count * stride;
            copy /= count;
        }
        offset as u32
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

    /// `sides` divide the extents.
    pub fn copies(&self, sides: &[usize]) -> Copies {
        let (mut nested, mut stride) = (Vec::<(usize, usize)>::new(), 1);
        for (&extent, &side) in self.extents.iter().zip(sides).rev() {
            match nested.last_mut() {
                _ if side == extent => {}
                Some((count, inner)) if *count * *inner == side * stride => *count *= extent / side,
                _ => nested.push((extent / side, side * stride)),
            }
            stride *= extent;
        }
        Copies(nested)
    }
}
