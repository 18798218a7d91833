//! Matrix Market: sparse and dense matrices. Files count rows and columns from 1, programs from 0.

use super::{Lines, Sheet, entry_columns, write_rows};
use crate::data::table::{Cell, Kind, Table, excerpt};
use crate::data::{counted, write_word};
use crate::ir::{Type, Word};
use crate::source::Diagnostic;
use rustc_hash::FxHashSet;
use std::io::{self, Write};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

struct Banner {
    sparse: bool,
    /// Entries have no values, and stand for ones.
    pattern: bool,
    real: bool,
    symmetry: Symmetry,
}

/// Whether a text starts as such a file does.
pub fn has_banner(text: &str) -> bool {
    const NAME: &str = "MatrixMarket";
    let rest = text.trim_start().strip_prefix('%').unwrap_or_default().trim_start_matches('%');
    rest.get(..NAME.len()).is_some_and(|word| word.eq_ignore_ascii_case(NAME))
}

pub fn read(table: &mut Table, text: &str) -> Result<(), Diagnostic> {
    let mut lines = Lines::new(text).map(|(number, line)| (number, line.trim()));
    let (number, first) = lines.find(|(_, line)| !line.is_empty()).unwrap_or((1, ""));
    let banner = Banner::parse(first).map_err(|fact| {
        (table.error_on(number, fact))
            .hint("the first line reads like `%%MatrixMarket matrix coordinate real general`")
    })?;
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['%', '#']));
    let (number, sizes) = lines.next().unwrap_or((number, ""));
    let sizes: Option<Vec<usize>> = sizes.split_whitespace().map(|it| it.parse().ok()).collect();
    let (rows, columns, entries) = match (banner.sparse, sizes.as_deref()) {
        (true, Some(&[rows, columns, entries])) => (rows, columns, entries),
        (false, Some(&[rows, columns])) => (rows, columns, rows.saturating_mul(columns)),
        (sparse, _) => {
            let wanted = if sparse { "ROWS COLUMNS ENTRIES" } else { "ROWS COLUMNS" };
            return Err(table
                .error_on(number, "the matrix's size is missing")
                .hint(format!("the line after the comments reads `{wanted}`")));
        }
    };
    table.allow(rows.max(columns).max(entries))?;
    if banner.symmetry != Symmetry::General && rows != columns {
        return Err(table
            .error_on(number, format!("a symmetric matrix cannot be {rows}×{columns}"))
            .hint("correct its size, or write `general` in the first line"));
    }
    table.shape = Some(vec![rows, columns]);
    table.is_mirrored = banner.symmetry != Symmetry::General;
    table.marks.reals = banner.real;
    let stated = match (banner.sparse, banner.symmetry) {
        (true, _) | (_, Symmetry::General) => entries,
        (_, Symmetry::Symmetric) => (entries + rows) / 2,
        (_, Symmetry::Skew) => (entries - rows) / 2,
    };
    let found = lines.clone().count();
    if found != stated {
        let found = counted(found, "line");
        return Err(table
            .error_on(number, format!("the size calls for {stated} entries, but {found} follow"))
            .hint("the file is cut off or its size is wrong; each entry has a line of its own"));
    }
    match banner.sparse {
        true => read_sparse(table, &banner, [rows, columns], lines),
        false => {
            read_dense(table, banner.symmetry, [rows, columns], &lines.collect::<Vec<_>>());
            Ok(())
        }
    }
}

impl Banner {
    fn parse(line: &str) -> Result<Self, String> {
        let line = line.to_lowercase();
        let words: Vec<_> = line.trim_start_matches('%').split_whitespace().collect();
        let ["matrixmarket", "matrix", layout, field, symmetry] = words[..] else {
            return Err("it is not a Matrix Market matrix".into());
        };
        let unknown = |word| Err(format!("{} matrices cannot be read", excerpt(word)));
        let sparse = match layout {
            "coordinate" => true,
            "array" => false,
            _ => return unknown(layout),
        };
        let pattern = match field {
            "pattern" if sparse => true,
            "real" | "double" | "integer" | "unsigned-integer" => false,
            _ => return unknown(field),
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" | "hermitian" => Symmetry::Symmetric,
            "skew-symmetric" => Symmetry::Skew,
            _ => return unknown(symmetry),
        };
        Ok(Self { sparse, pattern, real: matches!(field, "real" | "double"), symmetry })
    }
}

fn read_sparse<'a>(
    table: &mut Table,
    banner: &Banner,
    shape: [usize; 2],
    lines: impl Iterator<Item = (u32, &'a str)>,
) -> Result<(), Diagnostic> {
    table.make_sparse();
    let mut mirrored = FxHashSet::default();
    for (number, line) in lines {
        let mut words = line.split_whitespace();
        let (row, column, value) = match (std::array::from_fn(|_| words.next()), banner.pattern) {
            ([Some(row), Some(column), None, None], true) => (row, column, "1"),
            ([Some(row), Some(column), Some(value), None], false) => (row, column, value),
            (_, pattern) => {
                let wanted = if pattern { "ROW COLUMN" } else { "ROW COLUMN VALUE" };
                return Err(table
                    .error_on(number, format!("{} is not an entry", excerpt(line)))
                    .hint(format!("in this matrix an entry reads `{wanted}`")));
            }
        };
        let index = |text, axis: usize| match table.marks.word(Cell::of(text), Type::Int) {
            Ok(index) if (1..=shape[axis] as Word).contains(&index) => Ok(index - 1),
            _ => {
                let noun = ["row", "column"][axis];
                Err(table
                    .error_on(number, format!("there is no {noun} {}", excerpt(text)))
                    .hint(format!("this file's {noun}s count from 1 to {}", shape[axis])))
            }
        };
        let (row, column) = (index(row, 0)?, index(column, 1)?);
        let mut entry = |row, column, negated| {
            table.push(Cell::Int(row));
            table.push(Cell::Int(column));
            push_value(table, value, negated);
            table.lines.push(number);
        };
        entry(row, column, false);
        if banner.symmetry != Symmetry::General && row != column {
            entry(column, row, banner.symmetry == Symmetry::Skew);
            mirrored.insert((column as u32, row as u32));
            if mirrored.contains(&(row as u32, column as u32)) {
                return Err(table
                    .error_on(
                        number,
                        "a symmetric matrix gives both this entry and its mirror image",
                    )
                    .hint("keep one triangle, or write `general` in the first line"));
            }
        }
        table.allow(table.len())?;
    }
    Ok(())
}

/// The file goes down each column; a symmetric one has only the lower triangle.
fn read_dense(
    table: &mut Table,
    symmetry: Symmetry,
    [rows, columns]: [usize; 2],
    entries: &[(u32, &str)],
) {
    (table.kind, table.width) = (Kind::Dense, columns.max(1));
    for (row, column) in (0..rows * columns).map(|index| (index / columns, index % columns)) {
        let (low, high) = (row.max(column), row.min(column));
        let (number, value) = match symmetry {
            Symmetry::General => entries[column * rows + row],
            Symmetry::Symmetric => entries[high * rows + low - high * (high + 1) / 2],
            Symmetry::Skew if row == column => (1, "0"),
            Symmetry::Skew => entries[high * rows + low - (high + 1) * (high + 2) / 2],
        };
        push_value(table, value, symmetry == Symmetry::Skew && row < column);
        table.lines.push(number);
    }
}

fn push_value(table: &mut Table, text: &str, negated: bool) {
    match (negated, text.strip_prefix('-')) {
        (false, _) => table.push(Cell::of(text)),
        (true, Some(magnitude)) => table.push(Cell::of(magnitude)),
        (true, None) => table.push(Cell::of(&format!("-{}", text.trim_start_matches('+')))),
    }
}

/// Rows with the fields `row`, `col` and `value` make a sparse matrix, and any others a dense one.
pub fn write(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    let Sheet { columns, rows, .. } = sheet;
    let real = columns.iter().any(|column| column.ty == Type::Float);
    let banner = |layout| {
        format!("%%MatrixMarket matrix {layout} {} general", if real { "real" } else { "integer" })
    };
    let push = |buffer: &mut Vec<u8>, column: usize, row: usize| {
        let ty = if columns[column].ty == Type::Float { Type::Float } else { Type::Int };
        write_word(buffer, ty, rows.columns[column][row]);
        buffer.push(b'\n');
    };
    let is_index = |&column: &usize| {
        columns[column].ty != Type::Float
            && rows.columns[column].iter().all(|it| (0..Word::MAX).contains(it))
    };
    if let Some([row, col, value]) = entry_columns(columns)
        && [row, col].iter().all(is_index)
    {
        let side = |axis: usize, column: usize| {
            let stated = sheet.shape.filter(|shape| shape.len() == 2).map_or(0, |it| it[axis]);
            rows.columns[column].iter().fold(stated as Word, |side, index| side.max(index + 1))
        };
        let size = format!("{} {} {}", side(0, row), side(1, col), rows.len());
        let head = format!("{}\n{size}\n", banner("coordinate"));
        return write_rows(out, head.as_bytes(), rows.len(), |buffer, entry| {
            for index in [row, col] {
                write_word(buffer, Type::Int, rows.columns[index][entry] + 1);
                buffer.push(b' ');
            }
            push(buffer, value, entry);
        });
    }
    let (height, width) = match sheet.shape {
        Some(&[height, width]) if columns.len() == 1 && height * width == rows.len() => {
            (height, width)
        }
        _ => (rows.len(), columns.len()),
    };
    let head = format!("{}\n{height} {width}\n", banner("array"));
    write_rows(out, head.as_bytes(), height * width, |buffer, index| {
        let place = index % height * width + index / height;
        push(buffer, place % columns.len(), place / columns.len());
    })
}
