//! Rules without loops, as one data-flow graph in which a neighbour's value is a load at an offset.

pub mod analysis;
mod build;
mod counters;
pub mod pairs;
mod positional;
pub mod ranges;
mod restless;
pub mod source;
pub mod uniform;

use crate::ir::{Binary, CollectionId, Domain, FieldId, MemoryId, OpId, RegisterId, Unary, Word};
use crate::ir::{Choice, Range, Simpler, TableId};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeMap;

/// A node's place in its graph; operands come before their users.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(Word),
    /// A register that changes from step to step, or else the clock.
    Scalar(Option<RegisterId>),
    Here,
    /// Whether the processor is in one of the graph's domains.
    Within(usize),
    /// The processor over a link from the given one, or −1.
    Neighbour(Id, Word),
    /// Whether this link is there.
    Present(usize),
    /// A source's word, here or over a link. Over an absent link it is the source's ghost.
    Load {
        source: usize,
        link: Option<usize>,
    },
    /// A source's word at the processor of this number or, on a hypercube, over this link.
    Gather {
        source: usize,
        index: Id,
    },
    /// A table's entry at a uniform index, or outside the table any word in the range of its entries.
    Entry(TableId, Id, Range),
    /// From the drawer, its count of draws and the bound.
    Draw(Id, Id, Id),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
}

/// Something with a word at every processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    /// With its index, which is 0 unless it is an array.
    Field(FieldId, usize),
    /// A column of a PRAM memory that has a cell for each processor.
    Cells(MemoryId, usize),
    /// How many random numbers the processor has drawn.
    Draws,
    /// On an EREW PRAM: one more than the cell that it has just read, or 0. The state does not keep it.
    Reads,
    /// Anything else that a stage leaves only for the executor.
    Note(usize),
}

/// An `observe`, with the sources that say whether a processor has just made it, and of what.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Observation {
    pub collection: CollectionId,
    pub is_made: usize,
    pub value: usize,
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: IndexSet<Node, FxBuildHasher>,
    /// Each with its ghost, if a rule counts on one.
    pub sources: IndexMap<Source, Option<Word>>,
    /// The registers that change within the loop, each with its bounds.
    pub varying: BTreeMap<RegisterId, Range>,
    /// The others that rules read, which are taken for constants.
    pub fixed: BTreeMap<RegisterId, Word>,
    /// How many links had been cut.
    pub links_cut: u64,
    pub stages: Vec<Stage>,
    /// The parts of the machine that stages run on, or that have lost a link.
    pub domains: Vec<Domain>,
    /// The plain variables that the loop declares anew in each round.
    pub temporaries: Vec<FieldId>,
    /// Sources that share the first one's plane.
    pub pairs: Vec<[usize; 2]>,
}

/// A `step`, an `exchange`, an `each` or a barrier.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stage {
    pub op: OpId,
    /// By source.
    pub stores: BTreeMap<usize, Id>,
    /// Operators that may fail, each with where it is evaluated.
    pub risks: Vec<(Id, Id)>,
    /// Where the rule fails in some other way.
    pub fails: Id,
    /// How much each processor adds to the count.
    pub counted: Id,
    pub counts: Counts,
    /// In written order.
    pub observations: Vec<Observation>,
    /// Whether every tile must run again when a scalar changes.
    pub follows_scalars: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counts {
    Work,
    Draws,
    /// Where a barrier's condition holds. All that matters is whether the count is zero.
    Whether,
}

impl Stage {
    /// The nodes that it needs. With `risks`, also operators that may fail.
    pub fn roots(&self, risks: bool) -> impl Iterator<Item = Id> {
        let risks = self.risks.iter().filter(move |_| risks).flat_map(|&(id, guard)| [id, guard]);
        self.stores.values().copied().chain([self.fails, self.counted]).chain(risks)
    }
}

impl Node {
    /// With other operands.
    pub fn map(self, new: impl Fn(Id) -> Id) -> Self {
        match self {
            Self::Neighbour(a, link) => Self::Neighbour(new(a), link),
            Self::Gather { source, index } => Self::Gather { source, index: new(index) },
            Self::Entry(table, index, range) => Self::Entry(table, new(index), range),
            Self::Draw(a, b, c) => Self::Draw(new(a), new(b), new(c)),
            Self::Unary(op, a) => Self::Unary(op, new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::Select(a, b, c) => Self::Select(new(a), new(b), new(c)),
            leaf => leaf,
        }
    }

    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Self::Neighbour(a, _) | Self::Gather { index: a, .. } | Self::Unary(_, a) => {
                [Some(a), None, None]
            }
            Self::Entry(_, index, _) => [Some(index), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) | Self::Draw(a, b, c) => [a, b, c].map(Some),
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }
}

impl Graph {
    pub fn constant(&mut self, word: Word) -> Id {
        self.nodes.insert_full(Node::Const(word)).0
    }

    pub fn value(&self, id: Id) -> Option<Word> {
        if let Node::Const(word) = self.nodes[id] { Some(word) } else { None }
    }

    pub fn reads_source(&self) -> Option<usize> {
        self.sources.get_index_of(&Source::Reads)
    }

    fn new_note(&mut self) -> usize {
        self.sources.insert_full(Source::Note(self.sources.len()), None).0
    }

    /// Whether a source only tells what the latest stage did.
    pub fn is_passing(&self, source: usize) -> bool {
        matches!(self.sources.get_index(source), Some((Source::Reads | Source::Note(_), _)))
    }

    pub fn is_temporary(&self, source: usize) -> bool {
        let source = self.sources.get_index(source).map(|(source, _)| source);
        matches!(source, Some(Source::Field(field, _)) if self.temporaries.contains(field))
    }

    /// By node: how many of the roots, and of the nodes that they need, name it.
    pub fn users(
        &self,
        roots: impl Iterator<Item = Id>,
        is_leaf: impl Fn(Id) -> bool,
    ) -> Vec<usize> {
        let mut users = vec![0; self.nodes.len()];
        roots.for_each(|id| users[id] += 1);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if users[id] > 0 && !is_leaf(id) {
                node.operands().for_each(|operand| users[operand] += 1);
            }
        }
        users
    }

    /// The sources whose words before a stage matter to it.
    pub fn reads(&self, stage: &Stage) -> Vec<usize> {
        let used = self.nodes.iter().zip(self.users(stage.roots(true), |_| false));
        let read = |(node, users): (&Node, usize)| match *node {
            Node::Load { source, .. } | Node::Gather { source, .. } if users > 0 => Some(source),
            _ => None,
        };
        used.filter_map(read).collect()
    }

    pub fn is_read_over_links(&self, source: usize) -> bool {
        let reads = |node| matches!(node, Node::Load { source: it, link: Some(_) } if it == source);
        self.nodes.iter().copied().any(reads)
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.simplified(op, a, b, false)
    }

    /// Of bools.
    pub fn both(&mut self, a: Id, b: Id) -> Id {
        self.simplified(Binary::And, a, b, true)
    }

    fn either(&mut self, a: Id, b: Id) -> Id {
        self.simplified(Binary::Or, a, b, true)
    }

    /// An operand can always be left out, since its failures are among its stage's `risks`.
    fn simplified(&mut self, op: Binary, a: Id, b: Id, are_bools: bool) -> Id {
        match op.simplify(self.value(a), self.value(b), are_bools) {
            Some(Simpler::Const(word)) => self.constant(word),
            Some(Simpler::First) => a,
            Some(Simpler::Second) => b,
            None => self.nodes.insert_full(Node::Binary(op, a, b)).0,
        }
    }

    pub fn not(&mut self, a: Id) -> Id {
        let one = self.constant(1);
        self.binary(Binary::Xor, a, one)
    }

    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        match Choice::simplify([condition, a, b].map(|id| self.value(id)), a == b) {
            Some(Choice::Then) => a,
            Some(Choice::Otherwise) => b,
            Some(Choice::Condition) => condition,
            Some(Choice::NotCondition) => self.not(condition),
            None => self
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
            (Node::Present(tested), Node::Load { source, link }) if link == Some(tested) => {
                let default = self.value(b)?;
                (*self.sources[source].get_or_insert(default) == default).then_some(a)
            }
            _ => None,
        }
    }

    /// A node's value, given those of all the leaves that it depends on.
    pub fn evaluate(&self, id: Id, known: &mut FxHashMap<Id, Word>) -> Word {
        let word = match (known.get(&id), self.nodes[id]) {
            (Some(&word), _) | (_, Node::Const(word)) => return word,
            (_, Node::Binary(op, a, b)) => {
                op.flagged(self.evaluate(a, known), self.evaluate(b, known)).0
            }
            (_, Node::Select(condition, a, b)) => {
                let side = if self.evaluate(condition, known) != 0 { a } else { b };
                self.evaluate(side, known)
            }
            _ => unreachable!("a leaf is known"),
        };
        *known.entry(id).or_insert(word)
    }

    /// The entry of a table, which is given as the first index and the value of each run of equal ones.
    pub fn look_up(&mut self, runs: &[(Word, Word)], index: Id) -> Id {
        let (low, high) = runs.split_at(runs.len() / 2);
        if low.is_empty() {
            return self.constant(high.first().map_or(0, |run| run.1));
        }
        let (middle, below, above) =
            (self.constant(high[0].0), self.look_up(low, index), self.look_up(high, index));
        let is_below = self.binary(Binary::Lt, index, middle);
        self.select(is_below, below, above)
    }

    /// Where `value` is outside `least..=most`.
    pub fn outside(&mut self, value: Id, least: Word, most: Word) -> Id {
        let (least, most) = (self.constant(least), self.constant(most));
        let (below, above) =
            (self.binary(Binary::Lt, value, least), self.binary(Binary::Lt, most, value));
        self.binary(Binary::Or, below, above)
    }
}
