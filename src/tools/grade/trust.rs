//! What a task's checks take on trust.
//!
//! `check sum == total(x)` means the x that was given, and `check p.dest == here` the packets that
//! were. An answer that is handed these could meet the check by changing them. So given state that the
//! task checks, but neither changes nor compares with its `initial` value, must be intact at the end.
//!
//! And `check steps <= n` means steps that pay for all that is known, which barriers do not.

use crate::data::counted;
use crate::ir::{Expr, Items, Measure, Node, Op, OpKind, Program, QueueId};
use crate::ir::{Slot, Span, Stmt, Storage, Uses, Word};
use crate::machine::{Machine, Packet};
use crate::source::Diagnostic;
use indexmap::IndexMap;
use std::collections::{BTreeMap, BTreeSet};

pub struct Trusted {
    /// The names in the declarations of the state that must stay as it was.
    state: Vec<Span>,
    forbids_barriers: bool,
    /// How many of a program's files are the task's.
    files: usize,
}

/// A `var`, queue or memory of the top level.
#[derive(Default)]
struct Declared {
    /// Its storage, each with the twin that keeps its first value.
    twins: BTreeMap<Storage, Storage>,
    /// How many ops of the program's body come before it has that value.
    place: usize,
}

impl Trusted {
    /// `task` is compiled without an answer.
    pub fn by(task: &Program) -> Self {
        let files = task.sources.files.len();
        let checks = checks(task, files);
        let checked = storage_in(&code_of(&checks));
        let shown = task.outputs.iter().flat_map(|output| statements(&output.rows.rule.body));
        let shown = storage_in(&shown.collect::<Vec<_>>());
        let is_trusted = |Declared { twins, place }: &Declared| {
            let own: BTreeSet<Storage> = twins.keys().copied().collect();
            let later = work(&task.body[*place..]);
            if twins.values().any(|twin| checked.contains(twin))
                || !own.is_disjoint(&written_by(&later))
            {
                return false;
            }
            match own.first() {
                Some(&Storage::Queue(queue)) => {
                    let edits =
                        |it| matches!(it, Node::Stmt(Stmt::StorePacket { .. } | Stmt::Drop { .. }));
                    !code_of(&later).iter().any(|node| node.any(edits))
                        && !checked_queues(task, queue, &checked).is_empty()
                }
                // State that is output, or is all that the checks look at, is to become the result.
                _ => {
                    !own.is_disjoint(&checked)
                        && own.is_disjoint(&shown)
                        && !checked.is_subset(&own)
                }
            }
        };
        let state = declarations(task).into_iter().filter(|(_, declared)| is_trusted(declared));
        let measures = |test: fn(&Measure) -> bool| {
            checks.iter().any(|op| matches!(&op.kind, OpKind::Measure(_, it) if test(it)))
        };
        Self {
            state: state.map(|(name, _)| name).collect(),
            forbids_barriers: measures(|it| matches!(it, Measure::Steps | Measure::PhaseSteps(_)))
                && !measures(|it| *it == Measure::Barriers),
            files,
        }
    }

    /// `machine` has run the task with an answer.
    pub fn confirm(&self, machine: &Machine) -> Result<(), Diagnostic> {
        let (program, barriers) = (machine.program(), machine.figures().barriers);
        if self.forbids_barriers && barriers > 0 {
            let barriers = counted(barriers as usize, "barrier");
            let fact =
                format!("it takes {barriers}, as `anywhere` or a route without `lasting` does");
            let hint = "a task that checks `steps` allows none, unless it checks `barriers` too";
            return Err(Diagnostic::new(fact).hint(hint));
        }
        for (span, declared) in declarations(program).iter().filter(|it| self.state.contains(it.0))
        {
            let name = program.sources.text(*span);
            let is_input = program.inputs.iter().any(|input| input.name == name);
            if !self.is_intact(machine, declared, is_input) {
                let fact = format!("the answer changes `{name}`, which the checks rely on");
                let hint = format!("a task that allows this checks against `initial({name})`");
                return Err(Diagnostic::new(fact).hint(hint));
            }
        }
        Ok(())
    }

    fn is_intact(&self, machine: &Machine, declared: &Declared, is_input: bool) -> bool {
        let program = machine.program();
        declared.twins.iter().all(|(&storage, &twin)| {
            let (now, first, width) = match (storage, twin) {
                (Storage::Field(field), Storage::Field(twin)) => {
                    let width = program.fields[field.index()].len.unwrap_or(1);
                    (machine.field(field), machine.field(twin), width)
                }
                (Storage::Memory(memory), Storage::Memory(twin)) => {
                    let width = program.memories[memory.index()].columns.len();
                    (machine.memory(memory), machine.memory(twin), width)
                }
                (_, Storage::Queue(twin)) => return self.has_every_packet(machine, twin),
                _ => unreachable!("a twin is of the same kind"),
            };
            // What starts the same everywhere is room for a result.
            let is_blank = !is_input && first.iter().skip(width).zip(first).all(|(a, b)| a == b);
            is_blank || now == first
        })
    }

    /// Whether each packet is still where the checks look, and the same in the fields that they read.
    fn has_every_packet(&self, machine: &Machine, twin: QueueId) -> bool {
        let program = machine.program();
        let checks = code_of(&checks(program, self.files));
        let given: Vec<Packet> = packets(machine, twin).collect();
        let is_read = |column| {
            let reads = |it| matches!(it, Node::Expr(Expr::Packet(_, slot)) if *slot == Slot::Column(column));
            checks.iter().any(|node| node.any(reads))
        };
        // A further field that starts as zeros is room for a result.
        let is_given = |column: usize| column == 0 || given.iter().any(|it| it.values[column] != 0);
        let width = program.queues[twin.index()].columns.len();
        let columns: Vec<usize> = (0..width).filter(|&it| is_read(it) && is_given(it)).collect();
        let key = |packet: &Packet| -> Vec<Word> {
            let values = columns.iter().map(|&column| packet.values[column]);
            [packet.id, packet.src.into()].into_iter().chain(values).collect()
        };
        let mut missing = BTreeMap::<_, isize>::new();
        given.iter().for_each(|packet| *missing.entry(key(packet)).or_default() += 1);
        for queue in checked_queues(program, twin, &storage_in(&checks)) {
            packets(machine, queue).for_each(|it| *missing.entry(key(&it)).or_default() -= 1);
        }
        missing.values().all(|&count| count <= 0)
    }
}

/// By the name in the declaration.
fn declarations(program: &Program) -> IndexMap<Span, Declared> {
    let mut all = IndexMap::<Span, Declared>::new();
    for (place, op) in program.body.iter().enumerate() {
        if let OpKind::Remember { from, to } = op.kind {
            let declared = all.entry(op.span).or_default();
            declared.twins.insert(from, to);
            declared.place = place;
        }
    }
    all
}

fn packets(machine: &Machine, queue: QueueId) -> impl Iterator<Item = Packet> {
    let is_declared = machine.is_declared(Storage::Queue(queue));
    let nodes = (0..machine.program().topology.size() as u32).filter(move |_| is_declared);
    nodes.flat_map(move |node| machine.packets(queue, node))
}

/// The queues that the checks read, and that could hold the packets of this one.
fn checked_queues(program: &Program, like: QueueId, checked: &BTreeSet<Storage>) -> Vec<QueueId> {
    let columns = |queue: QueueId| &program.queues[queue.index()].columns;
    let fits = |storage: &Storage| match *storage {
        Storage::Queue(id) if columns(id) == columns(like) => Some(id),
        _ => None,
    };
    checked.iter().filter_map(fits).collect()
}

fn storage_in(code: &[Node]) -> BTreeSet<Storage> {
    let uses = Uses::of(code.iter().copied());
    let fields = uses.fields_read.into_iter().chain(uses.fields_written).map(Storage::Field);
    let queues = uses.queues_read.into_iter().chain(uses.queues_written).map(Storage::Queue);
    fields.chain(queues).chain(uses.memories.into_iter().map(Storage::Memory)).collect()
}

/// The variables and memories that these ops may change.
fn written_by(ops: &[&Op]) -> BTreeSet<Storage> {
    let code = code_of(ops);
    let fields = Uses::of(code.iter().copied()).fields_written;
    let mut written: BTreeSet<Storage> = fields.into_iter().map(Storage::Field).collect();
    for op in ops {
        if let OpKind::Exchange(exchange) = &op.kind
            && let Items::Places { places, .. } = &exchange.items
        {
            written.extend(places.iter().map(|place| Storage::Field(place.field)));
        }
    }
    for node in code {
        node.walk(&mut |node| {
            if let Node::Stmt(Stmt::Write { memory, .. } | Stmt::Multicast { memory, .. }) = node {
                written.insert(Storage::Memory(*memory));
            }
        });
    }
    written
}

/// The ops of the checks that stand in the first `files` files.
fn checks(program: &Program, files: usize) -> Vec<&Op> {
    let is_check =
        |op: &Op| matches!(op.kind, OpKind::Check { .. }) && (op.span.file.0 as usize) < files;
    let mut ops = Vec::new();
    for op in program.body.iter() {
        op.walk(&mut |op| {
            if matches!(&op.kind, OpKind::Observe(body) if body.iter().any(is_check)) {
                op.walk(&mut |op| ops.push(op));
            }
        });
    }
    ops
}

/// The ops of everything but observers.
fn work(block: &[Op]) -> Vec<&Op> {
    let mut ops = Vec::new();
    for op in block.iter().filter(|op| !matches!(op.kind, OpKind::Observe(_))) {
        ops.push(op);
        ops.extend(op.blocks().into_iter().flat_map(|block| work(block)));
    }
    ops
}

fn code_of<'a>(ops: &[&'a Op]) -> Vec<Node<'a>> {
    ops.iter().flat_map(|op| code(op)).collect()
}

/// What an op runs at the processors, but for the ops inside it.
fn code(op: &Op) -> Vec<Node<'_>> {
    match &op.kind {
        OpKind::Each(rule) => statements(&rule.body).collect(),
        OpKind::Step(step) => {
            statements(&step.rule.body).chain(step.offers.iter().map(Node::Expr)).collect()
        }
        OpKind::Route(route) => statements(&route.body).collect(),
        OpKind::Sorted(_, sorted) => statements(&sorted.items.rule.body)
            .chain(statements(&sorted.original.rule.body))
            .collect(),
        OpKind::Reduce { value, .. } | OpKind::Check { condition: value, .. } => {
            vec![Node::Expr(value)]
        }
        _ => Vec::new(),
    }
}

fn statements(body: &[Stmt]) -> impl Iterator<Item = Node<'_>> {
    body.iter().map(Node::Stmt)
}
