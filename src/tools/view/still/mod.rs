//! Pictures for papers and slides. Each is drawn as a [`picture::Scene`], which every format then spells.

mod gif;
mod network;
mod panel;
mod sheet;

pub use network::diagram;
pub use panel::mark_style;

use super::Options;
use super::colouring::Colouring;
use super::film::Film;
use super::layout::Layout;
use crate::picture::{self, Pixels, Still};
use crate::source::Diagnostic;
use sheet::{Room, Sheet};
use std::convert::Infallible;

/// Shapes in one picture: what editors open with ease, and what fits TeX's memory.
const MAX_SHAPES: usize = 120_000;
const MAX_TIKZ_SHAPES: usize = 9_000;
const MAX_GIF_SHAPES: usize = 20_000;
const STRIP_WIDTH: u16 = 800;
const GIF_WIDTH: u16 = 720;

/// Every frame of the film, side by side.
pub fn strip(
    film: &Film,
    colouring: &Colouring,
    format: Still,
    options: &Options,
) -> Result<Vec<u8>, Diagnostic> {
    let layout = Layout::new(&film.program.topology, &film.cast.memories);
    let room = Room {
        panels: film.reel.frames.len(),
        columns: options.columns,
        width: options.width.unwrap_or(STRIP_WIDTH).into(),
        max_shapes: if format == Still::Tikz { MAX_TIKZ_SHAPES } else { MAX_SHAPES },
    };
    let sheet = Sheet::new(film, &layout, colouring, options.palette(), room);
    let mut draft = sheet.begin();
    let Ok(()) = film.play(|frame, state| {
        sheet.add(&mut draft, frame, state);
        Ok::<_, Infallible>(())
    });
    format.encode(&sheet.finish(draft, None))
}

/// For a picture that cannot be drawn more coarsely, as a strip can.
pub fn refuse_beyond_tex(scene: &picture::Scene, format: Still) -> Result<(), Diagnostic> {
    let shapes = scene.shapes.len();
    if format != Still::Tikz || shapes <= MAX_TIKZ_SHAPES {
        return Ok(());
    }
    let fact =
        format!("this picture has {shapes} shapes, and TeX's memory holds {MAX_TIKZ_SHAPES}");
    Err(Diagnostic::new(fact).hint("write it as .pdf or .svg, or choose a smaller size with -p"))
}

/// The frames of the film, one after another.
pub fn animate(
    film: &Film,
    colouring: &Colouring,
    options: &Options,
) -> Result<Vec<u8>, Diagnostic> {
    let layout = Layout::new(&film.program.topology, &film.cast.memories);
    let width = options.width.unwrap_or(GIF_WIDTH).into();
    let room = Room { panels: 1, columns: None, width, max_shapes: MAX_GIF_SHAPES };
    let sheet = Sheet::new(film, &layout, colouring, options.palette(), room);
    let (note, last) = (film.sampling(), film.reel.frames.len() - 1);
    let each_picture =
        |wanted: &dyn Fn(usize) -> bool,
         take: &mut dyn FnMut(usize, Pixels) -> Result<(), Diagnostic>| {
            let mut numbers = 0..;
            film.play(|frame, state| {
                let Some(number) = numbers.next().filter(|&number| wanted(number)) else {
                    return Ok(());
                };
                let mut draft = sheet.begin();
                sheet.add(&mut draft, frame, state);
                take(number, picture::rasterize(&sheet.finish(draft, note.as_deref()), 1.0)?)
            })
        };

    let mut samples = Vec::new();
    each_picture(
        &|number| [0, last / 3, 2 * last / 3, last].contains(&number),
        &mut |_, pixels| {
            samples.push(pixels);
            Ok(())
        },
    )?;
    let mut animation = gif::Animation::new(&samples, options.palette())?;
    // Unless told, aim at ten seconds.
    let rate = options.fps.map_or((last as f64 / 10.0).clamp(1.5, 16.0), f64::from);
    let delay = (100.0 / rate).round() as u16;
    each_picture(&|_| true, &mut |number, pixels| animation.add(&pixels, delay, number == last))?;
    animation.finish()
}
