//! `toward` where arithmetic does not know the way: on a graph, and among failed links.

use super::Router;
use super::plan::Motion;
use super::traveller::Traveller;
use crate::ir::{Course, Leg, Link, Map};
use crate::machine::base::tasks::each_task;
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::Effects;
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Outcome};

/// The messages that one task steers.
const TASK: Threshold = Threshold::new(1024, 2);

impl World {
    pub fn needs_steering(&self) -> bool {
        self.program().topology.graph.is_some() || !self.state.network.is_whole()
    }

    /// The way on for a message that is not yet at the target of its `toward`.
    #[inline]
    pub fn course(&self, map: &Map, legs: &[Leg], traveller: &Traveller) -> Result<Course, Cause> {
        let Traveller { node, target, .. } = *traveller;
        let network = &self.state.network;
        if map.topology.graph.is_some() {
            // On a large graph, the searches of one step can take minutes.
            self.settings.overdue(0).map_or(Ok(()), Err)?;
            return network.course(&map.topology, node, target).ok_or(Cause::Unreachable(target));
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
        let travellers = &self.travellers;
        let way = |&packet: &u32| {
            let site = travellers.site(packet);
            let Motion::Toward(legs) = &site.at.motion else { return None };
            Some((packet, world.course(&site.plan.map, legs, &travellers[packet])))
        };
        let ways = |packets: &[u32]| packets.iter().filter_map(way).collect::<Vec<_>>();
        let mut effects = Effects::default();
        let found = each_task(self.asking.chunks(TASK.get()).collect(), ways);
        for (packet, course) in found.into_iter().flatten() {
            match course {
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
