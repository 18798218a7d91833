//! Mesh's library for the playground's workers, as a WASI module with one function.
//!
//! `src/protocol.ts` has the types of the requests and of their answers.

mod editing;
mod job;

use job::Job;
use meshlang::{Program, Repl, editor};
use serde::Deserialize;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::{fs, io};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Request {
    Catalogue,
    Source { name: String },
    Check { text: String },
    Hover { text: String, at: usize },
    Complete { text: String, at: usize },
    Format { text: String },
    Run { job: Job },
    Draw { job: Job, file: String },
    Output { job: Job, name: String, file: String },
    Verify { job: Job },
    IsUnfinished { entry: String },
    Enter { entry: String },
}

/// Reads a request from standard input, and writes its answer or its error to standard output.
#[unsafe(no_mangle)]
pub extern "C" fn serve() {
    let request = serde_json::from_reader(io::stdin().lock()).map_err(Into::into);
    match request.and_then(answer) {
        Ok(answer) => println!("{}", json!({"answer": answer})),
        Err(error) => println!("{}", json!({"error": error.to_string()})),
    }
}

fn answer(request: Request) -> Result<Value> {
    Ok(match request {
        Request::Catalogue => {
            json!({"programs": Program::bundled(), "patterns": Program::PATTERNS})
        }
        Request::Source { name } => Program::load(name)?.source().into(),
        Request::Check { text } => editing::check(&text),
        Request::Hover { text, at } => editing::hover(&text, at),
        Request::Complete { text, at } => editing::complete(&text, at),
        Request::Format { text } => editor::formatted(&text)?.into(),
        Request::Run { job } => run(&job.program()?)?,
        Request::Draw { job, file } => json!(fs::write(&file, job.program()?.picture(&file)?)?),
        Request::Output { job, name, file } => {
            let mut run = job.program()?.start()?;
            run.finish()?;
            json!(fs::write(&file, run.output_bytes(&name, &file)?)?)
        }
        Request::Verify { job } => {
            let proof = job.program()?.verify()?;
            json!({"holds": proof.holds, "text": proof.text})
        }
        Request::IsUnfinished { entry } => Repl::is_unfinished(&entry).into(),
        Request::Enter { entry } => enter(&entry)?,
    })
}

fn run(program: &Program) -> Result<Value> {
    let mut run = program.start()?;
    let error = run.finish().err().map(|error| error.to_string());
    // As text, since JavaScript would round a figure beyond 2⁵³.
    let report = serde_json::to_string(&run.report())?;
    Ok(json!({"text": run.text(), "report": report, "error": error, "outputs": run.output_names()}))
}

fn enter(entry: &str) -> Result<Value> {
    thread_local!(static SESSION: RefCell<Option<Repl>> = const { RefCell::new(None) });
    SESSION.with_borrow_mut(|session| {
        let repl = match session {
            Some(repl) => repl,
            None => session.insert(Repl::new()?),
        };
        let mut text = String::new();
        let error = repl.enter(entry, &mut text).err().map(|error| error.to_string());
        Ok(json!({"text": text, "error": error}))
    })
}
