//! Routes that can never end.
//!
//! A route is refused only on proof, and only while nothing but routes without a deadline is
//! running: a message is in a loop without an exit; or all of them wait, and time cannot help; or
//! everything that steers them has come back to a state that it had before.

use super::Router;
use super::plan::Motion;
use super::sleep::NEVER;
use super::traveller::BySite;
use crate::ir::{Expr, FieldId, LocalId, Node, QueueId, Slot, Stmt, Travel, Word};
use crate::machine::rules::{Batch, Effects, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::{Halt, Outcome};
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suspicion {
    NoExit,
    AllWait,
    Circles,
}

/// Looks for a repeated state by Brent's method, once no message has ended for a long time.
#[derive(Clone, Default)]
pub struct CircleFinder {
    under_way: usize,
    /// The step since which that many have been under way, and nothing else has run.
    since: u64,
    /// The step at which it expects to be called next.
    next: u64,
    samples: u64,
    /// The run's `hops` when `seen` was taken.
    hops: u64,
    steering: Option<BTreeSet<Influence>>,
    seen: Option<Sample>,
}

#[derive(Clone)]
struct Sample {
    messages: Vec<Word>,
    debts: Vec<[u32; 5]>,
    fields: Vec<Arc<Vec<Word>>>,
    offers: Vec<Offers>,
}

/// Something that an itinerary reads or changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Influence {
    Local(LocalId),
    Field(FieldId),
    Column(usize),
    Queue(QueueId),
    /// The clock, chance, or a change that a sample does not cover.
    Unseen,
}

impl CircleFinder {
    /// The steps up to `now` were skipped.
    pub fn skip_to(&mut self, now: u64) {
        self.next = now;
    }
}

impl Router {
    /// Between steps, while only routes are running: why they may never end. `is_carried` says that a
    /// fast executor is moving some message.
    pub fn suspicion(&mut self, world: &World, is_carried: bool) -> Option<Suspicion> {
        if self.routes.under_way().any(|route| route.deadline.is_some()) {
            return None;
        }
        if self.routes.under_way().any(|route| route.is_doomed) {
            return Some(Suspicion::NoExit);
        }
        if !is_carried && !self.is_moving() && self.all_wait_for_ever(world) {
            return Some(Suspicion::AllWait);
        }
        let may_repeat = self.routes.under_way().any(|route| route.plan.may_repeat());
        (may_repeat && self.is_sample_due(world.state.now)).then_some(Suspicion::Circles)
    }

    /// Fails if the suspicion is proved. The state must be exact.
    pub fn refuse_if_stuck(&mut self, world: &World, suspicion: Suspicion) -> Outcome {
        let (how, hint) = match suspicion {
            Suspicion::NoExit => (
                "is in a loop without an exit",
                "give the loop a condition that becomes false, or a `break`",
            ),
            Suspicion::AllWait => (
                "waits for ever",
                "all packets still under way are waiting, so nothing will change the condition",
            ),
            Suspicion::Circles if !self.has_repeated(world) => return Ok(()),
            Suspicion::Circles if self.circles.hops == world.tally.figures.hops => (
                "has no link to take",
                "its `hop` gives `none`, or only links that are absent here, and nothing will change that",
            ),
            Suspicion::Circles => (
                "goes round in circles",
                "the packets have all been here before, in the same state: check that each loop gets nearer its end",
            ),
        };
        Err(self.stuck(world, how, hint, suspicion == Suspicion::NoExit))
    }

    fn stuck(&self, world: &World, how: &str, hint: &str, endless: bool) -> Halt {
        let travellers = &self.travellers;
        // A message that loops is more to blame than one that waits.
        let innocence = |&packet: &u32| {
            let stage = &travellers.site(packet).at;
            (
                endless && !stage.endless,
                matches!(stage.motion, Motion::Wait { .. }),
                travellers[packet].serial,
            )
        };
        let packet =
            self.messages().min_by_key(innocence).expect("a route that is stuck has a message");
        let (traveller, span) = (&travellers[packet], travellers.site(packet).at.span);
        let place = world.program().topology.describe(traveller.node);
        let message =
            format!("this route can never end: packet {}, now at {place}, {how}", traveller.serial);
        world.fault(span, Some(traveller.node), message, hint)
    }

    /// Given that every message waits: whether each condition holds, and ignores the clock.
    fn all_wait_for_ever(&self, world: &World) -> bool {
        let mut awake = BySite::default();
        let alarms = self.sleepers.alarms().filter(|&(alarm, _)| alarm < NEVER);
        for &packet in alarms.flat_map(|(_, packets)| packets) {
            if self.travellers.site(packet).at.way_uses.now {
                return false;
            }
            awake.push(self.travellers[packet].site, packet);
        }
        let (mut all_hold, mut effects) = (self.sleepers.len() > 0, Effects::default());
        awake.drain(|site, packets| {
            let site = &self.travellers.sites[site];
            let Motion::Wait { condition, .. } = &site.at.motion else { return };
            all_hold = all_hold
                && Batch::with(|batch| {
                    self.travellers.load(batch, condition, site, packets);
                    batch.run(condition, &mut world.read_only_env(Offers::NONE, &mut effects));
                    !batch.output(condition, 0).contains(&0)
                });
        });
        all_hold && effects.failures.is_empty()
    }

    fn is_sample_due(&mut self, now: u64) -> bool {
        let under_way = self.under_way();
        if (under_way, now) != (self.circles.under_way, self.circles.next) {
            self.circles = CircleFinder { under_way, since: now, ..CircleFinder::default() };
        }
        self.circles.next = now + 1;
        // Samples are spaced so that they cost little beside the steps between them.
        let diameter = self.map.as_ref().map_or(0, |map| u64::from(map.diameter));
        let (patience, period) = (4 * diameter + 16, diameter.min(under_way as u64).max(1));
        if (now - self.circles.since)
            .checked_sub(patience)
            .is_none_or(|watched| watched % period != 0)
        {
            return false;
        }
        if self.circles.steering.is_none() {
            self.circles.steering = Some(self.steering());
        }
        self.circles.steering.iter().all(|steering| !steering.contains(&Influence::Unseen))
    }

    fn has_repeated(&mut self, world: &World) -> bool {
        let Some(steering) = &self.circles.steering else { return false };
        let sample = self.sample(world, steering);
        let repeated = self.circles.seen.as_ref().is_some_and(|seen| seen.same_as(&sample));
        self.circles.samples += 1;
        if !repeated && self.circles.samples.is_power_of_two() {
            self.circles.hops = world.tally.figures.hops;
            self.circles.seen = Some(sample);
        }
        repeated
    }

    /// Everything on which the movements of the running routes depend.
    fn steering(&self) -> BTreeSet<Influence> {
        let (mut steering, mut flows) = (BTreeSet::new(), Vec::new());
        for route in self.routes.running.iter().map(|&index| &self.routes[index].plan.route) {
            steering.extend(route.offers.iter().flat_map(|offer| reads(Node::Expr(offer))));
            for statement in &route.body {
                Node::Stmt(statement).walk(&mut |node| {
                    let changed = match node {
                        Node::Stmt(Stmt::If(condition, ..)) => {
                            return steering.extend(reads(Node::Expr(condition)));
                        }
                        Node::Expr(Expr::If(condition, ..)) => {
                            return steering.extend(reads(Node::Expr(condition)));
                        }
                        Node::Stmt(Stmt::Travel(_)) => return steering.extend(reads(node)),
                        Node::Stmt(Stmt::ForPackets { queue, .. }) => {
                            return steering.extend([Influence::Queue(*queue)]);
                        }
                        Node::Stmt(Stmt::Push { queue, .. }) => {
                            return flows.push((Influence::Queue(*queue), vec![Influence::Unseen]));
                        }
                        Node::Stmt(Stmt::Set(local, _)) => vec![Influence::Local(*local)],
                        Node::Stmt(Stmt::Store(place, _)) => vec![Influence::Field(place.field)],
                        Node::Stmt(Stmt::Tick { place, into, .. }) => {
                            vec![Influence::Field(place.field), Influence::Local(*into)]
                        }
                        Node::Stmt(Stmt::StorePacket { column, .. }) => {
                            vec![Influence::Column(*column)]
                        }
                        _ => return,
                    };
                    let unseen =
                        self.changing.columns && matches!(changed[0], Influence::Column(_));
                    let sources: Vec<_> = reads(node)
                        .into_iter()
                        .chain(unseen.then_some(Influence::Unseen))
                        .collect();
                    flows.extend(changed.into_iter().map(|changed| (changed, sources.clone())));
                });
            }
        }
        while let Some(index) = flows.iter().position(|(changed, _)| steering.contains(changed)) {
            steering.extend(flows.swap_remove(index).1);
        }
        steering
    }

    fn sample(&self, world: &World, steering: &BTreeSet<Influence>) -> Sample {
        let (packets, travellers) = (&world.state.packets, &self.travellers);
        let mut order: Vec<u32> = self.messages().collect();
        order.sort_unstable_by_key(|&packet| travellers[packet].serial);
        let mut transfers: Vec<_> = self
            .crossing
            .iter()
            .map(|transfer| {
                [
                    travellers[transfer.packet].serial,
                    transfer.steps,
                    travellers[transfer.packet].target,
                ]
            })
            .collect();
        transfers.sort_unstable();
        let mut messages: Vec<Word> = transfers.into_iter().flatten().map(Word::from).collect();
        messages.extend(self.buffers.describe());
        for packet in order {
            let (traveller, site) = (&travellers[packet], travellers.site(packet));
            let target =
                if matches!(site.at.motion, Motion::Toward(_)) { traveller.target } else { 0 };
            messages
                .extend([traveller.serial, traveller.node, traveller.site, target].map(Word::from));
            let live = site.live();
            for &influence in steering {
                match influence {
                    Influence::Local(local) => messages.extend(
                        live.iter()
                            .position(|&live| live == local)
                            .map(|index| travellers.locals.row(packet)[index]),
                    ),
                    Influence::Column(column) => messages
                        .extend(packets.columns.get(column).map(|column| column[packet as usize])),
                    Influence::Queue(queue) if packets.queue(packet) == Some(queue) => {
                        messages.extend(
                            [
                                packets.first(queue, traveller.node).unwrap_or(0),
                                packets.next(packet),
                            ]
                            .map(Word::from),
                        );
                    }
                    Influence::Queue(_) => messages.push(-1),
                    Influence::Field(_) | Influence::Unseen => {}
                }
            }
        }
        let fields = self
            .changing
            .fields
            .iter()
            .filter(|&&field| steering.contains(&Influence::Field(field)));
        Sample {
            messages,
            debts: self.debts.describe(),
            fields: fields.map(|field| world.state.fields[field.index()].clone()).collect(),
            offers: self
                .routes
                .running
                .iter()
                .map(|&index| self.routes[index].offers.clone())
                .collect(),
        }
    }
}

impl Sample {
    fn same_as(&self, other: &Self) -> bool {
        (&self.messages, &self.debts, &self.fields)
            == (&other.messages, &other.debts, &other.fields)
            && self.offers.iter().zip(&other.offers).all(|(a, b)| a.same_as(b))
    }
}

fn reads(node: Node) -> Vec<Influence> {
    let mut found = Vec::new();
    node.walk(&mut |node| {
        found.push(match node {
            Node::Expr(Expr::Local(local)) => Influence::Local(*local),
            Node::Expr(Expr::Field(place)) | Node::Stmt(Stmt::Tick { place, .. }) => {
                Influence::Field(place.field)
            }
            Node::Expr(Expr::Packet(_, Slot::Column(column))) => Influence::Column(*column),
            Node::Expr(Expr::Count(queue) | Expr::Nth(queue, ..)) => Influence::Queue(*queue),
            Node::Expr(Expr::Now | Expr::Random(..)) => Influence::Unseen,
            _ => return,
        })
    });
    found
}

/// The travels inside loops that nothing leaves.
pub fn endless_travels(body: &[Stmt]) -> Vec<&Travel> {
    fn visit<'a>(body: &'a [Stmt], endless: bool, found: &mut Vec<&'a Travel>) {
        for statement in body {
            match statement {
                Stmt::Travel(travel) if endless => found.push(travel),
                Stmt::If(_, then, otherwise) => {
                    [then, otherwise].into_iter().for_each(|body| visit(body, endless, found))
                }
                Stmt::Loop(body, _) => visit(body, endless || !leaves(body, true), found),
                Stmt::Copy { body, .. } => visit(body, false, found),
                _ => {}
            }
        }
    }
    let mut found = Vec::new();
    visit(body, false, &mut found);
    found
}

/// Whether a loop with this body can be left; `directly` unless the body is that of an inner loop.
fn leaves(body: &[Stmt], directly: bool) -> bool {
    body.iter().any(|statement| match statement {
        Stmt::Break => directly,
        Stmt::If(_, then, otherwise) => leaves(then, directly) || leaves(otherwise, directly),
        Stmt::Loop(body, _) | Stmt::ForPackets { body, .. } => leaves(body, false),
        Stmt::Copy { .. } => false,
        _ => Node::Stmt(statement)
            .any(|node| matches!(node, Node::Stmt(Stmt::Drop { .. } | Stmt::Fail { .. }))),
    })
}
