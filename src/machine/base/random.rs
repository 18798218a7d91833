//! Random numbers as a pure function, so that they never depend on the order of execution.

use super::simd::vectorised;
use super::tasks::in_pieces;
use crate::ir::{InputId, Word};
use fearless_simd::Level;

/// The stream of a processor's calls of `random`.
pub const PROCESSORS: u32 = 0;
/// The stream of a routed packet's calls; the drawer is its serial.
pub const PACKETS: u32 = 1;
/// Input k is made from stream `INPUTS + k`, so replaying it from a file changes no later draw.
pub const INPUTS: u32 = 2;

/// The stream that decides whose write wins on an arbitrary PRAM; the count is the step.
pub const WRITERS: u32 = u32::MAX;

/// How many draws are made at once.
const RUN: usize = 64;

/// Draw number `count` of `drawer`, uniform on `0..bound` to within `bound / 2^128`.
#[inline]
pub fn draw(seed: u64, stream: u32, drawer: u32, count: u64, bound: Word) -> Word {
    scaled(bits(seed, stream, drawer, count), bound)
}

#[inline(always)]
fn scaled([high, low]: [u64; 2], bound: Word) -> Word {
    let times = |half: u64| u128::from(half) * u128::from(bound as u64);
    ((times(high) + (times(low) >> 64)) >> 64) as Word
}

/// The draws that make a pattern for an input, or for the `layer`-th packets of a queue.
pub fn for_pattern(seed: u64, input: InputId, layer: usize) -> impl Fn(u64, &mut [Word]) {
    move |count, words| {
        let counts = [2 * layer as Word + count as Word; RUN];
        in_pieces(words, |first, words| {
            for (first, words) in (first..).step_by(RUN).zip(words.chunks_mut(RUN)) {
                let drawers: [Word; RUN] = std::array::from_fn(|lane| (first + lane) as Word);
                let bounds = words.to_vec();
                draw_all(seed, INPUTS + input.0, words, [&drawers, &counts, &bounds]);
            }
        })
    }
}

/// [`draw`] for each lane of the drawers, counts and bounds. A bound below 1 gives nonsense.
pub fn draw_all(seed: u64, stream: u32, out: &mut [Word], lanes: [&[Word]; 3]) {
    let [drawers, counts, bounds] = lanes.map(|words| &words[..out.len()]);
    // Vectors make the bits, but cannot multiply whole words.
    let (mut highs, mut lows) = ([0; RUN], [0; RUN]);
    for (first, out) in (0..).step_by(RUN).zip(out.chunks_mut(RUN)) {
        let lanes =
            highs.iter_mut().zip(&mut lows).zip(drawers[first..].iter().zip(&counts[first..]));
        vectorised!(Level::new(), _simd => for ((high, low), (&drawer, &count)) in lanes {
            [*high, *low] = bits(seed, stream, drawer as u32, count as u64);
        });
        for ((out, &bound), (&high, &low)) in
            out.iter_mut().zip(&bounds[first..]).zip(highs.iter().zip(&lows))
        {
            *out = scaled([high, low], bound);
        }
    }
}

#[inline(always)]
fn bits(seed: u64, stream: u32, drawer: u32, count: u64) -> [u64; 2] {
    let counter = [count as u32, (count >> 32) as u32, drawer, stream];
    let [a, b, c, d] = philox(counter, [seed as u32, (seed >> 32) as u32]);
    [u64::from(a) << 32 | u64::from(b), u64::from(c) << 32 | u64::from(d)]
}

/// Philox4x32-10. A library's would not be inlined into vector loops, and takes ten times as long.
#[inline(always)]
pub fn philox(mut words: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (a, b) = (u64::from(words[0]) * 0xd251_1f53, u64::from(words[2]) * 0xcd9e_8d57);
        let mixed = [(b >> 32) as u32 ^ words[1] ^ key[0], (a >> 32) as u32 ^ words[3] ^ key[1]];
        words = [mixed[0], b as u32, mixed[1], a as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    words
}
