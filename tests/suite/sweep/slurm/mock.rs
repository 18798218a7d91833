//! `--slurm` against shell scripts in place of `sbatch`, `squeue` and `scancel`.

use crate::support::{Folder, Ran};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

const SWEEP: &str = "sweep odd_even -p n=2,3 --slurm --shards 2";

/// Job 7 on the cluster `far` is pending until a file `go` exists, and then runs when it is asked
/// about. Every call is noted in `calls`.
const MOCKS: [(&str, &str); 3] = [
    ("sbatch", "for script; do :; done; echo \"$script\" >job; echo Welcome; echo '7;far'"),
    ("scancel", "rm job"),
    (
        "squeue",
        "[ -e down ] && { rm down; echo 'Unable to contact slurm controller' >&2; exit 1; }
         [ -e job ] || { echo 'Invalid job id specified' >&2; exit 1; }
         echo 'CLUSTER: far'
         [ -e go ] || { echo \"PENDING|Priority|$(cat job)\"; exit; }
         for task in 1 2; do SLURM_ARRAY_TASK_ID=$task sh \"$(cat job)\" >&2; done
         echo \"COMPLETED|None|$(cat job)\"; rm job",
    ),
];

struct Site(Folder);

impl Site {
    fn new() -> Self {
        let folder = Folder::new();
        for (name, body) in MOCKS {
            let path = format!("bin/{name}");
            folder.write(&path, format!("#!/bin/sh\necho {name} \"$@\" >>calls\n{body}\n"));
            std::fs::set_permissions(folder.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
        }
        Self(folder)
    }

    fn command(&self, options: &str) -> Command {
        let mut command = self.0.command(&format!("{SWEEP} {options}"));
        let path = std::env::var("PATH").unwrap();
        command.env("PATH", format!("{}:{path}", self.0.path("bin").display()));
        command
    }

    /// A sweep that has said why its job is pending.
    fn pending(&self, options: &str) -> Child {
        let mut command = self.command(options);
        let mut sweep = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(sweep.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "Slurm job 7 on far is pending: Priority"));
        sweep
    }

    fn finish(&self, options: &str) -> Ran {
        self.0.write("go", "");
        Ran::from(self.command(options).output().unwrap()).exits(0)
    }

    fn calls(&self, name: &str) -> Vec<String> {
        self.0.read("calls").lines().filter(|it| it.starts_with(name)).map(String::from).collect()
    }
}

fn stop(mut sweep: Child, signal: &str) -> Option<i32> {
    let kill = format!("kill -{signal} {}", sweep.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    sweep.wait().unwrap().code()
}

#[test]
fn ctrl_c_cancels_the_job_on_its_own_cluster() {
    let site = Site::new();
    assert_eq!(stop(site.pending("--sbatch=--clusters=far"), "INT"), Some(130));
    assert_eq!(site.calls("scancel"), ["scancel -M far 7"]);
    assert!(site.calls("squeue").iter().all(|call| call.starts_with("squeue -M far ")));
}

#[test]
fn after_a_kill_the_same_command_picks_the_array_up() {
    for (signal, output) in [("TERM", "-o out.csv"), ("KILL", "")] {
        let site = Site::new();
        stop(site.pending(output), signal);
        site.0.write("down", "");
        site.finish(output).says("picking up Slurm job 7 on far");
        assert_eq!(site.calls("sbatch").len(), 1);
        assert!(site.calls("scancel").is_empty());
    }
}

#[test]
fn another_sweep_cancels_the_array_that_would_write_its_files() {
    let site = Site::new();
    stop(site.pending("-o out.csv"), "KILL");
    stop(site.pending("-o out.csv --seeds 2"), "KILL");
    let calls = site.calls("s").into_iter().filter(|call| !call.starts_with("squeue"));
    let names: Vec<_> = calls.map(|call| call[..6].to_string()).collect();
    assert_eq!(names, ["sbatch", "scance", "sbatch"]);
}

#[test]
fn a_job_that_has_only_the_same_number_is_left_alone() {
    let site = Site::new();
    stop(site.pending("-o out.csv"), "KILL");
    site.0.write("job", "/home/other/simulation.sh");
    stop(site.pending("-o out.csv --seeds 2"), "KILL");
    assert!(site.calls("scancel").is_empty());
}

#[test]
fn silence_from_slurm_is_not_the_end_of_the_job() {
    let site = Site::new();
    site.0.write("down", "");
    site.finish("").says("still waiting for Slurm job 7 on far: Unable to contact");
    assert_eq!(site.calls("sbatch").len(), 1);
}

#[test]
fn throttles_and_threads_reach_the_array() {
    for throttle in ["--throttle 1", "--sbatch=--array=%1", "--sbatch=-a --sbatch=1-9%1"] {
        let site = Site::new();
        stop(site.pending(&format!("{throttle} --threads 3 --sbatch=--quiet")), "KILL");
        let call = &site.calls("sbatch")[0];
        assert!(call.contains(" --cpus-per-task=3 --array=1-2%1 --output="), "{call}");
        assert!(site.0.read(site.0.read("job").trim()).contains("--threads \"3\""));
    }
}
