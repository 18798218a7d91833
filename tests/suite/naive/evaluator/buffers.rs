//! Buffers, flit by flit, and the search for a deadlock.

use super::Failure;
use super::grant::{Request, is_list, travel};
use super::links::Wire;
use super::route::Message;
use super::step::Verb;
use super::world::{Handle, World};
use meshlang::ir::model::lands_by_state;
use meshlang::ir::{Uses, Way, Word};
use meshlang::machine::Event;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Buffer {
    Source(u32),
    Channel(Wire, Word),
}

#[derive(Clone, Copy)]
struct Flit {
    packet: Handle,
    number: usize,
    /// How many links it has crossed since its packet entered.
    hops: usize,
}

#[derive(Clone, Default)]
struct Worm {
    length: usize,
    /// The channels that its head took, with its priority there.
    path: Vec<(Wire, Word, Vec<Word>)>,
    is_landing: bool,
    /// As last evaluated.
    choices: Vec<(Wire, Range<Word>)>,
}

#[derive(Clone, Default)]
pub struct Buffers {
    flits: BTreeMap<Buffer, Vec<Flit>>,
    holders: BTreeMap<Buffer, Handle>,
    worms: BTreeMap<Handle, Worm>,
    /// A head has landed in each, and the sender cannot know it in this step.
    unheard: BTreeSet<Buffer>,
    just_landed: BTreeSet<Buffer>,
    is_flowing: bool,
    pub still_steps: u64,
    /// The length of the packet whose itinerary is running.
    pub running_flits: usize,
}

impl Buffers {
    fn count(&self, buffer: Buffer) -> usize {
        self.flits.get(&buffer).map_or(0, Vec::len) + usize::from(self.unheard.contains(&buffer))
    }

    fn fronts(&self) -> Vec<(Buffer, Flit)> {
        self.flits.iter().filter_map(|(&buffer, flits)| Some((buffer, *flits.first()?))).collect()
    }
}

impl World<'_> {
    pub fn is_at_front(&self, packet: Handle) -> bool {
        self.buffers.fronts().iter().any(|(_, flit)| (flit.packet, flit.number) == (packet, 0))
    }

    pub fn remember_choices(&mut self, requests: &[Request]) {
        for request in requests {
            let worm = self.buffers.worms.get_mut(&self.messages[request.message].packets[0]);
            worm.into_iter().for_each(|worm| worm.choices = request.choices.clone());
        }
    }

    fn message_of(&self, packet: Handle) -> usize {
        self.messages.iter().position(|message| message.packets[0] == packet).unwrap()
    }

    fn has_room(&self, buffer: Buffer, flit: Flit) -> bool {
        let (count, depth) =
            (self.buffers.count(buffer), self.program.topology.buffers.unwrap().depth as usize);
        let message = &self.messages[self.message_of(flit.packet)];
        if flit.number == 0 && is_list(travel(message)) {
            count == 0 || count + message.flits <= depth
        } else {
            count < depth
        }
    }

    /// Before a step.
    pub fn tend_buffers(&mut self) -> Result<(), Failure> {
        if self.program.topology.buffers.is_none() {
            return Ok(());
        }
        self.buffers.unheard = std::mem::take(&mut self.buffers.just_landed);
        let needs_link = |it: &&Message| {
            !matches!(travel(it).way, Way::Wait { .. })
                && !self.buffers.worms.contains_key(&it.packets[0])
        };
        let entering = self.messages.iter().filter(needs_link);
        let entering: BTreeSet<_> = entering
            .map(|it| (self.serial(it.packets[0]), it.packets[0], it.scope.node, it.flits))
            .collect();
        for (serial, packet, node, length) in entering {
            self.buffers.worms.insert(packet, Worm { length, ..Worm::default() });
            let source = self.buffers.flits.entry(Buffer::Source(node)).or_default();
            source.extend((0..length).map(|number| Flit { packet, number, hops: 0 }));
            self.trace(Event::Enter { packet: serial, node, flits: length as u32 });
        }
        let is_due = !self.buffers.is_flowing || self.now.is_multiple_of(64);
        let unheard = std::mem::take(&mut self.buffers.unheard);
        let is_deadlocked = is_due && self.is_deadlocked();
        self.buffers.unheard = unheard;
        if is_deadlocked { Err(self.failure("a deadlock")) } else { Ok(()) }
    }

    /// Where a flit at the front of a buffer may go, as far as that is settled.
    fn settled_choices(&mut self, flit: Flit) -> Vec<Buffer> {
        let worm = &self.buffers.worms[&flit.packet];
        if flit.number > 0 {
            return vec![Buffer::Channel(worm.path[flit.hops].0, worm.path[flit.hops].1)];
        }
        let (at, last) = (self.message_of(flit.packet), worm.choices.clone());
        let way = &travel(&self.messages[at]).way;
        let is_hop = matches!(way, Way::Choose(_));
        let uses = Uses::of_exprs(way.exprs().into_iter().filter(|_| is_hop));
        let reads = uses.fields_read.len() + uses.queues_read.len() + uses.registers.len();
        let is_unsteady = uses.across || reads > 0 || self.program.topology.may_fail;
        let patience = if uses.random || uses.now {
            10_000
        } else if is_unsteady {
            2
        } else {
            0
        };
        let choices = match () {
            () if self.buffers.still_steps < patience => Vec::new(),
            () if patience > 0 && is_hop => last,
            () => self.request(at).map_or(Vec::new(), |request| request.choices),
        };
        choices
            .into_iter()
            .flat_map(|(wire, channels)| channels.map(move |it| Buffer::Channel(wire, it)))
            .collect()
    }

    fn is_deadlocked(&mut self) -> bool {
        let mut set = BTreeMap::new();
        for (buffer, flit) in self.buffers.fronts() {
            let choices = self.settled_choices(flit);
            if !choices.is_empty() && !choices.iter().any(|&to| self.has_room(to, flit)) {
                set.insert(buffer, choices);
            }
        }
        loop {
            let before = set.clone();
            set.retain(|_, choices| choices.iter().all(|to| before.contains_key(to)));
            if set.len() == before.len() {
                return !set.is_empty();
            }
        }
    }

    /// Returns the events of the heads that have to wait.
    pub fn move_flits(&mut self, heads: Vec<Request>, verbs: &[Verb]) -> Vec<Event> {
        let mut asking = Vec::new();
        for (buffer, flit) in self.buffers.fronts() {
            let head = heads.iter().find(|it| self.messages[it.message].packets[0] == flit.packet);
            let (priority, choices) =
                match (self.buffers.worms[&flit.packet].path.get(flit.hops), head) {
                    (Some((wire, channel, priority)), _) => {
                        (priority.clone(), vec![(*wire, *channel..channel + 1)])
                    }
                    (None, Some(head)) => (head.priority.clone(), head.choices.clone()),
                    (None, None) => continue,
                };
            asking.push((priority, buffer, flit, choices));
        }
        asking.sort_by_key(|(priority, _, flit, _)| {
            (Reverse(priority.clone()), self.serial(flit.packet), flit.number)
        });

        let (mut on_link, mut moves, mut losers) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (priority, from, flit, choices) in asking {
            let may_take = |buffer| {
                self.has_room(buffer, flit)
                    && (flit.number > 0 || !self.buffers.holders.contains_key(&buffer))
            };
            let mut free = choices.iter().filter(|(wire, _)| {
                !on_link.contains_key(wire) && !self.links.cargo.contains_key(wire)
            });
            let taken = free.find_map(|(wire, channels)| {
                let open = channels.clone().filter(|&it| may_take(Buffer::Channel(*wire, it)));
                Some((
                    *wire,
                    open.min_by_key(|&it| self.buffers.count(Buffer::Channel(*wire, it)))?,
                ))
            });
            match taken {
                Some((wire, channel)) => {
                    on_link.insert(wire, self.serial(flit.packet));
                    moves.push((from, flit, wire, channel, priority));
                }
                None if flit.number == 0 => losers.push((self.serial(flit.packet), choices[0].0)),
                None => {}
            }
        }

        let is_timeless = |verb: &Verb| matches!(verb, Verb::Route(_, route) if self.routes[*route].deadline.is_none());
        let watches_clock = |it: &Message| matches!(&travel(it).way, Way::Wait { condition } if Uses::of_exprs([condition]).now);
        let is_still = moves.is_empty()
            && verbs.iter().all(is_timeless)
            && !self.messages.iter().any(watches_clock);
        self.buffers.still_steps = if is_still { self.buffers.still_steps + 1 } else { 0 };
        self.buffers.is_flowing = !moves.is_empty();

        for (from, flit, wire, channel, priority) in moves {
            self.buffers.flits.get_mut(&from).unwrap().remove(0);
            self.cross_with(flit, wire, channel, priority);
        }
        losers.sort();
        let wait = |(packet, wire): (u32, Wire)| {
            Some(Event::Wait { packet, node: wire.0, behind: *on_link.get(&wire)? })
        };
        losers.into_iter().filter_map(wait).collect()
    }

    fn cross_with(&mut self, flit: Flit, wire: Wire, channel: Word, priority: Vec<Word>) {
        let (buffer, far) = (Buffer::Channel(wire, channel), self.far_end(wire));
        let worm = self.buffers.worms.get_mut(&flit.packet).unwrap();
        worm.path.extend((flit.number == 0).then_some((wire, channel, priority)));
        let (lands, is_tail) =
            (worm.is_landing && flit.hops + 1 == worm.path.len(), flit.number + 1 == worm.length);
        self.buffers.holders.insert(buffer, flit.packet);
        self.buffers.holders.retain(|&held, _| !is_tail || held != buffer);
        if !lands {
            self.buffers
                .flits
                .entry(buffer)
                .or_default()
                .push(Flit { hops: flit.hops + 1, ..flit });
        } else if is_tail {
            self.buffers.worms.remove(&flit.packet);
        }
        self.figures.flit_hops += 1;
        self.trace(Event::Flit {
            packet: self.serial(flit.packet),
            flit: flit.number as u32,
            from: wire.0,
            to: far,
            channel: channel as u32,
            lands,
        });
        if flit.number == 0 {
            self.advance(self.message_of(flit.packet), wire, far)
        } else {
            self.links.cargo.entry(wire).or_default().push(0)
        }
    }

    /// Returns whether the message has to wait for its tail.
    pub fn land(&mut self, message: &Message) -> bool {
        let packet = message.packets[0];
        let Some(worm) = self.buffers.worms.get_mut(&packet) else { return false };
        if !std::mem::replace(&mut worm.is_landing, true) {
            let last =
                worm.path.last().filter(|_| lands_by_state(self.routes[message.route].route));
            self.buffers
                .just_landed
                .extend(last.map(|&(wire, channel, _)| Buffer::Channel(wire, channel)));
            self.buffers
                .flits
                .values_mut()
                .for_each(|flits| flits.retain(|flit| (flit.packet, flit.number) != (packet, 0)));
            self.trace_in_rule(Event::Land {
                packet: self.serial(packet),
                node: message.scope.node,
            });
        }
        self.buffers.worms.retain(|&other, _| other != packet || message.flits > 1);
        message.flits > 1
    }

    pub fn withdraw(&mut self, packet: Handle) {
        if self.buffers.worms.remove(&packet).is_some() {
            self.buffers
                .flits
                .values_mut()
                .for_each(|flits| flits.retain(|flit| flit.packet != packet));
            self.buffers.holders.retain(|_, holder| *holder != packet);
            self.trace(Event::Withdraw {
                packet: self.serial(packet),
                node: self.packets[packet].node,
            });
        }
    }
}
