//! Compare-exchange, one pair at a time.

use super::rule::{Scope, below};
use super::world::{Handle, World};
use super::{Failure, Reason};
use meshlang::ir::{Exchange, Expr, FieldId, Items, OpId, Order, Word};
use meshlang::machine::Event;
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone)]
pub struct Exchanging<'p> {
    op: OpId,
    pub exchange: &'p Exchange,
    pub slots: usize,
    /// Set in the first step.
    pairs: Rc<OnceCell<Vec<Pair>>>,
}

/// Everything in it is for the low end, and then for the high one.
#[derive(Clone, Copy)]
struct Pair {
    nodes: [u32; 2],
    links: [Word; 2],
    told_to_swap: bool,
}

/// An item's words, or a packet's handle. A free slot has none.
type Item = Vec<Word>;

pub struct Trades<'p> {
    pub exchanging: Exchanging<'p>,
    is_first: bool,
    words: Vec<(FieldId, usize)>,
    /// Each pair, its items after `meet`, and whether it trades them.
    outcomes: Vec<(Pair, [Item; 2], bool)>,
}

impl<'p> World<'p> {
    pub fn start_exchange(
        &mut self,
        op: OpId,
        exchange: &'p Exchange,
    ) -> Result<Exchanging<'p>, Failure> {
        let slots = match &exchange.items {
            Items::Places { .. } => 1,
            Items::Packets { slots, .. } => self.uniform(slots)?,
        };
        if slots < 1 {
            return Err(self.failure("no slots"));
        }
        Ok(Exchanging { op, exchange, slots: slots as usize, pairs: Rc::default() })
    }

    fn pair_up(&mut self, exchange: &'p Exchange) -> Result<Vec<Pair>, Reason> {
        let topology = &self.program.topology;
        let mut ends = BTreeMap::new();
        for node in exchange.domain.nodes() {
            let mut ask = |expr| self.eval(expr, &mut Scope::at(node));
            let (link, low) = (ask(&exchange.link)?, ask(&exchange.low)? != 0);
            let swap = matches!(&exchange.order, Order::Swap(swap) if ask(swap)? != 0);
            ends.insert(node, (link, low, swap));
        }
        let mut pairs = Vec::new();
        for (&node, &(link, low, swap)) in &ends {
            let Some(partner) = self.neighbour(node, link) else { continue };
            let back = topology.back(node, link);
            if ends.get(&partner) != Some(&(back, !low, swap)) {
                return Err("partners disagree");
            }
            if low {
                pairs.push(Pair {
                    nodes: [node, partner],
                    links: [link, back],
                    told_to_swap: swap,
                });
            }
        }
        Ok(pairs)
    }

    pub fn decide(
        &mut self,
        exchanging: &Exchanging<'p>,
        is_first: bool,
    ) -> Result<Trades<'p>, Reason> {
        let exchange = exchanging.exchange;
        if is_first {
            _ = exchanging.pairs.set(self.pair_up(exchange)?);
            self.tidy(exchanging)?;
        }
        let mut words = Vec::new();
        if let Items::Places { places, .. } = &exchange.items {
            for place in places {
                let index = self.index(place, &mut Scope::default())?;
                words.push((place.field, below(index, self.width(place.field))?));
            }
        }
        let mut outcomes = Vec::new();
        for &pair in exchanging.pairs.get().unwrap() {
            let mut items = match exchange.items {
                Items::Places { .. } => pair.nodes.map(|node| {
                    words.iter().map(|&(field, index)| *self.word(field, node, index)).collect()
                }),
                Items::Packets { queue, .. } => {
                    let [low, high] = pair.nodes.map(|node| self.queue(queue, node).clone());
                    if low.len().max(high.len()) > exchanging.slots {
                        return Err("more packets than slots");
                    } else if low.iter().chain(&high).any(|&packet| self.packets[packet].routed) {
                        return Err("the packet is being routed");
                    }
                    [low.get(exchanging.slots - 1), high.first()]
                        .map(|packet| packet.iter().map(|&&packet| packet as Word).collect())
                }
            };
            let trades = self.compare(exchange, pair, &mut items)?;
            outcomes.push((pair, items, trades));
        }
        self.settle();
        outcomes.sort_by_key(|(pair, ..)| pair.nodes[0].min(pair.nodes[1]));
        Ok(Trades { exchanging: exchanging.clone(), is_first, words, outcomes })
    }

    fn key(
        &mut self,
        exchange: &'p Exchange,
        keys: &'p [Expr],
        item: &[Word],
    ) -> Result<Vec<Word>, Reason> {
        let locals = exchange.lo.iter().copied().zip(item.iter().copied()).collect();
        self.eval_all(keys, &mut Scope { locals, ..Scope::default() })
    }

    /// Whether the pair trades. Its items meet if they are equal.
    fn compare(
        &mut self,
        exchange: &'p Exchange,
        pair: Pair,
        items: &mut [Item; 2],
    ) -> Result<bool, Reason> {
        if items.iter().any(Item::is_empty) {
            let fills_slot = !items[1].is_empty();
            return Ok(if matches!(exchange.order, Order::Swap(_)) {
                pair.told_to_swap
            } else {
                fills_slot
            });
        }
        let locals = exchange.lo.iter().chain(&exchange.hi).copied().zip(items.concat()).collect();
        let mut scope = Scope { locals, ..Scope::at(pair.nodes[0]) };
        let order = match &exchange.order {
            Order::Key(keys) => {
                self.key(exchange, keys, &items[0])?.cmp(&self.key(exchange, keys, &items[1])?)
            }
            Order::Compare(sign) => self.eval(sign, &mut scope)?.cmp(&0),
            Order::Swap(_) => pair.told_to_swap.cmp(&false),
        };
        if let (Ordering::Equal, Some(meet)) = (order, &exchange.meet) {
            self.run(meet, &mut scope)?;
            *items = [&exchange.lo, &exchange.hi]
                .map(|locals| locals.iter().map(|local| scope.locals[local]).collect());
        }
        Ok(order == Ordering::Greater)
    }

    pub fn trade(&mut self, Trades { exchanging, is_first, words, outcomes }: &Trades) {
        let exchange = exchanging.exchange;
        if let (Some(traded), true) = (exchange.traded, is_first) {
            exchange.domain.nodes().for_each(|node| *self.word(traded, node, 0) = 0);
        }
        for (Pair { nodes, links, .. }, items, trades) in outcomes {
            for end in 0..2 {
                let (node, other, item) = (nodes[end], nodes[1 - end], &items[end]);
                if let (Some(traded), true) = (exchange.traded, trades) {
                    *self.word(traded, node, 0) = 1;
                }
                let width = match exchange.items {
                    Items::Places { .. } => words.len(),
                    Items::Packets { queue, .. } => {
                        let leaving = item.iter().filter(|_| *trades);
                        self.links
                            .crossings
                            .extend(leaving.map(|&packet| (packet as Handle, other)));
                        self.program.packet_words(exchanging.op, queue)
                    }
                };
                if !trades || item.is_empty() {
                    *self.links.bare.entry((node, other)).or_default() += width as u32;
                }
                self.links.cargo.entry((node, links[end])).or_default().push(width);
                for (&(field, index), &value) in words.iter().zip(item) {
                    match trades {
                        true => *self.word(field, other, index) = value,
                        false => self.store(field, node, index, value),
                    }
                }
            }
            self.settle();
            if let (Items::Places { name, .. }, true) = (&exchange.items, trades)
                && words.iter().all(|&(field, _)| self.is_traced(field))
            {
                let (name, words) = (name.as_str().into(), words.as_slice().into());
                self.trace(Event::Swap { a: nodes[0], b: nodes[1], name, words });
            }
        }
    }

    /// Sorts the queues of paired processors.
    pub fn tidy(
        &mut self,
        Exchanging { exchange, pairs, .. }: &Exchanging<'p>,
    ) -> Result<(), Reason> {
        let (Items::Packets { queue, .. }, Order::Key(keys)) = (&exchange.items, &exchange.order)
        else {
            return Ok(());
        };
        for node in pairs.get().unwrap().iter().flat_map(|pair| pair.nodes) {
            if self.queue(*queue, node).len() > 1 {
                let mut keyed = Vec::new();
                for packet in self.queue(*queue, node).clone() {
                    keyed.push((
                        self.key(exchange, keys, &[packet as Word])?,
                        self.serial(packet),
                        packet,
                    ));
                }
                keyed.sort();
                *self.queue(*queue, node) = keyed.into_iter().map(|(.., packet)| packet).collect();
            }
        }
        Ok(())
    }
}
