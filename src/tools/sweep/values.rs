//! The values of `-p NAME=…`: lists and ranges.

use super::plan::MAX_SETTINGS;
use indexmap::IndexSet;

/// The values in a list such as `16,32`, `1..=8,12` or `0.02..0.5:0.02`.
pub fn values(list: &str) -> Result<Vec<String>, String> {
    let mut values = IndexSet::new();
    for item in list.split(',').map(str::trim) {
        if item.is_empty() {
            return Err("a value is missing; write `-p n=16,32,64`".into());
        }
        match range(item) {
            Some(range) => values.extend(range.map_err(|fault| format!("`{item}` {fault}"))?),
            None => _ = values.insert(item.to_string()),
        }
    }
    Ok(values.into_iter().collect())
}

/// `None` if the item is no range, but a value such as `../data`.
fn range(item: &str) -> Option<Result<Vec<String>, String>> {
    let (from, rest) = item.split_once("..")?;
    let (to, step) = rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step)));
    let is_inclusive = to.starts_with('=');
    let from = Decimal::parse(from)?;
    let to = Decimal::parse(to.strip_prefix('=').unwrap_or(to))?;
    let step = match step {
        Some(step) => Decimal::parse(step).filter(|step| step.digits > 0),
        None => Decimal::parse("1").filter(|_| from.places == 0 && to.places == 0),
    };
    Some(match step {
        Some(step) => steps([from, to, step], is_inclusive),
        None => Err("needs a step above zero, as in `0.1..0.5:0.05` or `8..=64:8`".into()),
    })
}

/// Counts in units of the last decimal place, so that no rounding adds up.
fn steps(numbers: [Decimal; 3], is_inclusive: bool) -> Result<Vec<String>, String> {
    let places = numbers.iter().map(|number| number.places).max().unwrap_or(0);
    let [Some(from), Some(to), Some(step)] = numbers.map(|number| number.in_units(places)) else {
        return Err("has too many digits".into());
    };
    let last = to - i128::from(!is_inclusive);
    if last < from {
        return Err("has no values".into());
    }
    let count = (last - from) / step + 1;
    if count > MAX_SETTINGS as i128 {
        return Err(format!("has more than {MAX_SETTINGS} values"));
    }
    Ok((0..count).map(|k| Decimal { digits: from + k * step, places }.to_string()).collect())
}

/// `digits` ÷ 10^`places`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: i128,
    places: u32,
}

impl Decimal {
    /// Far more than an int or a float holds, and few enough to add in an `i128`.
    const MAX_DIGITS: u32 = 36;

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().replace('_', "");
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let places = fraction.len() as i64 - i64::from(exponent.parse::<i16>().ok()?);
        match u32::try_from(places) {
            Ok(places) => Some(Self { digits, places }),
            Err(_) => {
                let digits = digits.checked_mul(10i128.checked_pow(-places as u32)?)?;
                Some(Self { digits, places: 0 })
            }
        }
    }

    fn in_units(self, places: u32) -> Option<i128> {
        let units = self.digits.checked_mul(10i128.checked_pow(places - self.places)?)?;
        let fits =
            places <= Self::MAX_DIGITS && units.unsigned_abs() < 10u128.pow(Self::MAX_DIGITS);
        fits.then_some(units)
    }
}

impl std::fmt::Display for Decimal {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.places == 0 {
            return write!(out, "{}", self.digits);
        }
        let sign = if self.digits < 0 { "-" } else { "" };
        let unit = 10i128.pow(self.places);
        let size = self.digits.abs();
        write!(out, "{sign}{}.{:02$}", size / unit, size % unit, self.places as usize)
    }
}
