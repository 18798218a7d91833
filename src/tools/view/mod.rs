//! Pictures of a run: a page that plays it, stills for papers, and animations for slides.
//!
//! A run's events become a [`film`], the machine gets a [`layout`] and the user picks a
//! [`colouring`]. From these `still` draws shapes, and `page` hands them to a script.

mod colouring;
mod film;
mod layout;
mod page;
mod still;

pub use film::{Recorder, Steps};

use crate::ir::Program;
use crate::machine::Machine;
use crate::picture::{Palette, Still, Theme};
use crate::session::Outcome;
use crate::source::Diagnostic;
use crate::trace::{End, Status};
use std::path::Path;

/// The most frames in a page, or asked of any format.
pub const MAX_FRAMES: usize = 20_000;
/// The most panels in a strip.
pub const MAX_PANELS: usize = 256;
const GIF_FRAMES: usize = 150;
const STRIP_OF_RUN: usize = 6;
const STRIP_OF_CHOICE: usize = 36;
/// A film is recorded with at least this many frames, so that fewer can be spread evenly.
const FRAMES_TO_PICK_FROM: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Page,
    Gif,
    Still(Still),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The whole run if empty.
    pub steps: Vec<Steps>,
    pub frames: Option<usize>,
    pub colour: Option<String>,
    /// Without one, a page follows the reader's setting and a picture is light.
    pub theme: Option<Theme>,
    /// In pixels.
    pub width: Option<u16>,
    /// Panels in each row of a strip.
    pub columns: Option<usize>,
    pub fps: Option<u8>,
}

/// A finished file.
pub struct Picture {
    pub bytes: Vec<u8>,
    /// Says so if it leaves out steps that were asked for.
    pub sampling: Option<String>,
}

/// A picture in the making: give [`Self::recorder`] a run's events, then call [`Self::finish`].
pub struct Viewer<'a> {
    pub recorder: Recorder<'a>,
    format: Format,
    options: &'a Options,
    frames: usize,
}

impl<'a> Viewer<'a> {
    pub fn new(
        program: &'a Program,
        format: Format,
        options: &'a Options,
    ) -> Result<Self, Diagnostic> {
        let frames = options.frames.unwrap_or(match format {
            Format::Page => MAX_FRAMES,
            Format::Gif => GIF_FRAMES,
            Format::Still(_) if options.steps.is_empty() => STRIP_OF_RUN,
            Format::Still(_) => STRIP_OF_CHOICE,
        });
        if matches!(format, Format::Still(_)) && frames.max(options.steps.len()) > MAX_PANELS {
            return Err(Diagnostic::new(format!("a strip holds at most {MAX_PANELS} steps"))
                .hint("ask for fewer, or write a .gif or .html file"));
        }
        let steps = if options.steps.is_empty() { vec![Steps::ALL] } else { options.steps.clone() };
        let recorded = (4 * frames).clamp(FRAMES_TO_PICK_FROM, MAX_FRAMES);
        let recorder = Recorder::new(program, steps, recorded, format != Format::Page)?;
        Ok(Self { recorder, format, options, frames })
    }

    pub fn finish(self, seed: u64, end: End) -> Result<Picture, Diagnostic> {
        let Self { recorder, format, options, frames } = self;
        let mut film = recorder.finish(seed, end)?;
        film.reel.spread(frames, format == Format::Page);
        let colourings = colouring::colourings(&film);
        let chosen = colouring::find(&colourings, options.colour.as_deref())?;
        let bytes = match format {
            Format::Page => page::page(&mut film, &colourings, chosen, options).into_bytes(),
            Format::Gif => still::animate(&film, &colourings[chosen], options)?,
            Format::Still(format) => still::strip(&film, &colourings[chosen], format, options)?,
        };
        // That a strip shows some steps of the whole run goes without saying.
        let is_overview = matches!(format, Format::Still(_)) && options.steps.is_empty();
        Ok(Picture { bytes, sampling: film.sampling().filter(|_| !is_overview) })
    }
}

/// Runs a machine that has not started for `steps` steps, and draws them in the file at `path`.
/// Gives a note if they are sampled.
pub fn save(mut machine: Machine, steps: u64, path: &Path) -> Result<Option<String>, Diagnostic> {
    let (executable, options) = (machine.executable().clone(), Options::default());
    let mut viewer = Viewer::new(&executable.program, Format::of(path)?, &options)?;
    let stop = machine.advance(steps, Some(&mut viewer.recorder));
    let outcome = Outcome::of(&machine, stop);
    if outcome.status == Status::Interrupted {
        return Err(Diagnostic::new("interrupted; nothing was drawn"));
    }
    let picture = viewer.finish(outcome.report.seed, outcome.end())?;
    crate::data::write_file(path, &picture.bytes)?;
    Ok(picture.sampling)
}

/// The comparator diagram of a compare-exchange program.
pub fn diagram(program: &Program, format: Still, options: &Options) -> Result<Vec<u8>, Diagnostic> {
    let network = crate::comparators::extract(program)?;
    let scene = still::diagram(program, &network, options.palette())?;
    still::refuse_beyond_tex(&scene, format)?;
    format.encode(&scene)
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, Diagnostic> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "html" | "htm" => Ok(Self::Page),
            "gif" => Ok(Self::Gif),
            _ => Still::of(path).map(Self::Still).ok_or_else(|| {
                Diagnostic::new(format!("cannot tell what to draw in {}", path.display()))
                    .hint("end the name with .html, .svg, .png, .pdf, .gif or .tex")
            }),
        }
    }
}

impl Options {
    fn palette(&self) -> &'static Palette {
        self.theme.unwrap_or_default().palette()
    }
}
