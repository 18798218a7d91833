//! A run's outputs and state as arrays.

use crate::data::quoted;
use crate::ir::{Column, FieldId, MemoryId, QueueId, Role, Storage, Type, Vertex, Word};
use crate::session::{self, Error, Run};
use crate::source::Diagnostic;

/// One field of an output, a variable, a queue or a memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The field's.
    pub name: String,
    /// The sides, outermost first.
    pub shape: Vec<usize>,
    /// Row after row.
    pub elements: Elements,
}

/// The elements of an [`Array`], which are all of one type.
#[derive(Clone, Debug, PartialEq)]
pub enum Elements {
    /// Of the type `int`, or links' numbers.
    Int(Vec<i64>),
    /// Processors by `id`; see [`Run::vertices`].
    Node(Vec<i64>),
    /// Of the type `float`.
    Float(Vec<f64>),
    /// Of the type `bool`.
    Bool(Vec<bool>),
}

impl Run {
    /// An `output` on the present state, in the shape that a `.npy` file of it would have. A field
    /// that is itself an array has one more side.
    pub fn output_arrays(&self, name: &str) -> Result<Vec<Array>, Error> {
        let (output, rows) = self.rows_of(name)?;
        let flat = [rows.len()];
        let shape = session::array_shape(self.machine.program(), &self.arguments.inputs, output);
        let shape = shape.filter(|it| it.iter().product::<usize>() == rows.len()).unwrap_or(&flat);
        Ok(arrays(&output.columns, rows.columns, shape))
    }

    /// A variable, queue or memory as it is now. A queue's fields follow `node` and `id`.
    pub fn state(&self, name: &str) -> Result<Vec<Array>, Error> {
        let (machine, program) = (&self.machine, self.machine.program());
        let stored = self.stored();
        let is_named = |own: &str| own.strip_prefix(name).is_some_and(is_part);
        if !stored.iter().any(|(own, _)| is_named(own)) {
            let fact = format!("there is no variable, queue or memory `{name}` at this step");
            let hint = match stored.is_empty() {
                true => "take a step first, or declare one with `var`".into(),
                false => format!("there are {}", quoted(stored.iter().map(|it| it.0))),
            };
            return Err(Diagnostic::new(fact).hint(hint).into());
        }
        let size = program.topology.size();
        let of = |(own, storage): (&str, Storage)| match storage {
            Storage::Field(id) => {
                let field = &program.fields[id.index()];
                let shape = [size].into_iter().chain(field.len).collect();
                let name = own[name.len()..].strip_prefix('.').unwrap_or(own);
                vec![Array::new(name, field.ty, shape, machine.field(id).to_vec())]
            }
            Storage::Queue(id) => self.packets(id),
            Storage::Memory(id) => {
                let memory = &program.memories[id.index()];
                let words = transposed(machine.memory(id), memory.columns.len());
                arrays(&memory.columns, words, &[memory.cells])
            }
        };
        Ok(stored.into_iter().filter(|(own, _)| is_named(own)).flat_map(of).collect())
    }

    /// What its edge file calls each processor; empty if that is always its `id`.
    pub fn vertices(&self) -> &[Vertex] {
        self.machine.program().topology.vertices()
    }

    /// All that is declared at this step, by name.
    fn stored(&self) -> Vec<(&str, Storage)> {
        let program = self.machine.program();
        let fields = (0..).zip(&program.fields);
        let fields = fields.map(|(id, it)| (&it.name, it.role, Storage::Field(FieldId(id))));
        let queues = (0..).zip(&program.queues);
        let queues = queues.map(|(id, it)| (&it.name, it.role, Storage::Queue(QueueId(id))));
        let memories = (0..).zip(&program.memories);
        let memories = memories.map(|(id, it)| (&it.name, it.role, Storage::Memory(MemoryId(id))));
        let all = fields.chain(queues).chain(memories);
        all.filter(|&(_, role, storage)| role == Role::State && self.machine.is_declared(storage))
            .map(|(name, _, storage)| (name.as_str(), storage))
            .collect()
    }

    fn packets(&self, queue: QueueId) -> Vec<Array> {
        let program = self.machine.program();
        let places = [("node", Type::Node), ("id", Type::Int)];
        let mut columns = places.map(|(name, ty)| Column { name: name.into(), ty }).to_vec();
        columns.extend_from_slice(&program.queues[queue.index()].columns);
        let mut words = Vec::new();
        for node in 0..program.topology.size() as u32 {
            for packet in self.machine.packets(queue, node) {
                words.extend([node.into(), packet.id].into_iter().chain(packet.values));
            }
        }
        arrays(&columns, transposed(&words, columns.len()), &[words.len() / columns.len()])
    }
}

/// Whether what follows a name leaves it whole, or names a part of that record.
fn is_part(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with('.')
}

fn transposed(words: &[Word], width: usize) -> Vec<Vec<Word>> {
    (0..width).map(|column| words.iter().skip(column).step_by(width).copied().collect()).collect()
}

/// The columns `a[0]`, `a[1]`, … make one array.
fn arrays(columns: &[Column], words: Vec<Vec<Word>>, shape: &[usize]) -> Vec<Array> {
    fn array_of(column: &Column) -> Option<&str> {
        Some(column.name.strip_suffix(']')?.rsplit_once('[')?.0)
    }
    let mut words = words.into_iter();
    let array = |group: &[Column]| {
        let mut parts: Vec<_> = words.by_ref().take(group.len()).collect();
        let Some(name) = array_of(&group[0]) else {
            return Array::new(&group[0].name, group[0].ty, shape.into(), parts.remove(0));
        };
        let rows = (0..parts[0].len()).flat_map(|row| parts.iter().map(move |part| part[row]));
        Array::new(name, group[0].ty, [shape, &[group.len()]].concat(), rows.collect())
    };
    columns
        .chunk_by(|a, b| array_of(a).is_some() && array_of(a) == array_of(b))
        .map(array)
        .collect()
}

impl Array {
    fn new(name: &str, ty: Type, shape: Vec<usize>, words: Vec<Word>) -> Self {
        let elements = match ty {
            Type::Int | Type::Link => Elements::Int(words),
            Type::Node => Elements::Node(words),
            Type::Float => Elements::Float(bytemuck::cast_vec(words)),
            Type::Bool => Elements::Bool(words.iter().map(|&word| word != 0).collect()),
        };
        Self { name: name.into(), shape, elements }
    }
}
