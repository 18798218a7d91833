//! The second half of a step: the lanes of all tiles cross their links, and are counted where they arrive.

use super::census::{Census, Crowding};
use super::code::{NODE, SEAT};
use super::lanes::{Lanes, sweep};
use super::reading::Reader;
use super::rows;
use super::tile::{SCRATCH, Scratch, Tile};
use crate::machine::base::disjoint::Disjoint;
use crate::machine::state::World;
use crate::machine::state::packets::{Packets, place_of_total};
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

    /// Leaves the lanes that stop in `rows`.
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
}
