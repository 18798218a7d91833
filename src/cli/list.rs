//! `mesh list`.

use super::shared;
use crate::session::{Error, Exit, Listing, ParamListing, readable};
use std::process::ExitCode;

/// List the bundled programs and their parameters
#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array, with each parameter's default and description
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(list(&args))
}

fn list(args: &Args) -> Result<Exit, Error> {
    let entries = Listing::bundled()?;
    if args.json {
        shared::print(&format!("{:#}\n", serde_json::json!(entries)))?;
        return Ok(Exit::Done);
    }
    let rows = entries.into_iter().map(|Listing { name, summary, params }| {
        let names: Vec<_> = params.iter().map(in_brief).collect();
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

fn in_brief(param: &ParamListing) -> String {
    if param.choices.is_empty() {
        return param.name.clone();
    }
    format!("{}={}", param.name, param.choices.join("|"))
}
