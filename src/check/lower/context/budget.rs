//! The work that checking may take, so that no program keeps it busy for long.

use crate::check::limits::{
    EVALUATION_PER_TABLE_ROW, MAX_EVALUATION, MAX_EVALUATION_DEPTH, MAX_PROGRAM_SIZE,
};
use crate::check::lower::stop::{Res, fatal};
use crate::source::Span;

/// Fuel is not given back for work that is undone.
#[derive(Default)]
pub struct Budget {
    spent: u64,
    /// The fuel that the rows of tables add.
    extra: u64,
    /// The nodes of IR so far.
    size: usize,
    depth: usize,
}

impl Budget {
    /// Work may grow with the tables that are given, so that a program can go over them a few times.
    pub fn with_table_rows(rows: usize) -> Self {
        Self { extra: EVALUATION_PER_TABLE_ROW * rows as u64, ..Self::default() }
    }

    fn limit(&self) -> u64 {
        MAX_EVALUATION + self.extra
    }

    pub fn for_next_attempt(self) -> Self {
        Self { spent: self.spent, extra: self.extra, ..Self::default() }
    }

    pub fn charge(&mut self, fuel: u64) {
        self.spent += fuel;
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// For work that has a limit of its own. Gives what was spent since then.
    pub fn refund_since(&mut self, spent: u64) -> u64 {
        std::mem::replace(&mut self.spent, spent) - spent
    }

    pub fn allow_only(&mut self, fuel: u64) {
        self.spent = self.limit() - fuel;
    }

    pub fn allow_at_most(&mut self, fuel: u64) {
        self.spent = self.spent.max(self.limit() - fuel);
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn grow(&mut self, nodes: usize) {
        self.size += nodes;
    }

    /// Nodes that are taken back count as work.
    pub fn shrink_to(&mut self, size: usize) {
        self.charge(self.size.saturating_sub(size) as u64);
        self.size = size;
    }

    /// Goes one level deeper, if the stack has room.
    pub fn descend(&mut self) -> bool {
        let has_room = self.depth < MAX_EVALUATION_DEPTH;
        self.depth += usize::from(has_room);
        has_room
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent > self.limit() || self.size > MAX_PROGRAM_SIZE
    }

    #[cold]
    pub fn refuse<T>(&self, span: Span) -> Res<T> {
        if self.spent > self.limit() {
            return fatal(
                span,
                format!("this takes more than {} operations before the run", self.limit()),
                "look for a loop or recursion that never ends, or move the work into `each`",
            );
        }
        fatal(
            span,
            format!("the program unrolls to more than {MAX_PROGRAM_SIZE} operations"),
            "calls are inlined, and a loop is unrolled when a view, a size or a name depends on it",
        )
    }
}
