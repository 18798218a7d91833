//! The start of a route: picking packets and cutting bundles.

use super::express::Departure;
use super::plan::Plan;
use super::traveller::{Site, Traveller};
use super::{RouteId, Router, Running};
use crate::ir::{Domain, Expr, Op, Ports, Route, Uses, Word};
use crate::machine::fault::{Cause, Failure, Outcome};
use crate::machine::kernel::{Batch, Effects, Kernel, LANES, Offers};
use crate::machine::world::World;
use std::sync::Arc;

impl Router {
    /// Picks the packets and runs them on to their first travel.
    pub fn start(&mut self, world: &mut World, op: &Op, route: &Route) -> Outcome<RouteId> {
        let plan = world.executable.plan(op.id, 0, || Plan::new(world.program(), op.span, route));
        let at_least =
            |slot, expr: &Expr, least, what: &str| match world.uniform(op.id, slot, expr)? {
                value if value >= least => Ok(value as u64),
                value => Err(world.fault(
                    op.span,
                    None,
                    format!("`{what} {value}` is impossible"),
                    format!("it must be at least {least}"),
                )),
            };
        let lasting =
            route.lasting.as_ref().map(|steps| at_least(0, steps, 0, "lasting")).transpose()?;
        let size = route
            .bundles
            .as_ref()
            .map(|bundles| at_least(1, &bundles.size, 1, "bundles"))
            .transpose()?;

        self.depart(world);
        let picked = self.is_routing().then(|| picked_processors(world, &plan)).flatten();
        let domain = picked.as_ref().unwrap_or(&route.domain);
        self.expose(world, domain, &plan.picking);
        self.expose(world, domain, &plan.uses);
        self.presence.forget();
        let index = self.enrol(world, op, &plan, lasting);
        if self.running.len() == 1 {
            self.departure = Departure::prepare(world, &plan, index);
        }
        if let Some(departure) = &self.departure {
            self.routes[index].under_way = departure.count();
            return Ok(RouteId(index));
        }
        let mut leaders = pick(world, &plan, domain)?;
        let packets = world.state.packets_mut();
        leaders.iter().for_each(|&packet| packets.routed[packet as usize] = true);
        if let Some((keys, size)) = plan.keys.as_ref().zip(size) {
            leaders = self.bundle(world, &plan, keys, size as usize, &leaders)?;
        }
        self.routes[index].under_way = leaders.len();
        self.routes[index].untried = (self.running.len() == 1).then_some(world.state.now);

        let (packets, weak) = (&world.state.packets, world.program().topology.ports == Ports::Weak);
        self.travellers.make_room(packets.handles());
        for &packet in &leaders {
            let (serial, node) = (packets.serial[packet as usize], packets.node(packet));
            self.travellers[packet] = Traveller { serial, node, ..Traveller::default() };
            if weak {
                self.desks.set_out(index, packet, &self.travellers[packet], self.size(packet));
            }
        }
        self.run(world, &mut leaders, Some(index))?;
        Ok(RouteId(index))
    }

    /// Finds the route a place among the running ones. An op that runs again takes its old place.
    fn enrol(&mut self, world: &World, op: &Op, plan: &Arc<Plan>, lasting: Option<u64>) -> usize {
        let index = self.finished.get_mut(&op.id).and_then(Vec::pop).unwrap_or_else(|| {
            let (route, sites) = (self.routes.len(), &mut self.travellers.sites);
            self.routes.push(Running::new(op.id, plan.clone(), sites.len()));
            sites.extend(plan.stages.iter().enumerate().map(|(stop, stage)| Site {
                route,
                plan: plan.clone(),
                stop,
                stage: stage.clone(),
                way_holds: false,
                rank_holds: false,
            }));
            route
        });
        self.routes[index].deadline = lasting.map(|steps| world.state.now.saturating_add(steps));
        self.routes[index].untried = None;
        self.running.push(index);
        self.map = Some(plan.map.clone());
        self.take_account_of(world, index);
        index
    }

    /// Returns the first packet of each message. `packets` are in order of processor and queue.
    fn bundle(
        &mut self,
        world: &World,
        plan: &Plan,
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
                self.followers
                    .insert(message[0].1, message[1..].iter().map(|&(_, packet)| packet).collect());
            }
            message[0].1
        };
        Ok(messages.map(lead).collect())
    }
}

/// Where the filter holds, if it does not depend on packets. Other routes need not be disturbed
/// elsewhere.
fn picked_processors(world: &World, plan: &Plan) -> Option<Domain> {
    let ignores_packets =
        |uses: &Uses| !uses.locals_read.contains(&plan.route.packet) && uses.queues_read.is_empty();
    let filter = plan.filter.as_ref().filter(|filter| ignores_packets(&filter.uses))?;
    let (parts, effects) = world.fold(filter, &plan.route.domain, Vec::new, |picked, batch| {
        let passed =
            batch.nodes().iter().zip(batch.output(filter, 0)).filter(|&(_, &holds)| holds != 0);
        picked.extend(passed.map(|(&node, _)| node as u32));
    });
    // A failure counts only where there are packets.
    effects
        .failures
        .is_empty()
        .then(|| Domain::from_runs(parts.into_iter().flatten().map(|node| node..node + 1)))
}

/// The packets that a route takes, in order of processor and queue.
fn pick(world: &World, plan: &Plan, domain: &Domain) -> Outcome<Vec<u32>> {
    let (packets, route) = (&world.state.packets, &plan.route);
    let mut picked = Vec::with_capacity(domain.len());
    domain.nodes().for_each(|node| picked.extend(packets.iter(route.queue, node)));
    if let Some(filter) = &plan.filter {
        let candidates = std::mem::take(&mut picked);
        for_packets(world, plan, filter, &candidates, |batch, candidates| {
            let passed =
                candidates.iter().zip(batch.output(filter, 0)).filter(|&(_, &holds)| holds != 0);
            picked.extend(passed.map(|(&packet, _)| packet));
        })?;
    }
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

/// Evaluates a kernel without effects for packets that have not set out.
fn for_packets(
    world: &World,
    plan: &Plan,
    kernel: &Kernel,
    packets: &[u32],
    mut visit: impl FnMut(&Batch, &[u32]),
) -> Outcome {
    let mut effects = Effects::default();
    Batch::with(|batch| {
        for packets in packets.chunks(LANES) {
            batch.begin(kernel, packets.iter().map(|&packet| world.state.packets.node(packet)));
            batch.set(kernel, plan.route.packet, packets.iter().map(|&packet| packet.into()));
            batch.run(kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
            visit(batch, packets);
        }
    });
    world.check(&effects)
}
