//! Pictures for papers and slides. Each is drawn as a [`picture::Scene`], which every format then spells.

mod arrows;
mod buffers;
#[cfg(feature = "cli")]
mod gif;
mod legend;
mod network;
mod panel;
mod sheet;

pub use arrows::mark_style;
pub use network::diagram;

use super::film::Film;
use super::layout::Layout;
use super::{Show, colouring};
use crate::picture::{self, Scene, Still};
use crate::source::Diagnostic;
use sheet::{Room, Row, Sheet};

/// Shapes in one picture: what editors open with ease, and what fits TeX's memory.
const MAX_SHAPES: usize = 120_000;
const MAX_TIKZ_SHAPES: usize = 9_000;
const MAX_GIF_SHAPES: usize = 20_000;
const STRIP_WIDTH: u16 = 800;
const GIF_WIDTH: u16 = 720;

/// The steps side by side.
pub fn strip(films: &[Film], steps: &[u64], show: &Show, format: Still) -> Scene {
    let layouts = layouts(films);
    let room = Room {
        steps: steps.len(),
        columns: show.options.columns,
        width: show.options.width.unwrap_or(STRIP_WIDTH).into(),
        max_shapes: if format == Still::Tikz { MAX_TIKZ_SHAPES } else { MAX_SHAPES },
        is_animated: false,
    };
    let sheet = Sheet::new(films, rows(films, &layouts, show), show, room);
    sheet.draw(steps, &mut films.iter().map(Film::projector).collect::<Vec<_>>())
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

fn layouts(films: &[Film]) -> Vec<Layout> {
    films.iter().map(|film| Layout::new(&film.program.topology, &film.cast.memories)).collect()
}

/// Each run in each chosen colouring.
fn rows<'a>(films: &'a [Film], layouts: &'a [Layout], show: &Show<'a>) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for name in &show.chosen {
        for (run, film) in films.iter().enumerate() {
            let colouring = colouring::named(&show.colourings[run], name);
            rows.push(Row { run, film, layout: &layouts[run], colouring });
        }
    }
    rows
}

/// The steps one after another.
#[cfg(feature = "cli")]
pub fn animate(films: &[Film], steps: &[u64], show: &Show) -> Result<Vec<u8>, Diagnostic> {
    let options = show.options;
    let layouts = layouts(films);
    let room = Room {
        steps: 1,
        columns: options.columns,
        width: options.width.unwrap_or(GIF_WIDTH).into(),
        max_shapes: MAX_GIF_SHAPES,
        is_animated: true,
    };
    let sheet = Sheet::new(films, rows(films, &layouts, show), show, room);
    let player = || {
        let sheet = &sheet;
        let mut projectors: Vec<_> = films.iter().map(Film::projector).collect();
        move |step| picture::rasterize(&sheet.draw(&[step], &mut projectors), 1.0)
    };

    let last = steps.len() - 1;
    let samples = [0, last / 3, 2 * last / 3, last].into_iter().map(|number| steps[number]);
    let samples: Vec<_> = samples.map(player()).collect::<Result<_, _>>()?;
    let mut animation = gif::Animation::new(&samples, options.palette())?;
    // Unless told, aim at ten seconds.
    let rate = options.fps.map_or((last as f64 / 10.0).clamp(1.5, 16.0), f64::from);
    let delay = (100.0 / rate).round() as u16;
    for (number, pixels) in steps.iter().copied().map(player()).enumerate() {
        animation.add(&pixels?, delay, number == last)?;
    }
    animation.finish()
}
