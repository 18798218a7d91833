//! Adler and Leighton's algorithms, against sequential answers and the paper's claims.

use crate::hypercube::run;
use crate::support::{Folder, report};
use proptest::collection::vec;
use proptest::prelude::*;

const MODULUS: i64 = 998_244_353;

fn power(base: i64, exponent: i64) -> i64 {
    match exponent {
        0 => 1,
        _ if exponent % 2 == 1 => power(base, exponent - 1) * base % MODULUS,
        _ => power(base * base % MODULUS, exponent / 2),
    }
}

/// Each k with X[k], by the definition.
fn transform(samples: &[i64]) -> Vec<[i64; 2]> {
    let n = samples.len() as i64;
    let at = |z: i64| samples.iter().rev().fold(0, |sum, x| (sum * z + x).rem_euclid(MODULUS));
    (0..n).map(|k| [k, at(power(3, (MODULUS - 1) / n * k))]).collect()
}

fn figures<const N: usize>(arguments: &str, names: [&str; N]) -> [u64; N] {
    let report = report(arguments);
    names.map(|name| report["figures"][name].as_u64().unwrap())
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

proptest! {
    #![proptest_config(crate::support::seeded(8))]

    #[test]
    fn a_colouring_has_no_collision(log_p in 1..7usize, log_segments in 0..4usize, seed in 0..99) {
        let (p, folder) = (1usize << log_p, Folder::new());
        let a = (p >> log_segments).max(1);
        folder.report(&format!("colouring -p p={p} -p a={a} -p draws=9 --seed {seed} --output c.txt"));
        let colours: Vec<i64> = folder.numbers("c.txt");
        prop_assert!(colours[0] >= 0 && colours.iter().all(|&colour| colour < a as i64));
        for (x, y) in (0..p).flat_map(|x| (x + 2..p).step_by(2).map(move |y| (x, y))) {
            prop_assert!(colours[x] < 0 || colours[x] != colours[y] || colours[(x + y) / 2] < 0);
        }
    }

    #[test]
    fn both_protocols_transpose(draws in vec(any::<u64>(), 1..=62), m in 1..5) {
        let (p, folder) = (draws.len(), Folder::new());
        let rows: Vec<u64> = draws.iter().map(|draw| draw >> (64 - p)).collect();
        let column = |j: usize| (0..p).map(|i| (rows[i] >> j & 1) << i).sum::<u64>();
        folder.write_lines("rows.txt", &rows);
        for protocol in ["multicast", "plain"] {
            let options = format!("-p protocol={protocol} -p m={m}");
            folder.report(&format!("transpose {options} --input rows.txt --output columns.txt"));
            prop_assert_eq!(folder.numbers::<u64>("columns.txt"), (0..p).map(column).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_fft_is_the_transform(
        samples in (0..10usize).prop_flat_map(|log_n| vec(-MODULUS..MODULUS, 1usize << log_n)),
    ) {
        let (_, spectrum) = run("fft", &samples, ["k", "value"]);
        prop_assert_eq!(spectrum, transform(&samples));
    }

    #[test]
    fn the_sparse_fft_is_the_transform(samples in vec((0..256usize, -99..99i64), 1..30)) {
        let mut dense = vec![0; 256];
        samples.iter().for_each(|&(index, value)| dense[index] += value);
        let lines: Vec<_> = samples.iter().map(|(index, value)| format!("{index} {value}")).collect();
        let (report, spectrum) = run("sparse_fft -p n=256 -p p=16", &lines, ["k", "value"]);
        prop_assert_eq!(spectrum, transform(&dense));
        prop_assert_eq!(&report["figures"]["broadcasts"], samples.len() + 16);
    }

    #[test]
    fn keys_reach_their_processors(p in 1..35i64, draws in vec((0..999i64, -9..9i64), 1..120)) {
        let mut items: Vec<_> = draws.iter().map(|&(draw, key)| [draw % p, key]).collect();
        let lines: Vec<_> = items.iter().map(|[dest, key]| format!("{dest} {key}")).collect();
        let (_, arrived) = run(&format!("permute -p p={p}"), &lines, ["node", "key"]);
        items.sort_by_key(|[dest, _]| *dest);
        prop_assert_eq!(arrived, items);
    }

    #[test]
    fn keys_are_sorted_and_ranked(p in 1..35, keys in vec(prop_oneof![0..3i64, -i64::MAX..], 1..150)) {
        let (_, ranked) = run(&format!("multicast_sort -p p={p}"), &keys, ["rank", "key"]);
        let expected: Vec<_> = (0..).zip(sorted(keys)).map(|(rank, key)| [rank, key]).collect();
        prop_assert_eq!(ranked, expected);
    }
}

#[test]
fn one_multicast_serves_all_other_processors() {
    let report = report("one_word -p p=9");
    assert_eq!([&report["multicasts"], &report["decodes"]], [1, 8]);
}

#[test]
fn the_known_masks_leave_few_integers_uncoloured() {
    for (p, uncoloured) in [(64, 22), (256, 59), (1024, 128)] {
        assert_eq!(
            figures(&format!("colouring -p p={p} -p draws=0"), ["uncoloured"]),
            [uncoloured]
        );
    }
}

#[test]
fn multicasting_breaks_even_near_256_processors() {
    let counts = |options| figures(&format!("transpose {options}"), ["rows_read", "bits_sent"]);
    assert_eq!(counts("-p p=64"), [48, 1620]);
    assert_eq!(counts("-p p=64 -p protocol=plain"), [48, 64 * 16]);
    assert_eq!(counts("-p p=256"), [158, 24_958]);
    assert_eq!(counts("-p p=256 -p protocol=plain"), [158, 256 * 98]);
}

#[test]
fn applications_send_one_transposition_for_each_word_of_an_entry() {
    assert_eq!(figures("fft -p p=64 -p n=8192", ["values_sent"]), [2 * 1620]);
    for program in ["permute", "multicast_sort"] {
        let arguments = format!("{program} -p p=64 -p n=4096");
        let [sent, longest] = figures(&arguments, ["keys_sent", "longest_list"]);
        assert!(sent == longest * 1620 && longest <= 10, "{program}: {sent}, {longest}");
    }
}
