//! A scene as TikZ, in a file that compiles by itself and can also be input by a paper.

use super::Colour;
use super::scene::{Anchor, BASELINE, Point, Scene, Shape, round};

pub fn tikz(scene: &Scene) -> String {
    let points = scene.points_per_pixel();
    let length = |pixels: f64| format!("{}pt", round(pixels * points));
    let place = |[x, y]: Point| format!("({},{})", round(x * points), round(y * points));
    let through =
        |points: &[Point]| points.iter().copied().map(place).collect::<Vec<_>>().join("--");
    // One colour is defined over and over, since thousands of names would fill TeX's memory.
    let pen = |Colour([red, green, blue])| {
        format!("\\definecolor{{pen}}{{RGB}}{{{red},{green},{blue}}}\n")
    };

    let (mut current, corner) = (scene.background, place(scene.size));
    let mut body = format!("{}\\fill[pen] (0,0) rectangle {corner};\n", pen(current));
    for (shape, colour) in &scene.shapes {
        if std::mem::replace(&mut current, *colour) != *colour {
            body += &pen(current);
        }
        body += &match *shape {
            Shape::Rectangle { corner, size, rounding } => {
                let far = [corner[0] + size[0], corner[1] + size[1]];
                let rounding = match rounding {
                    0.0 => String::new(),
                    _ => format!(",rounded corners={}", length(rounding)),
                };
                format!("\\fill[pen{rounding}] {} rectangle {};\n", place(corner), place(far))
            }
            Shape::Disc { centre, radius } => {
                format!("\\fill[pen] {} circle ({});\n", place(centre), length(radius))
            }
            Shape::Line { ref points, width, dashed } => {
                let (width, dash) = (length(width), if dashed { ",densely dashed" } else { "" });
                format!("\\draw[pen,line width={width}{dash}] {};\n", through(points))
            }
            Shape::Polygon { ref points, opacity } => {
                let sheer =
                    if opacity < 1.0 { format!(",opacity={opacity}") } else { String::new() };
                format!("\\fill[pen{sheer}] {}--cycle;\n", through(points))
            }
            Shape::Text { at, ref text, size, anchor, bold } => {
                let anchor = match anchor {
                    Anchor::Left => "base west",
                    Anchor::Center => "base",
                    Anchor::Right => "base east",
                };
                format!(
                    "\\node[text=pen,anchor={anchor},scale={}] at {} {{{}{}}};\n",
                    round(size * points / 9.0),
                    place([at[0], at[1] + BASELINE * size]),
                    if bold { "\\bfseries " } else { "" },
                    escape(text),
                )
            }
        };
    }

    let [width, height] = scene.size.map(|side| length(side + 0.1));
    format!(
        r"% Drawn by Mesh. Compile this file, or input it in a document that uses tikz.
\ifdefined\tikzpicture\let\meshend\relax\else
\documentclass{{article}}
\usepackage[paperwidth={width},paperheight={height},margin=0pt]{{geometry}}
\usepackage{{tikz}}
\begin{{document}}\noindent
\def\meshend{{\end{{document}}}}\fi
\begin{{tikzpicture}}[x=1pt,y=-1pt,line join=round,inner sep=0pt,font=\sffamily\fontsize{{10}}{{12}}\selectfont]
\def\meshchar#1#2{{\ifdefined\Umathchar#1\else\ifcsname u8:\detokenize{{#1}}\endcsname#1\else#2\fi\fi}}
\useasboundingbox (0,0) rectangle {corner};
{body}\end{{tikzpicture}}%
\meshend
"
    )
}

/// Letters that LaTeX knows but its default fonts lack.
const OUTSIDE_DEFAULT_FONTS: &str = "«»‹›‚„ðÐþÞŋŊđĐąĄęĘįĮųŲǫǪ˛";

fn escape(text: &str) -> String {
    let piece = |character: char| match character {
        '\\' => r"\textbackslash{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '<' => r"\textless{}".into(),
        '>' => r"\textgreater{}".into(),
        '|' => r"\textbar{}".into(),
        '"' => r"{\ttfamily\char34}".into(),
        '{' | '}' | '$' | '&' | '#' | '%' | '_' => format!("\\{character}"),
        // These would join their neighbours in ligatures.
        '-' | '`' | '\'' => format!("{{{character}}}"),
        '−' => "--".into(),
        '÷' => r"$\div$".into(),
        '×' => r"$\times$".into(),
        '·' => r"$\cdot$".into(),
        '…' => r"\dots{}".into(),
        ' '..='~' => character.into(),
        _ if character.is_control() || character.is_whitespace() => " ".into(),
        _ if OUTSIDE_DEFAULT_FONTS.contains(character) => format!("U+{:04X}", character as u32),
        // pdfLaTeX stops at a character that it does not know, so that one shows as its number.
        _ => format!("\\meshchar{{{character}}}{{U+{:04X}}}", character as u32),
    };
    text.chars().map(piece).collect::<Vec<String>>().concat()
}
