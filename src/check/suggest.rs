//! Hints for a name that is unknown.

use super::builtins::{Builtin, builtins};

/// Names from other languages, and what Mesh has for them.
const FOREIGN: [(&str, &str); 16] = [
    ("True", "true"),
    ("False", "false"),
    ("null", "none"),
    ("nil", "none"),
    ("length", "len"),
    ("pow", "power"),
    ("rand", "random"),
    ("neighbours", "links"),
    ("neighbors", "links"),
    ("neighbor", "neighbour"),
    ("cut", "cut LINK"),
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

/// For a machine that is unknown, or has no arguments.
pub fn machine(name: &str) -> String {
    let machines =
        || builtins().filter(|it| Builtin::named(it.name).is_some_and(Builtin::is_machine));
    let near = crate::source::closest(name, machines().map(|machine| machine.name));
    match (name, near) {
        ("ring" | "cycle", _) => "a ring is `torus(n)`".into(),
        ("line" | "path" | "array", _) => "a line is `mesh(n)`".into(),
        ("grid", _) => "a grid is `mesh(n, n)`".into(),
        ("cube", _) => "write `mesh(n, n, n)` or `hypercube(d)`".into(),
        ("tree" | "de_bruijn" | "fat_tree", _) => {
            "write `graph(…)` with a network of std/networks".into()
        }
        ("clique", _) => "a clique is `complete(n)`".into(),
        (_, Some(near)) => format!("did you mean `{near}(…)`?"),
        _ => {
            let names: Vec<_> = machines().map(|machine| machine.name).collect();
            format!("the machines are {}", names.join(", "))
        }
    }
}
