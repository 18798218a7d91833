//! Where a processor's words lie: lanes, planes and tiles.

pub mod geometry;
pub mod lane;
pub mod packing;
pub mod tiles;
