//! Each way in and out, timed as a whole command on two threads.

use crate::process::{Bench, Measured, Outcome};
use crate::table::{Table, megabytes, number, seconds, target};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

/// 4096² values, which as text take at most a second each way.
const VALUES: &str = "-p n=4096 -p span=256";
const TEXT_VALUES: &str = "-p n=4096 -p span=16777216";
const EVENTS_PER_SECOND: f64 = 5e6;
const SMALL_RUNS: usize = 20_000;
const SMALL_RUNS_PER_SECOND: f64 = 1e4;

/// Commands, and the seconds that they should take at most.
const COMMANDS: [(&str, Option<f64>); 7] = [
    ("run greedy -p n=8", Some(0.01)),
    ("run shearsort -p n=8", Some(0.01)),
    ("run greedy -p n=64 --trace trace.txt", None),
    ("view suel_route -p n=64 -o page.html", None),
    ("view greedy -p n=16 -o film.gif", None),
    ("verify shearsort -p n=8", Some(10.0)),
    ("list", None),
];

const REPL_SESSION: &str = ":load greedy n=256\n:step 300\n:back 1\n:back 100\n:run\n";

pub fn run(bench: &Bench) {
    let mut table = Table::new("Ways in and out", &["Task", "Time", "Memory", "Rate", "Target"]);
    let mut row = |name: &str, measure: &dyn Fn() -> Outcome<Vec<String>>| {
        if bench.wants(name) {
            table.row(name, measure());
        }
    };
    for format in ["txt", "csv", "tsv", "json", "npy", "mtx", "png"] {
        let values = if format == "png" { VALUES } else { TEXT_VALUES };
        let most = matches!(format, "txt" | "csv" | "tsv").then_some(1.0);
        let (make, file) =
            (format!("run input.mesh {values} --threads 2"), format!("values.{format}"));
        row(&format!("write 16.8 million values as .{format}"), &|| {
            let (without, with) = (bench.mesh(&make)?, bench.mesh(&format!("{make} -o {file}"))?);
            Ok(timed(&Measured { wall: with.wall - without.wall, ..with }, most))
        });
        row(&format!("read 16.8 million values as .{format}"), &|| {
            if !bench.path(&file).exists() {
                bench.make_input(&file, values)?;
            }
            Ok(timed(&bench.mesh(&format!("{make} -i {file}"))?, most))
        });
        let _ = fs::remove_file(bench.path(&file));
    }
    for n in [96, 192] {
        row(&format!("`run greedy -p n={n} --trace trace.jsonl`"), &|| {
            let run =
                bench.mesh(&format!("run greedy -p n={n} --trace trace.jsonl --threads 2"))?;
            let events =
                BufReader::new(File::open(bench.path("trace.jsonl")).unwrap()).split(b'\n');
            Ok(rate(&run, events.count(), "events", EVENTS_PER_SECOND))
        });
    }
    for arguments in [
        format!("sweep greedy -p n=16 --seeds {SMALL_RUNS}"),
        format!("hunt greedy -p n=16 --maximize max_queue --budget {SMALL_RUNS}"),
    ] {
        row(&format!("`{arguments}`"), &|| {
            let run = bench.mesh(&format!("{arguments} --threads 2"))?;
            Ok(rate(&run, SMALL_RUNS, "runs", SMALL_RUNS_PER_SECOND))
        });
    }
    for (arguments, most) in COMMANDS {
        row(&format!("`{arguments}`"), &|| Ok(timed(&bench.mesh(arguments)?, most)));
    }
    row("`repl`: `greedy` at n=256, 300 steps on, twice back, then to the end", &|| {
        fs::write(bench.path("entries"), REPL_SESSION).unwrap();
        let run = bench.best(|| {
            let mut command = Bench::command("repl");
            command.stdin(File::open(bench.path("entries")).unwrap());
            command
        });
        Ok(timed(&run?, None))
    });
    table.print();
}

fn timed(run: &Measured, most: Option<f64>) -> Vec<String> {
    let verdict = most.map_or(String::new(), |most| target(seconds(most), run.wall <= most));
    vec![seconds(run.wall), megabytes(run.peak_bytes), String::new(), verdict]
}

fn rate(run: &Measured, count: usize, unit: &str, least: f64) -> Vec<String> {
    let shown = |rate: f64| match rate < 1e6 {
        true => format!("{} {unit}/s", number(rate)),
        false => format!("{} million {unit}/s", number(rate / 1e6)),
    };
    let rate = count as f64 / run.wall;
    vec![
        seconds(run.wall),
        megabytes(run.peak_bytes),
        shown(rate),
        target(shown(least), rate >= least),
    ]
}
