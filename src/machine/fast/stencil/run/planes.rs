//! State packed into planes of narrow lanes, with the code that advances it.

use super::activity::Activity;
use super::compiled::{Compiled, CompiledLoops};
use super::tiles::StageRun;
use crate::ir::{Range, ToUsize, Word};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::simd::vectorised;
use crate::machine::base::thresholds::Threshold;
use crate::machine::fast::stencil::code::Pattern;
use crate::machine::fast::stencil::graph::analysis::Analysis;
use crate::machine::fast::stencil::graph::ranges::Ranges;
use crate::machine::fast::stencil::graph::source::Strided;
use crate::machine::fast::stencil::graph::uniform::Uniforms;
use crate::machine::fast::stencil::graph::{Counts, Graph, Observation};
use crate::machine::fast::stencil::layout::packing::{find_marked, pack_plane, unpack_planes};
use crate::machine::rules::Observed;
use crate::machine::state::World;
use crate::machine::vectors::lane::{Buffer, Lane, on_lanes};
use fearless_simd::Level;
use std::sync::Arc;

/// A plane of fewer tiles stays on one thread.
const FEWEST_SHARED: Threshold = Threshold::new(32, 1);

#[derive(Clone)]
pub struct Planes {
    pub graph: Arc<Graph>,
    /// By source.
    contents: Vec<Contents>,
    compiled: Arc<Compiled>,
    planes: Vec<Arc<Buffer>>,
    /// For planes that are stored to: where the next state goes.
    spares: Vec<Option<Arc<Buffer>>>,
    /// By plane: its ghost, if it is read over links.
    borders: Vec<Option<Word>>,
    /// By stage.
    uniforms: Vec<Uniforms>,
    /// By node: its range, and if it is uniform, its latest word.
    ranges: Vec<Range>,
    words: Vec<Word>,
    /// A tile for each of the plan's.
    patterns: Buffer,
    /// `None` where every tile always runs.
    activity: Option<Activity>,
}

/// How a source's planes stand to the state.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Same,
    Newer,
    /// The variable has been released, and is zero if it is declared again. Its planes stay as they
    /// were, since the next round usually gives it much the same values.
    Stale,
}

impl Planes {
    pub fn new(world: &World, graph: Graph, loops: &CompiledLoops) -> Option<Self> {
        let analysis = Analysis::new(world, graph)?;
        let compiled = Compiled::of(world, &analysis, loops)?;
        Some(on_lanes!(compiled.plan.lane_bits, Self::pack(world, analysis, compiled)))
    }

    /// Runs a stage and returns its count; or changes nothing, if it has to be left to the interpreter.
    pub fn run(&mut self, world: &World, stage: usize) -> Option<u64> {
        on_lanes!(self.compiled.plan.lane_bits, Self::run_on(self, world, stage))
    }

    /// What a stage that has just run has observed.
    pub fn observed(&self, stage: usize) -> Vec<Observed> {
        on_lanes!(self.compiled.plan.lane_bits, Self::observed_on(self, stage))
    }

    /// Brings the state of one source up to date.
    pub fn unpack(&mut self, world: &mut World, source: usize) {
        if self.contents[source] == Contents::Newer {
            self.contents[source] = Contents::Same;
            on_lanes!(self.compiled.plan.lane_bits, Self::unpack_from(self, world, source));
        }
    }

    pub fn forget(&mut self, source: usize) {
        self.contents[source] = Contents::Stale;
    }

    fn pack<T: Lane>(world: &World, analysis: Analysis, compiled: Arc<Compiled>) -> Self {
        let (Compiled { plan, geometry, tiles, .. }, graph) = (&*compiled, &analysis.graph);
        let words: Vec<_> = graph.sources.keys().map(|source| source.words(world)).collect();
        let sources = graph.sources.values().enumerate().map(|(source, ghost)| {
            let halves = match graph.pair_of(source) {
                Some([low, high]) if source == low => vec![words[low], words[high]],
                Some(_) => vec![],
                None => vec![words[source]],
            };
            (halves, ghost.unwrap_or(0))
        });
        let positional = analysis
            .positional
            .values()
            .map(|words| (vec![Strided { words: &words[..], stride: 1 }], 0));
        let (mut planes, mut borders) = (Vec::new(), Vec::new());
        for (index, (words, ghost)) in sources.chain(positional).enumerate() {
            for bit in 0..plan.first_planes[index + 1] - plan.first_planes[index] {
                let (plane, ghost) = match words.is_empty() {
                    true => Default::default(),
                    false => pack_plane::<T>(geometry, tiles, &words, bit, ghost),
                };
                borders.push(graph.is_read_over_links(index).then_some(ghost));
                planes.push(Arc::new(plane));
            }
        }
        let mut patterns = Buffer::filled(plan.patterns.len() * T::PER_TILE, T::zeroed());
        for (tile, pattern) in patterns.lanes_mut().chunks_mut(T::PER_TILE).zip(&plan.patterns) {
            match pattern {
                Pattern::Const(word) => tile.fill(T::wrap(*word)),
                Pattern::Mask(mask) => mask.draw(tile),
                Pattern::Uniform(_) => {}
            }
        }
        let topology = &world.program().topology;
        let activity = (topology.is_grid() && !T::IS_BITS)
            .then(|| Activity::new(geometry, plan.routines.len(), topology.has_diagonals()));
        let (contents, spares) =
            (vec![Contents::Same; graph.sources.len()], vec![None; planes.len()]);
        let Analysis { graph, uniforms, ranges: Ranges { nodes: ranges, .. }, .. } = analysis;
        let (words, graph) = (vec![0; ranges.len()], Arc::new(graph));
        Self {
            graph,
            contents,
            compiled,
            planes,
            spares,
            borders,
            uniforms,
            ranges,
            words,
            patterns,
            activity,
        }
    }

    /// `None` if the stage's code does not hold for the scalars as they are.
    fn update_uniforms<T: Lane>(&mut self, world: &World, stage: usize) -> Option<()> {
        self.uniforms[stage].evaluate((&self.graph, &self.ranges), world, &mut self.words)?;
        let tiles = self.patterns.lanes_mut::<T>().chunks_mut(T::PER_TILE);
        for (tile, pattern) in tiles.zip(&self.compiled.plan.patterns) {
            if let &Pattern::Uniform(id) = pattern
                && tile[0] != T::wrap(self.words[id])
            {
                tile.fill(T::wrap(self.words[id]));
                let stages = self.graph.stages.iter().enumerate();
                for (stage, _) in stages.filter(|(_, stage)| stage.follows_scalars) {
                    self.activity.iter_mut().for_each(|activity| activity.wake_stage(stage));
                }
            }
        }
        Some(())
    }

    /// Zeroes the stale planes that a stage would read.
    fn clear_stale<T: Lane>(&mut self, stage: usize) {
        for &source in &self.compiled.reads[stage] {
            if self.contents[source] == Contents::Stale {
                self.contents[source] = Contents::Same;
                let (first, ghost) =
                    (self.compiled.plan.first_planes[source], self.graph.sources[source]);
                for (bit, plane) in (first..self.compiled.plan.first_planes[source + 1]).enumerate()
                {
                    let (zeros, _) = pack_plane::<T>(
                        &self.compiled.geometry,
                        &self.compiled.tiles,
                        &[Strided::ZEROS],
                        bit,
                        ghost.unwrap_or(0),
                    );
                    self.planes[plane] = Arc::new(zeros);
                }
                self.activity.iter_mut().for_each(Activity::wake_all);
            }
        }
    }

    fn run_on<T: Lane>(&mut self, world: &World, stage: usize) -> Option<u64> {
        self.update_uniforms::<T>(world, stage)?;
        self.clear_stale::<T>(stage);
        let (routine, mut activity) = (&self.compiled.plan.routines[stage], self.activity.as_mut());
        let is_barrier = self.graph.stages[stage].counts == Counts::Whether;
        let noting_changes = activity.as_ref().is_some_and(|activity| activity.is_noting());
        let due = activity.as_mut().and_then(|activity| activity.take(stage, &self.compiled.tiles));
        let tiles = due.as_deref().unwrap_or(&self.compiled.tiles);
        let mut planes = Vec::with_capacity(self.planes.len());
        for (index, (plane, spare)) in self.planes.iter().zip(&mut self.spares).enumerate() {
            let next = match routine.stored.contains(&index) {
                true => Arc::make_mut(spare.get_or_insert_with(|| plane.clone())).lanes_mut(),
                false => &mut [],
            };
            planes.push((plane.lanes::<T>(), Disjoint::new(next)));
        }
        let topology = &world.program().topology;
        let stage_run = StageRun {
            routine,
            native: self.compiled.native::<T>(stage, tiles.len()),
            random: (world.settings.seed, world.stream),
            geometry: &self.compiled.geometry,
            patterns: self.patterns.lanes(),
            planes: &planes,
            borders: &self.borders,
            cube_size: (topology.links_follow_axes() && !topology.is_grid())
                .then(|| topology.size()),
            noting_changes,
            any_will_do: is_barrier && !routine.may_fail,
        };
        let threads = if self.compiled.tiles.len() < FEWEST_SHARED.get() {
            1
        } else {
            rayon::current_num_threads()
        };
        // SAFETY: the code was compiled for this geometry, and these are its tiles, in whole stacks.
        let found = unsafe { stage_run.run(tiles, threads) };
        (!found.failed).then_some(())?;
        match (activity, found.first_counted) {
            (Some(activity), _) if !is_barrier => activity.note(&found.changes),
            // A barrier may skip only the tiles where it is known not to hold.
            (Some(activity), Some(first)) => {
                activity.put_back(stage, &tiles[tiles.partition_point(|it| it.number < first)..])
            }
            _ => {}
        }
        let reads =
            self.graph.reads_source().filter(|it| self.graph.stages[stage].stores.contains_key(it));
        let before = reads.map(|reads| (reads, self.planes.clone()));
        let inherited: Vec<_> = routine
            .sharing
            .inherited
            .iter()
            .map(|&(plane, from)| (plane, self.planes[from].clone()))
            .collect();
        for &plane in &routine.stored {
            self.spares[plane]
                .iter_mut()
                .for_each(|spare| std::mem::swap(&mut self.planes[plane], spare));
            if self.borders[plane].is_some() {
                self.compiled
                    .geometry
                    .wrap(Arc::make_mut(&mut self.planes[plane]).lanes_mut::<T>());
            }
        }
        inherited.into_iter().for_each(|(plane, words)| self.planes[plane] = words);
        for &(plane, twin) in &routine.sharing.twins {
            self.planes[plane] = self.planes[twin].clone();
        }
        if let Some((reads, planes)) = before
            && !self.are_exclusive::<T>(reads)
        {
            self.planes = planes;
            return None;
        }
        for &source in
            self.graph.stages[stage].stores.keys().filter(|&&it| !self.graph.is_passing(it))
        {
            let sharing = self.graph.pair_of(source).unwrap_or([source; 2]);
            sharing.into_iter().for_each(|source| self.contents[source] = Contents::Newer);
        }
        Some(found.count)
    }

    /// Whether no two processors have read one cell.
    fn are_exclusive<T: Lane>(&self, reads: usize) -> bool {
        let Compiled { plan, geometry, .. } = &*self.compiled;
        let lanes = &self.planes[plan.first_planes[reads]].lanes::<T>()[geometry.origin..];
        let reads = lanes[..geometry.columns()].iter().map(|it| it.word().to_usize());
        // Only stores, since a load would wait for the store before it. Zero stands for no read.
        let mut seen = vec![0u8; geometry.columns() + 1];
        reads.clone().for_each(|read| seen[read] = 1);
        vectorised!(Level::new(), _simd => {
            let readers: u32 = reads.map(|read| u32::from(read > 0)).sum();
            seen[1..].iter().map(|&it| u32::from(it)).sum::<u32>() == readers
        })
    }

    /// One, or one for each bit.
    fn planes_of<T: Lane>(&self, source: usize) -> Vec<&[T]> {
        let first_planes = &self.compiled.plan.first_planes;
        let planes = &self.planes[first_planes[source]..first_planes[source + 1]];
        planes.iter().map(|plane| plane.lanes()).collect()
    }

    fn observed_on<T: Lane>(&self, stage: usize) -> Vec<Observed> {
        let mut observed = Vec::new();
        for &Observation { collection, is_made, value } in &self.graph.stages[stage].observations {
            let [marks, values] = [is_made, value].map(|source| self.planes_of::<T>(source));
            let found =
                marks.iter().flat_map(|marks| find_marked(&self.compiled.geometry, marks, &values));
            observed.extend(found.map(|(rank, value)| Observed { rank, collection, value }));
        }
        observed
    }

    fn unpack_from<T: Lane>(&self, world: &mut World, source: usize) {
        let pair = self.graph.pair_of(source);
        let planes = self.planes_of::<T>(pair.map_or(source, |[low, _]| low));
        let half = pair.map(|[_, high]| u32::from(source == high));
        if let Some((source, _)) = self.graph.sources.get_index(source) {
            unpack_planes(&self.compiled.geometry, &planes, half, source.words_mut(world));
        }
    }
}
