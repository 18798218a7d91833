//! A PRAM's shared memory.

use super::Reason;
use super::rule::{Scope, below};
use super::world::World;
use meshlang::ir::{Access, Expr, Kind, MemoryId, Stmt, Word};
use meshlang::machine::{Event, random};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Cell {
    pub values: Vec<Word>,
    /// If a multicast wrote it.
    terms: Option<Vec<Word>>,
}

impl Cell {
    pub fn of(values: Vec<Word>) -> Self {
        Self { values, terms: None }
    }
}

type Address = (MemoryId, usize);

#[derive(Clone)]
struct Write {
    address: Address,
    /// By column.
    values: BTreeMap<usize, Word>,
    terms: Option<Vec<Word>>,
}

/// By processor, in this step.
#[derive(Clone, Default)]
pub struct Accesses {
    reads: BTreeMap<u32, Address>,
    writes: BTreeMap<u32, Write>,
}

impl<'p> World<'p> {
    pub fn cell(
        &mut self,
        memory: MemoryId,
        index: &'p Expr,
        scope: &mut Scope,
    ) -> Result<usize, Reason> {
        below(self.eval(index, scope)?, self.program.memories[memory.index()].cells)
    }

    fn read(&mut self, node: u32, address @ (memory, cell): Address) -> Result<Cell, Reason> {
        match self.accesses.reads.insert(node, address) {
            Some(earlier) if earlier != address => return Err("a second read"),
            Some(_) => {}
            None => self.figures.rom_reads += u64::from(self.program.memories[memory.index()].rom),
        }
        Ok(self.memories[memory.index()][cell].clone())
    }

    fn write(&mut self, node: u32, address: Address) -> Result<&mut Write, Reason> {
        let write = self.accesses.writes.entry(node).or_insert(Write {
            address,
            values: BTreeMap::new(),
            terms: None,
        });
        if write.address == address { Ok(write) } else { Err("a second write") }
    }

    pub fn access_memory(&mut self, stmt: &'p Stmt, scope: &mut Scope) -> Result<(), Reason> {
        let (Stmt::Read { memory, index, .. }
        | Stmt::Write { memory, index, .. }
        | Stmt::Multicast { memory, index, .. }
        | Stmt::Decode { memory, index, .. }) = stmt
        else {
            panic!("not a statement about memory")
        };
        let (node, memory, cell) = (scope.node, *memory, self.cell(*memory, index, scope)?);
        match stmt {
            Stmt::Read { into, .. } => scope
                .locals
                .extend(into.iter().copied().zip(self.read(node, (memory, cell))?.values)),
            Stmt::Write { values, .. } => {
                for (column, value) in values.iter().enumerate() {
                    if let Some(value) = value {
                        let value = self.eval(value, scope)?;
                        let write = self.write(node, (memory, cell))?;
                        write.values.insert(column, value);
                        write.terms = None;
                    }
                }
            }
            Stmt::Decode { into, .. } => {
                let Cell { values, terms } = self.read(node, (memory, cell))?;
                let mut unknown = terms.unwrap_or(values);
                for known in scope.terms.drain(..) {
                    unknown.swap_remove(
                        unknown.iter().position(|&term| term == known).ok_or("a foreign term")?,
                    );
                }
                let [value] = unknown[..] else { return Err("not exactly one term is missing") };
                scope.locals.insert(*into, value);
                self.figures.decodes += 1;
                self.trace_in_rule(Event::Decode { node, memory, cell, value });
            }
            _ => {
                let write = self.write(node, (memory, cell))?;
                write.values.insert(0, scope.terms.iter().fold(0, |sum, term| sum ^ term));
                write.terms = Some(std::mem::take(&mut scope.terms));
                self.figures.multicasts += 1;
            }
        }
        Ok(())
    }

    pub fn commit_writes(&mut self) -> Result<(), Reason> {
        let Kind::Pram { access } = self.program.topology.kind else { return Ok(()) };
        let Accesses { reads, writes } = std::mem::take(&mut self.accesses);
        self.figures.work +=
            reads.keys().chain(writes.keys()).collect::<BTreeSet<_>>().len() as u64;

        let mut read = BTreeSet::new();
        for (&node, &(memory, cell)) in &reads {
            if !read.insert((memory, cell))
                && access == Access::Erew
                && !self.program.memories[memory.index()].rom
            {
                return Err("a concurrent read");
            }
            self.trace(Event::Read { node, memory, cell });
        }

        let mut by_cell: BTreeMap<Address, Vec<&Write>> = BTreeMap::new();
        let mut in_order: Vec<_> = writes.iter().collect();
        if access == Access::Arbitrary {
            in_order.sort_by_key(|&(&node, _)| {
                random::draw(self.seed, random::WRITERS, node, self.now, Word::MAX)
            });
        }
        in_order
            .into_iter()
            .for_each(|(_, write)| by_cell.entry(write.address).or_default().push(write));
        for ((memory, cell), rivals) in by_cell {
            let winner = rivals[0];
            if matches!(access, Access::Erew | Access::Crew) && rivals.len() > 1 {
                return Err("a concurrent write");
            } else if access == Access::Common && rivals.iter().any(|it| it.values != winner.values)
            {
                return Err("common writers differ");
            }
            let cell = &mut self.memories[memory.index()][cell];
            winner.values.iter().for_each(|(&column, &value)| cell.values[column] = value);
            cell.terms = winner.terms.clone();
        }
        for (node, Write { address: (memory, cell), terms, .. }) in writes {
            let values = self.memories[memory.index()][cell].values.clone();
            self.trace(match terms {
                Some(terms) => {
                    Event::Multicast { node, memory, cell, value: values[0], terms: terms.len() }
                }
                None => Event::Write { node, memory, cell, values },
            });
        }
        Ok(())
    }
}
