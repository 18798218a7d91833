//! A program in brief, as `mesh list` shows it.

use super::{Error, Script, bundled};
use serde::Serialize;

/// What a program is, and what can be set in it.
#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    /// For a bundled program, with its folder.
    pub name: String,
    /// The first sentence of its opening comment.
    pub summary: String,
    /// In the order of their declarations.
    pub params: Vec<ParamListing>,
}

/// A parameter as it is declared.
#[derive(Clone, Debug, Serialize)]
pub struct ParamListing {
    /// As `-p` takes it.
    pub name: String,
    /// As the program writes it, which may depend on the input.
    pub default: String,
    /// Empty if the program does not list them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// Its `///` comment.
    pub doc: Option<String>,
}

impl Listing {
    /// Of every bundled program.
    pub fn bundled() -> Result<Vec<Self>, Error> {
        let of = |name: String| Ok(Self::of(&name, &Script::load(&name)?));
        bundled::programs().into_iter().map(of).collect()
    }

    pub(super) fn of(name: &str, script: &Script) -> Self {
        let opening = script.summary().unwrap_or_default().split("\n\n").next().unwrap_or_default();
        let opening = opening.split_whitespace().collect::<Vec<_>>().join(" ");
        let summary = opening.split_inclusive(". ").next().unwrap_or_default().trim_end().into();
        let params = script.params().into_iter().map(|it| ParamListing {
            name: it.name,
            default: it.default,
            choices: it.choices,
            doc: it.doc,
        });
        Self { name: name.into(), summary, params: params.collect() }
    }
}
