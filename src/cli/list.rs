//! `mesh list`.

use super::shared;
use crate::session::{Error, Exit, Script, bundled, readable};
use std::process::ExitCode;

/// List the bundled programs and their parameters
#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array, with each parameter's default and description
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Entry {
    name: String,
    summary: String,
    params: Vec<Param>,
}

#[derive(serde::Serialize)]
struct Param {
    name: String,
    /// As the program writes it, which may depend on the input.
    default: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    choices: Vec<String>,
    doc: Option<String>,
}

impl Param {
    fn in_brief(&self) -> String {
        if self.choices.is_empty() {
            return self.name.clone();
        }
        format!("{}={}", self.name, self.choices.join("|"))
    }
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(list(&args))
}

fn list(args: &Args) -> Result<Exit, Error> {
    let entries: Vec<_> = bundled::programs().into_iter().map(entry).collect::<Result<_, _>>()?;
    if args.json {
        shared::print(&format!("{:#}\n", serde_json::json!(entries)))?;
        return Ok(Exit::Done);
    }
    let rows = entries.into_iter().map(|Entry { name, summary, params }| {
        let names: Vec<_> = params.iter().map(Param::in_brief).collect();
        let names =
            if names.is_empty() { String::new() } else { format!(" [{}]", names.join(", ")) };
        vec![name, summary + &names]
    });
    let table = readable::aligned(&rows.collect::<Vec<_>>());
    shared::print(
        &table.lines().map(|line| format!("{}\n", line.trim_start())).collect::<String>(),
    )?;
    Ok(Exit::Done)
}

fn entry(name: String) -> Result<Entry, Error> {
    let script = Script::load(&name)?;
    let paragraph = script.summary().unwrap_or_default().split("\n\n").next().unwrap_or_default();
    let paragraph = paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    let summary = paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end().into();
    let params = script.params().into_iter();
    let params = params.map(|it| Param {
        name: it.name,
        default: it.default,
        choices: it.choices,
        doc: it.doc,
    });
    Ok(Entry { name, summary, params: params.collect() })
}
