use super::{figure, for_all};
use crate::support::{Folder, report};
use proptest::collection::vec;

const PROGRAMS: [(&str, usize); 5] = [
    ("suel_select", 64),
    ("suel_select", 1024),
    ("suel_select_torus", 256),
    ("suel_select_diagonal", 256),
    ("suel_select_3d", 512),
];

#[test]
fn the_selected_key_is_the_one_that_a_plain_sort_puts_at_its_rank() {
    for (program, size) in PROGRAMS {
        for range in [0..=1, i64::MIN..=i64::MAX] {
            for_all(1, (vec(range, size), 0..size), |(mut keys, rank)| {
                let folder = Folder::new();
                folder.write_lines("in.txt", &keys);
                keys.sort_unstable();
                for rank in [0, rank, size - 1] {
                    let report = folder.report(&format!("{program} -p rank={rank} --input in.txt"));
                    assert_eq!(report["figures"]["selected"], keys[rank], "{program}, rank {rank}");
                    assert_eq!(figure(&report, "random_draws"), 0);
                }
            });
        }
    }
}

#[test]
fn the_median_is_found_within_the_bounds() {
    for (program, n, coefficient, size) in [
        ("suel_select", 64, 1.32, 4096),
        ("suel_select_torus", 64, 1.2, 4096),
        ("suel_select_diagonal", 64, 1.0, 4096),
        ("suel_select_3d", 16, 2.65, 4096),
    ] {
        for pattern in ["random", "identity"] {
            let report = report(&format!("{program} -p n={n} --pattern {pattern}"));
            assert_eq!(figure(&report, "selected"), size / 2);
            let steps = figure(&report, "long_range_steps");
            assert!(steps as f64 <= coefficient * n as f64, "{program} on {pattern}: {steps}");
            assert!(figure(&report, "max_queue") <= 48, "{program} on {pattern}");
        }
    }
}
