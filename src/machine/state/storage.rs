//! Storage coming into being and going away.

use super::Cells;
use super::event::Event;
use super::fault::{Cause, Outcome};
use super::world::World;
use crate::ir::{FieldId, InputId, Program, Role, Span, Storage, Word};
use crate::machine::base::random;
use std::sync::Arc;

pub fn role(program: &Program, storage: Storage) -> Role {
    match storage {
        Storage::Field(field) => program.fields[field.index()].role,
        Storage::Queue(queue) => program.queues[queue.index()].role,
        Storage::Memory(memory) => program.memories[memory.index()].role,
    }
}

impl World {
    /// Gives the state a place for everything that the program names.
    pub fn make_room(&mut self) {
        let (program, state) = (&self.program, &mut self.state);
        state.registers.resize(program.registers, 0);
        state.fields.resize(program.fields.len(), Arc::default());
        state.versions.resize(program.fields.len(), 0);
        state.memories.resize(program.memories.len(), Arc::default());
        state.collections.resize(program.collections.len(), Arc::default());
        if program.counts_link_loads && state.now == 0 {
            state.link_loads.get_or_insert_default();
        }
        for wanted in program.destinations.iter().skip(state.destinations.len()) {
            let draw = random::for_pattern(self.settings.seed, InputId(0), 0);
            let values = wanted.pattern.values(&wanted.dims, wanted.is_grid, draw);
            state.destinations.push(values.expect("the checker saw that it fits").into());
        }
    }

    pub fn is_declared(&self, storage: Storage) -> bool {
        match storage {
            Storage::Field(field) => !self.state.fields[field.index()].is_empty(),
            Storage::Queue(queue) => self.state.packets.is_declared(queue),
            Storage::Memory(memory) => !self.state.memories[memory.index()].words.is_empty(),
        }
    }

    pub fn declare(&mut self, storage: Storage) {
        let (program, state) = (&self.program, &mut self.state);
        match storage {
            Storage::Field(field) => {
                let words =
                    program.topology.size() * program.fields[field.index()].len.unwrap_or(1);
                state.replace_field(field, Arc::new(vec![0; words]));
            }
            Storage::Queue(queue) => state.packets_mut().declare(program, queue),
            Storage::Memory(memory) => {
                let declared = &program.memories[memory.index()];
                let words = vec![0; declared.cells * declared.columns.len()];
                state.memories[memory.index()] = Arc::new(Cells { words, ..Cells::default() });
            }
        }
        if role(program, storage) == Role::State {
            self.trace(|| Event::Declare(storage));
        }
    }

    pub fn release(&mut self, storage: Storage) {
        match storage {
            Storage::Field(field) => _ = self.state.replace_field(field, Arc::default()),
            Storage::Memory(memory) => self.state.memories[memory.index()] = Arc::default(),
            Storage::Queue(queue) => {
                let (size, traced) = (
                    self.program().topology.size() as u32,
                    role(self.program(), storage) == Role::State,
                );
                for node in 0..size {
                    while let Some(packet) = self.state.packets.first(queue, node) {
                        self.state.packets_mut().drop(packet);
                        let packet = self.state.packets.serial[packet as usize];
                        if traced {
                            self.trace(|| Event::Drop { packet, node });
                        }
                    }
                }
                let packets = self.state.packets_mut();
                packets.recycle();
                packets.release(queue);
            }
        }
        if role(self.program(), storage) == Role::State {
            self.trace(|| Event::Release(storage));
        }
    }

    /// Whether declaring this many more words at every processor might raise `max_memory`.
    pub fn might_raise_memory(&self, words: u64) -> bool {
        self.tally.declared_words + words + self.tally.most_packet_words
            > self.tally.figures.max_memory
    }

    pub fn declare_words(&mut self, words: u64) {
        let raises = self.might_raise_memory(words);
        self.tally.declared_words += words;
        if raises {
            self.tally.most_packet_words = 0;
            self.tally.note_packet_words(self.fullest().words);
        }
    }

    pub fn remember(&mut self, span: Span, from: Storage, to: Storage) -> Outcome {
        match (from, to) {
            _ if role(self.program(), to) == (Role::Initial { used: false }) => {}
            (Storage::Field(from), Storage::Field(to)) => {
                _ = self.state.replace_field(to, self.state.fields[from.index()].clone())
            }
            (Storage::Memory(from), Storage::Memory(to)) => {
                self.state.memories[to.index()] = self.state.memories[from.index()].clone()
            }
            (Storage::Queue(from), Storage::Queue(twin)) => {
                if self.state.packets.is_declared(twin) {
                    self.release(to);
                }
                self.declare(to);
                let remembered = self.state.packets_mut().remember(from, twin);
                remembered.ok_or_else(|| self.controller_fault(span, &Cause::TooManyPackets))?;
            }
            _ => unreachable!("a twin is of the same kind"),
        }
        Ok(())
    }

    /// Traces every field's first values, once.
    pub fn announce(&mut self) {
        if std::mem::replace(&mut self.announced, true) {
            return;
        }
        let (Some(events), fields) = (&mut self.events, &self.program.fields) else {
            return;
        };
        for (number, (declared, words)) in fields.iter().zip(&self.state.fields).enumerate() {
            let (field, len) = (FieldId(number as u32), declared.len.unwrap_or(1));
            let set = |(at, &value): (usize, &Word)| {
                (0, Event::Set { node: (at / len) as u32, field, index: at % len, value })
            };
            if declared.role == Role::State {
                events.extend(words.iter().enumerate().map(set));
            }
        }
    }
}
