//! Reading over links.
//!
//! On a grid each link is an offset of its own, so the code in hand knows which it follows. On a
//! hypercube it need not.

use super::{Builder, Built};
use crate::ir::{Binary, Expr, NO_LINK, ToUsize, Word};
use crate::machine::fast::executor::require;
use crate::machine::fast::stencil::graph::{Id, Node};

impl Builder<'_> {
    pub(super) fn across(&mut self, offer: usize, link: Id, otherwise: Option<&Expr>) -> Built<Id> {
        let present = self.has_link(link)?;
        let is_sure = self.guard == present;
        let condition = if is_sure { self.graph.constant(1) } else { present };
        self.branch(condition, [true, false], |this, is_present| match (is_present, otherwise) {
            (true, _) => {
                let outer = this.over.replace(link);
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
        with: &dyn Fn(&mut Self, Id) -> Built<Id>,
    ) -> Built<Id> {
        match self.graph.nodes[link] {
            _ if !self.world.program().topology.is_grid() => with(self, link),
            Node::Const(_) => with(self, link),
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
        with: &dyn Fn(&mut Self, Id) -> Built<Id>,
    ) -> Built<Id> {
        if first.to_usize() == self.world.program().topology.links() {
            let none = self.graph.constant(NO_LINK);
            return with(self, none);
        }
        let candidate = self.graph.constant(first);
        let is_first = self.graph.binary(Binary::Eq, link, candidate);
        self.branch(is_first, [true, false], |this, is_first| match is_first {
            true => with(this, candidate),
            false => this.try_links(link, first + 1, with),
        })
    }

    /// A link's number, if it is one of a grid's.
    fn on_grid(&self, link: Id) -> Option<Word> {
        self.graph.value(link).filter(|_| self.world.program().topology.is_grid())
    }

    /// A source's word over a link. It is nonsense if that is absent.
    pub(super) fn load_over(&mut self, source: usize, link: Id) -> Id {
        let links = self.world.program().topology.links();
        self.node(match self.on_grid(link).map(|link| link.to_usize()) {
            Some(link) => Node::Load { source, link: Some(link).filter(|&link| link < links) },
            None => Node::Gather { source, index: link },
        })
    }

    /// The far end of a link that is there.
    pub(super) fn far_end(&mut self, node: Id, link: Id) -> Id {
        if let Some(link) = self.on_grid(link) {
            return self.node(Node::Neighbour(node, link));
        }
        let last = self.world.program().topology.links().max(1) as Word - 1;
        let [zero, one, last] = [0, 1, last].map(|word| self.graph.constant(word));
        let link = self.graph.binary(Binary::Max, link, zero);
        let link = self.graph.binary(Binary::Min, link, last);
        let bit = self.graph.binary(Binary::Shl, one, link);
        self.graph.binary(Binary::Xor, node, bit)
    }

    /// The far end of a link, or −1.
    pub(super) fn neighbour(&mut self, link: Id) -> Built<Id> {
        let (present, here, absent) = (self.has_link(link)?, self.here(), self.graph.constant(-1));
        let far = self.far_end(here, link);
        Ok(self.graph.select(present, far, absent))
    }

    pub(super) fn has_link(&mut self, link: Id) -> Built<Id> {
        let (topology, network) = (&self.world.program().topology, &self.world.state.network);
        let Some(link) = self.on_grid(link) else {
            require(network.is_whole(), "links of the hypercube have failed")?;
            let is_absent = self.graph.outside(link, 0, topology.links() as Word - 1);
            return Ok(self.graph.not(is_absent));
        };
        let (was_there, lost) = (self.had_link(link), network.lacking(link));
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
