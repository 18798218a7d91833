//! Pictures of a run.

use crate::session::{self, Error, Program, with_stack};
use crate::tools::view::{self, Format, Viewer};
use std::path::Path;

impl Program {
    /// Runs it, and gives the bytes that `mesh view` would write to a file of this name: `.html`,
    /// `.svg` or `.tex`, and with the feature `cli` also `.png`, `.pdf` or `.gif`. A run that fails
    /// is drawn as far as it came.
    pub fn picture(&self, file_name: &str) -> Result<Vec<u8>, Error> {
        let options = view::Options::default();
        let mut viewer = Viewer::new(Format::of(Path::new(file_name))?, &options, false)?;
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
