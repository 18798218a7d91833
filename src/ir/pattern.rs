//! The named patterns: each gives processor s of N a value below N.

use super::{ToUsize, Word};
use crate::source::{Diagnostic, closest};

/// A pattern on a machine or a part of these sides, which it fits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destinations {
    pub pattern: Pattern,
    pub dims: Vec<usize>,
    pub is_grid: bool,
}

impl Destinations {
    pub fn depend_on_seed(&self) -> bool {
        let has_drawn = std::cell::Cell::new(false);
        _ = self.pattern.values(&self.dims, self.is_grid, |_, bounds| {
            has_drawn.set(true);
            bounds.fill(0);
        });
        has_drawn.get()
    }
}

pub const PATTERNS: [&str; 17] = {
    let mut names = [""; 17];
    let mut index = 0;
    while index < names.len() {
        names[index] = NAMED[index].0;
        index += 1;
    }
    names
};

const NAMED: [(&str, Pattern); 17] = [
    ("random", Pattern::Random),
    ("identity", Pattern::Identity),
    ("reverse", Pattern::Reverse),
    ("transpose", Pattern::Transpose),
    ("bitrev", Pattern::BitReversal),
    ("bitcomp", Pattern::BitComplement),
    ("shuffle", Pattern::Shuffle),
    ("butterfly", Pattern::Butterfly),
    ("tornado", Pattern::Tornado),
    ("neighbor", Pattern::Neighbour),
    ("hotspot", Pattern::Hotspot),
    ("uniform", Pattern::Uniform),
    ("zero-one", Pattern::ZeroOne),
    ("few", Pattern::Few),
    ("list", Pattern::List),
    ("cycle", Pattern::Cycle),
    ("forest", Pattern::Forest),
];

/// How many distinct keys `few` has.
const FEW: usize = 4;
/// A node of a `forest` hangs from one of this many before it, so that trees are deep and branch.
const FOREST_REACH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Random,
    Identity,
    Reverse,
    Transpose,
    BitReversal,
    BitComplement,
    Shuffle,
    Butterfly,
    Tornado,
    Neighbour,
    Hotspot,
    Uniform,
    ZeroOne,
    Few,
    List,
    Cycle,
    Forest,
}

impl Pattern {
    pub fn named(name: &str) -> Result<Self, Diagnostic> {
        let spelt = name.to_lowercase().replace('_', "-").replace("neighbour", "neighbor");
        NAMED.iter().find(|it| it.0 == spelt).map(|it| it.1).ok_or_else(|| {
            let guess = closest(name, PATTERNS).map(|near| format!("did you mean `{near}`? "));
            Diagnostic::new(format!("there is no pattern `{name}`")).hint(format!(
                "{}the patterns are {}",
                guess.unwrap_or_default(),
                PATTERNS.map(|name| format!("`{name}`")).join(", ")
            ))
        })
    }

    pub fn name(self) -> &'static str {
        NAMED[self as usize].0
    }

    /// `draw` takes a count, and replaces each drawer's bound by a draw below it.
    /// On a misfit: what the pattern needs, and the way to it.
    pub fn values(
        self,
        dims: &[usize],
        is_grid: bool,
        draw: impl Fn(u64, &mut [Word]),
    ) -> Result<Vec<Word>, (&'static str, &'static str)> {
        let size: usize = dims.iter().product();
        fn each(size: usize, value: impl Fn(usize) -> usize) -> Vec<Word> {
            (0..size).map(|s| value(s) as Word).collect()
        }
        let bits = || match size.is_power_of_two() {
            true => Ok(size.ilog2()),
            false => Err(("a power of two processors", "choose sides that are powers of two")),
        };
        let shifted = |by: fn(usize) -> usize| {
            let place = |(node, stride), &side: &usize, s: usize| {
                (node + (s / stride + by(side)) % side * stride, stride * side)
            };
            each(size, |s| dims.iter().rev().fold((0, 1), |so_far, side| place(so_far, side, s)).0)
        };
        let draws = |count, mut bounds: Vec<Word>| {
            draw(count, &mut bounds);
            bounds
        };
        let below = |bound: usize| vec![bound as Word; size];
        let permutation = || {
            // Narrow items miss the cache less often.
            let mut order: Vec<u32> = (0..size as u32).collect();
            let mut words = draws(0, each(size, |s| s + 1));
            (1..size).rev().for_each(|s| order.swap(s, words[s].to_usize()));
            words.iter_mut().zip(order).for_each(|(word, item)| *word = item.into());
            words
        };
        // The processors in random order, each pointing to the one at position `ahead(its own)`.
        let linked = |ahead: &dyn Fn(usize) -> usize| {
            let (order, mut next) = (permutation(), vec![0; size]);
            (0..size)
                .for_each(|position| next[order[position].to_usize()] = order[ahead(position)]);
            next
        };
        Ok(match self {
            Self::Random => permutation(),
            Self::Identity => each(size, |s| s),
            Self::Reverse => each(size, |s| size - 1 - s),
            Self::Transpose => {
                let square = [size.isqrt(); 2];
                let dims = if is_grid { dims } else { &square };
                if !dims.iter().eq(dims.iter().rev()) || dims.iter().product::<usize>() != size {
                    return Err((
                        "a square",
                        "choose equal sides or a square number of processors",
                    ));
                }
                let step = |(to, from): (usize, usize), &side: &usize| {
                    (to * side + from % side, from / side)
                };
                each(size, |s| dims.iter().fold((0, s), step).0)
            }
            Self::BitReversal => {
                let spare = usize::BITS - bits()?;
                each(size, |s| s.reverse_bits().unbounded_shr(spare))
            }
            Self::BitComplement => bits().map(|_| each(size, |s| s ^ (size - 1)))?,
            Self::Shuffle => {
                bits().map(|bits| each(size, |s| (2 * s + ((2 * s) >> bits)) % size))?
            }
            Self::Butterfly => {
                let highest = bits()?.saturating_sub(1);
                // Two bits are traded by flipping both where they differ.
                each(size, |s| s ^ (((s >> highest ^ s) & 1) * (1 << highest | 1)))
            }
            Self::Tornado => shifted(|side| side.div_ceil(2) - 1),
            Self::Neighbour => shifted(|_| 1),
            Self::Hotspot => vec![0; size],
            Self::Uniform => draws(0, below(size)),
            Self::ZeroOne => draws(0, below(size.min(2))),
            Self::Few => draws(0, below(size.min(FEW))),
            Self::List => linked(&|position| (position + 1).min(size - 1)),
            Self::Cycle => linked(&|position| (position + 1) % size),
            Self::Forest => {
                let drawn = draws(1, below(FOREST_REACH * size.isqrt()));
                linked(&|position| match drawn[position].to_usize() {
                    drawn if drawn < FOREST_REACH => position,
                    drawn => position.saturating_sub(1 + drawn % FOREST_REACH),
                })
            }
        })
    }
}
