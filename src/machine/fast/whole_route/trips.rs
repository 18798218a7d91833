//! Packets on their way through the axes of a grid.

use crate::machine::base::simd::vectorised;
use fearless_simd::Level;

/// A packet between two axes.
#[derive(Clone, Copy, Debug, Default, bytemuck::Zeroable)]
pub struct Trip {
    pub packet: u32,
    pub node: u32,
    pub target: u32,
    /// The steps that it took to get to `node`.
    pub time: u32,
}

/// Trips by column, which is how vectors want them.
#[derive(Default)]
pub struct Trips {
    pub packets: Vec<u32>,
    pub nodes: Vec<u32>,
    pub targets: Vec<u32>,
    pub times: Vec<u32>,
}

impl Trips {
    pub fn len(&self) -> usize {
        self.packets.len()
    }

    pub fn columns(&mut self) -> [&mut Vec<u32>; 4] {
        [&mut self.packets, &mut self.nodes, &mut self.targets, &mut self.times]
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Trip> + Clone {
        let rows = self.packets.iter().zip(&self.nodes).zip(&self.targets).zip(&self.times);
        rows.map(|(((&packet, &node), &target), &time)| Trip { packet, node, target, time })
    }

    pub fn fill(&mut self, trips: &[Trip]) {
        vectorised!(Level::new(), _simd => {
            let [packets, nodes, targets, times] = self.columns().map(|column| {
                column.resize(trips.len(), 0);
                &mut column[..]
            });
            let rows = packets.iter_mut().zip(nodes).zip(targets).zip(times);
            for ((((packet, node), target), time), trip) in rows.zip(trips) {
                (*packet, *node, *target, *time) = (trip.packet, trip.node, trip.target, trip.time);
            }
        })
    }

    /// Empties `other` into this.
    pub fn append(&mut self, other: &mut Self) {
        self.columns().into_iter().zip(other.columns()).for_each(|(own, other)| own.append(other));
    }
}
