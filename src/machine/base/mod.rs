//! Tools that know nothing of programs or machines.

pub mod bits;
pub mod counting;
pub mod disjoint;
pub mod memo;
pub mod random;
pub mod simd;
pub mod tasks;
pub mod thresholds;
