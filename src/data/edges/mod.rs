//! Edge files: tables of two columns, matrices, GraphML and DOT.
//!
//! Each reader hands its vertices, under the file's names, to one [`Builder`], which numbers them.

mod dot;
mod graphml;
mod list;
mod tables;

use super::table::{Table, error_on, excerpt};
use super::vertices::{as_int, number_in, place_in_order};
use super::{Format, counted, decode, unpacked_name};
use crate::ir::{Vertex, Word};
use crate::source::Diagnostic;
use rustc_hash::FxHashMap;

/// As many as a machine has processors.
const MAX_VERTICES: usize = 1 << 24;
const MAX_EDGES: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    /// In sorted order, so that a vertex's index is its id. It may have no edge.
    pub vertices: Vec<Vertex>,
    /// The ids at the two ends of each edge, in the file's order, with its repeats and loops.
    pub from: Vec<Word>,
    pub to: Vec<Word>,
    /// What the user should know of how the file was read.
    pub notes: Vec<String>,
}

pub(super) fn read(name: &str, format: Format, bytes: &[u8]) -> Result<Graph, Diagnostic> {
    let mut graph = Builder::new(name);
    if !matches!(format, Format::Text | Format::Csv | Format::Tsv) {
        tables::read(&mut graph, format, bytes)?;
        return Ok(graph.finish());
    }
    let text = decode(bytes);
    let path = unpacked_name(name.as_ref());
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if extension == "graphml" || graphml::opens(&text) {
        graphml::read(&mut graph, &text)?;
    } else if extension == "dot" || extension == "gv" || dot::opens(&text) {
        dot::read(&mut graph, &text)?;
    } else {
        list::read(&mut graph, &text)?;
    }
    Ok(graph.finish())
}

pub(super) fn of_table(table: &Table) -> Result<Graph, Diagnostic> {
    let mut graph = Builder::new(table.name());
    tables::read_rows(&mut graph, table)?;
    Ok(graph.finish())
}

/// A graph whose vertices are numbered as they come.
pub(super) struct Builder<'a> {
    /// What messages call the file.
    name: &'a str,
    ints: FxHashMap<Word, u32>,
    names: FxHashMap<Box<str>, u32>,
    edges: Vec<[u32; 2]>,
    notes: Vec<String>,
}

impl<'a> Builder<'a> {
    fn new(name: &'a str) -> Self {
        let (ints, names) = Default::default();
        Self { name, ints, names, edges: Vec::new(), notes: Vec::new() }
    }

    fn vertex(&mut self, text: &str) -> Result<u32, Diagnostic> {
        if let Some(number) = as_int(text) {
            return self.numbered_vertex(number);
        }
        if let Some(&known) = self.names.get(text) {
            return Ok(known);
        }
        let new = self.next_vertex()?;
        self.names.insert(text.into(), new);
        Ok(new)
    }

    fn numbered_vertex(&mut self, number: Word) -> Result<u32, Diagnostic> {
        if let Some(&known) = self.ints.get(&number) {
            return Ok(known);
        }
        let new = self.next_vertex()?;
        self.ints.insert(number, new);
        Ok(new)
    }

    fn next_vertex(&self) -> Result<u32, Diagnostic> {
        let count = self.ints.len() + self.names.len();
        self.allow_vertices(count + 1)?;
        Ok(count as u32)
    }

    fn allow_vertices(&self, count: usize) -> Result<(), Diagnostic> {
        if count > MAX_VERTICES { Err(self.too_many("vertices", MAX_VERTICES)) } else { Ok(()) }
    }

    fn edge(&mut self, from: u32, to: u32) -> Result<(), Diagnostic> {
        if self.edges.len() == MAX_EDGES {
            return Err(self.too_many("edges", MAX_EDGES));
        }
        self.edges.push([from, to]);
        Ok(())
    }

    fn too_many(&self, things: &str, limit: usize) -> Diagnostic {
        self.error_on(0, format!("it has more {things} than the limit of {limit}"))
            .hint("check that it is the file you meant")
    }

    fn error_on(&self, line: u32, message: impl std::fmt::Display) -> Diagnostic {
        error_on(self.name, line, message)
    }

    fn note(&mut self, fact: impl std::fmt::Display) {
        self.notes.push(format!("{}: {fact}", self.name));
    }

    fn finish(mut self) -> Graph {
        let ints = self.ints.drain().map(|(number, first)| (Vertex::Int(number), first));
        let names = self.names.drain().map(|(name, first)| (Vertex::Name(name), first));
        let keyed =
            ints.chain(names).map(|(vertex, first)| (place_in_order(&vertex), vertex, first));
        let mut sorted: Vec<_> = keyed.collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        let mut ids = vec![0; sorted.len()];
        let mut vertices = Vec::with_capacity(sorted.len());
        for (_, vertex, first) in sorted {
            ids[first as usize] = vertices.len() as Word;
            vertices.push(vertex);
        }
        let are_ids = (0..).zip(&vertices).all(|(id, vertex)| *vertex == Vertex::Int(id));
        if let (false, Some(first), Some(last)) = (are_ids, vertices.first(), vertices.last()) {
            let [first, last] = [first, last].map(|vertex| excerpt(&vertex.to_string()));
            let ids = counted(vertices.len(), "id");
            self.note(format!("the vertices {first} to {last} get {ids} from 0, in sorted order"));
        }
        let end = |end: usize| self.edges.iter().map(|edge| ids[edge[end] as usize]).collect();
        Graph { vertices, from: end(0), to: end(1), notes: self.notes }
    }
}

/// Which of a header's columns hold the two ends of an edge.
fn named_ends(names: &[String]) -> Option<[usize; 2]> {
    const ENDS: [[&str; 2]; 12] = [
        ["from", "to"],
        ["source", "target"],
        ["source", "destination"],
        ["src", "dst"],
        ["src", "dest"],
        ["start", "end"],
        ["node1", "node2"],
        ["vertex1", "vertex2"],
        ["fromnodeid", "tonodeid"],
        ["parent", "child"],
        ["row", "col"],
        ["u", "v"],
    ];
    let names: Vec<_> = names.iter().map(|name| super::fields::simplified(name)).collect();
    ENDS.iter().find_map(|ends| {
        let [from, to] = ends.map(|end| names.iter().position(|name| name == end));
        Some([from?, to?])
    })
}

/// The line on which the byte at `offset` stands.
fn line_at(text: &str, offset: usize) -> u32 {
    let before = &text.as_bytes()[..offset.min(text.len())];
    1 + memchr::memchr_iter(b'\n', before).count() as u32
}
