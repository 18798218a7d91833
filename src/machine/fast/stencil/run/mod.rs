//! Taking steps on packed state.

mod activity;
mod compiled;
mod planes;
mod tiles;

pub use compiled::CompiledLoops;
pub use planes::Planes;
