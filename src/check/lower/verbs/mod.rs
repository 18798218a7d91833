//! The verbs that take time, and what their rules do with packets.

mod exchange;
mod packets;
mod pardo;
mod route;
mod step;
mod travel;

use super::*;

/// The `step`, `exchange` or `route` being built.
#[derive(Default)]
pub struct Verb {
    pub offers: Vec<Expr>,
    pub view: Option<Rc<View>>,
    /// What a route's packets hold.
    pub contents: Option<Rc<Shape>>,
    /// Inside `copy`: the handles of the originals, and their words when the copy was made.
    pub originals: Vec<(LocalId, Vec<Scalar>)>,
    /// Inside a `pardo`.
    pub accesses: Option<pardo::Accesses>,
}

impl<'a> Checker<'a> {
    /// Builds a verb that takes time, and emits it.
    pub fn timed(&mut self, span: Span, build: impl FnOnce(&mut Self) -> Res<OpKind>) -> Res<()> {
        self.verb = Verb { view: Some(self.current(span)?), ..Verb::default() };
        let kind = build(self);
        self.verb = Verb::default();
        let kind = kind?;
        self.note_pause(self.blocks.next_id());
        self.emit_op(span, kind);
        Ok(())
    }
}
