//! The `mesh` command: one file per subcommand.

mod allocator;
mod check;
mod completions;
mod fmt;
mod grade;
mod hunt;
mod import;
mod list;
mod lsp;
mod progress;
mod repl;
mod replay;
mod run;
mod shared;
mod source;
mod sweep;
mod test;
mod verify;
mod view;

pub use allocator::Allocator;

use clap::Parser;
use std::ffi::OsString;
use std::process::ExitCode;

/// A small language for synchronous parallel algorithms.
#[derive(Parser)]
#[command(name = "mesh", version)]
enum Command {
    Run(run::Args),
    List(list::Args),
    Source(source::Args),
    Check(check::Args),
    Repl(repl::Args),
    Test(test::Args),
    View(view::Args),
    Sweep(sweep::Args),
    Verify(verify::Args),
    Hunt(hunt::Args),
    Grade(grade::Args),
    Import(import::Args),
    Fmt(fmt::Args),
    Lsp(lsp::Args),
    Completions(completions::Args),
}

/// Does what this process's arguments say.
pub fn main() -> ExitCode {
    execute(std::env::args_os().skip(1).collect())
}

/// The same inside another program, such as Python. `mesh` is the command line that starts that one
/// as `mesh`, for what needs processes of its own. A process may call this once.
pub fn main_with(mesh: Vec<OsString>, arguments: Vec<OsString>) -> ExitCode {
    shared::ITSELF.get_or_init(|| mesh);
    execute(arguments)
}

fn execute(arguments: Vec<OsString>) -> ExitCode {
    let words = ["mesh".into()].into_iter().chain(arguments);
    shared::on_large_stack(|| match Command::parse_from(words) {
        Command::Run(args) => run::main(args),
        Command::List(args) => list::main(args),
        Command::Source(args) => source::main(args),
        Command::Check(args) => check::main(args),
        Command::Repl(args) => repl::main(args),
        Command::Test(args) => test::main(args),
        Command::View(args) => view::main(args),
        Command::Sweep(args) => sweep::main(args),
        Command::Verify(args) => verify::main(args),
        Command::Hunt(args) => hunt::main(args),
        Command::Grade(args) => grade::main(args),
        Command::Import(args) => import::main(args),
        Command::Fmt(args) => fmt::main(args),
        Command::Lsp(args) => lsp::main(args),
        Command::Completions(args) => completions::main(args),
    })
}
