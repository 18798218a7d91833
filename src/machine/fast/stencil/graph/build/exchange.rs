//! An exchange, as a rule that every processor runs.

use super::{Builder, Built, UNSUPPORTED, Variable};
use crate::ir::{Binary, Exchange, Items, Order};
use crate::machine::fast::stencil::graph::Source;
use crate::machine::state::profile::refuse;
use crate::machine::verbs::exchange::{pair_rule, swap_local};

impl Builder<'_> {
    /// Both ends of a pair work out its fate, and each keeps its own half. The caller makes sure in
    /// every step that the ends agree.
    pub(super) fn exchange(&mut self, exchange: &Exchange) -> Built<()> {
        let Items::Places { places, .. } = &exchange.items else { return refuse(UNSUPPORTED) };
        let source = |place| self.index(place).and_then(|index| self.element(place, index));
        let sources: Vec<usize> = places.iter().map(source).collect::<Built<_>>()?;
        let (link, is_low) = (self.expr(&exchange.link)?, self.expr(&exchange.low)?);
        if let Order::Swap(condition) = &exchange.order {
            let swaps = self.expr(condition)?;
            self.values.insert(Variable::Local(swap_local()), swaps);
        }
        for ((&source, &lo), &hi) in sources.iter().zip(&exchange.lo).zip(&exchange.hi) {
            let own = self.variable(Variable::Source(source));
            let other = self.for_each_link(link, &|this, link| Ok(this.load_over(source, link)))?;
            self.values.insert(Variable::Local(lo), self.graph.select(is_low, own, other));
            self.values.insert(Variable::Local(hi), self.graph.select(is_low, other, own));
        }
        let is_paired = self.for_each_link(link, &|this, link| this.has_link(link))?;
        let (body, outputs) = pair_rule(exchange);
        let traded = self.branch(is_paired, [true, false], |this, is_paired| {
            if !is_paired {
                return Ok(this.graph.constant(0));
            }
            this.statements(&body)?;
            let trades = this.expr(&outputs[0])?;
            let keeps_low = this.graph.binary(Binary::Xor, is_low, trades);
            for ((&source, &lo), &hi) in sources.iter().zip(&exchange.lo).zip(&exchange.hi) {
                let [lo, hi] = [lo, hi].map(|local| this.variable(Variable::Local(local)));
                this.values.insert(Variable::Source(source), this.graph.select(keeps_low, lo, hi));
            }
            Ok(trades)
        })?;
        if let Some(field) = exchange.traded {
            let source = self.source(Source::Field(field, 0))?;
            self.values.insert(Variable::Source(source), traded);
        }
        Ok(())
    }
}
