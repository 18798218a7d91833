//! The inputs that a task's checks take at their word.
//!
//! `check sum == total(x)` means the x that was given, and `check p.dest == here` the packets that
//! were. An answer that is handed these could meet the check by changing them. So an input that the
//! task only checks, and never compares with its `initial` value, must be intact at the end.

use crate::ir::{Expr, Input, InputId, InputTarget, Node, Op, OpKind, Program, QueueId, Rows};
use crate::ir::{Slot, Stmt, Storage, Uses, Word};
use crate::machine::Machine;
use crate::source::Diagnostic;
use std::collections::BTreeSet;

pub struct Trusted {
    inputs: Vec<InputId>,
    /// How many of a program's files are the task's.
    files: usize,
}

impl Trusted {
    /// `task` is compiled without an answer.
    pub fn by(task: &Program) -> Self {
        let files = task.sources.files.len();
        let checked = storage_in(&checks(task, files));
        let worked = work(&task.body);
        let touched = storage_in(&worked);
        let shown = task.outputs.iter().flat_map(|output| statements(&output.rows.rule.body));
        let shown = storage_in(&shown.collect::<Vec<_>>());
        let mut remembered = BTreeSet::new();
        for op in task.body.iter() {
            if let OpKind::Remember { from, to } = &op.kind
                && checked.contains(to)
            {
                remembered.insert(*from);
            }
        }
        let changes_packets = worked.iter().any(|node| {
            node.any(|it| matches!(it, Node::Stmt(Stmt::StorePacket { .. } | Stmt::Drop { .. })))
        });

        let is_trusted = |input: &Input| {
            let own = storage_of(input);
            if !own.is_disjoint(&remembered) || !own.is_disjoint(&touched) {
                return false;
            }
            match input.target {
                InputTarget::Queue(_) => {
                    !changes_packets && !checked_queues(task, input, &checked).is_empty()
                }
                // An input that is output, or is all that the checks look at, is to become the result.
                _ => {
                    !own.is_disjoint(&checked)
                        && own.is_disjoint(&shown)
                        && !checked.is_subset(&own)
                }
            }
        };
        let inputs = (0..).map(InputId).zip(&task.inputs).filter(|(_, input)| is_trusted(input));
        Self { inputs: inputs.map(|(id, _)| id).collect(), files }
    }

    /// `machine` has run the task with an answer, and has kept its inputs.
    pub fn confirm(&self, machine: &Machine) -> Result<(), Diagnostic> {
        for &id in &self.inputs {
            let input = &machine.program().inputs[id.index()];
            if machine.input(id).is_some_and(|rows| !self.is_intact(machine, input, rows)) {
                let name = &input.name;
                return Err(Diagnostic::new(format!(
                    "the answer changes the input `{name}`, which the checks rely on"
                ))
                .hint(format!("a task that allows this checks against `initial({name})`")));
            }
        }
        Ok(())
    }

    fn is_intact(&self, machine: &Machine, input: &Input, rows: &Rows) -> bool {
        // State lies row after row, `width` words to each.
        let holds = |words: &[Word], width: usize, columns: &[Vec<Word>]| {
            (0..width)
                .zip(columns)
                .all(|(k, given)| words.iter().skip(k).step_by(width).take(given.len()).eq(given))
        };
        match &input.target {
            InputTarget::Memory(memory) => {
                holds(machine.memory(*memory), rows.columns.len(), &rows.columns)
            }
            InputTarget::Fields(fields) => {
                let mut first = 0;
                fields.iter().all(|&field| {
                    let width = machine.program().fields[field.index()].len.unwrap_or(1);
                    first += width;
                    holds(machine.field(field), width, &rows.columns[first - width..])
                })
            }
            InputTarget::Queue(_) => self.has_every_packet(machine, input, rows),
        }
    }

    /// Whether each packet is still where the checks look, and the same in the fields that they read.
    fn has_every_packet(&self, machine: &Machine, input: &Input, rows: &Rows) -> bool {
        let program = machine.program();
        let checks = checks(program, self.files);
        let is_read = |column| {
            let reads = |it| matches!(it, Node::Expr(Expr::Packet(_, slot)) if *slot == Slot::Column(column));
            checks.iter().any(|node| node.any(reads))
        };
        // A further field that starts as zeros is room for a result.
        let is_given =
            |column: usize| column == 0 || rows.columns[column].iter().any(|&it| it != 0);
        let columns: Vec<usize> =
            (0..rows.columns.len()).filter(|&it| is_read(it) && is_given(it)).collect();
        let mut is_found = vec![false; rows.len()];
        for queue in checked_queues(program, input, &storage_in(&checks)) {
            let nodes = (0..program.topology.size() as u32)
                .filter(|_| machine.is_declared(Storage::Queue(queue)));
            for packet in nodes.flat_map(|node| machine.packets(queue, node)) {
                let row = packet.id as usize;
                if row < rows.len()
                    && columns.iter().all(|&k| packet.values[k] == rows.columns[k][row])
                {
                    is_found[row] = true;
                }
            }
        }
        !is_found.contains(&false)
    }
}

/// The queues that the checks read, and that could hold this input's packets.
fn checked_queues(program: &Program, input: &Input, checked: &BTreeSet<Storage>) -> Vec<QueueId> {
    let fits = |storage: &Storage| match *storage {
        Storage::Queue(id) if program.queues[id.index()].columns == input.columns => Some(id),
        _ => None,
    };
    checked.iter().filter_map(fits).collect()
}

fn storage_of(input: &Input) -> BTreeSet<Storage> {
    match &input.target {
        InputTarget::Fields(fields) => fields.iter().copied().map(Storage::Field).collect(),
        InputTarget::Queue(queue) => [Storage::Queue(*queue)].into(),
        InputTarget::Memory(memory) => [Storage::Memory(*memory)].into(),
    }
}

fn storage_in(code: &[Node]) -> BTreeSet<Storage> {
    let uses = Uses::of(code.iter().copied());
    let fields = uses.fields_read.into_iter().chain(uses.fields_written).map(Storage::Field);
    let queues = uses.queues_read.into_iter().chain(uses.queues_written).map(Storage::Queue);
    fields.chain(queues).chain(uses.memories.into_iter().map(Storage::Memory)).collect()
}

/// The code of the checks that stand in the first `files` files.
fn checks(program: &Program, files: usize) -> Vec<Node<'_>> {
    let is_check =
        |op: &Op| matches!(op.kind, OpKind::Check { .. }) && (op.span.file.0 as usize) < files;
    let mut nodes = Vec::new();
    for op in program.body.iter() {
        op.walk(&mut |op| {
            if matches!(&op.kind, OpKind::Observe(body) if body.iter().any(is_check)) {
                op.walk(&mut |op| nodes.extend(code(op)));
            }
        });
    }
    nodes
}

/// The code of everything but observers.
fn work(block: &[Op]) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    for op in block.iter().filter(|op| !matches!(op.kind, OpKind::Observe(_))) {
        nodes.extend(code(op));
        nodes.extend(op.blocks().into_iter().flat_map(|block| work(block)));
    }
    nodes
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
