//! The names of a graph's links.
//!
//! They are the fields of whatever record its `links:` gives, which only evaluation can tell. So
//! where there may be a graph, the field of any record passes here, and is looked at where it is used.

use super::*;

impl Resolver<'_> {
    pub(super) fn may_be_a_link(&self, name: &str) -> bool {
        let units = self.modules.units.iter().filter(|unit| unit.file != PRELUDE);
        let mut statements = units.flat_map(|unit| &unit.module.stmts);
        let is_graph = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Machine(it) if has_graph(it));
        let has_field = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Record { fields, .. } => fields.iter().any(|field| field.name.text == name),
            _ => false,
        };
        let is_library = !self.modules.unit(self.position.file).has_machine;
        (is_library || statements.clone().any(is_graph)) && statements.any(has_field)
    }
}

fn has_graph(machine: &Expr) -> bool {
    let within = |block: &Block| {
        block.stmts.iter().any(|stmt| matches!(&stmt.kind, StmtKind::Expr(it) if has_graph(it)))
    };
    match &machine.kind {
        ExprKind::Call(name, _) => name.text == Builtin::Graph.name(),
        ExprKind::If { then, otherwise, .. } => {
            within(then) || otherwise.as_deref().is_some_and(has_graph)
        }
        ExprKind::Block(block) => within(block),
        _ => false,
    }
}
