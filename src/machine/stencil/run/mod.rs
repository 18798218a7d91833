//! Taking steps on packed state.

mod activity;
mod lattice;
mod native;
mod passes;
mod sweep;

pub use lattice::Lattice;
