//! `toward` where arithmetic does not know the way: on a graph, and among failed links.

use super::Router;
use super::plan::Motion;
use super::traveller::Traveller;
use crate::ir::{Course, Leg, Link, Map};
use crate::machine::rules::Effects;
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Outcome};

impl World {
    pub(super) fn needs_steering(&self) -> bool {
        self.program().topology.graph.is_some() || !self.state.network.is_whole()
    }

    /// The way on for a message that is not yet at the target of its `toward`.
    #[inline]
    pub fn course(&self, map: &Map, legs: &[Leg], traveller: &Traveller) -> Result<Course, Cause> {
        let Traveller { node, target, .. } = *traveller;
        let network = &self.state.network;
        if map.topology.graph.is_some() {
            return network.course(&map.topology, node, target)?.ok_or(Cause::Unreachable(target));
        }
        let course = map.course(legs, node, target);
        if network.is_cut(Link { from: node, number: course.link }) {
            return Err(Cause::CutOff { link: course.link.into(), target });
        }
        Ok(course)
    }
}

impl Router {
    /// Gives each message that is about to ask for a link the way as it is now. Those that wait at
    /// a link keep theirs, since any cut makes them ask again.
    pub fn steer(&mut self, world: &World) -> Outcome {
        if !world.needs_steering() {
            return Ok(());
        }
        let mut effects = Effects::default();
        for &packet in &self.asking {
            let site = self.travellers.site(packet);
            let Motion::Toward(legs) = &site.at.motion else { continue };
            match world.course(&site.plan.map, legs, &self.travellers[packet]) {
                Ok(course) => {
                    self.travellers[packet].set_link(course.link);
                    self.travellers[packet].left = course.left;
                }
                Err(cause) => effects.failures.push(self.travellers.failure(packet, cause)),
            }
        }
        world.check(&effects)
    }
}
