//! The longest queue in a block. No contest depends on loads, so they are counted afterwards, from
//! a record of who came and went, while the block is in cache.

use super::inside::History;
use super::parcel::{BLOCK_BITS, Cube};
use super::parcels::Parcels;
use crate::machine::fast::whole_route::Peak;
use crate::machine::state::packets::Load;

const NODES: usize = 1 << BLOCK_BITS;

/// The hops between one block and the others.
#[derive(Default)]
pub struct Border {
    /// Processors of the block.
    nodes: Vec<u16>,
    /// For each step with any: how many packets came in it, and how many go in the next.
    steps: Vec<(u32, [u32; 2])>,
}

impl Border {
    pub fn with_room(hops: usize) -> Self {
        Self { nodes: Vec::with_capacity(hops), steps: Vec::new() }
    }

    #[inline(always)]
    pub fn came(&mut self, step: u32, parcels: &Parcels) {
        self.note(step, 0, parcels);
    }

    /// After any that came in this step.
    #[inline(always)]
    pub fn going(&mut self, step: u32, parcels: &Parcels) {
        self.note(step, 1, parcels);
    }

    #[inline(always)]
    fn note(&mut self, step: u32, way: usize, parcels: &Parcels) {
        if parcels.is_empty() {
            return;
        }
        if self.steps.last().is_none_or(|last| last.0 != step) {
            self.steps.push((step, [0; 2]));
        }
        self.steps.last_mut().into_iter().for_each(|last| last.1[way] = parcels.len() as u32);
        parcels.map_onto(
            &mut self.nodes,
            #[inline(always)]
            |parcel| parcel.at() as u16,
        );
    }
}

pub fn peak(
    cube: Cube,
    first_node: u32,
    starting: &[Load],
    inside: &History,
    border: &Border,
) -> Peak {
    let mut loads = [0u32; NODES];
    let flips: [usize; 16] = std::array::from_fn(|dimension| 1 << dimension);
    loads.iter_mut().zip(starting).for_each(|(own, load)| *own = load.packets);
    let (mut peak, mut nodes, mut steps) = (Peak::default(), &border.nodes[..], &border.steps[..]);
    let mut next = Some(0);
    while let Some(step) = next {
        let counts = steps.first().filter(|it| it.0 == step).map(|it| it.1);
        steps = &steps[usize::from(counts.is_some())..];
        let [came, going] = counts
            .unwrap_or_default()
            .map(|count| nodes.split_off(..count as usize).unwrap_or_default());
        let ([hops, _], mut fullest) = (inside.during(step), 0);
        let (hops, from) =
            (&inside.hops[hops], |link: u16| usize::from(link) & cube.last_node() as usize);
        hops.iter().for_each(|&link| loads[from(link) % NODES] -= 1);
        let mut arrive = |at: usize| {
            loads[at % NODES] += 1;
            fullest = fullest.max(loads[at % NODES]);
        };
        hops.iter().for_each(|&link| {
            arrive(from(link) ^ flips[usize::from(link) >> cube.block_bits & 15])
        });
        came.iter().for_each(|&at| arrive(at.into()));
        if fullest > peak.packets {
            let at = loads.iter().position(|&load| load == fullest).unwrap_or(0);
            peak = Peak { packets: fullest, step, node: first_node | at as u32 };
        }
        going.iter().for_each(|&at| loads[usize::from(at) % NODES] -= 1);
        next = if step < inside.steps() { Some(step + 1) } else { steps.first().map(|it| it.0) };
    }
    peak
}
