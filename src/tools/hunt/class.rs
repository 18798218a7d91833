//! The inputs that a hunt may try: those that the program is meant for.

use super::Request;
use super::dice::Dice;
use crate::data::{PATTERNS, Pattern, quoted};
use crate::ir::{Input, InputDefault, InputId, InputTarget, OpKind, Program, Rows, Type, Word};
use crate::machine::Settings;
use crate::session::{Compiled, Error};
use crate::source::Diagnostic;

/// How many of the default's draws are kept to take rows from.
const SAMPLES: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Class {
    /// The same rows in any order
    Permutation,
    /// Any values in the first field, equal and negative ones too
    Values,
    /// A list, cycle or forest, with its nodes numbered in any way
    Links,
    /// Each row as the default input or pattern might draw it
    Drawn,
}

impl Class {
    /// As `--class` takes it.
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).iter().map(|it| it.get_name()).collect()
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Permutation => "permutations",
            Self::Values => "any values",
            Self::Links => "linked structures",
            Self::Drawn => "draws of the default input",
        }
    }
}

pub struct Space<'a> {
    compiled: &'a Compiled,
    pub input: InputId,
    pub class: Class,
    /// The input as `mesh run` would have it.
    pub start: Rows,
    /// The pattern that made it, with its packets per processor.
    pub pattern: Option<(Pattern, usize)>,
    /// Whether the user chose the start, so that other patterns are not wanted.
    is_chosen: bool,
    /// Every input but the one that varies.
    pub others: Vec<Option<Rows>>,
    /// For [`Class::Drawn`].
    pub samples: Vec<Rows>,
}

impl<'a> Space<'a> {
    pub fn new(compiled: &'a Compiled, request: &Request) -> Result<Self, Error> {
        let program = compiled.program();
        let input = input_named(program, request.input.as_deref())?;
        let declared = &program.inputs[input.index()];
        let chosen = request.pattern.as_deref().map(Pattern::named).transpose()?;
        let option = chosen.map(|pattern| format!("{}={}", declared.name, pattern.name()));
        let mut others = compiled.inputs(option.as_deref(), request.seed)?;
        let given = others[input.index()].take();

        let (default, per) = match &declared.default {
            InputDefault::Pattern { name, per } => (Some(Pattern::named(name)?), *per),
            InputDefault::Empty => (Some(Pattern::Random), 1),
            InputDefault::Computed(_) => (None, 1),
        };
        let pattern = chosen.or(default);
        let is_file = compiled.arguments().inputs.contains_key(&declared.name);
        let class = request
            .class
            .unwrap_or_else(|| class_of(program, declared, pattern, chosen.is_some(), is_file));
        let mut space = Self {
            compiled,
            input,
            class,
            start: Rows::default(),
            pattern: pattern.map(|pattern| (pattern, per)),
            is_chosen: chosen.is_some() || is_file,
            others,
            samples: Vec::new(),
        };
        space.start = given.map_or_else(|| space.draw(request.seed), Ok)?;
        if class == Class::Drawn {
            let seeds = (1..=SAMPLES).map(|k| request.seed.wrapping_add(k));
            space.samples = seeds.map(|seed| space.draw(seed)).collect::<Result<_, _>>()?;
        }
        space.validate(declared)?;
        Ok(space)
    }

    fn validate(&self, input: &Input) -> Result<(), Diagnostic> {
        let is_row = |&value: &Word| (0..self.start.len() as Word).contains(&value);
        let (fact, hint) = match self.class {
            _ if self.start.is_empty() => {
                ("has no rows to vary", "give one to start from with --input")
            }
            Class::Links if !self.start.columns[0].iter().all(is_row) => {
                ("does not link its rows to one another", "choose another --class")
            }
            Class::Values if self.first_type() == Type::Link => {
                ("starts with a link, not a value", "choose another --class")
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(format!("the input `{}` {fact}", input.name)).hint(hint))
    }

    pub fn program(&self) -> &Program {
        self.compiled.program()
    }

    pub fn first_type(&self) -> Type {
        self.program().inputs[self.input.index()].columns[0].ty
    }

    /// What the pattern or the program's own initialiser makes of this seed.
    fn draw(&self, seed: u64) -> Result<Rows, Error> {
        let program = self.program();
        if let Some((pattern, per)) = self.pattern {
            let is_bool = self.first_type() == Type::Bool;
            return Ok(if is_bool { Pattern::ZeroOne } else { pattern }
                .rows(program, self.input, per, seed)?);
        }
        let settings = Settings { seed, keep_inputs: true, ..Settings::default() };
        let mut machine = self.compiled.machine(self.others.clone(), settings);
        // An input is usually loaded before the first step; a fault after that is the hunt's to find.
        for until in [0, u64::MAX] {
            let stop = machine.advance(until, None);
            if let Some(rows) = machine.input(self.input) {
                return Ok(rows.clone());
            }
            stop.map_err(|fault| Error::wrong(vec![fault.diagnostic], &program.sources))?;
        }
        Ok(Rows::default())
    }

    /// The start, and every named pattern that is in the class.
    pub fn patterns(&self, seed: u64) -> impl Iterator<Item = (&'static str, Rows)> {
        let sorted = |rows: &Rows| {
            let mut values = rows.columns[0].clone();
            values.sort_unstable();
            values
        };
        let (per, values) = (self.pattern.map_or(1, |it| it.1), sorted(&self.start));
        let fitting = move |name| {
            let pattern = Pattern::named(name).ok().filter(|_| !self.is_chosen)?;
            let made = pattern.rows(self.program(), self.input, per, seed).ok()?;
            let fits = match self.class {
                Class::Permutation => self.pattern.is_some() && sorted(&made) == values,
                Class::Values => made.len() == self.start.len(),
                Class::Links | Class::Drawn => false,
            };
            let mut rows = self.start.clone();
            rows.columns[0].clone_from(&made.columns[0]);
            (fits && rows != self.start).then_some((name, rows))
        };
        [("the first input", self.start.clone())]
            .into_iter()
            .chain(PATTERNS.into_iter().filter_map(fitting))
    }

    /// An input that owes nothing to those before it.
    pub fn fresh(&self, dice: &mut Dice) -> Rows {
        let mut rows = self.start.clone();
        let is_drawn =
            self.class == Class::Drawn || (self.class == Class::Links && self.pattern.is_some());
        if is_drawn && let Ok(drawn) = self.draw(dice.seed()) {
            return drawn;
        }
        match self.class {
            Class::Values => self.fill(&mut rows, dice),
            _ => (1..rows.len()).for_each(|k| self.trade(&mut rows, k, dice.below(k + 1))),
        }
        rows
    }
}

fn input_named(program: &Program, name: Option<&str>) -> Result<InputId, Diagnostic> {
    let names = || program.inputs.iter().map(|input| &input.name);
    let found = names().position(|input| name.is_none_or(|name| name == input));
    found.map(|index| InputId(index as u32)).ok_or_else(|| match name {
        Some(name) if !program.inputs.is_empty() => {
            Diagnostic::new(format!("`{}` has no input `{name}`", program.name))
                .hint(format!("it has {}", quoted(names())))
        }
        _ => Diagnostic::new(format!("`{}` has no input to vary", program.name))
            .hint("declare one, as in `input var key: int = pattern(\"random\")`"),
    })
}

/// A permutation of destinations must stay one, but keys that default to a permutation are just keys.
fn class_of(
    program: &Program,
    input: &Input,
    pattern: Option<Pattern>,
    is_chosen: bool,
    is_file: bool,
) -> Class {
    let (mut sorts, mut routes) = (false, false);
    for op in program.body.iter() {
        op.walk(&mut |op| match &op.kind {
            OpKind::Sorted(_, sorted) => sorts |= !sorted.storage.is_empty(),
            OpKind::Route(_) => routes = true,
            _ => {}
        });
    }
    let first = &input.columns[0];
    let is_number = matches!(first.ty, Type::Int | Type::Float);
    let is_queue = matches!(input.target, InputTarget::Queue(_));
    let are_keys =
        is_number && !is_chosen && (sorts || !(is_queue && routes || first.name == "dest"));
    match pattern {
        Some(Pattern::List | Pattern::Cycle | Pattern::Forest) => Class::Links,
        _ if are_keys && sorts && input.columns.len() == 1 => Class::Values,
        None | Some(Pattern::Uniform | Pattern::Few | Pattern::ZeroOne) if is_file => {
            Class::Permutation
        }
        None | Some(Pattern::Uniform | Pattern::Few | Pattern::ZeroOne) => Class::Drawn,
        _ if are_keys || first.ty == Type::Bool || pattern == Some(Pattern::Hotspot) => {
            Class::Values
        }
        _ => Class::Permutation,
    }
}
