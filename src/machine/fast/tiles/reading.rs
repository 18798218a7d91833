//! The inputs of lane code, as the run has them.

use super::code::inputs::{Column, Input, MOST_DRAWS, Plane, Scalar};
use super::code::routine::{Bound, PlaneWords, Routine};
use super::layout::Layout;
use super::rows;
use crate::ir::{Expr, NO_LINK, Query, Range, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::Shown;
use crate::machine::rules::arithmetic::bounds;
use crate::machine::state::World;
use crate::machine::state::packets::MAX_PACKETS;
use crate::machine::vectors::lane::Buffer;
use crate::machine::verbs::route::Router;

/// The clock and the queues are given this much room at first, so that most runs need no new code.
const FIRST_STEPS: Threshold = Threshold::new(1 << 14, 2);
const FIRST_COUNTS: Threshold = Threshold::new(1 << 8, 2);

pub struct Reader<'a> {
    pub world: &'a World,
    pub router: &'a Router,
    pub layout: &'a Layout,
    pub are_planes_sound: bool,
}

impl<'a> Reader<'a> {
    /// `uniforms` is empty, or as this routine left it.
    pub fn bind(&self, routine: &'a Routine, uniforms: &'a mut Buffer) -> Bound<'a> {
        routine.fill(uniforms, &|scalar| self.scalar(scalar));
        let planes = routine.planes.iter().map(|&plane| self.plane(plane)).collect();
        Bound { routine, uniforms, planes, seed: self.world.settings.seed }
    }

    fn scalar(&self, scalar: Scalar) -> Word {
        match scalar {
            // Lanes may run on once the clock has advanced.
            Scalar::Now => self.world.time() as Word - 1,
            Scalar::Register(register) => self.world.state.registers[register.index()],
            Scalar::HasOffers(route) => (!self.router.routes[route].offers.is_empty()).into(),
            Scalar::ArePlanesSound => self.are_planes_sound.into(),
        }
    }

    fn plane(&self, plane: Plane) -> PlaneWords<'a> {
        match plane {
            Plane::Field(field) => PlaneWords::Wide(&self.world.state.fields[field.index()]),
            Plane::Table(table) => PlaneWords::Wide(&self.world.program.tables[table.index()]),
            Plane::Count(queue) => PlaneWords::Counts(self.world.state.packets.counts(queue)),
            Plane::Offer { route, offer } => match self.router.routes[route].offers.shown(offer) {
                Some(Shown::Words(words)) => PlaneWords::Wide(words),
                Some(Shown::Bytes(bytes)) => PlaneWords::Bytes(bytes),
                None => PlaneWords::Wide(&[]),
            },
            Plane::FarEnds => PlaneWords::Narrow(&self.layout.far_ends),
            Plane::Answers(query) => PlaneWords::Narrow(self.layout.answers(self.world, query)),
        }
    }

    /// The range of an input now. A column's is that of the messages which ask for links.
    pub fn measure(&self, sites: &[u32], input: Input) -> Range {
        let nodes = Range::below(self.world.program.topology.size());
        let longest = Range::of(self.world.tally.figures.max_queue as Word);
        let counts = Range::below(FIRST_COUNTS.get()).join(longest);
        let plane = match input {
            Input::Column(Column::Packet) => return Range::below(MAX_PACKETS),
            Input::Column(Column::Node | Column::Target) => return nodes,
            Input::Column(Column::Serial | Column::Moved) => return Range::below(1 << 31),
            Input::Column(Column::Draws | Column::Drawn) => return Range::below(MOST_DRAWS),
            Input::Column(Column::Seat) => {
                return Range::below(self.layout.seats_per_tile()).join(Range::of(-1));
            }
            Input::Column(Column::Site) => return Range::below(sites.len()),
            Input::Column(column) => {
                let askers: Vec<u32> = self.router.askers().collect();
                let words = &mut vec![0; askers.len()];
                let range = rows::read((self.world, self.router), sites, column, &askers, words);
                return range.unwrap_or(Range::of(0));
            }
            Input::Scalar(Scalar::Now) => {
                return Range::below(FIRST_STEPS.get()).join(Range::of(self.scalar(Scalar::Now)));
            }
            Input::Scalar(Scalar::HasOffers(_) | Scalar::ArePlanesSound) => return Range::BOOL,
            Input::Scalar(scalar) => return Range::of(self.scalar(scalar)),
            Input::Plane(Plane::Offer { route, offer }) => match &self.router.routes[route] {
                route if matches!(route.plan.offers[offer].0, Expr::Count(_)) => return counts,
                _ => Plane::Offer { route, offer },
            },
            Input::Plane(Plane::Answers(Query::Degree)) => {
                return Range::below(self.world.program.topology.links() + 1);
            }
            Input::Plane(Plane::Answers(_)) => {
                return Range { least: NO_LINK, most: self.layout.ports_and_names as Word };
            }
            Input::Plane(plane) => plane,
        };
        match self.plane(plane) {
            PlaneWords::Counts(_) => Range::below(MAX_PACKETS + 1),
            PlaneWords::Bytes(_) => counts,
            PlaneWords::Narrow(_) => nodes.join(Range::of(-1)),
            PlaneWords::Wide(words) => {
                let (least, most) = bounds(words);
                Range { least: least.min(0), most: most.max(0) }
            }
        }
    }
}
