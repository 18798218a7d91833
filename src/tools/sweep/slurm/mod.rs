//! A sweep as a Slurm job array: each task runs one `--shard` into a file of its own.
//!
//! The array's number is kept beside those files, so a sweep that was killed finds it again, and no
//! two arrays ever write the same files.

mod job;
mod options;

pub use options::{MAX_SHARDS, SHARDS, Slurm};

use super::store::{self, Store};
use super::{Plan, Shard, Table};
use crate::data::{self, counted};
use crate::machine::Control;
use crate::source::{Diagnostic, printable};
use job::{Job, State};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How often a shard is submitted without giving any new row, before the sweep gives up.
const ATTEMPTS: usize = 3;
const POLL: Duration = Duration::from_millis(50);
/// Between two looks at the job and its files. The pause grows, since a cluster's controller is shared.
const PAUSES: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(500)..=Duration::from_secs(30);
const RECORD: &str = "job.json";
const LOCK: &str = "lock";

pub struct Cluster<'a> {
    /// For the shards' tables and logs; the nodes must see it at the same path.
    pub folder: PathBuf,
    pub shards: usize,
    /// The most tasks that run at one time.
    pub throttle: Option<u32>,
    /// For each task; without it, as many as Slurm gives the task processors.
    pub threads: Option<u16>,
    /// `mesh sweep` and the arguments that define the plan.
    pub command: Vec<OsString>,
    /// More options for `sbatch`.
    pub options: &'a [OsString],
    pub control: &'a Control,
    pub say: &'a dyn Fn(&str),
    /// Is told how many runs are still missing.
    pub progress: &'a dyn Fn(usize),
}

/// The array that was submitted last.
#[derive(serde::Serialize, serde::Deserialize)]
struct Record {
    job: Job,
    /// The script's file name, which holds the plan's fingerprint.
    script: String,
}

/// Where a sweep keeps its shards. The same command always gets the same folder.
pub fn folder(table: &Path, plan: &Plan) -> PathBuf {
    if data::is_standard_output(table) || !table.is_file() {
        return format!("sweep-{}.shards", plan.fingerprint()).into();
    }
    let mut folder = table.as_os_str().to_owned();
    folder.push(".shards");
    folder.into()
}

impl Cluster<'_> {
    /// Submits the shards that lack rows, again and again until none does or it is interrupted.
    pub fn run(&self, plan: &Plan, store: &mut Store) -> Result<(), Diagnostic> {
        std::fs::create_dir_all(&self.folder)
            .map_err(|error| data::cannot("write", &self.folder.display().to_string(), &error))?;
        let lock = store::lock(&self.folder.join(LOCK))?;
        self.pick_up(plan, store)?;
        let mut fruitless = 0;
        let mut before = usize::MAX;
        loop {
            let missing = self.gather(plan, store)?;
            if self.control.is_interrupted() {
                return Ok(());
            } else if missing == 0 {
                drop(lock);
                self.clear();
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
            let record = self.submit(&short, plan)?;
            self.follow(&record, plan, store)?;
        }
    }

    /// Sees an earlier command's array to its end, or cancels it if it is of another sweep.
    fn pick_up(&self, plan: &Plan, store: &mut Store) -> Result<(), Diagnostic> {
        let stored = std::fs::read(self.folder.join(RECORD)).unwrap_or_default();
        let Ok(record) = serde_json::from_slice::<Record>(&stored) else { return Ok(()) };
        match record.job.state(&record.script) {
            State::Ended => return Ok(()),
            _ if record.script == script_name(plan) => (self.say)(&format!(
                "picking up {}, which an earlier command submitted",
                record.job
            )),
            State::Unknown(why) => {
                let fact =
                    format!("cannot tell whether {} still writes the shards: {why}", record.job);
                return Err(Diagnostic::new(fact).hint("try again when Slurm answers"));
            }
            _ => {
                (self.say)("the array that an earlier command submitted is of another sweep");
                self.cancel(&record.job);
            }
        }
        self.follow(&record, plan, store)
    }

    fn shards(&self) -> impl Iterator<Item = Shard> + '_ {
        (1..=self.shards).map(|number| Shard { number, of: self.shards })
    }

    fn file(&self, shard: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("{shard}-of-{}.{extension}", self.shards))
    }

    /// The shards' files, also of an earlier array that had another number of them.
    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let is_shard = |name: &str| {
            let stem = name.strip_suffix(extension).unwrap_or_default();
            stem.replacen("-of-", "/", 1).parse::<Shard>().is_ok()
        };
        self.files_named(is_shard)
    }

    fn files_named(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let wanted = entries.filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
        wanted.map(|entry| entry.path()).collect()
    }

    /// Takes the rows that the shards have written so far, and counts the runs that have none.
    fn gather(&self, plan: &Plan, store: &mut Store) -> Result<usize, Diagnostic> {
        for file in self.files(".csv") {
            // A file that is lost or spoilt only means that its runs are still missing.
            if let Ok(table) = Table::read(&file) {
                store.gather(&table, plan)?;
            }
        }
        let missing = store.missing(&plan.runs(None)).len();
        (self.progress)(missing);
        Ok(missing)
    }

    /// Writes the script, and gives each shard the rows that it need not make again.
    fn prepare(&self, shards: &[Shard], plan: &Plan, store: &Store) -> Result<(), Diagnostic> {
        for &shard in shards {
            let runs = plan.runs(Some(shard));
            let mut own = Store::open(&self.file(shard.number, "csv"), plan, &runs)?;
            own.gather(&store.table_of(runs), plan)?;
        }
        let mut script = b"#!/bin/sh\nexec".to_vec();
        for word in &self.command {
            script.push(b' ');
            script.extend(shell_word(word));
        }
        let shards = self.shards;
        // Only the second is set for a task that has a whole node.
        let granted = "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}";
        let threads = self.threads.map_or(granted.into(), |threads| threads.to_string());
        script.extend(format!(" \\\n  --shard \"$SLURM_ARRAY_TASK_ID/{shards}\"").bytes());
        script.extend(format!(" --threads \"{threads}\" --output=").bytes());
        script.extend(shell_word(self.folder.as_os_str()));
        script.extend(format!("\"/$SLURM_ARRAY_TASK_ID-of-{shards}.csv\"\n").bytes());
        data::write_file(&self.folder.join(script_name(plan)), &script)
    }

    fn submit(&self, shards: &[Shard], plan: &Plan) -> Result<Record, Diagnostic> {
        let numbers: Vec<String> = shards.iter().map(|shard| shard.number.to_string()).collect();
        let array = match shards.len() == self.shards {
            true => format!("1-{}", self.shards),
            false => numbers.join(","),
        };
        let (options, throttle) = job::sift(self.options);
        let throttle = self.throttle.or(throttle).map_or(String::new(), |most| format!("%{most}"));
        let folder = self.folder.display().to_string().replace('%', "%%");
        let script = script_name(plan);

        // The last of two options wins, so the user's may replace these first ones.
        let mut arguments = vec![OsString::from("--job-name=mesh-sweep")];
        arguments.extend(self.threads.map(|threads| format!("--cpus-per-task={threads}").into()));
        arguments.extend(options);
        arguments.push(format!("--array={array}{throttle}").into());
        arguments.push(format!("--output={folder}/%a-of-{}.log", self.shards).into());
        arguments.push(Path::new(".").join(&self.folder).join(&script).into());
        let record = Record { job: Job::submit(&arguments)?, script };

        let text = serde_json::json!(record).to_string();
        data::write_file(&self.folder.join(RECORD), text.as_bytes())
            .inspect_err(|_| self.cancel(&record.job))?;
        (self.say)(&format!("submitted {}: shards {array} of {}", record.job, self.shards));
        Ok(record)
    }

    /// Returns when the job has ended, or has been cancelled because the sweep stops.
    fn follow(&self, record: &Record, plan: &Plan, store: &mut Store) -> Result<(), Diagnostic> {
        let job = &record.job;
        let begun = Instant::now();
        let mut told = State::Running;
        loop {
            let start = Instant::now();
            let state = job.state(&record.script);
            let missing = self.gather(plan, store).inspect_err(|_| self.cancel(job))?;
            match &state {
                State::Ended => return Ok(()),
                State::Unknown(_) if missing == 0 => return Ok(()),
                _ if state == told => {}
                // The scheduler has yet to look at it.
                State::Pending(reason) if reason == "None" => {}
                State::Pending(reason) => {
                    (self.say)(&printable(&format!("{job} is pending: {reason}")))
                }
                State::Unknown(why) => {
                    (self.say)(&printable(&format!("still waiting for {job}: {why}")))
                }
                State::Running => {}
            }
            told = state;

            let pause = (begun.elapsed() / 10).clamp(*PAUSES.start(), *PAUSES.end());
            let next_look = Instant::now() + pause.max(5 * start.elapsed());
            while Instant::now() < next_look {
                if self.control.is_interrupted() {
                    self.cancel(job);
                    return Ok(());
                }
                std::thread::sleep(POLL);
            }
        }
    }

    fn cancel(&self, job: &Job) {
        (self.say)(&match job.cancel() {
            true => format!("cancelled {job}"),
            false => format!("could not cancel {job}; the same command picks it up again"),
        });
    }

    /// Removes the files that sweeps made, and the folder if that leaves it empty.
    fn clear(&self) {
        let is_script = |name: &str| name.starts_with("job-") && name.ends_with(".sh");
        let others = self.files_named(|name| is_script(name) || [RECORD, LOCK].contains(&name));
        for file in [self.files(".csv"), self.files(".log"), others].concat() {
            _ = std::fs::remove_file(file);
        }
        _ = std::fs::remove_dir(&self.folder);
    }
}

fn script_name(plan: &Plan) -> String {
    format!("job-{}.sh", plan.fingerprint())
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
