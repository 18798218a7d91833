//! Taking steps on packed state.

mod activity;
mod compiled;
mod lattice;
mod native;
mod passes;
mod sweep;

pub use lattice::Lattice;
