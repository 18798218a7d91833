//! What runs each kind of program, as `--profile` tells. A fast path that always refused would give
//! the right results too, so these show that each really runs.

use crate::support::Folder;
use serde_json::Value;

const PACKETS: &str = "record Packet { dest: node }\ninput queue q: Packet = pattern(\"random\")";
const KEYS: &str = "input var x: int = pattern(\"random\")";

/// The profile of a program, by line.
fn profile(machine: &str, state: &str, code: &str) -> Vec<Value> {
    let source = format!("use \"std/line\"\nmachine {machine}\n{state}\n{code}\n");
    let report = Folder::new().write("it.mesh", source).report("it.mesh --profile");
    report["profile"].as_array().unwrap().clone()
}

/// The profile's first line whose code holds `text`.
#[track_caller]
fn line<'a>(profile: &'a [Value], text: &str) -> &'a Value {
    let is_it = |line: &&Value| {
        line["code"].as_str().unwrap().contains(text) && !line["executor"].is_null()
    };
    profile.iter().find(is_it).unwrap_or_else(|| panic!("no `{text}` in {profile:#?}"))
}

#[track_caller]
fn runs_as(machine: &str, state: &str, code: &str, verb: &str, way: (&str, Option<&str>)) {
    let profile = profile(machine, state, code);
    let line = line(&profile, verb);
    assert_eq!((line["executor"].as_str().unwrap(), line["reason"].as_str()), way, "{code}");
}

#[test]
fn routes() {
    let route = |machine, body: &str, way| {
        runs_as(machine, PACKETS, &format!("route p in q {{ {body} }}"), "route", way)
    };
    route("mesh(16, 16)", "toward p.dest", ("whole route", None));
    route("hypercube(8)", "toward p.dest", ("whole route", None));
    route("torus(9, 9)", "wait while now < p.dest % 5; toward p.dest", ("whole route", None));
    for body in [
        "toward p.dest; p.dest = 0",
        "toward p.dest; drop p",
        "toward node_at(row_of(p.dest), col); toward p.dest",
        "if id % 2 == 0 { toward p.dest } else { toward p.dest / 2 }",
    ] {
        route("mesh(16, 16)", body, ("whole route", None));
    }
    let loaded = "route p in q { toward p.dest }\nfigure busiest = max_link_load";
    runs_as("torus(9, 9)", PACKETS, loaded, "route", ("whole route", None));
    route("hypercube(8)", "toward p.dest; p.dest = now", ("whole route", None));
    let tangled = Some("its packets take an axis twice, or take the axes in different orders");
    route("mesh(16, 16)", "toward 0; toward p.dest; toward 0", ("belts", tangled));
    route(
        "hypercube(4, ports: one)",
        "toward p.dest",
        ("stepping", Some("the machine has one port")),
    );
}

#[test]
fn routes_that_choose_at_every_step() {
    let choosing = |machine, hop: &str, way| {
        let code = format!("route p in q {{ repeat 20 {{ {hop} }} }}");
        runs_as(machine, PACKETS, &code, "route", way)
    };
    choosing(
        "torus(16, 16)",
        "hop if (count(q)@east ?? 0) < 2 { east } else { south }",
        ("tiles", Some("it reads a neighbour")),
    );
    let listed = ("tiles", Some("it chooses among links"));
    choosing("mesh(16, 16)", "hop [east, south, west, north] priority -p.id", listed);
    choosing("hypercube(8)", "hop [dim(p.id % 8), dim(7)]", listed);
    let on_butterfly = ("tiles", Some("the machine is a butterfly"));
    choosing("butterfly(4)", "hop [straight, cross]; toward p.dest", on_butterfly);
    choosing("torus(16, 16)", "hop [east, south] priority p.id << 40", listed);
    for priority in
        ["999 / (p.id - now + 999)", "int(sqrt(float(p.id)))", "sum(k & p.id for k in 0..20)"]
    {
        choosing("torus(16, 16)", &format!("hop [east, south] priority {priority}"), listed);
    }
    choosing("torus(16, 16)", "hop [if chance(0.3) { east } else { south }, west]", listed);
    choosing("torus(16, 16)", "hop [east, south] priority float(p.id) / 3.0", listed);
    let too_wide =
        "a link or priority walks a queue, looks up a shortest path, may fail, or is too wide";
    choosing(
        "torus(16, 16)",
        "hop [east, south] priority (p.id << 40, p.src << 40)",
        ("stepping", Some(too_wide)),
    );
}

#[test]
fn effects_at_every_hop_keep_a_route_on_tiles() {
    let lines = [
        "x += 1",
        "x = max(x, p.id)",
        "x = (2 * x + p.id) % 99",
        "if tick(turn) == 0 and x > 0 { break }",
        "if count(q) > 9 { break }",
        "observe seen = id",
        "if id == p.dest { drop p }",
        "cost = cost * 0.5 + float(id); if cost > 999.0 { break }",
    ];
    for line in lines {
        let code = format!(
            "var x = 0; counter turn mod 2\nroute p in q {{ let cost = 1.0; repeat 20 {{ hop east; {line} }} }}"
        );
        assert_eq!(
            self::line(&profile("torus(16, 16)", PACKETS, &code), "route")["executor"],
            "tiles"
        );
    }
    let making = "queue r: Packet\nroute p in q { repeat 20 { hop east; push(r, p) } }";
    runs_as(
        "torus(16, 16)",
        PACKETS,
        making,
        "route",
        ("belts", Some("it has an effect at every `hop`")),
    );
}

#[test]
fn tiles_take_what_belts_cannot() {
    let route = "route p in q { toward p.dest }";
    let beside = "queue r: Packet = Packet(dest: 0)
        together { route p in q { repeat 20 { hop [east, south, north] } }
        } and {";
    for code in [
        "route p in q { toward p.dest; toward 0 }\nfigure busiest = max_link_load".into(),
        format!(
            "var x = 0\ntogether {{\n{route}\n}} and {{ repeat 30 {{ step {{ x += count(q) }} }} }}"
        ),
        "each { if id == 0 { cut east } }\nroute p in q { repeat 20 { hop [east, south, north] } }"
            .into(),
        "route p in q { while here != p.dest { hop shortest_link(p.dest) } }".into(),
        format!("{beside} route p in r {{ toward p.dest }} }}"),
        format!(
            "{beside} repeat 30 {{ step {{ if col == now % 15 {{ for p in r {{ send p to east; break }} }} }} }} }}"
        ),
    ] {
        assert_eq!(
            line(&profile("mesh(16, 16)", PACKETS, &code), "route")["executor"],
            "tiles",
            "{code}"
        );
    }
}

#[test]
fn tiles_ask_a_graph_for_its_links() {
    for link in ["up", "port(random(degree))", "opposite(over)"] {
        let source = format!(
            "record Ways {{ up: node, over: node }}
            machine graph(256, links: v => Ways(up: v / 2, over: v ^ 1))\n{PACKETS}
            route p in q {{ repeat 20 {{ hop [{link}, port(0)] }} }}"
        );
        let report = Folder::new().write("it.mesh", source).report("it.mesh --profile");
        assert_eq!(line(report["profile"].as_array().unwrap(), "route")["executor"], "tiles");
    }
}

#[test]
fn tiles_and_belts_each_take_what_suits_them() {
    let two_legs = "route p in q { toward node_of(random(size)); toward p.dest }";
    let stream = "route p in q ongoing { toward p.dest }";
    let many_legs = format!("route p in q ongoing {{ {} }}", "toward 0; toward p.dest; ".repeat(7));
    let crowded = PACKETS.replace("\"random\"", "\"random\", per: 200");
    for (machine, packets, code, executor) in [
        ("mesh(32, 32)", PACKETS, two_legs, "belts"),
        ("hypercube(10)", PACKETS, two_legs, "tiles"),
        ("hypercube(6)", PACKETS, two_legs, "belts"),
        ("mesh(8, 8)", PACKETS, stream, "tiles"),
        ("mesh(4, 4)", PACKETS, &many_legs, "belts"),
        ("mesh(4, 4)", &crowded, stream, "belts"),
    ] {
        let profile = profile(machine, packets, code);
        assert_eq!(line(&profile, "route")["executor"], executor, "{machine}: {code}");
    }
}

#[test]
fn the_offers_of_routes_in_separate_blocks_do_not_add_up() {
    let code = "together for k in 0..8 { within region(2 * k..2 * k + 2, 0..16) {
        route p in q { repeat 20 { hop [if (count(q)@east ?? 0) < 2 { east } else { none }, west, east] } }
    } }";
    let profile = profile("mesh(16, 16, words: 4)", PACKETS, code);
    assert_eq!(line(&profile, "route")["executor"], "tiles");
}

#[test]
fn steps() {
    let rule = "repeat 50 {\nstep { x = min(x, x@east ?? x) }\n}";
    runs_as("mesh(16, 16)", KEYS, rule, "step", ("stencil", None));
    let observing = "repeat 9 {\nstep { x = x@east ?? 0; if x == 7 { observe seen = now } }\n}";
    runs_as("mesh(16, 16)", KEYS, observing, "step", ("stencil", None));
    for code in [
        "var when = 0\nrepeat 90 {\nstep { if x == now { when = now } }\n}",
        "counter turn mod 3\nrepeat 9 {\nstep { x += tick(turn) }\n}",
        "repeat 9 {\nstep { x = neighbour(if x > 9 { east } else { south }) ?? x }\n}",
        "each { if id == 7 { cut east } }\nrepeat 9 {\nstep { x = x@east ?? 0 }\n}",
        "var y = id\ntogether { repeat 9 {\nstep { x = x@east ?? 0 }\n} } and { repeat 7 { step {y += 1 } } }",
        "together for half in 0..2 { within region(8 * half..8 * half + 8, 0..16) { repeat 9 {\nstep { x = x@south ?? 0 }\n} } }",
    ] {
        assert_eq!(
            line(&profile("mesh(16, 16)", KEYS, code), "step { ")["executor"],
            "stencil",
            "{code}"
        );
    }
    let tally = "var seen: [int; 3]\nrepeat 9 {\nstep { seen[(x + now) % 3] += 1 }\n}";
    runs_as("mesh(16, 16)", KEYS, tally, "step", ("stencil", None));
    for skew in [
        "if row < 5 { x = x@east } else { x = y@east }",
        "x = x@east; y = y@(if col < 5 { south } else { north })",
    ] {
        let code = format!("var y = id\nrepeat 9 {{\nstep {{ if now < 99 - id {{ {skew} }} }}\n}}");
        assert_eq!(line(&profile("torus(16, 16)", KEYS, &code), "step")["executor"], "stencil");
    }
    let jump = "shared m[64]: int\nrepeat 9 {\nstep { m[id] = m[x] }\n}";
    runs_as("pram(64, access: crew)", KEYS, jump, "step", ("stencil", None));
    runs_as("pram(64)", KEYS, jump, "step", ("stencil", None));
    // Cells that are about to hold −1 must not be packed in halves.
    let to_the_end = "record Cell { far: int, sum: int }; shared m[64]: Cell; var far = id - 1
        step { m[id] = Cell(far: far, sum: 1) }
        repeat 6 { step { if far >= 0 { let it = m[far]; x += it.sum; far = it.far; m[id] = it } } }";
    runs_as("pram(64)", KEYS, to_the_end, "step { m[id] = Cell", ("stencil", None));
    let alone = Some("it is not in a long enough loop");
    runs_as("mesh(16, 16)", KEYS, "step { x += 1 }", "step", ("stepping", alone));
}

#[test]
fn a_stencil_notices_a_counter_that_only_matters_late() {
    for counter in ["t", "now"] {
        let source = format!(
            "machine mesh(4, 4); var x = 0; var y = 0
            for t in 0..400 {{ step {{ if y + 100 * {counter} > 30000 {{ x = 1 }} }} }}
            figure reached = total(x)"
        );
        let report = Folder::new().write("it.mesh", source).report("it.mesh");
        assert_eq!(report["figures"]["reached"], 16);
    }
}

#[test]
fn hypercubes_run_as_stencils_on_any_ports() {
    let bodies = [
        "step { if bit(id, k) == 1 { x += x@dim(k) } }",
        "step { x = max(x, (x + id)@dim(k) >> k) }",
        "exchange(x, link: dim(k), low: id & 1 << k == 0, meet: (lo, hi) => { hi += 1 })",
    ];
    for (ports, body) in ["all", "one", "weak"].iter().flat_map(|it| bodies.map(|body| (it, body)))
    {
        let code = format!("for k in 0..13 {{\n{body}\n}}");
        runs_as(
            &format!("hypercube(13, ports: {ports})"),
            KEYS,
            &code,
            "dim(k)",
            ("stencil", None),
        );
    }
}

#[test]
fn link_loads_keep_steps_and_exchanges_fast() {
    let loaded = |code| format!("{code}\nfigure busiest = max_link_load");
    let rule = loaded("repeat 50 {\nstep { x = min(x, x@east ?? x) }\n}");
    runs_as("mesh(16, 16)", KEYS, &rule, "step", ("stencil", None));
    runs_as("mesh(64)", KEYS, &loaded("sort_line(x)"), "exchange", ("deferred exchanges", None));
}

#[test]
fn exchanges() {
    runs_as("mesh(64)", KEYS, "sort_line(x)", "exchange", ("deferred exchanges", None));
    let both_links = "odd_even_at_once(q, 64, by: p => p.dest, slots: 3)";
    let full = PACKETS.replace("\"random\"", "\"random\", per: 3");
    runs_as("mesh(64)", &full, both_links, "exchange", ("deferred exchanges", None));
    let meeting = "for t in 0..64 {
        exchange(x, link: pair_link(t), low: leads_pair(t), meet: (lo, hi) => { hi += 1 })
    }";
    runs_as("mesh(1024)", KEYS, meeting, "exchange", ("stencil", None));
}

#[test]
fn a_refusal_names_the_line_to_blame() {
    let code = "\nroute p in q {\ntoward p.dest\ncopy c { toward 0 }\n}";
    let profile = profile("mesh(8, 8)", PACKETS, code);
    let route = line(&profile, "route");
    assert_eq!(route["line"], 6);
    assert_eq!(route["reason"], "it makes a `copy`");
    assert_eq!(route["reason_at"], "it.mesh:8");
}

#[test]
fn the_readable_profile_gives_the_executor_and_the_reason() {
    crate::support::mesh("run multicast/transpose --profile")
        .exits(0)
        .prints("stepping")
        .prints("no faster, because");
}
