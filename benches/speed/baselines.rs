//! Mesh against hand-written C, on 2²⁰ processors with the same input and threads.

use crate::process::{Bench, Measured, Outcome};
use crate::table::{Table, seconds, target, times};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;

const KEYS: &str = "-p span=2147483648";
const RANDOM: &str = "--pattern random";

/// The program, its C, what the input is, the arguments that make it, and the least ratio wanted.
type Pair = (&'static str, &'static str, &'static str, &'static str, f64);

const BUNDLED: [Pair; 9] = [
    ("shearsort", "shearsort", "31-bit keys", KEYS, 15.0),
    ("greedy", "greedy", "random", RANDOM, 10.0),
    ("greedy", "greedy", "transpose", "--pattern transpose", 10.0),
    ("greedy", "greedy", "bit reversal", "--pattern bitrev", 4.0),
    ("distance", "distance", "costs 1–100", "-p low=1 -p span=100", 4.0),
    ("life", "life", "half alive", "-p span=2", 2.0),
    ("bitfix", "bitfix", "random", RANDOM, 2.0),
    ("bitfix", "bitfix", "transpose", "--pattern transpose", 2.0),
    ("list_rank", "listrank", "random list", "--pattern list", 1.0),
];

const UNTUNED: [Pair; 4] = [
    ("heat.mesh", "heat", "0–99", "-p span=100", 0.7),
    ("cyclic.mesh", "cyclic", "12 colours", "-p span=12", 0.7),
    ("block_snake.mesh", "block_snake", "31-bit keys", KEYS, 0.7),
    ("column_first.mesh", "column_first", "random", RANDOM, 0.7),
];
const UNTUNED_MEAN: f64 = 2.0;

const COLUMNS: &[&str] = &[
    "Program",
    "C",
    "Mesh",
    "One thread",
    "Two threads",
    "Target",
    "Mesh, two threads against one",
];

pub fn run(bench: &Bench) {
    let mut table = Table::new("C's time ÷ Mesh's: bundled programs", COLUMNS);
    compare_all(bench, &BUNDLED, &mut table);
    table.print();

    let mut table = Table::new("C's time ÷ Mesh's: untuned programs", COLUMNS);
    let ratios = compare_all(bench, &UNTUNED, &mut table);
    if ratios.len() == UNTUNED.len() {
        let product = |threads: usize| ratios.iter().map(|it| it[threads]).product::<f64>();
        let [one, two] = [0, 1].map(|threads| product(threads).powf(1.0 / ratios.len() as f64));
        let verdict = target(times(UNTUNED_MEAN), one.min(two) >= UNTUNED_MEAN);
        table.row(
            "geometric mean",
            Ok(vec![String::new(), String::new(), times(one), times(two), verdict]),
        );
    }
    table.print();
}

fn compare_all(bench: &Bench, pairs: &[Pair], table: &mut Table) -> Vec<[f64; 2]> {
    let mut all = Vec::new();
    for &(program, c, input, arguments, least) in pairs {
        let name = format!("`{program}`, {input}");
        if !bench.wants(&name) {
            continue;
        }
        let cells = compare(bench, program, c, arguments).map(|[[c1, mesh1], [c2, mesh2]]| {
            let (one, two) = (c1 / mesh1, c2 / mesh2);
            all.push([one, two]);
            let verdict = target(format!("{least}×"), one.min(two) >= least);
            vec![seconds(c1), seconds(mesh1), times(one), times(two), verdict, times(mesh1 / mesh2)]
        });
        table.row(&name, cells);
    }
    all
}

/// C's seconds and Mesh's, on one thread and on two.
fn compare(bench: &Bench, program: &str, c: &str, input: &str) -> Outcome<[[f64; 2]; 2]> {
    bench.compile(c)?;
    bench.make_input("in.txt", input)?;
    let on = |threads: usize| -> Outcome<[f64; 2]> {
        let theirs = bench.best(|| {
            let mut command = Command::new(bench.path(c));
            command.args(["in.txt", "c.txt"]).env("OMP_NUM_THREADS", threads.to_string());
            command
        })?;
        let ours = bench
            .mesh(&format!("run {program} -i in.txt -o mesh.txt --json --threads {threads}"))?;
        agree(bench, &theirs, &ours).map_err(|reason| bench.fail(reason))?;
        Ok([theirs.seconds(), ours.seconds()])
    };
    Ok([on(1)?, on(2)?])
}

/// C's other figures are sums of its output, which is compared in full.
pub fn agree(bench: &Bench, theirs: &Measured, ours: &Measured) -> Outcome<()> {
    for name in ["steps", "hops", "max_queue", "rounds"] {
        let (c, mesh) =
            (&theirs.json[name], ours.json.get(name).unwrap_or(&ours.json["figures"][name]));
        if !c.is_null() && c != mesh {
            return Err(format!("{name} is {c} in C and {mesh} in Mesh"));
        }
    }
    let lines =
        |name| BufReader::new(File::open(bench.path(name)).unwrap()).lines().map(Result::unwrap);
    // For a queue, C gives the id of the packet at each processor: the second of Mesh's columns.
    let values = lines("mesh.txt").filter(|line| !line.starts_with('#'));
    let values = values.map(|line| line.split(' ').nth(1).unwrap_or(&line).to_string());
    if values.eq(lines("c.txt")) { Ok(()) } else { Err("the outputs differ".into()) }
}
