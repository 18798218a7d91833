//! What a program says that it achieves: its last check of `sorted`.
//!
//! A `sorted` in a figure or a `print`, or under `not` or `or`, claims nothing.

use crate::ir::{Binary, Expr, Measure, Op, OpKind, RegisterId, Sorted, Span, Storage, Uses};
use crate::source::Diagnostic;

/// A program, cut at its claim. The blocks around the claim are opened, so that what they declare
/// is still there at the end.
pub struct Claim<'a> {
    pub sorted: &'a Sorted,
    /// Of the `sorted`.
    pub span: Span,
    /// The check, if it asks for nothing besides.
    pub whole_check: Option<Span>,
    pub before: Vec<Op>,
    pub after: Vec<Op>,
}

impl<'a> Claim<'a> {
    /// Finds none if the last one is in a loop, a branch or a `together`.
    pub fn of(block: &'a [Op]) -> Option<Self> {
        let holds_claim = |op: &Op| first_within(op, |op| Claim::made_by(op).is_some()).is_some();
        let last = block.iter().rposition(holds_claim)?;
        let mut claim = match &block[last].kind {
            OpKind::Block(body) | OpKind::Phase(_, body) => Self::of(body)?,
            _ => Self::made_by(&block[last])?,
        };
        claim.before.splice(0..0, block[..last].iter().cloned());
        claim.after.extend_from_slice(&block[last + 1..]);
        Some(claim)
    }

    /// The claim of one observer, if it is a check that fails whenever its `sorted` is false.
    fn made_by(observer: &'a Op) -> Option<Self> {
        let OpKind::Observe(body) = &observer.kind else { return None };
        let (check, earlier) = body.split_last()?;
        let OpKind::Check { condition, .. } = &check.kind else { return None };
        let test = required(earlier, condition)?;
        let OpKind::Sorted(register, sorted) = &test.kind else { return None };
        Some(Self {
            sorted,
            span: test.span,
            whole_check: (*condition == Expr::Register(*register)).then_some(check.span),
            before: vec![observer.clone()],
            after: Vec::new(),
        })
    }

    /// A network ends at the claim, so nothing may be compared after it.
    pub fn refuse_later_steps(&self) -> Result<(), Diagnostic> {
        self.refuse_later("goes on", |op| {
            matches!(op.kind, OpKind::Exchange(_) | OpKind::Step(_) | OpKind::Route(_))
        })
    }

    /// What the claim looked at must still be so when the program ends.
    pub fn refuse_later_changes(&self) -> Result<(), Diagnostic> {
        let seen = Uses::of_body(&self.sorted.items.rule.body);
        self.refuse_later("changes what it has checked", |op| match &op.kind {
            OpKind::Each(rule) => {
                let changed = Uses::of_body(&rule.body);
                let holds_packets = |it: &Storage| matches!(it, Storage::Queue(_));
                !changed.fields_written.is_disjoint(&seen.fields_read)
                    || (changed.edits_packets || changed.rearranges_packets)
                        && self.sorted.storage.iter().any(holds_packets)
            }
            OpKind::Set(register, _) => seen.registers.contains(register),
            _ => false,
        })
    }

    fn refuse_later(&self, what: &str, test: impl Fn(&Op) -> bool) -> Result<(), Diagnostic> {
        match self.after.iter().find_map(|op| first_within(op, &test)) {
            None => Ok(()),
            Some(span) => Err(Diagnostic::at(
                span,
                format!("the program {what} after its last `sorted` check"),
            )
            .hint("end it with a check of the order that it sorts into")),
        }
    }
}

/// The checks that look at the machine's state. Any other gives one answer for all inputs of an
/// oblivious program, since its figures do; but not its hops, if it `trades_packets`.
pub fn checks_of_state(body: &[Op], trades_packets: bool) -> Vec<Span> {
    let mut checks = Vec::new();
    let looks = |op: &Op| {
        (trades_packets && matches!(op.kind, OpKind::Measure(_, Measure::Hops)))
            || !matches!(
                op.kind,
                OpKind::Observe(_)
                    | OpKind::Measure(..)
                    | OpKind::Set(..)
                    | OpKind::Declare { .. }
                    | OpKind::Check { domain: None, .. }
            )
    };
    for op in body {
        op.walk(&mut |op| {
            if matches!(op.kind, OpKind::Observe(_)) && first_within(op, looks).is_some() {
                checks.extend(first_within(op, |op| matches!(op.kind, OpKind::Check { .. })));
            }
        });
    }
    checks.sort_unstable();
    checks.dedup();
    checks
}

/// A `sorted` among the ops, which has held if `condition` holds after them.
fn required<'a>(ops: &'a [Op], condition: &Expr) -> Option<&'a Op> {
    let register = match condition {
        Expr::Register(register) => *register,
        Expr::Binary(Binary::And, a, b, _) => return required(ops, b).or(required(ops, a)),
        Expr::If(a, b, otherwise) if **otherwise == Expr::Const(0) => {
            return required(ops, b).or(required(ops, a));
        }
        _ => return None,
    };
    let place = ops.iter().rposition(|op| sets(op, register))?;
    match &ops[place].kind {
        OpKind::Sorted(..) => Some(&ops[place]),
        OpKind::Set(_, value) => required(&ops[..place], value),
        OpKind::Block(body) => required(body, condition),
        // An `and` whose right side needs ops of its own.
        OpKind::If(left, then, otherwise) => match &otherwise[..] {
            [Op { kind: OpKind::Set(it, Expr::Const(0)), .. }] if *it == register => {
                required(then, condition).or(required(&ops[..place], left))
            }
            _ => None,
        },
        _ => None,
    }
}

fn sets(op: &Op, register: RegisterId) -> bool {
    let is_setter =
        |op: &Op| matches!(op.kind, OpKind::Set(it, _) | OpKind::Sorted(it, _) if it == register);
    first_within(op, is_setter).is_some()
}

fn first_within(op: &Op, test: impl Fn(&Op) -> bool) -> Option<Span> {
    let mut found = None;
    op.walk(&mut |op| found = found.or_else(|| test(op).then_some(op.span)));
    found
}
