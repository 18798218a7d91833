//! The access rule among virtual processors, whatever rounds they fall in.
//!
//! An observer sorts the accesses of one turn by cell, which keeps those to one cell in their order.
//! They are to different cells exactly if that order also descends within each cell, and they write
//! equal values exactly if the values both ascend and descend there.

use super::*;
use crate::ir::{Binary, Listing, Piece, Reduction, Rule};

/// The reads or the writes that meet in one memory in one turn.
struct Rivals<'r> {
    logs: Vec<&'r Log>,
    schedule: &'r Schedule<'r>,
    /// Only the accesses to the cells `low..high` are looked at.
    low: (RegisterId, Scalar),
    high: (RegisterId, Scalar),
}

impl Rivals<'_> {
    fn may_agree(&self) -> bool {
        self.schedule.access == Access::Common
    }
}

impl Checker<'_> {
    pub(super) fn refuse_conflicts(&mut self, body: &body::Body, schedule: &Schedule) -> Res<()> {
        for (logs, verb) in [(&body.reads, "read"), (&body.writes, "write")] {
            let mut logs: Vec<_> = logs.iter().collect();
            logs.sort_by_key(|log| (log.turn, log.memory));
            for logs in logs.chunk_by(|a, b| (a.turn, a.memory) == (b.turn, b.memory)) {
                if logs.iter().all(|log| log.is_own_cell) {
                    continue;
                }
                if matches!(schedule.access, Access::Arbitrary | Access::Priority) {
                    same_columns(logs)?;
                } else if schedule.rounds > 1 {
                    let rivals = Rivals {
                        logs: logs.to_vec(),
                        schedule,
                        low: self.new_register(),
                        high: self.new_register(),
                    };
                    let (ops, ()) = self.observing(|this| this.refuse_conflict(&rivals, verb))?;
                    self.emit_op(schedule.span, OpKind::Observe(ops.into()));
                }
            }
        }
        Ok(())
    }

    fn refuse_conflict(&mut self, rivals: &Rivals, verb: &str) -> Res<()> {
        let span = rivals.schedule.span;
        let cells = self.storage.memory(rivals.logs[0].memory).cells;
        self.emit_op(span, OpKind::Set(rivals.low.0, Expr::Const(0)));
        self.emit_op(span, OpKind::Set(rivals.high.0, Scalar::count(cells).expr()));
        let is_legal = self.is_legal(rivals)?;
        let (failure, built) = self.collect(|this| {
            this.counted(cells.ilog2() as usize + 1, false, span, |this, _| this.halve(rivals))?;
            this.fail(rivals, verb)
        });
        self.emit_if(span, &!is_legal, failure, Body::default());
        built
    }

    /// Narrows the cells to a half in which there is a conflict.
    fn halve(&mut self, rivals: &Rivals) -> Res<()> {
        let Rivals { low, high, .. } = rivals;
        let span = rivals.schedule.span;
        let end = self.new_register();
        self.emit_op(span, OpKind::Set(end.0, high.1.expr()));
        self.emit_op(span, OpKind::Set(high.0, ((low.1.clone() + high.1.clone()) / 2).expr()));
        let is_legal = self.is_legal(rivals)?;
        let (upper_half, ()) = self.collect(|this| {
            this.emit_op(span, OpKind::Set(low.0, high.1.expr()));
            this.emit_op(span, OpKind::Set(high.0, end.1.expr()));
        });
        self.emit_if(span, &is_legal, upper_half, Body::default());
        Ok(())
    }

    fn is_legal(&mut self, rivals: &Rivals) -> Res<Scalar> {
        let reversed =
            |word: Scalar| word.binary(Binary::Xor, Scalar::int(-1), Type::Int, Span::default());
        if !rivals.may_agree() {
            let place = |round: &Scalar| Scalar::here() * rivals.schedule.rounds + round.clone();
            return self.ascends_in_each_cell(rivals, &|_, round| Some(reversed(place(round))));
        }
        let mut is_legal = Scalar::TRUE;
        for column in 0..rivals.logs[0].values.len() {
            let value = |log: &Log, round: &Scalar| Some(log.word(log.values[column]?, round));
            let ascends = self.ascends_in_each_cell(rivals, &value)?;
            let descends =
                self.ascends_in_each_cell(rivals, &|log, round| value(log, round).map(reversed))?;
            is_legal = is_legal.and(ascends).and(descends);
        }
        Ok(is_legal)
    }

    /// Leaves out the accesses that have no key.
    fn ascends_in_each_cell(
        &mut self,
        rivals: &Rivals,
        key: &dyn Fn(&Log, &Scalar) -> Option<Scalar>,
    ) -> Res<Scalar> {
        let body = self.for_each_access(rivals, &|log, round| {
            let cell = log.word(log.cell, round).expr();
            Some(Stmt::Emit {
                index: Some(cell.clone()),
                values: vec![cell, key(log, round)?.expr()],
            })
        })?;
        let items =
            Listing { rule: Rule { domain: rivals.schedule.view.domain.clone(), body }, width: 2 };
        let sorted = ir::Sorted { original: items.clone(), items, keys: 2, storage: Vec::new() };
        let (register, ascends) = self.new_register();
        self.emit_op(rivals.schedule.span, OpKind::Sorted(register, Box::new(sorted)));
        Ok(ascends.typed(Type::Bool))
    }

    fn for_each_access(
        &mut self,
        rivals: &Rivals,
        action: &dyn Fn(&Log, &Scalar) -> Option<Stmt>,
    ) -> Res<Vec<Stmt>> {
        let Schedule { rounds, span, .. } = *rivals.schedule;
        let visit = |this: &mut Self, round: Scalar| {
            for log in &rivals.logs {
                let cell = log.word(log.cell, &round);
                let inside = rivals
                    .low
                    .1
                    .clone()
                    .at_most(cell.clone())
                    .and(cell.less(rivals.high.1.clone()));
                let counts = log.word(log.happened, &round).typed(Type::Bool).and(inside);
                this.emit(Stmt::If(
                    counts.expr(),
                    action(log, &round).into_iter().collect(),
                    Vec::new(),
                ));
            }
            Ok(())
        };
        Ok(self.rule(Code::Term, span, |this| this.count_through(rounds, span, visit))?.0)
    }

    /// For a conflict at the one cell that is left.
    fn fail(&mut self, rivals: &Rivals, verb: &str) -> Res<()> {
        let text = |text: &str| Piece::Literal(text.into());
        let name = rivals.schedule.name;
        let memory = self.storage.memory(rivals.logs[0].memory).name.clone();
        let mut message = vec![text("virtual processors ")];
        let hint = if rivals.may_agree() {
            message.push(text("write different values to"));
            "on a common CRCW PRAM they must agree; with `access: arbitrary` or `priority`, one wins"
        } else {
            let first = self.extreme_rival(rivals, Reduction::Lowest)?;
            let last = self.extreme_rival(rivals, Reduction::Highest)?;
            message.extend([text(&format!("{name} = ")), first.piece()]);
            message.extend([text(&format!(" and {name} = ")), last.piece()]);
            message.push(text(&format!(" both {verb}")));
            match verb {
                "read" => "an EREW PRAM forbids that; give each a copy, or declare `access: crew`",
                _ => {
                    "only a CRCW PRAM allows that: declare `access: common`, `arbitrary` or `priority`"
                }
            }
        };
        message.extend([text(&format!(" `{memory}[")), rivals.low.1.piece(), text("]`")]);
        let span = rivals.logs[0].span;
        self.evaluate_for_failure(&Scalar::failure(Type::Int, message, hint, span), span);
        Ok(())
    }

    fn extreme_rival(&mut self, rivals: &Rivals, reduction: Reduction) -> Res<Scalar> {
        let (better, start) = match reduction {
            Reduction::Lowest => (Binary::Min, ir::Word::MAX),
            _ => (Binary::Max, ir::Word::MIN),
        };
        let (local, best) = self.storage.state_local(Type::Int);
        let mut stmts = vec![Stmt::Set(local, Expr::Const(start))];
        stmts.extend(self.for_each_access(rivals, &|_, round| {
            let number = rivals.schedule.number(round.clone());
            Some(Stmt::Set(
                local,
                best.clone().binary(better, number, Type::Int, Span::default()).expr(),
            ))
        })?);
        let (into, extreme) = self.new_register();
        let domain = rivals.schedule.view.domain.clone();
        let value = emit::after(&stmts, &best).expr();
        self.emit_op(rivals.schedule.span, OpKind::Reduce { into, reduction, domain, value });
        Ok(extreme)
    }
}

/// A later round overwrites a loser's words only if the winner writes the same ones.
fn same_columns(logs: &[&Log]) -> Res<()> {
    let columns = |log: &Log| log.values.iter().map(Option::is_some).collect::<Vec<_>>();
    match logs.iter().find(|log| columns(log) != columns(logs[0])) {
        None => Ok(()),
        Some(other) => Err(Diagnostic::at(
            other.span,
            "writers that compete for a cell must write the same fields",
        )
        .label(logs[0].span, "this writes others")
        .hint("write the whole cell in both branches, or use one `pardo` for each")
        .into()),
    }
}
