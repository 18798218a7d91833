//! Writes basic blocks: values, variables, branches and loops.

use super::allocate::allocate;
use super::code::*;
use crate::ir::{Binary, LocalId, Span, Stmt, Unary, Word};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub type Arm<'a> = &'a dyn Fn(&mut Compiler);

/// The blocks whose exits lead past a loop that is being written.
#[derive(Default)]
pub struct OpenLoop {
    breaks: Vec<usize>,
    /// Those that enter a loop within it.
    entries: Vec<usize>,
}

pub struct Compiler {
    pub kernel: Kernel,
    /// What the block being written, the last of `kernel.blocks`, has assigned so far.
    pub vars: BTreeMap<Var, Temp>,
    pub numbered: FxHashMap<(Code, Args, Option<Temp>), Temp>,
    pub guard: Option<Temp>,
    /// What `Here` means inside `E@at(V)`.
    pub elsewhere: Option<Temp>,
    /// The enclosing loops.
    pub loops: Vec<OpenLoop>,
    /// Each lane's PRAM read and write so far.
    pub accesses: Option<[Var; 2]>,
    /// The addresses of the statements whose packets are held.
    pub late: Vec<*const Stmt>,
}

impl Compiler {
    pub fn new() -> Self {
        let kernel =
            Kernel { blocks: vec![BasicBlock::default()], vars: 2, lists: 1, ..Kernel::default() };
        let (vars, numbered, loops) = Default::default();
        Self {
            kernel,
            vars,
            numbered,
            guard: None,
            elsewhere: None,
            loops,
            accesses: None,
            late: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Kernel {
        if let Some(accesses) = self.accesses {
            let [read, write] = accesses.map(|access| self.get(access));
            let either = self.binary(Binary::Or, read, write);
            self.plain(Code::Shared(SharedCode::NoteWork), &[either]);
        }
        self.close(Exit::End);
        self.kernel.blocks.pop();
        allocate(&mut self.kernel);
        self.kernel
    }

    pub fn repeat(&mut self, span: Span, body: Arm) {
        let start = self.close(Exit::Jump(self.current() + 1)) + 1;
        self.loops.last_mut().into_iter().for_each(|outer| outer.entries.push(start - 1));
        self.loops.push(OpenLoop::default());
        body(self);
        self.close(Exit::Repeat(start, span));
        let OpenLoop { breaks, entries } = self.loops.pop().unwrap_or_default();
        for entry in entries {
            let detour = self.close(Exit::Repeat(entry + 1, span));
            self.kernel.blocks[entry].exit = Exit::Enter { start: entry + 1, detour };
        }
        for block in breaks {
            self.kernel.blocks[block].exit = Exit::Jump(self.current());
        }
    }

    pub fn leave(&mut self) {
        let block = self.close(Exit::End);
        self.loops.last_mut().into_iter().for_each(|inner| inner.breaks.push(block));
    }

    pub fn choose_value(
        &mut self,
        condition: Temp,
        small: bool,
        then: &dyn Fn(&mut Self) -> Temp,
        otherwise: &dyn Fn(&mut Self) -> Temp,
    ) -> Temp {
        let result = self.new_var();
        let assign = |this: &mut Self, side: &dyn Fn(&mut Self) -> Temp| {
            let value = side(this);
            this.set(result, value);
        };
        self.choose(condition, small, &|this| assign(this, then), &|this| assign(this, otherwise));
        let value = self.get(result);
        self.vars.remove(&result);
        value
    }

    pub fn choose(&mut self, condition: Temp, small: bool, then: Arm, otherwise: Arm) {
        if small {
            return self.select(condition, then, otherwise);
        }
        let fork = self.close(Exit::End);
        then(self);
        let middle = self.close(Exit::End);
        otherwise(self);
        let join = self.close(Exit::Jump(self.current() + 1)) + 1;
        self.kernel.blocks[fork].exit =
            Exit::Branch { condition, then: fork + 1, otherwise: middle + 1 };
        self.kernel.blocks[middle].exit = Exit::Jump(join);
    }

    /// Runs both arms under guards, then picks each variable's value.
    pub fn select(&mut self, condition: Temp, then: Arm, otherwise: Arm) {
        let (outer, before) = (self.guard, self.vars.clone());
        let negated = self.plain(Code::Unary(Unary::Not), &[condition]);
        let arms = [(condition, then), (negated, otherwise)].map(|(holds, arm)| {
            self.guard = Some(outer.map_or(holds, |outer| self.binary(Binary::And, outer, holds)));
            arm(self);
            std::mem::replace(&mut self.vars, before.clone())
        });
        self.guard = outer;
        let changed = arms.iter().flatten().filter(|(var, value)| before.get(var) != Some(value));
        for var in changed.map(|(&var, _)| var).collect::<std::collections::BTreeSet<_>>() {
            let [a, b] =
                [0, 1].map(|arm| arms[arm].get(&var).copied().unwrap_or_else(|| self.get(var)));
            let value = self.plain(Code::Select, &[condition, a, b]);
            self.set(var, value);
        }
    }

    pub fn here(&mut self) -> Temp {
        self.elsewhere.unwrap_or_else(|| self.get(NODE))
    }

    pub fn neighbour(&mut self, link: Temp) -> Temp {
        let here = self.here();
        self.plain(Code::Neighbour, &[here, link])
    }

    pub fn is_some(&mut self, node: Temp) -> Temp {
        let zero = self.constant(0);
        self.binary(Binary::Le, zero, node)
    }

    pub fn constant(&mut self, word: Word) -> Temp {
        self.plain(Code::Const(word), &[])
    }

    pub fn binary(&mut self, op: Binary, a: Temp, b: Temp) -> Temp {
        self.plain(Code::Binary(op), &[a, b])
    }

    pub fn output(&mut self, value: Temp) {
        let var = self.new_var();
        self.set(var, value);
        self.kernel.outputs.push(var);
    }

    pub fn new_var(&mut self) -> Var {
        self.kernel.vars += 1;
        self.kernel.vars as Var - 1
    }

    pub fn new_list(&mut self) -> List {
        self.kernel.lists += 1;
        self.kernel.lists as List - 1
    }

    pub fn local(&mut self, local: LocalId) -> Var {
        let var = self.kernel.locals.get(&local).copied().unwrap_or_else(|| self.new_var());
        self.kernel.locals.insert(local, var);
        var
    }

    pub fn set_local(&mut self, local: LocalId, value: Temp) {
        let var = self.local(local);
        self.set(var, value);
    }

    pub fn set(&mut self, var: Var, value: Temp) {
        self.vars.insert(var, value);
    }

    pub fn get(&mut self, var: Var) -> Temp {
        // Variables are put back only as a block ends, so within one a `Get` is a function.
        self.vars.get(&var).copied().unwrap_or_else(|| self.plain(Code::Get(var), &[]))
    }

    /// Emits an instruction that cannot fail.
    pub fn plain(&mut self, code: Code, args: &[Temp]) -> Temp {
        self.emit(code, args, Span::default())
    }

    pub fn emit(&mut self, code: Code, args: &[Temp], span: Span) -> Temp {
        self.kernel.uses_lists |= matches!(
            code,
            Code::Append(_)
                | Code::Queue(QueueCode::Nth(..) | QueueCode::Gather(..))
                | Code::Shared(SharedCode::Multicast(_) | SharedCode::Decode(_))
        );
        let guard = self.guard.filter(|_| !code.is_removable());
        let reusable = code.is_function() || code.is_load() || matches!(code, Code::Get(_));
        let result = self.kernel.temps as Temp;
        if reusable {
            let known = |guard| self.numbered.get(&(code.clone(), args.into(), guard)).copied();
            if let Some(earlier) = known(None).or_else(|| known(guard)) {
                return earlier;
            }
            self.numbered.insert((code.clone(), args.into(), guard), result);
        } else {
            self.numbered.retain(|(code, ..), _| !code.is_load());
        }
        self.kernel.temps += 1;
        let block = self.current();
        self.kernel.blocks[block].code.push(Instruction {
            code,
            result,
            args: args.into(),
            guard,
            span,
            consumes: false,
        });
        result
    }

    pub fn current(&self) -> usize {
        self.kernel.blocks.len() - 1
    }

    /// Ends the current block, starts the next, and returns the one that ended.
    pub fn close(&mut self, exit: Exit) -> usize {
        self.numbered.clear();
        for (var, value) in std::mem::take(&mut self.vars) {
            self.plain(Code::Put(var), &[value]);
        }
        let block = self.current();
        self.kernel.blocks[block].exit = exit;
        self.kernel.blocks.push(BasicBlock::default());
        block
    }
}
