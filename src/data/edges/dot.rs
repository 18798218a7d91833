//! Graphviz's DOT: its vertices and edges, without their attributes.

use super::{Builder, line_at};
use crate::source::Diagnostic;
use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::Pair;

/// The parser's tree takes some thirty times the text's memory.
const MAX_BYTES: usize = 32 << 20;
const MAX_NESTING: usize = 64;

#[derive(pest_derive::Parser)]
#[grammar = "data/edges/dot.pest"]
struct Dot;

pub fn opens(text: &str) -> bool {
    Dot::parse(Rule::opening, text).is_ok()
}

pub fn read(graph: &mut Builder, text: &str) -> Result<(), Diagnostic> {
    if text.len() > MAX_BYTES {
        let fact = format!("it is larger than the limit for DOT of {} MiB", MAX_BYTES >> 20);
        return Err(graph.error_on(0, fact).hint("save the graph as a list of edges"));
    }
    let parts = Dot::parse(Rule::file, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        graph
            .error_on(line_at(text, offset), "this is not DOT")
            .hint("a graph reads like `graph { a -- b; b -- c }`")
    })?;
    for group in parts.filter(|part| part.as_rule() == Rule::group) {
        members(graph, group, 0)?;
    }
    Ok(())
}

/// Adds the edges within a part of the file, and gives the vertices in it.
fn members(graph: &mut Builder, part: Pair<Rule>, depth: usize) -> Result<Vec<u32>, Diagnostic> {
    let rule = part.as_rule();
    if depth > MAX_NESTING {
        let fact = format!("its subgraphs are nested deeper than the limit of {MAX_NESTING}");
        return Err(graph.error_on(0, fact).hint("save the graph as a list of edges"));
    }
    if rule == Rule::name {
        return Ok(vec![graph.vertex(&unquoted(part.as_str()))?]);
    }
    let mut all = Vec::new();
    let mut previous = 0..0;
    let is_wanted = |inner: &Pair<Rule>| {
        matches!(inner.as_rule(), Rule::group | Rule::chain | Rule::vertices | Rule::name)
    };
    for inner in part.into_inner().filter(is_wanted) {
        let own = members(graph, inner, depth + usize::from(rule == Rule::group))?;
        // In `a -- {b c}`, each vertex of one end is joined to each of the next.
        if rule == Rule::chain {
            for &from in &all[previous] {
                own.iter().try_for_each(|&to| graph.edge(from, to))?;
            }
        }
        previous = all.len()..all.len() + own.len();
        all.extend(own);
    }
    if rule == Rule::group {
        let mut seen = rustc_hash::FxHashSet::default();
        all.retain(|&vertex| seen.insert(vertex));
    }
    Ok(all)
}

/// `"a" + "b"` is `ab`, and a backslash keeps a quote or hides a line break.
fn unquoted(name: &str) -> String {
    if !name.starts_with('"') {
        return name.into();
    }
    let mut text = String::new();
    let mut quoted = false;
    let mut chars = name.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            '\\' => match chars.next() {
                Some('"') => text.push('"'),
                Some('\n') | None => {}
                Some(other) => text.extend(['\\', other]),
            },
            _ if quoted => text.push(c),
            _ => {}
        }
    }
    text
}
