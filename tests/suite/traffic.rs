//! Routers with buffers and under load: known answers, and the textbook's figures.

mod baselines;

use crate::support::{Folder, mesh, report};
use serde_json::Value;

/// `wormhole.mesh` and `hot_potato.mesh`, which `benches/c` has in C.
fn examples() -> Folder {
    let folder = Folder::new();
    folder.write("wormhole.mesh", include_str!("../../benches/variants/wormhole.mesh"));
    folder.write("hot_potato.mesh", include_str!("../../benches/variants/hot_potato.mesh"));
    folder
}

/// Its source, its destination and the step of its birth.
type Trip = [usize; 3];

fn write_trace(folder: &Folder, trips: &[Trip]) {
    let rows = trips.iter().map(|[src, dest, born]| format!("{src},{dest},{born}"));
    folder.write_lines("trace.csv", ["src,dest,born".into()].into_iter().chain(rows));
}

/// The report of `wormhole.mesh` on `trace.csv`, and the step at which each tail arrived, or −1.
fn wormhole(folder: &Folder, params: &str, packets: usize) -> (Value, Vec<i64>) {
    let run = format!("run wormhole.mesh {params} --input trace.csv --json");
    let mut report = folder.mesh(&run).json();
    let mut traced = folder.mesh(&format!("{run} --trace events.jsonl")).json();
    report["seconds"].take();
    traced["seconds"].take();
    assert_eq!(report, traced);
    let mut arrivals = vec![-1; packets];
    for line in folder.read("events.jsonl").lines().filter(|line| line.contains(r#""ev":"drop""#)) {
        let drop: Value = serde_json::from_str(line).unwrap();
        arrivals[drop["packet"].as_u64().unwrap() as usize] = drop["t"].as_i64().unwrap();
    }
    (report, arrivals)
}

fn is_deadlock(report: &Value) -> bool {
    report["status"] == "deadlock"
}

/// On 4×4, with all packets born at once.
fn at_once(network: &str, sizes: [usize; 3], trips: &[(usize, usize)]) -> (Value, Vec<i64>) {
    let folder = examples();
    write_trace(&folder, &Vec::from_iter(trips.iter().map(|&(src, dest)| [src, dest, 0])));
    let [channels, buffer, flits] = sizes;
    let params = format!(
        "-p k=4 -p network={network} -p channels={channels} -p buffer={buffer} -p flits={flits}"
    );
    wormhole(&folder, &params, trips.len())
}

#[track_caller]
fn arrives(network: &str, sizes: [usize; 3], trips: &[(usize, usize)], at: &[i64], flit_hops: u64) {
    let (report, arrivals) = at_once(network, sizes, trips);
    assert_eq!(arrivals, at, "{report}");
    assert_eq!(report["flit_hops"], flit_hops);
    assert_eq!(report["figures"]["latency_sum"], at.iter().sum::<i64>());
}

const ROUND_A_RING: [(usize, usize); 4] = [(0, 2), (1, 3), (2, 0), (3, 1)];

#[test]
fn worms_arrive_when_they_should() {
    arrives("mesh", [1, 2, 4], &[(0, 15)], &[9], 24);
    arrives("mesh", [1, 1, 4], &[(0, 15)], &[12], 24);
    arrives("mesh", [1, 2, 4], &[(5, 5), (0, 1), (0, 4)], &[0, 4, 8], 8);
    arrives("mesh", [1, 2, 4], &[(0, 3), (1, 3)], &[9, 5], 20);
    arrives("mesh", [2, 2, 4], &[(0, 3), (1, 3)], &[6, 9], 20);
    arrives("mesh", [1, 2, 1], &[(2, 3), (2, 3), (2, 3), (1, 3), (1, 2)], &[1, 2, 3, 4, 2], 6);
    arrives("torus", [2, 2, 4], &ROUND_A_RING, &[8, 5, 9, 8], 32);
}

#[test]
fn a_ring_without_a_dateline_deadlocks() {
    let (report, arrivals) = at_once("no_dateline", [1, 2, 4], &ROUND_A_RING);
    assert!(is_deadlock(&report), "{report}");
    assert_eq!([&report["steps"], &report["flit_hops"]], [3, 8]);
    assert_eq!(arrivals, [-1; 4]);
}

const BRIEFLY: &str = "-p n=4 -p warm_up=50 -p window=200 -p cool_down=0";

fn figures(arguments: &str) -> Value {
    report(&format!("{arguments} {BRIEFLY}"))["figures"].take()
}

#[test]
fn routers_drain_any_overload() {
    let routers = ["xy", "o1turn", "valiant", "west_first", "odd_even_turns", "duato", "dateline"];
    let least_channels = [1, 2, 2, 1, 1, 2, 2];
    for (router, channels) in routers.into_iter().zip(least_channels) {
        let tight = format!("{router} -p channels={channels} -p buffer=2 -p rate=1.5");
        assert_eq!(figures(&tight)["saturated"], true, "{router}");
    }
    assert_eq!(figures("hot_potato -p rate=1 -p traffic=hotspot")["saturated"], true);
}

#[test]
fn a_light_load_is_accepted_and_hardly_waits() {
    let light = report("xy -p n=4 -p warm_up=50 -p rate=0.05 -p traffic=bitcomp")["figures"].take();
    let [offered, accepted, latency] =
        ["offered", "accepted", "mean_latency"].map(|name| light[name].as_f64().unwrap());
    assert!((offered - 0.05).abs() < 0.008 && (accepted - offered).abs() < 0.005, "{light}");
    // Four hops on average, and three flits behind the head.
    assert!((6.5..8.0).contains(&latency) && light["saturated"] == false, "{light}");
}

#[test]
fn throughput_stops_at_the_busiest_link() {
    // Under the bit complement, two processors share each link across the middle.
    let roomy = figures("xy -p rate=0.9 -p traffic=bitcomp -p channels=8 -p buffer=16");
    let accepted = roomy["accepted"].as_f64().unwrap();
    assert!((0.45..0.51).contains(&accepted), "{accepted}");
}

#[test]
fn without_traffic_latencies_are_absent() {
    let idle = figures("xy -p rate=0");
    assert!(idle["mean_latency"].is_null() && idle["p99_latency"].is_null(), "{idle}");
    assert_eq!(idle["accepted"], 0.0);

    let folder = Folder::new();
    folder
        .mesh(&format!("sweep xy -p rate=0,0.2 {BRIEFLY} -o table.csv --plot curve.svg"))
        .exits(0);
    let table = folder.read("table.csv");
    let rows: Vec<Vec<&str>> =
        table.lines().filter(|it| !it.starts_with('#')).map(|it| it.split(',').collect()).collect();
    let latency = rows[0].iter().position(|&name| name == "mean_latency").unwrap();
    assert!(rows[1][latency].is_empty() && !rows[2][latency].is_empty(), "{table}");
    assert!(folder.read("curve.svg").contains("not saturated"));
}

#[test]
fn an_itinerary_that_stops_short_is_an_error() {
    let short = "use \"std/traffic\"
        machine mesh(n, n, buffer: buffer)
        under_load(p => { toward node_at(row, col_of(p.dest)) })";
    Folder::new()
        .write("short.mesh", short)
        .mesh("run short.mesh")
        .exits(1)
        .says("has not brought");
    mesh("run xy -p rate=5").exits(2).says("from 0 to 4");
    mesh("run xy -p traffic=transposed").exits(2).says("did you mean `transpose`");
}

#[test]
fn shortest_paths_are_not_checked_where_distances_are_unknown() {
    for machine in ["butterfly(2", "mesh(3, 3, diagonals: true", "graph(4, links: v => [0]"] {
        let program = format!(
            "use \"std/traffic\"\nmachine {machine}, buffer: 2)\n\
             under_load(p => {{ toward p.dest }}, minimal: true)"
        );
        Folder::new().write("p.mesh", program).mesh("run p.mesh").exits(1).says("`minimal` needs");
    }
}

#[test]
fn a_pattern_for_a_router_under_load_is_pointed_to_its_parameter() {
    mesh("run xy --pattern tornado").exits(2).says("write -p traffic=tornado");
}

#[test]
fn a_trace_may_name_its_columns_as_other_simulators_do() {
    for header in ["src,dest,born", "src,dst,born", "Source,Destination,Born"] {
        let folder = Folder::new();
        folder.write("t.csv", format!("{header}\n0,15,2\n"));
        assert_eq!(folder.report("replay -p n=4 -i t.csv")["steps"], 2 + 6 + 3);
    }
}

#[test]
fn a_hunt_shrinks_a_deadlock_to_its_packets() {
    let folder = examples();
    let hunt = "hunt wormhole.mesh -p k=4 -p network=no_dateline -p channels=1 -p buffer=2";
    let found = folder.mesh(&format!("{hunt} -o circle.csv")).exits(1).says("deadlock");
    assert_eq!(folder.read("circle.csv").lines().count(), 1 + 4);
    let replay = found.stdout.split("replay it with: mesh ").nth(1).unwrap();
    folder.mesh(replay).exits(1).says("deadlock");
}

#[test]
fn the_repl_shows_buffers_and_worms() {
    let folder = Folder::new();
    write_trace(&folder, &[[0, 3, 0], [1, 3, 0]]);
    let repl = "repl replay -p n=4 -p channels=1 -p buffer=2 --input trace.csv";
    let entries = ":step 3\n:worms\n:node 1\n:packet 0\n:run\n:worms\n";
    let ran = folder.mesh_with_stdin(repl, entries).exits(0);
    ran.prints("2 packets in the buffers\npacket 0, of 4 flits\n")
        .prints(
            "  source buffer: packet 1 (flit 3)\n  channel 0, east from 0: packet 0 (flits 0-1)\n",
        )
        .prints("in the buffers:\n  flits 0-1  processor 1 (0, 1)  channel 0, east from 0\n")
        .prints("0 packets in the buffers");
    write_trace(&folder, &[[0, 3, 0], [1, 3, 0], [1, 3, 0], [2, 3, 0]]);
    let tight = repl.replace("buffer=2", "buffer=1");
    let ran = folder.mesh_with_stdin(&tight, ":run\n:packet 1\n:packet 2\n").exits(0);
    ran.prints("waits at processor 1 (0, 1) behind packet 1").prints("for a free channel");
    folder.mesh_with_stdin("repl greedy", ":worms\n").says("no buffers");
}
