//! `meshlang._native`: the library's API as Python objects. `_native.pyi` has their types.

mod arrays;
mod program;
mod sweep;
mod watch;

use meshlang::cli::{self, Allocator};
use meshlang::{ErrorKind, Listing};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use std::ffi::OsString;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

pyo3::import_exception!(meshlang._errors, Error);
pyo3::import_exception!(meshlang._errors, Failed);
pyo3::import_exception!(meshlang._errors, Refused);

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        arrays::Elements,
        bundled, main,
        program::{Program, Run},
        sweep::sweep,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}

/// The `mesh` command; gives its exit status.
#[pyfunction]
fn main(py: Python, mesh: Vec<OsString>, arguments: Vec<OsString>) -> Option<u8> {
    let exit = py.detach(|| cli::main_with(mesh, arguments));
    // An `ExitCode` does not tell its number.
    (0..=u8::MAX).find(|&status| exit == ExitCode::from(status))
}

#[pyfunction]
fn bundled(py: Python) -> PyResult<String> {
    Ok(serde_json::json!(py.detach(Listing::bundled).map_err(exception)?).to_string())
}

fn exception(error: meshlang::Error) -> PyErr {
    // Python puts the exception's name where the message has its mark.
    let text = error.to_string();
    let text = text.trim().trim_start_matches("× ").to_string();
    match error.kind() {
        ErrorKind::Wrong => Failed::new_err(text),
        ErrorKind::Refused => Refused::new_err(text),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(text),
        _ => Error::new_err(text),
    }
}
