//! Where messages are, so that other branches know when they have a region to themselves.

use super::Belts;
use crate::ir::{Domain, Link, Word};
use crate::machine::base::tasks::warm;
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::Motion;

/// Looking through more domains than this could cost more than it saves.
const REMEMBERED: Threshold = Threshold::new(128, 1);

/// Planes with a bit for each processor, made when first asked for; empty until then.
#[derive(Clone, Debug, Default)]
pub struct Presence {
    /// Where a message stands, or may after the coming step.
    all: Vec<u64>,
    sleepers: Vec<u64>,
    /// The domains that `all` has been found to miss; each is asked about several times in a step.
    clear: Vec<Domain>,
    /// The versions of the router and its sleepers that the planes show.
    versions: [u64; 2],
}

impl Presence {
    fn forget_if_outdated(&mut self, router: &Router) {
        let versions = [router.version, router.sleepers.version];
        if versions != self.versions {
            self.all.clear();
            self.clear.clear();
        }
        if versions[1] != self.versions[1] {
            self.sleepers.clear();
        }
        self.versions = versions;
    }
}

impl Belts {
    /// Whether no message stands in `domain`, or can after the coming step.
    pub fn is_clear_of(
        &mut self,
        Stepper { router, world, .. }: &Stepper,
        domain: &Domain,
    ) -> bool {
        if !router.is_routing() {
            return true;
        }
        // A route's offers are read everywhere, a step before any message is near.
        if router.routes.under_way().any(|route| route.is_offering()) {
            return false;
        }
        self.presence.forget_if_outdated(router);
        if self.presence.all.is_empty() {
            self.locate(router, world);
        }
        let Presence { all: plane, clear, .. } = &mut self.presence;
        if clear
            .iter()
            .rev()
            .take(REMEMBERED.get())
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

    fn locate(&mut self, router: &Router, world: &World) {
        let (topology, travellers, now) =
            (&world.program().topology, &router.travellers, world.state.now);
        let mark = |plane: &mut [u64], node: u32| plane[node as usize / 64] |= 1 << (node % 64);
        let Presence { all, sleepers, .. } = &mut self.presence;
        if sleepers.is_empty() {
            // Looking for more than one to a processor could cost more than the step.
            let are_everywhere = router.sleepers.len() > topology.size();
            sleepers.resize(topology.size().div_ceil(64), if are_everywhere { !0 } else { 0 });
            if !are_everywhere {
                router
                    .sleepers
                    .messages()
                    .for_each(|packet| mark(sleepers, travellers[packet].node));
            }
        }
        all.clone_from(sleepers);
        for direction in 0..if self.seats.is_empty() { 0 } else { self.seats.directions() } {
            for (first, word) in (0..).step_by(64).zip(all.iter_mut()) {
                *word |= self.seats.riders_at(direction, first, now)
                    | self.seats.riders_at(direction, first, now + 1);
            }
        }
        let Some(map) = &router.map else { return };
        // A weak node's debts are paid by actions that other verbs could take, and worms are not
        // looked for.
        if !router.debts.is_idle() || !router.buffers.is_empty() {
            return all.fill(!0);
        }
        // A link's name tells where its waiters are, and where they go unless they may choose anew.
        let is_told =
            |link: &Link| link.number < topology.links() as u32 && !router.changing.may_rechoose;
        for &link in router.link_queues.keys().filter(|link| is_told(link)) {
            mark(all, link.from);
            mark(all, map.across(link));
        }
        let others = router.link_queues.iter().filter(|(link, _)| !is_told(link));
        let asking =
            router.asking.iter().copied().chain(others.map(|(_, it)| it.waiters()[0].packet));
        warm(asking.clone().map(|packet| travellers[packet].node));
        let crossing = router.crossing.iter().map(|transfer| transfer.packet);
        for packet in asking.chain(crossing).chain(router.hopping.packets()) {
            let node = travellers[packet].node;
            mark(all, node);
            match travellers.site(packet).at.motion {
                // Those behind it at a link may be hops, which can choose another link.
                Motion::Toward(_) if !router.changing.may_rechoose => {
                    mark(all, travellers.far_end(packet, map))
                }
                _ if !topology.links_follow_axes() => return all.fill(!0),
                _ => (0..topology.links() as Word)
                    .filter_map(|link| topology.neighbour(node, link))
                    .for_each(|far| mark(all, far)),
            }
        }
    }
}
