//! Readies freshly compiled blocks to run: removes dead code, and fits values into few columns.

use super::code::*;
use crate::ir::Span;
use rustc_hash::{FxHashMap, FxHashSet};

type Vars = FxHashSet<Var>;

pub fn allocate(kernel: &mut Kernel) {
    carry_between_blocks(kernel);
    let live = remove_dead_code(kernel);
    note_live_locals(kernel, &live);
    skip_empty_blocks(kernel);
    kernel.temps = kernel.blocks.iter_mut().map(share_columns).max().unwrap_or(0);
    renumber_vars(kernel);
}

fn instruction(code: Code, result: Temp, args: &[Temp]) -> Instruction {
    Instruction {
        code,
        result,
        args: args.into(),
        guard: None,
        span: Span::default(),
        consumes: false,
    }
}

fn condition(exit: &mut Exit) -> Option<&mut Temp> {
    match exit {
        Exit::Branch { condition, .. } => Some(condition),
        _ => None,
    }
}

/// A temp lives in one block. One that a later block needs is made again there if it is uniform,
/// and otherwise goes through a variable.
fn carry_between_blocks(kernel: &mut Kernel) {
    let mut makers = vec![(0, Code::Now); kernel.temps];
    for (index, block) in kernel.blocks.iter().enumerate() {
        block
            .code
            .iter()
            .for_each(|made| makers[made.result as usize] = (index, made.code.clone()));
    }
    let mut carriers: FxHashMap<Temp, Var> = FxHashMap::default();
    for index in 0..kernel.blocks.len() {
        let block = &mut kernel.blocks[index];
        let operands =
            block.code.iter_mut().flat_map(Instruction::operands).chain(condition(&mut block.exit));
        let mut foreign: Vec<Temp> =
            operands.map(|temp| *temp).filter(|&temp| makers[temp as usize].0 != index).collect();
        foreign.sort_unstable();
        foreign.dedup();
        for temp in foreign {
            let (home, code) = &makers[temp as usize];
            let code = match code {
                Code::Const(_) | Code::Register(_) | Code::Now | Code::Get(NODE) => code.clone(),
                _ => Code::Get(*carriers.entry(temp).or_insert_with(|| {
                    let (var, unused) = (kernel.vars as Var, kernel.temps as Temp);
                    (kernel.vars, kernel.temps) = (kernel.vars + 1, kernel.temps + 1);
                    kernel.blocks[*home].code.push(instruction(Code::Put(var), unused, &[temp]));
                    var
                })),
            };
            kernel.blocks[index].code.insert(0, instruction(code, temp, &[]));
        }
    }
}

/// Returns the variables that each block needs at its start.
fn remove_dead_code(kernel: &mut Kernel) -> Vec<Vars> {
    let mut live = vec![Vars::default(); kernel.blocks.len()];
    let mut kept = vec![Vec::new(); kernel.blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in kernel.blocks.iter().enumerate().rev() {
            let successors = block.successors(&kernel.stops).into_iter();
            let mut vars: Vars = successors.flat_map(|next| &live[next]).copied().collect();
            match block.exit {
                Exit::End if !kernel.is_itinerary => vars.extend(&kernel.outputs),
                Exit::Travel(stop) => vars.extend(
                    kernel.stops[stop]
                        .live
                        .iter()
                        .map(|local| kernel.locals[local])
                        .chain(kernel.outputs.clone()),
                ),
                _ => {}
            }
            kept[index] = needed(block, &mut vars);
            changed |= vars.len() != live[index].len();
            live[index] = vars;
        }
    }
    for (block, kept) in kernel.blocks.iter_mut().zip(kept) {
        let mut kept = kept.into_iter().rev();
        block.code.retain(|_| kept.next() == Some(true));
    }
    live
}

/// Which instructions are needed, last first. Turns `vars` from those live at the block's end into
/// those live at its start.
fn needed(block: &BasicBlock, vars: &mut Vars) -> Vec<bool> {
    let mut temps: FxHashSet<Temp> =
        condition(&mut { block.exit }).map(|temp| *temp).into_iter().collect();
    let decide = |instruction: &Instruction| {
        let keep = match instruction.code {
            Code::Put(var) => vars.remove(&var),
            ref code => temps.contains(&instruction.result) || !code.is_removable(),
        };
        if keep {
            temps.extend(instruction.args.iter().chain(&instruction.guard));
            if let Code::Get(var) = instruction.code {
                vars.insert(var);
            }
        }
        keep
    };
    block.code.iter().rev().map(decide).collect()
}

fn note_live_locals(kernel: &mut Kernel, live: &[Vars]) {
    for stop in &mut kernel.stops {
        let needed = kernel.locals.iter().filter(|(_, var)| live[stop.block].contains(var));
        stop.live.extend(needed.map(|(&local, _)| local));
        stop.live.retain(|local| kernel.locals[local] != TRAVELLER);
        stop.live.sort_unstable();
        stop.live.dedup();
    }
}

fn skip_empty_blocks(kernel: &mut Kernel) {
    // Plain jumps lead forwards, so later blocks are already final.
    let mut target: Vec<usize> = (0..kernel.blocks.len()).collect();
    for (index, block) in kernel.blocks.iter_mut().enumerate().rev() {
        match &mut block.exit {
            Exit::Jump(next) => {
                *next = target[*next];
                if block.code.is_empty() {
                    target[index] = *next;
                }
            }
            Exit::Branch { then, otherwise, .. } => {
                (*then, *otherwise) = (target[*then], target[*otherwise])
            }
            _ => {}
        }
    }
}

/// Renames a block's temps so that a column is used again once its value is dead, which keeps the
/// working set in the first cache. Returns how many columns that takes.
fn share_columns(block: &mut BasicBlock) -> usize {
    let mut last_use: FxHashMap<Temp, usize> = FxHashMap::default();
    for (at, instruction) in block.code.iter_mut().enumerate() {
        last_use.extend(instruction.operands().map(|temp| (*temp, at)));
    }
    last_use.extend(condition(&mut block.exit).map(|temp| (*temp, usize::MAX)));
    let mut columns = Columns::default();
    for (at, Instruction { result, args, guard, consumes, .. }) in block.code.iter_mut().enumerate()
    {
        *consumes = args.first().is_some_and(|first| last_use[first] == at);
        columns
            .assign(at, result, args.iter_mut().chain(guard), |temp| last_use.get(&temp).copied());
    }
    condition(&mut block.exit).into_iter().for_each(|temp| *temp = columns.of[&*temp]);
    columns.count
}

/// Gives the temps of straight-line code columns, an instruction at a time.
#[derive(Default)]
pub struct Columns {
    pub count: usize,
    of: FxHashMap<Temp, Temp>,
    free: Vec<Temp>,
}

impl Columns {
    /// Renames the temps of instruction `at`. A result never shares a column with an operand.
    pub fn assign<'a>(
        &mut self,
        at: usize,
        result: &mut Temp,
        operands: impl Iterator<Item = &'a mut Temp>,
        last_use: impl Fn(Temp) -> Option<usize>,
    ) {
        let column = self.free.pop().unwrap_or_else(|| {
            self.count += 1;
            self.count as Temp - 1
        });
        for temp in operands {
            let name = std::mem::replace(temp, self.of[&*temp]);
            if last_use(name) == Some(at) && !self.free.contains(temp) {
                self.free.push(*temp);
            }
        }
        self.free.extend(last_use(*result).is_none().then_some(column));
        self.of.insert(std::mem::replace(result, column), column);
    }
}

/// Most variables never outlive a block, and so need no column.
fn renumber_vars(kernel: &mut Kernel) {
    let mut numbers: FxHashMap<Var, Var> =
        [(NODE, NODE), (TRAVELLER, TRAVELLER)].into_iter().collect();
    let mut renumber = |var: Var| {
        let next = numbers.len() as Var;
        *numbers.entry(var).or_insert(next)
    };
    for instruction in kernel.blocks.iter_mut().flat_map(|block| &mut block.code) {
        if let Code::Get(var) | Code::Put(var) = &mut instruction.code {
            *var = renumber(*var);
        }
    }
    kernel.outputs.iter_mut().for_each(|var| *var = renumber(*var));
    kernel
        .stops
        .iter()
        .flat_map(|stop| &stop.live)
        .for_each(|local| _ = renumber(kernel.locals[local]));
    kernel.locals = kernel
        .locals
        .iter()
        .filter_map(|(&local, var)| Some((local, *numbers.get(var)?)))
        .collect();
    kernel.vars = numbers.len();
}
