//! Reading a JSONL trace back.

use super::across::{Crossing, Lists};
use super::header::Header;
use super::{End, FORMAT, Filter, Place};
use crate::ir::{
    CollectionId, Column, FieldId, MemoryId, Program, QueueId, Span, Storage, Type, Word,
};
use crate::machine::{Doing, Event, Sink};
use crate::source::Diagnostic;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::borrow::Cow;
use std::io::{BufRead, Read};

/// The header, which holds the program's sources and a graph's links, is the longest line by far.
const MAX_LINE_BYTES: u64 = 1 << 29;

/// What a trace says of its run before the events.
#[derive(Clone, Debug)]
pub struct Recording {
    /// Has the name, parameters, sources, machine and traced storage, but no code.
    pub program: Program,
    pub seed: u64,
    pub filter: Filter,
}

/// Streams a trace's events. Every node, cell, index, id and span that it gives is in range.
pub struct Reader<R> {
    name: String,
    input: R,
}

impl<R: BufRead> Reader<R> {
    /// Reads the header. `name` is what errors call the file.
    pub fn open(name: &str, input: R) -> Result<(Recording, Self), Diagnostic> {
        let mut reader = Self { name: name.into(), input };
        let mut line = Vec::new();
        reader.next_line(&mut line)?;
        let foreign = || {
            Diagnostic::new(format!("{name} is not a Mesh trace"))
                .hint("record one with `mesh run PROGRAM --trace FILE.jsonl`")
        };
        let header: Value = serde_json::from_slice(&line).map_err(|error| {
            let ours = line.starts_with(b"{\"format\":");
            if ours && error.is_eof() { reader.cut_off(1) } else { foreign() }
        })?;
        match header.get("format").and_then(Value::as_u64) {
            Some(FORMAT) => {}
            None => return Err(foreign()),
            Some(other) => {
                return Err(Diagnostic::new(format!(
                    "{name} is a trace in format {other}, and this mesh reads format {FORMAT}"
                ))
                .hint("use the mesh that wrote it, or record it again"));
            }
        }
        let header = Header::deserialize(header).map_err(|error| reader.damaged(1, error))?;
        let (seed, filter) = (header.seed, header.only.clone());
        let program = header.into_program().map_err(|error| reader.damaged(1, error))?;
        Ok((Recording { program, seed, filter }, reader))
    }

    /// Gives `sink` every event. An error may come after some, since a cut shows only at the end.
    pub fn replay(mut self, recording: &Recording, sink: &mut dyn Sink) -> Result<End, Diagnostic> {
        let decoder = Decoder::new(&recording.program);
        let hears_words = sink.hears_words();
        let mut lists = Lists::default();
        let mut line = Vec::new();
        // Each step has its `step` record, unless a filter took it out.
        let (mut now, gapless) = (0, recording.filter.keeps_all());
        for number in 2.. {
            self.next_line(&mut line)?;
            if line.is_empty() {
                return Err(self.cut_off(number - 1));
            }
            if line.trim_ascii().is_empty() {
                continue;
            }
            let record: Record = serde_json::from_slice(&line).map_err(|error| {
                if error.is_eof() { self.cut_off(number) } else { self.damaged(number, error) }
            })?;
            if record.t < now || (gapless && record.t - now > 1) {
                return Err(self.damaged(number, format!("`t` goes from {now} to {}", record.t)));
            }
            now = record.t;
            if record.ev == "end" {
                let end = serde_json::from_slice(&line).map_err(|e| self.damaged(number, e))?;
                self.next_line(&mut line)?;
                if !line.trim_ascii().is_empty() {
                    return Err(self.damaged(number + 1, "it goes on after its closing record"));
                }
                return Ok(end);
            }
            if record.ev == "across" {
                let list = lists.next(now);
                if let Some(links) = record.links {
                    decoder.check_ends(&links).map_err(|e| self.damaged(number, e))?;
                    *list = links;
                }
                for &[from, to, words] in list.iter().filter(|_| hears_words) {
                    sink.event(now, &Event::Across { from, to, words });
                }
            } else if let Some(event) =
                decoder.event(record).map_err(|e| self.damaged(number, e))?
            {
                sink.event(now, &event);
            }
        }
        unreachable!("a file has fewer than 2^64 lines")
    }

    fn next_line(&mut self, line: &mut Vec<u8>) -> Result<(), Diagnostic> {
        line.clear();
        match self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', line) {
            Ok(_) => Ok(()),
            Err(error) => Err(crate::data::cannot("read", &self.name, &error)),
        }
    }

    fn cut_off(&self, line: u64) -> Diagnostic {
        Diagnostic::new(format!("{}:{line}: the trace is cut off here", self.name))
            .hint("a whole trace closes with an `end` record; copy or record it again")
    }

    fn damaged(&self, line: u64, cause: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(format!("{}:{line}: the trace is damaged: {cause}", self.name))
            .hint("record it again with `mesh run PROGRAM --trace FILE.jsonl`")
    }
}

/// Every key that an event may have. One flat struct parses much faster than a tagged enum.
#[derive(Deserialize)]
struct Record<'a> {
    t: u64,
    #[serde(borrow)]
    ev: Cow<'a, str>,
    packet: Option<u32>,
    node: Option<u32>,
    from: Option<u32>,
    to: Option<u32>,
    a: Option<u32>,
    b: Option<u32>,
    link: Option<Word>,
    flit: Option<u32>,
    flits: Option<u32>,
    channel: Option<u32>,
    lands: Option<bool>,
    behind: Option<u32>,
    id: Option<Word>,
    cell: Option<usize>,
    terms: Option<usize>,
    #[serde(default)]
    index: usize,
    open: Option<bool>,
    name: Option<String>,
    var: Option<String>,
    queue: Option<String>,
    memory: Option<String>,
    value: Option<Value>,
    fields: Option<Map<String, Value>>,
    words: Option<Vec<(String, usize)>>,
    verbs: Option<Vec<Verb>>,
    links: Option<Vec<Crossing>>,
    writes: Option<bool>,
}

#[derive(Deserialize)]
struct Verb {
    #[serde(flatten)]
    place: Place,
    #[serde(default)]
    callers: Vec<Place>,
    #[serde(default)]
    idles: bool,
}

struct Decoder<'p> {
    program: &'p Program,
    size: usize,
    fields: FxHashMap<&'p str, u32>,
    queues: FxHashMap<&'p str, u32>,
    memories: FxHashMap<&'p str, u32>,
    collections: FxHashMap<&'p str, u32>,
}

type Decoded<T> = Result<T, String>;

impl<'p> Decoder<'p> {
    fn new(program: &'p Program) -> Self {
        Self {
            program,
            size: program.topology.size(),
            fields: program.fields.iter().map(|it| it.name.as_str()).zip(0..).collect(),
            queues: program.queues.iter().map(|it| it.name.as_str()).zip(0..).collect(),
            collections: program.collections.iter().map(|it| it.name.as_str()).zip(0..).collect(),
            memories: program.memories.iter().map(|it| it.name.as_str()).zip(0..).collect(),
        }
    }

    /// `None` for a kind of event that a later version added.
    fn event(&self, it: Record) -> Decoded<Option<Event>> {
        let packet = || need(it.packet, "packet");
        let node = || self.node(it.node, "node");
        let fields = || need(it.fields.as_ref(), "fields");
        let value = |ty| word(need(it.value.as_ref(), "value")?, ty);
        Ok(Some(match &*it.ev {
            "step" => {
                let verbs = need(it.verbs.as_ref(), "verbs")?.iter();
                Event::Step { verbs: verbs.map(|verb| self.doing(verb)).collect::<Decoded<_>>()? }
            }
            "declare" => Event::Declare(self.storage(&it)?),
            "release" => Event::Release(self.storage(&it)?),
            "phase" => Event::Phase { name: need(it.name, "name")?, open: need(it.open, "open")? },
            "place" => {
                let (queue, columns) = self.queue(&it)?;
                let (id, values) = (need(it.id, "id")?, words(fields()?, columns)?);
                Event::Place { packet: packet()?, node: node()?, queue, id, values }
            }
            "hop" => {
                let (from, to) = (self.node(it.from, "from")?, self.node(it.to, "to")?);
                Event::Hop { packet: packet()?, from, to }
            }
            "enter" => {
                Event::Enter { packet: packet()?, node: node()?, flits: need(it.flits, "flits")? }
            }
            "flit" => {
                let channels = self.program.topology.buffers.map_or(0, |it| it.channels as usize);
                let channel = need(it.channel, "channel")?;
                below(channel as usize, channels, "channel")?;
                Event::Flit {
                    packet: packet()?,
                    flit: need(it.flit, "flit")?,
                    from: self.node(it.from, "from")?,
                    to: self.node(it.to, "to")?,
                    channel,
                    lands: need(it.lands, "lands")?,
                }
            }
            "land" => Event::Land { packet: packet()?, node: node()? },
            "withdraw" => Event::Withdraw { packet: packet()?, node: node()? },
            "cut" => {
                let [from, to] = [self.node(it.from, "from")?, self.node(it.to, "to")?];
                Event::Cut { from, to, link: need(it.link, "link")? }
            }
            "wait" => {
                Event::Wait { packet: packet()?, node: node()?, behind: need(it.behind, "behind")? }
            }
            "move" => Event::Move { packet: packet()?, node: node()?, queue: self.queue(&it)?.0 },
            "edit" => {
                let ((queue, columns), fields) = (self.queue(&it)?, fields()?);
                let column = columns.iter().position(|it| fields.contains_key(&it.name));
                let column = column.ok_or("it edits no field of its queue")?;
                let value = word(&fields[&columns[column].name], columns[column].ty)?;
                Event::Edit { packet: packet()?, node: node()?, queue, column, value }
            }
            "observe" => {
                let collection =
                    CollectionId(find(&self.collections, need(it.name.as_ref(), "name")?)?);
                let value = value(self.program.collections[collection.index()].ty)?;
                Event::Observe { node: node()?, collection, value }
            }
            "drop" => Event::Drop { packet: packet()?, node: node()? },
            kind @ ("set" | "tick") => {
                let (field, index) = self.word_of(need(it.var.as_ref(), "var")?, it.index)?;
                let (node, value) = (node()?, value(self.program.fields[field.index()].ty)?);
                match kind {
                    "set" => Event::Set { node, field, index, value },
                    _ => Event::Tick { node, field, index, value },
                }
            }
            "swap" => {
                let name = need(it.var.as_deref(), "var")?;
                let words = match &it.words {
                    None => [self.word_of(name, 0)?].into(),
                    Some(words) => (words.iter())
                        .map(|(var, index)| self.word_of(var, *index))
                        .collect::<Decoded<_>>()?,
                };
                let (a, b) = (self.node(it.a, "a")?, self.node(it.b, "b")?);
                Event::Swap { a, b, name: name.into(), words }
            }
            kind @ ("cell" | "read" | "write" | "multicast" | "decode" | "clash") => {
                let memory = MemoryId(find(&self.memories, need(it.memory.as_ref(), "memory")?)?);
                let declared = &self.program.memories[memory.index()];
                let cell = below(need(it.cell, "cell")?, declared.cells, "cell")?;
                let values = || words(fields()?, &declared.columns);
                match kind {
                    "cell" => Event::Cell { memory, cell, values: values()? },
                    "read" => Event::Read { node: node()?, memory, cell },
                    "write" => Event::Write { node: node()?, memory, cell, values: values()? },
                    "clash" => Event::Clash {
                        node: node()?,
                        memory,
                        cell,
                        writes: need(it.writes, "writes")?,
                    },
                    "decode" => {
                        Event::Decode { node: node()?, memory, cell, value: value(Type::Int)? }
                    }
                    _ => {
                        let (value, terms) = (value(Type::Int)?, need(it.terms, "terms")?);
                        Event::Multicast { node: node()?, memory, cell, value, terms }
                    }
                }
            }
            _ => return Ok(None),
        }))
    }

    fn check_ends(&self, links: &[Crossing]) -> Decoded<()> {
        let mut ends = links.iter().flat_map(|&[from, to, _]| [from, to]);
        ends.try_for_each(|end| self.node(Some(end), "links").map(drop))
    }

    fn node(&self, node: Option<u32>, key: &str) -> Decoded<u32> {
        Ok(below(need(node, key)? as usize, self.size, "processor")? as u32)
    }

    fn queue(&self, record: &Record) -> Decoded<(QueueId, &'p [Column])> {
        let queue = QueueId(find(&self.queues, need(record.queue.as_ref(), "queue")?)?);
        Ok((queue, &self.program.queues[queue.index()].columns))
    }

    fn word_of(&self, var: &str, index: usize) -> Decoded<(FieldId, usize)> {
        let field = FieldId(find(&self.fields, var)?);
        Ok((field, below(index, self.program.fields[field.index()].len.unwrap_or(1), "index")?))
    }

    fn storage(&self, record: &Record) -> Decoded<Storage> {
        Ok(match (&record.var, &record.memory) {
            (Some(var), _) => Storage::Field(FieldId(find(&self.fields, var)?)),
            (_, Some(memory)) => Storage::Memory(MemoryId(find(&self.memories, memory)?)),
            _ => Storage::Queue(self.queue(record)?.0),
        })
    }

    fn doing(&self, verb: &Verb) -> Decoded<Doing> {
        let callers = verb.callers.iter().map(|call| self.span(call)).collect::<Decoded<_>>()?;
        Ok(Doing { span: self.span(&verb.place)?, callers, idles: verb.idles })
    }

    fn span(&self, place: &Place) -> Decoded<Span> {
        Ok(place.span(&self.program.sources).ok_or("a verb is outside the sources")?)
    }
}

fn need<T>(value: Option<T>, key: &str) -> Decoded<T> {
    value.ok_or_else(|| format!("`{key}` is missing"))
}

fn below(value: usize, end: usize, what: &str) -> Decoded<usize> {
    if value < end { Ok(value) } else { Err(format!("there is no {what} {value}")) }
}

fn find(ids: &FxHashMap<&str, u32>, name: &str) -> Decoded<u32> {
    ids.get(name).copied().ok_or_else(|| format!("the header does not declare `{name}`"))
}

fn words(fields: &Map<String, Value>, columns: &[Column]) -> Decoded<Vec<Word>> {
    columns.iter().map(|it| word(need(fields.get(&it.name), &it.name)?, it.ty)).collect()
}

fn word(value: &Value, ty: Type) -> Decoded<Word> {
    let word = match (ty, value) {
        (Type::Bool, _) => value.as_bool().map(Word::from),
        (Type::Float, _) => value.as_f64().map(|x| x.to_bits() as Word),
        (Type::Int | Type::Node | Type::Link, _) => value.as_i64(),
    };
    word.ok_or_else(|| format!("{value} is not of its field's type"))
}
