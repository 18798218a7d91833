//! Turns a run's events into a [`Film`].

use super::cast::{Casting, check_sites};
use super::codec::Pairs;
use super::traffic::{Crossings, QueueLengths};
use super::{Context, Film, Frame, Mark, Peak, Reel, Steps, Tally};
use super::{LOAD, NODE, QUEUE, SERIAL, SOURCE, WAITS};
use crate::ir::{MemoryId, Program, Role, Span, Word};
use crate::machine::{Control, Event, Sink};
use crate::source::Diagnostic;
use crate::tools::view::layout::wires_per_processor;
use crate::trace::End;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, atomic::Ordering};

/// The most processors and memory cells in a picture: more than a screen has pixels.
pub const MAX_SITES: usize = 1 << 22;
/// The most words of variables, packets, cells and link counts: 1 GiB while recording.
pub const MAX_WORDS: usize = 1 << 26;

pub struct Recorder<'p> {
    program: &'p Program,
    casting: Casting<'p>,
    reel: Reel,
    /// A sink cannot fail, so the first error waits for [`Recorder::check`].
    error: Option<Diagnostic>,
    control: Option<Arc<Control>>,

    /// The slots of packets whose slot is not their serial.
    slots: FxHashMap<u32, usize>,
    free_slots: Vec<usize>,
    /// Slots that stay as they are until the step's frame has shown where their packets ended.
    emptied_slots: Vec<usize>,
    lengths: QueueLengths,
    crossings: Option<Crossings>,
    wires: usize,
    peak: Peak,

    step: u64,
    /// While a step's hops come in one by one, queue lengths mean nothing.
    is_hopping: bool,
    in_step: Tally,
    since_frame: Tally,
    marks: [Pairs; Mark::ALL.len()],
    marks_hops: bool,
    /// The step's decodes so far; the machine reports each as a read too.
    decodes: FxHashSet<(u32, usize)>,
    open_phases: Vec<String>,
    context: Context,
    contexts: IndexSet<Context>,
    lines: FxHashMap<Span, [usize; 3]>,
}

impl<'p> Recorder<'p> {
    /// Keeps about `max_frames` of the `wanted` steps. Only still pictures need `marks_hops`.
    pub(in crate::tools::view) fn new(
        program: &'p Program,
        wanted: Vec<Steps>,
        max_frames: usize,
        marks_hops: bool,
    ) -> Result<Self, Diagnostic> {
        let processors = check_sites(program.topology.size())?;
        let wires = wires_per_processor(&program.topology);
        Ok(Self {
            program,
            casting: Casting::new(program, processors * wires.max(1)),
            reel: Reel::new(wanted, max_frames),
            error: None,
            control: None,
            slots: FxHashMap::default(),
            free_slots: Vec::new(),
            emptied_slots: Vec::new(),
            lengths: QueueLengths::new(processors),
            crossings: None,
            wires,
            peak: Peak::default(),
            step: 0,
            is_hopping: false,
            in_step: Tally::default(),
            since_frame: Tally::default(),
            marks: Default::default(),
            marks_hops,
            decodes: FxHashSet::default(),
            open_phases: Vec::new(),
            context: Context::default(),
            contexts: IndexSet::new(),
            lines: FxHashMap::default(),
        })
    }

    /// Interrupts the run as soon as it outgrows a picture.
    pub fn stop_on_error(&mut self, control: Arc<Control>) {
        self.control = Some(control);
    }

    /// Fails if the events so far cannot be drawn.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.error.clone().map_or(Ok(()), Err)
    }

    pub(in crate::tools::view) fn finish(
        mut self,
        seed: u64,
        end: End,
    ) -> Result<Film, Diagnostic> {
        self.check()?;
        self.close_step(true);
        let is_beyond = |steps: &&Steps| matches!(steps, Steps::Range(r) if *r.start() > self.step);
        if let Some(Steps::Range(range)) = self.reel.wanted.iter().find(is_beyond) {
            return Err(Diagnostic::new(format!("there is no step {}", range.start()))
                .hint(format!("this run's steps are 0 to {}; `last` names the last", self.step)));
        }
        self.reel.drop_unwanted();
        Ok(Film {
            program: self.program.clone(),
            seed,
            end,
            cast: self.casting.cast,
            contexts: self.contexts.into_iter().collect(),
            reel: self.reel,
            peak: self.peak,
        })
    }

    fn close_step(&mut self, is_last: bool) {
        self.measure_queues();
        let ordinal = self.reel.count(self.step);
        let is_shown = self.reel.wants(self.step, ordinal, is_last);
        let tally = Tally { steps: 1, ..std::mem::take(&mut self.in_step) };
        if ordinal.is_some() || is_shown {
            self.since_frame.add(tally);
        }
        if is_shown {
            let is_first = self.reel.frames.is_empty();
            let tracks = self.casting.cast.tracks.iter_mut().map(|track| track.cut(is_first));
            let changes = tracks.enumerate().filter(|(_, changes)| !changes.is_empty()).collect();
            let mut context = self.context.clone();
            context.live.extend(&self.casting.live);
            context.live.sort_unstable();
            context.live.dedup();
            self.reel.push(Frame {
                step: self.step,
                ordinal,
                context: self.contexts.insert_full(context).0,
                tally: std::mem::take(&mut self.since_frame),
                changes,
                marks: self.marks.clone(),
            });
        }
        self.marks.iter_mut().for_each(Pairs::clear);
        self.decodes.clear();
        self.context.live.clear();
        self.free_slots.append(&mut self.emptied_slots);
    }

    fn measure_queues(&mut self) {
        self.is_hopping = false;
        let packets = self.lengths.longest();
        self.in_step.longest_queue = self.in_step.longest_queue.max(packets);
        if packets > self.peak.packets {
            self.peak = Peak { packets, node: self.lengths.fullest(), step: self.step };
            self.reel.peak = self.step;
        }
    }

    fn record(&mut self, event: &Event) -> Result<(), Diagnostic> {
        match *event {
            Event::Step { ref verbs } => {
                // Branches of a `together` may all be in one phase.
                let phases: IndexSet<_> = self.open_phases.iter().collect();
                self.context.phases = phases.into_iter().cloned().collect();
                self.context.verbs = verbs.iter().map(|&span| self.lines_of(span)).collect();
                self.context.verbs.sort_unstable();
                self.context.verbs.dedup();
            }
            Event::Declare(storage) => self.casting.declare(storage)?,
            Event::Release(storage) => self.context.live.extend(self.casting.release(storage)),
            Event::Phase { ref name, open: true } => self.open_phases.push(name.clone()),
            Event::Phase { ref name, open: false } => {
                if let Some(place) = self.open_phases.iter().rposition(|open| open == name) {
                    self.open_phases.remove(place);
                }
            }

            Event::Place { packet, node, queue, ref values, .. } => {
                if self.find(packet).is_some() {
                    return Err(self.contradiction(packet, "appears twice"));
                }
                let queue = self.casting.queue(queue)?;
                let slot = self.free_slots.pop().map_or_else(|| self.casting.add_slot(), Ok)?;
                if slot != packet as usize {
                    self.slots.insert(packet, slot);
                }
                let cast = &mut self.casting.cast;
                let (queue_number, at) = (queue as Word + 1, Word::from(node));
                let own = [(QUEUE, queue_number), (NODE, at), (SOURCE, at), (WAITS, 0)];
                let columns = cast.queues[queue].tracks.iter().copied().zip(values.iter().copied());
                for (track, value) in columns.chain(own).chain([(SERIAL, packet.into())]) {
                    cast.tracks[track].set(slot, value);
                }
                self.lengths.enter(node);
            }
            Event::Hop { packet, from, to } => {
                let slot = self.slot(packet, from)?;
                self.casting.cast.tracks[NODE].set(slot, to.into());
                self.lengths.leave(from);
                self.lengths.enter(to);
                self.is_hopping = true;
                self.cross(from, to)?;
                self.mark(Mark::Hop, from as usize, to as usize);
            }
            Event::Wait { packet, node, .. } => {
                let slot = self.slot(packet, node)?;
                let waits = &mut self.casting.cast.tracks[WAITS];
                waits.set(slot, waits.get(slot) + 1);
            }
            Event::Move { packet, node, queue } => {
                let (slot, queue) = (self.slot(packet, node)?, self.casting.queue(queue)?);
                self.casting.cast.tracks[QUEUE].set(slot, queue as Word + 1);
            }
            Event::Edit { packet, node, queue, column, value } => {
                let (slot, queue) = (self.slot(packet, node)?, self.casting.queue(queue)?);
                let cast = &mut self.casting.cast;
                cast.tracks[cast.queues[queue].tracks[column]].set(slot, value);
            }
            Event::Drop { packet, node } => {
                let slot = self.slot(packet, node)?;
                if self.step == 0 {
                    self.measure_queues();
                }
                self.casting.cast.tracks[QUEUE].set(slot, 0);
                self.slots.remove(&packet);
                self.emptied_slots.push(slot);
                self.lengths.leave(node);
            }

            Event::Set { node, field, index, value }
            | Event::Tick { node, field, index, value } => {
                let (track, len) = self.casting.field(field)?;
                track.set(node as usize * len + index, value);
            }
            Event::Swap { a, b, ref words, .. } => {
                for &(field, index) in words.iter() {
                    if self.program.fields[field.index()].role == Role::State {
                        let (track, len) = self.casting.field(field)?;
                        let [a, b] = [a, b].map(|node| node as usize * len + index);
                        let (at_a, at_b) = (track.get(a), track.get(b));
                        track.set(a, at_b);
                        track.set(b, at_a);
                    }
                }
                self.cross(a, b)?;
                self.cross(b, a)?;
                self.mark(Mark::Swap, a as usize, b as usize);
            }

            Event::Cell { memory, cell, ref values } => _ = self.cell(memory, cell, values)?,
            Event::Read { node, memory, cell } => {
                let site = self.cell(memory, cell, &[])?;
                if !self.decodes.remove(&(node, site)) {
                    self.mark(Mark::Read, site, node as usize);
                }
            }
            Event::Decode { node, memory, cell, .. } => {
                let site = self.cell(memory, cell, &[])?;
                self.decodes.insert((node, site));
                self.mark(Mark::Decode, site, node as usize);
            }
            Event::Write { node, memory, cell, ref values } => {
                let site = self.cell(memory, cell, values)?;
                self.mark(Mark::Write, node as usize, site);
            }
            Event::Multicast { node, memory, cell, value, .. } => {
                let site = self.cell(memory, cell, &[value])?;
                self.mark(Mark::Multicast, node as usize, site);
            }
        }
        Ok(())
    }

    /// The slot of a packet that must stand at `node`.
    #[inline]
    fn slot(&self, packet: u32, node: u32) -> Result<usize, Diagnostic> {
        let is_there = |&slot: &usize| self.casting.cast.tracks[NODE].get(slot) == Word::from(node);
        let slot = self.find(packet).filter(is_there);
        slot.ok_or_else(|| self.contradiction(packet, "is not where the trace says"))
    }

    #[inline]
    fn find(&self, packet: u32) -> Option<usize> {
        let tracks = &self.casting.cast.tracks;
        let own = packet as usize;
        let is_in_own = own < tracks[SERIAL].len()
            && tracks[SERIAL].get(own) == Word::from(packet)
            && tracks[QUEUE].get(own) != 0;
        if is_in_own { Some(own) } else { self.slots.get(&packet).copied() }
    }

    #[cold]
    fn contradiction(&self, packet: u32, what: &str) -> Diagnostic {
        let step = self.step;
        Diagnostic::new(format!("the trace is damaged: at step {step}, packet {packet} {what}"))
            .hint("record it again with `mesh run PROGRAM --trace FILE.jsonl`")
    }

    fn cross(&mut self, from: u32, to: u32) -> Result<(), Diagnostic> {
        let crossings = match &mut self.crossings {
            Some(crossings) => crossings,
            none => {
                self.casting.charge(Crossings::words(&self.program.topology))?;
                none.insert(Crossings::new(&self.program.topology))
            }
        };
        if let Some((link, count)) = crossings.cross(from, to) {
            let index = match self.wires {
                0 => from as usize,
                wires => from as usize * wires + link,
            };
            let loads = &mut self.casting.cast.tracks[LOAD];
            loads.set(index, loads.get(index).max(count.into()));
        }
        Ok(())
    }

    fn mark(&mut self, mark: Mark, from: usize, to: usize) {
        self.in_step.traffic += 1;
        if mark != Mark::Hop || self.marks_hops {
            self.marks[mark as usize].push(from as u32, to as i32 - from as i32);
        }
    }

    /// Stores `values` in the cell, and gives its site.
    fn cell(&mut self, id: MemoryId, cell: usize, values: &[Word]) -> Result<usize, Diagnostic> {
        let index = self.casting.memory(id)?;
        let cast = &mut self.casting.cast;
        let memory = &cast.memories[index];
        for (column, &value) in memory.columns.iter().zip(values) {
            cast.tracks[column.track].set(cell, value);
        }
        Ok(memory.site + cell)
    }

    fn lines_of(&mut self, span: Span) -> [usize; 3] {
        let sources = &self.program.sources;
        *self.lines.entry(span).or_insert_with(|| {
            let end = Span { start: span.end, ..span };
            [span.file.0 as usize, sources.line(span), sources.line(end)]
        })
    }
}

impl Sink for Recorder<'_> {
    fn event(&mut self, t: u64, event: &Event) {
        if self.error.is_some() {
            return;
        }
        if t > self.step {
            self.close_step(false);
            self.step = t;
        }
        if self.is_hopping && !matches!(event, Event::Hop { .. }) {
            self.measure_queues();
        }
        if let Err(error) = self.record(event) {
            self.error = Some(error);
            self.control.iter().for_each(|it| it.interrupt.store(true, Ordering::Relaxed));
        }
    }
}
