//! Routes that are stepped hop by hop, against C that uses one thread.

use crate::baselines::agree;
use crate::process::{Bench, Measured, Outcome};
use crate::table::{Table, number, target, times};
use meshlang::machine::random;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

/// The program, its C, the side of the machine, and the least ratio wanted.
const PERMUTATIONS: [(&str, &str, u32, f64); 4] = [
    ("adaptive", "adaptive", 256, 1.0),
    ("adaptive", "adaptive", 1024, 1.5),
    ("hot_potato.mesh", "hot_potato", 256, 2.0),
    ("fixed_legs.mesh", "two_legs", 512, 4.0),
];

/// Uniform traffic below saturation.
struct Stream {
    /// Up to the value of the parameter that takes the side.
    program: &'static str,
    c: &'static str,
    side: u32,
    /// The packets that a processor makes in a thousand steps.
    rate: i64,
    steps: u64,
    least: f64,
}

const INJECTION: &str = "injection.mesh -p n=";
const WORMHOLE: &str = "wormhole.mesh -p k=";
const STREAMS: [Stream; 4] = [
    Stream { program: INJECTION, c: "adaptive", side: 8, rate: 250, steps: 20_000, least: 0.8 },
    Stream { program: INJECTION, c: "adaptive", side: 32, rate: 70, steps: 2_000, least: 1.1 },
    Stream { program: WORMHOLE, c: "traffic", side: 8, rate: 70, steps: 50_000, least: 1.0 },
    Stream { program: WORMHOLE, c: "traffic", side: 32, rate: 18, steps: 5_000, least: 1.0 },
];

const COLUMNS: &[&str] =
    &["Run", "C, ns a hop", "Mesh", "One thread", "Target", "Mesh, two threads against one"];

pub fn run(bench: &Bench) {
    let mut table =
        Table::new("C's time ÷ Mesh's: routes that choose, wait or carry flits", COLUMNS);
    for (program, c, side, least) in PERMUTATIONS {
        let name = format!("`{program} -p n={side}`");
        if bench.wants(&name) {
            table.row(&name, permutation(bench, program, c, side).map(|it| cells(it, least)));
        }
    }
    for stream in STREAMS {
        let name = format!("`{}{}`", stream.program, stream.side);
        if bench.wants(&name) {
            table.row(&name, stream.measure(bench).map(|it| cells(it, stream.least)));
        }
    }
    table.print();
}

/// C's run, and Mesh's on one thread and on two.
type Runs = [Measured; 3];

fn cells(runs: Runs, least: f64) -> Vec<String> {
    let [c, one, two] = runs.map(|it| 1e9 * it.seconds() / it.json["hops"].as_f64().unwrap());
    let verdict = target(times(least), c / one >= least);
    vec![number(c), number(one), times(c / one), verdict, times(one / two)]
}

fn measure(bench: &Bench, c: &str, theirs: &str, ours: &str) -> Outcome<Runs> {
    bench.compile(c)?;
    let theirs = bench.best(|| {
        let mut command = Command::new(bench.path(c));
        command.args(theirs.split(' '));
        command
    })?;
    let on = |threads| bench.mesh(&format!("run {ours} --json --threads {threads}"));
    Ok([theirs, on(1)?, on(2)?])
}

fn permutation(bench: &Bench, program: &str, c: &str, side: u32) -> Outcome<Runs> {
    bench.make_input("in.txt", &format!("-p n={side} --pattern random"))?;
    let runs = measure(bench, c, "in.txt c.txt", &format!("{program} -i in.txt -o mesh.txt"))?;
    agree(bench, &runs[0], &runs[2]).map_err(|reason| bench.fail(reason))?;
    Ok(runs)
}

impl Stream {
    fn measure(&self, bench: &Bench) -> Outcome<Runs> {
        self.write_trace(bench).map_err(|error| bench.fail(error.to_string()))?;
        let Self { program, side, .. } = self;
        let ours = format!("{program}{side} -i trace.csv");
        let runs = measure(bench, self.c, &format!("trace.csv --side {side}"), &ours)?;
        let (c, mesh) = (&runs[0].json, &runs[2].json);
        let is_same = ["steps", "hops"].iter().all(|&name| c[name] == mesh[name])
            && c["latency_sum"] == mesh["figures"]["latency_sum"];
        if is_same { Ok(runs) } else { Err(bench.fail("the figures differ".into())) }
    }

    fn write_trace(&self, bench: &Bench) -> std::io::Result<()> {
        let mut file = BufWriter::new(File::create(bench.path("trace.csv"))?);
        writeln!(file, "src,dest,born")?;
        let size = self.side * self.side;
        for born in 0..self.steps {
            for src in (0..size).filter(|&src| random::draw(0, 0, src, born, 1000) < self.rate) {
                writeln!(file, "{src},{},{born}", random::draw(1, 0, src, born, size.into()))?;
            }
        }
        file.flush()
    }
}
