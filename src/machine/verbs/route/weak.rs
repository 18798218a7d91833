//! The actions that messages owe to weak nodes.

use super::traveller::Traveller;
use crate::machine::base::counting::sort_by_small_key;
use crate::machine::verbs::ledger::Ledger;
use rustc_hash::FxHashMap;

/// In place of a debt.
const NONE: u32 = u32::MAX;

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
    /// The next in its line.
    behind: u32,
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

/// A node's debts for one [`Action`].
#[derive(Clone, Copy, Debug)]
struct Line {
    first: u32,
    last: u32,
}

/// A node with work to do.
#[derive(Clone, Debug)]
struct Worker {
    node: u32,
    lines: [Line; 3],
}

#[derive(Clone, Debug, Default)]
pub struct Debts {
    debts: Vec<Debt>,
    free: Vec<u32>,
    /// By packet: the debt of a message that has not ended.
    owing: Vec<u32>,
    /// Debts that arose since the last step's actions, each after its serial.
    joining: Vec<[u32; 2]>,
    workers: Vec<Worker>,
    /// By node: its place among those.
    places: Vec<u32>,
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
            .all()
            .filter(move |debt| debt.route == route && matches!(debt.debtor, Debtor::Ended(_)));
        debts.map(|debt| (debt.serial, debt.node))
    }

    /// The messages that are kept from asking for a link.
    pub fn messages(&self) -> impl Iterator<Item = u32> + '_ {
        self.all().filter_map(|debt| {
            if let Debtor::Held(packet) = debt.debtor { Some(packet) } else { None }
        })
    }

    /// Everything that decides what the nodes will do, in an order that depends on nothing else.
    pub fn describe(&self) -> Vec<[u32; 5]> {
        let waiting = self.lines().flat_map(|line| (1..).zip(line));
        let describe = |(place, debt): (u32, &Debt)| {
            [debt.node, debt.action as u32, place, debt.serial, debt.count]
        };
        let mut debts: Vec<_> =
            waiting.chain(self.joiners().map(|debt| (0, debt))).map(describe).collect();
        debts.sort_unstable();
        debts
    }

    fn lines(&self) -> impl Iterator<Item = impl Iterator<Item = &Debt>> {
        let debt = |place: u32| self.debts.get(place as usize);
        let lines = self.workers.iter().flat_map(|worker| worker.lines);
        lines.map(move |line| std::iter::successors(debt(line.first), move |it| debt(it.behind)))
    }

    fn joiners(&self) -> impl Iterator<Item = &Debt> {
        self.joining.iter().map(|&[_, debt]| &self.debts[debt as usize])
    }

    fn all(&self) -> impl Iterator<Item = &Debt> {
        self.lines().flatten().chain(self.joiners())
    }

    pub fn set_out(&mut self, route: usize, packet: u32, traveller: &Traveller, size: u32) {
        let action = if size > 1 { Action::Pack } else { Action::Decide };
        let debt = self.incur(route, traveller, action, size, Debtor::Busy(packet));
        *entry(&mut self.owing, packet) = debt;
    }

    pub fn arrive(&mut self, route: usize, packet: u32, traveller: &Traveller) {
        self.set_out(route, packet, traveller, 1);
    }

    pub fn end(&mut self, route: usize, packet: u32, traveller: &Traveller, size: u32) {
        match std::mem::replace(entry(&mut self.owing, packet), NONE) {
            NONE if size == 1 => return,
            NONE => _ = self.incur(route, traveller, Action::Unpack, size, Debtor::Ended(size)),
            debt => self.debts[debt as usize].debtor = Debtor::Ended(size),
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
        let Traveller { serial, node, .. } = *traveller;
        let debt = Debt { route, serial, node, action, count, debtor, behind: NONE };
        let index = self.free.pop().unwrap_or_else(|| {
            self.debts.push(debt);
            self.debts.len() as u32 - 1
        });
        self.debts[index as usize] = debt;
        self.joining.push([serial, index]);
        index
    }

    /// Keeps a message from asking for a link if it owes something, and returns whether it does.
    pub fn hold(&mut self, packet: u32) -> bool {
        let debt = self.debts.get_mut(*entry(&mut self.owing, packet) as usize);
        debt.map(|debt| debt.debtor = Debtor::Held(packet)).is_some()
    }

    /// A step begins. Returns the held messages that are first in line for a decision.
    pub fn call_forward(&mut self) -> Vec<u32> {
        let Self { debts, joining, workers, places, .. } = self;
        sort_by_small_key(joining, |[serial, _]| serial);
        for [_, debt] in joining.drain(..) {
            let Debt { node, action, .. } = debts[debt as usize];
            let place = entry(places, node);
            if *place == NONE {
                *place = workers.len() as u32;
                workers.push(Worker { node, lines: [Line { first: NONE, last: NONE }; 3] });
            }
            let line = &mut workers[*place as usize].lines[action as usize];
            match line.first {
                NONE => line.first = debt,
                _ => debts[line.last as usize].behind = debt,
            }
            line.last = debt;
        }
        let release = |worker: &Worker| {
            let first = worker.lines[Action::Decide as usize].first;
            let debtor = &mut debts.get_mut(first as usize)?.debtor;
            let Debtor::Held(packet) = *debtor else { return None };
            *debtor = Debtor::Busy(packet);
            Some(packet)
        };
        workers.iter().filter_map(release).collect()
    }

    /// Every node that the ledger leaves free acts once.
    pub fn act(&mut self, ledger: &Ledger) {
        for index in (0..self.workers.len()).rev() {
            let Worker { node, lines } = &mut self.workers[index];
            if ledger.is_sending(*node) {
                continue;
            }
            let Some(line) = lines.iter_mut().find(|line| line.first != NONE) else {
                self.dismiss(index);
                continue;
            };
            let (paid, debt) = (line.first, &mut self.debts[line.first as usize]);
            debt.count -= 1;
            if debt.count > 0 {
                continue;
            }
            line.first = std::mem::replace(&mut debt.behind, NONE);
            match (debt.action, debt.debtor) {
                (Action::Pack, _) => (debt.action, debt.count) = (Action::Decide, 1),
                (Action::Decide, Debtor::Ended(size @ 2..)) => {
                    (debt.action, debt.count) = (Action::Unpack, size)
                }
                (_, Debtor::Ended(_)) => *self.lingering.entry(debt.route).or_default() -= 1,
                (_, Debtor::Busy(packet) | Debtor::Held(packet)) => {
                    self.owing[packet as usize] = NONE
                }
            }
            match debt.count {
                0 => self.free.push(paid),
                _ => self.joining.push([debt.serial, paid]),
            }
        }
    }

    /// Forgets a worker that has nothing left to do. The last takes its place.
    fn dismiss(&mut self, index: usize) {
        let Worker { node, .. } = self.workers.swap_remove(index);
        self.places[node as usize] = NONE;
        if let Some(moved) = self.workers.get(index) {
            self.places[moved.node as usize] = index as u32;
        }
    }
}

/// A table grows as it is asked, so that machines without weak nodes pay nothing.
#[inline]
fn entry(table: &mut Vec<u32>, index: u32) -> &mut u32 {
    if table.len() <= index as usize {
        table.resize(index as usize + 1, NONE);
    }
    &mut table[index as usize]
}
