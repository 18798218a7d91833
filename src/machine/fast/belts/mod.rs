//! Belts: routes in which a packet that goes straight on costs nothing.
//!
//! The router still runs the itineraries. Belts only give out the links and move the packets, which
//! meanwhile are in no queue's list.

mod loads;
mod presence;
mod seats;
mod step;

use super::executor::{Executor, Need, require};
use crate::ir::{Domain, Feature, Features, Uses};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::profile::Refusal;
use crate::machine::verbs::Stepper;
use seats::{Seat, Seats};

/// With fewer messages than one to this many processors, seats cost more to set up than they save.
const SPARSEST: Threshold = Threshold::new(256, 8);
/// Here the code of tiles costs more to make than it saves.
const SMALL_MACHINE: Threshold = Threshold::new(1024, 4);
/// With this many messages for each link, tiles spend most of their time on those that wait.
const LONG_QUEUE: Threshold = Threshold::new(12, 2);

#[derive(Clone, Default)]
pub struct Belts {
    /// Whether they took the last step.
    is_running: bool,
    seats: Seats,
    /// During a step: the messages that have reserved seats.
    boarding: Vec<(u32, Seat)>,
    /// Whether other code looks at the packets under way during this step.
    is_watched: bool,
    /// Whether any packet may be out of its list.
    has_loose: bool,
    crowding: loads::Crowding,
    presence: presence::Presence,
}

impl Executor for Belts {
    const NAME: &str = "belts";

    const SUPPORTS: Features = {
        use Feature::*;
        Features::of(&[
            Grid,
            Hypercube,
            Butterfly,
            Loop,
            Store,
            Tick,
            Random,
            Destination,
            Observe,
            Network,
            Across,
            ReadPacket,
            ReadQueue,
            EditPacket,
            ChangeQueue,
            Bundles,
            Ongoing,
            Toward,
            Hop,
            Wait,
            Copy,
        ])
    };

    fn give_back(&mut self, stepper: &mut Stepper, need: Need) {
        match need {
            Need::Everything => self.list_packets(stepper),
            Need::Messages | Need::Choices => {
                self.land_riders(&mut stepper.router, &mut stepper.world)
            }
            Need::Code { domain, uses } => self.show_to(stepper, domain, uses),
            // The figures are always exact.
            Need::AllButTraffic | Need::Storage(_) | Need::Loads | Need::Words(_) => {}
        }
    }
}

impl Belts {
    pub fn is_carrying(&self) -> bool {
        !self.seats.is_empty()
    }

    /// Decides whether this step is taken on the belts.
    pub fn begin_step(&mut self, stepper: &mut Stepper) -> Result<(), Refusal> {
        let suits = self.suits(stepper);
        self.is_watched = false;
        if suits.is_err() {
            self.stop(stepper);
            return suits;
        }
        let Stepper { router, world, .. } = stepper;
        if let Some(map) = &router.map {
            self.seats.prepare(&world.program.topology, map);
        }
        // Offers add to the words on some links and not on others, so each hop is then taken singly.
        if router.routes.under_way().any(|route| route.is_offering()) {
            self.land_riders(router, world);
        }
        if !std::mem::replace(&mut self.is_running, true) {
            world.state.packets_mut().keep_stamps();
        }
        Ok(())
    }

    pub fn stop(&mut self, stepper: &mut Stepper) {
        self.is_watched = false;
        self.list_packets(stepper);
        self.crowding.forget();
        self.is_running = false;
    }

    /// Whether they may beat tiles, where they can take the routes.
    pub fn may_pay(&self, Stepper { router, world, .. }: &Stepper) -> bool {
        let topology = &world.program.topology;
        // Only a grid has long rides, and the packets of a stream mostly end theirs too soon.
        let is_stream = router.routes.under_way().any(|route| route.plan.route.is_ongoing);
        let suits = !is_stream && (topology.is_grid() || topology.size() < SMALL_MACHINE.get());
        // The margin keeps the routes from changing hands at every step.
        let long = if self.is_running { LONG_QUEUE.get() / 2 } else { LONG_QUEUE.get() };
        suits || router.under_way() - router.sleepers.len() >= long * topology.wires()
    }

    pub fn admit_routes(Stepper { router, world, .. }: &Stepper) -> Result<(), Refusal> {
        router.routes.under_way().try_for_each(|route| Self::admit(world, &route.plan.needs))?;
        // Riders are in no processor's count.
        let is_counting = router.changing.counts_what_it_carries();
        require(!is_counting, "it counts the queue that it travels in")
    }

    fn suits(&self, stepper: &Stepper) -> Result<(), Refusal> {
        Self::admit_routes(stepper)?;
        let Stepper { router, world, .. } = stepper;
        let topology = &world.program.topology;
        require(router.travellers.followers.is_empty(), Feature::Bundles.reason())?;
        require(!self.is_watched, "another branch looks at the queue that it travels in")?;
        router.is_plain(topology)?;
        let pays = self.is_running || router.under_way() * SPARSEST.get() >= topology.size();
        require(pays, "it has few packets for so many processors")
    }

    /// Code with these uses is about to run on `domain`.
    fn show_to(&mut self, stepper: &mut Stepper, domain: &Domain, uses: &Uses) {
        let is_stepping = stepper.world.stepping;
        // A deferred exchange changes loads without reporting them.
        if uses.rearranges_packets && is_stepping && self.is_running {
            domain.runs().iter().for_each(|run| self.crowding.doubt(run));
        }
        if stepper.router.changing.is_seen_by(uses) && !self.is_clear_of(stepper, domain) {
            self.is_watched |= is_stepping;
            self.list_packets(stepper);
        }
    }

    /// Puts every packet back in its queue's list.
    fn list_packets(&mut self, Stepper { router, world, .. }: &mut Stepper) {
        if std::mem::take(&mut self.has_loose) {
            self.land_riders(router, world);
            world.state.packets_mut().list_all_again(router.messages());
        }
    }
}
