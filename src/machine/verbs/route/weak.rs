//! The actions that messages owe to weak nodes.

use super::traveller::Traveller;
use crate::machine::verbs::ledger::Ledger;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;

/// In the order in which a node prefers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    Decide,
    Pack,
    Unpack,
}

#[derive(Clone, Copy, Debug)]
struct Debt {
    route: usize,
    serial: u32,
    node: u32,
    action: Action,
    /// How many such actions.
    count: u32,
    debtor: Debtor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Debtor {
    /// Running on, or at a `wait`.
    Busy(u32),
    /// Wants a link, and is in none of the router's other lists.
    Held(u32),
    /// A message of this many packets that has ended; its handles may be in use again.
    Ended(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Debts {
    debts: Vec<Debt>,
    free: Vec<u32>,
    /// The debt of each message that has one and has not ended.
    owing: FxHashMap<u32, u32>,
    /// Debts that arose since the last step's actions.
    joining: Vec<u32>,
    /// For each node with work to do, a line of debts for each [`Action`].
    lines: IndexMap<u32, [VecDeque<u32>; 3], FxBuildHasher>,
    /// By route: how many messages have ended and still owe something.
    lingering: FxHashMap<usize, usize>,
}

impl Debts {
    pub fn is_idle(&self) -> bool {
        self.free.len() == self.debts.len()
    }

    pub fn lingering(&self, route: usize) -> usize {
        self.lingering.get(&route).copied().unwrap_or(0)
    }

    /// The serial and the node of each of those.
    pub fn lingerers(&self, route: usize) -> impl Iterator<Item = (u32, u32)> + '_ {
        let debts = self
            .in_order()
            .filter(move |debt| debt.route == route && matches!(debt.debtor, Debtor::Ended(_)));
        debts.map(|debt| (debt.serial, debt.node))
    }

    /// The messages that are kept from asking for a link.
    pub fn messages(&self) -> impl Iterator<Item = u32> + '_ {
        self.in_order().filter_map(|debt| {
            if let Debtor::Held(packet) = debt.debtor { Some(packet) } else { None }
        })
    }

    /// Everything that decides what the nodes will do, in an order that depends on nothing else.
    pub fn describe(&self) -> Vec<[u32; 5]> {
        let waiting = self.lines.values().flatten().flat_map(|line| (1..).zip(line));
        let places = waiting.chain(self.joining.iter().map(|debt| (0, debt)));
        let describe = |(place, &debt): (u32, &u32)| {
            let Debt { serial, node, action, count, .. } = self.debts[debt as usize];
            [node, action as u32, place, serial, count]
        };
        let mut debts: Vec<_> = places.map(describe).collect();
        debts.sort_unstable();
        debts
    }

    fn in_order(&self) -> impl Iterator<Item = &Debt> {
        self.lines
            .values()
            .flatten()
            .flatten()
            .chain(&self.joining)
            .map(|&debt| &self.debts[debt as usize])
    }

    pub fn set_out(&mut self, route: usize, packet: u32, traveller: &Traveller, size: u32) {
        let action = if size > 1 { Action::Pack } else { Action::Decide };
        let debt = self.incur(route, traveller, action, size, Debtor::Busy(packet));
        self.owing.insert(packet, debt);
    }

    pub fn arrive(&mut self, route: usize, packet: u32, traveller: &Traveller) {
        self.set_out(route, packet, traveller, 1);
    }

    pub fn end(&mut self, route: usize, packet: u32, traveller: &Traveller, size: u32) {
        match self.owing.remove(&packet) {
            Some(debt) => self.debts[debt as usize].debtor = Debtor::Ended(size),
            None if size > 1 => {
                _ = self.incur(route, traveller, Action::Unpack, size, Debtor::Ended(size))
            }
            None => return,
        }
        *self.lingering.entry(route).or_default() += 1;
    }

    fn incur(
        &mut self,
        route: usize,
        traveller: &Traveller,
        action: Action,
        count: u32,
        debtor: Debtor,
    ) -> u32 {
        let debt =
            Debt { route, serial: traveller.serial, node: traveller.node, action, count, debtor };
        let index = self.free.pop().unwrap_or_else(|| {
            self.debts.push(debt);
            self.debts.len() as u32 - 1
        });
        self.debts[index as usize] = debt;
        self.joining.push(index);
        index
    }

    /// Keeps a message from asking for a link if it owes something, and returns whether it does.
    pub fn hold(&mut self, packet: u32) -> bool {
        let debt = self.owing.get(&packet);
        debt.inspect(|&&debt| self.debts[debt as usize].debtor = Debtor::Held(packet)).is_some()
    }

    /// A step begins. Returns the held messages that are first in line for a decision.
    pub fn call_forward(&mut self) -> Vec<u32> {
        let debts = &mut self.debts;
        self.joining.sort_by_key(|&debt| debts[debt as usize].serial);
        for debt in self.joining.drain(..) {
            let Debt { node, action, .. } = debts[debt as usize];
            self.lines.entry(node).or_default()[action as usize].push_back(debt);
        }
        let firsts = self.lines.values().filter_map(|[deciding, ..]| deciding.front());
        let release = |&debt: &u32| {
            let debtor = &mut debts[debt as usize].debtor;
            let Debtor::Held(packet) = *debtor else { return None };
            *debtor = Debtor::Busy(packet);
            Some(packet)
        };
        firsts.filter_map(release).collect()
    }

    /// Every node that the ledger leaves free acts once.
    pub fn act(&mut self, ledger: &Ledger) {
        for index in (0..self.lines.len()).rev() {
            let Some((_, lines)) =
                self.lines.get_index_mut(index).filter(|(node, _)| !ledger.is_sending(**node))
            else {
                continue;
            };
            let Some(line) = lines.iter_mut().find(|line| !line.is_empty()) else {
                self.lines.swap_remove_index(index);
                continue;
            };
            let debt = &mut self.debts[line[0] as usize];
            debt.count -= 1;
            let Some(paid) = (debt.count == 0).then(|| line.pop_front()).flatten() else {
                continue;
            };
            match (debt.action, debt.debtor) {
                (Action::Pack, _) => (debt.action, debt.count) = (Action::Decide, 1),
                (Action::Decide, Debtor::Ended(size @ 2..)) => {
                    (debt.action, debt.count) = (Action::Unpack, size)
                }
                (_, Debtor::Ended(_)) => *self.lingering.entry(debt.route).or_default() -= 1,
                (_, Debtor::Busy(packet) | Debtor::Held(packet)) => _ = self.owing.remove(&packet),
            }
            if debt.count > 0 { &mut self.joining } else { &mut self.free }.push(paid);
        }
    }
}
