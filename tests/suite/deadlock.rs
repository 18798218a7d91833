//! `mesh verify` on routers.

mod generated;

use crate::support::{Folder, Ran, mesh};

#[test]
fn the_bundled_routers_are_proved() {
    for router in ["xy", "o1turn", "valiant", "west_first", "odd_even_turns", "dateline", "replay"]
    {
        let report = mesh(&format!("verify {router} -p n=4 --json")).exits(0).json();
        assert_eq!([&report["verdict"], &report["method"]], ["proved", "acyclic"], "{router}");
    }
    assert_eq!(mesh("verify duato -p n=4 --json").exits(0).json()["method"], "escape");
}

#[test]
fn all_pairs_of_a_large_mesh_are_covered() {
    let report = mesh("verify west_first -p n=16 --json").exits(0).json();
    assert_eq!(report["channels"], 2 * 4 * 16 * 15);
    assert!(report["states"].as_u64().unwrap() > 256 * 200);
}

#[test]
fn a_torus_without_its_dateline_has_a_circle() {
    let verify = "verify dateline -p n=5 -p dateline=false";
    mesh(verify).exits(1).prints("refuted").prints("traffic/dateline:");
    let report = mesh(&format!("{verify} --json")).exits(1).json();
    let circle = report["circle"].as_array().unwrap();
    assert_eq!(circle.len(), 5);
    for (one, next) in circle.iter().zip(circle.iter().cycle().skip(1)) {
        assert_eq!(one["to"], next["from"]);
    }
}

/// A crowded 3×3 mesh, with something in place of `WAY`.
const CROWD: &str = "
machine mesh(3, 3, buffer: 1, channels: 2)
record Packet { dest: node, via: node, kind: int, way: link }
var busy = id % 2 == 0
fn some() { Packet(dest: destination(\"uniform\"), kind: random(2)) }
queue q: Packet = [some() for k in 0..200]
proc xy(p) { toward p.dest }
proc yx(p) { toward p.dest order [0, 1] }
fn across(to) { if col_of(to) > col { east } else if col_of(to) < col { west } else { none } }
fn along(to) { if row_of(to) > row { south } else if row_of(to) < row { north } else { none } }
WAY
";

fn crowd(way: &str) -> Folder {
    let folder = Folder::new();
    folder.write("p.mesh", CROWD.replace("WAY", way));
    folder
}

fn route(itinerary: &str) -> String {
    format!("route p in q flits 4 {{\n{itinerary}\n}}")
}

#[track_caller]
fn assert_proved(way: &str) {
    let folder = crowd(way);
    folder.mesh("verify p.mesh").exits(0).prints("proved: no traffic");
    folder.mesh("run p.mesh").exits(0);
}

/// It does deadlock, and `verify` says so or that it may.
#[track_caller]
fn assert_not_proved(way: &str) -> Ran {
    let folder = crowd(way);
    folder.mesh("hunt p.mesh --budget 50").exits(1).says("deadlock");
    let verdict = folder.mesh("verify p.mesh");
    assert!(matches!(verdict.code, 1 | 2) && verdict.stdout.contains("circle"), "{verdict:?}");
    verdict
}

#[test]
fn conditions_are_taken_either_way() {
    for condition in ["chance(0.5)", "random(2) == 0", "busy", "p.kind == 1", "now % 2 == 0"] {
        let either =
            |second| route(&format!("wait p.kind; if {condition} {{ xy(p) }} else {{ {second} }}"));
        assert_not_proved(&either("yx(p)"));
        assert_proved(&either("toward p.dest order [0, 1] channel 1"));
    }
}

#[test]
fn a_packet_that_lands_holds_nothing() {
    let legs = |between| route(&format!("toward destination(\"uniform\"); {between}; xy(p)"));
    assert_not_proved(&legs("p.kind = 0"));
    assert_proved(&legs("land"));
    assert_proved(&legs("wait 1"));
}

#[test]
fn routes_share_the_buffers_only_when_they_run_at_once() {
    let first = "route p in q where p.kind == 0 flits 4 { xy(p) }";
    let second = "route p in q where p.kind == 1 flits 4 { yx(p) }";
    assert_proved(&format!("{first}\n{second}"));
    assert_not_proved(&format!("together {{ {first} }} and {{ {second} }}")).exits(2);
}

#[test]
fn an_escape_must_be_free_of_circles_itself() {
    let adaptive = |escapes: &str| {
        route(&format!(
            "while here != p.dest {{
              let (x, y) = (across(p.dest), along(p.dest))
              hop [(x, 1), (y, 1), {escapes}]
            }}"
        ))
    };
    assert_proved(&adaptive("(if x != none { x } else { y }, 0)"));
    let unordered = "(if x != none and (y == none or p.kind == 0) { x } else { y }, 0)";
    crowd(&adaptive(unordered)).mesh("verify p.mesh").exits(2).prints("not proved");
}

#[test]
fn a_node_field_may_hold_what_is_no_processor() {
    let marked = |mark: &str| {
        let mark = format!("each {{ for p in q {{ if p.kind == 1 {{ p.via = {mark} }} }} }}\n");
        mark + &route("if p.via < 0 or p.via >= size { yx(p) } else { xy(p) }")
    };
    for stray in ["-1", "size", "id - 9", "(id | 8) + 1", "p.kind * 9"] {
        assert_not_proved(&marked(stray)).prints("`node_of` rules that out");
    }
    for node in ["here", "p.src", "node_of(p.kind * 8)", "node_at(col, p.kind)", "(id + 1) % 9"] {
        assert_proved(&marked(node));
    }
}

#[test]
fn what_cannot_be_decided_is_said_with_its_place() {
    for (way, cause) in [
        (route("hop p.way"), "depends on a field of the packet"),
        (route("hop if busy { none } else { port(0) }"), "may have no link"),
        (format!("each {{ cut east }}\n{}", route("hop [north, south]")), "a `cut`"),
    ] {
        crowd(&way).mesh("verify p.mesh").exits(2).says(cause).says("p.mesh:");
    }
    mesh("verify xy -p n=64").exits(2).says("too large");
    mesh("verify hot_potato").exits(2).says("needs `buffer:`");
    mesh("verify xy -o circle.csv").exits(2).says("mesh hunt");
}

#[test]
fn errors_are_outside_the_proof() {
    crowd(&route("hop east"))
        .mesh("verify p.mesh")
        .exits(0)
        .prints("outside the proof: an error at");
}
