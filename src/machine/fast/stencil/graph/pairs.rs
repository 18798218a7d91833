//! Two small words in one lane.
//!
//! Pointer jumping waits on memory, once for each plane that it reads at a random place. So where a
//! cell has two columns that fit 31 bits, one plane holds both; and so does one for the variables
//! that the cell is a copy of, which lets the two share their memory.

use super::ranges::Range;
use super::{Graph, Id, Node, Source};
use crate::ir::{Binary, Word};
use crate::machine::state::World;
use std::collections::BTreeSet;

pub const HALF_BITS: u32 = 32;
pub const HALF: Range = Range { least: 0, most: i32::MAX as Word };

impl Graph {
    /// The pair that a source is in: the source whose plane holds it, and the one in the high half.
    pub fn pair_of(&self, source: usize) -> Option<[usize; 2]> {
        self.pairs.iter().copied().find(|pair| pair.contains(&source))
    }

    /// The same stages on pairs, if there are any to make.
    pub fn paired(self, world: &World) -> Self {
        let pairs = self.find_pairs(world);
        if pairs.is_empty() {
            return self;
        }
        let (mut new, mut ids) =
            (Self { nodes: Default::default(), pairs, ..self.clone() }, vec![]);
        for &node in &self.nodes {
            let mut node = node.map(|operand| ids[operand]);
            let mut half = None;
            if let Node::Load { source, .. } | Node::Gather { source, .. } = &mut node
                && let Some([low, high]) = new.pair_of(*source)
            {
                (half, *source) = (Some(usize::from(*source == high)), low);
            }
            let id = new.nodes.insert_full(node).0;
            ids.push(half.map_or(id, |half| new.halves(id)[half]));
        }
        for mut stage in std::mem::take(&mut new.stages) {
            let risks = stage.risks.iter_mut().flat_map(|(id, guard)| [id, guard]);
            let tests = [&mut stage.fails, &mut stage.counted];
            stage.stores.values_mut().chain(risks).chain(tests).for_each(|id| *id = ids[*id]);
            for pair in new.pairs.clone() {
                let values = pair.map(|source| stage.stores.remove(&source));
                if values != [None; 2] {
                    let (word, misfits) = new.join(pair[0], values);
                    stage.stores.insert(pair[0], word);
                    stage.fails = new.binary(Binary::Or, stage.fails, misfits);
                }
            }
            new.stages.push(stage);
        }
        new
    }

    fn find_pairs(&self, world: &World) -> Vec<[usize; 2]> {
        let source = |index: usize| self.sources.get_index(index).map(|(source, _)| *source);
        let fits =
            |index: &usize| source(*index).is_some_and(|it| HALF.contains(it.words(world).range()));
        let is_pram = world.program().topology.access().is_some();
        let gathers = self.nodes.iter().filter_map(|node| match *node {
            Node::Gather { source, index } if is_pram => Some((source, index)),
            _ => None,
        });
        let cells = match gathers.collect::<Vec<_>>()[..] {
            [(low, index), (high, same)] if index == same => [low, high],
            _ => return Vec::new(),
        };
        let copied = self.stages.iter().find_map(|stage| {
            let original = |cell: usize| {
                let is_field = |index: usize| matches!(source(index), Some(Source::Field(..)));
                let value = stage.stores.get(&cell)?;
                stage.stores.iter().find(|it| it.1 == value && is_field(*it.0)).map(|it| *it.0)
            };
            Some([original(cells[0])?, original(cells[1])?]).filter(|[low, high]| low != high)
        });
        let pairs: Vec<_> = [cells].into_iter().chain(copied).collect();
        let paired = pairs.as_flattened();
        // What does not fit the variables will not fit the cells for long.
        let suit = !paired.iter().any(|&it| self.is_temporary(it))
            && self.copied_into(paired).iter().all(fits);
        if suit { pairs } else { Vec::new() }
    }

    /// These sources, and those whose words a stage may store in them unchanged.
    fn copied_into(&self, sources: &[usize]) -> BTreeSet<usize> {
        let stores = self.stages.iter().flat_map(|stage| &stage.stores);
        let mut stored: BTreeSet<Id> =
            stores.filter(|(source, _)| sources.contains(source)).map(|(_, &id)| id).collect();
        let mut found = BTreeSet::from_iter(sources.iter().copied());
        // Operands come before their users, so each node is met once.
        while let Some(id) = stored.pop_last() {
            match self.nodes[id] {
                Node::Select(_, a, b) => stored.extend([a, b]),
                Node::Load { source, .. } => _ = found.insert(source),
                _ => {}
            }
        }
        found
    }

    fn halves(&mut self, word: Id) -> [Id; 2] {
        let (low_bits, shift) = (self.constant(HALF.most), self.constant(HALF_BITS.into()));
        [self.binary(Binary::And, word, low_bits), self.binary(Binary::Shr, word, shift)]
    }

    /// A plane's word with these new halves, and where they do not fit.
    fn join(&mut self, plane: usize, values: [Option<Id>; 2]) -> (Id, Id) {
        let old = self.nodes.insert_full(Node::Load { source: plane, link: None }).0;
        let old = self.halves(old);
        let [low, high] = [0, 1].map(|half| values[half].unwrap_or(old[half]));
        if let Node::Binary(Binary::And, whole, _) = self.nodes[low]
            && let Node::Load { source, .. } = self.nodes[whole]
            && self.pair_of(source).is_some()
            && self.halves(whole) == [low, high]
        {
            return (whole, self.constant(0));
        }
        let either = self.binary(Binary::Or, low, high);
        let misfits = self.outside(either, HALF.least, HALF.most);
        let ([low, high], shift) =
            ([low, high].map(|it| self.halves(it)[0]), self.constant(HALF_BITS.into()));
        let high = self.binary(Binary::Shl, high, shift);
        (self.binary(Binary::Or, low, high), misfits)
    }
}
