//! What a misspelt name was probably meant to be.

/// The name that `wanted` may be a misspelling of: a third of its letters may be wrong, and case
/// does not matter.
pub fn closest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing takes quadratic time, and nobody types so long a name.
    if wanted.len() >= 100 {
        return None;
    }
    let allowed = (wanted.chars().count() + 1) / 3;
    let wanted = wanted.to_lowercase();
    let plausible = names.into_iter().filter(|name| name.len().abs_diff(wanted.len()) <= allowed);
    let scored = plausible.map(|name| (strsim::osa_distance(&wanted, &name.to_lowercase()), name));
    scored.filter(|&(distance, _)| distance <= allowed).min().map(|(_, name)| name)
}
