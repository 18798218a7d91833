use super::{figure, for_all, parameter, read_queue, write_queue};
use crate::support::{Folder, mesh, report};
use proptest::prelude::*;
use serde_json::Value;

/// A router at a small size: its arguments, its processors, and the packets that each may send.
const ROUTERS: [(&str, usize, usize); 12] = [
    ("kkr_quarters -p n=12", 144, 1),
    ("kkr_band -p n=7", 49, 1),
    ("kkr_torus -p n=10", 100, 1),
    ("suel_route -p n=8", 64, 1),
    ("suel_route -p n=16", 256, 1),
    ("suel_route_band -p n=16", 256, 1),
    ("suel_route_22 -p n=16", 256, 2),
    ("suel_route_torus -p n=16", 256, 1),
    ("suel_route_3d -p n=8", 512, 1),
    ("suel_route_rd -p r=3 -p n=8", 512, 1),
    ("kk_route -p n=8 -p k=8", 64, 8),
    ("kk_route -p n=16 -p k=3 -p b=4", 256, 3),
];

const HARD_PATTERNS: [&str; 4] = ["random", "transpose", "bitrev", "reverse"];

/// Routes (source, destination) pairs, and holds the output file against them.
fn route(router: &str, packets: &[(usize, usize)]) -> Value {
    let folder = Folder::new();
    write_queue(&folder, "dest", packets);
    let report = folder.report(&format!("{router} --input in.csv --output out.csv"));
    let mut delivered = read_queue(&folder);
    delivered.sort_by_key(|&[_, id, _]| id);
    let wanted = packets.iter().enumerate().map(|(id, &(_, dest))| [dest, id, dest]);
    assert_eq!(delivered, wanted.collect::<Vec<_>>(), "{router}");

    let clock = figure(&report, "local_steps") + figure(&report, "long_range_steps");
    assert_eq!(clock, figure(&report, "steps"), "{router}");
    assert_eq!(figure(&report, "random_draws") > 0, router.starts_with("kkr"), "{router}");
    report
}

/// Relations in which every processor sends and receives `per` packets, in a random order.
fn relations(processors: usize, per: usize) -> impl Strategy<Value = Vec<(usize, usize)>> {
    let places: Vec<usize> = (0..processors * per).map(|place| place / per).collect();
    let shuffled = || Just(places.clone()).prop_shuffle();
    (shuffled(), shuffled()).prop_map(|(sources, dests)| sources.into_iter().zip(dests).collect())
}

#[test]
fn full_and_partial_relations_are_delivered() {
    for (router, processors, per) in ROUTERS {
        for_all(1, (relations(processors, per), 1..processors * per), |(packets, kept)| {
            route(router, &packets);
            route(router, &packets[..kept]);
        });
    }
}

#[test]
fn traffic_that_crowds_a_few_processors_is_delivered() {
    for (router, processors, per) in ROUTERS {
        for_all(1, (relations(processors, per), 1..4usize), |(mut packets, targets)| {
            packets.truncate(60);
            packets.iter_mut().for_each(|packet| packet.1 = packet.1 % targets * 17);
            route(router, &packets);
        });
    }
}

#[test]
fn four_dimensions_are_routed() {
    for_all(1, relations(4096, 1), |packets| {
        let report = route("suel_route_rd -p r=4 -p n=8", &packets);
        assert!(figure(&report, "long_range_steps") <= 5 * 8 + 4 * parameter(&report, "a"));
    });
}

#[test]
fn route_keeps_its_queues_short_on_the_worst_input_for_greedy_routing() {
    let n = 64;
    let sources = (0..n / 3).chain(n..n + 2 * n / 3);
    let packets: Vec<_> = sources.zip((0..n).rev().map(|row| row * n + n / 3)).collect();
    assert!(figure(&route("suel_route -p n=64", &packets), "max_queue") <= 9);

    let folder = Folder::new();
    write_queue(&folder, "dest", &packets);
    assert!(figure(&folder.report("greedy -p n=64 --input in.csv"), "max_queue") >= 39);
}

#[test]
fn packets_that_start_in_their_band_do_not_pile_up_behind_through_traffic() {
    let n = 64;
    let dest = |node: usize| {
        if (n / 4..3 * n / 4).contains(&(node / n)) { node } else { n * n - 1 - node }
    };
    let packets: Vec<_> = (0..n * n).map(|node| (node, dest(node))).collect();
    let report = route("suel_route -p n=64", &packets);
    assert!(figure(&report, "max_queue") <= 9);
    assert!(figure(&report, "max_turns") <= 3);
}

/// Holds a router to a bound on its long-range steps, in terms of n, a and b, and on its queues.
fn meets(router: &str, patterns: &[&str], steps: impl Fn(f64, f64, f64) -> f64, queue: usize) {
    for pattern in patterns {
        let report = report(&format!("{router} --pattern {pattern}"));
        let [n, a, b] = ["n", "a", "b"].map(|name| report["params"][name].as_f64().unwrap_or(0.0));
        let measured = (figure(&report, "long_range_steps"), figure(&report, "max_queue"));
        assert!(measured.0 as f64 <= steps(n, a, b), "{router} on {pattern}: {measured:?}");
        assert!(measured.1 <= queue, "{router} on {pattern}: {measured:?}");
    }
}

#[test]
fn the_randomized_routers_meet_their_bounds() {
    meets("kkr_quarters -p n=64", &HARD_PATTERNS, |n, _, _| 2.05 * n, 16);
    meets("kkr_band -p n=64", &HARD_PATTERNS, |n, _, _| 2.05 * n, 16);
    meets("kkr_torus -p n=64", &HARD_PATTERNS, |n, _, _| 1.15 * n, 14);
}

#[test]
fn the_two_dimensional_routers_meet_their_bounds() {
    meets("suel_route -p n=64", &HARD_PATTERNS, |n, a, b| 2.0 * n + a + 2.0 * b, 9);
    meets("suel_route_band -p n=64", &HARD_PATTERNS, |n, a, _| 2.0 * n + a, 13);
    meets("suel_route_22 -p n=64", &HARD_PATTERNS, |n, a, _| 2.0 * n + a, 13);
    meets("suel_route_torus -p n=64", &HARD_PATTERNS, |n, a, _| n + 1.5 * a, 15);
}

#[test]
fn the_three_dimensional_router_meets_its_bound() {
    meets("suel_route_3d -p n=16", &["random", "reverse"], |n, a, _| 3.0 * n + 2.0 * a, 13);
}

#[test]
fn k_k_routing_meets_the_bisection_bound() {
    meets("kk_route -p n=32 -p k=8", &["random", "reverse"], |n, _, _| 0.52 * 8.0 * n, 28);
}

#[test]
fn local_steps_grow_with_the_blocks_and_not_with_the_mesh() {
    let local = |n: usize| {
        let report = report(&format!("suel_route -p n={n} -p a=8 -p b=8 --pattern identity"));
        figure(&report, "local_steps")
    };
    assert!(local(64) <= local(32) + 8);
    assert!(local(32) <= 25 * 8 + 20 * 8);
}

#[test]
fn other_sizes_are_refused_with_the_nearest_that_work() {
    mesh("run suel_route -p n=24").exits(2).says("16 and 32");
    mesh("run suel_route -p n=4").exits(2).says("works is 8");
    mesh("run suel_route -p n=64 -p b=32").exits(2).says("works is 16");
    mesh("run suel_route_torus -p n=0").exits(2).says("works is 8");
    mesh("run kkr_quarters -p n=10").exits(2).says("8 and 12");
    mesh("run kk_sort -p n=64 -p b=8").exits(2).says("works is 16");
    mesh("run schnorr_shamir -p n=100").exits(2).says("64 and 128");
}

#[test]
fn a_second_packet_at_one_source_is_refused_with_a_way_out() {
    let folder = Folder::new();
    write_queue(&folder, "dest", &[(3, 4), (3, 5)]);
    folder.mesh("run suel_route -p n=8 --input in.csv").exits(1).says("kk_route");
}
