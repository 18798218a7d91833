//! Taking steps on packed state.

mod activity;
mod compiled;
pub mod memory;
#[cfg_attr(not(feature = "jit"), path = "no_native.rs")]
pub mod native;
pub mod passes;
mod planes;
mod tiles;

pub use compiled::CompiledLoops;
pub use planes::Planes;
