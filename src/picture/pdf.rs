//! A scene as a PDF of one page.
//!
//! Text is drawn as outlines, so the file needs no font, and each distinct text is stored once.

use super::Colour;
use super::raster::{OUTLINE_SIZE, outlines};
use super::scene::{BASELINE, DASHES, Point, Scene, Shape, round};
use crate::source::Diagnostic;
use indexmap::IndexSet;
use resvg::tiny_skia::{Path, PathSegment};
use std::io::Write;

/// How far along a corner's tangents its control points lie, for a quarter circle of radius 1.
const ARC: f64 = 0.5523;
/// The catalogue, the list of pages, the page and its content come before the texts.
const FIRST_TEXT: usize = 5;

pub fn pdf(scene: &Scene) -> Result<Vec<u8>, Diagnostic> {
    let points = scene.points_per_pixel();
    let [width, height] = scene.size.map(|side| round(side * points));
    let mut content = format!("{points} 0 0 -{points} 0 {height} cm 1 j\n");
    content += &pen(scene.background);
    content += &rectangle([0.0; 2], scene.size, 0.0);

    let mut texts = IndexSet::new();
    let mut percentages = IndexSet::new();
    let mut current = scene.background;
    for (shape, colour) in &scene.shapes {
        if std::mem::replace(&mut current, *colour) != *colour {
            content += &pen(current);
        }
        content += &match *shape {
            Shape::Rectangle { corner, size, rounding } => rectangle(corner, size, rounding),
            Shape::Disc { centre, radius } => {
                rectangle(centre.map(|middle| middle - radius), [2.0 * radius; 2], radius)
            }
            Shape::Line { ref points, width, dashed } => {
                let dashes = if dashed { DASHES } else { "" };
                format!("{} w [{dashes}] 0 d {} S\n", round(width), through(points))
            }
            Shape::Polygon { ref points, opacity } => {
                let (state, _) = percentages.insert_full((opacity * 100.0).round() as u8);
                format!("q /O{state} gs {} f Q\n", through(points))
            }
            Shape::Text { at, ref text, size, anchor, bold } => {
                let (number, _) = texts.insert_full((text.as_str(), anchor, bold));
                let scale = round(size) / OUTLINE_SIZE;
                let origin = place([at[0], at[1] + BASELINE * size]);
                format!("q {scale:.5} 0 0 {scale:.5} {origin} cm /T{number} Do Q\n")
            }
        };
    }

    let mut resources = String::from("/XObject <<");
    for number in 0..texts.len() {
        resources += &format!(" /T{number} {} 0 R", FIRST_TEXT + number);
    }
    resources += " >> /ExtGState <<";
    for (state, &percent) in percentages.iter().enumerate() {
        resources += &format!(" /O{state} << /ca {} >>", f64::from(percent) / 100.0);
    }
    let page = format!(
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {width} {height}] /Contents 4 0 R \
         /Resources << {resources} >> >> >>"
    );
    let mut objects = vec![
        b"<< /Type /Catalog /Pages 2 0 R >>".to_vec(),
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_vec(),
        page.into_bytes(),
        stream("", &content),
    ];
    objects.extend(outlines(texts.into_iter())?.iter().map(|paths| form(paths)));
    Ok(file(&objects))
}

fn pen(Colour(rgb): Colour) -> String {
    let [red, green, blue] = rgb.map(|part| f64::from(part) / 255.0);
    format!("{red:.3} {green:.3} {blue:.3} rg {red:.3} {green:.3} {blue:.3} RG\n")
}

fn place([x, y]: Point) -> String {
    format!("{} {}", round(x), round(y))
}

fn through(points: &[Point]) -> String {
    let operators = std::iter::once("m").chain(std::iter::repeat("l"));
    points.iter().zip(operators).map(|(&point, it)| format!("{} {it} ", place(point))).collect()
}

fn rectangle([left, top]: Point, size: Point, rounding: f64) -> String {
    if rounding == 0.0 {
        return format!("{} {} re f\n", place([left, top]), place(size));
    }
    let [right, bottom] = [left + size[0], top + size[1]];
    // Clockwise: each corner, and the direction in which the outline reaches it.
    let corners = [
        ([right, top], [1.0, 0.0]),
        ([right, bottom], [0.0, 1.0]),
        ([left, bottom], [-1.0, 0.0]),
        ([left, top], [0.0, -1.0]),
    ];
    let mut path = format!("{} m", place([left + rounding, top]));
    for ([x, y], [across, down]) in corners {
        let before = |length: f64| place([x - across * length, y - down * length]);
        let after = |length: f64| place([x - down * length, y + across * length]);
        let control = rounding * (1.0 - ARC);
        path += &format!(" {} l {} {}", before(rounding), before(control), after(control));
        path += &format!(" {} c", after(rounding));
    }
    path + " f\n"
}

/// One text, which takes the colour of the pen where it is used.
fn form(paths: &[Path]) -> Vec<u8> {
    let mut content = String::new();
    let mut reach = 1.0f32;
    for path in paths {
        let bounds = path.bounds();
        let sides = [bounds.left(), bounds.top(), bounds.right(), bounds.bottom()];
        reach = sides.iter().fold(reach, |reach, side| reach.max(side.abs().ceil()));
        let mut here = [0.0; 2];
        for segment in path.segments() {
            let pair = |point: resvg::tiny_skia::Point| [point.x, point.y].map(f64::from);
            let (points, operator) = match segment {
                PathSegment::MoveTo(to) => (vec![pair(to)], "m"),
                PathSegment::LineTo(to) => (vec![pair(to)], "l"),
                // PDF has only cubic curves.
                PathSegment::QuadTo(control, to) => {
                    let pull = |end: Point| [0, 1].map(|k| (end[k] + 2.0 * pair(control)[k]) / 3.0);
                    (vec![pull(here), pull(pair(to)), pair(to)], "c")
                }
                PathSegment::CubicTo(a, b, to) => (vec![pair(a), pair(b), pair(to)], "c"),
                PathSegment::Close => (Vec::new(), "h"),
            };
            for point in points {
                content += &format!("{:.1} {:.1} ", point[0], point[1]);
                here = point;
            }
            content += &format!("{operator}\n");
        }
        content += "f\n";
    }
    let keys = format!("/Subtype /Form /Resources <<>> /BBox [-{reach} -{reach} {reach} {reach}]");
    stream(&keys, &content)
}

fn stream(keys: &str, content: &str) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    let packed = encoder.write_all(content.as_bytes()).and_then(|()| encoder.finish());
    let packed = packed.expect("memory takes every write");
    let head = format!("<< {keys} /Filter /FlateDecode /Length {} >>\nstream\n", packed.len());
    [head.as_bytes(), &packed, b"\nendstream"].concat()
}

/// Numbers the objects from 1, and adds the table of where each begins.
fn file(objects: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n".to_vec();
    let count = objects.len() + 1;
    let mut table = format!("xref\n0 {count}\n0000000000 65535 f \n");
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", bytes.len());
        bytes.extend(format!("{number} 0 obj\n").as_bytes());
        bytes.extend(object);
        bytes.extend(b"\nendobj\n");
    }
    let start = bytes.len();
    table += &format!("trailer\n<< /Size {count} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n");
    bytes.extend(table.as_bytes());
    bytes
}
