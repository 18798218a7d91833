//! The second half of a step: the lanes of all tiles cross their links, and are counted where they arrive.

use super::census::{Census, Crowding};
use super::code::inputs::Column;
use super::code::{DROPS, LEAVES_LANES, NODE, PACKET, SEAT, Target};
use super::lanes::{Lanes, sweep};
use super::reading::Reader;
use super::rows;
use super::tile::{SCRATCH, Scratch, Tile};
use crate::ir::QueueId;
use crate::machine::base::disjoint::Disjoint;
use crate::machine::state::World;
use crate::machine::state::packets::Load;
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::plan::Motion;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ops::Range;

impl Lanes {
    /// The winners cross. Unless they must all be counted first, they also run on, to their next
    /// travel or into the router's hands.
    pub fn cross(&mut self, stepper: &mut Stepper) {
        let Stepper { world, router, .. } = stepper;
        let hops = self.tiles.iter().filter(|it| !it.is_idle()).map(|it| it.hops).sum::<usize>();
        world.tally.figures.hops += hops as u64;
        self.steps += 1;
        let (layout, are_planes_sound) = (self.layout.clone(), self.are_planes_sound);
        for index in 0..self.queues.len() {
            let queue = self.queues[index];
            self.with_totals(world, queue, |lanes, world, totals, crowding| {
                let reader = Reader { world, router, layout: &layout, are_planes_sound };
                match lanes.code.ahead {
                    Some(_) => lanes.count_ahead(&reader, queue, totals, crowding),
                    None => lanes.move_all(0..layout.tiles(), &reader, Some((totals, crowding))),
                }
            });
        }
        let grown = &mut world.state.packets_mut().grown;
        self.tiles.iter_mut().for_each(|tile| grown.append(&mut tile.crowded));
        if self.code.ahead.is_none() {
            self.hand_over(0..layout.tiles(), stepper);
        }
    }

    /// Lends the totals of a queue, which the world meanwhile lacks.
    fn with_totals(
        &mut self,
        world: &mut World,
        queue: QueueId,
        work: impl FnOnce(&mut Self, &World, &mut [u32], Crowding),
    ) {
        let mut totals = std::mem::take(world.state.packets_mut().totals_mut(queue));
        let packets = &world.state.packets;
        let (others, weight) = (packets.other_loads(), packets.weight(queue));
        // One queue's totals cannot rule out a record that several set together.
        let limit =
            if self.queues.len() == 1 { world.tally.unremarkable_load() } else { Load::default() };
        work(self, world, &mut totals, Crowding { others, weight, limit });
        *world.state.packets_mut().totals_mut(queue) = totals;
    }

    /// Counts the lanes of a queue where they will be.
    fn count_ahead(
        &mut self,
        reader: &Reader,
        queue: QueueId,
        totals: &mut [u32],
        crowding: Crowding,
    ) {
        let Some(ahead) = &self.code.ahead else { return };
        let ahead = reader.bind(ahead, &mut self.uniforms.ahead);
        let queues = self.code.columns.get_index_of(&Column::Queue);
        let census = Census { totals: Disjoint::new(totals), crowding };
        SCRATCH.with_borrow_mut(|Scratch { space, results, notable, .. }| {
            for Tile { lanes, crowded, .. } in &mut self.tiles {
                ahead.run(lanes, results, space);
                let mut ends = [&lanes[NODE], &results[0]].map(Cow::from);
                if let Some(queues) = queues {
                    lanes.find_word(queues, queue.0 as i32, notable);
                    ends = ends.map(|all| notable.iter().map(|&lane| all[lane as usize]).collect());
                }
                // SAFETY: this thread alone has the totals.
                unsafe {
                    census.count_out(&ends[0]);
                    census.count_in(&ends[1], crowded);
                }
            }
        })
    }

    /// The lanes of these tiles, which have been counted ahead, move and run on.
    pub fn run_on(&mut self, due: Range<usize>, stepper: &mut Stepper, are_planes_sound: bool) {
        let (Stepper { world, router, .. }, layout) = (&*stepper, &self.layout.clone());
        self.move_all(due.clone(), &Reader { world, router, layout, are_planes_sound }, None);
        self.store(due.clone(), &mut stepper.world);
        self.hand_over(due, stepper);
    }

    fn store(&mut self, due: Range<usize>, world: &mut World) {
        for (index, effect) in self.code.effects.iter().enumerate() {
            let Target::Field(field, _, tally) = effect.on else { continue };
            let all = self.tiles[due.clone()].iter_mut().filter_map(|it| it.stores.get_mut(index));
            for stores in all.filter(|stores| !stores.is_empty()) {
                let words = world.state.field_mut(field);
                for (place, word) in stores.drain(..) {
                    match tally {
                        Some(tally) => tally.add(&mut words[place as usize], word),
                        None => words[place as usize] = word,
                    }
                }
            }
        }
    }

    fn move_all(
        &mut self,
        due: Range<usize>,
        reader: &Reader,
        mut counting: Option<(&mut [u32], Crowding)>,
    ) {
        let Self { code, tiles, .. } = self;
        let advance = reader.bind(&code.advance, &mut self.uniforms.advance);
        let census = counting.as_mut().map(|(totals, crowding)| Census {
            totals: Disjoint::new(totals),
            crowding: *crowding,
        });
        let draws = sweep(&mut tiles[due.clone()], |tile, scratch| {
            // SAFETY: each processor is in one tile, and each tile in one task.
            Some(unsafe { tile.advance(code, &advance, census.as_ref(), scratch) })
        });
        self.draws += draws.unwrap_or(0);

        for index in due {
            let leavers = std::mem::take(&mut tiles[index].leavers);
            for lane in 0..tiles[index].fates.len() {
                let node = leavers[NODE][lane] as u32;
                if let Some((totals, crowding)) = &mut counting {
                    crowding.count_in(totals, node, &mut tiles[index].crowded);
                }
                if tiles[index].fates[lane] & (LEAVES_LANES | DROPS) == 0 {
                    tiles[self.layout.tile_of(node)].lanes.push(leavers.row(lane));
                }
            }
            tiles[index].leavers = leavers;
        }
    }

    /// Tells the packets and the router what has happened. The packets stay out of their lists, as
    /// most will soon be lanes again.
    fn hand_over(&mut self, due: Range<usize>, Stepper { world, router, .. }: &mut Stepper) {
        let (code, packets) = (&self.code, world.state.packets_mut());
        for Tile { leavers, fates, unlisted, .. } in &mut self.tiles[due] {
            unlisted.drain(..).for_each(|packet| packets.unlist(packet));
            if fates.is_empty() {
                continue;
            }
            let (site_of, mut stopping) = (code.sites_of(leavers), SmallVec::<[u32; 64]>::new());
            for (lane, fate) in fates.drain(..).enumerate() {
                let packet = leavers[PACKET][lane] as u32;
                if fate & DROPS != 0 {
                    packets.set_down(packet, leavers[NODE][lane] as u32, packets.stamp);
                    self.dropped.push((packet, site_of(lane)));
                } else if fate & LEAVES_LANES != 0 {
                    stopping.push(lane as u32);
                    router.arrived.push(packet);
                }
            }
            if stopping.is_empty() {
                continue;
            }
            self.count -= stopping.len();
            rows::restore(packets, router, code, leavers, &stopping);
            let travellers = &mut router.travellers;
            for lane in stopping.iter().map(|&lane| lane as usize) {
                let motion = &travellers.sites[site_of(lane) as usize].at.motion;
                if let Motion::Choose { crossed: Some(index), .. } = *motion {
                    let row = travellers.locals.row_mut(leavers[PACKET][lane] as u32, index + 1);
                    row[index] = self.layout.link_of(leavers[SEAT][lane]).into();
                }
            }
        }
    }

    /// The step has ended well, so lanes run on if they have not, and what they did takes effect.
    pub fn commit(&mut self, stepper: &mut Stepper) {
        let all = 0..self.layout.tiles();
        match (&self.code.turn, &self.code.ahead) {
            (Some(_), _) => self.run_on_in_turns(stepper),
            (None, Some(_)) => self.run_on(all, stepper, self.are_planes_sound),
            (None, None) => self.store(all, &mut stepper.world),
        }
        let Stepper { world, router, .. } = stepper;
        self.count -= self.dropped.len();
        let packets = world.state.packets_mut();
        for (packet, site) in self.dropped.drain(..) {
            packets.drop(packet);
            packets.routed[packet as usize] = false;
            router.routes[router.travellers.sites[site as usize].route].under_way -= 1;
        }
        self.tiles.iter_mut().for_each(|tile| router.observed.append(&mut tile.observed));
        world.tally.figures.random_draws += std::mem::take(&mut self.draws);
    }
}
