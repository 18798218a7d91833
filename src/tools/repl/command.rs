//! The commands that start with a colon.

use crate::data;
use crate::session::readable;
use crate::source::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Load,
    Step,
    Back,
    Run,
    Until,
    Break,
    Delete,
    Where,
    Show,
    Node,
    Packet,
    Worms,
    Report,
    Reset,
    Save,
    View,
    Help,
    Quit,
}

/// Each command with its usage and purpose. An abbreviation means the first that it begins.
const COMMANDS: [(Command, &str, &str); 18] = [
    (
        Command::Load,
        ":load PROGRAM [NAME=VALUE]...",
        "start a program, paused before its first step",
    ),
    (Command::Step, ":step [K]", "take K steps, or one"),
    (Command::Back, ":back [K]", "go back K steps, or one"),
    (Command::Run, ":run", "go on to the next breakpoint, or to the end"),
    (Command::Until, ":until CONDITION", "go on until the condition holds at some processor"),
    (
        Command::Break,
        ":break [LINE|PHASE]",
        "stop whenever this begins; alone, list the breakpoints",
    ),
    (Command::Delete, ":delete [LINE|PHASE]", "remove a breakpoint, or all of them"),
    (Command::Where, ":where", "the step, the phase, the source line and the calls that led there"),
    (Command::Show, ":show [EXPR]", "an expression's value; alone, all the state"),
    (Command::Node, ":node R C", "all that one processor holds, by its place or its number"),
    (Command::Packet, ":packet ID", "a packet's path so far, and whom it waited for"),
    (Command::Worms, ":worms", "where the flits of each packet lie in the buffers"),
    (Command::Report, ":report", "the figures so far"),
    (Command::Reset, ":reset", "forget the entries, and start the loaded program again"),
    (Command::Save, ":save FILE", "write the program and the entries so far as one program"),
    (Command::View, ":view FILE", "draw the run so far as .html, .svg, .png, .gif or .tex"),
    (Command::Help, ":help [NAME]", "this list, or what a name means"),
    (Command::Quit, ":quit", "leave, as Ctrl-D does"),
];

impl Command {
    /// The command on a line that starts with a colon, and the rest of the line.
    pub fn parse(line: &str) -> Result<(Self, &str), Diagnostic> {
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let Some(command) = Self::named(word) else {
            let guess = data::closest(word, names())
                .map_or(String::new(), |name| format!("did you mean `{name}`? "));
            return Err(Diagnostic::new(format!("there is no command `{word}`"))
                .hint(format!("{guess}`:help` lists the commands")));
        };
        let rest = without_comment(rest).trim();
        match COMMANDS[command as usize].1.split_once(' ') {
            None if !rest.is_empty() => Err(command.misused("this command takes no argument")),
            Some((_, wanted)) if rest.is_empty() && !wanted.starts_with('[') => {
                Err(command.misused("this command needs an argument"))
            }
            _ => Ok((command, rest)),
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        match word {
            ":exit" => Some(Self::Quit),
            ":?" | ":" => Some(Self::Help),
            _ => COMMANDS.iter().find(|(_, usage, _)| usage.starts_with(word)).map(|it| it.0),
        }
    }

    pub fn help(self) -> String {
        let (_, usage, purpose) = COMMANDS[self as usize];
        format!("{usage}\n  {purpose}\n")
    }

    pub fn misused(self, fact: impl Into<String>) -> Diagnostic {
        let (_, usage, purpose) = COMMANDS[self as usize];
        Diagnostic::new(fact).hint(format!("write `{usage}`: {purpose}"))
    }

    pub fn number(self, text: &str) -> Result<u64, Diagnostic> {
        text.parse().map_err(|_| self.misused(format!("`{text}` is not a whole number from 0 up")))
    }
}

/// A comment needs a space before it here, as a path may hold `//`.
fn without_comment(text: &str) -> &str {
    let starts_comment = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(' ')) && text[..at].matches('"').count().is_multiple_of(2)
    };
    text.match_indices("//").find(starts_comment).map_or(text, |(at, _)| &text[..at])
}

pub fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().filter_map(|(_, usage, _)| usage.split(' ').next())
}

pub fn help() -> String {
    let lines = COMMANDS.map(|(_, usage, purpose)| vec![usage.into(), purpose.into()]);
    format!(
        "Type declarations and statements to run them, or an expression to see its value.\n{}",
        readable::aligned(&lines)
    )
}

/// Splits at spaces, except inside double quotes, and drops the quotes.
pub fn words(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let separates = |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    text.split(separates)
        .filter(|word| !word.is_empty())
        .map(|word| word.replace('"', ""))
        .collect()
}

/// An argument that is one name or path, with or without quotes.
pub fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

pub fn is_command(line: &str) -> bool {
    line.trim_start().starts_with(':')
}
