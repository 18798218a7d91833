//! Events as lines of JSON.
//!
//! The lines are put together by hand from pieces escaped once: a run makes millions a second.

use super::across::Gatherer;
use super::header::{Header, Names};
use super::{End, Filter};
use crate::data::write_word;
use crate::ir::{Column, FieldId, MemoryId, Program, QueueId, Span, Storage, Word};
use crate::machine::{Doing, Event};
use rustc_hash::FxHashMap;

pub struct Jsonl<'p> {
    program: &'p Program,
    /// Quoted.
    names: Names,
    lines: FxHashMap<Span, usize>,
    across: Gatherer,
}

impl<'p> Jsonl<'p> {
    pub fn begin(program: &'p Program, seed: u64, filter: &Filter, out: &mut Vec<u8>) -> Self {
        let mut names = Names::of(program);
        json(out, &Header::new(program, &names, seed, filter.clone()));
        out.push(b'\n');
        for name in names.fields.iter_mut().chain(&mut names.queues).chain(&mut names.memories) {
            *name = serde_json::Value::from(name.as_str()).to_string();
        }
        Self { program, names, lines: FxHashMap::default(), across: Gatherer::default() }
    }

    pub fn event(&mut self, t: u64, event: &Event, out: &mut Vec<u8>) {
        if self.across.take(t, event, out) {
            return;
        }
        out.extend_from_slice(b"{\"t\":");
        out.extend_from_slice(itoa::Buffer::new().format(t).as_bytes());
        let mut line = Line { out, program: self.program, names: &self.names };
        match *event {
            Event::Step { ref verbs } => line.kind("step").verbs(verbs, &mut self.lines),
            Event::Observe { node, collection, value } => {
                let held = &self.program.collections[collection.index()];
                line.kind("observe")
                    .int("node", node)
                    .json("name", &self.names.collections[collection.index()]);
                write_word(line.key("value").out, held.ty, value);
                &mut line
            }
            Event::Declare(storage) => line.kind("declare").storage(storage),
            Event::Release(storage) => line.kind("release").storage(storage),
            Event::Phase { ref name, open } => {
                line.kind("phase").json("name", name).json("open", &open)
            }
            Event::Place { packet, node, queue, id, ref values } => {
                let columns = &self.program.queues[queue.index()].columns;
                line.packet("place", packet, node).queue(queue).int("id", id);
                line.fields(columns, values)
            }
            Event::Hop { packet, from, to } => {
                line.kind("hop").int("packet", packet).int("from", from).int("to", to)
            }
            Event::Wait { packet, node, behind } => {
                line.packet("wait", packet, node).int("behind", behind)
            }
            Event::Move { packet, node, queue } => line.packet("move", packet, node).queue(queue),
            Event::Edit { packet, node, queue, column, value } => {
                let column = &self.program.queues[queue.index()].columns[column..=column];
                line.packet("edit", packet, node).queue(queue).fields(column, &[value])
            }
            Event::Drop { packet, node } => line.packet("drop", packet, node),
            Event::Set { node, field, index, value } => {
                line.kind("set").word(node, field, index, value)
            }
            Event::Tick { node, field, index, value } => {
                line.kind("tick").word(node, field, index, value)
            }
            Event::Swap { a, b, ref name, ref words } => {
                line.kind("swap").int("a", a).int("b", b).traded(name, words)
            }
            Event::Cell { memory, cell, ref values } => {
                let columns = &self.program.memories[memory.index()].columns;
                line.kind("cell").cell(memory, cell).fields(columns, values)
            }
            Event::Read { node, memory, cell } => {
                line.kind("read").int("node", node).cell(memory, cell)
            }
            Event::Write { node, memory, cell, ref values } => {
                let columns = &self.program.memories[memory.index()].columns;
                line.kind("write").int("node", node).cell(memory, cell).fields(columns, values)
            }
            Event::Multicast { node, memory, cell, value, terms } => {
                line.kind("multicast").int("node", node).cell(memory, cell);
                line.int("value", value).int("terms", terms)
            }
            Event::Clash { node, memory, cell, writes } => {
                line.kind("clash").int("node", node).cell(memory, cell).json("writes", &writes)
            }
            Event::Enter { packet, node, flits } => {
                line.packet("enter", packet, node).int("flits", flits)
            }
            Event::Flit { packet, flit, from, to, channel, lands } => {
                line.kind("flit").int("packet", packet).int("flit", flit);
                line.int("from", from).int("to", to).int("channel", channel).json("lands", &lands)
            }
            Event::Land { packet, node } => line.packet("land", packet, node),
            Event::Withdraw { packet, node } => line.packet("withdraw", packet, node),
            Event::Cut { from, to, link } => {
                line.kind("cut").int("from", from).int("to", to).int("link", link)
            }
            Event::Across { .. } => unreachable!("these are gathered"),
            Event::Decode { node, memory, cell, value } => {
                line.kind("decode").int("node", node).cell(memory, cell).int("value", value)
            }
        };
        out.extend_from_slice(b"}\n");
    }

    pub fn end(&mut self, end: &End, out: &mut Vec<u8>) {
        #[derive(serde::Serialize)]
        struct Closing<'a> {
            ev: &'static str,
            #[serde(flatten)]
            end: &'a End,
        }
        self.across.flush(out);
        json(out, &Closing { ev: "end", end });
        out.push(b'\n');
    }
}

fn json(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("these types have string keys, and a Vec takes all");
}

/// A JSON object that is open and has its first key.
struct Line<'a> {
    out: &'a mut Vec<u8>,
    program: &'a Program,
    names: &'a Names,
}

impl Line<'_> {
    #[inline(always)]
    fn raw(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    fn key(&mut self, key: &str) -> &mut Self {
        self.raw(",\"").raw(key).raw("\":")
    }

    #[inline(always)]
    fn kind(&mut self, kind: &str) -> &mut Self {
        self.raw(",\"ev\":\"").raw(kind).raw("\"")
    }

    #[inline(always)]
    fn int(&mut self, key: &str, value: impl itoa::Integer) -> &mut Self {
        self.key(key).raw(itoa::Buffer::new().format(value))
    }

    fn json(&mut self, key: &str, value: &(impl serde::Serialize + ?Sized)) -> &mut Self {
        json(self.key(key).out, value);
        self
    }

    #[inline(always)]
    fn packet(&mut self, kind: &str, packet: u32, node: u32) -> &mut Self {
        self.kind(kind).int("packet", packet).int("node", node)
    }

    fn storage(&mut self, storage: Storage) -> &mut Self {
        let names = self.names;
        match storage {
            Storage::Field(id) => self.key("var").raw(&names.fields[id.index()]),
            Storage::Queue(id) => self.key("queue").raw(&names.queues[id.index()]),
            Storage::Memory(id) => self.key("memory").raw(&names.memories[id.index()]),
        }
    }

    fn queue(&mut self, queue: QueueId) -> &mut Self {
        self.storage(Storage::Queue(queue))
    }

    fn cell(&mut self, memory: MemoryId, cell: usize) -> &mut Self {
        self.storage(Storage::Memory(memory)).int("cell", cell)
    }

    fn word(&mut self, node: u32, field: FieldId, index: usize, value: Word) -> &mut Self {
        let declared = &self.program.fields[field.index()];
        self.int("node", node).storage(Storage::Field(field));
        if declared.len.is_some() {
            self.int("index", index);
        }
        write_word(self.key("value").out, declared.ty, value);
        self
    }

    fn fields(&mut self, columns: &[Column], values: &[Word]) -> &mut Self {
        self.key("fields").raw("{");
        for (i, (column, &value)) in columns.iter().zip(values).enumerate() {
            json(self.raw(if i == 0 { "" } else { "," }).out, &column.name);
            write_word(self.raw(":").out, column.ty, value);
        }
        self.raw("}")
    }

    fn traded(&mut self, name: &str, words: &[(FieldId, usize)]) -> &mut Self {
        if let [(field, _)] = *words
            && self.program.fields[field.index()].len.is_none()
        {
            return self.storage(Storage::Field(field));
        }
        let names = self.names;
        self.json("var", name).key("words").raw("[");
        for (i, &(field, index)) in words.iter().enumerate() {
            self.raw(if i == 0 { "[" } else { ",[" }).raw(&names.fields[field.index()]);
            self.raw(",").raw(itoa::Buffer::new().format(index)).raw("]");
        }
        self.raw("]")
    }

    fn verbs(&mut self, verbs: &[Doing], lines: &mut FxHashMap<Span, usize>) -> &mut Self {
        self.key("verbs").raw("[");
        for (i, verb) in verbs.iter().enumerate() {
            self.raw(if i == 0 { "{" } else { ",{" }).place(verb.span, lines);
            if verb.idles {
                self.key("idles").raw("true");
            }
            for (k, &call) in verb.callers.iter().enumerate() {
                self.raw(if k == 0 { ",\"callers\":[{" } else { "},{" }).place(call, lines);
            }
            self.raw(if verb.callers.is_empty() { "}" } else { "}]}" });
        }
        self.raw("]")
    }

    /// The keys of a [`Place`](super::Place), as the first of an object.
    fn place(&mut self, span: Span, lines: &mut FxHashMap<Span, usize>) -> &mut Self {
        let line = *lines.entry(span).or_insert_with(|| self.program.sources.line(span));
        self.raw("\"file\":").raw(itoa::Buffer::new().format(span.file.0)).int("line", line);
        self.int("start", span.start).int("end", span.end)
    }
}
