//! Pictures of a run.

use crate::data;
use crate::session::{self, Error, Program, with_stack};
use crate::source::Diagnostic;
use crate::tools::view::{self, Format, Viewer};
use std::path::Path;

impl Program {
    /// Runs it, and gives the bytes that `mesh view` would write to a file of this name: `.html`,
    /// `.svg` or `.tex`, and with the feature `cli` also `.png`, `.pdf` or `.gif`. A run that fails
    /// is drawn as far as it came.
    pub fn picture(&self, file_name: &str) -> Result<Vec<u8>, Error> {
        self.drawn(Format::of(Path::new(file_name))?, &view::Options::default())
    }

    /// Replaces the file at `path` with such a picture. `steps` and `colours` are as `mesh view`
    /// takes them; if they are empty, it chooses.
    pub fn draw(&self, path: &Path, steps: &[String], colours: &[String]) -> Result<(), Error> {
        let steps = steps.iter().flat_map(|list| list.split(','));
        let steps =
            steps.map(|it| it.parse().map_err(|why| Diagnostic::new(format!("`{it}`: {why}"))));
        let steps = steps.collect::<Result<_, _>>()?;
        let options = view::Options { steps, colours: colours.into(), ..Default::default() };
        Ok(data::write_file(path, &self.drawn(Format::of(path)?, &options)?)?)
    }

    fn drawn(&self, format: Format, options: &view::Options) -> Result<Vec<u8>, Error> {
        let mut viewer = Viewer::new(format, options, false)?;
        let compiled = self.compile()?;
        with_stack(|| {
            let record = |viewer: &Viewer| {
                let recorded = view::film_of(viewer, &compiled, &self.options, session::finish);
                recorded.map(|(film, _)| vec![film])
            };
            let mut films = record(&viewer)?;
            if viewer.pin(&films) {
                films.clear();
                films = record(&viewer)?;
            }
            Ok(viewer.draw(films)?.bytes)
        })
    }
}
