//! Taking steps on packed state.

mod activity;
mod compiled;
mod cube;
mod planes;
mod tiles;

pub use compiled::CompiledLoops;
pub use planes::Planes;
