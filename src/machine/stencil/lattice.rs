//! State packed into planes of narrow lanes, with the code that advances it.

use super::activity::Activity;
use super::code::{Action, Operand};
use super::geometry::Geometry;
use super::graph::{Graph, Source};
use super::lane::{Buffer, Lane};
use super::plan::{Analysis, Plan, Uniform};
use super::source::Strided;
use super::sweep::{Segment, Sweep, TEMP_BYTES, Target};
use crate::ir::{Kind, Topology, Word};
use crate::machine::simd::vectorised;
use crate::machine::world::World;
use fearless_simd::Level;
use indexmap::IndexSet;
use std::sync::Arc;

/// Calls a function that is generic over the lane and its segment length.
macro_rules! on_lanes {
    ($bits:expr, $($function:ident)::+ ($($argument:expr),*)) => {
        match $bits {
            1 => $($function)::+::<u64, { u64::SEGMENT }>($($argument),*),
            8 => $($function)::+::<i8, { i8::SEGMENT }>($($argument),*),
            16 => $($function)::+::<i16, { i16::SEGMENT }>($($argument),*),
            32 => $($function)::+::<i32, { i32::SEGMENT }>($($argument),*),
            _ => $($function)::+::<i64, { i64::SEGMENT }>($($argument),*),
        }
    };
}

#[derive(Clone)]
pub struct Lattice {
    pub graph: Arc<Graph>,
    /// By source: whether the planes are newer than the state.
    pub dirty: Vec<bool>,
    plan: Arc<Plan>,
    geometry: Geometry,
    segments: Arc<[Segment]>,
    planes: Vec<Arc<Buffer>>,
    /// For planes that are stored to: where the next state goes.
    spares: Vec<Option<Arc<Buffer>>>,
    /// By plane: its ghost, if it is read over links.
    borders: Vec<Option<Word>>,
    uniforms: Vec<Buffer>,
    masks: Buffer,
    /// `None` where every segment always runs.
    activity: Option<Activity>,
}

/// Roughly the vector instructions that a plan takes, or `None` if its planes would be mostly padding.
fn cost<T: Lane, const N: usize>(topology: &Topology, plan: &Plan) -> Option<usize> {
    let (geometry, instructions) = (
        Geometry::new::<T>(topology),
        plan.codes.iter().map(|code| code.instructions.len()).sum::<usize>(),
    );
    let fits = geometry.len <= (8 * topology.size()).clamp(1 << 15, 1 << 31)
        && (!T::IS_BITS || topology.dims.len() > 1);
    fits.then(|| geometry.segments() * size_of::<[T; N]>() * instructions)
}

impl Lattice {
    pub fn new(world: &World, graph: Graph) -> Option<Self> {
        let (analysis, topology) = (Analysis::new(world, graph)?, &world.program().topology);
        let plans = [Some(analysis.on_words()), analysis.on_bits()].into_iter().flatten();
        let costed = plans
            .filter_map(|plan| Some((on_lanes!(plan.lane_bits, cost(topology, &plan))?, plan)));
        let (_, plan) = costed.min_by_key(|&(cost, _)| cost)?;
        Some(on_lanes!(plan.lane_bits, Self::pack(world, analysis, plan)))
    }

    /// Runs a stage and returns its count; or changes nothing, if it has to be left to the interpreter.
    pub fn run(&mut self, world: &World, stage: usize, any_will_do: bool) -> Option<u64> {
        on_lanes!(self.plan.lane_bits, Self::run_on(self, world, stage, any_will_do))
    }

    /// Brings the state of one source up to date.
    pub fn unpack(&mut self, world: &mut World, source: usize) {
        if std::mem::take(&mut self.dirty[source]) {
            on_lanes!(self.plan.lane_bits, Self::unpack_from(self, world, source));
        }
    }

    fn pack<T: Lane, const N: usize>(world: &World, analysis: Analysis, plan: Plan) -> Self {
        let topology = &world.program().topology;
        let (geometry, graph) = (Geometry::new::<T>(topology), analysis.graph);
        let sources =
            graph.sources.iter().map(|(source, ghost)| (source.words(world), ghost.unwrap_or(0)));
        let positional =
            analysis.positional.values().map(|words| (Strided { words: &words[..], stride: 1 }, 0));
        let operands = || {
            plan.codes.iter().flat_map(|code| &code.instructions).flat_map(|step| &step.operands)
        };
        let (mut planes, mut borders) = (Vec::new(), Vec::new());
        for ((words, ghost), ends) in sources.chain(positional).zip(plan.first_planes.windows(2)) {
            for bit in 0..ends[1] - ends[0] {
                let ghost = if T::IS_BITS { -(ghost >> bit & 1) } else { ghost };
                let mut plane = Buffer::filled(geometry.len, T::saturate(ghost));
                vectorised!(Level::new(), _simd => pack_plane::<T>(&geometry, plane.lanes_mut(), words, bit));
                geometry.refresh(plane.lanes_mut(), T::saturate(ghost));
                let is_shown = operands().any(|operand| matches!(*operand, Operand::Plane { plane, link: Some(_) } if plane == planes.len()));
                borders.push(is_shown.then_some(ghost));
                planes.push(Arc::new(plane));
            }
        }
        let spares = vec![None; planes.len()];
        let (segments, masks) = cut_segments::<T, N>(&geometry);
        let first = |uniform: &Uniform| {
            if let Uniform::Const(word) = uniform { T::wrap(*word) } else { T::wrap(0) }
        };
        let uniforms = plan
            .uniforms
            .iter()
            .map(|uniform| Buffer::filled(TEMP_BYTES / size_of::<T>(), first(uniform)))
            .collect();
        let activity = match topology.kind {
            Kind::Grid { diagonals, .. } if !T::IS_BITS => {
                Some(Activity::new(&geometry, plan.codes.len(), diagonals))
            }
            _ => None,
        };
        let dirty = vec![false; graph.sources.len()];
        Self {
            graph: Arc::new(graph),
            dirty,
            plan: Arc::new(plan),
            geometry,
            segments,
            planes,
            spares,
            borders,
            uniforms,
            masks,
            activity,
        }
    }

    fn run_on<T: Lane, const N: usize>(
        &mut self,
        world: &World,
        stage: usize,
        any_will_do: bool,
    ) -> Option<u64> {
        for (lanes, uniform) in
            self.uniforms.iter_mut().map(Buffer::lanes_mut::<T>).zip(&self.plan.uniforms)
        {
            if let &Uniform::Scalar(register, least, most) = uniform {
                let value =
                    Some(world.scalar(register)).filter(|value| (least..=most).contains(value))?;
                if lanes[0] != T::wrap(value) {
                    lanes.fill(T::wrap(value));
                    self.activity.iter_mut().for_each(Activity::wake_all);
                }
            }
        }
        let code = &self.plan.codes[stage];
        let counts = code.instructions.iter().any(|step| step.action == Action::Count);
        let mut activity = self.activity.as_mut().filter(|_| !counts);
        let noting_changes = activity.as_ref().is_some_and(|activity| activity.is_noting());
        let due = activity.as_mut().and_then(|activity| activity.take(stage, &self.segments));
        let stored: Vec<usize> = code.stored_planes().collect();
        let spares = self.spares.iter_mut().enumerate().filter(|(plane, _)| stored.contains(plane));
        let targets = spares
            .map(|(plane, spare)| {
                let spare = spare.get_or_insert_with(|| self.planes[plane].clone());
                Target { plane, from: 0, lanes: Arc::make_mut(spare).lanes_mut() }
            })
            .collect();
        let sweep = Sweep {
            code,
            geometry: &self.geometry,
            planes: &self.planes,
            uniforms: &self.uniforms,
            masks: &self.masks,
            noting_changes,
            any_will_do,
        };
        let splits = if self.segments.len() < 256 {
            0
        } else {
            rayon::current_num_threads().next_power_of_two().ilog2()
        };
        let tally = sweep.run::<T, N>(due.as_deref().unwrap_or(&self.segments), targets, splits);
        (!tally.failed).then_some(())?;
        activity.into_iter().for_each(|activity| activity.note(&tally.changes));
        let heirs: Vec<_> =
            code.heirs.iter().map(|&(plane, from)| (plane, self.planes[from].clone())).collect();
        for plane in stored {
            self.spares[plane]
                .iter_mut()
                .for_each(|spare| std::mem::swap(&mut self.planes[plane], spare));
            if let Some(ghost) = self.borders[plane] {
                self.geometry.refresh(
                    Arc::make_mut(&mut self.planes[plane]).lanes_mut(),
                    T::saturate(ghost),
                );
            }
        }
        heirs.into_iter().for_each(|(plane, words)| self.planes[plane] = words);
        code.twins.iter().for_each(|&(plane, twin)| self.planes[plane] = self.planes[twin].clone());
        self.graph.stages[stage].stores.keys().for_each(|&source| self.dirty[source] = true);
        Some(tally.count)
    }

    fn unpack_from<T: Lane, const N: usize>(&self, world: &mut World, source: usize) {
        let planes =
            &self.planes[self.plan.first_planes[source]..self.plan.first_planes[source + 1]];
        let source: Source = *self
            .graph
            .sources
            .get_index(source)
            .map_or_else(|| unreachable!(), |(source, _)| source);
        let Strided { words, stride } = source.words_mut(world);
        for (bit, plane) in planes.iter().enumerate() {
            vectorised!(Level::new(), _simd => unpack_plane::<T>(&self.geometry, plane.lanes(), Strided { words: &mut *words, stride }, bit));
        }
    }
}

/// Each of the machine's rows: where it lies in a plane, its first processor, and its band.
fn machine_rows(geometry: &Geometry) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..geometry.rows()).flat_map(move |row| {
        (0..geometry.bands(row)).map(move |band| {
            (geometry.row_start(row), (row + band * geometry.rows()) * geometry.columns(), band)
        })
    })
}

#[inline(always)]
fn pack_plane<T: Lane>(
    geometry: &Geometry,
    plane: &mut [T],
    Strided { words, stride }: Strided<&[Word]>,
    bit: usize,
) {
    for (start, node, band) in machine_rows(geometry) {
        let put = |(lane, &word): (&mut T, &Word)| {
            *lane = T::wrap(if T::IS_BITS {
                lane.word() & !(1 << band) | (word >> bit & 1) << band
            } else {
                word
            });
        };
        let (lanes, words) =
            (plane[start..][..geometry.columns()].iter_mut(), words[node * stride..].iter());
        match stride {
            0 => lanes.zip(words.cycle()).for_each(put),
            1 => lanes.zip(words).for_each(put),
            _ => lanes.zip(words.step_by(stride)).for_each(put),
        }
    }
}

#[inline(always)]
fn unpack_plane<T: Lane>(
    geometry: &Geometry,
    plane: &[T],
    Strided { words, stride }: Strided<&mut [Word]>,
    bit: usize,
) {
    let lower = (1 << bit) - 1;
    for (start, node, band) in machine_rows(geometry) {
        let take = |(lane, word): (&T, &mut Word)| {
            *word = if T::IS_BITS {
                *word & lower | (lane.word() >> band & 1) << bit
            } else {
                lane.word()
            }
        };
        let (lanes, words) =
            (plane[start..][..geometry.columns()].iter(), words[node * stride..].iter_mut());
        if stride == 1 {
            lanes.zip(words).for_each(take)
        } else {
            lanes.zip(words.step_by(stride)).for_each(take)
        }
    }
}

/// Every segment, and the masks that they name.
fn cut_segments<T: Lane, const N: usize>(geometry: &Geometry) -> (Arc<[Segment]>, Buffer) {
    let mut shapes = IndexSet::from([(N, 64)]);
    let mut segments = Vec::with_capacity(geometry.segments());
    for row in 0..geometry.rows() {
        let (start, bands, columns) = (
            geometry.row_start(row),
            if T::IS_BITS { geometry.bands(row) } else { 64 },
            geometry.columns(),
        );
        let [whole, last] =
            [N, (columns - 1) % N + 1].map(|lanes| shapes.insert_full((lanes, bands)).0 as u32);
        for column in (0..columns).step_by(N) {
            let mask = if column + N < columns { whole } else { last };
            segments.push(Segment {
                start: (start + column) as u32,
                number: segments.len() as u32,
                mask,
            });
        }
    }
    let mut masks = Buffer::filled(shapes.len() * N, T::zeroed());
    for (mask, (lanes, bands)) in masks.lanes_mut().chunks_mut(N).zip(shapes) {
        mask[..lanes].fill(T::wrap((u64::MAX >> (64 - bands)) as Word));
    }
    (segments.into(), masks)
}
