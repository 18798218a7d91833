//! Searching for a failure or a worst case.

use crate::data::quoted;
use crate::session::{Error, Program, with_stack};
use crate::source::Diagnostic;
use crate::tools::hunt::{self, Class, Request};
use clap::ValueEnum;

/// What `mesh hunt` is to look for, by the names of its options.
#[derive(Clone, Debug, Default)]
pub struct Hunt {
    /// The figure to make large. Without one it looks only for a failure.
    pub maximize: Option<String>,
    /// Whether to try every input of the class.
    pub all: bool,
    /// How many runs to search for.
    pub budget: Option<u64>,
    /// The input to vary; without it, the first.
    pub vary: Option<String>,
    /// `permutation`, `values`, `links` or `drawn`.
    pub class: Option<String>,
}

impl Program {
    /// Gives what `mesh hunt --json` prints. To find a failure is no error. It uses the current
    /// rayon pool, whose threads need [`STACK_BYTES`](crate::STACK_BYTES) each.
    pub fn hunt(&self, hunt: &Hunt) -> Result<serde_json::Value, Error> {
        if hunt.budget == Some(0) {
            return Err(Diagnostic::new("the budget is 0").hint("allow at least one run").into());
        }
        let request = Request {
            input: hunt.vary.clone(),
            class: hunt.class.as_deref().map(class_named).transpose()?,
            all: hunt.all,
            maximize: hunt.maximize.clone(),
            budget: hunt.budget,
            ..Request::of(&self.options)
        };
        let monitor = self.options.monitor.clone().unwrap_or_default();
        let progress = |runs, budget, _| monitor.count(runs, budget, "runs");
        let compiled = self.compile()?;
        let (program, control) = (compiled.program(), &monitor.control);
        let json = with_stack(|| match request.is_over_seeds(program) {
            true => hunt::hunt_seeds(&compiled, &request, control, &progress)
                .map(|finding| finding.json(program, &request)),
            false => hunt::hunt(&compiled, &request, control, &progress)
                .map(|finding| finding.json(program, &request)),
        });
        monitor.refuse_if_interrupted().and(json)
    }
}

fn class_named(name: &str) -> Result<Class, Diagnostic> {
    Class::from_str(name, false).map_err(|_| {
        let names = Class::value_variants().iter().map(|class| class.name());
        Diagnostic::new(format!("there is no class of inputs `{name}`"))
            .hint(format!("there are {}", quoted(names)))
    })
}
