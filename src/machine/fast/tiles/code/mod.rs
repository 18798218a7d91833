//! The code of the running routes, as lanes run it. One program chooses links for the lanes of all
//! sites, and another takes those that have won over their links and on to their next travel.

pub mod inputs;
pub mod passes;
mod paths;
mod values;

use super::links::LinkTable;
use crate::ir::{Binary, Leg, NO_LINK, Range, Slot, Word};
use crate::machine::rules::Kernel;
use crate::machine::rules::code::Exit;
use crate::machine::state::World;
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::Motion;
use crate::machine::verbs::route::traveller::Site;
use indexmap::{IndexMap, IndexSet};
use inputs::{Assumptions, Column, Input, Plane, Scalar};
use passes::Passes;
use paths::{Follower, Path};
use values::{FALSE, Id, TRUE, Value, Values};

/// The places of the columns that every lane has.
pub const PACKET: usize = 0;
pub const SERIAL: usize = 1;
pub const NODE: usize = 2;
pub const MOVED: usize = 3;
pub const SEAT: usize = 4;

/// What may have happened to a lane in a step, as bits.
pub const CHANGES_TILE: i32 = 1;
pub const LEAVES_LANES: i32 = 2;
pub const LEAVES_LIST: i32 = 4;

/// The most values that make up a class.
pub const CLASS_WORDS: usize = 11;

pub struct Code {
    /// The router's numbers of the sites at which lanes stand.
    pub sites: Vec<u32>,
    pub columns: IndexSet<Column>,
    /// Gives whether the lane is sound, its rank, and the seats that it asks for in turn, or −1.
    pub choose: Passes,
    pub ranks: Range,
    /// Gives what has happened to the lane, and then the new words of `changed`.
    pub advance: Passes,
    pub changed: Vec<usize>,
    /// Gives the rank and the class, if a lane keeps its rank while it waits.
    pub classify: Option<Passes>,
    /// Whether a lane can get from one `hop` to another.
    pub has_round: bool,
}

/// What the lanes of a site ask for.
struct Request {
    is_sound: Id,
    /// Each with its far end, or −1.
    links: Vec<(Id, Id)>,
    priority: Vec<Id>,
}

struct Compiler<'a, 'b> {
    follower: Follower<'a, 'b>,
    router: &'a Router,
    sites: &'a [u32],
    here: Id,
    has_round: bool,
}

impl Code {
    /// `None` if the numbers that every lane needs do not fit.
    pub fn new(
        (world, router): (&World, &Router),
        links: &LinkTable,
        sites: Vec<u32>,
        assumed: &mut Assumptions,
        measure: &dyn Fn(Input) -> Range,
    ) -> Option<Self> {
        let mut values = Values::new(assumed, measure);
        let (here, now) = (values.column(Column::Node)?, values.scalar(Scalar::Now)?);
        values.column(Column::Serial)?;
        let program = world.program();
        let follower =
            Follower { values: &mut values, program, links, route: 0, now, unsteady: None };
        let mut compiler = Compiler { follower, router, sites: &sites, here, has_round: false };
        let choices = compiler.choose()?;
        let (happened, changes) = compiler.advance()?;
        let has_round = compiler.has_round;

        use Column::*;
        let mut columns = IndexSet::from([Packet, Serial, Node, Moved, Seat]);
        let changed = changes.keys().map(|&column| columns.insert_full(column).0).collect();
        let results: Vec<Id> = [happened].into_iter().chain(changes.into_values()).collect();
        let choose = Passes::new(&values, &choices, &mut columns);
        let advance = Passes::new(&values, &results, &mut columns);
        let classify = class(&values, &choices).map(|it| Passes::new(&values, &it, &mut columns));
        // What lanes only carry needs a column too.
        columns.extend(values.all.keys().filter_map(|value| match *value {
            Value::Column(column @ (Local(_) | Target | Site)) => Some(column),
            _ => None,
        }));
        let ranks = values.range(choices[1]);
        Some(Self { sites, columns, choose, ranks, advance, changed, classify, has_round })
    }

    /// How many seats a lane may ask for in one step.
    pub fn choices(&self) -> usize {
        self.choose.outputs.len() - 2
    }
}

impl<'a> Compiler<'a, '_> {
    /// Turns to a site, and returns it with the lanes that stand there.
    fn turn_to(&mut self, place: usize) -> Option<(&'a Site, Id)> {
        let site = &self.router.travellers.sites[self.sites[place] as usize];
        self.follower.route = site.route;
        let places = self.follower.values.column(Column::Site)?;
        Some((site, self.follower.values.is(places, place as Word)))
    }

    /// The lanes of `guard` at `here`, ready to run one of the site's kernels.
    fn start(&mut self, site: &Site, kernel: &Kernel, guard: Id, here: Id) -> Option<Path> {
        let mut locals = Vec::new();
        for &local in site.live() {
            let value = self.follower.values.column(Column::Local(local))?;
            locals.extend(kernel.locals.get(&local).map(|&var| (var, value)));
        }
        Some(self.follower.start(guard, here, locals.into_iter()))
    }

    /// Where a kernel without effects is sound, and its outputs.
    fn evaluate(&mut self, site: &Site, kernel: &Kernel, left: Id) -> Option<(Id, Vec<Id>)> {
        let mut path = self.start(site, kernel, TRUE, self.here)?;
        path.vars.extend(kernel.locals.get(&site.at.priority.left).map(|&var| (var, left)));
        let (_, path) = self.follower.follow(kernel, 0, path).pop()?;
        Some((path.guard, kernel.outputs.iter().map(|&var| path.var(var)).collect()))
    }

    /// The roots of [`Code::choose`].
    fn choose(&mut self) -> Option<Vec<Id>> {
        let (mut is_sound, mut priority, mut seats) = (TRUE, Vec::new(), Vec::new());
        let no_seat = self.follower.values.constant(-1)?;
        for place in 0..self.sites.len() {
            let (site, is_here) = self.turn_to(place)?;
            let request = self.request(site)?;
            let first_seat = self.first_seat()?;
            let values = &mut *self.follower.values;
            let mut asked = Vec::new();
            for (link, far) in request.links {
                let is_there = values.test(Binary::Le, FALSE, far);
                let seat = values.binary(Binary::Add, first_seat, link)?;
                asked.push(values.select(is_there, seat, no_seat));
            }
            // The first site stands for all that are not the others.
            let is_here = if place == 0 { TRUE } else { is_here };
            is_sound = values.select(is_here, request.is_sound, is_sound);
            overlay(values, is_here, &request.priority, &mut priority, FALSE);
            overlay(values, is_here, &asked, &mut seats, no_seat);
        }
        seats.resize(seats.len().max(1), no_seat);
        Some([vec![is_sound, self.rank(&priority)?], seats].concat())
    }

    fn first_seat(&mut self) -> Option<Id> {
        self.follower.values.with(Binary::Mul, self.here, self.follower.links.width as Word)
    }

    fn request(&mut self, site: &Site) -> Option<Request> {
        let (mut is_sound, mut left) = (TRUE, TRUE);
        let mut links = Vec::new();
        match &site.at.motion {
            Motion::Toward(legs) => {
                let link;
                (link, left) = self.course(site, legs)?;
                links.push((link, self.here));
            }
            Motion::Hop(kernel) => {
                let outputs;
                (is_sound, outputs) = self.evaluate(site, kernel, left)?;
                links.push((outputs[0], outputs[1]));
            }
            Motion::Choose { options, .. } => {
                let outputs;
                (is_sound, outputs) = self.evaluate(site, options, left)?;
                for option in outputs[1..].chunks(3) {
                    // Without buffers, a link has one channel.
                    (option[1..] == [FALSE, TRUE]).then_some(())?;
                    links.push((option[0], self.follower.neighbour(self.here, option[0])?));
                }
            }
            _ => return None,
        }
        let (is_ranked, priority) = self.evaluate(site, &site.at.priority.kernel, left)?;
        let values = &mut *self.follower.values;
        if !matches!(site.at.motion, Motion::Choose { is_list: true, .. }) {
            for &(link, far) in &links {
                let (is_there, stays) =
                    (values.test(Binary::Le, FALSE, far), values.is(link, NO_LINK));
                let is_allowed = values.either(is_there, stays);
                is_sound = values.both(is_sound, is_allowed);
            }
        }
        Some(Request { is_sound: values.both(is_sound, is_ranked), links, priority })
    }

    /// On a grid, the link of a `toward` and its `left`, as [`Map::way`](crate::ir::Map::way) has them.
    fn course(&mut self, site: &Site, legs: &[Leg]) -> Option<(Id, Id)> {
        let values = &mut *self.follower.values;
        let ends = [self.here, values.column(Column::Target)?];
        let mut course = None;
        for leg in legs.iter().rev() {
            let axis = &site.plan.map.axes[leg.axis];
            let [from, to] = ends.map(|node| {
                let lines = values.with(Binary::Div, node, axis.stride.into())?;
                values.with(Binary::Rem, lines, axis.side.into())
            });
            let (from, to) = (from?, to?);
            let (ahead, back) =
                (values.binary(Binary::Sub, to, from)?, values.binary(Binary::Sub, from, to)?);
            let mut left = values.binary(Binary::Max, ahead, back)?;
            let mut minus = values.test(Binary::Lt, to, from);
            if leg.wrap {
                let side = values.constant(axis.side.into())?;
                let round = values.binary(Binary::Sub, side, left)?;
                let straight = values.binary(Binary::Add, left, minus)?;
                let goes_round = values.test(Binary::Lt, round, straight);
                left = values.select(goes_round, round, left);
                minus = values.test(Binary::Xor, minus, goes_round);
            }
            let link = values.with(Binary::Add, minus, 2 * leg.axis as Word)?;
            let is_done = values.test(Binary::Eq, from, to);
            let (later_link, later_left) = course.unwrap_or((link, left));
            course = Some((
                values.select(is_done, later_link, link),
                values.select(is_done, later_left, left),
            ));
        }
        course
    }

    /// One number that orders as the priority does.
    fn rank(&mut self, priority: &[Id]) -> Option<Id> {
        let values = &mut *self.follower.values;
        priority.iter().try_fold(FALSE, |rank, &part| {
            let Range { least, most } = values.range(part);
            let earlier = values.with(Binary::Mul, rank, most - least + 1)?;
            let part = values.with(Binary::Sub, part, least)?;
            values.binary(Binary::Add, earlier, part)
        })
    }

    /// The roots of [`Code::advance`].
    fn advance(&mut self) -> Option<(Id, IndexMap<Column, Id>)> {
        let first_seat = self.first_seat()?;
        let values = &mut *self.follower.values;
        let seat = values.column(Column::Seat)?;
        let has_won = values.test(Binary::Le, FALSE, seat);
        let link =
            values.known(Binary::Sub, seat, first_seat, Range::below(self.follower.links.width))?;
        let far = self.follower.across(self.here, link)?;
        let values = &mut *self.follower.values;
        let far = values.select(has_won, far, self.here);
        let far = values.known(Binary::Max, far, FALSE, values.range(self.here))?;
        let step = values.with(Binary::Add, self.follower.now, 1)?;
        let moved = values.column(Column::Moved)?;
        let mut changes = IndexMap::from([
            (Column::Node, far),
            (Column::Moved, values.select(has_won, step, moved)),
        ]);

        self.follower.now = step;
        self.follower.unsteady = Some(&self.router.changing.fields);
        let mut leaves = FALSE;
        for place in 0..self.sites.len() {
            let (site, is_here) = self.turn_to(place)?;
            let values = &mut *self.follower.values;
            let mut has_arrived = values.both(has_won, is_here);
            if let Motion::Toward(_) = site.at.motion {
                let target = values.column(Column::Target)?;
                let is_there = values.test(Binary::Eq, far, target);
                has_arrived = values.both(has_arrived, is_there);
            }
            let goes_on = self.run_on(site, has_arrived, (link, far), &mut changes)?;
            let values = &mut *self.follower.values;
            let stops = values.test(Binary::Xor, has_arrived, goes_on);
            leaves = values.either(leaves, stops);
        }

        let values = &mut *self.follower.values;
        let apart = values.binary(Binary::Xor, far, self.here)?;
        let apart = values.with(Binary::Shr, apart, self.follower.links.tile_bits.into())?;
        let changes_tile = values.with(Binary::Min, apart, CHANGES_TILE.into())?;
        let is_listed = values.is(moved, 0);
        let leaves_list = values.both(has_won, is_listed);
        let mut happened = changes_tile;
        for (holds, bit) in [(leaves, LEAVES_LANES), (leaves_list, LEAVES_LIST)] {
            let bit = values.with(Binary::Shl, holds, bit.ilog2().into())?;
            happened = values.binary(Binary::Or, happened, bit)?;
        }
        Some((happened, changes))
    }

    /// Adds what the lanes that have ended a travel do next, and returns those that come to another
    /// site. The others stay as they were, for the interpreter.
    fn run_on(
        &mut self,
        site: &Site,
        has_arrived: Id,
        (link, far): (Id, Id),
        changes: &mut IndexMap<Column, Id>,
    ) -> Option<Id> {
        let kernel = &site.plan.itinerary;
        let mut path = self.start(site, kernel, has_arrived, far)?;
        if let Motion::Choose { crossed: Some(index), .. } = site.at.motion {
            path.vars.insert(kernel.locals[&site.live()[index]], link);
        }
        let mut goes_on = FALSE;
        for (exit, path) in self.follower.follow(kernel, kernel.stops[site.stop].block, path) {
            let Exit::Travel(stop) = exit else { continue };
            let number = self.router.routes[site.route].first_site + stop;
            let next = &self.router.travellers.sites[number];
            let place = self.sites.iter().position(|&site| site as usize == number);
            // The router must hear of a message that enters a loop without an exit.
            let Some(place) = place.filter(|_| site.at.endless || !next.at.endless) else {
                continue;
            };

            let values = &mut *self.follower.values;
            let mut guard = path.guard;
            let mut stores = vec![(Column::Site, values.constant(place as Word)?)];
            if let Motion::Toward(_) = next.at.motion {
                let target = path.var(kernel.outputs[0]);
                let is_away = values.test(Binary::Ne, target, far);
                guard = values.both(guard, is_away);
                stores.push((Column::Target, target));
            }
            let locals = next.live().iter();
            stores.extend(
                locals.map(|local| (Column::Local(*local), path.var(kernel.locals[local]))),
            );
            stores.extend(
                path.edits
                    .iter()
                    .map(|(&column, &value)| (Column::Part(Slot::Column(column)), value)),
            );
            for &(column, value) in &stores {
                let old = values.column(column)?;
                let fits = values.is_within(value, values.range(old));
                guard = values.both(guard, fits);
            }
            for (column, value) in stores {
                let old = values.column(column)?;
                if value != old {
                    let so_far = changes.get(&column).copied().unwrap_or(old);
                    changes.insert(column, values.select(guard, value, so_far));
                }
            }
            self.has_round |= site.at.is_hop() && next.at.is_hop();
            goes_on = values.either(goes_on, guard);
        }
        Some(goes_on)
    }
}

/// Puts `own` in place of `all` where the condition holds, with both padded to one length.
fn overlay(values: &mut Values, condition: Id, own: &[Id], all: &mut Vec<Id>, padding: Id) {
    all.resize(all.len().max(own.len()), padding);
    for (index, so_far) in all.iter_mut().enumerate() {
        *so_far = values.select(condition, own.get(index).copied().unwrap_or(padding), *so_far);
    }
}

/// The roots of [`Code::classify`]. A lane's class is what its choice takes from the values that
/// cannot change while it stands, so lanes of one processor and class choose alike.
fn class(values: &Values, choices: &[Id]) -> Option<Vec<Id>> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Varies {
        ByProcessor,
        ByLane,
        InTime,
    }
    let mut varies = Vec::new();
    for value in values.all.keys() {
        let own = match value {
            Value::Column(Column::Node) => Varies::ByProcessor,
            Value::Column(_) => Varies::ByLane,
            Value::Scalar(_)
            | Value::Gather(Plane::Field(_) | Plane::Count(_) | Plane::Offer { .. }, _) => {
                Varies::InTime
            }
            _ => Varies::ByProcessor,
        };
        varies.push(value.operands().map(|id| varies[id]).fold(own, Varies::max));
    }
    let roots = [&choices[..1], &choices[2..]].concat();
    let needed = values.needed_by(&roots);
    let unsteady =
        values.all.keys().enumerate().filter(|&(id, _)| needed[id] && varies[id] == Varies::InTime);
    let taken = unsteady.flat_map(|(_, value)| value.operands()).chain(roots);
    let class: IndexSet<Id> = taken.filter(|&id| varies[id] == Varies::ByLane).collect();
    (varies[choices[1]] != Varies::InTime && class.len() <= CLASS_WORDS)
        .then(|| [choices[1]].into_iter().chain(class).collect())
}
