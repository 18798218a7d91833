//! The rule of the model: whatever leaves a processor in a step, and the choice to send it, depends
//! only on what that processor held before the step. All of it counts toward words and ports.
//!
//! A rule is written from one processor's point of view, and so can seem to do better. These analyses
//! find what it really asks of the links: which values neighbours must [`show`](shown) without
//! knowing whether they are wanted, what is known too [`late`] to be sent, and which [`tags`] travel.

mod cuts;
mod landing;
mod late;
mod reads;
mod shown;
mod tags;
mod words;

pub use cuts::cuts_by_state;
pub use landing::lands_by_state;
pub use late::late_changes;
pub use reads::Reads;
pub use shown::{Offering, shown_by_neighbours};
pub use tags::Tags;
pub use words::most_words_by_link;

use super::{Expr, LocalId, Node, OpKind, Ports, Program, QueueId, Route, Span, Stmt, Uses};
use crate::source::Diagnostic;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Refuses what can be seen to break the rule before the run, and finds the tags that travel.
pub fn enforce(program: &mut Program) -> Result<(), Diagnostic> {
    let mut verdict = Ok(());
    for op in program.body.iter() {
        op.walk(&mut |op| {
            if verdict.is_ok() {
                verdict = check_verb(program, &op.kind);
            }
        });
    }
    verdict?;
    program.tags = Tags::of(program)?;
    Ok(())
}

fn check_verb(program: &Program, verb: &OpKind) -> Result<(), Diagnostic> {
    let topology = &program.topology;
    match verb {
        OpKind::Step(step) if !step.offers.is_empty() => {
            late_changes(&step.rule.body)?;
            if topology.ports != Ports::All {
                shown_by_neighbours(&step.rule.body, topology)?;
            }
        }
        OpKind::Route(route) if topology.ports != Ports::All => {
            if let Some(span) = first_across(&route.body) {
                return Err(Diagnostic::at(span, "`@` in a `hop` needs a machine with all ports").hint(
                    "a neighbour cannot know when a packet will ask, so it sends in every step, which would \
                     take its only port; exchange the values in a `step`, and keep them in a `var`",
                ));
            }
        }
        _ => {}
    }
    Ok(())
}

fn first_across(body: &[Stmt]) -> Option<Span> {
    let mut first = None;
    for statement in body {
        Node::Stmt(statement).walk(&mut |node| {
            if let Node::Expr(Expr::Across { span, .. }) = node {
                first.get_or_insert(*span);
            }
        });
    }
    first
}

impl Route {
    /// Whether another packet's itinerary could change the condition of one of its `wait`s. Such a
    /// wait is tested only once the others have run on.
    pub fn waits_on_others(&self, condition: &Expr) -> bool {
        let reads = Uses::of_exprs([condition]);
        let reads_packet =
            Node::Expr(condition).any(|it| matches!(it, Node::Expr(Expr::Packet(..))));
        let edits_others = || {
            let uses = Uses::of_body(&self.body);
            uses.edits_packets && !uses.queues_read.is_empty()
        };
        !reads.fields_read.is_empty()
            || !reads.queues_read.is_empty()
            || reads_packet && edits_others()
    }
}

/// The queues from which the packet in each local may come.
#[derive(Clone, Default)]
struct Handles(FxHashMap<LocalId, BTreeSet<QueueId>>);

impl Handles {
    fn bind(&mut self, local: LocalId, queues: impl IntoIterator<Item = QueueId>) {
        self.0.entry(local).or_default().extend(queues);
    }

    /// Takes in every binding of some code.
    fn learn<'a>(&mut self, code: impl Iterator<Item = Node<'a>> + Clone) {
        // Twice, for a handle that a loop passes back to its start.
        for node in code.clone().chain(code) {
            node.walk(&mut |node| match node {
                Node::Stmt(
                    Stmt::ForPackets { queue, packet, .. } | Stmt::Sort { queue, packet, .. },
                ) => self.bind(*packet, [*queue]),
                Node::Stmt(Stmt::Set(local, value)) => {
                    let queues = self.queues(value);
                    if !queues.is_empty() {
                        self.bind(*local, queues);
                    }
                }
                _ => {}
            });
        }
    }

    fn queues(&self, handle: &Expr) -> BTreeSet<QueueId> {
        match handle {
            Expr::Nth(queue, ..) => [*queue].into(),
            Expr::Local(local) => self.0.get(local).cloned().unwrap_or_default(),
            Expr::If(_, then, otherwise) => &self.queues(then) | &self.queues(otherwise),
            Expr::Block(_, value) => self.queues(value),
            _ => BTreeSet::new(),
        }
    }
}
