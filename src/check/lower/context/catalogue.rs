//! All the storage that the program has so far, and what the checker knows of each piece.

use super::Blame;
use crate::check::value::{Array, Group, Scalar};
use crate::ir::{self, Expr, FieldId, LocalId, MemoryId, QueueId, RegisterId, Role, Storage};
use crate::ir::{TableId, Type, Word};
use crate::source::Span;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

/// Ids are handed out here, in order, and index these lists.
#[derive(Default)]
pub struct Catalogue<'a> {
    /// Whether the links of a processor are state too, since the program cuts some.
    pub links_may_fail: bool,
    registers: Vec<Register>,
    locals: Vec<Local>,
    fields: Vec<(ir::Field, FieldUse)>,
    queues: Vec<ir::Queue>,
    memories: Vec<ir::Memory>,
    tables: Vec<Arc<[Word]>>,
    /// Static lists as tables, by address. Holding the list keeps the address its own.
    lists: FxHashMap<*const Group<'a>, (Rc<Group<'a>>, Rc<Array>)>,
    /// For declared state, the span of its name, and its copy for `initial` if it has one.
    pub twins: FxHashMap<Storage, (Span, Option<Storage>)>,
    pub measures: FxHashMap<RegisterId, ir::Measure>,
    /// By the span that declares each.
    pub collections: IndexMap<Span, ir::Collection>,

    /// Over all processors, at this point of the program.
    pub words: usize,
}

/// How much there was at some point. Unused registers and locals cost nothing, so they stay.
#[derive(Clone, Copy)]
pub struct Extent {
    fields: usize,
    queues: usize,
    memories: usize,
    words: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldUse {
    State,
    Counter(Option<Word>),
    /// Set once, right after it is declared.
    Frozen,
    /// An array that is private to one run of a rule.
    Scratch,
}

pub struct Register {
    pub assignable: bool,
    pub blame: Blame,
}

#[derive(Default)]
pub struct Local {
    pub assignable: bool,
    /// As a handle it is the checker's own storage, not the name of one packet.
    pub holds_any_packet: bool,
    pub position: bool,
    pub state: bool,
    pub blame: Blame,
    /// Its value, if computing that again would give the same.
    pub definition: Option<Scalar>,
}

impl<'a> Catalogue<'a> {
    pub fn hand_over(self, program: &mut ir::Program) {
        program.registers = self.registers.len();
        program.fields = self.fields.into_iter().map(|(field, _)| field).collect();
        program.queues = self.queues;
        program.memories = self.memories;
        program.tables = self.tables;
        program.collections = self.collections.into_values().collect();
    }

    pub fn extent(&self) -> Extent {
        Extent {
            fields: self.fields.len(),
            queues: self.queues.len(),
            memories: self.memories.len(),
            words: self.words,
        }
    }

    pub fn shrink_to(&mut self, extent: Extent) {
        self.fields.truncate(extent.fields);
        self.queues.truncate(extent.queues);
        self.memories.truncate(extent.memories);
        self.words = extent.words;
    }

    pub fn registers(&self) -> usize {
        self.registers.len()
    }

    pub fn register(&self, id: RegisterId) -> &Register {
        &self.registers[id.index()]
    }

    pub fn add_register(&mut self, assignable: bool, blame: Blame) -> RegisterId {
        self.registers.push(Register { assignable, blame });
        RegisterId(self.registers.len() as u32 - 1)
    }

    pub fn locals(&self) -> usize {
        self.locals.len()
    }

    pub fn local(&self, id: LocalId) -> &Local {
        &self.locals[id.index()]
    }

    pub fn add_local(&mut self, local: Local) -> LocalId {
        self.locals.push(local);
        LocalId(self.locals.len() as u32 - 1)
    }

    /// A local that an IR statement fills from state.
    pub fn state_local(&mut self, ty: Type) -> (LocalId, Scalar) {
        let id = self.add_local(Local { state: true, ..Local::default() });
        (id, Scalar::new(ty, Expr::Local(id)))
    }

    pub fn field(&self, id: FieldId) -> &ir::Field {
        &self.fields[id.index()].0
    }

    pub fn usage(&self, id: FieldId) -> FieldUse {
        self.fields[id.index()].1
    }

    pub fn latest_field(&self) -> FieldId {
        FieldId(self.fields.len() as u32 - 1)
    }

    pub fn add_field(&mut self, field: ir::Field, usage: FieldUse) -> FieldId {
        self.fields.push((field, usage));
        self.latest_field()
    }

    pub fn add_queue(&mut self, queue: ir::Queue) -> QueueId {
        self.queues.push(queue);
        QueueId(self.queues.len() as u32 - 1)
    }

    pub fn has_memory(&self) -> bool {
        !self.memories.is_empty()
    }

    pub fn memory(&self, id: MemoryId) -> &ir::Memory {
        &self.memories[id.index()]
    }

    pub fn add_memory(&mut self, memory: ir::Memory) -> MemoryId {
        self.memories.push(memory);
        MemoryId(self.memories.len() as u32 - 1)
    }

    /// New storage of the same form, which never changes once it is filled.
    pub fn add_twin(&mut self, storage: Storage, role: Role) -> Storage {
        match storage {
            Storage::Field(id) => {
                let field = ir::Field { role, ..self.field(id).clone() };
                Storage::Field(self.add_field(field, FieldUse::Frozen))
            }
            Storage::Queue(id) => Storage::Queue(
                self.add_queue(ir::Queue { role, ..self.queues[id.index()].clone() }),
            ),
            Storage::Memory(id) => {
                Storage::Memory(self.add_memory(ir::Memory { role, ..self.memory(id).clone() }))
            }
        }
    }

    pub fn role(&mut self, storage: Storage) -> &mut Role {
        match storage {
            Storage::Field(id) => &mut self.fields[id.index()].0.role,
            Storage::Queue(id) => &mut self.queues[id.index()].role,
            Storage::Memory(id) => &mut self.memories[id.index()].role,
        }
    }

    pub fn tables(&self) -> &[Arc<[Word]>] {
        &self.tables
    }

    pub fn add_table(&mut self, words: Arc<[Word]>) -> TableId {
        self.tables.push(words);
        TableId(self.tables.len() as u32 - 1)
    }

    pub fn table_of(&self, list: &Rc<Group<'a>>) -> Option<Rc<Array>> {
        self.lists.get(&Rc::as_ptr(list)).map(|(_, table)| table.clone())
    }

    pub fn keep_table(&mut self, list: &Rc<Group<'a>>, table: Rc<Array>) {
        self.lists.insert(Rc::as_ptr(list), (list.clone(), table));
    }
}
