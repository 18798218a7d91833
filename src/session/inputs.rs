//! Input files: which input each is for, and what the program learns from them.

use super::{Error, NamedPath, Script};
use crate::check::{Arguments, InputShape};
use crate::data::{self, Contents, Extent, Fields, Table};
use crate::ir::{Input, Program, Rows, ToUsize, Type};
use crate::source::Diagnostic;
use indexmap::IndexMap;
use std::borrow::Cow;
use std::sync::Arc;

/// A file that has been read, for the input of this name or the only one.
#[derive(Clone, Debug)]
pub struct InputFile {
    pub name: Option<String>,
    pub contents: Arc<Contents>,
}

/// By the names of their inputs.
pub(super) type Tables<'f> = IndexMap<String, Cow<'f, Table>>;

pub fn read_inputs(paths: &[NamedPath]) -> Result<Vec<InputFile>, Error> {
    if paths.iter().filter(|it| data::is_standard(&it.path)).count() > 1 {
        let diagnostic = Diagnostic::new("two inputs are to come from standard input");
        return Err(diagnostic.hint("give all but one of them a file").into());
    }
    let read = |NamedPath { name, path }: &NamedPath| {
        Ok(InputFile { name: name.clone(), contents: Arc::new(Contents::read(path)?) })
    };
    paths.iter().map(read).collect()
}

/// Which of a program's inputs or outputs `[NAME=]` means; `noun` says which kind they are.
pub fn choose(noun: &str, wanted: Option<&str>, names: &[&str]) -> Result<usize, Diagnostic> {
    let all = data::quoted(names);
    match (wanted, names) {
        (_, []) => Err(Diagnostic::new(format!("the program has no {noun}"))
            .hint(format!("declare one with `{noun}`, or leave the option out"))),
        (None, [_]) => Ok(0),
        (None, [first, ..]) => {
            Err(Diagnostic::new(format!("the program has several {noun}s: {all}"))
                .hint(format!("say which, as in --{noun} {first}=FILE")))
        }
        (Some(wanted), _) => names.iter().position(|&name| name == wanted).ok_or_else(|| {
            Diagnostic::new(format!("the program has no {noun} `{wanted}`"))
                .hint(format!("it has {all}"))
        }),
    }
}

pub(super) fn given_twice(noun: &str, name: &str) -> Diagnostic {
    Diagnostic::new(format!("the {noun} `{name}` is given twice")).hint("keep one of them")
}

impl Script {
    /// Reads each file as its input's table, and adds its size to `arguments`.
    pub(super) fn tables<'f>(
        &self,
        files: &'f [InputFile],
        arguments: &mut Arguments,
        notes: &mut Vec<String>,
    ) -> Result<Tables<'f>, Diagnostic> {
        let mut tables = Tables::new();
        if files.is_empty() {
            return Ok(tables);
        }
        let mut enter = |arguments: &mut Arguments, name: &str, extent: Extent| {
            notes.extend(extent.note);
            let shape = InputShape { rows: extent.rows, dims: extent.dims };
            arguments.inputs.insert(name.into(), shape);
        };
        let inputs = self.inputs(&arguments.params);
        let names: Vec<_> = inputs.iter().map(|input| input.name.as_str()).collect();
        let mut arrays = Vec::new();
        for InputFile { name, contents } in files {
            let index = choose("input", name.as_deref(), &names)?;
            let input = &inputs[index];
            let fields = Fields::new(&input.name, &input.columns);
            let table = contents.table(&fields)?;
            if fields.is_array() {
                enter(arguments, &input.name, table.extent_as_arrays());
                arrays.push(index);
            } else {
                enter(arguments, &input.name, table.extent(&fields)?);
            }
            if tables.insert(input.name.clone(), table).is_some() {
                return Err(given_twice("input", &input.name));
            }
        }
        if arrays.is_empty() {
            return Ok(tables);
        }
        // An array's length may come from the size of a file, its own included.
        let inputs = self.inputs_given(arguments);
        for input in arrays.into_iter().filter_map(|index| inputs.get(index)) {
            let extent = tables[&input.name].extent(&Fields::new(&input.name, &input.columns))?;
            enter(arguments, &input.name, extent);
        }
        Ok(tables)
    }

    /// Most programs size their machine by the number of rows. A file that places its rows itself
    /// can have any number, so a machine that has grown with them is not the one that was meant.
    pub(super) fn refuse_a_machine_sized_by_traffic(
        &self,
        arguments: &Arguments,
        program: &Program,
        input: &Input,
        table: &Table,
        rows: &Rows,
    ) -> Result<(), Diagnostic> {
        let Some(named) = processors_named(input, rows) else { return Ok(()) };
        if rows.len() <= named || program.topology.size() <= named {
            return Ok(());
        }
        let mut one_each = arguments.clone();
        one_each.inputs[&input.name].rows = named;
        let other = crate::check::Script::compile(self, &one_each).ok();
        if other.as_ref().is_some_and(|other| other.topology == program.topology) {
            return Ok(());
        }
        let mut open =
            self.params().into_iter().filter(|it| !arguments.params.contains_key(&it.name));
        let sized =
            open.find(|it| it.default.contains("input_rows") || it.default.contains("rows_of"));
        let hint = match (sized, other) {
            // It cannot have so few rows, and no parameter of its own depends on them.
            (None, None) => return Ok(()),
            (None, Some(_)) => "give the machine its size from a parameter".into(),
            (Some(param), other) => {
                let fitting = other.filter(|other| other.topology.size() >= named);
                let value = fitting.as_ref().and_then(|other| other.params.get(&param.name));
                let value = value.map_or("…".into(), data::show_parameter);
                format!("say which machine it is for, as in -p {}={value}", param.name)
            }
        };
        Err(Diagnostic::new(format!(
            "{}: its {} rows would make a {}, but it names only processors up to {}",
            table.name(),
            rows.len(),
            data::describe_machine(&program.topology),
            named - 1
        ))
        .hint(hint))
    }
}

/// If the rows say where they start: one more than the highest processor that they name.
fn processors_named(input: &Input, rows: &Rows) -> Option<usize> {
    let mut highest = *rows.sources.as_ref()?.iter().max()? as usize;
    for (column, words) in input.columns.iter().zip(&rows.columns) {
        if column.ty == Type::Node {
            highest = words.iter().fold(highest, |highest, &node| highest.max(node.to_usize()));
        }
    }
    Some(highest + 1)
}
