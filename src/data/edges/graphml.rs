//! GraphML: its nodes and edges, without their data.

use super::{Builder, line_at};
use crate::ir::ToUsize;
use crate::source::Diagnostic;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

pub fn opens(text: &str) -> bool {
    ["<?xml", "<graphml", "<!--"].iter().any(|start| text.trim_start().starts_with(start))
}

pub fn read(graph: &mut Builder, text: &str) -> Result<(), Diagnostic> {
    let name = graph.name;
    let damaged = |offset: u64, fact: &dyn std::fmt::Display| {
        crate::data::table::error_on(name, line_at(text, offset.to_usize()), fact)
            .hint("correct it, or save the graph again as GraphML")
    };
    let mut reader = Reader::from_str(text);
    let mut depth = 0;
    let mut has_graph = false;
    loop {
        let start = reader.buffer_position();
        let event = reader.read_event().map_err(|error| damaged(start, &error))?;
        let element = match &event {
            // What other programs keep in there may have nodes of its own.
            Event::Start(element) if element.local_name().as_ref() == "data" => {
                reader.read_to_end(element.name()).map_err(|error| damaged(start, &error))?;
                continue;
            }
            Event::Start(element) => {
                depth += 1;
                element
            }
            Event::Empty(element) => element,
            Event::End(_) => {
                depth -= 1;
                continue;
            }
            Event::Eof if depth > 0 => return Err(damaged(start, &"the file is cut off")),
            Event::Eof if !has_graph => return Err(damaged(0, &"it holds no `<graph>`")),
            Event::Eof => return Ok(()),
            _ => continue,
        };
        let mut vertex = |key| {
            let value = attribute(element, key).map_err(|fact| damaged(start, &fact))?;
            graph.vertex(&value)
        };
        match element.local_name().as_ref() {
            "graph" => has_graph = true,
            "node" => _ = vertex("id")?,
            "edge" => {
                let from = vertex("source")?;
                let to = vertex("target")?;
                graph.edge(from, to)?;
            }
            "hyperedge" => return Err(damaged(start, &"a hyperedge cannot be read")),
            _ => {}
        }
    }
}

fn attribute(element: &BytesStart, key: &str) -> Result<String, String> {
    let found = element.try_get_attribute(key).map_err(|error| error.to_string())?;
    let found = found.ok_or_else(|| format!("the attribute `{key}` is missing"))?;
    found
        .normalized_value(XmlVersion::Implicit1_0)
        .map(String::from)
        .map_err(|error| error.to_string())
}
