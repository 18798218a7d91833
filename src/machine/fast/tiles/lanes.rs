//! The messages that are lanes: taking them from the router, stepping them, and giving them back.

use super::code::inputs::{Assumptions, Column, Input};
use super::code::{Code, NODE, SEAT};
use super::layout::Layout;
use super::parking::PERIOD;
use super::reading::Reader;
use super::rows;
use super::tile::{Census, Crowding, SCRATCH, Scratch, Tile};
use crate::ir::{Link, QueueId};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::vectors::lane::Buffer;
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::Motion;
use std::sync::Arc;

/// Fewer lanes are not worth a second thread.
const SHARED: Threshold = Threshold::new(4096, 4);

#[derive(Clone)]
pub struct Lanes {
    pub code: Arc<Code>,
    pub queue: QueueId,
    pub count: usize,
    /// The steps taken.
    pub steps: usize,
    layout: Arc<Layout>,
    tiles: Vec<Tile>,
    uniforms: Uniforms,
    /// Empty between uses, and kept for its memory.
    rows: Vec<i32>,
}

/// For each of the code's routines, the words that are the same in all lanes.
#[derive(Clone, Default)]
struct Uniforms {
    classify: Buffer,
    choose: Buffer,
    advance: Buffer,
}

impl Lanes {
    pub fn new(world: &mut World, queue: QueueId, code: Arc<Code>, layout: Arc<Layout>) -> Self {
        world.state.packets_mut().hold(queue);
        let tiles = vec![Tile::new(code.columns.len()); layout.tiles()];
        let (uniforms, rows) = Default::default();
        Self { code, queue, count: 0, steps: 0, layout, tiles, uniforms, rows }
    }

    /// Goes on with code for wider ranges, unless that lays lanes out otherwise.
    pub fn adopt(&mut self, code: &Arc<Code>) -> bool {
        if Arc::ptr_eq(code, &self.code) {
            return true;
        }
        let is_alike = code.sites == self.code.sites && code.columns.iter().eq(&self.code.columns);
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
        let packets: Vec<u32> = router.askers().collect();
        if packets.is_empty() {
            return true;
        }
        let (width, mut fit) = (self.code.columns.len(), true);
        let mut rows = vec![0; packets.len() * width];
        for (place, &column) in self.code.columns.iter().enumerate() {
            let keep = |index: usize, word| rows[index * width + place] = word as i32;
            let range = rows::read((world, router), &self.code.sites, column, &packets, keep);
            fit &= !range.is_some_and(|range| assumed.outgrow(Input::Column(column), range));
        }
        if fit {
            router.forget_askers();
            self.count += packets.len();
            for row in rows.chunks(width) {
                self.tiles[self.layout.tile_of(row[NODE] as u32)].lanes.push(row);
            }
        }
        fit
    }

    /// Decides who crosses which link, and returns how many numbers were drawn for that; or `None`
    /// if some lane needs the interpreter.
    pub fn contest(&mut self, reader: &Reader) -> Option<u64> {
        let Self { code, uniforms, .. } = self;
        let is_review_due = self.steps % PERIOD.get() == PERIOD.get() - 1;
        let classify = code.classify.as_ref().filter(|_| is_review_due);
        let classify = classify.map(|it| reader.bind(it, &mut uniforms.classify));
        let choose = reader.bind(&code.choose, &mut uniforms.choose);
        let counts = reader.world.state.packets.counts(self.queue);
        sweep(self.count, &mut self.tiles, |tile, scratch| {
            classify.iter().for_each(|classify| tile.review(code, classify, counts, scratch));
            tile.contest(code, &choose, scratch).map(|()| tile.draws(code))
        })
    }

    /// Shows `visit` each link that is about to be crossed, with the place of the lane's site.
    pub fn crossings(&self, mut visit: impl FnMut(usize, Link)) {
        let places = self.code.columns.get_index_of(&Column::Site);
        for lanes in self.tiles.iter().map(|tile| &tile.lanes) {
            for (lane, &seat) in lanes[SEAT].iter().enumerate().filter(|&(_, &seat)| seat >= 0) {
                let place = places.map_or(0, |places| lanes[places][lane] as u32 as usize);
                let (from, number) = (lanes[NODE][lane] as u32, self.layout.link_of(seat));
                visit(place, Link { from, number });
            }
        }
    }

    /// The winners cross and run on, to their next travel or into the router's hands.
    pub fn advance(&mut self, world: &mut World, router: &mut Router, are_planes_sound: bool) {
        let mut counts = std::mem::take(world.state.packets_mut().totals_mut(self.queue));
        let (packets, limit) = (&world.state.packets, world.tally.unremarkable_load());
        let crowding =
            Crowding { others: packets.other_loads(), weight: packets.weight(self.queue), limit };
        let reader = Reader { world, router, layout: &self.layout, are_planes_sound };
        let advance = reader.bind(&self.code.advance, &mut self.uniforms.advance);
        let census = Census { counts: Disjoint::new(&mut counts), crowding };
        let hops = self.tiles.iter().filter(|it| !it.is_idle()).map(|it| it.hops).sum::<usize>();
        let draws = sweep(self.count, &mut self.tiles, |tile, scratch| {
            // SAFETY: each processor is in one tile, and each tile in one task.
            Some(unsafe { tile.advance(&self.code, &advance, &census, scratch) })
        });
        drop(advance);
        let crowded = self.deliver(&mut counts, crowding);
        self.steps += 1;
        world.tally.figures.hops += hops as u64;
        world.tally.figures.random_draws += draws.unwrap_or(0);

        let packets = world.state.packets_mut();
        *packets.totals_mut(self.queue) = counts;
        packets.grown.extend(crowded);
        for tile in &mut self.tiles {
            tile.unlisted.drain(..).for_each(|packet| packets.unlist(packet));
            packets.grown.append(&mut tile.crowded);
        }
        let first_arrival = router.arrived.len();
        rows::warm_for(packets, router, self.queue, self.rows.chunks(self.code.columns.len()));
        for row in self.rows.chunks(self.code.columns.len()) {
            let packet = rows::restore(packets, router, &self.code, row);
            if let Motion::Choose { crossed: Some(index), .. } =
                router.travellers.site(packet).at.motion
            {
                router.travellers.locals.row_mut(packet, index + 1)[index] =
                    self.layout.link_of(row[SEAT]).into();
            }
            packets.grown.push(row[NODE] as u32);
            router.arrived.push(packet);
            self.count -= 1;
        }
        self.rows.clear();
        packets.list_all_again(router.arrived[first_arrival..].iter().copied());
    }

    /// Empties the outboxes into other tiles, or into `rows` for the router. Returns where that may
    /// make a figure grow.
    fn deliver(&mut self, counts: &mut [u32], crowding: Crowding) -> Vec<u32> {
        let mut crowded = Vec::new();
        for index in 0..self.tiles.len() {
            let mut outbox = std::mem::take(&mut self.tiles[index].outbox);
            for (row, stops) in
                outbox.rows.chunks(self.code.columns.len()).zip(outbox.stops.drain(..))
            {
                if stops {
                    self.rows.extend(row);
                    continue;
                }
                let node = row[NODE] as u32;
                self.tiles[self.layout.tile_of(node)].lanes.push(row);
                counts[node as usize] += 1;
                if crowding.matters(node, counts[node as usize]) {
                    crowded.push(node);
                }
            }
            outbox.rows.clear();
            self.tiles[index].outbox = outbox;
        }
        crowded
    }

    /// Between steps, or before any lane has advanced.
    pub fn give_back(mut self, Stepper { world, router, .. }: &mut Stepper) {
        let packets = world.state.packets_mut();
        packets.let_go();
        let mut all = Vec::with_capacity(self.count);
        for tile in &mut self.tiles {
            tile.wake_all();
            for lane in 0..tile.lanes.len() {
                self.rows.clear();
                self.rows.extend(tile.lanes.row(lane));
                all.push(rows::restore(packets, router, &self.code, &self.rows));
            }
        }
        packets.list_all_again(all.iter().copied());
        let Some(map) = router.map.clone() else { return };
        for packet in all {
            router.travellers.reach(packet, packets.node(packet), &map);
            router.ask_again(packet);
        }
        router.version += 1;
    }
}

/// The sum of what `work` gives for the busy tiles, which have this many lanes.
fn sweep(
    lanes: usize,
    tiles: &mut [Tile],
    work: impl Fn(&mut Tile, &mut Scratch) -> Option<u64> + Sync,
) -> Option<u64> {
    let work = |tile| SCRATCH.with_borrow_mut(|scratch| work(tile, scratch));
    let busy = tiles.iter_mut().filter(|tile| !tile.is_idle());
    if lanes < SHARED.get() || rayon::current_num_threads() == 1 {
        return busy.map(work).sum();
    }
    each_task(busy.collect(), work).into_iter().sum()
}
