//! A scene as pixels, and text as outlines, both by way of SVG.

use super::{Anchor, Colour, FONT, Scene, svg};
use crate::source::Diagnostic;
use resvg::{tiny_skia, usvg};
use std::sync::LazyLock;

/// The most pixels in one picture: 400 MB while it is drawn.
const MAX_PIXELS: f64 = 100e6;
/// A PNG has this many pixels to the scene's one, for print and dense screens.
const PNG_SCALE: f64 = 2.0;
/// The size of the text that [`outlines`] gives.
pub const OUTLINE_SIZE: f64 = 100.0;

/// Rows of red, green, blue and alpha bytes.
pub struct Pixels {
    pub width: u32,
    pub height: u32,
    pub rgba: Vec<u8>,
}

/// The font is built in, so that text looks the same everywhere, even where no font is installed.
/// The system's fonts only supply characters that it lacks.
static FONTS: LazyLock<usvg::FontdbResolver> = LazyLock::new(|| {
    usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_data(dejavu::sans::regular().into());
        fonts.load_font_data(dejavu::sans::bold().into());
        fonts.load_system_fonts();
        fonts
    })
});

fn parse(svg: &str) -> Result<usvg::Tree, Diagnostic> {
    let resolvers = usvg::Resolvers { font: &*FONTS, ..Default::default() };
    usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(failure)
}

/// The shapes of each text, given with its anchor and whether it is bold. The anchor lies at the
/// origin, on the baseline.
pub fn outlines<'a>(
    texts: impl Iterator<Item = (&'a str, Anchor, bool)>,
) -> Result<Vec<Vec<tiny_skia::Path>>, Diagnostic> {
    let outline = |(text, anchor, bold)| {
        let element = svg::text_element([0.0; 2], text, OUTLINE_SIZE, anchor, bold, Colour::hex(0));
        let tree = parse(&format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1\" height=\"1\" \
             font-family=\"{FONT}\">{element}</svg>"
        ))?;
        let mut paths = Vec::new();
        collect_paths(tree.root(), &mut paths);
        Ok(paths)
    };
    texts.map(outline).collect()
}

fn collect_paths(group: &usvg::Group, paths: &mut Vec<tiny_skia::Path>) {
    for node in group.children() {
        match node {
            usvg::Node::Group(inner) => collect_paths(inner, paths),
            usvg::Node::Text(text) => collect_paths(text.flattened(), paths),
            usvg::Node::Path(path) => {
                paths.extend(path.data().clone().transform(path.abs_transform()))
            }
            usvg::Node::Image(_) => {}
        }
    }
}

/// Draws the scene with `scale` pixels to each of its own.
pub fn rasterize(scene: &Scene, scale: f64) -> Result<Pixels, Diagnostic> {
    let tree = parse(&svg::svg(scene))?;
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|side| (f64::from(side) * scale).ceil());
    let pixmap = (width * height <= MAX_PIXELS)
        .then(|| tiny_skia::Pixmap::new(width as u32, height as u32))
        .flatten();
    let Some(mut pixmap) = pixmap else {
        return Err(Diagnostic::new(format!("cannot draw a picture of {width} × {height} pixels"))
            .hint(format!(
                "the limit is {MAX_PIXELS} pixels; ask for a smaller one, or for .svg"
            )));
    };
    // Rounding up must not leave a transparent edge.
    let stretch = tiny_skia::Transform::from_scale(
        width as f32 / tree.size().width(),
        height as f32 / tree.size().height(),
    );
    resvg::render(&tree, stretch, &mut pixmap.as_mut());
    Ok(Pixels { width: width as u32, height: height as u32, rgba: pixmap.take() })
}

pub fn png(scene: &Scene) -> Result<Vec<u8>, Diagnostic> {
    let pixels = rasterize(scene, PNG_SCALE)?;
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, pixels.width, pixels.height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header().map_err(failure)?;
    writer.write_image_data(&pixels.rgba).map_err(failure)?;
    writer.finish().map_err(failure)?;
    Ok(bytes)
}

fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("cannot draw the picture: {error}"))
}
