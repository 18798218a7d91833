//! Running itineraries from one travel to the next.

use super::Router;
use super::choices::channel_range;
use super::plan::Motion;
use super::traveller::{BySite, Ranked, Traveller};
use super::turns::line_up;
use crate::ir::{Ports, Word};
use crate::machine::base::tasks::warm;
use crate::machine::rules::{BATCH, Batch, Copied, Effects, LANES, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::{Failure, Outcome};

/// What the messages that run on at one time have done so far.
struct Done {
    effects: Effects,
    /// With their routes.
    copies: Vec<(usize, Copied)>,
}

impl Router {
    /// Runs on `packets`, from the top if `starting` names their route; and then those whose waits that ends.
    pub fn run(
        &mut self,
        world: &mut World,
        packets: &mut Vec<u32>,
        starting: Option<usize>,
    ) -> Outcome {
        let roused = self.run_with_copies(world, packets, starting)?;
        self.heed_writes(roused, world.state.now, starting.is_some());
        let mut rounds = 0;
        while self.find_released(world, packets)? {
            rounds += 1;
            if let Some(cause) = world.settings.overdue(rounds) {
                return Err(
                    world.controller_fault(self.travellers.site(packets[0]).at.span, &cause)
                );
            }
            let roused = self.run_with_copies(world, packets, None)?;
            self.heed_writes(roused, world.state.now, starting.is_some());
        }
        self.put_to_sleep(world);
        Ok(())
    }

    /// Leaves `packets` empty, and returns the watchers whose words were written.
    fn run_with_copies(
        &mut self,
        world: &mut World,
        packets: &mut Vec<u32>,
        mut starting: Option<usize>,
    ) -> Outcome<Vec<u32>> {
        let mut done = Done { effects: world.effects(), copies: Vec::new() };
        self.sleepers.listen(&mut done.effects);
        done.effects.observed = std::mem::take(&mut self.observed);
        while !packets.is_empty() || !done.effects.observed.is_empty() {
            let needs_turns = self.changing.conduct.needs_turns();
            let later = if needs_turns { self.take_turns(world, packets) } else { Vec::new() };
            self.run_together(world, packets, starting, &mut done);
            for turn in later.chunk_by(|a, b| a.0 == b.0) {
                packets.clear();
                packets.extend(turn.iter().map(|&(_, packet)| packet));
                self.run_together(world, packets, starting, &mut done);
            }
            if !needs_turns {
                line_up(world, &mut done.effects.moved);
            }
            done.effects.moved.clear();
            world.settle(&mut done.effects)?;
            packets.clear();
            packets.extend(
                done.copies.drain(..).map(|(route, copy)| self.admit_copy(world, route, copy)),
            );
            starting = None;
        }
        self.observed = std::mem::take(&mut done.effects.observed);
        Ok(self.sleepers.rouse(&done.effects))
    }

    /// Runs messages that cannot affect each other.
    fn run_together(
        &mut self,
        world: &mut World,
        packets: &[u32],
        starting: Option<usize>,
        done: &mut Done,
    ) {
        let [mut ready, mut again] = std::mem::take(&mut self.scratch.ready);
        Batch::with(|batch| {
            if let Some(route) = starting {
                let plan = self.routes[route].plan.clone();
                for packets in packets.chunks(BATCH.get()) {
                    batch.begin(
                        &plan.itinerary,
                        packets.iter().map(|&packet| self.travellers[packet].node),
                    );
                    batch.set(
                        &plan.itinerary,
                        plan.route.packet,
                        packets.iter().map(|&packet| packet.into()),
                    );
                    batch.run(&plan.itinerary, &mut world.env(Offers::NONE, &mut done.effects));
                    self.note_stops(world, route, batch, packets, done, &mut ready);
                }
            } else {
                packets.iter().for_each(|&packet| ready.push(self.travellers[packet].site, packet));
            }
            // A `toward` for the processor where the message stands takes no time.
            let mut rounds = 0;
            while !ready.is_empty() {
                rounds += 1;
                let overdue = world.settings.overdue(rounds);
                ready.drain(|site, packets| {
                    let site = self.travellers.sites[site].clone();
                    if let Some(cause) = overdue.clone() {
                        let (node, packet) = (self.travellers[packets[0]].node, Some(packets[0]));
                        return done.effects.failures.push(Failure {
                            node,
                            packet,
                            span: site.at.span,
                            cause,
                        });
                    }
                    self.travellers.load(batch, &site.plan.itinerary, &site, packets);
                    batch.resume(
                        &site.plan.itinerary,
                        site.stop,
                        &mut world.env(Offers::NONE, &mut done.effects),
                    );
                    self.note_stops(world, site.route, batch, packets, done, &mut again);
                });
                std::mem::swap(&mut ready, &mut again);
            }
        });
        self.scratch.ready = [ready, again];
    }

    /// Sends each lane of a batch that has run to wherever it is dealt with next.
    fn note_stops(
        &mut self,
        world: &mut World,
        route: usize,
        batch: &mut Batch,
        packets: &[u32],
        done: &mut Done,
        again: &mut BySite,
    ) {
        for copy in batch.copies.iter().filter(|_| world.program().topology.buffers.is_some()) {
            self.buffers.make_worm(copy.packet, self.buffers.worms[copy.original as usize].flits);
        }
        done.copies.extend(batch.copies.drain(..).map(|copy| (route, copy)));
        let (plan, first_site) = (self.routes[route].plan.clone(), self.routes[route].first_site);
        let (kernel, mut ended) = (&plan.itinerary, [true; LANES]);
        for lanes in batch.stopped.chunk_by(|a, b| a.1 == b.1) {
            let stop = lanes[0].1 as usize;
            let (stage, live, site) =
                (&plan.stops[stop], &kernel.stops[stop].live, (first_site + stop) as u32);
            for (index, &local) in live.iter().enumerate() {
                let value = batch.locals(kernel, local);
                for &(lane, _) in lanes {
                    self.travellers.locals.row_mut(packets[lane as usize], live.len())[index] =
                        value(lane as usize);
                }
            }
            self.routes[route].is_doomed |= stage.endless;
            if !plan.uses.queues_written.is_empty() {
                let queues = lanes
                    .iter()
                    .filter_map(|&(lane, _)| world.state.packets.queue(packets[lane as usize]));
                let mut known = plan.route.queue;
                let others = queues.filter(|&queue| std::mem::replace(&mut known, queue) != queue);
                self.changing.carried.extend(others);
            }
            let targets: &[Word] = batch.output(kernel, 0);
            for &(lane, _) in lanes {
                let packet = packets[lane as usize];
                let traveller = &mut self.travellers[packet];
                (traveller.site, traveller.ranked, ended[lane as usize]) =
                    (site, Ranked::No, false);
                match stage.motion {
                    Motion::Toward(_) => {
                        let node = traveller.node;
                        traveller.target = targets[lane as usize] as u32;
                        if plan.map.topology.buffers.is_some() {
                            let [from, to] =
                                [1, 2].map(|end| batch.output(kernel, end)[lane as usize]);
                            match channel_range(&plan.map.topology, from, to) {
                                Ok(channels) => {
                                    self.buffers.worms[packet as usize].channels = channels
                                }
                                Err(cause) => done
                                    .effects
                                    .failures
                                    .push(self.travellers.failure(packet, cause)),
                            }
                        }
                        match self.travellers.reach(packet, node, &plan.map) {
                            true => again.push(site, packet),
                            false => self.asking.push(packet),
                        }
                    }
                    Motion::Hop(_) | Motion::Choose { .. } => self.hopping.push(site, packet),
                    Motion::Land => {
                        if self.land(world, packet, &mut done.effects) {
                            again.push(site, packet)
                        }
                    }
                    Motion::Wait { .. } | Motion::Copy => self.scratch.drowsy.push(site, packet),
                }
            }
            // Whoever holds a queue need then look for loose packets only among those that move.
            if matches!(stage.motion, Motion::Wait { .. }) && world.state.packets.is_held() {
                let sleepers = lanes.iter().map(|&(lane, _)| packets[lane as usize]);
                world.state.packets_mut().list_all_again(sleepers);
            }
        }
        if batch.stopped.len() < packets.len() {
            self.end(
                world,
                route,
                packets.iter().zip(ended).filter(|&(_, ended)| ended).map(|(&packet, _)| packet),
            );
        }
    }

    pub(super) fn end(
        &mut self,
        world: &mut World,
        route: usize,
        ended: impl Iterator<Item = u32> + Clone,
    ) {
        let weak = world.program().topology.ports == Ports::Weak;
        let packets = world.state.packets_mut();
        let queue = self.routes[route].plan.route.queue;
        warm(ended.clone().map(|packet| packets.count(queue, self.travellers[packet].node) as u32));
        for packet in ended {
            if weak {
                self.debts.end(
                    route,
                    packet,
                    &self.travellers[packet],
                    self.travellers.size(packet),
                );
            }
            packets.routed[packet as usize] = false;
            packets.list_again(packet);
            if !self.travellers.followers.is_empty() {
                let followers = self.travellers.followers.remove(&packet).into_iter().flatten();
                followers.for_each(|follower| packets.routed[follower as usize] = false);
            }
            self.routes[route].under_way -= 1;
        }
    }

    fn admit_copy(
        &mut self,
        world: &mut World,
        route: usize,
        Copied { packet, stop, locals, .. }: Copied,
    ) -> u32 {
        let weak = world.program().topology.ports == Ports::Weak;
        let packets = world.state.packets_mut();
        packets.routed[packet as usize] = true;
        let (serial, node) = (packets.serial[packet as usize], packets.node(packet));
        let site = (self.routes[route].first_site + stop) as u32;
        self.travellers.make_room(packets.handles());
        self.travellers[packet] = Traveller::new(serial, node, site);
        self.travellers.locals.row_mut(packet, locals.len())[..locals.len()]
            .copy_from_slice(&locals);
        self.routes[route].under_way += 1;
        if weak {
            self.debts.set_out(route, packet, &self.travellers[packet], 1);
        }
        packet
    }
}
