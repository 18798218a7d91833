//! A scene as SVG.

use super::scene::{Anchor, BASELINE, DASHES, Point, Scene, Shape, round};
use super::{Colour, FONT, escape};

pub fn svg(scene: &Scene) -> String {
    let [width, height] = scene.size.map(round);
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"{FONT}\" stroke-linejoin=\"round\" role=\"img\">\n\
         <title>{}</title>\n<rect width=\"{width}\" height=\"{height}\" fill=\"{}\"/>\n",
        escape(&scene.title),
        scene.background,
    );
    for ([corner, size], number) in scene.panels.iter().zip(1..) {
        let [x, y] = corner.map(round);
        let [width, height] = size.map(round);
        out += &format!("<view id=\"panel-{number}\" viewBox=\"{x} {y} {width} {height}\"/>\n");
    }
    let stroke = |shape: &Shape| match *shape {
        Shape::Line { width, dashed, .. } => Some((round(width), dashed)),
        _ => None,
    };
    // Lines of one style become one path.
    let runs = scene
        .shapes
        .chunk_by(|a, b| a.1 == b.1 && stroke(&a.0).is_some() && stroke(&a.0) == stroke(&b.0));
    for run in runs {
        let (shape, colour) = &run[0];
        out += &match *shape {
            Shape::Rectangle { corner, size, rounding } => {
                let ([x, y], [width, height]) = (corner.map(round), size.map(round));
                let edges = match rounding {
                    // Smoothing would show seams between squares that touch.
                    0.0 => "shape-rendering=\"crispEdges\"".into(),
                    _ => format!("rx=\"{}\"", round(rounding)),
                };
                format!(
                    "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" {edges} \
                     fill=\"{colour}\"/>\n"
                )
            }
            Shape::Disc { centre, radius } => {
                let ([x, y], radius) = (centre.map(round), round(radius));
                format!("<circle cx=\"{x}\" cy=\"{y}\" r=\"{radius}\" fill=\"{colour}\"/>\n")
            }
            Shape::Line { width, dashed, .. } => {
                let segments = run.iter().filter_map(|(shape, _)| match shape {
                    Shape::Line { points, .. } => Some(path(points)),
                    _ => None,
                });
                format!(
                    "<path d=\"{}\" stroke=\"{colour}\" stroke-width=\"{}\"{} fill=\"none\"/>\n",
                    segments.collect::<String>(),
                    round(width),
                    if dashed { format!(" stroke-dasharray=\"{DASHES}\"") } else { String::new() },
                )
            }
            Shape::Polygon { ref points, opacity } => {
                let sheer =
                    if opacity < 1.0 { format!(" opacity=\"{opacity}\"") } else { String::new() };
                format!("<path d=\"{}z\" fill=\"{colour}\"{sheer}/>\n", path(points))
            }
            Shape::Text { at, ref text, size, anchor, bold } => {
                text_element([at[0], at[1] + BASELINE * size], text, size, anchor, bold, *colour)
            }
        };
    }
    out + "</svg>\n"
}

/// `at` is on the baseline.
pub fn text_element(
    at: Point,
    text: &str,
    size: f64,
    anchor: Anchor,
    bold: bool,
    colour: Colour,
) -> String {
    let anchor = match anchor {
        Anchor::Left => "",
        Anchor::Center => " text-anchor=\"middle\"",
        Anchor::Right => " text-anchor=\"end\"",
    };
    let weight = if bold { " font-weight=\"bold\"" } else { "" };
    let [x, y, size] = [at[0], at[1], size].map(round);
    format!(
        "<text x=\"{x}\" y=\"{y}\" font-size=\"{size}\"{anchor}{weight} fill=\"{colour}\">{}</text>\n",
        escape(text)
    )
}

fn path(points: &[Point]) -> String {
    let points = points.iter().map(|&[x, y]| format!("{} {}", round(x), round(y)));
    format!("M{}", points.collect::<Vec<_>>().join(" "))
}
