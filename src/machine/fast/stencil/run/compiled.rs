//! The code of a loop. Runs that find the same graph with the same ranges share it, and so do the
//! rounds of an outer loop.

use crate::ir::{Topology, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::fast::stencil::code::routines::Routines;
use crate::machine::fast::stencil::graph::analysis::Analysis;
use crate::machine::fast::stencil::graph::ranges::Range;
use crate::machine::fast::stencil::graph::{Node, Source, Stage};
use crate::machine::fast::stencil::layout::geometry::Geometry;
use crate::machine::fast::stencil::layout::tiles::{self, Shape, Tile};
use crate::machine::state::World;
use crate::machine::vectors::Warming;
use crate::machine::vectors::lane::{Lane, on_lanes};
use crate::machine::vectors::native::Native;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// A program keeps this many, and then starts afresh.
const MOST_KEPT: Threshold = Threshold::new(64, 2);

pub struct Compiled {
    pub plan: Routines,
    pub geometry: Geometry,
    pub tiles: Vec<Tile>,
    /// By stage: the sources that it reads.
    pub reads: Vec<Vec<usize>>,
    /// By stage.
    natives: Vec<Warming>,
}

/// All that code depends on, but for the machine.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    nodes: Vec<(Node, Range)>,
    /// Each with its ghost.
    sources: Vec<(Source, Option<Word>, Range)>,
    stages: Vec<Stage>,
}

/// The loops of one program.
#[derive(Default)]
pub struct CompiledLoops(Mutex<FxHashMap<Key, Option<Arc<Compiled>>>>);

impl Compiled {
    /// `None` if no kind of lane will do.
    pub fn of(world: &World, analysis: &Analysis, loops: &CompiledLoops) -> Option<Arc<Self>> {
        let Analysis { graph, ranges, .. } = analysis;
        let sources = graph.sources.iter().zip(&ranges.assumed.sources);
        let key = Key {
            nodes: graph.nodes.iter().copied().zip(ranges.nodes.iter().copied()).collect(),
            sources: sources.map(|((&source, &ghost), &range)| (source, ghost, range)).collect(),
            stages: graph.stages.clone(),
        };
        let known = || loops.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = known().get(&key) {
            return compiled.clone();
        }
        let topology = &world.program().topology;
        let costed = |bits| Some((on_lanes!(bits, cost(topology, analysis, bits))?, bits));
        let best = [ranges.lane_bits, 1].into_iter().filter_map(costed).min();
        let compiled =
            best.and_then(|(_, bits)| on_lanes!(bits, Self::new(topology, analysis, bits)));
        let mut known = known();
        if known.len() >= MOST_KEPT.get() {
            known.clear();
        }
        known.entry(key).or_insert(compiled.map(Arc::new)).clone()
    }

    fn new<T: Lane>(topology: &Topology, analysis: &Analysis, lane_bits: u32) -> Option<Self> {
        let (geometry, graph) = (Geometry::new::<T>(topology), &analysis.graph);
        let (tiles, shapes) = tiles::cut(&geometry, topology, &analysis.tested_links());
        Some(Self {
            plan: analysis.plan(lane_bits, &geometry, &shapes)?,
            reads: graph.stages.iter().map(|stage| graph.reads(stage)).collect(),
            natives: graph.stages.iter().map(|_| Default::default()).collect(),
            geometry,
            tiles,
        })
    }

    /// The machine code for a stage that is about to run on this many tiles, once that pays.
    pub fn native<T: Lane>(&self, stage: usize, tiles: usize) -> Option<&Native> {
        let programs = &self.plan.routines[stage].programs;
        self.natives[stage].native::<T>(programs, self.geometry.spacing(), tiles)
    }
}

/// Roughly the work of a round on these lanes, or `None` if they will not do.
fn cost<T: Lane>(topology: &Topology, analysis: &Analysis, lane_bits: u32) -> Option<usize> {
    let geometry = Geometry::new::<T>(topology);
    // Planes must not be mostly padding.
    let most = (64 * topology.size()).max(1 << 18) / size_of::<T>();
    (geometry.len < most.min(1 << 31) && (!T::IS_BITS || geometry.dims.len() > 1)).then_some(())?;
    let plan = analysis.plan(lane_bits, &geometry, &[Shape::default()])?;
    let per_tile: usize = plan.routines.iter().map(|routine| routine.cost).sum();
    Some(per_tile * geometry.tiles().iter().product::<usize>())
}
