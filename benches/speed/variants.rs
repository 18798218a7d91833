//! Programs as users write them, each against the bundled program that it most resembles.

use crate::process::Bench;
use crate::table::{Table, megabytes, number, seconds, target, times};

/// No variant should cost more than this many times its neighbour, per unit of work.
const MOST_RATIO: f64 = 3.0;

const VARIANTS: [(&str, &str); 23] = [
    ("heat.mesh -p n=128", "distance -p n=1024"),
    ("wide_distance.mesh -p n=1024", "distance -p n=1024"),
    ("until_settled.mesh -p n=1024", "distance -p n=1024"),
    ("two_rumours.mesh -p n=512", "distance -p n=1024"),
    ("rule_table.mesh -p n=1024", "life -p n=1024"),
    ("cyclic.mesh -p n=1024", "life -p n=1024"),
    ("high_life.mesh -p n=1024", "life -p n=1024"),
    ("block_snake.mesh -p n=1024", "shearsort -p n=1024"),
    ("record_sort.mesh -p n=256", "shearsort -p n=256"),
    ("word_count.mesh -p n=256", "shearsort -p n=256"),
    ("column_first.mesh -p n=512", "greedy -p n=512"),
    ("nearest_first.mesh -p n=512", "greedy -p n=512"),
    ("timed_release.mesh -p n=512", "greedy -p n=512"),
    ("hot_spots.mesh -p n=512", "greedy -p n=512"),
    ("four_each.mesh -p n=256", "greedy -p n=512"),
    ("busiest_link.mesh -p n=512", "greedy -p n=512"),
    ("two_legs.mesh -p n=256", "valiant_brebner -p n=256 --pattern random"),
    ("diagonal_first.mesh -p n=256", "adaptive -p n=256 --pattern random"),
    ("worn_paths.mesh -p n=256", "adaptive -p n=256 --pattern random"),
    ("toll_roads.mesh -p n=256", "adaptive -p n=256 --pattern random"),
    ("last_visitor.mesh -p n=256", "adaptive -p n=256 --pattern random"),
    ("oldest_first.mesh -p d=20", "bitfix -p d=20"),
    ("list_sums.mesh -p n=1048576", "list_rank -p n=1048576"),
];

pub fn run(bench: &Bench) {
    let columns =
        &["Variant", "Time", "Memory", "ns", "Per", "Neighbour", "Its ns", "Ratio", "Target"];
    let mut table = Table::new("Variants, on one thread", columns);
    let measure = |arguments| bench.mesh(&format!("run {arguments} --json --threads 1"));
    let mut neighbours = std::collections::HashMap::new();
    for (variant, neighbour) in VARIANTS.into_iter().filter(|(variant, _)| bench.wants(variant)) {
        let row = measure(variant).and_then(|run| {
            let base = neighbours
                .entry(neighbour)
                .or_insert_with(|| measure(neighbour).map(|it| it.cost().0));
            let (base, (cost, unit)) = (base.clone()?, run.cost());
            let cells = vec![
                seconds(run.seconds()),
                megabytes(run.peak_bytes),
                number(cost),
                unit.into(),
                format!("`{neighbour}`"),
                number(base),
                times(cost / base),
                target(format!("{MOST_RATIO}×"), cost / base <= MOST_RATIO),
            ];
            Ok((cost / base, cells))
        });
        table.ranked(&format!("`{variant}`"), row);
    }
    table.print();
}
