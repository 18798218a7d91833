//! Telling an input that the program is not meant for from a program that is wrong.

use crate::ir::Blamed;
use crate::machine::{Fault, Machine};
use crate::source::Diagnostic;

/// If an `assume` has stopped the run with this fault: the refusal, which names the row to blame.
pub fn refusal(machine: &Machine, fault: &Fault) -> Option<Diagnostic> {
    let program = machine.program();
    let assumption = program.assumptions.iter().find(|it| machine.register(it.broken) != 0)?;
    let number = machine.register(assumption.broken) - 2;
    let input = match (&assumption.origin, &assumption.input) {
        (Some(origin), _) => origin.file().into(),
        (None, Some(name)) => format!("the input `{name}`"),
        (None, None) => "the input".to_string(),
    };
    let place = match (assumption.blamed, &assumption.origin, usize::try_from(number)) {
        (Blamed::Row, Some(origin), Ok(row)) => origin.place(row),
        (Blamed::Row, None, Ok(row)) => format!("{input}, row {row} (from 0)"),
        (Blamed::Processor, _, Ok(node)) => {
            format!("{input}, at {}", program.topology.describe(node as u32))
        }
        _ => input,
    };
    let mut refusal = fault.diagnostic.clone();
    // A fault's message starts with its step, for which the place stands in.
    let message = &fault.diagnostic.message;
    refusal.message =
        format!("{place}: {}", message.split_once(": ").map_or(&**message, |it| it.1));
    for (_, label) in &mut refusal.labels {
        *label = "the program assumes this".into();
    }
    Some(refusal)
}
