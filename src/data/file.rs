//! Reading files whole, and replacing them whole or not at all.

use crate::source::Diagnostic;
use atomic_write_file::AtomicWriteFile;
use std::borrow::Cow;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_SYMLINKS: usize = 40;

/// Whether the path is `-`, which stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call a file that is read.
pub fn input_name(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { path.display().to_string() }
}

/// The error for a failed `read` or `write`.
pub fn cannot(verb: &str, name: &str, error: &io::Error) -> Diagnostic {
    let cause = error.to_string();
    let cause = cause.split(" (os error").next().unwrap_or_default();
    let diagnostic = Diagnostic::new(format!("cannot {verb} {name}: {cause}"));
    match error.kind() {
        ErrorKind::NotFound if verb == "write" => diagnostic.hint("create its folder first"),
        ErrorKind::NotFound => diagnostic.hint("check the path; it counts from the current folder"),
        ErrorKind::IsADirectory => diagnostic.hint("name a file, not a folder"),
        ErrorKind::PermissionDenied => diagnostic.hint("change its permissions, or name another"),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            diagnostic.hint("free some space, or write it elsewhere")
        }
        _ => diagnostic,
    }
}

/// A file's bytes, or standard input's for `-`; refused if there are more than `limit`.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, Diagnostic> {
    let read = || -> io::Result<Option<Vec<u8>>> {
        let (input, size): (Box<dyn Read>, u64) = if is_standard(path) {
            (Box::new(io::stdin()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        if size > limit {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize + 1)?;
        input.take(limit + 1).read_to_end(&mut bytes)?;
        Ok((bytes.len() as u64 <= limit).then_some(bytes))
    };
    let name = input_name(path);
    read().map_err(|error| cannot("read", &name, &error))?.ok_or_else(|| {
        Diagnostic::new(format!("{name} is larger than the limit of {} MiB", limit >> 20))
            .hint("check that it is the file you meant")
    })
}

/// UTF-8, or UTF-16 after a byte-order mark. Other bytes become U+FFFD, which no number or name
/// holds, so they are harmless in a comment and an error anywhere else.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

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
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self, Diagnostic> {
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

    pub fn commit(mut self) -> Result<(), Diagnostic> {
        let flushed = self.flush();
        let committed = flushed.and_then(|()| match self.target {
            Target::Replacement(file) => file.commit(),
            Target::Stream(_) => Ok(()),
        });
        written(&self.name, committed)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.target.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.target.writer().flush()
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
        }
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
