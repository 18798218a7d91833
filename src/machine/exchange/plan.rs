//! The kernels of one exchange.

use super::cache::{Key, Pairings};
use super::pairing::Pairing;
use super::symmetry::{Input, repeats};
use crate::ir::{
    Binary, Exchange, Expr, FieldId, Items, LocalId, Node, Op, OpId, Order, Place, QueueId,
};
use crate::ir::{RegisterId, Span, Stmt, Unary, Uses, Word};
use crate::machine::fault::{Cause, Outcome};
use crate::machine::kernel::{Kernel, scratch_local};
use crate::machine::world::World;
use std::sync::{Arc, Mutex, PoisonError};

/// Under `Order::Swap`, the local that tells [`Plan::pair`] whether the pair trades.
pub fn swap_local() -> LocalId {
    scratch_local(0)
}

pub struct Plan {
    pub uses: Uses,
    /// At each processor: the link, the neighbour, `low`, and under `Order::Swap` its condition.
    pub ends: Kernel,
    /// From `lo` and `hi`: whether the pair trades, then both items as `meet` leaves them.
    pub pair: Kernel,
    /// The words in one item.
    pub words: usize,
    /// Whether steps do nothing but reorder items by keys that stay the same.
    pub may_run_behind: bool,
    /// Whether the pairing depends on what is exchanged.
    pub reads_items: bool,
    /// From `lo`: its keys, under `Order::Key`.
    pub(super) keys: Kernel,
    pub(super) lo: Vec<LocalId>,
    /// The uniform values that the ends read, each with a period after which they repeat.
    periods: Vec<(Input, Option<Word>)>,
}

/// What an exchange moves.
#[derive(Clone, PartialEq, Eq)]
pub enum Subject {
    /// The field and index of each word of an item.
    Words(Arc<[(FieldId, usize)]>),
    Queue {
        queue: QueueId,
        slots: usize,
    },
}

impl Subject {
    pub fn of(world: &World, op: &Op, exchange: &Exchange, slots: usize) -> Outcome<Self> {
        let locate = |(slot, place): (usize, &Place)| {
            let index =
                place.index.as_ref().map_or(Ok(0), |index| world.uniform(op.id, slot, index))?;
            match index as usize {
                index if index < world.program().fields[place.field.index()].len.unwrap_or(1) => {
                    Ok((place.field, index))
                }
                _ => {
                    Err(world.controller_fault(place.span, &Cause::ArrayIndex(place.field, index)))
                }
            }
        };
        match &exchange.items {
            Items::Places { places, .. } => {
                places.iter().enumerate().map(locate).collect::<Outcome<_>>().map(Self::Words)
            }
            Items::Packets { queue, .. } => Ok(Self::Queue { queue: *queue, slots }),
        }
    }

    pub fn slots(&self) -> usize {
        match self {
            Self::Words(_) => 1,
            Self::Queue { slots, .. } => *slots,
        }
    }

    pub fn is_touched_by(&self, uses: &Uses) -> bool {
        match self {
            Self::Words(words) => words.iter().any(|&(field, _)| uses.touches(field)),
            // Any packet that comes or goes changes the loads that this queue adds to.
            Self::Queue { queue, .. } => {
                uses.queues_read.contains(queue) || uses.rearranges_packets || uses.sends
            }
        }
    }
}

impl Plan {
    pub fn of(world: &World, op: &Op, exchange: &Exchange) -> Arc<Self> {
        world.executable.plan(op.id, 0, || Self::new(world, exchange))
    }

    fn new(world: &World, exchange: &Exchange) -> Self {
        let at_ends = exchange.at_ends();
        let compared = match &exchange.order {
            Order::Compare(order) => std::slice::from_ref(order),
            _ => exchange.keys(),
        };
        let exprs = at_ends.iter().copied().chain(compared).map(Node::Expr);
        let mut uses = Uses::of(exprs.chain(exchange.meet.iter().flatten().map(Node::Stmt)));
        uses.fields_written.extend(exchange.traded);
        let words = match &exchange.items {
            Items::Places { places, .. } => {
                uses.fields_read.extend(places.iter().map(|place| place.field));
                uses.fields_written.extend(places.iter().map(|place| place.field));
                places.len()
            }
            Items::Packets { queue, .. } => {
                uses.queues_read.insert(*queue);
                uses.queues_written.insert(*queue);
                uses.rearranges_packets = true;
                world.program().queues[queue.index()].columns.len()
            }
        };
        let (ends, keys) =
            (Kernel::over_link(at_ends[0], &at_ends[1..]), Kernel::new(&[], exchange.keys()));
        let inputs = ends
            .uses
            .registers
            .iter()
            .map(|&register| Input::Register(register))
            .chain(ends.uses.now.then_some(Input::Now));
        let periods = inputs
            .map(|input| (input, (1..=4).find(|&period| repeats(&at_ends, input, period, None))))
            .collect();
        let only_orders = matches!(exchange.order, Order::Key(_))
            && exchange.meet.is_none()
            && exchange.traded.is_none();
        let reads_items = !ends.uses.queues_read.is_empty()
            || !ends.uses.fields_read.is_disjoint(&uses.fields_written);
        let may_run_behind = only_orders && !keys.uses.now && !reads_items;
        let (body, outputs) = pair_rule(exchange);
        Self {
            uses,
            ends,
            pair: Kernel::new(&body, &outputs),
            words,
            may_run_behind,
            reads_items,
            keys,
            lo: exchange.lo.clone(),
            periods,
        }
    }

    /// Whether, from round to round of a loop over `counter`, only the pairing changes, and that
    /// with period two.
    pub fn alternates(&self, exchange: &Exchange, counter: RegisterId) -> bool {
        let others = match &exchange.items {
            Items::Places { places, .. } => {
                Uses::of_exprs(places.iter().filter_map(|place| place.index.as_deref()))
            }
            Items::Packets { slots, .. } => Uses::of_exprs([slots]),
        };
        let changes = |input: Input| input == Input::Now || input == Input::Register(counter);
        let is_steady = |uses: &Uses| !uses.now && !uses.registers.contains(&counter);
        is_steady(&others)
            && is_steady(&self.keys.uses)
            && self
                .periods
                .iter()
                .all(|&(input, period)| !changes(input) || matches!(period, Some(1 | 2)))
    }

    pub fn has_keys_of(&self, other: &Self) -> bool {
        self.keys.computes_as(&self.lo, &other.keys, &other.lo)
    }

    /// The values of the registers that the keys read.
    pub fn key_inputs(&self, world: &World) -> Vec<Word> {
        self.keys
            .uses
            .registers
            .iter()
            .map(|register| world.state.registers[register.index()])
            .collect()
    }

    pub fn pairing(
        &self,
        world: &mut World,
        op: &Op,
        exchange: &Exchange,
    ) -> Outcome<Arc<Pairing>> {
        let evaluate = |world: &World| Pairing::evaluate(world, op.span, exchange, &self.ends);
        if !world.settings.fast_paths || !self.ends.uses.queues_read.is_empty() {
            return evaluate(world).map(Arc::new);
        }
        let key = self.pairing_key(world, op.id);
        if !self.ends.uses.fields_read.is_empty() {
            // Fields belong to this run, so what depends on them does too.
            return match world.pairings.get(&key) {
                Some(pairing) => Ok(pairing),
                None => evaluate(world).map(|pairing| world.pairings.insert(key, pairing)),
            };
        }
        let shared = world.executable.plan(OpId(0), 0, Mutex::<Pairings>::default);
        let pairings = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let known = pairings().get(&key);
        known.map_or_else(|| evaluate(world).map(|pairing| pairings().insert(key, pairing)), Ok)
    }

    fn pairing_key(&self, world: &World, op: OpId) -> Key {
        let uniform = self.periods.iter().map(|&(input, period)| {
            let value = if let Input::Register(register) = input {
                world.state.registers[register.index()]
            } else {
                world.state.now as Word
            };
            // Far from zero, one of two equal turns might overflow.
            period
                .filter(|_| i32::try_from(value).is_ok())
                .map_or(value, |period| value.rem_euclid(period))
        });
        let versions = self
            .ends
            .uses
            .fields_read
            .iter()
            .map(|field| world.state.versions[field.index()] as Word);
        (op, uniform.chain(versions).collect())
    }
}

/// The statements and the outputs of [`Plan::pair`].
pub fn pair_rule(exchange: &Exchange) -> (Vec<Stmt>, Vec<Expr>) {
    let binary = |op, a: &Expr, b: &Expr| {
        Expr::Binary(op, Arc::new(a.clone()), Arc::new(b.clone()), Span::default())
    };
    let (mut body, mut scratch) = (Vec::new(), 0);
    let mut keep = |body: &mut Vec<Stmt>, value: &Expr| {
        scratch += 1;
        body.push(Stmt::Set(scratch_local(scratch), value.clone()));
        Expr::Local(scratch_local(scratch))
    };
    let (trades, equal) = match &exchange.order {
        Order::Swap(_) => {
            let trades = Expr::Local(swap_local());
            (trades.clone(), Expr::Unary(Unary::Not, Arc::new(trades), Span::default()))
        }
        Order::Compare(order) => {
            let order = keep(&mut body, order);
            (
                binary(Binary::Lt, &Expr::Const(0), &order),
                binary(Binary::Eq, &Expr::Const(0), &order),
            )
        }
        Order::Key(keys) => {
            // Keys are written in terms of `lo`, so the high item stands in for it a moment.
            let low_keys: Vec<_> = keys.iter().map(|key| keep(&mut body, key)).collect();
            let low_item: Vec<_> =
                exchange.lo.iter().map(|&word| keep(&mut body, &Expr::Local(word))).collect();
            body.extend(
                exchange
                    .lo
                    .iter()
                    .zip(&exchange.hi)
                    .map(|(&lo, &hi)| Stmt::Set(lo, Expr::Local(hi))),
            );
            let high_keys: Vec<_> = keys.iter().map(|key| keep(&mut body, key)).collect();
            body.extend(exchange.lo.iter().zip(low_item).map(|(&lo, word)| Stmt::Set(lo, word)));
            let (mut less, mut equal) = (Expr::Const(0), Expr::Const(1));
            for (low, high) in low_keys.iter().zip(&high_keys) {
                let decides = binary(Binary::And, &equal, &binary(Binary::Lt, high, low));
                less = keep(&mut body, &binary(Binary::Or, &less, &decides));
                equal =
                    keep(&mut body, &binary(Binary::And, &equal, &binary(Binary::Eq, high, low)));
            }
            (less, equal)
        }
    };
    let mut outputs = vec![trades];
    if let Some(meet) = &exchange.meet {
        body.push(Stmt::If(equal, meet.clone(), Vec::new()));
        outputs.extend(exchange.lo.iter().chain(&exchange.hi).map(|&word| Expr::Local(word)));
    }
    (body, outputs)
}
