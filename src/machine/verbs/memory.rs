//! The end of a PRAM step: checks the access rule, and lets the writes land.

use crate::ir::{Access, MemoryId, Span, Word};
use crate::machine::base::random;
use crate::machine::rules::Effects;
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::{Cause, Halt, Outcome};
use bytemuck::{Zeroable, zeroed_vec};
use rustc_hash::FxHashMap;
use std::hint::select_unpredictable;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Arbiter {
    /// By memory and cell.
    owners: Vec<Vec<Owner>>,
    pass: u32,
    /// By processor, for its read and its write: the step, counted from 1, the memory and the cell.
    latest: Vec<[(u64, MemoryId, u32); 2]>,
    /// By processor, its word for the column that is being compared. All are `None` in between.
    written: Vec<Option<Word>>,
}

/// The pass that last touched a cell, and the processor that won it then. A later pass is larger, and
/// in one pass a lower processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Zeroable)]
struct Owner(u64);

impl Owner {
    fn new(pass: u32, node: u32) -> Self {
        Self(u64::from(pass) << 32 | u64::from(!node))
    }

    fn pass(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn node(self) -> u32 {
        !self.0 as u32
    }
}

impl Clone for Arbiter {
    /// Nothing in an arbiter outlasts a step.
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    node: u32,
    memory: MemoryId,
    cell: u32,
    span: Span,
}

fn reads(effects: &Effects) -> impl Iterator<Item = Touch> + Clone {
    effects.cell_reads.iter().flat_map(|read| {
        let touch = |&(node, cell)| Touch { node, memory: read.memory, cell, span: read.span };
        read.words.iter().map(touch)
    })
}

fn writes(effects: &Effects) -> impl Iterator<Item = Touch> + Clone {
    effects.cell_writes.iter().filter(|write| write.is_first).flat_map(|write| {
        write.words.iter().map(|&(node, cell, _)| Touch {
            node,
            memory: write.memory,
            cell,
            span: write.span,
        })
    })
}

/// In order of processor, each access once.
fn distinct(touches: impl Iterator<Item = Touch>) -> Vec<Touch> {
    let mut touches: Vec<_> = touches.collect();
    touches.sort_unstable();
    touches.dedup_by_key(|touch| (touch.node, touch.memory, touch.cell));
    touches
}

impl Arbiter {
    /// `crowded` says that several rules took part, so that a processor may have acted in two.
    pub fn commit(&mut self, world: &mut World, effects: &mut Effects, crowded: bool) -> Outcome {
        let Some(access) = world.program().topology.access() else { return Ok(()) };
        world.tally.figures.work +=
            if crowded { self.count_work(world, effects)? } else { effects.work };
        world.tally.figures.multicasts += effects.multicasts.len() as u64;
        let program = world.program.clone();
        let is_shared = |memory: MemoryId| !program.memories[memory.index()].rom;
        let lists = effects.cell_reads.iter().filter(|read| is_shared(read.memory));
        let lists = lists.map(|read| (read.memory, read.words.iter().copied()));
        if access == Access::Erew && self.award(world, lists) {
            return Err(conflict(
                world,
                reads(effects).filter(|read| is_shared(read.memory)),
                false,
                "EREW",
                "let them take turns, or use `access: crew`",
            ));
        }
        let lists = effects.cell_writes.iter().filter(|write| write.is_first);
        let lists =
            lists.map(|it| (it.memory, it.words.iter().map(|&(node, cell, _)| (node, cell))));
        let contested =
            !effects.cell_writes.iter().all(|write| write.is_own) && self.award(world, lists);
        if contested && matches!(access, Access::Erew | Access::Crew) {
            let rule = if access == Access::Erew { "EREW" } else { "CREW" };
            return Err(conflict(
                world,
                writes(effects),
                true,
                rule,
                "let them take turns, or use `access: common`, `arbitrary` or `priority`",
            ));
        }
        if contested && access == Access::Common {
            self.check_common(world, effects)?;
        }
        if contested && access == Access::Arbitrary {
            self.draw_lots(world, effects);
        }
        let multicasts: FxHashMap<_, _> =
            std::mem::take(&mut effects.multicasts).into_iter().collect();
        for write in &effects.cell_writes {
            let width = world.program().memories[write.memory.index()].columns.len();
            let cells = Arc::make_mut(&mut world.state.memories[write.memory.index()]);
            let owners = if contested { &self.owners[write.memory.index()][..] } else { &[] };
            let wins =
                |node, cell: u32| owners.get(cell as usize).is_none_or(|it| it.node() == node);
            let words = &mut cells.words[..];
            for &(node, cell, word) in &write.words {
                let held = &mut words[cell as usize * width + write.column];
                *held = select_unpredictable(wins(node, cell), word, *held);
            }
            if !multicasts.is_empty() || !cells.terms.is_empty() {
                for &(node, cell, _) in write.words.iter().filter(|it| wins(it.0, it.1)) {
                    cells.terms.remove(&cell);
                    cells.terms.extend(multicasts.get(&node).map(|terms| (cell, terms.clone())));
                }
            }
        }
        if world.is_tracing() {
            for Touch { node, memory, cell, .. } in distinct(reads(effects)) {
                world.trace(|| Event::Read { node, memory, cell: cell as usize });
            }
            for Touch { node, memory, cell, .. } in distinct(writes(effects)) {
                let (width, cell) =
                    (world.program().memories[memory.index()].columns.len(), cell as usize);
                let values =
                    world.state.memories[memory.index()].words[cell * width..][..width].to_vec();
                world.trace(|| match multicasts.get(&node) {
                    Some(terms) => Event::Multicast {
                        node,
                        memory,
                        cell,
                        value: values[0],
                        terms: terms.len(),
                    },
                    None => Event::Write { node, memory, cell, values },
                });
            }
        }
        Ok(())
    }

    /// The processors that read or wrote, none of which may have done either twice.
    fn count_work(&mut self, world: &World, effects: &Effects) -> Outcome<u64> {
        self.latest.resize(world.program().topology.size(), [(0, MemoryId(0), 0); 2]);
        let (step, mut work, mut is_twice) = (world.time(), 0, [false; 2]);
        let mut note = |Touch { node, memory, cell, .. }, kind: usize| {
            let latest = &mut self.latest[node as usize];
            work += u64::from(latest[0].0 != step && latest[1].0 != step);
            is_twice[kind] |= latest[kind].0 == step && latest[kind] != (step, memory, cell);
            latest[kind] = (step, memory, cell);
        };
        reads(effects).for_each(|touch| note(touch, 0));
        writes(effects).for_each(|touch| note(touch, 1));
        let touches = match is_twice {
            [true, _] => distinct(reads(effects)),
            [_, true] => distinct(writes(effects)),
            _ => Vec::new(),
        };
        let Some([_, second]) = touches.windows(2).find(|pair| pair[0].node == pair[1].node) else {
            return Ok(work);
        };
        let (message, hint) =
            Cause::SecondAccess { writing: !is_twice[0] }.explain(world.program());
        let message = format!("{message}, at processor {}", second.node);
        Err(world.fault(second.span, Some(second.node), message, hint))
    }

    /// Gives each cell to its lowest processor, and returns whether any had two. Each list has
    /// processors with their cells.
    fn award(
        &mut self,
        world: &World,
        lists: impl Iterator<Item = (MemoryId, impl Iterator<Item = (u32, u32)>)>,
    ) -> bool {
        self.pass = self.pass.checked_add(1).unwrap_or_else(|| {
            self.owners.clear();
            1
        });
        let (memories, pass, mut contested) = (&world.program().memories, self.pass, false);
        self.owners.resize(memories.len(), Vec::new());
        for (memory, touches) in lists {
            let owners = &mut self.owners[memory.index()];
            if owners.is_empty() {
                *owners = zeroed_vec(memories[memory.index()].cells);
            }
            let owners = &mut owners[..];
            for (node, cell) in touches {
                let (owner, claimant) = (&mut owners[cell as usize], Owner::new(pass, node));
                contested |= (owner.pass() == pass) & (*owner != claimant);
                *owner = claimant.max(*owner);
            }
        }
        contested
    }

    /// After [`Self::award`]: all who write a cell must write the same words of it as its owner, and
    /// the same values.
    fn check_common(&mut self, world: &mut World, effects: &Effects) -> Outcome {
        self.written.resize(world.program().topology.size(), None);
        let (written, mut dissenter) = (&mut self.written[..], None);
        for column in 0..=effects.cell_writes.iter().map(|write| write.column).max().unwrap_or(0) {
            let lists = effects.cell_writes.iter().filter(|write| write.column == column);
            let words = lists.flat_map(|write| &write.words);
            // A processor's last write to a word is the one that counts.
            words.clone().for_each(|&(node, _, word)| written[node as usize] = Some(word));
            let differs = |touch: &Touch| {
                let owner = self.owners[touch.memory.index()][touch.cell as usize].node();
                written[touch.node as usize] != written[owner as usize]
            };
            let dissenters = writes(effects).filter(differs).chain(dissenter);
            dissenter = dissenters.min_by_key(|touch| (touch.memory, touch.cell, touch.node));
            words.for_each(|&(node, ..)| written[node as usize] = None);
        }
        dissenter.map_or(Ok(()), |touch| Err(disagreement(world, effects, touch)))
    }

    /// After [`Self::award`]: gives each cell to the writer with the lowest lot instead.
    fn draw_lots(&mut self, world: &World, effects: &Effects) {
        let (seed, step) = (world.settings.seed, world.state.now);
        let lot = |node| (random::draw(seed, random::WRITERS, node, step, Word::MAX), node);
        for write in effects.cell_writes.iter().filter(|write| write.is_first) {
            for &(node, cell, _) in &write.words {
                let owner = &mut self.owners[write.memory.index()][cell as usize];
                if owner.node() != node && lot(node) < lot(owner.node()) {
                    *owner = Owner::new(self.pass, node);
                }
            }
        }
    }
}

/// Names the lowest processor that touches a cell which a lower one touches too.
fn conflict(
    world: &mut World,
    touches: impl Iterator<Item = Touch>,
    writes: bool,
    rule: &str,
    hint: &str,
) -> Halt {
    let touches = distinct(touches);
    trace_clashes(world, &touches, writes);
    let verb = if writes { "write" } else { "read" };
    let mut first = FxHashMap::default();
    let clash = touches
        .into_iter()
        .find_map(|touch| Some((first.insert((touch.memory, touch.cell), touch.node)?, touch)));
    let (earlier, Touch { node, memory, cell, span }) =
        clash.expect("the arbiter found a contested cell");
    let name = &world.program().memories[memory.index()].name;
    let message = format!(
        "processors {earlier} and {node} both {verb} `{name}[{cell}]`, which {rule} forbids"
    );
    world.fault(span, Some(earlier), message, hint)
}

/// Traces each of these accesses whose cell has another.
fn trace_clashes(world: &mut World, touches: &[Touch], writes: bool) {
    let mut counts: FxHashMap<_, u32> = FxHashMap::default();
    for touch in touches.iter().filter(|_| world.is_tracing()) {
        *counts.entry((touch.memory, touch.cell)).or_default() += 1;
    }
    for &Touch { node, memory, cell, .. } in touches {
        if counts.get(&(memory, cell)).is_some_and(|&count| count > 1) {
            world.trace(|| Event::Clash { node, memory, cell: cell as usize, writes });
        }
    }
}

/// Names the first writer of a cell that differs from those before it, and the last of those.
fn disagreement(world: &mut World, effects: &Effects, dissenter: Touch) -> Halt {
    let Touch { node: second, memory, cell, span } = dissenter;
    let rivals = distinct(writes(effects).filter(|it| (it.memory, it.cell) == (memory, cell)));
    trace_clashes(world, &rivals, true);
    let first = rivals.iter().map(|rival| rival.node).rfind(|&node| node < second);
    let first = first.expect("the owner is the lowest");
    let name = &world.program().memories[memory.index()].name;
    let message = format!(
        "processors {first} and {second} write different values to `{name}[{cell}]`, which common CRCW forbids"
    );
    let hint = "write the same value, or use `access: arbitrary` or `priority`";
    world.fault(span, Some(first), message, hint)
}
