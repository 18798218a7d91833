//! From a program, its options and its input files to a machine and its report.

pub mod bundled;
mod error;
mod files;
mod report;

pub use error::{Error, Exit};
pub use files::{mesh_files, read_source};
pub use report::{CheckResult, PhaseFigures, PramFigures, QueuePeak, Report, Seconds};

use std::path::PathBuf;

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
