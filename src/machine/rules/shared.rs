//! Instructions on PRAM memory. Writes are only recorded here; they land when the step ends.

use super::arithmetic;
use super::code::{SharedCode, TERMS};
use super::env::{CellRead, CellWrite, Env};
use super::frame::Frame;
use crate::ir::{MemoryId, ToUsize, Word};
use crate::machine::state::event::Event;
use crate::machine::state::fault::Cause;

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn shared(&mut self, code: SharedCode, env: &mut Env) {
        let (operands, lanes, span) = (self.operands, self.lanes, self.span);
        let (arg, level) = (|index| operands.get(index), self.level);
        let place = |lane: usize| (arg(0).at(lane) as u32, arg(1).at(lane) as u32);
        let all_within = |cells: usize| {
            arg(0).uniform().is_none() && arithmetic::all_below(level, operands.slice(0), cells)
        };
        match code {
            SharedCode::Cell(memory, column) => {
                let declared = &env.program.memories[memory.index()];
                let (words, width) =
                    (&env.reach.state().memories[memory.index()].words, declared.columns.len());
                if all_within(words.len() / width) {
                    let cells = self.out.varying(lanes).iter_mut().zip(operands.slice(0));
                    return cells
                        .for_each(|(out, &cell)| *out = words[cell.to_usize() * width + column]);
                }
                self.try_each(|lane| match arg(0).at(lane) {
                    cell if cell.to_usize() < words.len() / width => {
                        Ok(words[cell.to_usize() * width + column])
                    }
                    cell => Err(Cause::CellIndex(memory, cell)),
                });
            }
            SharedCode::Claim { memory, writing } => {
                let (cells, tag) =
                    (env.program.memories[memory.index()].cells, Word::from(memory.0 + 1) << 32);
                if arg(1).uniform() == Some(0) && all_within(cells) {
                    let cells = self.out.varying(lanes).iter_mut().zip(operands.slice(0));
                    return cells.for_each(|(out, &cell)| *out = tag | cell);
                }
                self.try_each(|lane| match (arg(0).at(lane), arg(1).at(lane)) {
                    (cell, _) if cell.to_usize() >= cells => Err(Cause::CellIndex(memory, cell)),
                    (cell, earlier) if earlier != 0 && earlier != tag | cell => {
                        Err(Cause::SecondAccess { writing })
                    }
                    (cell, _) => Ok(tag | cell),
                });
            }
            SharedCode::NoteRead(memory) => {
                let first_reads = (0..lanes).filter(|&lane| arg(2).at(lane) == 0);
                if env.program.memories[memory.index()].rom {
                    env.effects.rom_reads += first_reads.clone().count() as u64;
                }
                if env.effects.noting_cells {
                    let all = operands.slice(0).iter().zip(operands.slice(1));
                    let words = match arg(2).uniform() {
                        Some(0) => all.map(|(&node, &cell)| (node as u32, cell as u32)).collect(),
                        _ => first_reads.map(place).collect(),
                    };
                    env.effects.cell_reads.push(CellRead { memory, span, words });
                }
            }
            SharedCode::Write { memory, column, is_first } => {
                let [nodes, cells, values] = [0, 1, 2].map(|arg| operands.slice(arg));
                let words = nodes.iter().zip(cells).zip(values);
                let words = words.map(|((&node, &cell), &value)| (node as u32, cell as u32, value));
                let (words, is_own) = (words.collect(), nodes == cells);
                env.effects.cell_writes.push(CellWrite {
                    memory,
                    column,
                    span,
                    words,
                    is_own,
                    is_first,
                });
            }
            SharedCode::Multicast(memory) => {
                let mut words = Vec::new();
                for lane in 0..lanes {
                    let ((node, cell), mut terms) =
                        (place(lane), std::mem::take(self.lists.get(TERMS, lane)));
                    terms.sort_unstable();
                    words.push((node, cell, terms.iter().fold(0, |sum, term| sum ^ term)));
                    env.effects.multicasts.push((node, terms));
                }
                let write =
                    CellWrite { memory, column: 0, span, words, is_own: false, is_first: true };
                env.effects.cell_writes.push(write);
            }
            SharedCode::Decode(memory) => self.decode(memory, env),
            SharedCode::NoteWork => {
                env.effects.work += operands.slice(0).iter().filter(|&&it| it != 0).count() as u64
            }
        }
    }

    fn decode(&mut self, memory: MemoryId, env: &mut Env) {
        let cells = &env.reach.state().memories[memory.index()];
        self.out.varying(self.lanes);
        for lane in 0..self.lanes {
            let (node, cell) =
                (self.operands.get(0).at(lane) as u32, self.operands.get(1).at(lane).to_usize());
            // A plain write is a multicast of one term.
            let terms =
                cells.terms.get(&(cell as u32)).map_or(&cells.words[cell..=cell], Vec::as_slice);
            let known = self.lists.get(TERMS, lane);
            known.sort_unstable();
            let shared = count_shared(terms, known);
            let (missing, foreign) = (terms.len() - shared, known.len() - shared);
            let value = known.drain(..).fold(cells.words[cell], |sum, term| sum ^ term);
            self.out.words[lane] = value;
            env.effects.decodes += 1;
            if (missing, foreign) != (1, 0) {
                self.guilty.push((
                    lane,
                    Cause::Undecodable { memory, cell: cell as Word, missing, foreign },
                ));
            } else if env.effects.tracing {
                env.effects.events.push((node, Event::Decode { node, memory, cell, value }));
            }
        }
    }
}

/// The size of the intersection of two sorted multisets.
fn count_shared(a: &[Word], b: &[Word]) -> usize {
    let (mut i, mut j, mut shared) = (0, 0, 0);
    while let (Some(x), Some(y)) = (a.get(i), b.get(j)) {
        shared += usize::from(x == y);
        (i, j) = (i + usize::from(x <= y), j + usize::from(y <= x));
    }
    shared
}
