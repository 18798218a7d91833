//! `--slurm`. The tests that need a cluster are ignored; `.ci/slurm` starts one and runs them.

#[cfg(unix)]
mod mock;

use crate::support::{Folder, Ran};

const SWEEP: &str = "sweep greedy it's$(a)%j.mesh -p n=2,3,13 --seeds 2";

fn folder_and_table() -> (Folder, String) {
    let folder = Folder::new();
    let table = folder.write("it's$(a)%j.mesh", super::TIMED).mesh(SWEEP).exits(1).stdout;
    (folder, table)
}

#[test]
fn without_slurm_it_says_so() {
    let folder = Folder::new();
    let ran: Ran = folder
        .command("sweep greedy --slurm")
        .env("PATH", folder.path(""))
        .output()
        .unwrap()
        .into();
    ran.exits(2).says("cannot start `sbatch`");
}

#[test]
#[ignore = "needs Slurm"]
fn an_array_gives_the_same_table() {
    let (folder, table) = folder_and_table();
    folder
        .mesh(&format!("{SWEEP} --slurm --shards 3 -o o'ut%j.csv"))
        .exits(1)
        .says("shards 1-3 of 3");
    assert_eq!(folder.read("o'ut%j.csv"), table);
    assert!(!folder.path("o'ut%j.csv.shards").exists());
}

#[test]
#[ignore = "needs Slurm"]
fn a_shard_that_is_lost_is_run_again_alone() {
    // The shell of the second task dies the first time that it starts.
    let (folder, table) = folder_and_table();
    let real = std::process::Command::new("sh").args(["-c", "command -v sbatch"]).output().unwrap();
    let wrapper = format!(
        "#!/bin/sh\nmkdir once 2>/dev/null && sed -i '1a [ $SLURM_ARRAY_TASK_ID != 2 ] || kill -9 $$' out.csv.shards/*.sh\n\
         exec {} \"$@\"\n",
        String::from_utf8_lossy(&real.stdout).trim()
    );
    folder.write("bin/sbatch", wrapper);
    assert!(
        std::process::Command::new("chmod")
            .arg("+x")
            .arg(folder.path("bin/sbatch"))
            .status()
            .unwrap()
            .success()
    );
    let path = format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = folder.command(&format!("{SWEEP} --slurm --shards 3 -o out.csv"));
    let ran: Ran = command.env("PATH", path).output().unwrap().into();
    ran.exits(1).says("shards 1-3 of 3").says("shards 2 of 3");
    assert_eq!(folder.read("out.csv"), table);
}

#[test]
#[ignore = "needs Slurm"]
fn only_the_shards_that_lack_rows_are_submitted() {
    let (folder, table) = folder_and_table();
    folder.mesh(&format!("{SWEEP} --shard 1/2 -o out.csv")).exits(1);
    let ran = folder.mesh(&format!("{SWEEP} --slurm --shards 2 -o out.csv")).exits(1);
    assert_eq!(ran.says("shards 2 of 2").stderr.matches("submitted").count(), 1);
    assert_eq!(folder.read("out.csv"), table);
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_that_is_not_accepted_is_an_error() {
    let ran = Folder::new().mesh("sweep greedy --slurm --sbatch=--partition=none -o out.csv");
    ran.exits(2).says("did not accept");
}

#[test]
#[ignore = "needs Slurm"]
fn options_for_sbatch_are_honoured() {
    let (folder, table) = folder_and_table();
    let options = "--sbatch=--quiet --sbatch=--exclusive --throttle 1 --sbatch=--begin=now+3";
    let ran = folder.mesh(&format!("{SWEEP} --slurm --shards 2 {options}")).exits(1);
    assert_eq!(ran.says("is pending: BeginTime").stdout, table);
}

#[test]
#[ignore = "needs Slurm"]
fn a_killed_sweep_picks_its_array_up_again() {
    use std::io::BufRead;
    let (folder, table) = folder_and_table();
    let sweep = format!("{SWEEP} --slurm --shards 2 -o out.csv --sbatch=--begin=now+5");
    let mut first = folder.command(&sweep).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(first.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("submitted")));
    first.kill().unwrap();
    first.wait().unwrap();
    let second = folder.mesh(&sweep).exits(1).says("picking up");
    assert!(!second.stderr.contains("shards 1-2"), "{}", second.stderr);
    assert_eq!(folder.read("out.csv"), table);
}
