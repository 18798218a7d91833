//! A graph as the header of a trace has it.

use crate::ir::{Graph, Vertex, Word};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct StoredGraph {
    directed: bool,
    /// By processor, then port.
    neighbours: Vec<Vec<u32>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    names: Vec<NamedLink>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    places: Vec<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    vertices: Vec<StoredVertex>,
}

#[derive(Serialize, Deserialize)]
struct NamedLink {
    name: String,
    /// By processor.
    to: Vec<Option<u32>>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredVertex {
    Int(Word),
    Name(Box<str>),
}

impl StoredGraph {
    pub fn new(graph: &Graph) -> Self {
        let nodes = || 0..graph.size() as u32;
        let named = |(number, name): (usize, &String)| {
            let link = (graph.largest_degree() + number) as Word;
            let far =
                |node| graph.port(node, link).map(|port| graph.neighbours(node)[port as usize]);
            NamedLink { name: name.clone(), to: nodes().map(far).collect() }
        };
        let vertex = |vertex: &Vertex| match vertex {
            Vertex::Int(number) => StoredVertex::Int(*number),
            Vertex::Name(name) => StoredVertex::Name(name.clone()),
        };
        Self {
            directed: graph.directed,
            neighbours: nodes().map(|node| graph.neighbours(node).to_vec()).collect(),
            names: graph.names.iter().enumerate().map(named).collect(),
            places: graph.places.clone(),
            vertices: graph.vertices.iter().map(vertex).collect(),
        }
    }

    pub fn into_graph(self, size: usize) -> Result<Graph, String> {
        let Self { directed, neighbours, names, places, vertices } = self;
        let fits = neighbours.len() == size
            && neighbours.iter().flatten().all(|&far| (far as usize) < size)
            && names.iter().all(|link| link.to.len() == size)
            && [places.len(), vertices.len()].iter().all(|&count| count == 0 || count == size);
        if !fits {
            return Err(format!("its graph is not one of {size} processors"));
        }
        let mut edges = Vec::new();
        let mut far_ends = Vec::new();
        for (node, fars) in neighbours.iter().enumerate() {
            edges.extend(fars.iter().map(|&far| (node as u32, far)));
            far_ends.extend(names.iter().map(|link| link.to[node].map_or(-1, Word::from)));
        }
        let names = names.into_iter().map(|link| link.name).collect();
        let mut graph = Graph::new(size, &edges, directed).with_names(names, &far_ends);
        let vertex = |vertex| match vertex {
            StoredVertex::Int(number) => Vertex::Int(number),
            StoredVertex::Name(name) => Vertex::Name(name),
        };
        graph.vertices = vertices.into_iter().map(vertex).collect();
        graph.places = places;
        Ok(graph)
    }
}
