//! The kernels of one exchange.

use super::cache::{Key, Pairings, SharedPairings};
use super::pairing::Pairing;
use crate::ir::{
    Binary, Exchange, Expr, FieldId, Items, LocalId, Node, Op, OpId, Order, Place, QueueId, ToUsize,
};
use crate::ir::{Needs, Periods, Program, Variable};
use crate::ir::{RegisterId, Span, Stmt, Unary, Uses, Word};
use crate::machine::rules::{Kernel, Uniform};
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Outcome};
use std::sync::{Arc, PoisonError};

/// Under `Order::Swap`, the local that tells [`ExchangePlan::pair`] whether the pair trades.
pub fn swap_local() -> LocalId {
    LocalId::scratch(0)
}

pub struct ExchangePlan {
    pub needs: Needs,
    pub uses: Uses,
    pub slots: Uniform,
    /// For each word of an item: its place, and its index there.
    places: Vec<(Place, Uniform)>,
    /// At each processor: the link, the neighbour, `low`, and under `Order::Swap` its condition.
    pub ends: Kernel,
    /// From `lo` and `hi`: whether the pair trades, then both items as `meet` leaves them.
    pub pair: Kernel,
    /// The words in one item.
    pub words: usize,
    /// Whether steps do nothing but reorder items by keys that stay the same.
    pub only_reorders: bool,
    /// Whether the pairing depends on what is exchanged.
    pub reads_items: bool,
    /// From `lo`: its keys, under `Order::Key`.
    pub keys: Kernel,
    pub lo: Vec<LocalId>,
    /// Of the ends.
    periods: Periods,
    pairings: SharedPairings,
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
    pub fn of(
        world: &World,
        plan: &ExchangePlan,
        exchange: &Exchange,
        slots: usize,
    ) -> Outcome<Self> {
        let locate = |(place, index): &(Place, Uniform)| {
            let index = index.value(world)?;
            match index.to_usize() {
                index if index < world.program().fields[place.field.index()].len.unwrap_or(1) => {
                    Ok((place.field, index))
                }
                _ => {
                    Err(world.controller_fault(place.span, &Cause::ArrayIndex(place.field, index)))
                }
            }
        };
        match &exchange.items {
            Items::Places { .. } => {
                plan.places.iter().map(locate).collect::<Outcome<_>>().map(Self::Words)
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

impl ExchangePlan {
    pub fn new(program: &Program, op: &Op, exchange: &Exchange, pairings: &SharedPairings) -> Self {
        let at_ends = exchange.at_ends();
        let compared = exchange.compared();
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
                uses.walk(*queue);
                uses.queues_written.insert(*queue);
                uses.rearranges_packets = true;
                program.packet_words(op.id, *queue)
            }
        };
        let (ends, keys) =
            (Kernel::over_link(at_ends[0], &at_ends[1..]), Kernel::new(&[], exchange.keys()));
        let only_orders = matches!(exchange.order, Order::Key(_))
            && exchange.meet.is_none()
            && exchange.traded.is_none();
        let reads_items = !ends.uses.queues_read.is_empty()
            || !ends.uses.fields_read.is_disjoint(&uses.fields_written);
        let only_reorders = only_orders && !keys.uses.now && !reads_items;
        let (body, outputs) = pair_rule(exchange);
        let index = |place: &Place| Uniform::new(place.index.as_deref().unwrap_or(&Expr::Const(0)));
        let (places, slots) = match &exchange.items {
            Items::Places { places, .. } => (&places[..], &Expr::Const(1)),
            Items::Packets { slots, .. } => (&[][..], slots),
        };
        Self {
            needs: Needs::of(op),
            uses,
            slots: Uniform::new(slots),
            places: places.iter().map(|place| (place.clone(), index(place))).collect(),
            pairings: pairings.clone(),
            ends,
            pair: Kernel::new(&body, &outputs),
            words,
            only_reorders,
            reads_items,
            keys,
            lo: exchange.lo.clone(),
            periods: Periods::of(&at_ends),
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
        let is_steady = |uses: &Uses| !uses.now && !uses.registers.contains(&counter);
        is_steady(&others)
            && is_steady(&self.keys.uses)
            && self.periods.alternates_in(Variable::Now)
            && self.periods.alternates_in(Variable::Register(counter))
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
        world: &World,
        own: &mut Pairings,
        op: &Op,
        exchange: &Exchange,
    ) -> Outcome<Arc<Pairing>> {
        let evaluate = |world: &World| Pairing::evaluate(world, op.span, exchange, &self.ends);
        let is_unsteady = !self.ends.uses.queues_read.is_empty() || !world.state.network.is_whole();
        if !world.settings.fast_paths || is_unsteady {
            return evaluate(world).map(Arc::new);
        }
        let key = self.pairing_key(world, op.id);
        if !self.ends.uses.fields_read.is_empty() {
            // Fields belong to this run, so what depends on them does too.
            return match own.get(&key) {
                Some(pairing) => Ok(pairing),
                None => evaluate(world).map(|pairing| own.insert(key, pairing)),
            };
        }
        let pairings = || self.pairings.lock().unwrap_or_else(PoisonError::into_inner);
        let known = pairings().get(&key);
        known.map_or_else(|| evaluate(world).map(|pairing| pairings().insert(key, pairing)), Ok)
    }

    fn pairing_key(&self, world: &World, op: OpId) -> Key {
        let uniform = self.periods.turns(&world.state.registers, world.state.now);
        let versions = self
            .ends
            .uses
            .fields_read
            .iter()
            .map(|field| world.state.versions[field.index()] as Word);
        (op, uniform.chain(versions).collect())
    }
}

/// The statements and the outputs of [`ExchangePlan::pair`].
pub fn pair_rule(exchange: &Exchange) -> (Vec<Stmt>, Vec<Expr>) {
    let binary = |op, a: &Expr, b: &Expr| {
        Expr::Binary(op, Arc::new(a.clone()), Arc::new(b.clone()), Span::default())
    };
    let (mut body, mut scratch) = (Vec::new(), 0);
    let mut keep = |body: &mut Vec<Stmt>, value: &Expr| {
        scratch += 1;
        body.push(Stmt::Set(LocalId::scratch(scratch), value.clone()));
        Expr::Local(LocalId::scratch(scratch))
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
            let orders = low_keys.iter().zip(&high_keys);
            let orders = orders
                .map(|(low, high)| (binary(Binary::Lt, high, low), binary(Binary::Eq, high, low)));
            let then = |(less, equal): (Expr, Expr), (next_less, next_equal): (Expr, Expr)| {
                let equal = keep(&mut body, &equal);
                let less = binary(Binary::Or, &less, &binary(Binary::And, &equal, &next_less));
                (keep(&mut body, &less), binary(Binary::And, &equal, &next_equal))
            };
            let (less, equal) = orders.reduce(then).unwrap_or((Expr::Const(0), Expr::Const(1)));
            (keep(&mut body, &less), equal)
        }
    };
    if let Some(meet) = &exchange.meet {
        body.push(Stmt::If(equal, meet.clone(), Vec::new()));
    }
    let items = exchange.lo.iter().chain(&exchange.hi).map(|&word| Expr::Local(word));
    (body, [trades].into_iter().chain(items).collect())
}
