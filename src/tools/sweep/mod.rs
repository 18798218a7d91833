//! Many runs as one table: programs × parameters × patterns × seeds.
//!
//! A [`Plan`] numbers the runs and gives each a key. A [`Store`] keeps the rows of those that are
//! done, in a file that a later sweep can take up. Plots and fits read only the [`Table`].

mod axis;
mod fit;
mod plan;
mod plot;
mod series;
pub mod slurm;
mod store;
mod table;
mod term;
mod values;

pub use fit::describe_fits;
pub use plan::{Plan, Request, Shard};
pub use plot::plot;
pub use series::{Quantity, View};
pub use store::Store;
pub use table::{Table, csv_lines, text_cell};
pub use term::Terms;
pub use values::values;

use crate::machine::Control;
use crate::source::Diagnostic;
use rayon::prelude::*;
use std::sync::{Arc, Mutex};

/// Does these runs of the plan on all threads, until they are done or `control` interrupts.
/// `finished` is called after each row is stored.
pub fn run(
    plan: &Plan,
    runs: &[usize],
    store: &mut Store,
    control: &Arc<Control>,
    finished: &(dyn Fn() + Sync),
) -> Result<(), Diagnostic> {
    let store = Mutex::new(store);
    // Bridging hands out runs in order, so rows come out nearly in order and no thread idles early.
    runs.iter().take_while(|_| !control.is_interrupted()).par_bridge().try_for_each(|&run| {
        if let Some(row) = plan.row(run, control) {
            store.lock().expect("no thread panics").add(run, row)?;
            finished();
        }
        Ok(())
    })
}
