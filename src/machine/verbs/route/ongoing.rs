//! Routes that take packets as they come.
//!
//! Once every branch waits for a step, each packet that was pushed or moved into the queue of such a
//! route is offered to those routes in the order of their starting, and joins the first whose `where`
//! holds. One that another route still carries is offered when that has let go of it.

use super::{RouteId, Router, start};
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;

impl Router {
    /// Takes from the newcomers those that can be offered, in order of processor and serial.
    pub fn take_newcomers(world: &mut World) -> Vec<u32> {
        if world.state.packets.newcomers.is_empty() {
            return Vec::new();
        }
        let packets = world.state.packets_mut();
        let mut free: Vec<u32> =
            packets.newcomers.extract_if(|&packet| !packets.routed[packet as usize]).collect();
        free.sort_unstable_by_key(|&packet| (packets.node(packet), packets.serial_of(packet)));
        free
    }

    pub fn open_routes(&self) -> Vec<RouteId> {
        self.routes
            .running
            .iter()
            .filter(|&&index| self.routes[index].is_open)
            .map(|&index| RouteId(index))
            .collect()
    }

    /// Removes from `offered` the packets that a route takes, and returns them.
    pub fn claim(
        &self,
        world: &World,
        RouteId(index): RouteId,
        offered: &mut Vec<u32>,
    ) -> Outcome<Vec<u32>> {
        let (plan, packets) = (&self.routes[index].plan, &world.state.packets);
        let is_in_reach = |&packet: &u32| {
            packets.queue(packet) == Some(plan.route.queue)
                && plan.route.domain.contains(packets.node(packet))
        };
        let taken =
            start::filtered(world, plan, offered.iter().copied().filter(is_in_reach).collect())?;
        let mut rest = taken.iter().peekable();
        offered.retain(|packet| rest.next_if_eq(&packet).is_none());
        Ok(taken)
    }

    pub fn admit(
        &mut self,
        world: &mut World,
        RouteId(index): RouteId,
        packets: Vec<u32>,
    ) -> Outcome {
        self.version += 1;
        self.launch(world, index, packets)
    }

    /// If every route is `ongoing` and without packets, ends those that have no deadline. Returns whether there were any.
    pub fn close_idle_routes(&mut self) -> bool {
        let open = self.open_routes();
        let is_idle = |&RouteId(index): &RouteId| {
            self.routes[index].under_way + self.debts.lingering(index) == 0
        };
        if open.len() < self.routes.running.len() || !open.iter().all(is_idle) {
            return false;
        }
        let mut any = false;
        for RouteId(index) in open {
            let route = &mut self.routes[index];
            route.is_open = route.deadline.is_some();
            any |= !route.is_open;
        }
        any
    }

    /// Stops watching a route's queue, and leaves its packets where they are.
    pub(super) fn close(&mut self, world: &mut World, index: usize) {
        let watched = &mut world.state.packets_mut().watched;
        let watch = watched.iter().position(|&queue| queue == self.routes[index].plan.route.queue);
        watch.map(|watch| watched.remove(watch));
        let packets = world.state.packets_mut();
        let is_watched = |packet: &u32| {
            packets.queue(*packet).is_some_and(|queue| packets.watched.contains(&queue))
        };
        packets.newcomers = packets.newcomers.iter().copied().filter(is_watched).collect();

        let travellers = &self.travellers;
        let is_kept = |packet: u32| travellers.site(packet).route != index;
        let mut left: Vec<u32> = self.messages().filter(|&packet| !is_kept(packet)).collect();
        left.sort_unstable_by_key(|&packet| travellers[packet].serial);
        left.dedup();
        for (_, queue) in self.link_queues.drain(..) {
            self.asking.extend(queue.waiters().iter().map(|bid| bid.packet));
        }
        self.asking.retain(|&packet| is_kept(packet));
        self.hopping.retain(is_kept);
        self.sleepers.retain(is_kept);
        for &packet in left.iter().filter(|&&packet| self.buffers.holds(packet)) {
            world.trace(|| Event::Withdraw {
                packet: travellers[packet].serial,
                node: travellers[packet].node,
            });
        }
        self.buffers.retain(is_kept);
        for packet in std::mem::take(&mut self.asking) {
            self.ask_again(packet);
        }
        self.version += 1;
        self.end(world, index, left.into_iter());
    }
}
