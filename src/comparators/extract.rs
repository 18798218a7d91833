//! Finds the comparator network of an oblivious program, by running it once on labels.
//!
//! The program is rewritten so that every comparing exchange trades, which makes it report all its
//! pairs, and then ages the labels that it traded. A label names the input word that it came from
//! and how often that has been compared, so a key can be followed through any copy, swap or route,
//! and a stale copy can be told from the key itself.

use super::claim::{self, Claim};
use super::follow::{Follower, Labels, Origins};
use super::oblivious::{Flow, KeyPart, refusal};
use super::rewrite::Rewriter;
use super::{MAX_WIRES, Network};
use crate::ir::{self, Block, Input, InputDefault, InputId, InputTarget, Listing, Program, Rows};
use crate::ir::{Sorted, Span, Stmt, Storage, Type, Word};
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
    /// If the input is a queue: the packets that each processor starts with.
    pub per: Option<usize>,
    pub origins: Origins,
    /// What a proof that the network sorts says nothing about.
    pub other_checks: Vec<Span>,
    pub other_outputs: Vec<String>,
    key: Vec<KeyPart>,
    types: Vec<Type>,
}

impl Sort {
    /// Whether this comparator is part of a step, and not of putting one processor's queue in order.
    pub fn crosses_a_link(&self, comparator: usize) -> bool {
        let [low, high] = self.origins.of(comparator).processors;
        low != high
    }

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

/// The network of an oblivious program: a layer or more for each step that compares, and a wire for
/// each key, numbered by its row in the input. Without a `sorted` check, wires are in order.
pub fn extract(program: &Program) -> Result<Network, Diagnostic> {
    let sort = follow(program, false);
    sort.map(|sort| sort.network).map_err(|(Refusal::Unsuitable(why) | Refusal::Fault(why))| why)
}

/// As [`extract`], for a program whose last `sorted` check says what it is to achieve.
pub fn extract_sort(program: &Program) -> Result<Sort, Refusal> {
    follow(program, true)
}

fn follow(program: &Program, needs_check: bool) -> Result<Sort, Refusal> {
    let claim = Claim::of(&program.body);
    let goal = claim.as_ref().map(|claim| (claim.sorted, claim.span));
    let mut ops = claim.as_ref().map_or_else(|| program.body.to_vec(), |it| it.before.clone());
    if let Some(claim) = &claim {
        claim.refuse_later_steps()?;
        if needs_check {
            claim.refuse_later_changes()?;
            ops.extend_from_slice(&claim.after);
        }
    }
    let (input, keys) = key_input(program, goal.map(|(sorted, _)| sorted))?;
    let per = match (&keys.target, &keys.default) {
        (InputTarget::Fields(_), _) => None,
        (_, InputDefault::Pattern { per, .. }) => Some(*per),
        _ => Some(1),
    };
    let wires = program.topology.size().saturating_mul(per.unwrap_or(1));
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

    let types: Vec<Type> = keys.columns.iter().map(|c| c.ty).collect();
    let mut follower =
        Follower::new(Labels { wires, width: types.len() }, program.collections.len());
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
    let mut other_checks = claim::checks_of_state(&program.body, flow.shuffles_packets);
    let mut outputs = Vec::new();
    if let Some(claim) = claim.as_ref().filter(|_| needs_check) {
        other_checks.retain(|&check| Some(check) != claim.whole_check);
        outputs = other_outputs(program, claim, &flow, &follower, &machine)?;
    }
    Ok(Sort {
        network: Network { wires, layers: follower.layers, order },
        input,
        per,
        origins: follower.origins,
        other_checks,
        other_outputs: outputs,
        key: follower.key.unwrap_or_default(),
        types,
    })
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

/// The outputs that do not show the sorted keys. If there are any outputs, one must.
fn other_outputs(
    program: &Program,
    claim: &Claim,
    flow: &Flow,
    follower: &Follower,
    machine: &Machine,
) -> Result<Vec<String>, Refusal> {
    // Either the check's order will do, or the order in which the keys lie on the processors.
    let mut as_they_lie = claim.sorted.items.clone();
    forget_indices(&mut as_they_lie.rule.body);
    let mut orders = Vec::new();
    for listing in [&claim.sorted.items, &as_they_lie] {
        orders.extend(follower.tokens(claim.sorted, &list(machine, listing)?));
    }
    let shows_keys = |output: &ir::Output| {
        // Labels stand for all keys only if no choice in the listing depends on them.
        let rows = flow.only_copies(&output.rows).then(|| list(machine, &output.rows));
        matches!(rows, Some(Ok(rows)) if orders.iter().any(|order| follower.shows(&rows, order)))
    };
    let others = program.outputs.iter().filter(|output| !shows_keys(output));
    let others: Vec<String> = others.map(|output| output.name.clone()).collect();
    if others.is_empty() || others.len() < program.outputs.len() {
        return Ok(others);
    }
    Err(Diagnostic::at(claim.span, "no output of the program shows the keys that this check sees")
        .hint("output them unchanged, by processor as `output key` does, or with the check's `index:`")
        .into())
}

fn forget_indices(body: &mut [Stmt]) {
    for statement in body {
        match statement {
            Stmt::Emit { index, .. } => *index = None,
            Stmt::If(_, then, otherwise) => {
                forget_indices(then);
                forget_indices(otherwise);
            }
            Stmt::Loop(body, _) | Stmt::ForPackets { body, .. } => forget_indices(body),
            _ => {}
        }
    }
}

/// The input that is sorted: the one that the check names, or else the first.
fn key_input<'a>(
    program: &'a Program,
    sorted: Option<&Sorted>,
) -> Result<(InputId, &'a Input), Diagnostic> {
    let is_checked = |storage| sorted.is_some_and(|sorted| sorted.storage.contains(&storage));
    let inputs = || (0..).map(InputId).zip(&program.inputs);
    let checked = inputs().find(|(_, input)| match &input.target {
        InputTarget::Fields(fields) => {
            fields.iter().any(|&field| is_checked(Storage::Field(field)))
        }
        InputTarget::Queue(queue) => is_checked(Storage::Queue(*queue)),
        InputTarget::Memory(_) => false,
    });
    let keys = checked.or(inputs().next());
    for (id, input) in inputs() {
        let is_keys = keys.is_some_and(|(keys, _)| keys == id);
        match input.target {
            InputTarget::Fields(_) => {}
            InputTarget::Queue(_) if is_keys => {}
            _ => {
                let reason = format!("the input `{}` is not one item per processor", input.name);
                return Err(refusal(input.span, reason));
            }
        }
    }
    keys.ok_or_else(|| {
        Diagnostic::new(format!("`{}` has no input to sort", program.name)).hint(
            "declare its keys as `input var key: int`; a router needs `buffer:` to have a proof",
        )
    })
}
