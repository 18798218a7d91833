//! A cell as a word of a given type: exactly, or not at all.

use super::table::{Cell, excerpt};
use crate::ir::{Type, Word};
use std::borrow::Cow;

/// Every int up to this is a float, and no float up to it stands for another int.
const EXACT_INTS: u64 = 1 << 53;

const POWERS: [Word; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// What a file shows of how it writes numbers. `1,000` and `1.000` mean one or a thousand
/// depending on the country, and are read only where the rest of the file settles which.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    pub semicolons: bool,
    /// The file says that its values are floats, so one written as an int may be rounded.
    pub reals: bool,
    decimal_comma: bool,
    decimal_point: bool,
}

/// Why a cell is refused, and the way out.
pub struct Misfit {
    pub fact: String,
    pub hint: &'static str,
}

/// The int at the start of `bytes` and its length, if it has at most 18 digits.
#[inline]
pub fn leading_int(bytes: &[u8]) -> Option<(Word, usize)> {
    let sign = usize::from(bytes.first() == Some(&b'-'));
    let (mut value, mut end): (Word, _) = (0, sign);
    while let Some(&next) = bytes[end..].first_chunk() {
        let (digits, len) = leading_digits(next);
        (value, end) = (value.wrapping_mul(POWERS[len]).wrapping_add(digits), end + len);
        if len < next.len() {
            break;
        }
    }
    while let Some(digit @ 0..=9) = bytes.get(end).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        end += 1;
    }
    (1..=18).contains(&(end - sign)).then(|| (if sign == 1 { -value } else { value }, end))
}

/// The number at the start of eight bytes and its length, without a branch for each digit.
#[inline]
fn leading_digits(bytes: [u8; 8]) -> (Word, usize) {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    let others = (digits.wrapping_add(EACH * (128 - 10)) | digits) & (EACH * 128);
    let len = others.trailing_zeros() / 8;
    let digits = digits.unbounded_shl(64 - 8 * len);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (((fours & 0xffff) * 10_000 + (fours >> 32)) as Word, len as usize)
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn of(text: &'a str) -> Self {
        match leading_int(text.as_bytes()) {
            Some((value, len)) if len == text.len() => Cell::Int(value),
            _ => Cell::Text(text),
        }
    }

    pub fn shown(self) -> String {
        match self {
            Cell::Int(value) => value.to_string(),
            Cell::Float(value) => format!("{value:?}"),
            Cell::Text(text) => excerpt(text),
        }
    }
}

/// Whether the text is a number or a truth value, of whatever type.
pub fn is_value(text: &str) -> bool {
    truth(text).is_some() || plain(text, decimal_mark(text).unwrap_or('.')).parse::<f64>().is_ok()
}

fn truth(text: &str) -> Option<bool> {
    ["false", "true"].iter().position(|it| text.eq_ignore_ascii_case(it)).map(|index| index == 1)
}

fn is_group_mark(c: char) -> bool {
    matches!(c, ',' | '.' | '\u{a0}' | '\u{202f}')
}

/// Whether these are thousands set off by marks, as in `12,345`.
fn is_grouped(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = text.trim_start_matches(['-', '+', '−']).split(is_group_mark);
    groups
        .next()
        .is_some_and(|it| (1..=3).contains(&it.len()) && digits(it) && !it.starts_with('0'))
        && groups.all(|group| group.len() == 3 && digits(group))
}

/// The decimal mark that a number shows by itself: none for `12` or `12,345`.
fn decimal_mark(text: &str) -> Option<char> {
    let at = text.bytes().rposition(|byte| matches!(byte, b',' | b'.'))?;
    let (before, last) = (&text[..at], char::from(text.as_bytes()[at]));
    if before.contains(last) {
        return Some(if last == ',' { '.' } else { ',' });
    }
    (before.contains(is_group_mark) || !is_grouped(text)).then_some(last)
}

/// As Rust reads it: with a decimal point, a hyphen for a minus, and no marks for thousands.
fn plain(text: &str, decimal: char) -> Cow<'_, str> {
    if decimal == '.' && text.bytes().all(|byte| byte.is_ascii() && byte != b',') {
        return text.into();
    }
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    if whole.contains(is_group_mark) && !is_grouped(whole) {
        return "".into();
    }
    let point = if text.contains(decimal) { "." } else { "" };
    [&whole.replace(is_group_mark, ""), point, fraction].concat().replace('−', "-").into()
}

impl Marks {
    pub fn observe(&mut self, text: &str) {
        let mark = decimal_mark(text);
        self.decimal_comma |= mark == Some(',');
        self.decimal_point |= mark == Some('.');
    }

    /// The decimal mark for a number that does not show its own.
    fn decimal(self, text: &str, ty: Type) -> Option<char> {
        match (self.decimal_comma, self.decimal_point, text.contains(',')) {
            (_, _, false) if !text.contains('.') => Some('.'),
            // One stray mark elsewhere must not turn `1.250` into a thousand and more.
            (true, false, true) => Some(','),
            (true, false, false) if self.semicolons => Some(','),
            (false, true, false) => Some('.'),
            (false, true, true) if !self.semicolons => Some('.'),
            (false, false, false) if !self.semicolons || ty == Type::Float => Some('.'),
            (false, false, true) if self.semicolons && ty == Type::Float => Some(','),
            _ => None,
        }
    }

    #[inline]
    pub fn word(self, cell: Cell, ty: Type) -> Result<Word, Misfit> {
        let word = match (cell, ty) {
            (Cell::Int(value), Type::Int | Type::Node | Type::Link) => return Ok(value),
            (Cell::Text(text), _) => self.parse(text, ty),
            (Cell::Int(value), Type::Float) if self.reals => float_of(Cell::Float(value as f64)),
            (_, Type::Float) => float_of(cell),
            (Cell::Int(value), Type::Bool) => Ok(value),
            (Cell::Float(value), _) if !value.is_finite() => Err(NOT_FINITE),
            (Cell::Float(value), _) if value.fract() != 0.0 => Err(NOT_WHOLE),
            (Cell::Float(value), _) if value.abs() < EXACT_INTS as f64 => Ok(value as Word),
            (Cell::Float(_), _) => Err(("is too large to be exact", "store it as an integer")),
        };
        match word {
            Ok(word) if ty != Type::Bool || matches!(word, 0 | 1) => Ok(word),
            Ok(_) => Err(misfit(cell, ("is not a bool", "write true or false, or 1 or 0"))),
            Err(reason) => Err(misfit(cell, reason)),
        }
    }

    fn parse(self, text: &str, ty: Type) -> Result<Word, Reason> {
        if let Some(truth) = truth(text) {
            return self.word(Cell::Int(truth.into()), ty).map_err(|_| NOT_A_NUMBER);
        }
        let decimal = decimal_mark(text).or_else(|| self.decimal(text, ty)).ok_or(AMBIGUOUS)?;
        let text = plain(text, decimal);
        let value: f64 = text.parse().map_err(|_| NOT_A_NUMBER)?;
        match ty {
            Type::Float => float_of(Cell::Float(value)),
            _ if text.bytes().any(|byte| byte.is_ascii_digit()) => exact_int(&text),
            _ => Err(NOT_FINITE),
        }
    }
}

type Reason = (&'static str, &'static str);

const AMBIGUOUS: Reason = (
    "is ambiguous: its mark may be decimal or set off thousands",
    "write numbers without thousands separators, as in 1234 or 1234.5",
);
const NOT_A_NUMBER: Reason =
    ("is not a number", "write plain numbers such as 1234 or -0.5, and start a comment with #");
const NOT_FINITE: Reason = ("is not a finite number", "replace it: Mesh has no infinity or NaN");
const NOT_WHOLE: Reason =
    ("is not a whole number", "correct it, or declare the field as `float` in the program");

#[cold]
fn misfit(cell: Cell, (fact, hint): Reason) -> Misfit {
    match cell {
        Cell::Text("") => Misfit { fact: "a value is missing".into(), hint: "fill in every cell" },
        _ => Misfit { fact: format!("{} {fact}", cell.shown()), hint },
    }
}

fn float_of(cell: Cell) -> Result<Word, Reason> {
    match cell {
        Cell::Float(value) if !value.is_finite() => Err(NOT_FINITE),
        Cell::Float(value) => Ok(value.to_bits() as Word),
        Cell::Int(value) if value as f64 as i128 == value.into() => {
            Ok((value as f64).to_bits() as Word)
        }
        _ => Err(("is not exactly a float", "add `.0` to accept the nearest float")),
    }
}

/// Reads a decimal numeral such as `3.0` or `3e2` digit by digit: a float would round it.
fn exact_int(numeral: &str) -> Result<Word, Reason> {
    const TOO_LARGE: Reason = ("does not fit in an int", "ints have 64 bits: about ±9.2e18");
    let (mantissa, exponent) = numeral.split_once(['e', 'E']).unwrap_or((numeral, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole.trim_start_matches(['+', '-']), fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    let exponent: i32 = exponent.parse().map_err(|_| TOO_LARGE)?;
    let zeros = i64::from(exponent) + (digits.len() - significant.len()) as i64;
    let power = u32::try_from(zeros - fraction.len() as i64).map_err(|_| NOT_WHOLE)?;
    let sign = if whole.starts_with('-') { -1 } else { 1 };
    let value = (significant.parse::<i128>().ok())
        .and_then(|value| (sign * value).checked_mul(10i128.checked_pow(power)?));
    value.and_then(|value| Word::try_from(value).ok()).ok_or(TOO_LARGE)
}
