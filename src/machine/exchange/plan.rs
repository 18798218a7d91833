//! The kernels of one exchange.

use super::pairing::Pairing;
use crate::ir::{
    Binary, Exchange, Expr, Items, LocalId, Node, Op, Order, Span, Stmt, Unary, Uses, Word,
};
use crate::machine::fault::Outcome;
use crate::machine::kernel::{Batch, Effects, Kernel, LANES, Offers, scratch_local};
use crate::machine::world::World;
use std::sync::Arc;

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
    /// From `lo`: its keys, under `Order::Key`.
    pub keys: Kernel,
    /// The words in one item.
    pub words: usize,
}

impl Plan {
    pub fn of(world: &World, op: &Op, exchange: &Exchange) -> Arc<Self> {
        world.executable.plan(op.id, 0, || Self::new(world, exchange))
    }

    fn new(world: &World, exchange: &Exchange) -> Self {
        let (keys, mut at_ends) = (exchange.keys(), vec![&exchange.low]);
        let compared = match &exchange.order {
            Order::Key(keys) => &keys[..],
            Order::Compare(order) => std::slice::from_ref(order),
            Order::Swap(condition) => {
                at_ends.push(condition);
                &[]
            }
        };
        let exprs = at_ends.iter().copied().chain([&exchange.link]).chain(compared).map(Node::Expr);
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
        Self {
            uses,
            ends: Kernel::over_link(&exchange.link, &at_ends),
            pair: pair_kernel(exchange),
            keys: Kernel::new(&[], keys),
            words,
        }
    }

    /// A column for each key, with a row for each packet.
    pub fn packet_keys(
        &self,
        world: &World,
        exchange: &Exchange,
        packets: &[u32],
        effects: &mut Effects,
    ) -> Vec<Vec<Word>> {
        let mut keys = vec![Vec::with_capacity(packets.len()); exchange.keys().len()];
        let mut env = world.read_only_env(Offers::NONE, effects);
        Batch::with(|batch| {
            for chunk in packets.chunks(LANES) {
                batch.begin(
                    &self.keys,
                    chunk.iter().map(|&packet| world.state.packets.node(packet)),
                );
                batch.set(&self.keys, exchange.lo[0], chunk.iter().map(|&packet| packet.into()));
                batch.run(&self.keys, &mut env);
                keys.iter_mut()
                    .enumerate()
                    .for_each(|(k, key)| key.extend_from_slice(batch.output(&self.keys, k)));
            }
        });
        keys
    }

    pub fn pairing(&self, world: &World, op: &Op, exchange: &Exchange) -> Outcome<Arc<Pairing>> {
        Pairing::evaluate(world, op.span, exchange, &self.ends).map(Arc::new)
    }
}

fn pair_kernel(exchange: &Exchange) -> Kernel {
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
    Kernel::new(&body, &outputs)
}
