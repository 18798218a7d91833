//! The REPL, which is also the debugger.
//!
//! A session is one program that grows: what `:load` brought in, then every entry that succeeded.
//! The same checker and machine as in `mesh run` work on it, so what `:save` writes runs to the
//! same state. An entry works on copies of both, which take their place only if it succeeds.

mod breakpoint;
mod command;
mod debugger;
mod display;
#[cfg(feature = "cli")]
mod input;
mod inspect;
mod journey;
mod save;
mod state;
#[cfg(feature = "cli")]
mod terminal;
mod timeline;
mod what_if;
mod worms;

use crate::check::{self, Script};
use crate::data;
use crate::session::{self, Error, Exit, Options};
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::STATEMENT_FORMS;
use command::Command;
pub use command::is_command;
use state::Session;

/// Where the REPL's answers go.
pub trait Console {
    fn print(&mut self, text: &str) -> Result<(), Error>;
    fn print_error(&mut self, error: &Error);
}

/// Reads entries from standard input until it ends. If it is piped, the status is that of the
/// worst entry.
#[cfg(feature = "cli")]
pub fn run(
    program: Option<&str>,
    options: Options,
    console: &mut impl Console,
) -> Result<Exit, Error> {
    let mut input = input::Input::standard()?;
    let mut out = String::new();
    if input.is_interactive() {
        out = format!(
            "Mesh {}. `:help` lists the commands, and Ctrl-D leaves.\n",
            env!("CARGO_PKG_VERSION")
        );
    }
    let mut repl = Repl::start(program, options, &mut out)?;
    console.print(&out)?;
    let mut worst = Exit::Done;
    while let Some(entry) = input.entry(|| repl.session.text())? {
        out.clear();
        repl.session.listen_for_ctrl_c();
        let result = session::guarded(|| repl.enter(entry, &mut out)).flatten();
        repl.session.listen_for_ctrl_c();
        console.print(&out)?;
        match result {
            Ok(Flow::Continue) => {}
            Ok(Flow::Quit) => break,
            Err(error) => {
                console.print_error(&error);
                worst = worst.max(error.exit);
            }
        }
    }
    Ok(if input.is_interactive() { Exit::Done } else { worst })
}

pub struct Repl {
    session: Session,
    /// How many there have been, to name each in messages.
    entries: usize,
}

pub enum Flow {
    Continue,
    Quit,
}

impl Repl {
    pub fn start(program: Option<&str>, options: Options, out: &mut String) -> Result<Self, Error> {
        Ok(Self { session: Session::start(program, options, out)?, entries: 0 })
    }

    /// Carries out a command or a piece of code. What it has printed stays in `out` if it fails.
    pub fn enter(&mut self, entry: String, out: &mut String) -> Result<Flow, Error> {
        self.entries += 1;
        let name = format!("entry {}", self.entries);
        let session = &mut self.session;
        if !is_command(&entry) {
            session.enter(SourceFile { name, text: entry }, out)?;
            return Ok(Flow::Continue);
        }
        let (command, argument) = Command::parse(&entry)?;
        let count = || if argument.is_empty() { Ok(1) } else { command.number(argument) };
        let code = || SourceFile { name: name.clone(), text: argument.into() };
        match command {
            Command::Load => *session = session.load(&command::words(argument), out)?,
            Command::Step => session.step(count()?, out)?,
            Command::Back => session.back(count()?, out)?,
            Command::Run => session.run(None, out)?,
            Command::Until => session.run(Some(code()), out)?,
            Command::Break => *out += &session.add_breakpoint(argument)?,
            Command::Delete => *out += &session.delete_breakpoint(argument)?,
            Command::Where => *out += &inspect::position(&session.timeline, true),
            Command::Show if argument.is_empty() => {
                *out += &display::state(None, session.machine())
            }
            Command::Show => *out += &session.show(code())?.ok_or_else(|| not_a_value(command))?,
            Command::Node => *out += &inspect::node(session.machine(), argument)?,
            Command::Packet => {
                *out += &inspect::packet(&session.timeline, command.number(argument)?)?
            }
            Command::Worms => *out += &worms::all(session.machine())?,
            Command::Report => *out += &inspect::report(&session.timeline),
            Command::Reset => session.reset(out)?,
            Command::Save => *out += &save::save(session, command::unquoted(argument).as_ref())?,
            Command::View => {
                let path = command::unquoted(argument).as_ref();
                session.refuse_to_replace(path)?;
                *out += &inspect::view(&session.timeline, path)?
            }
            Command::Help if argument.is_empty() => *out += &command::help(),
            Command::Help => *out += &explain(session, argument)?,
            Command::Quit => return Ok(Flow::Quit),
        }
        Ok(Flow::Continue)
    }
}

fn not_a_value(command: Command) -> Diagnostic {
    command.misused("this is not an expression that only looks at the machine")
}

/// What a name of the program or the language means.
fn explain(session: &Session, name: &str) -> Result<String, Diagnostic> {
    if let Some(command) = Command::named(name) {
        return Ok(command.help());
    }
    let script = Script::load("repl", session.text(), &mut session::import);
    let globals = script.map(|script| script.analyse().globals).unwrap_or_default();
    let declared =
        globals.iter().map(|it| (it.name.as_str(), it.summary.as_str(), it.doc.as_deref()));
    let known: Vec<_> = declared
        .chain(check::builtins().map(|it| (it.name, it.signature, Some(it.doc))))
        .chain(STATEMENT_FORMS.map(|(word, form)| (word, form, None)))
        .collect();
    match known.iter().find(|(word, ..)| *word == name) {
        Some((_, summary, doc)) => {
            Ok(format!("{summary}\n{}", session::readable::indented(doc.unwrap_or(""), "  ")))
        }
        None => Err(Diagnostic::new(format!("nothing is called `{name}`")).hint(
            data::closest(name, known.iter().map(|it| it.0))
                .map_or("`:help` alone lists the commands".into(), |near| {
                    format!("did you mean `{near}`?")
                }),
        )),
    }
}
