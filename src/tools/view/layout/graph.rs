//! Places for the processors of a graph: those that its program gives, or else those that forces find.

use crate::ir::Graph;
use crate::picture::Point;
use fjadra::{Collide, Link, ManyBody, Node, PositionX, PositionY, SimulationBuilder};
use std::collections::VecDeque;

/// The distance between the centres of two processors that stand close.
const SPACING: f64 = 1.6;
/// A picture is stretched until its long side is at most this many times its short one.
const MAX_ASPECT: f64 = 2.5;
/// The length of a link for which the library's forces are tuned.
const LINK: f64 = 30.0;
/// Rounds of forces, times processors and links: about a second's work.
const MAX_EFFORT: usize = 2_000_000;
const MAX_ROUNDS: usize = 300;
/// Fewer rounds would only stir the first guess up.
const MIN_ROUNDS: usize = 20;

pub fn places(graph: &Graph) -> Vec<Point> {
    let mut places = if graph.places.is_empty() { settle(graph) } else { graph.places.clone() };
    // Each axis is first brought into 0..=1, which also tames numbers of any size.
    let mut sides = [0.0; 2];
    for axis in 0..2 {
        let halves = || places.iter().map(|place| place[axis] / 2.0);
        let low = halves().fold(f64::MAX, f64::min);
        sides[axis] = halves().fold(f64::MIN, f64::max) - low;
        for place in &mut places {
            place[axis] = (place[axis] / 2.0 - low) / sides[axis].max(f64::MIN_POSITIVE);
        }
    }
    let longest = sides[0].max(sides[1]).max(f64::MIN_POSITIVE);
    let shape = sides.map(|side| (side / longest).max(1.0 / MAX_ASPECT));
    for place in &mut places {
        *place = [place[0] * shape[0], place[1] * shape[1]];
    }
    // A few that nearly touch must not shrink all others to dots.
    let gap = smallest_gap(&places).max(0.5 / places.len().min(1 << 16) as f64).min(1.0);
    let scale = SPACING / gap;
    places.iter().map(|place| place.map(|part| part * scale)).collect()
}

/// The least distance between two places that follow one another along either axis, or nearly so.
fn smallest_gap(places: &[Point]) -> f64 {
    const NEARBY: usize = 32;
    let mut least = f64::MAX;
    for axis in 0..2 {
        let mut sorted = places.to_vec();
        sorted
            .sort_by(|a, b| a[axis].total_cmp(&b[axis]).then(a[1 - axis].total_cmp(&b[1 - axis])));
        for (k, a) in sorted.iter().enumerate() {
            let gaps =
                sorted[k + 1..].iter().take(NEARBY).map(|b| libm::hypot(a[0] - b[0], a[1] - b[1]));
            least = gaps.filter(|&gap| gap > 0.0).fold(least, f64::min);
        }
    }
    least
}

/// Links pull, and processors push each other away.
fn settle(graph: &Graph) -> Vec<Point> {
    let start = first_guess(graph);
    let rounds = (MAX_EFFORT / (graph.size() + graph.arcs() / 8)).min(MAX_ROUNDS);
    if rounds < MIN_ROUNDS {
        return start;
    }
    let links = (0..graph.size()).flat_map(|near| {
        let fars = graph.neighbours(near as u32).iter().map(|&far| far as usize);
        fars.filter(move |&far| graph.directed || near < far).map(move |far| (near, far))
    });
    let mut simulation = SimulationBuilder::default()
        .with_alpha_decay(1.0 - libm::pow(0.001, 1.0 / rounds as f64))
        .build(start.iter().map(|&[x, y]| Node::default().position(x, y)))
        .add_force("links", Link::new(links).distance(LINK))
        .add_force("charge", ManyBody::new().strength(-LINK))
        .add_force("room", Collide::new().radius(|_| 0.6 * LINK))
        // Parts that no link joins would drift apart.
        .add_force("x", PositionX::new().strength(0.01))
        .add_force("y", PositionY::new().strength(0.01));
    simulation.tick(rounds);
    simulation.positions().collect()
}

/// Forces cannot undo a fold. So each axis starts from two processors that lie far apart, and
/// measures how much nearer a processor is to one than to the other.
fn first_guess(graph: &Graph) -> Vec<Point> {
    let size = graph.size();
    let farthest = |from: &[&Vec<u32>]| {
        let nearest = |&node: &usize| from.iter().map(|hops| hops[node]).min();
        distances(graph, (0..size).rev().max_by_key(nearest).unwrap_or(0))
    };
    let west = farthest(&[&distances(graph, 0)]);
    let east = farthest(&[&west]);
    let north = farthest(&[&west, &east]);
    let south = farthest(&[&west, &east, &north]);
    let place = |node: usize| {
        // A spiral parts those that would share a place.
        let (sin, cos) = libm::sincos(2.4 * node as f64);
        let stray = (node as f64 / size as f64).sqrt();
        let x = f64::from(west[node]) - f64::from(east[node]) + stray * cos;
        let y = f64::from(north[node]) - f64::from(south[node]) + stray * sin;
        [x * LINK, y * LINK]
    };
    (0..size).map(place).collect()
}

/// In hops along links either way; zero where there is no path.
fn distances(graph: &Graph, from: usize) -> Vec<u32> {
    let mut hops = vec![0; graph.size()];
    let mut frontier = VecDeque::from([from as u32]);
    while let Some(node) = frontier.pop_front() {
        for &next in graph.neighbours(node).iter().chain(graph.predecessors(node)) {
            if hops[next as usize] == 0 && next as usize != from {
                hops[next as usize] = hops[node as usize] + 1;
                frontier.push_back(next);
            }
        }
    }
    hops
}
