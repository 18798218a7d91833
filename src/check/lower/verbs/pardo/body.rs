//! The body of a `pardo`, cut up at its reads.
//!
//! A step allows one read, so the body runs once for each: from its start, with the earlier reads
//! and draws taken from fields, and as far as the read whose turn it is. That is exact, because a
//! virtual processor changes nothing but its own `let`s until all reads are done.

use super::*;

pub struct Body {
    actions: Vec<Action>,
    /// The most reads, and the most writes, on any path.
    pub read_turns: usize,
    pub write_turns: usize,
    /// Only of the reads that could conflict across rounds.
    pub reads: Vec<Log>,
    pub writes: Vec<Log>,
}

enum Action {
    Compute(Stmt),
    /// A read or a draw, which happens in the run for this turn. Later runs get its `results`.
    Once {
        stmt: Stmt,
        turn: usize,
        results: Vec<(LocalId, Place)>,
        log: Option<usize>,
    },
    Write {
        index: Expr,
        values: Vec<Option<Expr>>,
        log: usize,
    },
    /// Happens in the last run, like the logging of writes.
    Observe(Stmt),
    If(Expr, Vec<Action>, Vec<Action>),
    /// Stands for code that a jump may leave, and never repeats.
    Loop(Vec<Action>, Span),
}

/// What lies behind a point of the body, on any path to it.
#[derive(Clone, Default)]
struct Path {
    reads: usize,
    writes: usize,
    /// Each write's index, and its log.
    written: Vec<(Expr, usize)>,
}

struct Cutter<'c, 'a> {
    checker: &'c mut Checker<'a>,
    accesses: &'c Accesses,
    schedule: &'c Schedule<'c>,
    body: Body,
    /// The locals that reads fill, and the expressions that other locals stand for.
    filled: FxHashSet<LocalId>,
    definitions: FxHashMap<LocalId, Expr>,
}

/// Whether it must happen exactly once, though the body runs several times.
pub fn is_access(stmt: &Stmt) -> bool {
    matches!(
        stmt,
        Stmt::Read { .. }
            | Stmt::Write { .. }
            | Stmt::Set(_, Expr::Random(..))
            | Stmt::Observe { .. }
    )
}

fn has_access(node: Node) -> bool {
    node.any(|node| matches!(node, Node::Stmt(stmt) if is_access(stmt)))
}

impl Checker<'_> {
    pub(super) fn virtual_body(
        &mut self,
        stmts: Vec<Stmt>,
        accesses: &Accesses,
        schedule: &Schedule,
    ) -> Res<Body> {
        let mut refusal = None;
        for stmt in &stmts {
            Node::Stmt(stmt).walk(&mut |node| {
                refusal =
                    refusal.take().or_else(|| self.beyond_a_virtual_processor(node, schedule));
            });
        }
        if let Some(refusal) = refusal {
            return Err(refusal.into());
        }
        let body = Body {
            actions: Vec::new(),
            read_turns: 0,
            write_turns: 0,
            reads: Vec::new(),
            writes: Vec::new(),
        };
        let mut cutter = Cutter {
            checker: self,
            accesses,
            schedule,
            body,
            filled: Default::default(),
            definitions: Default::default(),
        };
        let mut path = Path::default();
        let actions = cutter.actions(stmts, &mut path)?;
        Ok(Body { actions, read_turns: path.reads, write_turns: path.writes, ..cutter.body })
    }

    /// Refuses what would tell a virtual processor which real one runs it, or when.
    fn beyond_a_virtual_processor(&self, node: Node, schedule: &Schedule) -> Option<Diagnostic> {
        let whole = keyword(schedule.span, "pardo");
        let keep = "keep the values in `shared` memory, one cell for each virtual processor";
        let (span, what, hint) = match node {
            Node::Expr(Expr::Field(place))
            | Node::Stmt(Stmt::Store(place, _) | Stmt::Tick { place, .. }) => {
                if self.storage.usage(place.field) == FieldUse::Scratch {
                    return None;
                }
                (place.span, "has no state but its own `let`s", keep.into())
            }
            Node::Expr(Expr::Here) => {
                (whole, "has no `id` or place", format!("its number is `{}`", schedule.name))
            }
            Node::Expr(Expr::Now) => {
                (whole, "has no clock", "write `let start = now` before the `pardo`".into())
            }
            Node::Expr(Expr::Count(_) | Expr::Nth(..) | Expr::Across { .. })
            | Node::Stmt(Stmt::ForPackets { .. } | Stmt::Push { .. } | Stmt::Sort { .. }) => {
                (whole, "has no queues or links", keep.into())
            }
            Node::Stmt(Stmt::Multicast { span, .. } | Stmt::Decode { span, .. }) => {
                (*span, "cannot multicast or decode", "do that in a `step`".into())
            }
            Node::Expr(Expr::Block(..)) if has_access(node) => (
                whole,
                "cannot read or draw in a default or a message",
                "do that in a `let` first".into(),
            ),
            _ => return None,
        };
        Some(Diagnostic::at(span, format!("a virtual processor {what}")).hint(hint))
    }
}

impl Cutter<'_, '_> {
    fn actions(&mut self, stmts: Vec<Stmt>, path: &mut Path) -> Res<Vec<Action>> {
        let mut actions = Vec::new();
        for stmt in stmts {
            self.checker.burn(1 + path.written.len() as u64 / 8, self.schedule.span)?;
            actions.extend(self.action(stmt, path)?);
        }
        Ok(actions)
    }

    fn action(&mut self, stmt: Stmt, path: &mut Path) -> Res<Option<Action>> {
        Ok(Some(match stmt {
            Stmt::Set(local, Expr::Random(_, span)) => {
                let results = self.results(&[local], span)?;
                Action::Once { stmt, turn: path.reads, results, log: None }
            }
            Stmt::Set(local, ref value) => {
                if !self.checker.storage.local(local).assignable {
                    self.definitions.insert(local, value.clone());
                }
                Action::Compute(stmt)
            }
            Stmt::Read { memory, ref index, ref into, span } => {
                self.refuse_reading_back(memory, index, span, path)?;
                if !self.filled.insert(into[0]) {
                    return Ok(None);
                }
                let is_exclusive = self.schedule.access == Access::Erew
                    && !self.checker.storage.memory(memory).rom;
                let mut log = None;
                if is_exclusive && self.schedule.rounds > 1 {
                    log = Some(self.body.reads.len());
                    let read = self.log(memory, index, &[], path.reads, span)?;
                    self.body.reads.push(read);
                }
                let results = self.results(into, span)?;
                path.reads += 1;
                Action::Once { stmt, turn: path.reads - 1, results, log }
            }
            Stmt::Write { memory, index, values, span } => {
                let write = self.log(memory, &index, &values, path.writes, span)?;
                self.body.writes.push(write);
                path.writes += 1;
                let log = self.body.writes.len() - 1;
                path.written.push((self.spelt_out(&index).clone(), log));
                Action::Write { index, values, log }
            }
            Stmt::Observe { .. } => Action::Observe(stmt),
            _ if !has_access(Node::Stmt(&stmt)) => Action::Compute(stmt),
            Stmt::If(condition, then, otherwise) => {
                // The branches take their turns side by side.
                let mut other = path.clone();
                let before = path.written.len();
                let then = self.actions(then, path)?;
                let otherwise = self.actions(otherwise, &mut other)?;
                path.reads = path.reads.max(other.reads);
                path.writes = path.writes.max(other.writes);
                path.written.extend(other.written.drain(before..));
                Action::If(condition, then, otherwise)
            }
            Stmt::Loop(body, span) => Action::Loop(self.actions(body, path)?, span),
            _ => Action::Compute(stmt),
        }))
    }

    fn results(&mut self, locals: &[LocalId], span: Span) -> Res<Vec<(LocalId, Place)>> {
        let mut results = Vec::new();
        for &local in locals {
            let field = self.checker.own_field(None, 1, span)?;
            results.push((local, Place { field, index: None, span }));
        }
        Ok(results)
    }

    /// A read has no `values`, and only the observer needs its log.
    fn log(
        &mut self,
        memory: MemoryId,
        index: &Expr,
        values: &[Option<Expr>],
        turn: usize,
        span: Span,
    ) -> Res<Log> {
        let is_own_cell = *self.spelt_out(index) == Expr::Local(self.schedule.local);
        let rounds = self.schedule.rounds;
        // With an odd length, the entries of one round fall into different sets of the cache.
        let len = (rounds > 1).then_some(rounds | 1);
        let mut array = |weight| self.checker.own_field(len, weight * rounds, span);
        // A write's entry counts as its cell and a flag.
        let entries = array(if values.is_empty() { 0 } else { 2 })?;
        let values = values.iter().map(|value| value.as_ref().map(|_| array(1)).transpose());
        Ok(Log {
            memory,
            turn,
            is_own_cell,
            entries,
            has_rounds: len.is_some(),
            values: values.collect::<Res<_>>()?,
            span,
        })
    }

    fn spelt_out<'e>(&'e self, index: &'e Expr) -> &'e Expr {
        match index {
            Expr::Local(local) => self.definitions.get(local).unwrap_or(index),
            _ => index,
        }
    }

    /// The read would give the old value, where anyone who reads the body would expect the new.
    fn refuse_reading_back(
        &mut self,
        memory: MemoryId,
        index: &Expr,
        span: Span,
        path: &Path,
    ) -> Res<()> {
        let index = self.spelt_out(index).clone();
        let is_read = |(column, value): (usize, &Option<FieldId>)| {
            value.is_some() && self.accesses.columns.contains(&(span, column))
        };
        let at_index = path.written.iter().filter(|(other, _)| same(other, &index));
        let mut writes = at_index.map(|&(_, log)| &self.body.writes[log]);
        let found =
            writes.find(|log| log.memory == memory && log.values.iter().enumerate().any(is_read));
        let Some(write) = found.map(|log| log.span) else { return Ok(()) };
        if self.checker.facts_of(&Scalar::new(Type::Int, index)).assignable {
            return Ok(());
        }
        Err(Diagnostic::at(span, "this would read the cell as it was before the `pardo`")
            .label(write, "this write lands after all reads")
            .hint("keep the value that you want in a `let`, or start a second `pardo`")
            .into())
    }
}

impl Body {
    /// The run that ends with the read of this turn. That after the last read logs the writes.
    pub(super) fn up_to_read(&self, turn: usize, round: &Scalar) -> Vec<Stmt> {
        self.run(&self.actions, turn, round).0
    }

    /// Also gives whether the read is among these actions, so that nothing after them is needed.
    fn run(&self, actions: &[Action], now: usize, round: &Scalar) -> (Vec<Stmt>, bool) {
        let mut stmts = Vec::new();
        let mut has_read = false;
        for action in actions {
            match action {
                Action::Compute(stmt) => stmts.push(stmt.clone()),
                Action::Once { turn, results, .. } if *turn < now => {
                    for (local, place) in results {
                        stmts.push(Stmt::Set(*local, Expr::Field(place.clone())));
                    }
                }
                Action::Once { stmt, results, log, .. } => {
                    stmts.push(stmt.clone());
                    for (local, place) in results {
                        stmts.push(Stmt::Store(place.clone(), Expr::Local(*local)));
                    }
                    if let Stmt::Read { index, .. } = stmt {
                        stmts.extend(
                            log.iter().flat_map(|&log| self.reads[log].record(round, index, &[])),
                        );
                        has_read = true;
                    }
                }
                Action::Write { index, values, log } if now == self.read_turns => {
                    stmts.extend(self.writes[*log].record(round, index, values));
                }
                Action::Observe(stmt) if now == self.read_turns => stmts.push(stmt.clone()),
                Action::Write { .. } | Action::Observe(_) => {}
                Action::If(condition, then, otherwise) => {
                    let (then, in_then) = self.run(then, now, round);
                    let (otherwise, in_otherwise) = self.run(otherwise, now, round);
                    stmts.push(Stmt::If(condition.clone(), then, otherwise));
                    has_read = in_then || in_otherwise;
                }
                Action::Loop(body, span) => {
                    let (mut body, inside) = self.run(body, now, round);
                    body.push(Stmt::Break);
                    stmts.push(Stmt::Loop(body, *span));
                    has_read = inside;
                }
            }
            if has_read {
                break;
            }
        }
        (stmts, has_read)
    }
}
