//! Pictures of a run: a page that plays it, stills for papers, and animations for slides.
//!
//! A run's events become a [`film`], the machine gets a [`layout`] and the user picks a
//! [`colouring`]. From these `still` draws shapes, and `page` hands them to a script.

mod colouring;
mod film;
mod layout;
mod links;
mod page;
mod shoot;
mod still;

pub use film::{Film, Recorder, Steps};
pub use shoot::film_of;

use crate::ir::Program;
use crate::machine::Machine;
use crate::picture::{Palette, Still, Theme};
use crate::session::Outcome;
use crate::source::Diagnostic;
use crate::trace::Status;
use film::{Comparison, Reel};
use std::path::Path;

/// The most frames in a page, or asked of any format.
pub const MAX_FRAMES: usize = 20_000;
/// The most panels in a strip.
pub const MAX_PANELS: usize = 256;
const GIF_FRAMES: usize = 150;
const STRIP_OF_RUN: usize = 6;
/// With a row for each of several runs or colourings.
const STRIP_OF_ROWS: usize = 4;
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
    /// Several stand side by side; without any, the most telling one is taken.
    pub colours: Vec<String>,
    /// Without one, a page follows the reader's setting and a picture is light.
    pub theme: Option<Theme>,
    /// In pixels.
    pub width: Option<u16>,
    /// Panels in each row of a strip.
    pub columns: Option<usize>,
    pub fps: Option<u8>,
    /// Leaves out a picture's heading.
    pub untitled: bool,
}

/// A finished file.
pub struct Picture {
    pub bytes: Vec<u8>,
    /// Says so if it leaves out steps that were asked for.
    pub sampling: Option<String>,
    /// Says where two runs differ.
    pub verdict: Option<String>,
}

/// A picture in the making, of one run or of two.
///
/// Give each run's events to a [`Self::recorder`]. If [`Self::pin`] then finds frames missing, the
/// runs may be recorded once more. Last comes [`Self::draw`].
pub struct Viewer<'a> {
    format: Format,
    options: &'a Options,
    steps: Vec<Steps>,
    frames: usize,
    is_pair: bool,
    pinned: Vec<u64>,
}

impl<'a> Viewer<'a> {
    pub fn new(format: Format, options: &'a Options, is_pair: bool) -> Result<Self, Diagnostic> {
        let rows = options.colours.len().max(1) * (1 + usize::from(is_pair));
        let frames = options.frames.unwrap_or(match format {
            Format::Page => MAX_FRAMES,
            Format::Gif => GIF_FRAMES,
            Format::Still(_) if !options.steps.is_empty() => {
                STRIP_OF_CHOICE.min(MAX_PANELS / rows).max(1)
            }
            Format::Still(_) if rows > 1 => STRIP_OF_ROWS,
            Format::Still(_) => STRIP_OF_RUN,
        });
        let panels =
            if matches!(format, Format::Still(_)) { frames.max(options.steps.len()) } else { 1 };
        if panels * rows > MAX_PANELS {
            return Err(Diagnostic::new(format!("a strip holds at most {MAX_PANELS} panels"))
                .hint("ask for fewer steps, or write a .gif or .html file"));
        }
        if format == Format::Page && options.colours.len() > 1 {
            return Err(Diagnostic::new("a page shows one colouring at a time")
                .hint("name the one to start with; its menu has the others"));
        }
        if !is_pair && options.steps.contains(&Steps::Difference) {
            return Err(Diagnostic::new("one run has no step called `difference`")
                .hint("name two programs or traces to compare"));
        }
        let steps = if options.steps.is_empty() { vec![Steps::ALL] } else { options.steps.clone() };
        Ok(Self { format, options, steps, frames, is_pair, pinned: Vec::new() })
    }

    pub fn recorder<'p>(&self, program: &'p Program) -> Result<Recorder<'p>, Diagnostic> {
        let recorded = (4 * self.frames).clamp(FRAMES_TO_PICK_FROM, MAX_FRAMES);
        let reel = Reel::new(self.steps.clone(), self.pinned.clone(), recorded);
        Recorder::new(program, reel, self.is_pair)
    }

    /// Notes the steps that turn out to matter once the runs are over. Gives whether a film lacks
    /// the frame of one.
    pub fn pin(&mut self, films: &[Film]) -> bool {
        let is_page = self.format == Format::Page;
        let is_asked = |step: u64| self.steps.iter().any(|steps| steps.contains(step));
        let mut pinned = Vec::new();
        for film in films {
            pinned.extend(film.failures.iter().map(|it| it.step).filter(|&step| is_asked(step)));
            for (name, step) in [(Steps::Peak, film.peak.step), (Steps::Last, film.last)] {
                if self.steps.contains(&name) || (is_page && is_asked(step)) {
                    pinned.push(step);
                }
            }
        }
        let difference = comparison(films).and_then(|it| it.step);
        pinned.extend(
            difference.filter(|&it| is_asked(it) || self.steps.contains(&Steps::Difference)),
        );
        self.pinned = pinned;
        let lacks =
            |film: &Film| self.pinned.iter().any(|&it| it <= film.last && !film.reel.has(it));
        films.iter().any(lacks)
    }

    pub fn draw(&self, mut films: Vec<Film>) -> Result<Picture, Diagnostic> {
        let Self { format, options, .. } = *self;
        let comparison = comparison(&films);
        self.check_steps(&films, comparison.as_ref())?;
        let steps = self.choose_frames(&mut films);
        let mut colourings: Vec<_> = films.iter().map(colouring::colourings).collect();
        if let ([one, other], [own, others]) = (&mut films[..], &mut colourings[..]) {
            colouring::share_scales(own, others);
            if one.name == other.name {
                one.name += " (1)";
                other.name += " (2)";
            }
        }
        let chosen = options.colours.iter().map(|name| colouring::find(&colourings, name));
        let mut chosen = chosen.collect::<Result<Vec<_>, _>>()?;
        if chosen.is_empty() {
            chosen.push(&colourings[0][0].name);
        }

        let show =
            Show { colourings: &colourings, chosen, comparison: comparison.as_ref(), options };
        let bytes = match format {
            Format::Page => page::page(&mut films, &show).into_bytes(),
            #[cfg(feature = "cli")]
            Format::Gif => still::animate(&films, &steps, &show)?,
            #[cfg(not(feature = "cli"))]
            Format::Gif => return Err(crate::picture::lacks_fonts()),
            Format::Still(format) => format.encode(&still::strip(&films, &steps, &show, format))?,
        };
        // That a strip shows some steps of the whole run goes without saying.
        let is_overview = matches!(format, Format::Still(_)) && options.steps.is_empty();
        let sampling = longest(&films).sampling().filter(|_| !is_overview);
        Ok(Picture { bytes, sampling, verdict: comparison.map(|it| it.verdict) })
    }

    fn check_steps(
        &self,
        films: &[Film],
        comparison: Option<&Comparison>,
    ) -> Result<(), Diagnostic> {
        let last = longest(films).last;
        for steps in &self.steps {
            match (steps, comparison) {
                (Steps::Range(range), _) if *range.start() > last => {
                    return Err(Diagnostic::new(format!("there is no step {}", range.start()))
                        .hint(format!("the steps are 0 to {last}; `last` names the last")));
                }
                (Steps::Difference, Some(Comparison { step: None, verdict, .. })) => {
                    return Err(Diagnostic::new(verdict).hint("name other steps than `difference`"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Thins the films to the steps that are to be shown, and gives those.
    fn choose_frames(&self, films: &mut [Film]) -> Vec<u64> {
        let is_asked = |&step: &u64| {
            self.pinned.contains(&step) || self.steps.iter().any(|steps| steps.contains(step))
        };
        let is_in_all = |&step: &u64| films.iter().all(|it| step > it.last || it.reel.has(step));
        let steps_of = |film: &Film| film.reel.frames.iter().map(|it| it.step).collect::<Vec<_>>();
        let mut steps = steps_of(longest(films));
        steps.retain(|step| is_asked(step) && is_in_all(step));

        let mut films: Vec<&mut Film> = films.iter_mut().collect();
        films.sort_by_key(|film| std::cmp::Reverse(film.last));
        for (rank, film) in films.into_iter().enumerate() {
            let outlasts = steps.last().is_some_and(|&end| end > film.last);
            film.reel.pinned.clone_from(&self.pinned);
            film.reel
                .keep(|step| steps.binary_search(&step).is_ok() || (outlasts && step == film.last));
            if rank == 0 {
                film.reel.spread(self.frames);
                steps = steps_of(film);
            }
        }
        steps
    }
}

/// What every format needs to know besides the films.
struct Show<'a> {
    /// By run.
    colourings: &'a [Vec<colouring::Colouring>],
    /// The names of those to show.
    chosen: Vec<&'a str>,
    comparison: Option<&'a Comparison>,
    options: &'a Options,
}

fn comparison(films: &[Film]) -> Option<Comparison> {
    let [one, other] = films else { return None };
    Some(film::compare(one, other))
}

fn longest(films: &[Film]) -> &Film {
    films.iter().min_by_key(|film| std::cmp::Reverse(film.last)).expect("a picture has a run")
}

/// The runs' names, and what tells of their machines and inputs.
fn heading(films: &[Film]) -> (String, String) {
    let names: Vec<_> = films.iter().map(|film| film.name.as_str()).collect();
    let mut abouts: Vec<_> = films.iter().map(|film| film.about.as_str()).collect();
    abouts.dedup();
    (names.join(" and "), abouts.join(" | "))
}

/// Runs a machine that has not started for `steps` steps, and draws them in the file at `path`.
/// Gives a note if they are sampled.
pub fn save(mut machine: Machine, steps: u64, path: &Path) -> Result<Option<String>, Diagnostic> {
    let executable = machine.executable().clone();
    let options = Options::default();
    let mut viewer = Viewer::new(Format::of(path)?, &options, false)?;
    let mut recorder = viewer.recorder(&executable.program)?;
    let stop = machine.advance(steps, Some(&mut recorder));
    let outcome = Outcome::of(&machine, stop);
    if outcome.status == Status::Interrupted {
        return Err(Diagnostic::new("interrupted; nothing was drawn"));
    }
    let films = vec![recorder.finish(&[], outcome.report.seed, outcome.end())?];
    viewer.pin(&films);
    let picture = viewer.draw(films)?;
    crate::data::write_file(path, &picture.bytes)?;
    Ok(picture.sampling)
}

/// The comparator diagram of a compare-exchange program.
pub fn diagram(program: &Program, format: Still, options: &Options) -> Result<Vec<u8>, Diagnostic> {
    let network = crate::comparators::extract(program)?;
    let scene = still::diagram(program, &network, options)?;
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
