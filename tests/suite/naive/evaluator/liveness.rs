//! Which locals a message has to carry with it.

use meshlang::ir::{Expr, LocalId, Node, Route, Stmt, Travel, Way};
use std::collections::{BTreeSet, HashMap};

type Live = BTreeSet<LocalId>;

/// For each travel of a route, the number of locals that are read after it starts.
pub fn carried(route: &Route) -> HashMap<*const Travel, usize> {
    let mut analysis = Analysis { handles: [route.packet].into(), across: HashMap::new() };
    analysis.before_all(&route.body, Live::new(), &Live::new());
    let count = |(&travel, live): (_, &Live)| (travel, live.difference(&analysis.handles).count());
    analysis.across.iter().map(count).collect()
}

struct Analysis {
    handles: Live,
    across: HashMap<*const Travel, Live>,
}

/// Each method goes from what is live after something to what is live before it.
impl Analysis {
    fn before_all(&mut self, stmts: &[Stmt], live: Live, at_break: &Live) -> Live {
        stmts.iter().rev().fold(live, |live, stmt| self.before(stmt, live, at_break))
    }

    fn before(&mut self, stmt: &Stmt, mut live: Live, at_break: &Live) -> Live {
        match stmt {
            Stmt::Set(local, _) | Stmt::Tick { into: local, .. } => _ = live.remove(local),
            Stmt::Break => return at_break.clone(),
            Stmt::If(condition, then, otherwise) => {
                let either = &self.before_all(then, live.clone(), at_break)
                    | &self.before_all(otherwise, live, at_break);
                return self.before_value(condition, either);
            }
            Stmt::Loop(body, _) => return self.before_loop(body, Live::new(), &live),
            Stmt::ForPackets { packet, body, .. } => {
                self.handles.insert(*packet);
                return self.before_loop(body, live.clone(), &live);
            }
            Stmt::Copy { packet, body, .. } => {
                self.handles.insert(*packet);
                return &live | &self.before_all(body, Live::new(), &Live::new());
            }
            Stmt::Travel(travel) => {
                live =
                    travel.priority.iter().fold(live, |live, part| self.before_value(part, live));
                live.remove(&travel.left);
                if let Way::Choose(choices) = &travel.way {
                    choices.crossed.inspect(|local| _ = live.remove(local));
                }
                let before = travel
                    .way
                    .exprs()
                    .into_iter()
                    .rev()
                    .fold(live.clone(), |live, expr| self.before_value(expr, live));
                let is_hop = matches!(travel.way, Way::Hop { .. } | Way::Choose(_));
                self.across.insert(travel, if is_hop { before.clone() } else { live });
                return before;
            }
            _ => {}
        }
        self.before_operands(Node::Stmt(stmt), live)
    }

    fn before_loop(&mut self, body: &[Stmt], mut at_top: Live, after: &Live) -> Live {
        loop {
            let more = &at_top | &self.before_all(body, at_top.clone(), after);
            if more == at_top {
                return at_top;
            }
            at_top = more;
        }
    }

    fn before_value(&mut self, expr: &Expr, mut live: Live) -> Live {
        match expr {
            Expr::Local(local) => _ = live.insert(*local),
            Expr::If(condition, then, otherwise) => {
                let either =
                    &self.before_value(then, live.clone()) | &self.before_value(otherwise, live);
                return self.before_value(condition, either);
            }
            Expr::Block(stmts, value) => {
                let live = self.before_value(value, live);
                return self.before_all(stmts, live, &Live::new());
            }
            _ => {}
        }
        self.before_operands(Node::Expr(expr), live)
    }

    fn before_operands(&mut self, node: Node, live: Live) -> Live {
        let mut operands = Vec::new();
        node.children(&mut |child| {
            operands.extend(if let Node::Expr(expr) = child { Some(expr) } else { None })
        });
        operands.into_iter().rev().fold(live, |live, operand| self.before_value(operand, live))
    }
}
