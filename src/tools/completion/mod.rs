//! The words that can stand at a place in unfinished code, for editors and the REPL.

use crate::check::{self, Analysis, NameUse};
use crate::data::PATTERNS;
use crate::session::bundled;
use crate::source::Sources;
use crate::syntax::token::{self, Kind, Token};
use crate::syntax::{CLAUSE_WORDS, STATEMENT_FORMS};
use indexmap::IndexMap;

/// A word that could stand at the cursor.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Candidate {
    pub word: String,
    pub role: Role,
    /// One line, such as a signature.
    pub detail: Option<String>,
    pub doc: Option<String>,
}

/// What kind of word it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Keyword,
    Function,
    Value,
    Field,
    /// What a string names: a module or a pattern.
    Quoted,
}

/// What the checker makes of a text, if the text parses and its imports load.
pub type Analyse<'a> = &'a dyn Fn(&str) -> Option<(Sources, Analysis)>;

/// Where the word at the cursor starts, and all that could replace it, whatever its first letters.
pub fn candidates(text: &str, cursor: usize, analyse: Analyse) -> (usize, Vec<Candidate>) {
    let before = &text[..cursor];
    let tokens = token::tokens(before);
    let start = before.trim_end_matches(token::is_word_part).len();
    let earlier = &tokens[..tokens.partition_point(|token| token.end <= start)];
    match tokens.split_last() {
        Some((last, _)) if last.kind == Kind::Comment => return (start, Vec::new()),
        Some((last, earlier)) if last.kind == Kind::OpenText && !last.text(text).contains('{') => {
            return (last.start + 1, quoted(text, earlier));
        }
        _ => {}
    }
    // The statement under the cursor is rarely whole, but those above it usually are.
    let attempts = [text, &text[..top_level_start(earlier)], ""];
    let (sources, analysis) = attempts.into_iter().find_map(analyse).unwrap_or_default();
    let found = match earlier.last() {
        Some(dot) if dot.text(text) == "." => fields(text, &sources),
        _ => expected(text, earlier, &analysis, analyse).unwrap_or_else(|| {
            let mut found = names(text, earlier, &analysis);
            // The fields of a record may be the names of a graph's links.
            if text.contains("graph(") {
                found.extend(fields(text, &sources).into_iter().filter(|it| it.word != "src"));
            }
            found
        }),
    };
    let mut distinct = IndexMap::new();
    for candidate in found {
        distinct.entry(candidate.word.clone()).or_insert(candidate);
    }
    (start, distinct.into_values().collect())
}

impl Candidate {
    fn plain(word: &str, role: Role) -> Self {
        Self { word: word.into(), role, detail: None, doc: None }
    }

    fn of(name: &NameUse) -> Self {
        Self::described(&name.name, &name.summary, name.doc.as_deref())
    }

    fn described(word: &str, detail: &str, doc: Option<&str>) -> Self {
        let is_called = detail.contains(&format!("{word}("));
        let role = if is_called { Role::Function } else { Role::Value };
        Self { word: word.into(), role, detail: Some(detail.into()), doc: doc.map(Into::into) }
    }
}

fn quoted(text: &str, earlier: &[Token]) -> Vec<Candidate> {
    let mut words = earlier.iter().rev().filter(|token| token.kind == Kind::Word);
    let options = match words.next().map(|word| word.text(text)) {
        Some("use") => bundled::names(),
        Some("pattern") => PATTERNS.iter().map(|pattern| pattern.to_string()).collect(),
        _ => Vec::new(),
    };
    options.iter().map(|option| Candidate::plain(option, Role::Quoted)).collect()
}

/// The fields of every record, and those that all packets have.
fn fields(text: &str, sources: &Sources) -> Vec<Candidate> {
    let mut fields =
        vec![Candidate::plain("src", Role::Field), Candidate::plain("id", Role::Field)];
    // The prelude's one record is of no use to a program that does not name it.
    let files = sources.files.iter().filter(|it| it.name != "std/prelude" || text.contains("Edge"));
    for text in files.map(|file| file.text.as_str()).chain([text]) {
        let mut in_record = false;
        for pair in token::tokens(text).windows(2) {
            match (pair[0].text(text), pair[1].text(text)) {
                ("record", _) => in_record = pair[1].kind == Kind::Word,
                ("}", _) => in_record = false,
                (name, ":") if in_record => fields.push(Candidate::plain(name, Role::Field)),
                _ => {}
            }
        }
    }
    fields
}

/// Where only a few names can stand: a parameter's choices, what can be overridden, or what a module
/// has to import.
fn expected(
    text: &str,
    earlier: &[Token],
    analysis: &Analysis,
    analyse: Analyse,
) -> Option<Vec<Candidate>> {
    let statement = earlier.rsplit(|token| token.kind == Kind::Newline).next()?;
    let words: Vec<_> = statement.iter().map(|token| token.text(text)).collect();
    match words[..] {
        ["use", path, "(", ..] => {
            let (_, module) = analyse(&format!("use {path}"))?;
            let (_, always) = analyse("")?;
            let own = module.globals.iter().filter(|name| !always.globals.contains(name));
            Some(own.map(Candidate::of).collect())
        }
        ["override", kind] => {
            let is_of_kind = |name: &&NameUse| name.summary.split(' ').next() == Some(kind);
            Some(analysis.globals.iter().filter(is_of_kind).map(Candidate::of).collect())
        }
        [.., name, "==" | "!="] | ["case", .., name, ":"] => {
            let param =
                analysis.params.iter().find(|it| it.name == name && !it.choices.is_empty())?;
            Some(param.choices.iter().map(|choice| Candidate::plain(choice, Role::Value)).collect())
        }
        _ => None,
    }
}

fn names(text: &str, earlier: &[Token], analysis: &Analysis) -> Vec<Candidate> {
    let globals = analysis.globals.iter().map(Candidate::of);
    let builtins =
        check::builtins().map(|it| Candidate::described(it.name, it.signature, Some(it.doc)));
    let statements = STATEMENT_FORMS.iter().map(|(word, form)| Candidate {
        detail: Some(form.to_string()),
        ..Candidate::plain(word, Role::Keyword)
    });
    let clauses = CLAUSE_WORDS.iter().map(|word| Candidate::plain(word, Role::Keyword));
    let mut in_scope = words_in_scope(text, earlier);
    if in_scope.contains(&"override") {
        in_scope.push(check::REPLACED);
    }
    let locals = in_scope.into_iter().map(|word| Candidate::plain(word, Role::Value));
    globals.chain(builtins).chain(statements).chain(clauses).chain(locals).collect()
}

/// The words of the blocks that are still open. Every local name is among them, even where the code
/// does not parse.
fn words_in_scope<'a>(text: &'a str, tokens: &[Token]) -> Vec<&'a str> {
    let (mut words, mut blocks) = (Vec::new(), Vec::new());
    let (mut previous, mut statement_start) = ("", 0);
    for token in tokens {
        match token.text(text) {
            "{" => blocks.push(statement_start),
            "}" => words.truncate(blocks.pop().unwrap_or(words.len())),
            word if token.kind == Kind::Word && previous != "." => words.push(word),
            _ if token.kind == Kind::Newline => statement_start = words.len(),
            _ => {}
        }
        previous = token.text(text);
    }
    words
}

/// The start of the last line that begins outside all brackets.
fn top_level_start(tokens: &[Token]) -> usize {
    let (mut start, mut open) = (0, 0);
    for token in tokens {
        match token.kind {
            Kind::Open => open += 1,
            Kind::Close => open -= 1,
            Kind::Newline if open == 0 => start = token.end,
            _ => {}
        }
    }
    start
}
