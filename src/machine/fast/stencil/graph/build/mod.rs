//! From rules to the graph, by running them symbolically.

mod exchange;
mod links;

use super::{Counts, Graph, Id, Node, Observation, Source, Stage, positional, uniform};
use crate::ir::{
    Access, Binary, Domain, Expr, Feature, LocalId, MemoryId, Op, OpKind, Place, Query, Range,
    Stmt, Storage, TableId, ToUsize, Unary, Word,
};
use crate::machine::fast::executor::require;
use crate::machine::rules::arithmetic::bounds;
use crate::machine::state::World;
use crate::machine::state::profile::{Refusal, refuse};
use std::collections::{BTreeMap, BTreeSet};

/// Rules larger than this gain little from narrow lanes, and would be slow to plan.
const MOST_NODES: usize = 4096;
/// Lanes run everywhere, which pays for a domain that is at least this part of the machine.
const SMALLEST_PART: usize = 16;
/// A tile's count is summed in its own lanes, which may be bytes.
const MOST_DRAWS: usize = 7;
/// A table costs a comparison for each run of equal entries.
const MOST_RUNS: usize = 64;
/// With more runs, an entry that all processors share is looked up once. Fewer fold better as comparisons.
const FEW_RUNS: usize = 4;
/// An index that changes costs a choice for each element.
const MOST_ELEMENTS: usize = 10;

type Use<'a> = &'a dyn Fn(&mut Builder, usize) -> Id;
type Built<T> = Result<T, Refusal>;

/// Stands for what the stencils' features have ruled out already.
const UNSUPPORTED: &str = "stencils do not support it";

impl Graph {
    /// Adds a stage for `op`, if it is of the right form.
    pub fn add(&mut self, world: &World, op: &Op) -> Built<()> {
        let (domain, offers) = match &op.kind {
            OpKind::Step(step) => (&step.rule.domain, &step.offers[..]),
            OpKind::Each(rule) => (&rule.domain, &[][..]),
            OpKind::Barrier { domain, .. } => (domain, &[][..]),
            OpKind::Exchange(exchange) => (&exchange.domain, &[][..]),
            _ => return refuse(UNSUPPORTED),
        };
        let topology = &world.program().topology;
        require(
            domain.len() * SMALLEST_PART >= topology.size(),
            "it covers a small part of the machine",
        )?;
        let mut graph = self.clone();
        let (never, always) = (graph.constant(0), graph.constant(1));
        let stage = Stage {
            op: op.id,
            stores: BTreeMap::new(),
            risks: Vec::new(),
            fails: never,
            counted: never,
            counts: match (&op.kind, topology.access()) {
                (OpKind::Barrier { .. }, _) => Counts::Whether,
                (_, Some(_)) => Counts::Work,
                _ => Counts::Draws,
            },
            observations: Vec::new(),
            follows_scalars: true,
        };
        let (values, accesses) = Default::default();
        let mut builder = Builder {
            world,
            offers,
            graph,
            stage,
            guard: always,
            over: None,
            values,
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
            Ok(never)
        })?;
        builder.stage.counted = builder.graph.binary(Binary::Or, builder.stage.counted, holds);
        *self = builder.finish();
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Local(LocalId),
    Source(usize),
}

struct Builder<'a> {
    world: &'a World,
    offers: &'a [Expr],
    graph: Graph,
    stage: Stage,
    /// Where the code in hand runs.
    guard: Id,
    /// Inside an offer, the link to the neighbour that evaluates it.
    over: Option<Id>,
    values: BTreeMap<Variable, Id>,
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
        // Only grids skip settled tiles, and a barrier notes no changes.
        if topology.is_grid() && self.stage.counts != Counts::Whether {
            self.graph.keep_restless_awake(&mut self.stage);
        }
        self.graph.stages.push(self.stage);
        self.graph
    }

    fn statements(&mut self, body: &[Stmt]) -> Built<()> {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Stmt) -> Built<()> {
        match statement {
            Stmt::Set(local, value) => {
                let value = self.expr(value)?;
                self.values.insert(Variable::Local(*local), value);
            }
            Stmt::Store(place, value) => {
                let (index, value) = (self.index(place)?, self.expr(value)?);
                self.for_each_element(place, index, &|this, source| {
                    this.values.insert(Variable::Source(source), value);
                    value
                })?;
            }
            Stmt::Tick { place, by, modulus, into } => {
                let (index, by) = (self.index(place)?, self.expr(by)?);
                let modulus = modulus.map(|modulus| self.graph.constant(modulus));
                let value = self.for_each_element(place, index, &|this, source| {
                    let old = this.variable(Variable::Source(source));
                    let sum = this.operate(Binary::Add, old, by);
                    let value = modulus.map_or(sum, |it| this.operate(Binary::Rem, sum, it));
                    this.values.insert(Variable::Source(source), value);
                    value
                })?;
                self.values.insert(Variable::Local(*into), value);
            }
            Stmt::If(condition, then, otherwise) => {
                let condition = self.expr(condition)?;
                self.branch(condition, [then, otherwise], |this, body| {
                    this.statements(body).map(|()| condition)
                })?;
            }
            Stmt::Fail { .. } => self.fail_where(self.guard),
            Stmt::Observe { collection, value, .. } => {
                let [is_made, value] = [self.graph.constant(1), self.expr(value)?].map(|word| {
                    let source = self.graph.new_note();
                    self.values.insert(Variable::Source(source), word);
                    source
                });
                self.stage.observations.push(Observation {
                    collection: *collection,
                    is_made,
                    value,
                });
            }
            Stmt::Read { memory, index, into, .. } => {
                let (index, cells) = (
                    self.access(*memory, index, false)?,
                    self.world.program().topology.size() as Word,
                );
                let is_own = self.graph.nodes[index] == Node::Here;
                let is_exclusive = self.world.program().topology.access() == Some(Access::Erew);
                if is_exclusive && !is_own {
                    let (source, one) = (self.source(Source::Reads)?, self.graph.constant(1));
                    let read = self.graph.binary(Binary::Add, index, one);
                    self.values.insert(Variable::Source(source), read);
                }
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
                require(
                    self.graph.nodes[index] == Node::Here,
                    "it writes a cell other than its own",
                )?;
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
            _ => return refuse(UNSUPPORTED),
        }
        Ok(())
    }

    fn expr(&mut self, expr: &Expr) -> Built<Id> {
        require(self.graph.nodes.len() < MOST_NODES, "its loop's rules are too large")?;
        Ok(match expr {
            Expr::Const(word) => self.graph.constant(*word),
            Expr::Register(register) if self.graph.varying.contains_key(register) => {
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
            Expr::Field(place) => {
                let index = self.index(place)?;
                self.for_each_element(place, index, &|this, source| match this.over {
                    None => this.variable(Variable::Source(source)),
                    Some(link) => this.load_over(source, link),
                })?
            }
            Expr::Unary(Unary::Not, a, _) => self.expr(a).map(|a| self.graph.not(a))?,
            Expr::Unary(op, a, _) => {
                let result = self.expr(a).map(|a| self.node(Node::Unary(*op, a)))?;
                self.risk(result, op.can_fail())
            }
            Expr::Binary(op, a, b, _) => {
                let (a, b) = (self.expr(a)?, self.expr(b)?);
                self.operate(*op, a, b)
            }
            Expr::If(condition, a, b) => {
                let condition = self.expr(condition)?;
                self.branch(condition, [a, b], |this, side| this.expr(side))?
            }
            Expr::Block(body, value) => self.statements(body).and_then(|()| self.expr(value))?,
            Expr::Table(table, index, _) => {
                self.expr(index).and_then(|it| self.entry(*table, it))?
            }
            Expr::Random(bound, _) => self.expr(bound).and_then(|bound| self.draw(bound))?,
            Expr::HasLink(link) => {
                let link = self.expr(link)?;
                self.for_each_link(link, &|this, link| this.has_link(link))?
            }
            Expr::Network(Query::Neighbour, link, _) => {
                let link = self.expr(link)?;
                self.for_each_link(link, &|this, link| this.neighbour(link))?
            }
            Expr::Network(.., span) => {
                return Err(Refusal { reason: Feature::Network.reason(), span: Some(*span) });
            }
            Expr::Across { offer, link, otherwise, .. } => {
                let link = self.expr(link)?;
                self.for_each_link(link, &|this, link| {
                    this.across(*offer, link, otherwise.as_deref())
                })?
            }
            _ => return refuse(UNSUPPORTED),
        })
    }

    fn within(&mut self, domain: &Domain) -> Id {
        let domains = &mut self.graph.domains;
        let index = domains.iter().position(|known| known == domain).unwrap_or(domains.len());
        domains.extend((index == domains.len()).then(|| domain.clone()));
        self.node(Node::Within(index))
    }

    fn entry(&mut self, id: TableId, index: Id) -> Built<Id> {
        let table = &self.world.program().tables[id.index()];
        let outside = self.graph.outside(index, 0, table.len() as Word - 1);
        self.fail_where(outside);
        let starts = (0..table.len()).filter(|&at| at == 0 || table[at] != table[at - 1]);
        let runs: Vec<_> = starts.map(|at| (at as Word, table[at])).take(MOST_RUNS + 1).collect();
        if runs.len() > FEW_RUNS
            && uniform::find(&self.graph)[index]
            && !positional::find(&self.graph)[index]
        {
            let (least, most) = bounds(table);
            return Ok(self.node(Node::Entry(id, index, Range { least, most })));
        }
        require(runs.len() <= MOST_RUNS, "it reads a table with many different entries")?;
        Ok(self.graph.look_up(&runs, index))
    }

    fn draw(&mut self, bound: Id) -> Built<Id> {
        self.draws += 1;
        require(
            self.stage.counts == Counts::Draws && self.over.is_none(),
            "it draws on a PRAM, or in a barrier",
        )?;
        require(self.draws <= MOST_DRAWS, "it draws more than seven numbers")?;
        let (source, one) = (self.source(Source::Draws)?, self.graph.constant(1));
        let is_empty = self.graph.binary(Binary::Lt, bound, one);
        self.fail_where(is_empty);
        let (drawer, count) = (self.here(), self.variable(Variable::Source(source)));
        self.values.insert(Variable::Source(source), self.graph.binary(Binary::Add, count, one));
        self.stage.counted = self.graph.binary(Binary::Add, self.stage.counted, self.guard);
        Ok(self.node(Node::Draw(drawer, count, bound)))
    }

    /// Builds both sides under their guards, and merges their variables and their results.
    fn branch<T>(
        &mut self,
        condition: Id,
        sides: [T; 2],
        build: impl Fn(&mut Self, T) -> Built<Id>,
    ) -> Built<Id> {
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
        Ok(self.graph.select(condition, a, b))
    }

    /// Notes a PRAM access. A rule with a second kind of read or write is left to the interpreter.
    fn access(&mut self, memory: MemoryId, index: &Expr, writing: bool) -> Built<Id> {
        let (index, declared) = (self.expr(index)?, &self.world.program().memories[memory.index()]);
        let is_only =
            *self.accesses[usize::from(writing)].get_or_insert((memory, index)) == (memory, index);
        let is_plain = !declared.rom && self.world.state.memories[memory.index()].terms.is_empty();
        self.stage.counted = match self.stage.counted == self.guard {
            true => self.guard,
            false => self.graph.binary(Binary::Or, self.stage.counted, self.guard),
        };
        require(is_only, "it reads or writes memory in two places")?;
        let is_own_size = declared.cells == self.world.program().topology.size();
        require(
            is_plain && is_own_size,
            "it uses a `rom`, multicasts, or a memory without one cell per processor",
        )?;
        Ok(index)
    }

    fn fail_where(&mut self, condition: Id) {
        let failing = if condition == self.guard {
            condition
        } else {
            self.graph.both(self.guard, condition)
        };
        self.stage.fails = self.graph.binary(Binary::Or, self.stage.fails, failing);
    }

    fn operate(&mut self, op: Binary, a: Id, b: Id) -> Id {
        let result = self.graph.binary(op, a, b);
        self.risk(result, op.can_fail() && self.graph.nodes[result] == Node::Binary(op, a, b))
    }

    fn risk(&mut self, result: Id, can_fail: bool) -> Id {
        self.stage.risks.extend(can_fail.then_some((result, self.guard)));
        result
    }

    fn here(&mut self) -> Id {
        let here = self.node(Node::Here);
        self.over.map_or(here, |link| self.far_end(here, link))
    }

    fn variable(&mut self, variable: Variable) -> Id {
        self.values.get(&variable).copied().unwrap_or_else(|| self.unassigned(variable))
    }

    fn unassigned(&mut self, variable: Variable) -> Id {
        match variable {
            Variable::Source(source) if !self.graph.is_passing(source) => {
                self.node(Node::Load { source, link: None })
            }
            _ => self.graph.constant(0),
        }
    }

    fn index(&mut self, place: &Place) -> Built<Id> {
        self.expr(place.index.as_deref().unwrap_or(&Expr::Const(0)))
    }

    /// Follows each of the elements that `index` may name.
    fn for_each_element(&mut self, place: &Place, index: Id, with: Use) -> Built<Id> {
        let len = self.world.program().fields[place.field.index()].len.unwrap_or(1);
        if self.graph.value(index).is_some() || len == 0 || len > MOST_ELEMENTS {
            return self.element(place, index).map(|source| with(self, source));
        }
        let outside = self.graph.outside(index, 0, len as Word - 1);
        self.fail_where(outside);
        (0..len).try_fold(self.graph.constant(0), |others, element| {
            let source = self.source(Source::Field(place.field, element))?;
            let element = self.graph.constant(element as Word);
            let is_named = self.graph.binary(Binary::Eq, index, element);
            self.branch(is_named, [true, false], |this, is_named| {
                Ok(if is_named { with(this, source) } else { others })
            })
        })
    }

    /// The index must be the same everywhere and in every round.
    fn element(&mut self, place: &Place, index: Id) -> Built<usize> {
        let index = self.graph.value(index);
        let len = self.world.program().fields[place.field.index()].len.unwrap_or(1);
        let Some(index) = index.map(|index| index.to_usize()).filter(|&index| index < len) else {
            let reason = "it indexes a long array, or an exchange's item, by a value that changes";
            return Err(Refusal { reason, span: Some(place.span) });
        };
        self.source(Source::Field(place.field, index))
    }

    fn source(&mut self, source: Source) -> Built<usize> {
        let exists = |storage: Storage| match storage {
            Storage::Field(field) if self.graph.temporaries.contains(&field) => true,
            _ => self.world.is_declared(storage),
        };
        require(
            source.storage().is_none_or(exists),
            "it uses an array or memory that its loop declares",
        )?;
        let entry = self.graph.sources.entry(source);
        let index = entry.index();
        entry.or_default();
        Ok(index)
    }

    fn node(&mut self, node: Node) -> Id {
        self.graph.nodes.insert_full(node).0
    }
}
