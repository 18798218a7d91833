//! The REPL, without a terminal.

use crate::session::{Error, Options, with_stack};
use crate::syntax::Entry;
use crate::tools::repl;

/// A session of `mesh repl`.
///
/// ```
/// let (mut repl, mut out) = (meshlang::Repl::new()?, String::new());
/// repl.enter("machine mesh(3)", &mut out)?;
/// repl.enter("total(id)", &mut out)?;
/// assert_eq!(out, "mesh of 3 processors\n3\n");
/// # Ok::<(), meshlang::Error>(())
/// ```
pub struct Repl(repl::Repl);

impl Repl {
    /// An empty one; the entry `:load` brings a program in.
    pub fn new() -> Result<Self, Error> {
        with_stack(|| repl::Repl::start(None, Options::default(), &mut String::new())).map(Self)
    }

    /// Carries out a command or a piece of code, and adds what it prints to `out`. An entry that
    /// fails leaves nothing behind.
    pub fn enter(&mut self, entry: &str, out: &mut String) -> Result<(), Error> {
        with_stack(|| self.0.enter(entry.trim().into(), out)).map(drop)
    }

    /// Whether the entry stops inside brackets or after an operator, so that more must follow.
    pub fn is_unfinished(entry: &str) -> bool {
        let mut code = Entry::default();
        entry.lines().for_each(|line| code.add_line(line));
        !repl::is_command(entry) && code.is_unfinished()
    }
}
