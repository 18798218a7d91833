//! How many packets cross each link. That depends on their paths, and not on when they take them.

use super::Departure;
use super::line::Lines;
use crate::ir::{Map, Word};
use crate::machine::state::World;

/// `paths` has where each packet started, and its target.
pub fn add(world: &mut World, departure: &Departure, map: &Map, mut paths: Vec<[u32; 2]>) {
    let packets = world.state.packets.clone();
    for leg in &departure.legs {
        if map.topology.is_grid() {
            let lines = Lines { departure, packets: &packets, axis: &map.axes[leg.axis], leg };
            along_lines(world, lines, &mut paths);
            continue;
        }
        let bit = 1 << leg.axis;
        for [node, _] in paths.iter_mut().filter(|[node, target]| (node ^ target) & bit != 0) {
            world.add_link_load(*node, leg.axis as Word, 1);
            *node ^= bit;
        }
    }
}

/// Also takes each packet to the end of this leg.
fn along_lines(world: &mut World, lines: Lines, paths: &mut [[u32; 2]]) {
    let (axis, side) = (lines.axis, lines.axis.side);
    // By direction, line and position: how many more packets leave there than leave the one before.
    let mut rises = [(); 2].map(|()| vec![0i64; world.program().topology.size()]);
    for [node, target] in paths {
        let [from, to] = [*node, *target].map(|it| axis.position(it));
        let (hops, minus) = Map::way(lines.leg, side, from, to);
        let rises = &mut rises[usize::from(minus)][(axis.line(*node) * side) as usize..];
        let start = lines.oriented(from, minus);
        rises[start as usize] += 1;
        rises[0] += i64::from(start + hops >= side);
        rises[((start + hops) % side) as usize] -= 1;
        *node = *node - from * axis.stride + to * axis.stride;
    }
    for (rises, minus) in rises.iter().zip([false, true]) {
        let link = 2 * lines.leg.axis as Word + Word::from(minus);
        for (line, rises) in (0..).zip(rises.chunks(side as usize)) {
            let mut load = 0;
            for (position, rise) in (0..).zip(rises) {
                load += rise;
                let node = axis.origin(line) + lines.oriented(position, minus) * axis.stride;
                world.add_link_load(node, link, load as u64);
            }
        }
    }
}
