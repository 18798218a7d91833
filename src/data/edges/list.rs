//! Edges as text, one to a line.

use super::{Builder, named_ends, number_in};
use crate::data::counted;
use crate::data::formats::Lines;
use crate::data::formats::text::cells::{self, Record, SEPARATORS, Separator, is_padding, span};
use crate::data::formats::text::comments;
use crate::data::table::excerpt;
use crate::ir::Word;
use crate::source::Diagnostic;

/// A header is looked for below this many lines of title.
const MAX_TITLE_LINES: usize = 20;

/// With fewer, too many first edges would look like counts.
const MIN_COUNTED_EDGES: usize = 3;

const NAME_THE_ENDS: &str = "give the edges a header such as `from to` or `from,to,weight`";

struct Layout {
    separator: Separator,
    /// The columns of an edge's two ends.
    ends: [usize; 2],
    /// How many columns there are.
    width: usize,
    /// The header's line, and what it calls the ends.
    header: Option<(u32, [String; 2])>,
}

pub fn read(graph: &mut Builder, text: &str) -> Result<(), Diagnostic> {
    let (text, _) = comments::take_out(graph.name, text)?;
    let (layout, rows) = match under_a_header(&text) {
        Some(found) => found,
        None => without_a_header(graph, &text)?,
    };
    if layout.width > layout.ends[0].min(layout.ends[1]) + 2 {
        graph.note("only the two ends of each edge are read");
    }
    let mut first: Option<(u32, [String; 2])> = None;
    let mut are_numbers = None;
    let mut first_line = 0;
    cells::for_each_record(graph.name, rows, layout.separator, |record| {
        let Some(ends) = layout.ends_in(graph, record)? else { return Ok(()) };
        if let Some(end) = ends.into_iter().find(|end| may_have_thousands(end)) {
            let fact = format!("{} is ambiguous: its point may set off thousands", excerpt(end));
            return Err(graph.error_on(record.line, fact).hint("write the number without it"));
        }
        let name = ends.into_iter().find(|end| number_in(end).is_none());
        // A first line of words may be a header after all, which the other lines will show.
        let are_words = || ends.iter().all(|end| number_in(end).is_none());
        if layout.header.is_none() && first.is_none() && are_numbers.is_none() && are_words() {
            first = Some((record.line, ends.map(String::from)));
            return Ok(());
        }
        if let (true, Some(name)) = (*are_numbers.get_or_insert(name.is_none()), name) {
            let fact = format!("{} is not a number, as the vertices above are", excerpt(name));
            return Err(graph
                .error_on(record.line, fact)
                .hint("correct it; to mix numbers and names, put an edge with a name first"));
        }
        if graph.edges.is_empty() {
            first_line = record.line;
        }
        let from = graph.vertex(ends[0])?;
        let to = graph.vertex(ends[1])?;
        graph.edge(from, to)
    })?;
    // In `u v`, `v w`, the first line only looks like a header.
    if let Some((line, ends)) = &layout.header
        && !ends[0].eq_ignore_ascii_case("from")
        && has_either(graph, ends)
    {
        return Err(ambiguous(graph, *line, ends));
    }
    if layout.header.is_none() && first.is_none() && starts_with_counts(graph) {
        let fact = "this is ambiguous: an edge, or the numbers of vertices and edges";
        return Err(graph
            .error_on(first_line, fact)
            .hint(format!("if it is no edge, start it with #; if it is one, {NAME_THE_ENDS}")));
    }
    match first {
        Some((line, _)) if are_numbers == Some(true) => {
            graph.note(format!("line {line} is taken as a header"));
            Ok(())
        }
        Some((line, ends)) => put_first(graph, line, &ends),
        None => Ok(()),
    }
}

/// Whether the first edge is `n m`, and m others follow whose ends are below n, or from 1 to n.
fn starts_with_counts(graph: &Builder) -> bool {
    let Some(([n, m], others)) = graph.edges.split_first() else { return false };
    if !graph.names.is_empty() || graph.ints.get(&(others.len() as Word)) != Some(m) {
        return false;
    }
    let mut numbers = vec![0; graph.ints.len()];
    graph.ints.iter().for_each(|(&number, &vertex)| numbers[vertex as usize] = number);
    let n = numbers[*n as usize];
    let are_in = |range: std::ops::RangeInclusive<Word>| {
        others.iter().flatten().all(|&end| range.contains(&numbers[end as usize]))
    };
    others.len() >= MIN_COUNTED_EDGES && (are_in(0..=n.saturating_sub(1)) || are_in(1..=n))
}

/// Among names, the first line is an edge if another edge shares a vertex with it.
fn put_first(graph: &mut Builder, line: u32, ends: &[String; 2]) -> Result<(), Diagnostic> {
    if !graph.edges.is_empty() && !has_either(graph, ends) {
        return Err(ambiguous(graph, line, ends));
    }
    let from = graph.vertex(&ends[0])?;
    let to = graph.vertex(&ends[1])?;
    graph.edge(from, to)?;
    graph.edges.rotate_right(1);
    Ok(())
}

fn has_either(graph: &Builder, names: &[String; 2]) -> bool {
    names.iter().any(|name| graph.names.contains_key(name.as_str()))
}

fn ambiguous(graph: &Builder, line: u32, ends: &[String; 2]) -> Diagnostic {
    let [from, to] = ends.each_ref().map(|end| excerpt(end));
    let fact = format!("{from} and {to} are ambiguous: an edge, or a header");
    graph.error_on(line, fact).hint(NAME_THE_ENDS)
}

/// As `3.000` has, which must not become the vertex 3.
fn may_have_thousands(text: &str) -> bool {
    text.strip_suffix(".000").is_some_and(|whole| whole.len() <= 3 && number_in(whole).is_some())
}

fn separators() -> impl Iterator<Item = Separator> {
    SEPARATORS.into_iter().map(Separator::Byte).chain([Separator::Spaces])
}

fn under_a_header(text: &str) -> Option<(Layout, Lines<'_>)> {
    let mut lines = Lines::new(text);
    let mut titles = 0;
    while let Some((number, line)) = lines.next()
        && titles < MAX_TITLE_LINES
    {
        if line.chars().all(is_padding) {
            continue;
        }
        for separator in separators() {
            let names = cells::of_line(line, separator);
            // `from a to b` is a title, and `start end` below other pairs of words is an edge.
            let is_prose = separator == Separator::Spaces && titles > 0;
            if let Some(ends) = named_ends(&names).filter(|_| !is_prose) {
                let width = span(&names).end;
                let header = Some((number, ends.map(|end| names[end].clone())));
                return Some((Layout { separator, ends, width, header }, lines));
            }
            // What has the look of an edge is no title.
            if names.iter().filter(|name| !name.is_empty()).count() == 2
                && separator != Separator::Spaces
            {
                return None;
            }
        }
        titles += 1;
    }
    None
}

fn without_a_header<'t>(graph: &Builder, text: &'t str) -> Result<(Layout, Lines<'t>), Diagnostic> {
    let mut filled = Lines::new(text).filter(|(_, line)| !line.chars().all(is_padding));
    let Some((number, line)) = filled.next() else {
        return Err(graph.error_on(0, "it holds no edges").hint("give two vertices on each line"));
    };
    let line = line.split(" {").next().unwrap_or_default();
    let parts = |separator: &Separator| span(&cells::of_line(line, *separator)).len() > 1;
    let separator = separators().find(parts).unwrap_or(Separator::Spaces);
    let cells = cells::of_line(line, separator);
    let columns = span(&cells);
    // A third column is a weight, unless the whole may be a matrix.
    let is_weighted = columns.len() == 3
        && number_in(&cells[columns.end - 1]).is_some()
        && filled.take(3).count() != 2;
    if columns.len() != 2 && !is_weighted {
        let fact =
            format!("{} has {}, and an edge has 2", excerpt(line), counted(columns.len(), "value"));
        return Err(graph.error_on(number, fact).hint(format!(
            "start a title with #; for other columns, {NAME_THE_ENDS}; save a matrix as .mtx"
        )));
    }
    let ends = [columns.start, columns.start + 1];
    Ok((Layout { separator, ends, width: columns.end, header: None }, Lines::new(text)))
}

impl Layout {
    /// Nothing for a blank row.
    fn ends_in<'r>(
        &self,
        graph: &Builder,
        record: &'r Record,
    ) -> Result<Option<[&'r str; 2]>, Diagnostic> {
        let mut ends = [""; 2];
        let mut filled = 0;
        for (column, cell) in record.cells().enumerate() {
            // NetworkX writes an edge's attributes in braces after it.
            if column >= self.width && cell.starts_with(['{', '#']) {
                break;
            }
            if !cell.is_empty() {
                filled = column + 1;
            }
            if let Some(end) = self.ends.iter().position(|&end| end == column) {
                ends[end] = cell;
            }
        }
        if filled == 0 {
            return Ok(None);
        }
        // Between spaces, a missing cell shifts the others.
        let is_short = filled < self.width && self.separator == Separator::Spaces;
        if ends.contains(&"") || filled > self.width || is_short {
            let fact = format!("{} is not an edge like those above", excerpt(record.text()));
            return Err(graph
                .error_on(record.line, fact)
                .hint("give every row the same columns, with two vertices among them"));
        }
        Ok(Some(ends))
    }
}
