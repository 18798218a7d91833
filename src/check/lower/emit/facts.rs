//! What a value depends on: whether it is uniform, and what stands between it and being static.

use super::*;
use crate::check::lower::expressions::operators;
use crate::ir::{Node, Word};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Depends on which processor this is.
    pub position: bool,
    /// Reads this processor's fields or queues, or a neighbour's.
    pub state: bool,
    /// Reads state that may yet change.
    pub changing: bool,
    pub packet: bool,
    pub random: bool,
    /// Reads what only observers can: another node, or a cell without a step.
    pub observed: bool,
    /// Reads `now`, or a register that may yet change.
    pub clocked: bool,
    /// Reads an assignable local, or the scratch field that stands for many.
    pub assignable: bool,
    pub scratch: bool,
    /// The locals that it reads but does not set.
    pub outer: Vec<LocalId>,
    pub blame: Blame,
}

impl Facts {
    pub fn is_local(&self) -> bool {
        self.position || self.state || self.packet || self.random || self.scratch
    }

    pub fn is_uniform(&self) -> bool {
        !self.is_local() && !self.observed
    }
}

struct Survey<'c, 'a> {
    storage: &'c Catalogue<'a>,
    facts: Facts,
    set: FxHashSet<LocalId>,
    /// Inside `At`, where state and position are another node's.
    away: bool,
    visited: u64,
}

impl Survey<'_, '_> {
    fn visit(&mut self, node: Node) {
        self.visited += 1;
        match node {
            Node::Expr(Expr::At(target, value, _)) => {
                self.facts.observed = true;
                self.visit(Node::Expr(target));
                let outer = std::mem::replace(&mut self.away, true);
                self.visit(Node::Expr(value));
                self.away = outer;
                return;
            }
            Node::Expr(expr) => self.expr(expr),
            Node::Stmt(Stmt::ForPackets { packet, .. }) => {
                self.set.insert(*packet);
                self.reads_state(true);
            }
            Node::Stmt(Stmt::Store(place, _)) => self.field(place.field),
            Node::Stmt(Stmt::Set(..) | Stmt::If(..) | Stmt::Loop(..) | Stmt::Break) => {}
            Node::Stmt(Stmt::Fail { .. } | Stmt::StorePacket { .. } | Stmt::Emit { .. }) => {}
            Node::Stmt(_) => self.reads_state(true),
        }
        node.children(&mut |child| self.visit(child));
        match node {
            Node::Stmt(Stmt::Set(local, _) | Stmt::Decode { into: local, .. }) => {
                self.set.insert(*local);
            }
            Node::Stmt(Stmt::Read { into, .. }) => self.set.extend(into),
            _ => {}
        }
    }

    fn reads_state(&mut self, changing: bool) {
        self.facts.state |= !self.away;
        self.facts.changing |= changing;
    }

    fn field(&mut self, field: FieldId) {
        match self.storage.usage(field) {
            FieldUse::Scratch => (self.facts.scratch, self.facts.assignable) = (true, true),
            FieldUse::Frozen => self.reads_state(false),
            _ => self.reads_state(true),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        let (facts, storage) = (&mut self.facts, self.storage);
        match expr {
            Expr::Here => facts.position |= !self.away,
            Expr::Network(query, ..) if query.ignores_cuts() => facts.position |= !self.away,
            Expr::HasLink(_) | Expr::Network(..) => {
                facts.position |= !self.away;
                if storage.links_may_fail {
                    self.reads_state(true);
                }
            }
            Expr::Now => (facts.clocked, facts.blame) = (true, Blame::Run),
            Expr::Register(register) => {
                let register = storage.register(*register);
                facts.clocked |= register.assignable;
                facts.blame = facts.blame.min(register.blame);
            }
            Expr::Local(id) if !self.set.contains(id) => {
                let local = storage.local(*id);
                facts.assignable |= local.assignable;
                facts.position |= local.position;
                facts.state |= local.state;
                facts.blame = facts.blame.min(local.blame);
                facts.outer.push(*id);
            }
            Expr::Field(place) => self.field(place.field),
            Expr::Count(_) | Expr::Nth(..) | Expr::Across { .. } => self.reads_state(true),
            Expr::Packet(..) => facts.packet |= !self.away,
            Expr::Random(..) => facts.random = true,
            Expr::Destination(..) => facts.position |= !self.away,
            Expr::LinkLoad(_) => self.reads_state(true),
            Expr::Cell { .. } | Expr::Observed(..) => facts.observed = true,
            _ => {}
        }
    }
}

impl<'a> Checker<'a> {
    fn survey(&mut self, walk: impl FnOnce(&mut Survey)) -> Facts {
        let (facts, set) = Default::default();
        let mut survey = Survey { storage: &self.storage, facts, set, away: false, visited: 0 };
        walk(&mut survey);
        let Survey { mut facts, visited, .. } = survey;
        self.budget.charge(visited);
        if facts.observed || facts.random || facts.packet || facts.state || facts.position {
            facts.blame = Blame::Run;
        }
        facts
    }

    pub fn facts(&mut self, value: &Value<'a>) -> Facts {
        self.survey(|survey| {
            value.visit(&mut |leaf| {
                leaf.term().into_iter().for_each(|e| survey.visit(Node::Expr(e)))
            })
        })
    }

    pub fn facts_of(&mut self, scalar: &Scalar) -> Facts {
        self.facts(&scalar.clone().into())
    }

    pub fn facts_of_body(&mut self, body: &[Stmt]) -> Facts {
        self.survey(|survey| body.iter().for_each(|stmt| survey.visit(Node::Stmt(stmt))))
    }

    /// Insists on knowing the value before the run. `what` is the subject of the complaint.
    pub fn known(&mut self, value: &Value<'a>, span: Span, what: &str) -> Res<()> {
        if value.is_static() {
            return Ok(());
        }
        let facts = self.facts(value);
        let hint = if facts.is_local() {
            "this differs between processors; compute it from parameters and constants"
        } else {
            "compute it from parameters, constants and the variables of loops with known bounds"
        };
        let complaint = Diagnostic::at(span, format!("{what} must be known before the run"));
        let complaint = match value {
            Value::Scalar(Scalar::Term(_, _, term)) => operators::failure(term),
            _ => None,
        }
        .unwrap_or(complaint.hint(hint));
        Err(self.lessons.demand(facts.blame, complaint))
    }

    pub fn known_word(&mut self, scalar: &Scalar, span: Span, what: &str) -> Res<Word> {
        self.known(&scalar.clone().into(), span, what)?;
        Ok(scalar.word().unwrap_or_default())
    }

    pub fn known_int(&mut self, value: &Value<'a>, span: Span, what: &str) -> Res<Word> {
        let scalar = self.as_type(value, Type::Int, span)?;
        self.known_word(&scalar, span, what)
    }

    /// A known int of at least `least`.
    pub fn known_count(
        &mut self,
        value: &Value<'a>,
        least: usize,
        span: Span,
        what: &str,
    ) -> Res<usize> {
        let count = self.known_int(value, span, what)?;
        if count < least as Word {
            let hint = format!("it must be at least {least}");
            return error(span, format!("{what} cannot be {count}"), hint);
        }
        usize::try_from(count).or_else(|_| {
            let hint = format!("on this computer it can be at most {}", usize::MAX);
            error(span, format!("{what} cannot be {count}"), hint)
        })
    }

    pub fn uniform(&mut self, value: &Value<'a>, span: Span, what: &str) -> Res<()> {
        if self.facts(value).is_uniform() {
            return Ok(());
        }
        error(
            span,
            format!("{what} must be uniform, but this differs between processors"),
            "the controller sees parameters, constants and loop variables; of state, only `anywhere(…)` and `everywhere(…)`",
        )
    }

    /// The same word without locals of the enclosing rule, so that it can be evaluated elsewhere.
    pub fn detach(&mut self, word: &Scalar, complaint: impl Fn() -> Diagnostic) -> Res<Scalar> {
        let mut needed = std::collections::BTreeMap::new();
        let mut pending = self.facts_of(word).outer;
        while let Some(id) = pending.pop() {
            let local = self.storage.local(id);
            let Some(definition) = local.definition.clone() else {
                return Err(self.lessons.demand(local.blame, complaint()));
            };
            if needed.insert(id, definition.expr()).is_none() {
                pending.extend(self.facts_of(&definition).outer);
            }
        }
        let stmts: Vec<_> = needed.into_iter().map(|(id, value)| Stmt::Set(id, value)).collect();
        Ok(emit::after(&stmts, word))
    }
}
