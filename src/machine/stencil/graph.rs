//! Rules without loops, as one data-flow graph in which a neighbour's value is a load at an offset.

use crate::ir::{
    Access, Binary, Expr, FieldId, Kind, LocalId, MemoryId, Op, OpId, OpKind, RegisterId, Stmt,
    Unary, Word,
};
use crate::machine::world::World;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use std::collections::{BTreeMap, BTreeSet};

/// A node's place in its graph; operands come before their users.
pub type Id = usize;

/// Rules larger than this gain little from narrow lanes, and would be slow to plan.
const MOST_NODES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(Word),
    /// A register that changes from step to step, or else the clock.
    Scalar(Option<RegisterId>),
    Here,
    /// The processor over a link from the given one, or −1.
    Neighbour(Id, Word),
    /// A source's word, here or over a link. Over an absent link it is the source's ghost.
    Load {
        source: usize,
        link: Option<usize>,
    },
    /// A source's word at any processor.
    Gather {
        source: usize,
        index: Id,
    },
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
}

/// Something with a word at every processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    Field(FieldId),
    /// A column of a PRAM memory that has a cell for each processor.
    Cells(MemoryId, usize),
    /// 1 at every processor, with a ghost of 0: over a link, whether the link is there.
    Presence,
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: IndexSet<Node, FxBuildHasher>,
    /// Each with its ghost, if a rule counts on one.
    pub sources: IndexMap<Source, Option<Word>>,
    /// The registers that were taken for constants.
    pub fixed: BTreeMap<RegisterId, Word>,
    pub stages: Vec<Stage>,
}

/// A `step`, an `each` or a barrier.
#[derive(Clone)]
pub struct Stage {
    pub op: OpId,
    /// By source.
    pub stores: BTreeMap<usize, Id>,
    /// Operators that may fail, each with where it is evaluated.
    pub risks: Vec<(Id, Id)>,
    /// Where the rule fails in some other way.
    pub fails: Id,
    /// For a barrier, where it holds; on a PRAM, where the rule does work.
    pub counted: Id,
    /// The words that some link is sure to carry.
    pub words: usize,
}

impl Node {
    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Self::Neighbour(a, _) | Self::Gather { index: a, .. } | Self::Unary(_, a) => {
                [Some(a), None, None]
            }
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [a, b, c].map(Some),
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }
}

impl Graph {
    /// Adds a stage for `op`, if it is of the right form. Registers in `varying` may change.
    pub fn add(&mut self, world: &World, op: &Op, varying: &BTreeSet<RegisterId>) -> Option<()> {
        let (domain, body, offers, condition) = match &op.kind {
            OpKind::Step(step) => (&step.rule.domain, &step.rule.body[..], &step.offers[..], None),
            OpKind::Each(rule) => (&rule.domain, &rule.body[..], &[][..], None),
            OpKind::Barrier { domain, condition, .. } => {
                (domain, &[][..], &[][..], Some(condition))
            }
            _ => return None,
        };
        (domain.len() == world.program().topology.size()
            && (condition.is_some() || !body.is_empty()))
        .then_some(())?;
        let mut graph = self.clone();
        let (never, always) = (graph.constant(0), graph.constant(1));
        let stage = Stage {
            op: op.id,
            stores: BTreeMap::new(),
            risks: Vec::new(),
            fails: never,
            counted: never,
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
        };
        builder.statements(body)?;
        if let Some(condition) = condition {
            builder.stage.counted = builder.expr(condition)?;
        }
        *self = builder.finish();
        Some(())
    }

    pub fn constant(&mut self, word: Word) -> Id {
        self.nodes.insert_full(Node::Const(word)).0
    }

    pub fn value(&self, id: Id) -> Option<Word> {
        if let Node::Const(word) = self.nodes[id] { Some(word) } else { None }
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        match (op, self.value(a), self.value(b)) {
            (_, Some(x), Some(y)) if !op.flagged(x, y).1 => self.constant(op.flagged(x, y).0),
            (Binary::Add | Binary::Or | Binary::Xor, Some(0), _)
            | (Binary::Min, Some(Word::MAX), _)
            | (Binary::Max, Some(Word::MIN), _) => b,
            (Binary::Add | Binary::Or | Binary::Xor, _, Some(0)) => a,
            _ => self.nodes.insert_full(Node::Binary(op, a, b)).0,
        }
    }

    /// Of bools.
    pub fn both(&mut self, a: Id, b: Id) -> Id {
        match (self.value(a), self.value(b)) {
            (Some(0), _) | (_, Some(1)) => a,
            (Some(1), _) | (_, Some(0)) => b,
            _ => self.binary(Binary::And, a, b),
        }
    }

    pub fn not(&mut self, a: Id) -> Id {
        let one = self.constant(1);
        self.binary(Binary::Xor, a, one)
    }

    fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        match (self.value(condition), self.value(a), self.value(b)) {
            (Some(0), ..) => b,
            (Some(_), ..) => a,
            _ if a == b => a,
            (_, Some(1), Some(0)) => condition,
            _ => self
                .without_select(condition, a, b)
                .unwrap_or_else(|| self.nodes.insert_full(Node::Select(condition, a, b)).0),
        }
    }

    fn without_select(&mut self, condition: Id, a: Id, b: Id) -> Option<Id> {
        match (self.nodes[condition], self.nodes[a]) {
            // A term that is added only sometimes: sums are cheaper as one tree.
            (_, Node::Binary(Binary::Add, sum, term)) if sum == b => {
                let zero = self.constant(0);
                let term = self.select(condition, term, zero);
                Some(self.binary(Binary::Add, sum, term))
            }
            // A constant for absent neighbours can simply lie round the edge of the plane.
            (Node::Load { source: test, link: tested }, Node::Load { source, link })
                if link == tested =>
            {
                let default = self
                    .value(b)
                    .filter(|_| self.sources.get_index_of(&Source::Presence) == Some(test))?;
                (*self.sources[source].get_or_insert(default) == default).then_some(a)
            }
            _ => None,
        }
    }

    /// Where `value` is outside `least..=most`.
    pub fn outside(&mut self, value: Id, least: Word, most: Word) -> Id {
        let (least, most) = (self.constant(least), self.constant(most));
        let (below, above) =
            (self.binary(Binary::Lt, value, least), self.binary(Binary::Lt, most, value));
        self.binary(Binary::Or, below, above)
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
            Stmt::Store(place, value) if place.index.is_none() => {
                let (value, source) = (self.expr(value)?, self.source(Source::Field(place.field))?);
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
            Expr::Field(place) if place.index.is_none() => {
                match (self.source(Source::Field(place.field))?, self.over) {
                    (source, None) => self.variable(Variable::Source(source)),
                    (source, link) => self.node(Node::Load { source, link }),
                }
            }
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

    fn across(&mut self, offer: usize, link: Word, otherwise: Option<&Expr>) -> Option<Id> {
        let present = self.has_link(link);
        if self.graph.value(present) != Some(0)
            && (self.guard == present || self.graph.value(self.guard) == Some(1))
        {
            self.reads.insert((link as usize, offer));
        }
        let is_sure = self.guard == present;
        let condition = if is_sure { self.graph.constant(1) } else { present };
        self.branch(condition, [true, false], |this, is_present| match (is_present, otherwise) {
            (true, _) => {
                let outer = this.over.replace(link as usize);
                let value = this.expr(&this.offers[offer]);
                this.over = outer;
                value
            }
            (false, Some(otherwise)) => this.expr(otherwise),
            (false, None) => {
                this.fail_where(this.guard);
                Some(this.graph.constant(0))
            }
        })
    }

    /// Follows a link that is chosen among constants.
    fn for_each_link(
        &mut self,
        link: Id,
        with: &dyn Fn(&mut Self, Word) -> Option<Id>,
    ) -> Option<Id> {
        match self.graph.nodes[link] {
            Node::Const(link) => with(self, link),
            Node::Select(condition, a, b) => {
                self.branch(condition, [a, b], |this, link| this.for_each_link(link, with))
            }
            _ => None,
        }
    }

    fn has_link(&mut self, link: Word) -> Id {
        let topology = &self.world.program().topology;
        if link as usize >= topology.links()
            || matches!(topology.kind, Kind::Grid { wrap: true, .. })
        {
            return self.graph.constant(((link as usize) < topology.links()).into());
        }
        if self.over.is_none() {
            let source = self.graph.sources.insert_full(Source::Presence, Some(0)).0;
            return self.node(Node::Load { source, link: Some(link as usize) });
        }
        let (here, zero) = (self.here(), self.graph.constant(0));
        let neighbour = self.node(Node::Neighbour(here, link));
        self.graph.binary(Binary::Le, zero, neighbour)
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

    fn source(&mut self, source: Source) -> Option<usize> {
        self.world.is_declared(source.storage()?).then_some(())?;
        let entry = self.graph.sources.entry(source);
        let index = entry.index();
        entry.or_default();
        Some(index)
    }

    fn node(&mut self, node: Node) -> Id {
        self.graph.nodes.insert_full(node).0
    }
}
