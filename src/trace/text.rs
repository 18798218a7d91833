//! The compact text form: one block per step, with what changed in it drawn as the grid.
//!
//! Snapshots are made of this, so it leaves out whatever an edit could change without changing the
//! run, such as source lines, and shows nothing twice: a hop or a swap is seen in the grid.

use super::header::Names;
use super::{End, Filter, State, Status};
use crate::data::{describe_run, draw_grid, draw_list, show_word};
use crate::ir::{Column, FieldId, MemoryId, Program, Storage, Word};
use crate::machine::Event;
use indexmap::{IndexMap, IndexSet};

const WIDTH: usize = 100;

pub struct Text<'p> {
    program: &'p Program,
    names: Names,
    filter: Filter,
    state: State,
    block: Block,
    /// Storage that has changed since it was last drawn.
    changed: IndexSet<Storage>,
}

#[derive(Default)]
struct Block {
    t: u64,
    /// Those that were open while the step was taken.
    phases: Vec<String>,
    hops: usize,
    swaps: usize,
    /// Events that no grid shows, under their headings.
    notes: IndexMap<String, Vec<String>>,
    /// Headings and grids of storage that ended in this step, as it last stood.
    released: Vec<(String, String)>,
}

impl<'p> Text<'p> {
    pub fn begin(program: &'p Program, seed: u64, filter: &Filter, out: &mut Vec<u8>) -> Self {
        line(out, &describe_run(program, seed));
        Self {
            program,
            names: Names::of(program),
            filter: filter.clone(),
            state: State::new(program),
            block: Block::default(),
            changed: IndexSet::new(),
        }
    }

    pub fn event(&mut self, t: u64, event: &Event, out: &mut Vec<u8>) {
        if t != self.block.t {
            self.close_block(out);
            self.block = Block { t, phases: self.state.phases.clone(), ..Block::default() };
        }
        let narrow = self.filter.is_narrow();
        if self.filter.keeps(t, event)
            && (narrow || !self.is_drawn(event))
            && let Some((heading, item)) = self.note(event)
        {
            self.block.notes.entry(heading).or_default().push(item);
        }
        if !narrow {
            self.mark_changes(event);
        }
        if !narrow || matches!(event, Event::Phase { .. }) {
            self.state.apply(event);
        }
    }

    pub fn end(&mut self, end: &End, out: &mut Vec<u8>) {
        self.close_block(out);
        let status = match end.status {
            Status::Finished => "finished",
            Status::Failed => "failed",
            Status::Interrupted => "interrupted",
        };
        let reason = end.error.as_ref().map_or(String::new(), |error| format!(": {error}"));
        line(out, &format!("\n{status} at step {}{reason}", end.t));
        let own = end.report["figures"].as_object().into_iter().flatten();
        let counted = ["hops", "max_queue", "work"].map(|name| (name, &end.report[name]));
        let counted = counted.into_iter().filter(|(_, value)| value.as_u64().unwrap_or(0) > 0);
        for (name, value) in counted.chain(own.map(|(name, value)| (name.as_str(), value))) {
            line(out, &format!("  {name} {value}"));
        }
    }

    /// Whether the grids tell all there is to tell of it. They show a packet by its first field.
    fn is_drawn(&self, event: &Event) -> bool {
        match event {
            Event::Place { values, .. } => values.len() <= 1,
            Event::Edit { column, .. } => *column == 0,
            Event::Read { .. }
            | Event::Write { .. }
            | Event::Multicast { .. }
            | Event::Observe { .. }
            | Event::Cut { .. }
            | Event::Enter { .. }
            | Event::Flit { .. }
            | Event::Land { .. }
            | Event::Withdraw { .. }
            | Event::Decode { .. } => false,
            _ => true,
        }
    }

    fn note(&self, event: &Event) -> Option<(String, String)> {
        let Self { program, names, .. } = self;
        let on_cell = |verb: &str, memory: MemoryId, item: String| {
            (format!("{verb} {}", names.memories[memory.index()]), item)
        };
        Some(match *event {
            Event::Across { .. } | Event::Clash { .. } => return None,
            Event::Enter { packet, node, flits } => {
                ("enter".into(), format!("#{packet} of {flits} at {node}"))
            }
            Event::Flit { packet, flit, from, to, channel, .. } => {
                (format!("flit on channel {channel}"), format!("#{packet}.{flit} {from} -> {to}"))
            }
            Event::Land { packet, node } => ("land".into(), format!("#{packet} at {node}")),
            Event::Withdraw { packet, node } => ("withdraw".into(), format!("#{packet} at {node}")),
            Event::Cut { from, to, .. } => ("cut".into(), format!("{from} -> {to}")),
            Event::Place { packet, node, queue, ref values, .. } => {
                let columns = &program.queues[queue.index()].columns;
                let heading = format!("place {}({})", names.queues[queue.index()], list(columns));
                (heading, format!("#{packet}({}) at {node}", record(columns, values, ", ")))
            }
            Event::Hop { packet, from, to } => ("hop".into(), format!("#{packet} {from} -> {to}")),
            Event::Wait { packet, node, behind } => {
                ("wait".into(), format!("#{packet} at {node} behind #{behind}"))
            }
            Event::Move { packet, node, queue } => {
                (format!("move to {}", names.queues[queue.index()]), format!("#{packet} at {node}"))
            }
            Event::Edit { packet, queue, column, value, .. } => {
                let Column { name, ty } = &program.queues[queue.index()].columns[column];
                (format!("edit {name}"), format!("#{packet}={}", show_word(*ty, value)))
            }
            Event::Observe { node, collection, value } => {
                let value = show_word(program.collections[collection.index()].ty, value);
                (
                    format!("observe {}", names.collections[collection.index()]),
                    format!("{value} at {node}"),
                )
            }
            Event::Drop { packet, node } => ("drop".into(), format!("#{packet} at {node}")),
            Event::Set { node, field, index, value } => {
                self.word_note("set", node, field, index, value)
            }
            Event::Tick { node, field, index, value } => {
                self.word_note("tick", node, field, index, value)
            }
            Event::Swap { a, b, ref name, .. } => (format!("swap {name}"), format!("{a} <-> {b}")),
            Event::Read { node, memory, cell } => {
                on_cell("read", memory, format!("{node}<-[{cell}]"))
            }
            Event::Write { node, memory, cell, .. } => {
                on_cell("write", memory, format!("{node}->[{cell}]"))
            }
            Event::Multicast { node, memory, cell, terms, .. } => {
                on_cell("multicast", memory, format!("{node}->[{cell}] of {terms}"))
            }
            Event::Decode { node, memory, cell, value } => {
                on_cell("decode", memory, format!("{node}<-[{cell}]={value}"))
            }
            Event::Step { .. }
            | Event::Declare(_)
            | Event::Release(_)
            | Event::Phase { .. }
            | Event::Cell { .. } => return None,
        })
    }

    fn word_note(
        &self,
        verb: &str,
        node: u32,
        field: FieldId,
        index: usize,
        value: Word,
    ) -> (String, String) {
        let declared = &self.program.fields[field.index()];
        let index = declared.len.map_or(String::new(), |_| format!("[{index}]"));
        let heading = format!("{verb} {}{index}", self.names.fields[field.index()]);
        (heading, format!("{} at {node}", show_word(declared.ty, value)))
    }

    fn mark_changes(&mut self, event: &Event) {
        let queue_of = |packet| self.state.packets.get(&packet).map(|it| Storage::Queue(it.queue));
        match *event {
            Event::Place { queue, .. } | Event::Edit { queue, column: 0, .. } => {
                self.changed.insert(Storage::Queue(queue));
            }
            Event::Hop { packet, .. } => {
                self.block.hops += 1;
                self.changed.extend(queue_of(packet));
            }
            Event::Move { packet, queue, .. } => {
                self.changed.extend(queue_of(packet).into_iter().chain([Storage::Queue(queue)]));
            }
            Event::Drop { packet, .. } => self.changed.extend(queue_of(packet)),
            Event::Set { field, .. } | Event::Tick { field, .. } => {
                self.changed.insert(Storage::Field(field));
            }
            Event::Swap { ref words, .. } => {
                self.block.swaps += 1;
                self.changed.extend(words.iter().map(|&(field, _)| Storage::Field(field)));
            }
            Event::Cell { memory, .. }
            | Event::Write { memory, .. }
            | Event::Multicast { memory, .. } => {
                self.changed.insert(Storage::Memory(memory));
            }
            Event::Release(storage)
                if self.changed.swap_remove(&storage) && self.filter.keeps_step(self.block.t) =>
            {
                self.block.released.push(self.draw(storage));
            }
            _ => {}
        }
    }

    fn close_block(&mut self, out: &mut Vec<u8>) {
        let Block { t, phases, hops, swaps, notes, released } = &self.block;
        if !self.filter.keeps_step(*t) || (self.filter.is_narrow() && notes.is_empty()) {
            return;
        }
        let mut heading = format!("\nstep {t}");
        if !phases.is_empty() {
            heading += &format!(" ({})", phases.join(" > "));
        }
        for (count, noun) in [(hops, "hop"), (swaps, "swap")] {
            if *count > 0 {
                heading += &format!(", {}", crate::data::counted(*count, noun));
            }
        }
        line(out, &heading);
        for (heading, items) in notes {
            wrapped(out, heading, items);
        }
        let mut changed: Vec<_> = self.changed.drain(..).collect();
        changed.sort_by_key(|storage| match *storage {
            Storage::Field(id) => (0, id.0),
            Storage::Queue(id) => (1, id.0),
            Storage::Memory(id) => (2, id.0),
        });
        let drawn = changed.into_iter().map(|storage| self.draw(storage));
        for (heading, picture) in released.iter().cloned().chain(drawn) {
            line(out, &format!("  {heading}"));
            picture.lines().for_each(|row| line(out, format!("    {row}").trim_end()));
        }
    }

    fn draw(&self, storage: Storage) -> (String, String) {
        let Self { program, names, state, .. } = self;
        match storage {
            Storage::Field(id) => {
                let field = &program.fields[id.index()];
                let show = |&word| show_word(field.ty, word);
                let cells: Vec<_> = (state.field(id).chunks(field.len.unwrap_or(1)))
                    .map(|words| words.iter().map(show).collect::<Vec<_>>().join(","))
                    .collect();
                (names.fields[id.index()].clone(), draw_grid(&program.topology, &cells))
            }
            Storage::Queue(id) => {
                let first = program.queues[id.index()].columns.get(..1).unwrap_or_default();
                let mut cells = vec![String::new(); program.topology.size()];
                for packet in state.packets.values().filter(|packet| packet.queue == id) {
                    let cell = &mut cells[packet.node as usize];
                    *cell += if cell.is_empty() { "" } else { "," };
                    *cell += &if first.is_empty() {
                        "*".into()
                    } else {
                        record(first, &packet.values, "")
                    };
                }
                let heading = format!("{}({})", names.queues[id.index()], list(first));
                (heading, draw_grid(&program.topology, &cells))
            }
            Storage::Memory(id) => {
                let (name, columns) =
                    (&names.memories[id.index()], &program.memories[id.index()].columns);
                let cells: Vec<_> = (state.memory(id).chunks(columns.len()))
                    .map(|words| record(columns, words, ","))
                    .collect();
                let plain = columns.len() == 1;
                let heading =
                    if plain { name.clone() } else { format!("{name}({})", list(columns)) };
                (heading, draw_list(&cells))
            }
        }
    }
}

fn list(columns: &[Column]) -> String {
    columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn record(columns: &[Column], words: &[Word], separator: &str) -> String {
    let values = columns.iter().zip(words).map(|(column, &word)| show_word(column.ty, word));
    values.collect::<Vec<_>>().join(separator)
}

fn line(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
    out.push(b'\n');
}

fn wrapped(out: &mut Vec<u8>, heading: &str, items: &[String]) {
    let mut row = format!("  {heading}:");
    for (i, item) in items.iter().enumerate() {
        if i > 0 && row.len() + item.len() + 2 > WIDTH {
            line(out, &row);
            row = "   ".into();
        } else if i > 0 {
            row.push(' ');
        }
        row.push(' ');
        row += item;
    }
    line(out, &row);
}
