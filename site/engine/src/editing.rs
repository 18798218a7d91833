//! The editor's questions. Its places count UTF-16 units, and Mesh's count bytes.

use meshlang::Program;
use meshlang::editor::{self, Document, Remark};
use serde_json::{Value, json};
use std::cell::RefCell;

/// The errors, and what can be set for a run if the text parses.
pub fn check(text: &str) -> Value {
    let errors = with_document(text, Document::errors);
    let errors: Value = errors.iter().map(|error| remark(text, error)).collect();
    let outline = Program::from_text("program", text).ok().map(
        |program| json!({"params": program.listing().params, "inputs": program.input_names()}),
    );
    json!({"errors": errors, "outline": outline})
}

pub fn hover(text: &str, at: usize) -> Value {
    let found = with_document(text, |document| document.hover(in_bytes(text, at)));
    found.map(|it| remark(text, &it)).into()
}

pub fn complete(text: &str, at: usize) -> Value {
    let (start, candidates) = editor::completions(text, in_bytes(text, at));
    json!({"from": in_units(text, start), "candidates": candidates})
}

/// A text is checked once, however often the pointer moves over it.
fn with_document<T>(text: &str, read: impl FnOnce(&Document) -> T) -> T {
    thread_local!(static LATEST: RefCell<Option<Document>> = const { RefCell::new(None) });
    LATEST.with_borrow_mut(|latest| {
        latest.take_if(|document| document.text() != text);
        read(latest.get_or_insert_with(|| Document::new(text)))
    })
}

fn remark(text: &str, remark: &Remark) -> Value {
    let [from, to] = [remark.place.start, remark.place.end].map(|at| in_units(text, at));
    json!({"from": from, "to": to, "text": remark.text, "doc": remark.doc})
}

fn in_units(text: &str, bytes: usize) -> usize {
    text.char_indices().take_while(|&(at, _)| at < bytes).map(|(_, it)| it.len_utf16()).sum()
}

fn in_bytes(text: &str, units: usize) -> usize {
    let mut passed = 0;
    let is_reached = |character: char| {
        passed += character.len_utf16();
        passed > units
    };
    text.find(is_reached).unwrap_or(text.len())
}
