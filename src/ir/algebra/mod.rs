//! What can be known about expressions without running them.

mod divider;
mod range;
mod shift;
mod simplify;

pub use divider::Divider;
pub use range::Range;
pub use shift::{Moment, Periods, Variable, repeats, slope};
pub use simplify::{Choice, Simpler};
