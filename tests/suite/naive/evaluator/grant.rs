//! Which routed messages get which links.

use super::Reason;
use super::links::Wire;
use super::route::{Message, Routing, Status};
use super::step::Verb;
use super::world::World;
use meshlang::ir::{Kind, Leg, NO_LINK, Ports, Topology, Travel, Way, Word};
use meshlang::machine::Event;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// No priority has more parts.
const PRIORITY_PARTS: usize = 16;

#[derive(Clone)]
pub struct Request {
    /// A place in [`World::messages`].
    pub message: usize,
    /// Links that are there, best first, each with its channels.
    pub choices: Vec<(Wire, Range<Word>)>,
    left: Word,
    pub priority: Vec<Word>,
}

/// What a message owes the weak node where it stands.
#[derive(Clone, Copy)]
pub struct Debt {
    action: Action,
    count: usize,
    /// The steps that were complete when it joined the line.
    since: u64,
}

/// In the order in which a node prefers them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    Decide,
    Pack,
    Unpack,
}

impl Debt {
    pub fn at_source(packets: usize, since: u64) -> Self {
        Self {
            action: if packets > 1 { Action::Pack } else { Action::Decide },
            count: packets,
            since,
        }
    }

    pub fn at_end(packets: usize, since: u64) -> Option<Self> {
        (packets > 1).then_some(Self { action: Action::Unpack, count: packets, since })
    }

    fn decision(since: u64) -> Self {
        Self { action: Action::Decide, count: 1, since }
    }
}

/// The link that leads towards `target`, and the hops `left`.
fn heading(topology: &Topology, node: u32, target: u32, legs: &[Leg]) -> (Word, Word) {
    match topology.kind {
        Kind::Grid { .. } => {
            let gap = |axis| {
                topology.coordinate(target, axis) as Word - topology.coordinate(node, axis) as Word
            };
            let &Leg { axis, wrap } = legs.iter().find(|leg| gap(leg.axis) != 0).unwrap();
            let side = topology.dims[axis] as Word;
            let ways = if wrap {
                vec![gap(axis).rem_euclid(side), -(-gap(axis)).rem_euclid(side)]
            } else {
                vec![gap(axis)]
            };
            let way = ways.into_iter().min_by_key(|way| way.abs()).unwrap();
            (2 * axis as Word + Word::from(way < 0), way.abs())
        }
        Kind::Hypercube => {
            let leg = legs.iter().find(|leg| (node ^ target) >> leg.axis & 1 == 1).unwrap();
            (leg.axis as Word, (node ^ target).count_ones().into())
        }
        Kind::Butterfly { .. } => {
            let wrong = topology.coordinate(node, 0) ^ topology.coordinate(target, 0);
            let link = (wrong >> topology.coordinate(node, 1) & 1) as Word;
            let next = topology.neighbour(node, link).unwrap();
            (link, if next == target { 1 } else { 1 + heading(topology, next, target, legs).1 })
        }
        Kind::Graph => panic!("a graph has a routing table"),
        Kind::Complete | Kind::Pram { .. } => (target.into(), 1),
    }
}

pub fn travel<'p>(message: &Message<'p>) -> &'p Travel {
    let Status::At(travel, _) = message.status else { panic!("the message is not travelling") };
    travel
}

pub fn is_list(travel: &Travel) -> bool {
    matches!(&travel.way, Way::Choose(choices) if choices.is_list)
}

impl World<'_> {
    pub fn message_serial(&self, message: usize) -> u32 {
        self.serial(self.messages[message].packets[0])
    }

    /// By weak node, the message that it serves next.
    fn next_served(&self) -> BTreeMap<u32, usize> {
        let debts =
            self.messages.iter().enumerate().filter_map(|(at, message)| Some((at, message.debt?)));
        let mut line: Vec<_> = debts
            .map(|(at, debt)| (debt.action, debt.since, self.message_serial(at), at))
            .collect();
        line.sort();
        line.into_iter().rev().map(|(.., at)| (self.messages[at].scope.node, at)).collect()
    }

    pub fn check_channels(&self, channels: &Range<Word>) -> Result<(), Reason> {
        let count = self.program.topology.buffers.map_or(1, |buffers| buffers.channels);
        let are_there = !channels.is_empty() && channels.start >= 0 && channels.end <= count.into();
        if are_there { Ok(()) } else { Err("no such channel") }
    }

    /// What a message asks for now, without its priority.
    pub fn request(&mut self, at: usize) -> Result<Request, Reason> {
        let (topology, message) = (&self.program.topology, &self.messages[at]);
        let (mut scope, node) = (message.scope.clone(), message.scope.node);
        scope.offers = self.routes[message.route].offers.clone();
        let (channels, mut left) = (message.channels.clone(), 1);
        let Status::At(travel, target) = message.status else { panic!("it is not travelling") };
        let mut options = Vec::new();
        match (&travel.way, message.crossing) {
            (Way::Wait { .. } | Way::Land, _) => {}
            (_, Some((wire, _))) => {
                return Ok(Request {
                    message: at,
                    choices: vec![(wire, channels)],
                    left,
                    priority: Vec::new(),
                });
            }
            (Way::Toward { axes, .. }, _) => {
                let way = match topology.kind {
                    Kind::Graph => self.shortest_way(node, target).ok_or("no path leads there")?,
                    _ => heading(topology, node, target, axes),
                };
                options.push((way.0, channels));
                left = way.1;
            }
            (Way::Hop { link }, _) => options.push((self.eval(link, &mut scope)?, 0..1)),
            (Way::Choose(_), _) => {
                let words = travel.way.exprs().into_iter().map(|expr| self.eval(expr, &mut scope));
                let words = words.collect::<Result<Vec<_>, _>>()?;
                options
                    .extend(words[1..].chunks(3).map(|option| (option[0], option[1]..option[2])));
            }
        }
        let mut choices = Vec::new();
        for (link, channels) in options {
            if self.neighbour(node, link).is_some() {
                self.check_channels(&channels)?;
                choices.push(((node, link), channels));
            } else if link != NO_LINK && !is_list(travel) {
                return Err("no such neighbour");
            }
        }
        Ok(Request { message: at, choices, left, priority: Vec::new() })
    }

    pub fn choose_links(&mut self) -> Result<Vec<Request>, Reason> {
        let (topology, served) = (&self.program.topology, self.next_served());
        let mut requests = Vec::new();
        for at in 0..self.messages.len() {
            let message = &self.messages[at];
            let is_owing = message.debt.is_some_and(|debt| {
                debt.action != Action::Decide || served[&message.scope.node] != at
            });
            let is_behind = topology.buffers.is_some() && !self.is_at_front(message.packets[0]);
            if matches!(message.status, Status::At(..)) && !is_owing && !is_behind {
                requests.push(self.request(at)?);
            }
        }
        self.remember_choices(&requests);
        requests.retain(|request| !request.choices.is_empty());

        let wires = |request: &Request| {
            request.choices.iter().map(|(wire, _)| *wire).collect::<BTreeSet<_>>()
        };
        let mut rivals: BTreeMap<Wire, usize> = BTreeMap::new();
        requests.iter().flat_map(wires).for_each(|wire| *rivals.entry(wire).or_default() += 1);
        for request in &mut requests {
            let message = &self.messages[request.message];
            if message.crossing.is_none()
                && (wires(request).iter().any(|wire| rivals[wire] > 1)
                    || topology.buffers.is_some()
                    || topology.ports != Ports::All)
            {
                let (travel, mut scope) = (travel(message), message.scope.clone());
                scope.locals.insert(travel.left, request.left);
                request.priority = self.eval_all(&travel.priority, &mut scope)?;
                request.priority.resize(PRIORITY_PARTS, 0);
            }
        }
        requests.sort_by_cached_key(|request| {
            let is_new = self.messages[request.message].crossing.is_none();
            (is_new, Reverse(request.priority.clone()), self.message_serial(request.message))
        });
        Ok(requests)
    }

    fn let_weak_nodes_act(&mut self) {
        let after = self.now + 1;
        for (node, at) in self.next_served() {
            let Message { debt: owed @ Some(_), status, packets, .. } = &mut self.messages[at]
            else {
                continue;
            };
            if self.links.sending.contains(&node) {
                continue;
            }
            *owed = match (owed.unwrap(), status) {
                (debt @ Debt { count: 2.., .. }, _) => Some(Debt { count: debt.count - 1, ..debt }),
                (Debt { action: Action::Pack, .. }, _) => Some(Debt::decision(after)),
                (Debt { action: Action::Decide, .. }, Status::Ended) => {
                    Debt::at_end(packets.len(), after)
                }
                _ => None,
            };
        }
    }

    /// Returns the events of the messages that have to wait.
    pub fn grant_links(&mut self, mut requests: Vec<Request>, verbs: &[Verb]) -> Vec<Event> {
        let topology = &self.program.topology;
        if topology.buffers.is_some() {
            return self.move_flits(requests, verbs);
        }
        self.let_weak_nodes_act();
        requests.retain(|request| self.messages[request.message].debt.is_none());

        let (mut on_link, mut on_sender, mut on_receiver) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let mut losers = Vec::new();
        'requests: for Request { message, choices, .. } in requests {
            for &(wire, _) in &choices {
                let (serial, from, to) = (self.message_serial(message), wire.0, self.far_end(wire));
                let links = &mut self.links;
                let is_full =
                    links.cargo.get(&wire).is_some_and(|cargo| cargo.len() >= topology.capacity());
                let has_one_port = topology.ports == Ports::One;
                if is_full
                    || (has_one_port
                        && (links.sending.contains(&from) || links.receiving.contains(&to)))
                {
                    if has_one_port && !links.sending.contains(&from) {
                        for verb in verbs {
                            if let Verb::Route(_, route) = verb {
                                let route = &mut self.routes[*route];
                                let is_first = !std::mem::replace(&mut route.was_arbitrated, true);
                                self.figures.barriers +=
                                    u64::from(is_first && route.deadline.is_some());
                            }
                        }
                    }
                    continue;
                }
                on_link.insert(wire, serial);
                if has_one_port {
                    links.sending.insert(from);
                    links.receiving.insert(to);
                    on_sender.insert(from, serial);
                    on_receiver.insert(to, serial);
                }
                self.advance(message, wire, to);
                continue 'requests;
            }
            losers.push((self.message_serial(message), choices[0].0, self.far_end(choices[0].0)));
        }
        losers.sort();
        let wait = |(packet, wire @ (node, _), to)| {
            let behind = *on_link.get(&wire).or(on_sender.get(&node)).or(on_receiver.get(&to))?;
            Some(Event::Wait { packet, node, behind })
        };
        losers.into_iter().filter_map(wait).collect()
    }

    /// The message has the link for this step.
    pub fn advance(&mut self, message: usize, wire: Wire, to: u32) {
        let message = &mut self.messages[message];
        let travel = travel(message);
        let is_toward = matches!(travel.way, Way::Toward { .. });
        let locals = self.routes[message.route].carried[&std::ptr::from_ref(travel)];
        let Routing { op, route, .. } = self.routes[message.route];
        let words = self.program.packet_words(op, route.queue) + locals + usize::from(is_toward);
        self.links.cargo.entry(wire).or_default().push(words);

        let steps = 1 + message.crossing.take().map_or(0, |(_, steps)| steps);
        if steps < message.packets.len() {
            message.crossing = Some((wire, steps));
            return;
        }
        self.links.crossings.extend(message.packets.iter().map(|&packet| (packet, to)));
        message.scope.node = to;
        message.debt =
            (self.program.topology.ports == Ports::Weak).then(|| Debt::decision(self.now + 1));
        if let Way::Choose(choices) = &travel.way
            && let Some(local) = choices.crossed
        {
            message.scope.locals.insert(local, self.program.topology.called(wire.0, wire.1));
        }
        if !is_toward {
            message.status = Status::Running;
        }
    }
}
