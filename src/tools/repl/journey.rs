//! One packet's story, gathered by replaying the run with events on.

use super::display;
use crate::data;
use crate::ir::{QueueId, Word};
use crate::machine::{Event, Machine, Sink};
use crate::session::readable;
use crate::tools::heads::Heads;

/// A longer story keeps its beginning and says how much is left out.
const MAX_LEGS: usize = 200;
const WAITS_PER_LINE: usize = 8;

/// Straight stretches and waits for one packet are told once each.
pub struct Journey<'a> {
    serial: u32,
    machine: &'a Machine,
    /// With the first and last step of each.
    legs: Vec<(u64, u64, Leg)>,
    left_out: usize,
    hops: usize,
    waits: usize,
    /// Absent before it is placed and after it is dropped.
    node: Option<u32>,
    heads: Heads,
    step: u64,
}

enum Leg {
    Start {
        node: u32,
        queue: QueueId,
        values: Vec<Word>,
    },
    Travel {
        link: Word,
        to: u32,
        hops: usize,
    },
    Wait {
        node: u32,
        behind: Vec<u32>,
    },
    /// In a buffer, behind this packet or else for a free channel.
    HeldUp {
        node: u32,
        behind: Option<u32>,
    },
    Move(QueueId),
    Drop(u32),
}

impl Sink for Journey<'_> {
    fn event(&mut self, t: u64, event: &Event) {
        if t > self.step {
            self.note_held_up();
            self.step = t;
        }
        self.heads.follow(event);
        let leg = match *event {
            Event::Place { packet, node, queue, ref values, .. } if packet == self.serial => {
                self.node = Some(node);
                Leg::Start { node, queue, values: values.clone() }
            }
            Event::Hop { packet, from, to } if packet == self.serial => {
                (self.node, self.hops) = (Some(to), self.hops + 1);
                let topology = &self.machine.program().topology;
                let link = topology.link_to(from, to).map(|link| topology.called(from, link));
                Leg::Travel { link: link.unwrap_or(crate::ir::NO_LINK), to, hops: 1 }
            }
            Event::Wait { packet, node, behind } if packet == self.serial => {
                self.waits += 1;
                Leg::Wait { node, behind: vec![behind] }
            }
            Event::Move { packet, queue, .. } if packet == self.serial => Leg::Move(queue),
            Event::Drop { packet, node } if packet == self.serial => {
                self.node = None;
                Leg::Drop(node)
            }
            _ => return,
        };
        self.add(t, leg);
    }
}

impl<'a> Journey<'a> {
    /// `machine` is only asked for names.
    pub fn new(serial: u32, machine: &'a Machine) -> Self {
        Self {
            serial,
            machine,
            legs: Vec::new(),
            left_out: 0,
            hops: 0,
            waits: 0,
            node: None,
            heads: Heads::default(),
            step: 0,
        }
    }

    fn note_held_up(&mut self) {
        if let Some((behind, node)) = self.heads.take_held_up().remove(&self.serial).zip(self.node)
        {
            self.waits += 1;
            self.add(self.step, Leg::HeldUp { node, behind });
        }
    }

    fn add(&mut self, t: u64, leg: Leg) {
        let is_full = self.legs.len() == MAX_LEGS;
        match (self.legs.last_mut().filter(|(_, last, _)| last + 1 == t), leg) {
            _ if is_full => self.left_out += 1,
            (
                Some((_, last, Leg::Travel { link, to, hops })),
                Leg::Travel { link: next, to: reached, .. },
            ) if *link == next => {
                (*last, *to, *hops) = (t, reached, *hops + 1);
            }
            (Some((_, last, Leg::Wait { behind, .. })), Leg::Wait { behind: next, .. })
                if behind.len() < WAITS_PER_LINE =>
            {
                *last = t;
                behind.extend(next);
            }
            (Some((_, last, Leg::HeldUp { behind, .. })), Leg::HeldUp { behind: next, .. })
                if *behind == next =>
            {
                *last = t;
            }
            (_, leg) => self.legs.push((t, t, leg)),
        }
    }

    /// Nothing if the packet never appeared.
    pub fn tell(mut self) -> Option<String> {
        self.note_held_up();
        let program = self.machine.program();
        let describe = |node: &u32| program.topology.describe(*node);
        let mut lines = Vec::new();
        for (first, last, leg) in &self.legs {
            let when = if first == last {
                format!("step {first}")
            } else {
                format!("steps {first}-{last}")
            };
            let what = match leg {
                Leg::Start { node, queue, values } => {
                    let queue = &program.queues[queue.index()];
                    let values =
                        display::fields(self.machine, &queue.columns, values.iter().copied());
                    format!("starts in {} at {} with ({values})", queue.name, describe(node))
                }
                Leg::Travel { link, to, hops } => {
                    format!(
                        "{} {} to {}",
                        data::counted(*hops, "hop"),
                        program.topology.link_name(*link),
                        describe(to)
                    )
                }
                Leg::Wait { node, behind } => {
                    let winners: Vec<_> = behind.iter().map(u32::to_string).collect();
                    let noun = if winners.len() == 1 { "packet" } else { "packets" };
                    format!("waits at {} for {noun} {}", describe(node), winners.join(", "))
                }
                Leg::HeldUp { node, behind: Some(other) } => {
                    format!("waits at {} behind packet {other}", describe(node))
                }
                Leg::HeldUp { node, behind: None } => {
                    format!("waits at {} for a free channel", describe(node))
                }
                Leg::Move(queue) => format!("moves to {}", program.queues[queue.index()].name),
                Leg::Drop(node) => format!("is dropped at {}", describe(node)),
            };
            lines.push(vec![when, what]);
        }
        lines.first()?;
        let mut text = format!(
            "packet {}: {}, {}, {}\n",
            self.serial,
            data::counted(self.hops, "hop"),
            data::counted(self.waits, "wait"),
            self.node
                .as_ref()
                .map_or("dropped".into(), |node| format!("now at {}", describe(node))),
        );
        text += &readable::aligned(&lines);
        if self.left_out > 0 {
            text += &format!(
                "  (and {}; `mesh run --trace` keeps them all)\n",
                data::counted(self.left_out, "more event")
            );
        }
        Some(text)
    }
}
