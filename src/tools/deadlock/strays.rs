//! The `node` columns of packets that may hold a number which is no processor.
//!
//! Only inputs are checked for range, so a program may keep −1 in one to mean "nowhere". Every value that
//! it writes there is bounded by interval arithmetic, whatever the order of its statements.

use super::routes::rule_of;
use crate::ir::{Binary, Expr, InputDefault, LocalId, Node, OpKind, Program, Slot, Span, Stmt};
use crate::ir::{Travel, Type, Uses, Way, Word};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The least and the greatest value. One that always fails has the greatest below the least.
type Bounds = [Word; 2];

const ANY: Bounds = [Word::MIN, Word::MAX];
const NEVER: Bounds = [Word::MAX, Word::MIN];

/// By column, the verb that may write such a number.
pub fn strays(program: &Program) -> BTreeMap<usize, Span> {
    let mut bounder = Bounder { program, sets: FxHashMap::default(), locals: FxHashMap::default() };
    let is_node = |columns: &[crate::ir::Column], column: usize| {
        columns.get(column).is_some_and(|it| it.ty == Type::Node)
    };
    let defaults = program.inputs.iter().filter_map(|input| match &input.default {
        InputDefault::Computed(block) => Some(block),
        InputDefault::Pattern { .. } | InputDefault::Empty => None,
    });
    let mut ops = Vec::new();
    for op in defaults.chain([&program.body]).flat_map(|block| block.iter()) {
        op.walk(&mut |op| ops.push(op));
    }
    let mut writes = Vec::new();
    for op in ops {
        if let OpKind::Exchange(it) = &op.kind {
            bounder.locals.extend(it.lo.iter().chain(&it.hi).map(|&local| (local, ANY)));
        }
        for statement in rule_of(op) {
            Node::Stmt(statement).walk(&mut |node| match node {
                Node::Stmt(Stmt::Push { queue, values, .. }) => {
                    let columns = &program.queues[queue.index()].columns;
                    let nodes = values.iter().enumerate().filter(|it| is_node(columns, it.0));
                    writes.extend(nodes.map(|(column, value)| (column, value, op.span)));
                }
                Node::Stmt(Stmt::StorePacket { column, value, .. })
                    if program.queues.iter().any(|it| is_node(&it.columns, *column)) =>
                {
                    writes.push((*column, value, op.span));
                }
                Node::Stmt(statement) => bounder.note(statement),
                Node::Expr(_) => {}
            });
        }
    }
    writes.retain(|&(_, value, _)| {
        let [least, greatest] = bounder.bounds(value);
        least < 0 || greatest >= program.topology.size() as Word
    });
    writes.into_iter().map(|(column, _, span)| (column, span)).collect()
}

struct Bounder<'a> {
    program: &'a Program,
    /// What is assigned to each local that has no entry in `locals` yet.
    sets: FxHashMap<LocalId, Vec<&'a Expr>>,
    locals: FxHashMap<LocalId, Bounds>,
}

fn hull([a, b]: Bounds, [c, d]: Bounds) -> Bounds {
    [a.min(c), b.max(d)]
}

impl<'a> Bounder<'a> {
    fn note(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Set(local, value) => self.sets.entry(*local).or_default().push(value),
            Stmt::Tick { into, .. } => _ = self.locals.insert(*into, ANY),
            Stmt::Travel(Travel { way: Way::Choose(choices), .. }) => {
                self.locals.extend(choices.crossed.map(|local| (local, ANY)));
            }
            _ => {}
        }
    }

    fn bounds(&mut self, expr: &Expr) -> Bounds {
        match expr {
            Expr::Const(word) => [*word; 2],
            Expr::Here | Expr::Packet(_, Slot::Src) => {
                [0, self.program.topology.size() as Word - 1]
            }
            Expr::Destination(table, _) => {
                let dims = &self.program.destinations[table.index()].dims;
                [0, dims.iter().product::<usize>() as Word - 1]
            }
            Expr::Random(bound, _) => [0, self.bounds(bound)[1].saturating_sub(1)],
            Expr::Table(table, ..) => {
                self.program.tables[table.index()].iter().map(|&it| [it; 2]).fold(NEVER, hull)
            }
            Expr::Local(local) => self.local(*local),
            Expr::Block(body, _) if matches!(body[..], [Stmt::Fail { .. }]) => NEVER,
            Expr::Block(_, value) => self.bounds(value),
            Expr::If(condition, a, b) => {
                let then = tested(condition, a).unwrap_or_else(|| self.bounds(a));
                hull(then, self.bounds(b))
            }
            Expr::Binary(op, a, b, _) => binary(*op, self.bounds(a), self.bounds(b)),
            _ => ANY,
        }
    }

    /// One that depends on itself has no bounds.
    fn local(&mut self, local: LocalId) -> Bounds {
        if let Some(&bounds) = self.locals.get(&local) {
            return bounds;
        }
        self.locals.insert(local, ANY);
        let Some(values) = self.sets.remove(&local) else { return ANY };
        let bounds = values.into_iter().map(|value| self.bounds(value)).fold([0, 0], hull);
        self.locals.insert(local, bounds);
        bounds
    }
}

/// The bounds that `0 <= value and value < end` gives, as `node_of` and `node_at` test them.
fn tested(condition: &Expr, value: &Expr) -> Option<Bounds> {
    let Expr::Binary(Binary::And, low, high, _) = condition else { return None };
    let (Expr::Binary(Binary::Le, least, a, _), Expr::Binary(Binary::Lt, b, end, _)) =
        (&**low, &**high)
    else {
        return None;
    };
    let (&Expr::Const(least), &Expr::Const(end)) = (&**least, &**end) else { return None };
    let is_value = **a == *value && **b == *value && !Uses::of_exprs([value]).random;
    is_value.then_some([least, end.saturating_sub(1)])
}

fn binary(op: Binary, a: Bounds, b: Bounds) -> Bounds {
    let corners = || {
        let results = a.into_iter().flat_map(|a| b.map(|b| op.apply(a, b)));
        results.map(|result| result.map_or(ANY, |it| [it; 2])).fold(NEVER, hull)
    };
    match op {
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Min | Binary::Max => corners(),
        Binary::Div if b[0] > 0 => corners(),
        Binary::Rem if b[0] > 0 => [0, b[1].saturating_sub(1)],
        Binary::And | Binary::Or | Binary::Xor if a[0].min(b[0]) >= 0 => {
            let bits = Word::BITS - a[1].max(b[1]).max(1).leading_zeros();
            [0, Word::MAX >> (Word::BITS - 1 - bits)]
        }
        _ => ANY,
    }
}
