//! The rows that a sweep has so far, and the file that keeps them through a kill.
//!
//! The file never holds a row that is not of this plan. If it did at the start, or anything else that
//! rewriting it would lose, it is first copied aside.

use super::plan::Plan;
use super::table::{Table, csv_lines};
use crate::data::{self, OutputFile};
use crate::source::Diagnostic;
use csv::StringRecord;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

pub struct Store {
    columns: Vec<String>,
    /// By the number of the run.
    rows: Vec<Option<StringRecord>>,
    destination: Destination,
    /// Where the file's earlier contents were put, if they could not all stay.
    pub set_aside: Option<PathBuf>,
}

enum Destination {
    /// Locked, and appended to as runs finish.
    File {
        path: PathBuf,
        file: File,
    },
    /// What cannot be rewritten gets its rows in order: `due` are the runs still to come, last first.
    Stream {
        out: OutputFile,
        due: Vec<usize>,
    },
    Nowhere,
}

impl Store {
    pub fn in_memory(plan: &Plan) -> Self {
        let (columns, rows) = (plan.columns().to_vec(), vec![None; plan.len()]);
        Self { columns, rows, destination: Destination::Nowhere, set_aside: None }
    }

    /// Takes up whatever rows of `plan` the file has. `runs` are those that are wanted of it.
    pub fn open(path: &Path, plan: &Plan, runs: &[usize]) -> Result<Self, Diagnostic> {
        let columns = plan.columns().to_vec();
        let mut rows = vec![None; plan.len()];
        let is_stream =
            data::is_standard_output(path) || fs::metadata(path).is_ok_and(|it| !it.is_file());
        // A compressed table could not be appended to, and creating it says so.
        if is_stream || data::is_packed(path) {
            let mut out = OutputFile::create(path)?;
            let result = out.write_all(&Table { columns: columns.clone(), rows: vec![] }.to_csv());
            data::written(out.name(), result)?;
            let destination =
                Destination::Stream { out, due: runs.iter().rev().copied().collect() };
            return Ok(Self { columns, rows, destination, set_aside: None });
        }

        let mut file = lock(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| cannot("read", path, &error))?;
        let mut set_aside = None;
        if !bytes.is_empty() {
            let (mut old, broken) = Table::parse(&bytes).ok_or_else(|| {
                Diagnostic::new(format!(
                    "{} exists, and is not a table made by `mesh sweep`",
                    path.display()
                ))
                .hint("name another file, or remove that one")
            })?;
            // A mended Mesh may do better.
            old.rows = old.rows.iter().filter(|row| !old.is_bug(row)).cloned().collect();
            let foreign = adopt(&old, plan, &mut rows);
            let is_used = |column: usize| old.rows.iter().any(|row| !row[column].is_empty());
            let mut lost_columns = (0..).zip(&old.columns).filter(|(_, it)| !columns.contains(it));
            if broken + foreign > 0 || lost_columns.any(|(column, _)| is_used(column)) {
                set_aside = Some(copy_aside(path, &bytes)?);
            }
        }
        let destination = Destination::File { path: path.into(), file };
        let mut store = Self { columns, rows, destination, set_aside };
        store.rewrite()?;
        Ok(store)
    }

    /// Those of `runs` that have no row yet.
    pub fn missing(&self, runs: &[usize]) -> Vec<usize> {
        runs.iter().copied().filter(|&run| self.rows[run].is_none()).collect()
    }

    pub fn add(&mut self, run: usize, row: StringRecord) -> Result<(), Diagnostic> {
        match &mut self.destination {
            Destination::File { path, file } => {
                file.write_all(&csv_lines([&row]))
                    .map_err(|error| cannot("write", path, &error))?;
                self.rows[run] = Some(row);
                Ok(())
            }
            Destination::Stream { out, due } => {
                self.rows[run] = Some(row);
                let ready = std::iter::from_fn(|| {
                    let row = self.rows[*due.last()?].as_ref()?;
                    due.pop();
                    Some(row)
                });
                let result = out.write_all(&csv_lines(ready));
                data::written(out.name(), result)
            }
            Destination::Nowhere => {
                self.rows[run] = Some(row);
                Ok(())
            }
        }
    }

    /// Adds the rows of another table that are of this plan and new, and gives the rest's number.
    pub fn gather(&mut self, table: &Table, plan: &Plan) -> Result<usize, Diagnostic> {
        let mut found = vec![None; self.rows.len()];
        let foreign = adopt(table, plan, &mut found);
        for (run, row) in found.into_iter().enumerate() {
            if let (Some(row), None) = (row, &self.rows[run]) {
                self.add(run, row)?;
            }
        }
        Ok(foreign)
    }

    /// The rows that these runs have, in order.
    pub fn table_of(&self, runs: impl IntoIterator<Item = usize>) -> Table {
        let rows = runs.into_iter().filter_map(|run| self.rows[run].clone()).collect();
        Table { columns: self.columns.clone(), rows }
    }

    /// Leaves the file in the order of the plan, and gives its table.
    pub fn finish(mut self) -> Result<Table, Diagnostic> {
        self.rewrite()?;
        let table = self.table_of(0..self.rows.len());
        if let Destination::Stream { out, .. } = self.destination {
            out.commit()?;
        }
        Ok(table)
    }

    fn rewrite(&mut self) -> Result<(), Diagnostic> {
        if let Destination::File { path, file } = &mut self.destination {
            let header = StringRecord::from(&self.columns[..]);
            data::write_file(
                path,
                &csv_lines([&header].into_iter().chain(self.rows.iter().flatten())),
            )?;
            *file = lock(path)?;
        }
        Ok(())
    }
}

/// Puts the rows of `table` that are of this plan in their places, and counts the others.
fn adopt(table: &Table, plan: &Plan, rows: &mut [Option<StringRecord>]) -> usize {
    let mut foreign = 0;
    for row in &table.rows {
        match plan.recognise(table, row) {
            Some((run, row)) => rows[run] = Some(row),
            None => foreign += 1,
        }
    }
    foreign
}

fn cannot(verb: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    data::cannot(verb, &path.display().to_string(), error)
}

pub(super) fn lock(path: &Path) -> Result<File, Diagnostic> {
    let file = File::options().read(true).append(true).create(true).open(path);
    let file = file.map_err(|error| cannot("write", path, &error))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Diagnostic::new(format!("another sweep is writing {}", path.display()))
                .hint("wait for it, or give this one a file of its own"))
        }
        // Some cluster file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// Writes `bytes` to `x.old.csv`, or to `x.old2.csv` if that is taken, and so on.
fn copy_aside(path: &Path, bytes: &[u8]) -> Result<PathBuf, Diagnostic> {
    let extension = path.extension().unwrap_or("csv".as_ref()).to_string_lossy();
    let mut aside = path.with_extension(format!("old.{extension}"));
    let mut number = 1;
    while aside.symlink_metadata().is_ok() {
        number += 1;
        aside = path.with_extension(format!("old{number}.{extension}"));
    }
    data::write_file(&aside, bytes)?;
    Ok(aside)
}
