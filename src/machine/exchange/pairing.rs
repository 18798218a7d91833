//! Which processors face each other in an exchange.

use crate::ir::{Exchange, Kind, Order, Span, Word};
use crate::machine::fault::Outcome;
use crate::machine::kernel::Kernel;
use crate::machine::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub low: u32,
    pub high: u32,
}

/// What one processor says about its part in an exchange.
#[derive(Clone, Copy, Debug, Default)]
struct End {
    /// One more than the partner's number; 0 for a processor that sits out.
    partner: u32,
    link: u8,
    low: bool,
    swap: bool,
}

#[derive(Debug, Default)]
pub struct Pairing {
    /// In order of the lower-numbered end.
    pub pairs: Vec<Pair>,
    /// By pair: the low byte of the link from its low end.
    links: Vec<u8>,
    /// By pair, under `Order::Swap`: whether it trades.
    pub swaps: Vec<bool>,
}

impl Pairing {
    pub fn evaluate(
        world: &World,
        span: Span,
        exchange: &Exchange,
        kernel: &Kernel,
    ) -> Outcome<Self> {
        let (topology, replays) =
            (&world.program().topology, matches!(exchange.order, Order::Swap(_)));
        let first = exchange.domain.nodes().next().unwrap_or(0);
        let (ends, effects) = world.evaluate(kernel, &exchange.domain, first, |batch, lane| End {
            partner: (batch.output(kernel, 1)[lane] + 1) as u32,
            link: batch.output(kernel, 0)[lane] as u8,
            low: batch.output(kernel, 2)[lane] != 0,
            swap: replays && batch.output(kernel, 3)[lane] != 0,
        });
        world.check(&effects)?;
        let end =
            |node: u32| ends.get(node.wrapping_sub(first) as usize).copied().unwrap_or_default();
        let mut pairing = Self::default();
        for node in exchange.domain.nodes() {
            let near = end(node);
            let Some(partner) = near.partner.checked_sub(1) else { continue };
            let far = end(partner);
            let (problem, hint) = if far.partner != node + 1
                || far.link != topology.back(node, near.link.into()) as u8
            {
                (
                    "the second does not point back",
                    "both ends must name the link between them; use `link: none` to sit out",
                )
            } else if far.low == near.low {
                (
                    if near.low { "both are `low`" } else { "neither is `low`" },
                    "`low` must hold at exactly one end of each pair",
                )
            } else if far.swap != near.swap {
                ("only one wants to swap", "`swap` must be the same at both ends of a pair")
            } else {
                if node < partner {
                    pairing.pairs.push(if near.low {
                        Pair { low: node, high: partner }
                    } else {
                        Pair { low: partner, high: node }
                    });
                    pairing.links.push(if near.low { near.link } else { far.link });
                    pairing.swaps.extend(replays.then_some(near.swap));
                }
                continue;
            };
            let message = format!(
                "exchange partners disagree: {} points at {}, but {problem}",
                topology.describe(node),
                topology.describe(partner)
            );
            return Err(world.fault(span, Some(node), message, hint));
        }
        Ok(pairing)
    }

    /// The link from the low end of a pair.
    pub fn link(&self, world: &World, index: usize) -> Word {
        match world.program().topology.kind {
            Kind::Complete => self.pairs[index].high.into(),
            _ => self.links[index].into(),
        }
    }
}
