//! What a misspelt name was probably meant to be.

/// Names from other languages, and what Mesh has for them.
const FOREIGN: [(&str, &str); 14] = [
    ("True", "true"),
    ("False", "false"),
    ("null", "none"),
    ("nil", "none"),
    ("length", "len"),
    ("pow", "power"),
    ("rand", "random"),
    ("neighbours", "links"),
    ("neighbors", "links"),
    ("range", "a..b"),
    ("log2", "log2_ceil"),
    ("i64", "int"),
    ("f64", "float"),
    ("double", "float"),
];

/// "did you mean …?", if one of `known` is close enough.
pub fn instead_of<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<String> {
    let lower = name.to_lowercase();
    let allowed = (name.chars().count() + 1) / 3;
    let closest = || {
        let plausible = known.into_iter().filter(|k| k.len().abs_diff(name.len()) <= allowed);
        let distances = plausible.map(|k| (strsim::osa_distance(&lower, &k.to_lowercase()), k));
        distances.filter(|&(distance, _)| distance <= allowed).min().map(|(_, known)| known)
    };
    let foreign = FOREIGN.iter().find(|(foreign, _)| *foreign == name).map(|(_, own)| *own);
    // Comparing takes quadratic time, and nobody types so long a name.
    let meant = foreign.or_else(|| (name.len() < 100).then(closest).flatten())?;
    Some(format!("did you mean `{meant}`?"))
}

/// A close name, or else all of them, introduced by `heading`.
pub fn among(name: &str, known: &[&str], heading: &str) -> String {
    instead_of(name, known.iter().copied()).unwrap_or_else(|| match known {
        [] => "there are none".into(),
        _ => format!("{heading} {}", known.join(", ")),
    })
}
