//! Hints for a name that is unknown.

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
    let foreign = FOREIGN.iter().find(|(foreign, _)| *foreign == name).map(|(_, own)| *own);
    let meant = foreign.or_else(|| crate::source::closest(name, known))?;
    Some(format!("did you mean `{meant}`?"))
}

/// A close name, or else all of them, introduced by `heading`.
pub fn among(name: &str, known: &[&str], heading: &str) -> String {
    instead_of(name, known.iter().copied()).unwrap_or_else(|| match known {
        [] => "there are none".into(),
        _ => format!("{heading} {}", known.join(", ")),
    })
}
