//! Input files: which input each is for, and what the program learns from them.

use super::{Error, NamedPath, Script};
use crate::check::{Arguments, InputKind, InputShape, InputSignature};
use crate::data::{self, Contents, Fields, Table};
use crate::ir::{Input, Program, Rows, ToUsize, Type, Vertex, Word};
use crate::source::Diagnostic;
use std::borrow::Cow;
use std::sync::Arc;

/// A file that has been read, for the input of this name or the only one.
#[derive(Clone, Debug)]
pub struct InputFile {
    pub name: Option<String>,
    pub contents: Arc<Contents>,
}

impl InputFile {
    /// An input that is in no file, as the bytes of one whose format shows in its contents.
    pub fn held(name: &str, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let contents = Contents::of_file(format!("the input `{name}`").as_ref(), bytes)?;
        Ok(Self { name: Some(name.into()), contents: Arc::new(contents) })
    }
}

/// A file's table, and the input that it is for.
pub(super) struct Given<'f> {
    input: InputSignature,
    table: Cow<'f, Table>,
    vertices: Arc<[Vertex]>,
}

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
        inputs: &[InputSignature],
        arguments: &mut Arguments,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Given<'f>>, Diagnostic> {
        let mut tables = Vec::new();
        let names: Vec<_> = inputs.iter().map(|input| input.name.as_str()).collect();
        let mut arrays = Vec::new();
        let mut chosen = Vec::new();
        for InputFile { name, contents } in files {
            chosen.push((inputs[choose("input", name.as_deref(), &names)?].clone(), contents));
        }
        // The other files call vertices as the edge file does.
        chosen.sort_by_key(|(input, _)| input.kind != InputKind::Edges);
        let mut vertices = Arc::default();
        for (input, contents) in chosen {
            if arguments.inputs.contains_key(&input.name) {
                return Err(given_twice("input", &input.name));
            }
            if input.kind == InputKind::Edges {
                let shape = edges(contents, notes)?;
                vertices = shape.vertices.clone();
                arguments.inputs.insert(input.name, shape);
                continue;
            }
            let fields = Fields::new(&input.name, &input.columns).among(&vertices);
            let is_array = fields.is_array();
            let given =
                Given { table: contents.table(&fields)?, input, vertices: vertices.clone() };
            let shape = if is_array {
                arrays.push(tables.len());
                let dims = given.table.sides().to_vec();
                InputShape { rows: dims[0], dims, ..InputShape::default() }
            } else {
                given.shape(notes)?
            };
            arguments.inputs.insert(given.input.name.clone(), shape);
            tables.push(given);
        }
        // An array's length may come from the size of a file, its own included.
        let inputs = if arrays.is_empty() { Vec::new() } else { self.inputs_given(arguments) };
        for index in arrays {
            let given = &mut tables[index];
            if let Some(input) = inputs.iter().find(|input| input.name == given.input.name) {
                given.input = input.clone();
            }
            arguments.inputs[&given.input.name] = given.shape(notes)?;
        }
        Ok(tables)
    }

    /// The rows of each of the program's inputs that has a file.
    pub(super) fn bind(
        &self,
        tables: &[Given],
        arguments: &Arguments,
        program: &Program,
    ) -> Result<Vec<Option<Rows>>, Diagnostic> {
        let mut supplied = vec![None; program.inputs.len()];
        for Given { input: signature, table, vertices } in tables {
            let name = &signature.name;
            let fields = Fields::new(name, &signature.columns).among(vertices);
            if let Some(index) = program.inputs.iter().position(|input| input.name == *name) {
                let input = &program.inputs[index];
                let rows = table.rows(input, program)?;
                self.refuse_a_machine_sized_by_traffic(arguments, program, input, table, &rows)?;
                supplied[index] = Some(rows);
            } else if signature.columns.iter().any(|it| matches!(it.ty, Type::Node | Type::Link)) {
                table.constants(&fields, Some(&program.topology))?;
            }
        }
        Ok(supplied)
    }

    /// Most programs size their machine by the number of rows. A file that places its rows itself
    /// can have any number, so a machine that has grown with them is not the one that was meant.
    fn refuse_a_machine_sized_by_traffic(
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

/// Tells the program's assumptions where in their files the rows stand.
pub(super) fn locate_assumptions(
    tables: &[Given],
    program: &mut Program,
) -> Result<(), Diagnostic> {
    for Given { input, table, vertices } in tables {
        let assumptions = program.assumptions.iter_mut();
        let about_it: Vec<_> =
            assumptions.filter(|it| it.input.as_ref() == Some(&input.name)).collect();
        if !about_it.is_empty() {
            let fields = Fields::new(&input.name, &input.columns).among(vertices);
            let origin = Arc::new(table.origin(&fields, input.kind == InputKind::Queue)?);
            about_it.into_iter().for_each(|it| it.origin = Some(origin.clone()));
        }
    }
    Ok(())
}

impl Given<'_> {
    fn shape(&self, notes: &mut Vec<String>) -> Result<InputShape, Diagnostic> {
        let fields = Fields::new(&self.input.name, &self.input.columns).among(&self.vertices);
        let extent = self.table.extent(&fields)?;
        notes.extend(extent.note);
        let is_constant = self.input.kind == InputKind::Table;
        let columns = is_constant.then(|| self.table.constants(&fields, None)).transpose()?;
        Ok(InputShape {
            rows: extent.rows,
            dims: extent.dims,
            columns: columns.map(shared),
            vertices: Arc::default(),
        })
    }
}

/// Its shape is that of the graph's matrix.
fn edges(contents: &Contents, notes: &mut Vec<String>) -> Result<InputShape, Diagnostic> {
    let graph = contents.graph()?;
    notes.extend(graph.notes);
    let dims = vec![graph.vertices.len(); 2];
    let are_ids = (0..).zip(&graph.vertices).all(|(id, vertex)| *vertex == Vertex::Int(id));
    Ok(InputShape {
        rows: graph.from.len(),
        dims,
        columns: Some(shared(vec![graph.from, graph.to])),
        vertices: if are_ids { Arc::default() } else { graph.vertices.into() },
    })
}

fn shared(columns: Vec<Vec<Word>>) -> Vec<Arc<[Word]>> {
    columns.into_iter().map(Arc::from).collect()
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
