//! The REPL in a real pseudo-terminal.

use crate::support::Folder;
use rexpect::session::{Options, PtySession, spawn_with_options};

const PROMPT: &str = "mesh> ";

struct Terminal(PtySession);

impl Terminal {
    fn open(folder: &Folder, colour: bool) -> Self {
        let mut command = folder.command("repl");
        command.env("TERM", "xterm").env("MESH_HISTORY", folder.path("history"));
        if colour {
            command.env_remove("NO_COLOR").env_remove("CLICOLOR");
        }
        let options = Options::new().timeout_ms(Some(30_000)).strip_ansi_escape_codes(!colour);
        let mut terminal = Self(spawn_with_options(command, options).unwrap());
        terminal.expect(PROMPT);
        terminal
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
        self
    }

    #[track_caller]
    fn expect(&mut self, text: &str) -> &mut Self {
        self.0.exp_string(text).unwrap();
        self
    }

    /// Waits for the next prompt too, since keys that arrive before it miss the line editor.
    #[track_caller]
    fn enter(&mut self, keys: &str, answer: &str) -> &mut Self {
        self.press(keys).press("\r").expect(answer).expect(PROMPT)
    }

    fn leave(mut self) {
        self.press("\x04").0.exp_eof().unwrap();
        let status = self.0.process().wait().unwrap();
        assert!(matches!(status, rexpect::process::WaitStatus::Exited(_, 0)), "{status:?}");
    }
}

#[test]
fn entries_of_several_lines_and_history_across_sessions() {
    let folder = Folder::new();
    let mut first = Terminal::open(&folder, false);
    first.press("(6 *\r").expect("  ... ").enter("7)", "42");
    first.leave();
    let mut second = Terminal::open(&folder, false);
    second.enter("\x1b[A", "42").enter("oops", "help:");
    second.leave();
}

#[test]
fn tab_completes_commands_programs_and_names() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, false);
    terminal.enter(":lo\t shears\t n=4", "mesh, n=4").enter(":ru\t", "finished");
    terminal.enter(":load broadcast network=to\t", "network=torus");
    terminal.enter(":ru\t", "finished");
    terminal.enter("const quite_long = 512", "\n").enter("log2_ce\t(quite_\t) * 111", "999");
    terminal.leave();
}

#[test]
fn ctrl_c_ends_the_entry_and_not_the_repl() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, false);
    terminal.enter("machine mesh(4, 4); var x = 50", "x:");
    terminal.press("each {\r").expect("  ... ").press("\x03").expect(PROMPT);
    for endless in ["while true { step { x += 1 } }", "while true { each { x += 1 } }"] {
        terminal.press(endless).press("\r").expect("\n");
        // Nothing shows that the entry has begun to run.
        std::thread::sleep(std::time::Duration::from_millis(200));
        terminal.press("\x03").expect("the entry was undone").expect(PROMPT);
    }
    terminal.enter("total(x) + now", "800");
    terminal.leave();
}

#[test]
fn code_is_coloured() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, true);
    terminal.press("const a = 1").expect("\x1b[35mconst").expect("\x1b[36m1").enter("", "\n");
    terminal.leave();
}
