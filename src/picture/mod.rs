//! What plots and pictures of runs share: colours, and a [`Scene`] that each format spells.

mod palette;
#[cfg(feature = "cli")]
mod pdf;
#[cfg(feature = "cli")]
mod raster;
mod scene;
mod svg;
mod tikz;

pub use palette::{Colour, Palette, Theme};
#[cfg(feature = "cli")]
pub use raster::{Pixels, rasterize};
pub use scene::{Anchor, Caption, Point, Scene, Shape, towards};

use crate::source::Diagnostic;
use std::path::Path;

/// The formats of a picture that does not move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Still {
    Svg,
    Png,
    Pdf,
    Tikz,
}

impl Still {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_string_lossy().to_lowercase().as_str() {
            "svg" => Some(Self::Svg),
            "png" => Some(Self::Png),
            "pdf" => Some(Self::Pdf),
            "tex" | "tikz" => Some(Self::Tikz),
            _ => None,
        }
    }

    pub fn encode(self, scene: &Scene) -> Result<Vec<u8>, Diagnostic> {
        match self {
            Self::Svg => Ok(svg::svg(scene).into_bytes()),
            #[cfg(feature = "cli")]
            Self::Png => raster::png(scene),
            #[cfg(feature = "cli")]
            Self::Pdf => pdf::pdf(scene),
            #[cfg(not(feature = "cli"))]
            Self::Png | Self::Pdf => Err(lacks_fonts()),
            Self::Tikz => Ok(tikz::tikz(scene).into_bytes()),
        }
    }
}

/// Why a build without the feature `cli` refuses the formats that need text drawn.
#[cfg(not(feature = "cli"))]
pub fn lacks_fonts() -> Diagnostic {
    Diagnostic::new("only the `mesh` command draws .png, .pdf and .gif files")
        .hint("write a .html, .svg or .tex file here")
}

/// The `font-family` of every SVG.
const FONT: &str = "DejaVu Sans, Helvetica, Arial, sans-serif";

/// `text` as it may stand in an XML or HTML element or quoted attribute. Characters that XML
/// forbids become U+FFFD.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            '\t' | '\n' | '\r' => escaped.push(' '),
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// About how wide `text` is in [`FONT`] at this size, erring on the wide side.
pub fn text_width(text: &str, size: f64) -> f64 {
    let em = |character: char| match character {
        ' ' | '.' | ',' | ':' | ';' | '\'' | 'i' | 'j' | 'l' | '·' => 0.33,
        'f' | 'r' | 't' | '(' | ')' | '[' | ']' | '-' | '/' => 0.42,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '\u{2e80}'.. => 1.0,
        'A'..='Z' | '=' | '+' | '<' | '>' | '&' | '#' | '×' => 0.8,
        _ => 0.64,
    };
    size * text.chars().map(em).sum::<f64>()
}
