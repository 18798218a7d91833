//! Every way to break the model, with the error that a user gets for it.

use crate::support::{Folder, run_source};

/// Each test runs a program that must stop with exit status 1, and snapshots it beside its error.
macro_rules! violations {
    ($($name:ident: $source:literal)*) => {$(
        #[test]
        fn $name() {
            let source = $source.trim_start().replace("\n        ", "\n");
            let ran = Folder::new().write("wrong.mesh", &source).mesh("run wrong.mesh").exits(1);
            insta::with_settings!({ omit_expression => true }, {
                insta::assert_snapshot!(format!("{source}\n\n{}", ran.stderr));
            });
        }
    )*};
}

violations! {
    reading_past_the_edge: "
        machine mesh(3, 3)
        var x = id
        step { x = x@east }"
    reading_out_of_a_view: "
        machine torus(4, 4)
        var x = id
        within blocks(2, 2) { step { x = x@south } }"
    sending_past_the_edge: "
        machine mesh(4)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"identity\")
        step { send q[0] to next }"
    hopping_past_the_edge: "
        machine mesh(2, 3)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"identity\")
        route p in q where id == 0 { repeat 3 { hop east } }"
    routing_out_of_a_view: "
        machine mesh(4, 4)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"reverse\")
        within blocks(2, 2) { route p in q { toward p.dest } }"

    two_packets_on_a_link: "
        machine torus(4)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"identity\", per: 2)
        step { for p in q { send p to next } }"
    more_packets_than_the_dilation: "
        machine butterfly(2, dilation: 2)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"identity\", per: 3)
        step { for p in q { send p to cross } }"
    one_packet_on_two_links: "
        machine torus(4)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"identity\")
        step { send q[0] to next; send q[0] to prev }"
    too_many_words_read: "
        machine torus(4, words: 2)
        var y = 0
        var x: [int; 3]
        step { y = sum(x[k]@next for k in 0..3) }"
    too_many_words_routed: "
        machine mesh(4, words: 2)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"reverse\")
        route p in q {
          let start = here
          toward p.dest
          toward start
        }"
    two_exchanges_on_a_link: "
        machine hypercube(2)
        var x = id
        var y = id
        together { exchange(x, link: dim(0), low: id % 2 == 0) }
        and { exchange(y, link: dim(0), low: id % 2 == 1) }"
    two_branches_changing_a_variable: "
        machine mesh(4)
        var x = 0
        together { step { x = 1 } } and { step { if id == 2 { x = 2 } } }"

    a_partner_that_points_elsewhere: "
        machine mesh(4)
        var x = id
        exchange(x, link: next, low: id % 2 == 0)"
    partners_that_are_both_low: "
        machine mesh(4)
        var x = id
        exchange(x, link: if id % 2 == 0 { next } else { prev }, low: id != 1)"
    partners_that_differ_on_a_swap: "
        machine hypercube(2)
        var x = id
        exchange(x, link: dim(1), low: id < 2, swap: id == 3)"
    more_packets_than_slots: "
        machine hypercube(1)
        record Item { key: int }
        input queue q: Item = pattern(\"random\", per: 3)
        exchange(q, link: dim(0), low: id == 0, by: p => p.key, slots: 2)"

    a_queue_over_the_limit: "
        machine mesh(4, 4, queue: 2)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"transpose\")
        route p in q { toward p.dest }"
    a_wait_that_never_ends: "
        machine mesh(3, 3)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"reverse\")
        var open = id != 6
        route p in q {
          toward p.dest
          wait while not open
        }"
    a_route_that_goes_in_circles: "
        machine torus(4)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"neighbor\")
        route p in q where id == 0 { while here != p.dest { repeat 2 { hop next } } }"
    a_packet_that_is_late: "
        machine mesh(6)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"reverse\")
        route p in q lasting 4 { toward p.dest }"

    two_sends_from_one_port: "
        machine hypercube(2, ports: one)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"identity\", per: 2)
        step { if id == 0 { send q[0] to dim(0); send q[1] to dim(1) } }"
    two_receives_at_one_port: "
        machine complete(4)
        record Packet { dest: node }
        input queue q: Packet = pattern(\"identity\")
        step { if id > 0 { send q[0] to to(0) } }"
    two_decisions_at_a_weak_node: "
        machine hypercube(2, ports: weak)
        var x = id
        step { x = x@dim(0) + x@dim(1) }"

    overflow: "
        machine torus(3, 3)
        var x = id
        repeat 40 { step { x += sum(x@l for l in links) } }"
    division_by_zero: "
        machine mesh(2, 3)
        var x = id
        step { x = 12 / (x - 4) }"
    an_index_outside_an_array: "
        machine mesh(4)
        var x: [int; 3]
        each { x[id] = 1 }"
    a_failed_check: "
        machine mesh(2, 3)
        var x = id
        check x < 4, \"x stays below 4\""

    a_concurrent_read: "
        machine pram(4, access: erew)
        shared cell[4]: int
        var x = 0
        step { x = cell[id] }
        step { x = cell[id / 2 + 1] }"
    a_concurrent_write: "
        machine pram(4, access: crew)
        shared cell[4]: int
        step { cell[min(id, 2)] = 1 }"
    common_writers_that_differ: "
        machine pram(4, access: common)
        shared cell[1]: int
        step { cell[0] = id / 3 }"
    a_second_read: "
        machine pram(4, access: crew)
        shared cell[4]: int
        var x = 0
        step { x = cell[id] + cell[0] }"
    a_second_write: "
        machine pram(2, access: crew)
        shared cell[4]: int
        step { cell[id] = 1; cell[id + 2] = 1 }"
    a_cell_outside_the_memory: "
        machine pram(4, access: crew)
        shared cell[4]: int
        step { cell[id + 1] = 1 }"
    a_multicast_with_two_unknown_terms: "
        machine pram(2, access: crew, cells: 1)
        shared channel[1]: int
        var x = 0
        step { if id == 0 { multicast [3, 5, 9] to channel[0] } }
        step { if id == 1 { x = decode(channel[0], [5]) } }"
}

#[test]
fn a_program_at_each_limit_runs() {
    let packets = "record Packet { dest: node }\ninput queue q: Packet = pattern(\"transpose\")";
    let full_queue =
        format!("machine mesh(4, 4, queue: 3)\n{packets}\nroute p in q {{ toward p.dest }}");
    assert_eq!(run_source(&full_queue, &[]).unwrap().figures().max_queue, 3);

    let on_time =
        format!("machine mesh(4, 4)\n{packets}\nroute p in q lasting 6 {{ toward p.dest }}");
    assert_eq!(run_source(&on_time, &[]).unwrap().figures().barriers, 0);

    let full_link =
        "machine torus(4, words: 3)\nvar x: [int; 3]\nstep { x[0] = sum(x[k]@next for k in 0..3) }";
    assert_eq!(run_source(full_link, &[]).unwrap().figures().max_words, 3);
}

/// Each test runs a program of `model/` that would gain something for free, and expects its refusal.
macro_rules! cheats {
    ($($name:ident: $exit:literal, $message:literal;)*) => {$(
        #[test]
        fn $name() {
            let source = include_str!(concat!("model/", stringify!($name), ".mesh"));
            Folder::new().write("cheat.mesh", source).mesh("run cheat.mesh").exits($exit).says($message);
        }
    )*};
}

cheats! {
    common_fields: 1, "write different values";
    edit_routed_packet: 1, "packet 0 leaves processor 1 with a change";
    edit_then_send: 1, "packet 0 leaves processor 1 with a change";
    free_prefix: 2, "no processor can know the `id`s";
    hop_reads_everyone: 2, "`@` in a `hop` needs a machine with all ports";
    one_port_by_if: 1, "receives from processors 1 and 2";
    queue_limit_in_rule: 1, "holds 100 packets";
    remote_lookup: 1, "2 words cross the link";
}

fn figures(source: &str) -> meshlang::machine::Figures {
    run_source(source, &[]).unwrap_or_else(|error| panic!("{error}")).figures()
}

#[test]
fn a_wait_ends_as_soon_whichever_way_the_packets_go() {
    for eastward in ["true", "false"] {
        let machine =
            run_source(include_str!("model/mirror_timing.mesh"), &[("eastward", eastward)]);
        assert_eq!(machine.unwrap().now(), 15);
    }
    // Each packet lets the one before it go.
    let chain = "machine mesh(1)
        record P { k: int }
        queue q: P = [P(k: k) for k in 0..5]
        var turn = 4
        route p in q { wait while turn != p.k; turn -= 1 }";
    assert_eq!(figures(chain).steps, 0);
}

#[test]
fn seeds_refute_a_program_that_counts_on_the_winner_of_an_arbitrary_write() {
    let folder = Folder::new();
    folder.write("last.mesh", include_str!("model/arbitrary_is_fixed.mesh"));
    folder.mesh("sweep last.mesh --seeds 3").exits(1);
    folder.mesh("hunt last.mesh --budget 20").exits(1);
    folder.write("winner.mesh", "machine pram(4, access: arbitrary); shared c[1]: int; step { c[0] = id }; figure winner = c[0]");
    let winner =
        |seed| folder.report(&format!("winner.mesh --seed {seed}"))["figures"]["winner"].as_u64();
    assert_eq!((0..20).map(winner).collect::<std::collections::BTreeSet<_>>().len(), 4);
}

#[test]
fn what_might_be_read_counts_as_sent() {
    let words = |code: &str| {
        let state =
            "machine mesh(4, 4); record P { dest: node }; input queue q: P = pattern(\"random\")";
        figures(&format!("{state}; var x = id; var y = 0; {code}")).max_words
    };
    assert_eq!(words("step { y = if x > 99 { x@east } else { y@east ?? 0 } }"), 2);
    // The neighbour knows where this processor is.
    assert_eq!(words("step { y = if id % 2 == 0 { x@east } else { y@east ?? 0 } }"), 1);
    assert_eq!(
        words("step { y = (x@east ?? 0) + (y@(if x > 99 { east } else { west }) ?? 0) }"),
        2
    );
    // Only the links that it chooses from, whatever their numbers.
    let other_axis = "step { y = (x@east ?? 0) + (y@(if x > 99 { south } else { north }) ?? 0) }";
    assert_eq!(words(other_axis), 1);
    assert_eq!(
        words("route p in q where row == 1 { hop if (x@north ?? 0) > 0 { north } else { south } }"),
        2
    );
}

#[test]
fn tags_count_as_words_where_they_must_travel() {
    let words = |code: &str| {
        let state =
            "machine mesh(4, 4); record P { dest: node }; input queue q: P = pattern(\"random\")";
        figures(&format!("{state}; queue r: P; var x = 0; {code}")).max_words
    };
    assert_eq!(words("route p in q { toward p.dest }; check all(p.id >= 0 for p in q)"), 2);
    assert_eq!(words("route p in q { if p.id % 2 == 0 { toward p.dest } }"), 2);
    assert_eq!(words("route p in q { toward p.dest; toward p.src }"), 3);
    assert_eq!(
        words("route p in q { toward p.dest; move p to r }; each { x = r[0].id + r[0].src }"),
        4
    );
    assert_eq!(
        words(
            "exchange(q, link: if col % 2 == 0 { east } else { west }, low: col % 2 == 0, by: p => p.id, slots: 1)"
        ),
        2
    );
}

#[test]
fn a_step_may_send_and_receive_at_once() {
    let line = "machine torus(4); record P { v: int, go: bool }; var x = id; queue r: P
        queue q: P = [P(v: 1, go: true), P(v: 2, go: false)]";
    for rule in [
        "x = x@prev; send q[0] to next",
        "push(q, P(v: x@prev)); send q[0] to next",
        "for p in q { if p.go { p.v += x; send p to next } else { p.go = x@prev > 0 } }",
        "for p in q { if p.go { send p to next } else if x@prev > 1 { drop p } }",
        "if x@prev > 0 { push(r, P()) }; send q[0] to next",
    ] {
        assert_eq!(figures(&format!("{line}; step {{ {rule} }}")).hops, 4, "{rule}");
    }
}

#[test]
fn branches_see_the_queues_as_they_were() {
    let source = "machine mesh(2); record P { v: int }; queue q: P = P(v: 1); var seen = 0
        together { step { q[0].v = 5; push(q, P(v: 7)) } } and { step { seen = sum(p.v for p in q); push(q, P(v: 9)) } }
        check seen == 1 and count(q) == 3 and (q[0].v, q[1].v, q[2].v) == (5, 7, 9)";
    assert_eq!(figures(source).max_queue, 3);
}

#[test]
fn copies_that_vanish_at_once_have_stood_in_the_queue() {
    let source =
        "machine mesh(1); queue q: int = 1; route p in q { repeat 9 { copy c { drop c } } }";
    assert_eq!(figures(source).max_queue, 10);
}

#[test]
fn the_clock_cannot_overflow() {
    let source = "machine mesh(4); queue q: node = 0
        repeat 3 { route p in q lasting 9223372036854775807 { toward p } }";
    Folder::new().write("long.mesh", source).mesh("run long.mesh").exits(1).says("past 2^60 steps");
}
