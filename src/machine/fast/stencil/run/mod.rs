//! Taking steps on packed state.

mod activity;
mod compiled;
pub mod memory;
pub mod native;
pub mod passes;
mod planes;
mod tiles;

pub use compiled::CompiledLoops;
pub use planes::Planes;
