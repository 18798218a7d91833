//! The second half of a step: the lanes of all tiles cross their links, and are counted where they arrive.

use super::census::{Census, Crowding};
use super::code::{DROPS, LEAVES_LANES, NODE, PACKET, SEAT};
use super::lanes::{Lanes, sweep};
use super::reading::Reader;
use super::rows;
use super::tile::{SCRATCH, Scratch, Tile};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::state::World;
use crate::machine::state::packets::{Packets, place_of_total};
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::Motion;

impl Lanes {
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
                false => lanes.move_all(&reader, Some((totals, crowding))),
            }
        });
        if is_counted_ahead {
            self.move_all(&Reader { world, router, layout: &layout, are_planes_sound }, None);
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

    fn move_all(&mut self, reader: &Reader, mut counting: Option<(&mut [u32], Crowding)>) {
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
    fn hand_over(&mut self, packets: &mut Packets, router: &mut Router) {
        let Self { code, list: stopping, .. } = self;
        for Tile { leavers, fates, unlisted, crowded, .. } in &mut self.tiles {
            unlisted.drain(..).for_each(|packet| packets.unlist(packet));
            packets.grown.append(crowded);
            if fates.is_empty() {
                continue;
            }
            let site_of = code.sites_of(leavers);
            stopping.clear();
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
            rows::restore(packets, router, code, leavers, stopping);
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

    /// The step has ended well, so what lanes did as they ran on takes effect.
    pub fn commit(&mut self, Stepper { world, router, .. }: &mut Stepper) {
        self.count -= self.dropped.len();
        let packets = world.state.packets_mut();
        for (packet, site) in self.dropped.drain(..) {
            packets.drop(packet);
            packets.routed[packet as usize] = false;
            router.routes[router.travellers.sites[site as usize].route].under_way -= 1;
        }
        self.tiles.iter_mut().for_each(|tile| router.observed.append(&mut tile.observed));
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
}
