//! Filling storage with its first values.

use super::Engine;
use super::controller::Thread;
use crate::ir::Divider;
use crate::ir::{
    Block, Domain, Expr, FieldId, InputDefault, InputId, InputTarget, MemoryId, QueueId, Rows,
    Span, Stmt, Word,
};
use crate::machine::base::random;
use crate::machine::base::tasks::tabulate;
use crate::machine::fast::Need;
use crate::machine::rules::{Kernel, Offers};
use crate::machine::state::World;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Outcome;
use std::sync::Arc;

impl Engine {
    pub fn load(&mut self, id: InputId) -> Outcome {
        self.ask_back(Need::Everything);
        let program = self.executable.program.clone();
        let (input, keep) = (&program.inputs[id.index()], self.stepper.world.settings.keep_inputs);
        self.inputs.resize(self.inputs.len().max(id.index() + 1), None);
        let mut rows = self.inputs[id.index()].take();
        if let (None, InputDefault::Computed(block)) = (&rows, &input.default) {
            rows = Some(Arc::new(self.untimed(|engine| engine.compute(id, &input.target, block))?));
        }
        let Some(rows) = rows else { return Ok(()) };
        self.inputs[id.index()] = keep.then(|| rows.clone());
        let rows = Arc::unwrap_or_clone(rows);
        match &input.target {
            InputTarget::Fields(fields) => self.stepper.world.load_fields(fields, rows),
            InputTarget::Memory(memory) => self.stepper.world.load_cells(*memory, &rows.columns),
            InputTarget::Queue(queue) => {
                return self.stepper.world.load_packets(input.span, *queue, rows);
            }
        }
        Ok(())
    }

    /// Runs an input's initialiser on a copy of the machine, so that it leaves no other mark.
    fn compute(&self, id: InputId, target: &InputTarget, block: &Block) -> Outcome<Rows> {
        let mut world =
            World { events: None, stream: random::INPUTS + id.0, ..self.stepper.world.clone() };
        world.state.draws = Arc::default();
        let mut engine = Engine::new(self.executable.clone(), world);
        Thread::aside(block, &mut engine)?;
        let (state, program) = (&engine.stepper.world.state, self.stepper.world.program());
        let split = |words: &[Word], width: usize| -> Vec<Vec<Word>> {
            (0..width)
                .map(|column| words.iter().skip(column).step_by(width).copied().collect())
                .collect()
        };
        Ok(match target {
            InputTarget::Fields(fields) => {
                let columns = |field: &FieldId| {
                    split(
                        &state.fields[field.index()],
                        program.fields[field.index()].len.unwrap_or(1),
                    )
                };
                Rows { columns: fields.iter().flat_map(columns).collect(), sources: None }
            }
            InputTarget::Memory(memory) => {
                let width = program.memories[memory.index()].columns.len();
                Rows { columns: split(&state.memories[memory.index()].words, width), sources: None }
            }
            InputTarget::Queue(queue) => {
                let (packets, width) =
                    (&state.packets, program.queues[queue.index()].columns.len());
                let handles: Vec<u32> = (0..program.topology.size() as u32)
                    .flat_map(|node| packets.iter(*queue, node))
                    .collect();
                let column = |column: &Vec<Word>| {
                    handles.iter().map(|&packet| column[packet as usize]).collect()
                };
                let sources = handles.iter().map(|&packet| packets.node(packet)).collect();
                Rows {
                    columns: packets.columns[..width].iter().map(column).collect(),
                    sources: Some(sources),
                }
            }
        })
    }
}

/// Writes columns into row-major `words`.
fn interleave(words: &mut [Word], width: usize, columns: &[Vec<Word>]) {
    for (offset, column) in columns.iter().enumerate() {
        words
            .iter_mut()
            .skip(offset)
            .step_by(width)
            .zip(column)
            .for_each(|(word, &value)| *word = value);
    }
}

impl World {
    fn load_fields(&mut self, fields: &[FieldId], rows: Rows) {
        let mut columns = rows.columns.into_iter();
        for &field in fields {
            let len = self.program().fields[field.index()].len.unwrap_or(1);
            let mut own: Vec<_> = columns.by_ref().take(len).collect();
            match &mut own[..] {
                [column] if column.len() == self.state.fields[field.index()].len() => {
                    self.state.replace_field(field, Arc::new(std::mem::take(column)));
                }
                _ => interleave(self.state.field_mut(field), len, &own),
            }
            if self.announced && self.is_tracing() {
                for (at, &value) in self.state.fields[field.index()]
                    .clone()
                    .iter()
                    .enumerate()
                    .filter(|(_, value)| **value != 0)
                {
                    self.trace(|| Event::Set {
                        node: (at / len) as u32,
                        field,
                        index: at % len,
                        value,
                    });
                }
            }
        }
    }

    fn load_cells(&mut self, memory: MemoryId, columns: &[Vec<Word>]) {
        let width = self.program().memories[memory.index()].columns.len();
        interleave(
            &mut Arc::make_mut(&mut self.state.memories[memory.index()]).words,
            width,
            columns,
        );
        if self.is_tracing() {
            for (cell, values) in
                self.state.memories[memory.index()].clone().words.chunks(width).enumerate()
            {
                self.trace(|| Event::Cell { memory, cell, values: values.to_vec() });
            }
        }
    }

    pub fn fill(&mut self, memory: MemoryId, values: &[Expr]) -> Outcome {
        let kernel = Kernel::new(&[Stmt::Emit { index: None, values: values.to_vec() }], []);
        let (cells, size) =
            (self.program().memories[memory.index()].cells, self.program().topology.size());
        if kernel.uses.random {
            // Cells draw as the processors of the same number do, and there may be more of them.
            self.state.draws_mut(cells.max(size));
        }
        let mut effects = self.effects();
        self.run_rule_serially(&kernel, &Domain::first(cells), Offers::NONE, &mut effects);
        self.settle(&mut effects)?;
        self.load_cells(memory, effects.rows.get(2..).unwrap_or_default());
        Ok(())
    }

    fn load_packets(&mut self, span: Span, queue: QueueId, rows: Rows) -> Outcome {
        let (count, size) = (rows.len(), self.program().topology.size());
        let each = Divider::new(count.div_ceil(size).max(1));
        let dealt = || tabulate(count, |row| each.quotient(row as u32));
        let handles = self.state.packets_mut().insert(
            queue,
            rows.columns,
            rows.sources.unwrap_or_else(dealt),
        );
        if let Some(events) = &mut self.events {
            let (program, packets) = (&self.program, &self.state.packets);
            events.extend(handles.map(|packet| {
                (self.state.now, Event::placing(program, packets, packet).with_serial(packets))
            }));
        }
        let most = self.fullest();
        let fullest = self.state.packets.loads.iter().position(|load| load.packets == most.packets);
        self.note_load(span, fullest.unwrap_or(0) as u32, most)
    }
}
