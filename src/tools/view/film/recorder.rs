//! Turns a run's events into a [`Film`].

use super::cast::{Casting, check_sites};
use super::codec::Pairs;
use super::context::Liner;
use super::flits::{Buffering, Flits};
use super::histogram::Bins;
use super::history::History;
use super::traffic::{Crossings, QueueLengths};
use super::{CARRIED, FLITS, LOAD, NODE, QUEUE, READ, SERIAL, SOURCE, WAITS};
use super::{Context, Course, Failure, Film, Frame, Mark, Peak, Reading, Reel, Track, describe};
use crate::ir::{MemoryId, Program, Role, Word};
use crate::machine::{Control, Event, Sink};
use crate::source::Diagnostic;
use crate::tools::heads::Heads;
use crate::tools::view::links::Links;
use crate::trace::{End, Status};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, atomic::Ordering};

/// The most processors and memory cells in a picture: more than a screen has pixels.
pub const MAX_SITES: usize = 1 << 22;
/// The most words of variables, packets, cells and link counts: 1 GiB while recording.
pub const MAX_WORDS: usize = 1 << 26;
/// Where links are not drawn, arrows join the processors of a machine up to this size.
const MAX_ARROWED: usize = 1 << 12;
/// In a frame's `waits`, in place of the packet that is waited for.
const FOR_A_CHANNEL: i32 = -1;

pub struct Recorder<'p> {
    program: &'p Program,
    casting: Casting<'p>,
    reel: Reel,
    course: Course,
    /// By collection.
    observed: Vec<Bins>,
    /// Only if the run is to be compared with another.
    history: Option<History>,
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
    flits: Option<Flits>,
    heads: Heads,
    cuts: Vec<(u64, usize)>,
    peak: Peak,
    has: [bool; Mark::ALL.len()],

    step: u64,
    /// While a step's hops come in one by one, queue lengths mean nothing.
    is_hopping: bool,
    reading: Reading,
    /// The peak and the longest queue when the step began.
    before: (Peak, u32),
    marks: [Pairs; Mark::ALL.len()],
    /// Whether all that crosses a link is a mark; else its wire shows it.
    marks_links: bool,
    waits: Pairs,
    /// The step's decodes so far; the machine reports each as a read too.
    decodes: FxHashSet<(u32, usize)>,
    open_phases: Vec<String>,
    context: Context,
    contexts: IndexSet<Context>,
    liner: Liner<'p>,
}

impl<'p> Recorder<'p> {
    pub(in crate::tools::view) fn new(
        program: &'p Program,
        reel: Reel,
        is_compared: bool,
    ) -> Result<Self, Diagnostic> {
        let processors = check_sites(program.topology.size())?;
        let is_wired = Links::are_drawn(&program.topology);
        let loads = if is_wired { Links::count(&program.topology) } else { processors };
        let buffering = Buffering::of(&program.topology);
        Ok(Self {
            program,
            casting: Casting::new(
                program,
                loads,
                buffering.map_or(0, |it| it.words(&program.topology)),
            ),
            reel,
            course: Course::default(),
            observed: program.collections.iter().map(|it| Bins::new(it.ty)).collect(),
            history: is_compared.then(History::default),
            error: None,
            control: None,
            slots: FxHashMap::default(),
            free_slots: Vec::new(),
            emptied_slots: Vec::new(),
            lengths: QueueLengths::new(processors),
            crossings: None,
            peak: Peak::default(),
            flits: buffering.map(Flits::new),
            heads: Heads::default(),
            cuts: Vec::new(),
            has: Default::default(),
            step: 0,
            is_hopping: false,
            reading: Reading::default(),
            before: Default::default(),
            marks: Default::default(),
            marks_links: !is_wired && processors <= MAX_ARROWED,
            waits: Pairs::default(),
            decodes: FxHashSet::default(),
            open_phases: Vec::new(),
            context: Context::default(),
            contexts: IndexSet::new(),
            liner: Liner::new(&program.sources),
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

    /// `origin` says where the input or the trace came from, in any number of parts.
    pub fn finish(mut self, origin: &[String], seed: u64, end: End) -> Result<Film, Diagnostic> {
        self.check()?;
        self.measure_queues();
        let completed = end.report["steps"].as_u64().unwrap_or(self.step);
        let is_broken = completed < self.step;
        self.note_held_up();
        let length = completed.max(self.step);
        if is_broken {
            self.undo_step();
        }
        self.close_step(true);
        self.reel.drop_unwanted();
        let mut about = [&[describe(self.program)], origin, &[format!("seed {seed}")]].concat();
        if self.has[Mark::Cut as usize] && !Links::are_drawn(&self.program.topology) {
            about.push("too large to show its failed links".into());
        }
        let observed = self.observed.iter().zip(&self.program.collections);
        Ok(Film {
            histograms: observed.filter_map(|(bins, it)| bins.histogram(&it.name)).collect(),
            failures: self.failures(&end, length),
            program: self.program.clone(),
            name: self.program.name.clone(),
            about: about.join(" · "),
            report: end.report,
            last: self.step,
            length,
            is_broken,
            cast: self.casting.cast,
            contexts: self.contexts.into_iter().collect(),
            reel: self.reel,
            course: self.course,
            peak: self.peak,
            cuts: self.cuts,
            has: self.has,
            history: self.history.unwrap_or_default(),
        })
    }

    fn failures(&mut self, end: &End, length: u64) -> Vec<Failure> {
        let Program { sources, topology, .. } = self.program;
        let mut failures = Vec::new();
        for failure in &end.failures {
            let step = failure.step;
            let node = failure.node.filter(|&node| (node as usize) < topology.size());
            let span = failure.place.and_then(|place| place.span(sources));
            let mut parts = Vec::new();
            parts.extend(
                span.map(|it| format!("{}:{}", sources.file(it.file).name, sources.line(it))),
            );
            parts.extend(node.map(|node| topology.describe(node)));
            if !failure.message.contains(&format!("step {step}:")) {
                parts.push(format!("step {step}"));
            }
            // A deadlock goes on to list its circle, which the picture shows.
            let fact = failure.message.lines().next().unwrap_or_default();
            let text = format!("{fact} — {}", parts.join(", "));
            let mut circle = failure.circle.clone();
            circle.retain(|it| (it.node.max(it.to) as usize) < topology.size());
            self.has[Mark::Deadlock as usize] |= !circle.is_empty();
            let lines = span.map(|it| self.liner.lines(it));
            failures.push(Failure { text, step, node, lines, circle });
        }
        if failures.is_empty() && end.status != Status::Finished {
            let text = end.error.clone().unwrap_or_else(|| "the run was interrupted".into());
            failures.push(Failure {
                text,
                step: length,
                node: None,
                lines: None,
                circle: Vec::new(),
            });
        }
        failures
    }

    /// Half a step is no state of the machine. Only what shows why it failed stays.
    fn undo_step(&mut self) {
        for track in &mut self.casting.cast.tracks {
            track.undo_step();
        }
        let clashes = std::mem::take(&mut self.marks[Mark::Clash as usize]);
        self.forget_marks();
        self.marks[Mark::Clash as usize] = clashes;
        self.cuts.retain(|&(step, _)| step < self.step);
        self.peak = self.before.0;
        self.reel.peak = self.peak.step;
        self.reading = Reading { queue: self.before.1, ..Reading::default() };
    }

    fn close_step(&mut self, is_last: bool) {
        let ordinal = self.reel.count(self.step);
        let reading = std::mem::take(&mut self.reading);
        // A run that ends before the other goes on showing its last state.
        let is_shown =
            self.reel.wants(self.step, ordinal, is_last) || (is_last && self.history.is_some());
        if ordinal.is_some() {
            self.course.add(self.step, reading, &self.context.phases);
        }
        self.context.live.extend(&self.casting.live);
        if let Some(history) = &mut self.history {
            history.add(self.step, &self.casting.cast, &self.context.live);
        }
        self.casting.cast.tracks.iter_mut().for_each(Track::end_step);
        if is_shown {
            let tracks = self.casting.cast.tracks.iter_mut().map(Track::cut);
            let changes = tracks.enumerate().filter(|(_, changes)| !changes.is_empty()).collect();
            self.context.live.sort_unstable();
            self.context.live.dedup();
            self.reel.push(Frame {
                step: self.step,
                ordinal,
                context: self.contexts.insert_full(self.context.clone()).0,
                reading,
                changes,
                marks: self.marks.clone(),
                moves: self.crossings.as_mut().map(Crossings::moves).unwrap_or_default(),
                waits: self.waits.clone(),
            });
        }
        self.forget_marks();
        self.before = (self.peak, self.lengths.longest());
        self.context.live.clear();
        self.free_slots.append(&mut self.emptied_slots);
    }

    fn note_held_up(&mut self) {
        for (packet, behind) in self.heads.take_held_up() {
            if let Some(slot) = self.find(packet) {
                self.wait(slot, behind.map_or(FOR_A_CHANNEL, |it| it as i32));
            }
        }
    }

    fn wait(&mut self, slot: usize, behind: i32) {
        self.waits.push(slot as u32, behind);
        let waits = &mut self.casting.cast.tracks[WAITS];
        waits.set(slot, waits.get(slot) + 1);
    }

    fn forget_marks(&mut self) {
        self.marks.iter_mut().for_each(Pairs::clear);
        self.crossings.iter_mut().for_each(Crossings::forget_step);
        self.waits.clear();
        self.decodes.clear();
    }

    fn measure_queues(&mut self) {
        self.is_hopping = false;
        let packets = self.lengths.longest();
        self.reading.queue = self.reading.queue.max(packets);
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
                self.context.verbs = self.liner.verbs(verbs);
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
                self.cross(from, to, CARRIED)?;
                self.mark(Mark::Hop, from as usize, to as usize);
            }
            Event::Across { from, to, .. } => {
                self.cross(from, to, READ)?;
                self.mark(Mark::Words, from as usize, to as usize);
            }
            Event::Flit { packet, flit, from, to, channel, lands } => {
                let slot = self
                    .find(packet)
                    .ok_or_else(|| self.contradiction(packet, "does not exist"))?;
                let wire = self.crossings()?.links.as_ref().and_then(|it| it.between(from, to));
                self.change_flits(|flits, track| {
                    flits.leave((slot, flit), track);
                    if let Some(wire) = wire.filter(|_| !lands) {
                        flits.enter((slot, flit), wire, channel, track);
                    }
                });
                // The head is counted by its hop.
                if flit > 0 {
                    self.cross(from, to, CARRIED)?;
                    self.mark(Mark::Hop, from as usize, to as usize);
                }
            }
            Event::Land { packet, node } => {
                let slot = self.slot(packet, node)?;
                self.change_flits(|flits, track| flits.leave((slot, 0), track));
            }
            Event::Withdraw { packet, node } => {
                let slot = self.slot(packet, node)?;
                self.change_flits(|flits, track| flits.withdraw(slot, track));
            }
            // A packet in its source buffer shows as any other at its processor.
            Event::Enter { .. } => {}
            Event::Cut { from, to, link } => self.cut(from, to, link)?,
            Event::Wait { packet, node, behind } => {
                self.wait(self.slot(packet, node)?, behind as i32);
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
            Event::Observe { collection, value, .. } => {
                self.observed[collection.index()].add(value)
            }
            Event::Drop { packet, node } => {
                let slot = self.slot(packet, node)?;
                if self.step == 0 {
                    self.measure_queues();
                }
                self.casting.cast.tracks[QUEUE].set(slot, 0);
                self.change_flits(|flits, track| flits.withdraw(slot, track));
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
                self.cross(a, b, READ)?;
                self.cross(b, a, READ)?;
                self.mark(Mark::Swap, a as usize, b as usize);
            }

            Event::Cell { memory, cell, ref values } => _ = self.cell(memory, cell, values)?,
            Event::Read { node, memory, cell } => {
                let site = self.cell(memory, cell, &[])?;
                if !self.decodes.remove(&(node, site)) {
                    self.mark(Mark::Read, site, node as usize);
                }
            }
            Event::Clash { node, memory, cell, writes } => {
                let site = self.cell(memory, cell, &[])?;
                let [from, to] = if writes { [node as usize, site] } else { [site, node as usize] };
                self.mark(Mark::Clash, from, to);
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

    /// Only a run that uses its links pays for a list of them.
    fn crossings(&mut self) -> Result<&mut Crossings, Diagnostic> {
        let topology = &self.program.topology;
        if self.crossings.is_none() {
            self.casting.charge(Crossings::words(topology))?;
        }
        Ok(self.crossings.get_or_insert_with(|| Crossings::new(topology)))
    }

    fn change_flits(&mut self, change: impl FnOnce(&mut Flits, &mut Track)) {
        if let Some(flits) = &mut self.flits {
            change(flits, &mut self.casting.cast.tracks[FLITS]);
        }
    }

    fn cut(&mut self, from: u32, to: u32, link: Word) -> Result<(), Diagnostic> {
        self.has[Mark::Cut as usize] = true;
        if Links::are_drawn(&self.program.topology) {
            let wire = self.crossings()?.links.as_ref().and_then(|it| it.find(from, to, link));
            self.cuts.extend(wire.map(|wire| (self.step, wire)));
        }
        Ok(())
    }

    fn cross(&mut self, from: u32, to: u32, kind: u8) -> Result<(), Diagnostic> {
        if let Some((index, count)) = self.crossings()?.cross(from, to, kind) {
            let loads = &mut self.casting.cast.tracks[LOAD];
            loads.set(index, loads.get(index).max(count.into()));
        }
        Ok(())
    }

    fn mark(&mut self, mark: Mark, from: usize, to: usize) {
        match mark {
            Mark::Words => self.reading.words += 1,
            _ => self.reading.traffic += 1,
        }
        self.has[mark as usize] = true;
        // A page moves swapped values from one processor to the other, wired or not.
        if self.marks_links || !matches!(mark, Mark::Hop | Mark::Words) {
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
}

impl Sink for Recorder<'_> {
    fn hears_words(&self) -> bool {
        true
    }

    fn event(&mut self, t: u64, event: &Event) {
        if self.error.is_some() {
            return;
        }
        if t > self.step {
            self.measure_queues();
            self.note_held_up();
            self.close_step(false);
            self.step = t;
        }
        if self.is_hopping && !matches!(event, Event::Hop { .. }) {
            self.measure_queues();
        }
        self.heads.follow(event);
        if let Err(error) = self.record(event) {
            self.error = Some(error);
            self.control.iter().for_each(|it| it.interrupt.store(true, Ordering::Relaxed));
        }
    }
}
