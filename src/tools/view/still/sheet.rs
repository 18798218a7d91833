//! Panels side by side, with a heading and a legend.

use super::panel::{Coarsening, Panel, mark_style};
use crate::ir::{Program, Word};
use crate::picture::{Anchor, Caption, Palette, Point, Scene, text_width};
use crate::tools::view::colouring::{Colouring, Scale, brief};
use crate::tools::view::film::{Film, Frame, Mark, describe};
use crate::tools::view::layout::Layout;

pub const MARGIN: f64 = 16.0;
/// From the top of a picture to what stands under its heading.
pub const HEADING: f64 = 44.0;
const GAP: f64 = 18.0;
const CAPTION: f64 = 22.0;
const LEGEND: f64 = 52.0;
const TEXT: f64 = 12.0;
/// A tiny machine is not blown up beyond this many pixels between neighbours.
const MAX_UNIT: f64 = 56.0;
/// The least width that leaves room for the heading and the legend.
const MIN_WIDTH: f64 = 440.0;

pub struct Sheet<'a> {
    film: &'a Film,
    layout: &'a Layout,
    colouring: &'a Colouring,
    palette: &'static Palette,
    columns: usize,
    unit: f64,
    size: Point,
    max_shapes: usize,
}

/// A sheet whose panels are being drawn.
pub struct Draft {
    scene: Scene,
    panels: usize,
    coarsening: Coarsening,
}

/// What a sheet is to hold.
#[derive(Clone, Copy)]
pub struct Room {
    pub panels: usize,
    pub columns: Option<usize>,
    pub width: f64,
    pub max_shapes: usize,
}

impl<'a> Sheet<'a> {
    pub fn new(
        film: &'a Film,
        layout: &'a Layout,
        colouring: &'a Colouring,
        palette: &'static Palette,
        Room { panels, columns, width, max_shapes }: Room,
    ) -> Self {
        let [wide, high] = layout.size;
        let unit_for = |columns: usize| {
            let across = (width - 2.0 * MARGIN - (columns - 1) as f64 * GAP) / columns as f64;
            (across.max(1.0) / wide).min(width * 0.8 / high).min(MAX_UNIT)
        };
        let height = |columns: usize| {
            panels.div_ceil(columns) as f64 * (high * unit_for(columns) + CAPTION + GAP)
        };
        // Large panels in full rows, on a sheet that is no higher than it is wide.
        let merit = |columns: usize| {
            let filled = panels as f64 / panels.next_multiple_of(columns) as f64;
            unit_for(columns) * filled * filled
        };
        let fitting = (1..=panels).filter(|&columns| height(columns) <= width * 0.95);
        let best = fitting.max_by(|&a, &b| merit(a).total_cmp(&merit(b)));
        let columns = columns.or(best).unwrap_or(panels).min(panels);
        let unit = unit_for(columns);
        let used = columns as f64 * (wide * unit + GAP) - GAP + 2.0 * MARGIN;
        let size = [used.max(MIN_WIDTH).round(), (HEADING + height(columns) + LEGEND).round()];
        let max_shapes = (max_shapes / panels).max(256);
        Self { film, layout, colouring, palette, columns, unit, size, max_shapes }
    }

    pub fn begin(&self) -> Draft {
        let scene = headed(&self.film.program, self.size, self.palette);
        Draft { scene, panels: 0, coarsening: Coarsening::default() }
    }

    pub fn add(&self, draft: &mut Draft, frame: &Frame, state: &[Vec<Word>]) {
        let Self { film, layout, colouring, palette, unit, max_shapes, columns, .. } = *self;
        let [wide, high] = layout.size.map(|side| side * unit);
        let pitch = (self.size[0] - 2.0 * MARGIN + GAP) / columns as f64;
        let left = MARGIN + (draft.panels % columns) as f64 * pitch;
        let top = HEADING + (draft.panels / columns) as f64 * (high + CAPTION + GAP);
        let (scene, room) = (&mut draft.scene, pitch - GAP);

        let style = Caption { size: TEXT, bold: false, colour: palette.ink };
        let used = scene.caption([left, top + 8.0], &format!("step {}", frame.step), style, room);
        let phases = film.contexts[frame.context].phases.join(" / ");
        if !phases.is_empty() && room - used > 40.0 {
            let style = Caption { colour: palette.muted, ..style };
            scene.caption([left + used + 8.0, top + 8.0], &phases, style, room - used - 8.0);
        }
        let origin = [left + (room - wide) / 2.0, top + CAPTION];
        let panel =
            Panel { film, layout, colouring, palette, frame, state, origin, unit, max_shapes };
        let coarsening = panel.draw(scene);
        draft.coarsening.block = draft.coarsening.block.max(coarsening.block);
        draft.coarsening.thinned_marks |= coarsening.thinned_marks;
        draft.panels += 1;
    }

    /// Adds the legend, and under it `note` and whatever else the reader must know.
    pub fn finish(&self, Draft { mut scene, coarsening, .. }: Draft, note: Option<&str>) -> Scene {
        let y = self.size[1] - LEGEND + 8.0;
        let x = self.scale_legend(&mut scene, y);
        self.mark_legend(&mut scene, x + 20.0, y);

        let mut notes: Vec<String> =
            self.film.failure().into_iter().chain(note).map(Into::into).collect();
        notes.extend(coarsening.block.map(|block| match block {
            1 => "mean colour of each processor's packets".into(),
            _ => format!("mean colours of {block}×{block} blocks"),
        }));
        notes.extend(coarsening.thinned_marks.then(|| "a sample of the accesses".into()));
        if !notes.is_empty() {
            let style = Caption { size: 10.0, bold: false, colour: self.palette.muted };
            let room = self.size[0] - 2.0 * MARGIN;
            scene.caption([MARGIN, y + 30.0], &notes.join(" · "), style, room);
        }
        scene
    }

    /// Gives the x at which it ends.
    fn scale_legend(&self, scene: &mut Scene, y: f64) -> f64 {
        let (scale, palette) = (&self.colouring.scale, self.palette);
        let colour = |value| scale.colour(value, palette).unwrap_or(palette.surface);
        let title = Caption { size: TEXT, bold: false, colour: palette.ink };
        let mut x = MARGIN + scene.caption([MARGIN, y], &self.colouring.title, title, 150.0) + 12.0;
        let small = Caption { size: 11.0, bold: false, colour: palette.muted };
        let say =
            |scene: &mut Scene, x: f64, text: &str| x + scene.caption([x, y], text, small, 220.0);
        let swatch = |scene: &mut Scene, x: f64, colour, name: &str| {
            scene.square([x + 5.0, y], 10.0, 2.0, colour);
            say(scene, x + 14.0, name) + 12.0
        };
        match *scale {
            Scale::Ramp { .. } | Scale::Heat { .. } => {
                let (low, high) = scale.ends();
                let is_whole = self.colouring.values.ty != crate::ir::Type::Float;
                let stops = if is_whole { (high - low + 1.0).min(40.0) } else { 40.0 };
                x = say(scene, x, &brief(low)) + 5.0;
                let width = (stops * 16.0).min(120.0);
                for k in (0..stops as usize).map(|k| k as f64) {
                    let value = (low + (high - low) * k / (stops - 1.0).max(1.0)).min(high);
                    let corner = [x + k * width / stops, y - 5.0];
                    scene.rectangle(corner, [width / stops, 10.0], colour(value));
                }
                x = say(scene, x + width + 5.0, &brief(high));
                if matches!(scale, Scale::Ramp { clipped: true, .. }) {
                    x = swatch(scene, x + 12.0, palette.rule, "beyond");
                }
            }
            Scale::Place { rows, columns } => {
                let [down, across] = [rows, columns].map(|side| side.min(8));
                let size = [32.0 / across as f64, 32.0 / down as f64];
                for (r, c) in (0..down).flat_map(|r| (0..across).map(move |c| (r, c))) {
                    let node =
                        r * (rows - 1) / (down - 1) * columns + c * (columns - 1) / (across - 1);
                    let corner = [x + c as f64 * size[0], y - 16.0 + r as f64 * size[1]];
                    scene.rectangle(corner, size, colour(node as f64));
                }
                x = say(scene, x + 40.0, "as a place on the grid");
            }
            Scale::Kinds { first, ref names } => {
                for (name, value) in names.iter().zip(first..) {
                    if x + text_width(name, small.size) < self.size[0] - MARGIN - 14.0 {
                        x = swatch(scene, x, colour(value as f64), name);
                    }
                }
            }
        }
        x
    }

    fn mark_legend(&self, scene: &mut Scene, mut x: f64, y: f64) {
        for mark in [Mark::Read, Mark::Write, Mark::Multicast, Mark::Decode] {
            if self.film.reel.frames.iter().any(|frame| frame.passes(mark).next().is_some()) {
                let (colour, dashed) = mark_style(mark, self.palette);
                scene.stroke([[x, y], [x + 18.0, y]], 1.6, dashed, colour);
                scene.text([x + 22.0, y], mark.name(), 11.0, Anchor::Left, self.palette.muted);
                x += 32.0 + text_width(mark.name(), 11.0);
            }
        }
    }
}

/// An empty scene under the program's name, machine and parameters.
pub fn headed(program: &Program, size: Point, palette: &Palette) -> Scene {
    let about = describe(program);
    let title = format!("{}: {about}", program.name);
    let mut scene = Scene::new(size, palette.background, title);
    let room = size[0] - 2.0 * MARGIN;
    let name = Caption { size: 15.0, bold: true, colour: palette.ink };
    let used = scene.caption([MARGIN, 22.0], &program.name, name, room * 0.6) + 12.0;
    let style = Caption { size: TEXT, bold: false, colour: palette.muted };
    scene.caption([MARGIN + used, 23.0], &about, style, room - used);
    scene
}
