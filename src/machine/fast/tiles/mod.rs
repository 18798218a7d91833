//! Tiles: routes in which every message chooses its link anew in each step.
//!
//! The messages that ask for links are [`lanes`] of narrow columns, kept by [`tile`]. Their links and
//! priorities, and the itinerary from one travel to the next, are [`code`] without branches.
//! Whatever makes or moves a packet, or might fail, is left to the router.

mod census;
mod choosing;
mod code;
mod columns;
mod contest;
mod lanes;
mod layout;
mod moving;
mod parking;
mod reading;
mod rows;
mod tile;
mod turns;

use super::Others;
use super::executor::{Executor, Need, require};
use crate::ir::{Feature, Features, FieldId, Range, Storage};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use crate::machine::state::profile::{Refusal, refuse};
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::{Motion, RoutePlan};
use crate::machine::verbs::route::scales::Scales;
use code::Code;
use code::inputs::{Assumptions, Column, Input, Plane, Scalar};
use lanes::Lanes;
use layout::Layout;
use reading::Reader;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Every lane runs the code of all sites.
const MOST_SITES: usize = 12;
/// Every processor has a seat for as many links as the one with the most.
const MOST_LINKS: usize = 32;
/// With fewer messages than one to this many processors, tiles cost more to set up than they save.
const SPARSEST: Threshold = Threshold::new(256, 8);
/// With fewer than one message in so many at a `hop`, a rival is faster.
const FEWEST_HOPPING: usize = 4;
/// Measuring this many words of a variable costs about what a lane saves in a step.
const WORDS_PER_PACKET: Threshold = Threshold::new(64, 16);
/// Lanes that are given back sooner were not worth taking.
const WORTHWHILE_STEPS: Threshold = Threshold::new(4, 1);
const LONGEST_REST: Threshold = Threshold::new(64, 1);

const TOO_WIDE: &str =
    "a link or priority walks a queue, looks up a shortest path, may fail, or is too wide";
const NO_ROUND: &str = "it has an effect at every `hop`";
const WATCHED: &str = "another branch looks at the queue that it travels in";

#[derive(Clone, Default)]
pub struct Tiles {
    lanes: Option<Lanes>,
    layout: Option<Arc<Layout>>,
    /// How many links had been cut when that was made.
    links_cut: u64,
    /// The running routes, and the fields that they write, for which the next three hold.
    subject: (Vec<usize>, BTreeSet<FieldId>),
    code: Option<Arc<Code>>,
    assumed: Assumptions,
    /// The versions of the fields that have been measured.
    measured: FxHashMap<FieldId, u64>,
    rest: Rest,
    /// Whether other code looks at the packets under way during this step.
    is_watched: bool,
}

/// After a false start, tiles keep out for a while.
#[derive(Clone, Copy, Default)]
struct Rest {
    steps: u64,
    until: u64,
    reason: &'static str,
}

/// What the chooser knows of a step.
#[derive(Clone, Copy)]
pub struct Company {
    pub others: Others,
    /// Whether another executor could take the routes, and carry a `toward` faster.
    pub has_rival: bool,
}

impl Executor for Tiles {
    const NAME: &str = "tiles";

    const SUPPORTS: Features = {
        use Feature::*;
        Features::of(&[
            Grid,
            Hypercube,
            Butterfly,
            Graph,
            Cuts,
            LinkLoads,
            Network,
            Loop,
            Store,
            Tick,
            Random,
            Destination,
            Observe,
            Across,
            ReadPacket,
            ReadQueue,
            EditPacket,
            ChangeQueue,
            Ongoing,
            Choose,
            Toward,
            Hop,
            Wait,
            Copy,
        ])
    };

    fn give_back(&mut self, stepper: &mut Stepper, need: Need) {
        let is_needed = match need {
            Need::Everything | Need::Messages => true,
            Need::Code { uses, .. } => {
                let is_walked = !uses.queues_walked.is_disjoint(&stepper.router.changing.carried);
                self.is_watched |= is_walked && stepper.world.stepping;
                is_walked
            }
            Need::Storage(storage) => {
                self.lanes.iter().flat_map(|it| &it.queues).any(|&it| storage == Storage::Queue(it))
            }
            // Lanes evaluate everything anew, and the figures are always exact.
            Need::Choices | Need::AllButTraffic | Need::Loads | Need::Words(_) => false,
        };
        if is_needed && self.lanes.is_some() {
            self.stop(stepper, WATCHED);
        }
    }
}

impl Tiles {
    /// Whether a running route loops round a `hop`, which tiles do faster than any rival.
    pub fn are_for(router: &Router) -> bool {
        let is_for = |plan: &RoutePlan| plan.uses.loops && plan.stops.iter().any(|it| it.is_hop());
        router.routes.under_way().any(|route| is_for(&route.plan))
    }

    pub fn is_holding(&self) -> bool {
        self.lanes.is_some()
    }

    pub fn is_carrying(&self) -> bool {
        self.lanes.as_ref().is_some_and(|lanes| lanes.count > 0)
    }

    /// Whether it is worth calling [`Self::contest`].
    pub fn suits(&mut self, stepper: &mut Stepper, company: Company) -> Result<(), Refusal> {
        let links_cut = stepper.world.tally.figures.links_cut;
        if std::mem::replace(&mut self.links_cut, links_cut) != links_cut {
            self.stop(stepper, "links keep failing");
            (self.layout, self.code) = (None, None);
        }
        let Stepper { world, router, .. } = &*stepper;
        let is_watched = std::mem::take(&mut self.is_watched);
        if (&self.subject.0, &self.subject.1) != (&router.routes.running, &router.changing.fields) {
            let subject = (router.routes.running.clone(), router.changing.fields.clone());
            self.stop(stepper, "routes keep starting and ending");
            *self = Self {
                subject,
                links_cut,
                layout: self.layout.take(),
                rest: self.rest,
                ..Self::default()
            };
            self.is_watched = is_watched;
            return self.suits(stepper, company);
        }
        let topology = &world.program.topology;
        for route in router.routes.under_way() {
            Self::admit(world, &route.plan.needs)?;
            require(!route.offers.has_failed(), "what a neighbour shows has failed")?;
        }
        require(!company.others.cut, "another branch cuts links")?;
        // The rival knows where it leaves room for exchanges to be deferred.
        require(!company.others.exchange || !company.has_rival, "another branch exchanges")?;
        require(!is_watched, WATCHED)?;
        router.is_plain(topology)?;
        require((1..=MOST_LINKS).contains(&topology.links()), "a processor has over 32 links")?;
        require(
            self.code.as_ref().is_none_or(|code| code.has_round) || !company.has_rival,
            NO_ROUND,
        )?;
        require(world.state.now >= self.rest.until, self.rest.reason)?;
        if self.code.is_none() {
            sites(world, router)?;
        }
        let moving = router.under_way() - router.sleepers.len();
        if self.lanes.is_none() {
            let is_open = router.routes.under_way().any(|route| route.is_open);
            let pays = is_open || moving * SPARSEST.get() >= topology.size();
            require(pays, "it has few packets for so many processors")?;
        }
        // A rival has no need to measure the variables that the routes write.
        let written = router.changing.fields.iter().map(|&it| world.state.fields[it.index()].len());
        let is_dense = moving * WORDS_PER_PACKET.get() >= written.sum();
        require(
            is_dense || !company.has_rival,
            "it has few packets for the variables that it writes",
        )?;
        let is_hop = |site: u32| router.travellers.sites[site as usize].at.is_hop();
        let has_hops = match &self.lanes {
            _ if !company.has_rival => true,
            None => router.hopping.len() * FEWEST_HOPPING >= moving,
            // The margin keeps them from changing hands at every look.
            Some(lanes) if lanes.is_review_due() => lanes.are_at(2 * FEWEST_HOPPING, is_hop),
            Some(_) => true,
        };
        require(has_hops, "few of its packets are at a `hop`")
    }

    /// On the state before the step: takes the messages that ask for links, and has them choose.
    pub fn contest(&mut self, stepper: &mut Stepper, company: Company) -> Result<(), Refusal> {
        let taken = self.take_lanes(stepper, company).and_then(|layout| {
            let Stepper { world, router, .. } = &mut *stepper;
            let reader = Reader { world, router, layout: &layout, are_planes_sound: true };
            let others_claim_links = company.others.send || company.others.exchange;
            let draws = self.lanes.as_mut().and_then(|it| it.choose(&reader, others_claim_links));
            world.tally.figures.random_draws += draws.unwrap_or(0);
            require(draws.is_some(), TOO_WIDE)
        });
        if let Err(refusal) = taken {
            self.lanes.take().into_iter().for_each(|lanes| lanes.give_back(stepper));
            self.rest.begin(stepper.world.state.now, refusal.reason);
        }
        taken
    }

    fn take_lanes(
        &mut self,
        stepper: &mut Stepper,
        company: Company,
    ) -> Result<Arc<Layout>, Refusal> {
        let layout =
            self.layout.get_or_insert_with(|| Arc::new(Layout::new(&stepper.world))).clone();
        if self.outgrow(stepper, &layout) {
            self.code = None;
        }
        loop {
            let Stepper { world, router, .. } = &mut *stepper;
            let mut queues = self.lanes.as_ref().map_or(Vec::new(), |lanes| lanes.queues.clone());
            for queue in router.askers().filter_map(|packet| world.state.packets.queue(packet)) {
                if !queues.contains(&queue) {
                    queues.push(queue);
                }
            }
            require(!queues.is_empty(), "no packet asks for a link")?;
            self.code.take_if(|code| code.columns.contains(&Column::Queue) != (queues.len() > 1));

            let reader = Reader { world, router, layout: &layout, are_planes_sound: true };
            let code =
                self.code.take().map_or_else(|| self.compile(&reader, queues.len() > 1), Ok)?;
            self.code = Some(code.clone());
            require(code.has_round || !company.has_rival, NO_ROUND)?;
            if let Some(lanes) = self.lanes.take_if(|it| it.queues != queues || !it.adopt(&code)) {
                lanes.give_back(stepper);
            }
            let new = || Lanes::new(&mut stepper.world, queues, code, layout.clone());
            if self.lanes.get_or_insert_with(new).take(stepper, &mut self.assumed) {
                return Ok(layout);
            }
            self.code = None;
        }
    }

    fn compile(&mut self, reader: &Reader, has_many_queues: bool) -> Result<Arc<Code>, Refusal> {
        let Reader { world, router, layout, .. } = *reader;
        let sites = sites(world, router)?;
        let measure = |input| reader.measure(&sites, input);
        let code = Code::new(
            (world, router),
            layout,
            (sites.clone(), has_many_queues),
            &mut self.assumed,
            &measure,
        );
        code.filter(|code| code.choices <= MOST_LINKS)
            .map_or(refuse(TOO_WIDE), |code| Ok(Arc::new(code)))
    }

    /// Measures the scalars and planes, and returns whether one has outgrown the code.
    fn outgrow(&mut self, Stepper { world, router, .. }: &Stepper, layout: &Layout) -> bool {
        let reader = Reader { world, router, layout, are_planes_sound: true };
        let may_have_grown = |input: &Input| match *input {
            Input::Column(_) => false,
            Input::Plane(Plane::Field(field)) => {
                let version = world.state.versions[field.index()];
                self.measured.insert(field, version) != Some(version)
            }
            _ => !input.is_bounded(),
        };
        let inputs = self.assumed.0.keys().copied().filter(may_have_grown);
        let found: SmallVec<[(Input, Range); 4]> =
            inputs.map(|it| (it, reader.measure(&[], it))).collect();
        found.into_iter().filter(|&(input, range)| self.assumed.outgrow(input, range)).count() > 0
    }

    /// Once the rules of the step have run: the winners cross.
    pub fn cross(&mut self, stepper: &mut Stepper) -> Outcome {
        let Some(layout) = self.layout.clone() else { return Ok(()) };
        // Even a variable that the code has done without, because of its range, counts.
        let reads_fields = self.assumed.0.contains_key(&Input::Scalar(Scalar::ArePlanesSound));
        let is_outgrown = reads_fields && self.outgrow(stepper, &layout);
        let Some(lanes) = &mut self.lanes else { return Ok(()) };
        lanes.yield_to_claims(&stepper.world.program().topology, &stepper.ledger);
        note_words(lanes, stepper)?;
        if stepper.world.counts_link_loads() {
            lanes.crossings(|link, _, _| stepper.world.note_wire(link.from, link.number.into()));
        }
        lanes.are_planes_sound = !is_outgrown;
        lanes.cross(stepper);
        if is_outgrown {
            self.code = None;
        }
        Ok(())
    }

    /// The step has ended well, and messages are about to run on.
    pub fn commit(&mut self, stepper: &mut Stepper) {
        self.lanes.iter_mut().for_each(|lanes| lanes.commit(stepper));
    }

    /// Gives back all lanes. If that is too soon, tiles rest for this reason.
    pub fn stop(&mut self, stepper: &mut Stepper, reason: &'static str) {
        let Some(lanes) = self.lanes.take() else { return };
        if lanes.steps < WORTHWHILE_STEPS.get() && lanes.count > 0 {
            self.rest.begin(stepper.world.state.now, reason);
        } else {
            self.rest = Rest::default();
        }
        lanes.give_back(stepper);
    }
}

impl Rest {
    fn begin(&mut self, now: u64, reason: &'static str) {
        let steps = (2 * self.steps).clamp(1, LONGEST_REST.get() as u64);
        *self = Self { steps, until: now + steps, reason };
    }
}

/// The travels of the running routes that take links.
fn sites(world: &World, router: &Router) -> Result<Vec<u32>, Refusal> {
    let mut sites = Vec::new();
    for route in router.routes.under_way() {
        for (site, stop) in (route.first_site as u32..).zip(&route.plan.stops) {
            let is_toward = matches!(stop.motion, Motion::Toward(_));
            require(
                !is_toward || !world.needs_steering(),
                "it has a `toward` on a graph, or among failed links",
            )?;
            // A seat tells only the link's port.
            let asks_which = matches!(stop.motion, Motion::Choose { crossed: Some(_), .. });
            let has_names = world.program().topology.graph.iter().any(|it| !it.names.is_empty());
            require(!(asks_which && has_names), "it asks which named link a packet has crossed")?;
            sites.extend((is_toward || stop.is_hop()).then_some(site));
        }
        require(sites.len() <= MOST_SITES, "the running routes have over 12 travels")?;
    }
    Ok(sites)
}

/// Counts the words on the links that lanes cross. It looks at single links only if one of them could
/// set a record.
fn note_words(lanes: &Lanes, Stepper { world, router, ledger, .. }: &mut Stepper) -> Outcome {
    let others = ledger.offerings.most_words + ledger.most_read();
    let record = world.tally.figures.max_words as u32;
    let stop = |site: u32| &*router.travellers.sites[site as usize].at;
    let may_beat = |site: u32, record: u32| stop(site).words + others > record;
    let any_may_beat = lanes.code.sites.iter().any(|&site| may_beat(site, record));
    let Some(map) = router.map.as_ref().filter(|_| any_may_beat) else { return Ok(()) };
    let mut scales = Scales::new(world, ledger);
    lanes.crossings(|link, site, serial| {
        if may_beat(site, scales.most) {
            scales.weigh(&map.topology, (stop(site), serial), link, map.across(link));
        }
    });
    scales.read(world)
}
