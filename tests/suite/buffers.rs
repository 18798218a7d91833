//! Choices among links, buffers and deadlock, and routes that take packets as they come.

use crate::support::{column, run_source};
use meshlang::machine::Machine;

const TRIP: &str = "route p in q flits flits { toward p.dest channel lanes priority oldest; land; p.arrival = now }";

/// Declares a machine, and packets from and to these processors.
fn with_packets(machine: &str, packets: &[(u32, u32)], code: &str) -> String {
    format!(
        "machine {machine}
        record Packet {{ dest: node, number: int, arrival: int }}
        queue q: Packet
        each {{
          for (number, (from, to)) in [(i, {packets:?}[i]) for i in 0..{}] {{
            if id == from {{ push(q, Packet(dest: to, number: number, arrival: 0)) }}
          }}
        }}
        {code}",
        packets.len()
    )
}

fn run(text: &str) -> Machine {
    run_source(text, &[]).unwrap_or_else(|error| panic!("{error}"))
}

fn refused(text: &str, why: &str) {
    let error = run_source(text, &[]).err().unwrap_or_else(|| panic!("it runs:\n{text}"));
    assert!(error.message().contains(why), "`{why}` is not in:\n{error}");
}

#[test]
fn worms_arrive_when_they_should() {
    let arrive = |packets: &[(u32, u32)],
                  [channels, buffer, flits]: [u32; 3],
                  times: &[i64],
                  flit_hops: u64| {
        let machine = format!("mesh(4, 4, buffer: {buffer}, channels: {channels})");
        let code = format!(
            "const flits = {flits}\nconst lanes = 0..{channels}\n{TRIP}\ncheck all(p.arrival == {times:?}[p.number] for p in q)"
        );
        let machine = run(&with_packets(&machine, packets, &code));
        assert!(machine.observations().checks[0].ok, "{packets:?}");
        assert_eq!(machine.figures().flit_hops, flit_hops);
    };
    arrive(&[(0, 15)], [1, 2, 4], &[9], 24);
    arrive(&[(0, 15)], [1, 1, 4], &[12], 24);
    arrive(&[(5, 5), (0, 1), (0, 4)], [1, 2, 4], &[0, 4, 8], 8);
    arrive(&[(0, 3), (1, 3)], [1, 2, 4], &[9, 5], 20);
    arrive(&[(0, 3), (1, 3)], [2, 2, 4], &[6, 9], 20);
}

/// Four worms round a ring, each two links on, and something beside them.
fn ring(travel: &str, beside: &str) -> String {
    let code = format!(
        "var way = 0\ntogether {{ route p in q flits 4 {{ {travel} }} }} and {{ {beside} }}"
    );
    with_packets("torus(4, buffer: 2, channels: 2)", &[(0, 2), (1, 3), (2, 0), (3, 1)], &code)
}

#[test]
fn a_deadlock_names_its_circle_whatever_else_runs() {
    for beside in ["", "wait 1000"] {
        refused(&ring("toward p.dest", beside), "after step 3: deadlock: 4 buffers");
    }
    refused(&ring("toward p.dest", ""), "packet 1 at processor 2 waits for link `next`, channel 0");
    run(&ring("toward p.dest channel p.src / 2", ""));
}

#[test]
fn a_hop_that_may_choose_otherwise_is_no_deadlock_until_nothing_can_change() {
    let by_state = "repeat 2 { hop next channel way }";
    refused(&ring(by_state, ""), "after step 4: deadlock");
    assert!(run(&ring(by_state, "wait 200; each { way = 1 }")).now() > 200);
    assert!(run(&ring("repeat 2 { hop next channel int(now > 500) }", "")).now() > 500);
    refused(&ring("repeat 2 { hop next channel random(1) }", ""), "deadlock");
}

#[test]
fn packets_take_the_first_free_link_in_order_of_priority() {
    let code = "route p in q {
          let crossed = hop [north, east, south] priority p.number
          p.arrival = if crossed == east { 10 * now } else { now }
        }
        output seen = sum(p.arrival * 100 + p.number for p in q)";
    let machine = run(&with_packets("mesh(2, 2)", &[(0, 0); 3], code));
    assert_eq!(column(&machine, "seen"), [0, 1002 + 2000, 101, 0]);
}

#[test]
fn a_hop_without_a_link_stays_and_says_so_if_that_is_for_ever() {
    let trip = |hop| with_packets("mesh(2)", &[(0, 1)], &format!("route p in q {{ hop {hop} }}"));
    assert_eq!(run(&trip("if now < 5 { none } else { next }")).now(), 6);
    refused(&trip("[prev]"), "packet 0, now at processor 0, has no link to take");
    refused(&trip("none"), "has no link to take");
    refused(&trip("prev"), "there is no neighbour");
}

#[test]
fn an_ongoing_route_takes_what_comes_and_ends_with_the_other_branches() {
    let program = |clause| {
        with_packets("mesh(4)", &[(0, 3)], &format!("together {{ route p in q ongoing {clause} {{ toward p.dest; p.arrival = now }} }}
        and {{ wait 10; step {{ if id == 1 {{ push(q, Packet(dest: 3, number: 1, arrival: 0)) }} }} }}
        output arrivals = sum(p.arrival + 100 for p in q)"))
    };
    let machine = run(&program(""));
    assert_eq!((machine.now(), column(&machine, "arrivals")), (13, vec![0, 0, 0, 103 + 113]));
    assert_eq!(column(&run(&program("lasting 12")), "arrivals"), [0, 0, 100, 103]);
}

#[test]
fn misuse_is_refused_with_its_cause() {
    let route = |machine, route| with_packets(machine, &[(0, 1)], &format!("route p in q {route}"));
    for code in ["flits 2 {}", "{ land }", "{ toward p.dest channel 0 }", "{ hop [(next, 0)] }"] {
        refused(&route("mesh(2)", code), "needs a machine with buffers");
    }
    for (code, why) in [
        ("{ toward p.dest channel 1 }", "there is no channel 1"),
        ("{ hop next channel 0..0 }", "cannot take channels 0..0"),
        ("flits 0 {}", "cannot be 0 flits long"),
        ("bundles 2 by 0 {}", "has no `bundles`"),
    ] {
        refused(&route("mesh(2, buffer: 1)", code), why);
    }
    refused("machine mesh(2, channels: 2)", "`channels` needs `buffer`");
    refused("machine hypercube(2, ports: one, buffer: 2)", "buffers need all ports");
    refused("machine mesh(2, buffer: 2, channels: 65)", "the limit is 64 channels");
}

#[test]
fn the_new_words_are_still_names() {
    let code = "figure flit_hops = 1
        let (land, oldest, flits, ongoing, flit_hops) = (1, 2, 3, 4, 5)
        fn hop(x) { x }
        route p in q {
          let channel = hop(land)
          toward p.dest priority oldest
          channel = channel + flits + ongoing + flit_hops
          p.arrival = channel
        }
        output arrivals = sum(p.arrival for p in q)";
    assert_eq!(column(&run(&with_packets("mesh(2)", &[(0, 1)], code)), "arrivals"), [0, 13]);
}

#[test]
fn a_head_that_waits_sees_another_branch_change_its_priority() {
    let code = "var sign = 1
        together {
          route p in q flits 8 {
            toward node_of(4)
            toward p.dest priority sign * p.number
            p.arrival = now
          }
        } and {
          wait 3
          step { sign = -1 }
        }
        check all(p.arrival == 1 + 8 * p.number for p in q)";
    run(&with_packets("mesh(3, 3, buffer: 8)", &[(4, 5), (1, 5), (3, 5)], code));
}
