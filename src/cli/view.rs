//! `mesh view`.

use super::shared::{self, RunOptions};
use crate::data::{self, OutputFile};
use crate::picture::Theme;
use crate::session::{self, Compiled, Error, Exit, InputFile, Script};
use crate::source::Diagnostic;
use crate::tools::view::{self, Film, Format, MAX_FRAMES, Picture, Steps, Viewer};
use crate::trace::{Reader, Recording};
use clap::value_parser;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Draw a run: a page that plays it, a picture for a paper, or an animation
#[derive(clap::Args)]
pub struct Args {
    /// A .mesh file, a bundled program's name, or a .jsonl trace
    #[arg(value_name = "PROGRAM|TRACE")]
    source: PathBuf,
    /// Another, to show beside the first and compare with it
    #[arg(value_name = "VARIANT")]
    variant: Option<PathBuf>,
    /// Where to draw: a .html, .svg, .png, .pdf, .gif or .tex file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    run: RunOptions,
    /// The steps to show, such as 12, 0..=20, peak, difference or 0,5,last [default: the whole run]
    #[arg(long, visible_alias = "step", value_name = "STEPS", value_delimiter = ',')]
    steps: Vec<Steps>,
    /// Show at most this many of the steps, evenly spread
    #[arg(long, value_name = "K", value_parser = value_parser!(u16).range(1..=MAX_FRAMES as i64))]
    frames: Option<u16>,
    /// Colour by a variable or a packet's field, or by source, queue, waits or load; a picture takes several
    #[arg(long, visible_alias = "color", value_name = "NAME", value_delimiter = ',')]
    colour: Vec<String>,
    /// Leave out a picture's heading, where a paper gives it a caption
    #[arg(long)]
    no_title: bool,
    /// [default: light; a page follows its reader's setting]
    #[arg(long)]
    theme: Option<Theme>,
    /// The width of a picture in pixels; a .png has twice as many [default: 800; 720 for .gif]
    #[arg(long, value_name = "PIXELS", value_parser = value_parser!(u16).range(440..=8000))]
    width: Option<u16>,
    /// The steps in each row of a strip
    #[arg(long, value_name = "K", value_parser = value_parser!(u8).range(1..))]
    columns: Option<u8>,
    /// Frames per second of a .gif or a page
    #[arg(long, value_name = "K", value_parser = value_parser!(u8).range(1..=50))]
    fps: Option<u8>,
    /// Draw the comparator diagram of a compare-exchange program instead
    #[arg(long, visible_alias = "comparators")]
    #[arg(conflicts_with_all = ["variant", "steps", "frames", "colour", "width", "columns", "fps"])]
    network: bool,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(view(&args))
}

fn view(args: &Args) -> Result<Exit, Error> {
    session::exit_on_ctrl_c();
    let format = Format::of(&args.output)?;
    let run = args.run.clone().apply()?;
    let inputs = run.inputs.iter().map(|input| input.path.as_path());
    args.refuse_to_replace(inputs.chain(args.paths()))?;
    let mut file = OutputFile::create(&args.output)?;
    let mut sources = args.open(&run)?;
    let (picture, failure) = if args.network {
        (args.draw_network(&sources[0], format)?, None)
    } else {
        args.draw(&mut sources, &run, format)?
    };
    let written = file.write_all(&picture.bytes);
    data::written(file.name(), written)?;
    file.commit()?;
    if let Some(verdict) = picture.verdict {
        shared::note(&format!("{}\n", crate::source::printable(&verdict)));
    }
    if let Some(sampling) = picture.sampling {
        let name = args.output.display();
        shared::note(&format!("{name} is {sampling}; --steps A..B shows a part in full.\n"));
    }
    failure.map_or(Ok(Exit::Done), Err)
}

impl Args {
    fn options(&self) -> view::Options {
        view::Options {
            steps: self.steps.clone(),
            frames: self.frames.map(usize::from),
            colours: self.colour.clone(),
            theme: self.theme,
            width: self.width,
            columns: self.columns.map(usize::from),
            fps: self.fps,
            untitled: self.no_title,
        }
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.source].into_iter().chain(&self.variant).map(PathBuf::as_path)
    }

    fn refuse_to_replace<'a>(&self, mut read: impl Iterator<Item = &'a Path>) -> Result<(), Error> {
        match read.find(|path| data::same_file(path, &self.output)) {
            Some(path) => refuse(
                format!("{} is also read by this command, and would be lost", path.display()),
                "write to another file",
            ),
            None => Ok(()),
        }
    }

    /// The options that set up a run go to each program, and none to a trace.
    fn open(&self, run: &session::Options) -> Result<Vec<Source>, Error> {
        let inputs = run.inputs.iter().map(|input| input.path.as_path());
        if self.paths().chain(inputs).filter(|path| data::is_standard(path)).count() > 1 {
            return refuse(
                "two things are to come from standard input",
                "give all but one of them a file",
            );
        }
        let mut files: Option<Vec<InputFile>> = None;
        let mut sources = Vec::new();
        for path in self.paths() {
            if let Some(trace) = Source::trace(path)? {
                sources.push(trace);
                continue;
            }
            let script = Script::load(path)?;
            self.refuse_to_replace(script.files())?;
            let files = match &mut files {
                Some(files) => files,
                none => none.insert(session::read_inputs(&run.inputs)?),
            };
            sources.push(Source::Program(script.compile(&run.params, files)?));
        }
        if let (None, Source::Trace { path, recording, .. }) = (files, &sources[0]) {
            let is_set_up =
                !run.params.is_empty() || !run.inputs.is_empty() || run.pattern.is_some();
            if is_set_up || run.max_steps.is_some() || ![0, recording.seed].contains(&run.seed) {
                let name = data::input_name(path);
                return refuse(
                    format!(
                        "{name} is a trace, whose parameters, input and seed are already fixed"
                    ),
                    "leave those options out, or view the program",
                );
            }
        }
        Ok(sources)
    }

    fn draw_network(&self, source: &Source, format: Format) -> Result<Picture, Error> {
        let Source::Program(compiled) = source else {
            return refuse(
                "a trace has the swaps but not the comparisons that a diagram shows",
                "give --network the program",
            );
        };
        let Format::Still(format) = format else {
            return refuse(
                "a comparator diagram does not move",
                "write a .svg, .png, .pdf or .tex file",
            );
        };
        let program = compiled.program();
        let bytes = view::diagram(program, format, &self.options());
        let bytes = bytes.map_err(|error| Error::refused(vec![error], &program.sources))?;
        Ok(Picture { bytes, sampling: None, verdict: None })
    }

    /// A failed run is drawn as far as it came, and its error comes with the picture.
    fn draw(
        &self,
        sources: &mut [Source],
        run: &session::Options,
        format: Format,
    ) -> Result<(Picture, Option<Error>), Error> {
        let options = self.options();
        let mut viewer = Viewer::new(format, &options, sources.len() > 1)?;
        let mut failure = None;
        let mut record = |viewer: &Viewer, sources: &mut [Source]| {
            let films = sources.iter_mut().map(|source| source.record(viewer, run, &mut failure));
            films.collect::<Result<Vec<_>, _>>()
        };
        let mut films = record(&viewer, sources)?;
        if viewer.pin(&films) && self.paths().all(can_be_read_again) {
            films.clear();
            films = record(&viewer, sources)?;
        }
        // A fault may be why a step or a variable that was asked for is missing.
        match viewer.draw(films) {
            Ok(picture) => Ok((picture, failure)),
            Err(error) => Err(failure.unwrap_or(error.into())),
        }
    }
}

/// Where a run's events come from.
enum Source {
    Program(Compiled),
    /// The reader is gone once it has been used.
    Trace {
        path: PathBuf,
        recording: Box<Recording>,
        reader: Option<Reader<Box<dyn BufRead>>>,
    },
}

impl Source {
    /// `None` if the path is not meant as a trace.
    fn trace(path: &Path) -> Result<Option<Self>, Error> {
        let Some(input) = open_trace(path)? else { return Ok(None) };
        let name = data::input_name(path);
        let (recording, reader) = Reader::open(&name, input)?;
        if recording.filter.is_narrow() || !recording.filter.keeps_step(0) {
            return refuse(
                format!("{name} was recorded with --trace-only, so it lacks the machine's state"),
                "record the whole run, or view the program with --steps A..B",
            );
        }
        Ok(Some(Self::Trace {
            path: path.into(),
            recording: recording.into(),
            reader: Some(reader),
        }))
    }

    /// Keeps a failed run's error in `failure`, unless there is one.
    fn record(
        &mut self,
        viewer: &Viewer,
        run: &session::Options,
        failure: &mut Option<Error>,
    ) -> Result<Film, Error> {
        match self {
            Self::Trace { path, recording, reader } => {
                let name = data::input_name(path);
                let Some(reader) = reader.take() else {
                    let again = Self::trace(path)?;
                    let mut again =
                        again.ok_or(Diagnostic::new(format!("{name} has just changed")))?;
                    return again.record(viewer, run, failure);
                };
                let mut recorder = viewer.recorder(&recording.program)?;
                let end = reader.replay(recording, &mut recorder)?;
                Ok(recorder.finish(&[format!("trace {name}")], recording.seed, end)?)
            }
            Self::Program(compiled) => {
                let (film, error) = view::film_of(viewer, compiled, run, shared::watch)?;
                *failure = failure.take().or(error);
                Ok(film)
            }
        }
    }
}

/// A program is held in memory, whether it is a file or bundled; a pipe is gone once it is read.
fn can_be_read_again(path: &Path) -> bool {
    !data::is_standard(path) && (path.is_file() || !path.exists())
}

/// The contents of `path` if it is meant as a trace: by its name, or because it begins as JSON
/// does, which no program can.
fn open_trace(path: &Path) -> Result<Option<Box<dyn BufRead>>, Diagnostic> {
    let extension = data::unpacked_name(path).extension().unwrap_or_default().to_ascii_lowercase();
    let is_named_so = ["jsonl", "json", "trace", "txt"].iter().any(|known| extension == *known);
    let cannot = |error| data::cannot("read", &data::input_name(path), &error);
    let mut input: Box<dyn BufRead> = if data::is_standard(path) {
        Box::new(std::io::stdin().lock())
    } else if is_named_so || (extension != "mesh" && path.is_file()) {
        Box::new(BufReader::with_capacity(1 << 16, std::fs::File::open(path).map_err(cannot)?))
    } else {
        return Ok(None);
    };
    if data::is_packed(path) {
        input = Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(input)));
    }
    let is_trace = is_named_so || input.fill_buf().map_err(cannot)?.starts_with(b"{");
    Ok(is_trace.then_some(input))
}

fn refuse<T>(message: impl Into<String>, hint: &str) -> Result<T, Error> {
    Err(Diagnostic::new(message).hint(hint).into())
}
