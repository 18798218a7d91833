//! What a rule knows too late to send.
//!
//! A value read with `@` arrives in the same step in which packets leave. So it, and everything that
//! depends on it, is *late*: it must not choose a `send`, nor leave in a packet. The first is refused
//! here. Which packets leave is known only in the run, so a packet that is changed late is held there.

use super::Handles;
use crate::ir::{Expr, FieldId, LocalId, Node, Place, QueueId, Slot, Span, Stmt};
use crate::source::Diagnostic;
use std::collections::BTreeSet;

/// The statements that make, change or move a packet by what arrives in the step.
pub fn late_changes(body: &[Stmt]) -> Result<Vec<&Stmt>, Diagnostic> {
    let mut flow = Flow::new(body, |node| matches!(node, Node::Expr(Expr::Across { .. })));
    flow.statements(body, false);
    match flow.late_send {
        None => Ok(flow.changes),
        Some(span) => Err(Diagnostic::at(span, "this `send` depends on what `@` reads in the same step").hint(
            "a packet leaves while the neighbour's value arrives: keep the value in a `var`, and send in the next step",
        )),
    }
}

/// Whether the number of packets that a rule leaves in `queue` depends on state or on chance.
pub(super) fn length_varies(body: &[Stmt], queue: QueueId) -> bool {
    let mut flow = Flow::new(body, |node| {
        use Expr::*;
        matches!(
            node,
            Node::Expr(Field(_) | Count(_) | Nth(..) | Random(..))
                | Node::Stmt(Stmt::ForPackets { .. })
        )
    });
    flow.statements(body, false);
    flow.late.lists.contains(&queue)
}

/// What is late at one point of the rule.
#[derive(Clone, Default, PartialEq)]
struct Late {
    locals: BTreeSet<LocalId>,
    fields: BTreeSet<FieldId>,
    columns: BTreeSet<Column>,
    /// Queues of which it is late which packets they hold, or in what order.
    lists: BTreeSet<QueueId>,
    /// Those among them that lost a packet, with the handle by which they did.
    removals: BTreeSet<(QueueId, Option<LocalId>)>,
    /// Whether it is late that the innermost loop goes on at all.
    going_on: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Column {
    queue: QueueId,
    column: usize,
    whose: Whose,
}

/// A loop over a queue visits each packet once, so a round cannot read what earlier ones did to theirs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Whose {
    Any,
    ThisRound(LocalId),
    EarlierRound(LocalId),
}

impl Late {
    fn join(&mut self, other: Self) {
        self.locals.extend(other.locals);
        self.fields.extend(other.fields);
        self.columns.extend(other.columns);
        self.lists.extend(other.lists);
        self.removals.extend(other.removals);
        self.going_on |= other.going_on;
    }

    fn relabel(&mut self, from: Whose, to: Whose) {
        let relabel = |it: Column| if it.whose == from { Column { whose: to, ..it } } else { it };
        self.columns = self.columns.iter().copied().map(relabel).collect();
    }
}

struct Flow<'a> {
    is_source: fn(Node) -> bool,
    handles: Handles,
    late: Late,
    /// For each enclosing loop: what is late where it is left.
    exits: Vec<Late>,
    changes: Vec<&'a Stmt>,
    late_send: Option<Span>,
}

impl<'a> Flow<'a> {
    fn new(body: &[Stmt], is_source: fn(Node) -> bool) -> Self {
        let mut handles = Handles::default();
        handles.learn(body.iter().map(Node::Stmt));
        Self {
            is_source,
            handles,
            late: Late::default(),
            exits: Vec::new(),
            changes: Vec::new(),
            late_send: None,
        }
    }

    /// `guarded` says that it is late whether the code runs.
    fn statements(&mut self, body: &'a [Stmt], guarded: bool) {
        for statement in body {
            self.statement(statement, guarded || self.late.going_on);
        }
    }

    fn statement(&mut self, statement: &'a Stmt, guarded: bool) {
        match statement {
            Stmt::If(condition, then, otherwise) => {
                let guarded = self.expr(condition, guarded) || guarded;
                let before = self.late.clone();
                self.statements(then, guarded);
                let after_then = std::mem::replace(&mut self.late, before);
                self.statements(otherwise, guarded);
                self.late.join(after_then);
            }
            Stmt::Loop(body, _) => self.repeat(|this| this.statements(body, guarded)),
            Stmt::ForPackets { queue, packet, body } => {
                let is_source = (self.is_source)(Node::Stmt(statement));
                self.visit(*queue, *packet, body, guarded || is_source)
            }
            Stmt::Break => {
                self.late.going_on |= guarded;
                self.exits.last_mut().into_iter().for_each(|exit| exit.join(self.late.clone()));
            }
            _ => {
                let is_late = self.operands(Node::Stmt(statement), guarded) || guarded;
                self.apply(statement, is_late, guarded);
            }
        }
    }

    /// The effect of a statement that holds no others.
    fn apply(&mut self, statement: &'a Stmt, is_late: bool, guarded: bool) {
        match statement {
            Stmt::Set(local, _) => self.set(*local, is_late),
            Stmt::Store(Place { field, index: None, .. }, _) if !is_late => {
                _ = self.late.fields.remove(field)
            }
            Stmt::Store(place, _) => self.late.fields.extend(is_late.then_some(place.field)),
            Stmt::Tick { place, into, .. } => {
                self.late.fields.extend(is_late.then_some(place.field));
                self.set(*into, self.late.fields.contains(&place.field));
            }
            Stmt::Send { span, .. } if is_late => _ = self.late_send.get_or_insert(*span),
            Stmt::StorePacket { packet, column, .. } if is_late => {
                let whose = local_of(packet).map_or(Whose::Any, Whose::ThisRound);
                let edited = |queue| Column { queue, column: *column, whose };
                self.late.columns.extend(self.handles.queues(packet).into_iter().map(edited));
                self.hold(statement);
            }
            Stmt::Push { queue, values, .. } if is_late => {
                let column = |column| Column { queue: *queue, column, whose: Whose::Any };
                self.late.columns.extend((0..values.len()).map(column));
                self.late.lists.extend(guarded.then_some(*queue));
                self.hold(statement);
            }
            Stmt::Move { packet, queue, .. } => {
                let sources = self.handles.queues(packet);
                let late = self.late.columns.iter().filter(|it| sources.contains(&it.queue));
                let moved: Vec<_> =
                    late.map(|&it| Column { queue: *queue, whose: Whose::Any, ..it }).collect();
                self.late.columns.extend(moved);
                local_of(packet).into_iter().for_each(|local| self.handles.bind(local, [*queue]));
                if is_late {
                    self.remove(packet);
                    self.late.lists.insert(*queue);
                    self.hold(statement);
                }
            }
            Stmt::Drop { packet, .. } if is_late => self.remove(packet),
            Stmt::Sort { queue, .. } if is_late => _ = self.late.lists.insert(*queue),
            _ => {}
        }
    }

    fn set(&mut self, local: LocalId, is_late: bool) {
        if is_late {
            self.late.locals.insert(local);
        } else {
            self.late.locals.remove(&local);
        }
    }

    fn hold(&mut self, statement: &'a Stmt) {
        if self.changes.iter().all(|&known| !std::ptr::eq(known, statement)) {
            self.changes.push(statement);
        }
    }

    fn remove(&mut self, packet: &Expr) {
        for queue in self.handles.queues(packet) {
            self.late.lists.insert(queue);
            self.late.removals.insert((queue, local_of(packet)));
        }
    }

    fn visit(&mut self, queue: QueueId, packet: LocalId, body: &'a [Stmt], guarded: bool) {
        let guarded = guarded || self.late.lists.contains(&queue);
        self.repeat(|this| {
            // A packet that has left by its turn is skipped.
            let skips =
                this.late.removals.iter().any(|&(from, by)| from == queue && by != Some(packet));
            this.set(packet, guarded || skips || this.late.going_on);
            this.statements(body, guarded || skips);
            this.late.relabel(Whose::ThisRound(packet), Whose::EarlierRound(packet));
        });
        self.late.relabel(Whose::ThisRound(packet), Whose::Any);
        self.late.relabel(Whose::EarlierRound(packet), Whose::Any);
    }

    /// Runs rounds until nothing more becomes late.
    fn repeat(&mut self, round: impl Fn(&mut Self)) {
        let outer = self.late.going_on;
        self.exits.push(Late::default());
        loop {
            let before = self.late.clone();
            round(self);
            self.late.join(before.clone());
            if self.late == before {
                break;
            }
        }
        self.late.join(self.exits.pop().unwrap_or_default());
        self.late.going_on = outer;
    }

    /// Whether the value is late.
    fn expr(&mut self, expr: &'a Expr, guarded: bool) -> bool {
        match expr {
            Expr::If(condition, then, otherwise) => {
                let is_late = self.expr(condition, guarded);
                let before = self.late.clone();
                let then = self.expr(then, guarded || is_late);
                let after_then = std::mem::replace(&mut self.late, before);
                let otherwise = self.expr(otherwise, guarded || is_late);
                self.late.join(after_then);
                is_late || then || otherwise
            }
            Expr::Block(body, value) => {
                self.statements(body, guarded);
                self.expr(value, guarded)
            }
            _ => self.operands(Node::Expr(expr), guarded) || self.reads_late(expr),
        }
    }

    fn operands(&mut self, node: Node<'a>, guarded: bool) -> bool {
        let mut is_late = false;
        node.children(&mut |child| {
            if let Node::Expr(operand) = child {
                is_late |= self.expr(operand, guarded);
            }
        });
        is_late
    }

    fn reads_late(&self, expr: &Expr) -> bool {
        match expr {
            _ if (self.is_source)(Node::Expr(expr)) => true,
            Expr::Local(local) => self.late.locals.contains(local),
            Expr::Field(place) => self.late.fields.contains(&place.field),
            Expr::Count(queue) | Expr::Nth(queue, ..) => self.late.lists.contains(queue),
            Expr::Packet(packet, Slot::Column(column)) => {
                let queues = self.handles.queues(packet);
                let others = local_of(packet).map(Whose::EarlierRound);
                let is_read = |it: &Column| {
                    it.column == *column && queues.contains(&it.queue) && Some(it.whose) != others
                };
                self.late.columns.iter().any(is_read)
            }
            _ => false,
        }
    }
}

fn local_of(handle: &Expr) -> Option<LocalId> {
    if let Expr::Local(local) = handle { Some(*local) } else { None }
}
