//! Panels side by side, with a heading and a legend.

use super::legend;
use super::panel::{Panel, Remarks};
use crate::picture::{Caption, Colour, Palette, Point, Scene, text_width};
use crate::tools::view::colouring::Colouring;
use crate::tools::view::film::{Buffering, Film, Frame, Projector};
use crate::tools::view::layout::Layout;
use crate::tools::view::{Options, Show, heading, longest};

pub const MARGIN: f64 = 16.0;
pub const TEXT: f64 = 12.0;
const NOTE: f64 = 10.0;
const GAP: f64 = 18.0;
/// The heights of a panel's caption, of a colouring's legend, and of a line of small text.
const CAPTION: f64 = 22.0;
const LEGEND: f64 = 36.0;
const LINE: f64 = 15.0;
/// A tiny machine is not blown up beyond this many pixels between neighbours.
const MAX_UNIT: f64 = 56.0;
/// The least width that leaves room for the heading and the legend.
const MIN_WIDTH: f64 = 440.0;
/// With several rows, more steps than this go on below.
const MAX_IN_ROW: usize = 6;

pub struct Sheet<'a> {
    films: &'a [Film],
    rows: Vec<Row<'a>>,
    show: &'a Show<'a>,
    palette: &'static Palette,
    room: Room,
    columns: usize,
    unit: f64,
    /// The room for one panel, without its caption.
    cell: Point,
    width: f64,
    /// The height of all panels.
    height: f64,
}

/// One run in one colouring. Of several, each has its steps in a row of its own.
pub struct Row<'a> {
    pub run: usize,
    pub film: &'a Film,
    pub layout: &'a Layout,
    pub colouring: &'a Colouring,
}

/// What a sheet is to hold.
#[derive(Clone, Copy)]
pub struct Room {
    pub steps: usize,
    pub columns: Option<usize>,
    pub width: f64,
    pub max_shapes: usize,
    /// Then every picture has the same size, whatever it has to remark.
    pub is_animated: bool,
}

impl<'a> Sheet<'a> {
    pub fn new(films: &'a [Film], rows: Vec<Row<'a>>, show: &'a Show<'a>, room: Room) -> Self {
        let Room { steps, width, .. } = room;
        let [wide, high] =
            [0, 1].map(|axis| rows.iter().map(|it| it.layout.size[axis]).fold(0.0, f64::max));
        // The rows of a single step stand side by side instead.
        let (across, deep) = if steps == 1 { (rows.len(), 1) } else { (steps, rows.len()) };
        let unit_for = |columns: usize| {
            let room = (width - 2.0 * MARGIN - (columns - 1) as f64 * GAP) / columns as f64;
            (room.max(1.0) / wide).min(width * 0.8 / high).min(MAX_UNIT)
        };
        let height = |columns: usize| {
            (across.div_ceil(columns) * deep) as f64 * (high * unit_for(columns) + CAPTION + GAP)
        };
        // Large panels in full rows, on a sheet that is no higher than it is wide.
        let merit = |columns: usize| {
            let filled = across as f64 / across.next_multiple_of(columns) as f64;
            unit_for(columns) * filled * filled
        };
        let fitting = (1..=across).filter(|&columns| height(columns) <= width * 0.95);
        let best = if rows.len() > 1 {
            Some(across.div_ceil(across.div_ceil(MAX_IN_ROW)))
        } else {
            fitting.max_by(|&a, &b| merit(a).total_cmp(&merit(b)))
        };
        let columns = room.columns.or(best).unwrap_or(across).min(across);
        let unit = unit_for(columns);
        let used = columns as f64 * (wide * unit + GAP) - GAP + 2.0 * MARGIN;
        let width = used.max(MIN_WIDTH).round();
        let cell = [(width - 2.0 * MARGIN + GAP) / columns as f64 - GAP, high * unit];
        let palette = show.options.palette();
        Self {
            films,
            show,
            palette,
            room,
            columns,
            unit,
            cell,
            width,
            height: height(columns),
            rows,
        }
    }

    /// There is a projector for each film, and none has passed the first of the steps.
    pub fn draw(&self, steps: &[u64], projectors: &mut [Projector]) -> Scene {
        let (mut scene, top) = self.begin();
        let max_shapes = (self.room.max_shapes / (steps.len() * self.rows.len())).max(256);
        let mut remarks = Remarks::default();
        for (number, &step) in steps.iter().enumerate() {
            for (place, row) in self.rows.iter().enumerate() {
                let Row { run, film, layout, colouring } = *row;
                let Some(frame) = projectors[run].advance(step) else { continue };
                let [column, line] = match steps.len() {
                    1 => [place % self.columns, place / self.columns],
                    _ => [number % self.columns, number / self.columns * self.rows.len() + place],
                };
                let x = MARGIN + column as f64 * (self.cell[0] + GAP);
                let y = top + line as f64 * (self.cell[1] + CAPTION + GAP);
                self.caption(&mut scene, [x, y + 8.0], row, frame, step);

                let Self { unit, palette, .. } = *self;
                let size = layout.size.map(|side| side * unit);
                let origin = [x + (self.cell[0] - size[0]) / 2.0, y + CAPTION];
                let state = &projectors[run].state;
                let panel = Panel {
                    film,
                    layout,
                    colouring,
                    palette,
                    frame,
                    state,
                    origin,
                    unit,
                    max_shapes,
                };
                panel.draw(&mut scene, &mut remarks);
                scene.panels.push([origin, size]);
            }
        }
        let bottom = self.explain(&mut scene, top + self.height, &remarks);
        scene.size[1] = self.histograms(&mut scene, bottom).round();
        scene
    }

    /// The heading, and the y at which it ends.
    fn begin(&self) -> (Scene, f64) {
        let (name, about) = heading(self.films);
        let room = self.width - 2.0 * MARGIN;
        let fits = name_width(&name, room) + text_width(&about, TEXT) <= room;
        let lines = if fits {
            vec![about]
        } else {
            [vec![String::new()], wrap(&about, TEXT, room)].concat()
        };
        let scene = headed(&name, &lines, [self.width, 0.0], self.show.options);
        (scene, heading_height(lines.len(), self.show.options))
    }

    fn caption(&self, scene: &mut Scene, [x, y]: Point, row: &Row, frame: &Frame, step: u64) {
        let Palette { ink, muted, alarm, .. } = *self.palette;
        let mut parts = vec![(format!("step {}", frame.step), ink)];
        if row.film.is_broken && frame.step == row.film.last {
            parts.push(("failed".into(), alarm));
        }
        if self.films.len() > 1 {
            parts.push((row.film.name.clone(), ink));
        }
        if frame.step < step {
            parts.push(("ended".into(), muted));
        }
        if self.colourings().len() > 1 {
            parts.push((row.colouring.title.clone(), ink));
        }
        parts.push((row.film.contexts[frame.context].phases.join(" / "), muted));
        let mut used = 0.0;
        for (text, colour) in parts {
            let room = self.cell[0] - used;
            if !text.is_empty() && (used == 0.0 || room > 32.0) {
                let style = Caption { size: TEXT, bold: false, colour };
                used += scene.caption([x + used, y], &text, style, room) + 8.0;
            }
        }
    }

    /// A row for each colouring.
    fn colourings(&self) -> Vec<&Row<'a>> {
        let mut rows: Vec<&Row> = Vec::new();
        for row in &self.rows {
            if rows.iter().all(|known| known.colouring.name != row.colouring.name) {
                rows.push(row);
            }
        }
        rows
    }

    /// Adds the legend and the notes from `top` down, and gives the y at which they end.
    fn explain(&self, scene: &mut Scene, top: f64, remarks: &Remarks) -> f64 {
        let mut y = top + 8.0 - LEGEND;
        let mut x = MARGIN;
        for Row { colouring, film, .. } in self.colourings() {
            y += LEGEND;
            x = legend::scale(scene, y, colouring, &film.program.topology, self.palette) + 20.0;
        }
        let arrows = legend::arrow_names(&remarks.arrows);
        let needed: f64 = arrows.iter().map(|(_, name)| legend::arrow_width(name)).sum();
        let is_beside = !self.room.is_animated && (arrows.is_empty() || x + needed <= self.width);
        if !is_beside {
            x = MARGIN;
            y += LEGEND * 0.8;
        }
        legend::arrows(scene, [x, y], &arrows, self.palette);

        y += LINE * if is_beside { 1.9 } else { 1.4 };
        let room = self.width - 2.0 * MARGIN;
        let mut say = |line: &str, colour| {
            if !line.is_empty() {
                scene.caption([MARGIN, y], line, Caption { size: NOTE, bold: false, colour }, room);
            }
            y += LINE;
        };
        for (note, colour) in self.standing_notes() {
            wrap(&note, NOTE, room).iter().for_each(|line| say(line, colour));
        }
        let mut lines = wrap(&self.remark(remarks), NOTE, room);
        if self.room.is_animated {
            lines.resize(2, String::new());
        }
        lines.iter().for_each(|line| say(line, self.palette.muted));
        y
    }

    /// Adds them from `top` down, and gives the y at which they end. They are of the whole run.
    fn histograms(&self, scene: &mut Scene, top: f64) -> f64 {
        let [wide, high] = legend::HISTOGRAM;
        let across = ((self.width - MARGIN) / wide).max(1.0) as usize;
        let mut count = 0;
        for film in self.films {
            for histogram in &film.histograms {
                let corner =
                    [MARGIN + (count % across) as f64 * wide, top + (count / across) as f64 * high];
                let title = format!("{}{}", self.owner(film), histogram.name);
                legend::histogram(scene, corner, &title, histogram, self.palette);
                scene.panels.push([corner, legend::HISTOGRAM]);
                count += 1;
            }
        }
        top + count.div_ceil(across) as f64 * high
    }

    /// What stands before a remark on one of two runs.
    fn owner(&self, film: &Film) -> String {
        if self.films.len() > 1 { format!("{}: ", film.name) } else { String::new() }
    }

    /// What holds whichever steps are drawn.
    fn standing_notes(&self) -> Vec<(String, Colour)> {
        let Palette { ink, muted, alarm, .. } = *self.palette;
        let mut notes = Vec::new();
        for film in self.films {
            let owner = self.owner(film);
            notes.extend(film.failures.iter().map(|it| (format!("{owner}{}", it.text), alarm)));
            if film.is_broken && film.reel.has(film.last) {
                notes.push((format!("{owner}the failed step shows the state before it"), muted));
            }
        }
        notes.extend(self.show.comparison.map(|it| (it.verdict.clone(), ink)));
        if self.room.is_animated {
            let film = longest(self.films);
            notes.extend(
                [film.excerpt(), film.sampling()].into_iter().flatten().map(|it| (it, muted)),
            );
        }
        notes
    }

    fn remark(&self, remarks: &Remarks) -> String {
        let mut parts = Vec::new();
        if remarks.has_numbers {
            let numbers = self.colourings().into_iter().map(|row| row.colouring.numbers.as_str());
            parts.push(format!("numbers: {}", numbers.collect::<Vec<_>>().join(" | ")));
        }
        parts.extend(remarks.block.map(|block| match block {
            1 => "mean colour of each processor's packets".into(),
            _ => format!("mean colours of {block}×{block} blocks"),
        }));
        parts.extend(remarks.thinned_marks.then(|| "a sample of the arrows".into()));
        parts.extend(remarks.has_stencil.then(|| "no arrows where every link is read".into()));
        let buffering = self.rows.iter().find_map(|row| row.layout.buffering);
        if let Some(Buffering { cells, depth, .. }) = buffering.filter(|_| remarks.has_flits) {
            let part = if cells < depth {
                format!(", the first {cells} of {depth} places")
            } else {
                String::new()
            };
            parts.push(format!("beside links: flits in buffers{part}"));
        }
        parts.join(" · ")
    }
}

/// Breaks text at spaces into lines that fit `room`.
fn wrap(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    // A parameter stays on one line with its value.
    for word in text.replace(" = ", "\0").split_whitespace() {
        let word = word.replace('\0', " = ");
        match lines.last_mut() {
            Some(line) if text_width(&format!("{line} {word}"), size) <= room => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word),
        }
    }
    lines
}

fn name_width(name: &str, room: f64) -> f64 {
    (text_width(name, 15.0) * 1.13).min(room) + 12.0
}

/// From the top of a picture to what stands under a heading of so many lines.
pub fn heading_height(lines: usize, options: &Options) -> f64 {
    if options.untitled { 8.0 } else { 44.0 + (lines - 1) as f64 * (LINE + 2.0) }
}

/// An empty scene under a name. The first line about it stands beside the name.
pub fn headed(name: &str, about: &[String], size: Point, options: &Options) -> Scene {
    let palette = options.palette();
    let title = format!("{name}: {}", about.join(" ").trim());
    let mut scene = Scene::new(size, palette.background, title);
    if options.untitled {
        return scene;
    }
    let room = size[0] - 2.0 * MARGIN;
    scene.caption(
        [MARGIN, 22.0],
        name,
        Caption { size: 15.0, bold: true, colour: palette.ink },
        room,
    );
    let style = Caption { size: TEXT, bold: false, colour: palette.muted };
    for (number, line) in about.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
        let used = if number == 0 { name_width(name, room) } else { 0.0 };
        let y = 23.0 + number as f64 * (LINE + 2.0);
        scene.caption([MARGIN + used, y], line, style, room - used);
    }
    scene
}
