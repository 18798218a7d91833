//! Replacing files whole or not at all.

use super::{cannot, is_packed, is_standard};
use crate::source::Diagnostic;
use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_SYMLINKS: usize = 40;

/// Whether two paths lead to one regular file, or would once it is written.
pub fn same_file(a: &Path, b: &Path) -> bool {
    if is_standard(a) || is_standard(b) {
        return false;
    }
    // Only the disk knows which spellings are one file. Asking opens both, so pipes are not asked.
    if a.is_file()
        && b.is_file()
        && let Ok(same) = same_file::is_same_file(a, b)
    {
        return same;
    }
    place_of(a).is_some_and(|a| Some(a) == place_of(b))
}

/// The folder and name that a regular file has, or would get.
fn place_of(path: &Path) -> Option<(PathBuf, OsString)> {
    let path = std::path::absolute(follow_links(path).ok()?).ok()?;
    if fs::metadata(&path).is_ok_and(|it| !it.is_file()) {
        return None;
    }
    let folder = path.parent()?.canonicalize().ok()?;
    let name = path.file_name()?;
    // The disks of these systems ignore letter case unless they were made not to.
    if cfg!(any(windows, target_os = "macos")) {
        return Some((folder, name.to_string_lossy().to_lowercase().into()));
    }
    Some((folder, name.into()))
}

/// Refuses to write to `path` if it is one of the `kept` files under any name. `role` says what
/// they are, as in "the program's source".
pub fn protect<'a>(
    path: &Path,
    kept: impl IntoIterator<Item = &'a Path>,
    role: &str,
) -> Result<(), Diagnostic> {
    if !kept.into_iter().any(|other| same_file(path, other)) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("{} is also {role}, which would be lost", path.display()))
        .hint("write to another file"))
}

/// A file being written. Until [`OutputFile::commit`], whatever was at its path is untouched.
/// Pipes, devices and `-` cannot be replaced, and get the bytes as they come. It has no buffer.
pub struct OutputFile {
    name: String,
    target: Target,
}

enum Target {
    Replacement(AtomicWriteFile),
    Stream(Box<dyn Write + Send>),
    Packed(Box<GzEncoder<Target>>),
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self, Diagnostic> {
        if is_packed(path) {
            let fact =
                format!("cannot write {}: only outputs and traces are compressed", path.display());
            return Err(Diagnostic::new(fact).hint("leave out `.gz`"));
        }
        Self::open(path)
    }

    /// What is written is compressed if the name ends in `.gz`.
    pub fn create_packed(path: &Path) -> Result<Self, Diagnostic> {
        let mut file = Self::open(path)?;
        if is_packed(path) {
            file.target =
                Target::Packed(Box::new(GzEncoder::new(file.target, Compression::fast())));
        }
        Ok(file)
    }

    fn open(path: &Path) -> Result<Self, Diagnostic> {
        let name =
            if is_standard(path) { "standard output".into() } else { path.display().to_string() };
        match Target::open(path) {
            Ok(target) => Ok(Self { name, target }),
            Err(error) => Err(cannot("write", &name, &error)),
        }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn commit(self) -> Result<(), Diagnostic> {
        written(&self.name, self.target.commit())
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.target.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.target.flush()
    }
}

/// The outcome of writing to `name`. A reader that closes its pipe, as `head` does, has all that
/// it wants, so that is no error.
pub fn written(name: &str, result: io::Result<()>) -> Result<(), Diagnostic> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(cannot("write", name, &error)),
        _ => Ok(()),
    }
}

/// Replaces the file at `path` with `bytes`.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut file = OutputFile::create(path)?;
    let result = file.write_all(bytes);
    written(file.name(), result)?;
    file.commit()
}

/// Whether writing to `path` writes to standard output: `-`, `/dev/stdout`, or the file that the
/// shell sends it to.
pub fn is_standard_output(path: &Path) -> bool {
    is_standard(path) || is_open_as(path, io::stdout())
}

impl Target {
    fn open(path: &Path) -> io::Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::Stream(Box::new(io::stdout())));
        }
        if is_open_as(path, io::stderr()) {
            return Ok(Self::Stream(Box::new(io::stderr())));
        }
        match fs::metadata(path) {
            Ok(it) if !it.is_file() => {
                Ok(Self::Stream(Box::new(File::options().write(true).open(path)?)))
            }
            // Renaming needs no right to the old file, so its protection is honoured here.
            Ok(it) if it.permissions().readonly() => {
                Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"))
            }
            _ => Ok(Self::Replacement(AtomicWriteFile::open(follow_links(path)?)?)),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Replacement(file) => file,
            Self::Stream(stream) => stream,
            Self::Packed(encoder) => encoder,
        }
    }

    fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        match self {
            Self::Replacement(file) => file.commit(),
            Self::Stream(_) => Ok(()),
            Self::Packed(encoder) => encoder.finish()?.commit(),
        }
    }
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Where a chain of symbolic links ends, whether or not a file is there.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..MAX_SYMLINKS {
        match fs::read_link(&path) {
            Ok(target) => path = path.parent().unwrap_or(Path::new("")).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

#[cfg(unix)]
fn is_open_as(path: &Path, stream: impl std::os::fd::AsFd) -> bool {
    use std::os::unix::fs::MetadataExt;
    let open = stream.as_fd().try_clone_to_owned().and_then(|fd| File::from(fd).metadata());
    let identity = |it: fs::Metadata| (it.dev(), it.ino());
    fs::metadata(path).is_ok_and(|it| open.is_ok_and(|open| identity(open) == identity(it)))
}

#[cfg(not(unix))]
fn is_open_as<S>(_: &Path, _: S) -> bool {
    false
}
