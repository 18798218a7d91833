//! The access rule among virtual processors, whatever rounds they fall in.

use super::*;
use crate::ir::{Piece, Reduction};

/// The reads or the writes that meet in one memory in one turn.
struct Rivals<'r> {
    logs: &'r [&'r Log],
    schedule: &'r Schedule<'r>,
}

impl Rivals<'_> {
    fn may_agree(&self) -> bool {
        self.schedule.access == Access::Common
    }

    /// Writers that may agree are compared column by column.
    fn access_logs(&self, cells: usize) -> Vec<AccessLogs> {
        if !self.may_agree() {
            let entries = self.logs.iter().map(|log| log.entries).collect();
            return vec![AccessLogs { cells, entries, words: Vec::new() }];
        }
        let of_column = |column: usize| {
            let logs = self.logs.iter().filter_map(|log| Some((log.entries, log.values[column]?)));
            let (entries, words) = logs.unzip();
            AccessLogs { cells, entries, words }
        };
        (0..self.logs[0].values.len()).map(of_column).collect()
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
                    let rivals = Rivals { logs, schedule };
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
        let mut first = Scalar::count(cells);
        for logs in rivals.access_logs(cells) {
            let (register, cell) = self.new_register();
            self.emit_op(span, OpKind::FirstClash(register, logs));
            first = first.binary(Binary::Min, cell, Type::Int, span);
        }
        let (failure, built) = self.collect(|this| this.fail(rivals, verb, &first));
        self.emit_if(span, &first.less(Scalar::count(cells)), failure, Body::default());
        built
    }

    fn fail(&mut self, rivals: &Rivals, verb: &str, cell: &Scalar) -> Res<()> {
        let text = |text: &str| Piece::Literal(text.into());
        let name = rivals.schedule.name;
        let memory = self.storage.memory(rivals.logs[0].memory).name.clone();
        let mut message = vec![text("virtual processors ")];
        let hint = if rivals.may_agree() {
            message.push(text("write different values to"));
            "on a common CRCW PRAM they must agree; with `access: arbitrary` or `priority`, one wins"
        } else {
            let first = self.extreme_rival(rivals, cell, Reduction::Lowest)?;
            let last = self.extreme_rival(rivals, cell, Reduction::Highest)?;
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
        message.extend([text(&format!(" `{memory}[")), cell.piece(), text("]`")]);
        let span = rivals.logs[0].span;
        self.evaluate_for_failure(&Scalar::failure(Type::Int, message, hint, span), span);
        Ok(())
    }

    fn extreme_rival(
        &mut self,
        rivals: &Rivals,
        cell: &Scalar,
        reduction: Reduction,
    ) -> Res<Scalar> {
        let (better, start) = match reduction {
            Reduction::Lowest => (Binary::Min, ir::Word::MAX),
            _ => (Binary::Max, ir::Word::MIN),
        };
        let (local, best) = self.storage.state_local(Type::Int);
        let mut stmts = vec![Stmt::Set(local, Expr::Const(start))];
        let Schedule { rounds, span, .. } = *rivals.schedule;
        let visit = |this: &mut Self, round: Scalar| {
            let number = rivals.schedule.number(round.clone());
            let improve =
                Stmt::Set(local, best.clone().binary(better, number, Type::Int, span).expr());
            for log in rivals.logs {
                let is_rival = log.cell(&round).binary(Binary::Eq, cell.clone(), Type::Bool, span);
                this.emit(Stmt::If(is_rival.expr(), vec![improve.clone()], Vec::new()));
            }
            Ok(())
        };
        stmts
            .extend(self.rule(Code::Term, span, |this| this.count_through(rounds, span, visit))?.0);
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
