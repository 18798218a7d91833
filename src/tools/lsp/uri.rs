//! Between paths and `file:` URIs.

use gen_lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Takes `file:/p`, `file:///p` and `file://host/p`, as RFC 8089 has them. Nothing for a buffer that
/// was never saved, or for a host that this system has no path to.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let (_, rest) = uri.0.split_once(':').filter(|it| it.0.eq_ignore_ascii_case("file"))?;
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", rest),
    };
    let [host, path] = [host, path].map(|part| percent_decode_str(part).decode_utf8_lossy());
    let is_local = host.is_empty() || host.eq_ignore_ascii_case("localhost");
    if !cfg!(windows) {
        return is_local.then(|| path.as_ref().into());
    }
    let path = match path.strip_prefix('/') {
        // Some editors put the drive in the host's place.
        _ if host.ends_with(':') => format!("{host}{path}"),
        _ if !is_local => format!("//{host}{path}"),
        Some(drive) if drive.get(1..2) == Some(":") => drive.into(),
        _ => path.into_owned(),
    };
    Some(path.replace('/', "\\").into())
}

pub fn from_path(path: &Path) -> Uri {
    let mut path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    if cfg!(windows) {
        // `canonicalize` gives `\\?\C:\p` and `\\?\UNC\host\p`.
        path = path.replacen("//?/UNC/", "//", 1).replacen("//?/", "", 1);
    }
    let host_and_path = match path.strip_prefix("//").filter(|_| cfg!(windows)) {
        Some(share) => share.into(),
        None => format!("/{}", path.trim_start_matches('/')),
    };
    Uri(format!("file://{}", utf8_percent_encode(&host_and_path, ESCAPED)))
}
