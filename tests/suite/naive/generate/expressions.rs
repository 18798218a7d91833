//! Expressions over whatever names are at hand.

use super::{Author, fill};

#[derive(Clone, Default)]
pub struct Vocabulary {
    /// Templates, in which `$i` is an int, `$f` a float, `$b` a bool and `$k` a small constant.
    pub ints: Vec<String>,
    pub floats: Vec<String>,
    /// Whether to use operations that may fail, and wide constants.
    pub wild: bool,
}

impl Vocabulary {
    pub fn of(ints: &[&str]) -> Self {
        Self::default().with(ints)
    }

    pub fn with(&self, ints: &[impl ToString]) -> Self {
        Self {
            ints: self.ints.iter().cloned().chain(ints.iter().map(ToString::to_string)).collect(),
            ..self.clone()
        }
    }
}

const TAME: &[&str] = &[
    "($i + $i)",
    "($i + $i)",
    "($i - $i)",
    "min($i, $i)",
    "max($i, $i)",
    "(if $b { $i } else { $i })",
    "int($b)",
    "($i * $k)",
    "($i / $k)",
    "($i % $k)",
    "($i & $i)",
    "($i | $i)",
    "($i ^ $i)",
    "($i >> 1)",
    "abs($i)",
    "(-$i)",
];

const WILD: &[&str] = &[
    "($i * $i)",
    "($i / ($i | 1))",
    "($i % ($i | 1))",
    "($i / -$k)",
    "($i % -$k)",
    "($i << ($i & 7))",
    "($i >> ($i & 63))",
    "count_ones($i)",
    "trailing_zeros($i)",
    "leading_zeros($i)",
    "($i + $w)",
    "($i - $w)",
    "min($i, $w)",
    "int($f)",
    "($i / $i)",
];

const BOOLS: &[&str] = &[
    "$i < $i",
    "$i == $i",
    "$i != $i",
    "$i >= $i",
    "$i > $k",
    "($b and $b)",
    "($b or $b)",
    "(not $b)",
];

const FLOATS: &[&str] = &[
    "($f + $f)",
    "($f - $f)",
    "($f * 0.25)",
    "($f / 3.0)",
    "min($f, $f)",
    "max($f, $f)",
    "(if $f < $f { $f } else { $f })",
    "float($i)",
    "($f * $f)",
    "sqrt(abs($f))",
    "sin($f)",
];

/// Values at the edges of the lanes that the machine packs ints into.
pub const WIDE: &[&str] = &[
    "100",
    "127",
    "128",
    "255",
    "32767",
    "32768",
    "65536",
    "1073741824",
    "2147483647",
    "2147483648",
    "1099511627776",
    "4611686018427387904",
    "9223372036854775807",
];

impl Author<'_> {
    /// Fills a template with expressions that nest at most `depth` deep.
    pub fn expand(&mut self, template: &str, words: &Vocabulary, depth: usize) -> String {
        fill(template, |sort| {
            let is_leaf = depth == 0 || self.below(4) == 0;
            let template = match sort {
                'k' => return self.pick(&["2", "1", "3", "4", "5", "8"]).into(),
                'w' => return self.pick(WIDE).into(),
                'i' if is_leaf && self.one_in(5) => return self.below(4).to_string(),
                'i' if is_leaf => self.pick(&words.ints),
                'i' if words.wild && self.one_in(3) => self.pick(WILD).into(),
                'i' => self.pick(TAME).into(),
                'b' => self.pick(&BOOLS[..if is_leaf { 5 } else { BOOLS.len() }]).into(),
                _ if is_leaf && (words.floats.is_empty() || self.one_in(5)) => {
                    self.pick(&["0.5", "(-1.25)", "0.0", "3.0"]).into()
                }
                _ if is_leaf => self.pick(&words.floats),
                _ => self.pick(FLOATS).into(),
            };
            self.expand(&template, words, depth.saturating_sub(1))
        })
    }

    /// Writes one of the templates as a line.
    pub fn write(&mut self, templates: &[&str], words: &Vocabulary, depth: usize) {
        let template = self.pick(templates);
        let line = self.expand(template, words, depth);
        self.line(line);
    }

    /// First values of an int variable, narrow or wide.
    pub fn first_values(&mut self) -> String {
        let template = self.pick(&[
            "random(4)",
            "random(2)",
            "random(10)",
            "id",
            "size - id",
            "random(100)",
            "random(256) - 128",
            "random($w)",
            "random($w) - random($w)",
            "$w - random(3)",
            "random(3) - $w",
            "int(id == size / 2)",
            "if id == 0 { 0 } else { $w }",
        ]);
        self.expand(template, &Vocabulary::default(), 0)
    }
}
