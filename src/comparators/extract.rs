//! Finds the comparator network of an oblivious program, by running it once on labels.
//!
//! The program is rewritten so that every comparing exchange trades, which makes it report all its
//! pairs, and then ages the labels that it traded. A label names the input word that it came from
//! and how often that has been compared, so a key can be followed through any copy, swap or route,
//! and a stale copy can be told from the key itself.

use super::follow::{Follower, Labels};
use super::oblivious::{Flow, KeyPart, refusal};
use super::rewrite::Rewriter;
use super::{MAX_WIRES, Network};
use crate::ir::{self, Block, FieldId, InputId, InputTarget, Listing, Op, OpKind, Program, Rows};
use crate::ir::{Sorted, Span, Storage, Type, Word};
use crate::machine::{Executable, Fault, Machine, Settings, Stop};
use crate::source::Diagnostic;
use std::sync::Arc;

/// Far more than any sort of [`MAX_WIRES`] keys takes; it stops a program that never ends.
const MAX_STEPS: u64 = 1 << 20;

/// Why a program gives no network.
#[derive(Debug)]
pub enum Refusal {
    /// It is not oblivious, or not a sort, or too large.
    Unsuitable(Diagnostic),
    /// It breaks the model, or hits an error, whatever its input.
    Fault(Diagnostic),
}

impl From<Diagnostic> for Refusal {
    fn from(reason: Diagnostic) -> Self {
        Self::Unsuitable(reason)
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault.diagnostic)
    }
}

/// A program's network, with what is needed to turn values on its wires into an input.
pub struct Sort {
    pub network: Network,
    pub input: InputId,
    key: Vec<KeyPart>,
    types: Vec<Type>,
}

impl Sort {
    /// An input whose items compare as `bits` do.
    pub fn rows(&self, bits: &[bool]) -> Rows {
        let column = |(column, ty): (usize, &Type)| {
            let part = self.key.iter().find(|part| part.column == column);
            let one = if *ty == Type::Float { 1f64.to_bits() as Word } else { 1 };
            let is_one = |bit: bool| part.is_some_and(|part| bit != part.descending);
            bits.iter().map(|&bit| if is_one(bit) { one } else { 0 }).collect()
        };
        Rows { columns: self.types.iter().enumerate().map(column).collect(), sources: None }
    }
}

/// The network of an oblivious program: one layer for each step that compares, and a wire for each
/// key, numbered by the processor where it starts. Without a `sorted` check, wires are in order.
pub fn extract(program: &Program) -> Result<Network, Diagnostic> {
    let sort = follow(program, false);
    sort.map(|sort| sort.network).map_err(|(Refusal::Unsuitable(why) | Refusal::Fault(why))| why)
}

/// As [`extract`], for a program whose last `sorted` check says what it is to achieve.
pub fn extract_sort(program: &Program) -> Result<Sort, Refusal> {
    follow(program, true)
}

fn follow(program: &Program, needs_check: bool) -> Result<Sort, Refusal> {
    let wires = program.topology.size();
    let mut ops = Vec::new();
    let goal = up_to_last_check(&program.body, &mut ops)?;
    let (input, keys) = key_input(program, goal.map(|(sorted, _)| sorted))?;
    if goal.is_none() {
        ops = program.body.to_vec();
    }
    let flow = Flow::establish(program, keys, &ops, goal)?;
    if goal.is_none() && needs_check {
        return Err(Diagnostic::new(format!("`{}` has no `sorted` check", program.name))
            .hint(
                "say what order it sorts into, outside any loop or `if`: \
             `check sorted(key, index: id), \"the keys ascend\"`",
            )
            .into());
    }
    if wires > MAX_WIRES {
        return Err(Diagnostic::new(format!("the network would have {wires} wires"))
            .hint(format!("the limit is {MAX_WIRES}; choose a smaller size with `-p`"))
            .into());
    }

    let types: Vec<Type> = program.inputs[input.index()].columns.iter().map(|c| c.ty).collect();
    let mut follower = Follower::new(Labels { wires, width: types.len() });
    let labelled = Rewriter::rewrite(program, &ops, &flow, &mut follower)?;
    let mut inputs = vec![None; program.inputs.len()];
    inputs[input.index()] = Some(follower.labels.rows());
    let settings = Settings { max_steps: Some(MAX_STEPS), ..Settings::default() };
    let mut machine = Machine::new(Arc::new(Executable::new(labelled)), inputs, settings);
    // A sink cannot stop the run, so look at it now and then.
    for until in (1..).map(|pause| pause << 8) {
        let stop = machine.advance(until, Some(&mut follower))?;
        if let Some(error) = follower.error.take() {
            return Err(error.into());
        }
        if !matches!(stop, Stop::Paused) {
            break;
        }
    }

    let mut order: Vec<u32> = (0..wires as u32).collect();
    if let Some((sorted, span)) = goal {
        let [items, original] = [&sorted.items, &sorted.original].map(|rows| list(&machine, rows));
        order = follower.order(sorted, span, &items?, &original?)?;
    }
    let key = follower.key.unwrap_or_default();
    Ok(Sort { network: Network { wires, layers: follower.layers, order }, input, key, types })
}

fn list(machine: &Machine, rows: &Listing) -> Result<Rows, Fault> {
    let output = ir::Output {
        name: String::new(),
        columns: vec![ir::Column { name: String::new(), ty: Type::Int }; rows.width],
        shape: ir::OutputShape::List,
        prepare: Block::default(),
        rows: rows.clone(),
        size: None,
    };
    machine.output(&output)
}

fn contains(op: &Op, test: &impl Fn(&Op) -> bool) -> bool {
    test(op) || op.blocks().into_iter().flat_map(|block| block.iter()).any(|op| contains(op, test))
}

/// Gathers the ops that run before the last `sorted` check, and gives the check. The blocks around
/// it are opened, so that what they declare is still there at the end.
fn up_to_last_check<'a>(
    block: &'a [Op],
    before: &mut Vec<Op>,
) -> Result<Option<(&'a Sorted, Span)>, Diagnostic> {
    let is_check = |op: &Op| matches!(op.kind, OpKind::Sorted(..));
    let Some(last) = block.iter().rposition(|op| contains(op, &is_check)) else { return Ok(None) };
    let (op, after) = (&block[last], &block[last + 1..]);
    let is_step =
        |op: &Op| matches!(op.kind, OpKind::Exchange(_) | OpKind::Step(_) | OpKind::Route(_));
    if let Some(step) = after.iter().find(|op| contains(op, &is_step)) {
        return Err(Diagnostic::at(step.span, "the program goes on after its last `sorted` check")
            .hint("end it with a check of the order that it sorts into"));
    }
    before.extend_from_slice(&block[..last]);
    match &op.kind {
        OpKind::Block(body) | OpKind::Phase(_, body) => up_to_last_check(body, before),
        OpKind::Observe(body) => {
            let mut observers = Vec::new();
            let goal = up_to_last_check(body, &mut observers)?;
            before.push(Op { kind: OpKind::Observe(observers.into()), ..op.clone() });
            Ok(goal)
        }
        OpKind::Sorted(_, sorted) => Ok(Some((sorted, op.span))),
        _ => Ok(None),
    }
}

/// The input that is sorted: the one that the check names, or else the first.
fn key_input<'a>(
    program: &'a Program,
    sorted: Option<&Sorted>,
) -> Result<(InputId, &'a [FieldId]), Diagnostic> {
    let mut variables = Vec::new();
    for (number, input) in (0..).zip(&program.inputs) {
        let InputTarget::Fields(fields) = &input.target else {
            let reason = format!("the input `{}` is not one item per processor", input.name);
            return Err(refusal(input.span, reason));
        };
        variables.push((InputId(number), &fields[..]));
    }
    let is_checked =
        |field: &FieldId| sorted.is_some_and(|s| s.storage.contains(&Storage::Field(*field)));
    let checked = variables.iter().find(|(_, fields)| fields.iter().any(is_checked));
    checked.or(variables.first()).copied().ok_or_else(|| {
        Diagnostic::new(format!("`{}` has no input to sort", program.name))
            .hint("declare its keys as `input var key: int`")
    })
}
