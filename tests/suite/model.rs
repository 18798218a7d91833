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
