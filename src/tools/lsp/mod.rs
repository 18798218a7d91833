//! The language server: the checker's and the formatter's answers in the editors' protocol.

mod features;
mod position;
mod uri;
mod workspace;

use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::{Serialize, de::DeserializeOwned};
use std::error::Error;
use std::time::Duration;
use workspace::Workspace;

/// Not every editor tells of files that change on disk, so the server looks for itself.
const DISK_INTERVAL: Duration = Duration::from_secs(1);

/// Serves one editor over standard input and output, until it says to stop or goes away.
pub fn serve() -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    let (id, _) = connection.initialize_start()?;
    connection.initialize_finish(id, serde_json::to_value(introduction())?)?;
    let mut workspace = Workspace::default();
    let mut is_shut_down = false;
    let mut is_told_to_exit = false;
    while !is_told_to_exit {
        let message = match connection.receiver.recv_timeout(DISK_INTERVAL) {
            Err(error) if error.is_disconnected() => break,
            received => received.ok(),
        };
        match message {
            Some(Message::Notification(it)) if it.method == "exit" => is_told_to_exit = true,
            Some(Message::Notification(it)) => take_note(&mut workspace, it),
            Some(Message::Request(request)) => {
                let response = if is_shut_down {
                    let code = ErrorCode::InvalidRequest as i32;
                    Response::new_err(request.id, code, "the server has been shut down".into())
                } else {
                    publish(&connection, &mut workspace)?;
                    is_shut_down = request.method == "shutdown";
                    answer(&workspace, request)
                };
                connection.sender.send(response.into())?;
            }
            Some(Message::Response(_)) | None => {}
        }
        // A burst of keystrokes is checked once, at its end.
        if connection.receiver.is_empty() && !is_shut_down && !is_told_to_exit {
            publish(&connection, &mut workspace)?;
        }
    }
    drop(connection);
    threads.join()?;
    if is_told_to_exit && !is_shut_down {
        return Err("the editor sent `exit` before `shutdown`".into());
    }
    Ok(())
}

fn publish(connection: &Connection, workspace: &mut Workspace) -> Result<(), Box<dyn Error>> {
    for uri in workspace.refresh() {
        let report = features::diagnostics(workspace, uri);
        connection
            .sender
            .send(Notification::new("textDocument/publishDiagnostics".into(), report).into())?;
    }
    Ok(())
}

fn introduction() -> lsp::InitializeResult {
    let triggers = Some(vec![".".into(), "@".into()]);
    lsp::InitializeResult {
        capabilities: lsp::ServerCapabilities {
            text_document_sync: Some(lsp::TextDocumentSyncKind::Full.into()),
            hover_provider: Some(true.into()),
            definition_provider: Some(true.into()),
            completion_provider: Some(lsp::CompletionOptions {
                trigger_characters: triggers,
                ..Default::default()
            }),
            document_formatting_provider: Some(true.into()),
            ..Default::default()
        },
        server_info: Some(lsp::ServerInfo {
            name: "mesh".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        }),
    }
}

fn answer(workspace: &Workspace, request: Request) -> Response {
    match request.method.as_str() {
        "textDocument/hover" => reply(request, |at| features::hover(workspace, at)),
        "textDocument/definition" => reply(request, |at| features::definition(workspace, at)),
        "textDocument/completion" => reply(request, |at| features::completion(workspace, at)),
        "textDocument/formatting" => reply(request, |what| features::formatting(workspace, what)),
        "shutdown" => Response::new_ok(request.id, ()),
        "initialize" => {
            let message = "the server is initialized already".into();
            Response::new_err(request.id, ErrorCode::InvalidRequest as i32, message)
        }
        other => {
            let message = format!("mesh lsp does not offer {other}");
            Response::new_err(request.id, ErrorCode::MethodNotFound as i32, message)
        }
    }
}

fn reply<P: DeserializeOwned, R: Serialize>(
    request: Request,
    feature: impl FnOnce(P) -> R,
) -> Response {
    match serde_json::from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, feature(params)),
        Err(error) => {
            Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string())
        }
    }
}

/// The protocol has no way to answer a notification, so one that is malformed is passed over.
fn take_note(workspace: &mut Workspace, Notification { method, params }: Notification) {
    let _ = match method.as_str() {
        "textDocument/didOpen" => serde_json::from_value(params).map(|it| workspace.open(it)),
        "textDocument/didChange" => serde_json::from_value(params).map(|it| workspace.change(it)),
        "textDocument/didClose" => serde_json::from_value(params).map(|it| workspace.close(it)),
        _ => Ok(()),
    };
}
