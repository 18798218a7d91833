//! The inputs of lane code, as the run has them.

use super::code::inputs::{Column, Input, Plane, Scalar};
use super::code::passes::{Bound, Passes, PlaneWords};
use super::links::LinkTable;
use crate::ir::{Expr, Range, Slot, Word};
use crate::machine::rules::arithmetic::bounds;
use crate::machine::state::World;
use crate::machine::state::packets::MAX_PACKETS;
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::Motion;

pub struct Reader<'a> {
    pub world: &'a World,
    pub router: &'a Router,
    pub links: &'a LinkTable,
    pub are_planes_sound: bool,
}

impl<'a> Reader<'a> {
    pub fn bind(&self, passes: &'a Passes) -> Bound<'a> {
        let scalars = passes.scalars.iter().map(|&scalar| self.scalar(scalar) as i32).collect();
        let planes = passes.planes.iter().map(|&plane| self.plane(plane)).collect();
        Bound { passes, scalars, planes }
    }

    fn scalar(&self, scalar: Scalar) -> Word {
        match scalar {
            Scalar::Now => self.world.state.now as Word,
            Scalar::Register(register) => self.world.state.registers[register.index()],
            Scalar::ArePlanesSound => self.are_planes_sound.into(),
        }
    }

    fn plane(&self, plane: Plane) -> PlaneWords<'a> {
        match plane {
            Plane::Field(field) => PlaneWords::Wide(&self.world.state.fields[field.index()]),
            Plane::Table(table) => PlaneWords::Wide(&self.world.program.tables[table.index()]),
            Plane::Count(queue) => PlaneWords::Counts(self.world.state.packets.counts(queue)),
            Plane::Offer { route, offer } => {
                PlaneWords::Wide(self.router.routes[route].offers.words(offer))
            }
            Plane::LinkRows => PlaneWords::Narrow(&self.links.rows),
            Plane::LinkOffsets => PlaneWords::Narrow(&self.links.offsets),
        }
    }

    /// The range of an input now. A column's is that of the messages which ask for links.
    pub fn measure(&self, sites: &[u32], input: Input) -> Range {
        let size = self.links.rows.len();
        let counts = Range { least: 0, most: self.world.tally.figures.max_queue as Word };
        let plane = match input {
            Input::Column(Column::Packet) => return Range::below(MAX_PACKETS),
            Input::Column(Column::Node | Column::Target) => return Range::below(size),
            Input::Column(Column::Moved) => return Range::below(1 << 31),
            Input::Column(Column::Seat) => {
                return Range::below(size * self.links.width).join(Range::of(-1));
            }
            Input::Column(Column::Site) => return Range::below(sites.len()),
            Input::Column(it) => {
                let word = |packet| Range::of(column(self.world, self.router, sites, it, packet));
                return self.router.askers().map(word).fold(Range::of(0), Range::join);
            }
            Input::Scalar(Scalar::ArePlanesSound) => return Range::BOOL,
            Input::Scalar(scalar) => return Range::of(self.scalar(scalar)),
            Input::Plane(Plane::Offer { route, offer }) => match &self.router.routes[route] {
                route if route.offers.has_failed(offer) => return Range::ANY,
                route if matches!(route.plan.offers[offer].0, Expr::Count(_)) => return counts,
                _ => Plane::Offer { route, offer },
            },
            Input::Plane(plane) => plane,
        };
        match self.plane(plane) {
            PlaneWords::Counts(_) => counts,
            PlaneWords::Narrow(words) => {
                words.iter().fold(Range::of(0), |all, &word| all.join(Range::of(word.into())))
            }
            PlaneWords::Wide(words) => {
                let (least, most) = bounds(words);
                Range { least: least.min(0), most: most.max(0) }
            }
        }
    }
}

/// What a message brings to a column, as it becomes a lane.
#[inline]
pub fn column(world: &World, router: &Router, sites: &[u32], column: Column, packet: u32) -> Word {
    let (packets, travellers) = (&world.state.packets, &router.travellers);
    let traveller = &travellers[packet];
    match column {
        Column::Packet => packet.into(),
        Column::Serial => traveller.serial.into(),
        Column::Node => traveller.node.into(),
        Column::Moved | Column::Seat => 0,
        Column::Site => sites.iter().position(|&site| site == traveller.site).unwrap_or(0) as Word,
        Column::Target => match travellers.site(packet).at.motion {
            Motion::Toward(_) => traveller.target.into(),
            _ => 0,
        },
        Column::Local(local) => {
            let index = travellers.site(packet).live().iter().position(|&live| live == local);
            index.map_or(0, |index| travellers.locals.row(packet)[index])
        }
        Column::Part(Slot::Column(column)) => packets.columns[column][packet as usize],
        Column::Part(Slot::Id) => packets.id[packet as usize].into(),
        Column::Part(Slot::Src) => packets.src[packet as usize].into(),
    }
}
