//! The first line of a JSONL trace: all that is needed to make sense of its events.

use super::graph::StoredGraph;
use super::{FORMAT, Filter};
use crate::ir::{self, Access, Column, Kind, Parameter, Ports, Program, Role, Topology, Type};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The most words of state that a header may claim, so that a forged one cannot exhaust memory.
const MAX_WORDS: usize = 1 << 27;

#[derive(Serialize, Deserialize)]
pub struct Header {
    format: u64,
    machine: Machine,
    program: String,
    params: IndexMap<String, Parameter>,
    pub seed: u64,
    #[serde(default, skip_serializing_if = "Filter::keeps_all")]
    pub only: Filter,
    vars: Vec<Var>,
    queues: Vec<Queue>,
    memories: Vec<Memory>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    collections: Vec<Var>,
    sources: Vec<Source>,
}

#[derive(Serialize, Deserialize)]
struct Machine {
    kind: String,
    dims: Vec<usize>,
    #[serde(with = "PortsName")]
    ports: Ports,
    words: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    queue: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    diagonals: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dilation: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    access: Option<NamedAccess>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    graph: Option<StoredGraph>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    buffer: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    channels: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Var {
    name: String,
    #[serde(rename = "type", with = "TypeName")]
    ty: Type,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    len: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Queue {
    name: String,
    fields: Vec<Var>,
}

#[derive(Serialize, Deserialize)]
struct Memory {
    name: String,
    cells: usize,
    rom: bool,
    fields: Vec<Var>,
}

#[derive(Serialize, Deserialize)]
struct Source {
    name: String,
    text: String,
}

// The format's own spellings of the IR's enums, so that a change to the IR cannot alter it unseen.

#[derive(Serialize, Deserialize)]
#[serde(remote = "Type", rename_all = "lowercase")]
enum TypeName {
    Int,
    Float,
    Bool,
    Node,
    Link,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ports", rename_all = "lowercase")]
enum PortsName {
    All,
    One,
    Weak,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Access", rename_all = "lowercase")]
enum AccessName {
    Erew,
    Crew,
    Common,
    Arbitrary,
    Priority,
}

#[derive(Serialize, Deserialize)]
struct NamedAccess(#[serde(with = "AccessName")] Access);

/// What traces call a program's storage, by id. A proc that declares state does so at each call,
/// so a name's second use becomes `name#2`. Untraced storage has an empty name.
pub struct Names {
    pub fields: Vec<String>,
    pub queues: Vec<String>,
    pub memories: Vec<String>,
    pub collections: Vec<String>,
}

impl Names {
    pub fn of(program: &Program) -> Self {
        let mut uses = FxHashMap::<String, usize>::default();
        let mut unique = |name: &String, role| {
            if role != Role::State {
                return String::new();
            }
            let count = uses.entry(name.clone()).or_default();
            *count += 1;
            if *count == 1 { name.clone() } else { format!("{name}#{count}") }
        };
        Self {
            fields: program.fields.iter().map(|it| unique(&it.name, it.role)).collect(),
            queues: program.queues.iter().map(|it| unique(&it.name, it.role)).collect(),
            memories: program.memories.iter().map(|it| unique(&it.name, it.role)).collect(),
            collections: program
                .collections
                .iter()
                .map(|it| unique(&it.name, Role::State))
                .collect(),
        }
    }
}

impl Header {
    pub fn new(program: &Program, names: &Names, seed: u64, only: Filter) -> Self {
        fn traced<'a, T>(names: &[String], all: &'a [T]) -> impl Iterator<Item = (String, &'a T)> {
            names.iter().cloned().zip(all).filter(|(name, _)| !name.is_empty())
        }
        let fields = |columns: &[Column]| {
            columns.iter().map(|it| Var { name: it.name.clone(), ty: it.ty, len: None }).collect()
        };
        let sources = program.sources.files.iter();
        Self {
            format: FORMAT,
            machine: Machine::new(&program.topology),
            program: program.name.clone(),
            params: program.params.clone(),
            seed,
            only,
            vars: traced(&names.fields, &program.fields)
                .map(|(name, it)| Var { name, ty: it.ty, len: it.len })
                .collect(),
            queues: traced(&names.queues, &program.queues)
                .map(|(name, it)| Queue { name, fields: fields(&it.columns) })
                .collect(),
            memories: traced(&names.memories, &program.memories)
                .map(|(name, it)| Memory {
                    name,
                    cells: it.cells,
                    rom: it.rom,
                    fields: fields(&it.columns),
                })
                .collect(),
            collections: traced(&names.collections, &program.collections)
                .map(|(name, it)| Var { name, ty: it.ty, len: None })
                .collect(),
            sources: sources
                .map(|file| Source { name: file.name.clone(), text: file.text.clone() })
                .collect(),
        }
    }

    /// The program as far as a trace knows it: everything but its code.
    pub fn into_program(self) -> Result<Program, String> {
        let topology = self.machine.into_topology()?;
        let vars = self.vars.iter().map(|var| (topology.size(), var.len.unwrap_or(1)));
        let memories = self.memories.iter().map(|memory| (memory.cells, memory.fields.len()));
        if vars.chain(memories).any(|(rows, words)| rows.saturating_mul(words.max(1)) > MAX_WORDS) {
            return Err(format!("it declares storage of more than {MAX_WORDS} words"));
        }
        let columns = |fields: Vec<Var>| {
            fields.into_iter().map(|Var { name, ty, .. }| Column { name, ty }).collect()
        };
        let role = Role::State;
        let mut program = Program {
            name: self.program,
            params: self.params,
            topology,
            fields: (self.vars.into_iter())
                .map(|Var { name, ty, len }| ir::Field { name, ty, len, role })
                .collect(),
            queues: (self.queues.into_iter())
                .map(|Queue { name, fields }| ir::Queue { name, columns: columns(fields), role })
                .collect(),
            memories: (self.memories.into_iter())
                .map(|Memory { name, cells, rom, fields }| ir::Memory {
                    name,
                    cells,
                    columns: columns(fields),
                    rom,
                    role,
                })
                .collect(),
            collections: (self.collections.into_iter())
                .map(|Var { name, ty, .. }| ir::Collection { name, ty })
                .collect(),
            ..Program::default()
        };
        for Source { name, text } in self.sources {
            program.sources.add(name, text);
        }
        Ok(program)
    }
}

impl Machine {
    fn new(topology: &Topology) -> Self {
        let mut machine = Self {
            kind: topology.name().into(),
            dims: topology.dims.clone(),
            ports: topology.ports,
            words: topology.words,
            queue: topology.queue,
            diagonals: false,
            dilation: None,
            access: None,
            buffer: topology.buffers.map(|buffers| buffers.depth),
            channels: topology.buffers.map(|buffers| buffers.channels),
            graph: topology.graph.as_deref().map(StoredGraph::new),
        };
        match topology.kind {
            Kind::Grid { diagonals, .. } => machine.diagonals = diagonals,
            Kind::Butterfly { dilation } => machine.dilation = Some(dilation),
            Kind::Pram { access } => machine.access = Some(NamedAccess(access)),
            Kind::Hypercube | Kind::Complete | Kind::Graph => {}
        }
        machine
    }

    fn into_topology(self) -> Result<Topology, String> {
        let Self {
            kind,
            dims,
            ports,
            words,
            queue,
            diagonals,
            dilation,
            access,
            graph,
            buffer,
            channels,
        } = self;
        let size = dims.iter().fold(1usize, |size, &side| size.saturating_mul(side));
        let misfit = || format!("a `{kind}` machine cannot have the dimensions {dims:?}");
        if size == 0 || size > MAX_WORDS {
            return Err(misfit());
        }
        let kind = match (kind.as_str(), dims.as_slice(), access) {
            ("mesh" | "torus", [_, ..], _) if !diagonals || dims.len() == 2 => {
                Kind::Grid { wrap: kind == "torus", diagonals }
            }
            ("hypercube", _, _) if dims.iter().all(|&side| side == 2) => Kind::Hypercube,
            ("butterfly", &[rows, levels], _) if levels < 32 && rows == 1 << levels => {
                Kind::Butterfly { dilation: dilation.unwrap_or(1) }
            }
            ("graph", [_], _) if graph.is_some() => Kind::Graph,
            ("complete", [_], _) => Kind::Complete,
            ("pram", [_], Some(NamedAccess(access))) => Kind::Pram { access },
            _ => return Err(misfit()),
        };
        let graph = graph.filter(|_| kind == Kind::Graph).map(|graph| graph.into_graph(size));
        let graph = graph.transpose()?.map(Into::into);
        let buffers = buffer.map(|depth| ir::Buffers { depth, channels: channels.unwrap_or(1) });
        Ok(Topology { kind, dims, ports, words, queue, graph, buffers, ..Topology::default() })
    }
}
