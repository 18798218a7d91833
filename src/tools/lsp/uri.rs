//! Between paths and `file:` URIs.

use gen_lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Nothing for a buffer that was never saved, or a file on another machine.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let path = uri.0.strip_prefix("file://")?;
    let path =
        percent_decode_str(path.strip_prefix("localhost").unwrap_or(path)).decode_utf8().ok()?;
    let below_root = path.strip_prefix('/')?;
    // On Windows the drive letter comes after the slash.
    Some(if cfg!(windows) { below_root.into() } else { path.as_ref().into() })
}

pub fn from_path(path: &Path) -> Uri {
    let path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    Uri(format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED)))
}
