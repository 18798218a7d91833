//! Fingerprints of a run's state after each step, to find where two runs part.

use super::{Cast, Film, NODE, QUEUE, SERIAL};
use crate::ir::Word;
use serde::Serialize;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// 100 MB of fingerprints. Later steps are not compared.
const MAX_PRINTS: usize = 1 << 22;

#[derive(Default)]
pub struct History {
    /// By track: each step at which it changed, and its fingerprint while it exists.
    prints: Vec<Vec<(u64, Option<u64>)>>,
    count: usize,
    /// The last step that has been taken in.
    until: u64,
}

/// How two runs compare, in the state that both have.
#[derive(Clone, Serialize)]
pub struct Comparison {
    pub verdict: String,
    /// The first at which they differ.
    pub step: Option<u64>,
    /// The first processor or cell, or else the first packet, that differs then.
    pub site: Option<usize>,
    pub packet: Option<usize>,
}

/// A variable, a field of a memory or of the packets, or where the packets are.
struct Part<'a> {
    owner: Owner<'a>,
    name: &'a str,
    track: usize,
    len: usize,
    first_site: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner<'a> {
    Processors,
    Memory(&'a str),
    Packets,
}

fn parts(cast: &Cast) -> Vec<Part<'_>> {
    let places = Part { owner: Owner::Packets, name: "", track: NODE, len: 1, first_site: 0 };
    let mut owners =
        vec![(Owner::Packets, &cast.columns, 0), (Owner::Processors, &cast.variables, 0)];
    owners.extend(cast.memories.iter().map(|it| (Owner::Memory(&it.name), &it.columns, it.site)));
    let mut parts = vec![places];
    for (owner, variables, first_site) in owners {
        for it in variables {
            parts.push(Part { owner, name: &it.name, track: it.track, len: it.len, first_site });
        }
    }
    parts
}

impl Part<'_> {
    /// Visits each word with its index; for packets, that is the serial.
    fn visit<'w>(
        &self,
        cast: &Cast,
        words: impl Fn(usize) -> &'w [Word],
        mut visit: impl FnMut(usize, Word),
    ) {
        for (index, &word) in words(self.track).iter().enumerate() {
            if self.owner != Owner::Packets {
                visit(index, word);
            } else if let Some(queue) = (words(QUEUE)[index] as usize).checked_sub(1)
                && (self.track == NODE || cast.queues[queue].tracks.contains(&self.track))
            {
                visit(words(SERIAL)[index] as usize, word);
            }
        }
    }

    fn title(&self) -> String {
        match self.owner {
            Owner::Processors => format!("`{}`", self.name),
            Owner::Memory(memory) => format!("`{memory}`"),
            Owner::Packets if self.track == NODE => "the place".into(),
            Owner::Packets => format!("the `{}`", self.name),
        }
    }
}

impl History {
    /// Takes in the state after `step`, in which the `live` variables and memories exist.
    pub fn add(&mut self, step: u64, cast: &Cast, live: &[usize]) {
        if self.count > MAX_PRINTS {
            return;
        }
        self.until = step;
        self.prints.resize(cast.tracks.len(), Vec::new());
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        for part in parts(cast) {
            let before = self.prints[part.track].last().and_then(|&(_, print)| print);
            let is_packets = part.owner == Owner::Packets;
            let is_changed = step == 0
                || cast.tracks[part.track].was_set()
                || (is_packets && cast.tracks[QUEUE].was_set());
            let print = if !is_packets && !live.contains(&part.track) {
                None
            } else if is_changed {
                // That there are no packets counts, but a field exists only while some have it.
                let mut sum = (part.track == NODE).then_some(0u64);
                part.visit(
                    cast,
                    |track| cast.tracks[track].words(),
                    |index, word| {
                        sum = Some(sum.unwrap_or(0).wrapping_add(hasher.hash_one((index, word))));
                    },
                );
                sum
            } else {
                before
            };
            if print != before {
                self.prints[part.track].push((step, print));
                self.count += 1;
            }
        }
    }

    fn print(&self, track: usize, step: u64) -> Option<u64> {
        let prints = self.prints.get(track)?;
        prints[prints.partition_point(|&(own, _)| own <= step).checked_sub(1)?].1
    }
}

pub fn compare(one: &Film, other: &Film) -> Comparison {
    let verdict = |verdict, step| Comparison { verdict, step, site: None, packet: None };
    if one.program.topology.dims != other.program.topology.dims {
        return verdict("the machines differ in size".into(), Some(0));
    }
    let until = one.history.until.min(other.history.until);
    let [own, others] = [one, other].map(|film| parts(&film.cast));
    let pairs = own.iter().filter_map(|a| {
        others.iter().find(|b| (a.owner, a.name) == (b.owner, b.name)).map(|b| (a, b))
    });
    let partings = pairs.filter_map(|(a, b)| {
        let changes = [(one, a), (other, b)].into_iter().flat_map(|(film, part)| {
            film.history.prints.get(part.track).into_iter().flatten().map(|&(step, _)| step)
        });
        let differs = |&step: &u64| {
            let prints = one.history.print(a.track, step).zip(other.history.print(b.track, step));
            step <= until && prints.is_some_and(|(a, b)| a != b)
        };
        Some((changes.filter(differs).min()?, a, b))
    });
    let shorter = one.length.min(other.length);
    match partings.min_by_key(|&(step, ..)| step) {
        Some((step, a, b)) => locate(step, [(one, a), (other, b)]),
        None if until < shorter => verdict(
            format!("the runs agree up to step {until}; later steps are not compared"),
            None,
        ),
        None if one.length != other.length => {
            let text = format!("the runs agree until one ends, after step {shorter}");
            verdict(text, Some(shorter + 1))
        }
        None => verdict("the runs agree at every step, in all state that both have".into(), None),
    }
}

/// Says where a part differs, if both films show that step.
fn locate(step: u64, sides: [(&Film, &Part); 2]) -> Comparison {
    let (film, part) = sides[0];
    let [own, others] = sides.map(|(film, part)| {
        let mut projector = film.projector();
        let is_shown = projector.advance(step).is_some_and(|frame| frame.step == step);
        let mut words = BTreeMap::new();
        part.visit(
            &film.cast,
            |track| &projector.state[track],
            |index, word| {
                words.insert(index, word);
            },
        );
        is_shown.then_some(words)
    });
    let index = own.zip(others).and_then(|(own, others)| {
        own.keys().chain(others.keys()).copied().filter(|k| own.get(k) != others.get(k)).min()
    });
    let mut comparison =
        Comparison { verdict: String::new(), step: Some(step), site: None, packet: None };
    let holder = match (index, part.owner) {
        (None, Owner::Packets) => " of a packet".into(),
        (None, _) => String::new(),
        (Some(serial), Owner::Packets) => {
            comparison.packet = index;
            format!(" of packet #{serial}")
        }
        (Some(index), owner) => {
            let holder = index / part.len.max(1);
            comparison.site = Some(part.first_site + holder);
            match owner {
                Owner::Processors => {
                    format!(" at {}", film.program.topology.describe(holder as u32))
                }
                _ => format!(" at cell {holder}"),
            }
        }
    };
    comparison.verdict =
        format!("the runs first differ at step {step}, in {}{holder}", part.title());
    comparison
}
