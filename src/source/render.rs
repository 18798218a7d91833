//! Diagnostics drawn by miette.
//!
//! miette is handed short excerpts instead of whole files. That lets one error point into several
//! files, and keeps megabyte-long lines (on which it panics) and control characters away from it.

use super::{Diagnostic, Sources, Span};
use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError,
    MietteSpanContents, SourceCode, SourceSpan, SpanContents,
};
use std::ops::Range;

/// A longer line is cut to a window of this many bytes around its label.
const MAX_LINE: usize = 160;

/// Labels at most this many lines apart share an excerpt.
const NEARBY_LINES: usize = 3;

pub fn render(diagnostic: &Diagnostic, sources: &Sources, colour: bool) -> String {
    let mut excerpts = Excerpts::default();
    let labels: Vec<_> =
        groups(diagnostic, sources).iter().flat_map(|group| excerpts.add(group)).collect();
    let mut report = MietteDiagnostic::new(printable(&diagnostic.message)).with_labels(labels);
    report.help = diagnostic.hint.as_deref().map(printable);
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let mut text = String::new();
    GraphicalReportHandler::new_themed(theme)
        .with_wrap_lines(false)
        .without_primary_span_start()
        .render_report(&mut text, miette::Report::new(report).with_source_code(excerpts).as_ref())
        .expect("every label lies inside an excerpt");
    text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// `text` with what would steer a terminal or reorder the line made visible. Tabs and newlines stay.
pub fn printable(text: &str) -> String {
    let visible = |c| match c {
        '\t' | '\n' => c,
        '\0'..='\u{1f}' => char::from_u32(0x2400 + c as u32).unwrap_or('\u{fffd}'),
        '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => c,
    };
    text.chars().map(visible).collect()
}

/// A label, cut to its first line.
struct Mark<'a> {
    file: &'a super::SourceFile,
    line: usize,
    line_range: Range<usize>,
    range: Range<usize>,
    text: &'a str,
}

impl<'a> Mark<'a> {
    fn new(span: Span, text: &'a str, sources: &'a Sources) -> Option<Self> {
        let file = sources.files.get(span.file.0 as usize)?;
        let last = file.text.trim_end().char_indices().next_back()?.0;
        let start = floor(&file.text, last.min(span.start as usize));
        let line_range = line_around(&file.text, start);
        let end =
            floor(&file.text, (span.end as usize).min(line_range.end).min(start + MAX_LINE / 2));
        let line = sources.line(Span { start: start as u32, ..span });
        Some(Self {
            file,
            line,
            range: start.min(line_range.end)..end.max(start).min(line_range.end),
            line_range,
            text,
        })
    }

    fn is_near(&self, other: &Mark) -> bool {
        std::ptr::eq(self.file, other.file)
            && self.line.abs_diff(other.line) <= NEARBY_LINES
            && (self.line != other.line || self.line_range.len() <= MAX_LINE)
    }
}

fn groups<'a>(diagnostic: &'a Diagnostic, sources: &'a Sources) -> Vec<Vec<Mark<'a>>> {
    let mut groups: Vec<Vec<Mark>> = Vec::new();
    for mark in diagnostic.labels.iter().filter_map(|(span, text)| Mark::new(*span, text, sources))
    {
        match groups.iter_mut().find(|group| group.iter().all(|other| other.is_near(&mark))) {
            Some(group) => group.push(mark),
            None => groups.push(vec![mark]),
        }
    }
    groups
}

/// The last character boundary at or before `at`.
fn floor(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// The line that holds byte `at`, without its line break.
fn line_around(text: &str, at: usize) -> Range<usize> {
    let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let end = text[at..].find('\n').map_or(text.len(), |newline| at + newline);
    start..start + text[start..end].trim_end_matches('\r').len()
}

#[derive(Default)]
struct Excerpts {
    text: String,
    parts: Vec<Excerpt>,
}

struct Excerpt {
    /// `file:line:column`
    place: String,
    range: Range<usize>,
    first_line: usize,
    lines: usize,
}

impl Excerpts {
    /// Adds the lines of `marks` and the one above, and gives the labels that point into them.
    fn add(&mut self, marks: &[Mark]) -> Vec<LabeledSpan> {
        let main = &marks[0];
        let source = main.file.text.as_str();
        let top = marks.iter().min_by_key(|mark| mark.line).unwrap_or(main);
        let last_line = marks.iter().map(|mark| mark.line).max().unwrap_or(main.line);
        let above = top.line_range.start.checked_sub(1).map(|newline| line_around(source, newline));
        let (first_line, mut at) = match above.filter(|line| !line.is_empty()) {
            Some(line) => (top.line - 1, line.start),
            None => (top.line, top.line_range.start),
        };
        let start = self.text.len();
        let mut labels = Vec::new();
        for number in first_line..=last_line {
            let line = line_around(source, at);
            let here: Vec<_> = marks.iter().filter(|mark| mark.line == number).collect();
            labels.extend(self.add_line(source, line.clone(), &here));
            at = source[line.end..]
                .find('\n')
                .map_or(source.len(), |newline| line.end + newline + 1);
        }
        let before = source[main.line_range.start..main.range.start].trim_start_matches('\u{feff}');
        let place =
            format!("{}:{}:{}", printable(&main.file.name), main.line, before.chars().count() + 1);
        self.parts.push(Excerpt {
            place,
            range: start..self.text.len(),
            first_line,
            lines: last_line + 1 - first_line,
        });
        labels
    }

    fn add_line(&mut self, source: &str, line: Range<usize>, marks: &[&Mark]) -> Vec<LabeledSpan> {
        let start = match marks.first() {
            Some(mark) if line.len() > MAX_LINE => {
                floor(source, mark.range.start.saturating_sub(MAX_LINE / 4)).max(line.start)
            }
            _ => line.start,
        };
        let end = floor(source, line.end.min(start + MAX_LINE));
        self.text.push_str(if start > line.start { "…" } else { "" });
        let base = self.text.len();
        self.text.push_str(&printable(&source[start..end]));
        self.text.push_str(if end < line.end { "…\n" } else { "\n" });
        let offset = |at: usize| base + printable(&source[start..at]).len();
        let label = |mark: &&Mark| {
            let text = (!mark.text.is_empty()).then(|| printable(mark.text));
            LabeledSpan::new_with_span(text, offset(mark.range.start)..offset(mark.range.end))
        };
        marks.iter().map(label).collect()
    }
}

impl SourceCode for Excerpts {
    /// The whole excerpt that holds `span`. The error for a span across two keeps them apart.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let holds = |part: &&Excerpt| {
            part.range.contains(&span.offset())
                && part.range.contains(&(span.offset() + span.len()))
        };
        let part = self.parts.iter().find(holds).ok_or(MietteError::OutOfBounds)?;
        Ok(Box::new(MietteSpanContents::new_named(
            part.place.clone(),
            self.text[part.range.clone()].as_bytes(),
            part.range.clone().into(),
            part.first_line - 1,
            0,
            part.lines,
        )))
    }
}
