//! Runs a batch of lanes through a kernel's blocks.

use super::arithmetic;
use super::code::*;
use super::column::{Column, LANES, Shape};
use super::env::Env;
use super::frame::{Frame, Lists, Operands};
use crate::ir::{LocalId, Span, ToUsize, Word};
use crate::machine::state::event::Event;
use crate::machine::state::fault::{Cause, Failure};
use fearless_simd::Level;
use std::cell::RefCell;
use std::ops::Range;

/// Less than one lane in so many is too few to run an inner loop by themselves.
const FEW: usize = 8;

static ALL_LANES: [u16; LANES] = {
    let (mut lanes, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        lanes[lane] = lane as u16;
        lane += 1;
    }
    lanes
};

/// Up to [`LANES`] processors or packets, and the scratch space to run them.
///
/// Begin it, set any locals, run it, then read the outputs. Lanes that may change the same
/// processor's state must not share a batch, since they advance an instruction at a time.
pub struct Batch {
    /// After a run of an itinerary: each lane that reached a travel, with the index of that stop.
    pub stopped: Vec<(u16, u32)>,
    /// After a run of an itinerary: the copies made, which are in their queues but have not run.
    pub copies: Vec<Copied>,
    level: Level,
    lanes: usize,
    vars: Vec<Column>,
    temps: Vec<Column>,
    /// Takes an instruction's result, and then changes places with its temp.
    spare: Column,
    lists: Vec<Vec<Word>>,
    /// The lanes that wait at each block.
    waiting: Vec<Vec<u16>>,
    /// No block before this one has waiting lanes.
    earliest: usize,
    /// The lanes that run the current block; they ascend.
    active: Vec<u16>,
    guilty: Vec<(usize, Cause)>,
}

#[derive(Clone, Debug)]
pub struct Copied {
    pub packet: u32,
    pub original: u32,
    pub stop: usize,
    /// The values of that stop's live locals.
    pub locals: Vec<Word>,
}

thread_local! {
    // Boxed, since moving one in and out would cost as much as running a few lanes.
    #[allow(clippy::vec_box)]
    static SPARE: RefCell<Vec<Box<Batch>>> = const { RefCell::new(Vec::new()) };
}

impl Batch {
    /// Lends a batch whose columns are already allocated.
    pub fn with<T>(work: impl FnOnce(&mut Batch) -> T) -> T {
        let mut batch = SPARE.with_borrow_mut(Vec::pop).unwrap_or_else(|| {
            let (stopped, copies, vars, temps, lists, waiting, active, guilty) = Default::default();
            Box::new(Self {
                stopped,
                copies,
                level: Level::new(),
                lanes: 0,
                vars,
                temps,
                spare: Column::new(),
                lists,
                waiting,
                earliest: 0,
                active,
                guilty,
            })
        });
        let result = work(&mut batch);
        SPARE.with_borrow_mut(|spare| spare.push(batch));
        result
    }

    /// Starts with a lane at each of these processors, of which there is at least one.
    pub fn begin(&mut self, kernel: &Kernel, nodes: impl ExactSizeIterator<Item = u32>) {
        let slots = self.begin_anywhere(kernel, nodes.len());
        slots.iter_mut().zip(nodes).for_each(|(slot, node)| *slot = node.into());
    }

    pub fn begin_run(&mut self, kernel: &Kernel, nodes: Range<u32>) {
        let level = self.level;
        arithmetic::fill(level, self.begin_anywhere(kernel, nodes.len()), nodes.start.into(), 1);
        self.vars[NODE as usize].shape = Shape::Ramp;
    }

    /// Starts with this many lanes, whose processors the caller fills in.
    pub fn begin_anywhere(&mut self, kernel: &Kernel, lanes: usize) -> &mut [Word] {
        self.lanes = lanes;
        grow(&mut self.vars, kernel.vars, Column::new);
        grow(&mut self.temps, kernel.temps, Column::new);
        grow(&mut self.waiting, kernel.blocks.len(), Vec::new);
        self.vars[..kernel.vars].iter_mut().for_each(|var| var.set_uniform(0));
        if kernel.uses_lists {
            grow(&mut self.lists, kernel.lists * LANES, Vec::new);
            let lists = self.lists.chunks_mut(LANES).take(kernel.lists);
            lists.flat_map(|lists| &mut lists[..self.lanes]).for_each(Vec::clear);
        }
        self.stopped.clear();
        self.copies.clear();
        self.vars[NODE as usize].varying(lanes)
    }

    /// Gives a local a value in each lane. An itinerary needs its route's `packet`, always.
    #[inline]
    pub fn set(&mut self, kernel: &Kernel, local: LocalId, values: impl IntoIterator<Item = Word>) {
        let slots = self.local_mut(kernel, local);
        slots.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }

    /// A local's lanes, to be overwritten; none if the kernel does not need it.
    #[inline]
    pub fn local_mut(&mut self, kernel: &Kernel, local: LocalId) -> &mut [Word] {
        match kernel.locals.get(&local) {
            Some(&var) => self.vars[var as usize].varying(self.lanes),
            None => &mut [],
        }
    }

    pub fn nodes(&self) -> &[Word] {
        &self.vars[NODE as usize].words[..self.lanes]
    }

    /// Lanes that failed hold nonsense.
    #[inline]
    pub fn output(&self, kernel: &Kernel, index: usize) -> &[Word] {
        &self.vars[kernel.outputs[index] as usize].words[..self.lanes]
    }

    /// By lane, a local that is live at the stop where that lane is.
    #[inline]
    pub fn locals(&self, kernel: &Kernel, local: LocalId) -> impl Fn(usize) -> Word {
        let column = &self.vars[kernel.locals[&local] as usize];
        move |lane| column.at(lane)
    }

    /// Runs every lane from the start until it ends, stops or fails.
    pub fn run(&mut self, kernel: &Kernel, env: &mut Env) {
        self.run_from(kernel, 0, env);
    }

    /// Runs every lane on from one of an itinerary's stops.
    pub fn resume(&mut self, kernel: &Kernel, stop: usize, env: &mut Env) {
        self.run_from(kernel, kernel.stops[stop].block, env);
    }

    fn run_from(&mut self, kernel: &Kernel, first: usize, env: &mut Env) {
        self.waiting[first].extend_from_slice(&ALL_LANES[..self.lanes]);
        self.earliest = first;
        let mut repeats = 0;
        while let Some(skipped) = self.waiting[self.earliest..kernel.blocks.len()]
            .iter()
            .position(|lanes| !lanes.is_empty())
        {
            self.earliest += skipped;
            self.active.clear();
            std::mem::swap(&mut self.active, &mut self.waiting[self.earliest]);
            self.put_in_order();
            let block = &kernel.blocks[self.earliest];
            for instruction in &block.code {
                self.execute(kernel, instruction, env);
                if kernel.is_lenient {
                    self.guilty.clear();
                } else if !self.guilty.is_empty() {
                    self.dismiss_guilty(kernel, instruction.span, env);
                    if self.active.is_empty() {
                        break;
                    }
                }
            }
            self.leave(kernel, block.exit, &mut repeats, env);
        }
        kernel
            .outputs
            .iter()
            .for_each(|&var| self.vars[var as usize].spread(self.level, self.lanes));
    }

    fn put_in_order(&mut self) {
        if self.active.len() == self.lanes {
            return self.active.copy_from_slice(&ALL_LANES[..self.lanes]);
        } else if self.active.is_sorted() {
            return;
        }
        let mut present = [false; LANES];
        self.active.iter().for_each(|&lane| present[lane as usize] = true);
        let count = self.active.len();
        self.active.push(0);
        let mut next = 0;
        for (lane, &present) in present[..self.lanes].iter().enumerate() {
            self.active[next] = lane as u16;
            next += usize::from(present);
        }
        self.active.truncate(count);
    }

    fn leave(&mut self, kernel: &Kernel, exit: Exit, repeats: &mut u64, env: &mut Env) {
        match exit {
            Exit::End => {}
            Exit::Jump(next) => self.send_on(next),
            Exit::Enter { start, detour } => {
                self.send_on(if self.active.len() * FEW < self.lanes { detour } else { start })
            }
            Exit::Repeat(start, span) => {
                *repeats += 1;
                if let Some(cause) = env.settings.overdue(*repeats) {
                    self.guilty.extend((0..self.active.len()).map(|lane| (lane, cause.clone())));
                    self.dismiss_guilty(kernel, span, env);
                }
                self.send_on(start);
            }
            Exit::Branch { condition, then, otherwise } => self.branch(condition, then, otherwise),
            Exit::Travel(stop) => {
                self.stopped.extend(self.active.iter().map(|&lane| (lane, stop as u32)))
            }
            Exit::Copy { stop, next, span } => {
                self.make_copies(kernel, stop, env);
                self.dismiss_guilty(kernel, span, env);
                self.send_on(next);
            }
        }
    }

    fn send_on(&mut self, block: usize) {
        self.earliest = self.earliest.min(block);
        self.waiting[block].append(&mut self.active);
    }

    fn branch(&mut self, condition: Temp, then: usize, otherwise: usize) {
        let (condition, lanes) = (&self.temps[condition as usize], self.active.len());
        let taken = match condition.uniform() {
            Some(holds) => holds.to_usize() * lanes,
            None => arithmetic::sum(self.level, &condition.words[..lanes]).to_usize(),
        };
        if taken == 0 || taken == lanes {
            return self.send_on(if taken == 0 { otherwise } else { then });
        }
        let (mut yes, mut no) = ([0; LANES], [0; LANES]);
        let mut ayes = 0;
        for (seen, (&lane, &holds)) in self.active.iter().zip(&*condition.words).enumerate() {
            (yes[ayes], no[seen - ayes]) = (lane, lane);
            ayes += usize::from(holds != 0);
        }
        self.waiting[then].extend_from_slice(&yes[..ayes]);
        self.waiting[otherwise].extend_from_slice(&no[..lanes - ayes]);
    }

    fn make_copies(&mut self, kernel: &Kernel, stop: usize, env: &mut Env) {
        let packets = env.reach.packets_mut();
        for (position, lane) in self.active.iter().map(|&lane| lane as usize).enumerate() {
            let original = self.vars[TRAVELLER as usize].at(lane) as u32;
            let Some(packet) = packets.copy(original) else {
                self.guilty.push((position, Cause::TooManyPackets));
                continue;
            };
            let locals = kernel.stops[stop]
                .live
                .iter()
                .map(|&local| self.locals(kernel, local)(lane))
                .collect();
            self.copies.push(Copied { packet, original, stop, locals });
            if env.effects.tracing {
                let event = Event::placing(env.program, packets, packet);
                env.effects.events.push((packets.serial[original as usize], event));
            }
        }
    }

    /// Records the failures, and lets the other lanes go on without them.
    #[cold]
    fn dismiss_guilty(&mut self, kernel: &Kernel, span: Span, env: &mut Env) {
        let mut innocent = vec![true; self.active.len()];
        for (position, cause) in self.guilty.drain(..) {
            let lane = self.active[position] as usize;
            let packet =
                kernel.carries_packets.then(|| self.vars[TRAVELLER as usize].at(lane) as u32);
            let node = self.vars[NODE as usize].at(lane) as u32;
            env.effects.failures.push(Failure { node, packet, span, cause });
            innocent[position] = false;
        }
        let kept: Vec<usize> = (0..innocent.len()).filter(|&position| innocent[position]).collect();
        self.temps[..kernel.temps].iter_mut().for_each(|temp| temp.keep(&kept));
        self.active = kept.iter().map(|&position| self.active[position]).collect();
    }

    fn execute(&mut self, kernel: &Kernel, instruction: &Instruction, env: &mut Env) {
        let Instruction { code, result, args, guard, span, consumes } = instruction;
        let (lanes, result) = (self.active.len(), *result as usize);
        let guard = guard
            .map(|guard| guard as usize)
            .filter(|&guard| self.temps[guard].uniform() != Some(1));
        let uniform = |arg: usize| self.temps[args[arg] as usize].uniform();
        // Whatever is the same in every lane is worked out once.
        let same = match code {
            _ if guard.is_some_and(|guard| self.temps[guard].uniform() == Some(0)) => Some(0),
            Code::Const(word) => Some(*word),
            Code::Register(register) => Some(env.reach.state().registers[register.index()]),
            Code::Now => Some(env.reach.state().now as Word),
            Code::HasOffers => Some((!env.offers.0.is_empty()).into()),
            Code::Get(var) => self.vars[*var as usize].uniform(),
            Code::Unary(op) => uniform(0).and_then(|a| op.apply(a).ok()),
            Code::Binary(op) => uniform(0).zip(uniform(1)).and_then(|(a, b)| op.apply(a, b).ok()),
            Code::Select => uniform(0).and_then(|holds| uniform(if holds != 0 { 1 } else { 2 })),
            Code::Table(table) => uniform(0)
                .and_then(|index| env.program.tables[table.index()].get(index.to_usize()).copied()),
            Code::Put(var) => return self.put(*var, args[0], *consumes),
            _ => None,
        };
        if let Some(word) = same {
            return self.temps[result].set_uniform(word);
        }
        let as_slices = match code {
            Code::Shared(SharedCode::Write { .. }) | Code::Emit => args,
            Code::Queue(QueueCode::Count(_) | QueueCode::First(_) | QueueCode::Edit(_)) => args,
            Code::Queue(QueueCode::Send | QueueCode::Next) => args,
            Code::Queue(QueueCode::Move(_) | QueueCode::Drop) | Code::Observe(_) => args,
            Code::Queue(QueueCode::Nth(..)) | Code::Shared(SharedCode::NoteWork) => &args[..1],
            Code::Shared(SharedCode::NoteRead(_)) => &args[..2],
            Code::Unary(_) | Code::Neighbour | Code::Network(_) | Code::Field(_) | Code::Random => {
                args
            }
            _ => &[],
        };
        for (position, &arg) in as_slices.iter().enumerate() {
            // See `Frame::indices`.
            let is_index = position == 1 && matches!(code, Code::Field(_));
            if !is_index || self.temps[arg as usize].uniform() != Some(0) {
                self.temps[arg as usize].spread(self.level, lanes);
            }
        }
        let out = &mut self.spare;
        match code {
            Code::Get(var) if lanes == self.lanes => {
                out.copy_from(&self.vars[*var as usize], lanes)
            }
            Code::Get(var) => {
                let words = &self.vars[*var as usize].words;
                out.varying(lanes)
                    .iter_mut()
                    .zip(&self.active)
                    .for_each(|(out, &lane)| *out = words[lane as usize % LANES]);
            }
            _ => {
                let (active, travellers) = (
                    &self.active[..],
                    kernel.carries_packets.then(|| &self.vars[TRAVELLER as usize]),
                );
                let operands = &Operands {
                    temps: &self.temps,
                    args,
                    active,
                    nodes: &self.vars[NODE as usize],
                    travellers,
                };
                let (guard, lists) = (
                    guard.map(|guard| &self.temps[guard]),
                    Lists { lists: &mut self.lists, active },
                );
                let guilty = &mut self.guilty;
                Frame {
                    level: self.level,
                    lanes,
                    span: *span,
                    out,
                    guard,
                    guilty,
                    lists,
                    operands,
                }
                .execute(code, env);
            }
        }
        std::mem::swap(&mut self.temps[result], &mut self.spare);
    }

    fn put(&mut self, var: Var, temp: Temp, consumes: bool) {
        let (var, temp) = (&mut self.vars[var as usize], &mut self.temps[temp as usize]);
        if self.active.len() == self.lanes {
            return if consumes {
                std::mem::swap(var, temp)
            } else {
                var.copy_from(temp, self.lanes)
            };
        }
        var.spread(self.level, self.lanes);
        // The remainders change nothing, but spare the loops their checks.
        let (words, lanes) =
            (var.varying(LANES), self.active.iter().map(|&it| it as usize % LANES));
        match temp.uniform() {
            Some(word) => lanes.for_each(|lane| words[lane] = word),
            None => lanes.zip(&*temp.words).for_each(|(lane, &word)| words[lane] = word),
        }
    }
}

fn grow<T>(items: &mut Vec<T>, len: usize, make: impl FnMut() -> T) {
    if items.len() < len {
        items.resize_with(len, make);
    }
}
