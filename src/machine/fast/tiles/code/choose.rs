//! What lanes ask for: their seats, their rank, and the class of those that ask alike.

use super::inputs::{Column, Plane};
use super::values::{FALSE, Id, TRUE, Value, Values};
use super::{CLASS_WORDS, Compiler, NO_SEAT, UNSOUND};
use crate::ir::{Binary, NO_LINK, Range};
use crate::machine::rules::Kernel;
use crate::machine::verbs::route::plan::Motion;
use crate::machine::verbs::route::traveller::Site;
use indexmap::IndexSet;

/// What the lanes of all sites ask for.
pub struct Choices {
    /// Its lower 32 bits and the others, as far as they are not zero.
    pub rank: Vec<Id>,
    /// In turn.
    pub seats: Vec<Id>,
    pub drawn: Id,
}

/// What the lanes of one site ask for.
struct Request {
    /// Its outputs are the priority.
    evaluated: Evaluated,
    /// Each with whether it is there.
    links: Vec<(Id, Id)>,
}

struct Evaluated {
    is_sound: Id,
    outputs: Vec<Id>,
    drawn: Id,
}

impl Compiler<'_, '_> {
    pub(super) fn choose(&mut self) -> Option<Choices> {
        let (mut is_sound, mut drawn) = (TRUE, FALSE);
        let (mut priority, mut seats) = (Vec::new(), Vec::new());
        let no_seat = self.follower.values.constant(NO_SEAT.into());
        for place in 0..self.sites.len() {
            let (site, is_here) = self.turn_to(place)?;
            let Request { evaluated, links } = self.request(site)?;
            let (values, network) = (&mut *self.follower.values, self.follower.network);
            let mut asked = Vec::new();
            for (link, is_there) in links {
                let seat = network.seat(values, self.here, link);
                asked.push(values.select(is_there, seat, no_seat));
            }
            // The first site stands for all that are not the others.
            let is_here = if place == 0 { TRUE } else { is_here };
            is_sound = values.select(is_here, evaluated.is_sound, is_sound);
            drawn = values.select(is_here, evaluated.drawn, drawn);
            overlay(values, is_here, &evaluated.outputs, &mut priority, FALSE);
            overlay(values, is_here, &asked, &mut seats, no_seat);
        }
        seats.resize(seats.len().max(1), no_seat);
        let values = &mut *self.follower.values;
        let unsound = values.constant(UNSOUND.into());
        seats[0] = values.select(is_sound, seats[0], unsound);
        Some(Choices { rank: rank(values, &priority)?, seats, drawn })
    }

    fn request(&mut self, site: &Site) -> Option<Request> {
        let (network, mut left) = (self.follower.network, TRUE);
        let (way, ends) = match &site.at.motion {
            Motion::Toward(legs) => {
                let ends = [self.here, self.follower.values.column(Column::Target)?];
                let link;
                (link, left) = network.course(self.follower.values, legs, ends)?;
                let way = Evaluated { is_sound: TRUE, outputs: Vec::new(), drawn: FALSE };
                (way, vec![(link, self.here)])
            }
            Motion::Hop(kernel) => {
                let way = self.evaluate(site, kernel, left)?;
                let ends = vec![(way.outputs[0], way.outputs[1])];
                (way, ends)
            }
            Motion::Choose { options, .. } => {
                let (way, mut ends) = (self.evaluate(site, options, left)?, Vec::new());
                for option in way.outputs[1..].chunks(3) {
                    // Without buffers, a link has one channel.
                    (option[1..] == [FALSE, TRUE]).then_some(())?;
                    let far = network.neighbour(self.follower.values, self.here, option[0]);
                    ends.push((option[0], far));
                }
                (way, ends)
            }
            _ => return None,
        };
        let priority = self.evaluate(site, &site.at.priority.kernel, left)?;
        // Only a priority that is contested gets to draw.
        (priority.drawn == FALSE).then_some(())?;

        let values = &mut *self.follower.values;
        let (mut is_sound, mut links) = (values.both(way.is_sound, priority.is_sound), Vec::new());
        for (link, far) in ends {
            let (is_there, stays) = (values.sure(Binary::Le, FALSE, far), values.is(link, NO_LINK));
            if !matches!(site.at.motion, Motion::Choose { is_list: true, .. }) {
                let is_allowed = values.either(is_there, stays);
                is_sound = values.both(is_sound, is_allowed);
            }
            links.push((link, is_there));
        }
        Some(Request { evaluated: Evaluated { is_sound, drawn: way.drawn, ..priority }, links })
    }

    /// Of a kernel without effects.
    fn evaluate(&mut self, site: &Site, kernel: &Kernel, left: Id) -> Option<Evaluated> {
        let mut path = self.start(site, kernel, TRUE, self.here)?;
        path.vars.extend(kernel.locals.get(&site.at.priority.left).map(|&var| (var, left)));
        let (_, path) = self.follower.follow(kernel, 0, path).pop()?;
        let outputs = kernel.outputs.iter().map(|&var| path.var(var)).collect();
        Some(Evaluated { is_sound: path.guard, outputs, drawn: path.drawn })
    }
}

/// One number that orders as the priority does, if it fits a word.
fn rank(values: &mut Values, priority: &[Id]) -> Option<Vec<Id>> {
    let packed = priority.iter().try_fold(FALSE, |rank, &part| {
        let Range { least, most } = values.range(part);
        let earlier = values.with(Binary::Mul, rank, most.checked_sub(least)?.checked_add(1)?)?;
        let part = values.with(Binary::Sub, part, least)?;
        values.binary(Binary::Add, earlier, part)
    });
    let rank = packed.or(priority.first().copied().filter(|_| priority.len() == 1))?;
    // An output keeps the low half.
    let upper = values.sure_with(Binary::Shr, rank, 32);
    Some(match (rank, upper) {
        (FALSE, _) => vec![],
        (_, FALSE) => vec![rank],
        _ => vec![rank, upper],
    })
}

/// Puts `own` in place of `all` where the condition holds, with both padded to one length.
fn overlay(values: &mut Values, condition: Id, own: &[Id], all: &mut Vec<Id>, padding: Id) {
    all.resize(all.len().max(own.len()), padding);
    for (index, so_far) in all.iter_mut().enumerate() {
        *so_far = values.select(condition, own.get(index).copied().unwrap_or(padding), *so_far);
    }
}

impl Choices {
    /// The rank and then the class, if lanes keep those while they wait. A lane's class is what its
    /// choice takes from the values that cannot change while it stands, so lanes of one processor and
    /// class choose alike.
    pub fn rank_and_class(&self, values: &Values) -> Option<Vec<Id>> {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        enum Varies {
            ByProcessor,
            ByLane,
            InTime,
        }
        (self.drawn == FALSE).then_some(())?;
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
        let needed = values.needed_by(&self.seats);
        let unsteady = (0..needed.len()).filter(|&id| needed[id] && varies[id] == Varies::InTime);
        let taken =
            unsteady.flat_map(|id| values.value(id).operands()).chain(self.seats.iter().copied());
        let class: IndexSet<Id> = taken.filter(|&id| varies[id] == Varies::ByLane).collect();
        let fits = class.len() <= CLASS_WORDS
            && class.iter().all(|&id| values.range(id).lane_bits() <= 32);
        let is_steady = self.rank.iter().all(|&digit| varies[digit] != Varies::InTime);
        (fits && is_steady).then(|| self.rank.iter().copied().chain(class).collect())
    }
}
