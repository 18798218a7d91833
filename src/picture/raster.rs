//! SVG to pixels.

use crate::source::Diagnostic;
use resvg::{tiny_skia, usvg};
use std::sync::LazyLock;

/// The most pixels in one picture: 400 MB while it is drawn.
const MAX_PIXELS: f64 = 100e6;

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

/// Draws `svg`, which must have an opaque background, at `scale` pixels per unit.
pub fn rasterize(svg: &str, scale: f64) -> Result<Pixels, Diagnostic> {
    let resolvers = usvg::Resolvers { font: &*FONTS, ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(failure)?;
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

/// The bytes of a PNG file of [`rasterize`]'s picture.
pub fn png(svg: &str, scale: f64) -> Result<Vec<u8>, Diagnostic> {
    let pixels = rasterize(svg, scale)?;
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
