//! Routes: messages that follow their itineraries.

use super::control::Flow;
use super::grant::Debt;
use super::links::Wire;
use super::rule::{Offers, Scope, below};
use super::world::{Handle, World};
use super::{Failure, Reason, liveness};
use meshlang::ir::Expr;
use meshlang::ir::model::Offering;
use meshlang::ir::{LocalId, OpId, Ports, Route, Stmt, Travel, Way, Word};
use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone)]
pub struct Routing<'p> {
    pub route: &'p Route,
    pub op: OpId,
    /// Whether a receiver's port has turned a message away.
    pub was_arbitrated: bool,
    /// Whether it takes packets as they come.
    pub is_open: bool,
    pub deadline: Option<u64>,
    pub offers: Option<Offers>,
    pub carried: HashMap<*const Travel, usize>,
}

#[derive(Clone)]
pub struct Message<'p> {
    pub route: usize,
    /// The first leads.
    pub packets: Vec<Handle>,
    pub scope: Scope,
    /// The blocks that it is in, innermost last.
    blocks: Vec<Position<'p>>,
    pub status: Status<'p>,
    /// The link that it has begun to cross, and the steps for which it has had it.
    pub crossing: Option<(Wire, usize)>,
    pub debt: Option<Debt>,
    pub flits: usize,
    /// Those of its `toward`.
    pub channels: Range<Word>,
}

#[derive(Clone, Copy)]
pub enum Status<'p> {
    Running,
    /// With the target of a `toward`.
    At(&'p Travel, u32),
    Ended,
}

#[derive(Clone)]
struct Position<'p> {
    rest: &'p [Stmt],
    /// A loop's whole body.
    again: Option<&'p [Stmt]>,
}

impl<'p> World<'p> {
    pub fn start_route(&mut self, op: OpId, route: &'p Route) -> Result<usize, Failure> {
        let number = self.routes.len();
        let lasting = route.lasting.as_ref().map(|steps| self.uniform(steps)).transpose()?;
        let size = route.bundles.as_ref().map_or(Ok(1), |bundles| self.uniform(&bundles.size))?;
        if size < 1 || lasting.is_some_and(|steps| steps < 0) {
            return Err(self.failure("a bundle's size or a duration is too small"));
        }
        let deadline = lasting.map(|steps| self.now + steps as u64);
        self.routes.push(Routing {
            route,
            op,
            was_arbitrated: false,
            is_open: false,
            deadline,
            offers: None,
            carried: liveness::carried(route),
        });
        let mut bundles = Vec::new();
        for node in route.domain.nodes() {
            bundles.extend(
                self.pick(route, node, size as usize).map_err(|reason| self.failure(reason))?,
            );
        }
        self.routes[number].is_open = route.is_ongoing;
        self.buffers.still_steps = 0;
        self.launch(number, bundles).map(|()| number)
    }

    pub fn launch(&mut self, number: usize, bundles: Vec<Vec<Handle>>) -> Result<(), Failure> {
        let (route, older) = (
            self.routes[number].route,
            self.messages
                .iter()
                .filter(|it| !matches!(it.status, Status::Ended))
                .map(|it| it.packets[0])
                .collect::<Vec<_>>(),
        );
        for packets in bundles {
            self.newcomers.retain(|packet| !packets.contains(packet));
            let scope = Scope::at(self.packets[packets[0]].node);
            let mut message = self.message(number, packets, route.packet, &route.body, scope);
            let flits =
                route.flits.as_ref().map_or(Ok(1), |it| self.eval(it, &mut message.scope.clone()));
            let flits =
                flits.and_then(|flits| if flits > 0 { Ok(flits) } else { Err("too few flits") });
            message.flits = flits.map_err(|reason| self.failure(reason))? as usize;
            self.messages.push(message);
        }
        self.run_on_all(|message| message.route == number && !older.contains(&message.packets[0]))
    }

    fn pick(
        &mut self,
        route: &'p Route,
        node: u32,
        size: usize,
    ) -> Result<Vec<Vec<Handle>>, Reason> {
        let mut bundles: Vec<(Vec<Word>, Vec<Handle>)> = Vec::new();
        for packet in self.queue(route.queue, node).clone() {
            let mut scope =
                Scope { locals: [(route.packet, packet as Word)].into(), ..Scope::at(node) };
            if route.filter.as_ref().map_or(Ok(1), |filter| self.eval(filter, &mut scope))? == 0 {
                continue;
            } else if self.packets[packet].routed {
                return Err("the packet is being routed");
            }
            let keys = self.eval_all(
                route.bundles.as_ref().map_or(&[], |bundles| &bundles.keys),
                &mut scope,
            )?;
            match bundles
                .iter_mut()
                .find(|(others, packets)| *others == keys && packets.len() < size)
            {
                Some((_, packets)) => packets.push(packet),
                None => bundles.push((keys, vec![packet])),
            }
        }
        Ok(bundles.into_iter().map(|(_, packets)| packets).collect())
    }

    fn message(
        &mut self,
        route: usize,
        packets: Vec<Handle>,
        name: LocalId,
        body: &'p [Stmt],
        mut scope: Scope,
    ) -> Message<'p> {
        packets.iter().for_each(|&packet| self.packets[packet].routed = true);
        scope.locals.insert(name, packets[0] as Word);
        scope.traveller = Some((packets[0], route));
        let is_weak = self.program.topology.ports == Ports::Weak;
        let debt = is_weak.then(|| Debt::at_source(packets.len(), self.now));
        let blocks = vec![Position { rest: body, again: None }];
        Message {
            route,
            packets,
            scope,
            blocks,
            status: Status::Running,
            crossing: None,
            debt,
            flits: 1,
            channels: 0..1,
        }
    }

    pub fn copy(&mut self, name: LocalId, body: &'p [Stmt], scope: &Scope) {
        let (original, route) = scope.traveller.unwrap();
        let original = self.packets[original].clone();
        let packet = self.make(
            original.queue.unwrap(),
            scope.node,
            (original.id, original.src),
            original.values,
        );
        let message = self.message(route, vec![packet], name, body, scope.clone());
        self.copies.push(Message { flits: self.buffers.running_flits, ..message });
    }

    /// Whether the route is over.
    pub fn finish_route(&mut self, route: usize) -> Result<bool, Failure> {
        let is_busy = self.messages.iter().any(|message| message.route == route);
        let Routing { deadline, is_open, .. } = self.routes[route];
        let is_over = deadline.map_or(!is_busy && !is_open, |deadline| self.now == deadline);
        if is_over && is_busy && !is_open {
            return Err(self.failure("a packet is late"));
        }
        if is_over {
            self.figures.barriers += u64::from(deadline.is_none());
            self.buffers.still_steps = 0;
            self.close(route);
        }
        Ok(is_over)
    }

    pub fn renew_offers(&mut self, number: usize) {
        let route = self.routes[number].route;
        if !route.offers.is_empty() {
            self.routes[number].offers = Some(self.offers(&route.offers, &route.domain));
            if route.is_ongoing || self.messages.iter().any(|message| message.route == number) {
                self.offer(&Offering::of(route));
            }
        }
    }

    /// The chosen messages run on, and then those among them whose waits that ends.
    pub fn run_on_all(&mut self, chosen: impl Fn(&Message) -> bool) -> Result<(), Failure> {
        let first = self.messages.iter().map(|it| chosen(it) && self.wait_on_others(it).is_none());
        self.run_on_each(first.collect())?;
        loop {
            let mut released = Vec::new();
            for at in 0..self.messages.len() {
                let condition =
                    self.wait_on_others(&self.messages[at]).filter(|_| chosen(&self.messages[at]));
                let holds = condition
                    .map_or(Ok(1), |it| self.eval(it, &mut self.messages[at].scope.clone()));
                released.push(holds.map_err(|reason| self.failure(reason))? == 0);
            }
            if !released.contains(&true) {
                return self.measure();
            }
            self.run_on_each(released)?;
        }
    }

    /// The condition of the message's `wait`, if other messages may change it.
    fn wait_on_others(&self, message: &Message<'p>) -> Option<&'p Expr> {
        let Status::At(Travel { way: Way::Wait { condition }, .. }, _) = message.status else {
            return None;
        };
        self.routes[message.route].route.waits_on_others(condition).then_some(condition)
    }

    /// The messages that are picked run on, then their copies, and so on.
    fn run_on_each(&mut self, picked: Vec<bool>) -> Result<(), Failure> {
        let mut picked = picked.into_iter();
        let mut running: Vec<_> =
            self.messages.extract_if(.., |_| picked.next().unwrap()).collect();
        while !running.is_empty() {
            running.sort_by_key(|message| self.serial(message.packets[0]));
            for mut message in running {
                self.run_on(&mut message).map_err(|reason| self.failure(reason))?;
                if !matches!(message.status, Status::Ended) || message.debt.is_some() {
                    self.messages.push(message);
                }
            }
            self.settle();
            running = std::mem::take(&mut self.copies);
        }
        Ok(())
    }

    fn run_on(&mut self, message: &mut Message<'p>) -> Result<(), Reason> {
        loop {
            match message.status {
                Status::Ended => return Ok(()),
                Status::At(travel, target) => {
                    let stays = match &travel.way {
                        Way::Toward { .. } => message.scope.node != target,
                        Way::Hop { .. } | Way::Choose(_) => true,
                        Way::Land => self.land(message),
                        Way::Wait { condition } => self.eval(condition, &mut message.scope)? != 0,
                    };
                    if stays {
                        return Ok(());
                    }
                    message.status = Status::Running;
                }
                Status::Running
                    if message.blocks.is_empty() || self.has_vanished(&message.scope) =>
                {
                    message.status = Status::Ended;
                    message.packets.iter().for_each(|&packet| self.packets[packet].routed = false);
                    if self.program.topology.ports == Ports::Weak && message.debt.is_none() {
                        message.debt = Debt::at_end(message.packets.len(), self.now);
                    }
                }
                Status::Running => {
                    self.buffers.running_flits = message.flits;
                    self.next_statement(message)?
                }
            }
        }
    }

    fn next_statement(
        &mut self,
        Message { scope, blocks, status, channels, .. }: &mut Message<'p>,
    ) -> Result<(), Reason> {
        let block = blocks.last_mut().unwrap();
        match (block.rest.split_off_first(), block.again) {
            (None, Some(body)) => block.rest = body,
            (None, None) => _ = blocks.pop(),
            (Some(Stmt::If(condition, then, otherwise)), _) => {
                let rest = if self.eval(condition, scope)? != 0 { then } else { otherwise };
                blocks.push(Position { rest, again: None });
            }
            (Some(Stmt::Loop(body, _)), _) => {
                blocks.push(Position { rest: body, again: Some(body) })
            }
            (Some(Stmt::Travel(travel)), _) => {
                let target = match &travel.way {
                    Way::Toward { target, channels: given, .. } => {
                        let target = below(self.eval(target, scope)?, self.size() as usize)?;
                        if let Some(given) = given {
                            *channels =
                                self.eval(&given.from, scope)?..self.eval(&given.to, scope)?;
                            self.check_channels(channels)?;
                        }
                        target
                    }
                    _ => 0,
                };
                *status = Status::At(travel, target as u32);
            }
            (Some(stmt), _) => {
                if self.execute(stmt, scope)? == Flow::Break {
                    while blocks.pop().is_some_and(|block| block.again.is_none()) {}
                }
            }
        }
        Ok(())
    }
}
