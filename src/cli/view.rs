//! `mesh view`.

use super::shared::{self, RunOptions};
use crate::data::{self, OutputFile};
use crate::picture::Theme;
use crate::session::{self, Error, Exit, Script};
use crate::source::Diagnostic;
use crate::tools::view::{self, Format, MAX_FRAMES, Picture, Steps, Viewer};
use crate::trace::{Reader, Status};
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
    /// Where to draw: a .html, .svg, .png, .pdf, .gif or .tex file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    run: RunOptions,
    /// The steps to show, such as 12, 0..=20, peak or 0,5,last [default: the whole run]
    #[arg(long, visible_alias = "step", value_name = "STEPS", value_delimiter = ',')]
    steps: Vec<Steps>,
    /// Show at most this many of the steps, evenly spread
    #[arg(long, value_name = "K", value_parser = value_parser!(u16).range(1..=MAX_FRAMES as i64))]
    frames: Option<u16>,
    /// Colour by a variable or a packet's field, or by source, queue, waits or load
    #[arg(long, visible_alias = "color", value_name = "NAME")]
    colour: Option<String>,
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
    #[arg(conflicts_with_all = ["steps", "frames", "colour", "width", "columns", "fps"])]
    network: bool,
}

pub fn main(args: Args) -> ExitCode {
    shared::finish(view(&args))
}

fn view(args: &Args) -> Result<Exit, Error> {
    session::exit_on_ctrl_c();
    let format = Format::of(&args.output)?;
    let run = args.run.clone().apply()?;
    let read = run.inputs.iter().map(|input| input.path.as_path()).chain([args.source.as_path()]);
    args.refuse_to_replace(read)?;
    let mut file = OutputFile::create(&args.output)?;
    let (picture, failure) = match open_trace(&args.source)? {
        Some(trace) => (args.draw_trace(trace, &run, format)?, None),
        None => args.draw_program(&run, format)?,
    };
    let written = file.write_all(&picture.bytes);
    data::written(file.name(), written)?;
    file.commit()?;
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
            colour: self.colour.clone(),
            theme: self.theme,
            width: self.width,
            columns: self.columns.map(usize::from),
            fps: self.fps,
        }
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

    /// A failed run is drawn as far as it came, and its error comes with the picture.
    fn draw_program(
        &self,
        run: &session::Options,
        format: Format,
    ) -> Result<(Picture, Option<Error>), Error> {
        let script = Script::load(&self.source)?;
        self.refuse_to_replace(script.files())?;
        let compiled = script.compile(&run.params, &session::read_inputs(&run.inputs)?)?;
        let (executable, options) = (compiled.executable().clone(), self.options());
        let program = &executable.program;
        if self.network {
            let Format::Still(format) = format else {
                return refuse(
                    "a comparator diagram does not move",
                    "write a .svg, .png, .pdf or .tex file",
                );
            };
            let bytes = view::diagram(program, format, &options);
            let bytes = bytes.map_err(|error| Error::refused(vec![error], &program.sources))?;
            return Ok((Picture { bytes, sampling: None }, None));
        }
        let mut viewer = Viewer::new(program, format, &options)?;
        let settings = run.settings();
        viewer.recorder.stop_on_error(settings.control.clone());
        let mut machine = compiled.start(run.pattern.as_deref(), settings)?;
        let outcome = shared::watch(&mut machine, Some(&mut viewer.recorder));
        // With no run left to interrupt, Ctrl-C ends the drawing at once.
        drop(machine);
        viewer.recorder.check()?;
        if outcome.status == Status::Interrupted {
            outcome.clone().into_result()?;
        }
        // A fault may be why a step or a variable that was asked for is missing.
        match (viewer.finish(run.seed, outcome.end()), outcome.error) {
            (Ok(picture), failure) => Ok((picture, failure)),
            (Err(error), failure) => Err(failure.unwrap_or(error.into())),
        }
    }

    fn draw_trace(
        &self,
        trace: Box<dyn BufRead>,
        run: &session::Options,
        format: Format,
    ) -> Result<Picture, Error> {
        let name = data::input_name(&self.source);
        let (recording, reader) = Reader::open(&name, trace)?;
        let filter = &recording.filter;
        let session::Options { params, inputs, pattern, seed, max_steps } = run;
        let is_set_up = !params.is_empty() || !inputs.is_empty() || pattern.is_some();
        if is_set_up || max_steps.is_some() || ![0, recording.seed].contains(seed) {
            return refuse(
                format!("{name} is a trace, whose parameters, input and seed are already fixed"),
                "leave those options out, or view the program",
            );
        } else if self.network {
            return refuse(
                "a trace has the swaps but not the comparisons that a diagram shows",
                "give --network the program",
            );
        } else if filter.is_narrow() || !filter.keeps_step(0) {
            return refuse(
                format!("{name} was recorded with --trace-only, so it lacks the machine's state"),
                "record the whole run, or view the program with --steps A..B",
            );
        }
        let options = self.options();
        let mut viewer = Viewer::new(&recording.program, format, &options)?;
        let end = reader.replay(&recording, &mut viewer.recorder)?;
        Ok(viewer.finish(recording.seed, end)?)
    }
}

/// The contents of `path` if it is meant as a trace: by its name, or because it begins as JSON
/// does, which no program can.
fn open_trace(path: &Path) -> Result<Option<Box<dyn BufRead>>, Diagnostic> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_named_so = ["jsonl", "json", "trace", "txt"].iter().any(|known| extension == *known);
    let cannot = |error| data::cannot("read", &data::input_name(path), &error);
    let mut input: Box<dyn BufRead> = if data::is_standard(path) {
        Box::new(std::io::stdin().lock())
    } else if is_named_so || (extension != "mesh" && path.is_file()) {
        Box::new(BufReader::with_capacity(1 << 16, std::fs::File::open(path).map_err(cannot)?))
    } else {
        return Ok(None);
    };
    let is_trace = is_named_so || input.fill_buf().map_err(cannot)?.starts_with(b"{");
    Ok(is_trace.then_some(input))
}

fn refuse<T>(message: impl Into<String>, hint: &str) -> Result<T, Error> {
    Err(Diagnostic::new(message).hint(hint).into())
}
