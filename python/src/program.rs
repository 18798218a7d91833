//! Programs and their runs.

use crate::arrays::{Elements, Input, joined, lent};
use crate::exception;
use crate::watch::watched;
use meshlang::{Error, ErrorKind, Hunt, Monitor, Vertex};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use std::path::PathBuf;

#[pyclass(frozen, module = "meshlang._native")]
pub struct Program {
    program: meshlang::Program,
    monitor: Monitor,
}

#[pyclass(module = "meshlang._native")]
pub struct Run {
    run: meshlang::Run,
    monitor: Monitor,
}

/// All that is kept of a run once its machine is gone.
#[derive(IntoPyObject)]
struct Summary {
    report: String,
    text: String,
    printed: String,
    notes: Vec<String>,
    outputs: Vec<(String, Vec<Elements>)>,
    vertices: Vec<Name>,
    failure: Option<Failure>,
}

struct Failure(Error);

#[derive(IntoPyObject)]
enum Name {
    Int(i64),
    Text(String),
}

impl Program {
    fn new(program: meshlang::Program) -> Self {
        let monitor = Monitor::default();
        Self { program: program.monitor(&monitor), monitor }
    }
}

#[pymethods]
impl Program {
    #[staticmethod]
    fn load(py: Python, program: PathBuf) -> PyResult<Self> {
        py.detach(|| meshlang::Program::load(program)).map(Self::new).map_err(exception)
    }

    #[staticmethod]
    fn from_text(py: Python, name: &str, text: &str) -> PyResult<Self> {
        py.detach(|| meshlang::Program::from_text(name, text)).map(Self::new).map_err(exception)
    }

    fn is_current(&self) -> bool {
        self.program.is_current()
    }

    fn text(&self) -> &str {
        self.program.source()
    }

    fn given(
        &self,
        py: Python,
        params: Vec<(String, String)>,
        inputs: Vec<(String, Input)>,
        pattern: Option<&str>,
        seed: u64,
        max_steps: Option<u64>,
    ) -> PyResult<Self> {
        let mut program = self.program.clone().seed(seed);
        for (name, value) in params {
            program = program.param(&name, value);
        }
        for (name, input) in inputs {
            let given = match input {
                Input::Path(path) => py.detach(|| program.input_file(&name, path)),
                Input::Bytes(parts) => program.input_held(&name, joined(py, &parts)?),
            };
            program = given.map_err(exception)?;
        }
        if let Some(pattern) = pattern {
            program = program.pattern(pattern);
        }
        Ok(Self::new(max_steps.into_iter().fold(program, meshlang::Program::max_steps)))
    }

    fn run(&self, watch: &Bound<PyAny>) -> PyResult<Summary> {
        watched(watch, &self.monitor, || finished(&mut self.program.set_up()?))
    }

    fn start(&self, watch: &Bound<PyAny>) -> PyResult<Run> {
        let run = watched(watch, &self.monitor, || self.program.start())?;
        Ok(Run { run, monitor: self.monitor.clone() })
    }

    fn page(&self, watch: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        watched(watch, &self.monitor, || self.program.picture("run.html"))
    }

    fn draw(
        &self,
        watch: &Bound<PyAny>,
        path: PathBuf,
        steps: Vec<String>,
        colours: Vec<String>,
    ) -> PyResult<()> {
        watched(watch, &self.monitor, || self.program.draw(&path, &steps, &colours))
    }

    fn verify(&self, watch: &Bound<PyAny>) -> PyResult<String> {
        watched(watch, &self.monitor, || Ok(self.program.verify()?.json.to_string()))
    }

    fn hunt(
        &self,
        watch: &Bound<PyAny>,
        maximize: Option<String>,
        all: bool,
        budget: Option<u64>,
        vary: Option<String>,
        among: Option<String>,
    ) -> PyResult<String> {
        let hunt = Hunt { maximize, all, budget, vary, class: among };
        watched(watch, &self.monitor, || Ok(self.program.hunt(&hunt)?.to_string()))
    }
}

#[pymethods]
impl Run {
    fn step(&mut self, watch: &Bound<PyAny>, steps: u64) -> PyResult<bool> {
        watched(watch, &self.monitor, || self.run.step(steps))
    }

    fn finish(&mut self, watch: &Bound<PyAny>) -> PyResult<Summary> {
        watched(watch, &self.monitor, || finished(&mut self.run))
    }

    fn output(&self, watch: &Bound<PyAny>, name: &str) -> PyResult<Vec<Elements>> {
        let run = self.run.clone();
        watched(watch, &self.monitor, move || run.output_arrays(name).map(lent))
    }

    fn state(&self, name: &str) -> PyResult<Vec<Elements>> {
        self.run.state(name).map(lent).map_err(exception)
    }

    fn report(&self) -> String {
        report(&self.run)
    }

    fn text(&self) -> String {
        self.run.summary()
    }

    fn vertices(&self) -> Vec<Name> {
        vertices(&self.run)
    }

    fn copy(&self) -> Self {
        Self { run: self.run.clone(), monitor: self.monitor.clone() }
    }
}

/// A run that failed has a summary too, with those of its outputs that can still be evaluated.
fn finished(run: &mut meshlang::Run) -> Result<Summary, Error> {
    let failure = match run.finish() {
        Err(error) if error.kind() != ErrorKind::Wrong => return Err(error),
        ended => ended.err().map(Failure),
    };
    let output = |name: &str| Ok((name.into(), lent(run.output_arrays(name)?)));
    let outputs = run.output_names().into_iter().map(output);
    Ok(Summary {
        report: report(run),
        text: run.summary(),
        printed: run.printed(),
        notes: run.notes().to_vec(),
        outputs: outputs
            .filter(|it| it.is_ok() || failure.is_none())
            .collect::<Result<_, Error>>()?,
        vertices: vertices(run),
        failure,
    })
}

fn report(run: &meshlang::Run) -> String {
    serde_json::to_string(&run.report()).expect("a report has only string keys")
}

fn vertices(run: &meshlang::Run) -> Vec<Name> {
    let name = |vertex: &Vertex| match vertex {
        Vertex::Int(number) => Name::Int(*number),
        Vertex::Name(name) => Name::Text(name.to_string()),
    };
    run.vertices().iter().map(name).collect()
}

impl<'py> IntoPyObject<'py> for Failure {
    type Target = PyBaseException;
    type Output = Bound<'py, PyBaseException>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        Ok(exception(self.0).into_value(py).into_bound(py))
    }
}
