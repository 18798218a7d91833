//! Straight-line code on tiles of narrow lanes, for the executors that can do without branches.
//!
//! They write [`code`], which is put in order as a [`program`]. That runs as one of the [`passes`] for
//! each instruction, and once it is warm as [`native`] code, where the processor allows.

pub mod code;
pub mod lane;
pub mod memory;
#[cfg_attr(not(feature = "jit"), path = "no_native.rs")]
pub mod native;
pub mod passes;
pub mod program;
pub mod tables;

use super::base::thresholds::Threshold;
use lane::Lane;
use native::Native;
use program::{Spacing, TileCode};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Making a program's machine code takes about as long as running its passes on this many tiles.
const TILES_TO_WARM: Threshold = Threshold::new(256, 2);

/// The tiles that some programs have run on as passes, and then their machine code, if they can have any.
#[derive(Default)]
pub struct Warming {
    tiles: AtomicUsize,
    native: OnceLock<Option<Native>>,
}

impl Warming {
    /// The machine code for programs that are about to run on this many tiles, once that pays.
    pub fn native<T: Lane>(
        &self,
        programs: &[TileCode],
        spacing: Spacing,
        tiles: usize,
    ) -> Option<&Native> {
        let is_warm = self.native.get().is_some()
            || self.tiles.fetch_add(tiles, Ordering::Relaxed) + tiles
                >= TILES_TO_WARM.get() * programs.len();
        is_warm.then(|| self.native.get_or_init(|| Native::new::<T>(programs, spacing)))?.as_ref()
    }
}
