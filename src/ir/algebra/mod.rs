//! What can be known about expressions without a machine.

mod divider;
mod evaluate;
mod range;
mod shift;
mod simplify;

pub use divider::Divider;
pub use evaluate::Evaluator;
pub use range::Range;
pub use shift::{Moment, Periods, Variable, repeats, slope};
pub use simplify::{Choice, Simpler};
