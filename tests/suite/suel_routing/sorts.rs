use super::{figure, for_all};
use crate::support::{Folder, report};
use proptest::collection::vec;
use serde_json::Value;

/// Sorts the keys with a bundled program, and holds its output against a plain sort.
fn sort(program: &str, mut keys: Vec<i64>) -> Value {
    let folder = Folder::new();
    folder.write_lines("in.txt", &keys);
    let report = folder.report(&format!("{program} --input key=in.txt --output sorted=out.txt"));
    keys.sort_unstable();
    assert_eq!(folder.numbers::<i64>("out.txt"), keys, "{program}");
    assert_eq!(figure(&report, "random_draws"), 0);
    report
}

/// Two values, many ties, and any int at all.
const KEY_RANGES: [std::ops::RangeInclusive<i64>; 3] = [0..=1, -9..=9, i64::MIN..=i64::MAX];

#[test]
fn schimmler_sorts_full_and_partly_filled_meshes() {
    for (k, count) in [(1, 64), (1, 50), (2, 128), (3, 41)] {
        for range in KEY_RANGES {
            for_all(2, vec(range, count), |keys| {
                let report = sort(&format!("schimmler -p k={k}"), keys);
                assert_eq!(figure(&report, "max_queue"), k);
            });
        }
    }
}

#[test]
fn schnorr_shamir_sorts_in_three_long_phases_with_one_packet_each() {
    for (n, params) in [
        (2, ""),
        (16, ""),
        (16, "-p b=4"),
        (32, ""),
        (64, ""),
        (2, "-p method=published"),
        (32, "-p method=published"),
    ] {
        for range in KEY_RANGES {
            for_all(2, vec(range, n * n), |keys| {
                let report = sort(&format!("schnorr_shamir {params}"), keys);
                assert_eq!(figure(&report, "long_range_steps"), 3 * n);
                assert_eq!(figure(&report, "max_queue"), 1);
            });
        }
    }
}

#[test]
fn k_k_sorting_agrees_with_a_plain_sort() {
    for (n, k, missing) in [(4, 8, 0), (8, 1, 0), (8, 3, 5), (16, 8, 0), (16, 29, 0)] {
        for range in KEY_RANGES {
            for_all(1, vec(range, k * n * n - missing), |keys| {
                sort(&format!("kk_sort -p k={k}"), keys);
            });
        }
    }
}

#[test]
fn k_k_sorting_meets_the_bisection_bound() {
    let (n, k) = (32, 8);
    let report = report(&format!("kk_sort -p n={n} -p k={k}"));
    assert!(figure(&report, "long_range_steps") <= k * n / 2);
    assert!(figure(&report, "max_queue") <= 3 * k + 4);
}
