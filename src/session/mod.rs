//! From a program, its options and its input files to a machine and its report.

mod assumptions;
mod bug;
pub mod bundled;
mod compiled;
mod error;
mod files;
mod inputs;
#[cfg(feature = "cli")]
mod interrupt;
mod library;
mod listing;
mod monitor;
mod outcome;
#[cfg(feature = "tools")]
mod outputs;
mod profile;
pub mod readable;
mod report;
mod script;

pub use assumptions::refusal;
pub use bug::{FAULT_IN_MESH, advance, guarded, silence_panics};
pub use compiled::{Compiled, with_patterns};
pub use error::{Error, ErrorKind, Exit};
#[cfg(feature = "cli")]
pub use files::{files_in, is_mesh_file};
pub use files::{mesh_files, read_source};
pub use inputs::{InputFile, choose, read_inputs};
#[cfg(feature = "cli")]
pub use interrupt::{exit_on_ctrl_c, interrupt_on_ctrl_c};
pub(crate) use library::with_stack;
pub use library::{Program, Run, Value};
pub use listing::{Listing, ParamListing};
pub use monitor::Monitor;
pub use outcome::{Outcome, failure, finish, text_trace};
#[cfg(feature = "tools")]
pub use outputs::{array_shape, write_output};

pub use report::{CheckResult, PhaseFigures, PramFigures, QueuePeak, Report, RunStatus, Seconds};

pub use profile::Profile;

pub use script::{Script, import};

use crate::machine::{Machine, Settings};
use std::path::PathBuf;

/// Enough stack to parse and run any program within the limits. Only touched pages take memory.
pub const RUN_STACK_BYTES: usize = 16 << 20;

/// Reads the input files, compiles the script and sets a machine up to run it.
pub fn start(script: &Script, options: &Options) -> Result<Machine, Error> {
    let compiled = script.compile(&options.params, &read_inputs(&options.inputs)?)?;
    compiled.start(options.pattern.as_deref(), options.settings())
}

/// What a run is given besides its program.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Names and values as typed.
    pub params: Vec<(String, String)>,
    pub inputs: Vec<NamedPath>,
    /// `NAME`, or `INPUT=NAME`.
    pub pattern: Option<String>,
    pub seed: u64,
    pub max_steps: Option<u64>,
    /// Without one, each run has a `Control` of its own.
    pub monitor: Option<Monitor>,
}

impl Options {
    pub fn settings(&self) -> Settings {
        let control = self.monitor.as_ref().map(|it| it.control.clone()).unwrap_or_default();
        Settings { seed: self.seed, max_steps: self.max_steps, control, ..Settings::default() }
    }
}

/// `[NAME=]FILE`.
#[derive(Clone, Debug)]
pub struct NamedPath {
    pub name: Option<String>,
    pub path: PathBuf,
}

impl From<std::ffi::OsString> for NamedPath {
    /// A file whose own name has an `=`, such as `n=8.txt`, is itself if it exists.
    fn from(argument: std::ffi::OsString) -> Self {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let whole = PathBuf::from(argument);
        match whole.to_str().and_then(|text| text.split_once('=')) {
            Some((name, path)) if !name.is_empty() && is_name(name) && !whole.exists() => {
                Self { name: Some(name.into()), path: path.into() }
            }
            _ => Self { name: None, path: whole },
        }
    }
}
