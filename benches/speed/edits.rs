//! What is easily slow beside the bundled programs' own work: files and checks, small edits, regular
//! patterns, and verbs that no fast executor takes. All on one thread.

use crate::baselines::agree;
use crate::process::{Bench, Measured, Outcome};
use crate::table::{Table, number, seconds, target, times};
use std::process::Command;

const KEYS: &str = "-p span=2147483648";
const SIGNED_KEYS: &str = "-p low=-1073741824 -p span=2147483648";
const RANDOM: &str = "--pattern random";

/// The program, its C, the arguments that make the input, and the least ratio wanted.
type Pair = (&'static str, &'static str, &'static str, f64);

const COMMANDS: [Pair; 2] =
    [("shearsort", "shearsort", KEYS, 10.0), ("greedy", "greedy", RANDOM, 6.0)];

const EDITS: [Pair; 4] = [
    ("counted_arrivals.mesh", "greedy", RANDOM, 6.0),
    ("two_arms.mesh", "greedy", RANDOM, 6.0),
    ("two_towards.mesh", "greedy", RANDOM, 6.0),
    (TRANSPOSED, "shearsort", SIGNED_KEYS, 20.0),
];
/// It does the work of its C, but along the other axis, so only its own check judges its output.
const TRANSPOSED: &str = "shear_columns.mesh";

const PATTERNS: [&str; 3] = ["tornado", "shuffle", "neighbor"];
const MOST_AGAINST_RANDOM: f64 = 2.0;

/// With the most seconds wanted.
const VERBS: [(&str, f64); 5] = [
    ("conveyor.mesh", 0.165),
    ("conveyor.mesh -p both=true", 0.19),
    ("cube_count.mesh -p d=18", 0.085),
    ("two_lists.mesh", 0.027),
    ("two_lists.mesh -p both=true", 0.14),
];

/// Four times the packets should take four times as long, and not sixteen.
const GATHER: &str = "one_receiver.mesh";
const MOST_GROWTH: f64 = 8.0;

const LEMMAS: &str = "suel_sort -p n=256";
const MOST_FOR_CHECKS: f64 = 0.2;

pub fn run(bench: &Bench) {
    against_c(bench, "C's time ÷ Mesh's: whole commands, with text files", &COMMANDS, |it| {
        it.wall
    });
    against_c(bench, "C's time ÷ Mesh's: small edits", &EDITS, Measured::seconds);

    let run = |arguments: &str| bench.mesh(&format!("run {arguments} --json --threads 1"));
    let mut table = Table::new("Regular patterns", &["Run", "Time", "Against `random`", "Target"]);
    let greedy =
        |pattern| run(&format!("greedy -p n=1024 --pattern {pattern}")).map(|it| it.seconds());
    for pattern in PATTERNS.into_iter().filter(|pattern| bench.wants(pattern)) {
        let cells = greedy("random").and_then(|random| {
            let own = greedy(pattern)?;
            let verdict = target(times(MOST_AGAINST_RANDOM), own / random <= MOST_AGAINST_RANDOM);
            Ok(vec![seconds(own), times(own / random), verdict])
        });
        table.row(&format!("`greedy`, `{pattern}`"), cells);
    }
    table.print();

    let columns = &["Run", "Time", "ns", "Per", "Target"];
    let mut table = Table::new("Queues, hypercubes and EREW", columns);
    for (arguments, most) in VERBS.into_iter().filter(|(arguments, _)| bench.wants(arguments)) {
        let cells = run(arguments).map(|it| {
            let (cost, unit) = it.cost();
            let verdict = target(seconds(most), it.seconds() <= most);
            vec![seconds(it.seconds()), number(cost), unit.into(), verdict]
        });
        table.row(&format!("`{arguments}`"), cells);
    }
    table.print();

    let mut table = Table::new("One port", &["Run", "Time", "Four times the size", "Target"]);
    if bench.wants(GATHER) {
        let gather = |n: usize| run(&format!("{GATHER} -p n={n}")).map(|it| it.seconds());
        let cells = gather(1 << 13).and_then(|small| {
            let growth = gather(1 << 15)? / small;
            Ok(vec![
                seconds(small),
                times(growth),
                target(times(MOST_GROWTH), growth <= MOST_GROWTH),
            ])
        });
        table.row(&format!("`{GATHER}`"), cells);
    }
    table.print();

    let mut table = Table::new("Checks", &["Run", "Time", "Not simulating", "Target"]);
    if bench.wants(LEMMAS) {
        let cells = run(LEMMAS).map(|it| {
            let share = 1.0 - it.seconds() / it.wall;
            vec![seconds(it.wall), number(share), target(MOST_FOR_CHECKS, share <= MOST_FOR_CHECKS)]
        });
        table.row(&format!("`{LEMMAS}`"), cells);
    }
    table.print();
}

fn against_c(bench: &Bench, title: &'static str, pairs: &[Pair], time: fn(&Measured) -> f64) {
    let mut table = Table::new(title, &["Program", "C", "Mesh", "Ratio", "Target"]);
    for &(program, c, input, least) in pairs.iter().filter(|pair| bench.wants(pair.0)) {
        let cells = measure(bench, program, c, input).map(|runs| {
            let [c, mesh] = runs.each_ref().map(time);
            vec![
                seconds(c),
                seconds(mesh),
                times(c / mesh),
                target(times(least), c / mesh >= least),
            ]
        });
        table.row(&format!("`{program}`"), cells);
    }
    table.print();
}

/// C's run and Mesh's.
fn measure(bench: &Bench, program: &str, c: &str, input: &str) -> Outcome<[Measured; 2]> {
    bench.compile(c)?;
    bench.make_input("in.txt", input)?;
    let theirs = bench.best(|| {
        let mut command = Command::new(bench.path(c));
        command.args(["in.txt", "c.txt"]).env("OMP_NUM_THREADS", "1");
        command
    })?;
    let ours = bench.mesh(&format!("run {program} -i in.txt -o mesh.txt --json --threads 1"))?;
    if program != TRANSPOSED {
        agree(bench, &theirs, &ours).map_err(|reason| bench.fail(reason))?;
    }
    Ok([theirs, ours])
}
