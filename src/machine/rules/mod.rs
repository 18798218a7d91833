//! The column interpreter, which evaluates every expression and rule.
//!
//! A rule is compiled to basic blocks. A [`Batch`] runs up to [`LANES`] processors or packets through
//! them together, one instruction at a time, so decoding costs little per lane and the loops
//! vectorise. Small branches become selects. At a real branch the lanes part; the earliest block
//! with waiting lanes always runs next, so they meet again, and idle lanes cost nothing.

mod allocate;
pub mod arithmetic;
mod batch;
mod builder;
pub mod code;
mod column;
mod compile;
mod drive;
mod env;
mod frame;
pub mod listing;
mod network;
mod offers;
mod onward;
mod queues;
mod settle;
mod shared;
mod storage;
mod uniform;

pub use allocate::Columns;

pub use batch::{Batch, Copied};
pub use code::{Kernel, Stop};
pub use column::{BATCH, LANES};

pub use env::{Effects, Env, Observed, Offers, Sent, Shown};
pub use onward::Onward;
pub use uniform::Uniform;
