//! All that a run holds, and its figures.

use super::links::Links;
use super::memory::{Accesses, Cell};
use super::network::Cuts;
use super::route::{Message, Routing};
use super::step::Verb;
use super::{Failure, Reason, Results, State};
use meshlang::ir::{FieldId, InputTarget, MemoryId, Program, QueueId, Role, Rows, Storage, Word};
use meshlang::ir::{OpId, Stmt};
use meshlang::machine::{self, Event, Figures, Phase, QueuePeak, random};
use std::collections::HashMap;

/// A packet's place in [`World::packets`]. Handles are never used again.
pub type Handle = usize;

#[derive(Clone)]
pub struct Packet {
    /// Packets made by a rule have none until it has run everywhere.
    pub serial: Option<u32>,
    pub id: Word,
    pub src: u32,
    pub values: Vec<Word>,
    pub node: u32,
    /// `None` once dropped.
    pub queue: Option<QueueId>,
    pub routed: bool,
    pub draws: u64,
}

#[derive(Clone)]
pub struct World<'p> {
    pub program: &'p Program,
    pub inputs: &'p [Option<Rows>],
    pub seed: u64,
    pub stream: u32,
    pub draws: HashMap<u32, u64>,
    pub now: u64,
    pub stepping: bool,

    pub registers: Vec<Word>,
    /// Each is empty while it is not declared.
    pub fields: Vec<Vec<Word>>,
    pub memories: Vec<Vec<Cell>>,
    pub collections: Vec<Vec<Word>>,
    pub link_loads: HashMap<(u32, Word), Word>,
    pub queues: Vec<Vec<Vec<Handle>>>,
    pub packets: Vec<Packet>,
    serials: u32,
    /// By processor: the packets made since the figures last looked, and the most of them, and of
    /// their words, that were there at once.
    recent: HashMap<u32, (Vec<Handle>, [usize; 2])>,
    unnumbered: Vec<Handle>,

    /// The verbs that wait for the next step, in written order.
    pub verbs: Vec<Verb<'p>>,
    pub routes: Vec<Routing<'p>>,
    pub messages: Vec<Message<'p>>,
    /// Made while messages run on, and not yet running themselves.
    pub copies: Vec<Message<'p>>,
    pub links: Links,
    /// By `step`: the rule that stands for its reads, if it is not its own.
    pub shown: HashMap<OpId, Option<&'p [Stmt]>>,
    pub buffers: super::buffers::Buffers,
    /// Pushed or moved into the queue of an `ongoing` route.
    pub newcomers: Vec<Handle>,
    pub cuts: Cuts,
    pub accesses: Accesses,

    pub figures: Figures,
    pub declared_words: u64,
    pub open_phases: Vec<&'p str>,
    pub results: Results,
    pub events: Vec<(u64, Event)>,
    /// Events of the running rule, which name packets by handle until [`World::settle`].
    unsettled: Vec<Event>,
    announced: bool,
}

impl<'p> World<'p> {
    pub fn new(program: &'p Program, inputs: &'p [Option<Rows>], seed: u64) -> Self {
        Self {
            program,
            inputs,
            seed,
            stream: random::PROCESSORS,
            draws: HashMap::new(),
            now: 0,
            stepping: false,
            registers: vec![0; program.registers],
            fields: vec![Vec::new(); program.fields.len()],
            memories: vec![Vec::new(); program.memories.len()],
            collections: vec![Vec::new(); program.collections.len()],
            link_loads: HashMap::new(),
            queues: vec![Vec::new(); program.queues.len()],
            packets: Vec::new(),
            serials: 0,
            unnumbered: Vec::new(),
            verbs: Vec::new(),
            routes: Vec::new(),
            messages: Vec::new(),
            copies: Vec::new(),
            links: Links::default(),
            shown: HashMap::new(),
            recent: HashMap::new(),
            buffers: Default::default(),
            newcomers: Vec::new(),
            cuts: Cuts::default(),
            accesses: Accesses::default(),
            figures: Figures::default(),
            declared_words: 0,
            open_phases: Vec::new(),
            results: Results::default(),
            events: Vec::new(),
            unsettled: Vec::new(),
            announced: false,
        }
    }

    pub fn size(&self) -> u32 {
        self.program.topology.size() as u32
    }

    fn time(&self) -> u64 {
        self.now + u64::from(self.stepping)
    }

    pub fn failure(&self, reason: Reason) -> Failure {
        Failure { reason, step: self.time(), node: None }
    }

    pub fn trace(&mut self, event: Event) {
        self.events.push((self.time(), event));
    }

    pub fn trace_in_rule(&mut self, event: Event) {
        self.unsettled.push(event);
    }

    /// Numbers the packets that a rule made, and traces what it did.
    pub fn settle(&mut self) {
        let mut made = std::mem::take(&mut self.unnumbered);
        made.sort_by_key(|&packet| self.packets[packet].node);
        made.into_iter().for_each(|packet| self.number(packet));
        for mut event in std::mem::take(&mut self.unsettled) {
            if let Event::Place { packet, .. }
            | Event::Move { packet, .. }
            | Event::Edit { packet, .. }
            | Event::Drop { packet, .. } = &mut event
            {
                *packet = self.serial(*packet as Handle);
            }
            self.trace(event);
        }
    }

    // Fields

    pub fn width(&self, field: FieldId) -> usize {
        self.program.fields[field.index()].len.unwrap_or(1)
    }

    pub fn word(&mut self, field: FieldId, node: u32, index: usize) -> &mut Word {
        let at = node as usize * self.width(field) + index;
        &mut self.fields[field.index()][at]
    }

    pub fn is_traced(&self, field: FieldId) -> bool {
        self.announced && self.role(Storage::Field(field)) == Role::State
    }

    pub fn store(&mut self, field: FieldId, node: u32, index: usize, value: Word) {
        let old = std::mem::replace(self.word(field, node, index), value);
        if old != value && self.is_traced(field) {
            self.trace_in_rule(Event::Set { node, field, index, value });
        }
    }

    /// Traces every field's first values.
    pub fn announce(&mut self) {
        if std::mem::replace(&mut self.announced, true) {
            return;
        }
        for field in (0..self.fields.len() as u32).map(FieldId) {
            let width = self.width(field);
            for (at, value) in self.fields[field.index()].clone().into_iter().enumerate() {
                if self.is_traced(field) {
                    self.trace(Event::Set {
                        node: (at / width) as u32,
                        field,
                        index: at % width,
                        value,
                    });
                }
            }
        }
    }

    // Packets

    pub fn serial(&self, packet: Handle) -> u32 {
        self.packets[packet].serial.unwrap()
    }

    fn number(&mut self, packet: Handle) {
        self.packets[packet].serial = Some(self.serials);
        self.serials += 1;
    }

    pub fn queue(&mut self, queue: QueueId, node: u32) -> &mut Vec<Handle> {
        &mut self.queues[queue.index()][node as usize]
    }

    pub fn make(
        &mut self,
        queue: QueueId,
        node: u32,
        (id, src): (Word, u32),
        values: Vec<Word>,
    ) -> Handle {
        let packet = self.packets.len();
        self.trace_in_rule(Event::Place {
            packet: packet as u32,
            node,
            queue,
            id,
            values: values.clone(),
        });
        self.packets.push(Packet {
            serial: None,
            id,
            src,
            values,
            node,
            queue: None,
            routed: false,
            draws: 0,
        });
        self.unnumbered.push(packet);
        self.put(packet, Some(queue), node);
        self.recent.entry(node).or_default().0.push(packet);
        let there = self.recent_load(node);
        let most = &mut self.recent.get_mut(&node).unwrap().1;
        *most = [0, 1].map(|k| most[k].max(there[k]));
        packet
    }

    /// The packets that were made at a processor and not dropped since the figures looked, and their words.
    fn recent_load(&self, node: u32) -> [usize; 2] {
        let packets = self.recent[&node].0.iter().map(|&packet| &self.packets[packet]);
        let kept = packets.filter(|packet| packet.queue.is_some());
        [kept.clone().count(), kept.map(|packet| packet.values.len()).sum()]
    }

    /// Takes a packet from where it is to the end of a queue, or of none.
    pub fn put(&mut self, packet: Handle, queue: Option<QueueId>, node: u32) {
        if let Some(old) = self.packets[packet].queue {
            self.queue(old, self.packets[packet].node).retain(|&other| other != packet);
        }
        (self.packets[packet].queue, self.packets[packet].node) = (queue, node);
        if let Some(queue) = queue {
            self.queue(queue, node).push(packet);
        }
    }

    // Storage

    fn role(&self, storage: Storage) -> Role {
        match storage {
            Storage::Field(field) => self.program.fields[field.index()].role,
            Storage::Queue(queue) => self.program.queues[queue.index()].role,
            Storage::Memory(memory) => self.program.memories[memory.index()].role,
        }
    }

    pub fn declare(&mut self, storage: Storage) {
        let size = self.size() as usize;
        match storage {
            Storage::Field(field) => self.fields[field.index()] = vec![0; size * self.width(field)],
            Storage::Queue(queue) => self.queues[queue.index()] = vec![Vec::new(); size],
            Storage::Memory(memory) => {
                let declared = &self.program.memories[memory.index()];
                let cell = Cell::of(vec![0; declared.columns.len()]);
                self.memories[memory.index()] = vec![cell; declared.cells];
            }
        }
        if self.role(storage) == Role::State {
            self.trace(Event::Declare(storage));
        }
    }

    pub fn release(&mut self, storage: Storage) {
        match storage {
            Storage::Field(field) => self.fields[field.index()].clear(),
            Storage::Memory(memory) => self.memories[memory.index()].clear(),
            Storage::Queue(queue) => {
                for packet in std::mem::take(&mut self.queues[queue.index()]).concat() {
                    self.packets[packet].queue = None;
                    self.trace(Event::Drop {
                        packet: self.serial(packet),
                        node: self.packets[packet].node,
                    });
                }
            }
        }
        if self.role(storage) == Role::State {
            self.trace(Event::Release(storage));
        }
    }

    pub fn remember(&mut self, from: Storage, to: Storage) {
        match (from, to) {
            (Storage::Field(from), Storage::Field(to)) => {
                self.fields[to.index()] = self.fields[from.index()].clone()
            }
            (Storage::Memory(from), Storage::Memory(to)) => {
                self.memories[to.index()] = self.memories[from.index()].clone()
            }
            (Storage::Queue(from), Storage::Queue(to)) => {
                let mut twins = self.queues[from.index()].clone();
                for packet in twins.iter_mut().flatten() {
                    self.packets.push(Packet { queue: Some(to), ..self.packets[*packet].clone() });
                    *packet = self.packets.len() - 1;
                }
                self.queues[to.index()] = twins;
            }
            _ => panic!("a twin is of the same kind"),
        }
    }

    pub fn fill(&mut self, memory: MemoryId, rows: Vec<Vec<Word>>) {
        let mut rows = rows.into_iter();
        for cell in 0..self.memories[memory.index()].len() {
            let slot = &mut self.memories[memory.index()][cell];
            rows.next().into_iter().for_each(|values| *slot = Cell::of(values));
            let values = slot.values.clone();
            self.trace(Event::Cell { memory, cell, values });
        }
    }

    pub fn load(
        &mut self,
        target: &InputTarget,
        rows: Vec<Vec<Word>>,
        sources: Option<Vec<u32>>,
    ) -> Result<(), Failure> {
        match target {
            InputTarget::Memory(memory) => self.fill(*memory, rows),
            InputTarget::Fields(fields) => {
                let mut first = 0;
                for &field in fields {
                    for (node, row) in (0..).zip(&rows) {
                        (0..self.width(field))
                            .for_each(|index| self.store(field, node, index, row[first + index]));
                    }
                    first += self.width(field);
                }
            }
            InputTarget::Queue(queue) => {
                let each = rows.len().div_ceil(self.size() as usize);
                for (row, values) in rows.into_iter().enumerate() {
                    let node = sources.as_ref().map_or((row / each) as u32, |sources| sources[row]);
                    self.make(*queue, node, (row as Word, node), values);
                    self.settle();
                }
            }
        }
        self.settle();
        self.measure()
    }

    /// The rows, and for packets their processors, that would load what `target` holds.
    pub fn unload(&self, target: &InputTarget) -> (Vec<Vec<Word>>, Option<Vec<u32>>) {
        match target {
            InputTarget::Memory(memory) => (
                self.memories[memory.index()].iter().map(|cell| cell.values.clone()).collect(),
                None,
            ),
            InputTarget::Fields(fields) => {
                let words = |node: usize, field: FieldId| {
                    &self.fields[field.index()][node * self.width(field)..][..self.width(field)]
                };
                let row =
                    |node| fields.iter().flat_map(|&field| words(node, field)).copied().collect();
                ((0..self.size() as usize).map(row).collect(), None)
            }
            InputTarget::Queue(queue) => {
                let packets = self.queues[queue.index()]
                    .iter()
                    .flatten()
                    .map(|&packet| &self.packets[packet]);
                let (rows, sources) =
                    packets.map(|packet| (packet.values.clone(), packet.node)).unzip();
                (rows, Some(sources))
            }
        }
    }

    // Figures

    pub fn phase(&mut self, name: &str) -> &mut Phase {
        let phases = &mut self.figures.phases;
        if phases.iter().all(|phase| phase.name != name) {
            phases.push(Phase { name: name.into(), ..Phase::default() });
        }
        phases.iter_mut().find(|phase| phase.name == name).unwrap()
    }

    /// Looks at what every processor holds.
    pub fn measure(&mut self) -> Result<(), Failure> {
        for node in 0..self.size() {
            let (mut packets, mut words) = (0, self.declared_words);
            for (declared, lists) in self.program.queues.iter().zip(&self.queues) {
                if declared.role == Role::State && !lists.is_empty() {
                    packets += lists[node as usize].len() as u64;
                    words += (lists[node as usize].len() * declared.columns.len()) as u64;
                }
            }
            if let Some((_, most)) = self.recent.get(&node) {
                let left = self.recent_load(node);
                packets += (most[0] - left[0]) as u64;
                words += (most[1] - left[1]) as u64;
                self.recent.remove(&node);
            }
            let (peak, figures) = (QueuePeak { step: self.time(), node }, &mut self.figures);
            let is_earlier =
                figures.max_queue_at.is_some_and(|at| (peak.step, node) < (at.step, at.node));
            if packets > figures.max_queue || (packets == figures.max_queue && is_earlier) {
                (figures.max_queue, figures.max_queue_at) = (packets, Some(peak));
            }
            figures.max_memory = figures.max_memory.max(words);
            for phase in figures
                .phases
                .iter_mut()
                .filter(|phase| self.open_phases.contains(&phase.name.as_str()))
            {
                phase.max_queue = phase.max_queue.max(packets);
            }
            if self.program.topology.queue.is_some_and(|limit| packets > limit as u64) {
                return Err(self.failure("a queue is over the limit"));
            }
        }
        Ok(())
    }

    pub fn state(&self) -> State {
        let shown = |storage: Storage| self.role(storage) == Role::State;
        let describe = |&handle: &Handle| {
            let Packet { id, src, node, ref values, .. } = self.packets[handle];
            (node, machine::Packet { serial: self.serial(handle), id, src, values: values.clone() })
        };
        let fields = (0..).zip(&self.fields).filter(|&(k, _)| shown(Storage::Field(FieldId(k))));
        let memories =
            (0..).zip(&self.memories).filter(|&(k, _)| shown(Storage::Memory(MemoryId(k))));
        let queues = (0..).zip(&self.queues).filter(|&(k, _)| shown(Storage::Queue(QueueId(k))));
        State {
            figures: self.figures.clone(),
            collections: self.collections.clone(),
            fields: fields.map(|(_, words)| words.clone()).collect(),
            memories: memories
                .map(|(_, cells)| cells.iter().flat_map(|cell| cell.values.clone()).collect())
                .collect(),
            packets: queues
                .map(|(_, lists)| lists.iter().flatten().map(describe).collect())
                .collect(),
        }
    }
}
