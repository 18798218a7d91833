//! An input's fields, and the names by which a file may call them.

use super::quoted;
use super::table::Cell;
use super::vertices::id_of;
use crate::ir::{Column, Vertex};
use rustc_hash::FxHashMap;

pub struct Fields<'a> {
    pub(super) input: &'a str,
    pub(super) columns: &'a [Column],
    /// What nodes are called, unless by their ids.
    pub(super) vertices: &'a [Vertex],
    exact: FxHashMap<&'a str, usize>,
    simplified: FxHashMap<String, usize>,
}

/// What a named column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Field(usize),
    /// It says which processor gets the row.
    Src,
    /// It numbers the rows.
    Id,
}

impl<'a> Fields<'a> {
    pub fn new(input: &'a str, columns: &'a [Column]) -> Self {
        let mut exact = FxHashMap::default();
        let mut simple = FxHashMap::default();
        for (index, column) in columns.iter().enumerate() {
            exact.insert(column.name.as_str(), index);
            simple.entry(simplified(&column.name)).or_insert(index);
        }
        if let Some(&dest) = exact.get("dest") {
            for name in ["destination", "dst"] {
                simple.entry(name.into()).or_insert(dest);
            }
        }
        if let [only] = columns {
            let long = if only.name == "dest" { "destination" } else { &only.name };
            for name in [&only.name, long, input, "value"].map(simplified) {
                simple.insert(format!("{name}s"), 0);
                simple.insert(name, 0);
            }
        }
        Self { input, columns, vertices: &[], exact, simplified: simple }
    }

    pub fn among(self, vertices: &'a [Vertex]) -> Self {
        Self { vertices, ..self }
    }

    pub(super) fn is_vertex(&self, text: &str) -> bool {
        id_of(self.vertices, Cell::Text(text)).is_some()
    }

    /// Whether the input is one array of words, so that a table is a matrix to it.
    pub fn is_array(&self) -> bool {
        let is_element = |column: &Column| {
            let index = column.name.strip_prefix(self.input);
            index.is_some_and(|it| it.starts_with('[') && it.ends_with(']'))
        };
        self.columns.iter().all(is_element)
    }

    pub(super) fn role(&self, name: &str) -> Option<Role> {
        let simple = simplified(name);
        if let Some(&field) = self.exact.get(name).or(self.simplified.get(&simple)) {
            return Some(Role::Field(field));
        }
        match simple.as_str() {
            "src" | "source" | "node" => Some(Role::Src),
            "vertex" => Some(Role::Src),
            "id" => Some(Role::Id),
            _ => None,
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        matches!(self.role(name), Some(Role::Field(_)))
    }

    /// `` `key`, `value` ``.
    pub(super) fn listed(&self) -> String {
        quoted(self.columns.iter().map(|column| &column.name))
    }
}

/// A name without what people vary: letter case, spaces and punctuation.
pub(super) fn simplified(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
