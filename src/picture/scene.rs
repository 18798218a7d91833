//! A picture as a list of shapes, in pixels from the top left. Later ones cover earlier ones.

use super::{Colour, text_width};
use serde::Serialize;

/// Points on paper to a pixel: the default width fills a page's text.
const POINTS: f64 = 0.55;
/// TeX's lengths end at 16,383 points, and a PDF's page at 14,400.
const MAX_POINTS: f64 = 14_000.0;
/// The lengths of a dash and of the gap after it.
pub const DASHES: &str = "4 3";

pub type Point = [f64; 2];

pub struct Scene {
    pub size: Point,
    pub background: Colour,
    pub title: String,
    pub shapes: Vec<(Shape, Colour)>,
    /// The corner and size of each part that can be shown by itself, as `file.svg#panel-1`.
    pub panels: Vec<[Point; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    Left,
    Center,
    Right,
}

impl Anchor {
    /// How much of the text lies left of its place.
    pub fn share(self) -> f64 {
        match self {
            Self::Left => 0.0,
            Self::Center => 0.5,
            Self::Right => 1.0,
        }
    }
}

pub enum Shape {
    Rectangle {
        corner: Point,
        size: Point,
        rounding: f64,
    },
    Disc {
        centre: Point,
        radius: f64,
    },
    Line {
        points: Vec<Point>,
        width: f64,
        dashed: bool,
    },
    Polygon {
        points: Vec<Point>,
        opacity: f64,
    },
    /// `at` is halfway up the digits.
    Text {
        at: Point,
        text: String,
        size: f64,
        anchor: Anchor,
        bold: bool,
    },
}

/// How far below its middle a line of text has its baseline, in units of its size.
pub const BASELINE: f64 = 0.36;

impl Scene {
    pub fn new(size: Point, background: Colour, title: String) -> Self {
        Self { size, background, title, shapes: Vec::new(), panels: Vec::new() }
    }

    pub(super) fn points_per_pixel(&self) -> f64 {
        POINTS.min(MAX_POINTS / self.size[0].max(self.size[1]))
    }

    pub fn rectangle(&mut self, corner: Point, size: Point, colour: Colour) {
        self.shapes.push((Shape::Rectangle { corner, size, rounding: 0.0 }, colour));
    }

    pub fn square(&mut self, [x, y]: Point, side: f64, rounding: f64, colour: Colour) {
        let corner = [x - side / 2.0, y - side / 2.0];
        self.shapes.push((Shape::Rectangle { corner, size: [side; 2], rounding }, colour));
    }

    pub fn disc(&mut self, centre: Point, radius: f64, colour: Colour) {
        self.shapes.push((Shape::Disc { centre, radius }, colour));
    }

    pub fn line(&mut self, from: Point, to: Point, width: f64, colour: Colour) {
        self.stroke([from, to], width, false, colour);
    }

    /// A line through these points, if there are at least two.
    pub fn stroke(
        &mut self,
        points: impl Into<Vec<Point>>,
        width: f64,
        dashed: bool,
        colour: Colour,
    ) {
        let points = points.into();
        if points.len() > 1 {
            self.shapes.push((Shape::Line { points, width, dashed }, colour));
        }
    }

    pub fn polygon(&mut self, points: impl Into<Vec<Point>>, opacity: f64, colour: Colour) {
        self.shapes.push((Shape::Polygon { points: points.into(), opacity }, colour));
    }

    /// An arrowhead at `tip`, pointing away from `from`.
    pub fn arrowhead(&mut self, from: Point, tip: Point, length: f64, colour: Colour) {
        let base = towards(tip, from, length);
        let wing = [(tip[1] - base[1]) * 0.45, (base[0] - tip[0]) * 0.45];
        let [left, right] = [1.0, -1.0].map(|k| [base[0] + k * wing[0], base[1] + k * wing[1]]);
        self.polygon([tip, left, right], 1.0, colour);
    }

    pub fn text(&mut self, at: Point, text: &str, size: f64, anchor: Anchor, colour: Colour) {
        self.shapes
            .push((Shape::Text { at, text: text.into(), size, anchor, bold: false }, colour));
    }

    /// Text from `at` rightwards, cut short to fit `room`. Gives its width.
    pub fn caption(&mut self, at: Point, text: &str, style: Caption, room: f64) -> f64 {
        let Caption { size, bold, colour } = style;
        let width = |text: &str| text_width(text, size) * if bold { 1.13 } else { 1.0 };
        let mut text = text.to_owned();
        if width(&text) > room {
            let mut used = width("…");
            let fits = |character: &char| {
                used += width(character.encode_utf8(&mut [0; 4]));
                used <= room
            };
            text = text.chars().take_while(fits).chain(['…']).collect();
        }
        let width = width(&text);
        self.shapes.push((Shape::Text { at, text, size, anchor: Anchor::Left, bold }, colour));
        width
    }
}

#[derive(Clone, Copy)]
pub struct Caption {
    pub size: f64,
    pub bold: bool,
    pub colour: Colour,
}

/// The point `distance` from `from` on the way to `to`.
pub fn towards(from: Point, to: Point, distance: f64) -> Point {
    let share = distance / libm::hypot(to[0] - from[0], to[1] - from[1]).max(1e-9);
    [from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share]
}

/// A coordinate to two decimal places, without trailing zeros.
pub fn round(value: f64) -> f64 {
    (value * 100.0).round() / 100.0 + 0.0
}
