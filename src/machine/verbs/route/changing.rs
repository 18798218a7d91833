//! What may change while a message waits, and so what has to be evaluated again.
//!
//! A link, priority or condition that no running route can affect is evaluated once. If another
//! branch then changes something that it reads, everything of the kind is reconsidered.

use super::Router;
use super::plan::Motion;
use super::traveller::Ranked;
use super::turns::Conduct;
use crate::ir::{FieldId, QueueId, RegisterId, Uses, Word};
use crate::machine::state::World;
use std::collections::{BTreeMap, BTreeSet};

/// Covers every route since the router was last idle.
#[derive(Clone, Debug, Default)]
pub struct Changing {
    pub conduct: Conduct,
    /// Whether some wait is tested only once the other messages have run on.
    pub has_dependants: bool,
    pub fields: BTreeSet<FieldId>,
    /// Whether a message's columns may be changed by another.
    pub columns: bool,
    /// The queues in which messages travel.
    pub carried: BTreeSet<QueueId>,
    /// The queues whose lengths the running routes read, and those of which they read more.
    pub counted: BTreeSet<QueueId>,
    pub visited: BTreeSet<QueueId>,
    /// The most words of a message on a link, and of a packet at a processor.
    pub link_words: u32,
    pub packet_words: u32,
    /// Whether the link of a `hop` depends on something that another branch can change.
    pub may_rechoose: bool,
    /// Read by the conditions of waits.
    awaited_fields: BTreeSet<FieldId>,
    /// Read by links and priorities.
    relied_fields: BTreeSet<FieldId>,
    /// Read by any of them, with the values last seen.
    relied_registers: BTreeMap<RegisterId, Word>,
    /// Since what was evaluated once.
    change: Option<Change>,
}

/// What may have changed under the messages that wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Variables that only waits read.
    Conditions,
    Variables,
    Anything,
}

impl Changing {
    /// Whether an expression keeps its value at a processor, `now` and variables aside.
    fn is_steady(&self, uses: &Uses) -> bool {
        !(uses.random || uses.across || self.columns) && uses.queues_read.is_empty()
    }

    /// Whether an expression keeps its value at a processor, `now` aside.
    fn spares(&self, uses: &Uses) -> bool {
        self.is_steady(uses) && uses.fields_read.is_disjoint(&self.fields)
    }

    /// What code with these uses may change of the things that were evaluated once.
    pub fn by(&self, uses: &Uses) -> Option<Change> {
        if uses.edits_packets && self.is_seen_by(uses) {
            return Some(Change::Anything);
        }
        let writes = |fields| !uses.fields_written.is_disjoint(fields);
        if writes(&self.relied_fields) {
            return Some(Change::Variables);
        }
        writes(&self.awaited_fields).then_some(Change::Conditions)
    }

    /// Whether code with these uses can see the packets under way.
    pub fn is_seen_by(&self, uses: &Uses) -> bool {
        !uses.queues_read.is_disjoint(&self.carried)
    }

    /// Whether it sees no more of them than their number.
    pub fn is_only_counted_by(&self, uses: &Uses) -> bool {
        self.is_seen_by(uses) && uses.queues_walked.is_disjoint(&self.carried)
    }

    /// Whether the running routes read the length of a queue that they travel in.
    pub fn counts_what_it_carries(&self) -> bool {
        !self.counted.is_disjoint(&self.carried)
    }

    pub fn upset(&mut self, change: Change) {
        self.change = self.change.max(Some(change));
    }
}

impl Router {
    /// Classifies the stops of a route that starts, and of the others if it changes their prospects.
    pub fn take_account_of(&mut self, world: &World, started: usize) {
        let (changing, plan) = (&mut self.changing, &self.routes[started].plan);
        let before = (changing.fields.len(), changing.columns);
        changing.conduct = changing.conduct.and(plan.conduct);
        changing.has_dependants |= plan.stops.iter().any(|stop| stop.waits_on_others());
        changing.fields.extend(&plan.uses.fields_written);
        changing.columns |= plan.edits_others();
        changing.carried.insert(plan.route.queue);
        changing.counted.extend(&plan.counted);
        changing.visited.extend(&plan.visited);
        changing.link_words =
            plan.stops.iter().map(|stage| stage.words).fold(changing.link_words, u32::max);
        changing.packet_words = changing.packet_words.max(plan.columns);
        for stage in &plan.stops {
            let (way, priority) = (&stage.way_uses, &stage.priority.kernel.uses);
            match stage.motion {
                Motion::Wait { .. } => changing.awaited_fields.extend(&way.fields_read),
                _ => changing.relied_fields.extend(&way.fields_read),
            }
            changing.relied_fields.extend(&priority.fields_read);
            for &register in way.registers.iter().chain(&priority.registers) {
                changing
                    .relied_registers
                    .entry(register)
                    .or_insert(world.state.registers[register.index()]);
            }
        }
        let mut hops = plan.stops.iter().filter(|stage| stage.is_hop());
        changing.may_rechoose |= hops
            .any(|hop| !hop.way_uses.fields_read.is_empty() || !hop.way_uses.registers.is_empty());
        let grown = before != (changing.fields.len(), changing.columns);
        for &index in if grown { &self.routes.running } else { std::slice::from_ref(&started) } {
            let route = &self.routes[index];
            for site in &mut self.travellers.sites[route.first_site..][..route.plan.stops.len()] {
                let (stage, ranking) = (&site.at, &site.at.priority.kernel.uses);
                let is_wait = matches!(stage.motion, Motion::Wait { .. });
                let timeless = !stage.way_uses.now || is_wait;
                let way_holds = match stage.motion {
                    Motion::Toward(_) => true,
                    _ => timeless && changing.spares(&stage.way_uses),
                };
                let rank_holds = !ranking.now && changing.spares(ranking);
                let is_watching = is_wait && !way_holds && changing.is_steady(&stage.way_uses);
                let prospects = (way_holds, rank_holds, is_watching);
                // Watchers listen only to the fields that were written when they fell asleep.
                let is_outdated =
                    site.is_watching || prospects != (site.way_holds, site.rank_holds, false);
                if index != started && is_outdated {
                    changing.upset(Change::Anything);
                }
                (site.way_holds, site.rank_holds, site.is_watching) = prospects;
            }
        }
    }

    /// A route has finished: the queues that only it read are free to go fast again.
    pub fn stop_watching(&mut self) {
        let plans = || self.routes.under_way().map(|route| &route.plan);
        self.changing.counted = plans().flat_map(|plan| &plan.counted).copied().collect();
        self.changing.visited = plans().flat_map(|plan| &plan.visited).copied().collect();
        if self.routes.running.is_empty() {
            self.changing = Changing::default();
        }
    }

    /// What may have put something out of date that was evaluated once.
    pub fn change(&mut self, world: &World) -> Option<Change> {
        let changing = &mut self.changing;
        for (register, seen) in &mut changing.relied_registers {
            let value = world.state.registers[register.index()];
            if std::mem::replace(seen, value) != value {
                changing.change = changing.change.max(Some(Change::Variables));
            }
        }
        changing.change
    }

    /// Has the conditions that the change may affect tested after step `step`.
    pub fn test_again(&mut self, world: &World, step: u64, change: Change) {
        // The rules of this step have yet to make their changes.
        self.changing.change = world.stepping.then_some(change);
        self.sleepers.bring_forward(step, change);
    }

    /// Forgets the links and ranks that were evaluated once. No executor may hold such a message.
    pub fn choose_again(&mut self) {
        self.buffers.forget_requests();
        let mut waiters = std::mem::take(&mut self.asking);
        self.link_queues
            .drain(..)
            .for_each(|(_, queue)| waiters.extend(queue.waiters().iter().map(|bid| bid.packet)));
        waiters.into_iter().for_each(|packet| self.ask_again(packet));
        for packet in self
            .debts
            .messages()
            .chain(self.crossing.iter().map(|crossing| crossing.packet))
            .chain(self.buffers.packets())
        {
            self.travellers[packet].ranked = Ranked::No;
        }
    }

    /// Has a message choose its link and be ranked afresh in the next step.
    #[inline]
    pub fn ask_again(&mut self, packet: u32) {
        self.travellers[packet].ranked = Ranked::No;
        self.ask(packet);
    }

    /// Has a message ask for a link in the next step.
    #[inline]
    pub fn ask(&mut self, packet: u32) {
        match self.travellers.site(packet).at.motion {
            Motion::Hop(_) | Motion::Choose { .. } => {
                self.hopping.push(self.travellers[packet].site, packet)
            }
            _ => self.asking.push(packet),
        }
    }
}
