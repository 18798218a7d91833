//! The files that the editor has open, and what the checker last made of each.

use super::{position, uri};
use crate::check::{Analysis, Rejection, Script};
use crate::source::{SourceFile, Sources, Span};
use crate::{data, session};
use gen_lsp_types as lsp;
use indexmap::{IndexMap, IndexSet};
use lsp::TextDocumentContentChangeEvent::*;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

#[derive(Default)]
pub struct Workspace {
    documents: IndexMap<lsp::Uri, Document>,
    /// Those whose diagnostics the editor has yet to hear.
    stale: IndexSet<lsp::Uri>,
    /// Editors open only files, so a bundled module is written here when a definition lies in it.
    bundled: OnceCell<Option<TempDir>>,
}

#[derive(Default)]
pub struct Document {
    pub text: String,
    pub version: i32,
    /// Its path, from which its imports are found.
    name: String,
    pub sources: Sources,
    pub analysis: Analysis,
    imports: Vec<Import>,
}

/// A `use` of one of the user's files, and what the disk gave for it.
struct Import {
    importer: String,
    path: String,
    text: Option<String>,
}

impl Import {
    fn has_changed(&self) -> bool {
        let importer = SourceFile { name: self.importer.clone(), text: String::new() };
        session::import(&importer, &self.path).ok().map(|file| file.text) != self.text
    }
}

impl Workspace {
    pub fn document(&self, uri: &lsp::Uri) -> Option<&Document> {
        self.documents.get(uri)
    }

    pub fn open(&mut self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = params.text_document;
        let name =
            uri::to_path(&uri).map_or_else(|| uri.0.clone(), |path| path.display().to_string());
        self.documents.insert(uri.clone(), Document { text, version, name, ..Document::default() });
        self.touch(uri);
    }

    pub fn change(&mut self, params: lsp::DidChangeTextDocumentParams) {
        let uri = params.text_document.text_document_identifier.uri;
        let Some(Document { text, version, .. }) = self.documents.get_mut(&uri) else { return };
        *version = params.text_document.version;
        for change in params.content_changes {
            match change {
                TextDocumentContentChangeWholeDocument(whole) => *text = whole.text,
                TextDocumentContentChangePartial(part) => {
                    let [start, end] =
                        [part.range.start, part.range.end].map(|at| position::offset(text, at));
                    text.replace_range(start..end.max(start), &part.text);
                }
            }
        }
        self.touch(uri);
    }

    pub fn close(&mut self, params: lsp::DidCloseTextDocumentParams) {
        self.documents.shift_remove(&params.text_document.uri);
        self.touch(params.text_document.uri);
    }

    /// Marks a file as changed, and with it those that import it or failed to load at all.
    fn touch(&mut self, changed: lsp::Uri) {
        let path = uri::to_path(&changed).unwrap_or_default();
        self.stale.insert(changed);
        for (uri, document) in &self.documents {
            let imports =
                |file: &std::sync::Arc<SourceFile>| data::same_file(Path::new(&file.name), &path);
            if document.sources.files.iter().any(imports)
                || !document.analysis.diagnostics.is_empty()
            {
                self.stale.insert(uri.clone());
            }
        }
    }

    /// Checks what has changed, and says which files those are.
    pub fn refresh(&mut self) -> IndexSet<lsp::Uri> {
        let mut stale = std::mem::take(&mut self.stale);
        for (uri, document) in &self.documents {
            if document.imports.iter().any(Import::has_changed) {
                stale.insert(uri.clone());
            }
        }
        for uri in &stale {
            let Some(document) = self.documents.get(uri) else { continue };
            let mut imports = Vec::new();
            let (sources, mut analysis) = self
                .analyse_noting(document, &document.text, &mut imports)
                .unwrap_or_else(|rejection| {
                    (
                        rejection.sources,
                        Analysis { diagnostics: rejection.diagnostics, ..Analysis::default() },
                    )
                });
            if self.is_bundled_copy(document) {
                analysis.diagnostics.clear();
            }
            let document = &mut self.documents[uri];
            document.sources = sources;
            document.analysis = analysis;
            document.imports = imports;
        }
        stale
    }

    /// Checks `text` in the place of `document`. Imports that are open count as they stand in the editor.
    pub fn analyse(
        &self,
        document: &Document,
        text: &str,
    ) -> Result<(Sources, Analysis), Rejection> {
        self.analyse_noting(document, text, &mut Vec::new())
    }

    fn analyse_noting(
        &self,
        document: &Document,
        text: &str,
        imports: &mut Vec<Import>,
    ) -> Result<(Sources, Analysis), Rejection> {
        let mut loader = |importer: &SourceFile, path: &str| {
            let found = session::import(importer, path);
            if path.starts_with(['.', '/']) {
                let text = found.as_ref().ok().map(|file| file.text.clone());
                imports.push(Import { importer: importer.name.clone(), path: path.into(), text });
            }
            let mut file = found?;
            if let Some((_, open)) = self.find_open(&file.name) {
                file.text.clone_from(&open.text);
            }
            Ok(file)
        };
        let main = SourceFile { name: document.name.clone(), text: text.into() };
        let script = Script::load(&document.name, main, &mut loader)?;
        Ok((script.sources().clone(), script.analyse()))
    }

    fn find_open(&self, name: &str) -> Option<(&lsp::Uri, &Document)> {
        let is_it =
            |other: &str| other == name || data::same_file(Path::new(other), Path::new(name));
        self.documents.iter().find(|(_, document)| is_it(&document.name))
    }

    pub fn location(&self, sources: &Sources, span: Span) -> Option<lsp::Location> {
        let file = sources.files.get(span.file.0 as usize)?;
        let uri = match self.find_open(&file.name) {
            Some((uri, _)) => uri.clone(),
            None if file.name.ends_with(".mesh") && Path::new(&file.name).is_file() => {
                uri::from_path(&std::path::absolute(&file.name).ok()?)
            }
            None => uri::from_path(&self.bundled_copy(file)?),
        };
        Some(lsp::Location { uri, range: position::range(&file.text, span) })
    }

    fn bundled_copy(&self, file: &SourceFile) -> Option<PathBuf> {
        let folder =
            self.bundled.get_or_init(|| TempDir::with_prefix("mesh-bundled-").ok()).as_ref()?;
        let path = folder.path().join(file.name.replace(['/', '\\'], "-")).with_extension("mesh");
        data::write_file(&path, file.text.as_bytes()).ok()?;
        Some(path)
    }

    fn is_bundled_copy(&self, document: &Document) -> bool {
        let folder = self.bundled.get().and_then(Option::as_ref);
        folder.is_some_and(|folder| Path::new(&document.name).starts_with(folder.path()))
    }
}
