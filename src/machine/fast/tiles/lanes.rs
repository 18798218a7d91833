//! The messages that are lanes: taking them from the router, and giving them back.

use super::code::inputs::{Assumptions, Input};
use super::code::{Code, NODE, PACKET, SEAT, SERIAL};
use super::columns::{BATCH, Columns};
use super::layout::Layout;
use super::parking::PERIOD;
use super::rows;
use super::tile::{SCRATCH, Scratch, Tile};
use super::turns::Turns;
use crate::ir::{Link, QueueId};
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::vectors::lane::Buffer;
use crate::machine::verbs::Stepper;
use std::sync::Arc;

/// Fewer lanes are not worth a second thread.
const SHARED: Threshold = Threshold::new(4096, 4);

/// A sample takes one lane in so many.
const SAMPLED: Threshold = Threshold::new(16, 1);

#[derive(Clone)]
pub struct Lanes {
    pub code: Arc<Code>,
    pub queues: Vec<QueueId>,
    pub count: usize,
    /// The steps taken.
    pub steps: usize,
    /// During a step: whether links are given out only once other verbs have claimed theirs.
    pub awaits_claims: bool,
    /// Likewise, whether rules have left all variables within their ranges.
    pub are_planes_sound: bool,
    /// The numbers drawn while running on, until the step ends.
    pub draws: u64,
    pub layout: Arc<Layout>,
    /// The layout's; then, if lanes take turns, a spare for each, where those run that had to wait.
    pub tiles: Vec<Tile>,
    pub uniforms: Uniforms,
    /// The packets that lanes have dropped, with their sites, until the step ends.
    pub dropped: Vec<(u32, u32)>,
    pub turns: Turns,
    /// Kept for their memory.
    newcomers: (Vec<u32>, Columns),
}

/// For each of the code's routines, the words that are the same in all lanes.
#[derive(Clone, Default)]
pub struct Uniforms {
    pub classify: Buffer,
    pub choose: Buffer,
    pub ahead: Buffer,
    pub turn: Buffer,
    pub advance: Buffer,
}

impl Lanes {
    pub fn new(
        world: &mut World,
        queues: Vec<QueueId>,
        code: Arc<Code>,
        layout: Arc<Layout>,
    ) -> Self {
        queues.iter().for_each(|&queue| world.state.packets_mut().hold(queue));
        let tiles = vec![Tile::new(code.columns.len()); layout.tiles()];
        let (uniforms, dropped, turns, newcomers) = Default::default();
        Self {
            code,
            queues,
            count: 0,
            steps: 0,
            awaits_claims: false,
            are_planes_sound: true,
            draws: 0,
            layout,
            tiles,
            uniforms,
            dropped,
            turns,
            newcomers,
        }
    }

    /// Goes on with code for wider ranges, unless that lays lanes out otherwise.
    pub fn adopt(&mut self, code: &Arc<Code>) -> bool {
        if Arc::ptr_eq(code, &self.code) {
            return true;
        }
        let is_alike = (&code.sites, &code.changed) == (&self.code.sites, &self.code.changed)
            && code.columns.iter().eq(&self.code.columns);
        if is_alike {
            (self.code, self.uniforms) = (code.clone(), Uniforms::default());
            self.tiles.iter_mut().for_each(Tile::wake_all);
        }
        is_alike
    }

    /// Makes lanes of the messages that ask for links, unless one has outgrown what is `assumed`.
    pub fn take(
        &mut self,
        Stepper { world, router, .. }: &mut Stepper,
        assumed: &mut Assumptions,
    ) -> bool {
        let Self { code, newcomers: (packets, newcomers), .. } = self;
        packets.clear();
        packets.extend(router.askers());
        newcomers.reshape(code.columns.len(), packets.len());
        let mut fit = true;
        // A few at a time, so that only the first column waits for the memory that all read.
        for (first, packets) in (0..).step_by(BATCH).zip(packets.chunks(BATCH)) {
            for (place, &column) in code.columns.iter().enumerate() {
                let words = &mut newcomers[place][first..][..packets.len()];
                let range = rows::read((world, router), &code.sites, column, packets, words);
                fit &= !range.is_some_and(|range| assumed.outgrow(Input::Column(column), range));
            }
        }
        if fit {
            router.forget_askers();
            self.count += packets.len();
            // Most come in order of processor or tile.
            let (tile_of, mut first) = (|&node: &i32| self.layout.tile_of(node as u32), 0);
            for run in newcomers[NODE].chunk_by(|a, b| tile_of(a) == tile_of(b)) {
                self.tiles[tile_of(&run[0])].lanes.extend(newcomers, first..first + run.len());
                first += run.len();
            }
        }
        fit
    }

    pub fn is_review_due(&self) -> bool {
        self.steps % PERIOD.get() == PERIOD.get() - 1
    }

    /// Whether at least one lane in so many, of a sample, is at a site that passes the test.
    pub fn are_at(&self, one_in: usize, test: impl Fn(u32) -> bool) -> bool {
        let (mut all, mut passing) = (0, 0);
        for lanes in self.tiles.iter().map(|tile| &tile.lanes) {
            let sample = (0..lanes.len()).step_by(SAMPLED.get()).map(self.code.sites_of(lanes));
            (all, passing) = (all + sample.len(), passing + sample.filter(|&it| test(it)).count());
        }
        passing * one_in >= all
    }

    /// Shows `visit` each link that is about to be crossed, with the lane's site and serial.
    pub fn crossings(&self, mut visit: impl FnMut(Link, u32, u32)) {
        for lanes in self.tiles.iter().map(|tile| &tile.lanes) {
            let site_of = self.code.sites_of(lanes);
            for (lane, &seat) in lanes[SEAT].iter().enumerate().filter(|&(_, &seat)| seat >= 0) {
                let (from, number) = (lanes[NODE][lane] as u32, self.layout.link_of(seat));
                visit(Link { from, number }, site_of(lane), lanes[SERIAL][lane] as u32);
            }
        }
    }

    /// Between steps, or before any lane has advanced.
    pub fn give_back(mut self, Stepper { world, router, .. }: &mut Stepper) {
        let (packets, Some(map)) = (world.state.packets_mut(), router.map.clone()) else { return };
        for tile in &mut self.tiles {
            tile.wake_all();
            let all = Vec::from_iter(0..tile.lanes.len() as u32);
            rows::restore(packets, router, &self.code, &tile.lanes, &all);
            for (&packet, &node) in tile.lanes[PACKET].iter().zip(&tile.lanes[NODE]) {
                router.travellers.reach(packet as u32, node as u32, &map);
                router.ask_again(packet as u32);
            }
        }
        packets.list_all_again(router.askers());
        packets.let_go();
        router.version += 1;
    }
}

/// The sum of what `work` gives for the busy tiles.
pub fn sweep(
    tiles: &mut [Tile],
    work: impl Fn(&mut Tile, &mut Scratch) -> Option<u64> + Sync,
) -> Option<u64> {
    let work = |tile| SCRATCH.with_borrow_mut(|scratch| work(tile, scratch));
    let lanes: usize = tiles.iter().map(|tile| tile.lanes.len()).sum();
    let busy = tiles.iter_mut().filter(|tile| !tile.is_idle());
    if lanes < SHARED.get() || rayon::current_num_threads() == 1 {
        return busy.map(work).sum();
    }
    each_task(busy.collect(), work).into_iter().sum()
}
