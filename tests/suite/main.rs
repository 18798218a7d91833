//! One test binary for the whole product, so that it links once.

mod api;
mod buffers;
#[cfg(debug_assertions)]
mod bugs;
mod cli;
mod data;
mod deadlock;
mod docs;
mod editors;
mod errors;
mod grade;
mod graphs;
mod hunt;
mod hypercube;
mod language;
mod library;
mod machine;
mod model;
mod multicast;
mod naive;
mod pram;
mod programs;
mod repl;
mod routes;
mod snapshot;
mod sortcomp;
mod suel_routing;
mod suel_sorting;
mod support;
mod sweep;
mod tour;
mod traffic;
mod verify;
mod view;
