//! `link_load` and `max_link_load`. Counting them keeps a run off most fast paths.

use super::*;

/// A session cannot know what a later entry will ask, so it counts while stepping is quick.
const MOST_PROCESSORS_COUNTED_UNASKED: usize = 256;

impl<'a> Checker<'a> {
    pub fn max_link_load(&mut self, name: &str, span: Span) -> Res<Scalar> {
        self.observers_only(name, span)?;
        self.program.counts_link_loads = true;
        let register = self.storage.add_register(false, Blame::Run);
        self.emit_op(span, OpKind::MaxLinkLoad(register));
        Ok(Scalar::new(Type::Int, Expr::Register(register)))
    }

    pub fn link_load(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        // This op is what fails where loads were not counted.
        self.max_link_load(call.name, call.span)?;
        let link = self.arg(call.only("l")?)?;
        self.pure(Purity::Expression, call.span, |this| {
            let link = this.confined(&link, call.span)?;
            Ok(Scalar::new(Type::Int, Expr::LinkLoad(link.operand())).into())
        })
    }

    pub fn counts_link_loads_unasked(&self) -> bool {
        matches!(self.job.purpose, Purpose::Session { .. })
            && self.program.topology.size() <= MOST_PROCESSORS_COUNTED_UNASKED
    }
}
