//! Gives a program's storage its tracks as it comes into being.
//!
//! A proc declares its state afresh at each call. Declarations that look alike and do not exist at
//! the same time share one track, so that a reader sees one variable.

use super::{Cast, MAX_SITES, MAX_WORDS, Memory, Queue, Track, Variable};
use super::{NODE, QUEUE, SERIAL, SOURCE, WAITS};
use crate::ir::{FieldId, MemoryId, Program, QueueId, Storage, Type};
use crate::source::Diagnostic;
use std::collections::BTreeSet;

pub struct Casting<'p> {
    program: &'p Program,
    pub cast: Cast,
    /// Places in the cast's lists, by id, for storage that exists.
    variables: Vec<Option<usize>>,
    queues: Vec<Option<usize>>,
    memories: Vec<Option<usize>>,
    /// The tracks of the variables and memories that exist.
    pub live: BTreeSet<usize>,
    slots: usize,
    sites: usize,
    words: usize,
}

type Cost<T> = Result<T, Diagnostic>;

impl<'p> Casting<'p> {
    pub fn new(program: &'p Program, loads: usize, flits: usize) -> Self {
        let lens = [0, 0, 0, 0, 0, loads, flits];
        let tracks = lens.into_iter().map(|len| Track::new(Type::Int, len)).collect();
        Self {
            program,
            cast: Cast { tracks, ..Cast::default() },
            variables: vec![None; program.fields.len()],
            queues: vec![None; program.queues.len()],
            memories: vec![None; program.memories.len()],
            live: BTreeSet::new(),
            slots: 0,
            sites: program.topology.size(),
            words: loads + flits,
        }
    }

    /// The field's track, and the words that each processor has in it.
    #[inline]
    pub fn field(&mut self, id: FieldId) -> Cost<(&mut Track, usize)> {
        let index = self.variables[id.index()].map_or_else(|| self.cast_field(id), Ok)?;
        let variable = &self.cast.variables[index];
        Ok((&mut self.cast.tracks[variable.track], variable.len))
    }

    fn cast_field(&mut self, id: FieldId) -> Cost<usize> {
        let field = &self.program.fields[id.index()];
        let (name, len) = (plain(&field.name), field.len.unwrap_or(1));
        let known = self.cast.variables.iter().position(|it| {
            (plain(&it.name), it.ty, it.len) == (name, field.ty, len)
                && !self.live.contains(&it.track)
        });
        let index = known.unwrap_or(self.cast.variables.len());
        if known.is_none() {
            let track =
                self.add_track(field.ty, len.saturating_mul(self.program.topology.size()))?;
            let name = unique(name, self.cast.variables.iter().map(|it| &it.name));
            self.cast.variables.push(Variable { name, ty: field.ty, len, track });
        }
        self.begin(self.cast.variables[index].track);
        self.variables[id.index()] = Some(index);
        Ok(index)
    }

    /// The queue's place in the cast.
    pub fn queue(&mut self, id: QueueId) -> Cost<usize> {
        if let Some(index) = self.queues[id.index()] {
            return Ok(index);
        }
        let declared = &self.program.queues[id.index()];
        let mut queue = Queue { name: plain(&declared.name).into(), tracks: Vec::new() };
        for column in &declared.columns {
            let mut known = self.cast.columns.iter();
            let known = known.find(|it| (plain(&it.name), it.ty) == (&column.name, column.ty));
            queue.tracks.push(match known {
                Some(known) => known.track,
                None => {
                    let track = self.add_track(column.ty, self.slots)?;
                    let name = unique(&column.name, self.cast.columns.iter().map(|it| &it.name));
                    self.cast.columns.push(Variable { name, ty: column.ty, len: 1, track });
                    track
                }
            });
        }
        let index = self.cast.queues.iter().position(|it| *it == queue).unwrap_or_else(|| {
            self.cast.queues.push(queue);
            self.cast.queues.len() - 1
        });
        self.queues[id.index()] = Some(index);
        Ok(index)
    }

    /// The memory's place in the cast.
    pub fn memory(&mut self, id: MemoryId) -> Cost<usize> {
        if let Some(index) = self.memories[id.index()] {
            return Ok(index);
        }
        let declared = &self.program.memories[id.index()];
        let (name, rom, cells) = (plain(&declared.name), declared.rom, declared.cells);
        let known = self.cast.memories.iter().position(|it| {
            let columns = it.columns.iter().map(|it| (&it.name, it.ty));
            (plain(&it.name), it.rom, it.cells) == (name, rom, cells)
                && columns.eq(declared.columns.iter().map(|it| (&it.name, it.ty)))
                && it.columns.iter().all(|it| !self.live.contains(&it.track))
        });
        let index = known.unwrap_or(self.cast.memories.len());
        if known.is_none() {
            let site = self.sites;
            self.sites = check_sites(site.saturating_add(cells))?;
            let columns = declared.columns.iter().map(|it| {
                let track = self.add_track(it.ty, cells)?;
                Ok(Variable { name: it.name.clone(), ty: it.ty, len: 1, track })
            });
            let columns = columns.collect::<Cost<_>>()?;
            let name = unique(name, self.cast.memories.iter().map(|it| &it.name));
            self.cast.memories.push(Memory { name, rom, cells, site, columns });
        }
        self.memory_tracks(index).into_iter().for_each(|track| self.begin(track));
        self.memories[id.index()] = Some(index);
        Ok(index)
    }

    pub fn declare(&mut self, storage: Storage) -> Cost<()> {
        self.release(storage);
        match storage {
            Storage::Field(id) => self.cast_field(id).map(drop),
            Storage::Memory(id) => self.memory(id).map(drop),
            Storage::Queue(_) => Ok(()),
        }
    }

    /// The words stay, so that the step's frame shows the last values. Gives the tracks.
    pub fn release(&mut self, storage: Storage) -> Vec<usize> {
        let tracks = match storage {
            Storage::Field(id) => {
                self.variables[id.index()].take().map(|k| vec![self.cast.variables[k].track])
            }
            Storage::Memory(id) => self.memories[id.index()].take().map(|k| self.memory_tracks(k)),
            Storage::Queue(_) => None,
        };
        tracks.into_iter().flatten().filter(|track| self.live.remove(track)).collect()
    }

    /// Makes room for one more packet.
    pub fn add_slot(&mut self) -> Cost<usize> {
        let fixed = [QUEUE, NODE, SERIAL, SOURCE, WAITS];
        self.charge(fixed.len() + self.cast.columns.len())?;
        self.slots += 1;
        for track in self.cast.columns.iter().map(|column| column.track).chain(fixed) {
            self.cast.tracks[track].grow(self.slots);
        }
        Ok(self.slots - 1)
    }

    pub fn charge(&mut self, words: usize) -> Cost<()> {
        self.words = self.words.saturating_add(words);
        if self.words > MAX_WORDS {
            return Err(too_large(format!("more than {MAX_WORDS} words of state")));
        }
        Ok(())
    }

    fn add_track(&mut self, ty: Type, len: usize) -> Cost<usize> {
        self.charge(len)?;
        self.cast.tracks.push(Track::new(ty, len));
        Ok(self.cast.tracks.len() - 1)
    }

    fn begin(&mut self, track: usize) {
        self.cast.tracks[track].clear();
        self.live.insert(track);
    }

    fn memory_tracks(&self, index: usize) -> Vec<usize> {
        self.cast.memories[index].columns.iter().map(|column| column.track).collect()
    }
}

pub fn check_sites(sites: usize) -> Cost<usize> {
    if sites > MAX_SITES {
        return Err(too_large(format!("{sites} processors and cells; the limit is {MAX_SITES}")));
    }
    Ok(sites)
}

fn too_large(what: String) -> Diagnostic {
    Diagnostic::new(format!("this run is too large to draw: it has {what}"))
        .hint("choose a smaller machine or input with -p NAME=VALUE")
}

/// A name without the `#2` that tells it from another.
fn plain(name: &str) -> &str {
    name.split('#').next().unwrap_or(name)
}

fn unique<'a>(name: &str, taken: impl Iterator<Item = &'a String>) -> String {
    match taken.filter(|taken| plain(taken) == name).count() {
        0 => name.into(),
        uses => format!("{name}#{}", uses + 1),
    }
}
