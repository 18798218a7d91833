//! Dividing many numbers by one.

/// Division of numbers below 2^31 by a multiplication, which vectorises.
#[derive(Clone, Copy, Debug)]
pub struct Divider {
    divisor: u32,
    multiplier: u32,
    shift: u32,
}

impl Divider {
    /// `divisor` is in `1..2^31`.
    pub fn new(divisor: usize) -> Self {
        let shift = 31 + divisor.next_power_of_two().ilog2();
        Self {
            divisor: divisor as u32,
            multiplier: (1u64 << shift).div_ceil(divisor as u64) as u32,
            shift,
        }
    }

    #[inline(always)]
    pub fn quotient(self, value: u32) -> u32 {
        ((u64::from(value) * u64::from(self.multiplier)) >> self.shift) as u32
    }

    #[inline(always)]
    pub fn remainder(self, value: u32) -> u32 {
        value.wrapping_sub(self.quotient(value).wrapping_mul(self.divisor))
    }
}
