//! JSON: an array of values, of arrays or of objects, or an object of columns. JSON Lines is
//! such an array without its brackets and commas.
//!
//! Values go straight into the table as they are parsed; a tree of them would take ten times the
//! memory and forget their lines.

use super::{Lines, Sheet, write_rows};
use crate::data::table::{Cell, Header, Table};
use crate::data::vertices::{vertex_in, write_json};
use crate::data::{counted, write_word};
use crate::source::Diagnostic;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::io::{self, Read, Write};

/// Whether the text starts with a whole array or object.
pub fn starts_with_a_document(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{']) && documents(text).next().is_some_and(|it| it.is_ok())
}

/// Whether a second document follows one that fills the first line.
pub fn is_lines(text: &str) -> bool {
    let Some((first, rest)) = text.trim().split_once(['\n', '\r']) else { return false };
    starts_with_a_document(first) && starts_with_a_document(rest)
}

pub fn is_one_array(text: &str) -> bool {
    text.trim_start().starts_with('[') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn documents(text: &str) -> impl Iterator<Item = serde_json::Result<IgnoredAny>> {
    serde_json::Deserializer::from_str(text).into_iter()
}

/// With `as_lines`, the text is one document for each row.
pub fn read(table: &mut Table, text: &str, as_lines: bool) -> Result<(), Diagnostic> {
    let line = std::cell::Cell::new(1);
    let mut walk = Walk {
        table,
        line: &line,
        depth: 0,
        leaf_depth: None,
        dims: vec![],
        keys: vec![],
        order: vec![],
        labels: vec![],
    };
    let parsed = if as_lines { walk.lines(text) } else { walk.document(text) };
    let Walk { dims, keys, order, .. } = walk;
    parsed.map_err(|error| {
        let message = error.to_string();
        let fact = message.rsplit_once(" at line ").map_or(message.as_str(), |it| it.0);
        table.error_on(line.get(), fact).hint(
            "write valid JSON such as [3, 1, 2], [[3, 1], [0, 2]] or [{\"key\": 3, \"value\": 1}]",
        )
    })?;
    let dims: Vec<usize> = dims.into_iter().flatten().collect();
    if keys.is_empty() {
        table.width = dims.iter().skip(1).last().copied().unwrap_or(1).max(1);
        table.shape = Some(dims).filter(|dims| !dims.is_empty());
        return Ok(());
    }
    let width = keys.len();
    let height = table.len() / width;
    if height * width != table.len() || !(order.is_empty() || order.len() == table.len()) {
        return Err(table.error("its rows are not all alike").hint("give each the same keys"));
    }
    if order.is_empty() {
        table.reorder(|index| index % width * height + index / width);
    } else {
        table.reorder(|index| index - index % width + order[index] as usize);
    }
    let line = table.lines.first().copied().unwrap_or(1);
    table.header = Some(Header { names: keys, line });
    table.width = width;
    table.shape = Some(dims).filter(|dims| dims.len() > 1);
    Ok(())
}

/// serde_json reads a byte at a time, and at most one past a value.
struct CountedLines<'a> {
    rest: &'a [u8],
    line: &'a std::cell::Cell<u32>,
    after_newline: bool,
}

impl Read for CountedLines<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some((&byte, rest))) = (buffer.first_mut(), self.rest.split_first())
        else {
            return Ok(0);
        };
        self.line.set(self.line.get() + u32::from(self.after_newline));
        (*slot, self.rest, self.after_newline) = (byte, rest, byte == b'\n');
        Ok(1)
    }
}

struct Walk<'a> {
    table: &'a mut Table,
    line: &'a std::cell::Cell<u32>,
    /// The arrays that are open.
    depth: usize,
    /// The depth of every value.
    leaf_depth: Option<usize>,
    /// The length of every array at each depth.
    dims: Vec<Option<usize>>,
    keys: Vec<String>,
    /// For rows that are objects: where in its row each key's value came.
    order: Vec<u32>,
    /// For columns that are objects: the keys of the first.
    labels: Vec<String>,
}

impl Walk<'_> {
    fn document(&mut self, text: &str) -> serde_json::Result<()> {
        let source = CountedLines { rest: text.as_bytes(), line: self.line, after_newline: false };
        let mut parser = serde_json::Deserializer::from_reader(source);
        Part { walk: self, in_object: false }.deserialize(&mut parser)?;
        parser.end()
    }

    fn lines(&mut self, text: &str) -> serde_json::Result<()> {
        self.depth = 1;
        let mut rows = 0;
        for (number, line) in Lines::new(text).filter(|(_, line)| !line.trim().is_empty()) {
            self.line.set(number);
            self.document(line)?;
            rows += 1;
        }
        self.dims.resize(self.dims.len().max(1), None);
        self.dims[0] = Some(rows);
        Ok(())
    }

    /// The outermost object holds columns. Or, as pandas writes a series, values under their labels.
    fn columns<'de, M: MapAccess<'de>>(&mut self, mut map: M) -> Result<(), M::Error> {
        let mut labelled = 0;
        while let Some(key) = map.next_key::<String>()? {
            map.next_value_seed(Part { walk: self, in_object: true })?;
            if self.leaf_depth == Some(0) && key.parse::<i64>().is_ok() {
                labelled += 1;
            } else {
                self.add_key(key)?;
            }
            if labelled > 0 && !self.keys.is_empty() {
                return Err(de::Error::custom("some keys are numbers, and others are names"));
            }
        }
        Ok(())
    }

    /// pandas writes a column as an object, whose keys are the rows' labels.
    fn labelled_column<'de, M: MapAccess<'de>>(&mut self, mut map: M) -> Result<(), M::Error> {
        let is_first = self.keys.is_empty();
        let differs = || de::Error::custom("every column needs the same labels, in the same order");
        let mut len = 0;
        self.depth += 1;
        while let Some(label) = map.next_key::<String>()? {
            if is_first {
                self.labels.push(label);
            } else if self.labels.get(len) != Some(&label) {
                return Err(differs());
            }
            map.next_value_seed(Part { walk: self, in_object: true })?;
            len += 1;
            if self.leaf_depth != Some(1) {
                return Err(de::Error::custom("an array stands where a number should"));
            }
        }
        self.depth -= 1;
        self.dims.resize(1, None);
        if *self.dims[0].get_or_insert(len) == len { Ok(()) } else { Err(differs()) }
    }

    fn push<E: de::Error>(&mut self, cell: Cell) -> Result<(), E> {
        if *self.leaf_depth.get_or_insert(self.depth) != self.depth {
            return Err(E::custom("values and arrays are mixed"));
        }
        self.table.push(cell);
        self.table.lines.push(self.line.get());
        self.table.allow(self.table.len()).map_err(|_| E::custom("there are too many values"))
    }

    /// An object in an array is one row.
    fn row<'de, M: MapAccess<'de>>(&mut self, mut map: M) -> Result<(), M::Error> {
        let (start, first) = (self.table.len(), self.table.len() == 0);
        let differs = || de::Error::custom("every row needs the same keys, each with one value");
        if self.order.len() != start {
            return Err(differs());
        }
        self.order.resize(start + self.keys.len(), u32::MAX);
        let mut count = 0;
        while let Some(key) = map.next_key::<String>()? {
            let known = (self.keys.get(count).filter(|&it| *it == key).map(|_| count))
                .or_else(|| self.keys.iter().position(|it| *it == key));
            match known {
                Some(column) if self.order[start + column] == u32::MAX => {
                    self.order[start + column] = count as u32;
                }
                None if first => {
                    self.add_key(key)?;
                    self.order.push(count as u32);
                }
                _ => return Err(differs()),
            }
            map.next_value_seed(Part { walk: self, in_object: true })?;
            count += 1;
            if self.table.len() != start + count {
                return Err(differs());
            }
        }
        if count == self.keys.len() && count > 0 { Ok(()) } else { Err(differs()) }
    }

    fn add_key<E: de::Error>(&mut self, key: String) -> Result<(), E> {
        /// Keys are searched in turn, and no record has nearly so many fields.
        const MAX_KEYS: usize = 1024;
        if self.keys.len() == MAX_KEYS {
            return Err(E::custom(format!("there are more than {MAX_KEYS} keys")));
        }
        self.keys.push(key);
        Ok(())
    }
}

struct Part<'w, 'a> {
    walk: &'w mut Walk<'a>,
    in_object: bool,
}

impl<'de> DeserializeSeed<'de> for Part<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Part<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a number")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.walk.push(Cell::Int(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        match i64::try_from(value) {
            Ok(value) => self.visit_i64(value),
            Err(_) => self.visit_str(&value.to_string()),
        }
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.walk.push(Cell::Float(value))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.visit_i64(value.into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.visit_str("null")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.walk.push(Cell::of(text.trim()))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        let Self { walk, in_object } = self;
        let (depth, mut len) = (walk.depth, 0);
        walk.dims.resize(walk.dims.len().max(depth + 1), None);
        walk.depth += 1;
        while items.next_element_seed(Part { walk, in_object })?.is_some() {
            len += 1;
        }
        walk.depth -= 1;
        match *walk.dims[depth].get_or_insert(len) {
            _ if walk.leaf_depth.is_some_and(|leaves| leaves <= depth) => {
                Err(de::Error::custom("values and arrays are mixed"))
            }
            expected if expected == len => Ok(()),
            expected => Err(de::Error::custom(format!(
                "an array has {}, where those before it have {expected}",
                counted(len, "item")
            ))),
        }
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<(), M::Error> {
        match (self.in_object, self.walk.depth) {
            (false, 0) => self.walk.columns(map),
            (false, _) => self.walk.row(map),
            (true, 0) => self.walk.labelled_column(map),
            (true, _) => Err(de::Error::custom("an object stands where a number should")),
        }
    }
}

/// One column is an array of values; several are an array of objects.
pub fn write(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    let keys = keys(sheet);
    write_rows(out, b"[", sheet.rows.len(), |buffer, row| {
        buffer.extend_from_slice(if row == 0 { b"\n  " } else { b",\n  " });
        match sheet.columns {
            [_] => write_value(buffer, sheet, 0, row),
            _ => write_object(buffer, sheet, &keys, row),
        }
    })?;
    out.write_all(b"\n]\n")
}

/// Every line is an object, which is what readers of JSON Lines expect.
pub fn write_lines(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    let keys = keys(sheet);
    write_rows(out, b"", sheet.rows.len(), |buffer, row| {
        write_object(buffer, sheet, &keys, row);
        buffer.push(b'\n');
    })
}

fn keys(sheet: Sheet) -> Vec<String> {
    let key = |name: &str| format!("{}: ", serde_json::Value::from(name));
    sheet.columns.iter().map(|column| key(&column.name)).collect()
}

fn write_object(buffer: &mut Vec<u8>, sheet: Sheet, keys: &[String], row: usize) {
    for (index, key) in keys.iter().enumerate() {
        buffer.extend_from_slice(if index == 0 { b"{" } else { b", " });
        buffer.extend_from_slice(key.as_bytes());
        write_value(buffer, sheet, index, row);
    }
    buffer.push(b'}');
}

fn write_value(buffer: &mut Vec<u8>, sheet: Sheet, column: usize, row: usize) {
    let ty = sheet.columns[column].ty;
    let word = sheet.rows.columns[column][row];
    match vertex_in(sheet.vertices, ty, word) {
        Some(vertex) => write_json(buffer, vertex),
        None => write_word(buffer, ty, word),
    }
}
