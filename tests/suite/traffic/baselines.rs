//! The two examples against simulators that were written apart from Mesh, in C.

use super::{Trip, examples, is_deadlock, wormhole, write_trace};
use crate::support::Folder;
use meshlang::machine::random;
use serde_json::Value;
use std::process::Command;

const TRACES: u64 = 300;

fn compile(folder: &Folder, name: &str) {
    let source = format!("{}/benches/c/{name}.c", env!("CARGO_MANIFEST_DIR"));
    let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    compiler.args(["-O1", "-fopenmp", &source, "-o"]).arg(folder.path(name));
    assert!(compiler.status().unwrap().success());
}

fn run_c(folder: &Folder, name: &str, arguments: &str) -> Value {
    let mut command = Command::new(folder.path(name));
    command.args(arguments.split_whitespace()).current_dir(folder.path(""));
    serde_json::from_slice(&command.output().unwrap().stdout).unwrap()
}

struct Dice {
    seed: u64,
    count: u64,
}

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.count += 1;
        random::draw(self.seed, 0, 0, self.count, bound as i64) as usize
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// From a trickle to far more than the network takes, perhaps with a pause.
    fn trips(&mut self, side: usize) -> Vec<Trip> {
        let size = side * side;
        let percent = self.pick(&[2, 10, 30, 90]);
        let pattern = self.below(4);
        let pause = self.pick(&[0, 0, 70]);
        let mut trips = vec![[0, size - 1, 0]];
        for cycle in 0..self.pick(&[1, 10, 40]) {
            for src in 0..size {
                let shifted = |place: usize| (place + side.div_ceil(2) - 1) % side;
                let dest = match pattern {
                    0 => src % side * side + src / side,
                    1 => shifted(src / side) * side + shifted(src % side),
                    _ => self.below(size),
                };
                if self.below(100) < percent {
                    trips.push([src, dest, if cycle < 5 { cycle } else { cycle + pause }]);
                }
            }
        }
        trips
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn wormhole_routing_agrees_with_c() {
    let folder = examples();
    compile(&folder, "traffic");
    let mut deadlocks = 0;
    for seed in 0..TRACES {
        let mut dice = Dice { seed, count: 0 };
        // Only a ring of four or more can deadlock.
        let side = dice.pick(if seed % 3 == 2 { &[4, 6, 8] } else { &[2, 3, 4, 5, 8] });
        let (network, option, channels) = match seed % 3 {
            0 => ("mesh", "", dice.pick(&[1, 2, 3])),
            1 => ("torus", "--torus", dice.pick(&[2, 4])),
            _ => ("no_dateline", "--torus --no-dateline", dice.pick(&[1, 1, 2])),
        };
        let buffer = dice.pick(&[1, 2, 3, 4, 8]);
        let flits = dice.pick(&[1, 2, 4, 7]);
        let trips = dice.trips(side);
        write_trace(&folder, &trips);

        let sizes = [("channels", channels), ("buffer", buffer), ("flits", flits)];
        let options = sizes.map(|(name, size)| format!("--{name} {size}")).join(" ");
        let arguments = format!("trace.csv arrivals.txt --side {side} {option} {options}");
        let theirs = run_c(&folder, "traffic", &arguments);
        let params = sizes.map(|(name, size)| format!("-p {name}={size}")).join(" ");
        let params = format!("-p k={side} -p network={network} {params}");
        let (ours, arrivals) = wormhole(&folder, &params, trips.len());

        let context = format!("seed {seed}, {params}\n{theirs}\n{ours}");
        assert_eq!(theirs["deadlock"], is_deadlock(&ours), "{context}");
        for count in ["steps", "hops", "flit_hops"] {
            assert_eq!(theirs[count], ours[count], "{context}");
        }
        if is_deadlock(&ours) {
            deadlocks += 1;
            continue;
        }
        assert_eq!(folder.numbers::<i64>("arrivals.txt"), arrivals, "{context}");
        for figure in ["latency_sum", "max_latency", "p99"] {
            assert_eq!(theirs[figure], ours["figures"][figure], "{context}");
        }
    }
    println!("{deadlocks} of {TRACES} traces end in a deadlock");
    assert!(deadlocks >= 10);
}

#[test]
#[ignore = "needs a C compiler"]
fn hot_potato_routing_agrees_with_c() {
    let folder = examples();
    compile(&folder, "hot_potato");
    for seed in 0..TRACES / 3 {
        let mut dice = Dice { seed, count: 0 };
        let size = dice.pick(&[3usize, 4, 5, 8, 13, 32]).pow(2);
        let mut destinations = Vec::from_iter(0..size);
        for last in 1..size {
            destinations.swap(last, dice.below(last + 1));
        }
        let sharing = dice.pick(&[1, 1, 3, size]);
        folder.write_lines("in.txt", destinations.iter().map(|dest| dest / sharing));

        let theirs = run_c(&folder, "hot_potato", "in.txt");
        let ours = folder.report("hot_potato.mesh --input in.txt");
        for count in ["steps", "hops", "max_queue"] {
            assert_eq!(theirs[count], ours[count], "seed {seed}\n{theirs}\n{ours}");
        }
    }
}
