//! `phase` and `together`.
//!
//! A branch that starts `after` a phase needs nothing of the machine: it is moved to where that
//! phase ends, and runs there together with the rest of the phase's branch.

use super::*;
use crate::check::limits::MAX_RUN_TIME_NESTING;
use crate::check::suggest;
use std::collections::BTreeSet;

/// Each name of a `phase` is one more level of nesting.
const MOST_NAMES: usize = 8;

/// The phase that a branch waits for, and where that is written.
type Awaited = (String, Span);

/// The branches of one `together`, each on its own as yet.
struct Timetable {
    branches: Vec<Vec<Op>>,
    /// For each branch that waits: the branch that it waits for, and after how many of its ops.
    starts: Vec<Option<(usize, usize)>>,
    /// The same places, in order.
    splits: BTreeSet<(usize, usize)>,
    /// Registers from this one on are the branches' own.
    first_register: usize,
    span: Span,
}

impl<'a> Checker<'a> {
    /// Several names are phases that begin and end together.
    pub fn phase(&mut self, names: &'a [ast::Expr], body: &'a ast::Block, span: Span) -> Res<()> {
        let Some((name, others)) = names.split_first() else {
            return self.statements(&body.stmts, Want::NOTHING).map(drop);
        };
        self.controller_only(keyword(span, "phase"), "`phase`")?;
        if others.len() >= MOST_NAMES {
            let message = format!("a `phase` has at most {MOST_NAMES} names");
            return error(
                name.span.to(others[others.len() - 1].span),
                message,
                "join some of them",
            );
        }
        let name = self.phase_name(name)?;
        let inner = |this: &mut Self| this.phase(others, body, span).map(|()| Value::Unit);
        self.scope(span, Some(name), inner).map(drop)
    }

    fn phase_name(&mut self, name: &'a ast::Expr) -> Res<String> {
        let value = self.value(name)?;
        self.known_text(&value, name.span, "a phase's name")
    }

    pub fn together(&mut self, branches: &'a [ast::Branch], span: Span) -> Res<()> {
        let mut awaited = Vec::new();
        for branch in branches {
            awaited.push(match &branch.after {
                Some(name) => Some((self.phase_name(name)?, name.span)),
                None => None,
            });
        }
        self.branches(&awaited, span, |this, i| this.block(&branches[i].body, Want::NOTHING))
    }

    pub fn together_for(
        &mut self,
        pattern: &'a ast::Pattern,
        source: &'a ast::Expr,
        body: &'a ast::Block,
        span: Span,
    ) -> Res<()> {
        let value = self.value(source)?;
        let value = self.hold(value, source.span)?;
        let items = self.known_items(&value, source.span, "the number of branches")?;
        self.branches(&vec![None; items.len()], span, |this, i| {
            this.branch(items[i].0.clone(), source.span, &mut |this, present| {
                this.scope(body.span, None, |this| {
                    this.bind_pattern(pattern, Kind::Fixed("a loop variable"), items[i].1.clone())?;
                    this.statements(if present { &body.stmts } else { &[] }, Want::NOTHING)
                })
            })
        })
    }

    fn branches(
        &mut self,
        awaited: &[Option<Awaited>],
        span: Span,
        mut branch: impl FnMut(&mut Self, usize) -> Res<Value<'a>>,
    ) -> Res<()> {
        self.controller_only(keyword(span, "together"), "`together`")?;
        let targets = self.flow.targets();
        // Each branch that waits may end up one level deeper than the last.
        let levels = awaited.iter().flatten().count();
        if self.flow.level() + levels >= MAX_RUN_TIME_NESTING {
            return self.too_deep(span);
        }
        let (branches, first_register) = self.region(span, Blame::Run, |this| {
            let first_register = this.storage.registers();
            (0..levels).for_each(|_| this.flow.enter_region(Blame::Run));
            let built = (0..awaited.len()).map(|i| {
                this.burn(1, span)?;
                let (body, built) = this.with(
                    |mode| mode.first_target = targets,
                    |this| this.collect(|this| branch(this, i)),
                );
                built.map(|_| emit::block(body.ops).to_vec())
            });
            let branches = built.collect::<Res<Vec<_>>>();
            (0..levels).for_each(|_| this.flow.leave_region());
            Ok((branches?, first_register))
        })?;
        let starts = starts(&branches, awaited)?;
        let first = (0..awaited.len()).filter(|&i| starts[i].is_none()).map(|i| (i, 0)).collect();
        let splits = starts.iter().flatten().copied().collect();
        let op = self.fork(&Timetable { branches, starts, splits, first_register, span }, first)?;
        self.blocks.push_op(self.blocks.depth(), op);
        Ok(())
    }

    /// Runs these branches together, each from the op with the given index.
    fn fork(&mut self, timetable: &Timetable, parts: Vec<(usize, usize)>) -> Res<Op> {
        let mut blocks = Vec::new();
        for (branch, from) in parts {
            blocks.push(self.rest_of(timetable, branch, from)?);
        }
        self.check_owners(&blocks, timetable.first_register)?;
        Ok(self.op(timetable.span, OpKind::Together(blocks)))
    }

    fn rest_of(&mut self, timetable: &Timetable, branch: usize, from: usize) -> Res<ir::Block> {
        let ops = &timetable.branches[branch];
        let next = timetable.splits.range((branch, from + 1)..(branch + 1, 0)).next();
        let Some(&(_, split)) = next else { return Ok(ops[from..].into()) };
        self.budget.charge(timetable.starts.len() as u64);
        let mut parts = Vec::new();
        for (other, &start) in timetable.starts.iter().enumerate() {
            if start == Some((branch, split)) {
                parts.push((other, 0));
            } else if other == branch && split < ops.len() {
                parts.push((branch, split));
            }
        }
        let fork = self.fork(timetable, parts)?;
        Ok(ops[from..split].iter().cloned().chain([fork]).collect())
    }

    /// Refuses a `let` from outside that two branches assign.
    fn check_owners(&mut self, branches: &[ir::Block], first_register: usize) -> Res<()> {
        let mut owners = FxHashMap::default();
        let mut clash = None;
        for (i, branch) in branches.iter().enumerate() {
            for op in branch.iter() {
                op.walk(&mut |op| {
                    if let OpKind::Set(register, _) = op.kind
                        && register.index() < first_register
                        && *owners.entry(register).or_insert(i) != i
                    {
                        clash.get_or_insert(op.span);
                    }
                });
            }
        }
        let Some(place) = clash else { return Ok(()) };
        error(
            place,
            "two branches of `together` assign the same `let`",
            "give each branch a `let` of its own",
        )
    }
}

/// Where each waiting branch starts, for [`Timetable::starts`].
fn starts(branches: &[Vec<Op>], awaited: &[Option<Awaited>]) -> Res<Vec<Option<(usize, usize)>>> {
    let mut starts = Vec::new();
    for (own, awaited) in awaited.iter().enumerate() {
        starts.push(awaited.as_ref().map(|awaited| start(branches, own, awaited)).transpose()?);
    }
    for (own, awaited) in awaited.iter().enumerate() {
        let mut hosts = std::iter::successors(starts[own], |&(host, _)| starts[host]);
        if let (Some((_, span)), Some(_)) = (awaited, hosts.nth(branches.len())) {
            return error(
                *span,
                "these branches wait for each other",
                "let one of them start at once",
            );
        }
    }
    Ok(starts)
}

fn start(branches: &[Vec<Op>], own: usize, (name, span): &Awaited) -> Res<(usize, usize)> {
    let mut names = Vec::new();
    let mut places = Vec::new();
    for (host, ops) in branches.iter().enumerate().filter(|&(host, _)| host != own) {
        for (at, op) in ops.iter().enumerate() {
            op.walk(&mut |inner| {
                let OpKind::Phase(found, _) = &inner.kind else { return };
                if found == name {
                    places.push((host, at));
                } else if !names.contains(found) {
                    names.push(found.clone());
                }
            });
        }
    }
    match places[..] {
        [] => {
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            let hint = suggest::among(name, &names, "their phases are");
            error(*span, format!("no other branch has a phase {name:?}"), hint)
        }
        [(host, at)] if ends_with_phase(&branches[host][at], name) => {
            // Such as the sums with which `locally` ends.
            let untimed = branches[host][at + 1..].iter().take_while(|op| is_set(op)).count();
            Ok((host, at + 1 + untimed))
        }
        _ => error(
            *span,
            format!("the phase {name:?} does not end at one fixed place of another branch"),
            "wait for a phase that stands directly in its branch, once, and under no loop or `if`",
        ),
    }
}

fn is_set(op: &Op) -> bool {
    matches!(op.kind, OpKind::Set(..))
}

fn ends_with_phase(op: &Op, name: &str) -> bool {
    match &op.kind {
        OpKind::Phase(own, _) if own == name => true,
        OpKind::Phase(_, body) | OpKind::Block(body) => {
            body.iter().rfind(|op| !is_set(op)).is_some_and(|last| ends_with_phase(last, name))
        }
        _ => false,
    }
}
