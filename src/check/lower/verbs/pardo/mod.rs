//! `pardo`: m virtual processors on the machine's p, by Brent's schedule.
//!
//! In round r, processor j stands in for virtual processor r·p + j. The rounds of reading come
//! first. Each takes a step for every read of the [`body`], and ends by noting the writes in a
//! [`Log`]. Then each write takes a step in every round. The machine sees only conflicts within a
//! round, so an observer looks for [`conflicts`] across them.

mod body;
mod conflicts;

use super::*;
use crate::check::value::{same, size_of_node};
use crate::ir::{Access, AccessLogs, Binary, MemoryId, Node, Place, RegisterId, Role};

/// What is known while the body of a `pardo` is built.
#[derive(Default)]
pub struct Accesses {
    /// The reads, writes, draws and observations so far.
    count: usize,
    /// The cells that every path to this point has read. Reading one again is free.
    in_hand: Vec<(MemoryId, Expr, Cell)>,
    /// A read gets a whole cell. These are the columns that each was written for.
    columns: FxHashSet<(Span, usize)>,
}

/// The locals that hold a cell's words.
type Cell = Vec<(LocalId, Scalar)>;

impl Accesses {
    pub fn note(&mut self, stmt: &Stmt) {
        self.count += usize::from(body::is_access(stmt));
    }

    pub fn note_columns(&mut self, read: Span, value: &Value) {
        value.visit(&mut |leaf| {
            Node::Expr(&leaf.expr()).walk(&mut |node| {
                if let Node::Expr(Expr::Cell { column, .. }) = node {
                    self.columns.insert((read, *column));
                }
            });
        });
    }
}

/// Which virtual processor each real one stands in for, and when.
struct Schedule<'a> {
    name: &'a str,
    /// Holds the virtual processor's number.
    local: LocalId,
    first: ir::Word,
    count: usize,
    rounds: usize,
    view: Rc<View>,
    access: Access,
    span: Span,
}

impl Schedule<'_> {
    /// Counted from 0.
    fn place(&self, round: Scalar) -> Scalar {
        round * self.view.size() + self.view.id_of(Scalar::here())
    }

    fn number(&self, round: Scalar) -> Scalar {
        self.place(round) + Scalar::int(self.first)
    }
}

/// What one read or write of the body did in each round, as arrays at each processor.
struct Log {
    memory: MemoryId,
    /// How many reads, or writes, come before it.
    turn: usize,
    /// Whether it is at the virtual processor's own number, which no other has.
    is_own_cell: bool,
    /// As [`AccessLogs`] has them.
    entries: FieldId,
    /// For a write, by column.
    values: Vec<Option<FieldId>>,
    /// With one round, the fields are plain words.
    has_rounds: bool,
    span: Span,
}

impl Log {
    fn entry(&self, field: FieldId, round: &Scalar) -> Place {
        Place { field, index: self.has_rounds.then(|| round.operand()), span: self.span }
    }

    fn word(&self, field: FieldId, round: &Scalar) -> Scalar {
        Scalar::new(Type::Int, Expr::Field(self.entry(field, round)))
    }

    /// It is [`AccessLogs::MARK`] where there was no access.
    fn cell(&self, round: &Scalar) -> Scalar {
        self.toggle_mark(self.word(self.entries, round))
    }

    fn toggle_mark(&self, word: Scalar) -> Scalar {
        word.binary(Binary::Xor, Scalar::int(AccessLogs::MARK), Type::Int, self.span)
    }

    fn record(&self, round: &Scalar, cell: &Expr, values: &[Option<Expr>]) -> Vec<Stmt> {
        // A write to the least int must fail too, and not pass for no write.
        let (cell, least) = (Scalar::new(Type::Int, cell.clone()), AccessLogs::MARK + 1);
        let cell = cell.binary(Binary::Max, Scalar::int(least), Type::Int, self.span);
        let always = [(self.entries, &self.toggle_mark(cell).expr())];
        let values = self.values.iter().flatten().copied().zip(values.iter().flatten());
        let store =
            |(field, value): (FieldId, &Expr)| Stmt::Store(self.entry(field, round), value.clone());
        always.into_iter().chain(values).map(store).collect()
    }

    fn write(&self, round: &Scalar) -> Stmt {
        let word = |field| self.word(field, round).expr();
        let values = self.values.iter().map(|field| field.map(word)).collect();
        let write = Stmt::Write {
            memory: self.memory,
            index: self.cell(round).expr(),
            values,
            span: self.span,
        };
        let nothing = Scalar::int(0);
        let happened =
            self.word(self.entries, round).binary(Binary::Ne, nothing, Type::Bool, self.span);
        Stmt::If(happened.expr(), vec![write], Vec::new())
    }
}

impl<'a> Checker<'a> {
    pub fn pardo(
        &mut self,
        name: &'a ast::Name,
        range: &'a ast::Expr,
        block: &'a ast::Block,
        span: Span,
    ) -> Res<()> {
        let schedule = self.schedule(name, range, span)?;
        if schedule.count == 0 {
            return Ok(());
        }
        self.scope(span, None, |this| {
            this.verb = Verb { accesses: Some(Accesses::default()), ..Verb::default() };
            let built = this.rule(Code::Step, span, |this| {
                this.scope(span, None, |this| {
                    let number = Scalar::new(Type::Int, Expr::Local(schedule.local));
                    this.bind(name, Kind::Fixed("a virtual processor's number"), number.into());
                    this.block(block, Want::NOTHING)
                })
            });
            let accesses = std::mem::take(&mut this.verb).accesses.unwrap_or_default();
            let body = this.virtual_body(built?.0, &accesses, &schedule)?;
            this.read_in_rounds(&body, &schedule)?;
            this.refuse_conflicts(&body, &schedule)?;
            this.write_in_rounds(&body, &schedule)?;
            Ok(Value::Unit)
        })
        .map(drop)
    }

    fn schedule(
        &mut self,
        name: &'a ast::Name,
        range: &'a ast::Expr,
        span: Span,
    ) -> Res<Schedule<'a>> {
        let word = keyword(span, "pardo");
        if self.verb.accesses.is_some() {
            let hint =
                "for all pairs, write `pardo k in 0..n * m { let (i, j) = (k / m, k % m) … }`";
            return error(word, "a `pardo` cannot stand inside another", hint);
        }
        self.controller_only(word, "`pardo`")?;
        let view = self.current(span)?;
        let ir::Kind::Pram { access } = self.program.topology.kind else {
            let hint =
                "declare `machine pram(p)`; on a network, `each` and `step` run at every processor";
            return error(word, "`pardo` needs a PRAM", hint);
        };
        if view.has_many_parts() {
            let hint = "move it out of the `within`; only a `region` can hold one";
            return error(word, "every part of the view would run this `pardo`", hint);
        }
        let value = self.value(range)?;
        let numbers = match &value {
            Value::Range(numbers) if !numbers.reversed => numbers,
            _ => return self.mismatch("an ascending range such as `0..m`", &value, range.span),
        };
        self.known(&value, range.span, "the range of a `pardo`")?;
        let count = numbers.len().unwrap_or(0);
        Ok(Schedule {
            name: &name.text,
            local: self.storage.state_local(Type::Int).0,
            first: numbers.from.word().unwrap_or(0),
            count,
            rounds: count.div_ceil(view.size()),
            view,
            access,
            span,
        })
    }

    fn read_in_rounds(&mut self, body: &body::Body, schedule: &Schedule) -> Res<()> {
        let span = schedule.span;
        self.counted(schedule.rounds, false, span, |this, round| {
            for turn in 0..=body.read_turns {
                let mut stmts =
                    vec![Stmt::Set(schedule.local, schedule.number(round.clone()).expr())];
                stmts.extend(body.up_to_read(turn, round));
                let exists = schedule.place(round.clone()).less(Scalar::count(schedule.count));
                let rule = Stmt::If(exists.expr(), stmts, Vec::new());
                this.budget.grow(size_of_node(Node::Stmt(&rule)) as usize);
                this.burn(1, span)?;
                if turn < body.read_turns {
                    this.plain_step(vec![rule], span)?;
                } else {
                    this.emit_each(span, schedule.view.domain.clone(), vec![rule]);
                }
            }
            Ok(())
        })
    }

    fn write_in_rounds(&mut self, body: &body::Body, schedule: &Schedule) -> Res<()> {
        // The last write to a cell stays, and under `priority` that must be the lowest number's.
        let reversed = schedule.access == Access::Priority;
        for turn in 0..body.write_turns {
            self.burn(body.writes.len() as u64, schedule.span)?;
            self.counted(schedule.rounds, reversed, schedule.span, |this, round| {
                let writes = body.writes.iter().filter(|log| log.turn == turn);
                this.plain_step(writes.map(|log| log.write(round)).collect(), schedule.span)
            })?;
        }
        Ok(())
    }

    /// A rolled loop of the checker's own, in the controller.
    fn counted(
        &mut self,
        count: usize,
        reversed: bool,
        span: Span,
        build: impl FnOnce(&mut Self, &Scalar) -> Res<()>,
    ) -> Res<()> {
        if count == 1 {
            return build(self, &Scalar::int(0));
        }
        let (counter, round) = self.new_register();
        let (body, built) = self.collect(|this| build(this, &round));
        let to = Scalar::count(count).expr();
        let body = body.ops.into();
        self.emit_op(span, OpKind::For { counter, from: Expr::Const(0), to, reversed, body });
        built
    }

    fn new_register(&mut self) -> (RegisterId, Scalar) {
        let register = self.storage.add_register(true, Blame::Run);
        (register, Scalar::new(Type::Int, Expr::Register(register)))
    }

    /// Declares a word or an array at each processor. It adds `words` to `max_memory`.
    fn own_field(&mut self, len: Option<usize>, words: usize, span: Span) -> Res<FieldId> {
        self.reserve(len.unwrap_or(1).saturating_mul(self.whole(span)?.size()), span)?;
        let field = ir::Field { name: "pardo".into(), ty: Type::Int, len, role: Role::Hidden };
        let field = self.storage.add_field(field, FieldUse::State);
        self.emit_op(span, OpKind::Declare { storage: vec![Storage::Field(field)], words });
        Ok(field)
    }

    pub fn accesses_so_far(&self) -> usize {
        self.verb.accesses.as_ref().map_or(0, |accesses| accesses.count)
    }

    /// Each access has a step of its own, so a loop that has made any cannot stay rolled.
    pub fn unroll_if_accessed(&mut self, before: usize, rolled: u32, span: Span) -> Res<()> {
        if self.accesses_so_far() == before {
            return Ok(());
        }
        let message = "a `pardo` must know before the run how often it reads, writes and draws";
        let hint =
            "loop over a known range with an `if` inside, or put the loop around the `pardo`";
        let complaint = Diagnostic::at(self.shown(span), message).hint(hint);
        Err(self.lessons.demand(Blame::Loop(rolled), complaint))
    }

    pub fn cell_in_hand(&mut self, memory: MemoryId, index: &Expr) -> Option<Cell> {
        let cells = &self.verb.accesses.as_ref()?.in_hand;
        self.budget.charge(cells.len() as u64 / 8);
        let found = cells.iter().find(|cell| cell.0 == memory && same(&cell.1, index));
        found.map(|(.., cell)| cell.clone())
    }

    pub fn keep_in_hand(&mut self, memory: MemoryId, index: &Expr, cell: &Cell) {
        if self.verb.accesses.is_none()
            || self.facts_of(&Scalar::new(Type::Int, index.clone())).assignable
        {
            return;
        }
        if let Some(accesses) = &mut self.verb.accesses {
            accesses.in_hand.push((memory, index.clone(), cell.clone()));
        }
    }

    pub fn cells_in_hand(&self) -> usize {
        self.verb.accesses.as_ref().map_or(0, |accesses| accesses.in_hand.len())
    }

    pub fn drop_cells(&mut self, keep: usize) {
        if let Some(accesses) = &mut self.verb.accesses {
            accesses.in_hand.truncate(keep);
        }
    }
}
