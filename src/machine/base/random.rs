//! Random numbers as a pure function, so that they never depend on the order of execution.

use super::simd::vectorised;
use crate::ir::{InputId, ToUsize, Word};
use fearless_simd::Level;

/// The stream of a processor's calls of `random`.
pub const PROCESSORS: u32 = 0;
/// The stream of a routed packet's calls; the drawer is its serial.
pub const PACKETS: u32 = 1;
/// Input k is made from stream `INPUTS + k`, so replaying it from a file changes no later draw.
pub const INPUTS: u32 = 2;

/// The stream that decides whose write wins on an arbitrary PRAM; the count is the step.
pub const WRITERS: u32 = u32::MAX;

/// Draw number `count` of `drawer`, uniform on `0..bound` to within `bound / 2^128`.
#[inline]
pub fn draw(seed: u64, stream: u32, drawer: u32, count: u64, bound: Word) -> Word {
    let bits = bits(seed, stream, drawer, count);
    let scaled = |k: usize| (u128::from(bits[k]) << 32 | u128::from(bits[k + 1])) * bound as u128;
    ((scaled(0) + (scaled(2) >> 64)) >> 64) as Word
}

/// The draws that make a pattern for an input, or for the `layer`-th packets of a queue.
pub fn for_pattern(seed: u64, input: InputId, layer: usize) -> impl Fn(usize, u64, usize) -> usize {
    move |drawer, count, bound| {
        let count = 2 * layer as u64 + count;
        draw(seed, INPUTS + input.0, drawer as u32, count, bound as Word).to_usize()
    }
}

/// [`draw`] for each lane of the drawers, counts and bounds. A bound below 1 gives nonsense.
pub fn draw_all(seed: u64, stream: u32, out: &mut [Word], lanes: [&[Word]; 3]) {
    let [drawers, counts, bounds] = lanes.map(|words| &words[..out.len()]);
    let lanes = out.iter_mut().zip(drawers).zip(counts).zip(bounds);
    if bounds.iter().fold(0, |all, bound| all | bound) >> 32 != 0 {
        return lanes.for_each(|(((out, &drawer), &count), &bound)| {
            *out = draw(seed, stream, drawer as u32, count as u64, bound.max(1))
        });
    }
    // Long multiplication in halves of words, which vectors can do.
    vectorised!(Level::new(), _simd => for (((out, &drawer), &count), &bound) in lanes {
        let mut carry = 0;
        for digit in bits(seed, stream, drawer as u32, count as u64).into_iter().rev() {
            carry = (u64::from(digit) * u64::from(bound as u32) + carry) >> 32;
        }
        *out = carry as Word;
    })
}

#[inline(always)]
fn bits(seed: u64, stream: u32, drawer: u32, count: u64) -> [u32; 4] {
    philox([count as u32, (count >> 32) as u32, drawer, stream], [seed as u32, (seed >> 32) as u32])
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
