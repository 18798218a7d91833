//! The controller. It is a coroutine, so that `together` needs no more than recursion: a verb
//! leaves a note in the world and suspends until the step has been taken.

use super::Failure;
use super::rule::Scope;
use super::step::Verb;
use super::world::World;
use meshlang::ir::{Block, InputDefault, InputId, Op, OpKind, Storage, Word};
use meshlang::machine::{Event, random};
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Onward,
    Break,
}

type Shared<'p> = RefCell<World<'p>>;
type Task<'a> = Pin<Box<dyn Future<Output = Result<Flow, Failure>> + 'a>>;

#[derive(Default)]
struct Declared {
    storage: Vec<Storage>,
    words: u64,
}

pub async fn keeping_storage<'p>(world: &Shared<'p>, ops: &'p [Op]) -> Result<Flow, Failure> {
    sequence(world, ops, &mut Declared::default()).await
}

/// What `ops`, which take no step, make of a copy of the world.
pub fn aside<'p>(world: World<'p>, ops: &'p [Op]) -> Result<World<'p>, Failure> {
    let world = RefCell::new(world);
    let progress = pin!(keeping_storage(&world, ops)).poll(&mut Context::from_waker(Waker::noop()));
    let Poll::Ready(ending) = progress else { panic!("untimed code took a step") };
    ending.map(|_| world.into_inner())
}

async fn sequence<'p>(
    world: &Shared<'p>,
    ops: &'p [Op],
    declared: &mut Declared,
) -> Result<Flow, Failure> {
    for op in ops {
        if execute(world, op, declared).await? == Flow::Break {
            return Ok(Flow::Break);
        }
    }
    Ok(Flow::Onward)
}

fn block<'a, 'p>(world: &'a Shared<'p>, ops: &'p Block) -> Task<'a> {
    Box::pin(async move {
        let mut declared = Declared::default();
        let flow = sequence(world, ops, &mut declared).await?;
        let mut world = world.borrow_mut();
        declared.storage.into_iter().for_each(|storage| world.release(storage));
        world.declared_words -= declared.words;
        Ok(flow)
    })
}

/// Until the step has been taken; a route, until it is asked again.
async fn take_part<'p>(world: &Shared<'p>, verb: Verb<'p>) {
    let (began, mut resumed) = (world.borrow().now, false);
    poll_fn(|_| {
        let is_asked_again =
            std::mem::replace(&mut resumed, true) && matches!(verb, Verb::Route(..));
        if is_asked_again || world.borrow().now > began {
            return Poll::Ready(());
        }
        world.borrow_mut().verbs.push(verb.clone());
        Poll::Pending
    })
    .await;
}

async fn execute<'p>(
    world: &Shared<'p>,
    op: &'p Op,
    declared: &mut Declared,
) -> Result<Flow, Failure> {
    let uniform = |expr| world.borrow_mut().uniform(expr);
    match &op.kind {
        OpKind::Break => return Ok(Flow::Break),
        OpKind::Block(body) | OpKind::Observe(body) => return block(world, body).await,
        OpKind::If(condition, then, otherwise) => {
            return block(world, if uniform(condition)? != 0 { then } else { otherwise }).await;
        }
        OpKind::Loop(body) => while block(world, body).await? == Flow::Onward {},
        OpKind::For { counter, from, to, reversed, body } => {
            let (from, to) = (uniform(from)?, uniform(to)?);
            for value in from..to {
                let value = if *reversed { to - 1 - (value - from) } else { value };
                world.borrow_mut().registers[counter.index()] = value;
                if block(world, body).await? == Flow::Break {
                    break;
                }
            }
        }
        OpKind::Phase(name, body) => {
            world.borrow_mut().open_phase(name)?;
            let flow = block(world, body).await?;
            world.borrow_mut().close_phase(name);
            return Ok(flow);
        }
        OpKind::Together(branches) => {
            let mut running: Vec<Task> =
                branches.iter().map(|branch| block(world, branch)).collect();
            poll_fn(|context| {
                for mut branch in std::mem::take(&mut running) {
                    if branch.as_mut().poll(context)?.is_pending() {
                        running.push(branch);
                    }
                }
                if running.is_empty() { Poll::Ready(Ok::<_, Failure>(())) } else { Poll::Pending }
            })
            .await?;
        }
        OpKind::Step(step) => take_part(world, Verb::Step(op, step)).await,
        OpKind::Exchange(exchange) => {
            let exchanging = world.borrow_mut().start_exchange(op.id, exchange)?;
            for taken in 0..exchanging.slots {
                take_part(world, Verb::Exchange(op, exchanging.clone(), taken)).await;
            }
        }
        OpKind::Route(route) => {
            let number = world.borrow_mut().start_route(op.id, route)?;
            while !world.borrow_mut().finish_route(number)? {
                take_part(world, Verb::Route(op, number)).await;
            }
        }
        _ => world.borrow_mut().at_once(op, declared)?,
    }
    Ok(Flow::Onward)
}

impl<'p> World<'p> {
    fn at_once(&mut self, op: &'p Op, declared: &mut Declared) -> Result<(), Failure> {
        match &op.kind {
            OpKind::Declare { storage, words } => {
                storage.iter().for_each(|&storage| self.declare(storage));
                declared.storage.extend(storage);
                declared.words += *words as u64;
                self.declared_words += *words as u64;
                self.measure()?;
            }
            OpKind::Load(input) => self.load_input(*input)?,
            OpKind::Fill { memory, values } => {
                let mut rows = Vec::new();
                for cell in 0..self.program.memories[memory.index()].cells as u32 {
                    let row = self.eval_all(values, &mut Scope::at(cell));
                    rows.push(row.map_err(|reason| self.failure(reason))?);
                }
                self.fill(*memory, rows);
            }
            OpKind::Remember { from, to } => self.remember(*from, *to),
            OpKind::Set(register, value) => {
                self.registers[register.index()] = self.uniform(value)?
            }

            OpKind::Barrier { into, domain, condition } => {
                self.figures.barriers += 1;
                self.registers[into.index()] =
                    self.everywhere(condition, domain)?.contains(&1).into();
            }
            OpKind::Each(rule) => {
                self.run_rule(rule, &Scope::default())?;
                self.remove_cut_links(&[rule]);
                self.measure()?;
            }
            _ => self.observe(op)?,
        }
        Ok(())
    }

    fn load_input(&mut self, id: InputId) -> Result<(), Failure> {
        let input = &self.program.inputs[id.index()];
        let (rows, sources) = match (&self.inputs[id.index()], &input.default) {
            (Some(given), _) => {
                let row = |at: usize| {
                    given.columns.iter().map(|column| column[at]).collect::<Vec<Word>>()
                };
                ((0..given.len()).map(row).collect(), given.sources.clone())
            }
            (None, InputDefault::Computed(ops)) => {
                let mut copy = self.clone();
                copy.stream = random::INPUTS + id.0;
                copy.draws.clear();
                aside(copy, ops)?.unload(&input.target)
            }
            (None, _) => return Ok(()),
        };
        self.load(&input.target, rows, sources)
    }

    fn open_phase(&mut self, name: &'p str) -> Result<(), Failure> {
        self.phase(name);
        self.open_phases.push(name);
        self.trace(Event::Phase { name: name.into(), open: true });
        self.measure()
    }

    fn close_phase(&mut self, name: &str) {
        self.open_phases.remove(self.open_phases.iter().position(|&open| open == name).unwrap());
        self.trace(Event::Phase { name: name.into(), open: false });
    }
}
