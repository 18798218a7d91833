//! The controller, as an explicit stack, so that a run can pause anywhere and be cloned.

use super::clock::Verb;
use super::engine::Engine;
use super::fault::Outcome;
use super::stencil::{FEWEST_EXCHANGED, FEWEST_ROUNDS, Stretch};
use super::world::World;
use super::{ActiveOp, Position};
use crate::ir::{Block, Expr, Op, OpKind, RegisterId, Span, Storage, Word};

/// The program's body, or one branch of a `together`.
#[derive(Clone, Default)]
pub struct Thread {
    frames: Vec<Frame>,
    /// The op before the top frame's next one has not finished.
    waiting: Option<Waiting>,
}

#[derive(Clone)]
enum Waiting {
    Verb(Verb),
    Branches(Vec<Thread>),
}

#[derive(Clone)]
struct Frame {
    block: Block,
    next: usize,
    /// When the op before `next` began.
    since: u64,
    ending: Ending,
    /// What the block has declared so far.
    storage: Vec<Storage>,
    words: u64,
}

/// What happens at the end of a block.
#[derive(Clone, Copy)]
enum Ending {
    /// The program's body stays, with its storage, and may be extended.
    Stay,
    Leave,
    ClosePhase(usize),
    Loop(Span),
    For {
        span: Span,
        counter: RegisterId,
        last: Word,
        stride: Word,
    },
}

impl Thread {
    pub fn program(body: Block) -> Self {
        Self::of(body, Ending::Stay)
    }

    fn of(block: Block, ending: Ending) -> Self {
        let mut thread = Self::default();
        thread.enter(block, ending);
        thread
    }

    pub fn extend(&mut self, body: Block) {
        self.frames[0].block = body;
    }

    /// Runs a block that takes no steps, and keeps what it declares.
    pub fn aside(block: &Block, engine: &mut Engine) -> Outcome {
        Self::program(block.clone()).run(engine).map(drop)
    }

    /// Runs until every branch waits for a step. Returns whether the thread has finished instead.
    pub fn run(&mut self, engine: &mut Engine) -> Outcome<bool> {
        let mut rounds = 0;
        loop {
            if !self.stop_waiting(engine)? {
                return Ok(false);
            }
            let Some(frame) = self.frames.last_mut() else { return Ok(true) };
            if frame.next < frame.block.len() {
                let block = frame.block.clone();
                (frame.next, frame.since) = (frame.next + 1, engine.world.state.now);
                let op = &block[frame.next - 1];
                engine.profiled(&[op.span], |engine| self.execute(op, engine))?;
                continue;
            }
            let registers = &mut engine.world.state.registers;
            let span = match frame.ending {
                Ending::Stay => return Ok(true),
                Ending::Loop(span) => span,
                Ending::For { span, counter, last, stride }
                    if registers[counter.index()] != last =>
                {
                    registers[counter.index()] += stride;
                    span
                }
                _ => {
                    self.leave(engine);
                    continue;
                }
            };
            frame.release(engine);
            frame.next = 0;
            rounds += 1;
            if let Some(cause) = engine.world.settings.overdue(rounds) {
                engine.catch_up();
                return Err(engine.world.controller_fault(span, &cause));
            }
        }
    }

    fn stop_waiting(&mut self, engine: &mut Engine) -> Outcome<bool> {
        let done = match &mut self.waiting {
            None => true,
            Some(Waiting::Verb(verb)) => engine.finish(verb)?,
            Some(Waiting::Branches(branches)) => {
                let mut index = 0;
                while index < branches.len() {
                    match branches[index].run(engine)? {
                        true => _ = branches.remove(index),
                        false => index += 1,
                    }
                }
                branches.is_empty()
            }
        };
        self.waiting.take_if(|_| done);
        Ok(done)
    }

    /// The verbs that wait for the next step, in written order.
    pub fn verbs<'a>(&'a mut self, found: &mut Vec<(&'a Op, &'a mut Verb)>) {
        match (&mut self.waiting, self.frames.last()) {
            (Some(Waiting::Verb(verb)), Some(frame)) => {
                found.push((&frame.block[frame.next - 1], verb))
            }
            (Some(Waiting::Branches(branches)), _) => {
                branches.iter_mut().for_each(|branch| branch.verbs(found))
            }
            _ => {}
        }
    }

    /// For a step or exchange outside any `together`, the ops that it will share the coming steps with: the
    /// innermost loop with enough rounds to go, or else itself and a loop right after it.
    pub fn lasting_loop(&self, world: &World) -> Option<Stretch> {
        let rounds = match self.waiting {
            Some(Waiting::Verb(Verb::Step { .. })) => FEWEST_ROUNDS,
            Some(Waiting::Verb(Verb::Exchange(_))) => {
                FEWEST_ROUNDS.max(FEWEST_EXCHANGED / world.program().topology.size() as u64)
            }
            _ => return None,
        };
        let lasts = |frame: &Frame| match frame.ending {
            Ending::For { counter, last, .. } => {
                world.state.registers[counter.index()].abs_diff(last) >= rounds - 1
            }
            ending => matches!(ending, Ending::Loop(_)),
        };
        if let Some(inner) = self.frames.iter().rposition(lasts) {
            let outer = &self.frames[inner - 1];
            return Some(Stretch { block: outer.block.clone(), ops: outer.next - 1..outer.next });
        }
        let frame = self.frames.last()?;
        let is_long = match frame.block.get(frame.next)?.kind {
            OpKind::For { from: Expr::Const(from), to: Expr::Const(to), .. } => {
                to > from && to.abs_diff(from) >= rounds
            }
            _ => false,
        };
        is_long.then(|| Stretch { block: frame.block.clone(), ops: frame.next - 1..frame.next + 1 })
    }

    /// After a step of a loop that only repeats one exchange: owes the rest of it at once.
    pub fn skip_rounds(&mut self, engine: &mut Engine, until: u64) {
        let (Some(Waiting::Verb(Verb::Exchange(exchanging))), [.., outer, frame]) =
            (&self.waiting, &self.frames[..])
        else {
            return;
        };
        let (Ending::For { counter, last, stride, .. }, Some((op, before))) =
            (frame.ending, frame.block.split_last())
        else {
            return;
        };
        let OpKind::Exchange(exchange) = &op.kind else { return };
        let is_free =
            |op: &Op| matches!(&op.kind, OpKind::Declare { storage, .. } if storage.is_empty());
        let world = &mut engine.world;
        let (now, turn) = (world.state.now, world.state.registers[counter.index()]);
        if !world.may_leap()
            || !before.iter().all(is_free)
            || [turn, last].iter().any(|&turn| i32::try_from(turn).is_err())
        {
            return;
        }
        let steps = now - outer.since
            ..until.min(world.settings.max_steps.unwrap_or(u64::MAX)) - outer.since;
        let rounds =
            engine.backlog.repeat(world, exchange, exchanging, counter, steps, turn.abs_diff(last));
        world.state.registers[counter.index()] += rounds as Word * stride;
        let since = self.frames.last_mut().map(|frame| &mut frame.since);
        since.into_iter().for_each(|since| *since += world.state.now - now);
    }

    pub fn locate(&self, position: &mut Position) {
        for frame in self.frames.iter().filter(|_| self.waiting.is_some()) {
            let op = &frame.block[frame.next - 1];
            let phase =
                if let OpKind::Phase(name, _) = &op.kind { Some(name.clone()) } else { None };
            position.ops.push(ActiveOp { id: op.id, span: op.span, phase, since: frame.since });
        }
        match &self.waiting {
            Some(Waiting::Verb(_)) => position.verbs.extend(position.ops.last().map(|op| op.span)),
            Some(Waiting::Branches(branches)) => {
                branches.iter().for_each(|branch| branch.locate(position))
            }
            None => {}
        }
    }

    fn enter(&mut self, block: Block, ending: Ending) {
        self.frames.push(Frame { block, next: 0, since: 0, ending, storage: Vec::new(), words: 0 });
    }

    /// Ends the innermost block, and returns whether it was a loop's.
    fn leave(&mut self, engine: &mut Engine) -> bool {
        let Some(mut frame) = self.frames.pop() else { return true };
        frame.release(engine);
        if let Ending::ClosePhase(index) = frame.ending {
            engine.close_phase(index);
        }
        matches!(frame.ending, Ending::Loop(_) | Ending::For { .. })
    }

    fn execute(&mut self, op: &Op, engine: &mut Engine) -> Outcome {
        let world = &mut engine.world;
        match &op.kind {
            OpKind::Set(register, value) => {
                world.state.registers[register.index()] = world.uniform(op.id, 0, value)?
            }
            OpKind::Block(block) => self.enter(block.clone(), Ending::Leave),
            OpKind::If(condition, then, otherwise) => {
                let block = if world.uniform(op.id, 0, condition)? != 0 { then } else { otherwise };
                self.enter(block.clone(), Ending::Leave);
            }
            OpKind::For { counter, from, to, reversed, body } => {
                let (from, to) = (world.uniform(op.id, 0, from)?, world.uniform(op.id, 1, to)?);
                if from < to {
                    let (first, last, stride) =
                        if *reversed { (to - 1, from, -1) } else { (from, to - 1, 1) };
                    world.state.registers[counter.index()] = first;
                    self.enter(
                        body.clone(),
                        Ending::For { span: op.span, counter: *counter, last, stride },
                    );
                }
            }
            OpKind::Loop(body) => self.enter(body.clone(), Ending::Loop(op.span)),
            OpKind::Break => while !self.leave(engine) {},
            OpKind::Fail { message, hint } => {
                return Err(world.fault(op.span, None, world.text(op.id, message)?, hint));
            }
            OpKind::Together(blocks) => {
                let branches = blocks.iter().map(|block| Self::of(block.clone(), Ending::Leave));
                self.waiting = Some(Waiting::Branches(branches.collect()));
            }
            OpKind::Phase(name, body) => {
                let index = engine.open_phase(op.span, name)?;
                self.enter(body.clone(), Ending::ClosePhase(index));
            }
            OpKind::Declare { storage, words } => {
                storage.iter().for_each(|&storage| engine.declare(storage));
                engine.declare_words(op.span, *words as u64)?;
                if let Some(frame) = self.frames.last_mut() {
                    frame.storage.extend(storage);
                    frame.words += *words as u64;
                }
            }
            OpKind::Load(input) => {
                engine.load(*input)?;
            }
            OpKind::Fill { memory, values } => {
                engine.catch_up();
                engine.stencils.release(&mut engine.world, Storage::Memory(*memory));
                engine.world.fill(*memory, values)?;
            }
            OpKind::Remember { from, to } => engine.remember(op.span, *from, *to)?,
            OpKind::Barrier { into, domain, condition } => {
                engine.world.state.registers[into.index()] =
                    engine.barrier(op, domain, condition)?.into();
            }
            OpKind::Each(rule) => engine.each(op, rule)?,
            OpKind::Step(_) | OpKind::Exchange(_) | OpKind::Route(_) => {
                self.waiting = Some(Waiting::Verb(engine.start(op)?))
            }
            OpKind::Observe(block) => {
                engine.catch_up();
                engine.untimed(|engine| Self::of(block.clone(), Ending::Leave).run(engine))?;
            }
            OpKind::Reduce { .. }
            | OpKind::Measure(..)
            | OpKind::Sorted(..)
            | OpKind::Check { .. }
            | OpKind::Figure { .. }
            | OpKind::Print { .. } => engine.observe(op)?,
        }
        Ok(())
    }
}

impl Frame {
    fn release(&mut self, engine: &mut Engine) {
        for storage in self.storage.drain(..) {
            engine.release(storage);
        }
        engine.world.tally.declared_words -= std::mem::take(&mut self.words);
    }
}
