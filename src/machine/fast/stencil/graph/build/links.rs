//! Reading over links.

use super::{Builder, Built};
use crate::ir::{Binary, Expr, NO_LINK, ToUsize, Word};
use crate::machine::fast::executor::require;
use crate::machine::fast::stencil::graph::{Id, Node};

impl Builder<'_> {
    pub(super) fn across(
        &mut self,
        offer: usize,
        link: Word,
        otherwise: Option<&Expr>,
    ) -> Built<Id> {
        let present = self.has_link(link)?;
        if self.graph.value(present) != Some(0)
            && (self.guard == present || self.graph.value(self.guard) == Some(1))
        {
            self.reads.insert((link.to_usize(), offer));
        }
        let is_sure = self.guard == present;
        let condition = if is_sure { self.graph.constant(1) } else { present };
        self.branch(condition, [true, false], |this, is_present| match (is_present, otherwise) {
            (true, _) => {
                let outer = this.over.replace(link.to_usize());
                let value = this.expr(&this.offers[offer]);
                this.over = outer;
                value
            }
            (false, Some(otherwise)) => this.expr(otherwise),
            (false, None) => {
                this.fail_where(this.guard);
                Ok(this.graph.constant(0))
            }
        })
    }

    /// Follows each of the links that `link` may be.
    pub(super) fn for_each_link(
        &mut self,
        link: Id,
        with: &dyn Fn(&mut Self, Word) -> Built<Id>,
    ) -> Built<Id> {
        match self.graph.nodes[link] {
            Node::Const(link) => with(self, link),
            Node::Select(condition, a, b) => {
                self.branch(condition, [a, b], |this, link| this.for_each_link(link, with))
            }
            _ => self.try_links(link, 0, with),
        }
    }

    fn try_links(
        &mut self,
        link: Id,
        first: Word,
        with: &dyn Fn(&mut Self, Word) -> Built<Id>,
    ) -> Built<Id> {
        if first.to_usize() == self.world.program().topology.links() {
            return with(self, NO_LINK);
        }
        let candidate = self.graph.constant(first);
        let is_first = self.graph.binary(Binary::Eq, link, candidate);
        self.branch(is_first, [true, false], |this, is_first| match is_first {
            true => with(this, first),
            false => this.try_links(link, first + 1, with),
        })
    }

    /// The far end of a link, or −1.
    pub(super) fn neighbour(&mut self, link: Word) -> Built<Id> {
        let (present, here, absent) = (self.has_link(link)?, self.here(), self.graph.constant(-1));
        let far = self.node(Node::Neighbour(here, link));
        Ok(self.graph.select(present, far, absent))
    }

    pub(super) fn has_link(&mut self, link: Word) -> Built<Id> {
        let (was_there, lost) = (self.had_link(link), self.world.state.network.lacking(link));
        if lost.is_empty() {
            return Ok(was_there);
        }
        require(self.over.is_none(), "a neighbour's value depends on which links have failed")?;
        let is_lost = self.within(&lost);
        let is_kept = self.graph.not(is_lost);
        Ok(self.graph.both(was_there, is_kept))
    }

    /// Before any was cut.
    fn had_link(&mut self, link: Word) -> Id {
        let topology = &self.world.program().topology;
        if link.to_usize() >= topology.links() || topology.wraps() {
            return self.graph.constant((link.to_usize() < topology.links()).into());
        }
        if self.over.is_none() {
            return self.node(Node::Present(link.to_usize()));
        }
        let (here, zero) = (self.here(), self.graph.constant(0));
        let neighbour = self.node(Node::Neighbour(here, link));
        self.graph.binary(Binary::Le, zero, neighbour)
    }
}
