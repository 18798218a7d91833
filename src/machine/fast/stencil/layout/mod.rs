//! Where a processor's words lie: planes and tiles.

pub mod geometry;
pub mod packing;
pub mod tiles;
