//! The names that `observe` declares. Wherever it stands, they belong to the top level of its module.

use super::*;

impl<'a> Resolver<'a> {
    /// The first `observe` of a name declares it, and the others mean that one.
    pub(super) fn declare_collections(&mut self, unit: &'a Unit, top: usize) {
        for name in &unit.module.observed {
            let spans = self.tops[top].names.entry(&name.text).or_default();
            let declaration = match spans.last() {
                Some(&first) if self.result.declarations[&first].keyword == "observe" => first,
                Some(&other) if other.file == unit.file => {
                    self.result.errors.push(declared_twice(name, other));
                    continue;
                }
                _ => {
                    spans.push(name.span);
                    let declaration = Declaration {
                        name: name.text.clone(),
                        keyword: "observe",
                        mark: None,
                        heading: None,
                        doc: None,
                    };
                    self.result.declarations.insert(name.span, declaration);
                    name.span
                }
            };
            self.result.meanings.insert(name.span, Meaning::Global(declaration));
        }
    }
}
