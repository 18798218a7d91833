//! Works out code that reads only its own locals and tables, as is needed before any machine exists.

use crate::ir::{Expr, LocalId, Stmt, ToUsize, Word};
use std::sync::Arc;

/// Whatever gives `None` here fails, needs a machine, or has used up the fuel.
pub struct Evaluator<'a> {
    pub tables: &'a [Arc<[Word]>],
    /// The words of the locals from `first` on.
    pub locals: &'a mut [Word],
    pub first: LocalId,
    /// Each operation takes one.
    pub fuel: u64,
}

/// How statements end.
#[derive(PartialEq, Eq)]
enum End {
    Through,
    Broken,
}

impl Evaluator<'_> {
    pub fn run(&mut self, body: &[Stmt]) -> Option<()> {
        (self.body(body)? == End::Through).then_some(())
    }

    pub fn word(&mut self, expr: &Expr) -> Option<Word> {
        match expr {
            Expr::Const(word) => return Some(*word),
            Expr::Local(local) => return self.local(*local).copied(),
            _ => self.fuel = self.fuel.checked_sub(1)?,
        }
        match expr {
            Expr::Unary(op, a, _) => op.apply(self.word(a)?).ok(),
            Expr::Binary(op, a, b, _) => op.apply(self.word(a)?, self.word(b)?).ok(),
            Expr::If(condition, then, otherwise) => match self.word(condition)? {
                0 => self.word(otherwise),
                _ => self.word(then),
            },
            Expr::Block(body, value) => self.run(body).and_then(|()| self.word(value)),
            Expr::Table(table, index, _) => {
                self.tables[table.index()].get(self.word(index)?.to_usize()).copied()
            }
            _ => None,
        }
    }

    fn local(&mut self, local: LocalId) -> Option<&mut Word> {
        self.locals.get_mut(local.index().checked_sub(self.first.index())?)
    }

    fn body(&mut self, body: &[Stmt]) -> Option<End> {
        self.fuel = self.fuel.checked_sub(1 + body.len() as u64)?;
        for statement in body {
            match statement {
                Stmt::Set(local, value) => *self.local(*local)? = self.word(value)?,
                Stmt::If(condition, then, otherwise) => {
                    let taken = if self.word(condition)? != 0 { then } else { otherwise };
                    if self.body(taken)? == End::Broken {
                        return Some(End::Broken);
                    }
                }
                Stmt::Loop(body, _) => while self.body(body)? == End::Through {},
                Stmt::Break => return Some(End::Broken),
                _ => return None,
            }
        }
        Some(End::Through)
    }
}
