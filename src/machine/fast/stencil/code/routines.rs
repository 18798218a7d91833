//! Each of a graph's stages as code for one kind of lane, and for every shape of tile.

use super::{Pattern, Patterns};
use super::{gates, words};
use crate::machine::fast::stencil::graph::Id;
use crate::machine::fast::stencil::graph::analysis::Analysis;
use crate::machine::fast::stencil::graph::ranges::Range;
use crate::machine::fast::stencil::layout::geometry::Geometry;
use crate::machine::fast::stencil::layout::tiles::Shape;
use crate::machine::vectors::code::Code;
use crate::machine::vectors::program::{Extents, TileCode};

/// Code for every stage, on one kind of lane.
pub struct Routines {
    /// 1 for bit planes.
    pub lane_bits: u32,
    pub routines: Vec<Routine>,
    pub patterns: Patterns,
    /// Where each plane of the analysis starts among those of the code, and then their number.
    pub first_planes: Vec<usize>,
}

/// The code of one stage.
pub struct Routine {
    /// By shape.
    pub programs: Vec<TileCode>,
    /// The most temps and instructions that any of them has.
    pub temps: usize,
    pub cost: usize,
    pub stored: Vec<usize>,
    pub extents: Extents,
    pub sharing: Sharing,
    pub may_fail: bool,
}

/// The planes that a stage need not store to, since they can share another's memory.
#[derive(Default)]
pub struct Sharing {
    /// Each with the stored plane that gets the same words.
    pub twins: Vec<(usize, usize)>,
    /// Each with the plane that had its words before the stage.
    pub inherited: Vec<(usize, usize)>,
}

impl Routine {
    /// There is code for each shape, and so for at least one.
    fn new(shapes: Vec<(Code, Sharing)>, geometry: &Geometry) -> Self {
        let (codes, mut sharings): (Vec<_>, Vec<_>) = shapes.into_iter().unzip();
        let programs: Vec<_> =
            codes.iter().map(|it| TileCode::new(it, &geometry.offsets)).collect();
        let may_fail =
            programs.iter().any(|it| it.tests) || codes.iter().any(|it| !it.checks.is_empty());
        let temps = programs.iter().map(|program| program.temps).max().unwrap_or(0);
        let cost = programs.iter().map(|program| program.instructions.len()).max().unwrap_or(0);
        let stored: Vec<_> = codes[0].stores.iter().map(|&(plane, _)| plane).collect();
        Self {
            extents: Extents::of(&programs, &stored, geometry.spacing()),
            programs,
            temps,
            cost,
            stored,
            sharing: sharings.swap_remove(0),
            may_fail,
        }
    }
}

impl Analysis {
    /// `None` if the lanes are bits, and not every value is provably a small whole number.
    pub fn plan(&self, lane_bits: u32, geometry: &Geometry, shapes: &[Shape]) -> Option<Routines> {
        let first_planes = match lane_bits {
            1 => self.bit_planes()?,
            _ => (0..=self.graph.sources.len() + self.positional.len()).collect(),
        };
        let bools = [0, if lane_bits == 1 { -1 } else { 1 }];
        let mut patterns = Patterns::from_iter(bools.map(Pattern::Const));
        let routine = |stage| {
            let code = |shape| match lane_bits {
                1 => gates::compile(self, stage, shape, &first_planes, &mut patterns)
                    .map(|code| (code, Sharing::default())),
                _ => Some(words::compile(self, stage, shape, &mut patterns)),
            };
            let codes = shapes.iter().map(code).collect::<Option<_>>()?;
            Some(Routine::new(codes, geometry))
        };
        let routines = self.graph.stages.iter().map(routine).collect::<Option<_>>()?;
        Some(Routines { lane_bits, routines, patterns, first_planes })
    }

    fn bit_planes(&self) -> Option<Vec<usize>> {
        let (graph, assumed) = (&self.graph, &self.ranges.assumed);
        let keeps = |(&source, &value): (&usize, &Id)| {
            assumed.sources[source].contains(self.ranges.nodes[value])
        };
        let is_closed = graph.stages.iter().flat_map(|stage| &stage.stores).all(keeps);
        (is_closed && self.ranges.lane_bits == 8 && assumed.leaves.len() == self.positional.len())
            .then_some(())?;
        let sources = assumed
            .sources
            .iter()
            .zip(graph.sources.values())
            .map(|(range, ghost)| range.join(Range::of(ghost.unwrap_or(0))));
        let mut first_planes = vec![0];
        for range in sources.chain(self.positional.keys().map(|id| assumed.leaves[id])) {
            (range.least >= 0 && range.most < 128).then_some(())?;
            first_planes
                .push(first_planes[first_planes.len() - 1] + gates::width(range.most) as usize);
        }
        Some(first_planes)
    }
}
