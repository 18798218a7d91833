//! Reading files whole.

use crate::ir::ToUsize;
use crate::source::Diagnostic;
use flate2::bufread::MultiGzDecoder;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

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
        bytes.try_reserve_exact(size.to_usize() + 1)?;
        input.take(limit + 1).read_to_end(&mut bytes)?;
        Ok((bytes.len() as u64 <= limit).then_some(bytes))
    };
    let name = input_name(path);
    read().map_err(|error| cannot("read", &name, &error))?.ok_or_else(|| too_large(&name, limit))
}

fn too_large(name: &str, limit: u64) -> Diagnostic {
    Diagnostic::new(format!("{name} is larger than the limit of {} MiB", limit >> 20))
        .hint("check that it is the file you meant")
}

/// The bytes of the file called `name` as they were before gzip, if that has compressed them.
pub fn unpack(name: &str, bytes: Vec<u8>, limit: u64) -> Result<Vec<u8>, Diagnostic> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes);
    }
    inflate(name, MultiGzDecoder::new(bytes.as_slice()), limit)
}

/// All that a decompressor gives; refused if that is more than `limit`.
pub(super) fn inflate(name: &str, from: impl Read, limit: u64) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    from.take(limit + 1).read_to_end(&mut bytes).map_err(|error| {
        cannot("unpack", name, &error).hint("it is cut off or damaged; compress it again")
    })?;
    if bytes.len() as u64 > limit {
        return Err(too_large(&format!("{name}, unpacked,"), limit));
    }
    Ok(bytes)
}

/// Whether the name ends in `.gz`.
pub fn is_packed(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"))
}

/// The path without its `.gz`.
pub fn unpacked_name(path: &Path) -> PathBuf {
    if is_packed(path) { path.with_extension("") } else { path.into() }
}

/// UTF-8, or UTF-16 after a byte-order mark. Other bytes become U+FFFD, which no number or name
/// holds, so they are harmless in a comment and an error anywhere else.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
