//! The messages that are lanes: taking them from the router, stepping them, and giving them back.

use super::code::inputs::{Assumptions, Column, Input};
use super::code::passes::Bound;
use super::code::{Code, LEAVES_LANES, MOVED, NODE, PACKET, SEAT};
use super::links::LinkTable;
use super::parking::PERIOD;
use super::reading::{self, Reader};
use super::tile::{BidBits, SCRATCH, Scratch, Tile};
use crate::ir::{Link, QueueId, Range, Slot};
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::packets::{Packets, Stamp};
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
    links: Arc<LinkTable>,
    bits: BidBits,
    tiles: Vec<Tile>,
}

impl Lanes {
    pub fn new(
        world: &mut World,
        queue: QueueId,
        code: Arc<Code>,
        links: Arc<LinkTable>,
        assumed: &Assumptions,
    ) -> Self {
        world.state.packets_mut().hold(Some(queue));
        let (size, side) = (links.rows.len(), 1 << links.tile_bits);
        let tile = |first: usize| Tile::new(first..size.min(first + side), code.columns.len());
        let tiles = (0..size).step_by(side).map(tile).collect();
        let bits = BidBits::new(&code, assumed);
        Self { code, queue, count: 0, steps: 0, links, bits, tiles }
    }

    /// Goes on with code for wider ranges, unless that lays lanes out otherwise.
    pub fn adopt(&mut self, code: &Arc<Code>, assumed: &Assumptions) -> bool {
        if Arc::ptr_eq(code, &self.code) {
            return true;
        }
        let is_alike = code.sites == self.code.sites && code.columns.iter().eq(&self.code.columns);
        if is_alike {
            (self.code, self.bits) = (code.clone(), BidBits::new(code, assumed));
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
        let (width, mut fit) = (self.code.columns.len(), true);
        let packets: Vec<u32> = router.askers().collect();
        let mut rows = vec![0; packets.len() * width];
        for (place, &column) in self.code.columns.iter().enumerate() {
            let mut range = Range::of(0);
            for (row, &packet) in rows.chunks_mut(width).zip(&packets) {
                let word = reading::column(world, router, &self.code.sites, column, packet);
                (row[place], range) = (word as i32, range.join(Range::of(word)));
            }
            fit &= !assumed.outgrow(Input::Column(column), range);
        }
        if fit {
            router.forget_askers();
            self.count += packets.len();
            rows.chunks(width).for_each(|row| self.place(row));
        }
        fit
    }

    #[inline]
    fn place(&mut self, row: &[i32]) {
        self.tiles[(row[NODE] as u32 >> self.links.tile_bits) as usize].push(row);
    }

    /// Decides who crosses which link, or returns false if some lane needs the interpreter.
    pub fn contest(&mut self, reader: &Reader) -> bool {
        let (code, bits, links) = (&self.code, self.bits, self.links.width);
        let tiles = self.tiles.iter_mut().filter(|tile| !tile.is_idle());
        let classify =
            code.classify.as_ref().filter(|_| self.steps % PERIOD.get() == PERIOD.get() - 1);
        let (classify, choose) = (classify.map(|it| reader.bind(it)), reader.bind(&code.choose));
        let counts = reader.world.state.packets.counts(self.queue);
        let are_sound = sweep(self.count, tiles, |tile, scratch| {
            if let Some(classify) = &classify {
                tile.review(classify, bits, PERIOD.get() * code.choices(), counts, scratch);
            }
            tile.contest(&choose, bits, links, scratch)
        });
        !are_sound.contains(&false)
    }

    /// Shows `visit` each link that is about to be crossed, with the place of the lane's site.
    pub fn crossings(&self, mut visit: impl FnMut(usize, Link)) {
        let (places, width) =
            (self.code.columns.get_index_of(&Column::Site), self.links.width as u32);
        for columns in self.tiles.iter().map(|tile| &tile.columns) {
            for (lane, &seat) in columns[SEAT].iter().enumerate().filter(|&(_, &seat)| seat >= 0) {
                let from = columns[NODE][lane] as u32;
                let place = places.map_or(0, |places| columns[places][lane] as u32 as usize);
                visit(place, Link { from, number: seat as u32 - from * width });
            }
        }
    }

    /// Returns the hops.
    pub fn advance(&mut self, advance: &Bound) -> usize {
        let (code, tiles) = (&self.code, self.tiles.iter_mut().filter(|tile| !tile.is_idle()));
        self.steps += 1;
        let hops = sweep(self.count, tiles, |tile, scratch| tile.advance(code, advance, scratch));
        hops.into_iter().sum()
    }

    /// Once they have advanced: takes lanes to their new tiles or to the router, and counts the rest.
    pub fn settle(&mut self, world: &mut World, router: &mut Router) {
        let limit = world.tally.unremarkable_load();
        let packets = world.state.packets_mut();
        let mut returned = Vec::new();
        for index in 0..self.tiles.len() {
            let tile = &mut self.tiles[index];

            tile.unlisted.drain(..).for_each(|packet| packets.lift(packet));
            let mut outbox = std::mem::take(&mut tile.outbox);
            for entry in outbox.chunks(1 + self.code.columns.len()) {
                let (happened, row) = (entry[0], &entry[1..]);
                if happened & LEAVES_LANES == 0 { self.place(row) } else { returned.extend(row) }
            }
            outbox.clear();
            self.tiles[index].outbox = outbox;
        }
        let first_arrival = router.arrived.len();
        for row in returned.chunks(self.code.columns.len()) {
            let packet = self.restore(packets, router, row);

            if let Motion::Choose { crossed: Some(index), .. } =
                router.travellers.site(packet).at.motion
            {
                router.travellers.locals.row_mut(packet, index + 1)[index] =
                    (row[SEAT] % self.links.width as i32).into();
            }
            packets.grown.push(row[NODE] as u32);
            router.arrived.push(packet);
            self.count -= 1;
        }
        packets.list_all_again(router.arrived[first_arrival..].iter().copied());

        let (weight, side) = (packets.weight(self.queue), 1 << self.links.tile_bits);
        let (counts, loads) = packets.held_counts(self.queue);
        let tiles = self.tiles.iter_mut().zip(counts.chunks_mut(side).zip(loads.chunks(side)));
        let tiles = tiles.filter(|(tile, _)| !tile.is_idle());
        let crowded = sweep(self.count, tiles, |(tile, (counts, loads)), _| {
            tile.count(counts, loads, weight, limit)
        });
        packets.grown.extend(crowded.into_iter().flatten());
    }

    /// Between steps, or before any lane has advanced.
    pub fn give_back(self, Stepper { world, router, .. }: &mut Stepper) {
        let packets = world.state.packets_mut();
        packets.hold(None);
        let (mut all, mut row) = (Vec::with_capacity(self.count), Vec::new());
        for tile in &self.tiles {
            all.extend(tile.parking.rows().map(|row| self.restore(packets, router, row)));
            for lane in 0..tile.len() {
                row.clear();
                row.extend(tile.columns.iter().map(|column| column[lane]));
                all.push(self.restore(packets, router, &row));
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

    /// Writes a lane's words to its packet and its traveller, and sets the packet down.
    fn restore(&self, packets: &mut Packets, router: &mut Router, row: &[i32]) -> u32 {
        let (packet, node) = (row[PACKET] as u32, row[NODE] as u32);
        let word = |column| self.code.columns.get_index_of(&column).map_or(0, |place| row[place]);
        let travellers = &mut router.travellers;
        let site = self.code.sites
            [if self.code.sites.len() > 1 { word(Column::Site) as u32 as usize } else { 0 }];
        (travellers[packet].node, travellers[packet].site) = (node, site);
        let live = travellers.sites[site as usize].live();
        for (&column, &word) in self.code.columns.iter().zip(row).skip(SEAT + 1) {
            match column {
                Column::Target => travellers.all[packet as usize].target = word as u32,
                Column::Part(Slot::Column(column)) => {
                    packets.columns[column][packet as usize] = word.into()
                }
                Column::Local(local) => {
                    if let Some(index) = live.iter().position(|&live| live == local) {
                        travellers.locals.row_mut(packet, live.len())[index] = word.into();
                    }
                }
                _ => {}
            }
        }
        if row[MOVED] != 0 {
            packets.put(packet, node, Stamp::crossing(row[MOVED] as u64));
        }
        packet
    }
}

fn sweep<A: Send, B: Send>(
    lanes: usize,
    tiles: impl Iterator<Item = A>,
    work: impl Fn(A, &mut Scratch) -> B + Sync,
) -> Vec<B> {
    let work = |tile| SCRATCH.with_borrow_mut(|scratch| work(tile, scratch));
    if lanes < SHARED.get() || rayon::current_num_threads() == 1 {
        return tiles.map(work).collect();
    }
    each_task(tiles.collect(), work)
}
