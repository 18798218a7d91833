//! Deadlock: a set of buffers whose front flits all have choices, but only buffers of the set that have
//! no room for them.

use super::Router;
use super::buffers::stays::Stay;
use super::buffers::{BufferId, Wire};
use super::choices::{Choice, Choices};
use super::plan::Motion;
use crate::ir::Link;
use crate::machine::rules::{Batch, Effects, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::{Blocked, Halt, Outcome};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// While flits still cross, it is looked for after every so many steps.
const PERIOD: u64 = 64;

/// A `hop` that reads state counts after this many steps in which nothing happened, since an `@` is a step late.
const PATIENCE_FOR_STATE: u64 = 2;

/// One that reads the clock or draws can always choose otherwise, so it gets this many tries.
const PATIENCE_FOR_CHANCE: u64 = 10_000;

/// The most of a circle that a message spells out.
const MOST_SHOWN: usize = 12;

type Blockers = SmallVec<[BufferId; 4]>;

/// For each buffer whose front flit has no room anywhere: that flit, and the buffers that it would go to.
type Wants = FxHashMap<BufferId, (Stay, Blockers)>;

impl Router {
    /// The flits of a step have crossed. `is_alone` says that only routes took part in it.
    pub fn note_stillness(&mut self, is_alone: bool) {
        let watches_clock = |packet| self.travellers.site(packet).at.way_uses.now;
        let is_still = is_alone
            && !self.is_flowing
            && self.routes.under_way().all(|route| route.deadline.is_none())
            && !self.sleepers.messages().any(watches_clock);
        self.still_steps = if is_still { self.still_steps + 1 } else { 0 };
    }

    /// Between steps.
    pub fn refuse_deadlock(&self, world: &World) -> Outcome {
        if self.is_flowing && !world.state.now.is_multiple_of(PERIOD) {
            return Ok(());
        }
        let want = |stay: Stay| self.blockers(world, &stay).map(|it| (stay.buffer, (stay, it)));
        let mut wants: Wants = self.buffers.fronts().filter_map(want).collect();
        keep_closed_set(&mut wants);
        // Every buffer of the set leads to a circle.
        let stays = wants.values().map(|(stay, _)| stay);
        let oldest = stays.min_by_key(|it| (self.travellers[it.packet].serial, it.flits.start));
        let Some(mut at) = oldest.map(|stay| stay.buffer) else { return Ok(()) };
        let (mut path, mut visited) = (Vec::new(), FxHashMap::default());
        while *visited.entry(at).or_insert(path.len()) == path.len() {
            let (stay, blockers) = &wants[&at];
            at = blockers[0];
            path.push((stay.packet, at));
        }
        let circle = &path[visited[&at]..];
        let blocked = |&(packet, wanted): &(u32, BufferId)| {
            let (Wire { link, far }, channel) = self.buffers.inlet(wanted);
            let packet = self.travellers[packet].serial;
            (Blocked { packet, node: link.from, to: far, channel }, link)
        };
        Err(self.deadlock(world, circle[0].0, circle.iter().map(blocked).collect()))
    }

    /// The buffers that the flit at the front of a stay would go to, if none has room for it.
    fn blockers(&self, world: &World, stay: &Stay) -> Option<Blockers> {
        let topology = &world.program().topology;
        let if_full = |id, wanted| (!self.buffers.has_room(id, wanted)).then_some(id);
        if let Some(to) = stay.onward {
            return Some(smallvec![if_full(to, 1)?]);
        }
        let mut blockers = Blockers::new();
        for choice in self.lasting_choices(world, stay.packet)? {
            for channel in choice.channels {
                let id = self.buffers.find(topology, choice.link, channel.into())?;
                blockers
                    .push(if_full(id, self.travellers.room_wanted(&self.buffers, stay.packet))?);
            }
        }
        (!blockers.is_empty()).then_some(blockers)
    }

    /// A head's choices, unless they may yet change, or the step is about to fail on them.
    fn lasting_choices(&self, world: &World, packet: u32) -> Option<Choices> {
        let (site, traveller) = (self.travellers.site(packet), &self.travellers[packet]);
        let uses = &site.at.way_uses;
        let reads_state = uses.across
            || !uses.fields_read.is_empty()
            || !uses.queues_read.is_empty()
            || !uses.registers.is_empty();
        let patience = match () {
            () if uses.random || uses.now => PATIENCE_FOR_CHANCE,
            () if reads_state || world.program().topology.may_fail => PATIENCE_FOR_STATE,
            () => 0,
        };
        match &site.at.motion {
            _ if self.still_steps < patience => None,
            Motion::Toward(legs) => {
                let number = world.course(&site.plan.map, legs, traveller).ok()?.link;
                let link = Link { from: traveller.node, number };
                let channels = self.buffers.worms[packet as usize].channels.clone();
                Some(smallvec![Choice { link, far: site.plan.map.across(link), channels }])
            }
            // In a step in which nothing crossed, it was at the front already.
            _ if patience > 0 => Some(self.travellers.choices.of(packet).into()),
            Motion::Choose { options, .. } => Batch::with(|batch| {
                let mut effects = Effects::default();
                self.travellers.load(batch, options, site, &[packet]);
                batch.run(options, &mut world.read_only_env(Offers::NONE, &mut effects));
                let mut choices = Choices::new();
                let output = |index| batch.output(options, index)[0];
                site.read_choices(world, traveller.node, output, &mut choices).ok()?;
                effects.failures.is_empty().then_some(choices)
            }),
            _ => None,
        }
    }

    fn deadlock(&self, world: &World, first: u32, circle: Vec<(Blocked, Link)>) -> Halt {
        let topology = &world.program().topology;
        let mut message =
            format!("deadlock: {} buffers wait for each other in a circle", circle.len());
        for (Blocked { packet, node, channel, .. }, link) in circle.iter().take(MOST_SHOWN) {
            let (place, link) = (
                topology.describe(*node),
                topology.link_name(topology.called(*node, link.number.into())),
            );
            message += &format!(
                "\n  packet {packet} at {place} waits for link `{link}`, channel {channel}"
            );
        }
        if circle.len() > MOST_SHOWN {
            message += &format!("\n  and {} more", circle.len() - MOST_SHOWN);
        }
        let hint = "break the circle: forbid one of its turns, or change to another `channel` along it, as at a dateline";
        let mut halt =
            world.fault(self.travellers.site(first).at.span, Some(circle[0].0.node), message, hint);
        if let Halt::Fault(fault) = &mut halt {
            fault.circle = circle.into_iter().map(|(blocked, _)| blocked).collect();
        }
        halt
    }
}

/// Leaves only the buffers that want none but each other.
fn keep_closed_set(wants: &mut Wants) {
    let mut wanted_by = FxHashMap::<BufferId, Blockers>::default();
    for (&id, (_, wanted)) in wants.iter() {
        wanted.iter().for_each(|&wanted| wanted_by.entry(wanted).or_default().push(id));
    }
    let mut free: Vec<BufferId> =
        wanted_by.keys().copied().filter(|id| !wants.contains_key(id)).collect();
    while let Some(id) = free.pop() {
        let waiting = wanted_by.remove(&id).into_iter().flatten();
        free.extend(waiting.filter(|id| wants.remove(id).is_some()));
    }
}
