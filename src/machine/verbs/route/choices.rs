//! The links and channels among which a message chooses.

use super::Router;
use super::plan::Motion;
use super::traveller::{Ranked, Travellers};
use crate::ir::{Link, NO_LINK, Topology, Word};
use crate::machine::state::World;
use crate::machine::state::fault::Cause;
use smallvec::SmallVec;
use std::ops::Range;

/// A link that is there, and those of its channels that a message may take.
#[derive(Clone, Debug)]
pub struct Choice {
    pub link: Link,
    pub far: u32,
    pub channels: Range<u32>,
}

pub type Choices = SmallVec<[Choice; 1]>;

/// By packet: its choices as they were last evaluated, best first.
#[derive(Clone, Debug, Default)]
pub struct ChoiceTable(Vec<Choices>);

impl ChoiceTable {
    pub fn of(&self, packet: u32) -> &[Choice] {
        self.0.get(packet as usize).map_or(&[], |choices| choices)
    }

    fn set(&mut self, packet: u32, choices: Choices) {
        if self.0.len() <= packet as usize {
            self.0.resize(packet as usize + 1, Choices::new());
        }
        self.0[packet as usize] = choices;
    }
}

pub fn channel_range(topology: &Topology, from: Word, to: Word) -> Result<Range<u32>, Cause> {
    let channels = Word::from(topology.buffers.map_or(1, |buffers| buffers.channels));
    let is_range = 0 <= from && from < to && to <= channels;
    is_range.then_some(from as u32..to as u32).ok_or(Cause::Channels(from, to))
}

impl Travellers {
    /// What the outputs of a message's [`Motion::Choose`] come to.
    pub fn read_choices(
        &self,
        world: &World,
        packet: u32,
        output: impl Fn(usize) -> Word,
    ) -> Result<Choices, Cause> {
        let (topology, from) = (&world.program().topology, self[packet].node);
        let mut choices = Choices::new();
        let Motion::Choose { count, is_list, .. } = self.site(packet).at.motion else {
            return Ok(choices);
        };
        for first in (1..).step_by(3).take(count) {
            let link = output(first);
            match world.state.network.neighbour(topology, from, link) {
                Some(far) => choices.push(Choice {
                    link: Link { from, number: link as u32 },
                    far,
                    channels: channel_range(topology, output(first + 1), output(first + 2))?,
                }),
                None if is_list || link == NO_LINK => {}
                None => return Err(Cause::AbsentLink(link)),
            }
        }
        Ok(choices)
    }

    /// Returns whether there are any.
    pub fn note_choices(
        &mut self,
        world: &World,
        packet: u32,
        output: impl Fn(usize) -> Word,
    ) -> Result<bool, Cause> {
        let choices = self.read_choices(world, packet, output)?;
        let first = choices.first().cloned();
        self.choices.set(packet, choices);
        self[packet].left = 1;
        Ok(first.inspect(|first| self.turn_to(packet, first.link, first.far)).is_some())
    }

    /// Makes one of its choices the link of a message at a `hop`.
    pub fn turn_to(&mut self, packet: u32, link: Link, far: u32) {
        self[packet].set_link(link.number);
        self[packet].target = far;
    }

    /// The choices of a message that asks for a link, unless it asks for just one.
    #[inline]
    pub fn choices_of(&self, packet: u32) -> Option<&[Choice]> {
        matches!(self.site(packet).at.motion, Motion::Choose { .. })
            .then(|| self.choices.of(packet))
    }

    /// A message is about to cross its link: tells the itinerary which, if it asks.
    #[inline]
    pub fn note_crossed(&mut self, topology: &Topology, packet: u32) {
        if let Motion::Choose { crossed: Some(index), .. } = self.site(packet).at.motion {
            let link = self.link(packet);
            self.locals.row_mut(packet, index + 1)[index] =
                topology.called(link.from, link.number.into());
        }
    }
}

impl Router {
    /// A message at a `hop` gets no link in this step.
    pub(super) fn turn_away_from_all(&mut self, packet: u32) {
        if self.buffers.holds(packet) {
            self.travellers[packet].ranked = Ranked::No;
        } else {
            self.ask_again(packet);
        }
    }
}
