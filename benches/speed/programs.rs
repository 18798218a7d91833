//! Every bundled program at its default size, and at the first size that takes real time.

use crate::process::{Bench, Measured, Outcome};
use crate::table::{Table, megabytes, number, seconds, target};

/// A program's size is doubled until a run takes this long.
const LARGE_SECONDS: f64 = 0.15;
/// Some programs take only every second or third doubling.
const MOST_REFUSALS: usize = 3;

/// Runs with a time of their own to meet, in seconds, on two threads.
const TIMED: [(&str, f64); 4] = [
    ("suel_route -p n=1024", 4.35),
    ("suel_sort -p n=512", 7.0),
    ("block_route -p d=8 -p h=1024", 2.0),
    ("multicast/transpose -p p=1024", 10.0),
];

pub fn run(bench: &Bench) {
    let mut table =
        Table::new("The papers' large runs, on two threads", &["Run", "Time", "Memory", "Target"]);
    for (arguments, most) in TIMED.into_iter().filter(|(arguments, _)| bench.wants(arguments)) {
        let cells = bench.mesh(&format!("run {arguments} --threads 2")).map(|run| {
            vec![
                seconds(run.wall),
                megabytes(run.peak_bytes),
                target(format!("{most} s"), run.wall <= most),
            ]
        });
        table.row(&format!("`{arguments}`"), cells);
    }
    table.print();

    let columns = &["Program", "Default size", "Large size", "Time", "Memory", "ns", "Per"];
    let mut table = Table::new("Every bundled program, on two threads", columns);
    let listed = bench.mesh("list --json").expect("the bundled programs are listed").json;
    let names = listed.as_array().into_iter().flatten().filter_map(|entry| entry["name"].as_str());
    for name in names.filter(|name| bench.wants(name)) {
        table.ranked(&format!("`{name}`"), small_and_large(bench, name));
    }
    table.print();
}

fn small_and_large(bench: &Bench, name: &str) -> Outcome<(f64, Vec<String>)> {
    let arguments = format!("run {name} --json --threads 2");
    let small = bench.once(Bench::command(&arguments))?;
    let small_time = seconds(small.wall);
    let (size, large) = grow(bench, &arguments, small)?;
    let (cost, unit) = large.cost();
    let (time, memory) = (seconds(large.seconds()), megabytes(large.peak_bytes));
    Ok((cost, vec![small_time, size, time, memory, number(cost), unit.into()]))
}

fn grow(bench: &Bench, arguments: &str, mut run: Measured) -> Outcome<(String, Measured)> {
    let default = |name| Some((name, run.json["params"][name].as_u64()?));
    let Some((name, mut size)) = ["n", "d", "p"].into_iter().find_map(default) else {
        return Ok(("default".into(), run));
    };
    let (mut reached, mut refusals) = (size, 0);
    while run.wall < LARGE_SECONDS && refusals < MOST_REFUSALS {
        size = if name == "d" { size + 1 } else { 2 * size.max(1) };
        match bench.attempt(Bench::command(&format!("{arguments} -p {name}={size}"))) {
            Ok(larger) => (run, reached, refusals) = (larger, size, 0),
            Err((Some(2), _)) => refusals += 1,
            Err((Some(_), reason)) => return Err(bench.fail(format!("{name}={size}: {reason}"))),
            Err((None, reason)) => return Err(format!("{name}={size}: {reason}")),
        }
    }
    Ok((format!("{name}={reached}"), run))
}
