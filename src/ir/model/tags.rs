//! A packet's *tags*, `id` and `src`. Observers see them for free. But if a processor may read one after
//! the packet has moved, it must have come along, and is a word on every link.

use super::Handles;
use super::late::length_varies;
use crate::ir::{
    Expr, InputDefault, InputTarget, Items, Node, Op, OpId, OpKind, Program, QueueId, Route, Slot,
    Span, Stmt, Way,
};
use crate::source::Diagnostic;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// For each verb and queue, how many tags cross with each packet, if any.
#[derive(Clone, Debug, Default)]
pub struct Tags(FxHashMap<(OpId, QueueId), usize>);

/// Queues, each with whether its tag `id` is meant, rather than `src`, and with where that is read.
type Reads = BTreeMap<(QueueId, bool), Span>;

impl Program {
    /// The words of a packet of `queue` as the verb `op` moves it.
    pub fn packet_words(&self, op: OpId, queue: QueueId) -> usize {
        self.queues[queue.index()].columns.len() + self.tags.0.get(&(op, queue)).unwrap_or(&0)
    }
}

impl Tags {
    pub(super) fn of(program: &Program) -> Result<Self, Diagnostic> {
        let mut analysis = Analysis { program, sources: BTreeMap::new(), tags: Self::default() };
        if !program.queues.is_empty() {
            analysis.find_sources();
            let reads = analysis.block(&program.body, Reads::new());
            refuse_ranks(program, &reads)?;
        }
        Ok(analysis.tags)
    }
}

/// An input's packets are numbered across the machine. If processors decide how many there are, that
/// number is a prefix sum which nobody has paid for.
fn refuse_ranks(program: &Program, reads: &Reads) -> Result<(), Diagnostic> {
    for input in &program.inputs {
        let (InputTarget::Queue(queue), InputDefault::Computed(block)) =
            (&input.target, &input.default)
        else {
            continue;
        };
        let Some(&span) = reads.get(&(*queue, true)) else { continue };
        let mut varies = false;
        for op in block.iter() {
            op.walk(&mut |op| {
                varies |=
                    matches!(&op.kind, OpKind::Each(rule) if length_varies(&rule.body, *queue))
            });
        }
        if varies {
            let message =
                format!("no processor can know the `id`s of the packets of `{}`", input.name);
            return Err(Diagnostic::at(span, message).hint(format!(
                "they number its packets across the machine, and how many `{}` has depends on state or chance; \
                 give each packet a field that its processor can work out, or compute a prefix sum with `std/scan`",
                input.name
            )));
        }
    }
    Ok(())
}

struct Analysis<'a> {
    program: &'a Program,
    /// By queue: those whose packets, or their tags, are put straight into it.
    sources: BTreeMap<QueueId, BTreeSet<QueueId>>,
    tags: Tags,
}

impl<'a> Analysis<'a> {
    fn find_sources(&mut self) {
        self.each_op(&self.program.body, &mut |this, op| {
            let (code, handles) = code_of(op);
            for node in code {
                node.walk(&mut |node| {
                    if let Node::Stmt(
                        Stmt::Move { packet, queue, .. }
                        | Stmt::Push { queue, like: Some(packet), .. },
                    ) = node
                    {
                        this.sources.entry(*queue).or_default().extend(handles.queues(packet));
                    }
                });
            }
        });
    }

    /// Visits every op that the machine runs.
    fn each_op(&mut self, block: &'a [Op], visit: &mut dyn FnMut(&mut Self, &'a Op)) {
        for op in block {
            visit(self, op);
            self.blocks_of(op).into_iter().for_each(|block| self.each_op(block, visit));
        }
    }

    fn blocks_of(&self, op: &'a Op) -> Vec<&'a [Op]> {
        match &op.kind {
            OpKind::Observe(_) => Vec::new(),
            OpKind::Load(input) => match &self.program.inputs[input.index()].default {
                InputDefault::Computed(block) => vec![block],
                _ => Vec::new(),
            },
            _ => op.blocks().into_iter().map(|block| &block[..]).collect(),
        }
    }

    /// From what may be read after the block, to what may be read from its start on.
    fn block(&mut self, block: &'a [Op], after: Reads) -> Reads {
        block.iter().rev().fold(after, |after, op| self.op(op, after))
    }

    fn op(&mut self, op: &'a Op, mut later: Reads) -> Reads {
        let blocks = self.blocks_of(op);
        if matches!(op.kind, OpKind::For { .. } | OpKind::Loop(_) | OpKind::Together(_)) {
            // Any part of these may come after any other.
            for block in &blocks {
                self.each_op(block, &mut |this, op| {
                    let (code, handles) = code_of(op);
                    this.note_reads(code, &handles, op.span, &mut later);
                });
            }
        }
        let befores: Vec<_> =
            blocks.into_iter().map(|block| self.block(block, later.clone())).collect();
        later.extend(befores.into_iter().flatten());

        let (code, handles) = code_of(op);
        // What the verb itself reads of a packet that has crossed.
        let afar = match &op.kind {
            OpKind::Route(route) => after_setting_out(route),
            OpKind::Exchange(_) => code.clone(),
            _ => Vec::new(),
        };
        self.note_reads(afar, &handles, op.span, &mut later);
        if matches!(op.kind, OpKind::Step(_) | OpKind::Exchange(_) | OpKind::Route(_)) {
            later
                .keys()
                .for_each(|&(queue, _)| *self.tags.0.entry((op.id, queue)).or_default() += 1);
        }
        self.note_reads(code, &handles, op.span, &mut later);
        later
    }

    fn note_reads(&self, code: Vec<Node>, handles: &Handles, span: Span, reads: &mut Reads) {
        for node in code {
            node.walk(&mut |node| {
                let Node::Expr(Expr::Packet(packet, tag @ (Slot::Id | Slot::Src))) = node else {
                    return;
                };
                let mut open = Vec::from_iter(handles.queues(packet));
                while let Some(queue) = open.pop() {
                    if reads.insert((queue, *tag == Slot::Id), span).is_none() {
                        open.extend(self.sources.get(&queue).into_iter().flatten());
                    }
                }
            });
        }
    }
}

/// The code that processors run for an op, and its handles.
fn code_of(op: &Op) -> (Vec<Node<'_>>, Handles) {
    let mut handles = Handles::default();
    let (exprs, body): (Vec<&Expr>, &[Stmt]) = match &op.kind {
        OpKind::Each(rule) => (Vec::new(), &rule.body),
        OpKind::Barrier { condition, .. } => (vec![condition], &[]),
        OpKind::Step(step) => (step.offers.iter().collect(), &step.rule.body),
        OpKind::Exchange(exchange) => {
            if let Items::Packets { queue, .. } = exchange.items {
                exchange
                    .lo
                    .iter()
                    .chain(&exchange.hi)
                    .for_each(|&local| handles.bind(local, [queue]));
            }
            let exprs = exchange.at_ends().into_iter().chain(exchange.compared()).collect();
            (exprs, exchange.meet.as_deref().unwrap_or_default())
        }
        OpKind::Route(route) => {
            handles.bind(route.packet, [route.queue]);
            for statement in &route.body {
                Node::Stmt(statement).walk(&mut |node| {
                    if let Node::Stmt(Stmt::Copy { packet, .. }) = node {
                        handles.bind(*packet, [route.queue]);
                    }
                });
            }
            let keys = route.bundles.iter().flat_map(|bundles| &bundles.keys);
            (
                route.filter.iter().chain(&route.flits).chain(&route.offers).chain(keys).collect(),
                &route.body,
            )
        }
        _ => (Vec::new(), &[]),
    };
    let code: Vec<_> =
        exprs.into_iter().map(Node::Expr).chain(body.iter().map(Node::Stmt)).collect();
    handles.learn(code.iter().copied());
    (code, handles)
}

/// The code of a route that may run for a packet that has crossed a link, or look at such a packet.
fn after_setting_out(route: &Route) -> Vec<Node<'_>> {
    fn visit<'a>(body: &'a [Stmt], mut has_left: bool, found: &mut Vec<Node<'a>>) -> bool {
        for statement in body {
            let node = Node::Stmt(statement);
            match statement {
                _ if has_left => found.push(node),
                Stmt::If(_, then, otherwise) => {
                    has_left = visit(then, false, found) | visit(otherwise, false, found)
                }
                Stmt::Copy { body, .. } => _ = visit(body, false, found),
                // A `toward`'s priority is evaluated all along the way; all else of a travel is
                // evaluated before it crosses.
                Stmt::Travel(travel) => {
                    if let Way::Toward { .. } = travel.way {
                        found.extend(travel.priority.iter().map(Node::Expr));
                    }
                    has_left = !matches!(travel.way, Way::Wait { .. } | Way::Land);
                }
                _ if node.any(|it| matches!(it, Node::Stmt(Stmt::Travel(_)))) => {
                    found.push(node);
                    has_left = true;
                }
                _ => {}
            }
        }
        has_left
    }
    let mut found: Vec<_> = route.offers.iter().map(Node::Expr).collect();
    // A packet that has yet to leave can look at others that have come.
    let looks_round = |it| {
        Node::Stmt(it)
            .any(|it| matches!(it, Node::Expr(Expr::Nth(..)) | Node::Stmt(Stmt::ForPackets { .. })))
    };
    let waits = |it| {
        Node::Stmt(it).any(|it| matches!(it, Node::Stmt(Stmt::Travel(travel)) if !matches!(travel.way, Way::Toward { .. })))
    };
    visit(
        &route.body,
        route.body.iter().any(looks_round) && route.body.iter().any(waits),
        &mut found,
    );
    found
}
