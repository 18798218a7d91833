//! Turns an oblivious program into one that runs on labels and reports every pair that it compares.

use super::follow::Follower;
use super::oblivious::{Flow, fields_of, refusal};
use super::queues::{Port, SHUFFLED};
use crate::ir::{
    self, Binary, Block, Exchange, Expr, FieldId, InputDefault, Items, Op, OpId, OpKind,
};
use crate::ir::{CollectionId, LocalId, Query, QueueId, Slot, Word};
use crate::ir::{Order, Place, Program, Role, Rule, Span, Stmt, Storage, Type};
use crate::source::Diagnostic;
use std::sync::Arc;

pub struct Rewriter<'a> {
    program: &'a Program,
    flow: &'a Flow<'a>,
    follower: &'a mut Follower,
    /// A new field: whether this processor has just compared.
    compared: FieldId,
    next_op: u32,
}

impl<'a> Rewriter<'a> {
    pub fn rewrite(
        program: &'a Program,
        ops: &[Op],
        flow: &'a Flow<'a>,
        follower: &'a mut Follower,
    ) -> Result<Program, Diagnostic> {
        let mut labelled = Program { outputs: Vec::new(), ..program.clone() };
        labelled.inputs.iter_mut().for_each(|input| input.default = InputDefault::Empty);
        for field in &flow.fields {
            let role = &mut labelled.fields[field.index()].role;
            if *role == Role::Hidden {
                *role = Role::State;
            }
        }
        let compared = FieldId(labelled.fields.len() as u32);
        let name = "compared".to_string();
        labelled.fields.push(ir::Field { name, ty: Type::Bool, len: None, role: Role::Hidden });

        let port = |_| ir::Collection { name: String::new(), ty: Type::Int };
        labelled.collections.extend(Port::ALL.map(port));

        let mut rewriter = Self { program, flow, follower, compared, next_op: 0 };
        let declare = OpKind::Declare { storage: vec![Storage::Field(compared)], words: 0 };
        let declare = rewriter.op(Span::default(), declare);
        labelled.body = [declare].into_iter().chain(rewriter.block(ops)?.iter().cloned()).collect();
        Ok(labelled)
    }

    fn op(&mut self, span: Span, kind: OpKind) -> Op {
        self.next_op += 1;
        Op { id: OpId(self.next_op), span, kind }
    }

    fn block(&mut self, ops: &[Op]) -> Result<Block, Diagnostic> {
        let mut block = Vec::new();
        for op in ops {
            let (mut kind, mut report, mut aging) = (op.kind.clone(), None, None);
            match &mut kind {
                OpKind::Observe(_) => continue,
                OpKind::Block(body)
                | OpKind::Loop(body)
                | OpKind::Phase(_, body)
                | OpKind::For { body, .. } => *body = self.block(body)?,
                OpKind::If(_, then, otherwise) => {
                    (*then, *otherwise) = (self.block(then)?, self.block(otherwise)?);
                }
                OpKind::Together(branches) => {
                    self.refuse_meddling(branches)?;
                    for branch in branches {
                        *branch = self.block(branch)?;
                    }
                }
                OpKind::Exchange(exchange) => {
                    report = self.exchange_packets(exchange, op.span)?;
                    aging = self.exchange(exchange, op.span)?;
                }
                _ => {}
            }
            let [report, aging] = [report, aging].map(|rule| rule.map(OpKind::Each));
            for kind in [report, Some(kind), aging].into_iter().flatten() {
                block.push(self.op(op.span, kind));
            }
        }
        Ok(block.into())
    }

    /// Packets are followed from the start of their exchange, so no other branch may touch anything
    /// until it ends, except by comparing too.
    fn refuse_meddling(&self, branches: &[Block]) -> Result<(), Diagnostic> {
        let (mut comparing, mut meddling) = (Vec::new(), Vec::new());
        for (branch, ops) in branches.iter().enumerate() {
            let mut note = |op: &Op| match &op.kind {
                OpKind::Exchange(it) if self.flow.compares_packets(it) => comparing.push(branch),
                OpKind::Step(step) if step.rule.body.is_empty() => {}
                OpKind::Exchange(_) | OpKind::Step(_) | OpKind::Each(_) => {
                    meddling.push((branch, op.span))
                }
                _ => {}
            };
            ops.iter().for_each(|op| op.walk(&mut note));
        }
        match meddling.iter().find(|(branch, _)| comparing.iter().any(|other| other != branch)) {
            Some(&(_, span)) => {
                Err(refusal(span, "this runs while another branch compares packets"))
            }
            None => Ok(()),
        }
    }

    /// Makes an exchange that compares keys in packets order their labels, and gives the rule by
    /// which the ends of any exchange of packets report before it starts.
    fn exchange_packets(
        &mut self,
        exchange: &mut Exchange,
        span: Span,
    ) -> Result<Option<Rule>, Diagnostic> {
        let (Items::Packets { queue, slots }, true) = (&exchange.items, self.flow.shuffles_packets)
        else {
            return Ok(None);
        };
        let compares = self.flow.compares_packets(exchange);
        let order = if compares { self.flow.key_of(exchange, span)? } else { Vec::new() };
        let number = Expr::Const(self.follower.add_exchange(span, order) as Word);
        let write = Statements { first_port: self.follower.first_port, span };
        let partner = Expr::Network(Query::Neighbour, exchange.link.clone().into(), span);
        let is_paired = write.binary(Binary::Le, Expr::Const(0), partner.clone());
        let body = if compares {
            let mut visit = Vec::new();
            for column in 0..self.program.queues[queue.index()].columns.len() {
                let mut value = Expr::Const(SHUFFLED);
                if self.flow.columns.contains(&column) {
                    visit.push(write.report(Port::Word, write.field(column)));
                    let per_age = Expr::Const(self.follower.labels.per_age());
                    value = write.binary(Binary::Add, write.field(column), per_age);
                }
                visit.push(Stmt::StorePacket { packet: write.packet(), column, value });
            }
            let label = self.flow.columns.first().map(|&column| Slot::Column(column));
            let label = label.map(|slot| Expr::Packet(Expr::Local(exchange.lo[0]).into(), slot));
            exchange.order = Order::Key(label.into_iter().collect());
            vec![
                write.report(Port::Exchange, number),
                write.report(Port::Queue, Expr::Const(queue.0.into())),
                write.report(Port::Slots, slots.clone()),
                Stmt::If(
                    exchange.low.clone(),
                    vec![write.report(Port::Above, partner)],
                    Vec::new(),
                ),
                write.visit(*queue, visit),
            ]
        } else {
            let test = |column| {
                let is_shuffled =
                    write.binary(Binary::Eq, write.field(column), Expr::Const(SHUFFLED));
                Stmt::If(
                    is_shuffled,
                    vec![write.report(Port::Shuffled, number.clone())],
                    Vec::new(),
                )
            };
            vec![write.visit(*queue, fields_of(exchange).into_iter().flatten().map(test).collect())]
        };
        let body = vec![Stmt::If(is_paired, body, Vec::new())];
        Ok(Some(Rule { domain: exchange.domain.clone(), body }))
    }

    /// Makes an exchange that compares keys trade always, and gives the rule that ages its labels.
    fn exchange(
        &mut self,
        exchange: &mut Exchange,
        span: Span,
    ) -> Result<Option<Rule>, Diagnostic> {
        let places = match (&exchange.items, &exchange.order) {
            (_, Order::Swap(_)) | (Items::Packets { .. }, _) => return Ok(None),
            (Items::Places { places, .. }, _) if !self.flow.carries_keys(places) => {
                return Ok(None);
            }
            (Items::Places { places, .. }, _) => places.clone(),
        };
        // No variable's name is a number, so the events of this exchange can be told from others.
        let name = self.follower.add_exchange(span, self.flow.key_of(exchange, span)?).to_string();
        let age = |place: &Place| {
            let operands =
                [Expr::Field(place.clone()), Expr::Const(self.follower.labels.per_age())];
            let [label, older] = operands.map(Arc::new);
            Stmt::Store(place.clone(), Expr::Binary(Binary::Add, label, older, span))
        };
        let compared = Expr::Field(Place { field: self.compared, index: None, span });
        let body = vec![Stmt::If(compared, places.iter().map(age).collect(), Vec::new())];
        exchange.items = Items::Places { name, places };
        exchange.order = Order::Compare(Expr::Const(1));
        exchange.traded = Some(self.compared);
        Ok(Some(Rule { domain: exchange.domain.clone(), body }))
    }
}

/// Writes the statements of a report on one packet after another.
struct Statements {
    first_port: usize,
    span: Span,
}

impl Statements {
    fn report(&self, port: Port, value: Expr) -> Stmt {
        let collection = CollectionId((self.first_port + port as usize) as u32);
        Stmt::Observe { collection, value, span: self.span }
    }

    fn visit(&self, queue: QueueId, body: Vec<Stmt>) -> Stmt {
        Stmt::ForPackets { queue, packet: LocalId::scratch(0), body }
    }

    fn packet(&self) -> Expr {
        Expr::Local(LocalId::scratch(0))
    }

    fn field(&self, column: usize) -> Expr {
        Expr::Packet(self.packet().into(), Slot::Column(column))
    }

    fn binary(&self, op: Binary, a: Expr, b: Expr) -> Expr {
        Expr::Binary(op, a.into(), b.into(), self.span)
    }
}
