//! Words, literals and symbols. Any text has tokens, so editors can use them on unfinished code.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    /// A string, with its quotes.
    Text,
    /// A string that the end of its line cuts short.
    OpenText,
    Comment,
    Newline,
    Open,
    Close,
    Symbol,
    /// A word that is a keyword where it stands. Only [`super::classify`] can tell.
    Keyword,
    /// A `-` that negates. Only [`super::classify`] can tell.
    Sign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Token {
    pub fn text(self, source: &str) -> &str {
        &source[self.start..self.end]
    }

    pub fn is_code(self) -> bool {
        !matches!(self.kind, Kind::Comment | Kind::Newline)
    }
}

/// Longest first, so that the first match is the right one.
const SYMBOLS: [&str; 37] = [
    "<<=", ">>=", "..=", "==", "!=", "<=", ">=", "<<", ">>", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=", "=>", "->", "??", "..", "+", "-", "*", "/", "%", "&", "|", "^", "<", ">", "=", ",",
    ".", "@", ":", ";",
];

/// Other languages' symbols, kept whole so that an error can name them.
const FOREIGN_SYMBOLS: [&str; 9] = ["===", "!==", "&&", "||", "**", "++", ":=", "::", "/*"];

pub fn is_symbol(text: &str) -> bool {
    SYMBOLS.contains(&text)
}

/// Whether a statement goes on after a line that ends with this token.
pub fn carries_on(text: &str) -> bool {
    matches!(text, "and" | "or" | "not")
        || is_symbol(text) && !matches!(text, "." | "@" | ":" | ";")
}

pub fn is_word_part(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

pub fn tokens(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 4);
    let mut start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let (kind, length) = match first {
            ' ' | '\t' => {
                start += 1;
                continue;
            }
            '\r' if rest.starts_with("\r\n") => (Kind::Newline, 2),
            '\r' | '\n' => (Kind::Newline, 1),
            '(' | '[' | '{' => (Kind::Open, 1),
            ')' | ']' | '}' => (Kind::Close, 1),
            '"' => string(rest),
            '/' if rest.starts_with("//") => (Kind::Comment, line_length(rest)),
            '0'..='9' => (Kind::Number, number_length(rest)),
            _ if first == '_' || first.is_alphabetic() => (Kind::Word, word_length(rest)),
            _ => {
                let mut known = FOREIGN_SYMBOLS.iter().chain(&SYMBOLS);
                let symbol = known.find(|symbol| rest.starts_with(**symbol));
                (Kind::Symbol, symbol.map_or(first.len_utf8(), |symbol| symbol.len()))
            }
        };
        tokens.push(Token { kind, start, end: start + length });
        start += length;
    }
    tokens
}

fn line_length(text: &str) -> usize {
    memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_word_part(c)).unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let mut length = word_length(text);
    loop {
        let (number, rest) = text.split_at(length);
        let goes_on = match rest.as_bytes() {
            [b'.', b'0'..=b'9', ..] => true,
            [b'+' | b'-', b'0'..=b'9', ..] => {
                number.ends_with(['e', 'E']) && !number.starts_with("0x")
            }
            _ => false,
        };
        if !goes_on {
            return length;
        }
        length += 1 + word_length(&rest[1..]);
    }
}

fn string(text: &str) -> (Kind, usize) {
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'\n' | b'\r' => return (Kind::OpenText, index),
            b'"' if !escaped => return (Kind::Text, index + 1),
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    (Kind::OpenText, text.len())
}
