//! State and values as text, cropped to fit a terminal.

use crate::data;
use crate::ir::{
    Column, FieldId, MemoryId, Output, OutputShape, QueueId, Role, Rows, Storage, Topology, Type,
    Word,
};
use crate::machine::{self, Machine, Print};
use crate::session::readable;
use crate::source::printable;
use std::collections::BTreeMap;

const MAX_SIDE: usize = 32;
const MAX_WIDTH: usize = 100;
/// Of a list, or of a machine that is no grid.
const MAX_CELLS: usize = 256;
/// Of an array or a queue inside one cell of a grid.
const MAX_ITEMS: usize = 4;
/// Of the packets that `:node` lists, and of the words in an array there.
pub const MAX_LISTED: usize = 32;

/// The state that exists now, as the program names it.
fn visible(machine: &Machine) -> Vec<Storage> {
    let program = machine.program();
    let ids = |roles: Vec<Role>| {
        (0..).zip(roles).filter(|(_, role)| *role == Role::State).map(|(id, _)| id)
    };
    let fields = ids(program.fields.iter().map(|it| it.role).collect())
        .map(|id| Storage::Field(FieldId(id)));
    let queues = ids(program.queues.iter().map(|it| it.role).collect())
        .map(|id| Storage::Queue(QueueId(id)));
    let memories = ids(program.memories.iter().map(|it| it.role).collect())
        .map(|id| Storage::Memory(MemoryId(id)));
    fields.chain(queues).chain(memories).filter(|&storage| machine.is_declared(storage)).collect()
}

/// Draws the state that is new or different since `before`, or all of it.
pub fn state(before: Option<&Machine>, machine: &Machine) -> String {
    let before = before.filter(|before| before.program().topology == machine.program().topology);
    let known = before.map(visible).unwrap_or_default();
    let is_same = |storage: &Storage| {
        before.filter(|_| known.contains(storage)).is_some_and(|before| match *storage {
            Storage::Field(id) => before.field(id) == machine.field(id),
            Storage::Memory(id) => before.memory(id) == machine.memory(id),
            Storage::Queue(id) => (0..machine.program().topology.size() as u32)
                .all(|node| before.packets(id, node) == machine.packets(id, node)),
        })
    };
    visible(machine)
        .iter()
        .filter(|storage| !is_same(storage))
        .map(|&storage| draw(machine, storage))
        .collect()
}

fn draw(machine: &Machine, storage: Storage) -> String {
    let program = machine.program();
    let (heading, picture) = match storage {
        Storage::Field(id) => {
            let cell = |node| field(machine, id, node, MAX_ITEMS).join(",");
            (program.fields[id.index()].name.clone(), grid(&program.topology, cell))
        }
        Storage::Queue(id) => {
            let queue = &program.queues[id.index()];
            let first = queue.columns.get(..1).unwrap_or_default();
            let cell = |node| {
                queue_cell(
                    machine,
                    first,
                    machine.packets(id, node).iter().map(|it| it.values.first().copied()),
                )
            };
            (titled(&queue.name, first), grid(&program.topology, cell))
        }
        Storage::Memory(id) => {
            let memory = &program.memories[id.index()];
            let cells = machine.memory(id).chunks(memory.columns.len().max(1));
            let heading = if memory.columns.len() > 1 {
                titled(&memory.name, &memory.columns)
            } else {
                memory.name.clone()
            };
            (
                heading,
                list(cells.map(|words| record(machine, &memory.columns, words.iter().copied()))),
            )
        }
    };
    format!("{heading}:\n{}", readable::indented(&picture, "  "))
}

/// The value of an expression.
pub fn value(machine: &Machine, output: &Output, rows: &Rows, is_uniform: bool) -> String {
    let columns = &output.columns;
    match output.shape {
        _ if is_uniform && rows.len() == 1 && columns.len() > 1 => {
            format!("({})\n", fields(machine, columns, rows.columns.iter().map(|column| column[0])))
        }
        OutputShape::Grid if !is_uniform => table(machine, columns, rows),
        OutputShape::Packets => {
            let mut held = BTreeMap::<Word, Vec<_>>::new();
            for (row, &node) in rows.columns[0].iter().enumerate() {
                held.entry(node).or_default().push(rows.columns.get(2).map(|column| column[row]));
            }
            let first = columns.get(2..3).unwrap_or_default();
            let cell = |node: u32| {
                queue_cell(
                    machine,
                    first,
                    held.get(&node.into()).map_or(&[][..], Vec::as_slice).iter().copied(),
                )
            };
            grid(&machine.program().topology, cell)
        }
        _ => list((0..rows.len()).map(|index| row(machine, columns, rows, index))),
    }
}

/// What a `print` statement printed.
pub fn print(machine: &Machine, print: &Print) -> String {
    let Some((rows, columns)) = &print.grid else {
        return readable::print(print, &machine.program().topology);
    };
    readable::indented(&printable(&print.text), "") + &table(machine, columns, rows)
}

/// Rows, one for each processor, drawn as the grid.
fn table(machine: &Machine, columns: &[Column], rows: &Rows) -> String {
    let cell = |node| {
        if (node as usize) < rows.len() {
            row(machine, columns, rows, node as usize)
        } else {
            String::new()
        }
    };
    grid(&machine.program().topology, cell)
}

/// All that one processor holds.
pub fn node(machine: &Machine, node: u32) -> String {
    let program = machine.program();
    let mut text = format!("{} at step {}\n", program.topology.describe(node), machine.now());
    for storage in visible(machine) {
        match storage {
            Storage::Field(id) => {
                let (declared, words) =
                    (&program.fields[id.index()], field(machine, id, node, MAX_LISTED).join(", "));
                text += &match declared.len {
                    Some(_) => format!("  {} = [{words}]\n", declared.name),
                    None => format!("  {} = {words}\n", declared.name),
                };
            }
            Storage::Queue(id) => {
                let (queue, packets) = (&program.queues[id.index()], machine.packets(id, node));
                text +=
                    &format!("  {} holds {}\n", queue.name, data::counted(packets.len(), "packet"));
                let describe = |packet: &machine::Packet| {
                    let values = fields(machine, &queue.columns, packet.values.iter().copied());
                    format!(
                        "packet {} ({values}) from {}",
                        packet.serial,
                        program.topology.describe(packet.src)
                    )
                };
                text.extend(
                    at_most(MAX_LISTED, packets.iter().map(describe))
                        .iter()
                        .map(|line| format!("    {line}\n")),
                );
            }
            Storage::Memory(_) => {}
        }
    }
    text
}

/// `dest: 5, hops: 2`
pub fn fields(machine: &Machine, columns: &[Column], words: impl Iterator<Item = Word>) -> String {
    let named = |(column, word): (&Column, Word)| {
        format!("{}: {}", column.name, show(machine, column.ty, word))
    };
    columns.iter().zip(words).map(named).collect::<Vec<_>>().join(", ")
}

fn show(machine: &Machine, ty: Type, word: Word) -> String {
    machine::show(machine.program(), word, ty)
}

fn field(machine: &Machine, id: FieldId, node: u32, most: usize) -> Vec<String> {
    let field = &machine.program().fields[id.index()];
    let length = field.len.unwrap_or(1);
    let words = &machine.field(id)[node as usize * length..][..length];
    at_most(most, words.iter().map(|&word| show(machine, field.ty, word)))
}

fn record(machine: &Machine, columns: &[Column], words: impl Iterator<Item = Word>) -> String {
    columns
        .iter()
        .zip(words)
        .map(|(column, word)| show(machine, column.ty, word))
        .collect::<Vec<_>>()
        .join(",")
}

fn row(machine: &Machine, columns: &[Column], rows: &Rows, index: usize) -> String {
    record(machine, columns, rows.columns.iter().map(|column| column[index]))
}

/// The first field of each packet, or a star for one without fields.
fn queue_cell(
    machine: &Machine,
    first: &[Column],
    packets: impl ExactSizeIterator<Item = Option<Word>>,
) -> String {
    let show = |word: Option<Word>| {
        word.map_or("*".into(), |word| record(machine, first, [word].into_iter()))
    };
    at_most(MAX_ITEMS, packets.map(show)).join(",")
}

fn titled(name: &str, columns: &[Column]) -> String {
    format!(
        "{name}({})",
        columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ")
    )
}

/// The first items, and a count of the rest.
pub fn at_most(most: usize, items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let rest = items.len().saturating_sub(most);
    items.take(most).chain((rest > 0).then(|| format!("+{rest}…"))).collect()
}

fn list(cells: impl ExactSizeIterator<Item = String>) -> String {
    let count = cells.len();
    let picture = data::draw_list(&cells.take(MAX_CELLS).collect::<Vec<_>>());
    match count {
        0 => "(nothing)\n".into(),
        1..=MAX_CELLS => picture,
        _ => format!("{picture}(cropped to the first {MAX_CELLS} of {count})\n"),
    }
}

/// The north-west corner of the machine, if not all of it fits.
fn grid(topology: &Topology, cell: impl Fn(u32) -> String) -> String {
    let Some([rows, columns]) = &topology.plane() else {
        return list((0..topology.size() as u32).map(cell));
    };
    let planes = topology.size() / (rows * columns);
    let shown_rows = MAX_SIDE.min(*rows);
    let shown_planes = (MAX_SIDE / shown_rows).min(planes);
    let cells = |width: usize| -> Vec<String> {
        let lines =
            (0..shown_planes).flat_map(|plane| (0..shown_rows).map(move |row| plane * rows + row));
        lines
            .flat_map(|line| (0..width).map(move |column| (line * columns + column) as u32))
            .map(&cell)
            .collect()
    };
    let mut shown = Topology {
        dims: vec![shown_planes, shown_rows, MAX_SIDE.min(*columns)],
        ..topology.clone()
    };
    let picture = loop {
        let picture = data::draw_grid(&shown, &cells(shown.dims[2]));
        if shown.dims[2] == 1 || picture.lines().all(|line| line.chars().count() <= MAX_WIDTH) {
            break picture;
        }
        shown.dims[2] -= 1;
    };
    if shown.size() == topology.size() {
        return picture;
    }
    let corner = data::show_dims(&shown.dims[usize::from(planes == 1)..]);
    format!(
        "{picture}(cropped to {corner} of {}; `:node` shows any processor)\n",
        data::show_dims(&topology.dims)
    )
}
