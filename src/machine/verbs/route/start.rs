//! The start of a route: picking packets and cutting bundles.

use super::plan::RoutePlan;
use super::sleep::NEVER;
use super::traveller::Traveller;
use super::{RouteId, Router};
use crate::ir::{Domain, Ports, ToUsize, Uses, Word};
use crate::machine::rules::{BATCH, Batch, Effects, Kernel, Offers, Uniform};
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Failure, Outcome};
use std::sync::Arc;

/// The values of a route's uniform clauses.
#[derive(Clone, Copy)]
pub struct Clauses {
    deadline: Option<u64>,
    bundle_size: Option<u64>,
}

impl RoutePlan {
    pub fn clauses(&self, world: &World) -> Outcome<Clauses> {
        let at_least = |clause: &Uniform, least, what: &str| match clause.value(world)? {
            value if value >= least => Ok(value as u64),
            value => Err(world.fault(
                self.span,
                None,
                format!("`{what} {value}` is impossible"),
                format!("it must be at least {least}"),
            )),
        };
        let lasting =
            self.lasting.as_ref().map(|steps| at_least(steps, 0, "lasting")).transpose()?;
        let deadline = lasting.map(|steps| world.state.now + steps);
        if deadline.is_some_and(|deadline| deadline >= NEVER) {
            let message = "this route would take the clock past 2^60 steps, which is the limit";
            return Err(world.fault(self.span, None, message, "give `lasting` fewer steps"));
        }
        let bundle_size = self.bundle_size.as_ref().map(|size| at_least(size, 1, "bundles"));
        Ok(Clauses { deadline, bundle_size: bundle_size.transpose()? })
    }

    /// The filter, if it does not depend on packets.
    pub fn filter_of_processors(&self) -> Option<&Kernel> {
        let ignores_packets = |uses: &Uses| {
            !uses.locals_read.contains(&self.route.packet) && uses.queues_read.is_empty()
        };
        self.filter.as_ref().filter(|filter| ignores_packets(&filter.uses))
    }

    /// Where such a filter holds, unless it fails: that counts only where there are packets.
    pub fn picked_processors(&self, world: &World, filter: &Kernel) -> Option<Domain> {
        let (parts, effects) = world.fold(filter, &self.route.domain, Vec::new, |picked, batch| {
            let passed =
                batch.nodes().iter().zip(batch.output(filter, 0)).filter(|&(_, &holds)| holds != 0);
            picked.extend(passed.map(|(&node, _)| node as u32));
        });
        let runs = parts.into_iter().flatten().map(|node| node..node + 1);
        effects.failures.is_empty().then(|| Domain::from_runs(runs))
    }
}

impl Router {
    /// Adds a route, as yet without messages.
    pub fn enrol(&mut self, world: &World, plan: &Arc<RoutePlan>, clauses: Clauses) -> RouteId {
        let index = self.routes.enrol(plan, &mut self.travellers.sites);
        self.routes[index].deadline = clauses.deadline;
        self.map = Some(plan.map.clone());
        self.version += 1;
        self.take_account_of(world, index);
        self.still_steps = 0;
        RouteId(index)
    }

    /// Picks the route's packets in `domain`, and runs them on to their first travel.
    pub fn set_out(
        &mut self,
        world: &mut World,
        RouteId(index): RouteId,
        domain: &Domain,
        clauses: Clauses,
    ) -> Outcome {
        let plan = self.routes[index].plan.clone();
        let mut leaders = pick(world, &plan, domain)?;
        if let Some((keys, size)) = plan.keys.as_ref().zip(clauses.bundle_size) {
            leaders
                .iter()
                .for_each(|&packet| world.state.packets_mut().routed[packet as usize] = true);
            leaders = self.bundle(world, &plan, keys, size.to_usize(), &leaders)?;
        }
        if plan.route.is_ongoing {
            world.state.packets_mut().watched.push(plan.route.queue);
        }
        self.launch(world, index, leaders)
    }

    /// Makes messages of packets that a route has picked, and runs them on to their first travel.
    pub(super) fn launch(
        &mut self,
        world: &mut World,
        index: usize,
        mut leaders: Vec<u32>,
    ) -> Outcome {
        let plan = self.routes[index].plan.clone();
        self.routes[index].under_way += leaders.len();
        let packets = world.state.packets_mut();
        leaders.iter().for_each(|&packet| packets.routed[packet as usize] = true);
        if !packets.newcomers.is_empty() {
            leaders.iter().for_each(|packet| _ = packets.newcomers.remove(packet));
        }
        if world.program().topology.buffers.is_some() {
            self.measure_worms(world, &plan, &leaders)?;
        }

        let (packets, weak) = (&world.state.packets, world.program().topology.ports == Ports::Weak);
        self.travellers.make_room(packets.handles());
        for &packet in &leaders {
            let (serial, node) = (packets.serial[packet as usize], packets.node(packet));
            self.travellers[packet] = Traveller::new(serial, node, 0);
            if weak {
                self.debts.set_out(
                    index,
                    packet,
                    &self.travellers[packet],
                    self.travellers.size(packet),
                );
            }
        }
        self.run(world, &mut leaders, Some(index))
    }

    fn measure_worms(&mut self, world: &World, plan: &RoutePlan, packets: &[u32]) -> Outcome {
        let Some(kernel) = &plan.flits else {
            packets.iter().for_each(|&packet| self.buffers.make_worm(packet, 1));
            return Ok(());
        };
        let mut effects = Effects::default();
        for_packets(world, plan, kernel, packets, |batch, packets| {
            for (&packet, &flits) in packets.iter().zip(batch.output(kernel, 0)) {
                match u32::try_from(flits) {
                    Ok(flits @ 1..) => self.buffers.make_worm(packet, flits),
                    _ => effects.failures.push(Failure {
                        node: world.state.packets.node(packet),
                        packet: Some(packet),
                        span: plan.span,
                        cause: Cause::Flits(flits),
                    }),
                }
            }
        })?;
        world.check(&effects)
    }

    /// Returns the first packet of each message. `packets` are in order of processor and queue.
    fn bundle(
        &mut self,
        world: &World,
        plan: &RoutePlan,
        kernel: &Kernel,
        size: usize,
        packets: &[u32],
    ) -> Outcome<Vec<u32>> {
        let parts = plan.route.bundles.as_ref().map_or(0, |bundles| bundles.keys.len());
        let mut keys: Vec<Word> = Vec::with_capacity(packets.len() * (1 + parts));
        for_packets(world, plan, kernel, packets, |batch, _| {
            for (lane, &node) in batch.nodes().iter().enumerate() {
                keys.push(node);
                keys.extend((0..parts).map(|part| batch.output(kernel, part)[lane]));
            }
        })?;
        let mut keyed: Vec<(&[Word], u32)> =
            keys.chunks(1 + parts).zip(packets.iter().copied()).collect();
        keyed.sort_by_key(|&(key, _)| key);
        let messages = keyed.chunk_by(|a, b| a.0 == b.0).flat_map(|bucket| bucket.chunks(size));
        let lead = |message: &[(&[Word], u32)]| {
            if message.len() > 1 {
                self.travellers
                    .followers
                    .insert(message[0].1, message[1..].iter().map(|&(_, packet)| packet).collect());
            }
            message[0].1
        };
        Ok(messages.map(lead).collect())
    }
}

/// The packets that a route takes. Those for bundles are in order of processor and queue.
fn pick(world: &World, plan: &RoutePlan, domain: &Domain) -> Outcome<Vec<u32>> {
    let (packets, route) = (&world.state.packets, &plan.route);
    let in_lists = || domain.nodes().flat_map(|node| packets.iter(route.queue, node)).collect();
    // By handle, all the passes over them go straight through memory.
    let is_any_order = route.bundles.is_none() && domain.len() == world.program().topology.size();
    let by_handle = is_any_order.then(|| packets.if_most_are_in(route.queue)).flatten();
    let picked = filtered(world, plan, by_handle.unwrap_or_else(in_lists))?;
    let mut effects = Effects::default();
    effects.failures.extend(picked.iter().filter(|&&packet| packets.routed[packet as usize]).map(
        |&packet| Failure {
            node: packets.node(packet),
            packet: None,
            span: plan.span,
            cause: Cause::Routed { serial: packets.serial[packet as usize] },
        },
    ));
    world.check(&effects).map(|()| picked)
}

/// Those for which the route's `where` holds.
pub(super) fn filtered(world: &World, plan: &RoutePlan, candidates: Vec<u32>) -> Outcome<Vec<u32>> {
    let Some(filter) = &plan.filter else { return Ok(candidates) };
    let mut picked = Vec::with_capacity(candidates.len());
    for_packets(world, plan, filter, &candidates, |batch, candidates| {
        let passed =
            candidates.iter().zip(batch.output(filter, 0)).filter(|&(_, &holds)| holds != 0);
        picked.extend(passed.map(|(&packet, _)| packet));
    })?;
    Ok(picked)
}

/// Evaluates a kernel without effects for packets that have not set out.
fn for_packets(
    world: &World,
    plan: &RoutePlan,
    kernel: &Kernel,
    packets: &[u32],
    mut visit: impl FnMut(&Batch, &[u32]),
) -> Outcome {
    let mut effects = Effects::default();
    Batch::with(|batch| {
        for packets in packets.chunks(BATCH.get()) {
            batch.begin(kernel, packets.iter().map(|&packet| world.state.packets.node(packet)));
            batch.set(kernel, plan.route.packet, packets.iter().map(|&packet| packet.into()));
            batch.run(kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
            visit(batch, packets);
        }
    });
    world.check(&effects)
}
