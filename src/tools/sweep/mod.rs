//! Many runs as one table: programs × parameters × patterns × seeds.
//!
//! A [`Plan`] numbers the runs and gives each a key. A store keeps the rows of those that are
//! done, in a file that a later sweep can take up. Plots and fits read only the [`Table`].

mod axis;
mod fit;
mod orders;
mod plan;
mod plot;
mod series;
pub mod slurm;
mod store;
mod table;
mod term;
mod values;

pub use fit::describe_fits;
pub use orders::Orders;
pub use plan::{Entrant, Plan, Request, Shard};
pub use plot::plot;
pub use series::{Quantity, View};
pub use table::{Table, csv_lines, text_cell};
pub use term::Terms;
pub use values::values;
