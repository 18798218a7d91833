//! Where messages are, so that other branches know when they have a region to themselves.

use super::Router;
use super::plan::Motion;
use crate::ir::{Domain, Kind, Word};
use crate::machine::world::World;

/// Looking through more domains than this could cost more than it saves.
const REMEMBERED: usize = 128;

/// Planes with a bit for each processor, made when first asked for; empty until then.
#[derive(Clone, Debug, Default)]
pub struct Presence {
    /// Where a message stands, or may after the coming step.
    all: Vec<u64>,
    sleepers: Vec<u64>,
    /// The domains that `all` has been found to miss; each is asked about several times in a step.
    clear: Vec<Domain>,
}

impl Presence {
    pub fn forget(&mut self) {
        self.all.clear();
        self.clear.clear();
    }

    pub fn forget_sleepers(&mut self) {
        self.sleepers.clear();
    }
}

impl Router {
    /// Whether no message stands in `domain`, or can after the coming step.
    pub fn clear_of(&mut self, world: &World, domain: &Domain) -> bool {
        if !self.is_routing() || self.departure.is_some() {
            return !self.is_routing();
        }
        if self.presence.all.is_empty() {
            self.locate(world);
        }
        let Presence { all: plane, clear, .. } = &mut self.presence;
        if clear
            .iter()
            .rev()
            .take(REMEMBERED)
            .any(|known| std::ptr::eq(known.runs(), domain.runs()))
        {
            return true;
        }
        let is_clear = domain.runs().iter().all(|run| {
            let (first, last) = (run.start as usize, run.end as usize - 1);
            let (head, tail) = (!0 << (first % 64), !0 >> (63 - last % 64));
            match &plane[first / 64..=last / 64] {
                [only] => only & head & tail == 0,
                [first, middle @ .., last] => {
                    first & head | last & tail == 0 && middle.iter().all(|&word| word == 0)
                }
                [] => true,
            }
        });
        clear.extend(is_clear.then(|| domain.clone()));
        is_clear
    }

    fn locate(&mut self, world: &World) {
        let (topology, travellers, now) =
            (&world.program().topology, &self.travellers, world.state.now);
        let mark = |plane: &mut [u64], node: u32| plane[node as usize / 64] |= 1 << (node % 64);
        let Presence { all, sleepers, .. } = &mut self.presence;
        if sleepers.is_empty() {
            sleepers.resize(topology.size().div_ceil(64), 0);
            self.sleepers
                .values()
                .flatten()
                .for_each(|&packet| mark(sleepers, travellers[packet].node));
        }
        all.clone_from(sleepers);
        for direction in 0..if self.belts.is_empty() { 0 } else { self.belts.directions() } {
            for (first, word) in (0..).step_by(64).zip(all.iter_mut()) {
                *word |= self.belts.riders_at(direction, first, now)
                    | self.belts.riders_at(direction, first, now + 1);
            }
        }
        let Some(map) = &self.map else { return };
        // A weak node's debts are paid by actions that other verbs could take.
        if !self.desks.is_idle() {
            return all.fill(!0);
        }
        let waiters = self.gates.values().map(|gate| gate.waiters()[0].packet);
        let crossing = self.crossing.iter().map(|transfer| transfer.packet);
        for packet in
            self.asking.iter().copied().chain(waiters).chain(crossing).chain(self.hopping.packets())
        {
            let node = travellers[packet].node;
            mark(all, node);
            match travellers.site(packet).stage.motion {
                // Those behind it at a gate may be hops, which can choose another link.
                Motion::Toward(_) if !self.changing.may_rechoose => {
                    mark(all, travellers.far_end(packet, map))
                }
                _ if map.kind == Kind::Complete => return all.fill(!0),
                _ => (0..topology.links() as Word)
                    .filter_map(|link| topology.neighbour(node, link))
                    .for_each(|far| mark(all, far)),
            }
        }
    }
}
