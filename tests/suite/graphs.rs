//! Any network, and links that fail.

mod files;
mod library;

use crate::support::{Folder, column, run_source, seeded};
use meshlang::machine::Machine;

const TREE: &str = "record Tree { parent: node, left: node, right: node }
    machine graph(7, links: v => Tree(parent: (v - 1) / 2, left: 2 * v + 1, right: 2 * v + 2))\n";

const PACKET: &str = "record Packet { dest: node }\nqueue q: Packet\n";

fn run(text: &str) -> Machine {
    run_source(text, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// The values of an expression at every processor, after some code.
fn values(code: &str, expr: &str) -> Vec<i64> {
    column(&run(&format!("{code}\noutput answer = {expr}")), "answer")
}

fn refused(text: &str, why: &str) {
    let error = run_source(text, &[]).err().unwrap_or_else(|| panic!("it runs:\n{text}"));
    assert!(error.message().contains(why), "`{why}` is not in:\n{error}");
}

/// One packet, which goes `toward` its destination.
fn trip(from: u32, to: u32) -> String {
    format!("{PACKET}each {{ if id == {from} {{ push(q, Packet(dest: {to})) }} }}\n")
}

#[test]
fn links_go_both_ways_in_order_of_the_neighbour() {
    let machine = "machine graph(5, links: v => [2 * v + 2, 2 * v + 1, 2 * v + 1, v, -3])";
    assert_eq!(values(machine, "degree"), [2, 3, 1, 1, 1]);
    assert_eq!(values(machine, "neighbour(port(0))"), [1, 0, 0, 1, 1]);
    assert_eq!(values(machine, "neighbour(port(2)) ?? -1"), [-1, 4, -1, -1, -1]);
    assert_eq!(values(machine, "opposite(port(0))"), [0, 0, 1, 1, 2]);
    let directed = "machine graph([(0, 1), (1, 2), (1, 0), (3, 3)], directed: true)";
    assert_eq!(values(directed, "degree"), [1, 2, 0, 0]);
}

#[test]
fn what_all_processors_share_is_worked_out_once() {
    // A call for each processor would be far past the limit on operations.
    let ring = "machine graph(100_000, links: v => [(v + [k for k in 0..2000][1]) % size])";
    assert!(values(ring, "degree").iter().all(|&degree| degree == 2));
}

#[test]
fn an_int_among_floats_divides_as_an_int() {
    let choices = [
        "if v == 1 { 3 } else { 2.5 }",
        "if v == 1 { let three = v + 2; three * 1 } else { 2.5 }",
        "[(2.5, 0), (3, 0), (2.5, 0), (2.5, 0)][v].0",
        "early(v)",
    ];
    for choice in choices {
        let machine = format!(
            "fn early(v) {{ if v == 1 {{ return 3 }}; 2.5 }}
            machine graph(4, directed: true, links: v => [int(({choice}) / 2 * 2)])"
        );
        assert_eq!(values(&machine, "neighbour(port(0)) ?? -1"), [2, 2, -1, 2], "{choice}");
    }
}

#[test]
fn a_record_names_the_links() {
    let sums = format!("{TREE}var x = id\nstep {{ x = (x@left ?? 0) + 10 * (x@parent ?? 9) }}");
    assert_eq!(values(&sums, "x"), [91, 3, 5, 10, 10, 20, 20]);
    assert_eq!(values(TREE, "int(opposite(parent) == right)"), [0, 0, 1, 0, 1, 0, 1]);
    assert_eq!(values(TREE, "count(l != parent for l in links)"), [2, 2, 2, 0, 0, 0, 0]);
    let by_argument = format!("{TREE}fn is_up(l) {{ l == parent }}");
    assert_eq!(values(&by_argument, "int(is_up(port(0)))"), [0, 1, 1, 1, 1, 1, 1]);
}

#[test]
fn a_name_means_the_same_wherever_a_packet_takes_it() {
    let climb = format!(
        "{TREE}{}route p in q {{ for l in [parent, parent, left] {{ hop l priority left }} }}",
        trip(6, 0)
    );
    assert_eq!(values(&climb, "count(q)"), [0, 1, 0, 0, 0, 0, 0]);
}

#[test]
fn two_names_for_one_link_carry_one_packet() {
    let program = format!(
        "record Ways {{ up: [node; 2] }}\nmachine graph(2, links: v => Ways(up: [1, 1]))\n{PACKET}
        each {{ if id == 0 {{ for k in 0..2 {{ push(q, Packet(dest: k)) }} }} }}
        route p in q {{ hop up[p.dest] }}"
    );
    assert_eq!(run(&program).figures().steps, 2);
}

#[test]
fn the_new_words_are_still_names() {
    let program = "machine mesh(2)
        var cut = 1
        let (degree, port, graph) = (2, 3, 4)
        fn neighbour(x) { x + 1 }
        each { cut += degree + port + graph; cut = neighbour(cut) }";
    assert_eq!(values(program, "cut"), [11, 11]);
    let as_proc = "machine mesh(2)\nvar x = 8\nproc cut(v) { v /= 2 }\ncut(x)";
    assert_eq!(values(as_proc, "x"), [4, 4]);
    refused("machine mesh(2)\neach { cut(next) }", "unknown name `cut`");
}

#[test]
fn one_port_serves_a_link_that_a_loop_picks_by_position() {
    let program = "machine graph(4, links: v => [v + 1], ports: one)
        var x = id
        step { for l in links { if neighbour(l) == id ^ 1 { x = x@l } } }";
    assert_eq!(values(program, "x"), [1, 0, 3, 2]);
    refused(
        &program.replace("== id ^ 1", "> x - 2"),
        "processor 1 receives from processors 0 and 2",
    );
}

#[test]
fn every_network_has_degrees_ports_and_neighbours() {
    assert_eq!(values("machine mesh(2, 3)", "degree"), [2, 3, 2, 2, 3, 2]);
    assert_eq!(values("machine mesh(3)", "neighbour(port(0))"), [1, 2, 1]);
    assert_eq!(values("machine hypercube(2)", "neighbour(dim(1))"), [2, 3, 0, 1]);
    assert_eq!(values("machine complete(3)", "neighbour(port(1))"), [2, 2, 1]);
    let in_rows = "machine mesh(2, 2)\nvar x = 0\nwithin rows { x = neighbour(south) ?? degree }";
    assert_eq!(values(in_rows, "x"), [1; 4]);
    refused("machine mesh(2)\nvar x = neighbour(next)", "no neighbour over this link");
}

#[test]
fn a_star_takes_time_and_memory_for_its_edges_alone() {
    // Processors × the largest degree would be 10^9.
    let star = format!(
        "machine graph(30_001, links: v => if v == 0 {{ 1..size }} else {{ [] }})
        var x = 1
        step {{ x = sum(x@l for l in links) }}
        step {{ x += x@port(x % degree) }}
        exchange(x, link: port(if id == 0 {{ 299 }} else if id == 300 {{ 0 }} else {{ -1 }}), low: id == 0)
        {PACKET}each {{ if id > 0 and id % 1000 == 0 {{ push(q, Packet(dest: id - 1)) }} }}
        route p in q {{ toward p.dest }}
        output x"
    );
    let machine = run(&star);
    assert_eq!(column(&machine, "x"), [30_001; 30_001]);
    assert_eq!((machine.figures().steps, machine.figures().hops), (5, 60));
}

#[test]
fn toward_takes_the_first_shortest_path_and_the_report_says_so() {
    let ring = format!("machine graph(6, links: v => [(v + 1) % size])\n{}", trip(2, 5));
    assert_eq!(values(&ring, "neighbour(shortest_link(5)) ?? -1"), [5, 0, 1, 4, 5, -1]);
    let folder = Folder::new();
    folder.write("seen.mesh", format!("{ring}check shortest_link(here) == none"));
    assert!(folder.report("seen.mesh").get("routing_table").is_none());
    folder.write("used.mesh", format!("{ring}route p in q {{ toward p.dest }}"));
    let report = folder.report("used.mesh");
    assert_eq!((&report["steps"], &report["routing_table"]), (&3.into(), &true.into()));
    folder.mesh("run used.mesh").exits(0).prints("known everywhere for free");
}

#[test]
fn a_permutation_needs_no_table_of_all_pairs() {
    // Such a table would have 2^30 entries.
    let flip = format!(
        "machine graph(1 << 15, links: v => [v ^ (1 << k) for k in 0..15])
        {PACKET}each {{ push(q, Packet(dest: id ^ 0b111)) }}
        route p in q {{ toward p.dest }}"
    );
    assert_eq!(run(&flip).figures().hops, 3 << 15);
}

/// A target's first askers get a search each, and later ones a table.
#[test]
fn shortest_links_agree_with_the_distances_of_all_pairs() {
    const SIZE: usize = 90;
    let edges = proptest::collection::vec((0..SIZE, 0..SIZE), SIZE..4 * SIZE);
    proptest::proptest!(seeded(12), |(edges in edges, directed: bool)| {
        let mut distance = [[SIZE; SIZE]; SIZE];
        for &(from, to) in &edges {
            distance[from][to] = 1;
            if !directed {
                distance[to][from] = 1;
            }
        }
        (0..SIZE).for_each(|node| distance[node][node] = 0);
        for by in 0..SIZE {
            for (from, to) in (0..SIZE * SIZE).map(|pair| (pair / SIZE, pair % SIZE)) {
                distance[from][to] = distance[from][to].min(distance[from][by] + distance[by][to]);
            }
        }
        let next = |from: usize, to: usize| {
            let is_next = |&by: &usize| distance[from][by] == 1 && distance[by][to] < distance[from][to];
            (0..SIZE).find(is_next).map_or(-1, |by| by as i64)
        };
        let program = format!(
            "const edges = {edges:?}
            machine graph({SIZE}, links: v => [if e.0 == v {{ e.1 }} else {{ -1 }} for e in edges], directed: {directed})
            var ways: [int; {SIZE}]
            each {{ for k in 0..size {{ ways[k] = neighbour(shortest_link(node_of((id + k) % size))) ?? -1 }} }}
            output ways"
        );
        let machine = run(&program);
        let ways = machine.output(&machine.program().outputs[0]).unwrap().columns;
        for (from, ahead) in (0..SIZE * SIZE).map(|pair| (pair / SIZE, pair % SIZE)) {
            assert_eq!(ways[ahead][from], next(from, (from + ahead) % SIZE));
        }
    });
}

#[test]
fn a_packet_that_cannot_arrive_is_named() {
    let toward = "route p in q { toward p.dest }";
    refused(
        &format!("machine graph(3, links: v => [v + 1], directed: true)\n{}{toward}", trip(2, 0)),
        "no path leads to processor 0, at processor 2 for packet 0",
    );
    refused(
        &format!(
            "machine mesh(2, 3)\n{}each {{ if id == 1 {{ cut east }} }}\n{toward}",
            trip(0, 2)
        ),
        "in step 2: the way to processor 2 (0, 2) takes link `east`, which was cut, at processor 1 (0, 1) for packet 0",
    );
}

#[test]
fn a_cut_link_is_absent_at_both_ends_once_the_rule_is_over() {
    let program = "machine torus(4)
        let before = has_link(next)
        var during = 0
        each { if id == 1 { cut next; cut next }; during = degree }";
    assert_eq!(values(program, "int(before) + during"), [3; 4]);
    assert_eq!(values(program, "degree"), [2, 1, 1, 2]);
    assert_eq!(values(program, "int(has_link(prev))"), [1, 1, 0, 1]);
    assert_eq!(run(program).figures().links_cut, 1);
    let star = "machine graph(5, links: v => [0])\neach { if id == 2 { cut port(0) } }";
    assert_eq!(values(star, "neighbour(port(1)) ?? -1"), [3, -1, -1, -1, -1]);
}

#[test]
fn packets_go_round_cuts_that_come_while_they_travel() {
    let program = format!(
        "machine graph(8, links: v => [(v + 1) % size])\n{}
        together {{ route p in q lasting 20 {{ toward p.dest }} }} and {{
          step {{ if id == 2 {{ cut port(1) }} }}
          each {{ cut none }}
        }}",
        trip(0, 3)
    );
    let figures = run(&program).figures();
    assert_eq!((figures.hops, figures.barriers), (7, 1));
}

#[test]
fn cuts_count_a_barrier_only_where_they_tell_something() {
    let barriers =
        |code: &str| run(&format!("machine mesh(4, 4)\nvar x = id\n{code}")).figures().barriers;
    let faults = "each { for l in links { if chance(0.3) { cut l } } }";
    assert_eq!(barriers(faults), 0);
    assert_eq!(barriers(&format!("{faults}\neach {{ x = neighbour(shortest_link(0)) ?? 0 }}")), 1);
    assert_eq!(barriers("each { if x == 5 { cut east } }"), 1);
    let cascade = "each { if col == 0 { cut east } }
        repeat 2 { each { if not has_link(west) { cut east } } }";
    assert_eq!(barriers(cascade), 2);
}

#[test]
fn shortest_links_go_round_on_every_network() {
    for (machine, link, hops) in [
        ("mesh(3, 3)", "east", 3),
        ("hypercube(3)", "dim(0)", 3),
        ("complete(4)", "to(1)", 2),
        ("butterfly(2)", "straight", 3),
    ] {
        let program = format!(
            "machine {machine}\n{}each {{ if id == 0 {{ cut {link} }} }}
            route p in q {{ while here != p.dest {{ hop shortest_link(p.dest) }} }}",
            trip(0, 1)
        );
        assert_eq!(run(&program).figures().hops, hops, "{machine}");
    }
}

#[test]
fn mistakes_are_explained() {
    for (program, why) in [
        ("machine graph(4)", "needs a size and `links:`"),
        ("machine graph(4, links: [1])", "expected a function"),
        ("machine graph(4, links: v => [0.5])", "expected numbers of processors"),
        ("machine graph(4, links: v => [id])", "a graph must be known before the run"),
        ("machine graph(4, links: v => [1 / (v - 2)])", "division by zero"),
        ("machine graph(4, links: v => [], at: v => v)", "a place"),
        ("machine graph([])", "no edges"),
        ("machine graph([(0, -1)])", "edge 0 (from 0) joins 0 and -1"),
        ("machine graph([(0, 1, 2)])", "an edge"),
        ("record R { size: int }\nmachine graph(2, links: v => R())", "cannot be called `size`"),
        ("record R { up: int }\nmachine graph([(0, 1)])\nvar x = up", "unknown name `up`"),
        ("machine graph([(0, 1)])\nvar l = east", "this graph has no link `east`"),
        ("machine graph([(0, 1)])\nwithin rows {}", "a graph has no views"),
        ("machine graph([(0, 1)], directed: true)\nvar l = opposite(port(0))", "directed graph"),
        ("machine graph(2000, links: v => [0])\nvar l = links[0]", "at most 1024"),
        ("machine mesh(4, 4)\nwithin rows { var l = shortest_link(here) }", "the whole machine"),
        ("machine mesh(4)\nvar l = shortest_link(node_of(0) + 9)", "no processor 9"),
        ("machine mesh(4)\ncut next", "runs at a processor"),
        (
            "machine mesh(4)\nqueue q: int\nroute p in q { cut next }",
            "only in an `each` or a `step`",
        ),
    ] {
        refused(program, why);
    }
}

#[test]
fn a_graph_past_a_limit_is_refused_without_being_built() {
    refused("machine graph(1 << 25, links: v => [])", "more than 16777216 processors");
    refused("machine graph(1 << 20, links: v => 0..100)", "more than 16777216 links");
    refused("machine graph(1 << 22, links: v => [sum(k for k in 0..v % 2 + 50)])", "operations");
}

#[test]
fn a_stencil_heeds_a_cut_in_the_middle_of_its_loop() {
    let source = "machine torus(8)
        var x = 1
        repeat 40 { step { x = x@next ?? 0 }; each { if now == 37 and id == 0 { cut next } } }
        figure left = total(x)";
    let report = Folder::new().write("it.mesh", source).report("it.mesh");
    assert_eq!(report["figures"]["left"], 8 - 3);
}

#[test]
fn the_repl_keeps_its_past_when_an_entry_is_the_first_to_cut() {
    let entries = "machine torus(4)
        let had = has_link(next)
        each { if id == 0 { cut next } }
        10 * int(had) + degree\n";
    Folder::new().mesh_with_stdin("repl", entries).exits(0).prints("11 11 12 12");
}
