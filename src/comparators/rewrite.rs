//! Turns an oblivious program into one that runs on labels and reports every pair that it compares.

use super::follow::Follower;
use super::oblivious::{Flow, key_of};
use crate::ir::{
    self, Binary, Block, Exchange, Expr, FieldId, InputDefault, Items, Op, OpId, OpKind,
};
use crate::ir::{Order, Place, Program, Role, Rule, Span, Stmt, Storage, Type};
use crate::source::Diagnostic;
use std::sync::Arc;

pub struct Rewriter<'a> {
    flow: &'a Flow<'a>,
    follower: &'a mut Follower,
    /// A new field: whether this processor has just compared.
    compared: FieldId,
    next_op: u32,
}

impl<'a> Rewriter<'a> {
    pub fn rewrite(
        program: &Program,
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

        let mut rewriter = Self { flow, follower, compared, next_op: 0 };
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
            let (mut kind, mut aging) = (op.kind.clone(), None);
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
                    for branch in branches {
                        *branch = self.block(branch)?;
                    }
                }
                OpKind::Exchange(exchange) => aging = self.exchange(exchange, op.span)?,
                _ => {}
            }
            for kind in [kind].into_iter().chain(aging.map(OpKind::Each)) {
                block.push(self.op(op.span, kind));
            }
        }
        Ok(block.into())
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
        let name = self.follower.add_exchange(span, key_of(exchange, span)?).to_string();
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
