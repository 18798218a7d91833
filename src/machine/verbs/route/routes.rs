//! The routes that have been started.

use super::plan::RoutePlan;
use super::traveller::Site;
use crate::ir::OpId;
use crate::machine::rules::Offers;
use crate::machine::state::profile::Shares;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouteId(pub usize);

#[derive(Clone, Default)]
pub struct Routes {
    all: Vec<Running>,
    /// In order of starting.
    pub running: Vec<usize>,
    /// An op that runs again takes its old place, with its sites.
    finished: FxHashMap<OpId, Vec<usize>>,
}

#[derive(Clone)]
pub struct Running {
    pub plan: Arc<RoutePlan>,
    /// The site of the itinerary's first stop; the others follow.
    pub first_site: usize,
    /// The step after which `lasting` ends the route.
    pub deadline: Option<u64>,
    /// How many messages have not ended.
    pub under_way: usize,
    /// Whether a message has entered a loop without an exit.
    pub is_doomed: bool,
    /// Whether, while it ran, a message was turned away by a receiver's only port.
    pub was_arbitrated: bool,
    /// Whether more packets may come to it.
    pub is_open: bool,
    /// As of the previous step.
    pub offers: Offers,
}

impl Running {
    /// Whether its processors show values to their neighbours in the next step.
    pub fn is_offering(&self) -> bool {
        (self.under_way > 0 || self.plan.route.is_ongoing) && !self.plan.offers.is_empty()
    }
}

impl Routes {
    pub fn under_way(&self) -> impl Iterator<Item = &Running> {
        self.running.iter().map(|&index| &self.all[index])
    }

    /// Returns how many routes with a deadline had not been arbitrated before. The others count a barrier anyway.
    pub(super) fn note_arbitration(&mut self) -> u64 {
        let mut barriers = 0;
        for &index in &self.running {
            let route = &mut self.all[index];
            barriers += u64::from(route.deadline.is_some() && !route.was_arbitrated);
            route.was_arbitrated = true;
        }
        barriers
    }

    /// Routes take their steps as one, so the profile shares the time by their messages.
    pub fn shares(&self) -> Shares {
        self.under_way().map(|route| (route.plan.span, route.under_way.max(1))).collect()
    }

    /// Finds a route a place among the running ones, and its stops places among the `sites`.
    pub(super) fn enrol(&mut self, plan: &Arc<RoutePlan>, sites: &mut Vec<Site>) -> usize {
        let index = self.finished.get_mut(&plan.op).and_then(Vec::pop).unwrap_or_else(|| {
            let route = self.all.len();
            self.all.push(Running {
                plan: plan.clone(),
                first_site: sites.len(),
                deadline: None,
                under_way: 0,
                is_doomed: false,
                was_arbitrated: false,
                is_open: false,
                offers: Offers::default(),
            });
            sites.extend(plan.stops.iter().enumerate().map(|(stop, at)| Site {
                route,
                plan: plan.clone(),
                stop,
                at: at.clone(),
                way_holds: false,
                rank_holds: false,
                is_watching: false,
            }));
            route
        });
        self.all[index].is_open = plan.route.is_ongoing;
        self.running.push(index);
        index
    }

    pub(super) fn retire(&mut self, index: usize) {
        self.all[index].offers = Offers::default();
        self.all[index].was_arbitrated = false;
        self.finished.entry(self.all[index].plan.op).or_default().push(index);
        self.running.retain(|&other| other != index);
    }
}

impl std::ops::Index<usize> for Routes {
    type Output = Running;

    fn index(&self, index: usize) -> &Running {
        &self.all[index]
    }
}

impl std::ops::IndexMut<usize> for Routes {
    fn index_mut(&mut self, index: usize) -> &mut Running {
        &mut self.all[index]
    }
}
