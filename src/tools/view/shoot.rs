//! Running a program in front of the recorder.

use super::{Film, Viewer};
use crate::data;
use crate::ir::InputDefault;
use crate::machine::{Machine, Sink};
use crate::session::{self, Compiled, Error, Outcome};
use crate::trace::Status;
use std::path::Path;

/// The film of a run that `finish` takes to its end. A failed run has one too, and its error.
pub fn film_of(
    viewer: &Viewer,
    compiled: &Compiled,
    run: &session::Options,
    finish: impl FnOnce(&mut Machine, Option<&mut dyn Sink>) -> Outcome,
) -> Result<(Film, Option<Error>), Error> {
    let mut recorder = viewer.recorder(compiled.program())?;
    let settings = run.settings();
    recorder.stop_on_error(settings.control.clone());
    let mut machine = compiled.clone().start(run.pattern.as_deref(), settings)?;
    let outcome = finish(&mut machine, Some(&mut recorder));
    // With no run left to interrupt, Ctrl-C ends the drawing at once.
    drop(machine);
    recorder.check()?;
    if outcome.status == Status::Interrupted {
        outcome.clone().into_result()?;
    }
    let film = recorder.finish(&origin(compiled, run), run.seed, outcome.end())?;
    Ok((film, outcome.error))
}

/// The files and patterns that a program's inputs come from.
fn origin(compiled: &Compiled, run: &session::Options) -> Vec<String> {
    let mut parts = Vec::new();
    for input in &run.inputs {
        let file = input.path.file_name().map_or(&*input.path, Path::new);
        parts.push(format!("input {}", data::input_name(file)));
    }
    let inputs = compiled.program().inputs.iter();
    let unread = inputs.filter(|input| !compiled.arguments().inputs.contains_key(&input.name));
    let mut defaults: Vec<_> = unread
        .filter_map(|input| match &input.default {
            InputDefault::Pattern { name, .. } => Some((&input.name, name)),
            _ => None,
        })
        .collect();
    if let Some(pattern) = &run.pattern {
        parts.push(format!("pattern {pattern}"));
        // It takes the place of the default of the input that it names, or else of the first.
        let target = pattern.split_once('=').map(|(input, _)| input);
        let replaced = defaults.iter().position(|(input, _)| target.is_none_or(|it| it == *input));
        replaced.map(|place| defaults.remove(place));
    }
    parts.extend(defaults.iter().map(|(_, pattern)| format!("pattern {pattern}")));
    parts.dedup();
    parts
}
