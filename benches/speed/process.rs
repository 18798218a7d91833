//! Running one command under a time limit, in a scratch folder, and measuring it.

use serde_json::Value;
use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(40);
const REPEATS: usize = 3;
/// A run this long is steady enough, and is not repeated.
const LONG_SECONDS: f64 = 2.0;

pub struct Bench {
    folder: tempfile::TempDir,
    words: Vec<String>,
    failed: Cell<bool>,
}

pub struct Measured {
    pub wall: f64,
    pub peak_bytes: u64,
    /// Its standard output, if that is JSON.
    pub json: Value,
}

/// Otherwise, why there is no measurement.
pub type Outcome<T = Measured> = Result<T, String>;

impl Measured {
    /// The simulation alone where the program says how long that took; else the whole command.
    pub fn seconds(&self) -> f64 {
        let stated = &self.json["seconds"];
        stated["simulate"].as_f64().or(stated.as_f64()).unwrap_or(self.wall)
    }

    /// Nanoseconds per hop if packets are the work, else per processor-step; and that unit's name.
    pub fn cost(&self) -> (f64, &'static str) {
        let figure = |name: &str| self.json[name].as_f64().unwrap_or(0.0);
        let (processors, hops) = (figure("processors"), figure("hops"));
        let (work, unit) = match hops >= processors {
            true => (hops, "hop"),
            false => (processors * figure("steps").max(1.0), "processor-step"),
        };
        (1e9 * self.seconds() / work, unit)
    }
}

impl Bench {
    pub fn new(words: Vec<String>) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let bench = Self { folder, words, failed: Cell::new(false) };
        let variants = source("variants").read_dir().unwrap().map(|entry| entry.unwrap().path());
        for program in variants.chain([source("speed/input.mesh")]) {
            fs::copy(&program, bench.folder.path().join(program.file_name().unwrap())).unwrap();
        }
        bench
    }

    pub fn wants(&self, row: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| row.contains(word))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Marks the whole benchmark as failed.
    pub fn fail(&self, reason: String) -> String {
        self.failed.set(true);
        format!("FAILED: {reason}")
    }

    pub fn has_failed(&self) -> bool {
        self.failed.get()
    }

    /// `mesh` with these arguments, split at spaces. `MESH` names another build to measure.
    pub fn command(arguments: &str) -> Command {
        let binary = std::env::var_os("MESH").unwrap_or(env!("CARGO_BIN_EXE_mesh").into());
        let mut command = Command::new(binary);
        command.args(arguments.split_whitespace()).stdin(Stdio::null());
        command
    }

    /// The fastest of a few runs of `mesh`.
    pub fn mesh(&self, arguments: &str) -> Outcome {
        self.best(|| Self::command(arguments))
    }

    pub fn best(&self, command: impl Fn() -> Command) -> Outcome {
        let mut best = self.once(command())?;
        for _ in 1..if best.wall < LONG_SECONDS { REPEATS } else { 1 } {
            best = std::cmp::min_by(best, self.once(command())?, |a, b| {
                a.seconds().total_cmp(&b.seconds())
            });
        }
        Ok(best)
    }

    pub fn once(&self, command: Command) -> Outcome {
        self.attempt(command)
            .map_err(|(code, reason)| if code.is_some() { self.fail(reason) } else { reason })
    }

    /// On failure gives the exit status, or `None` past the time limit, and the reason.
    pub fn attempt(&self, mut command: Command) -> Result<Measured, (Option<i32>, String)> {
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.path(name));
        command.current_dir(self.folder.path());
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let start = Instant::now();
        let mut child =
            command.spawn().map_err(|error| (Some(-1), format!("{command:?}: {error}")))?;
        let (id, (running, ended)) = (child.id(), mpsc::channel::<()>());
        std::thread::spawn(move || {
            if ended.recv_timeout(TIME_LIMIT) == Err(RecvTimeoutError::Timeout) {
                let _ = child.kill();
            }
        });
        let (code, peak_bytes) = wait(id);
        let wall = start.elapsed();
        drop(running);
        if wall >= TIME_LIMIT {
            return Err((None, format!("over {} s", TIME_LIMIT.as_secs())));
        } else if code != 0 {
            let errors = fs::read_to_string(stderr).unwrap_or_default();
            let reason = errors.lines().find(|line| !line.is_empty()).unwrap_or("no message");
            return Err((Some(code), format!("exit {code}: {}", reason.trim())));
        }
        let json = serde_json::from_slice(&fs::read(stdout).unwrap()).unwrap_or_default();
        Ok(Measured { wall: wall.as_secs_f64(), peak_bytes, json })
    }

    /// Builds one of the C simulators, under its own name.
    pub fn compile(&self, c: &str) -> Outcome<()> {
        let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        compiler
            .args(["-O3", "-march=native", "-fopenmp", "-o", c])
            .arg(source(&format!("c/{c}.c")));
        self.once(compiler).map(drop)
    }

    /// Makes `name` with `input.mesh` and these arguments.
    pub fn make_input(&self, name: &str, arguments: &str) -> Outcome<()> {
        self.once(Self::command(&format!("run input.mesh {arguments} --output {name}"))).map(drop)
    }
}

/// A file under `benches/`.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(path)
}

/// A child's exit status and peak resident bytes, which the standard library does not give. The
/// peak starts from this process's own, so the benchmark never holds a large file in memory.
fn wait(child: u32) -> (i32, u64) {
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage) > 0);
        usage
    };
    let code = if libc::WIFEXITED(status) {
        libc::WEXITSTATUS(status)
    } else {
        128 + libc::WTERMSIG(status)
    };
    (code, usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 })
}
