//! Which steps of a run to show.

use std::ops::RangeInclusive;
use std::str::FromStr;

/// One item of `--steps`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Steps {
    Range(RangeInclusive<u64>),
    /// The first step at which the longest queue stands.
    Peak,
    Last,
    /// The first step at which two runs differ.
    Difference,
}

impl Steps {
    pub const ALL: Self = Self::Range(0..=u64::MAX);

    pub fn contains(&self, step: u64) -> bool {
        matches!(self, Self::Range(range) if range.contains(&step))
    }

    pub(super) fn is_bounded_by(&self, step: u64) -> bool {
        matches!(self, Self::Range(range) if step == *range.start() || step == *range.end())
    }
}

impl FromStr for Steps {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "peak" => Ok(Self::Peak),
            "last" => Ok(Self::Last),
            "difference" => Ok(Self::Difference),
            "first" => Ok(Self::Range(0..=0)),
            range => match crate::trace::step_range(range) {
                Ok(range) => Ok(Self::Range(range.start..=range.end - 1)),
                Err(cause) => Err(format!("{cause}; steps look like 12, 10..=20, peak or last")),
            },
        }
    }
}
