//! Makes a session's entries fit to be joined into one file.
//!
//! An entry may declare a name again, and earlier entries keep the earlier meaning. In one file
//! that would be an error or, as functions are visible from the top, a different program.

use super::modules::Modules;
use super::resolve::{Meaning, declared_names, resolve};
use crate::source::{SourceFile, Span};
use crate::syntax::ast::Name;
use rustc_hash::{FxHashMap, FxHashSet};

/// The main file and its entries, with a number added to each name that an earlier one declares or
/// takes from elsewhere. The first keeps its name, so parameters and inputs are set as before.
pub fn with_distinct_names(modules: &Modules) -> Vec<SourceFile> {
    let meanings = resolve(modules, &[]).meanings;
    let name_at = |span| modules.sources.text(span).trim_matches(['(', ')', ' ', '\t', '\r', '\n']);
    let texts = || modules.roots.iter().map(|&root| &modules.sources.file(root).text);
    let mut taken = FxHashSet::default();
    let mut renamed: FxHashMap<Span, String> = FxHashMap::default();
    let mut parts = Vec::new();
    for &root in &modules.roots {
        let module = &modules.unit(root).module;
        let is_first = |name: &&Name| meanings.get(&name.span) == Some(&Meaning::Global(name.span));
        let collections = || module.observed.iter().filter(is_first);
        let declared = || module.stmts.iter().flat_map(declared_names).chain(collections());
        let uses = || meanings.iter().filter(|(span, _)| span.file == root);
        // Each place to change, and the declaration that it belongs to.
        let mut places = Vec::new();
        for name in declared().filter(|name| name.text != "_" && taken.contains(&*name.text)) {
            let is_free = |new: &String| {
                !renamed.values().any(|other| other == new) && !texts().any(|it| it.contains(new))
            };
            let new = (2u64..).map(|number| format!("{}_{number}", name.text)).find(is_free);
            renamed.extend(new.map(|new| (name.span, new)));
            places.push((name.span, name.span));
        }
        taken.extend(declared().map(|name| name.text.as_str()));
        for (&span, meaning) in uses() {
            match meaning {
                Meaning::Local(_) | Meaning::Replaced(_) => continue,
                Meaning::Global(declaration) => places.push((span, *declaration)),
                Meaning::Builtin(_) | Meaning::Word | Meaning::Link => {}
            }
            taken.insert(name_at(span));
        }
        places.sort();
        places.dedup();
        let file = modules.sources.file(root);
        let mut text = file.text.clone();
        for &(span, declaration) in places.iter().rev() {
            if let Some(new) = renamed.get(&declaration) {
                let written = modules.sources.text(span);
                text.replace_range(span.range(), &written.replacen(name_at(span), new, 1));
            }
        }
        parts.push(SourceFile { name: file.name.clone(), text });
    }
    parts
}
