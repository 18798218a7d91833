//! A scene as SVG.

use super::scene::{Anchor, BASELINE, Scene, Shape, round};
use crate::picture::{FONT, escape};

pub fn svg(scene: &Scene) -> String {
    let [width, height] = scene.size.map(round);
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"{FONT}\" role=\"img\">\n\
         <title>{}</title>\n<rect width=\"{width}\" height=\"{height}\" fill=\"{}\"/>\n",
        escape(&scene.title),
        scene.background,
    );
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
                    Shape::Line { from, to, .. } => Some(path(&[*from, *to])),
                    _ => None,
                });
                format!(
                    "<path d=\"{}\" stroke=\"{colour}\" stroke-width=\"{}\"{} fill=\"none\"/>\n",
                    segments.collect::<String>(),
                    round(width),
                    if dashed { " stroke-dasharray=\"4 3\"" } else { "" },
                )
            }
            Shape::Triangle(points) => {
                format!("<path d=\"{}z\" fill=\"{colour}\"/>\n", path(&points))
            }
            Shape::Text { at, ref text, size, anchor, bold } => {
                let anchor = match anchor {
                    Anchor::Left => "",
                    Anchor::Center => " text-anchor=\"middle\"",
                    Anchor::Right => " text-anchor=\"end\"",
                };
                let weight = if bold { " font-weight=\"bold\"" } else { "" };
                let [x, y, size] = [at[0], at[1] + BASELINE * size, size].map(round);
                format!(
                    "<text x=\"{x}\" y=\"{y}\" font-size=\"{size}\"{anchor}{weight} \
                     fill=\"{colour}\">{}</text>\n",
                    escape(text)
                )
            }
        };
    }
    out + "</svg>\n"
}

fn path(points: &[[f64; 2]]) -> String {
    let points = points.iter().map(|&[x, y]| format!("{} {}", round(x), round(y)));
    format!("M{}", points.collect::<Vec<_>>().join(" "))
}
