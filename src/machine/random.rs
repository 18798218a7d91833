//! Random numbers as a pure function, so that they never depend on the order of execution.

use crate::ir::Word;

/// The stream of a processor's calls of `random`.
pub const PROCESSORS: u32 = 0;
/// The stream of a routed packet's calls; the drawer is its serial.
pub const PACKETS: u32 = 1;
/// Input k is made from stream `INPUTS + k`, so replaying it from a file changes no later draw.
pub const INPUTS: u32 = 2;

/// Draw number `count` of `drawer`, uniform on `0..bound` to within `bound / 2^128`.
#[inline]
pub fn draw(seed: u64, stream: u32, drawer: u32, count: u64, bound: Word) -> Word {
    let counter = [count as u32, (count >> 32) as u32, drawer, stream];
    let bits = rand_philox::philox4x32_10(counter, [seed as u32, (seed >> 32) as u32]);
    let scaled = |k: usize| (u128::from(bits[k]) << 32 | u128::from(bits[k + 1])) * bound as u128;
    ((scaled(0) + (scaled(2) >> 64)) >> 64) as Word
}

#[cfg(test)]
mod tests {
    /// Known answers from Random123: stored traces depend on these bits.
    #[test]
    fn philox_gives_the_published_answers() {
        let zeros = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
        let ones = [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd];
        assert_eq!(rand_philox::philox4x32_10([0; 4], [0; 2]), zeros);
        assert_eq!(rand_philox::philox4x32_10([!0; 4], [!0; 2]), ones);
        assert_eq!(super::draw(0, 0, 0, 0, 1 << 32), 0x6627_e8d5);
    }
}
