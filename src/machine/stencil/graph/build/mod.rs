//! From rules to the graph, by running them symbolically.

mod exchange;
mod links;

use super::{Counts, Graph, Id, Node, Source, Stage};
use crate::ir::{
    Access, Binary, Domain, Expr, Kind, LocalId, MemoryId, Op, OpKind, Place, RegisterId, Stmt,
    Storage, Unary, Word,
};
use crate::machine::exchange::Exchanging;
use crate::machine::world::World;
use std::collections::{BTreeMap, BTreeSet};

/// Rules larger than this gain little from narrow lanes, and would be slow to plan.
const MOST_NODES: usize = 4096;
/// Lanes run everywhere, which pays for a domain that is at least this part of the machine.
const SMALLEST_PART: usize = 16;
/// A tile's count is summed in its own lanes, which may be bytes.
const MOST_DRAWS: usize = 7;
/// A table costs a comparison for each run of equal entries.
const MOST_RUNS: usize = 64;

impl Graph {
    /// Adds a stage for `op`, if it is of the right form. Registers in `varying` may change.
    pub fn add(&mut self, world: &World, op: &Op, varying: &BTreeSet<RegisterId>) -> Option<()> {
        let (domain, offers) = match &op.kind {
            OpKind::Step(step) if !step.rule.body.is_empty() => {
                (&step.rule.domain, &step.offers[..])
            }
            OpKind::Each(rule) if !rule.body.is_empty() => (&rule.domain, &[][..]),
            OpKind::Barrier { domain, .. } => (domain, &[][..]),
            OpKind::Exchange(exchange) if Exchanging::suits_lattice(world, op, exchange) => {
                (&exchange.domain, &[][..])
            }
            _ => return None,
        };
        let topology = &world.program().topology;
        (domain.len() * SMALLEST_PART >= topology.size()).then_some(())?;
        let mut graph = self.clone();
        let (never, always) = (graph.constant(0), graph.constant(1));
        let stage = Stage {
            op: op.id,
            stores: BTreeMap::new(),
            risks: Vec::new(),
            fails: never,
            counted: never,
            counts: match (&op.kind, topology.kind) {
                (OpKind::Barrier { .. }, _) => Counts::Whether,
                (_, Kind::Pram { .. }) => Counts::Work,
                _ => Counts::Draws,
            },
            words: 0,
        };
        let (values, reads, accesses) = Default::default();
        let mut builder = Builder {
            world,
            varying,
            offers,
            graph,
            stage,
            guard: always,
            over: None,
            values,
            reads,
            accesses,
            draws: 0,
        };
        let within = if domain.len() == topology.size() { always } else { builder.within(domain) };
        let holds = builder.branch(within, [Some(op), None], |this, op| {
            match op.map(|op| &op.kind) {
                Some(OpKind::Step(step)) => this.statements(&step.rule.body)?,
                Some(OpKind::Each(rule)) => this.statements(&rule.body)?,
                Some(OpKind::Exchange(exchange)) => this.exchange(exchange)?,
                Some(OpKind::Barrier { condition, .. }) => return this.expr(condition),
                _ => {}
            }
            Some(never)
        })?;
        builder.stage.counted = builder.graph.binary(Binary::Or, builder.stage.counted, holds);
        *self = builder.finish();
        Some(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Local(LocalId),
    Source(usize),
}

struct Builder<'a> {
    world: &'a World,
    varying: &'a BTreeSet<RegisterId>,
    offers: &'a [Expr],
    graph: Graph,
    stage: Stage,
    /// Where the code in hand runs.
    guard: Id,
    /// Inside an offer, the link to the neighbour that evaluates it.
    over: Option<usize>,
    values: BTreeMap<Variable, Id>,
    /// The links and offers that every processor with that link reads.
    reads: BTreeSet<(usize, usize)>,
    /// The memory and cell of the one read, and of the one write.
    accesses: [Option<(MemoryId, Id)>; 2],
    draws: usize,
}

impl Builder<'_> {
    fn finish(mut self) -> Graph {
        for (&variable, &value) in &self.values {
            if let Variable::Source(source) = variable {
                self.stage.stores.insert(source, value);
            }
        }
        let topology = &self.world.program().topology;
        let exists = |link: usize| {
            matches!(topology.kind, Kind::Grid { wrap: true, .. })
                || topology.moves(link).all(|(axis, _)| topology.dims[axis] > 1)
        };
        let words = |link: usize| self.reads.iter().filter(|read| read.0 == link).count();
        self.stage.words = self
            .reads
            .iter()
            .filter(|read| exists(read.0))
            .map(|read| words(read.0))
            .max()
            .unwrap_or(0);
        self.graph.stages.push(self.stage);
        self.graph
    }

    fn statements(&mut self, body: &[Stmt]) -> Option<()> {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Stmt) -> Option<()> {
        match statement {
            Stmt::Set(local, value) => {
                let value = self.expr(value)?;
                self.values.insert(Variable::Local(*local), value);
            }
            Stmt::Store(place, value) => {
                let (source, value) = (self.place(place)?, self.expr(value)?);
                self.values.insert(Variable::Source(source), value);
            }
            Stmt::If(condition, then, otherwise) => {
                let condition = self.expr(condition)?;
                self.branch(condition, [then, otherwise], |this, body| {
                    this.statements(body).map(|()| condition)
                })?;
            }
            Stmt::Fail { .. } => self.fail_where(self.guard),
            Stmt::Read { memory, index, into, .. } => {
                let (index, cells) = (
                    self.access(*memory, index, false)?,
                    self.world.program().topology.size() as Word,
                );
                let is_own = self.graph.nodes[index] == Node::Here;
                (is_own
                    || self.world.program().topology.kind != Kind::Pram { access: Access::Erew })
                .then_some(())?;
                let outside = self.graph.outside(index, 0, cells - 1);
                self.fail_where(outside);
                for (column, local) in into.iter().enumerate() {
                    let source = self.source(Source::Cells(*memory, column))?;
                    let value = self.node(if is_own {
                        Node::Load { source, link: None }
                    } else {
                        Node::Gather { source, index }
                    });
                    self.values.insert(Variable::Local(*local), value);
                }
            }
            Stmt::Write { memory, index, values, .. } => {
                let index = self.access(*memory, index, true)?;
                (self.graph.nodes[index] == Node::Here).then_some(())?;
                let values: Vec<_> = values
                    .iter()
                    .map(|value| value.as_ref().map(|value| self.expr(value)))
                    .collect();
                for (column, value) in values
                    .into_iter()
                    .enumerate()
                    .filter_map(|(column, value)| Some((column, value?)))
                {
                    let source = self.source(Source::Cells(*memory, column))?;
                    self.values.insert(Variable::Source(source), value?);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn expr(&mut self, expr: &Expr) -> Option<Id> {
        (self.graph.nodes.len() < MOST_NODES).then_some(())?;
        Some(match expr {
            Expr::Const(word) => self.graph.constant(*word),
            Expr::Register(register) if self.varying.contains(register) => {
                self.node(Node::Scalar(Some(*register)))
            }
            Expr::Register(register) => {
                let word = self.world.state.registers[register.index()];
                self.graph.fixed.insert(*register, word);
                self.graph.constant(word)
            }
            Expr::Now => self.node(Node::Scalar(None)),
            Expr::Here => self.here(),
            Expr::Local(local) => self.variable(Variable::Local(*local)),
            Expr::Field(place) => match (self.place(place)?, self.over) {
                (source, None) => self.variable(Variable::Source(source)),
                (source, link) => self.node(Node::Load { source, link }),
            },
            Expr::Unary(Unary::Not, a, _) => self.expr(a).map(|a| self.graph.not(a))?,
            Expr::Unary(op, a, _) => {
                let result = self.expr(a).map(|a| self.node(Node::Unary(*op, a)))?;
                self.risk(result, op.can_fail())
            }
            Expr::Binary(op, a, b, _) => {
                let (a, b) = (self.expr(a)?, self.expr(b)?);
                let result = self.graph.binary(*op, a, b);
                self.risk(
                    result,
                    op.can_fail() && self.graph.nodes[result] == Node::Binary(*op, a, b),
                )
            }
            Expr::If(condition, a, b) => {
                let condition = self.expr(condition)?;
                self.branch(condition, [a, b], |this, side| this.expr(side))?
            }
            Expr::Block(body, value) => self.statements(body).and_then(|()| self.expr(value))?,
            Expr::Table(table, index, _) => {
                let (table, index) =
                    (&self.world.program().tables[table.index()], self.expr(index)?);
                let outside = self.graph.outside(index, 0, table.len() as Word - 1);
                self.fail_where(outside);
                let starts = (0..table.len()).filter(|&at| at == 0 || table[at] != table[at - 1]);
                let runs: Vec<_> =
                    starts.map(|at| (at as Word, table[at])).take(MOST_RUNS + 1).collect();
                (runs.len() <= MOST_RUNS).then(|| self.graph.look_up(&runs, index))?
            }
            Expr::Random(bound, _) => self.expr(bound).and_then(|bound| self.draw(bound))?,
            Expr::HasLink(link) => {
                let link = self.expr(link)?;
                self.for_each_link(link, &|this, link| Some(this.has_link(link)))?
            }
            Expr::Across { offer, link, otherwise, .. } => {
                let link = self.expr(link)?;
                self.for_each_link(link, &|this, link| {
                    this.across(*offer, link, otherwise.as_deref())
                })?
            }
            _ => return None,
        })
    }

    fn within(&mut self, domain: &Domain) -> Id {
        let domains = &mut self.graph.domains;
        let index = domains.iter().position(|known| known == domain).unwrap_or(domains.len());
        domains.extend((index == domains.len()).then(|| domain.clone()));
        self.node(Node::Within(index))
    }

    fn draw(&mut self, bound: Id) -> Option<Id> {
        self.draws += 1;
        (self.stage.counts == Counts::Draws && self.over.is_none() && self.draws <= MOST_DRAWS)
            .then_some(())?;
        let (source, one) = (self.source(Source::Draws)?, self.graph.constant(1));
        let is_empty = self.graph.binary(Binary::Lt, bound, one);
        self.fail_where(is_empty);
        let (drawer, count) = (self.here(), self.variable(Variable::Source(source)));
        self.values.insert(Variable::Source(source), self.graph.binary(Binary::Add, count, one));
        self.stage.counted = self.graph.binary(Binary::Add, self.stage.counted, self.guard);
        Some(self.node(Node::Draw(drawer, count, bound)))
    }

    /// Builds both sides under their guards, and merges their variables and their results.
    fn branch<T>(
        &mut self,
        condition: Id,
        sides: [T; 2],
        build: impl Fn(&mut Self, T) -> Option<Id>,
    ) -> Option<Id> {
        let [then, otherwise] = sides;
        if let Some(holds) = self.graph.value(condition) {
            return build(self, if holds != 0 { then } else { otherwise });
        }
        let (outer, before) = (self.guard, self.values.clone());
        self.guard = self.graph.both(outer, condition);
        let a = build(self, then)?;
        let (taken, negated) =
            (std::mem::replace(&mut self.values, before), self.graph.not(condition));
        self.guard = self.graph.both(outer, negated);
        let b = build(self, otherwise)?;
        self.guard = outer;
        for variable in taken.keys().chain(self.values.keys()).copied().collect::<BTreeSet<_>>() {
            let (x, y) = (
                taken.get(&variable).copied().unwrap_or_else(|| self.unassigned(variable)),
                self.variable(variable),
            );
            self.values.insert(variable, self.graph.select(condition, x, y));
        }
        Some(self.graph.select(condition, a, b))
    }

    /// Notes a PRAM access. A rule with a second kind of read or write is left to the interpreter.
    fn access(&mut self, memory: MemoryId, index: &Expr, writing: bool) -> Option<Id> {
        let (index, declared) = (self.expr(index)?, &self.world.program().memories[memory.index()]);
        let is_only =
            *self.accesses[usize::from(writing)].get_or_insert((memory, index)) == (memory, index);
        let is_plain = !declared.rom && self.world.state.memories[memory.index()].terms.is_empty();
        self.stage.counted = match self.stage.counted == self.guard {
            true => self.guard,
            false => self.graph.binary(Binary::Or, self.stage.counted, self.guard),
        };
        (is_only && is_plain && declared.cells == self.world.program().topology.size())
            .then_some(index)
    }

    fn fail_where(&mut self, condition: Id) {
        let failing = if condition == self.guard {
            condition
        } else {
            self.graph.both(self.guard, condition)
        };
        self.stage.fails = self.graph.binary(Binary::Or, self.stage.fails, failing);
    }

    fn risk(&mut self, result: Id, can_fail: bool) -> Id {
        self.stage.risks.extend(can_fail.then_some((result, self.guard)));
        result
    }

    fn here(&mut self) -> Id {
        let here = self.node(Node::Here);
        self.over.map_or(here, |link| self.node(Node::Neighbour(here, link as Word)))
    }

    fn variable(&mut self, variable: Variable) -> Id {
        self.values.get(&variable).copied().unwrap_or_else(|| self.unassigned(variable))
    }

    fn unassigned(&mut self, variable: Variable) -> Id {
        match variable {
            Variable::Local(_) => self.graph.constant(0),
            Variable::Source(source) => self.node(Node::Load { source, link: None }),
        }
    }

    /// An array needs an index that is the same everywhere and in every round.
    fn place(&mut self, place: &Place) -> Option<usize> {
        let index = match &place.index {
            Some(index) => self.expr(index).and_then(|index| self.graph.value(index))? as usize,
            None => 0,
        };
        (index < self.world.program().fields[place.field.index()].len.unwrap_or(1)).then_some(())?;
        self.source(Source::Field(place.field, index))
    }

    fn source(&mut self, source: Source) -> Option<usize> {
        let exists = |storage: Storage| match storage {
            Storage::Field(field) if self.graph.temporaries.contains(&field) => true,
            _ => self.world.is_declared(storage),
        };
        source.storage().is_none_or(exists).then_some(())?;
        let entry = self.graph.sources.entry(source);
        let index = entry.index();
        entry.or_default();
        Some(index)
    }

    fn node(&mut self, node: Node) -> Id {
        self.graph.nodes.insert_full(node).0
    }
}
