//! The links and channels among which a message chooses.

use super::Router;
use super::plan::Motion;
use super::traveller::{Ranked, Site, Travellers};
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
    pub channels: Range<u8>,
}

pub type Choices = SmallVec<[Choice; 3]>;

/// By packet: its choices as they were last evaluated, best first.
#[derive(Clone, Debug, Default)]
pub struct ChoiceTable(Vec<Choices>);

impl ChoiceTable {
    pub fn of(&self, packet: u32) -> &[Choice] {
        self.0.get(packet as usize).map_or(&[], |choices| choices)
    }

    #[inline]
    fn of_mut(&mut self, packet: u32) -> &mut Choices {
        if self.0.len() <= packet as usize {
            self.0.resize_with(packet as usize + 1, Choices::new);
        }
        &mut self.0[packet as usize]
    }
}

#[inline]
pub fn channel_range(topology: &Topology, from: Word, to: Word) -> Result<Range<u8>, Cause> {
    let channels = Word::from(topology.buffers.map_or(1, |buffers| buffers.channels));
    let is_range = 0 <= from && from < to && to <= channels;
    is_range.then_some(from as u8..to as u8).ok_or(Cause::Channels(from, to))
}

impl Site {
    /// Sets `choices` to what the outputs of a [`Motion::Choose`] come to at a processor.
    #[inline]
    pub fn read_choices(
        &self,
        world: &World,
        from: u32,
        output: impl Fn(usize) -> Word,
        choices: &mut Choices,
    ) -> Result<(), Cause> {
        let Motion::Choose { count, is_list, .. } = self.at.motion else { return Ok(()) };
        let map = &self.plan.map;
        choices.clear();
        for first in (0..count).map(|choice| 1 + 3 * choice) {
            let number = output(first);
            let link = Link { from, number: number as u32 };
            match map.neighbour(from, number).filter(|_| !world.state.network.is_cut(link)) {
                Some(far) => {
                    let channels =
                        channel_range(&map.topology, output(first + 1), output(first + 2))?;
                    choices.push(Choice { link, far, channels });
                }
                None if is_list || number == NO_LINK => {}
                None => return Err(Cause::AbsentLink(number)),
            }
        }
        Ok(())
    }
}

impl Travellers {
    /// Returns whether there are any.
    #[inline]
    pub fn note_choices(
        &mut self,
        world: &World,
        packet: u32,
        output: impl Fn(usize) -> Word,
    ) -> Result<bool, Cause> {
        let (site, node) = (&self.sites[self[packet].site as usize], self[packet].node);
        let choices = self.choices.of_mut(packet);
        site.read_choices(world, node, output, choices)?;
        let first = choices.first().map(|first| (first.link, first.far));
        self[packet].left = 1;
        Ok(first.inspect(|&(link, far)| self.turn_to(packet, link, far)).is_some())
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
            self.buffers.put_off(packet);
        } else {
            self.ask_again(packet);
        }
    }
}
