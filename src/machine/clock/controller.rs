//! The controller, as an explicit stack, so that a run can pause anywhere and be cloned.

use super::Engine;
use crate::ir::{Block, Expr, Op, OpId, OpKind, RegisterId, Span, Storage, Word};
use crate::machine::fast::{Need, Stretch};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::verbs::Verb;

/// What a loop without a count is good for when it starts.
const ASSUMED_ROUNDS: u64 = 8;

/// Where a paused run stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The verbs that will take part in the next step.
    pub verbs: Vec<Span>,
    /// Every op that has begun and not ended, in all branches, each before those inside it.
    pub ops: Vec<ActiveOp>,
    /// The open phases, outermost first.
    pub phases: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActiveOp {
    pub id: OpId,
    pub span: Span,
    /// How many of the ops stand around it.
    pub depth: usize,
    /// Its name, if it is a phase.
    pub phase: Option<String>,
    /// The steps that were complete when it began.
    pub since: u64,
}

/// The program's body, or one branch of a `together`.
#[derive(Clone, Default)]
pub struct Thread {
    blocks: Vec<OpenBlock>,
    /// The op before the top open's next one has not finished.
    waiting: Option<Waiting>,
}

#[derive(Clone)]
enum Waiting {
    Verb(Verb),
    Branches(Vec<Thread>),
}

#[derive(Clone)]
struct OpenBlock {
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
        self.blocks[0].block = body;
    }

    /// Runs a block that takes no steps, and keeps what it declares.
    pub fn aside(block: &Block, engine: &mut Engine) -> Outcome {
        Self::program(block.clone()).run(engine).map(drop)
    }

    /// Like [`Self::run`], for the whole program: `ongoing` routes also take what has come, and end if
    /// nothing more can.
    pub fn run_to_step(&mut self, engine: &mut Engine) -> Outcome<bool> {
        for rounds in 1.. {
            if self.run(engine)? {
                return Ok(true);
            }
            if engine.world().state.packets.watched.is_empty() {
                break;
            }
            let mut verbs = Vec::new();
            self.verbs(&mut verbs);
            if let Some(cause) = engine.world().settings.overdue(rounds) {
                engine.ask_back(Need::Everything);
                return Err(engine.world().controller_fault(verbs[0].0.span, &cause));
            }
            let only_routes = verbs.iter().all(|(_, verb)| matches!(verb, Verb::Route(_)));
            let goes_on =
                engine.feed_routes()? || only_routes && engine.stepper.router.close_idle_routes();
            if !goes_on {
                break;
            }
        }
        Ok(false)
    }

    /// Runs until every branch waits for a step. Returns whether the thread has finished instead.
    pub fn run(&mut self, engine: &mut Engine) -> Outcome<bool> {
        let mut rounds = 0;
        loop {
            if !self.stop_waiting(engine)? {
                return Ok(false);
            }
            let Some(open) = self.blocks.last_mut() else { return Ok(true) };
            if open.next < open.block.len() {
                let block = open.block.clone();
                (open.next, open.since) = (open.next + 1, engine.stepper.world.state.now);
                let op = &block[open.next - 1];
                engine.world_mut().profile.turn_to(op.span);
                self.execute(op, engine)?;
                continue;
            }
            let registers = &mut engine.stepper.world.state.registers;
            let span = match open.ending {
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
            open.release(engine);
            open.next = 0;
            rounds += 1;
            if let Some(cause) = engine.stepper.world.settings.overdue(rounds) {
                engine.ask_back(Need::Everything);
                return Err(engine.stepper.world.controller_fault(span, &cause));
            }
        }
    }

    fn stop_waiting(&mut self, engine: &mut Engine) -> Outcome<bool> {
        let done = match &mut self.waiting {
            None => true,
            Some(Waiting::Verb(verb)) => engine.finish(verb)?,
            Some(Waiting::Branches(branches)) => {
                let mut ended = Ok(false);
                branches.retain_mut(|branch| {
                    if ended.is_ok() {
                        ended = branch.run(engine);
                    }
                    !matches!(ended, Ok(true))
                });
                ended?;
                branches.is_empty()
            }
        };
        self.waiting.take_if(|_| done);
        Ok(done)
    }

    /// The verbs that wait for the next step, in written order.
    pub fn verbs<'a>(&'a mut self, found: &mut Vec<(&'a Op, &'a mut Verb)>) {
        match (&mut self.waiting, self.blocks.last()) {
            (Some(Waiting::Verb(verb)), Some(open)) => {
                found.push((&open.block[open.next - 1], verb))
            }
            (Some(Waiting::Branches(branches)), _) => {
                branches.iter_mut().for_each(|branch| branch.verbs(found))
            }
            _ => {}
        }
    }

    /// The ops that will take the coming steps: the innermost loop with enough rounds to go, or else the
    /// verb and a loop right after it. A loop in a branch stands for its whole `together`.
    pub fn lasting_loop(
        &self,
        world: &World,
        enough: &dyn Fn(&Verb) -> Option<u64>,
    ) -> Option<Stretch> {
        let (rounds, open) = (enough(self.first_verb()?)?, self.blocks.last()?);
        if let Some(Waiting::Branches(branches)) = &self.waiting
            && branches.iter().any(|branch| branch.lasting_loop(world, enough).is_some())
        {
            return Some(Stretch { block: open.block.clone(), ops: open.next - 1..open.next });
        }
        let lasts = |(outer, open): &(&OpenBlock, &OpenBlock)| match open.ending {
            Ending::For { counter, last, .. } => {
                world.state.registers[counter.index()].abs_diff(last) >= rounds - 1
            }
            // One without a count is taken to go on for as long again.
            Ending::Loop(_) => world.state.now - outer.since + ASSUMED_ROUNDS >= rounds,
            _ => false,
        };
        if let Some((outer, _)) = self.blocks.iter().zip(&self.blocks[1..]).rfind(lasts) {
            return Some(Stretch { block: outer.block.clone(), ops: outer.next - 1..outer.next });
        }
        let is_long = match open.block.get(open.next)?.kind {
            OpKind::For { from: Expr::Const(from), to: Expr::Const(to), .. } => {
                to > from && to.abs_diff(from) >= rounds
            }
            _ => false,
        };
        is_long.then(|| Stretch { block: open.block.clone(), ops: open.next - 1..open.next + 1 })
    }

    fn first_verb(&self) -> Option<&Verb> {
        match self.waiting.as_ref()? {
            Waiting::Verb(verb) => Some(verb),
            Waiting::Branches(branches) => branches.first()?.first_verb(),
        }
    }

    /// After a step of a loop that only repeats one exchange: offers the rest of it to the fast executors.
    pub fn skip_rounds(&mut self, engine: &mut Engine, until: u64) {
        let (Some(Waiting::Verb(Verb::Exchange(exchanging))), [.., outer, open]) =
            (&self.waiting, &self.blocks[..])
        else {
            return;
        };
        let (Ending::For { counter, last, stride, .. }, Some((op, before))) =
            (open.ending, open.block.split_last())
        else {
            return;
        };
        let OpKind::Exchange(exchange) = &op.kind else { return };
        let is_free =
            |op: &Op| matches!(&op.kind, OpKind::Declare { storage, .. } if storage.is_empty());
        let world = &mut engine.stepper.world;
        let (now, turn) = (world.state.now, world.state.registers[counter.index()]);
        if !world.may_skip_steps()
            || !before.iter().all(is_free)
            || [turn, last].iter().any(|&turn| i32::try_from(turn).is_err())
        {
            return;
        }
        let steps = now - outer.since
            ..until.min(world.settings.max_steps.unwrap_or(u64::MAX)) - outer.since;
        let rounds = engine.executors.repeat_exchange(
            world,
            (exchange, exchanging),
            counter,
            steps,
            turn.abs_diff(last),
        );
        world.state.registers[counter.index()] += rounds as Word * stride;
        let since = self.blocks.last_mut().map(|open| &mut open.since);
        since.into_iter().for_each(|since| *since += world.state.now - now);
    }

    pub fn locate(&self, position: &mut Position, mut depth: usize) {
        for open in self.blocks.iter().filter(|_| self.waiting.is_some()) {
            let op = &open.block[open.next - 1];
            let phase =
                if let OpKind::Phase(name, _) = &op.kind { Some(name.clone()) } else { None };
            position.ops.push(ActiveOp {
                id: op.id,
                span: op.span,
                depth,
                phase,
                since: open.since,
            });
            depth += 1;
        }
        match &self.waiting {
            Some(Waiting::Verb(_)) => position.verbs.extend(position.ops.last().map(|op| op.span)),
            Some(Waiting::Branches(branches)) => {
                branches.iter().for_each(|branch| branch.locate(position, depth))
            }
            None => {}
        }
    }

    fn enter(&mut self, block: Block, ending: Ending) {
        self.blocks.push(OpenBlock {
            block,
            next: 0,
            since: 0,
            ending,
            storage: Vec::new(),
            words: 0,
        });
    }

    /// Ends the innermost block, and returns whether it was a loop's.
    fn leave(&mut self, engine: &mut Engine) -> bool {
        let Some(mut open) = self.blocks.pop() else { return true };
        open.release(engine);
        if let Ending::ClosePhase(index) = open.ending {
            engine.close_phase(index);
        }
        matches!(open.ending, Ending::Loop(_) | Ending::For { .. })
    }

    fn execute(&mut self, op: &Op, engine: &mut Engine) -> Outcome {
        match &op.kind {
            OpKind::Set(register, value) => {
                engine.world_mut().state.registers[register.index()] = engine.uniform(value)?
            }
            OpKind::Block(block) => self.enter(block.clone(), Ending::Leave),
            OpKind::If(condition, then, otherwise) => {
                let block = if engine.uniform(condition)? != 0 { then } else { otherwise };
                self.enter(block.clone(), Ending::Leave);
            }
            OpKind::For { counter, from, to, reversed, body } => {
                let from = engine.uniform(from)?;
                let to = engine.uniform(to)?;
                if from < to {
                    let (first, last, stride) =
                        if *reversed { (to - 1, from, -1) } else { (from, to - 1, 1) };
                    engine.world_mut().state.registers[counter.index()] = first;
                    self.enter(
                        body.clone(),
                        Ending::For { span: op.span, counter: *counter, last, stride },
                    );
                }
            }
            OpKind::Loop(body) => self.enter(body.clone(), Ending::Loop(op.span)),
            OpKind::Break => while !self.leave(engine) {},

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
                if let Some(open) = self.blocks.last_mut() {
                    open.storage.extend(storage);
                    open.words += *words as u64;
                }
            }
            OpKind::Load(input) => {
                engine.load(*input)?;
            }
            OpKind::Fill { memory, values } => {
                engine.ask_back(Need::Everything);
                engine.ask_back(Need::Storage(Storage::Memory(*memory)));
                engine.stepper.world.fill(*memory, values)?;
            }
            OpKind::Remember { from, to } => engine.remember(op.span, *from, *to)?,
            OpKind::Barrier { into, domain, condition } => {
                engine.stepper.world.state.registers[into.index()] =
                    engine.barrier(op, domain, condition)?.into();
            }
            OpKind::Each(rule) => engine.each(op, rule)?,
            OpKind::Step(_) | OpKind::Exchange(_) | OpKind::Route(_) => {
                self.waiting = Some(Waiting::Verb(engine.start(op)?))
            }
            OpKind::Observe(block) => {
                engine.show_to(op);
                engine.untimed(|engine| Self::of(block.clone(), Ending::Leave).run(engine))?;
            }
            OpKind::Reduce { .. }
            | OpKind::Measure(..)
            | OpKind::MaxLinkLoad(_)
            | OpKind::Summarise(..)
            | OpKind::Sorted(..)
            | OpKind::FirstClash(..)
            | OpKind::Check { .. }
            | OpKind::Figure { .. }
            | OpKind::Print { .. } => engine.observe(op)?,
        }
        Ok(())
    }
}

impl OpenBlock {
    fn release(&mut self, engine: &mut Engine) {
        for storage in self.storage.drain(..) {
            engine.release(storage);
        }
        engine.stepper.world.tally.declared_words -= std::mem::take(&mut self.words);
    }
}
