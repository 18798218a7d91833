//! The largest machines, and how cost grows on the way there.

use crate::process::Bench;
use crate::table::{Table, megabytes, seconds, target, times};

const MOST_SECONDS: f64 = 10.0;
const MOST_BYTES: u64 = 2_000_000_000;

/// A program, its size parameter, and two values of it that differ about tenfold in processors.
const TENFOLD: [(&str, &str, u64, u64); 6] = [
    ("greedy", "n", 512, 1619),
    ("shearsort", "n", 512, 1619),
    ("life", "n", 512, 1619),
    ("distance", "n", 512, 1619),
    ("bitfix", "d", 18, 21),
    ("list_rank", "n", 400_000, 4_000_000),
];

pub fn run(bench: &Bench) {
    let measure = |program, name, size| {
        bench.mesh(&format!("run {program} -p {name}={size} --json --threads 2"))
    };
    let mut table =
        Table::new("4096×4096, on two threads", &["Program", "Whole command", "Memory", "Target"]);
    for program in ["greedy", "shearsort"].into_iter().filter(|program| bench.wants(program)) {
        let cells = measure(program, "n", 4096).map(|run| {
            let met = run.wall <= MOST_SECONDS && run.peak_bytes <= MOST_BYTES;
            let wanted = format!("{}, {}", seconds(MOST_SECONDS), megabytes(MOST_BYTES));
            vec![seconds(run.wall), megabytes(run.peak_bytes), target(wanted, met)]
        });
        table.row(&format!("`{program}`"), cells);
    }
    table.print();

    let columns = &["Program", "Processors", "Time per unit of work", "Memory", "Target"];
    let mut table = Table::new("Ten times the processors, on two threads", columns);
    for (program, name, small, large) in TENFOLD.into_iter().filter(|row| bench.wants(row.0)) {
        let cells = measure(program, name, small).and_then(|small| {
            let large = measure(program, name, large)?;
            let processors =
                [&large, &small].map(|run| run.json["processors"].as_f64().unwrap_or(1.0));
            let (cost, memory) = (
                large.cost().0 / small.cost().0,
                large.peak_bytes as f64 / small.peak_bytes as f64,
            );
            let verdict = target("2× and 12×", cost <= 2.0 && memory <= 12.0);
            Ok(vec![times(processors[0] / processors[1]), times(cost), times(memory), verdict])
        });
        table.row(&format!("`{program}`, {name}={small} to {large}"), cells);
    }
    table.print();
}
