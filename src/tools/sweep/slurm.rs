//! A sweep as a Slurm job array: each task runs one `--shard` into a file of its own.

use super::{Plan, Shard, Store, Table};
use crate::data::{self, counted};
use crate::machine::Control;
use crate::source::Diagnostic;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// How often a shard is submitted without giving any new row, before the sweep gives up.
const ATTEMPTS: usize = 3;
const POLL: Duration = Duration::from_millis(50);
/// Between two readings of the shards' files; longer if they are large.
const LEAST_PAUSE: Duration = Duration::from_secs(1);

pub struct Cluster<'a> {
    /// For the shards' tables and logs; the nodes must see it at the same path.
    pub folder: PathBuf,
    pub shards: usize,
    /// `mesh sweep` and the arguments that define the plan.
    pub command: Vec<OsString>,
    /// More options for `sbatch`.
    pub options: &'a [OsString],
    pub control: &'a Control,
    pub say: &'a dyn Fn(&str),
    /// Is told how many runs are still missing.
    pub progress: &'a dyn Fn(usize),
}

impl Cluster<'_> {
    /// Submits the shards that lack rows, again and again until none does or it is interrupted.
    pub fn run(&self, plan: &Plan, store: &mut Store) -> Result<(), Diagnostic> {
        let mut fruitless = 0;
        let mut before = usize::MAX;
        loop {
            let missing = self.gather(plan, store)?;
            if missing == 0 {
                self.clear();
                return Ok(());
            }
            if self.control.is_interrupted() {
                return Ok(());
            }
            fruitless = if missing < before { 0 } else { fruitless + 1 };
            before = missing;
            let is_short = |shard: &Shard| !store.missing(&plan.runs(Some(*shard))).is_empty();
            let short: Vec<Shard> = self.shards().filter(is_short).collect();
            if fruitless == ATTEMPTS {
                let log = self.file(short[0].number, "log");
                return Err(Diagnostic::new(format!(
                    "shard {} gave no more rows in {ATTEMPTS} attempts, and {} missing",
                    short[0],
                    counted(missing, "run") + if missing == 1 { " is" } else { " are" },
                ))
                .hint(format!(
                    "see {}; the same command submits only what is missing",
                    log.display()
                )));
            }
            self.prepare(&short, plan, store)?;
            self.submit(&short, plan, store)?;
        }
    }

    fn shards(&self) -> impl Iterator<Item = Shard> + '_ {
        (1..=self.shards).map(|number| Shard { number, of: self.shards })
    }

    fn file(&self, shard: impl std::fmt::Display, extension: &str) -> PathBuf {
        self.folder.join(format!("{shard}-of-{}.{extension}", self.shards))
    }

    /// Takes the rows that the shards have written so far, and counts the runs that have none.
    fn gather(&self, plan: &Plan, store: &mut Store) -> Result<usize, Diagnostic> {
        for shard in self.shards() {
            // A file that is lost or spoilt only means that its runs are still missing.
            if let Ok(table) = Table::read(&self.file(shard.number, "csv")) {
                store.gather(&table, plan)?;
            }
        }
        let missing = store.missing(&plan.runs(None)).len();
        (self.progress)(missing);
        Ok(missing)
    }

    /// Writes the script, and gives each shard the rows that it need not make again.
    fn prepare(&self, shards: &[Shard], plan: &Plan, store: &Store) -> Result<(), Diagnostic> {
        let name = self.folder.display().to_string();
        std::fs::create_dir_all(&self.folder)
            .map_err(|error| data::cannot("write", &name, &error))?;
        for &shard in shards {
            let (path, runs) = (self.file(shard.number, "csv"), plan.runs(Some(shard)));
            let mut own = Store::open(&path, plan, &runs)?;
            own.gather(&store.table_of(runs), plan)?;
        }
        let mut script = b"#!/bin/sh\nexec".to_vec();
        for word in &self.command {
            script.push(b' ');
            script.extend(shell_word(word));
        }
        let shards = self.shards;
        script.extend(format!(" \\\n  --shard \"$SLURM_ARRAY_TASK_ID/{shards}\"").bytes());
        script.extend(b" --threads \"${SLURM_CPUS_PER_TASK:-1}\" --output=");
        script.extend(shell_word(self.folder.as_os_str()));
        script.extend(format!("\"/$SLURM_ARRAY_TASK_ID-of-{shards}.csv\"\n").bytes());
        data::write_file(&self.file("job", "sh"), &script)
    }

    /// Returns when the job has ended, however it went.
    fn submit(&self, shards: &[Shard], plan: &Plan, store: &mut Store) -> Result<(), Diagnostic> {
        let numbers: Vec<String> = shards.iter().map(|shard| shard.number.to_string()).collect();
        let array = match shards.len() == self.shards {
            true => format!("1-{}", self.shards),
            false => numbers.join(","),
        };
        let folder = self.folder.display().to_string().replace('%', "%%");
        let mut sbatch = Command::new("sbatch")
            .arg("--job-name=mesh-sweep")
            .args(self.options)
            .args(["--parsable", "--wait", &format!("--array={array}")])
            .arg(format!("--output={folder}/%a-of-{}.log", self.shards))
            .arg(Path::new(".").join(self.file("job", "sh")))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| {
                Diagnostic::new(format!("cannot start `sbatch`: {error}"))
                    .hint("use --slurm on a machine that can submit Slurm jobs, or leave it out")
            })?;
        let mut reply = String::new();
        if let Some(out) = sbatch.stdout.as_mut() {
            _ = BufReader::new(out).read_line(&mut reply);
        }
        let job: String = reply.trim().chars().take_while(char::is_ascii_digit).collect();
        if job.is_empty() {
            _ = sbatch.wait();
            return Err(Diagnostic::new("`sbatch` did not accept the job").hint(
                "its own message is above; pass it options as in --sbatch=--partition=short",
            ));
        }
        (self.say)(&format!("submitted Slurm job {job}: shards {array} of {}", self.shards));

        let waited = self.wait(&mut sbatch, &job, plan, store);
        // Stopping `sbatch`, as Ctrl-C does too, leaves its job behind.
        if self.control.is_interrupted() || waited.is_err() {
            _ = Command::new("scancel").arg(&job).status();
        }
        _ = sbatch.kill();
        _ = sbatch.wait();
        waited
    }

    fn wait(
        &self,
        sbatch: &mut Child,
        job: &str,
        plan: &Plan,
        store: &mut Store,
    ) -> Result<(), Diagnostic> {
        let mut next_look = Instant::now() + LEAST_PAUSE;
        while matches!(sbatch.try_wait(), Ok(None)) && !self.control.is_interrupted() {
            std::thread::sleep(POLL);
            let start = Instant::now();
            if start >= next_look {
                // `sbatch` may take half a minute to notice the end, so ask once the rows are in.
                if self.gather(plan, store)? == 0 && has_ended(job) {
                    break;
                }
                next_look = Instant::now() + LEAST_PAUSE.max(20 * start.elapsed());
            }
        }
        Ok(())
    }

    /// Removes the files that this sweep made, and the folder if that leaves it empty.
    fn clear(&self) {
        let files =
            self.shards().flat_map(|it| ["csv", "log"].map(|kind| self.file(it.number, kind)));
        for file in files.chain([self.file("job", "sh")]) {
            _ = std::fs::remove_file(file);
        }
        _ = std::fs::remove_dir(&self.folder);
    }
}

fn has_ended(job: &str) -> bool {
    let listing = Command::new("squeue").args(["--noheader", "--jobs", job]).output();
    listing.is_ok_and(|listing| listing.status.success() && listing.stdout.is_empty())
}

/// One word of a shell command, whatever is in it.
pub fn shell_word(word: &OsStr) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=./,:".contains(byte);
    if !word.is_empty() && word.as_encoded_bytes().iter().all(is_plain) {
        return word.as_encoded_bytes().into();
    }
    let pieces: Vec<&[u8]> = word.as_encoded_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
}
