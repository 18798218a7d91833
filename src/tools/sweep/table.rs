//! A sweep's table, and its form as CSV.
//!
//! Users keep these files. Columns are found by name, so that a later release may add some: only
//! the parameters are known by place, between `program` and `pattern`.

use crate::data;
use crate::source::Diagnostic;
use csv::StringRecord;
use serde_json::Value;
use std::borrow::Cow;
use std::path::Path;

pub const PROGRAM: &str = "program";
pub const PATTERN: &str = "pattern";
pub const SEED: &str = "seed";
pub const STATUS: &str = "status";
pub const REASON: &str = "reason";
pub const PROCESSORS: &str = "processors";
/// Changes with the program, its imports, its input files and the step limit. It comes last, so a
/// row that was cut short has lost it.
pub const FINGERPRINT: &str = "fingerprint";
pub const FIXED_COLUMNS: [&str; 7] =
    [PROGRAM, PATTERN, SEED, STATUS, REASON, PROCESSORS, FINGERPRINT];

pub const OK: &str = "ok";
pub const FAILED: &str = "failed";

const FAILURES_SHOWN: usize = 5;

/// About ten times the table of the largest sweep allowed.
const MAX_TABLE_BYTES: u64 = 1 << 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<StringRecord>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let table = Self::parse(&data::read_bytes(path, MAX_TABLE_BYTES)?);
        table.map(|(table, _)| table).ok_or_else(|| {
            Diagnostic::new(format!("{} is not a table made by `mesh sweep`", path.display()))
                .hint("such a table has the columns `program`, `pattern`, `seed`, `status` and `fingerprint`")
        })
    }

    /// The table, and how many of its lines are not rows; `None` if the file is something else.
    /// A last line that a kill cut short is not counted.
    pub fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        let text = data::decode(bytes);
        // Spreadsheets save with the separator of their locale.
        let (before, after) = text.lines().next()?.split_once(PROGRAM)?;
        let delimiter = after.trim_start_matches('"').bytes().next()?;
        if !b",;\t".contains(&delimiter) {
            return None;
        }
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .flexible(true)
            .from_reader(text.as_bytes());
        // pandas and R put the rows' numbers first, and pandas does so again each time.
        let labels = before.bytes().filter(|&byte| byte == delimiter).count();
        let header = reader.headers().ok()?;
        let is_label = |name: &str| name.is_empty() || name.starts_with("Unnamed: ");
        if !header.iter().take(labels).all(is_label) || header.get(labels) != Some(PROGRAM) {
            return None;
        }
        let columns = header.iter().skip(labels).map(String::from).collect();
        let mut table = Self { columns, rows: Vec::new() };
        [PATTERN, SEED, STATUS].iter().try_for_each(|name| table.column(name).map(drop))?;
        let fingerprint = table.column(FINGERPRINT)?;
        let (mut broken, mut last_is_broken) = (0, false);
        for row in reader.into_records() {
            let mut row = row.ok()?;
            if delimiter != b',' {
                row = row.iter().skip(labels).map(with_decimal_point).collect();
            } else if labels > 0 {
                row = row.iter().skip(labels).collect();
            }
            last_is_broken =
                row.len() != table.columns.len() || row[fingerprint].len() < FINGERPRINT_LENGTH;
            if !last_is_broken {
                table.rows.push(row);
            } else if row.iter().any(|cell| !cell.is_empty()) {
                broken += 1;
            } else {
                last_is_broken = false;
            }
        }
        Some((table, broken - usize::from(last_is_broken && !text.ends_with('\n'))))
    }

    /// The rows of all the tables, each run once. Shards that are given in order come out in the
    /// order of the whole sweep.
    pub fn merge(tables: Vec<Self>) -> Result<Self, Diagnostic> {
        let union = |part: fn(&Self) -> &[String]| -> indexmap::IndexSet<String> {
            tables.iter().flat_map(part).cloned().collect()
        };
        let mut columns = indexmap::indexset! { PROGRAM.to_string() };
        columns.extend(union(Self::parameters));
        columns.extend(union(|table| &table.columns).into_iter().filter(|it| it != FINGERPRINT));
        columns.insert(FINGERPRINT.into());
        let mut merged = Self { columns: columns.into_iter().collect(), rows: Vec::new() };

        let longest = tables.iter().map(|table| table.rows.len()).max().unwrap_or(0);
        let mut seen = rustc_hash::FxHashSet::default();
        let mut versions = rustc_hash::FxHashMap::default();
        for (index, table) in (0..longest).flat_map(|k| tables.iter().map(move |table| (k, table)))
        {
            let Some(row) = table.rows.get(index) else { continue };
            let (program, version) = (table.cell(row, PROGRAM), table.cell(row, FINGERPRINT));
            if *versions.entry(program).or_insert(version) != version {
                return Err(Diagnostic::new(format!("the tables hold two versions of `{program}`"))
                    .hint("its text, an import or an input file changed between the sweeps; run them again"));
            }
            // A row that another program has only respelt is the same row.
            let whole = table.rearranged(row, &merged.columns);
            let spelling = whole.iter().map(plain).collect::<Vec<_>>().join("\n");
            if seen.insert(table.key(row)) & seen.insert(spelling) {
                merged.rows.push(whole);
            }
        }
        Ok(merged)
    }

    /// Writes the table, unless that would lose a file's contents: only a table whose rows are all in
    /// this one is replaced.
    pub fn save(&self, path: &Path) -> Result<(), Diagnostic> {
        let has_contents = path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        if has_contents && !data::is_standard_output(path) {
            let old = Self::read(path)?;
            let keys: rustc_hash::FxHashSet<String> =
                self.rows.iter().map(|row| self.loose_key(row)).collect();
            let has_columns = old.columns.iter().all(|column| self.columns.contains(column));
            if !has_columns || !old.rows.iter().all(|row| keys.contains(&old.loose_key(row))) {
                return Err(Diagnostic::new(format!(
                    "{} has rows that would be lost",
                    path.display()
                ))
                .hint("list it among the tables to join, or name another file"));
            }
        }
        data::write_file(path, &self.to_csv())
    }

    pub fn programs(&self) -> Vec<&str> {
        let names: indexmap::IndexSet<_> =
            self.rows.iter().map(|row| self.cell(row, PROGRAM)).collect();
        names.into_iter().collect()
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    /// Empty if there is no such column.
    pub fn cell<'a>(&self, row: &'a StringRecord, name: &str) -> &'a str {
        self.column(name).map_or("", |column| &row[column])
    }

    pub fn parameters(&self) -> &[String] {
        &self.columns[1..self.column(PATTERN).unwrap_or(1)]
    }

    pub fn failures(&self) -> impl Iterator<Item = &StringRecord> {
        self.rows.iter().filter(|row| self.cell(row, STATUS) != OK)
    }

    /// Whether the row tells of a fault in Mesh, and so of nothing about its program.
    pub fn is_bug(&self, row: &StringRecord) -> bool {
        self.cell(row, REASON).starts_with(crate::session::FAULT_IN_MESH)
    }

    /// How many runs failed, and why the first few did; empty if none did.
    pub fn describe_failures(&self) -> String {
        let first = self.failures().take(FAILURES_SHOWN);
        let lines: String =
            first.map(|row| format!("  {}\n", self.describe_failure(row))).collect();
        if lines.is_empty() {
            return lines;
        }
        let runs = data::counted(self.rows.len(), "run");
        format!("{} of {runs} failed:\n{lines}", self.failures().count())
    }

    /// `greedy, n=16, random, seed 3: the reason`.
    fn describe_failure(&self, row: &StringRecord) -> String {
        let mut parts = vec![self.cell(row, PROGRAM).to_string()];
        parts.extend(self.settings(row).map(|(name, value)| format!("{name}={value}")));
        parts.extend(Some(self.cell(row, PATTERN).to_string()).filter(|it| !it.is_empty()));
        parts.push(format!("seed {}: {}", self.cell(row, SEED), self.cell(row, REASON)));
        crate::source::printable(&parts.join(", ")).to_string()
    }

    fn settings<'a>(&'a self, row: &'a StringRecord) -> impl Iterator<Item = (&'a str, &'a str)> {
        let settings = self.parameters().iter().map(String::as_str).zip(row.iter().skip(1));
        settings.filter(|(_, value)| !value.is_empty())
    }

    /// What tells a row's run from every other, whatever columns the table has besides.
    pub fn key(&self, row: &StringRecord) -> String {
        self.key_by(row, |cell| cell.into())
    }

    /// As [`Self::key`], but the same however another program has respelt the row.
    pub fn loose_key(&self, row: &StringRecord) -> String {
        self.key_by(row, plain)
    }

    fn key_by(&self, row: &StringRecord, spell: fn(&str) -> Cow<'_, str>) -> String {
        let settings = self.settings(row).map(|(name, value)| (name, spell(value)));
        let mut settings: Vec<_> = settings.filter(|(_, value)| !value.is_empty()).collect();
        settings.sort_unstable();
        let rest = [PROGRAM, PATTERN, SEED, FINGERPRINT].map(|name| spell(self.cell(row, name)));
        format!("{rest:?}{settings:?}")
    }

    /// A row of this table as a row of one with other columns.
    pub fn rearranged(&self, row: &StringRecord, columns: &[String]) -> StringRecord {
        if self.columns == columns {
            return row.clone();
        }
        columns.iter().map(|name| self.cell(row, name)).collect()
    }

    /// By column, with numbers and truths as such, and null for an empty cell.
    pub fn to_json(&self) -> Value {
        let column = |(index, name): (usize, &String)| {
            let is_text = [PROGRAM, PATTERN, STATUS, REASON, FINGERPRINT].contains(&&name[..]);
            let value = |cell: &str| match cell.parse::<Value>() {
                _ if cell.is_empty() => Value::Null,
                Ok(value @ (Value::Number(_) | Value::Bool(_))) if !is_text => value,
                _ => cell.into(),
            };
            (name.clone(), self.rows.iter().map(|row| value(&row[index])).collect::<Value>())
        };
        self.columns.iter().enumerate().map(column).collect()
    }

    pub fn to_csv(&self) -> Vec<u8> {
        csv_lines([&StringRecord::from(&self.columns[..])].into_iter().chain(&self.rows))
    }
}

/// `v1-` and 16 hexadecimal digits. The prefix names the method, and keeps it from being a number.
const FINGERPRINT_LENGTH: usize = 19;

pub fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    use sha2::Digest;
    let mut hash = sha2::Sha256::new();
    for part in parts {
        // Git and editors change the ends of lines, and nothing else with them.
        let text = str::from_utf8(part).ok().filter(|text| text.contains('\r'));
        let text = text.map(|text| text.replace("\r\n", "\n"));
        let part = text.as_ref().map_or(part, String::as_bytes);
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format!("v1-{:x}", hash.finalize())[..FINGERPRINT_LENGTH].to_string()
}

/// A spreadsheet that does not separate cells by commas may write `0,5`.
fn with_decimal_point(cell: &str) -> String {
    let pointed = cell.replace(',', ".");
    if pointed.parse::<f64>().is_ok() { pointed } else { cell.into() }
}

/// One spelling for a cell that pandas, R or a spreadsheet may have saved as `8.0`, `1e-05`, `True`
/// or `NA`.
pub fn plain(cell: &str) -> Cow<'_, str> {
    if cell == "NA" {
        return "".into();
    } else if let Some(truth) = truth(cell) {
        return truth.to_string().into();
    } else if cell.parse::<i128>().is_ok() {
        return cell.into();
    }
    // Rust writes a whole float without a point or an exponent.
    let number = cell.parse::<f64>().ok().filter(|number| number.is_finite());
    number.map_or(cell.into(), |number| number.to_string().into())
}

pub fn truth(cell: &str) -> Option<bool> {
    [true, false]
        .into_iter()
        .find(|truth| cell.eq_ignore_ascii_case(if *truth { "true" } else { "false" }))
}

pub fn csv_lines<'a>(rows: impl IntoIterator<Item = &'a StringRecord>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(512).from_writer(Vec::new());
    rows.into_iter().for_each(|row| writer.write_record(row).expect("rows have one length"));
    writer.into_inner().expect("a Vec takes all that is written")
}

/// Users' text as a cell: on one line, and never a formula to a spreadsheet.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    let is_formula = |part: &str| {
        let start =
            part.trim_start_matches(|c: char| c.is_whitespace() || c.is_control() || c == '"');
        start.starts_with(['=', '+', '-', '@']) && !part.parse().is_ok_and(f64::is_finite)
    };
    // Where the decimal mark is a comma, a spreadsheet starts a new cell at each semicolon.
    if !text.split(';').any(is_formula) && !text.contains(char::is_control) {
        return text.into();
    }
    let parts = text.split(';').map(|it| if is_formula(it) { format!("'{it}") } else { it.into() });
    parts.collect::<Vec<_>>().join(";").replace(char::is_control, " ").into()
}
