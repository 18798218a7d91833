//! Line editing: history, completion and colour.

use super::command::{self, Command, is_command};
use super::input::Line;
use crate::check::Script;
use crate::session::{self, bundled};
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::token::{self, Kind};
use crate::syntax::{CLAUSE_WORDS, Entry, STATEMENT_FORMS};
use crate::tools::completion;
use anstyle::{AnsiColor, Style};
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::history::FileHistory;
use rustyline::{ColorMode, CompletionType, Config, Context, Editor};
use std::borrow::Cow;
use std::env;
use std::path::PathBuf;

const PROMPT: &str = "mesh> ";
const CONTINUATION: &str = "  ... ";
const HISTORY_ENTRIES: usize = 1000;

pub struct Terminal {
    editor: Editor<Assistant, FileHistory>,
    history: Option<PathBuf>,
}

impl Terminal {
    pub fn open() -> Result<Self, Diagnostic> {
        let has_colour =
            anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let config = Config::builder()
            .max_history_size(HISTORY_ENTRIES)
            .map_err(unusable)?
            .completion_type(CompletionType::List)
            .color_mode(if has_colour { ColorMode::Enabled } else { ColorMode::Disabled });
        let mut editor = Editor::with_config(config.build()).map_err(unusable)?;
        editor.set_helper(Some(Assistant::default()));
        // The REPL works without a history, so failing to read or write one is no error.
        let history = history_file()
            .filter(|path| path.parent().is_none_or(|it| std::fs::create_dir_all(it).is_ok()));
        let _ = history.as_ref().map(|path| editor.load_history(path));
        Ok(Self { editor, history })
    }

    pub fn complete_from(&mut self, program: SourceFile) {
        self.editor.set_helper(Some(Assistant {
            name: program.name,
            program: program.text,
            entry: String::new(),
        }));
    }

    /// The next line of `entry`, or several that were pasted.
    pub fn line(&mut self, entry: &Entry) -> Result<Line, Diagnostic> {
        self.editor
            .helper_mut()
            .into_iter()
            .for_each(|helper| helper.entry.clone_from(&entry.text));
        match self.editor.readline(if entry.has_code() { CONTINUATION } else { PROMPT }) {
            Ok(text) => Ok(Line::Text(text)),
            Err(ReadlineError::Interrupted) => Ok(Line::Cancelled),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                Ok(Line::Cancelled)
            }
            Err(ReadlineError::Eof) => Ok(Line::End),
            Err(error) => Err(unusable(error)),
        }
    }

    /// Appends at once, so that a crash loses nothing and two REPLs keep each other's entries.
    pub fn remember(&mut self, entry: &str) {
        let _ = self.editor.add_history_entry(entry);
        let _ = self.history.as_ref().map(|path| self.editor.append_history(path));
    }
}

fn unusable(error: ReadlineError) -> Diagnostic {
    Diagnostic::new(format!("cannot use the terminal: {error}"))
        .hint("pipe the entries in: `cat | mesh repl`")
}

fn history_file() -> Option<PathBuf> {
    if let Some(path) = env::var_os("MESH_HISTORY") {
        return (!path.is_empty()).then(|| path.into());
    }
    let state = env::var_os("XDG_STATE_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    Some(state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("mesh/history"))
}

#[derive(Default)]
struct Assistant {
    /// Of the file from which imports are found.
    name: String,
    /// All that has been accepted.
    program: String,
    /// The lines above the one being typed.
    entry: String,
}

impl rustyline::Helper for Assistant {}
impl rustyline::validate::Validator for Assistant {}
impl rustyline::hint::Hinter for Assistant {
    type Hint = String;
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = &line[..cursor];
        let word_start = typed.rfind(' ').map_or(0, |space| space + 1);
        let files = || -> rustyline::Result<Vec<String>> {
            let (_, found) = FilenameCompleter::new().complete_path(line, cursor)?;
            Ok(found.into_iter().map(|file| file.replacement).collect())
        };
        let (start, mut words) = match typed.trim_start().split_once(' ') {
            _ if !is_command(typed) => self.code(typed),
            None => (word_start, command::names().map(String::from).collect()),
            Some((word, _)) => match Command::named(word) {
                Some(Command::Load) if typed[..word_start].split_whitespace().count() > 1 => {
                    (word_start, settings(typed))
                }
                Some(Command::Load) => {
                    let programs = bundled::programs();
                    let short = programs.iter().map(|name| bundled::last_part(name).to_owned());
                    (word_start, short.chain(programs.clone()).chain(files()?).collect())
                }
                Some(Command::Save | Command::View) => (word_start, files()?),
                _ => self.code(typed),
            },
        };
        words.retain(|word| word.starts_with(&typed[start..]));
        words.sort();
        words.dedup();
        Ok((start, words))
    }
}

/// What may follow `:load PROGRAM`: each parameter, with each of its choices if it lists them.
fn settings(typed: &str) -> Vec<String> {
    let program = typed.split_whitespace().nth(1).unwrap_or_default();
    let params = session::Script::load(program).map(|script| script.params()).unwrap_or_default();
    let mut settings = Vec::new();
    for param in params {
        if param.choices.is_empty() {
            settings.push(format!("{}=", param.name));
        }
        settings.extend(param.choices.iter().map(|choice| format!("{}={choice}", param.name)));
    }
    settings
}

impl Assistant {
    fn code(&self, typed: &str) -> (usize, Vec<String>) {
        let text = [&self.program, &self.entry, typed].concat();
        let analyse = |text: &str| {
            let file = SourceFile { name: self.name.clone(), text: text.into() };
            let script = Script::load(&self.name, file, &mut session::import).ok()?;
            Some((script.sources().clone(), script.analyse()))
        };
        let (start, candidates) = completion::candidates(&text, text.len(), &analyse);
        (start - (text.len() - typed.len()), candidates.into_iter().map(|it| it.word).collect())
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, line: &'l str, _cursor: usize) -> Cow<'l, str> {
        let mut coloured = String::new();
        let mut done = 0;
        for (index, token) in token::tokens(line).into_iter().enumerate() {
            let text = token.text(line);
            let is_keyword = || {
                CLAUSE_WORDS.contains(&text)
                    || STATEMENT_FORMS.iter().any(|(word, _)| *word == text)
            };
            let style = match token.kind {
                _ if index < 2 && is_command(line) => Style::new().bold(),
                Kind::Word if is_keyword() => AnsiColor::Magenta.on_default(),
                Kind::Number => AnsiColor::Cyan.on_default(),
                Kind::Text | Kind::OpenText => AnsiColor::Green.on_default(),
                Kind::Comment => Style::new().dimmed(),
                _ => continue,
            };
            coloured += &format!("{}{style}{text}{style:#}", &line[done..token.start]);
            done = token.end;
        }
        (coloured + &line[done..]).into()
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(
        &'s self,
        prompt: &'p str,
        _is_default: bool,
    ) -> Cow<'b, str> {
        let style = AnsiColor::Blue.on_default().bold();
        format!("{style}{prompt}{style:#}").into()
    }

    fn highlight_char(&self, _line: &str, _cursor: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}
