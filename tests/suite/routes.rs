//! What `route` means on each machine, and that its fast paths change nothing.

mod fast_paths;
mod stuck;

use crate::support::{column, run_source};
use meshlang::machine::{Figures, Machine};

/// A program with one queue, in which packet i starts at processor `from` and is bound for `to`.
fn program(machine: &str, trips: &[(u32, u32)], code: &str) -> String {
    let push =
        |(from, to): &(u32, u32)| format!("  if id == {from} {{ push(q, Packet(dest: {to})) }}\n");
    let pushes: String = trips.iter().map(push).collect();
    format!(
        "machine {machine}\nrecord Packet {{ dest: node }}\nqueue q: Packet\neach {{\n{pushes}}}\n{code}\n"
    )
}

#[track_caller]
fn run(machine: &str, trips: &[(u32, u32)], code: &str) -> Machine {
    run_source(&program(machine, trips, code), &[])
        .unwrap_or_else(|error| panic!("{}", error.message()))
}

#[track_caller]
fn error(machine: &str, trips: &[(u32, u32)], code: &str) -> String {
    run_source(&program(machine, trips, code), &[]).err().expect("the run fails").message().into()
}

const GREEDY: &str = "route p in q { toward p.dest }";

#[track_caller]
fn steps_and_hops(machine: &str, trips: &[(u32, u32)], code: &str) -> (u64, u64) {
    let Figures { steps, hops, .. } = run(machine, trips, code).figures();
    (steps, hops)
}

/// When each processor last received a packet.
fn arrivals(machine: &str, trips: &[(u32, u32)], travel: &str) -> Vec<i64> {
    let code = format!("var time = 0\noutput time\nroute p in q {{ {travel}; time = now }}");
    column(&run(machine, trips, &code), "time")
}

#[test]
fn one_packet_takes_the_shortest_way() {
    for (machine, to, distance) in [
        ("mesh(8, 8)", 29, 8),
        ("torus(8, 8)", 29, 6),
        ("mesh(3, 4, 5)", 59, 9),
        ("hypercube(6)", 29, 4),
        ("complete(40)", 29, 1),
        // Row 4 needs the last level's cross link, and level 1 comes round one hop later.
        ("butterfly(3)", 13, 4),
    ] {
        assert_eq!(steps_and_hops(machine, &[(0, to)], GREEDY), (distance, distance), "{machine}");
    }
}

#[test]
fn the_priority_decides_and_then_the_serial() {
    let trips = [(0, 1), (0, 3), (0, 2)];
    assert_eq!(arrivals("mesh(4)", &trips, "toward p.dest"), [0, 3, 3, 3]);
    assert_eq!(arrivals("mesh(4)", &trips, "toward p.dest priority -left"), [0, 1, 3, 5]);
    assert_eq!(arrivals("mesh(4)", &trips, "toward p.dest priority 0"), [0, 1, 4, 4]);
    let wide = "toward p.dest priority (1 << 40, 0, 0, left)";
    assert_eq!(arrivals("mesh(4)", &trips, wide), [0, 3, 3, 3]);
}

#[test]
fn a_priority_is_evaluated_only_where_a_link_is_contested() {
    let code = "route p in q { toward p.dest priority 1 / (left - left) }";
    assert_eq!(steps_and_hops("mesh(4)", &[(0, 3), (1, 3)], code), (3, 5));
    assert!(error("mesh(4)", &[(0, 3), (0, 2)], code).contains("division by zero"));
}

#[test]
fn one_port_sends_and_receives_one_packet() {
    let (out, back) = ([(0, 1), (0, 2), (0, 4)], [(1, 0), (2, 0), (4, 0)]);
    assert_eq!(steps_and_hops("hypercube(3)", &out, GREEDY), (1, 3));
    assert_eq!(steps_and_hops("hypercube(3, ports: one)", &out, GREEDY), (3, 3));
    assert_eq!(steps_and_hops("hypercube(3, ports: one)", &back, GREEDY), (3, 3));
    assert_eq!(steps_and_hops("complete(5)", &back, GREEDY), (3, 3));
}

#[test]
fn a_weak_node_pays_for_decisions_packing_and_unpacking() {
    let weak = "hypercube(3, ports: weak)";
    assert_eq!(steps_and_hops(weak, &[(0, 7)], GREEDY), (4, 3));
    assert_eq!(steps_and_hops(weak, &[(0, 0)], GREEDY), (1, 0));
    // Three packings, two crossings of three steps, the last decision, three unpackings.
    let bundled = "route p in q bundles 4 by p.dest { toward p.dest }";
    assert_eq!(steps_and_hops(weak, &[(0, 3); 3], bundled), (13, 6));
    assert_eq!(steps_and_hops("hypercube(3)", &[(0, 3); 3], bundled), (6, 6));
}

#[test]
fn a_dilated_link_carries_several_packets() {
    assert_eq!(steps_and_hops("butterfly(3, dilation: 2)", &[(0, 1); 5], GREEDY), (3, 5));
}

#[test]
fn a_send_has_the_link_before_a_route() {
    let code = "queue r: Packet\neach { if id == 1 { push(r, Packet(dest: 2)) } }
        together { route p in q { toward p.dest } } and { step {}; step { for p in r { send p to next } } }";
    assert_eq!(steps_and_hops("mesh(4)", &[(0, 3)], code), (4, 4));
}

#[test]
fn lasting_takes_exactly_its_steps() {
    let code = |steps| format!("route p in q lasting {steps} {{ toward p.dest }}");
    let figures = run("mesh(4)", &[(0, 3)], &code(10)).figures();
    assert_eq!((figures.steps, figures.barriers), (10, 0));
    let late = error("mesh(4)", &[(0, 3)], &code(2));
    assert!(late.contains("packet 0 is still under way at processor 2"), "{late}");
}

#[test]
fn a_long_sleep_costs_nothing() {
    let code = "route p in q { wait while now < 1_000_000_000_000; toward p.dest }";
    assert_eq!(steps_and_hops("mesh(4)", &[(0, 3)], code), (1_000_000_000_003, 3));
}

#[test]
fn a_wait_sees_what_other_branches_and_packets_write() {
    let by_branch = "var go = false
        together { route p in q { wait while not go; toward p.dest } }
        and { repeat 5 { step {} }; each { go = true } }";
    assert_eq!(steps_and_hops("mesh(4)", &[(0, 3)], by_branch), (9, 3));
    let by_packet = "var go = false
        route p in q { if here == 0 { wait while not go }; toward p.dest; go = true }";
    assert_eq!(steps_and_hops("mesh(4)", &[(0, 3), (2, 0)], by_packet), (5, 5));
}

#[test]
fn limits_on_words_and_queues_are_enforced() {
    let words = error("mesh(4, words: 1)", &[(0, 3)], GREEDY);
    assert!(words.contains("in step 1: 2 words cross the link"), "{words}");
    let queue = error("mesh(9, queue: 1)", &[(0, 8), (8, 0)], GREEDY);
    assert!(queue.contains("in step 4: processor 4 holds 2 packets"), "{queue}");
}

#[test]
fn two_routes_cannot_take_one_packet() {
    let message =
        error("mesh(4)", &[(0, 3)], &format!("together {{ {GREEDY} }} and {{ {GREEDY} }}"));
    assert!(message.contains("two claims on packet 0"), "{message}");
}
