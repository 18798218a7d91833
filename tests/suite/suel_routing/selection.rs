use super::{figure, for_all};
use crate::support::{Folder, report};
use proptest::collection::vec;

const PROGRAMS: [(&str, usize); 12] = [
    ("suel_select", 64),
    ("suel_select", 1024),
    ("suel_select_torus", 256),
    ("suel_select_diagonal", 256),
    ("suel_select_3d", 512),
    ("suel_select -p short_queues=true", 1024),
    ("suel_select_torus -p short_queues=true", 256),
    ("suel_select_diagonal -p short_queues=true", 256),
    ("suel_select_3d -p short_queues=true", 512),
    // A small cap widens the region beyond the sample's block.
    ("suel_select -p cap=4", 4096),
    ("suel_select_diagonal -p cap=4", 4096),
    ("suel_select_3d -p cap=4", 4096),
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
fn the_keys_gather_by_their_deadline_whatever_they_are() {
    // The machine's radius, how often the region's is crossed, that radius, and the longest queue.
    for (program, n, reach, crossings, radius, queue) in [
        ("suel_select", 64, 64, 2, 8, 70),
        ("suel_select -p cap=16", 64, 64, 2, 9, 30),
        ("suel_select_torus", 64, 64, 1, 9, 64),
        ("suel_select_diagonal", 64, 32, 2, 6, 64),
        ("suel_select_3d", 16, 24, 2, 4, 40),
    ] {
        for pattern in ["random", "identity"] {
            let report = report(&format!("{program} -p n={n} --pattern {pattern}"));
            let time = reach + crossings * radius;
            assert_eq!(figure(&report, "selected"), 2048);
            assert_eq!(figure(&report, "radius"), radius, "{program}");
            assert_eq!(report["figures"]["coefficient"], time as f64 / f64::from(n), "{program}");
            assert!(figure(&report, "long_range_steps") <= time + 2, "{program} on {pattern}");
            assert!(figure(&report, "max_queue") <= queue, "{program} on {pattern}");
        }
    }
}

#[test]
fn without_a_plan_the_queues_are_short() {
    for (program, n, coefficient, queue) in [
        ("suel_select", 64, 1.32, 24),
        ("suel_select_torus", 64, 1.2, 24),
        ("suel_select_diagonal", 64, 1.0, 8),
        ("suel_select_3d", 16, 2.65, 28),
    ] {
        let report = report(&format!("{program} -p n={n} -p short_queues=true"));
        let steps = figure(&report, "long_range_steps");
        assert!(steps as f64 <= coefficient * f64::from(n), "{program}: {steps}");
        assert!(figure(&report, "max_queue") <= queue, "{program}");
    }
}
