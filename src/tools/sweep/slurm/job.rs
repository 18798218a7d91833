//! One job array, and the commands of Slurm that submit, watch and cancel it.

use crate::source::Diagnostic;
use std::ffi::OsString;
use std::process::{Command, Stdio};

/// The states from which a task never comes back.
const ENDED: [&str; 10] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "TIMEOUT",
];

/// A number names a job only within its cluster.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Job {
    number: u64,
    cluster: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// No task runs, for Slurm's reason.
    Pending(String),
    Running,
    Ended,
    /// Slurm does not answer, which says nothing about the job.
    Unknown(String),
}

impl Job {
    pub fn submit(arguments: &[OsString]) -> Result<Self, Diagnostic> {
        let mut sbatch = client("sbatch");
        let reply = sbatch.arg("--parsable").args(arguments).stderr(Stdio::inherit()).output();
        let reply = reply.map_err(|error| {
            Diagnostic::new(format!("cannot start `sbatch`: {error}"))
                .hint("use --slurm on a machine that can submit Slurm jobs, or leave it out")
        })?;
        // A site's wrapper may print lines of its own around `NUMBER` or `NUMBER;CLUSTER`.
        let job = String::from_utf8_lossy(&reply.stdout).lines().rev().find_map(|line| {
            let mut parts = line.trim().split(';');
            let number = parts.next()?.parse().ok()?;
            Some(Self { number, cluster: parts.next().map(String::from) })
        });
        job.ok_or_else(|| {
            Diagnostic::new("`sbatch` did not accept the job")
                .hint("its own message is above; pass it options as in --sbatch=--partition=short")
        })
    }

    /// `script` is the file name of the job's script. Slurm uses numbers again, so a job that runs
    /// another script is somebody else's, and this one has ended.
    pub fn state(&self, script: &str) -> State {
        let mut squeue = self.client("squeue");
        squeue.args(["--noheader", "--all", "--states=all", "--format=%T|%r|%o"]);
        let reply = match squeue.arg(format!("--jobs={}", self.number)).output() {
            Ok(reply) => reply,
            Err(error) => return State::Unknown(format!("cannot start `squeue`: {error}")),
        };
        let complaint = String::from_utf8_lossy(&reply.stderr);
        if complaint.contains("Invalid job id") {
            return State::Ended;
        } else if !reply.status.success() {
            return State::Unknown(complaint.trim().into());
        }
        let mut state = State::Ended;
        for line in String::from_utf8_lossy(&reply.stdout).lines().map(str::trim) {
            let mut fields = line.splitn(3, '|');
            let task = fields.next().unwrap_or_default();
            let reason = fields.next().unwrap_or_default();
            let is_foreign = fields.next().is_some_and(|command| !command.ends_with(script));
            if is_foreign
                || line.is_empty()
                || line.starts_with("CLUSTER:")
                || ENDED.contains(&task)
            {
                continue;
            } else if task != "PENDING" {
                return State::Running;
            }
            state = State::Pending(reason.into());
        }
        state
    }

    /// Tells whether Slurm took the request.
    pub fn cancel(&self) -> bool {
        self.client("scancel").arg(self.number.to_string()).status().is_ok_and(|it| it.success())
    }

    fn client(&self, name: &str) -> Command {
        let mut command = client(name);
        // These variables hold the user's own filters, which could hide the job.
        let prefix = format!("{}_", name.to_uppercase());
        for (variable, _) in std::env::vars_os() {
            if variable.as_encoded_bytes().starts_with(prefix.as_bytes()) {
                command.env_remove(variable);
            }
        }
        command.args(self.cluster.iter().flat_map(|cluster| ["-M", cluster]));
        command
    }
}

impl std::fmt::Display for Job {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "Slurm job {}", self.number)?;
        self.cluster.iter().try_for_each(|cluster| write!(out, " on {cluster}"))
    }
}

fn client(name: &str) -> Command {
    let mut command = Command::new(name);
    command.stdin(Stdio::null());
    // Ctrl-C must not stop `sbatch` between submitting a job and telling its number.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

/// Takes out of the user's options for `sbatch` those that would defeat the sweep's own, and gives
/// the K of an `--array=…%K` among them.
pub fn sift(options: &[OsString]) -> (Vec<OsString>, Option<u32>) {
    let mut kept = Vec::new();
    let mut throttle = None;
    let mut options = options.iter();
    while let Some(option) = options.next() {
        let array = match &*option.to_string_lossy() {
            // The first would hide the job's number; the second, its progress.
            "-Q" | "--qu" | "--qui" | "--quie" | "--quiet" | "-W" | "--wait" => continue,
            "-a" | "--array" => options.next(),
            text if text.starts_with("-a") || text.starts_with("--array=") => Some(option),
            _ => {
                kept.push(option.clone());
                continue;
            }
        };
        throttle = array.and_then(|it| it.to_str()?.rsplit_once('%')?.1.parse().ok());
    }
    (kept, throttle)
}
