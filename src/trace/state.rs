//! The machine's state, rebuilt from its events.

use crate::ir::{FieldId, MemoryId, Program, QueueId, Storage, Word};
use crate::machine::Event;
use std::collections::BTreeMap;

/// Events for an unknown packet are ignored, so a filtered trace gives a partial state.
#[derive(Clone, Debug)]
pub struct State {
    fields: Vec<Words>,
    memories: Vec<Words>,
    /// By serial.
    pub packets: BTreeMap<u32, Packet>,
    /// The open phases, outermost first.
    pub phases: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub node: u32,
    pub queue: QueueId,
    pub id: Word,
    pub values: Vec<Word>,
}

/// `rows` rows of `width` words, or none while the storage does not exist.
#[derive(Clone, Debug)]
struct Words {
    rows: usize,
    width: usize,
    words: Vec<Word>,
}

impl Words {
    fn new(rows: usize, width: usize) -> Self {
        Self { rows, width, words: Vec::new() }
    }

    fn all(&mut self) -> &mut [Word] {
        self.words.resize(self.rows * self.width, 0);
        &mut self.words
    }

    fn row(&mut self, row: usize) -> &mut [Word] {
        let width = self.width;
        &mut self.all()[row * width..][..width]
    }
}

impl State {
    pub fn new(program: &Program) -> Self {
        let size = program.topology.size();
        let memories = program.memories.iter();
        Self {
            fields: program.fields.iter().map(|it| Words::new(size, it.len.unwrap_or(1))).collect(),
            memories: memories.map(|it| Words::new(it.cells, it.columns.len())).collect(),
            packets: BTreeMap::new(),
            phases: Vec::new(),
        }
    }

    /// Processor by processor, each with all words of an array. Empty unless it exists now.
    pub fn field(&self, field: FieldId) -> &[Word] {
        &self.fields[field.index()].words
    }

    /// Cell by cell, each with all its columns. Empty unless it exists now.
    pub fn memory(&self, memory: MemoryId) -> &[Word] {
        &self.memories[memory.index()].words
    }

    pub fn apply(&mut self, event: &Event) {
        match *event {
            Event::Observe { .. } => {}
            Event::Declare(storage) => self.reset(storage, true),
            Event::Release(storage) => self.reset(storage, false),
            Event::Phase { ref name, open: true } => self.phases.push(name.clone()),
            Event::Phase { ref name, open: false } => {
                if let Some(index) = self.phases.iter().rposition(|open| open == name) {
                    self.phases.remove(index);
                }
            }
            Event::Place { packet, node, queue, id, ref values } => {
                self.packets.insert(packet, Packet { node, queue, id, values: values.clone() });
            }
            Event::Hop { packet, to, .. } => self.change(packet, |it| it.node = to),
            Event::Move { packet, queue, .. } => self.change(packet, |it| it.queue = queue),
            Event::Edit { packet, column, value, .. } => self.change(packet, |it| {
                if let Some(word) = it.values.get_mut(column) {
                    *word = value;
                }
            }),
            Event::Drop { packet, .. } => drop(self.packets.remove(&packet)),
            Event::Set { node, field, index, value }
            | Event::Tick { node, field, index, value } => {
                self.fields[field.index()].row(node as usize)[index] = value;
            }
            Event::Swap { a, b, ref words, .. } => {
                for &(field, index) in words.iter() {
                    let field = &mut self.fields[field.index()];
                    let [a, b] = [a, b].map(|node| node as usize * field.width + index);
                    field.all().swap(a, b);
                }
            }
            Event::Cell { memory, cell, ref values }
            | Event::Write { memory, cell, ref values, .. } => {
                self.memories[memory.index()].row(cell).copy_from_slice(values);
            }
            Event::Multicast { memory, cell, value, .. } => {
                if let Some(word) = self.memories[memory.index()].row(cell).first_mut() {
                    *word = value;
                }
            }
            Event::Across { .. }
            | Event::Clash { .. }
            | Event::Cut { .. }
            | Event::Enter { .. }
            | Event::Flit { .. }
            | Event::Land { .. }
            | Event::Withdraw { .. }
            | Event::Step { .. }
            | Event::Wait { .. }
            | Event::Read { .. }
            | Event::Decode { .. } => {}
        }
    }

    fn change(&mut self, packet: u32, change: impl FnOnce(&mut Packet)) {
        self.packets.get_mut(&packet).map(change);
    }

    fn reset(&mut self, storage: Storage, exists: bool) {
        let words = match storage {
            Storage::Field(field) => &mut self.fields[field.index()],
            Storage::Memory(memory) => &mut self.memories[memory.index()],
            Storage::Queue(queue) => {
                return self.packets.retain(|_, packet| packet.queue != queue);
            }
        };
        words.words = vec![0; if exists { words.rows * words.width } else { 0 }];
    }
}
