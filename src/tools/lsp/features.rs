//! The answer to each kind of request.

use super::position::{offset, position, range};
use super::workspace::{Document, Workspace};
use crate::check::NameUse;
use crate::source::{Diagnostic, Span};
use crate::tools::completion::{self, Candidate, Role};
use crate::tools::explanation::{self, MAIN};
use crate::tools::format;
use gen_lsp_types as lsp;

/// A closed file has none.
pub fn diagnostics(workspace: &Workspace, uri: lsp::Uri) -> lsp::PublishDiagnosticsParams {
    let document = workspace.document(&uri);
    let translate = |document: &Document| {
        document.analysis.diagnostics.iter().map(|it| diagnostic(workspace, document, it)).collect()
    };
    lsp::PublishDiagnosticsParams {
        version: document.map(|document| document.version),
        diagnostics: document.map(translate).unwrap_or_default(),
        uri,
    }
}

fn diagnostic(workspace: &Workspace, document: &Document, error: &Diagnostic) -> lsp::Diagnostic {
    let sources = &document.sources;
    let (here, message) = explanation::error(error, sources);
    let related =
        error.labels.iter().filter(|(span, _)| Some(*span) != here).filter_map(|(span, text)| {
            let message = if text.is_empty() { &error.message } else { text }.clone();
            Some(lsp::DiagnosticRelatedInformation {
                location: workspace.location(sources, *span)?,
                message,
            })
        });
    lsp::Diagnostic {
        range: range(&document.text, here.unwrap_or_default()),
        severity: Some(lsp::DiagnosticSeverity::Error),
        source: Some("mesh".into()),
        message: message.into(),
        related_information: Some(related.collect()),
        ..Default::default()
    }
}

fn name_at(document: &Document, at: lsp::Position) -> Option<&NameUse> {
    explanation::name_at(&document.analysis, offset(&document.text, at))
}

pub fn hover(workspace: &Workspace, at: lsp::TextDocumentPositionParams) -> Option<lsp::Hover> {
    let document = workspace.document(&at.text_document.uri)?;
    let name = name_at(document, at.position)?;
    let mut value = format!("```mesh\n{}\n```", name.summary);
    value.extend(name.doc.iter().map(|doc| format!("\n\n{doc}")));
    Some(lsp::Hover {
        contents: markdown(value).into(),
        range: Some(range(&document.text, name.span)),
    })
}

pub fn definition(
    workspace: &Workspace,
    at: lsp::TextDocumentPositionParams,
) -> Option<lsp::Location> {
    let document = workspace.document(&at.text_document.uri)?;
    workspace.location(&document.sources, name_at(document, at.position)?.definition?)
}

pub fn completion(
    workspace: &Workspace,
    at: lsp::TextDocumentPositionParams,
) -> Option<Vec<lsp::CompletionItem>> {
    let document = workspace.document(&at.text_document.uri)?;
    let cursor = offset(&document.text, at.position);
    let analyse = |text: &str| workspace.analyse(document, text).ok();
    let (start, candidates) = completion::candidates(&document.text, cursor, &analyse);
    let range = range(&document.text, Span { file: MAIN, start: start as u32, end: cursor as u32 });
    let item = |Candidate { word, role, detail, doc }| lsp::CompletionItem {
        text_edit: Some(lsp::TextEdit { range, new_text: word.clone() }.into()),
        label: word,
        kind: Some(match role {
            Role::Keyword => lsp::CompletionItemKind::Keyword,
            Role::Function => lsp::CompletionItemKind::Function,
            Role::Value => lsp::CompletionItemKind::Variable,
            Role::Field => lsp::CompletionItemKind::Field,
            Role::Quoted => lsp::CompletionItemKind::Value,
        }),
        detail,
        documentation: doc.map(|doc| markdown(doc).into()),
        ..Default::default()
    };
    Some(candidates.into_iter().map(item).collect())
}

/// Code that does not parse is left alone; its diagnostic says why.
pub fn formatting(
    workspace: &Workspace,
    params: lsp::DocumentFormattingParams,
) -> Option<Vec<lsp::TextEdit>> {
    let text = &workspace.document(&params.text_document.uri)?.text;
    let new_text = format::format(MAIN, text).ok()?;
    let range = lsp::Range { start: position(text, 0), end: position(text, text.len()) };
    Some(if new_text == *text { Vec::new() } else { vec![lsp::TextEdit { range, new_text }] })
}

fn markdown(value: String) -> lsp::MarkupContent {
    lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value }
}
