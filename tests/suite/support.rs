//! Driving the `mesh` binary as a user does, and running source text in this process.

#![allow(dead_code)]

use meshlang::machine::Machine;
use meshlang::session::{self, Error, Options, Script};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Runs source text to its end, with these parameters. A failed check is an error.
pub fn run_source(text: &str, params: &[(&str, &str)]) -> Result<Machine, Error> {
    let params = params.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let script = Script::from_text("test", text)?;
    let mut machine = session::start(&script, &Options { params, ..Options::default() })?;
    session::finish(&mut machine, None).into_result()?;
    Ok(machine)
}

/// The last column of the output with this name: the value of a plain variable.
#[track_caller]
pub fn column(machine: &Machine, name: &str) -> Vec<i64> {
    let output = machine.program().outputs.iter().find(|output| output.name == name).unwrap();
    machine.output(output).unwrap().columns.pop().unwrap()
}

/// For a property test that tries the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A temporary folder in which `mesh` runs.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    /// Writes one value per line.
    pub fn write_lines(&self, name: &str, values: impl IntoIterator<Item: ToString>) -> &Self {
        self.write(name, values.into_iter().map(|it| it.to_string() + "\n").collect::<String>())
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every number in a text file.
    pub fn numbers<T: std::str::FromStr<Err: std::fmt::Debug>>(&self, name: &str) -> Vec<T> {
        self.read(name).split_whitespace().map(|word| word.parse().unwrap()).collect()
    }

    /// `mesh` with these arguments, split at spaces, ready to start.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mesh"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("NO_COLOR", "1");
        command
    }

    pub fn mesh(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn mesh_with_stdin(&self, arguments: &str, input: &str) -> Ran {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap().into()
        })
    }

    /// The report of `mesh run ARGUMENTS --json`, which must succeed.
    #[track_caller]
    pub fn report(&self, arguments: &str) -> Value {
        self.mesh(&format!("run {arguments} --json")).exits(0).json()
    }
}

/// Runs `mesh` in an empty folder.
pub fn mesh(arguments: &str) -> Ran {
    Folder::new().mesh(arguments)
}

/// The report of `mesh run ARGUMENTS --json` in an empty folder.
#[track_caller]
pub fn report(arguments: &str) -> Value {
    Folder::new().report(arguments)
}

/// A file of the public data kept beside the repository. Mark a test that needs one
/// `#[ignore = "needs ../shared"]`; `.ci/run` runs it.
#[track_caller]
pub fn shared(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

#[derive(Debug)]
pub struct Ran {
    /// −1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let code = output.status.code().unwrap_or(-1);
        Self { code, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "`{text}` is not in:\n{}", self.stderr);
        self
    }

    /// Asserts that standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "`{text}` is not in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
