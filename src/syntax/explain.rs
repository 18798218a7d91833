//! Syntax errors in the language's words: what was expected, what stands there, and the fix.

use super::token::{Kind, Token, carries_on};
use super::tree::{Fragment, Rule};
use crate::source::{Diagnostic, Span};
use pest::error::{Error, ErrorVariant, InputLocation};

/// Each word that opens a statement, with an example of the statement.
pub const STATEMENT_FORMS: [(&str, &str); 50] = [
    ("use", "use \"std/line\""),
    ("param", "param n = 8"),
    ("const", "const half = n / 2"),
    ("require", "require n % 2 == 0, \"n must be even\""),
    ("machine", "machine mesh(n, n)"),
    ("record", "record Packet { dest: node }"),
    ("input", "input var key: int = pattern(\"random\")"),
    ("var", "var x: int = 0"),
    ("queue", "queue q: Packet"),
    ("counter", "counter turn[k] mod m"),
    ("shared", "shared cell[n]: int"),
    ("rom", "rom a[n]: int"),
    ("output", "output ranked = key, index: id"),
    ("fn", "fn twice(x) { 2 * x }"),
    ("proc", "proc name(x) { … }"),
    ("override", "override proc name(x) { … }"),
    ("open", "open proc solve(x) {}"),
    ("private", "private fn helper(x) { … }"),
    ("case", "case \"small\" (n: 4, seed: 1)"),
    ("let", "let x = 1"),
    ("if", "if x > 0 { … } else { … }"),
    ("for", "for i in 0..n { … }"),
    ("while", "while x > 0 { … }"),
    ("repeat", "repeat n { … }"),
    ("break", "break"),
    ("continue", "continue"),
    ("return", "return x"),
    ("each", "each { x += 1 }"),
    ("step", "step { x = x@west ?? 0 }"),
    ("pardo", "pardo i in 0..m { d[i] = d[d[i]] }"),
    ("within", "within rows { … }"),
    ("phase", "phase \"name\" { … }"),
    ("together", "together { … } and { … }"),
    ("route", "route p in q { toward p.dest }"),
    ("toward", "toward p.dest order [0, 1] priority left"),
    ("hop", "hop east priority 1"),
    ("wait", "wait while now < n"),
    ("copy", "copy c { … }"),
    ("send", "send p to east"),
    ("move", "move p to r"),
    ("drop", "drop p"),
    ("cut", "cut east"),
    ("multicast", "multicast terms to cell[0]"),
    ("observe", "observe latency = now - born"),
    ("assume", "assume key >= 0, \"what the input must be\""),
    ("check", "check x >= 0, \"what should hold\""),
    ("assert", "assert x >= 0, \"what should hold\""),
    ("figure", "figure peak = highest(x)"),
    ("print", "print \"x is\", x"),
    ("else", "if x > 0 { … } else { … }"),
];

/// The keywords that stand inside a statement.
pub const CLAUSE_WORDS: [&str; 18] = [
    "and", "or", "not", "true", "false", "in", "to", "by", "mod", "where", "bundles", "lasting",
    "flits", "ongoing", "order", "channel", "priority", "after",
];

const RESERVED: [&str; 16] = [
    "and", "break", "continue", "else", "false", "fn", "for", "if", "in", "let", "not", "or",
    "proc", "return", "true", "while",
];

/// What to ask for when the grammar would have taken a rule. The first that applies is the most
/// helpful: where an operator could follow, so could the part that is really missing.
const WANTED: [(&[Rule], &str); 15] = [
    (&[Rule::END], "the end of the statement"),
    (&[Rule::IN], "`in`"),
    (&[Rule::TO], "`to`"),
    (&[Rule::BY], "`by`"),
    (&[Rule::COMMA], "`,` or a closing bracket"),
    (&[Rule::simple, Rule::module], "a statement"),
    (&[Rule::expr, Rule::argument, Rule::number, Rule::parenthesised], "a value"),
    (&[Rule::block, Rule::LBRACE], "`{`"),
    (&[Rule::initial, Rule::EQUALS], "`=`"),
    (&[Rule::ty], "a type"),
    (&[Rule::COLON], "`:` and a type"),
    (&[Rule::name, Rule::label, Rule::pattern, Rule::field, Rule::parameter], "a name"),
    (&[Rule::LPAREN], "`(`"),
    (&[Rule::SEMICOLON], "`;` and a length"),
    (&[Rule::STATE], "`var`, `queue`, `shared` or `rom`"),
];

pub fn foreign_symbol(fragment: &Fragment, token: Token) -> Diagnostic {
    let text = token.text(fragment.text);
    let hint = match text {
        "&&" => "write `and`",
        "||" => "write `or`",
        "!" => "write `not`",
        "===" => "write `==`",
        "!==" | "≠" => "write `!=`",
        "≤" => "write `<=`",
        "≥" => "write `>=`",
        "×" | "·" => "write `*`",
        "−" | "–" | "—" => "write `-`",
        "**" => "multiply, or write `1 << k` for a power of two",
        "++" => "write `+= 1`",
        ":=" => "write `let x = …` to declare a name, or `x = …` to assign to it",
        "::" => "after `use \"std/line\"`, call a module's functions by their plain names",
        "#" | "/*" => "a comment starts with `//` and runs to the end of its line",
        "'" | "`" | "“" | "”" | "‘" | "’" => {
            "a string stands in plain double quotes: \"text\""
        }
        "?" => "write `if c { a } else { b }` for a choice, or `x@link ?? 0` for a default",
        "~" => "write `x ^ -1` to flip every bit",
        "\\" => "a statement goes on after a line that ends with an operator, or inside `( )`",
        "…" => "put code in place of the dots",
        _ if text.trim().is_empty() => "write a plain space",
        _ => "remove it, or put it in a string or a comment",
    };
    let shown = match text.chars().next() {
        Some(c) if c.escape_debug().len() > 2 || c.is_control() || c.is_whitespace() => {
            format!("the character U+{:04X}", c as u32)
        }
        _ => format!("`{text}`"),
    };
    fragment.error(token, format!("{shown} is not part of Mesh")).hint(hint)
}

/// For `opening { … }`, where the opening is neither a keyword's nor a call.
pub fn stray_block(opening: &str, span: Span) -> Diagnostic {
    let word = opening.trim();
    let hint = statement_hint(word).unwrap_or_else(|| {
        if word.starts_with(char::is_uppercase) {
            "a record is made with parentheses: `Packet(dest: 0)`".into()
        } else {
            "a block follows a word such as `each`, `step`, `if` or `repeat n`, or a call".into()
        }
    });
    Diagnostic::at(span, "a block cannot follow this").hint(hint)
}

pub fn failure(fragment: &Fragment, error: &Error<Rule>) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let rules = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
        ErrorVariant::CustomError { .. } => &[],
    };
    let tokens = &fragment.tokens;
    let index = tokens.partition_point(|token| token.end <= at);
    let place = Place {
        fragment,
        found: tokens.get(index).copied().filter(|token| token.is_code()),
        before: &tokens[..index],
        after: tokens.get(index + 1..).unwrap_or_default(),
    };
    let wanted = WANTED.iter().find(|(any, _)| any.iter().any(|rule| rules.contains(rule)));
    place.explain(wanted.map(|(_, words)| *words))
}

/// Where the grammar could go no further.
struct Place<'a> {
    fragment: &'a Fragment<'a>,
    /// Absent at the end of a line.
    found: Option<Token>,
    before: &'a [Token],
    after: &'a [Token],
}

impl Place<'_> {
    fn text(&self, token: Option<Token>) -> &str {
        token.map_or("", |token| token.text(self.fragment.text))
    }

    fn previous(&self) -> Option<Token> {
        self.before.iter().rev().copied().find(|token| token.is_code())
    }

    fn explain(&self, wanted: Option<&str>) -> Diagnostic {
        let found = match self.found.map(|token| token.kind) {
            None => "the end of the line".into(),
            Some(Kind::Text) => "a string".into(),
            Some(_) => format!("`{}`", self.text(self.found).chars().take(40).collect::<String>()),
        };
        let previous = self.text(self.previous());
        let message = match wanted {
            Some("the end of the statement") if self.statement().len() == 1 => {
                format!("did not expect {found} after `{previous}`")
            }
            Some("a value") if previous == "@" => format!("expected a link, found {found}"),
            Some("a name") if previous == ":" => format!("expected a type, found {found}"),
            Some(wanted) => format!("expected {wanted}, found {found}"),
            None => format!("did not expect {found} here"),
        };
        let (start, end) =
            self.found.or(self.previous()).map_or((0, 0), |token| (token.start, token.end));
        let label = if self.found.is_none() { "after this" } else { "" };
        let hint = self
            .habit(wanted)
            .or_else(|| statement_hint(self.text(self.statement().first().copied())));
        let hint = hint.unwrap_or_else(|| match wanted {
            Some("the end of the statement") => {
                "put an operator, a `;` or a line break before it".into()
            }
            Some("`,` or a closing bracket") => "put a `,` or an operator before it".into(),
            Some("a value") => "a value is a number, a name, a call or an `if`".into(),
            _ => "a statement is a declaration, an assignment such as `x = 1`, or a call".into(),
        });
        Diagnostic::new(message).label(self.fragment.span(start, end), label).hint(hint)
    }

    /// The tokens of the innermost statement, up to the failure.
    fn statement(&self) -> &[Token] {
        let mut closed = 0;
        let mut start = self.before.len();
        for (index, &token) in self.before.iter().enumerate().rev() {
            let text = self.text(Some(token));
            let ends_statement = token.kind == Kind::Newline
                && !carries_on(self.text(index.checked_sub(1).map(|index| self.before[index])));
            let opens_record = || index >= 2 && self.text(Some(self.before[index - 2])) == "record";
            match token.kind {
                Kind::Close => closed += 1,
                Kind::Open if closed > 0 => closed -= 1,
                _ if closed == 0
                    && (ends_statement || text == ";" || text == "{" && !opens_record()) =>
                {
                    break;
                }
                _ => {}
            }
            start = index;
        }
        &self.before[start..]
    }

    /// The fix for a habit from another language.
    fn habit(&self, wanted: Option<&str>) -> Option<String> {
        let (previous, found) = (self.text(self.previous()), self.text(self.found));
        let next = self.text(self.after.iter().copied().find(|token| token.is_code()));
        let statement = self.statement();
        let first = self.text(statement.first().copied());
        let after_member =
            statement.len() >= 2 && self.text(Some(statement[statement.len() - 2])) == ".";
        let is_hop_with_list = |pair: &[Token]| {
            (self.text(Some(pair[0])), self.text(Some(pair[1]))) == ("hop", "[")
                && pair[0].end == pair[1].start
        };
        let hint = match (previous, found) {
            _ if wanted == Some("a name") && RESERVED.contains(&found) => {
                return Some(format!("`{found}` is a keyword; choose another name"));
            }
            (_, "(") if after_member => {
                return Some(format!("there are no methods; write `{previous}(x, …)`"));
            }
            ("}", "elif" | "elsif" | "elseif") => "write `else if`",
            ("mut", _) => "leave out `mut`: every `let` can be assigned",
            (_, "") if next == "{" => "put the `{` at the end of this line",
            (_, "=") if wanted == Some("`,` or a closing bracket") => {
                "write `name: value` for a named argument, or `==` to compare"
            }
            (_, "=")
                if matches!(first, "if" | "while" | "check" | "require" | "assume" | "assert") =>
            {
                "write `==` to compare"
            }
            (_, ":") if wanted == Some("`{`") && first != "fn" => {
                "a block stands in braces: `{ … }`"
            }
            (_, "|") if wanted == Some("a value") => "a function is written `x => …`",
            (_, "->") if first != "fn" => "a function is written `x => …`",
            (_, ",") if first == "pardo" && wanted == Some("`{`") => {
                "it has one index; for all pairs, write `pardo k in 0..n * m`, and use `k / m` and `k % m`"
            }
            _ if statement.windows(2).any(is_hop_with_list) => {
                "put a space after `hop`, as in `hop [east, south]`"
            }
            (_, "pardo") => "write `pardo i in 0..m { … }`",
            (_, "in") if first == "param" => {
                "choices stand in brackets, as in `param k in [1, 2, 4]`; for a range, write a `require`"
            }
            (_, "as") => "convert with `int(x)` or `float(x)`",
            (_, "mod") => "write `%` for a remainder",
            (_, "xor") => "write `^`",
            (_, "to") if first == "for" => {
                "a range is written `0..n`, or `1..=n` to include its end"
            }
            (_, "{") if previous.starts_with(char::is_uppercase) && first != "record" => {
                "a record is made with parentheses: `Packet(dest: 0)`"
            }
            (".", _) | (_, ".") if wanted != Some("a statement") => {
                "a float has digits on both sides of its point, a range is `a..b`, and a field is `p.dest`"
            }
            ("@", _) => "`@` takes a link's name, a call or `(…)`, as in `x@east`",
            _ if statement.is_empty() && carries_on(found) => {
                "to continue a statement, put the operator at the end of the line above"
            }
            _ if statement.is_empty() && found == "else" => "`else` must follow the `}` of an `if`",
            _ => return None,
        };
        Some(hint.into())
    }
}

/// How to write the statement that `word` opens, or was probably meant to.
fn statement_hint(word: &str) -> Option<String> {
    let form = |word: &str| {
        STATEMENT_FORMS.iter().find(|(first, _)| *first == word).map(|(_, form)| *form)
    };
    if let Some(form) = form(word) {
        return Some(format!("write it like this: `{form}`"));
    }
    let meant = match word {
        "def" | "function" | "func" | "fun" => "fn",
        "procedure" | "void" => "proc",
        "import" | "include" | "from" => "use",
        "struct" | "class" | "type" => "record",
        "int" | "float" | "bool" | "val" => "let",
        "loop" | "do" => "while",
        "elif" | "match" | "switch" => "if",
        "forall" | "foreach" | "parallel" => "each",
        _ if word.len() < 3 => return None,
        _ => crate::source::closest(word, STATEMENT_FORMS.iter().map(|(first, _)| *first))?,
    };
    Some(format!("did you mean `{meant}`, as in `{}`?", form(meant)?))
}
