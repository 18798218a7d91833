//! Sweeps.

use crate::arrays::{Input, joined};
use crate::exception;
use crate::watch::watched;
use meshlang::{Monitor, Slurm, Sweep};
use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    programs: Vec<Program>,
    params: Vec<(String, String)>,
    patterns: Vec<String>,
    seed: u64,
    seeds: usize,
    inputs: Vec<(String, Input)>,
    max_steps: Option<u64>,
    output: Option<PathBuf>,
    slurm: Option<Cluster>,
}

#[derive(FromPyObject)]
enum Program {
    Named(String),
    Source { name: String, text: String },
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Cluster {
    mesh: Vec<OsString>,
    shards: u16,
    throttle: Option<u32>,
    threads: Option<u16>,
    sbatch: Vec<OsString>,
}

#[pyfunction]
pub fn sweep(watch: &Bound<PyAny>, request: Request) -> PyResult<String> {
    let monitor = Monitor::default();
    let mut sweep = Sweep::default().seeds(request.seed, request.seeds).monitor(&monitor);
    for program in request.programs {
        sweep = match program {
            Program::Named(name) => sweep.program(&name),
            Program::Source { name, text } => sweep.source(&name, &text),
        };
    }
    for (name, values) in request.params {
        sweep = sweep.param(&name, &values).map_err(exception)?;
    }
    for (name, input) in request.inputs {
        sweep = match input {
            Input::Path(path) => sweep.input_file(&name, path),
            Input::Bytes(parts) => sweep.input_bytes(&name, joined(watch.py(), &parts)?),
        };
    }
    sweep = request.patterns.iter().fold(sweep, |sweep, pattern| sweep.pattern(pattern));
    sweep = request.max_steps.into_iter().fold(sweep, Sweep::max_steps);
    sweep = request.output.into_iter().fold(sweep, Sweep::output);
    if let Some(Cluster { mesh, shards, throttle, threads, sbatch }) = request.slurm {
        sweep = sweep.slurm(Slurm { mesh, shards, throttle, threads, sbatch });
    }
    watched(watch, &monitor, || Ok(sweep.run()?.to_string()))
}
