//! The blocks of IR that are being built.

use super::Code;
use crate::ir::{Op, OpId, Stmt};

/// Two stacks, innermost last: the controller's blocks, and those of the rule inside them. The kind
/// of [`Code`] says which of them is meant. The program's body is always open.
pub struct Blocks {
    ops: Vec<Vec<Op>>,
    stmts: Vec<Vec<Stmt>>,
    ids: u32,
}

/// A block of the controller or of a rule; the other list is empty.
#[derive(Default)]
pub struct Body {
    pub ops: Vec<Op>,
    pub stmts: Vec<Stmt>,
}

impl Body {
    pub fn is_empty(&self) -> bool {
        self.ops.is_empty() && self.stmts.is_empty()
    }
}

impl Default for Blocks {
    fn default() -> Self {
        Self { ops: vec![Vec::new()], stmts: Vec::new(), ids: 0 }
    }
}

impl Blocks {
    pub fn into_program_body(mut self) -> Vec<Op> {
        self.ops.swap_remove(0)
    }

    /// The id that the next op will get.
    pub fn next_id(&self) -> OpId {
        OpId(self.ids)
    }

    pub fn new_id(&mut self) -> OpId {
        self.ids += 1;
        OpId(self.ids - 1)
    }

    /// The index of the controller's innermost block; 0 at the top level.
    pub fn depth(&self) -> usize {
        self.ops.len() - 1
    }

    /// The number of open blocks of statements.
    pub fn rule_depth(&self) -> usize {
        self.stmts.len()
    }

    /// The ops so far in every open block.
    pub fn open_ops(&self) -> impl Iterator<Item = &Op> {
        self.ops.iter().flatten()
    }

    pub fn push_op(&mut self, depth: usize, op: Op) {
        self.ops[depth].push(op);
    }

    /// Takes an op out of an outer block. The innermost is cut back by [`Self::truncate`].
    pub fn retract(&mut self, depth: usize, id: OpId) {
        if depth < self.depth() {
            self.ops[depth].retain(|op| op.id != id);
        }
    }

    pub fn push_stmt(&mut self, stmt: Stmt) {
        self.stmts.last_mut().expect("statements are emitted only in rules").push(stmt);
    }

    pub fn open(&mut self, code: Code, body: Body) {
        match code {
            Code::Controller => self.ops.push(body.ops),
            _ => self.stmts.push(body.stmts),
        }
    }

    pub fn close(&mut self, code: Code) -> Body {
        match code {
            Code::Controller => Body { ops: self.ops.pop().unwrap_or_default(), stmts: Vec::new() },
            _ => Body { ops: Vec::new(), stmts: self.stmts.pop().unwrap_or_default() },
        }
    }

    pub fn append(&mut self, body: Body) {
        if let Some(ops) = self.ops.last_mut() {
            ops.extend(body.ops);
        }
        if let Some(stmts) = self.stmts.last_mut() {
            stmts.extend(body.stmts);
        }
    }

    /// The lengths of the innermost block of ops and of statements.
    pub fn lengths(&self) -> [usize; 2] {
        [self.ops.last().map_or(0, Vec::len), self.stmts.last().map_or(0, Vec::len)]
    }

    pub fn truncate(&mut self, [ops, stmts]: [usize; 2]) {
        self.split_off(Code::Controller, ops);
        self.split_off(Code::Term, stmts);
    }

    /// Takes what follows the first `length` items out of the innermost block.
    pub fn split_off(&mut self, code: Code, length: usize) -> Body {
        let mut rest = Body::default();
        match (code, self.ops.last_mut(), self.stmts.last_mut()) {
            (Code::Controller, Some(ops), _) => rest.ops = ops.split_off(length.min(ops.len())),
            (_, _, Some(stmts)) => rest.stmts = stmts.split_off(length.min(stmts.len())),
            _ => {}
        }
        rest
    }

    /// Sets aside the blocks of statements inside the first `depth`, until they are resumed.
    pub fn suspend(&mut self, depth: usize) -> Vec<Vec<Stmt>> {
        self.stmts.split_off(depth)
    }

    pub fn resume(&mut self, suspended: Vec<Vec<Stmt>>) {
        self.stmts.extend(suspended);
    }
}
