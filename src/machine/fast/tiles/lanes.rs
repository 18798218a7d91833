//! The messages that are lanes: taking them from the router, stepping them, and giving them back.

use super::census::{Census, Crowding};
use super::code::inputs::{Assumptions, Column, Input};
use super::code::{Code, NODE, SEAT, SERIAL};
use super::layout::Layout;
use super::parking::PERIOD;
use super::reading::Reader;
use super::rows;
use super::tile::{SCRATCH, Scratch, Tile};
use crate::ir::{Link, QueueId};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::packets::{Packets, place_of_total};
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
    /// The numbers drawn while running on, until the step ends.
    draws: u64,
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
    ahead: Buffer,
    advance: Buffer,
}

impl Lanes {
    pub fn new(world: &mut World, queue: QueueId, code: Arc<Code>, layout: Arc<Layout>) -> Self {
        world.state.packets_mut().hold(queue);
        let tiles = vec![Tile::new(code.columns.len()); layout.tiles()];
        let (uniforms, rows) = Default::default();
        Self { code, queue, count: 0, steps: 0, draws: 0, layout, tiles, uniforms, rows }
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

    /// Shows `visit` each link that is about to be crossed, with the lane's site and serial.
    pub fn crossings(&self, mut visit: impl FnMut(Link, u32, u32)) {
        let places = self.code.columns.get_index_of(&Column::Site);
        for lanes in self.tiles.iter().map(|tile| &tile.lanes) {
            for (lane, &seat) in lanes[SEAT].iter().enumerate().filter(|&(_, &seat)| seat >= 0) {
                let place = places.map_or(0, |places| lanes[places][lane] as u32 as usize);
                let (from, number) = (lanes[NODE][lane] as u32, self.layout.link_of(seat));
                visit(Link { from, number }, self.code.sites[place], lanes[SERIAL][lane] as u32);
            }
        }
    }

    /// The winners cross and run on, to their next travel or into the router's hands.
    pub fn advance(&mut self, world: &mut World, router: &mut Router, are_planes_sound: bool) {
        let hops = self.tiles.iter().filter(|it| !it.is_idle()).map(|it| it.hops).sum::<usize>();
        world.tally.figures.hops += hops as u64;
        self.steps += 1;
        let (layout, is_counted_ahead) = (self.layout.clone(), self.code.ahead.is_some());
        self.with_totals(world, |lanes, world, totals, crowding| {
            let reader = Reader { world, router, layout: &layout, are_planes_sound };
            match is_counted_ahead {
                true => lanes.count_ahead(&reader, totals, crowding),
                false => lanes.go(&reader, Some((totals, crowding))),
            }
        });
        if is_counted_ahead {
            self.go(&Reader { world, router, layout: &layout, are_planes_sound }, None);
        }
        self.hand_over(world.state.packets_mut(), router);
    }

    /// Lends the totals of the queue, which the world meanwhile lacks.
    fn with_totals(
        &mut self,
        world: &mut World,
        work: impl FnOnce(&mut Self, &World, &mut [u32], Crowding),
    ) {
        let mut totals = std::mem::take(world.state.packets_mut().totals_mut(self.queue));
        let (packets, limit) = (&world.state.packets, world.tally.unremarkable_load());
        let (others, weight) = (packets.other_loads(), packets.weight(self.queue));
        work(self, world, &mut totals, Crowding { others, weight, limit });
        *world.state.packets_mut().totals_mut(self.queue) = totals;
    }

    /// Counts all lanes where they will be, so that they can read the totals as they run on.
    fn count_ahead(&mut self, reader: &Reader, totals: &mut [u32], crowding: Crowding) {
        let Some(ahead) = &self.code.ahead else { return };
        let ahead = reader.bind(ahead, &mut self.uniforms.ahead);
        SCRATCH.with_borrow_mut(|Scratch { space, results, .. }| {
            for Tile { lanes, crowded, .. } in &mut self.tiles {
                ahead.run(lanes, results, space);
                lanes[NODE].iter().for_each(|&node| totals[place_of_total(node as u32)] -= 1);
                results[0].iter().for_each(|&far| crowding.count_in(totals, far as u32, crowded));
            }
        })
    }

    /// Leaves the lanes that stop in `rows`.
    fn go(&mut self, reader: &Reader, mut counting: Option<(&mut [u32], Crowding)>) {
        let Self { code, tiles, .. } = self;
        let advance = reader.bind(&code.advance, &mut self.uniforms.advance);
        let census = counting.as_mut().map(|(totals, crowding)| Census {
            totals: Disjoint::new(totals),
            crowding: *crowding,
        });
        let draws = sweep(self.count, tiles, |tile, scratch| {
            // SAFETY: each processor is in one tile, and each tile in one task.
            Some(unsafe { tile.advance(code, &advance, census.as_ref(), scratch) })
        });
        self.draws = draws.unwrap_or(0);

        for index in 0..tiles.len() {
            let mut outbox = std::mem::take(&mut tiles[index].outbox);
            for (row, stops) in outbox.rows.chunks(code.columns.len()).zip(outbox.stops.drain(..)) {
                let node = row[NODE] as u32;
                if let Some((totals, crowding)) = &mut counting {
                    crowding.count_in(totals, node, &mut tiles[index].crowded);
                }
                match stops {
                    true => self.rows.extend(row),
                    false => tiles[self.layout.tile_of(node)].lanes.push(row),
                }
            }
            outbox.rows.clear();
            tiles[index].outbox = outbox;
        }
    }

    /// Tells the packets and the router what has happened.
    fn hand_over(&mut self, packets: &mut Packets, router: &mut Router) {
        for tile in &mut self.tiles {
            tile.unlisted.drain(..).for_each(|packet| packets.unlist(packet));
            packets.grown.append(&mut tile.crowded);
        }
        let (rows, first_arrival) =
            (self.rows.chunks(self.code.columns.len()), router.arrived.len());
        self.count -= rows.len();
        rows::warm_for(packets, router, self.queue, rows.clone());
        for row in rows {
            let packet = rows::restore(packets, router, &self.code, row);
            if let Motion::Choose { crossed: Some(index), .. } =
                router.travellers.site(packet).at.motion
            {
                router.travellers.locals.row_mut(packet, index + 1)[index] =
                    self.layout.link_of(row[SEAT]).into();
            }
            router.arrived.push(packet);
        }
        self.rows.clear();
        packets.list_all_again(router.arrived[first_arrival..].iter().copied());
    }

    /// The step has ended well, so what lanes did as they ran on takes effect.
    pub fn commit(&mut self, world: &mut World) {
        world.tally.figures.random_draws += std::mem::take(&mut self.draws);
        for (first, &(field, tally)) in (0..).step_by(2).zip(&self.code.tallies) {
            let words = world.state.field_mut(field);
            for shares in self.tiles.iter().map(|tile| &tile.shares).filter(|it| it.len() > 0) {
                for (&place, &share) in shares[first].iter().zip(&shares[first + 1]) {
                    let word = words.get_mut(place as u32 as usize);
                    word.into_iter().for_each(|word| tally.add(word, share.into()));
                }
            }
        }
        self.tiles.iter_mut().for_each(|tile| tile.shares.reshape(0, 0));
    }

    /// Between steps, or before any lane has advanced.
    pub fn give_back(mut self, Stepper { world, router, .. }: &mut Stepper) {
        let packets = world.state.packets_mut();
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
        packets.let_go();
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
