//! The exact longest queue, without looking at every rider.
//!
//! Riders count in no processor's load, and there is at most one from each direction. Bit planes
//! say how many it would take to break a record at each processor. After a step they are compared
//! with the belts, 64 processors at a time, and only where they meet is anything added up.

use super::Belts;
use crate::ir::Span;
use crate::machine::base::bits::ones_from_top;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::packets::Load;
use crate::machine::verbs::route::Router;

/// The last plane stands for this many riders or more.
const PLANES: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Crowding {
    /// For each 64 processors, and each k: where k + 1 riders may exceed `limit`. Set bits can be
    /// out of date, clear ones cannot. Empty while nobody rides.
    tight: Vec<[u64; PLANES]>,
    limit: Load,
    /// The most that the riders of each plane add to a load.
    riders: [Load; PLANES],
}

impl Crowding {
    pub fn forget(&mut self) {
        self.tight.clear();
    }

    /// Loads in this range of processors may change unseen.
    pub fn doubt(&mut self, nodes: &std::ops::Range<u32>) {
        let words = nodes.start as usize / 64..nodes.end.div_ceil(64) as usize;
        self.tight.get_mut(words).into_iter().for_each(|tight| tight.fill([!0; PLANES]));
    }

    #[inline]
    pub fn note(&mut self, node: u32, load: Load) {
        let (limit, riders) = (self.limit, self.riders);
        let exceeds = |riders: Load| (load + riders).max(limit) != limit;
        let Some(planes) = self.tight.get_mut(node as usize / 64) else { return };
        if exceeds(riders[PLANES - 1]) || planes[PLANES - 1] >> (node % 64) & 1 == 1 {
            for (plane, riders) in planes.iter_mut().zip(riders) {
                *plane = *plane & !(1 << (node % 64)) | u64::from(exceeds(riders)) << (node % 64);
            }
        }
    }

    /// From now on, watches for loads above `limit`.
    fn guard(&mut self, loads: &[Load], limit: Load, directions: usize, packet_words: u32) {
        let count = |plane: usize| if plane + 1 == PLANES { directions.max(PLANES) } else { plane + 1 } as u32;
        let riders = std::array::from_fn(|plane| Load {
            packets: count(plane),
            words: count(plane) * packet_words,
        });
        if self.tight.is_empty() || limit.max(self.limit) != limit || riders != self.riders {
            self.tight.clear();
            self.tight.resize(loads.len().div_ceil(64), [!0; PLANES]);
        }
        let raised = limit != self.limit;
        (self.limit, self.riders) = (limit, riders);
        // A processor that one rider cannot trouble is not in doubt, so its load can be trusted.
        for word in 0..if raised { self.tight.len() } else { 0 } {
            let known = self.tight[word][PLANES - 1] & !self.tight[word][0];
            ones_from_top(known, 64 * word).for_each(|node| self.note(node as u32, loads[node]));
        }
    }
}

impl Belts {
    /// Like [`World::measure_loads`], but with the riders.
    pub fn measure_loads(&mut self, router: &Router, world: &mut World, span: Span) -> Outcome {
        if self.seats.is_empty() || world.state.packets.grown.is_empty() {
            if router.is_routing() {
                world
                    .state
                    .packets
                    .grown
                    .iter()
                    .for_each(|&node| self.crowding.note(node, world.state.packets.load(node)));
            }
            return world.measure_loads(span);
        }
        let (time, packets) = (world.time(), world.state.packets_mut());
        let passing = packets.take_passing();
        let load = |node: u32| {
            let standing = packets.loads[node as usize];
            self.crowding.note(node, standing);
            let weight =
                |rider| Load { packets: 1, words: router.travellers.site(rider).plan.columns };
            let riders = self.seats.riders(node, time).map(weight);
            (node, riders.fold(standing + passing.at(node), |load, weight| load + weight))
        };
        let (fullest, most) = Load::fullest(packets.grown.drain(..).map(load));
        world.note_load(span, fullest, most)
    }

    /// Adds to `grown` the processors at which riders may be breaking a record.
    pub fn find_crowds(&mut self, router: &Router, world: &mut World) {
        if self.seats.is_empty() {
            return;
        }
        let (time, limit, directions) =
            (world.time(), world.tally.unremarkable_load(), self.seats.directions());
        let packets = world.state.packets_mut();
        let crowding = &mut self.crowding;
        crowding.guard(&packets.loads, limit, directions, router.changing.packet_words);
        packets.grown.iter().for_each(|&node| crowding.note(node, packets.loads[node as usize]));
        for word in 0..crowding.tight.len() {
            if crowding.tight[word][PLANES - 1] == 0 {
                continue;
            }
            let (first, mut at_least) = (64 * word as u32, [0; PLANES]);
            for direction in 0..directions {
                let riders = self.seats.riders_at(direction, first, time);
                at_least = std::array::from_fn(|plane| {
                    at_least[plane] | if plane == 0 { riders } else { at_least[plane - 1] & riders }
                });
            }
            // Only processors with riders are looked at: elsewhere a load may be out of date.
            let crowds = |crowding: &Crowding| {
                crowding.tight[word]
                    .iter()
                    .zip(at_least)
                    .fold(0, |crowds, (tight, riders)| crowds | tight & riders)
            };
            ones_from_top(crowds(crowding), 64 * word)
                .for_each(|node| crowding.note(node as u32, packets.loads[node]));
            packets.grown.extend(ones_from_top(crowds(crowding), 64 * word).map(|it| it as u32));
        }
    }
}
